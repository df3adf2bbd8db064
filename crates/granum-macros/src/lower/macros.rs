//! Lowers the standard macros that a kernel may use.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::ParseStream;
use syn::{Error, Expr, Ident, Macro, Pat, Result, Token, parse_quote};

use super::Lowering;
use super::assertions::COMPARED;
use super::formats::Formatted;
use super::names::traced_name;
use super::offers::OFFER;
use super::prepare::{arguments, prepare};

const KNOWN: &str = "the macros of a kernel are `assert!` and its kin, `panic!`, `unreachable!`, \
                     `matches!` and `println!`";

impl Lowering {
    pub(super) fn macro_call(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = expression.clone() else {
            unreachable!("only macros get here")
        };
        let name = call.path.get_ident().map(Ident::to_string).unwrap_or_default();
        let (native, traced) = match name.as_str() {
            "matches" => {
                *expression = call.parse_body_with(matches)?;
                prepare(expression)?;
                return self.computed(expression);
            }
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq"
            | "debug_assert_ne" => self.assertion(&name, &call)?,
            COMPARED => self.compared(&call)?,
            OFFER => self.offer(&call)?,
            "panic" | "unreachable" => self.panic(&name, &call)?,
            "println" => self.print(&call)?,
            // Granum's primitives use this macro to supply their native and tracing bodies
            // separately, or only the tracing body.
            "__bodies" => {
                let bodies = arguments(&call)?;
                (bodies.first().to_token_stream(), without_self(bodies.last().to_token_stream()))
            }
            _ => return Err(Error::new_spanned(&call.path, KNOWN)),
        };
        *expression = Expr::Verbatim(native);
        Ok(traced)
    }

    /// Lowers `println!`. A device only stores the values, and the host formats them with the
    /// user's format string.
    fn print(&mut self, call: &Macro) -> Result<(TokenStream, TokenStream)> {
        let Formatted { arguments, list, formatter, .. } = self.formatted(arguments(call)?)?;
        let trace = &self.trace;
        let native = quote!(__granum::print_line(::core::format_args!(#arguments)));
        Ok((native, quote!(#trace::print(#list, #formatter))))
    }
}

/// Parses the arguments of `matches!`, and returns the equivalent `match`.
fn matches(input: ParseStream<'_>) -> Result<Expr> {
    let value = input.parse::<Expr>()?;
    input.parse::<Token![,]>()?;
    let pattern = Pat::parse_multi_with_leading_vert(input)?;
    let guard = input
        .parse::<Option<Token![if]>>()?
        .map(|_| input.parse::<Expr>())
        .transpose()?
        .into_iter();
    input.parse::<Option<Token![,]>>()?;
    Ok(parse_quote!(match #value { #pattern #(if #guard)* => true, _ => false }))
}

fn without_self(code: TokenStream) -> TokenStream {
    let rename = |token| match token {
        TokenTree::Ident(name) => traced_name(&name).into(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), without_self(group.stream())).into()
        }
        other => other,
    };
    code.into_iter().map(rename).collect()
}
