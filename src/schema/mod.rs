//! JSON Schema, read in one place for validation, the SDK and model providers.
//!
//! `read` turns a schema of any draft into a [`Graph`]. The SDK and `portable` work from that graph. The `validator`
//! lets the `jsonschema` crate decide whether a value is valid. It walks the graph itself only to word a refusal, to
//! fill in defaults, to find misspelt keys, and to check a program's arguments before the program runs.

mod emit;
mod evaluate;
mod fault;
mod graph;
mod keys;
mod portable;
mod read;
mod references;
mod rule;
mod sanitize;
mod stretches;
mod subject;
mod validator;
mod wording;

pub(crate) use self::{
    graph::{Combinator, Graph, Id, Node},
    portable::portable,
    read::Schema,
    validator::{InputValidator, OutputValidator},
};
