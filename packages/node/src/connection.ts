// Requests to one `ptc` process, and the callbacks that they cause.

import { AsyncResource } from "node:async_hooks";
import { Channel } from "./channel.js";
import { CrashError, PtcError, type Write } from "./errors.js";
import type * as wire from "./protocol.js";

type WithoutId<Message> = Message extends unknown ? Omit<Message, "id"> : never;
export type Request = WithoutId<wire.FromHost>;
export type Callback = wire.CallMessage | wire.PolicyMessage | wire.ApproveMessage | wire.AfterMessage;

/** Serves the callbacks of one request. */
export interface Handler {
  /** Must call `reply.send` once, and never throw. */
  serve(callback: Callback, body: string | undefined, reply: Reply): void;
  event(event: wire.Event): void;
  readonly writes: Write[];
}

interface OpenRequest {
  resolve(reply: wire.ToHost): void;
  reject(error: Error): void;
  /** With the async context of the code that made the request. */
  serving?: { handler: Handler; context: AsyncResource };
}

/** The means to answer one callback. */
export class Reply {
  #controller?: AbortController;

  constructor(
    readonly connection: Connection,
    readonly id: number,
  ) {}

  /** Made on first use, because most tools never look at it. */
  get controller(): AbortController {
    return (this.#controller ??= new AbortController());
  }

  send(message: wire.FromHost, body?: string): void {
    this.connection.unanswered.delete(this.id);
    this.connection.channel.send(message, body);
  }
}

export class Connection {
  readonly channel: Channel;
  readonly unanswered = new Map<number, Reply>();
  readonly #requests = new Map<number, OpenRequest>();
  #lastId = 0;
  #isClosing = false;
  /** How the process ended, if it has. */
  #end?: string;

  constructor(binary: string) {
    this.channel = new Channel(binary, (message, body) => this.#receive(message, body));
    void this.channel.ended.then((cause) => {
      this.#end = cause;
      for (const { reject, serving } of this.#requests.values()) {
        reject(serving ? new CrashError(cause, structuredClone(serving.handler.writes)) : new PtcError(cause));
      }
      this.#requests.clear();
      for (const reply of this.unanswered.values()) reply.controller.abort();
    });
  }

  get isOpen(): boolean {
    return this.#end === undefined && !this.#isClosing;
  }

  /** A number that is not in use for any request, scope or session. */
  nextId(): number {
    return ++this.#lastId;
  }

  async request<Expected extends wire.ToHost>(
    request: Request,
    handler?: Handler,
    signal?: AbortSignal,
  ): Promise<Expected> {
    if (!this.isOpen) throw new PtcError(`${this.#end ?? "the runtime was closed"} before the request was sent`);
    const id = this.nextId();
    this.channel.send({ ...request, id } as wire.FromHost);
    const cancel = () => this.channel.send({ type: "cancel", id });
    if (signal?.aborted) cancel();
    // `AbortSignal.any` avoids Node's warning about many listeners, when many runs share one signal.
    const own = signal && AbortSignal.any([signal]);
    own?.addEventListener("abort", cancel);
    try {
      return (await new Promise<wire.ToHost>((resolve, reject) => {
        const serving = handler && { handler, context: new AsyncResource("ptc-host") };
        if (this.#requests.set(id, { resolve, reject, serving }).size === 1) this.channel.hold(true);
      })) as Expected;
    } finally {
      own?.removeEventListener("abort", cancel);
    }
  }

  /** Cancels the requests under way, waits for their replies, and ends the process. */
  async close(): Promise<void> {
    if (!this.#isClosing) {
      this.#isClosing = true;
      this.channel.hold(true);
      for (const [id, { serving }] of this.#requests) if (serving) this.channel.send({ type: "cancel", id });
      this.#rest();
    }
    await this.channel.ended;
  }

  /** Lets Node exit if no request is open. When closing, ends the process once no tool can be running. */
  #rest(): void {
    if (!this.#isClosing) {
      if (this.#requests.size === 0) this.channel.hold(false);
    } else if (![...this.#requests.values()].some(({ serving }) => serving)) {
      this.channel.end();
    }
  }

  #receive(message: wire.ToHost, body: string | undefined): void {
    if (message.type === "abort") {
      this.unanswered.get(message.id)?.controller.abort();
      this.unanswered.delete(message.id);
    } else if ("request" in message) {
      const { handler, context } = this.#requests.get(message.request)?.serving ?? {};
      if (!handler || !context) return;
      if (message.type === "event") return context.runInAsyncScope(handler.event, handler, message.event);
      const reply = new Reply(this, message.id);
      this.unanswered.set(message.id, reply);
      context.runInAsyncScope(handler.serve, handler, message, body, reply);
    } else {
      const request = this.#requests.get(message.id);
      this.#requests.delete(message.id);
      if (message.type === "failed") request?.reject(new PtcError(message.message));
      else request?.resolve(message);
      this.#rest();
    }
  }
}
