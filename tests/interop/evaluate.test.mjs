// examples/evaluate against a scripted model: on two quick tasks, then on the office tasks and their real servers.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ROOT, example, scratch } from "./agents/examples.mjs";
import { program, startModel } from "./agents/model.mjs";

const evaluate = example("evaluate");
const QUICK = ["--suite", join(import.meta.dirname, "agents/suite.mjs")];

const read = (file) =>
  readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const outcomes = (file) => read(file).map(({ task, arm, passed, end }) => `${task} ${arm} ${passed} ${end.kind}`);

/** Solves a quick task with whichever tools it is given. */
function solver({ body, history, isFirst }) {
  if (!isFirst) return { text: "Done." };
  const input = { line: history[0].content };
  const hasPrograms = body.tools.some((tool) => tool.function.name === "run_code");
  return hasPrograms ? program(`tools.mcp__t__note(${JSON.stringify(input)})`) : { calls: [["mcp__t__note", input]] };
}

async function setUp(t, script, options) {
  const model = await startModel(t, script);
  const file = join(scratch(t), "records.jsonl");
  return { model, file, run: (...more) => evaluate(["run", file, ...model.args, ...options, ...more]) };
}

test("every arm gets every task, in rotation and in a fresh workspace", async (t) => {
  const { model, file, run } = await setUp(t, solver, [...QUICK, "--repeats", "1"]);
  const { status, stderr } = await run();
  assert.equal(status, 0, stderr);
  const order = [
    ...["native", "full", "selective", "signatures", "default"].map((arm) => `one ${arm} true answered`),
    ...["full", "selective", "signatures", "default", "native"].map((arm) => `two ${arm} true answered`),
  ];
  assert.deepEqual(outcomes(file), order);
  const tokens = { cached: 100, cache_written: 0, uncached: 20, output: 5 };
  assert.deepEqual(
    read(file)[0].requests.map((request) => [request.tokens, request.calls]),
    [
      [tokens, ["mcp__t__note"]],
      [tokens, []],
    ],
  );

  const prompts = model.requests.filter((it) => it.isFirst).map(({ body }) => [body.tools, body.messages[0]]);
  assert.deepEqual(prompts.slice(5), [...prompts.slice(1, 5), prompts[0]]);
  assert.notDeepEqual(prompts[1], prompts[3]);

  assert.equal((await run()).status, 0);
  assert.equal(model.requests.length, 20);
});

test("a run continues after Ctrl-C, a crash and an outage, and loses no tokens", async (t) => {
  let running;
  const script = (request, index) => {
    if (index === 3) return new Promise(() => running.child.kill("SIGINT"));
    return index === 4 ? { status: 500 } : solver(request);
  };
  const { file, run } = await setUp(t, script, [...QUICK, "--repeats", "1", "--arms", "full", "--retries", "0"]);
  assert.equal((await (running = run())).status, 130);
  appendFileSync(file, '{"task":"two","arm":"fu');
  assert.equal((await run()).status, 1);
  assert.equal((await run()).status, 0);
  assert.deepEqual(outcomes(file), [
    "one full true answered",
    "two full null interrupted",
    "two full null unavailable",
    "two full true answered",
  ]);
  assert.match((await evaluate(["report", file])).stdout, /Not graded[^]*\| full \| 2 \| 0 \(0%\) \| 1 \| 100 \|/);

  const mixed = await run("--max-steps", "5");
  assert.equal(mixed.status, 2);
  assert.match(mixed.stderr, /use another file/);
});

test("an attempt that runs out of budget is a failure, and the total budget ends the run", async (t) => {
  const options = [...QUICK, "--arms", "full", "--max-tokens", "200", "--total-tokens", "500"];
  const { model, file, run } = await setUp(t, () => program("1"), options);
  const { status, stderr } = await run();
  assert.match(stderr, /--total-tokens, with 500 spent; attempts left: 4/);
  assert.deepEqual([status, outcomes(file)], [1, ["one full false token_limit", "two full false token_limit"]]);
  await run();
  assert.equal(model.requests.length, 4);
});

test("an attempt ends at its time limit", async (t) => {
  const options = [...QUICK, "--arms", "full", "--tasks", "one", "--repeats", "1", "--max-seconds", "1"];
  const { file, run } = await setUp(t, () => program("tools.mcp__t__wait()"), options);
  assert.deepEqual([(await run()).status, outcomes(file)], [0, ["one full false time_limit"]]);
});

test("a file that holds something else is left alone", async (t) => {
  const { file, run } = await setUp(t, solver, QUICK);
  writeFileSync(file, "my notes");
  const { status, stderr } = await run();
  assert.deepEqual([status, readFileSync(file, "utf8")], [2, "my notes"]);
  assert.match(stderr, /line 1 is not a record/);
});

