// Makes random programs that mix control flow with closures. Each is valid and ends, and what it logs depends only on
// the language: the order of its steps, and the values that its closures see at the end.

/** What every generated program can call. `log` holds its result. */
export const SUPPORT = `
let log, closures, fuel;
const note = (value) => (log.push(value instanceof Error ? value.name : value), value);
const keep = (closure) => (closures.push(closure), closure);
const more = () => fuel-- > 0;
const every = (n) => fuel-- % n === 0;
const risky = (value) => { if (every(4)) throw note("risky"); return value };
const maybeNull = (value) => (every(4) ? null : value);
const iterator = (failure, wrap) => {
  let n = 0;
  const step = (name, result) => wrap(() => { note(name); if (failure === name && n > 1) throw name; return result });
  return { next: () => step("next", { done: ++n > 3, value: n }), return: () => step("return", {}) };
};
const steps = (failure) => ({ [Symbol.iterator]: () => iterator(failure, (step) => step()) });
const slowSteps = (failure) => ({ [Symbol.asyncIterator]: () => iterator(failure, async (step) => step(await 0)) });
async function run(program) {
  [log, closures, fuel] = [[], [], 200];
  try { note(await program()) } catch (error) { note(error) }
  for (const closure of [...closures, ...closures]) {
    try { note(closure()) } catch (error) { note(error) }
  }
  return log.map(String).join(" ");
}`;

