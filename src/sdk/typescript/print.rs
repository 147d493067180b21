//! Writes tools and their types as TypeScript.

use std::collections::BTreeMap;

use super::{
    names,
    types::{ARGUMENTS, Field, NULL, OBJECT, RESULT, Type, TypeId, Types, UNKNOWN},
};
use crate::sdk::prose::{comment, join, key};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::sdk) enum Style {
    /// For a model: the fewest tokens that still read easily. It declares `tools`.
    Compact,
    /// For an editor: indented, with JSDoc comments. It declares `Tools` in the namespace `ptc`.
    Declarations,
}

/// One tool.
pub(in crate::sdk) struct Member<'a> {
    pub(in crate::sdk) name: &'a str,
    /// The description, after [tidy](crate::sdk::prose::tidy) has cleaned it.
    pub(in crate::sdk) description: String,
    /// The types of the arguments and the result, unless only the name is shown.
    pub(in crate::sdk) types: Option<(TypeId, TypeId)>,
    /// A trailing comment that says what was left out, such as `// abridged`, or an empty string.
    pub(in crate::sdk) marker: &'static str,
}

/// The declarations of `members` and of the types that they share.
pub(in crate::sdk) fn print(types: &Types, members: &[Member], style: Style) -> String {
    let signatures = members.iter().filter_map(|member| member.types);
    let roots: Vec<_> = signatures.flat_map(|(input, output)| [(input, ARGUMENTS), (output, RESULT)]).collect();
    let printer = Printer { types, names: names::choose(types, &roots), style };
    let shared: String = printer.names.iter().map(|(&id, name)| printer.declaration(id, name)).collect();
    let members: String = members.iter().map(|member| printer.member(member)).collect();
    match style {
        Style::Compact => format!("{shared}declare const tools:{{\n{members}}}\n"),
        Style::Declarations => {
            let contents = format!("{shared}interface Tools {{\n{}}}\n", indent(&members));
            format!("declare namespace ptc {{\n{}}}\n", indent(&contents))
        }
    }
}

struct Printer<'a> {
    types: &'a Types,
    names: BTreeMap<TypeId, String>,
    style: Style,
}

/// A type as text, and its comment, which is printed once the enclosing line is complete.
#[derive(Default)]
struct Piece {
    code: String,
    note: String,
    /// Whether the type is a union or an intersection, and so needs parentheses as an operand.
    is_compound: bool,
}

impl Piece {
    fn of(code: impl Into<String>) -> Self {
        Self { code: code.into(), ..Self::default() }
    }

    fn operand(self) -> Self {
        if self.is_compound { self.between("(", ")") } else { self }
    }

    fn between(self, before: &str, after: &str) -> Self {
        let before = if self.code.starts_with('\n') { before.trim_end() } else { before };
        Self { code: format!("{before}{}{after}", self.code), note: self.note, is_compound: false }
    }
}

