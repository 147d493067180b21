// Checks the arguments of `CSV` and `YAML`.

/**
 * Fills in the options missing from `given`. Refuses an option that is not in `defaults`, such as another library's.
 * @type {<T extends object>(method: string, given: unknown, defaults: T) => T}
 */
function readOptions(method, given, defaults) {
  const set = Object.entries(given ?? {}).filter(([, value]) => value !== undefined);
  const unknown = set.find(([name]) => !Object.hasOwn(defaults, name));
  if (unknown) throw new TypeError(`${method} has no option ${unknown[0]}; it has ${Object.keys(defaults).join(", ")}`);
  return { ...defaults, ...Object.fromEntries(set) };
}

/**
 * The text to parse, without its byte order mark.
 * @type {(method: string, text: unknown) => string}
 */
function readText(method, text) {
  if (typeof text !== "string") {
    const found = text instanceof Promise ? "a promise: await it first" : text === null ? "null" : typeof text;
    throw new TypeError(`${method} takes a string, not ${found}`);
  }
  if (/\0.\0/s.test(text.slice(0, 100))) {
    throw new SyntaxError(`${method} was given NUL characters: the file is binary, or is UTF-16 read as UTF-8`);
  }
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/**
 * Applies `toJSON`, and refuses what has no form as data, such as a `Map`, a function or a promise.
 * @type {(method: string, value: any) => unknown}
 */
function toData(method, value) {
  if (value === null || !["object", "function", "symbol"].includes(typeof value)) return value;
  const data = typeof value.toJSON === "function" && !(value instanceof Date && isNaN(+value)) ? value.toJSON() : value;
  const kind = Object.prototype.toString.call(data).slice("[object ".length, -1);
  if (kind === "Object" || kind === "Array" || (data !== value && Object(data) !== data)) return data;
  throw new TypeError(`${method} cannot write ${kind === "Date" ? "an invalid Date" : `a value of type ${kind}`}`);
}

module.exports = { readOptions, readText, toData };
