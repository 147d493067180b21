//! Improves the engine's message and position for an uncaught error, and adds a hint.

mod origin;
mod suspects;

use self::suspects::{Action, Findings, Operand, Source, Suspect};
use super::hint;
use super::parse::Parsed;
use crate::{
    failure::Position,
    text::{clip, nearest},
};

/// An error as the model should read it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Explanation {
    pub message: String,
    pub hint: Option<String>,
    /// Where the error is. QuickJS reports the last name that it read, which can be lines away.
    pub position: Option<Position>,
    /// The tool whose result the failing operation worked on.
    pub tool: Option<String>,
}

impl Explanation {
    /// The engine's own message, with any hint that needs no look at the source.
    pub(super) fn plain(message: &str, position: Option<Position>) -> Self {
        Self { message: message.to_owned(), hint: hint::for_message(message).map(String::from), position, tool: None }
    }
}

pub(super) fn error(source: &str, max_depth: usize, name: &str, message: &str, at: Option<Position>) -> Explanation {
    let mut explanation = Explanation::plain(message, at);
    if let Ok(parsed) = Parsed::fenced(source, max_depth) {
        let at = at.and_then(|at| at.offset(source));
        let findings = suspects::find(&parsed.module, source, at);
        Explainer { source, at: at.unwrap_or(parsed.range.start), findings, explanation: &mut explanation }
            .explain(name, message);
        if matches!(name, "TypeError" | "SyntaxError" | "RangeError")
            && explanation.hint.as_deref() != Some(hint::AWAIT)
            // A `JSON.parse` error already quotes the text at fault, which may not be the tool's latest result.
            && !message.contains("; JSON.parse was given \"")
        {
            explanation.tool = explanation.position.and_then(|at| origin::tool_at(&parsed.module, at.offset(source)?));
        }
    }
    explanation
}

/// Methods that throw "not a function" if their first argument is not one.
const TAKE_CALLBACKS: [&str; 12] = [
    "every",
    "filter",
    "find",
    "findIndex",
    "findLast",
    "flatMap",
    "forEach",
    "map",
    "reduce",
    "some",
    "sort",
    "toSorted",
];

/// Functions that certainly exist, and whose calls often enclose the call that failed.
const STANDARD_CALLS: &str = "console.log console.error console.table JSON.stringify JSON.parse Promise.all \
    Object.keys Object.values Object.entries Object.fromEntries Array.from Array.isArray Math.max Math.min Math.round \
    Math.floor Math.abs String Number Boolean parseInt parseFloat store";

struct Explainer<'a> {
    source: &'a str,
    at: usize,
    findings: Findings,
    explanation: &'a mut Explanation,
}

/// What to change in an explanation.
#[derive(Default)]
struct Revision {
    message: Option<String>,
    hint: Option<String>,
    offset: Option<usize>,
}

impl Revision {
    fn at(offset: usize) -> Self {
        Self { offset: Some(offset), ..Self::default() }
    }
}

