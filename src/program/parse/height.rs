//! An upper bound, from tokens alone, on how tall the chains in the parser's tree are.

use swc_ecma_parser::unstable::{Token, TokenAndSpan};

#[derive(Clone, Default)]
pub(super) struct Height {
    state: State,
    /// Each group as it was when a bracket in it opened. Closing removes none, so that the parser can backtrack.
    suspended: Vec<Group>,
}

#[derive(Clone, Copy, Default)]
struct State {
    group: Group,
    /// Each `else` may be a link, even after a `;`, and counts more: SWC takes quadratic time over their chains.
    elses: u32,
    is_after_operand: bool,
    /// The length of the parentheses that the last token closed.
    closed_bytes: u32,
}

/// What is between a pair of brackets.
#[derive(Clone, Copy, Default)]
struct Group {
    outer: Option<u32>,
    start: u32,
    depth: u32,
    /// Of the item or statement being read.
    height: u32,
    /// Of those before it.
    tallest: u32,
    /// While a `<` is open, a comma may be part of a chain: `f<A, B>()<A, B>()`.
    angles: u32,
}

pub(super) struct Checkpoint(State, usize);

impl Height {
    pub(super) fn save(&self) -> Checkpoint {
        Checkpoint(self.state, self.suspended.len())
    }

    pub(super) fn restore(&mut self, Checkpoint(state, suspended): Checkpoint) {
        self.state = state;
        self.suspended.truncate(suspended);
    }

    pub(super) fn open_brackets(&self) -> usize {
        self.state.group.depth as usize
    }

    pub(super) fn closed_bytes(&self) -> usize {
        self.state.closed_bytes as usize
    }

    /// The bound once `token` has been read.
    #[inline]
    pub(super) fn after(&mut self, token: TokenAndSpan) -> u32 {
        use Token::*;
        let State { group, elses, is_after_operand, closed_bytes } = &mut self.state;
        *closed_bytes = if token.token == RParen { token.span.hi.0.saturating_sub(group.start) } else { 0 };
        let starts_statement = token.had_line_break && *is_after_operand;
        *is_after_operand = matches!(token.token, Ident | Num | Str | RParen | RBracket | RBrace);
        match token.token {
            LParen | LBracket | LBrace | TemplateHead | TemplateMiddle => {
                self.suspended.push(*group);
                let outer = Some(self.suspended.len() as u32 - 1);
                *group = Group { outer, start: token.span.lo.0, depth: group.depth + 1, ..Group::default() };
            }
            RParen | RBracket | RBrace => {
                if let Some(outer) = group.outer.and_then(|outer| self.suspended.get(outer as usize)) {
                    // A call or an index is a link; a block is not.
                    let link = u32::from(token.token != RBrace);
                    *group = Group { height: (outer.height + link).max(group.height.max(group.tallest) + 1), ..*outer };
                }
            }
            Semi => group.start_item(),
            Comma if group.angles == 0 => group.start_item(),
            Else => *elses += 4,
            In | InstanceOf | As | Satisfies => group.height += 1,
            word if word.is_word() && starts_statement && group.angles == 0 => group.start_item(),
            Ident | Num | Str => {}
            operator => {
                group.height += 1;
                match operator {
                    Lt => group.angles += 1,
                    LShift => group.angles += 2,
                    Gt => group.angles = group.angles.saturating_sub(1),
                    _ => {}
                }
            }
        }
        group.height + *elses
    }
}

impl Group {
    fn start_item(&mut self) {
        *self = Self { height: 0, tallest: self.tallest.max(self.height), angles: 0, ..*self };
    }
}
