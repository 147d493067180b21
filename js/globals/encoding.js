const native = require("./native");
const { bytesOf, codecs } = require("./codecs.js");

/** Where windows-1252 differs from Latin-1: bytes 0x80 to 0x9F. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

/**
 * @typedef {object} Decoding
 * @property {RegExp} labels
 * @property {(bytes: Uint8Array) => number} unfinished How many bytes at the end begin a character and do not end it.
 * @property {(bytes: Uint8Array, fatal: boolean) => string | undefined} decode
 */

/** @type {Record<string, Decoding>} */
const DECODINGS = {
  "utf-8": {
    labels: /^(unicode-1-1-)?utf-?8$/,
    unfinished(bytes) {
      for (let back = 1; back <= Math.min(3, bytes.length); back++) {
        const leadingOnes = Math.clz32(~(bytes[bytes.length - back] << 24));
        if (leadingOnes !== 1) return back < leadingOnes && leadingOnes <= 4 ? back : 0;
      }
      return 0;
    },
    decode: native.decodeUtf8,
  },
  "utf-16le": {
    labels: /^(utf-16(le)?|ucs-2|unicode)$/,
    unfinished(bytes) {
      const odd = bytes.length % 2;
      const endsInHighSurrogate = (bytes[bytes.length - odd - 1] & 0xfc) === 0xd8;
      return odd + (endsInHighSurrogate ? 2 : 0);
    },
    decode(bytes, fatal) {
      const text = codecs.utf16le.decode(bytes) + (bytes.length % 2 ? "\ud800" : "");
      return fatal && !text.isWellFormed() ? undefined : text.toWellFormed();
    },
  },
  "windows-1252": {
    labels: /^((windows-|cp)1252|latin1|l1|iso-?8859-?1|(us-)?ascii)$/,
    unfinished: () => 0,
    decode: (bytes) => codecs.latin1.decode(bytes).replace(/[\x80-\x9f]/g, (c) => WINDOWS_1252[c.charCodeAt(0) - 0x80]),
  },
};

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return native.encodeUtf8(text);
  }

  /**
   * @param {string} text
   * @param {Uint8Array} destination
   */
  encodeInto(text, destination) {
    const bytes = native.encodeUtf8(text.slice(0, destination.length + 1)).subarray(0, destination.length);
    const whole = bytes.subarray(0, bytes.length - DECODINGS["utf-8"].unfinished(bytes));
    destination.set(whole);
    return { read: codecs.utf8.decode(whole).length, written: whole.length };
  }
}

class TextDecoder {
  #held = new Uint8Array();
  #atStart = true;

  /** @param {{ fatal?: boolean, ignoreBOM?: boolean } | null} [options] */
  constructor(label = "utf-8", options = {}) {
    const names = Object.keys(DECODINGS);
    const encoding = names.find((name) => DECODINGS[name].labels.test(`${label}`.trim().toLowerCase()));
    if (!encoding) throw new RangeError(`The "${label}" encoding is not supported; use ${names.join(", ")}`);
    this.encoding = encoding;
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
  }

  /**
   * @param {ArrayBufferLike | ArrayBufferView} [input]
   * @param {{ stream?: boolean } | null} [options]
   */
  decode(input = new Uint8Array(), options = {}) {
    const { unfinished, decode } = DECODINGS[this.encoding];
    let bytes = bytesOf(input, "input");
    if (this.#held.length > 0) {
      const joined = new Uint8Array(this.#held.length + bytes.length);
      joined.set(this.#held);
      joined.set(bytes, this.#held.length);
      bytes = joined;
    }
    const end = bytes.length - (options?.stream ? unfinished(bytes) : 0);
    this.#held = bytes.slice(end);

    const text = decode(bytes.subarray(0, end), this.fatal);
    const dropsMark = this.#atStart && !this.ignoreBOM;
    this.#atStart = !options?.stream || (this.#atStart && end === 0);
    if (text === undefined) throw new TypeError(`The encoded data was not valid for encoding ${this.encoding}`);
    return dropsMark && text.startsWith("\ufeff") ? text.slice(1) : text;
  }
}

module.exports = { TextDecoder, TextEncoder };
