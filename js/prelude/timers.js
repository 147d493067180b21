// Timers, `performance` and `Math.random`. All go through the host, which records them so that a run can be replayed.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { now, random } = native;

    /** @type {Record<number, Timeout>} the running timers, by the number that the host sends when one fires */
    const armed = Object.create(null);
    /** @type {Record<number, Timeout>} the timers that a program has converted to a number, by that number */
    const named = Object.create(null);
    let lastId = 0;

    class Timeout {
      #id = ++lastId;
      #wait = 0;
      #keepsAlive = true;
      #callback;
      #delay;
      #repeats;

      /**
       * @param {() => void} callback
       * @param {number} delay
       * @param {boolean} repeats
       */
      constructor(callback, delay, repeats) {
        this.#callback = callback;
        this.#delay = delay;
        this.#repeats = repeats;
        this.refresh();
      }

      refresh() {
        this.close();
        armed[(this.#wait = ++lastId)] = this;
        bridge.waiting += +this.#keepsAlive;
        native.setTimer(this.#wait, this.#delay);
        return this;
      }

      close() {
        if (this.#wait) native.clearTimer(this.#wait);
        this.#disarm();
        return this;
      }

      ref() {
        return this.#setKeepsAlive(true);
      }

      unref() {
        return this.#setKeepsAlive(false);
      }

      hasRef() {
        return this.#keepsAlive;
      }

      [Symbol.toPrimitive]() {
        named[this.#id] = this;
        return this.#id;
      }

      #disarm() {
        if (this.#wait) bridge.waiting -= +this.#keepsAlive;
        delete armed[this.#wait];
        this.#wait = 0;
      }

      /** @param {boolean} keepsAlive */
      #setKeepsAlive(keepsAlive) {
        if (this.#wait) bridge.waiting += +keepsAlive - +this.#keepsAlive;
        this.#keepsAlive = keepsAlive;
        return this;
      }

      static {
        bridge.fire = (wait) => {
          const timer = armed[wait];
          // The timer may have been cleared while the host was firing it.
          if (!timer) return;
          timer.#disarm();
          if (timer.#repeats) timer.refresh();
          timer.#callback();
        };
      }
    }

    /** @type {(callback: unknown, delay: number, repeats: boolean, args: unknown[]) => Timeout} */
    function schedule(callback, delay, repeats, args) {
      if (typeof callback !== "function") {
        throw new TypeError("a timer needs a function; to wait, write: await new Promise(r => setTimeout(r, ms))");
      }
      return new Timeout(() => callback(...args), delay, repeats);
    }

    /** @param {unknown} delay */
    const milliseconds = (delay) => (Number(delay) >= 1 && Number(delay) < 2 ** 31 ? Math.trunc(Number(delay)) : 1);
    /** @param {Timeout | number} timer */
    const clear = (timer) => void (timer instanceof Timeout ? timer : named[timer])?.close();

    bridge.replace(Math, { random });

    /** @type {number | undefined} */
    let origin;

    bridge.define(globalThis, {
      /** @type {(callback: unknown, delay: unknown, ...args: unknown[]) => Timeout} */
      setTimeout: (callback, delay, ...args) => schedule(callback, milliseconds(delay), false, args),
      /** @type {(callback: unknown, delay: unknown, ...args: unknown[]) => Timeout} */
      setInterval: (callback, delay, ...args) => schedule(callback, milliseconds(delay), true, args),
      /** @type {(callback: unknown, ...args: unknown[]) => Timeout} */
      setImmediate: (callback, ...args) => schedule(callback, 0, false, args),
      clearTimeout: clear,
      clearInterval: clear,
      clearImmediate: clear,
      performance: {
        get timeOrigin() {
          return (origin ??= now());
        },
        now: () => -(origin ??= now()) + now(),
      },
    });
  }
);
