const native = require("./native");
const { bytesOf, codecs } = require("./codecs.js");

/** @type {Map<unknown, import("./codecs.js").Codec>} */
const ENCODINGS = new Map(Object.entries(codecs))
  .set("utf-8", codecs.utf8)
  .set("binary", codecs.latin1)
  .set("utf-16le", codecs.utf16le)
  .set("ucs2", codecs.utf16le)
  .set("ucs-2", codecs.utf16le);

/** @param {unknown} [encoding] */
function codec(encoding) {
  const found = ENCODINGS.get(encoding || "utf8") ?? ENCODINGS.get(String(encoding).toLowerCase());
  if (!found) throw new TypeError(`Unknown encoding: ${encoding}`);
  return found;
}

/** @param {Uint8Array} bytes */
const adopt = (bytes) => new Buffer(bytes.buffer, bytes.byteOffset, bytes.length);

/**
 * @param {string | number | Uint8Array} value
 * @param {unknown} [encoding]
 */
function patternOf(value, encoding) {
  if (typeof value === "string") return codec(encoding).encode(value);
  return typeof value === "number" ? Uint8Array.of(value) : bytesOf(value, "value");
}

/**
 * @param {Uint8Array} bytes
 * @param {Uint8Array} pattern
 * @param {number} from
 * @param {"indexOf" | "lastIndexOf"} find
 */
function search(bytes, pattern, from, find) {
  if (pattern.length === 0) return Math.max(0, Math.min(from < 0 ? from + bytes.length : from, bytes.length));
  const step = find === "indexOf" ? 1 : -1;
  for (let at = from; ; at += step) {
    at = bytes[find](pattern[0], at);
    let matched = 0;
    while (matched < pattern.length && pattern[matched] === bytes[at + matched]) matched++;
    if (at < 0 || matched === pattern.length) return at;
    if (at + step < 0) return -1;
  }
}

// Some `Buffer` methods have other signatures than `Uint8Array`'s, so the base class is hidden from the type checker.
/** @type {new (...values: any[]) => any} */
const Bytes = Uint8Array;

class Buffer extends Bytes {
  /** @param {any} value @param {any} [encodingOrOffset] @param {number} [length] */
  constructor(value, encodingOrOffset, length) {
    super(typeof value === "string" ? codec(encodingOrOffset).encode(value) : value, encodingOrOffset, length);
  }

