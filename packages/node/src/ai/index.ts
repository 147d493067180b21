// Code mode for Vercel's AI SDK.

import { randomUUID } from "node:crypto";
import {
  dynamicTool,
  jsonSchema,
  type StepResult,
  type StopCondition,
  type streamText,
  type Tool,
  tool,
  type ToolSet,
} from "ai";
import { PtcError, refuseUnknown } from "../errors.js";
import { Runtime } from "../runtime.js";
import type { Scope } from "../scope.js";
import type { Tools } from "../tool.js";
import { isQuestion, isStandIn, lastSession, OWN_TOOLS, type ProgramOutput, waitingPrograms } from "./history.js";
import { standIn, withPrograms } from "./models.js";
import { approvalOf, type Circumstances, type Settings } from "./settings.js";
import { OTHER_TOOL, Step } from "./step.js";
import { define } from "./tools.js";

export type { ProgramOutput, Settings };

export interface CodeModeOptions<Name extends string = string> {
  /** A runtime or one of its scopes, whose own tools programs can call too. By default, one with no storage. */
  runtime?: Scope;
  /** The id of the conversation's session. By default a random one, which travels in the messages. */
  session?: string;
  /** The tools that change nothing, which a resumed program may call again. */
  readOnly?: Name[];
  /** The tools that the model still calls directly. So it does a provider's tools, and those without `execute`. */
  direct?: Name[];
}

type ModelTools = ToolSet & Record<"run_code" | "tool_help", Tool<Record<string, unknown>, ProgramOutput>>;

/** Gives types to the parameters of the SDK's other callbacks. */
type Callbacks<TOOLS extends ToolSet> = Pick<
  Parameters<typeof streamText<TOOLS>>[0],
  Exclude<keyof Parameters<typeof streamText<TOOLS>>[0] & `on${string}`, keyof Settings>
>;

const ANY_OBJECT = jsonSchema<Record<string, unknown>>({ type: "object" });

let defaultRuntime: Runtime | undefined;

/**
 * Takes all the settings of `generateText`, `streamText` or an agent, and gives settings in which the model calls
 * the tools through programs.
 */
export function codeMode<TOOLS extends ToolSet, const Rest>(
  settings: Settings<TOOLS> & Callbacks<ModelTools> & Rest,
  options?: CodeModeOptions<keyof NoInfer<TOOLS> & string>,
): Writable<Omit<Rest, keyof Settings>> & { tools: ModelTools };
export function codeMode(settings: Settings, options: CodeModeOptions = {}): unknown {
  refuseUnknown(options, ["runtime", "session", "readOnly", "direct"]);
  const names = Object.keys(settings.tools);
  for (const name of [...(options.readOnly ?? []), ...(options.direct ?? [])]) {
    if (!names.includes(name)) throw new TypeError(`codeMode: there is no tool named ${name}`);
  }
  for (const name of [...OWN_TOOLS, OTHER_TOOL]) {
    if (names.includes(name)) throw new TypeError(`codeMode: the tool name ${name} is reserved`);
  }
  const inner = names.filter((name) => {
    const { execute, type } = settings.tools[name]!;
    return execute && type !== "provider" && !options.direct?.includes(name);
  });

  const wrapped: Settings = {
    ...settings,
    tools: {
      ...settings.tools,
      ...Object.fromEntries([...inner, OTHER_TOOL].map((name) => [name, question])),
      ...Object.fromEntries(OWN_TOOLS.map((name) => [name, ownTool(name)])),
    },
    // These three apply to the programs' calls.
    activeTools: undefined,
    toolChoice: undefined,
    experimental_refineToolInput: Object.fromEntries(
      Object.entries(settings.experimental_refineToolInput ?? {}).filter(([name]) => !inner.includes(name)),
    ),
    prepareStep: (step) => prepareStep(settings, options, inner, step),
    stopWhen: settings.stopWhen && [settings.stopWhen].flat().map(amongRealSteps),
    toolApproval({ toolCall, ...now }) {
      const { toolCallId, toolName } = toolCall;
      if (!isQuestion(toolCallId))
        return OWN_TOOLS.includes(toolName) ? undefined : approvalOf(settings, toolCall, now);
      const step = (now.toolsContext as Circumstances["toolsContext"] | undefined)?.run_code;
      return { type: "user-approval", reason: step instanceof Step ? step.reasonFor(toolCallId) : undefined };
    },
    onToolExecutionStart(event) {
      if (event.toolContext instanceof Step) event.toolContext.callId = event.callId;
      if (!isQuestion(event.toolCall.toolCallId)) return settings.onToolExecutionStart?.(event);
    },
    onToolExecutionEnd(event) {
      if (!isQuestion(event.toolCall.toolCallId)) return settings.onToolExecutionEnd?.(event);
    },
  };
  return wrapped;
}

