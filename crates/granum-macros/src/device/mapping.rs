//! Lets a native body call a `map` of arrays that is always inlined.
//!
//! The standard library's is often left a call, which has neither the vector instructions nor the
//! constants of the loop around it. Syntax cannot tell an array from other receivers, so each `map`
//! with a closure is called by a second name, which every `map` that kernels can call also has.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, GenericParam, Ident, Signature, parse_quote};

use super::twin::lints;

/// The second name of `map`, with the span of the first.
pub(crate) fn second_name(map: &Ident) -> Ident {
    Ident::new("granum_map", map.span())
}

/// The method of that name, if this is a `map`. `owner` is the path before the first one.
pub(super) fn alias(
    signature: &Signature,
    visibility: TokenStream,
    owner: &TokenStream,
) -> Option<TokenStream> {
    let receiver = signature.receiver().filter(|_| signature.ident == "map")?.self_token;
    let mut alias = signature.clone();
    alias.ident = second_name(&signature.ident);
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
