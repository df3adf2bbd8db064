//! Lowers a format string and its arguments, for `println!` and for the messages of assertions and
//! panics.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Expr, ExprLit, Ident, Lit, LitStr, Result, parse_quote};

use super::Lowering;
use crate::syntax::plain_name;

/// The lowered forms of a format string and its arguments.
pub(super) struct Formatted {
    /// The native format string and arguments, ready to pass to a formatting macro of `std`.
    pub(super) arguments: TokenStream,
    /// The native expression for the formatted `String`. It formats copies of the values, so that
    /// the variables of a loop need no address in memory.
    pub(super) text: TokenStream,
    /// The traced values, as nested pairs.
    pub(super) list: TokenStream,
    /// The closure that formats the `String` from nested pairs of native values.
    pub(super) formatter: TokenStream,
}

impl Lowering {
    pub(super) fn formatted(&mut self, arguments: Vec<Expr>) -> Result<Formatted> {
        let mut arguments = arguments.into_iter();
        let format = match arguments.next() {
            Some(Expr::Lit(ExprLit { lit: Lit::Str(format), .. })) => format,
            Some(other) => return Err(Error::new_spanned(other, "expected a format string")),
            None => parse_quote!(""),
        };
        let mut values: Vec<(Option<Ident>, Expr)> = arguments
            .map(|argument| match argument {
                Expr::Assign(named) => (plain_name(&named.left).cloned(), *named.right),
                positional => (None, positional),
            })
            .collect();
        for name in implicit_names(&format) {
            if values.iter().all(|(known, _)| known.as_ref() != Some(&name)) {
                values.push((Some(name.clone()), parse_quote!(#name)));
            }
        }
        let trace = self.trace.clone();
        let mut native = Vec::new();
        let mut copied = Vec::new();
        let mut list = quote!(#trace::unit());
        let mut copies = quote!(());
        let mut pattern = quote!(());
        for (name, value) in &mut values {
            let name = name.as_ref().map(|name| quote!(#name =));
            if let Expr::Lit(ExprLit { lit: Lit::Str(_) | Lit::Char(_), .. }) = value {
                copied.push(quote!(#name #value));
            } else {
                let variable = self.temporary();
                let traced = self.expression(value)?;
                list = quote!(#trace::join::<(_, _)>((#list, #traced)));
                copies = quote!((#copies, #value));
                pattern = quote!((#pattern, #variable));
                copied.push(quote!(#name #variable));
            }
            native.push(quote!(#name #value));
        }
        let text = quote!(__granum::format!(#format, #(#copied),*));
        Ok(Formatted {
            arguments: quote!(#format, #(#native),*),
            text: quote!(match #copies { #pattern => #text }),
            list,
            formatter: quote!(|#pattern| #text),
        })
    }
}

/// Returns the variables that a format string names, such as `x` and `width` in `{x:width$}`.
fn implicit_names(format: &LitStr) -> Vec<Ident> {
    let text = format.value().replace("{{", "");
    let mut names = Vec::new();
    for field in text.split('{').skip(1).filter_map(|rest| rest.split('}').next()) {
        let (value, options) = field.split_once(':').unwrap_or((field, ""));
        let counts = options.split_inclusive('$').filter_map(|part| {
            part.strip_suffix('$')?.rsplit(|c: char| c != '_' && !c.is_alphanumeric()).next()
        });
        names.push(value);
        names.extend(counts.map(|count| count.trim_start_matches('0')));
    }
    let is_name = |name: &&str| syn::parse_str::<Ident>(name).is_ok();
    names.into_iter().filter(is_name).map(|name| Ident::new(name, format.span())).collect()
}