impl Explainer<'_> {
    fn explain(self, name: &str, message: &str) {
        let revision = match name {
            "TypeError" => self.type_error(message),
            "ReferenceError" => message.strip_suffix(" is not defined").map(|name| self.undefined(name)),
            "SyntaxError" if message.starts_with("invalid redefinition") => self.redeclared(),
            "ToolCallError" => self.call(|callee| callee.root.as_deref() == Some("tools")),
            "SyntaxError" if self.explanation.position.is_none() => self.pattern(),
            "SyntaxError" => self.call(|callee| callee.property.as_deref() == Some("parse")),
            "Uncaught" => self.plain_throw(),
            _ => None,
        };
        let Some(revision) = revision.or_else(|| self.constructed(name)) else { return };
        let Explanation { message, hint, position, .. } = self.explanation;
        *message = revision.message.unwrap_or(std::mem::take(message));
        *hint = revision.hint.or(hint.take());
        *position = revision.offset.map(|offset| Position::of(self.source, offset)).or(*position);
    }

    fn type_error(&self, message: &str) -> Option<Revision> {
        let access = ["cannot read property '", "cannot set property '"]
            .into_iter()
            .find_map(|start| message.strip_prefix(start)?.rsplit_once("' of "));
        match (message, access) {
            ("not a function", _) => self.not_a_function(),
            ("not a constructor", _) => self.not_a_constructor(),
            ("value is not iterable", _) => {
                self.blame(|it| matches!(it, Action::Iterate), |it| format!("{it} is not iterable"))
            }
            ("Cannot convert undefined or null to object", _) => {
                self.blame(|it| matches!(it, Action::Unpack), |it| format!("{it} is undefined or null"))
            }
            ("value has no property", _) => {
                self.blame(|it| matches!(it, Action::Access(None)), |it| format!("{it} is undefined or null"))
            }
            (_, Some(("Symbol.iterator", value))) => {
                self.blame(|it| matches!(it, Action::Iterate), |it| format!("{it} is {value}, which is not iterable"))
            }
            (_, Some((key, value))) => {
                let describe =
                    |it: &str| if it == value { message.to_owned() } else { format!("{message}: {it} is {value}") };
                self.blame(|it| matches!(it, Action::Access(Some(name)) if name == key), describe)
                    .or_else(|| self.blame(|it| matches!(it, Action::Access(None)), describe))
            }
            _ => {
                let name = message.strip_prefix('\'')?.strip_suffix("' is read-only")?;
                let is_variable =
                    self.findings.variables.contains_key(name) && !self.line().contains(&format!(".{name}"));
                self.assignment(name, hint::CONSTANT).filter(|_| is_variable)
            }
        }
    }

    /// Finds the operations at the error's position whose action is `wanted`, and names their operands in a message.
    fn blame(&self, wanted: impl Fn(&Action) -> bool, describe: impl Fn(&str) -> String) -> Option<Revision> {
        let suspects: Vec<_> = self.findings.suspects.iter().filter(|it| wanted(&it.action)).collect();
        let subjects: Vec<_> = suspects.iter().map(|it| &it.subject).collect();
        let parts = if suspects.iter().any(|it| it.has_parts) { " or a part of it" } else { "" };
        Some(Revision {
            offset: Some(suspects.first()?.offset),
            message: Some(describe(&(self.either(&subjects) + parts))),
            hint: self.hint_for(&subjects).map(String::from),
        })
    }

    fn not_a_constructor(&self) -> Option<Revision> {
        let describe = |it: &str| match it {
            "Promise" => "new Promise needs a function, such as (resolve, reject) => …".to_owned(),
            _ => format!("{it} is not a constructor"),
        };
        self.blame(|it| matches!(it, Action::Construct), describe)
    }

    fn not_a_function(&self) -> Option<Revision> {
        let calls = || self.findings.suspects.iter().filter(|it| matches!(it.action, Action::Call(_)));
        let mut suspects: Vec<&Suspect> = calls().filter(|it| !self.is_function(&it.subject)).collect();
        if suspects.is_empty() {
            if let Some(revision) = self.not_a_constructor() {
                return Some(revision);
            }
            suspects = calls().collect();
        }
        let first = suspects.first()?;
        let mut subjects = Vec::new();
        for Suspect { action, subject, .. } in &suspects {
            subjects.push(subject);
            if let Action::Call(Some(argument)) = action
                && subject.property.as_deref().is_some_and(|method| TAKE_CALLBACKS.contains(&method))
                && !self.is_function(argument)
            {
                subjects.push(argument);
            }
        }
        let for_method = subjects
            .iter()
            .find_map(|it| hint::for_nested_tool(self.text(it)).or(hint::for_method(it.property.as_deref()?)));
        let hint = self.hint_for(&subjects);
        Some(Revision {
            message: Some(format!("{} is not a function", self.either(&subjects))),
            hint: hint.or(for_method).map(String::from),
            offset: Some(first.offset),
        })
    }

    fn undefined(&self, name: &str) -> Revision {
        let after = self.source[self.at..].strip_prefix(name).map(str::trim_start);
        let misspelt = nearest(name, self.findings.variables.keys().map(String::as_str).chain(["tools", "console"]));
        let misspelt = misspelt.filter(|_| name.len() > 2);
        let hint = if let Some(hint) = hint::for_hyphenated_tool(self.source, name) {
            hint
        } else if let Some(module) = after.filter(|_| name == "require").and_then(|it| it.split(['"', '\'']).nth(1)) {
            hint::for_module(module).to_owned()
        } else if self.findings.variables.contains_key(name) {
            "It is declared in another block.".to_owned()
        } else if let Some(revision) = self.assignment(name, hint::for_undeclared(self.source)) {
            return revision;
        } else if let Some(hint) = hint::for_language(self.line().trim()).or(hint::for_undefined(name)) {
            hint.to_owned()
        } else if let Some(meant) = misspelt {
            format!("Did you mean {meant}?")
        } else if name.starts_with(char::is_uppercase) {
            // A capitalised name is probably a class that this runtime lacks, and no hint would help.
            return Revision::default();
        } else if after.is_some_and(|it| it.starts_with('(')) {
            format!("If it is a tool, call tools.{name}(…).")
        } else {
            hint::FRESH_RUN.to_owned()
        };
        Revision { hint: Some(hint), ..Revision::default() }
    }

    /// Places the error at the last assignment to `name` before the reported position, or else at the first one.
    fn assignment(&self, name: &str, hint: &str) -> Option<Revision> {
        let offsets = || self.findings.assigned.iter().filter(|it| it.0 == name).map(|it| it.1);
        let offset = offsets().filter(|&offset| offset <= self.at).max().or_else(|| offsets().min())?;
        Some(Revision { message: None, hint: Some(hint.to_owned()), offset: Some(offset) })
    }

    /// A thrown value that is not an `Error` has no stack. If only one `throw` can be its source, that is its position.
    fn plain_throw(&self) -> Option<Revision> {
        let [offset] = self.findings.plain_throws[..] else { return None };
        (!self.source.contains("reject") && !self.source.contains("Promise(")).then(|| Revision::at(offset))
    }

    /// QuickJS does not name a redeclared variable, but its position is at the name or at the token after it.
    fn redeclared(&self) -> Option<Revision> {
        let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
        let word_at = |start: usize| self.source[start..].split(|c| !is_part(c)).next().map(|word| (start, word));
        let before = self.source[..self.at].trim_end().trim_end_matches(is_part).len();
        let (offset, name) = [self.at, before]
            .into_iter()
            .filter_map(word_at)
            .find(|(_, word)| self.findings.variables.contains_key(*word))?;
        Some(Revision { message: Some(format!("{name} is already declared")), hint: None, offset: Some(offset) })
    }

    fn pattern(&self) -> Option<Revision> {
        let patterns = &self.findings.patterns;
        let foreign = patterns.iter().find_map(|it| Some((it.start, hint::for_pattern(&self.source[it.clone()])?)));
        match (foreign, &patterns[..]) {
            (Some((offset, hint)), _) => Some(Revision { hint: Some(hint.to_owned()), ..Revision::at(offset) }),
            (None, [only]) => Some(Revision::at(only.start)),
            _ => None,
        }
    }

    fn call(&self, wanted: impl Fn(&Operand) -> bool) -> Option<Revision> {
        let is_wanted = |it: &&Suspect| matches!(it.action, Action::Call(_)) && wanted(&it.subject);
        Some(Revision::at(self.findings.suspects.iter().find(is_wanted)?.offset))
    }

    /// Places an error that the program constructed at its `new`.
    fn constructed(&self, name: &str) -> Option<Revision> {
        let is_error = |it: &&Suspect| {
            let class = self.text(&it.subject);
            matches!(it.action, Action::Construct) && (class == name || class.ends_with("Error"))
        };
        let is_made_by_engine = matches!(name, "TypeError" | "ReferenceError" | "RangeError" | "SyntaxError");
        let suspect = self.findings.suspects.iter().find(is_error)?;
        (!is_made_by_engine || self.text(&suspect.subject) == name).then(|| Revision::at(suspect.offset))
    }

    fn origin(&self, operand: &Operand) -> Option<Source> {
        operand.source.or_else(|| self.findings.variables.get(operand.root.as_ref()?).copied())
    }

    fn is_function(&self, operand: &Operand) -> bool {
        let text = self.text(operand);
        match operand.property {
            None if matches!(self.origin(operand), Some(Source::Function | Source::AsyncFunction)) => true,
            _ if self.origin(operand).is_some() => false,
            _ if text.starts_with("tools.") => text.trim_end_matches(".raw").matches('.').count() == 1,
            _ => STANDARD_CALLS.split_whitespace().any(|call| call == text),
        }
    }

    fn hint_for(&self, subjects: &[&Operand]) -> Option<&'static str> {
        subjects.iter().any(|it| self.origin(it) == Some(Source::Promise)).then_some(hint::AWAIT)
    }

    /// Names the operands for a message, as `a` or as `a or b`.
    fn either(&self, subjects: &[&Operand]) -> String {
        subjects.iter().take(3).map(|it| shorten(self.text(it))).collect::<Vec<_>>().join(" or ")
    }

    fn text(&self, operand: &Operand) -> &str {
        &self.source[operand.range.clone()]
    }

    fn line(&self) -> &str {
        let start = self.source[..self.at].rfind('\n').map_or(0, |end| end + 1);
        self.source[start..].lines().next().unwrap_or_default()
    }
}

/// An expression on one line. A long one loses its middle, because its last name says most about the error.
fn shorten(expression: &str) -> String {
    const END: usize = 30;
    let line: String = expression.lines().map(str::trim).collect();
    if line.len() <= 2 * END + 1 {
        return line;
    }
    format!("{}{}", clip(&line, END), &line[line.ceil_char_boundary(line.len() - END)..])
}
