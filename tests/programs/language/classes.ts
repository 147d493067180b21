interface Named {
  readonly name: string;
}
abstract class Shape<Unit = string> implements Named {
  static count = 0;
  declare unit: Unit;
  [extra: string]: unknown;
  #id = ++Shape.count;
  protected constructor(public readonly name: string) {}
  abstract area(): number;
  optional?(): void;
  get id(): number {
    return this.#id;
  }
  describe(this: Shape<Unit>, digits?: number): string {
    return `${this.name} ${this.id}: ${this.area().toFixed(digits)}`;
  }
}
class Square extends Shape<"cm"> {
  private cached?: number;
  constructor(
    private side: number,
    protected scale = 2,
  ) {
    super("square");
  }
  override area(): number {
    return (this.cached ??= (this.side * this.scale) ** 2);
  }
}
const square = new Square(1.5);
console.log(square.describe(1), new Square(1, 1).describe(), Square.name, "unit" in square);
console.log(Object.keys(square).sort());
