//! `#[device]` on an `impl` or a trait. The twin (tracing version) of each function is added to the
//! same block.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{Error, Ident, ImplItem, ItemImpl, ItemTrait, Result, TraitItem, parse_quote};

use super::twin::{Found, Twin, lints};
use super::{forwarding, hiding, mapping};
use crate::options::Options;

/// The standard traits that users might expect to work in kernels, but that cannot have twins.
const FOREIGN: [&str; 5] = ["Clone", "Deref", "DerefMut", "Drop", "Iterator"];

/// Returns the declaration of a required constant that only `#[device]` defines. Without the
/// constant, an `impl` that lacks the attribute could override a provided method for the host
/// alone.
fn marker() -> TokenStream {
    quote!(#[doc(hidden)] const THIS_IMPL_NEEDS_THE_DEVICE_ATTRIBUTE: ())
}

pub(super) fn declaration(options: &Options, mut declaration: ItemTrait) -> Result<TokenStream> {
    let krate = &options.krate;
    let name = &declaration.ident;
    let lints = lints();
    let marker = marker();
    let arguments = declaration.generics.split_for_impl().1;
    let owner = quote!(<Self as #name #arguments>);
    let mut twins = vec![quote!(#marker;)];
    for item in &mut declaration.items {
        let TraitItem::Fn(function) = item else { continue };
        let twin = Twin::new(krate, &function.sig)?;
        let body = function
            .default
            .as_mut()
            .map_or(Ok(quote!(;)), |block| twin.body(&mut function.attrs, block, false))?;
        let signature = twin.signature(&twin.name());
        twins.extend(mapping::alias(&function.sig, quote!(), &owner));
        twins.push(quote!(#lints #signature #body));
        if let Some((signature, body)) = twin.finder(&owner, Found::InTrait) {
            let question = hiding::signature(&function.sig.ident);
            twins.push(quote!(#lints #signature #body));
            twins.push(quote!(#lints #question { ::core::option::Option::None }));
        }
    }
    declaration.items.extend(twins.into_iter().map(TraitItem::Verbatim));
    declaration.supertraits.push(parse_quote!(#krate::__private::Value));
    Ok(quote!(#declaration))
}

/// Expands a trait that lists standard methods whose twins already exist. Each method is replaced
/// with two entry points to its twin, one for method calls and one for calls by path, which cannot
/// be confused with those of a user's trait.
pub(super) fn inherent(options: &Options, mut declaration: ItemTrait) -> Result<TokenStream> {
    let lints = lints();
    for item in &mut declaration.items {
        let TraitItem::Fn(function) = item else { continue };
        let twin = Twin::new(&options.krate, &function.sig)?;
        let (finder, body) = twin.finder(&quote!(Self), Found::First).expect("it is a method");
        let by_path = twin.signature(&format_ident!("{}_inherent", function.sig.ident));
        let name = twin.name();
        let arguments = twin.arguments();
        *item =
            TraitItem::Verbatim(quote!(#finder #body #by_path { Self::#name(#(#arguments),*) }));
    }
    Ok(quote!(#lints #declaration))
}

pub(super) fn implementation(options: &Options, mut block: ItemImpl) -> Result<TokenStream> {
    let lints = lints();
    let marker = marker();
    let is_inherent = block.trait_.is_none();
    let role = block.trait_.as_ref().and_then(|role| role.0.segments.last());
    let role = role.map(|segment| segment.ident.clone());
    if let Some(name) = role.as_ref().filter(|name| FOREIGN.iter().any(|known| name == known)) {
        let message = "a kernel cannot use this trait: write a method, or a `#[device]` trait";
        let error = Error::new_spanned(name, message).into_compile_error();
        return Ok(quote!(#error #block));
    }
    // Each entry is the visibility, the signature and the body of a generated function.
    let mut twins = Vec::new();
    let arguments = block.generics.split_for_impl().1;
    let owner =
        options.twins.as_ref().map_or(quote!(Self), |name| quote!(<Self as #name #arguments>));
    // The traits that Granum implements in its own crates are not hidden by inherent methods.
    let may_be_hidden = !is_inherent && !options.krate.is_ident("crate");
    let probes = block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) if may_be_hidden => hiding::probe(&block, function),
        _ => None,
    });
    let (modules, answers): (Vec<_>, Vec<_>) =
        probes.map(|probe| (probe.beside, probe.answer)).unzip();
    let mut aliases = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(function) = item else { continue };
        if is_inherent {
            aliases.extend(mapping::alias(&function.sig, function.vis.to_token_stream(), &owner));
        } else {
            forwarding::call_as_methods(&block.self_ty, function);
        }
        let twin = Twin::new(&options.krate, &function.sig)?.of_type(&block.self_ty);
        let body = twin.body(&mut function.attrs, &mut function.block, false)?;
        let finder = twin.finder(&owner, Found::InType).filter(|_| is_inherent);
        let both = [(twin.signature(&twin.name()), body)].into_iter().chain(finder);
        twins.extend(both.map(|(signature, body)| (function.vis.clone(), signature, body)));
    }
    if let Some(name) = &options.twins {
        return Ok(extension(
            name,
            &block,
            twins.into_iter().map(|(_, signature, body)| (signature, body)).unzip(),
        ));
    }
    if role.is_some_and(|name| name == "Default") {
        let (generics, _, where_clause) = block.generics.split_for_impl();
        let ty = &block.self_ty;
        let twins = twins.iter().map(|(_, signature, body)| quote!(#lints #signature #body));
        let krate = &options.krate;
        let role = quote!(#krate::__private::trace::callee::DefaultTwin);
        return Ok(quote!(#block impl #generics #role for #ty #where_clause { #(#twins)* }));
    }
    let twins = twins
        .into_iter()
        .map(|(visibility, signature, body)| quote!(#lints #visibility #signature #body));
    let marker = (!is_inherent).then(|| quote!(#marker = ();));
    block.items.extend(twins.chain(aliases).chain(answers).chain(marker).map(ImplItem::Verbatim));
    Ok(if modules.is_empty() {
        quote!(#block)
    } else {
        quote!(const _: () = { #(#modules)* #block };)
    })
}

/// Returns an extension trait called `name` that holds the twins, and its `impl` for the type.
fn extension(
    name: &Ident,
    block: &ItemImpl,
    (signatures, bodies): (Vec<TokenStream>, Vec<TokenStream>),
) -> TokenStream {
    let (generics, arguments, where_clause) = block.generics.split_for_impl();
    let ty = &block.self_ty;
    let lints = lints();
    quote! {
        #lints
        pub trait #name #generics: ::core::marker::Sized #where_clause {
            #(#signatures;)*
        }

        #lints
        impl #generics #name #arguments for #ty #where_clause {
            #(#signatures #bodies)*
        }
    }
}
