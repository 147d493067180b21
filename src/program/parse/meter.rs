//! A lexer that ends the input when the parser goes too deep or backtracks too much.
//!
//! Every recursion and every retry in the parser asks for a token, so measuring here covers each construct of the
//! grammar without a second, approximate reading of the source.

use swc_common::{BytePos, Span};
use swc_ecma_ast::EsVersion;
use swc_ecma_parser::error::Error;
use swc_ecma_parser::input::Tokens;
use swc_ecma_parser::unstable::{Token, TokenAndSpan, TokenFlags, TokenValue};
use swc_ecma_parser::{Context, Lexer, SyntaxFlags};

use super::height::{self, Height};

/// Well above what a level of any construct takes, so that the exact count in `survey` decides.
const STACK_PER_LEVEL: usize = if cfg!(debug_assertions) { 128 << 10 } else { 32 << 10 };
const MAX_STACK: usize = 128 << 20;
/// The parser builds chains such as `a + b + c` in a loop, but recurses to clone or drop one.
const MAX_HEIGHT: u32 = 50_000;
/// How often the parser may read the source, beyond `FREE_BYTES`.
const MAX_PASSES: usize = 8;
const FREE_BYTES: usize = 1 << 20;

/// What the source has too much of.
#[derive(Clone, Copy, Debug)]
pub(super) enum Excess {
    Nesting,
    Operators,
    Backtracking,
}

#[derive(Clone)]
pub(super) struct Meter<'a> {
    lexer: Lexer<'a>,
    stack_start: usize,
    max_stack: usize,
    bytes_left: usize,
    /// The depths of the stack at the colons that may still be open, ascending.
    colons: Vec<usize>,
    max_depth: usize,
    end: BytePos,
    height: Height,
    pub excess: Option<(Excess, BytePos)>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(lexer: Lexer<'a>, max_depth: usize) -> Self {
        let length = (lexer.end_pos() - lexer.start_pos()).0 as usize;
        let max_depth = max_depth.saturating_add(8);
        Self {
            stack_start: stack_address(),
            max_stack: max_depth.saturating_mul(STACK_PER_LEVEL).min(MAX_STACK),
            bytes_left: FREE_BYTES + MAX_PASSES * length,
            colons: Vec::new(),
            max_depth,
            end: lexer.start_pos(),
            height: Height::default(),
            excess: None,
            lexer,
        }
    }

    #[inline]
    fn measure(&mut self, token: TokenAndSpan) -> TokenAndSpan {
        let read = token.span.hi.0.saturating_sub(self.end.0).max(1);
        self.bytes_left = self.bytes_left.saturating_sub(read as usize);
        self.end = token.span.hi;
        let stack = self.stack_start.abs_diff(stack_address());
        if token.token == Token::Colon {
            // SWC copies what is in `(…):` to try it as parameters.
            self.bytes_left = self.bytes_left.saturating_sub(self.height.closed_bytes());
            // A label takes little stack, but SWC compares it with each label around it.
            self.colons.truncate(self.colons.partition_point(|&outer| outer < stack));
            self.colons.push(stack);
        }
        let height = self.height.after(token);
        let levels = self.height.open_brackets().max(self.colons.len() / 2);
        let excess = if stack > self.max_stack || levels > self.max_depth {
            Excess::Nesting
        } else if height > MAX_HEIGHT {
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
    type Checkpoint = (<Lexer<'a> as Tokens>::Checkpoint, BytePos, height::Checkpoint);

    fn checkpoint_save(&self) -> Self::Checkpoint {
        (self.lexer.checkpoint_save(), self.end, self.height.save())
    }

    fn checkpoint_load(&mut self, (checkpoint, end, height): Self::Checkpoint) {
        self.end = end;
        self.height.restore(height);
        self.lexer.checkpoint_load(checkpoint);
    }

    fn try_load_lookahead(&mut self, (checkpoint, end, _): Self::Checkpoint) -> bool {
        // This skips ahead within a probe that builds no tree and is undone afterwards.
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
