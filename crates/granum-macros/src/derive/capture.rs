//! `#[derive(Capture)]` for a struct that holds Views. The derive also declares `NameInKernel`,
//! called the twin here, which has a handle in place of each View.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Data, DeriveInput, Error, Field, Fields, Result, Type, parse_quote};

use super::{bounded, structure};

/// Rejects the likely mistakes early, because rustc would report each of them many times.
pub(super) fn check(name: Span, fields: &Fields) -> Result<()> {
    for field in fields {
        let Type::Path(ty) = &field.ty else { continue };
        let Some(last) = ty.path.segments.last() else { continue };
        let message = match (last.ident.to_string().as_str(), is_view(&field)) {
            ("View" | "ConstView" | "OffsetView" | "ConstOffsetView", false) => UNMARKED,
            ("Vec" | "Option", true) => "a kernel holds a fixed number of Views: use an array",
            _ => continue,
        };
        return Err(Error::new_spanned(ty, message));
    }
    if fields.iter().any(|field| is_view(&field)) {
        Ok(())
    } else {
        Err(Error::new(name, UNMARKED))
    }
}

const UNMARKED: &str = "mark each field that holds Views `#[view]`; without any, derive `Value`";

fn is_view(field: &&Field) -> bool {
    field.attrs.iter().any(|attribute| attribute.path().is_ident("view"))
}

pub(super) fn expand(private: &TokenStream, input: &DeriveInput, fields: &Fields) -> TokenStream {
    let views: Vec<_> = fields.iter().filter(is_view).map(|field| &field.ty).collect();
    let name = &input.ident;
    let twin_name = format_ident!("{}InKernel", input.ident);

    let mut twin = input.clone();
    let documentation = format!("A [`{name}`] as a kernel has it, with a handle for each View.");
    (twin.ident, twin.attrs) = (twin_name.clone(), vec![parse_quote!(#[doc = #documentation])]);
    // With these bounds, a field that no kernel can capture causes one error, instead of one for
    // each use. A struct with several lifetimes gets no such bounds, because rustc cannot choose
    // between two bounds that differ only in their lifetimes.
    let bounded_views = views.iter().copied().filter(|_| input.generics.lifetimes().count() < 2);
    let capturable = bounded(&input.generics, bounded_views, &quote!(#private::Capture));
    twin.generics = capturable.clone();
    twin.generics.params.insert(0, parse_quote!('__kernel));
    let Data::Struct(twin_data) = &mut twin.data else { unreachable!("it is a struct") };
    for field in &mut twin_data.fields {
        if is_view(&&*field) {
            let ty = &field.ty;
            field.ty = parse_quote!(<#ty as #private::Capture>::InKernel<'__kernel>);
        }
        field.attrs.retain(|attribute| attribute.path().is_ident("doc"));
    }
    let twin_fields = twin_data.fields.clone();
    let value = structure::expand(private, &twin, &twin_fields);
    let (twin_generics, twin_arguments, _) = twin.generics.split_for_impl();

    // A field without `#[view]` is captured by value, like a variable of the same type.
    let mut roles = Vec::new();
    let mut describe = Vec::new();
    let members: Vec<_> = fields.members().collect();
    for (field, member) in fields.iter().zip(&members) {
        let ty = &field.ty;
        if is_view(&field) {
            roles.push(quote!(<#ty as #private::Capture>));
            describe.push(quote!(#private::Capture::describe(&self.#member, arguments, coverage);));
        } else {
            roles.push(quote!(<#private::CapturedValue<#ty> as #private::Capture>));
            describe.push(quote!(arguments.put_value(&self.#member);));
        }
    }

    let (generics, arguments, where_clause) = capturable.split_for_impl();
    let own_clause = &input.generics.where_clause;
    let mut on_space =
        bounded(&input.generics, views.iter().copied(), &quote!(#private::RunsOn<__Space>));
    on_space.params.push(parse_quote!(__Space));
    let (space_generics, _, space_clause) = on_space.split_for_impl();
    quote! {
        #twin
        #value

        #[allow(clippy::all, clippy::pedantic, clippy::restriction)]
        const _: () = {
            #[allow(dead_code)]
            fn check #generics(_: #name #arguments) #own_clause {
                #(let _ = <#views as #private::Capture>::WRITES;)*
            }

            impl #twin_generics ::core::marker::Copy for #twin_name #twin_arguments #where_clause {}

            impl #twin_generics ::core::clone::Clone for #twin_name #twin_arguments #where_clause {
                fn clone(&self) -> Self {
                    *self
                }
            }

            // SAFETY: `Capture` requires its methods to visit the same things in the same order.
            // All three methods visit every field, in the order of declaration.
            unsafe impl #generics #private::Capture for #name #arguments #where_clause {
                type InKernel<'__kernel> = #twin_name #twin_arguments;
                const WRITES: bool = false #(|| #roles::WRITES)*;
                const SHARES: bool = false #(|| #roles::SHARES)*;
                const HAS_ARRAYS: bool = false #(|| #roles::HAS_ARRAYS)*;

                #[inline]
                fn describe<'__launch>(
                    &'__launch self,
                    arguments: &mut #private::Arguments<'__launch>,
                    coverage: #private::Coverage,
                ) {
                    #(#describe)*
                }

                #[inline(always)]
                fn in_kernel<'__kernel>(
                    cursor: &mut #private::Cursor<'__kernel>,
                    coverage: #private::Coverage,
                ) -> Self::InKernel<'__kernel> {
                    #twin_name { #(#members: #roles::in_kernel(cursor, coverage)),* }
                }

                fn trace(
                    parameters: &mut #private::trace::Parameters,
                ) -> #private::trace::Traced<Self::InKernel<'static>> {
                    let mut parts = #private::trace::Parts::default();
                    #(parts.put(#roles::trace(parameters).named(::core::stringify!(#members)));)*
                    parts.into_value()
                }
            }

            // SAFETY: `RunsOn` requires that kernels on the space may access all the Views. The
            // `where` clause demands that of each `#[view]` field, and the others are plain values.
            unsafe impl #space_generics #private::RunsOn<__Space> for #name #arguments
            #space_clause {}
        };
    }
}
