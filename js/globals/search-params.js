const native = require("./native");

/** @param {unknown} value */
const text = (value) => `${value}`.toWellFormed();

/** @param {string} value */
function encode(value) {
  return encodeURIComponent(value).replace(/%20|[!'()~]/g, (found) =>
    found === "%20" ? "+" : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** @param {string} query */
const parse = (query) => native.parseQuery(query.startsWith("?") ? query.slice(1) : query);

/**
 * Fills `params` from a URL's query, and calls `onChange` after each later edit.
 * @type {(params: URLSearchParams, query: string, onChange: () => void) => void}
 */
let link;

class URLSearchParams {
  /** @type {[string, string][]} */
  #pairs;
  #onChange = () => {};

  static {
    link = (params, query, onChange) => {
      params.#pairs = parse(query);
      params.#onChange = onChange;
    };
  }

  /** @param {string | Iterable<Iterable<unknown>> | Record<string, unknown> | null} [init] */
  constructor(init) {
    if (typeof init !== "object" || init === null) {
      this.#pairs = parse(`${init ?? ""}`);
      return;
    }
    const entries = Symbol.iterator in init ? /** @type {Iterable<Iterable<unknown>>} */ (init) : Object.entries(init);
    this.#pairs = Array.from(entries, (entry) => {
      const pair = typeof entry === "object" ? [...entry] : [];
      if (pair.length !== 2) throw new TypeError("Each query pair must be an iterable [name, value] tuple");
      return [text(pair[0]), text(pair[1])];
    });
  }

  get size() {
    return this.#pairs.length;
  }

  /** @type {(name: string, value: unknown) => void} */
  append(name, value) {
    this.#pairs.push([text(name), text(value)]);
    this.#onChange();
  }

  /** @type {(name: string, value?: unknown) => void} */
  delete(name, value) {
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange();
  }

  /** @param {string} name */
  get(name) {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  /** @param {string} name */
  getAll(name) {
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  /** @type {(name: string, value?: unknown) => boolean} */
  has(name, value) {
    return this.#pairs.some(matcher(name, value));
  }

  /** @type {(name: string, value: unknown) => void} */
  set(name, value) {
    const matches = matcher(name);
    const first = this.#pairs.find(matches);
    if (!first) return this.append(name, value);
    first[1] = text(value);
    this.#pairs = this.#pairs.filter((pair) => pair === first || !matches(pair));
    this.#onChange();
  }

  sort() {
    this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b));
    this.#onChange();
  }

  /** @returns {Generator<[string, string]>} */
  *entries() {
    // The loop uses an index, because an edit during the iteration may replace `#pairs` with a new array.
    for (let at = 0; at < this.#pairs.length; at++) yield [...this.#pairs[at]];
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  /** @type {(visit: (value: string, name: string, params: URLSearchParams) => void, self?: unknown) => void} */
  forEach(visit, self) {
    for (const [name, value] of this) visit.call(self, value, name, this);
  }

  toString() {
    return this.#pairs.map(([name, value]) => `${encode(name)}=${encode(value)}`).join("&");
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }
}

/** @type {(name: string, value?: unknown) => (pair: [string, string]) => boolean} */
function matcher(name, value) {
  const wanted = text(name);
  return (pair) => pair[0] === wanted && (value === undefined || pair[1] === text(value));
}

module.exports = { URLSearchParams, link };
