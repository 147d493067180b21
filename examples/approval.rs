//! A policy that asks about large refunds, and an approver at the terminal: `cargo run --example approval`.

use ptc_host::{Approval, Decision, Registry, Request, Runtime, Tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    order: String,
    euros: u32,
}

const PROGRAM: &str = r#"
for (const [order, euros] of [["A-1", 20], ["A-2", 450], ["A-3", 9000]]) {
  console.log(await tools.refund({ order, euros }).catch((error) => error.message))
}"#;

async fn policy(request: Request) -> Decision {
    match request.arguments()["euros"].as_u64() {
        Some(..100) => Decision::Allow,
        Some(..1000) => Decision::Ask,
        _ => Decision::Deny("refunds of 1,000 euros or more go through the bank".into()),
    }
}

async fn ask_at_the_terminal(request: Request) -> Approval {
    eprint!("Allow {}({})? [y/N] ", request.tool().name(), request.arguments());
    match tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await {
        Ok(Some(Ok(answer))) if answer.trim().eq_ignore_ascii_case("y") => Approval::Approve,
        _ => Approval::Deny("the user said no".into()),
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // On macOS, workers enter here.
    ptc_host::run_if_worker();
    start()
}

#[tokio::main]
async fn start() -> Result<(), Box<dyn std::error::Error>> {
    let tools = Registry::new();
    tools.add(Tool::new("refund", "Refunds an order.", |refund: Refund, _| async move {
        Ok(format!("refunded {} euros for {}", refund.euros, refund.order))
    }))?;
    let runtime = Runtime::builder().tools(tools).policy(policy).approver(ask_at_the_terminal).build()?;
    println!("{}", runtime.session().run(PROGRAM).await.output);
    Ok(())
}
