/** @typedef {((event: Event) => void) | { handleEvent(event: Event): void }} Listener */

/** @type {WeakSet<Event>} */
const stopped = new WeakSet();

class Event {
  /** @type {EventTarget | null} */
  target = null;
  defaultPrevented = false;

  /**
   * @param {string} type
   * @param {{ cancelable?: boolean }} [options]
   */
  constructor(type, options) {
    this.type = `${type}`;
    this.cancelable = Boolean(options?.cancelable);
  }

  preventDefault() {
    this.defaultPrevented = this.cancelable;
  }

  stopImmediatePropagation() {
    stopped.add(this);
  }
}

class CustomEvent extends Event {
  /**
   * @param {string} type
   * @param {{ cancelable?: boolean, detail?: unknown }} [options]
   */
  constructor(type, options) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

class EventTarget {
  /**
   * For each type of event, its listeners and whether each is called only once.
   * @type {Map<string, Map<Listener, boolean>>}
   */
  #listeners = new Map();

  /**
   * @param {string} type
   * @param {Listener | null} listener
   * @param {{ once?: boolean, signal?: EventTarget & { aborted: boolean } }} [options]
   */
  addEventListener(type, listener, options) {
    const listeners = this.#listeners.get(type) ?? new Map();
    if (!listener || listeners.has(listener) || options?.signal?.aborted) return;
    this.#listeners.set(type, listeners.set(listener, Boolean(options?.once)));
    options?.signal?.addEventListener("abort", () => listeners.delete(listener));
  }

  /** @type {(type: string, listener: Listener) => void} */
  removeEventListener(type, listener) {
    this.#listeners.get(type)?.delete(listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    event.target = this;
    const listeners = this.#listeners.get(event.type) ?? new Map();
    for (const [listener, once] of [...listeners]) {
      if (stopped.has(event) || !listeners.has(listener)) continue;
      if (once) listeners.delete(listener);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        // As in Node, a listener's error fails the run, but `dispatchEvent` returns and the other listeners still run.
        Promise.reject(error);
      }
    }
    stopped.delete(event);
    return !event.defaultPrevented;
  }
}

module.exports = { CustomEvent, Event, EventTarget };