/** Undoes what `const` does to inferred types, apart from keeping literals. */
type Writable<T> = { -readonly [K in keyof T]: T[K] extends readonly (infer Item)[] ? Writable<Item>[] : T[K] };

/** Takes a tool's place in a request for approval. The tool itself runs when its program goes on. */
const question = dynamicTool({
  inputSchema: ANY_OBJECT,
  execute(_, { toolCallId }) {
    if (!isQuestion(toolCallId)) throw new PtcError("nothing was done: call this tool from a program");
    return "Approved.";
  },
});

/** The model is shown the real definition instead. */
function ownTool(name: string): ToolSet[string] {
  return tool({
    inputSchema: ANY_OBJECT,
    execute(input, options) {
      if (options.context instanceof Step) return options.context.execute(name, input, options);
      throw new PtcError("prepareStep was replaced after codeMode was called; pass it to codeMode instead");
    },
  });
}

type PrepareStep = NonNullable<Settings["prepareStep"]>;

async function prepareStep(
  settings: Settings,
  options: CodeModeOptions,
  inner: string[],
  step: Parameters<PrepareStep>[0],
): Promise<Awaited<ReturnType<PrepareStep>>> {
  const chosen = { ...(await settings.prepareStep?.(step)) };
  const now = {
    messages: step.messages,
    toolsContext: chosen.toolsContext ?? step.toolsContext,
    runtimeContext: chosen.runtimeContext ?? step.runtimeContext,
    experimental_sandbox: chosen.experimental_sandbox ?? step.experimental_sandbox,
  };
  const active = chosen.activeTools ?? settings.activeTools ?? Object.keys(settings.tools);
  const tools: Tools = {};
  for (const name of inner.filter((name) => active.includes(name))) {
    tools[name] = await define(name, settings.tools[name]!, options.readOnly?.includes(name) ?? false, settings, now);
  }
  const scope = (options.runtime ?? (defaultRuntime ??= new Runtime())).scope({ tools, mode: "ptc", direct: [] });
  // The prefix keeps a name from the messages away from the application's other sessions.
  const name = options.session ?? lastSession(step.messages) ?? randomUUID();
  const state = new Step(settings, now, scope, name, options.session ?? `ai:${name}`);
  const toolsContext = { ...now.toolsContext, run_code: state, tool_help: state };

  const waiting = waitingPrograms(step.messages);
  if (waiting.length > 0) {
    const calls = await Promise.all(waiting.map((program) => state.callsFor(program, step.responseMessages, inner)));
    // What the application chose for the model's request is left for a step that makes one.
    return { runtimeContext: now.runtimeContext, toolsContext, model: standIn(calls.flat()) };
  }
  const choice = chosen.toolChoice ?? settings.toolChoice;
  return {
    ...chosen,
    toolsContext,
    model: withPrograms(chosen.model ?? step.model, await state.modelInput()),
    activeTools: [...OWN_TOOLS, ...active.filter((name) => !inner.includes(name))],
    toolChoice:
      typeof choice === "object" && inner.includes(choice.toolName) ? { ...choice, toolName: "run_code" } : choice,
  };
}

/** A condition that does not count the stand-in's steps, nor stop before a waiting program's calls are asked about. */
function amongRealSteps(condition: StopCondition<ToolSet>): StopCondition<ToolSet> {
  const isReal = ({ toolCalls }: StepResult<ToolSet>) => !toolCalls.some(({ toolCallId }) => isStandIn(toolCallId));
  return ({ steps, ...rest }) => {
    const [real, last] = [steps.filter(isReal), steps.at(-1)?.response.messages ?? []];
    return real.length > 0 && waitingPrograms(last).length === 0 && condition({ ...rest, steps: real });
  };
}
