//! Every integration test, in one binary so that it links once.

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "config")]
mod config;
#[cfg(feature = "files")]
mod files;
mod globals;
#[cfg(feature = "mcp")]
mod mcp;
mod programs;
mod providers;
mod sdk;
mod validation;
