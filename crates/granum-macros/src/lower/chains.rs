//! Lowers long chains of operators, casts and method calls, such as a sum of a thousand terms.
//!
//! The syntax tree of a chain nests to the left, one level for each operation, or *link*. The chain
//! is cut into short pieces, each of which becomes a statement of the tracing body, so that neither
//! the macro nor rustc recurses deeply.

use std::mem::replace;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Result};

use super::lines::marked_call;
use super::locals::LocalKind;
use super::spans::start;
use super::{Lowering, generated, hidden, path_to};
use crate::flow::assigns;

/// The number of links in a piece. It only bounds the depth of recursion, so any small number
/// works.
const PIECE: usize = 16;

pub(super) fn is_long_chain(expression: &mut Expr) -> bool {
    cut_point(expression).is_some()
}

impl Lowering {
    pub(super) fn chain(&mut self, chain: &mut Expr) -> Result<TokenStream> {
        let mut so_far = hidden("so_far");
        so_far.set_span(generated(start(chain)));
        // Each piece except the innermost starts with `so_far`, the value of the previous piece.
        let mut outer_pieces = Vec::new();
        while let Some(point) = cut_point(chain) {
            let inner = replace(point, path_to(so_far.clone()));
            outer_pieces.push(replace(chain, inner));
        }
        let outer_locals = self.locals.len();
        let mut statements = self.begin_statements();
        let mut value = self.expression(chain)?;
        for mut piece in outer_pieces.into_iter().rev() {
            self.locals.push(&so_far, LocalKind::Value);
            self.push(&mut statements, quote!(let #so_far = #value;));
            value = self.expression(&mut piece)?;
            let inner = replace(chain, piece);
            *first_link(chain) = inner;
        }
        let statements = self.end_statements(statements);
        self.locals.truncate(outer_locals);
        Ok(quote!({ #statements #value }))
    }
}

/// Returns the operand of `link` that is evaluated first, or `None` if `link` cannot be part of a
/// chain.
fn operand(link: &mut Expr) -> Option<&mut Expr> {
    match link {
        Expr::Binary(binary) if !assigns(&binary.op) => Some(&mut binary.left),
        Expr::MethodCall(call) => Some(&mut call.receiver),
        Expr::Cast(cast) => Some(&mut cast.expr),
        Expr::Field(field) => Some(&mut field.base),
        Expr::Paren(inner) => Some(&mut inner.expr),
        Expr::Call(call) => marked_call(call),
        _ => None,
    }
}

/// Returns the subexpression at which the outermost piece ends, or `None` if the chain is short.
/// The cut is always at a value, because a place expression cannot be stored in a variable.
fn cut_point(mut link: &mut Expr) -> Option<&mut Expr> {
    for _ in 0..PIECE {
        link = operand(link)?;
    }
    while !matches!(link, Expr::Binary(_) | Expr::MethodCall(_) | Expr::Cast(_)) {
        link = operand(link)?;
    }
    Some(link)
}

fn first_link(mut link: &mut Expr) -> &mut Expr {
    while operand(link).is_some() {
        link = operand(link).expect("it has an operand");
    }
    link
}
