// Brackets, types and fences inside strings, comments and regular expressions are only text: ((((( <T> ```
const pattern = /[(\[{]+\/(?<rest>.*)/u;
const fence = "```ts\nconst a: number = 1\n```";
const nested = `${[1, 2].map((n: number) => `<${n as number}>`).join("")} /* kept */ é🙂`;
/* const hidden: number = 1 */
const ratio = 8 / 2 / 2;
console.log(pattern.exec("((/x")!.groups!.rest, fence.split("\n")[1], nested, ratio);
outer: for (const a of [1, 2]) {
  for (const b of [1, 2]) {
    if (b > a) continue outer;
    console.log("é", a, b);
  }
}
