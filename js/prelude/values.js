// Tells `src/engine/encode.rs` how to write an object that is not plain data, and describes errors and their stacks.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { Error } = globalThis;
    const { apply } = Reflect;
    const { getOwnPropertyDescriptor, getPrototypeOf, hasOwn, prototype: objectPrototype } = Object;
    const { isArray, prototype: arrayPrototype } = Array;
    const { getTime, toISOString } = Date.prototype;
    const { prototype: datePrototype } = Date;
    const { iterator, toStringTag } = Symbol;
    const ToolCallError = /** @type {ErrorConstructor} */ (bridge.host.ToolCallError);
    /** @type {Record<string, Function | null>} */
    const unbox = {
      __proto__: null,
      Number: Number.prototype.valueOf,
      String: String.prototype.valueOf,
      Boolean: Boolean.prototype.valueOf,
      BigInt: BigInt.prototype.valueOf,
    };

    const stackProperty = /** @type {PropertyDescriptor} */ (getOwnPropertyDescriptor(Error.prototype, "stack"));
    /** @type {WeakMap<object, string>} the stack of the call that each `ToolCallError` belongs to */
    const stacks = new WeakMap();
    const givenStack = stacks.get.bind(stacks);
    bridge.setStack = stacks.set.bind(stacks);
    /** @param {object} error */
    const rawStack = (error) =>
      `${givenStack(error) ?? apply(/** @type {Function} */ (stackProperty.get), error, []) ?? ""}`;
    // As in Node, an error's `stack` starts with its name and message.
    Object.defineProperty(Error.prototype, "stack", {
      ...stackProperty,
      get() {
        return headline(this) + native.ownFrames(rawStack(this));
      },
    });

    /** @param {Error} error */
    const headline = ({ name, message }) => (message ? `${name}: ${message}` : `${name}`);

    /**
     * What an error carries beside its name and message, if anything.
     * @param {any} error
     */
    function details(error) {
      const fields = { ...error };
      for (const key of ["cause", "errors"]) if (hasOwn(error, key)) fields[key] = error[key];
      for (const key of ["name", "message", "stack"]) delete fields[key];
      return Object.keys(fields).length > 0 ? fields : undefined;
    }

    /**
     * Whether `value` has a `toJSON` method. One that a program has put on a built-in prototype is ignored.
     * @param {any} value
     */
    function hasToJson(value) {
      for (let holder = value; holder !== null; holder = getPrototypeOf(holder)) {
        if (holder === objectPrototype || holder === arrayPrototype || holder === datePrototype) return false;
        if (hasOwn(holder, "toJSON")) return typeof value.toJSON === "function";
      }
      return false;
    }

    bridge.formOf = (value, className, readable, bare) => {
      if (typeof value === "function") return { __proto__: null, label: `[Function ${value.name || "(anonymous)"}]` };
      if (className === "Promise") return { __proto__: null, label: "[Promise (missing await?)]" };
      if (hasToJson(value)) {
        const json = value.toJSON();
        return json === value ? { __proto__: null, fields: value } : { __proto__: null, value: [json] };
      }
      if (isArray(value)) return { __proto__: null, elements: value };
      const unboxed = unbox[className];
      if (unboxed) return { __proto__: null, value: [apply(unboxed, value, [])] };
      if (className === "Date") {
        const time = apply(getTime, value, []);
        if (time !== time) return { __proto__: null, label: "Invalid Date" };
        return { __proto__: null, value: [apply(toISOString, value, [])] };
      }
      if (value instanceof Error) {
        const fields = readable ? details(value) : undefined;
        return {
          __proto__: null,
          label: bare ? `${headline(value)}${fields ? " " : ""}` : `[${headline(value)}]`,
          fields,
        };
      }
      if (className === "RegExp") return { __proto__: null, label: `${value}` };
      const isCollection = iterator in value && (className !== "Object" || toStringTag in value);
      if (className === "Object" && !isCollection) return { __proto__: null, fields: value };

      const name = `${value[toStringTag] ?? className}`;
      if (!readable) return { __proto__: null, label: `a ${name}` };
      if (className === "ArrayBuffer") return { __proto__: null, label: name, elements: new Uint8Array(value) };
      // Printing an iterator must not use it up.
      if (!isCollection || "next" in value) return { __proto__: null, label: `[${name}]` };
      return {
        __proto__: null,
        label: name,
        elements: ArrayBuffer.isView(value) ? /** @type {any} */ (value) : [...value],
      };
    };

    bridge.describeThrown = (thrown) => {
      if (!(thrown instanceof Error)) return { name: "Uncaught", message: native.format(thrown), stack: "" };
      let message = `${thrown.message}`;
      let fields = details(thrown);
      if (thrown instanceof ToolCallError && fields?.toolName) {
        const { toolName, code, ...rest } = fields;
        message = message.includes(toolName) ? `${code}: ${message}` : `${code} from ${toolName}: ${message}`;
        fields = details(rest);
      }
      if (fields) message += ` ${native.format(fields)}`;
      return { name: `${thrown.name}`, message, stack: rawStack(thrown) };
    };
  }
);
