// Reading the options of an `Intl` constructor.

/** @typedef {Record<string, any>} Options */

const MOST_MEMOIZED = 256;

/** @type {(what: string, instead: string) => RangeError} */
const unsupported = (what, instead) => new RangeError(`${what} is not supported here; use ${instead}`);

/**
 * @template {string | undefined} Fallback
 * @param {Options} options
 * @param {string} name
 * @param {string[]} allowed
 * @param {Fallback} fallback
 * @param {string[]} [missing] Values that Node allows and this runtime lacks.
 * @returns {string | Fallback}
 */
function choice(options, name, allowed, fallback, missing = []) {
  if (options[name] === undefined) return fallback;
  const value = `${options[name]}`;
  if (allowed.includes(value)) return value;
  const expected = allowed.map((word) => `"${word}"`).join(" or ");
  if (missing.includes(value)) throw unsupported(`The option ${name}: "${value}"`, expected);
  throw new RangeError(`Value ${value} out of range for the option ${name}; use ${expected}`);
}

/** @type {(options: Options, name: string, least: number, most: number) => number | undefined} */
function integer(options, name, least, most) {
  if (options[name] === undefined) return undefined;
  const value = Number(options[name]);
  if (value >= least && value <= most) return Math.floor(value);
  throw new RangeError(`${name} value is out of range: it must be from ${least} to ${most}`);
}

/** @type {(options: Options) => Options} */
const withoutUndefined = (options) =>
  Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));

/**
 * Makes `create` reuse its results, since methods such as `toLocaleString` are called in loops.
 * @template T
 * @param {(locales: unknown, options?: Options) => T} create
 * @returns {typeof create}
 */
function memoize(create) {
  /** @type {Map<unknown, T>} */
  const made = new Map();
  return (locales, options) => {
    let key = locales;
    if (options !== undefined || typeof locales === "object") {
      // The cache key is built with `for…in`, which misses a class's getters, so only plain objects are cached.
      if (options !== undefined && options?.constructor !== Object) return create(locales, options);
      key = `${typeof locales} ${locales}`;
      for (const name in options) key += `\n${name} ${typeof options[name]} ${options[name]}`;
    }
    let found = made.get(key);
    if (found === undefined) {
      if (made.size === MOST_MEMOIZED) made.clear();
      made.set(key, (found = create(locales, options)));
    }
    return found;
  };
}

/** @type {(receiver: unknown, method: string) => string} */
function stringReceiver(receiver, method) {
  if (receiver === undefined || receiver === null) throw new TypeError(`${method} was called on ${receiver}`);
  return `${receiver}`;
}

module.exports = { choice, integer, memoize, stringReceiver, unsupported, withoutUndefined };
