//! The tools and the stopwatch that the benchmarks share.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use ptc_host::{Registry, Tool, ToolSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Serialize, JsonSchema)]
struct Row {
    id: u32,
    name: String,
    region: &'static str,
    amount: u32,
    tags: Vec<String>,
    active: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Count {
    #[schemars(range(max = 50_000))]
    count: usize,
}

static ROWS: LazyLock<Vec<Row>> = LazyLock::new(|| {
    let row = |i: u32| Row {
        id: i,
        name: format!("customer-{i}"),
        region: ["north", "south", "east", "west", "central"][i as usize % 5],
        amount: i * 7919 % 10_000,
        tags: vec![["new", "vip", "trial", "churn"][i as usize % 4].to_owned(), format!("tier-{}", i % 7)],
        active: !i.is_multiple_of(3),
    };
    (0..50_000).map(row).collect()
});

/// `echo` and `rows`, as `peers/README.md` defines them. Arguments and results are both validated.
pub(crate) fn tools() -> Registry {
    let schema =
        json!({ "type": "object", "properties": { "i": { "type": "integer" }, "label": { "type": "string" } } });
    let mut echo = ToolSpec::new("echo", "Returns its arguments.", schema.clone());
    echo.output_schema = Some(schema);
    let rows = Tool::new("rows", "Returns records.", |Count { count }, _| async move { Ok(&ROWS[..count]) });
    let tools = Registry::new();
    tools.add(Tool::json(echo, |arguments, _| async { Ok(arguments) }).read_only()).unwrap();
    tools.add(rows.read_only()).unwrap();
    tools
}

/// Times `run` for about `period`, and at least `least` times. `check` sees each result, off the clock.
pub(crate) async fn sample<F: Future>(
    period: Duration,
    least: usize,
    mut run: impl FnMut() -> F,
    check: impl Fn(F::Output),
) -> Value {
    let (mut times, end) = (Vec::new(), Instant::now() + period);
    while times.len() < least || Instant::now() < end {
        let start = Instant::now();
        let result = run().await;
        times.push(start.elapsed().as_secs_f64());
        check(result);
    }
    times.sort_by(f64::total_cmp);
    let micros = |quantile: f64| (times[(times.len() as f64 * quantile) as usize] * 1e6).round() as u64;
    json!({ "median_us": micros(0.5), "p95_us": micros(0.95), "runs": times.len() })
}

/// Prints two objects as one JSON line.
pub(crate) fn report(labels: Value, figures: Value) {
    let fields = [labels, figures].into_iter().flat_map(|part| part.as_object().cloned().unwrap_or_default());
    println!("{}", Value::Object(fields.collect()));
}

/// The words after `--` on cargo's command line.
pub(crate) fn selection() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect()
}
