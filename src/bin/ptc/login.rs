//! `ptc login` and `ptc logout`.

use std::process::ExitCode;

use clap::Args;

use crate::Result;

#[derive(Args)]
pub(crate) struct Login {}

pub(crate) fn login(_: Login) -> Result<ExitCode> {
    Err("this command is not built yet".into())
}

#[derive(Args)]
pub(crate) struct Logout {}

pub(crate) fn logout(_: Logout) -> Result<ExitCode> {
    Err("this command is not built yet".into())
}
