//! Preserves the integer types that Rust would infer, where lowering would lose the information
//! that determines them.
//!
//! An integer's type is *open* while rustc has not inferred it, as for a literal without a suffix.
//! The macros emit *preferences*, which settle a type that stays open as `usize` or as `i32`.
//! `granum-ir/src/language/fallback.rs` explains how the preferences work.

use std::mem::replace;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprBlock, ExprCast, ExprLit, ExprUnary, Ident, Lit, LitInt, Pat, Stmt, UnOp};

use super::locals::LocalKind;
use super::spans::start;
use super::{Lowering, generated};
use crate::syntax::{is_capitalized, is_literal, plain_name};

impl Lowering {
    /// Returns statements that prevent an open type of the item's index from becoming `usize`. Call
    /// this right after binding the index.
    pub(crate) fn keep_item_signed(&self) -> TokenStream {
        let locals = self.locals.slice(0..self.locals.len()).iter();
        let names = locals.filter(|local| matches!(local.kind, LocalKind::Item(_)));
        let names = names.map(|local| &local.name);
        quote!(#(__granum::fallback::traced_signed(#names, [__granum::fallback::signed_fallback(); 2]);)*)
    }

    /// Returns statements that prevent the open types of the integers that the kernel reads from
    /// its captures from becoming `usize`.
    pub(crate) fn keep_captures_signed(&self) -> TokenStream {
        let read = self.captures.iter().filter(|capture| !capture.written);
        let handles = read.map(|capture| &capture.handle);
        quote!(#(let _ = [#handles.granum_fallback(); 2];)*)
    }
}

/// Returns the extra argument of an indexing call. The argument makes the index a `usize` if it
/// indexes an array and its type stays open.
pub(super) fn index_fallback(index: &Expr, span: Span) -> TokenStream {
    match index {
        // In a native body, a verbatim expression is a capture or the item's index. Each of those
        // has the same type in both bodies.
        Expr::Array(_) | Expr::Cast(_) | Expr::Verbatim(_) => quote_spanned!(span=> ()),
        Expr::Lit(literal) if !is_open(literal) => quote_spanned!(span=> ()),
        _ => quote_spanned!(span=> [__granum::fallback::index_fallback(); 2]),
    }
}

/// Prevents the open type of a lowered value from becoming `usize`. Rewrites `native` in place, and
/// returns the new tracing form.
pub(super) fn keep_signed(native: &mut Expr, traced: TokenStream) -> TokenStream {
    let span = generated(start(native));
    let preference = quote_spanned!(span=> [__granum::fallback::signed_fallback(); 2]);
    let call = quote_spanned!(span=> __granum::fallback::signed(#native, #preference));
    // A literal must remain a constant, so that a reference to it still has a static lifetime.
    *native = Expr::Verbatim(if is_literal(native) {
        quote_spanned!(span=> (const { #call }))
    } else {
        quote_spanned!(span=> (#call))
    });
    quote_spanned!(span=> __granum::fallback::traced_signed(#traced, #preference))
}

/// Whether an expression is the negation of what may be an integer of an open type.
pub(super) fn negates_an_integer(expression: &Expr) -> bool {
    let Expr::Unary(ExprUnary { op: UnOp::Neg(_), expr, .. }) = expression else { return false };
    let mut first = &**expr;
    loop {
        first = match first {
            Expr::Binary(binary) => &binary.left,
            Expr::Paren(inner) => &inner.expr,
            Expr::Lit(literal) => return is_open(literal),
            Expr::Cast(_) => return false,
            // A constant has an explicit type, so only a variable can be open.
            Expr::Path(_) => return plain_name(first).is_some_and(|name| !is_capitalized(name)),
            _ => return true,
        };
    }
}

/// Whether a pattern is a negative integer, or a range or an or-pattern that contains one.
pub(super) fn is_negative(pattern: &Pat) -> bool {
    let is_below_zero = |literal: &ExprLit| matches!(&literal.lit, Lit::Int(number) if number.base10_digits().starts_with('-'));
    match pattern {
        Pat::Lit(literal) => is_below_zero(literal),
        Pat::Range(range) => range.start.iter().chain(&range.end).any(|bound| match &**bound {
            Expr::Lit(literal) => is_below_zero(literal),
            other => negates_an_integer(other),
        }),
        Pat::Or(alternatives) => alternatives.cases.iter().any(is_negative),
        Pat::Guard(guarded) => is_negative(&guarded.pat),
        Pat::Paren(inner) => is_negative(&inner.pat),
        Pat::Ident(binding) => binding.subpat.as_ref().is_some_and(|(_, inner)| is_negative(inner)),
        _ => false,
    }
}

/// Wraps a constant in a pattern, so that the matched value `whole` takes the constant's type if
/// its own type is open.
pub(super) fn typing(constant: TokenStream, whole: &Ident, span: Span) -> TokenStream {
    quote_spanned!(span=> __granum::trace::agree(#constant, __granum::trace::type_of(#whole)))
}

/// Rewrites `{ …; 1 } as T` to `{ …; 1 as T } as T`. Rust gives that literal the type of the cast,
/// and the tracing form must do the same.
pub(super) fn cast_last_literal(cast: &mut ExprCast) {
    fn last(expression: &mut Expr) -> Option<&mut Expr> {
        if is_literal(expression) {
            return Some(expression);
        }
        let block = match expression {
            Expr::Paren(inner) => return last(&mut inner.expr),
            Expr::Block(ExprBlock { label: None, block, .. }) => block,
            Expr::Unsafe(inner) => &mut inner.block,
            _ => return None,
        };
        let Stmt::Expr(tail, None) = block.stmts.last_mut()? else { return None };
        last(tail)
    }

    if let Some(last) = last(&mut cast.expr) {
        let expr = Box::new(replace(last, Expr::PLACEHOLDER));
        let ty = cast.ty.clone();
        *last = Expr::Cast(ExprCast { attrs: Vec::new(), expr, as_token: cast.as_token, ty });
    }
}

/// Adds the suffix `i32` to an index that consists of integer literals without a suffix, and
/// returns whether the index is of that kind.
///
/// rustc would fall back to `i32` too, but only at the end of the function. Until then, it would
/// examine each such index again at every expression.
pub(super) fn type_literal_index(index: &mut Expr) -> bool {
    fn untyped(component: &mut Expr) -> Option<&mut LitInt> {
        match component {
            Expr::Lit(ExprLit { lit: Lit::Int(number), .. })
                if number.suffix().is_empty() && number.base10_parse::<i32>().is_ok() =>
            {
                Some(number)
            }
            Expr::Unary(negation) if matches!(negation.op, UnOp::Neg(_)) => {
                untyped(&mut negation.expr)
            }
            _ => None,
        }
    }

    let literals: Option<Vec<_>> = match index {
        Expr::Array(array) => array.elems.iter_mut().map(untyped).collect(),
        single => untyped(single).map(|number| vec![number]),
    };
    let literals = literals.unwrap_or_default();
    let is_literal = !literals.is_empty();
    for number in literals {
        *number = LitInt::new(&format!("{}i32", number.base10_digits()), number.span());
    }
    is_literal
}

/// Whether a literal is an integer without a suffix.
pub(super) fn is_open(literal: &ExprLit) -> bool {
    matches!(&literal.lit, Lit::Int(number) if number.suffix().is_empty())
}
