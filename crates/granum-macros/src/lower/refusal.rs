//! The compile errors for syntax that the kernel language lacks. Each points at the user's own
//! token.

use quote::ToTokens;
use syn::visit::Visit;
use syn::{Attribute, Error, Expr, ExprClosure, Result, Stmt};

pub(super) fn refuse(expression: &Expr) -> Error {
    let (token, message): (&dyn ToTokens, _) = match expression {
        Expr::Closure(_) => {
            (expression, "a closure in a kernel is bound by `let`, or passed to a function")
        }
        Expr::RawAddr(_) => (expression, "a kernel has no pointers"),
        Expr::Range(_) => {
            (expression, "outside iterators and patterns, a range in a kernel is `a..b` or `..`")
        }
        Expr::Lit(_) => (expression, "a literal in a kernel is a number or a `bool`"),
        _ => (expression, "a kernel cannot use this kind of expression"),
    };
    Error::new_spanned(token, message)
}

pub(super) fn refuse_statement(statement: &Stmt) -> Error {
    Error::new_spanned(statement, "declare this outside the kernel")
}

/// Rejects `#[cfg]`. The macro sees code that is configured away, so that code would still select
/// access modes and be checked at launch.
pub(super) fn refuse_cfg(body: &Expr) -> Result<()> {
    struct Search(Result<()>);

    impl Visit<'_> for Search {
        fn visit_attribute(&mut self, attribute: &Attribute) {
            if attribute.path().is_ident("cfg") {
                let message = "a kernel cannot use `#[cfg]`: test a constant with `if`";
                self.0 = Err(Error::new_spanned(attribute, message));
            }
        }
    }

    let mut search = Search(Ok(()));
    search.visit_expr(body);
    search.0
}

pub(super) fn refuse_move(closure: &ExprClosure) -> Result<()> {
    closure.capture.map_or(Ok(()), |token| {
        let message = "a closure in a kernel borrows its variables: leave out `move`";
        Err(Error::new_spanned(token, message))
    })
}
