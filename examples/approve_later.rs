//! One process runs a program until it needs an approval and exits; a second one answers and finishes it.
//!
//! ```sh
//! cargo run --example approve_later -- start pending.json
//! cargo run --example approve_later -- approve pending.json    # or deny
//! ```

use std::{error::Error, fs, io::Write, os::unix::fs::OpenOptionsExt};

use ptc_host::{Answer, Approval, Decision, Options, Registry, Request, Runtime, Session, Suspended, Tool};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Release {
    id: String,
}

const PROGRAM: &str = r#"
const id = crypto.randomUUID().slice(0, 8)
console.log(await tools.build({ id }))
console.log(await tools.deploy({ id }))"#;

/// Both processes need the same tools.
fn session() -> Result<Session, Box<dyn Error>> {
    let tools = Registry::new();
    for (name, done) in [("build", "built"), ("deploy", "deployed")] {
        tools.add(Tool::new(name, "A stage of a release.", move |Release { id }, _| async move {
            println!("(this process ran {name})");
            Ok(format!("{done} {id}"))
        }))?;
    }
    let policy =
        async |request: Request| if request.tool().name() == "deploy" { Decision::Ask } else { Decision::Allow };
    Ok(Runtime::builder().tools(tools).policy(policy).approver(async |_| Approval::Later).build()?.session())
}

fn main() -> Result<(), Box<dyn Error>> {
    // On macOS, workers enter here.
    ptc_host::run_if_worker();
    start()
}

#[tokio::main]
async fn start() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let usage = "usage: approve_later start|approve|deny FILE";
    let [action, file] = &arguments[..] else { return Err(usage.into()) };
    let session = session()?;
    let step = match action.as_str() {
        "start" => session.run(PROGRAM).await,
        "approve" | "deny" => {
            let suspended: Suspended = serde_json::from_slice(&fs::read(file)?)?;
            // Continuing the same value twice would deploy twice.
            fs::remove_file(file)?;
            let answer = if action == "approve" { Answer::Approve } else { Answer::Deny("not today".into()) };
            let answers = suspended.pending().iter().map(|call| (call.id.clone(), answer.clone()));
            session.continue_run(&suspended, answers, Options::new()).await?
        }
        _ => return Err(usage.into()),
    };
    let Some(suspended) = step.suspended else {
        println!("{}", step.output);
        return Ok(());
    };
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(file)?
        .write_all(&serde_json::to_vec(&suspended)?)?;
    for call in suspended.pending() {
        println!("waiting for approval: {}({})", call.tool, call.arguments);
    }
    Ok(())
}
