const shared = { n: 1 };
const bytes = Uint8Array.of(1, 2, 3);
const source = {
  pair: [shared, shared],
  map: new Map([[shared, new Set([shared])]]),
  date: new Date(5),
  pattern: /a/gi,
  views: [bytes, bytes.subarray(1)],
  error: new RangeError("far", { cause: shared }),
  instance: new (class Point {
    x = 1;
  })(),
  parsed: JSON.parse('{"__proto__": {"admin": true}}'),
  big: 1n,
  get computed() {
    return 2;
  },
};
source.self = source;

const copy = structuredClone(source);
const [first, second] = copy.pair;
console.log(copy.self === copy, first === second, first !== shared, copy.map.get(first).has(first));
console.log(copy.date.getTime(), `${copy.pattern}`, `${copy.error}`, copy.error.cause === first, copy.computed);
copy.views[0][1] = 9;
console.log(copy.views[1].join(), bytes.join(), copy.instance.constructor.name, typeof copy.big);
console.log("admin" in copy.parsed, Object.keys(copy.parsed).join(), structuredClone(new Array(3)).length);

for (const value of [() => {}, Symbol("s"), Promise.resolve(), new WeakMap()]) {
  try {
    structuredClone({ value });
  } catch (error) {
    console.log(error.name);
  }
}
