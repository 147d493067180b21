// The interface between Rust and the prelude. Each prelude file is a script whose value is a `Part`.

/** The functions of `src/engine/natives.rs`. */
interface Native {
  /** Sends a call and gives its number, or gives the reason why the arguments cannot be sent. */
  call(tool: string, args: unknown, raw: boolean): number | string;
  hasTool(name: string): boolean;
  toolNames(): string[];
  load(key: string): unknown;
  store(key: string, value: unknown): void;
  image(mimeType: string, base64: string): void;
  /** Gives `undefined` if the text is not JSON, or is nested too deeply. */
  parseJson(text: string): unknown;
  /** Records that a JSON number became a JavaScript number, which may have rounded it. */
  noteNumber(token: string): void;
  /** Records that the program turned a promise into a string. */
  notePromiseText(): void;
  format(...values: unknown[]): string;
  print(...values: unknown[]): void;
  /** The frames of a QuickJS stack trace that lie in the program or its modules, with positions in their source. */
  ownFrames(stack: string): string;
  /** A piece of the script without its corrections, or `undefined` if the piece has none or is not in the script. */
  uncorrected(code: string): string | undefined;
  programMentions(word: string): boolean;
  /** Gives `undefined` unless `promise` is a fulfilled promise. */
  fulfilledValue(promise: unknown): unknown;
  setTimer(timer: number, delayMs: number): void;
  clearTimer(timer: number): void;
  now(): number;
  random(): number;
}

/** How to write an object that is not plain: a label if JSON cannot carry it, then at most one of the other fields. */
interface Form {
  __proto__: null;
  label?: string;
  elements?: ArrayLike<unknown>;
  fields?: object;
  value?: [unknown];
}

interface CallFailure {
  code: string;
  message: string;
  data?: unknown;
}

/** What Rust calls, and what the parts of the prelude share. Programs cannot reach it. */
interface Bridge {
  /** The argument of the program's function. */
  host: Record<string, unknown>;
  /** Calls and timers that keep the run alive. */
  waiting: number;
  /** Defines properties as built-ins are defined: writable, configurable and not enumerable. */
  define(target: object, properties: object): void;
  /** Like `define`, but each method also takes the `name` and `length` of the standard one that it replaces. */
  replace(target: object, methods: Record<string, Function>): void;
  stage(call: number, value: unknown): void;
  /** Settles a call, by default with the result given to `stage`. A result nested too deeply is `undefined`. */
  resolve(call: number, value?: unknown): void;
  reject(call: number, failure?: CallFailure): void;
  setStack(error: Error, stack: string): void;
  fire(timer: number): void;
  trackRejection(promise: object, reason: unknown, handled: boolean): void;
  /** Whether anything could still wake the program. Throws the first unhandled rejection. */
  isBusy(): boolean;
  /** The number of async functions that the program started without `await` and that have not finished. */
  unfinished: number;
  /** The result of a program that returned nothing. It may be a promise. */
  lastValue(hasPrinted: boolean): unknown;
  /** Makes `toString` give a function's text without the engine corrections. */
  hideCorrections(): void;
  /** Starts to record reads of absent keys, for `hint`. */
  watchReads(): void;
  noteReturned(text: string): void;
  noteParsed(text: string): void;
  hint(): string | undefined;
  formOf(value: any, className: string, readable: boolean, bare: boolean): Form;
  describeThrown(thrown: any): { name: string; message: string; stack: string };
}

type Part = (native: Native & typeof import("../globals/native"), bridge: Bridge) => void;