  /** @type {(value: any, encodingOrOffset?: any, length?: number) => Buffer} */
  static from = (value, encodingOrOffset, length) => {
    if (typeof value === "string")
      return adopt(codec(typeof encodingOrOffset === "string" && encodingOrOffset).encode(value));
    if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer)
      return new Buffer(value, encodingOrOffset, length);
    if (value instanceof String) return Buffer.from(`${value}`, encodingOrOffset);
    if (value?.type === "Buffer" && Array.isArray(value.data)) return new Buffer(value.data);
    if (typeof value === "object" && value?.length !== undefined) return new Buffer(value);
    const received = value === null || value === undefined ? value : `type ${typeof value}`;
    throw new TypeError(
      `Buffer.from takes a string, a Buffer, an ArrayBuffer or an array of bytes. Received ${received}`,
    );
  };

  /** @type {(size: number, fill?: string | number | Uint8Array, encoding?: string) => Buffer} */
  static alloc(size, fill, encoding) {
    if (typeof size !== "number") throw new TypeError(`The "size" argument must be a number. Received ${typeof size}`);
    return fill === undefined ? new Buffer(size) : new Buffer(size).fill(fill, encoding);
  }

  /** @param {number} size */
  static allocUnsafe(size) {
    return Buffer.alloc(size);
  }

  /** @param {unknown} value */
  static isBuffer(value) {
    return value instanceof Buffer;
  }

  /** @param {unknown} encoding */
  static isEncoding(encoding) {
    return typeof encoding === "string" && ENCODINGS.has(encoding.toLowerCase());
  }

  /** @type {(value: unknown, encoding?: unknown) => number} */
  static byteLength(value, encoding) {
    if (typeof value !== "string") return bytesOf(value, "string").length;
    const found = Buffer.isEncoding(encoding) ? codec(encoding) : codecs.utf8;
    return found === codecs.utf8 ? native.utf8Length(value) : found.encode(value).length;
  }

  /** @type {(list: Uint8Array[], length?: number) => Buffer} */
  static concat(list, length) {
    const pieces = list.map((piece) => bytesOf(piece, "list"));
    const joined = new Buffer(length ?? pieces.reduce((sum, piece) => sum + piece.length, 0));
    let at = 0;
    for (const piece of pieces) at += Buffer.prototype.copy.call(piece, joined, at);
    return joined;
  }

  /** @type {(a: any, b: any) => number} */
  static compare(a, b) {
    // Hexadecimal text sorts as its bytes do, and is compared natively.
    const [left, right] = [bytesOf(a, "buf1").toHex(), bytesOf(b, "buf2").toHex()];
    return Number(left > right) - Number(left < right);
  }

  /** @type {(encoding?: string, start?: number, end?: number) => string} */
  toString(encoding, start = 0, end = this.length) {
    const bytes = bytesOf(this, "this");
    const isWhole = start === 0 && end === bytes.length;
    return codec(encoding).decode(isWhole ? bytes : bytes.subarray(Math.max(start, 0), Math.max(end, 0)));
  }

  toLocaleString() {
    return this.toString();
  }

  toJSON() {
    return { type: "Buffer", data: Array.from(bytesOf(this, "this")) };
  }

  /** @param {Uint8Array} other */
  equals(other) {
    return Buffer.compare(this, other) === 0;
  }

  /** @type {(target: Uint8Array, targetStart?: number, targetEnd?: number, start?: number, end?: number) => number} */
  compare(target, targetStart, targetEnd, start, end) {
    return Buffer.compare(this.subarray(start, end), target.subarray(targetStart, targetEnd));
  }

  /** @type {(start?: number, end?: number) => Buffer} */
  slice(start, end) {
    return this.subarray(start, end);
  }

  /** @type {(target: any, targetStart?: number, start?: number, end?: number) => number} */
  copy(target, targetStart = 0, start = 0, end = this.length) {
    const bytes = this.subarray(start, end).subarray(0, Math.max(target.length - targetStart, 0));
    if (bytes.length > 0) target.set(bytes, targetStart);
    return bytes.length;
  }

  /** @type {(text: string, ...rangeAndEncoding: any[]) => number} */
  write(text, ...rest) {
    const found = codec(typeof rest.at(-1) === "string" && rest.pop());
    const [offset = 0, length = this.length] = rest;
    checkRange("offset", offset, 0, this.length);
    const bytes = found.encode(text);
    let end = Math.min(bytes.length, length, this.length - offset);
    // Stop before a character that would not fit completely.
    while (found === codecs.utf8 && (bytes[end] & 0xc0) === 0x80) end--;
    if (found === codecs.utf16le) end -= end % 2;
    this.set(bytes.subarray(0, end), offset);
    return end;
  }

  /** @type {(value: string | number | Uint8Array, ...rangeAndEncoding: any[]) => this} */
  fill(value, ...rest) {
    const pattern = patternOf(value || 0, typeof rest.at(-1) === "string" && rest.pop());
    if (pattern.length === 0) throw new TypeError(`The argument 'value' is invalid. Received '${value}'`);
    const range = this.subarray(...rest);
    range.set(pattern.subarray(0, range.length));
    for (let filled = pattern.length; filled < range.length; filled *= 2) range.copyWithin(filled, 0, filled);
    return this;
  }

  /** @type {(value: string | number | Uint8Array, from?: number | string, encoding?: string) => number} */
  indexOf(value, from = 0, encoding) {
    if (typeof from === "string") return this.indexOf(value, undefined, from);
    return search(bytesOf(this, "this"), patternOf(value, encoding), from, "indexOf");
  }

  /** @type {(value: string | number | Uint8Array, from?: number | string, encoding?: string) => number} */
  lastIndexOf(value, from = this.length, encoding) {
    if (typeof from === "string") return this.lastIndexOf(value, undefined, from);
    return search(bytesOf(this, "this"), patternOf(value, encoding), from, "lastIndexOf");
  }

  /** @type {(value: string | number | Uint8Array, from?: number | string, encoding?: string) => boolean} */
  includes(value, from, encoding) {
    return this.indexOf(value, from, encoding) >= 0;
  }
}

/** @type {(name: string, value: number | bigint, least: number | bigint, most: number | bigint) => void} */
function checkRange(name, value, least, most) {
  if (value < least || value > most) {
    throw new RangeError(
      `The value of "${name}" is out of range. It must be >= ${least} and <= ${most}. Received ${value}`,
    );
  }
}

/**
 * Defines `readUInt16LE`, `writeUInt16LE` and the like.
 * @param {string} name Node's name for the type.
 * @param {string} type `DataView`'s name for it.
 * @param {number} size In bytes.
 */
function defineNumberAccess(name, type, size) {
  const span = 1n << BigInt(size * 8);
  const least = type.includes("Uint") ? 0n : -span / 2n;
  /** @type {(buffer: Buffer, offset: number) => any} */
  const viewAt = (buffer, offset) => {
    checkRange("offset", offset, 0, buffer.length - size);
    return new DataView(buffer.buffer, buffer.byteOffset + offset, size);
  };
  for (const order of size === 1 ? [""] : ["LE", "BE"]) {
    /** @type {Record<string, (this: Buffer, ...values: any[]) => unknown>} */
    const methods = {
      read(offset = 0) {
        return viewAt(this, offset)[`get${type}`](0, order === "LE");
      },
      write(value, offset = 0) {
        if (!type.startsWith("Float")) checkRange("value", value, least, least + span - 1n);
        viewAt(this, offset)[`set${type}`](0, value, order === "LE");
        return offset + size;
      },
    };
    for (const [verb, value] of Object.entries(methods)) {
      for (const spelling of [name, name.replace("UInt", "Uint")]) {
        Object.defineProperty(Buffer.prototype, verb + spelling + order, { value, writable: true, configurable: true });
      }
    }
  }
}

for (const size of [1, 2, 4, 8]) {
  const big = size === 8 ? "Big" : "";
  defineNumberAccess(`${big}Int${size * 8}`, `${big}Int${size * 8}`, size);
  defineNumberAccess(`${big}UInt${size * 8}`, `${big}Uint${size * 8}`, size);
}
defineNumberAccess("Float", "Float32", 4);
defineNumberAccess("Double", "Float64", 8);

module.exports = { Buffer };
