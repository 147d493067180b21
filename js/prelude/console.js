// `console`. Every method prints to the one output; `src/engine/console.rs` formats the line.

/** @satisfies {Part} */ (
  (native, bridge) => {
    const { format, print } = native;
    const { apply } = Reflect;
    let indent = "";
    /** @type {Record<string, number>} */
    const counts = Object.create(null);
    /** @type {Record<string, number>} */
    const starts = Object.create(null);

    /** @param {unknown[]} values */
    function log(...values) {
      if (indent) print(indent + apply(format, undefined, values).replaceAll("\n", `\n${indent}`));
      else apply(print, undefined, values);
    }

    /** @param {unknown[]} label */
    function group(...label) {
      if (label.length > 0) log(...label);
      indent += "  ";
    }

    /** @type {(label?: string, ...values: unknown[]) => void} */
    function timeLog(label = "default", ...values) {
      if (label in starts) log("%s: %dms", label, native.now() - starts[label], ...values);
      else log("No such label '%s'", label);
    }

    /**
     * Prints a Markdown table, which takes far fewer tokens than Node's drawn one.
     * @type {(data: unknown, only?: string[]) => void}
     */
    function table(data, only) {
      if (typeof data !== "object" || data === null) return log(data);
      /** @type {[unknown, any][]} */
      const entries = data instanceof Map ? [...data] : Object.entries(data instanceof Set ? [...data] : data);
      const rows = entries.map(([index, row]) => ({
        index,
        cells: new Map(Object.entries(typeof row === "object" && row !== null ? row : { Values: row })),
      }));
      const columns = only ?? [...new Set(rows.flatMap(({ cells }) => [...cells.keys()]))];
      /** @param {unknown[]} cells */
      const line = (cells) =>
        `| ${cells.map((cell) => format(cell).replaceAll("|", "\\|").replaceAll("\n", "\\n")).join(" | ")} |`;
      const body = rows.map(({ index, cells }) =>
        line([index, ...columns.map((column) => (cells.has(column) ? cells.get(column) : ""))]),
      );
      log([line(["(index)", ...columns]), ...body].join("\n"));
    }

    const console = {
      log,
      info: log,
      warn: log,
      error: log,
      debug: log,
      trace: log,
      dirxml: log,
      /** @param {unknown} value */
      dir: (value) => log(value),
      table,
      group,
      groupCollapsed: group,
      groupEnd: () => void (indent = indent.slice(2)),
      /** @type {(condition: unknown, ...values: unknown[]) => void} */
      assert(condition, ...values) {
        if (!condition) log(values.length > 0 ? `Assertion failed: ${format(...values)}` : "Assertion failed");
      },
      count: (label = "default") => log("%s: %d", label, (counts[label] = (counts[label] ?? 0) + 1)),
      countReset: (label = "default") => void delete counts[label],
      time: (label = "default") => void (starts[label] = native.now()),
      timeLog,
      timeEnd(label = "default") {
        timeLog(label);
        delete starts[label];
      },
      clear() {},
    };
    bridge.define(globalThis, { console });
  }
);
