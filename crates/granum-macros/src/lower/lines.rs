//! Records the user's source lines in both bodies, so that the report of a kernel fault (an
//! out-of-bounds index, a panic, …) names the right line.

use std::mem::replace;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprCall, ExprParen, Result, UnOp, parse_quote_spanned, token};

use super::Lowering;
use super::spans::start;
use crate::flow::assigns;

/// The numeric methods of `std` and of Granum's traits that can panic. Many of them report a
/// location in their own source, not the location of their caller.
const MAY_PANIC: &str = "\
    abs clamp div_ceil div_euclid expect ilog ilog10 ilog2 isqrt next_multiple_of \
    next_power_of_two pow rem_euclid swap unwrap wrapping_div wrapping_rem";

impl Lowering {
    /// Lowers an expression with `lower`. The tracing form records the expression's line, if that
    /// differs from the line of the enclosing expression.
    pub(super) fn on_its_line(
        &mut self,
        expression: &mut Expr,
        lower: impl FnOnce(&mut Self, &mut Expr) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        // Choose the location that a native panic would report.
        let span = match &*expression {
            _ if self.is_library => return lower(self, expression),
            Expr::Lit(_) | Expr::Path(_) | Expr::Block(_) => return lower(self, expression),
            Expr::MethodCall(call) => call.method.span(),
            other => start(other),
        };
        let line = Some(span.unwrap().line());
        let outer = replace(&mut self.line, line);
        let traced = lower(self, expression)?;
        self.line = outer;
        if outer == line {
            return Ok(traced);
        }
        let trace = self.trace_at(span);
        Ok(quote_spanned!(span=> #trace::leave_line(#trace::enter_line(), #traced)))
    }

    /// Lowers an expression that is not a place, so that a panic in it reports its line in both
    /// bodies.
    pub(super) fn computed_on_its_line(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        let traced = self.on_its_line(expression, Self::computed)?;
        if !self.is_library && !self.is_const {
            mark_native(expression);
        }
        Ok(traced)
    }
}

/// Rewrites the outermost operation of a native form, so that a panic in it reports the user's
/// line.
fn mark_native(expression: &mut Expr) {
    let callee = match expression {
        Expr::MethodCall(call) => &call.method,
        Expr::Call(ExprCall { func, .. }) => match &**func {
            Expr::Path(path) if path.qself.is_some() || path.path.segments.len() > 1 => {
                &path.path.segments.last().expect("a path has a segment").ident
            }
            _ => return,
        },
        Expr::Binary(binary) if assigns(&binary.op) => {
            // Parentheses would cause a warning here, so the operand is wrapped in a tuple.
            if has_generated_end(&binary.right) {
                let right = &binary.right;
                *binary.right = Expr::Verbatim(quote_spanned!(binary.op.span()=> (#right,).0));
            }
            return;
        }
        Expr::Binary(binary) if may_panic(binary.op) => {
            enclose(&mut binary.left, binary.op.span());
            return enclose(&mut binary.right, binary.op.span());
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => {
            return enclose(&mut unary.expr, unary.op.span());
        }
        _ => return,
    };
    if MAY_PANIC.split(' ').any(|name| callee == name) {
        let mut marked: ExprCall =
            parse_quote_spanned!(callee.span()=> __granum::leave_call(__granum::enter_call()));
        marked.args.push(replace(expression, Expr::PLACEHOLDER));
        *expression = Expr::Call(marked);
    }
}

/// Returns the user's original call, if `call` is a wrapper that [`mark_native`] has generated.
pub(super) fn marked_call(call: &mut ExprCall) -> Option<&mut Expr> {
    let is_marked = matches!(&*call.func, Expr::Path(path)
        if path.path.segments.iter().map(|segment| &segment.ident).eq(["__granum", "leave_call"]));
    call.args.last_mut().filter(|_| is_marked)
}

fn may_panic(operator: BinOp) -> bool {
    use BinOp::{Add, Div, Mul, Rem, Shl, Shr, Sub};
    matches!(operator, Add(_) | Sub(_) | Mul(_) | Div(_) | Rem(_) | Shl(_) | Shr(_))
}

/// If `operand` starts or ends with generated code, wraps it in parentheses that rustc attributes
/// to the user's code, as it does the `operator`.
fn enclose(operand: &mut Expr, operator: Span) {
    if has_generated_end(operand) {
        let paren_token = token::Paren(start(operand).resolved_at(operator));
        let expr = Box::new(replace(operand, Expr::PLACEHOLDER));
        *operand = Expr::Paren(ExprParen { attrs: Vec::new(), paren_token, expr });
    }
}

/// Whether a native form may start or end with a capture's generated name. rustc attributes an
/// operation on such an operand to the macro, so a panic would report the first line of the kernel.
fn has_generated_end(expression: &Expr) -> bool {
    match expression {
        Expr::Verbatim(tokens) => {
            matches!(tokens.clone().into_iter().next(), Some(TokenTree::Group(_)))
        }
        Expr::Binary(binary) if !may_panic(binary.op) => {
            has_generated_end(&binary.left) || has_generated_end(&binary.right)
        }
        Expr::Cast(cast) => has_generated_end(&cast.expr),
        Expr::Field(field) => has_generated_end(&field.base),
        Expr::MethodCall(call) => has_generated_end(&call.receiver),
        Expr::Reference(reference) => has_generated_end(&reference.expr),
        Expr::Unary(unary) => has_generated_end(&unary.expr),
        _ => false,
    }
}
