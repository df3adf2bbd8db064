//! `#[derive(Value)]` for an enum without fields, which a kernel represents by its discriminant.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, DeriveInput, Error, Result};

pub(super) fn expand(
    private: &TokenStream,
    input: &DeriveInput,
    data: &DataEnum,
) -> Result<TokenStream> {
    let name = &input.ident;
    let variants = data.variants.iter().map(|variant| &variant.ident).collect::<Vec<_>>();
    let Some(first) = variants.first() else {
        return Err(Error::new_spanned(name, "an enum in a kernel has at least one variant"));
    };
    let compared = [quote!(#name), quote!(&#name)];
    Ok(quote! {
        #[allow(clippy::all, clippy::pedantic, clippy::restriction)]
        const _: () = {
            // SAFETY: `Value` requires a shape that is true of the type. A kernel represents the
            // enum by its discriminant, as one 64-bit integer.
            unsafe impl #private::Value for #name {
                fn shape() -> #private::Shape {
                    <i64 as #private::Value>::shape()
                }

                #[inline(always)]
                fn witness() -> Self {
                    Self::#first
                }
            }

            // SAFETY: `Plain` requires methods that agree with the shape. They write and read one
            // 64-bit word, and `from_words` returns a declared variant for any word.
            unsafe impl #private::Plain for #name {
                const SCALARS: usize = 1;

                #[inline(always)]
                fn to_words(&self, put: &mut impl FnMut(u64)) {
                    put(*self as u64)
                }

                #[inline(always)]
                fn from_words(take: &mut impl FnMut() -> u64) -> Self {
                    let word = take();
                    #(if word == Self::#variants as u64 { return Self::#variants; })*
                    Self::#first
                }

                // The enum is not plain old data (`Pod`), so it is never the element of a View, and
                // there are no fields to report.
                fn each_field(_: usize, _: &mut impl FnMut(usize, #private::ScalarType)) {}
            }

            impl #private::trace::Castable for #name {
                const VARIANTS: &'static [Self] = &[#(Self::#variants),*];
            }

            impl #private::trace::Concrete for #name {}
            impl #private::trace::Discrete for #name {}

            #(impl #private::trace::Equality<Self> for #compared
            where
                for<'__any> #name: ::core::cmp::PartialEq,
            {
                fn trace(
                    left: #private::trace::Traced<&Self>,
                    right: #private::trace::Traced<&Self>,
                ) -> #private::trace::Traced<bool> {
                    #private::trace::same_variants::<#name>(left.retyped(), right.retyped())
                }
            })*
        };
    })
}
