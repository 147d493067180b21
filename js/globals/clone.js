const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = /^(Promise|Weak(Map|Set|Ref)|Symbol|(Async)?Generator|.* Iterator|URL|URLSearchParams|Intl\..*)$/;

/** @param {string} what */
const refusal = (what) => new DOMException(`${what} could not be cloned.`, "DataCloneError");

/** @type {(target: object, key: string, value: unknown, enumerable: boolean) => void} */
function define(target, key, value, enumerable) {
  Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
}

/**
 * An empty object of the same kind as `source`, for `fill` to complete. Dates, buffers and the like are copied whole.
 * @param {any} source
 * @param {(value: unknown) => any} copy
 * @returns {object}
 */
function emptyCopy(source, copy) {
  if (Array.isArray(source)) return [];
  if (Object.getPrototypeOf(source) === Object.prototype) return {};
  if (source instanceof Date) return new Date(source.getTime());
  if (source instanceof RegExp) return new RegExp(source.source, source.flags);
  if (source instanceof Map) return new Map();
  if (source instanceof Set) return new Set();
  if (source instanceof ArrayBuffer) return source.slice(0);
  if (source instanceof SharedArrayBuffer) return source;
  if (source instanceof DOMException) return new DOMException(source.message, source.name);
  if (source instanceof Error) return new (ERRORS.find(({ name }) => name === source.name) ?? Error)(source.message);
  if ([Number, String, Boolean, BigInt].some((type) => source instanceof type)) return Object(source.valueOf());
  const tag = source[Symbol.toStringTag];
  if (ArrayBuffer.isView(source)) {
    const length = "length" in source ? source.length : source.byteLength;
    return new (Reflect.get(globalThis, tag))(copy(source.buffer), source.byteOffset, length);
  }
  if (UNCLONEABLE.test(tag)) throw refusal(`#<${tag}>`);
  return {};
}

/**
 * @param {any} target
 * @param {any} source
 * @param {(value: unknown) => unknown} copy
 */
function fill(target, source, copy) {
  const isArray = Array.isArray(target);
  if (isArray || Object.getPrototypeOf(target) === Object.prototype) {
    for (const key of Object.keys(source)) {
      if (key === "__proto__") define(target, key, copy(source[key]), true);
      else target[key] = copy(source[key]);
    }
    if (isArray) target.length = source.length;
  } else if (target instanceof Map) {
    for (const [key, value] of source) target.set(copy(key), copy(value));
  } else if (target instanceof Set) {
    for (const value of source) target.add(copy(value));
  } else if (target instanceof Error) {
    define(target, "stack", source.stack, false);
    if (Object.hasOwn(source, "cause")) define(target, "cause", copy(source.cause), false);
  }
}

/**
 * @param {unknown} root
 * @param {{ transfer?: Iterable<ArrayBuffer> }} [options]
 */
function structuredClone(root, options) {
  /** @type {Map<unknown, object>} */
  const copies = new Map();

  /** @param {unknown} value */
  function copy(value) {
    if (typeof value === "function") throw refusal(`Function ${value.name || "(anonymous)"}`);
    if (typeof value === "symbol") throw refusal(value.toString());
    if (typeof value !== "object" || value === null) return value;
    let target = copies.get(value);
    if (!target) copies.set(value, (target = emptyCopy(value, copy)));
    return target;
  }

  const result = copy(root);
  // `forEach` also visits the entries that `fill` adds, so a deep value needs no recursion.
  copies.forEach((target, source) => fill(target, source, copy));
  for (const buffer of options?.transfer ?? []) buffer.transfer(0);
  return result;
}

module.exports = { structuredClone };
