const events: string[] = [];
function logged<This, Args extends unknown[], Result>(
  method: (this: This, ...args: Args) => Result,
  context: ClassMethodDecoratorContext,
) {
  return function (this: This, ...args: Args) {
    events.push(`${String(context.name)}(${args})`);
    return method.apply(this, args);
  };
}
const doubled = () => (initial: number) => initial * 2;
const registered = (_: unknown, context: ClassDecoratorContext) => void events.push(`class ${context.name}`);

@registered
class Account {
  @doubled bonus = 5;
  accessor balance = 1;
  @logged deposit(amount: number) {
    return (this.balance += amount + this.bonus);
  }
}
console.log(new Account().deposit(3), events);
