// A scripted model on loopback that speaks all three APIs.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { streams } from "./streams.mjs";

export const APIS = ["chat", "responses", "anthropic"];

// Every reply counts 100 cached, 20 uncached and 5 output tokens.
const replies = {
  "/v1/chat/completions": (text, calls) => ({
    id: "completion",
    object: "chat.completion",
    created: 0,
    model: "scripted",
    choices: [
      {
        index: 0,
        logprobs: null,
        finish_reason: calls.length ? "tool_calls" : "stop",
        message: {
          role: "assistant",
          content: text ?? null,
          refusal: null,
          annotations: [],
          tool_calls: calls.map(({ id, name, input }) => ({
            id,
            type: "function",
            function: { name, arguments: JSON.stringify(input) },
          })),
        },
      },
    ],
    usage: {
      prompt_tokens: 120,
      prompt_tokens_details: { cached_tokens: 100 },
      completion_tokens: 5,
      total_tokens: 125,
    },
  }),
  "/v1/responses": (text, calls) => ({
    status: "completed",
    error: null,
    output: [
      { type: "reasoning", id: "reasoning", summary: [], encrypted_content: "opaque" },
      ...(text ? [text] : []).map((text) => ({
        type: "message",
        id: "message",
        role: "assistant",
        status: "completed",
        content: [{ type: "output_text", text, annotations: [] }],
      })),
      ...calls.map(({ id, name, input }) => ({
        type: "function_call",
        call_id: id,
        name,
        arguments: JSON.stringify(input),
      })),
    ],
    usage: {
      input_tokens: 120,
      input_tokens_details: { cached_tokens: 100, cache_write_tokens: 0 },
      output_tokens: 5,
      output_tokens_details: { reasoning_tokens: 0 },
      total_tokens: 125,
    },
  }),
  "/v1/messages": (text, calls) => ({
    stop_reason: calls.length ? "tool_use" : "end_turn",
    content: [
      { type: "thinking", thinking: "Hm.", signature: "opaque" },
      ...(text ? [{ type: "text", text, citations: null }] : []),
      ...calls.map((call) => ({ type: "tool_use", caller: { type: "direct" }, ...call })),
    ],
    usage: { input_tokens: 12, cache_creation_input_tokens: 8, cache_read_input_tokens: 100, output_tokens: 5 },
  }),
};

/**
 * Answers each request with what `script(request, index)` gives: `{ text, calls: [[name, input]] }`,
 * `{ status, headers, body }`, or `"hang up"`. A reply's `edit` changes its body, and `editEvents` its stream. When the
 * test ends, asserts that each request either began a conversation or started with the very bytes of the one before.
 */
export async function startModel(t, script) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const raw = await text(incoming);
    const body = JSON.parse(raw);
    const history = (body.messages ?? body.input).filter((item) => item.role !== "system");
    const request = { raw, body, history, headers: incoming.headers, isFirst: history.length === 1 };
    const index = requests.push(request) - 1;
    const step = await script(request, index);
    if (step === "hang up") return response.destroy();
    if (step.status) return response.writeHead(step.status, step.headers).end(step.body);
    const calls = (step.calls ?? []).map(([name, input], n) => ({ id: `call_${index}_${n}`, name, input }));
    request.reply = replies[incoming.url](step.text, calls);
    step.edit?.(request.reply);
    if (body.stream) {
      request.events = streams[incoming.url](request.reply, body);
      step.editEvents?.(request.events);
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (const event of request.events) {
        response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
      }
      return response.end(incoming.url.includes("chat") ? "data: [DONE]\n\n" : "");
    }
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(request.reply));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close().closeAllConnections();
    requests.forEach(({ raw, isFirst }, index) => {
      const prefix = isFirst ? "" : requests[index - 1].raw.slice(0, -"]}".length);
      assert.equal(raw.slice(0, prefix.length), prefix, `request ${index} changed the prefix`);
    });
  });
  return { requests, args: ["--url", `http://127.0.0.1:${server.address().port}/v1`, "--model", "scripted"] };
}

export const program = (code) => ({ calls: [["run_code", { code }]] });
