//! Expands `#[derive(Value)]` and `#[derive(Capture)]`.
//!
//! Both derives implement `unsafe` traits. The user's tokens appear in those `impl` blocks only as
//! names and types, so the user cannot inject code into them.

mod capture;
mod enumeration;
mod structure;
mod variants;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{
    Attribute, Data, DeriveInput, Error, Fields, Generics, Ident, Result, Type, parse_quote,
};

use crate::options::Options;

pub(crate) fn value(input: TokenStream) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let krate = Options::of_derive(&input.attrs)?.krate;
    let private = quote!(#krate::__private);
    let is_packed = |attribute: &&Attribute| {
        attribute.meta.require_list().is_ok_and(|list| {
            list.path.is_ident("repr") && list.tokens.to_string().contains("packed")
        })
    };
    if let Some(attribute) = input.attrs.iter().find(is_packed) {
        return Err(Error::new_spanned(
            attribute,
            "a kernel cannot use a packed struct: devices need each number aligned",
        ));
    }
    match &input.data {
        Data::Struct(data) => Ok(structure::expand(&private, &input, &data.fields)),
        Data::Enum(data)
            if data.variants.iter().any(|variant| !matches!(variant.fields, Fields::Unit)) =>
        {
            Ok(variants::expand(&private, &input, data))
        }
        Data::Enum(data) => enumeration::expand(&private, &input, data),
        Data::Union(data) => {
            Err(Error::new_spanned(data.union_token, "a kernel cannot use a union"))
        }
    }
}

pub(crate) fn capture(input: TokenStream) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(input)?;
    let krate = Options::of_derive(&input.attrs)?.krate;
    let Data::Struct(data) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "only a struct can hold Views for a kernel"));
    };
    capture::check(input.ident.span(), &data.fields)?;
    Ok(capture::expand(&quote!(#krate::__private), &input, &data.fields))
}

/// Returns the hash of a variant's name. Literals and patterns pass the hash as a const generic
/// argument, to identify the variant to the tracer.
pub(crate) fn variant_key(name: &Ident) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(name.unraw().to_string())
}

/// Returns `generics` with `bound` added for each of the types.
///
/// rustc rejects a `where` clause that can never hold, unless the clause is higher-ranked. With the
/// `for<'__any>` binder, such an `impl` compiles and merely does not apply.
fn bounded<'a>(
    generics: &Generics,
    types: impl IntoIterator<Item = &'a Type>,
    bound: &TokenStream,
) -> Generics {
    let mut generics = generics.clone();
    for ty in types {
        generics.make_where_clause().predicates.push(parse_quote!(for<'__any> #ty: #bound));
    }
    generics
}
