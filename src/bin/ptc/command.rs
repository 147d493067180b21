//! The list of commands.

use clap::{Parser, Subcommand};

use crate::{
    args::{Check, Run, Sdk, Tools},
    embed::Embed,
    log::Log,
    login::{Login, Logout},
    serve::Serve,
};

/// Run a model's TypeScript against your tools.
#[derive(Parser)]
#[command(name = "ptc", version, after_help = include_str!("help/ptc.txt"))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a program
    #[command(after_help = include_str!("help/run.txt"))]
    Run(Run),
    /// Check a program's syntax, tool names and literal arguments, without calling anything
    #[command(after_help = include_str!("help/check.txt"))]
    Check(Check),
    /// Print all the text that a model is given
    #[command(after_help = include_str!("help/sdk.txt"))]
    Sdk(Sdk),
    /// List servers and tools, or show definitions
    #[command(after_help = include_str!("help/tools.txt"))]
    Tools(Tools),
    /// Be an MCP server in front of the configured ones
    #[command(after_help = include_str!("help/serve.txt"))]
    Serve(Serve),
    /// List the runs in the history, or show one
    #[command(after_help = include_str!("help/log.txt"))]
    Log(Log),
    /// Log in to a remote server that uses OAuth
    Login(Login),
    /// Forget the login to a remote server
    Logout(Logout),
    /// Serve a host in another language over stdio, as the Python and Node packages do
    Embed(Embed),
    /// Print a completion script for a shell
    #[command(after_help = include_str!("help/completions.txt"))]
    Completions { shell: clap_complete::Shell },
}
