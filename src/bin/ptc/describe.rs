//! `ptc sdk` and `ptc tools`.

use std::{path::Path, process::ExitCode};

use ptc_host::{Access, Mode, Tool, mcp::ServerState, sdk::HelpQuery};
use serde::Deserialize;
use tokio::runtime::Builder;

use crate::{
    FAULT, Result,
    args::{Sdk, Tools, View},
    host::{Host, Setup},
    output, signals,
};

pub(crate) fn sdk(arguments: Sdk) -> Result<ExitCode> {
    when_settled(&arguments.view, |host| {
        let sdk = host.sdk();
        let text = if arguments.dts {
            sdk.declarations()
        } else if arguments.stats {
            sdk.stats().to_string()
        } else {
            let input = sdk.model_input();
            let definitions = input.tools.iter().map(serde_json::to_string).collect::<serde_json::Result<Vec<_>>>()?;
            format!("{}\n\n{}", input.instructions.trim_end(), definitions.join("\n"))
        };
        output::print(text.trim()).map(|()| ExitCode::SUCCESS)
    })
}

pub(crate) fn tools(arguments: Tools) -> Result<ExitCode> {
    when_settled(&arguments.view, |host| {
        if !arguments.names.is_empty() {
            print_definitions(host, &arguments.names)?;
        } else {
            print_overview(host, &arguments.search)?;
        }
        let all_ready = host.upstreams.status().iter().all(|server| matches!(server.state, ServerState::Ready { .. }));
        Ok(if all_ready && host.config.unsupported.is_empty() { ExitCode::SUCCESS } else { FAULT.into() })
    })
}

fn when_settled(view: &View, command: impl FnOnce(&Host) -> Result<ExitCode>) -> Result<ExitCode> {
    let mut setup = Setup::new(&view.sources)?;
    setup.config.sdk.presentation = view.presentation.or(setup.config.sdk.presentation);
    for file in &view.catalog {
        add_catalog(&setup, file).map_err(|error| format!("{}: cannot read the catalog: {error}", file.display()))?;
    }
    signals::block_on(Builder::new_current_thread(), async |cancel| {
        setup
            .with_servers(async |host, _| {
                let settled = cancel.run_until_cancelled(host.upstreams.settled()).await;
                host.report();
                settled.map_or(Ok(ExitCode::FAILURE), |()| command(host))
            })
            .await
    })
}

fn add_catalog(setup: &Setup, file: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Saved {
        server: Option<String>,
        tools: Vec<serde_json::Value>,
    }
    let saved: Saved = serde_json::from_str(std::fs::read_to_string(file)?.trim_start_matches('\u{feff}'))?;
    let server = saved.server.unwrap_or_else(|| file.file_stem().unwrap_or_default().to_string_lossy().into());
    Ok(ptc_host::mcp::add_saved(&server, &saved.tools, &setup.tools, &setup.config.upstream_options())?)
}

fn print_definitions(host: &Host, names: &[String]) -> Result<()> {
    let sdk = host.sdk();
    for name in names {
        let Some(definition) = sdk.definition(name) else {
            // The first line of `tool_help`'s answer suggests the nearest name.
            let answer = sdk.help(&HelpQuery { names: vec![name.clone()], ..HelpQuery::default() })?;
            return Err(answer.lines().next().unwrap_or_default().trim_start_matches("// ").into());
        };
        output::print(definition.trim_end())?;
    }
    Ok(())
}

fn print_overview(host: &Host, words: &[String]) -> Result<()> {
    let (sdk, catalog) = (host.sdk(), host.visible_tools().catalog());
    let tools = if words.is_empty() {
        print_servers(host)?;
        catalog.tools().iter().map(AsRef::as_ref).collect()
    } else {
        sdk.search(&words.join(" "))
    };
    if tools.is_empty() {
        output::note(if catalog.tools().is_empty() {
            "no tools; they come from --config and --root"
        } else {
            "no tool matches"
        });
        return Ok(());
    }
    let row = |tool: &Tool| {
        let name = tool.name();
        let rules = [("ask", host.config.asks(name)), ("direct", catalog.is_direct(name))];
        let detail = sdk.detail(name).filter(|_| catalog.mode() != Mode::Native);
        [
            name.to_owned(),
            scheduling(tool).to_owned(),
            detail.map_or_else(|| "native".into(), |detail| detail.to_string()),
            rules.iter().filter(|(_, applies)| *applies).map(|(rule, _)| *rule).collect::<Vec<_>>().join(", "),
            opening(&tool.spec().description),
        ]
    };
    output::print(&output::table(
        ["TOOL", "SCHEDULING", "PRESENTATION", "RULES", "DESCRIPTION"],
        tools.into_iter().map(row),
    ))
}

/// Prints each server's state. Why a server failed is left out, because `Host::report` has already printed that.
fn print_servers(host: &Host) -> Result<()> {
    let started = host.upstreams.status().into_iter().map(|server| match server.state {
        ServerState::Failed { .. } => [server.name, "failed".into()],
        state => [server.name, state.to_string()],
    });
    let left_out = host.config.unsupported.iter().map(|server| [server.name.clone(), "left out".into()]);
    let rows: Vec<_> = started.chain(left_out).collect();
    if rows.is_empty() { Ok(()) } else { output::print(&(output::table(["SERVER", "STATE"], rows) + "\n")) }
}

fn scheduling(tool: &Tool) -> &'static str {
    match tool.fixed_access() {
        Some(Access::ReadOnly) => "read-only",
        Some(Access::Parallel) => "parallel",
        Some(Access::Exclusive) => "exclusive",
        None => "by arguments",
    }
}

/// As much of a description as fits beside the other columns.
fn opening(description: &str) -> String {
    const WIDTH: usize = 50;
    let line = description.trim().lines().next().unwrap_or_default();
    line.char_indices().nth(WIDTH).map_or_else(|| line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
}
