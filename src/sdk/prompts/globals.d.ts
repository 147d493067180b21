// What a program sees besides standard JavaScript. Compile with `lib` set to `esnext` alone to have the compiler
// refuse `fetch` and the other names of a browser.

declare namespace ptcRuntime {
  type Callable = {
    [Name in keyof ptc.Tools]: ptc.Tools[Name] & {
      /** Resolves to the whole reply of an MCP tool, and shows the model none of its images. */
      raw(...args: Parameters<ptc.Tools[Name]>): Promise<any>;
    };
  };

  type Log = (...values: unknown[]) => void;

  type Console = Record<"log" | "info" | "warn" | "error" | "debug" | "trace" | "table" | "dir" | "assert", Log> &
    Record<"group" | "groupCollapsed" | "groupEnd" | "count" | "countReset" | "time" | "timeLog" | "timeEnd", Log>;

  interface Crypto {
    randomUUID(): string;
    getRandomValues<View extends ArrayBufferView>(array: View): View;
  }

  type UrlPart = "href" | "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname";

  interface Url extends Record<UrlPart | "search" | "hash", string> {
    readonly origin: string;
    readonly searchParams: SearchParams;
    toJSON(): string;
  }

  interface UrlClass {
    new (url: string | Url, base?: string | Url): Url;
    canParse(url: string, base?: string): boolean;
    parse(url: string, base?: string): Url | null;
  }

  interface SearchParams extends Iterable<[string, string]> {
    readonly size: number;
    get(name: string): string | null;
    getAll(name: string): string[];
    has(name: string, value?: string): boolean;
    set(name: string, value: string): void;
    append(name: string, value: string): void;
    delete(name: string, value?: string): void;
    sort(): void;
    forEach(visit: (value: string, name: string) => void): void;
    keys(): IterableIterator<string>;
    values(): IterableIterator<string>;
    entries(): IterableIterator<[string, string]>;
  }

  type SearchParamsClass = new (init?: string | Record<string, string> | Iterable<string[]>) => SearchParams;

  type EncoderClass = new () => { encode(text?: string): Uint8Array };

  type DecoderClass = new (
    label?: string,
    options?: { fatal?: boolean; ignoreBOM?: boolean },
  ) => { decode(bytes?: ArrayBuffer | ArrayBufferView, options?: { stream?: boolean }): string };

  interface Signal {
    readonly aborted: boolean;
    readonly reason: unknown;
    throwIfAborted(): void;
    addEventListener(type: "abort", listener: () => void, options?: { once?: boolean }): void;
    removeEventListener(type: "abort", listener: () => void): void;
  }

  interface SignalClass {
    abort(reason?: unknown): Signal;
    timeout(milliseconds: number): Signal;
    any(signals: Signal[]): Signal;
  }

  type ControllerClass = new () => { readonly signal: Signal; abort(reason?: unknown): void };

  type Encoding = "utf8" | "utf-8" | "base64" | "base64url" | "hex";

  interface Buffer extends Uint8Array {
    toString(encoding?: Encoding, start?: number, end?: number): string;
  }

  interface BufferClass {
    from(data: string | ArrayBuffer | ArrayLike<number>, encoding?: Encoding): Buffer;
    alloc(size: number): Buffer;
    concat(parts: Uint8Array[]): Buffer;
    byteLength(text: string, encoding?: Encoding): number;
    isBuffer(value: unknown): value is Buffer;
  }
}

declare const tools: ptcRuntime.Callable;

declare module "tools" {
  const all: ptcRuntime.Callable & { tools: ptcRuntime.Callable; ToolCallError: typeof ToolCallError };
  export = all;
}

/** What a failed call rejects with. */
declare class ToolCallError extends Error {
  toolName: string;
  code:
    | "UNKNOWN_TOOL"
    | "INVALID_ARGS"
    | "DENIED"
    | "TOOL_ERROR"
    | "INVALID_OUTPUT"
    | "TIMEOUT"
    | "ABORTED"
    | "ABORTED_BEFORE_DISPATCH";
  data?: unknown;
}

/** Keeps a JSON value for later runs of this session, if this run succeeds. */
declare function store(key: string, value: unknown): void;
/** The value that was stored under `key`, or `undefined`. */
declare function load<Value = any>(key: string): Value;
/** Shows the model an image, given as a data URL or as base64. */
declare function image(source: string | { data: string; mimeType: string }): void;

/** Reads and writes CSV. With a header, a row is an object of strings. */
declare const CSV: {
  parse(
    text: string,
    options?: { delimiter?: string; header?: boolean | string[]; skipLines?: number; pad?: boolean },
  ): any[];
  stringify(
    rows: Iterable<object>,
    options?: { delimiter?: string; header?: boolean | string[]; escapeFormulas?: boolean },
  ): string;
};
/** Reads and writes YAML 1.2. */
declare const YAML: {
  parse(text: string, options?: { ignoreTags?: boolean }): any;
  parseAll(text: string, options?: { ignoreTags?: boolean }): any[];
  stringify(value: unknown): string;
};

declare function setTimeout(callback: (...args: any[]) => void, milliseconds?: number, ...args: any[]): number;
declare function setInterval(callback: (...args: any[]) => void, milliseconds?: number, ...args: any[]): number;
declare function setImmediate(callback: (...args: any[]) => void, ...args: any[]): number;
declare function clearImmediate(id: number | undefined): void;
declare function clearTimeout(id: number | undefined): void;
declare function clearInterval(id: number | undefined): void;
declare function queueMicrotask(callback: () => void): void;
declare function structuredClone<Value>(value: Value): Value;
declare function atob(base64: string): string;
declare function btoa(bytes: string): string;

// A compiler that has the DOM's declarations keeps them, as two different ones would clash.
declare var console: typeof globalThis extends { onmessage: any; console: infer Dom } ? Dom : ptcRuntime.Console;
declare var crypto: typeof globalThis extends { onmessage: any; crypto: infer Dom } ? Dom : ptcRuntime.Crypto;
declare var performance: typeof globalThis extends { onmessage: any; performance: infer Dom } ? Dom : { now(): number };
declare var URL: typeof globalThis extends { onmessage: any; URL: infer Dom } ? Dom : ptcRuntime.UrlClass;
declare var URLSearchParams: typeof globalThis extends { onmessage: any; URLSearchParams: infer Dom }
  ? Dom
  : ptcRuntime.SearchParamsClass;
declare var TextEncoder: typeof globalThis extends { onmessage: any; TextEncoder: infer Dom }
  ? Dom
  : ptcRuntime.EncoderClass;
declare var TextDecoder: typeof globalThis extends { onmessage: any; TextDecoder: infer Dom }
  ? Dom
  : ptcRuntime.DecoderClass;
declare var AbortController: typeof globalThis extends { onmessage: any; AbortController: infer Dom }
  ? Dom
  : ptcRuntime.ControllerClass;
declare var AbortSignal: typeof globalThis extends { onmessage: any; AbortSignal: infer Dom }
  ? Dom
  : ptcRuntime.SignalClass;
declare var Buffer: ptcRuntime.BufferClass;
