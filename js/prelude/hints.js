// Notices two mistakes that raise no error: reading a field from a promise, and reading a field from JSON text.
//
// Both reads give `undefined`, after a search of the whole prototype chain. A proxy in that chain records the read and
// changes nothing else. A hint is given only if the rest of the run confirms the mistake.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { apply, get, setPrototypeOf } = Reflect;
    const { create, entries } = Object;
    const { Proxy, Promise, String } = globalThis;
    const { valueOf } = String.prototype;

    /** @type {Record<string, object>} the first promise from which each key was read */
    const promiseReads = create(null);
    // JSON texts are identified by their length, so that recording a text does not keep it in memory.
    /** @type {Record<number, string>} the first key that was read from each JSON text */
    const textReads = create(null);
    /** @type {Record<number, "returned" | "parsed">} */
    const texts = create(null);
    let lastReturned = 0;

    /** @param {string} text */
    const looksLikeJson = (text) =>
      /^\s*(\{\s*["}]|\[\s*[[{"\d\]-])/.test(text.slice(0, 64)) && /[\]}]\s*$/.test(text.slice(-16));

    /** @type {(receiver: unknown, key: string) => void} */
    function noteTextRead(receiver, key) {
      // Ignore harmless reads: an index past the end, and `then` and `toJSON`, which generic code reads from any value.
      if (+key === +key || key === "then" || key === "toJSON") return;
      // Destructuring reads from a `String` object, not from the string itself.
      const text = apply(valueOf, receiver, []);
      // A program that loops over unparsed JSON text gets its characters, so its first read is from an opening bracket.
      if (text === "[" || text === "{") textReads[lastReturned] ??= key;
      else if (text.length in textReads || !looksLikeJson(text)) return;
      else if (texts[text.length] || text.includes(`"${key}"`)) textReads[text.length] = key;
    }

    /** @type {(prototype: object, note: (receiver: any, key: string) => void) => void} */
    function watchAbsentKeys(prototype, note) {
      /** @type {ProxyHandler<object> & { __proto__: null }} */
      const handler = {
        __proto__: null,
        get(target, key, receiver) {
          try {
            if (typeof key === "string" && !(key in target)) note(receiver, key);
            // Converting a promise to a string reads `toString`. Strings find theirs before they reach this proxy.
            else if (key === "toString") native.notePromiseText();
          } catch {
            // Recording can fail on an unusual receiver or an altered built-in. The read must still work.
          }
          return get(target, key, receiver);
        },
      };
      setPrototypeOf(prototype, new Proxy({}, handler));
    }

    let isWatching = false;
    bridge.watchReads = () => {
      if (isWatching) return;
      isWatching = true;
      // Only a program that inspects prototype chains could see the proxies, so such a program goes without hints.
      if (native.programMentions("PrototypeOf") || native.programMentions("__proto__")) return;
      watchAbsentKeys(Promise.prototype, (promise, key) => (promiseReads[key] ??= promise));
      watchAbsentKeys(String.prototype, noteTextRead);
    };
    bridge.noteReturned = (text) => {
      if (looksLikeJson(text)) texts[(lastReturned = text.length)] = "returned";
    };
    bridge.noteParsed = (text) => {
      if (isWatching) texts[text.length] = "parsed";
    };

    bridge.hint = () => {
      if (!isWatching) return;
      for (const [key, promise] of entries(promiseReads)) {
        const value = native.fulfilledValue(promise);
        if (value === undefined) continue;
        if (key === "toJSON") return "JSON.stringify was given a promise. Is an `await` missing?";
        const hasKey = key in Object(value) || (typeof value === "string" && value.includes(`"${key}":`));
        if (hasKey) return native.format("%j was read from a promise. Is an `await` missing?", key);
      }
      for (const [length, key] of entries(textReads)) {
        if (length === "0" || texts[+length] === "parsed") continue;
        return native.format("%j was read from a string that holds JSON. Call JSON.parse on it first.", key);
      }
    };
  }
);
