//! Tests on names and on the shape of expressions, which the rest of the crate shares.

use std::collections::HashSet;

use proc_macro2::TokenTree;
use quote::ToTokens;
use syn::{Expr, Ident, Lit, Stmt, UnOp};

/// Returns the identifier that `expression` consists of, ignoring parentheses.
pub(crate) fn plain_name(expression: &Expr) -> Option<&Ident> {
    match expression {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        Expr::Paren(inner) => plain_name(&inner.expr),
        Expr::Group(inner) => plain_name(&inner.expr),
        _ => None,
    }
}

/// An identifier with its hygiene context. Two `Name`s are equal if they refer to the same variable
/// or label.
///
/// An identifier from a `macro_rules!` body differs from one with the same spelling from the
/// macro's caller. Stable Rust exposes the difference only in the number at the start of a span's
/// `Debug` output.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Name {
    text: String,
    context: Option<u64>,
}

impl Name {
    pub(crate) fn of(name: &Ident) -> Self {
        let span = format!("{:?}", name.span());
        let context = span.strip_prefix('#').and_then(|rest| rest.split_once(' ')?.0.parse().ok());
        Self { text: name.to_string(), context }
    }
}

/// Whether two identifiers refer to the same variable or label.
pub(crate) fn is_same(one: &Ident, other: &Ident) -> bool {
    Name::of(one) == Name::of(other)
}

/// Whether a name is capitalized like those of types, variants and constants.
///
/// Syntax cannot distinguish a type from a module, or a constant from a binding, so the macros rely
/// on the naming convention. A wrong guess fails to compile.
pub(crate) fn is_capitalized(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}

/// Returns every identifier in `code`, which is a superset of the variables that the code uses.
pub(crate) fn names_in(code: &impl ToTokens) -> HashSet<String> {
    let of_token = |token| match token {
        TokenTree::Ident(name) => HashSet::from([name.to_string()]),
        TokenTree::Group(group) => names_in(&group.stream()),
        _ => HashSet::new(),
    };
    code.to_token_stream().into_iter().flat_map(of_token).collect()
}

/// Whether `expression` is a numeric or Boolean literal, possibly with `-`, `!`, parentheses or
/// braces.
pub(crate) fn is_literal(expression: &Expr) -> bool {
    match expression {
        Expr::Lit(literal) => {
            matches!(literal.lit, Lit::Int(_) | Lit::Float(_) | Lit::Bool(_) | Lit::Byte(_))
        }
        Expr::Paren(inner) => is_literal(&inner.expr),
        Expr::Group(inner) => is_literal(&inner.expr),
        Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)) && is_literal(&unary.expr),
        Expr::Block(block) => {
            matches!(&block.block.stmts[..], [Stmt::Expr(only, None)] if is_literal(only))
        }
        _ => false,
    }
}

/// Whether a place expression contains indexing, as `a[i]` and `a[i].b` do.
pub(crate) fn has_index(place: &Expr) -> bool {
    match place {
        Expr::Index(_) => true,
        Expr::Field(field) => has_index(&field.base),
        Expr::Paren(inner) => has_index(&inner.expr),
        Expr::Group(inner) => has_index(&inner.expr),
        _ => false,
    }
}
