//! Lets a native body call a version of the array method `map` that is always inlined.
//!
//! The compiler often does not inline the standard library's `map`, which then benefits from
//! neither the vector instructions nor the constants of the surrounding loop. Syntax cannot
//! distinguish an array from other receivers, so the lowering renames every call of `map` with a
//! closure to an alias. Every `map` that kernels can call must therefore have that alias, and this
//! module adds it to the `map` methods of `#[device]` blocks.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, GenericParam, Signature, parse_quote};

use super::twin::lints;
use crate::lower::map_alias;

/// Returns the alias method, if `signature` is that of a method named `map`. The alias forwards to
/// `owner::map`.
pub(super) fn alias(
    signature: &Signature,
    visibility: TokenStream,
    owner: &TokenStream,
) -> Option<TokenStream> {
    let receiver = signature.receiver().filter(|_| signature.ident == "map")?.self_token;
    let mut alias = signature.clone();
    alias.ident = map_alias(&signature.ident);
    let mut arguments = Vec::new();
    for input in &mut alias.inputs {
        if let FnArg::Typed(input) = input {
            let name = format_ident!("argument_{}", arguments.len());
            input.pat = parse_quote!(#name);
            arguments.push(name);
        }
    }
    let generics = signature.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(parameter) => Some(&parameter.ident),
        GenericParam::Const(parameter) => Some(&parameter.ident),
        GenericParam::Lifetime(_) => None,
    });
    let lints = lints();
    let safety = &signature.safety;
    Some(quote! {
        #lints
        #[inline(always)]
        #visibility #alias {
            #safety { #owner::map::<#(#generics),*>(#receiver, #(#arguments),*) }
        }
    })
}
