//! `#[device]` on the `impl` of an operator. The operator's trait belongs to the standard library
//! and cannot gain a method, so the twin (tracing version) goes into an `impl` of the tracer's
//! trait for that operator.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Error, Ident, ImplItem, ItemImpl, PathArguments, Result};

use super::standard::{Function, functions, role, without_self};
use super::twin::lints;
use crate::options::Options;

const BINARY: [&str; 10] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];

pub(super) struct Operator {
    /// The name of the operator's marker type in `trace::op`.
    name: Ident,
    kind: Kind,
    right: TokenStream,
}

enum Kind {
    Unary,
    Binary,
    Assigning,
    Equality,
}

impl Operator {
    pub(super) fn of(block: &ItemImpl) -> Option<Self> {
        let segment = block.trait_.as_ref()?.0.segments.last()?;
        let text = segment.ident.to_string();
        let (name, kind) = match (text.as_str(), text.strip_suffix("Assign")) {
            ("PartialEq", _) => ("Eq", Kind::Equality),
            (name @ ("Neg" | "Not"), _) => (name, Kind::Unary),
            (name, _) if BINARY.contains(&name) => (name, Kind::Binary),
            (_, Some(name)) if BINARY.contains(&name) => (name, Kind::Assigning),
            _ => return None,
        };
        let right = match &segment.arguments {
            PathArguments::AngleBracketed(arguments) => arguments.args.to_token_stream(),
            _ => quote!(Self),
        };
        Some(Self { name: Ident::new(name, segment.ident.span()), kind, right })
    }

    pub(super) fn expand(self, options: &Options, mut block: ItemImpl) -> Result<TokenStream> {
        let Self { name, kind, right } = self;
        let krate = &options.krate;
        let trace = quote!(#krate::__private::trace);
        let output = block.items.iter().find_map(|item| match item {
            ImplItem::Type(associated) => Some(associated.ty.to_token_stream()),
            _ => None,
        });
        let output = output.unwrap_or_else(|| quote!(()));
        let (role, types, output) = match kind {
            Kind::Unary => (quote!(Unary<#trace::op::#name, #output>), vec![quote!(Self)], output),
            Kind::Binary => (
                quote!(Binary<#trace::op::#name, #right, #output>),
                vec![quote!(Self), right],
                output,
            ),
            Kind::Assigning => {
                (quote!(Update<#trace::op::#name, #right>), vec![quote!(&mut Self), right], output)
            }
            Kind::Equality => {
                (quote!(Equality<#right>), vec![quote!(&Self), quote!(&#right)], quote!(bool))
            }
        };
        let of_references = matches!(kind, Kind::Equality).then(|| of_references(&trace, &block));
        let twins = functions(options, &mut block, |_| output.clone())?;
        let [Function { arguments, body, .. }] = &twins[..] else {
            return Err(Error::new(
                name.span(),
                "the `impl` of an operator for kernels has one function",
            ));
        };
        let (generics, _, where_clause) = block.generics.split_for_impl();
        let ty = &block.self_ty;
        let lints = lints();
        let native = options.twins.is_none().then_some(&block);
        Ok(quote! {
            #native

            #lints
            impl #generics #trace::#role for #ty #where_clause {
                fn trace(#(#arguments: #trace::Traced<#types>),*) -> #trace::Traced<#output> #body
            }

            #of_references
        })
    }
}

/// Returns the twin of `&a == &b`, where `block` implements `a == b`.
fn of_references(trace: &TokenStream, block: &ItemImpl) -> TokenStream {
    let mut head = without_self(block);
    let left = (*head.self_ty).clone();
    let right = role(&head).and_then(|(_, right)| right).unwrap_or_else(|| left.clone());
    head.generics.params.insert(0, syn::parse_quote!('__right));
    let (generics, _, where_clause) = head.generics.split_for_impl();
    let lints = lints();
    quote! {
        #lints
        #[diagnostic::do_not_recommend]
        impl #generics #trace::Equality<&'__right #right> for &#left #where_clause {
            fn trace(left: #trace::Traced<&Self>, right: #trace::Traced<&&'__right #right>)
                -> #trace::Traced<bool>
            {
                <#left as #trace::Equality<#right>>::trace(
                    #trace::borrow(#trace::referent_place(left)),
                    #trace::borrow(#trace::referent_place(right)),
                )
            }
        }
    }
}
