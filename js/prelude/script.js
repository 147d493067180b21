// The object `$ptc`, through which the code that `src/program` adds to a program reaches the runtime.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { host } = bridge;
    const { Object, Promise, TypeError } = globalThis;
    const { apply } = Reflect;
    const { then } = Promise.prototype;
    const { asyncIterator, iterator: syncIterator } = Symbol;
    const resolve = Promise.resolve.bind(Promise);

    /** @type {unknown} */
    let last;
    let isShownAfterPrinting = false;
    /** Records the last expression's value. If the program printed, it is shown only for a call of its own function. */
    host.last = (/** @type {unknown} */ value, isOwnCall = false) => {
      last = value;
      isShownAfterPrinting = isOwnCall;
    };
    /** What to show if the program neither prints nor has a value. */
    host.note = undefined;
    bridge.lastValue = (hasPrinted) => {
      if (hasPrinted) return isShownAfterPrinting ? last : undefined;
      return last === undefined ? host.note : last;
    };

    // Makes `toString` omit the corrections. They use `$ptc`, which is missing if a function's text is run elsewhere.
    bridge.hideCorrections = () => {
      const { toString } = Function.prototype;
      bridge.replace(Function.prototype, {
        toString() {
          const code = apply(toString, this, []);
          return native.uncorrected(code) ?? code;
        },
      });
    };

    bridge.unfinished = 0;
    host.mustFinish = (/** @type {Promise<unknown>} */ promise) => {
      bridge.unfinished++;
      // The promise that `finally` returns rejects too, so an unhandled rejection still fails the run.
      promise.finally(() => void bridge.unfinished--);
      return promise;
    };

    /**
     * Presents a synchronous iterator as an asynchronous one, as `for await` does.
     * @param {any} iterator
     */
    function toAsync(iterator) {
      const { next } = iterator;
      /** @param {() => any} step */
      const settle = async (step) => {
        const result = step();
        if (Object(result) !== result) throw new TypeError("iterator must return an object");
        return { done: result.done, value: await result.value };
      };
      return {
        next: () => settle(() => apply(next, iterator, [])),
        return() {
          const close = iterator.return;
          return close === undefined || close === null ? { done: true } : settle(() => apply(close, iterator, []));
        },
      };
    }

    /**
     * Corrects one `for await` loop. On an exception QuickJS calls the iterator's `return` and ignores its promise, so
     * the promise is kept in `closing` for the script to await. QuickJS also calls `return` when `next` itself failed.
     */
    host.asyncLoop = () => {
      let isInNext = false;
      const leaveNext = () => void (isInNext = false);
      const closed = () => void (loop.closing = undefined);
      const loop = {
        /** @type {Promise<unknown> | undefined} */
        closing: undefined,
        /** @param {any} iterable */
        over(iterable) {
          const openAsync = iterable?.[asyncIterator];
          const open = openAsync ?? iterable?.[syncIterator];
          // Return a value that is not iterable unchanged, so that `for await` throws its usual error.
          if (typeof open !== "function") return iterable;
          const opened = apply(open, iterable, []);
          const iterator = openAsync ? opened : toAsync(opened);
          const { next } = iterator;
          return {
            [asyncIterator]() {
              return this;
            },
            next() {
              isInNext = true;
              const result = resolve(apply(next, iterator, []));
              apply(then, result, [leaveNext, closed]);
              return result;
            },
            get return() {
              const close = isInNext ? undefined : iterator.return;
              if (typeof close !== "function") return close;
              return () => {
                loop.closing = resolve(apply(close, iterator, []));
                apply(then, loop.closing, [closed, closed]);
                return loop.closing;
              };
            },
          };
        },
      };
      return loop;
    };
  }
);
