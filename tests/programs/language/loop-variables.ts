// Each of these would print otherwise if its `let` were a `var`.
const attempt = (run: () => unknown) => {
  try {
    return run();
  } catch (error) {
    return (error as Error).name;
  }
};
const captured = [];
for (let i = 0; i < 2; i++) captured.push(() => i);
for (let j = 0; j < 2; j++) captured.push(Object.getOwnPropertyDescriptor({ get j() { return j; } }, "j")!.get!);
for (let k = 0; k < 2; k++) { class Box { value = k; } captured.push(() => new Box().value); }
console.log(captured.map((read) => read()));

let outer = 1;
for (let outer = 5; outer < 6; outer++);
const fresh = [];
for (let n = 0; n < 2; n++) { let unset; fresh.push(unset === undefined); unset = n; }
console.log(outer, fresh);

console.log(attempt(() => { const seen = early; let early = 1; return seen; }));
console.log(attempt(() => { let own: any = own; return own; }));
console.log(attempt(() => { { let gone = 1; } return gone; }));
console.log(attempt(() => { switch (1 as number) { case 0: let skipped = 1; case 1: return skipped; } }));
console.log(attempt(() => { { let parseInt = 1; } return parseInt("7"); }));

let total = 0;
for (let a = 0; a < 3; a++) total += a;
for (let a = 0, b = 10; a < 3; a++) total += a * b;
console.log(total);
