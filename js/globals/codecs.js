// Text to bytes and back, in the encodings of `Buffer`.

const native = require("./native");

/** @typedef {{ encode(text: string): Uint8Array<ArrayBuffer>, decode(bytes: Uint8Array): string }} Codec */

/** Code units to pass to one call of `String.fromCharCode`. */
const CHUNK = 16384;

/**
 * A `Uint8Array` over the memory of a buffer or a view, without a copy.
 * @param {unknown} source
 * @param {string} name What to call the argument in an error.
 */
function bytesOf(source, name) {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  if (source instanceof ArrayBuffer || source instanceof SharedArrayBuffer) return new Uint8Array(source);
  throw new TypeError(`The "${name}" argument must be an ArrayBuffer or a view of one. Received type ${typeof source}`);
}

/** @param {Uint16Array} units */
function fromCodeUnits(units) {
  const pieces = [];
  for (let at = 0; at < units.length; at += CHUNK) {
    pieces.push(Reflect.apply(String.fromCharCode, undefined, units.subarray(at, at + CHUNK)));
  }
  return pieces.join("");
}

/** @param {string} text */
function toCodeUnits(text) {
  const units = new Uint16Array(text.length);
  for (let at = 0; at < units.length; at++) units[at] = text.charCodeAt(at);
  return units;
}

/**
 * Decodes as leniently as Node, which takes either base64 alphabet, skips other characters and stops at the padding.
 * @param {string} text
 */
function fromBase64(text) {
  try {
    return Uint8Array.fromBase64(text, { alphabet: text.includes("-") || text.includes("_") ? "base64url" : "base64" });
  } catch {
    const unpadded = text.split("=", 1)[0].replaceAll("-", "+").replaceAll("_", "/");
    const digits = unpadded.replace(/[^A-Za-z0-9+/]+/g, "");
    return Uint8Array.fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
  }
}

/**
 * Decodes hexadecimal text. Like Node, stops at the first pair of characters that is not hexadecimal.
 * @param {string} text
 */
function fromHex(text) {
  try {
    return Uint8Array.fromHex(text);
  } catch {
    const end = `${text} `.search(/[^0-9a-f]/i);
    return Uint8Array.fromHex(text.slice(0, end - (end % 2)));
  }
}

/**
 * Encodes text as Latin-1. Like Node, keeps only the low byte of a character beyond U+00FF.
 * @param {string} text
 */
function fromLatin1(text) {
  try {
    return Uint8Array.fromBase64(btoa(text));
  } catch {
    return new Uint8Array(toCodeUnits(text));
  }
}

/** @param {string} character */
const withoutHighBit = (character) => String.fromCharCode(character.charCodeAt(0) & 0x7f);

/** @satisfies {Record<string, Codec>} */
const codecs = {
  utf8: { encode: native.encodeUtf8, decode: (bytes) => native.decodeUtf8(bytes, false) ?? "" },
  base64: { encode: fromBase64, decode: (bytes) => bytes.toBase64() },
  base64url: { encode: fromBase64, decode: (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true }) },
  hex: { encode: fromHex, decode: (bytes) => bytes.toHex() },
  latin1: { encode: fromLatin1, decode: (bytes) => atob(bytes.toBase64()) },
  ascii: { encode: fromLatin1, decode: (bytes) => atob(bytes.toBase64()).replace(/[\x80-\xff]/g, withoutHighBit) },
  utf16le: {
    encode: (text) => new Uint8Array(toCodeUnits(text).buffer),
    decode: (bytes) => fromCodeUnits(new Uint16Array(new Uint8Array(bytes).buffer, 0, bytes.length >> 1)),
  },
};

module.exports = { bytesOf, codecs };
