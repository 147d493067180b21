//! Writes tools as text, each in a given presentation.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    directory::Directory,
    options::{Detail, Presentation, Summary},
    prose::{first_sentence, literal, tidy},
    reads::reads,
    typescript::{Converted, Member, OBJECT, Signature, Style, TypeId, Types, outline, print},
};
use crate::{
    schema::{Graph, Id, Node, Schema},
    text::stem,
    tool::ToolSpec,
};

/// A schema is abridged only if that saves this many bytes, since looking it up would cost the model far more.
const MIN_DEFERRAL_SAVING: usize = 150;
/// [`Presentation::Reads`] shows a result type larger than this as `object`. A model can print the result to see it.
const MAX_READ_RESULT_BYTES: usize = 200;
/// The keys of an object inside the arguments are listed if it has at most this many.
const MAX_NESTED_KEYS: usize = 4;

/// The definition of one tool, complete except for the values of a huge enum.
pub(super) fn short_definition(spec: &ToolSpec) -> String {
    let mut types = Types::new();
    types.shortens_enums = true;
    let member = complete(spec, Signature::new(&mut types, spec));
    print(&types, &[member], Style::Compact)
}

/// The complete definitions of `specs`, with the types that they share.
pub(super) fn definitions<'a>(specs: impl IntoIterator<Item = &'a ToolSpec>, style: Style) -> String {
    let mut types = Types::new();
    let members: Vec<_> = specs.into_iter().map(|spec| complete(spec, Signature::new(&mut types, spec))).collect();
    print(&types, &members, style)
}

fn complete(spec: &ToolSpec, Signature { input, output }: Signature) -> Member<'_> {
    Member { name: &spec.name, description: tidy(&spec.description), types: Some((input.ty, output.ty)), marker: "" }
}

/// The SDK's text for a list of tools.
pub(super) struct Section {
    /// How each tool is shown, in the order given.
    pub(super) details: Vec<Detail>,
    pub(super) text: String,
}

