const native = require("./native");
const { bytesOf } = require("./codecs.js");

const MOST_RANDOM_BYTES = 65536;

const crypto = {
  randomUUID() {
    const bytes = native.randomBytes(16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; // Version 4.
    bytes[8] = (bytes[8] & 0x3f) | 0x80; // The variant of RFC 9562.
    const hex = bytes.toHex();
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
  },

  /** @param {Uint8Array} array */
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/int\d/i.test(array[Symbol.toStringTag])) {
      throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
    }
    if (array.byteLength > MOST_RANDOM_BYTES) {
      throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
    }
    bytesOf(array, "data").set(native.randomBytes(array.byteLength));
    return array;
  },

  subtle: {
    /**
     * @param {string | { name: string }} algorithm
     * @param {ArrayBuffer | ArrayBufferView} data
     */
    async digest(algorithm, data) {
      const name = typeof algorithm === "string" ? algorithm : algorithm.name;
      const hash = native.digest(name.toUpperCase(), bytesOf(data, "data"));
      if (hash) return hash.buffer;
      throw new DOMException(`${name} is not supported; use SHA-256, SHA-384 or SHA-512`, "NotSupportedError");
    },
  },

  createHash() {
    throw new TypeError(
      'crypto.createHash is not available; use Buffer.from(await crypto.subtle.digest("SHA-256", Buffer.from(text))).toString("hex")',
    );
  },

  randomBytes() {
    throw new TypeError("crypto.randomBytes is not available; use crypto.getRandomValues(Buffer.alloc(size))");
  },
};

module.exports = { crypto };
