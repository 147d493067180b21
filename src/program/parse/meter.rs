//! A lexer that stops the parser before it overflows the stack or takes far longer than the source's size warrants.
//!
//! SWC has no limits of its own. It asks for a token in every recursion and every retry, so measuring at each token
//! covers the whole grammar. This file is the reason for SWC's `unstable` feature.

use swc_common::{BytePos, Span};
use swc_ecma_ast::EsVersion;
use swc_ecma_parser::error::Error;
use swc_ecma_parser::input::Tokens;
use swc_ecma_parser::unstable::{Token, TokenAndSpan, TokenFlags, TokenValue};
use swc_ecma_parser::{Context, Lexer, SyntaxFlags};

use crate::program::{fault::Fault, hint};

/// The stack allowed for each level of nesting. It is generous, so that a source near the nesting limit is judged by
/// the exact count in `survey.rs` and not by this estimate.
const STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 128 << 10 } else { 32 << 10 };
const MAX_STACK: usize = 128 << 20;
/// The most `else` branches in a source, because SWC takes quadratic time over a chain of `else if`.
const MAX_ELSES: usize = 12_500;
/// The most operators in a `(…)` before a `:`. SWC copies such an expression to try it as an arrow function's
/// parameters, and the copying recurses along chains such as `a + b + c`.
const MAX_COPIED_OPERATORS: usize = 50_000;
/// The parser may read the source this many times, and `FREE_BYTES` more.
const MAX_PASSES: usize = 8;
const FREE_BYTES: usize = 1 << 20;

/// What the source has too much of.
#[derive(Clone, Copy, Debug)]
pub(super) enum Excess {
    Nesting,
    Operators,
    Backtracking,
}

impl Excess {
    pub(super) fn fault(self, max_depth: usize, at: usize) -> Fault {
        let message = match self {
            Self::Nesting => format!("the source is nested more than {max_depth} levels deep"),
            Self::Operators => "the source chains too many operators".to_owned(),
            Self::Backtracking => "the source nests too many ambiguous `(` or `<` to be parsed".to_owned(),
        };
        Fault::limit(message, at).with_hint(hint::SPLIT_UP)
    }
}

#[derive(Clone)]
pub(super) struct Meter<'a> {
    lexer: Lexer<'a>,
    max_depth: usize,
    stack_start: usize,
    bytes_left: usize,
    /// The end of the last token, which moves back when the parser retries.
    end: BytePos,
    counts: Counts,
    pub excess: Option<(Excess, BytePos)>,
}

/// Counts of the tokens read so far. Each token counts once, however often the parser reads it.
#[derive(Clone, Default)]
struct Counts {
    end: BytePos,
    elses: usize,
    operators: usize,
    /// The value of `operators` at each `(` that is still open.
    open: Vec<usize>,
    /// If the last token was `)`, the number of operators since its `(`.
    enclosed: usize,
    /// The depth of the stack at each `:` that may enclose the current token, ascending. This counts nested labels.
    colons: Vec<usize>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(lexer: Lexer<'a>, max_depth: usize) -> Self {
        let bytes_left = FREE_BYTES + MAX_PASSES * (lexer.end_pos() - lexer.start_pos()).0 as usize;
        let (max_depth, end, counts) = (max_depth.saturating_add(8), lexer.start_pos(), Counts::default());
        Self { lexer, max_depth, stack_start: stack_address(), bytes_left, end, counts, excess: None }
    }

    #[inline]
    fn measure(&mut self, token: TokenAndSpan) -> TokenAndSpan {
        let stack = self.stack_start.abs_diff(stack_address());
        let copied = self.counts.add(token, stack);
        let read = token.span.hi.0.saturating_sub(self.end.0).max(1) as usize;
        (self.bytes_left, self.end) = (self.bytes_left.saturating_sub(read + copied), token.span.hi);
        // Nested labels take little stack, but SWC compares each with all those around it, so they are counted too.
        let excess = if stack > self.max_depth.saturating_mul(STACK_PER_LEVEL).min(MAX_STACK)
            || self.counts.colons.len() / 2 > self.max_depth
        {
            Excess::Nesting
        } else if copied > MAX_COPIED_OPERATORS || self.counts.elses > MAX_ELSES {
            Excess::Operators
        } else if self.bytes_left == 0 {
            Excess::Backtracking
        } else {
            return token;
        };
        self.excess.get_or_insert((excess, token.span.lo));
        token
    }
}

