const { parseCsv } = require("./native");
const { readOptions, readText, toData } = require("./format-options.js");

/** A spreadsheet runs a cell that starts like this as a formula. */
const FORMULA = /^([\t\r]|\s*[=+\-@＝＋－＠])/;
/** A signed amount, or a lone sign, which a spreadsheet shows as it is. */
const SIGNED_NUMBER = /^[+-]([$€£]?[\d.,]*\d(e[+-]?\d+)?\s?[%€]?)?$/i;
/** A field is quoted if it holds any usual delimiter, so that a reader which detects the delimiter cannot go wrong. */
const NEEDS_QUOTES = /[",;|\t\r\n]|^\s|\s$/;

/**
 * The parsed headers that have a numeric name, such as `2024`. An object lists numeric keys first, so `stringify` needs
 * these headers to restore the order of the columns.
 * @type {Map<string, string[]>}
 */
const numberedHeaders = new Map();

/** @type {(method: string, delimiter: unknown, header: unknown) => void} */
function checkLayout(method, delimiter, header) {
  if (delimiter !== undefined && !(typeof delimiter === "string" && /^[\t !#-~]$/.test(delimiter))) {
    throw new TypeError(`${method} needs a delimiter of one ASCII character`);
  }
  if (typeof header !== "boolean" && !(Array.isArray(header) && new Set(header.map(String)).size === header.length)) {
    throw new TypeError(`${method} needs a header that is true, false or a list of different names`);
  }
}

/** @type {(text: unknown, options?: unknown) => unknown[]} */
function parse(text, options) {
  const { delimiter, header, skipLines, pad, quotes } = readOptions("CSV.parse", options, {
    delimiter: /** @type {string | undefined} */ (undefined),
    header: /** @type {boolean | unknown[]} */ (true),
    skipLines: 0,
    pad: false,
    quotes: true,
  });
  checkLayout("CSV.parse", delimiter, header);
  if (!Number.isSafeInteger(skipLines) || skipLines < 0) throw new TypeError("skipLines must be a number of lines");
  const layout = {
    delimiter: delimiter?.charCodeAt(0),
    names: Array.isArray(header) ? header.map(String) : undefined,
    arrays: header === false,
    skipLines,
    pad: Boolean(pad),
    quotes: Boolean(quotes),
  };
  const rows = parseCsv(readText("CSV.parse", text), layout);
  if (layout.names?.some((name) => /^\d+$/.test(name))) numberedHeaders.set(layout.names.join(), layout.names);
  return rows;
}

/**
 * Every key that any row has. If the rows have all the names of one of `numberedHeaders`, those come first, in order.
 * @param {unknown[]} rows
 */
function columnsOf(rows) {
  const keys = new Set(rows.flatMap((row) => Object.keys(Object(row))));
  const parsed = [...numberedHeaders.values()].findLast((names) => names.every((name) => keys.has(name)));
  return [...new Set([...(parsed ?? []), ...keys])];
}

/** @type {(rows: any, options?: unknown) => string} */
function stringify(rows, options) {
  const { delimiter, header, escapeFormulas } = readOptions("CSV.stringify", options, {
    delimiter: ",",
    header: /** @type {boolean | string[]} */ (true),
    escapeFormulas: true,
  });
  checkLayout("CSV.stringify", delimiter, header);
  const records = Array.from(rows?.[Symbol.iterator] ? rows : [undefined], (row) => toData("CSV.stringify", row));
  const areArrays = records.every(Array.isArray);
  if (!areArrays && !records.every((row) => typeof row === "object" && row !== null && !Array.isArray(row))) {
    throw new TypeError("CSV.stringify takes a list of rows that are all objects or all arrays");
  }

  /** @param {unknown} cell */
  function field(cell) {
    const value = toData("CSV.stringify", cell) ?? "";
    let text = typeof value === "object" ? JSON.stringify(value) : `${value}`;
    if (typeof value === "string" && escapeFormulas && FORMULA.test(text) && !SIGNED_NUMBER.test(text))
      text = `'${text}`;
    return NEEDS_QUOTES.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
  }
  /** @param {unknown[]} cells */
  function line(cells) {
    const fields = Array.from(cells, field);
    // Without the quotes, a reader would skip the row as blank.
    if (!fields.some(Boolean)) fields[0] = '""';
    return `${fields.join(delimiter)}\n`;
  }

  const names = Array.isArray(header) ? header : areArrays ? [] : columnsOf(records);
  /** @param {string} name */
  const isAbsent = (name) => !records.some((row) => Object.hasOwn(Object(row), name));
  const absent = Array.isArray(header) && !areArrays ? names.findIndex(isAbsent) : -1;
  if (absent >= 0) {
    const [name, keys] = [names[absent], columnsOf(records).slice(0, 20)].map((part) => JSON.stringify(part));
    throw new TypeError(
      `CSV.stringify: no row has the key ${name}; they have ${keys}. For an empty column, set it to null`,
    );
  }
  /** @param {any} row */
  const cellsOf = (row) => (areArrays ? row : names.map((name) => (Object.hasOwn(row, name) ? row[name] : undefined)));
  return (header && names.length > 0 ? line(names) : "") + records.map((row) => line(cellsOf(row))).join("");
}

module.exports = { CSV: { parse, stringify } };
