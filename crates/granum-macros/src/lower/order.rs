//! Preserves Rust's order of evaluation for the parts of a place and the two sides of an
//! assignment.
//!
//! Where the syntax shows that the order cannot matter, both bodies keep their simplest form.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{BinOp, Expr, Ident, Lifetime, UnOp};

use super::locals::LocalKind;
use super::{Lowering, generated};
use crate::capture::root;
use crate::flow::{assigns, may_assign, may_jump};
use crate::syntax::names_in;

/// The ways in which the order of evaluation matters for one assignment.
#[derive(Clone, Copy)]
pub(super) struct Order {
    /// Whether it matters which side of a compound assignment is evaluated first.
    pub(super) of_sides: bool,
    /// Whether it matters that a computed base, as in `f()[k]`, is evaluated before its indices.
    pub(super) of_base: bool,
    /// Whether a `return`, `break` or `continue` may leave the assignment. The jump must not skip
    /// the bounds check of an index that was evaluated before it.
    pub(super) has_jump: bool,
    /// Whether evaluating the place may have side effects.
    left_has_effects: bool,
}

impl Lowering {
    pub(super) fn order_of(&self, left: &Expr, is_compound: bool, right: &Expr) -> Order {
        let parts = Parts::of(left);
        let operands = || parts.base.iter().chain(&parts.indices).copied();
        let left_has_effects = operands().any(may_assign);
        let right_jumps = !parts.indices.is_empty() && may_jump(right);
        let of_sides = is_compound
            && (right_jumps
                || left_has_effects && !self.is_fixed(right)
                || !operands().all(|operand| self.is_fixed(operand)) && may_assign(right));
        let indices_vary = !parts.indices.iter().all(|index| self.is_fixed(index));
        Order {
            of_sides,
            of_base: parts.base.is_some() && (of_sides || left_has_effects && indices_vary),
            has_jump: right_jumps || parts.indices.iter().copied().any(may_jump),
            left_has_effects,
        }
    }

    /// Whether evaluating an index may modify the indexed variable, which then must not be borrowed
    /// yet.
    pub(super) fn may_change_base(&self, place: &Expr) -> bool {
        let Parts { base: None, start, indices } = Parts::of(place) else { return false };
        let Some(name) = root(start).filter(|name| self.locals.find(name).is_some()) else {
            return false;
        };
        indices.iter().any(|index| may_assign(index) && names_in(index).contains(&name.to_string()))
    }

    /// Whether an expression has no side effects, and no side effect can change its value.
    fn is_fixed(&self, mut expression: &Expr) -> bool {
        loop {
            expression = match expression {
                Expr::Lit(_) => return true,
                Expr::Path(_) => return self.local(expression) != Some(LocalKind::Variable),
                Expr::Field(_) => return self.outside(expression).is_some(),
                Expr::Array(array) => return array.elems.iter().all(|item| self.is_fixed(item)),
                Expr::Binary(binary) if !assigns(&binary.op) && self.is_fixed(&binary.right) => {
                    &binary.left
                }
                Expr::Cast(cast) => &cast.expr,
                Expr::Paren(inner) => &inner.expr,
                Expr::Unary(unary) if !matches!(unary.op, UnOp::Deref(_)) => &unary.expr,
                _ => return false,
            };
        }
    }
}

/// The subexpressions that are evaluated to locate a place.
struct Parts<'a> {
    /// The expression that the place starts from.
    start: &'a Expr,
    /// The same expression as `start`, or `None` if that is a path.
    base: Option<&'a Expr>,
    indices: Vec<&'a Expr>,
}

impl<'a> Parts<'a> {
    fn of(mut start: &'a Expr) -> Self {
        let mut indices = Vec::new();
        loop {
            start = match start {
                Expr::Index(indexing) => {
                    indices.push(&*indexing.index);
                    &indexing.expr
                }
                Expr::Field(field) => &field.base,
                Expr::Paren(inner) => &inner.expr,
                Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => &unary.expr,
                Expr::Path(_) => return Self { start, base: None, indices },
                _ => return Self { start, base: Some(start), indices },
            };
        }
    }
}

/// The two sides of a compound assignment, in either body.
pub(super) struct Sides {
    pub(super) op: BinOp,
    pub(super) span: Span,
    pub(super) left: Side,
    pub(super) right: Side,
}

/// The code of one side, and the pattern that binds its value.
pub(super) struct Side {
    pub(super) code: TokenStream,
    pub(super) pattern: TokenStream,
}

impl Sides {
    /// Returns code that evaluates both sides in Rust's order and then runs `body`, which must pass
    /// the types of the sides to `operands`.
    ///
    /// Rust evaluates the right side first for primitive operands, and the left side first
    /// otherwise. The generated code detects the order with a dummy assignment that exits from
    /// whichever side runs first. Each real side is the scrutinee of a `match`, so that its
    /// temporaries live to the end.
    pub(super) fn then(self, order: Order, operands: &Ident, body: TokenStream) -> TokenStream {
        let Side { code: left, pattern: place } = self.left;
        let Side { code: right, pattern: value } = self.right;
        let op = self.op;
        let span = generated(self.span);
        let label = Lifetime::new("'order", Span::mixed_site());
        let is_left_first = quote_spanned!(span=> (#label: {
            (*{ if true { break #label true } #operands.left() })
                #op { if true { break #label false } #operands.right() };
            true
        }));
        let option = quote_spanned!(span=> ::core::option::Option);
        // The right side is often long, so it is duplicated only if the left side may move a value.
        let both = if order.left_has_effects {
            quote_spanned!(span=> if #is_left_first {
                match (#left, #right) { (#place, #value) => { #body } }
            } else {
                match (#right, #left) { (#value, #place) => { #body } }
            })
        } else {
            quote_spanned!(span=> {
                match (if #is_left_first { #option::Some(#left) } else { #option::None }, #right) {
                    (__early, #value) => {
                        let #place = if let #option::Some(__early) = __early { __early } else { #left };
                        #body
                    }
                }
            })
        };
        quote!({ let #operands = __granum::Operands::INFERRED; #both })
    }
}