pub(super) struct Writer<'a> {
    directory: &'a Directory,
    summaries: FxHashMap<&'a str, &'a Summary>,
    reads: Vec<bool>,
    types: Types,
    /// A tool's schemas are converted once, and only if a presentation needs them.
    signatures: Vec<Option<Signature>>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(directory: &'a Directory) -> Self {
        Self {
            directory,
            summaries: directory.options.summaries.iter().map(|summary| (summary.name.as_str(), summary)).collect(),
            reads: reads(&directory.catalog),
            types: Types::new(),
            signatures: vec![None; directory.catalog.tools().len()],
        }
    }

    /// Declares `tools`. Tools that are shown only by name follow in comments, one line for each server prefix.
    pub(super) fn write(&mut self, tools: impl IntoIterator<Item = (usize, Presentation)>) -> Section {
        let (mut details, mut members) = (Vec::new(), Vec::new());
        let mut named: BTreeMap<&str, String> = BTreeMap::new();
        for (position, presentation) in tools {
            let (detail, member) = self.member(position, presentation);
            if detail == Detail::Named {
                let spec = self.directory.spec(position);
                let (prefix, rest) = spec.name.split_at(spec.name.len() - stem(&spec.name).len());
                let keys = if presentation == Presentation::Reads { argument_keys(spec) } else { String::new() };
                named.entry(prefix).or_default().extend([" ", &word(rest), &keys]);
            }
            details.push(detail);
            members.extend(member);
        }
        let mut text = if members.is_empty() { String::new() } else { print(&self.types, &members, Style::Compact) };
        for (prefix, names) in named {
            let prefix = if prefix.is_empty() { String::new() } else { format!(" {} +", word(prefix)) };
            text += &format!("// also{prefix}{names}\n");
        }
        Section { details, text }
    }

    fn member(&mut self, position: usize, presentation: Presentation) -> (Detail, Option<Member<'a>>) {
        let spec = self.directory.spec(position);
        let (detail, types, marker) = match presentation {
            Presentation::Counts => return (Detail::Counted, None),
            Presentation::Names => return (Detail::Named, None),
            Presentation::Reads if !self.reads[position] => return (Detail::Named, None),
            Presentation::Catalog => (Detail::Listed, None, ""),
            Presentation::Signatures | Presentation::Reads => {
                let Signature { input, output } = self.signature(position);
                let (arguments, result) = (outline(&mut self.types, input.ty), outline(&mut self.types, output.ty));
                let hides_result = presentation == Presentation::Reads
                    && spec.output_schema.as_ref().is_some_and(|schema| schema["type"] == "object")
                    && self.types.bytes(result) > MAX_READ_RESULT_BYTES;
                (Detail::Signature, Some((arguments, if hides_result { OBJECT } else { result })), "")
            }
            Presentation::Selective => {
                let signature @ Signature { input, output } = self.signature(position);
                let (arguments, result) = (self.deferred(input), self.deferred(output));
                let marker = match (arguments, result) {
                    (None, None) => return (Detail::Complete, Some(complete(spec, signature))),
                    (None, Some(_)) => " // abridged result",
                    (Some(_), _) => " // abridged",
                };
                (Detail::Deferred, Some((arguments.unwrap_or(input.ty), result.unwrap_or(output.ty))), marker)
            }
            Presentation::Full => return (Detail::Complete, Some(complete(spec, self.signature(position)))),
        };
        let description = match self.summaries.get(spec.name.as_str()) {
            Some(summary) if summary.fingerprint == spec.fingerprint() => tidy(&summary.text),
            _ if presentation == Presentation::Selective => tidy(&spec.description),
            _ if presentation == Presentation::Reads => String::new(),
            _ => first_sentence(&spec.description),
        };
        (detail, Some(Member { name: &spec.name, description, types, marker }))
    }

    fn signature(&mut self, position: usize) -> Signature {
        let (spec, options) = (self.directory.spec(position), &self.directory.options);
        let of_toolset = spec.toolset.as_ref().and_then(|name| options.toolset_presentations.get(name));
        self.types.shortens_enums =
            options.presentation.is_none() && of_toolset.is_none() && !options.always_inline.matches(&spec.name);
        *self.signatures[position].get_or_insert_with(|| Signature::new(&mut self.types, spec))
    }

    /// The top level of a schema, if the schema is large enough to be cut.
    fn deferred(&mut self, Converted { ty, schema_bytes }: Converted) -> Option<TypeId> {
        let cut = (schema_bytes >= self.directory.options.defer_schema_bytes).then(|| outline(&mut self.types, ty))?;
        (self.types.bytes(ty).saturating_sub(self.types.bytes(cut)) >= MIN_DEFERRAL_SAVING).then_some(cut)
    }
}

/// Lists a tool's argument keys, as in `(path edits[{old new}] force?)`, so that a simple call needs no lookup.
fn argument_keys(spec: &ToolSpec) -> String {
    let graph = Schema::read(&spec.input_schema).graph;
    let small_object = |id| {
        let keys = keys(&graph[id], |_| String::new()).filter(|keys| (1..=MAX_NESTED_KEYS).contains(&keys.len()))?;
        Some(format!("{{{}}}", keys.join(" ")))
    };
    let nested =
        |id| small_object(id).or_else(|| Some(format!("[{}]", small_object(graph[id].items?)?))).unwrap_or_default();
    keys(&graph[Graph::ROOT], nested).map(|keys| format!("({})", keys.join(" "))).unwrap_or_default()
}

/// The keys of an object, each followed by `suffix` of its schema. `None` if `properties` may not list them all.
fn keys(node: &Node, suffix: impl Fn(Id) -> String) -> Option<Vec<String>> {
    let mark = |key: &str| if node.required.contains(key) && !node.defaults.contains_key(key) { "" } else { "?" };
    let keys = node.properties.iter().map(|(key, &id)| word(key) + mark(key) + &suffix(id));
    (node.lists_properties && node.combinators.is_empty()).then(|| keys.collect())
}

/// Quotes `name` if it could be misread in a list separated by spaces. Spaces take fewer tokens than commas.
fn word(name: &str) -> String {
    let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.$".contains(c));
    if is_plain { name.to_owned() } else { literal(&name.into()) }
}
