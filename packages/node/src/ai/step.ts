// One step of the SDK's loop: the programs that it runs, asks about or continues.

import type { ModelMessage, ToolExecutionOptions } from "ai";
import { CrashError, PtcError } from "../errors.js";
import { stringify } from "../json.js";
import type { Scope } from "../scope.js";
import type { ModelInput, RunOptions, Session } from "../session.js";
import { type Answer, type Batch, mapValues } from "../values.js";
import { continuationId, type ProgramOutput, questionId, resultsById, type Waiting } from "./history.js";
import type { StandInCall } from "./models.js";
import type { Circumstances, Settings } from "./settings.js";
import { policy, type Program } from "./tools.js";

/** Stands for a tool that only the runtime knows, such as an MCP server's, in a request for approval. */
export const OTHER_TOOL = "program_call";

/** The SDK hands it to `run_code` as that tool's context. Its fields are private to keep them out of logs. */
export class Step {
  readonly #settings: Settings;
  readonly #now: Circumstances;
  readonly #name: string;
  readonly #session: Session<Program>;
  readonly #reasons = new Map<string, string | undefined>();
  readonly #continuations = new Map<string, { batch: string; answers: Record<string, Answer> }>();
  #callId = "";

  constructor(settings: Settings, now: Circumstances, scope: Scope, name: string, id: string) {
    this.#settings = settings;
    this.#now = now;
    this.#name = name;
    this.#session = scope.session({ id, policy, approver: () => "later" });
  }

  set callId(id: string) {
    this.#callId = id;
  }

  modelInput(): Promise<ModelInput> {
    return this.#session.modelInput();
  }

  reasonFor(toolCallId: string): string | undefined {
    return this.#reasons.get(toolCallId);
  }

  /**
   * The calls that ask about a waiting program's pending calls, or else continue it. The messages may come from a
   * browser, so the pending calls are read from storage, and an approval counts only in `checked`: the messages that
   * the SDK has itself just made.
   */
  async callsFor(program: Waiting, checked: ModelMessage[], standIns: string[]): Promise<StandInCall[]> {
    const batch = (await this.#session.pending()).find(({ id }) => id === program.batch);
    if (!batch) {
      throw new PtcError(
        "the program that these approvals belong to is not waiting. It has been continued already, or it was " +
          "suspended in another process, and the runtime has no storage that both share",
      );
    }
    const [known, trusted] = [resultsById(this.#now.messages), resultsById(checked)];
    const questions: StandInCall[] = [];
    const answers: Record<string, Answer> = {};
    for (const { id, tool, arguments: input, needs, reason } of batch.calls) {
      const toolCallId = questionId(program, id);
      const output = known.get(toolCallId)?.output;
      if (needs !== "approval") answers[id] = { deny: "nobody can give this tool's result" };
      else if (output?.type === "execution-denied") answers[id] = { deny: output.reason ?? "the user said no" };
      else if (trusted.get(toolCallId)?.output.type === "text") answers[id] = "approve";
      else if (!output) {
        const [toolName, shown] = standIns.includes(tool) ? [tool, input] : [OTHER_TOOL, { tool, input }];
        questions.push({ toolCallId, toolName, input: stringify(withDigits(shown)) });
        this.#reasons.set(toolCallId, reason);
      }
    }
    if (questions.length > 0) return questions;
    const toolCallId = continuationId(program);
    this.#continuations.set(toolCallId, { batch: batch.id, answers });
    return [{ toolCallId, toolName: "run_code", input: stringify({ continues: program.toolCallId }) }];
  }

  async execute(name: string, input: unknown, options: ToolExecutionOptions<unknown>): Promise<ProgramOutput> {
    const { toolCallId: id, messages, abortSignal: signal, experimental_sandbox } = options;
    const settings = this.#settings;
    const context = { ...this.#now, messages, settings, experimental_sandbox, callId: this.#callId, inputs: new Map() };
    const run = { signal, context, maxParallelCalls: settings.toolCallConcurrency };
    const continued = this.#continuations.get(id);
    const { results, pending } = await (continued
      ? this.#continue(continued.batch, continued.answers, run)
      : this.#session.execute([{ id, name, arguments: input }], run));
    const { text, error, images } = results[0]!;
    return { text, failed: error !== undefined, images, session: this.#name, ...(pending && { batch: pending.id }) };
  }

  /**
   * An approval is refused if a tool has changed or become inactive meanwhile. A denial then lets the program end, so
   * that the model learns which writes it has already made.
   */
  async #continue(batch: string, answers: Record<string, Answer>, run: RunOptions<Program>): Promise<Batch> {
    try {
      return await this.#session.continueBatch(batch, answers, run);
    } catch (error) {
      if (!(error instanceof PtcError) || error instanceof CrashError) throw error;
      const denials = mapValues(answers, (answer) => (answer === "approve" ? { deny: error.message } : answer));
      return this.#session.continueBatch(batch, denials, run);
    }
  }
}

/** The SDK would round a large integer, and show the approver another number than the one that is sent. */
function withDigits(value: unknown): unknown {
  if (typeof value === "bigint") return String(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withDigits);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withDigits(item)]));
}
