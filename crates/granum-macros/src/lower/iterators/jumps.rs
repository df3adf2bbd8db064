//! Redirects the jumps (`return`, `break` and `continue`) in code that is moved into a loop's body.

use std::mem::replace;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Label, Lifetime, Result, parse_quote_spanned};

use super::Fusion;
use crate::lower::generated;
use crate::syntax::is_same;

/// Replaces each `return` in a closure's body with a `break` to `label`. Returns whether there was
/// any.
pub(super) fn returns_to_breaks(body: &mut Expr, label: &Lifetime) -> bool {
    struct Walk<'a>(&'a Lifetime, bool);

    impl VisitMut for Walk<'_> {
        fn visit_expr_mut(&mut self, expression: &mut Expr) {
            if !matches!(expression, Expr::Closure(_)) {
                visit_mut::visit_expr_mut(self, expression);
            }
            if let Expr::Return(jump) = expression {
                let label = self.0;
                let value = &jump.expr;
                *expression =
                    parse_quote_spanned!(generated(jump.return_token.span)=> break #label #value);
                self.1 = true;
            }
        }
    }

    let mut walk = Walk(label, false);
    walk.visit_expr_mut(body);
    walk.1
}

/// The code of an iteration whose jumps are delayed. `round` only records a jump and so always
/// reaches its end, and `jumps` then makes the recorded jump.
pub(super) struct Delayed {
    pub(super) round: TokenStream,
    pub(super) jumps: TokenStream,
}

impl Fusion {
    /// Delays the jumps out of an iteration of the loop that has `label`, so that the code that
    /// writes back the elements of `iter_mut` can run first.
    pub(super) fn delay_jumps(
        &mut self,
        round: TokenStream,
        label: Option<&Label>,
        span: Span,
    ) -> Result<Delayed> {
        let mut block: Block = syn::parse2(quote_spanned!(span=> { #round }))?;
        let end = self.label(span);
        let mut walk = Delay {
            fusion: self,
            own: label.map(|label| &label.name),
            end: &end,
            loops: 0,
            labels: Vec::new(),
            is_left: false,
            notes: Vec::new(),
            jumps: Vec::new(),
        };
        walk.visit_block_mut(&mut block);
        let Delay { is_left, notes, jumps, .. } = walk;
        let end = is_left.then(|| quote_spanned!(span=> #end:));
        Ok(Delayed {
            round: quote_spanned!(span=> #(#notes)* #end #block;),
            jumps: quote!(#(#jumps)*),
        })
    }
}

struct Delay<'a> {
    fusion: &'a mut Fusion,
    /// The label of the loop.
    own: Option<&'a Lifetime>,
    /// The label of the block around the iteration's code.
    end: &'a Lifetime,
    /// The number of loops inside the iteration that enclose the current expression.
    loops: usize,
    /// The labels inside the iteration that enclose the current expression.
    labels: Vec<Lifetime>,
    /// Whether any jump has been redirected to `end`.
    is_left: bool,
    /// The declarations of the variables that record a jump and its value.
    notes: Vec<TokenStream>,
    jumps: Vec<TokenStream>,
}

impl Delay<'_> {
    fn leaves_the_round(&self, label: &Option<Lifetime>) -> bool {
        label.as_ref().map_or(self.loops == 0, |label| {
            !self.labels.iter().any(|inner| is_same(&inner.ident, &label.ident))
        })
    }

    fn is_own(&self, label: &Option<Lifetime>) -> bool {
        label
            .as_ref()
            .is_none_or(|label| self.own.is_some_and(|own| is_same(&own.ident, &label.ident)))
    }

    fn delay(&mut self, jump: &mut Expr) {
        let end = self.end;
        let span = end.span();
        let value = match jump {
            Expr::Continue(next) if !self.leaves_the_round(&next.label) => return,
            Expr::Continue(next) if self.is_own(&next.label) => {
                self.is_left = true;
                return *jump = parse_quote_spanned!(span=> break #end);
            }
            Expr::Continue(_) => None,
            Expr::Break(exit) if self.leaves_the_round(&exit.label) => exit.expr.as_deref_mut(),
            Expr::Return(exit) => exit.expr.as_deref_mut(),
            _ => return,
        };
        let note = self.fusion.name("jump", span);
        let value = value.map(|value| replace(value, parse_quote_spanned!(span=> #note)));
        let value = value.map_or(quote!(()), |value| quote!(#value));
        self.notes.push(quote_spanned!(span=> let mut #note = ::core::option::Option::None;));
        self.jumps.push(quote_spanned!(span=> if let Some(#note) = #note { #jump; }));
        self.is_left = true;
        *jump = parse_quote_spanned!(span=> { #note = ::core::option::Option::Some(#value); break #end });
    }
}

impl VisitMut for Delay<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        let outer_loops = self.loops;
        let outer_labels = self.labels.len();
        let name = |label: &Option<Label>| label.as_ref().map(|label| label.name.clone());
        match expression {
            Expr::Closure(_) => return,
            Expr::ForLoop(repeat) => {
                self.visit_expr_mut(&mut repeat.expr);
                self.labels.extend(name(&repeat.label));
                self.loops += 1;
                self.visit_block_mut(&mut repeat.body);
            }
            _ => {
                let (label, is_loop) = match &*expression {
                    Expr::Loop(repeat) => (name(&repeat.label), true),
                    Expr::While(repeat) => (name(&repeat.label), true),
                    Expr::Block(block) => (name(&block.label), false),
                    _ => (None, false),
                };
                self.labels.extend(label);
                self.loops += usize::from(is_loop);
                visit_mut::visit_expr_mut(self, expression);
            }
        }
        self.loops = outer_loops;
        self.labels.truncate(outer_labels);
        self.delay(expression);
    }
}
