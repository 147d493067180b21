//! `ptc login` and `ptc logout`.

use std::{
    env, io,
    path::PathBuf,
    process::{Command, ExitCode, Stdio},
    time::Duration,
};

use clap::Args;
use ptc_host::{
    Registry,
    config::Config,
    mcp::{self, PendingLogin, ServerConfig, ServerState, Transport, Upstreams},
};
use tokio::{runtime::Builder, sync::mpsc, time::timeout};

use crate::{Result, output, signals};

const TIME_TO_ANSWER: Duration = Duration::from_secs(10 * 60);

/// Which server is meant.
#[derive(Args)]
pub(crate) struct Logout {
    /// The server's name in the configuration
    server: String,
    /// Read servers from this JSON, YAML or TOML file; repeatable, and a later file wins
    #[arg(short, long, value_name = "FILE", required_unless_present = "url")]
    config: Vec<PathBuf>,
    /// The server's URL, if it is in no file
    #[arg(long, conflicts_with = "config")]
    url: Option<String>,
}

#[derive(Args)]
pub(crate) struct Login {
    #[command(flatten)]
    target: Logout,
    /// Also ask for these scopes, and keep those of the present login
    #[arg(long, value_name = "SCOPES", value_delimiter = ' ')]
    scope: Vec<String>,
    /// Only print the address of the login page
    #[arg(long)]
    no_browser: bool,
}

impl Logout {
    fn find(&self) -> Result<(Config, ServerConfig, mcp::Login)> {
        let (config, name) = (Config::load(&self.config)?, &self.server);
        output::warn(&config.warnings);
        if let Some(server) = config.unsupported.iter().find(|server| server.name == *name) {
            return Err(format!("server {name} is left out: {}", server.reason).into());
        }
        let given = self.url.clone().map(|url| ServerConfig::new(name, Transport::Http { url, headers: [].into() }));
        let Some(server) = given.or_else(|| config.servers.iter().find(|server| server.name == *name).cloned()) else {
            let names: Vec<&str> = config.servers.iter().map(|server| &*server.name).collect();
            return Err(format!("no enabled server is named {name}; the configuration has {names:?}").into());
        };
        let login = mcp::Login::new(&server).map_err(|error| format!("server {name} takes no login: {error}"))?;
        Ok((config, server, login))
    }
}

pub(crate) fn login(arguments: Login) -> Result<ExitCode> {
    let (config, server, login) = arguments.target.find()?;
    let name = &arguments.target.server;
    signals::block_on(Builder::new_current_thread(), async |cancel| {
        let logging_in = async {
            let scopes: Vec<String> = arguments.scope.iter().filter(|scope| !scope.is_empty()).cloned().collect();
            if let Some(pending) = login.start(&scopes).await? {
                let answer = timeout(TIME_TO_ANSWER, ask_user(&pending, !arguments.no_browser)).await;
                pending.finish(&answer.map_err(|_| "no answer came within 10 minutes")??).await?;
            }
            Result::Ok(())
        };
        if let Err(error) = cancel.run_until_cancelled(logging_in).await.unwrap_or_else(|| Err("cancelled".into())) {
            output::note(format_args!("cannot log in to {name}: {error}"));
            return Ok(ExitCode::FAILURE);
        }
        // Connecting shows whether the server accepts the new token.
        let upstreams = Upstreams::start(vec![server], &Registry::new(), config.upstream_options());
        cancel.run_until_cancelled(upstreams.settled()).await;
        let state = upstreams.status().remove(0).state;
        upstreams.shutdown().await;
        output::print(&format!("logged in to {name}; server {state}"))?;
        Ok(if matches!(state, ServerState::Ready { .. }) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    })
}

pub(crate) fn logout(arguments: Logout) -> Result<ExitCode> {
    let (_, server, login) = arguments.find()?;
    signals::block_on(Builder::new_current_thread(), async |cancel| {
        let Some(was_logged_in) = cancel.run_until_cancelled(login.end()).await else { return Ok(ExitCode::FAILURE) };
        let verb = if was_logged_in? { "logged out of" } else { "not logged in to" };
        output::print(&format!("{verb} {}", server.name)).map(|()| ExitCode::SUCCESS)
    })
}

/// Sends the user to the login page. Returns the URL at which the browser ends, whether it comes or is pasted.
async fn ask_user(pending: &PendingLogin, may_open_browser: bool) -> Result<String> {
    output::note(format_args!(
        "log in at this page:\n\n{}\n\nIf your browser is on another machine, it will end at a page that does not \
         load. Paste that page's address here.",
        pending.url()
    ));
    if may_open_browser {
        open_browser(pending.url());
    }
    let (sender, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        io::stdin().lines().map_while(io::Result::ok).try_for_each(|it| sender.blocking_send(it))
    });
    let mut callback = std::pin::pin!(pending.callback());
    loop {
        tokio::select! {
            answer = &mut callback => return Ok(answer?),
            Some(line) = lines.recv() => {
                let line = line.trim().trim_matches(['"', '\'']);
                // Some browsers leave the scheme out of the address that they show.
                let forms = [line.to_owned(), format!("http://{line}")];
                match forms.into_iter().find(|form| pending.is_answer(form)) {
                    Some(answer) => return Ok(answer),
                    None if line.is_empty() => {}
                    None => output::note("that is not the address at which this login ends; paste all of it"),
                }
            }
        }
    }
}

fn open_browser(url: &str) {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let command = match env::var("BROWSER") {
        Ok(command) if !command.trim().is_empty() => command,
        _ if cfg!(target_os = "macos") => "open".into(),
        // Without a display, xdg-open would start a text browser in this terminal.
        _ if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") => "xdg-open".into(),
        _ => return,
    };
    // The command may have arguments, or be a path with spaces in it.
    let is_path = std::path::Path::new(&command).is_file();
    let words: Vec<&str> = if is_path { vec![&command] } else { command.split_whitespace().collect() };
    let mut browser = Command::new(words[0]);
    browser.args(words[1..].iter().filter(|word| **word != "%s")).arg(url);
    if let Err(error) = browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        output::note(format_args!("cannot start {}: {error}; open the address yourself", words[0]));
    }
}
