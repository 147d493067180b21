// The built-ins that the runtime replaces must look and act like the standard ones.
const thrown = (action) => {
  try {
    return `no error: ${action()}`;
  } catch (error) {
    return error.name;
  }
};

for (const [owner, names] of [
  [JSON, ["parse", "stringify"]],
  [Math, ["random"]],
  [Date, ["now", "parse", "UTC"]],
  [Date.prototype, ["constructor", "toString", "toLocaleDateString", "getHours", "setHours"]],
  [String.prototype, ["localeCompare", "toLocaleUpperCase"]],
  [Number.prototype, ["toLocaleString"]],
  [Array.prototype, ["toLocaleString"]],
]) {
  for (const name of names) {
    const { value, writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(owner, name);
    console.log(value.name, value.length, writable, enumerable, configurable, "prototype" in value);
  }
}
console.log(Object.getOwnPropertyDescriptor(Date, "prototype").writable, "toJSON" in Promise.prototype);

console.log(
  thrown(() => "".localeCompare.call(null, "a")),
  thrown(() => "".toLocaleLowerCase.call(undefined)),
  thrown(() => (1).toLocaleString.call("1")),
  thrown(() => Date.prototype.toString.call({ getTime: () => 0 })),
  thrown(() => Date.prototype.setHours.call({}, 1)),
);
console.log(+new Date(["Jan 5, 2024 10:00 PST"]), +new Date({ valueOf: () => 7 }), +new Date(null));

const texts = ["", "01", "1.", "[1,]", '{"a":1,}', '"\t"', '"\\x"', "\ufeff1", "[1 2]", "nul", "1 1"];
console.log(texts.map((text) => thrown(() => JSON.parse(text))).join());
const parsed = JSON.parse(' {"b":-0,"1":1E400,"__proto__":[9007199254740993],"b":"\\ud83d\ude42\ud83d\\u0000"} ');
console.log(JSON.stringify(parsed), Object.is(JSON.parse("-0"), -0), JSON.parse(null), JSON.parse([2]));
