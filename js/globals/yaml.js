const { parseYaml } = require("./native");
const { readOptions, readText, toData } = require("./format-options.js");

const MAX_DEPTH = 200;
/** YAML allows a key of up to 1,024 characters without a `?` before it. */
const LONGEST_SIMPLE_KEY = 1000;
/** Text that no YAML reader takes for a number, a date or syntax. Any other text is quoted. */
const PLAIN = /^[\p{L}_/][\p{L}\p{N}_ ./:@+=,()'-]*$/u;
/** The exceptions to `PLAIN`. They include the booleans of YAML 1.1, which many readers still follow. */
const NOT_PLAIN = /: |[: ]$|^(y|n|yes|no|on|off|true|false|null)$/i;
/** Characters that must be escaped, besides those that `JSON.stringify` escapes. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** What a `|` block cannot hold without further markers: white space at either end, or control characters. */
const NOT_BLOCK = /^\s|\s\n$|[^\S\n]$|[^\t\n -~\xa0-\u2027\u202a-\ufefe\uff00-\ufffd]/;

/** @type {(method: string, text: unknown, options: unknown) => unknown[]} */
const documentsOf = (method, text, options) =>
  parseYaml(readText(method, text), Boolean(readOptions(method, options, { ignoreTags: false }).ignoreTags));

/** @type {(text: unknown, options?: unknown) => unknown[]} */
const parseAll = (text, options) => documentsOf("YAML.parseAll", text, options);

/** @type {(text: unknown, options?: unknown) => unknown} */
function parse(text, options) {
  const documents = documentsOf("YAML.parse", text, options);
  if (documents.length > 1) throw new SyntaxError(`the text has ${documents.length} YAML documents; use YAML.parseAll`);
  return documents[0] ?? null;
}

/** @param {string} text */
function quoteIfNeeded(text) {
  if (PLAIN.test(text) && !NOT_PLAIN.test(text)) return text;
  const quoted = JSON.stringify(text.toWellFormed());
  return quoted.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** @param {number} number */
function numberText(number) {
  if (Number.isSafeInteger(number)) return `${number}`;
  if (!Number.isFinite(number)) return Number.isNaN(number) ? ".nan" : number > 0 ? ".inf" : "-.inf";
  // Adding `.0` keeps a large number from being read as a bigint, and YAML 1.1 needs a point before an exponent.
  return `${number}`.replace(/^-?\d+(?=e|$)/, "$&.0");
}

/**
 * Writes a value after `lead`, which is `key:`, `-` or nothing. Its further lines start with `indent`.
 * @type {(lead: string, given: unknown, indent: string) => string}
 */
function write(lead, given, indent) {
  const value = toData("YAML.stringify", given) ?? null;
  const start = lead && `${lead} `;
  if (typeof value === "string" && value.includes("\n") && !NOT_BLOCK.test(value)) {
    const lines = value.replace(/\n$/, "").split("\n");
    const block = lines.map((line) => `${line && (indent || "  ") + line}\n`).join("");
    return `${start}${value.endsWith("\n") ? "|" : "|-"}\n${block}`;
  }
  if (typeof value === "string") return `${start}${quoteIfNeeded(value)}\n`;
  if (typeof value !== "object" || value === null)
    return `${start}${typeof value === "number" ? numberText(value) : value}\n`;

  const inner = `${indent}  `;
  if (inner.length > 2 * MAX_DEPTH) {
    throw new TypeError(`YAML.stringify was given a cycle, or a value nested more than ${MAX_DEPTH} levels deep`);
  }
  /** @param {string} key */
  const keyText = (key) => (key.length > LONGEST_SIMPLE_KEY ? `? ${key}\n${indent}:` : `${key}:`);
  const entries = Array.isArray(value)
    ? Array.from(value, (item) => write("-", item, inner))
    : Object.entries(value).flatMap(([key, item]) =>
        item === undefined ? [] : write(keyText(quoteIfNeeded(key)), item, inner),
      );
  if (entries.length === 0) return `${start}${Array.isArray(value) ? "[]" : "{}"}\n`;
  return (lead.endsWith(":") ? `${lead}\n${indent}` : start) + entries.join(indent);
}

/** @param {unknown} value */
const stringify = (value) => write("", value, "");

module.exports = { YAML: { parse, parseAll, stringify } };
