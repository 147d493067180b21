const native = require("./native");
const { URLSearchParams, link } = require("./search-params.js");

/** @type {import("./native").UrlComponent[]} */
const COMPONENTS = ["protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];

/** @type {(input: unknown, base?: unknown) => import("./native").UrlComponents | undefined} */
const tryParse = (input, base) => native.parseUrl(`${input}`, base === undefined ? undefined : `${base}`);

/** @type {(input: unknown, base?: unknown) => import("./native").UrlComponents} */
function parse(input, base) {
  const components = tryParse(input, base);
  if (components) return components;
  throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: `${input}` });
}

class URL {
  #components;
  /** @type {InstanceType<typeof URLSearchParams> | undefined} */
  #params;
  /** Edits to `searchParams` are written to the URL only when it is next read, so that many edits take linear time. */
  #paramsEdited = false;

  static {
    for (const name of COMPONENTS) {
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        enumerable: true,
        /** @this {URL} */
        get() {
          return this.#current()[name];
        },
        /** @this {URL} */
        set(value) {
          this.#components = native.changeUrl(this.href, name, value) ?? this.#components;
          if (name === "search") this.#readParams();
        },
      });
    }
  }

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base) {
    this.#components = parse(input, base);
  }

  /** @type {(input: unknown, base?: unknown) => boolean} */
  static canParse(input, base) {
    return tryParse(input, base) !== undefined;
  }

  /** @type {(input: unknown, base?: unknown) => URL | null} */
  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  get href() {
    return this.#current().href;
  }

  set href(value) {
    this.#components = parse(value);
    this.#readParams();
  }

  get origin() {
    return this.#components.origin;
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new URLSearchParams();
      this.#readParams();
    }
    return this.#params;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }

  get [Symbol.toStringTag]() {
    return "URL";
  }

  #current() {
    if (this.#paramsEdited) {
      this.#components = native.changeUrl(this.#components.href, "search", `${this.#params}`) ?? this.#components;
      this.#paramsEdited = false;
    }
    return this.#components;
  }

  #readParams() {
    this.#paramsEdited = false;
    if (this.#params) link(this.#params, this.#components.search, () => (this.#paramsEdited = true));
  }
}

module.exports = { URL };
