//! Finds the span at which an expression starts.

use proc_macro2::Span;
use syn::Expr;
use syn::spanned::Spanned;

/// Returns the span of the first token of `expression`. `Spanned` returns the same span on stable
/// Rust, but converts the whole expression to tokens to find it, which takes quadratic time when it
/// is called at every level of nesting.
pub(super) fn start(mut expression: &Expr) -> Span {
    loop {
        expression = match expression {
            Expr::Assign(assignment) => &assignment.left,
            Expr::Binary(binary) => &binary.left,
            Expr::Call(call) => &call.func,
            Expr::Cast(cast) => &cast.expr,
            Expr::Field(field) => &field.base,
            Expr::Group(inner) => &inner.expr,
            Expr::Index(indexing) => &indexing.expr,
            Expr::MethodCall(call) => &call.receiver,
            Expr::Range(syn::ExprRange { start: Some(first), .. }) => first,
            Expr::Try(attempt) => &attempt.expr,

            Expr::Block(syn::ExprBlock { label: Some(label), .. })
            | Expr::ForLoop(syn::ExprForLoop { label: Some(label), .. })
            | Expr::Loop(syn::ExprLoop { label: Some(label), .. })
            | Expr::While(syn::ExprWhile { label: Some(label), .. }) => return label.span(),

            Expr::Array(array) => return array.bracket_token.span.join(),
            Expr::Block(block) => return block.block.brace_token.span.join(),
            Expr::Break(jump) => return jump.break_token.span,
            Expr::ForLoop(repeat) => return repeat.for_token.span,
            Expr::If(branch) => return branch.if_token.span,
            Expr::Lit(literal) => return literal.lit.span(),
            Expr::Loop(repeat) => return repeat.loop_token.span,
            Expr::Match(matching) => return matching.match_token.span,
            Expr::Paren(inner) => return inner.paren_token.span.join(),
            Expr::Path(path) if path.qself.is_none() && path.path.leading_colon.is_none() => {
                return path.path.segments[0].ident.span();
            }
            Expr::Reference(reference) => return reference.and_token.span,
            Expr::Repeat(repeat) => return repeat.bracket_token.span.join(),
            Expr::Return(jump) => return jump.return_token.span,
            Expr::Struct(literal) => return literal.path.span(),
            Expr::Tuple(tuple) => return tuple.paren_token.span.join(),
            Expr::Unary(unary) => return unary.op.span(),
            Expr::Unsafe(block) => return block.unsafe_token.span,
            Expr::While(repeat) => return repeat.while_token.span,
            other => return other.span(),
        };
    }
}
