// The events in which each API streams a response's body.

const pieces = (text) => text?.match(/[^]{1,5}/gu) ?? [];

function chat({ choices: [{ message, finish_reason }], usage, ...outer }, request) {
  const deltas = [
    { role: "assistant", content: message.content && "", refusal: null },
    ...pieces(message.content).map((content) => ({ content })),
    ...message.tool_calls.flatMap(({ function: { name, arguments: text }, ...call }, index) => [
      { tool_calls: [{ index, ...call, function: { name, arguments: "" } }] },
      ...pieces(text).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const chunk = (choices, usage = null) => ({ ...outer, object: "chat.completion.chunk", choices, usage });
  return [
    ...deltas.map((delta) => chunk([{ index: 0, delta, finish_reason: null }])),
    chunk([{ index: 0, delta: {}, finish_reason }]),
    ...(request.stream_options?.include_usage ? [chunk([], usage)] : []),
  ];
}

function responses(response) {
  const ofItem = (item, output_index) => {
    const event = (type, fields) => ({ type: `response.${type}`, output_index, ...fields });
    const [part] = item.content ?? [];
    const empty = { message: { content: [] }, function_call: { arguments: "" } }[item.type];
    return [
      event("output_item.added", { item: { ...item, ...empty } }),
      ...(part ? [event("content_part.added", { content_index: 0, part: { ...part, text: "" } })] : []),
      ...pieces(part?.text).map((delta) => event("output_text.delta", { content_index: 0, delta })),
      ...pieces(item.arguments).map((delta) => event("function_call_arguments.delta", { delta })),
      event("output_item.done", { item }),
    ];
  };
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
    ...response.output.flatMap(ofItem),
    { type: "response.completed", response },
  ].map((event, sequence_number) => ({ ...event, sequence_number }));
}

function anthropic({ content, stop_reason, usage }) {
  const ofBlock = (block, index) => {
    const empty = { text: "", thinking: "", signature: "", citations: null, input: {} };
    const start = Object.fromEntries(Object.keys(block).map((key) => [key, (key in empty ? empty : block)[key]]));
    const input = JSON.stringify(block.input);
    const deltas = [
      ...(block.citations ?? []).map((citation) => ({ type: "citations_delta", citation })),
      ...pieces(block.text).map((text) => ({ type: "text_delta", text })),
      ...pieces(block.thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
      ...(block.signature ? [{ type: "signature_delta", signature: block.signature }] : []),
      ...(input === "{}" ? [""] : pieces(input)).map((partial_json) => ({ type: "input_json_delta", partial_json })),
    ];
    return [
      { type: "content_block_start", index, content_block: start },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
  };
  const message = { role: "assistant", content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } };
  return [
    { type: "message_start", message },
    { type: "ping" },
    ...content.flatMap(ofBlock),
    {
      type: "message_delta",
      delta: { stop_reason },
      usage: { input_tokens: null, output_tokens: usage.output_tokens },
    },
    { type: "message_stop" },
  ];
}

export const streams = { "/v1/chat/completions": chat, "/v1/responses": responses, "/v1/messages": anthropic };
