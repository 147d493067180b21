//! `ptc embed`.

use std::process::ExitCode;

use clap::Args;

use crate::Result;

#[derive(Args)]
pub(crate) struct Embed {}

pub(crate) fn embed(_: Embed) -> Result<ExitCode> {
    Err("this command is not built yet".into())
}
