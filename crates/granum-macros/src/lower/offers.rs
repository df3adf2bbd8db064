//! Lets a function choose at run time which reference it returns, as `Index` implementations often
//! do.
//!
//! The value of a traced branch must be plain data, which a reference is not. So each possible
//! result is registered with the tracer as an *offer*, and the branch evaluates to the offer's
//! number. The tracer then uses that number to select among the references.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Macro, Result, Stmt, parse_quote};

use super::prepare::arguments;
use super::{Lowering, hidden};
use crate::flow::diverges;

/// The name of the internal macro that is wrapped around each result.
pub(super) const OFFER: &str = "__offer";

/// If a function's body has several result expressions, wraps each in [`OFFER`] and returns `true`.
pub(super) fn mark_results(body: &mut Expr) -> bool {
    let mut count = 0;
    each_result(body, &mut |_| count += 1);
    if count > 1 {
        each_result(body, &mut |result| *result = parse_quote!(__offer!(#result)));
    }
    count > 1
}

impl Lowering {
    /// Returns the native form and the tracing form of a marked result.
    pub(super) fn offer(&mut self, call: &Macro) -> Result<(TokenStream, TokenStream)> {
        let mut result = arguments(call)?.pop().expect("a result is one expression");
        let traced = self.expression(&mut result)?;
        let offers = hidden("offers");
        Ok((quote!(#result), quote!(#offers.offer(#traced))))
    }

    /// Completes the tracing body of a function whose results are marked.
    pub(super) fn choose_offer(&self, body: TokenStream) -> TokenStream {
        let trace = &self.trace;
        let [offers, number] = ["offers", "number"].map(hidden);
        quote!({
            let #offers = #trace::Offers::default();
            let #number = #body;
            #offers.choose(#number)
        })
    }
}

fn each_result(body: &mut Expr, action: &mut dyn FnMut(&mut Expr)) {
    struct Returns<'a>(&'a mut dyn FnMut(&mut Expr));

    impl VisitMut for Returns<'_> {
        fn visit_expr_closure_mut(&mut self, _: &mut syn::ExprClosure) {}

        fn visit_expr_return_mut(&mut self, jump: &mut syn::ExprReturn) {
            visit_mut::visit_expr_return_mut(self, jump);
            jump.expr.iter_mut().for_each(|value| each_tail(value, self.0));
        }
    }

    Returns(action).visit_expr_mut(body);
    each_tail(body, action);
}

/// Calls `action` on each tail expression, whose value may become the value of `expression`.
fn each_tail(expression: &mut Expr, action: &mut dyn FnMut(&mut Expr)) {
    fn of_block(block: &mut Block, action: &mut dyn FnMut(&mut Expr)) {
        if let Some(Stmt::Expr(tail, None)) = block.stmts.last_mut() {
            each_tail(tail, action);
        }
    }

    match expression {
        _ if diverges(expression) => {}
        Expr::Block(inner) if inner.label.is_none() => of_block(&mut inner.block, action),
        Expr::If(branch) => {
            of_block(&mut branch.then_branch, action);
            branch.else_branch.iter_mut().for_each(|(_, otherwise)| each_tail(otherwise, action));
        }
        Expr::Match(matching) => {
            matching.arms.iter_mut().for_each(|arm| each_tail(&mut arm.body, action));
        }
        Expr::Paren(inner) => each_tail(&mut inner.expr, action),
        _ => action(expression),
    }
}
