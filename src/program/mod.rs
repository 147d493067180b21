//! Turns the source that a model wrote into the JavaScript that runs, and maps positions back.
//!
//! [`unit`] takes one source through the stages. [`parse`] builds the syntax tree. [`strip`], [`wrap`] and
//! [`corrections`] record edits to the source's own text, and [`preflight`] lists the calls that can be checked in
//! advance. [`script`] joins a program to the modules that it imports. After a failure, [`explain`] improves the
//! engine's message.

mod corrections;
mod edit;
mod explain;
mod fault;
mod flow;
mod hint;
mod outline;
mod parse;
mod preflight;
mod script;
mod source;
mod strip;
mod tree;
mod unit;
mod wrap;

pub(crate) use self::{
    fault::{Refusal, RefusalKind},
    outline::{Outline, outline},
    parse::STACK_BYTES,
    preflight::CallSite,
    script::{Location, Program, prepare},
    source::excerpt,
    wrap::resolve::{MODULE_EXTENSIONS, ModuleSource, module_name},
};
