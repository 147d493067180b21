// More arguments than QuickJS allows in one call, and the order in which their parts are evaluated.
const many = Array.from({ length: 70_000 }, (_, index) => index);
const copy: number[] = [];
copy.push(...many);
copy.unshift(-1, ...many);
console.log(Math.max(...many), Math.min(5, ...many), copy.length, Math.max.apply(null, many));
console.log(String.fromCharCode(...many.map(() => 97)).length, ([] as number[]).concat(...many.map((n) => [n])).length);
console.log(String.fromCharCode.apply(null, new Uint8Array([104, 105]) as never));

const order: string[] = [];
const step = <T>(name: string, value: T) => (order.push(name), value);
const own = {
  total: 10,
  push(...values: number[]) {
    return this.total + values.length;
  },
};
console.log(step("receiver", own).push(step("first", 1), ...step("rest", [[2].push(...[3]), 4])), order);
const missing = undefined as { list: number[] } | undefined;
console.log(missing?.list.push(...many), missing?.list!.push(...many), [1].concat(...[[2]]).concat(...[[3]]));
