//! Random programs against a simulated service that fails, with kills, mends and other writers between resumes.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use fastrand::Rng;
use ptc_host::{Journal, Options, Registry, Runtime, Tool, ToolError};
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::support::spec;

const PRELUDE: &str = "
const sleep = ms => new Promise(done => setTimeout(done, ms))
const get = async key => ({ key, value: await tools.get({ key }) })
async function write(tool, call) {
  try { await tools[tool](call) } catch (error) {
    if (!/unknown/.test(error.message)) throw error
    if (!(await tools.happened({ op: call.op }))) await write(tool, call)
  }
}
const put = (op, key, basis) => write('put', { key, value: 'by ' + op, op, basis: JSON.stringify(basis), spelling })
const add = (op, basis) => write('add', { op, id: crypto.randomUUID(), at: Date.now(), basis: JSON.stringify(basis), spelling })
";
const KEYS: [&str; 4] = ["north", "south", "east", "west"];

struct Service {
    rng: Rng,
    /// Every value that each key has had, and whether another writer set it.
    values: HashMap<String, Vec<(String, bool)>>,
    effects: Vec<String>,
    violations: Vec<String>,
    /// How many more calls may fail, or be the moment of a kill.
    mishaps: u32,
}

impl Service {
    fn has_mishap(&mut self, one_in: u32) -> bool {
        let happens = self.mishaps > 0 && self.rng.u32(..one_in) == 0;
        self.mishaps -= u32::from(happens);
        happens
    }

    fn apply(&mut self, arguments: &Value) {
        let op = arguments["op"].as_str().unwrap().to_owned();
        if self.effects.contains(&op) {
            self.violations.push(format!("{op} happened twice"));
        }
        let basis: Vec<Value> = serde_json::from_str(arguments["basis"].as_str().unwrap()).unwrap();
        for read in basis {
            let mut since = self.values[read["key"].as_str().unwrap()]
                .iter()
                .rev()
                .take_while(|(value, _)| read["value"] != *value);
            if since.any(|(_, is_foreign)| *is_foreign) {
                self.violations.push(format!("{op} rests on {read}, which another writer has changed"));
            }
        }
        if let Some(key) = arguments["key"].as_str() {
            self.values.get_mut(key).unwrap().push((format!("by {op}"), false));
        }
        self.effects.push(op);
    }
}

fn tools(service: &Arc<Mutex<Service>>, kill: &Arc<Notify>) -> Registry {
    let tools = Registry::new();
    for name in ["get", "happened", "put", "add"] {
        let (service, kill) = (service.clone(), kill.clone());
        let tool = Tool::json(spec(name), move |arguments: Value, _| {
            let mut service = service.lock().unwrap();
            let (delay, is_killed) = (service.rng.u64(..3), service.has_mishap(25));
            let result = match name {
                _ if name != "happened" && service.has_mishap(10) => Err(ToolError::new("busy")),
                "get" => service
                    .values
                    .get(arguments["key"].as_str().unwrap())
                    .map(|values| json!(values.last().unwrap().0))
                    .ok_or("missing".into()),
                "happened" => Ok(json!(service.effects.iter().any(|op| arguments["op"] == *op))),
                _ => {
                    service.apply(&arguments);
                    Ok(json!("done"))
                }
            };
            let kill = kill.clone();
            async move {
                if is_killed {
                    kill.notify_one();
                }
                if delay > 0 || is_killed {
                    tokio::time::sleep(Duration::from_millis(delay)).await;
                }
                result
            }
        });
        tools
            .add(match name {
                "put" => tool,
                "add" => tool.parallel(),
                _ => tool.read_only(),
            })
            .unwrap();
    }
    tools
}

/// A program's statements, and the writes that a run to its end must have made.
struct Program {
    statements: Vec<String>,
    required: Vec<String>,
}

impl Program {
    fn random(rng: &mut Rng) -> Self {
        let mut program = Self { statements: Vec::new(), required: Vec::new() };
        for number in 0..rng.usize(2..6) {
            let lanes: Vec<_> =
                (0..rng.usize(1..4)).map(|lane| program.lane(rng, &format!("op{number}x{lane}"), KEYS[lane])).collect();
            program.statements.push(match rng.usize(..3) {
                0 => lanes.iter().map(|lane| format!("await {lane};\n")).collect(),
                1 => format!("await Promise.all([\n{}]);\n", lanes.join(",\n")),
                _ => format!(
                    "for (const it of await Promise.allSettled([\n{}])) if (it.reason) throw it.reason;\n",
                    lanes.join(",\n")
                ),
            });
        }
        program
    }