test("the report counts all attempts, then the first successes on tasks that every arm solved", async (t) => {
  const record = (task, arm, repeat, passed, requests) => {
    const tokens = { cached: 1e6, cache_written: 1e5, uncached: 2e5, output: 1e4 };
    const made = Array(requests).fill({ tokens, seconds: 1, calls: [] });
    const rest = { failed_checks: [], end: { kind: "step_limit" }, seconds: requests * 1.5, settings: {} };
    return JSON.stringify({ task, arm, repeat, passed, requests: made, ...rest });
  };
  const lines = [
    record("a", "native", 1, true, 4),
    record("a", "selective", 1, false, 3),
    record("b", "native", 1, true, 5),
    record("b", "selective", 1, false, 1),
    record("a", "native", 2, true, 6),
    record("a", "selective", 2, true, 2),
  ];
  const file = join(scratch(t), "records.jsonl");
  writeFileSync(file, `\ufeff${lines.join("\r\n\r\n")}`);
  // A request costs 0.5 + 0.4 + 0.6 + 0.1.
  const rates = ["--cached", "0.5", "--cache-written", "4", "--uncached", "3", "--output", "10"];
  const { stdout } = await evaluate(["report", file, ...rates]);
  assert.deepEqual(stdout.match(/^(## |Tasks|The arms|\| (native|selective)).*/gm), [
    "## All attempts",
    "| native | 3 | 3 (100%) | 15 | 15000000 | 4500000 | 150000 | 22.5 | 24.0000 | 8.0000 |",
    "| selective | 3 | 1 (33%) | 6 | 6000000 | 1800000 | 60000 | 9.0 | 9.6000 | 9.6000 |",
    "## First successes",
    "Tasks that every arm solved: 1 of 2.",
    "| native | 1 | 1 (100%) | 4 | 4000000 | 1200000 | 40000 | 6.0 | 6.4000 | 6.4000 |",
    "| selective | 1 | 1 (100%) | 2 | 2000000 | 600000 | 20000 | 3.0 | 3.2000 | 3.2000 |",
  ]);
});

// Each slip is an edit to the right solution, under the check that it must fail.
const SLIPS = {
  chart: {
    "Harvest.xlsx is unchanged": [
      /$/,
      'await tools.mcp__excel__write_range({ path: "FILES/Harvest.xlsx", sheet: "Yields", at: "B4", rows: [[0]] });',
    ],
    "the values are right": ["apples, , pears", "apples, pears, "],
    "the header is bold": ["A1:D1", "A1:C1"],
    "the yields show one decimal": ['"0.0"', '"0.00"'],
    "the first row and column are frozen": ['"B2"', '"A2"'],
    "the page is A4 in landscape": ["landscape", "portrait"],
    "the print is one page wide": ["wide: 1", "wide: 2"],
    "row 1 is on every page": ['"1:1"', '"1:2"'],
    "there is one line chart": ['"line"', '"area"'],
    "the chart is at F2": ['"F2"', '"F3"'],
    "the series are the crops by year": ['"BCD"', '"ABC"'],
    "the titles are right": ['"Tonnes"', '"Tons"'],
    "the legend is at the bottom": ['"bottom"', '"right"'],
  },
  growth: {
    "the header is right": ['"State"', '"Status"'],
    "the years and states are right": ['"Draft"]);', '"Final"]);'],
    "the rates are right": ["[crop] - 1", "[crop]"],
    "the rates show as percentages": ["0.0%", "0%"],
    "the header row is frozen": ['"A2"', '"B2"'],
    "the states have the dropdown": ["E2:E11", "E2:E10"],
    "the rates have the colour scale": ["FFFFFF", "FFFF00"],
    "the table is right": ["striped_rows: true", "striped_rows: false"],
  },
  shipments: {
    "the summary is right": ["Europe/Lisbon", "UTC"],
    "the depots are in the memory graph": ["Fees: ${amount}", "Fees: $0.00"],
  },
  history: {
    "the repository is unchanged": [
      /$/,
      'await tools.mcp__filesystem__write_file({ path: "FILES/project/src/cache.py", content: "" });',
    ],
    "the list of fixes is right": [".slice(0, release)", ""],
  },
  loyalty: {
    "the export is right": ["DESC", "ASC"],
    "the other tables are unchanged": [/$/, 'await tools.mcp__database__write_query({ sql: "DELETE FROM refunds" });'],
    "the loyalty table is right": ["net >= 100000", "net >= 50000"],
  },
  move: {
    "the notices are right": [".toLowerCase()", ""],
    "the desks are right": ["slice(0, 2)", "slice(0, 1)"],
    "the total is a sum": ["B2:B6", "B2:B5"],
    "the teams are in the memory graph": ['"team"', '"group"'],
  },
};

for (const [task, slips] of Object.entries(SLIPS)) {
  test(`the grader of ${task} passes a right solution, and fails a wrong one and an idle one`, async (t) => {
    // Installs the servers, with the caller's own registry settings.
    execFileSync(join(ROOT, "examples/evaluate/office/suite"), ["list"]);
    const right = readFileSync(join(import.meta.dirname, `agents/solutions/${task}.ts`), "utf8");
    const wrong = Object.values(slips).reduce((code, [from, to]) => code.replace(from, () => to), right);
    const solutions = [right, wrong, ""];
    const script = ({ isFirst, history }) => {
      if (!isFirst) return { text: history.at(-1).content };
      return program(solutions.shift().replaceAll("FILES", history[0].content.match(/are in (.*)\.$/)[1]));
    };
    const { file, run } = await setUp(t, script, ["--tasks", task, "--arms", "default"]);
    const { status, stderr } = await run();
    assert.equal(status, 0, stderr);
    assert.deepEqual(
      read(file).map((record) => [record.passed, record.failed_checks]),
      [
        [true, []],
        [false, Object.keys(slips)],
        [false, ["the result can be read (FileNotFoundError)"]],
      ],
      JSON.stringify(read(file).map((record) => record.end)),
    );
  });
}
