//! Normalises freshly parsed code before any other walk sees it.

use std::mem::{forget, replace, swap};

use proc_macro2::Span;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, ExprMatch, ExprTry, Macro, Result, Token, parse_quote_spanned};

use super::{generated, spans};

/// The maximum nesting depth of expressions. Each operator in a chain and each `else if` counts as
/// a level. Both syn and rustc recurse through the levels, and rustc's stack overflows at about
/// twice this depth.
const DEEPEST: usize = 4000;

/// Normalises `expression`, and checks that the other walks can safely recurse through it.
///
/// The invisible groups around the fragments that a `macro_rules!` has substituted are removed.
/// rustc would ignore them in the native body, and so read `$sum * 2` as `a + b * 2`. Without the
/// groups, syn prints the parentheses that are needed. Each `?` is expanded into a `match`, so that
/// the other walks see its `return`.
pub(super) fn prepare(expression: &mut Expr) -> Result<()> {
    struct Walk {
        depth: usize,
        too_deep: Option<Span>,
    }

    impl VisitMut for Walk {
        fn visit_expr_mut(&mut self, expression: &mut Expr) {
            while let Expr::Group(group) = expression {
                *expression = replace(&mut group.expr, Expr::PLACEHOLDER);
            }
            if self.depth == DEEPEST {
                self.too_deep.get_or_insert_with(|| spans::start(expression));
                // The expression is leaked, because dropping it would recurse too.
                return forget(replace(expression, Expr::PLACEHOLDER));
            }
            self.depth += 1;
            visit_mut::visit_expr_mut(self, expression);
            self.depth -= 1;
            if let Expr::Try(attempt) = expression {
                *expression = question_mark(attempt);
            }
        }
    }

    let mut walk = Walk { depth: 0, too_deep: None };
    walk.visit_expr_mut(expression);
    walk.too_deep.map_or(Ok(()), |span| {
        let message = format!(
            "an expression in a kernel nests at most {DEEPEST} deep, counting each operator and \
             each `else if`: divide it with `let`, or use `match`"
        );
        Err(Error::new(span, message))
    })
}

/// Parses the comma-separated arguments of a macro call, and normalises each with [`prepare`].
pub(super) fn arguments(call: &Macro) -> Result<Vec<Expr>> {
    let mut list = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
    list.iter_mut().try_for_each(prepare)?;
    Ok(list.into_iter().collect())
}

/// Expands `?` for an `Option`, which is the only type in a kernel that supports the operator.
fn question_mark(attempt: &mut ExprTry) -> Expr {
    let span = generated(attempt.question_token.span);
    let mut matching: ExprMatch = parse_quote_spanned!(span=> match () {
        ::core::option::Option::Some(value) => value,
        _ => return ::core::option::Option::None,
    });
    swap(&mut matching.expr, &mut attempt.expr);
    Expr::Match(matching)
}
