use super::{outcome, session};

/// Calls that fail: by name, and by arguments.
const FAULTY: [&str; 2] = ["tools.svae({ tag: 'w' })", "tools.save({ tag: 1 })"];

async fn assert_refused(programs: impl IntoIterator<Item = String>) {
    let session = session();
    for program in programs {
        let step = session.run(&format!("await tools.echo({{}});\n{program}")).await;
        assert_eq!((outcome(&step).as_str(), step.calls.len()), ("preflight", 0), "{program}: {}", step.output);
    }
}

async fn assert_succeed(programs: impl IntoIterator<Item = String>) {
    let session = session();
    for program in programs {
        let step = session.run(&program).await;
        assert!(step.ok, "{program}: {}", step.output);
    }
}

fn with_faults(programs: &[&str]) -> Vec<String> {
    programs.iter().flat_map(|program| FAULTY.map(|call| program.replace("BAD", call))).collect()
}

#[tokio::test]
async fn a_certain_call_is_checked_before_anything_runs() {
    assert_refused(with_faults(&[
        "await BAD",
        "BAD; console.log(1)",
        "return BAD",
        "export const { length } = (await BAD) as string",
        "let a; a = await BAD",
        "console.log(`${JSON.stringify({ a: [1 + (await BAD).length] })}`)",
        "await tools.echo({ a: await BAD })",
        "const [a, b] = await Promise.all([tools.echo({}), BAD])",
        "await BAD.then(console.log).finally(() => {})",
        "const n = (await BAD)?.length ?? 0",
        "if (await BAD) {}",
        "for (const c of await BAD) {}",
        "for (const tag of ['a', 'b']) await BAD",
        "for (let i = 0; i < 3; i++) { if (i) continue } await BAD",
        "while (true) { break } await BAD",
        "if (Math.random() > 2) throw new Error('no'); await BAD",
        "try { await tools.fail({}) } catch {} await BAD",
        "try { await BAD } finally { console.log(1) }",
        "[1].map(() => { return 1 }); await BAD",
        "async function main() { await BAD }",
        "async function main() { await BAD }\nmain()",
        "const step = () => BAD; async function main() { await step() }\nawait main(); console.log(1)",
        "async function early() { return 1 }\nawait early(); await BAD",
        "await (async () => { await BAD })()",
        "(async () => { await tools.echo({}); await BAD })();\nconsole.log(1)",
        "async function main() { await BAD }\nvoid main(); return 1",
        "for (let i = 0; i < 3; i++) await BAD",
        "export default async function () { await BAD }",
        "import { tools } from 'tools'; await BAD",
        "const count = (tools) => tools.length; await BAD",
        "console.log(Object.keys(tools), typeof tools, 'a' in tools); await BAD",
    ]))
    .await;
}

#[tokio::test]
async fn the_literal_parts_of_arguments_are_checked() {
    let programs = [
        "await tools.save()",
        "await tools['save']({ tag: -1 })",
        "await tools.save.raw({ tag: null })",
        "const rest = {}; await tools.save({ ...rest, mode: 'remove' })",
        "const tag = 'w'; await tools.save({ tag, count: `${tag}` })",
        "await tools.save({ tag: 'w', count: 1.5 } as any)",
        "await tools.save({ tag: 'w', tag: [] })",
        "import { save as keep } from 'tools'; await keep({})",
        "import * as api from 'tools'; await api.save({})",
        "const { save } = tools; await save({})",
    ];
    assert_refused(programs.map(String::from)).await;
}

#[tokio::test]
async fn a_call_that_may_not_run_or_may_be_handled_is_left_alone() {
    assert_succeed(with_faults(&[
        "if (false) await BAD",
        "false && await BAD; true || await BAD; 1 ?? await BAD; true ? 1 : await BAD",
        "let a = 1; a ||= await BAD",
        "const a = undefined; a?.b(await BAD); a?.[await BAD]; a?.b!.c(await BAD); a?.b!.push(...await BAD)",
        "const { a = await BAD } = { a: 1 }",
        "for (const a of []) await BAD",
        "for (const a of [...[]]) await BAD",
        "for (const a of [1]) { if (a) continue; await BAD }",
        "for (const a of [1]) { { break } await BAD }",
        "while (false) await BAD",
        "switch (1) { case 2: await BAD }",
        "done: { break done; await BAD }",
        "if (true) return; await BAD",
        "for (;;) { try { return } finally {} } await BAD",
        "try { await BAD } catch {}",
        "try { await BAD } finally { return }",
        "await BAD.catch(() => {})",
        "await BAD.then(null, () => {})",
        "await BAD.then(...[null, () => {}])",
        "await Promise.allSettled([BAD]); await Promise.any([BAD, 1]); await Promise.race([1, BAD])",
        "await Promise.all([BAD]).catch(() => {})",
        "const later = BAD; try { await later } catch {}",
        "const quiet = (promise) => promise.catch(() => {}); await quiet(BAD)",
        "const unused = () => BAD; class Unused { field = BAD }",
        "async function main() { await BAD }\nmain().catch(() => {})",
        "async function main() { if (true) return; await BAD }",
        "async function main() { await BAD }\nreturn",
        "async function* steps() { await BAD }\nawait steps()",
        "async function step() { await BAD }\nstep = () => {}; await step()",
        "async function step() { await BAD }\n{ const step = () => {}; await step() }",
        "async function main() { await BAD }\nasync function main() {}",
        "(async () => { await BAD })().catch(() => {}); console.log(1)",
        "async function wait() { await new Promise(() => {}); await BAD }\nasync function main() { wait() }",
        "for (let i = 3; i < 3; i++) await BAD",
        "const n = 5; for (let i = 0; n < 3; i++) await BAD",
        "for (let i = 0; i < 3; i++) { if (i < 3) continue; await BAD }",
    ]))
    .await;
}

#[tokio::test]
async fn a_changed_meaning_is_left_alone() {
    let programs = with_faults(&[
        "const tools = FAKE; await BAD",
        "{ const tools = FAKE; await BAD }",
        "await (async (tools) => { await BAD })(FAKE)",
        "async function main() { { var tools = FAKE } await BAD }",
        "import { tools } from 'tools'; { const tools = FAKE; await BAD }",
        "tools = FAKE; await BAD",
        "[tools] = [FAKE]; await BAD",
        "for (tools of [FAKE]) {} await BAD",
        "globalThis.tools = FAKE; await BAD",
        "eval('tools = FAKE'); await BAD",
        "const Promise = { all: ([call]) => call.catch(() => {}) }; await Promise.all([BAD])",
        "Promise.all = Promise.allSettled; await Promise.all([BAD])",
        "Object.assign(Promise, { all: Promise.allSettled }); await Promise.all([BAD])",
    ]);
    assert_succeed(programs.iter().map(|program| program.replace("FAKE", "{ svae() {}, save() {} }"))).await;
}

#[tokio::test]
async fn arguments_that_turn_out_right_are_left_alone() {
    let programs = [
        "await tools.save({ tag: 1, ...{ tag: 'w' } })",
        "await tools.save({ tag: 1, ['t' + 'ag']: 'w' })",
        "await tools.save({ tag: 1, get tag() { return 'w' } })",
        "await tools.save({ tag: 'w', extra: undefined, count: 2.0 })",
        "await tools.save({ tag: 'w', extra: 1, ...{ extra: undefined } })",
        "await tools.save({ tag: new Date(0), count: -0 })",
        "await tools.save({ toJSON: () => ({ tag: 'w' }) })",
        "await tools.save(...[{ tag: 'w' }])",
    ];
    assert_succeed(programs.map(String::from)).await;
}
