//! Decides how much of each tool the SDK shows, and writes it.

use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::{
    Presentation, SdkOptions, Summary, prompts,
    prose::{comment, first_sentence, tidy},
    toolsets::{Groups, overview},
    typescript::{Converted, Member, Signature, Style, TypeId, Types, outline, print},
};
use crate::{
    text::count,
    tool::{Catalog, ToolSpec},
};

/// A schema is not deferred to save less than this, since looking it up would cost far more.
const MIN_DEFERRAL_SAVING: usize = 150;

/// How the SDK shows one tool, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Detail {
    /// Everything.
    Complete,
    /// The description, and only the top level of a large schema.
    Deferred,
    /// The first sentence, and the top level of the schemas.
    Signature,
    /// The name and the first sentence.
    Listed,
    /// Nothing: it is only counted.
    Counted,
}

impl fmt::Display for Detail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Complete => "complete",
            Self::Deferred => "deferred",
            Self::Signature => "signature",
            Self::Listed => "listed",
            Self::Counted => "counted",
        })
    }
}

/// The SDK of one catalog.
pub(super) struct Layout {
    /// `None` if even the names do not fit.
    pub(super) presentation: Option<Presentation>,
    /// For each tool of the catalog.
    pub(super) details: Vec<Detail>,
    /// What follows the rules in the instructions.
    pub(super) text: String,
}

impl Layout {
    pub(super) fn new(catalog: &Catalog, options: &SdkOptions, groups: &Groups) -> Self {
        let mut writer = Writer {
            catalog,
            options,
            groups,
            summaries: options.summaries.iter().map(|summary| (summary.name.as_str(), summary)).collect(),
            types: Types::new(),
            signatures: vec![None; catalog.tools().len()],
            budget: options.max_sdk_bytes.saturating_sub(prompts::rules().len()),
        };
        if options.presentation.is_some() {
            return writer.write(options.presentation);
        }
        // This spares a huge catalog the conversion of schemas that cannot be shown.
        let names_fit = catalog.tools().iter().map(|tool| tool.name().len()).sum::<usize>() <= writer.budget;
        let steps = [Presentation::Selective, Presentation::Signatures, Presentation::Catalog];
        let budget = writer.budget;
        let mut attempts = steps.into_iter().filter(|_| names_fit).map(|step| writer.write(Some(step)));
        attempts.find(|layout| layout.text.len() <= budget).unwrap_or_else(|| writer.write(None))
    }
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

struct Writer<'a> {
    catalog: &'a Catalog,
    options: &'a SdkOptions,
    groups: &'a Groups,
    summaries: FxHashMap<&'a str, &'a Summary>,
    types: Types,
    /// Those that have been needed so far.
    signatures: Vec<Option<Signature>>,
    budget: usize,
}

impl<'a> Writer<'a> {
    fn write(&mut self, presentation: Option<Presentation>) -> Layout {
        let (details, members): (Vec<Detail>, Vec<Option<Member>>) =
            (0..self.signatures.len()).map(|position| self.member(position, presentation)).unzip();
        let members: Vec<Member> = members.into_iter().flatten().collect();
        let mut legend = prompts::legend(details.iter().copied().max().unwrap_or(Detail::Complete)).to_owned();
        let mut declarations = print(&self.types, &members, Style::Compact);
        if presentation.is_none() {
            legend = legend.replace("{tools}", &count(details.len() - members.len(), "tool"));
            declarations.retain(|_| !members.is_empty());
        }
        if self.groups.values().any(|group| group.toolset.instructions.is_some()) {
            legend.push_str(prompts::TOOLSET_INSTRUCTIONS);
        }
        let assemble = |toolsets: &str| format!("{legend}```ts\n{}{declarations}```\n", comment(toolsets));
        let room = match presentation {
            _ if self.options.presentation.is_some() => usize::MAX,
            Some(_) => self.options.max_sdk_bytes / 4,
            None => self.budget.saturating_sub(assemble("").len()),
        };
        Layout { presentation, details, text: assemble(&overview(self.groups, room)) }
    }

    fn member(&mut self, position: usize, presentation: Option<Presentation>) -> (Detail, Option<Member<'a>>) {
        let spec = self.catalog.tools()[position].spec();
        let is_inline = self.options.always_inline.matches(&spec.name);
        let (detail, types, marker) = match if is_inline { Some(Presentation::Full) } else { presentation } {
            None => return (Detail::Counted, None),
            Some(Presentation::Catalog) => (Detail::Listed, None, ""),
            Some(Presentation::Signatures) => {
                let Signature { input, output } = self.signature(position);
                (Detail::Signature, Some((outline(&mut self.types, input.ty), outline(&mut self.types, output.ty))), "")
            }
            Some(Presentation::Selective) => {
                let signature @ Signature { input, output } = self.signature(position);
                let (arguments, result) = (self.deferred(input), self.deferred(output));
                let marker = match (arguments, result) {
                    (None, None) => return (Detail::Complete, Some(complete(spec, signature))),
                    (None, Some(_)) => " // abridged result",
                    (Some(_), _) => " // abridged",
                };
                (Detail::Deferred, Some((arguments.unwrap_or(input.ty), result.unwrap_or(output.ty))), marker)
            }
            Some(Presentation::Full) => return (Detail::Complete, Some(complete(spec, self.signature(position)))),
        };
        let description = match self.summaries.get(spec.name.as_str()) {
            Some(summary) if summary.fingerprint == spec.fingerprint() => tidy(&summary.text),
            _ if detail == Detail::Deferred => tidy(&spec.description),
            _ => first_sentence(&spec.description),
        };
        (detail, Some(Member { name: &spec.name, description, types, marker }))
    }

    fn signature(&mut self, position: usize) -> Signature {
        let spec = self.catalog.tools()[position].spec();
        *self.signatures[position].get_or_insert_with(|| Signature::new(&mut self.types, spec))
    }

    /// The top level of a schema that is worth deferring.
    fn deferred(&mut self, Converted { ty, schema_bytes }: Converted) -> Option<TypeId> {
        let cut = (schema_bytes >= self.options.defer_schema_bytes).then(|| outline(&mut self.types, ty))?;
        (self.types.bytes(ty).saturating_sub(self.types.bytes(cut)) >= MIN_DEFERRAL_SAVING).then_some(cut)
    }
}
