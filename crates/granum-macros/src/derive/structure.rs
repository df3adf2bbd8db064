//! `#[derive(Value)]` for a struct, which a kernel represents by its fields in declaration order.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DeriveInput, Fields};

use super::bounded;

pub(super) fn expand(private: &TokenStream, input: &DeriveInput, fields: &Fields) -> TokenStream {
    let name = &input.ident;
    let visibility = &input.vis;
    let members: Vec<_> = fields.members().collect();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let (generics, arguments, where_clause) = input.generics.split_for_impl();
    let [as_value, as_plain, as_numbers] =
        [quote!(Value), quote!(Plain), quote!(Numbers)].map(|role| {
            bounded(&input.generics, types.iter().copied(), &quote!(#private::#role)).where_clause
        });
    // `Plain` and `Numbers` also require `'static`. A value that holds no View has no lifetime.
    let [as_plain, as_numbers] = [as_plain, as_numbers].map(|clause| {
        let predicates = clause.into_iter().flat_map(|clause| clause.predicates);
        quote!(where #(#predicates,)* for<'__any> Self: ::core::marker::Copy + 'static)
    });

    let mut any_name = input.generics.clone();
    any_name.params.push(syn::parse_quote!(const __NAME: u64));
    let any_name = any_name.split_for_impl().0;

    let visibilities = fields.iter().map(|field| &field.vis);
    let (traced_fields, constructor) = if let Fields::Unnamed(_) = fields {
        let parameters: Vec<_> =
            (0..types.len()).map(|position| format_ident!("field_{position}")).collect();
        // A tuple struct may have a name in lower case. A call of its constructor then looks like a
        // call of a function, so the struct needs the same twin method as a function has.
        let constructor = quote! {
            impl #generics #name #arguments #as_value {
                /// A call of a name in lower case looks for this, as for a function.
                #[doc(hidden)]
                pub fn granum_twin(
                    self,
                    #(#parameters: #private::trace::Traced<#types>),*
                ) -> #private::trace::Traced<Self> {
                    #private::trace::join::<Self>(__Fields(#(#parameters),*))
                }
            }
        };
        (quote!((#(#visibilities #private::trace::Traced<#types>),*) #where_clause;), constructor)
    } else {
        (
            quote!(#where_clause { #(#visibilities #members: #private::trace::Traced<#types>),* }),
            quote!(),
        )
    };

    quote! {
        #[allow(unused, unreachable_pub, private_bounds, private_interfaces, missing_docs)]
        #[allow(missing_debug_implementations, clippy::all, clippy::pedantic, clippy::restriction)]
        const _: () = {
            #visibility struct __Fields #generics #traced_fields

            #constructor

            impl #generics #private::trace::Concrete for #name #arguments #where_clause {}
            impl #generics #private::ArrayPlace for #name #arguments #where_clause {}

            impl #any_name #private::trace::Variant<__NAME> for __Fields #arguments #where_clause {
                type Fields = Self;

                fn narrow(self) -> Self {
                    self
                }

                fn widen(fields: Self) -> Self {
                    fields
                }
            }

            impl #generics #private::trace::Structure for #name #arguments #where_clause {
                type Fields = __Fields #arguments;
                type Bound<'__field, __Field: '__field> = __Field;

                fn split(parts: &mut #private::trace::Parts) -> Self::Fields {
                    __Fields { #(#members: parts.take()),* }
                }

                fn join(fields: Self::Fields, parts: &mut #private::trace::Parts) {
                    #(parts.put(fields.#members);)*
                }
            }

            // SAFETY: `Value` requires a shape that is true of the type's fields. The shape lists
            // every field, with its real offset and its own type's shape.
            unsafe impl #generics #private::Value for #name #arguments #as_value {
                fn shape() -> #private::Shape {
                    #private::Shape::Fields(::std::vec![#((
                        ::core::mem::offset_of!(Self, #members),
                        <#types as #private::Value>::shape(),
                    )),*])
                }

                #[inline(always)]
                fn witness() -> Self {
                    Self { #(#members: #private::Value::witness()),* }
                }
            }

            // SAFETY: `Plain` requires methods that are true of the type's fields. Each method
            // visits every field in the order of declaration, and each field is `Plain`.
            unsafe impl #generics #private::Plain for #name #arguments #as_plain {
                const SCALARS: usize = 0 #(+ <#types as #private::Plain>::SCALARS)*;

                #[inline(always)]
                fn to_words(&self, put: &mut impl FnMut(u64)) {
                    #(#private::Plain::to_words(&self.#members, put);)*
                }

                #[inline(always)]
                fn from_words(take: &mut impl FnMut() -> u64) -> Self {
                    Self { #(#members: #private::Plain::from_words(take)),* }
                }

                #[inline(always)]
                fn each_field(offset: usize, visit: &mut impl FnMut(usize, #private::ScalarType)) {
                    #(<#types as #private::Plain>::each_field(
                        offset + ::core::mem::offset_of!(Self, #members),
                        visit,
                    );)*
                }
            }

            impl #generics #private::Numbers for #name #arguments #as_numbers {
                #[inline(always)]
                fn zip<__Zip: #private::Zip>(self, other: Self) -> Self {
                    Self {
                        #(#members: #private::Numbers::zip::<__Zip>(self.#members, other.#members)),*
                    }
                }
            }
        };
    }
}
