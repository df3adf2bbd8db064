//! `#[device]` on an `impl` of `PartialOrd`, `Ord` or `From`. Each twin (tracing version) goes into
//! an `impl` of the tracer's corresponding trait.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, GenericArgument, Ident, ImplItem, ItemImpl, PathArguments, Result, Type, parse_quote,
};

use super::twin::{Twin, lints};
use crate::options::Options;

/// The name of the trait that a block implements, and its first type argument.
pub(super) fn role(block: &ItemImpl) -> Option<(String, Option<Type>)> {
    let segment = block.trait_.as_ref()?.0.segments.last()?;
    let argument = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => match arguments.args.first() {
            Some(GenericArgument::Type(ty)) => Some(ty.clone()),
            _ => None,
        },
        _ => None,
    };
    Some((segment.ident.to_string(), argument))
}

/// The twin of one function in the `impl` of a standard trait.
pub(super) struct Function {
    pub(super) name: Ident,
    pub(super) arguments: Vec<Ident>,
    pub(super) body: TokenStream,
}

/// Lowers each function of `block`, and returns the twins. `output` maps the name of a function to
/// its return type.
pub(super) fn functions(
    options: &Options,
    block: &mut ItemImpl,
    output: impl Fn(&Ident) -> TokenStream,
) -> Result<Vec<Function>> {
    let mut twins = Vec::new();
    for item in &mut block.items {
        let ImplItem::Fn(function) = item else { continue };
        let name = function.sig.ident.clone();
        let twin = Twin::new(&options.krate, &function.sig)?.of_type(&block.self_ty);
        let twin = twin.returning(&output(&name));
        let body = twin.body(&mut function.attrs, &mut function.block, false)?;
        twins.push(Function {
            name,
            arguments: twin.arguments().into_iter().cloned().collect(),
            body,
        });
    }
    Ok(twins)
}

/// Returns the header and the associated types of `block`, with `Self` replaced by the implementing
/// type, so that they can be reused in an `impl` for a different type.
pub(super) fn without_self(block: &ItemImpl) -> ItemImpl {
    struct Replace<'a>(&'a Type);

    impl VisitMut for Replace<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            match ty {
                Type::Path(path) if path.path.is_ident("Self") && path.qself.is_none() => {
                    *ty = self.0.clone();
                }
                _ => visit_mut::visit_type_mut(self, ty),
            }
        }
    }

    let items = block.items.iter().filter(|item| matches!(item, ImplItem::Type(_)));
    let mut head = ItemImpl { items: items.cloned().collect(), ..block.clone() };
    Replace(&block.self_ty).visit_item_impl_mut(&mut head);
    head
}

pub(super) fn partial_order(options: &Options, mut block: ItemImpl) -> Result<TokenStream> {
    let krate = &options.krate;
    let trace = quote!(#krate::__private::trace);
    let head = without_self(&block);
    let ty = &head.self_ty;
    let right = role(&head).and_then(|(_, right)| right).unwrap_or_else(|| parse_quote!(#ty));
    let order = quote!(::core::option::Option<::core::cmp::Ordering>);
    let output = |name: &Ident| if name == "partial_cmp" { order.clone() } else { quote!(bool) };
    let functions = functions(options, &mut block, output)?;
    let mut twins = Vec::new();
    let mut forwards = Vec::new();
    for Function { name, arguments, body } in &functions {
        let [left_name, right_name] = &arguments[..] else {
            return Err(Error::new_spanned(name, "this takes `&self` and the other value"));
        };
        let twin = format_ident!("trace_{name}");
        let output = output(name);
        twins.push(quote! {
            fn #twin(#left_name: #trace::Traced<&Self>, #right_name: #trace::Traced<&#right>)
                -> #trace::Traced<#output> #body
        });
        forwards.push(quote! {
            fn #twin(left: #trace::Traced<&Self>, right: #trace::Traced<&&'__right #right>)
                -> #trace::Traced<#output>
            {
                <#ty as #trace::Comparable<#right>>::#twin(
                    #trace::borrow(#trace::referent_place(left)),
                    #trace::borrow(#trace::referent_place(right)),
                )
            }
        });
    }
    let (generics, _, where_clause) = head.generics.split_for_impl();
    let mut with_lifetime = head.generics.clone();
    with_lifetime.params.insert(0, parse_quote!('__right));
    let of_references = with_lifetime.split_for_impl().0;
    // A native body starts with a `use`, after which the lint does not recognise
    // `Some(self.cmp(other))`.
    block.attrs.push(parse_quote!(#[allow(clippy::non_canonical_partial_ord_impl)]));
    let native = options.twins.is_none().then_some(&block);
    let lints = lints();
    Ok(quote! {
        #native

        #lints
        impl #generics #trace::Comparable<#right> for #ty #where_clause { #(#twins)* }

        #lints
        #[diagnostic::do_not_recommend]
        impl #of_references #trace::Comparable<&'__right #right> for &#ty #where_clause {
            #(#forwards)*
        }
    })
}

pub(super) fn total_order(options: &Options, mut block: ItemImpl) -> Result<TokenStream> {
    let krate = &options.krate;
    let trace = quote!(#krate::__private::trace);
    let output = quote!(::core::cmp::Ordering);
    let functions = functions(options, &mut block, |_| output.clone())?;
    let [Function { arguments, body, .. }] = &functions[..] else {
        return Err(Error::new_spanned(
            &block.self_ty,
            "the `impl` of `Ord` for kernels has only `cmp`",
        ));
    };
    let (generics, _, where_clause) = block.generics.split_for_impl();
    let ty = &block.self_ty;
    let lints = lints();
    Ok(quote! {
        #block

        #lints
        impl #generics #trace::Ordered for #ty #where_clause {
            fn trace_cmp(#(#arguments: #trace::Traced<&Self>),*) -> #trace::Traced<#output> #body
        }
    })
}

pub(super) fn conversion(options: &Options, mut block: ItemImpl) -> Result<TokenStream> {
    let krate = &options.krate;
    let trace = quote!(#krate::__private::trace);
    let head = without_self(&block);
    let functions = functions(options, &mut block, |_| quote!(Self))?;
    let (Some((_, Some(source))), [Function { arguments, body, .. }]) =
        (role(&head), &functions[..])
    else {
        return Err(Error::new_spanned(&block.self_ty, "an `impl` of `From<T>` has one function"));
    };
    let (generics, _, where_clause) = head.generics.split_for_impl();
    let ty = &head.self_ty;
    let lints = lints();
    Ok(quote! {
        #block

        #lints
        impl #generics #trace::FromTwin<#source> for #ty #where_clause {
            fn from_on_device(#(#arguments: #trace::Traced<#source>),*) -> #trace::Traced<Self> #body
        }

        #lints
        impl #generics #trace::IntoTwin<#source> for #ty #where_clause {
            fn trace_into(value: #trace::Traced<#source>) -> #trace::Traced<Self> {
                <#ty as #trace::FromTwin<#source>>::from_on_device(value)
            }
        }
    })
}