    /// A few steps in sequence. Of the lanes of one statement, only this one uses `own_key`.
    fn lane(&mut self, rng: &mut Rng, name: &str, own_key: &str) -> String {
        let mut body = String::new();
        for step in 0..rng.usize(1..5) {
            let (op, kind) = (format!("{name}x{step}"), rng.usize(..11));
            body += &match kind {
                0 => format!("seen.push(await get('{own_key}'));"),
                1 => "seen.push(await get('west'));".into(),
                2 => "await sleep(Math.random() * 4);".into(),
                3 => "await get('absent').catch(() => {});".into(),
                4 => format!("try {{ await add('{op}', seen) }} catch {{}}"),
                9 => format!(
                    "for (let n = 0; ; n++) try {{ await add('{op}', seen); break }} catch (e) {{ if (n) throw e; await sleep(Math.random()) }}"
                ),
                10 => format!("await add('{op}', seen).catch(() => put('{op}', '{own_key}', seen));"),
                5 | 6 => format!("await add('{op}', seen);"),
                _ => format!("await put('{op}', '{own_key}', [...seen, await get('{own_key}')]);"),
            };
            self.required.extend((kind >= 5).then_some(op));
        }
        format!("(async (seen = []) => {{ {body} }})()")
    }
}

/// Changes the program as a model might. A harmless mend leaves its writes as they were.
fn mend(rng: &mut Rng, statements: &mut [String], spelling: &mut u32, is_harmless: bool) {
    let (here, there) = (rng.usize(..statements.len()), rng.usize(..statements.len()));
    match rng.usize(..if is_harmless { 4 } else { 8 }) {
        0 => statements[here].insert_str(0, "console.log('here');\n"),
        1 => statements[here].insert_str(0, "await tools.happened({ op: 'anything' });\n"),
        2 | 3 => {}
        4 => *spelling += 1,
        5 => statements.swap(here, there),
        6 => statements[here].clear(),
        _ => statements[here].insert_str(0, "Math.random(); crypto.randomUUID();\n"),
    }
}

/// Returns whether the program ran to its end.
async fn simulate(seed: u64, runtime: &Runtime) -> bool {
    let mut rng = Rng::with_seed(seed);
    let (is_harmless, has_other_writers, uses_file) = (rng.bool(), rng.usize(..3) == 0, rng.bool());
    let values = KEYS.iter().map(|key| (key.to_string(), vec![("first".to_owned(), false)])).collect();
    let service =
        Service { rng: rng.fork(), values, effects: Vec::new(), violations: Vec::new(), mishaps: rng.u32(..5) };
    let (service, kill, folder) =
        (Arc::new(Mutex::new(service)), Arc::new(Notify::new()), tempfile::tempdir().unwrap());
    let (scope, path) = (tools(&service, &kill), folder.path().join("journal"));
    let Program { mut statements, required } = Program::random(&mut rng);
    let (mut session, mut spelling, mut story, mut has_finished) =
        (runtime.session_in(scope.clone()), 0, String::new(), false);

    for attempt in 0..12 {
        let mut lines = statements.clone();
        if attempt < 2 && rng.bool() {
            lines.insert(rng.usize(..=lines.len()), "null.bug;\n".into());
        }
        let code = format!("const spelling = {spelling};{PRELUDE}{}", lines.concat());
        let options = match (uses_file, attempt) {
            (true, 0) => Options::new().journal(&path),
            (true, _) => Options::new().resume_from(Journal::open(&path).unwrap()),
            (false, 0) => Options::new(),
            (false, _) => Options::new().resume(),
        };
        let step = tokio::select! {
            step = session.run_with(&code, options) => Some(step),
            () = kill.notified() => None,
        };
        story += &format!(
            "\n--- attempt {attempt}\n{}{}",
            lines.concat(),
            step.as_ref().map_or("killed", |step| &step.output)
        );
        has_finished = step.is_some_and(|step| step.ok);
        if has_finished {
            break;
        }
        // The calls of a killed run end meanwhile.
        tokio::time::sleep(Duration::from_millis(5)).await;
        if uses_file {
            session = runtime.session_in(scope.clone());
        }
        mend(&mut rng, &mut statements, &mut spelling, is_harmless);
        if has_other_writers && rng.bool() {
            let value = std::iter::repeat_with(|| rng.alphabetic()).take(12).collect();
            service.lock().unwrap().values.get_mut(KEYS[rng.usize(..KEYS.len())]).unwrap().push((value, true));
        }
    }

    let service = service.lock().unwrap();
    assert!(service.violations.is_empty(), "seed {seed}: {:?}{story}", service.violations);
    assert!(has_finished || !is_harmless || has_other_writers, "seed {seed} did not finish{story}");
    if has_finished && is_harmless {
        assert!(required.iter().all(|op| service.effects.contains(op)), "seed {seed} lost a write{story}");
    }
    has_finished
}

/// `PTC_SEEDS=A..B` runs other seeds.
#[tokio::test]
async fn no_effect_happens_twice_or_rests_on_stale_data_and_a_harmless_mend_finishes() {
    let seeds = std::env::var("PTC_SEEDS").unwrap_or("0..80".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (runtime, mut finished) = (Runtime::builder().build().unwrap(), 0);
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        finished += usize::from(simulate(seed, &runtime).await);
    }
    println!("{finished} of {seeds} ran to their end");
}
