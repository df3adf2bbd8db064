//! `#[device]` on a struct or an enum, which gives twins (tracing versions) to its derived
//! comparisons.
//!
//! The macro writes an `impl` in the kernel language that is equivalent to the standard derive, and
//! generates the twin from that `impl`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{
    Data, DeriveInput, Error, Fields, Generics, Ident, Item, Path, Result, Token, parse_quote,
};

use super::twin::lints;
use crate::options::Options;
use crate::syntax::names_in;

const NOTHING_DERIVED: &str = "on a type, `#[device]` stands above a `#[derive]` of `PartialEq`, \
                               `PartialOrd` or `Ord`; a kernel needs `#[derive(Value)]` to use the type";

/// One variant of the enum, or the whole struct, with the names that are bound to the fields of the
/// left and the right operand.
struct Case {
    path: TokenStream,
    fields: Fields,
    left: Vec<Ident>,
    right: Vec<Ident>,
}

pub(super) fn expand(options: &Options, item: Item) -> Result<TokenStream> {
    let input: DeriveInput = syn::parse2(item.to_token_stream())?;
    let mut derived = Vec::new();
    for list in input.attrs.iter().filter(|attribute| attribute.path().is_ident("derive")) {
        let paths = list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)?;
        derived
            .extend(paths.into_iter().filter_map(|path| Some(path.segments.last()?.ident.clone())));
    }
    let derives = |name: &str| derived.iter().any(|role| role == name);
    if !["PartialEq", "PartialOrd", "Ord"].into_iter().any(derives) {
        return Err(Error::new_spanned(&input.ident, NOTHING_DERIVED));
    }
    let cases: Vec<_> = match &input.data {
        Data::Struct(data) => vec![Case::new(quote!(Self), &data.fields)],
        Data::Enum(data) => {
            let case =
                |syn::Variant { ident, fields, .. }: &_| Case::new(quote!(Self::#ident), fields);
            data.variants.iter().map(case).collect()
        }
        Data::Union(_) => unreachable!("only structs and enums get here"),
    };
    let is_enum = matches!(input.data, Data::Enum(_));
    // `derive(Value)` already provides the twin of `==` for an enum without fields.
    let is_discrete = is_enum && cases.iter().all(|case| matches!(case.fields, Fields::Unit));

    let krate = &options.krate;
    let trace = quote!(#krate::__private::trace);
    let name = &input.ident;
    let arguments = input.generics.split_for_impl().1;
    let only_twins =
        Options { krate: krate.clone(), twins: Some(name.clone()), is_inherent: false };
    let mut output = item.to_token_stream();
    let mut add = |role: TokenStream, twin: TokenStream, function: TokenStream| -> Result<()> {
        let generics = bounded(options, &input, &cases, &role, &twin);
        let (generics, _, where_clause) = generics.split_for_impl();
        let block =
            parse_quote!(impl #generics #role for #name #arguments #where_clause { #function });
        output.extend(super::with_twins(&only_twins, block)?);
        Ok(())
    };
    if derives("PartialEq") && !is_discrete {
        add(quote!(::core::cmp::PartialEq), quote!(#trace::Equality), equality(&cases))?;
    }
    if derives("PartialOrd") {
        let function = order(&cases, discriminants(&input));
        add(quote!(::core::cmp::PartialOrd), quote!(#trace::Comparable), function)?;
    }
    if derives("Ord") {
        let mut generics = input.generics.clone();
        let bound = parse_quote!(for<'__any> Self: #trace::Comparable<Self>);
        generics.make_where_clause().predicates.push(bound);
        let (generics, _, where_clause) = generics.split_for_impl();
        let lints = lints();
        output.extend(quote! {
            #lints
            impl #generics #trace::Ordered for #name #arguments #where_clause {
                fn trace_cmp(left: #trace::Traced<&Self>, right: #trace::Traced<&Self>)
                    -> #trace::Traced<::core::cmp::Ordering>
                {
                    #krate::__private::total_order(left, right)
                }
            }
        });
    }
    Ok(output)
}

/// Returns the type's generics, with the bounds that its generic fields need to implement the
/// comparison trait `role` and the tracer's corresponding trait `twin`.
fn bounded(
    options: &Options,
    input: &DeriveInput,
    cases: &[Case],
    role: &TokenStream,
    twin: &TokenStream,
) -> Generics {
    let krate = &options.krate;
    let mut generics = input.generics.clone();
    for field in cases.iter().flat_map(|case| &case.fields) {
        let ty = &field.ty;
        let names = names_in(&field.ty);
        if input
            .generics
            .type_params()
            .any(|parameter| names.contains(&parameter.ident.to_string()))
        {
            let bound = parse_quote!(#ty: #krate::__private::Plain + #role + #twin<#ty>);
            generics.make_where_clause().predicates.push(bound);
        }
    }
    generics
}

/// Returns a constant for each variant. The constants are ordered like the discriminants.
fn discriminants(input: &DeriveInput) -> Vec<TokenStream> {
    let Data::Enum(data) = &input.data else { return vec![quote!(0i64)] };
    let name = &input.ident;
    let is_castable = data.variants.iter().all(|variant| matches!(variant.fields, Fields::Unit));
    let mut base = quote!(0);
    let mut steps = -1i128;
    let value = |variant: &syn::Variant| {
        steps += 1;
        if is_castable {
            let variant = &variant.ident;
            return quote!(#name::#variant as i128);
        }
        if let Some((_, value)) = &variant.discriminant {
            (base, steps) = (quote!(#value), 0);
        }
        quote!((#base) as i128 + #steps)
    };
    let values: Vec<_> = data.variants.iter().map(value).collect();
    // A kernel has no `i128`, so each discriminant is replaced by the number of smaller ones.
    values.iter().map(|value| quote!(const { 0i64 #(+ ((#values) < (#value)) as i64)* })).collect()
}

fn equality(cases: &[Case]) -> TokenStream {
    let arms = cases.iter().map(|case| {
        let Case { left, right, .. } = case;
        let pattern = case.pattern();
        quote!(#pattern => true #(&& *#left == *#right)*,)
    });
    let rest = (cases.len() > 1).then(|| quote!(_ => false,));
    quote!(fn eq(&self, other: &Self) -> bool { match (self, other) { #(#arms)* #rest } })
}

fn order(cases: &[Case], discriminants: Vec<TokenStream>) -> TokenStream {
    let equal = quote!(::core::cmp::Ordering::Equal);
    let arms =
        cases.iter().filter(|case| cases.len() == 1 || !case.fields.is_empty()).map(|case| {
            let Case { left, right, .. } = case;
            let pattern = case.pattern();
            quote!(#pattern => {
                let mut order = ::core::option::Option::Some(#equal);
                #(if let Some(#equal) = order { order = (*#left).partial_cmp(#right); })*
                order
            })
        });
    let paths = cases.iter().map(|case| case.pattern_of(&[]));
    let rest = (cases.len() > 1).then(|| {
        quote!(_ => {
            let rank = |value: &Self| -> i64 { match value { #(#paths => #discriminants,)* } };
            rank(self).partial_cmp(&rank(other))
        })
    });
    quote! {
        fn partial_cmp(&self, other: &Self) -> ::core::option::Option<::core::cmp::Ordering> {
            match (self, other) { #(#arms)* #rest }
        }
    }
}

impl Case {
    fn new(path: TokenStream, fields: &Fields) -> Self {
        let names = |side| (0..fields.len()).map(|at| format_ident!("{side}_{at}")).collect();
        Self { path, fields: fields.clone(), left: names("left"), right: names("right") }
    }

    /// Returns the pattern that matches a pair of operands that are both this case.
    fn pattern(&self) -> TokenStream {
        let left = self.pattern_of(&self.left);
        let right = self.pattern_of(&self.right);
        quote!((#left, #right))
    }

    fn pattern_of(&self, names: &[Ident]) -> TokenStream {
        let path = &self.path;
        let members = self.fields.members();
        match self.fields {
            Fields::Unit if path.to_string() != "Self" => quote!(#path),
            _ => quote!(#path { #(#members: #names,)* .. }),
        }
    }
}
