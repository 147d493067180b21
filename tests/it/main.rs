//! Every integration test, in one binary so that it links once.

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "config")]
mod config;
#[cfg(feature = "cli")]
mod embed;
mod executor;
#[cfg(feature = "files")]
mod files;
mod globals;
mod images;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
mod modules;
mod programs;
mod providers;
mod runs;
mod sdk;
mod state;
mod support;
mod transport;
mod validation;