/** The source of an async function. The same seed always gives the same source. */
export function generate(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) | 1;
  const below = (n) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 8) % n;
  };
  const pick = (...choices) => choices[below(choices.length)];
  /** Calls one of the choices that are not `false`. */
  const oneOf = (...choices) => pick(...choices.filter(Boolean))();
  let names = 0;
  const fresh = (prefix) => prefix + names++;
  const end = () => pick(";", ";", "\n");

  const declare = (scope, name, kind) => ({
    ...scope,
    readable: [...scope.readable, name],
    writable: kind === "const" ? scope.writable : [...scope.writable, name],
  });
  const inFunction = (scope, flags) => ({ ...scope, loops: [], labels: [], canBreak: false, ...flags });
  const variable = (scope) => (scope.readable.length ? pick(...scope.readable.slice(-3)) : "0");
  const value = (scope) =>
    oneOf(
      () => "fuel--",
      () => `${variable(scope)} + 1`,
      () => `risky(${variable(scope)})`,
      scope.isAsync && (() => `await ${variable(scope)}`),
    );

  const closure = (scope) =>
    oneOf(
      () => `() => ${variable(scope)}`,
      () => `function () { return [${variable(scope)}, ${variable(scope)}] }`,
      () => `{ get v() { return ${variable(scope)} } }.__lookupGetter__("v")`,
      () => `class { static m() { return ${variable(scope)} } }.m`,
      scope.writable.length > 0 && (() => `() => ${pick(...scope.writable.slice(-2))} += 100`),
    );

  /** A declaration, and the scope after it. */
  function declaration(scope) {
    const [a, b, kind] = [fresh("v"), fresh("v"), pick("let", "const")];
    const [one, both] = [declare(scope, a, kind), declare(declare(scope, a, kind), b, kind)];
    return oneOf(
      () => [`${kind} ${a} = ${value(scope)}${end()}`, one],
      () => [`keep(() => ${a}); ${kind} ${a} = ${value(scope)}${end()}`, one],
      () => [`${kind} ${a} = (keep(() => ${a}), ${value(scope)}), ${b} = ${value(one)}${end()}`, both],
      () => [`${kind} { ${a}, b: ${b} = ${a} } = maybeNull({ ${a}: ${value(scope)} })${end()}`, both],
      () => [`${kind} [${a}, ...${b}] = ${pick(`steps("next")`, `[${value(scope)}, 2]`)}${end()}`, both],
      () => [`let ${a}${end()}`, declare(scope, a, "let")],
      () => [`var ${a} = ${value(scope)}${end()}`, declare(scope, a, "var")],
      () => [`keep(${a}); function ${a}() { return ${variable(scope)} }`, scope],
      () => [`${kind} ${a} = ${pick("() => {}", "class {}")}; keep(() => ${a}.name);`, scope],
      () => [
        `class ${a} { static s = risky(fuel); f = ${variable(scope)} } keep(() => [${a}.s, new ${a}().f]);`,
        scope,
      ],
    );
  }

  function list(scope, depth) {
    let text = "";
    for (let n = 1 + below(4); n > 0; n--) {
      let part;
      if (below(3) === 0) [part, scope] = declaration(scope);
      else part = statement(scope, depth);
      if (below(4) === 0) part += ` keep(${closure(scope)});`;
      text += `${part} `;
    }
    return text;
  }
  const block = (scope, depth) => `{ ${list(scope, depth)}}`;

  const jump = (scope) =>
    oneOf(
      () => `throw ${variable(scope)}${end()}`,
      !scope.isStatic && (() => `return ${pick("", variable(scope), value(scope))}${end()}`),
      scope.canBreak && (() => `break${end()}`),
      scope.labels.length > 0 && (() => `break ${pick(...scope.labels)}${end()}`),
      scope.inLoop && (() => `continue${end()}`),
      scope.inLoop && (() => `continue ${pick("", ...scope.loops)}${end()}`),
    );

  function generator(scope, depth, isAsync) {
    const flags = { isAsync, isGenerator: true, inLoop: false, isStatic: false };
    const body = block(inFunction(scope, flags), depth);
    const cleanup = `${isAsync ? "await 0; " : ""}note("closed"); ${pick("", "", "risky(0)")}`;
    return `(${isAsync ? "async " : ""}function* () { try { yield 1; ${body} yield 2 } finally { ${cleanup} } })()`;
  }

  function loop(scope, depth) {
    const labels = Array.from({ length: pick(0, 0, 1, 1, 2) }, () => fresh("L"));
    const [name, kind] = [fresh("i"), pick("let", "const", "const", "var")];
    const inside = { ...scope, inLoop: true, canBreak: true };
    inside.loops = [...scope.loops, ...labels];
    inside.labels = [...scope.labels, ...labels];
    const body = (scope) =>
      oneOf(
        () => block(scope, depth),
        () => statement(scope, depth),
        () => `try ${block(scope, depth)} catch { note("caught") }`,
        () => `{ ${attempt(scope, depth)} }`,
      );
    // The counter is not writable, so that the loop ends.
    const counted = () => body(declare(inside, name, "const"));
    const each = () => body(declare(inside, name, kind));
    const failure = () => pick(`""`, `"next"`, `"return"`);
    const iterable = () =>
      oneOf(
        () => "[1, 2, 3]",
        () => `steps(${failure()})`,
        () => generator(scope, depth, false),
      );
    const asyncIterable = () =>
      oneOf(
        iterable,
        () => `slowSteps(${failure()})`,
        () => generator(scope, depth, true),
      );
    const target = () => pick(name, name, `{ none: ${name} = risky(fuel) }`);
    const text = oneOf(
      () => `for (let ${name} = 0; ${name} < 3; ${name}++) ${counted()}`,
      () => `for (let ${name} = 0; ${name}++ < 2; ) ${counted()}`,
      () => `for (let ${name} = 0; keep(() => ${name}), ${name} < 2; keep(() => ${name}), ${name}++) ${counted()}`,
      () => `for (${kind} ${target()} of ${iterable()}) ${each()}`,
      () => `for (${kind} ${name} in { a: 1, b: 2 }) ${each()}`,
      () => `while (more() && !every(4)) ${body(inside)}`,
      () => `do ${body(inside)} while (more() && !every(4));`,
      scope.isAsync && (() => `for await (${kind} ${target()} of ${asyncIterable()}) ${each()}`),
    );
    return labels.map((label) => `${label}: `).join("") + text;
  }

  function attempt(scope, depth) {
    const name = fresh("e");
    const handler = () =>
      oneOf(
        () => `catch ${block(scope, depth)}`,
        () =>
          `catch (${name}) { ${name} = note(${name})?.name ?? ${name}; ${list(declare(scope, name, "let"), depth)}}`,
      );
    const finalizer = () => `finally ${block(scope, depth)}`;
    return `try ${block(scope, depth)} ${oneOf(handler, handler, finalizer, () => `${handler()} ${finalizer()}`)}`;
  }

  function statement(scope, depth) {
    const simple = () =>
      oneOf(
        () => `keep(${closure(scope)})${end()}`,
        () => `keep(${closure(scope)})${end()}`,
        () => `note(${value(scope)})${end()}`,
        () => `{ if (every(${2 + below(3)})) ${jump(scope)} }`,
        () => `{ if (every(${2 + below(3)})) ${jump(scope)} }`,
        scope.writable.length > 0 && (() => `${pick(...scope.writable)} += 10${end()}`),
        scope.isGenerator && (() => `yield ${variable(scope)};`),
        // The delegate has a `throw` method, because editions of the standard disagree on what happens without one.
        scope.isGenerator && (() => "yield* (function* () { yield 7; yield 8 })();"),
      );
    if (depth-- === 0 || below(3) === 0) return simple();
    const label = fresh("B");
    const called = (flags) => inFunction(scope, { inLoop: false, isGenerator: false, isStatic: false, ...flags });
    const inSwitch = { ...scope, canBreak: true };
    const cases = () => ["case 0", "default", "case 1"].map((test) => `${test}: ${list(inSwitch, depth)}`).join("");
    const moves = () => JSON.stringify(["next", "next", ...[0, 1, 2].map(() => pick("next", "throw", "return"))]);
    const move = (wait) => `try { note((${wait} g[m](m)).value) } catch (error) { note(error) }`;
    const rare = () =>
      oneOf(
        () => `if (every(2)) ${block(scope, depth)} else ${statement(scope, depth)}`,
        () => `${label}: ${block({ ...scope, labels: [...scope.labels, label] }, depth)}`,
        () => `switch (fuel % 3) { ${cases()}}`,
        () => `note((() => ${block(called({ isAsync: false }), depth)})());`,
        () => `void class { static ${block(called({ isAsync: false, isStatic: true }), depth)} };`,
        () => `{ const g = ${generator(scope, depth, false)}; for (const m of ${moves()}) ${move("")} }`,
        scope.isAsync &&
          (() => `{ const g = ${generator(scope, depth, true)}; for (const m of ${moves()}) ${move("await")} }`),
        scope.isAsync && (() => `note(await (async () => ${block(called({}), depth)})());`),
      );
    return pick(loop, attempt, rare)(scope, depth);
  }

  const top = inFunction({ readable: [], writable: [] }, { isAsync: true });
  return `async () => { ${loop(top, 1 + below(3))} }`;
}
