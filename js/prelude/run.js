// The basics of a run: pending work, unhandled rejections, the last expression's value, `store`, `load` and `image`.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { defineProperty, keys } = Object;

    bridge.define = (target, properties) => {
      for (const key of keys(properties)) {
        const value = /** @type {Record<string, unknown>} */ (properties)[key];
        defineProperty(target, key, { value, writable: true, configurable: true });
      }
    };

    bridge.replace = (target, methods) => {
      for (const [name, method] of Object.entries(methods)) {
        const { length } = /** @type {Record<string, Function>} */ (target)[name] ?? method;
        defineProperty(method, "length", { value: length, configurable: true });
        defineProperty(method, "name", { value: name, configurable: true });
      }
      bridge.define(target, methods);
    };

    /** @type {Map<object, unknown>} */
    const unhandled = new Map();
    // The methods are bound now, so that a program that alters `Map.prototype` cannot hide an unhandled rejection.
    const add = unhandled.set.bind(unhandled);
    const remove = unhandled.delete.bind(unhandled);
    const each = unhandled.forEach.bind(unhandled);
    /** @param {unknown} reason */
    const rethrow = (reason) => {
      throw reason;
    };
    let mayHaveUnhandled = false;
    bridge.trackRejection = (promise, reason, handled) => {
      mayHaveUnhandled = true;
      if (handled) remove(promise);
      else add(promise, reason);
    };
    bridge.waiting = 0;
    bridge.isBusy = () => {
      if (mayHaveUnhandled) each(rethrow);
      mayHaveUnhandled = false;
      return bridge.waiting > 0;
    };

    bridge.host = {};

    /** @param {unknown} key */
    function checked(key) {
      if (typeof key !== "string") throw new TypeError("the key of store and load must be a string");
      return key;
    }

    bridge.define(globalThis, {
      /** @type {(key: unknown, value: unknown) => void} */
      store(key, value) {
        if (key === "$output") throw new TypeError('the key "$output" is reserved');
        native.store(checked(key), value);
      },
      /** @param {unknown} key */
      load: (key) => native.load(checked(key)),
      /** @param {string | { data?: unknown, mimeType?: unknown }} picture */
      image(picture) {
        const url = typeof picture === "string" ? /^data:([^;,]+);base64,/.exec(picture) : null;
        let { data, mimeType } = url ? { data: url.input.slice(url[0].length), mimeType: url[1] } : Object(picture);
        if (data instanceof Uint8Array) data = /** @type {any} */ (data).toBase64();
        if (typeof data !== "string" || typeof mimeType !== "string" || !/^image\/[\w.+-]{1,64}$/.test(mimeType)) {
          throw new TypeError('image() takes a base64 data URL, or { data, mimeType: "image/png" }');
        }
        data = data.replace(/\s+/g, "");
        if (data === "" || data.length % 4 !== 0 || /[^A-Za-z0-9+/]/.test(data.replace(/==?$/, ""))) {
          throw new TypeError("the data of an image must be base64 or a Uint8Array");
        }
        native.image(mimeType, data);
      },
    });
  }
);
