enum Status {
  Open = 1,
  Closed,
  Archived = Closed * 10,
  Computed = "four".length,
}
enum Status {
  Merged = 99,
}
const enum Direction {
  Up = "UP",
  Down = "DOWN",
}
namespace Counter {
  export let total = 0;
  export function add(n: number) {
    total += n;
  }
  export namespace Limits.Daily {
    export const most = 3;
  }
}
namespace OnlyTypes {
  export type Id = string;
}
import Daily = Counter.Limits.Daily;

function local() {
  enum Inner {
    A,
    B,
  }
  return Inner[Inner.B];
}
Counter.add(Daily.most);
Counter.total += 1;
Counter.add(1);
console.log(Status.Closed, Status[20], Status.Computed, Status[99], Direction.Down, local(), Counter.total);
console.log(Object.keys(Status).filter((key) => Number.isNaN(Number(key))));
console.log(<number>(<unknown>"7") + 1, (Array.of<number>)(1, 2));
