//! Parses a source into a tree that is shallow enough to walk, or reports a syntax error.

mod fence;
mod meter;
mod names;
mod survey;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use swc_common::{BytePos, GLOBALS, Globals, Mark, Spanned};
use swc_ecma_ast::{EsVersion, ExprStmt, Module, Stmt};
use swc_ecma_parser::error::{Error, SyntaxError};
use swc_ecma_parser::unstable::Token;
use swc_ecma_parser::{Lexer, PResult, Parser, StringInput, Syntax, TsSyntax};
use swc_ecma_transforms_base::resolver;
use swc_ecma_visit::VisitMutWith;

use self::meter::Meter;
pub(super) use self::names::Survey;
use super::tree::{byte_pos, offset};
use super::{fault::Fault, hint};
use crate::text::clip;

/// The stack that parsing needs. Ordinary programs touch little of it.
pub(crate) const STACK_BYTES: usize = 256 << 20;

/// A tree within the nesting limit, with the text that its spans point into.
pub(super) struct Parsed<'a> {
    pub text: &'a str,
    /// The part of `text` that is code.
    pub range: Range<usize>,
    pub module: Module,
    pub survey: Survey,
}

impl<'a> Parsed<'a> {
    /// Parses a source as a model sends it, perhaps inside a Markdown fence.
    pub(super) fn fenced(source: &'a str, max_depth: usize) -> Result<Self, Fault> {
        Self::new(source, fence::code_range(source)?, max_depth)
    }

    pub(super) fn new(text: &'a str, range: Range<usize>, max_depth: usize) -> Result<Self, Fault> {
        if range.end > i32::MAX as usize {
            return Err(Fault::limit("the source is larger than 2 GiB", 0));
        }
        let input = Input { text, range: range.clone(), max_depth };
        let mut module = input.parse(Parser::parse_module).or_else(|fault| input.unnamed_function().ok_or(fault))?;
        let mut survey = Survey::of(&module, text, max_depth)?;
        // SWC's resolver tells apart variables that share a name. It is as slow as the parse, and seldom needed.
        if survey.is_ambiguous() {
            GLOBALS.set(&Globals::new(), || module.visit_mut_with(&mut resolver(Mark::new(), Mark::new(), true)));
            survey = Survey::of(&module, text, max_depth)?;
        }
        Ok(Self { text, range, module, survey })
    }
}

struct Input<'a> {
    text: &'a str,
    range: Range<usize>,
    max_depth: usize,
}

impl<'a> Input<'a> {
    fn parse<T>(&self, goal: fn(&mut Parser<Meter<'a>>) -> PResult<T>) -> Result<T, Fault> {
        let Range { start, end } = self.range;
        let syntax = Syntax::Typescript(TsSyntax { decorators: true, ..TsSyntax::default() });
        let input = StringInput::new(&self.text[start..end], byte_pos(start), byte_pos(end));
        let lexer = Lexer::new(syntax, EsVersion::latest(), input, None);
        let mut parser = Parser::new_from(Meter::new(lexer, self.max_depth));
        // SWC panics on a few broken inputs, such as `enum A { B "`. The error is reported at the last token it read.
        let result = catch_unwind(AssertUnwindSafe(|| goal(&mut parser)))
            .unwrap_or_else(|_| Err(Error::new(parser.input().prev_span, SyntaxError::TS1109)));
        if let Some((excess, at)) = parser.input().iter.excess {
            return Err(excess.fault(self.max_depth, offset(at)));
        }
        let mut errors = parser.take_errors();
        errors.retain(|error| *error.kind() != SyntaxError::ReturnNotAllowed);
        let tree = result.map_err(|fatal| errors.insert(0, fatal)).ok();
        let Some(first) = errors.iter().min_by_key(|error| error.span().lo) else {
            return tree.ok_or_else(|| Fault::syntax("the program could not be parsed", None));
        };
        // If a program is cut off, SWC's first error may blame the unfinished declaration. Prefer its last error.
        let is_on_last_line = !self.text[self.token_start(first.span().lo)..end].contains('\n');
        let last = errors.iter().max_by_key(|error| error.span().lo).map(|last| self.describe(last));
        let first = self.describe(first);
        Err(last
            .filter(|last| is_on_last_line && first.hint.is_none() && last.hint == Some(hint::CUT_OFF))
            .unwrap_or(first))
    }

    /// Parses a source that is one function without a name, such as `async function () {}`, which is no valid statement.
    fn unnamed_function(&self) -> Option<Module> {
        let function = self.parse(|parser| {
            if !matches!(parser.input().cur(), Token::Async | Token::Function) {
                return Ok(None);
            }
            parser.allow_module_syntax();
            let expr = parser.parse_expr()?;
            parser.input_mut().eat(Token::Semi);
            Ok((expr.is_fn_expr() && parser.input().cur() == Token::Eof).then_some(expr))
        });
        let expr = function.ok()??;
        let span = expr.span();
        Some(Module { span, body: vec![Stmt::Expr(ExprStmt { span, expr }).into()], shebang: None })
    }

    fn describe(&self, error: &Error) -> Fault {
        if let SyntaxError::WithLabel { inner, .. } = error.kind() {
            return self.describe(inner);
        }
        let at = self.token_start(error.span().lo);
        let rest = &self.text[at..self.range.end];
        let found = || format!("`{}`", clip(first_token(rest), 40));
        let is_cut_off = rest.is_empty()
            || match error.kind() {
                SyntaxError::Eof | SyntaxError::UnterminatedTpl | SyntaxError::UnterminatedBlockComment => true,
                SyntaxError::UnterminatedStrLit | SyntaxError::UnterminatedRegExp => !rest.contains('\n'),
                SyntaxError::Expected(_, got) | SyntaxError::Unexpected { got, .. } => got.contains("eof>"),
                _ => false,
            };
        let message = match error.kind() {
            SyntaxError::Expected(wanted, _) if is_cut_off => format!("expected `{wanted}`, but the program ends"),
            SyntaxError::Expected(wanted, _) => format!("expected `{wanted}`, found {}", found()),
            SyntaxError::Eof => "unexpected end of the program".to_owned(),
            _ if rest.is_empty() => "unexpected end of the program".to_owned(),
            // SWC's messages here list every possible token or suggest a semicolon. Name only the token found.
            SyntaxError::Unexpected { .. }
            | SyntaxError::ExpectedSemiForExprStmt { .. }
            | SyntaxError::TS1005
            | SyntaxError::TS1109 => format!("unexpected {}", found()),
            other => clip(&other.msg(), 200).into_owned(),
        };
        let hint = hint::for_syntax(&self.text[self.range.clone()], at - self.range.start, error.kind());
        Fault::syntax(message, Some(at)).with_hint(hint.or(is_cut_off.then_some(hint::CUT_OFF)))
    }

    fn token_start(&self, at: BytePos) -> usize {
        self.text.floor_char_boundary(offset(at).clamp(self.range.start, self.range.end))
    }
}

/// The first word of `text`, or else its first character.
fn first_token(text: &str) -> &str {
    let is_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '$');
    let Some(first) = text.chars().next() else { return text };
    let length = if is_word(first) { text.find(|c| !is_word(c)).unwrap_or(text.len()) } else { first.len_utf8() };
    &text[..length]
}
