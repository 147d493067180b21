//! Executes a model's raw tool calls with no JavaScript involved: `cargo run --example native_batch`.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use ptc_host::{CancellationToken, Event, Mode, Registry, Runtime, Tool, ToolCall, event_channel};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Lookup {
    /// How long the warehouse takes to answer.
    delay_ms: u64,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Order {
    quantity: u32,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // On macOS, workers enter here.
    ptc_host::run_if_worker();
    start()
}

#[tokio::main]
async fn start() -> Result<(), Box<dyn std::error::Error>> {
    let stock = Arc::new(Mutex::new(10_u32));
    let counted = stock.clone();
    let count = Tool::new("count", "How many are in stock.", move |lookup: Lookup, _| {
        let stock = counted.clone();
        async move {
            tokio::time::sleep(Duration::from_millis(lookup.delay_ms)).await;
            Ok(*stock.lock().unwrap())
        }
    });
    let take = Tool::new("take", "Takes some out of stock.", move |order: Order, _| {
        let stock = stock.clone();
        async move {
            let mut stock = stock.lock().unwrap();
            *stock = stock.checked_sub(order.quantity).ok_or("not enough in stock")?;
            Ok("taken")
        }
    });

    let tools = Registry::new();
    tools.add(count.read_only())?;
    tools.add(take)?;
    tools.set_mode(Mode::Native);
    let (sender, mut events) = event_channel();
    let session = Runtime::builder().tools(tools).events(sender).build()?.session();

    // The first two overlap. `take` waits for both and holds back the third. The last two fail alone.
    let calls = [
        ToolCall::new("a", "count", r#"{"delay_ms": 200}"#),
        ToolCall::new("b", "count", r#"{"delay_ms": 10}"#),
        ToolCall::new("c", "take", r#"{"quantity": 3}"#),
        ToolCall::new("d", "count", r#"{"delay_ms": 10}"#),
        ToolCall::new("e", "tkae", "{}"),
        ToolCall::new("f", "take", r#"{"quantity": "all"}"#),
    ];
    let results = session.execute(calls, CancellationToken::new()).await;
    drop(session);

    while let Some(event) = events.next().await {
        match event {
            Event::CallStart { id, .. } => print!("+{id} "),
            Event::CallEnd { id, .. } => print!("-{id} "),
            _ => {}
        }
    }
    println!();
    for result in results {
        println!("{}: {}", result.id, result.text());
    }
    Ok(())
}
