/**
 * The namespace of the one module that there is: the tools themselves, and its named exports.
 *
 * @param {{ tools: Record<string | symbol, unknown>, ToolCallError: unknown }} host
 * @param {unknown} name
 */
(host, name) => {
  if (name !== "tools") throw new Error(`cannot import "${name}": the only module is "tools"`);
  const { tools, ToolCallError } = host;
  /** @type {Record<string | symbol, unknown>} */
  const exported = { __proto__: null, default: tools, tools, ToolCallError, then: undefined };
  return new Proxy(tools, { get: (_, key) => (key in exported ? exported : tools)[key] });
};