impl Printer<'_> {
    fn declaration(&self, id: TypeId, name: &str) -> String {
        let body = match self.types.get(id) {
            Type::Keyword(_) => Piece::of("number"),
            Type::Alias(alias) => self.piece(self.types.resolve(*alias).1),
            _ => self.spell_out(id),
        };
        self.line(body.between(&format!("type {name}{}", self.pick("=", " = ")), self.pick("", ";")))
    }

    fn member(&self, member: &Member) -> String {
        let name = key(member.name);
        let Some((input, output)) = member.types else {
            return self.line(Piece { note: member.description.clone(), ..Piece::of(name) });
        };
        let (arguments, result) = (self.piece(input), self.piece(output));
        let mut note = join(&member.description, &arguments.note);
        if !result.note.is_empty() {
            note = join(&note, &format!("Returns: {}", result.note));
        }
        let colon = self.pick(":", ": ");
        let parameter = match self.types.facts(input).accepts_empty_object {
            true if self.style == Style::Compact && arguments.code == "{}" => String::new(),
            true => format!("args?{colon}{}", arguments.code),
            false => format!("args{colon}{}", arguments.code),
        };
        let (comment, end, marker) = (self.comment(&note), self.pick("", ";"), member.marker);
        format!("{comment}{name}({parameter}){colon}Promise<{}>{end}{marker}\n", result.code)
    }

    fn piece(&self, id: TypeId) -> Piece {
        self.names.get(&id).map_or_else(|| self.spell_out(id), Piece::of)
    }

    fn spell_out(&self, id: TypeId) -> Piece {
        match self.types.get(id) {
            // TypeScript allows no property access on the type `object`.
            _ if id == OBJECT => Piece::of(self.pick("object", "Record<string, unknown>")),
            Type::Keyword(keyword) => Piece::of(*keyword),
            Type::Literal(json) => Piece::of(json),
            Type::Alias(_) => unreachable!("every alias has a name"),
            Type::Named { ty, .. } => self.piece(*ty),
            Type::Noted { ty, note } => {
                let piece = self.piece(*ty);
                Piece { note: join(note, &piece.note), ..piece }
            }
            Type::Array(item) => {
                let mut array = self.piece(*item).operand().between("", "[]");
                if !array.note.is_empty() {
                    array.note.insert_str(0, "each: ");
                }
                array
            }
            Type::Tuple { items, required, rest } => self.tuple(items, *required, *rest),
            Type::Object { fields, rest } => self.object(fields, *rest),
            Type::Union(members) => self.union(members),
            Type::Intersection(parts) => self.chain(parts.iter().map(|&part| self.piece(part).operand()), "&"),
        }
    }

    fn union(&self, members: &[TypeId]) -> Piece {
        let pieces = members.iter().map(|&member| self.piece(member));
        if members.iter().filter(|&&member| member != NULL).count() == 1 {
            return self.chain(pieces, "|");
        }
        let pieces: Vec<Piece> = pieces.collect();
        if pieces.iter().all(|piece| piece.note.is_empty()) {
            return self.chain(pieces.into_iter(), "|");
        }
        // Each member gets its own line, for its comment. A nested union may start with `|`, so it gets parentheses.
        let lines = pieces.into_iter().map(|piece| self.line(piece.operand().between(self.pick("|", "| "), "")));
        let block = self.block(lines.collect());
        // The compact style keeps the final newline, because its last line may end in a `//` comment.
        let code = if self.style == Style::Compact { &block } else { block.trim_end() };
        Piece { is_compound: true, ..Piece::of(code) }
    }

    /// Joins `pieces` with an operator, and their notes into one.
    fn chain(&self, pieces: impl Iterator<Item = Piece>, operator: &str) -> Piece {
        let space = self.pick("", " ");
        let (mut codes, mut notes) = (Vec::new(), Vec::new());
        for piece in pieces {
            let piece = if piece.code.starts_with('\n') { piece.operand() } else { piece };
            codes.push(piece.code);
            notes.extend(Some(piece.note).filter(|note| !note.is_empty()));
        }
        Piece { code: codes.join(&format!("{space}{operator}{space}")), note: notes.join("; "), is_compound: true }
    }

    fn tuple(&self, items: &[TypeId], required: usize, rest: Option<TypeId>) -> Piece {
        let items = items.iter().enumerate().map(|(position, &item)| match self.piece(item) {
            piece if position < required => piece,
            piece => piece.operand().between("", "?"),
        });
        let items: Vec<Piece> = items.chain(rest.map(|rest| self.piece(rest).operand().between("...", "[]"))).collect();
        Piece::of(if items.iter().all(|item| item.note.is_empty()) {
            format!("[{}]", items.into_iter().map(|item| item.code).collect::<Vec<_>>().join(self.pick(",", ", ")))
        } else {
            format!("[{}]", self.block(items.into_iter().map(|item| self.line(item.between("", ","))).collect()))
        })
    }

    fn object(&self, fields: &[Field], rest: Option<TypeId>) -> Piece {
        let (colon, end) = (self.pick(":", ": "), self.pick("", ";"));
        let named = fields.iter().map(|field| {
            let optional = if field.required { "" } else { "?" };
            self.piece(field.ty).between(&format!("{}{optional}{colon}", key(&field.name)), end)
        });
        let others = rest.map(|rest| {
            // TypeScript requires named fields to fit the index signature too, but JSON Schema does not.
            let widened = if fields.is_empty() || rest == UNKNOWN { end } else { self.pick("", " | unknown;") };
            self.piece(rest).between(self.pick("[k:string]:", "[key: string]: "), widened)
        });
        let members = named.chain(others);
        if self.style == Style::Declarations {
            return Piece::of(format!("{{{}}}", self.block(members.map(|member| self.line(member)).collect())));
        }
        // Members without a comment share a line.
        let mut code = String::from("{");
        for member in members {
            if member.note.is_empty() {
                code.push_str(if code.ends_with(['{', '\n']) { "" } else { "," });
                code.push_str(&member.code);
            } else {
                code.push_str(if code.ends_with('\n') { "" } else { "\n" });
                code.push_str(&self.line(member));
            }
        }
        Piece::of(code + "}")
    }

    /// `piece` on lines of its own, with its note beside or above it.
    fn line(&self, Piece { code, note, .. }: Piece) -> String {
        if self.style == Style::Compact && !note.is_empty() && !note.contains('\n') && !code.contains('\n') {
            format!("{code} // {note}\n")
        } else {
            format!("{}{}\n", self.comment(&note), code.trim_end())
        }
    }

    fn comment(&self, note: &str) -> String {
        if self.style == Style::Compact || note.is_empty() {
            return comment(note);
        }
        // Escape `*/`, which would end the comment, and `@ts-` directives, which TypeScript obeys in any comment.
        let note = note.replace("*/", "*\\/").replace("@ts-", "\\@ts-");
        if note.contains('\n') {
            format!("/**\n * {}\n */\n", note.replace("\n", "\n * "))
        } else {
            format!("/** {note} */\n")
        }
    }

    /// Starts `lines` on a new line, and indents them in the style for editors.
    fn block(&self, lines: String) -> String {
        match self.style {
            _ if lines.is_empty() => lines,
            Style::Compact => format!("\n{lines}"),
            Style::Declarations => format!("\n{}", indent(&lines)),
        }
    }

    fn pick(&self, compact: &'static str, declarations: &'static str) -> &'static str {
        if self.style == Style::Compact { compact } else { declarations }
    }
}

fn indent(lines: &str) -> String {
    lines.split_inclusive('\n').flat_map(|line| ["  ", line]).collect()
}
