// JSON that keeps large integers exact, and refuses what `JSON.stringify` would silently lose.

import { randomUUID } from "node:crypto";

/** While the built-in functions work, a bigint travels as a string with this prefix, which no data can contain. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
/** Deeper than any limit on a value's depth, so only a cycle or a value that would be refused gets here. */
const DEEPEST = 200;

/** Like `JSON.parse`, but an integer that a number cannot hold exactly is a bigint, if it fits in 64 bits. */
export function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  let inString = false;
  const marked = text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
    if (token === '"') inString = !inString;
    if (inString || !/^-?\d{16,20}$/.test(token) || Number.isSafeInteger(Number(token))) return token;
    return fitsIn64Bits(BigInt(token)) ? `"${MARK}${token}"` : token;
  });
  if (marked.length === text.length) return JSON.parse(text);
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? BigInt(value.slice(MARK.length)) : value,
  );
}

/** Like `JSON.stringify`, but a bigint is written as its digits, and `undefined` as `null`. */
export function stringify(value: unknown): string {
  if (!check(value, [])) return JSON.stringify(value) ?? "null";
  // `this[key]` is the value before any `toJSON` that the application has given to bigints.
  const marked = JSON.stringify(value, function (key, item) {
    return typeof this[key] === "bigint" ? MARK + this[key] : item;
  });
  return marked.replace(MARKED, "$1");
}

function fitsIn64Bits(value: bigint): boolean {
  return value >= -(2n ** 63n) && value < 2n ** 64n;
}

/** Throws if JSON cannot carry `value`. Returns whether it holds a bigint. */
function check(value: unknown, path: (string | number)[]): boolean {
  if (typeof value === "number") return Number.isFinite(value) ? false : refuse(String(value), path);
  if (typeof value === "bigint") return fitsIn64Bits(value) || refuse("a bigint of more than 64 bits", path);
  // A method is left out of an object, as usual.
  if (typeof value === "function" && typeof path.at(-1) !== "string") refuse("a function", path);
  if (typeof value !== "object" || value === null) return false;
  const depth = path.length;
  if (depth > DEEPEST) refuse("circular, or nested too deeply", path.slice(0, 5));
  let hasBigint = false;
  if (Array.isArray(value)) {
    path.push(0);
    for (let index = 0; index < value.length; index++) {
      path[depth] = index;
      hasBigint = check(value[index], path) || hasBigint;
    }
  } else {
    const object = value as Record<string, unknown>;
    if (typeof object.toJSON === "function") {
      return object instanceof Date && Number.isNaN(object.getTime()) && refuse("an invalid date", path);
    }
    if (object.constructor !== Object && hidesContents(object)) {
      refuse(`an instance of ${object.constructor?.name || tagOf(object)}`, path);
    }
    path.push(0);
    for (const key in object) {
      path[depth] = key;
      hasBigint = check(object[key], path) || hasBigint;
    }
  }
  path.pop();
  return hasBigint;
}

/** Whether it keeps its contents where `JSON.stringify` does not look, as a Map, an error or an ArrayBuffer does. */
function hidesContents(object: object): boolean {
  if (Symbol.iterator in object || Symbol.asyncIterator in object || object instanceof Error) return true;
  if ("then" in object && object.then) return true;
  return tagOf(object) !== "Object" && Object.keys(object).length === 0;
}

function tagOf(object: object): string {
  return Object.prototype.toString.call(object).slice("[object ".length, -1);
}

function refuse(what: string, path: (string | number)[]): never {
  const place = path.map((key) => (typeof key === "number" ? `[${key}]` : `.${key}`)).join("");
  throw new TypeError(`value${place} is ${what}, which JSON cannot carry`);
}
