// Types of every common kind, in places where cutting them out could change the meaning.
interface Point {
  x: number;
  y?: number;
}
type Pair<T> = readonly [T, T];
declare const absent: string;

function length(point: Point): number;
function length(point: Point, scale: number): number;
function length({ x, y = 0 }: Point, scale?: number): number {
  return Math.hypot(x, y) * (scale ?? 1);
}
const swap = <T,>([a, b]: Pair<T>): Pair<T> => [b, a];
const isText = (value: unknown): value is string => typeof value === "string";
const describe = async <T extends object>(
  value: T,
  ...rest: Array<Map<string, T>>
): Promise<{
  keys: string[];
}> => ({ keys: Object.keys(value) });

let late!: number;
late = 4;
const sizes = { small: 1, large: 9 } as const satisfies Record<string, number>;
console.log(length({ x: 3, y: 4 }), length({ x: 2 }, late), swap<number>([1, 2]), [1, "a"].filter(isText));
console.log(await describe(sizes), typeof absent, new Map<string, number>([["k", 1]]).get("k")!.toFixed(1));

try {
  (sizes as { small: number }).small += 1;
  throw new RangeError("on purpose");
} catch (error: unknown) {
  console.log((error as Error).name, sizes.small);
}
console.log(late < 5, late > 3 ? (late as number) : 0, `${late satisfies number}`);
