//! Iterator fusion: rewrites each chain of iterator methods into one `for` loop, before the code is
//! lowered.
//!
//! A chain starts at a *source* (a range, `iter()`, `iter_mut()` or `into_iter()`), passes through
//! *adapters* such as `map`, and ends in a *consumer* (a `for`, or a method such as `sum`). The
//! chain's closures are inlined into the loop's body. So both bodies of a kernel get a loop that
//! the user could have written, and no iterator exists at run time.

mod adapters;
mod consumers;
mod jumps;
mod sources;
mod stream;

use std::collections::HashSet;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, ExprMethodCall, Ident, Lifetime, Pat, Result, ReturnType};

use super::locals::LocalKind;
use super::{Lowering, generated};

const SOURCES: [&str; 3] = ["into_iter", "iter", "iter_mut"];

const ADAPTERS: [&str; 13] = [
    "cloned",
    "copied",
    "enumerate",
    "filter",
    "filter_map",
    "map",
    "rev",
    "skip",
    "skip_while",
    "step_by",
    "take",
    "take_while",
    "zip",
];

impl Lowering {
    /// Rewrites every chain in an expression.
    pub(super) fn fuse_iterators(&mut self, expression: &mut Expr) -> Result<()> {
        let mut mutable = MutableNames::default();
        mutable.visit_expr(expression);
        let locals = self.locals.slice(0..self.locals.len()).iter();
        let items = locals.filter(|local| matches!(local.kind, LocalKind::Item(_)));
        let items = items.map(|local| local.name.clone()).filter(|name| !mutable.0.contains(name));
        let mut fusion =
            Fusion { items: items.collect(), names: self.temporaries, outcome: Ok(()) };
        fusion.visit_expr_mut(expression);
        self.temporaries = fusion.names;
        fusion.outcome
    }
}

/// Whether an expression consumes a chain: it is a method such as `sum`, or a `for` over a chain
/// that needs rewriting.
pub(super) fn ends_a_chain(expression: &Expr) -> bool {
    match expression {
        Expr::ForLoop(repeat) => is_chain(&repeat.expr) && !is_plain_range(&repeat.expr, false),
        Expr::MethodCall(call) => {
            let is_of_a_range =
                call.method == "contains" && matches!(bare(&call.receiver), Expr::Range(_));
            is_chain(&call.receiver) && !is_chain(expression) && !is_of_a_range
        }
        _ => false,
    }
}

/// Whether an expression is an iterator, as far as its syntax shows.
pub(super) fn is_chain(mut expression: &Expr) -> bool {
    loop {
        expression = match bare(expression) {
            Expr::Range(_) => return true,
            Expr::MethodCall(call) if is_source(call) => return true,
            Expr::MethodCall(call) if ADAPTERS.iter().any(|name| call.method == name) => {
                &call.receiver
            }
            _ => return false,
        };
    }
}

fn is_source(call: &ExprMethodCall) -> bool {
    call.args.is_empty() && SOURCES.iter().any(|name| call.method == name)
}

/// Whether a `for` can iterate over `head` without rewriting. That holds for a range with both
/// ends, optionally followed by `rev` and at most one `step_by`.
fn is_plain_range(head: &Expr, stepped: bool) -> bool {
    match bare(head) {
        Expr::Range(range) => range.start.is_some() && range.end.is_some(),
        Expr::MethodCall(call) if call.method == "rev" => is_plain_range(&call.receiver, stepped),
        Expr::MethodCall(call) => {
            call.method == "step_by" && !stepped && is_plain_range(&call.receiver, true)
        }
        _ => false,
    }
}

/// Returns an expression without its parentheses.
fn bare(expression: &Expr) -> &Expr {
    match expression {
        Expr::Paren(inner) => bare(&inner.expr),
        other => other,
    }
}

/// The visitor that replaces each chain with its loop.
struct Fusion {
    /// The names of the item's index. They are never copied into temporaries, because lowering
    /// recognises an access at the item's index by these names.
    items: Vec<Ident>,
    /// The number of names that have been generated.
    names: usize,
    outcome: Result<()>,
}

impl VisitMut for Fusion {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if ends_a_chain(expression) {
            match self.fuse(expression).and_then(syn::parse2) {
                Ok(block) => *expression = block,
                Err(error) => return self.outcome = self.outcome.clone().and(Err(error)),
            }
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}

impl Fusion {
    fn fuse(&mut self, end: &Expr) -> Result<TokenStream> {
        match end {
            Expr::ForLoop(repeat) => self.for_loop(repeat),
            Expr::MethodCall(call) => self.consumer(call),
            _ => unreachable!("nothing else ends a chain"),
        }
    }

    /// Returns a new name that the user's code cannot refer to. The name also appears in the
    /// generated device source.
    fn name(&mut self, stem: &str, span: Span) -> Ident {
        self.names += 1;
        format_ident!("{stem}_{}", self.names, span = generated(span))
    }

    fn label(&mut self, span: Span) -> Lifetime {
        Lifetime::new(&format!("'{}", self.name("block", span)), generated(span))
    }

    /// Returns code that applies `function`, which is a closure or the name of a function, to
    /// `values`.
    fn apply(&mut self, function: &Expr, values: &[TokenStream]) -> Result<TokenStream> {
        let span = generated(super::spans::start(function));
        let closure = match bare(function) {
            Expr::Closure(closure) => closure,
            Expr::Reference(reference) => return self.apply(&reference.expr, values),
            other => return Ok(quote_spanned!(span=> #other(#(#values),*))),
        };
        super::refusal::refuse_move(closure)?;
        if closure.inputs.len() != values.len() {
            let message = format!("this closure must take {} argument(s)", values.len());
            return Err(Error::new_spanned(closure, message));
        }
        let patterns = closure.inputs.iter().map(|pattern| match pattern {
            Pat::Or(_) => quote_spanned!(span=> (#pattern)),
            _ => quote_spanned!(span=> #pattern),
        });
        let mut body = (*closure.body).clone();
        let label = self.label(span);
        let mut body = match jumps::returns_to_breaks(&mut body, &label) {
            true => quote_spanned!(span=> #label: { #body }),
            false => quote_spanned!(span=> #body),
        };
        if let ReturnType::Type(_, ty) = &closure.output {
            let result = self.name("result", span);
            body = quote_spanned!(span=> let #result: #ty = #body; #result);
        }
        Ok(quote_spanned!(span=> ({ #(let #patterns = #values;)* #body })))
    }
}

/// Returns the arguments of a method call, or an error if there are not exactly `N`.
fn arguments<const N: usize>(call: &ExprMethodCall) -> Result<[&Expr; N]> {
    call.args.iter().collect::<Vec<_>>().try_into().map_err(|_| {
        Error::new_spanned(&call.method, format!("`{}` takes {N} argument(s)", call.method))
    })
}

#[derive(Default)]
struct MutableNames(HashSet<Ident>);

impl Visit<'_> for MutableNames {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.0.extend(binding.mutability.map(|_| binding.ident.clone()));
        visit::visit_pat_ident(self, binding);
    }
}