impl Counts {
    /// Gives the number of operators that SWC may copy because of `token`.
    #[inline]
    fn add(&mut self, token: TokenAndSpan, stack: usize) -> usize {
        if token.span.hi <= self.end {
            return 0;
        }
        self.end = token.span.hi;
        let enclosed = std::mem::take(&mut self.enclosed);
        match token.token {
            Token::Colon => {
                self.colons.truncate(self.colons.partition_point(|&outer| outer < stack));
                self.colons.push(stack);
                return enclosed;
            }
            Token::LParen => self.open.push(self.operators),
            Token::Else => self.elses += 1,
            Token::Ident | Token::Num | Token::Str | Token::Comma | Token::Semi | Token::LBrace | Token::RBrace => {}
            other => {
                self.operators += 1;
                if other == Token::RParen {
                    self.enclosed = self.open.pop().map_or(0, |before| self.operators - before);
                }
            }
        }
        0
    }
}

#[inline(always)]
fn stack_address() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

/// Passes methods on to the lexer.
macro_rules! forward {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty)*) -> $result:ty;)*) => {
        $(#[inline] fn $name(&self $(, $argument: $type)*) -> $result { Tokens::$name(&self.lexer $(, $argument)*) })*
    };
    ($(fn $name:ident(&mut self $(, $argument:ident: $type:ty)*) $(-> $result:ty)?;)*) => {
        $(#[inline] fn $name(&mut self $(, $argument: $type)*) $(-> $result)? {
            Tokens::$name(&mut self.lexer $(, $argument)*)
        })*
    };
}

impl<'a> Tokens for Meter<'a> {
    type Checkpoint = (<Lexer<'a> as Tokens>::Checkpoint, BytePos);

    fn checkpoint_save(&self) -> Self::Checkpoint {
        (self.lexer.checkpoint_save(), self.end)
    }

    fn checkpoint_load(&mut self, (checkpoint, end): Self::Checkpoint) {
        self.end = end;
        self.lexer.checkpoint_load(checkpoint);
    }

    fn try_load_lookahead(&mut self, (checkpoint, end): Self::Checkpoint) -> bool {
        self.end = end;
        self.lexer.try_load_lookahead(checkpoint)
    }

    #[inline]
    fn next_token(&mut self) -> TokenAndSpan {
        if self.excess.is_some() {
            return TokenAndSpan::new(Token::Eof, Span::new(self.end_pos(), self.end_pos()), true);
        }
        let token = self.lexer.next_token();
        self.measure(token)
    }

    fn rescan_template_token(&mut self, start: BytePos, start_with_back_tick: bool) -> TokenAndSpan {
        let token = self.lexer.rescan_template_token(start, start_with_back_tick);
        self.measure(token)
    }

    forward! {
        fn ctx(&self) -> Context;
        fn syntax(&self) -> SyntaxFlags;
        fn target(&self) -> EsVersion;
        fn read_string(&self, span: Span) -> &str;
        fn start_pos(&self) -> BytePos;
        fn end_pos(&self) -> BytePos;
        fn has_errors(&self) -> bool;
        fn diagnostic_checkpoint_save(&self) -> (usize, usize);
        fn token_flags(&self) -> TokenFlags;
        fn clone_token_value(&self) -> Option<TokenValue>;
        fn get_token_value(&self) -> Option<&TokenValue>;
    }

    forward! {
        fn set_ctx(&mut self, context: Context);
        fn ctx_mut(&mut self) -> &mut Context;
        fn set_expr_allowed(&mut self, allow: bool);
        fn set_next_regexp(&mut self, start: Option<BytePos>);

        fn add_error(&mut self, error: Error);
        fn add_module_mode_error(&mut self, error: Error);
        fn take_errors(&mut self) -> Vec<Error>;
        fn diagnostic_checkpoint_load(&mut self, checkpoint: (usize, usize));
        fn take_script_module_errors(&mut self) -> Vec<Error>;
        fn swap_defer_comments(&mut self, defer: bool) -> Option<bool>;
        fn update_token_flags(&mut self, update: impl FnOnce(&mut TokenFlags));
        fn take_token_value(&mut self) -> Option<TokenValue>;
        fn set_token_value(&mut self, value: Option<TokenValue>);
        fn first_token(&mut self) -> TokenAndSpan;
        fn rescan_type_gt(&mut self, span: Span) -> TokenAndSpan;
        fn scan_jsx_token(&mut self) -> TokenAndSpan;
        fn scan_jsx_open_el_terminal_token(&mut self) -> TokenAndSpan;
        fn rescan_jsx_open_el_terminal_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn rescan_jsx_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn scan_jsx_identifier(&mut self, start: BytePos) -> TokenAndSpan;
        fn scan_jsx_attribute_value(&mut self) -> TokenAndSpan;
    }
}
