//! Expands `#[device]`, which gives each function a *twin*: a tracing version that builds the
//! function's IR.
//!
//! The twin of a free function is the method `granum_twin` of an empty struct that has the
//! function's name. `use` imports a name in every namespace, so the twin follows the function
//! through imports, renames and re-exports.

mod derived;
mod forwarding;
mod hiding;
mod indexing;
mod inlining;
mod mapping;
mod members;
mod operators;
mod standard;
mod twin;

use std::mem::{forget, replace};

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Block, Error, Item, ItemFn, ItemImpl, Result, parse_quote};

use self::twin::{Twin, lints};
use crate::options::Options;

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = || -> Result<TokenStream> {
        let options = Options::of_attribute(arguments)?;
        // After an error the item is parsed again, because cloning a deeply nested expression
        // beforehand could overflow the stack.
        with_twins(&options, syn::parse2(item.clone())?).or_else(|error| {
            let mut item: Item = syn::parse2(item)?;
            // Emit the functions and their twins with stub bodies, so that callers still find them
            // and rustc reports no follow-up errors.
            Stubs.visit_item_mut(&mut item);
            let stubs = with_twins(&options, item.clone()).unwrap_or_else(|_| quote!(#item));
            let error = error.into_compile_error();
            Ok(quote!(#error #[allow(unused)] #stubs))
        })
    };
    expanded().unwrap_or_else(Error::into_compile_error)
}

/// A visitor that replaces each block with `{ loop {} }`, which has any type.
struct Stubs;

impl VisitMut for Stubs {
    fn visit_block_mut(&mut self, block: &mut Block) {
        // The block is leaked, because dropping a deeply nested one could overflow the stack.
        forget(replace(block, parse_quote!({ loop {} })));
    }
}

fn with_twins(options: &Options, item: Item) -> Result<TokenStream> {
    match item {
        Item::Fn(function) => free_function(options, function),
        Item::Impl(block) => implementation(options, block),
        Item::Struct(_) | Item::Enum(_) => derived::expand(options, item),
        Item::Trait(declaration) if options.is_inherent => members::inherent(options, declaration),
        Item::Trait(declaration) => members::declaration(options, declaration),
        other => Err(Error::new_spanned(
            other,
            "`#[device]` goes on a function, an `impl`, a trait or a type",
        )),
    }
}

fn implementation(options: &Options, block: ItemImpl) -> Result<TokenStream> {
    if let Some(operator) = operators::Operator::of(&block) {
        return operator.expand(options, block);
    }
    match standard::role(&block).map(|(name, _)| name).as_deref() {
        Some("From") => standard::conversion(options, block),
        Some("Index" | "IndexMut") => indexing::expand(options, block),
        Some("Ord") => standard::total_order(options, block),
        Some("PartialOrd") => standard::partial_order(options, block),
        _ => members::implementation(options, block),
    }
}

fn free_function(options: &Options, mut function: ItemFn) -> Result<TokenStream> {
    if let Some(receiver) = function.sig.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "put `#[device]` on the whole `impl` or trait, not on one method",
        ));
    }
    let twin = Twin::new(&options.krate, &function.sig)?;
    let body = twin.body(&mut function.attrs, &mut function.block, true)?;
    let name = &function.sig.ident;
    let visibility = &function.vis;
    let lints = lints();
    let signature = twin.signature_of_method(&parse_quote!(granum_twin));
    let krate = &options.krate;
    Ok(quote! {
        #function

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, unreachable_pub)]
        #[derive(::core::fmt::Debug)]
        #visibility struct #name {}

        impl #krate::__private::trace::callee::Owner for #name {
            fn owner() -> Self {
                Self {}
            }
        }

        impl #name {
            #lints #visibility #signature #body
        }
    })
}
