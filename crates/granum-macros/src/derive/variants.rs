//! `#[derive(Value)]` for an enum with fields. A kernel represents the enum by the number of the
//! active variant, followed by the fields of all the variants. Each of those fields is called a
//! slot.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{DataEnum, DeriveInput, Fields, Ident, Variant, parse_quote};

use super::{bounded, variant_key};

pub(super) fn expand(private: &TokenStream, input: &DeriveInput, data: &DataEnum) -> TokenStream {
    let name = &input.ident;
    let visibility = &input.vis;
    let types: Vec<_> =
        data.variants.iter().flat_map(|variant| &variant.fields).map(|field| &field.ty).collect();
    let mut as_plain = bounded(&input.generics, types.iter().copied(), &quote!(#private::Plain));
    let ty = {
        let arguments = input.generics.split_for_impl().1;
        quote!(#name #arguments)
    };
    let bound = parse_quote!(for<'__any> #ty: ::core::marker::Copy + 'static);
    as_plain.make_where_clause().predicates.push(bound);
    let (generics, _, as_plain) = as_plain.split_for_impl();
    let (_, arguments, where_clause) = input.generics.split_for_impl();

    let parts: Vec<_> = data.variants.iter().enumerate().map(Part::new).collect();
    let slots: Vec<_> = parts.iter().flat_map(|part| &part.slots).collect();
    let patterns: Vec<_> = parts.iter().map(Part::pattern).collect();
    let numbers: Vec<_> = parts.iter().map(|part| part.number).collect();
    let has_fields = parts.iter().map(|part| !part.slots.is_empty());
    let words = parts.iter().map(|part| part.words(private, &slots, &types));
    let first = &patterns[0];
    let first_slots = &parts[0].slots;
    let variants = parts.iter().map(|part| part.items(private, input, &slots, as_plain));

    quote! {
        #[allow(unused, unreachable_pub, private_bounds, private_interfaces, missing_docs)]
        #[allow(missing_debug_implementations, non_snake_case, non_camel_case_types)]
        #[allow(clippy::all, clippy::pedantic, clippy::restriction)]
        const _: () = {
            #visibility struct __Fields #generics #where_clause {
                number: #private::trace::Traced<u32>,
                #(#slots: #private::trace::Traced<#types>,)*
            }

            #(#variants)*

            impl #generics #private::trace::Concrete for #ty #where_clause {}
            impl #generics #private::ArrayPlace for #ty #where_clause {}

            impl #generics #private::trace::Discrete for #ty #as_plain {
                fn has_fields(&self) -> bool {
                    match self { #(#patterns => #has_fields,)* }
                }
            }

            impl #generics #private::trace::Structure for #ty #where_clause {
                type Fields = __Fields #arguments;
                type Bound<'__field, __Field: '__field> = __Field;

                fn split(parts: &mut #private::trace::Parts) -> Self::Fields {
                    __Fields { number: parts.take(), #(#slots: parts.take()),* }
                }

                fn join(fields: Self::Fields, parts: &mut #private::trace::Parts) {
                    parts.put(fields.number);
                    #(parts.put(fields.#slots);)*
                }
            }

            // SAFETY: `Value` requires a shape that is true of the type. The shape lists the
            // variant's number and every slot. Its offsets are never used, because the enum is not
            // plain old data (`Pod`) and so is never the element of a View.
            unsafe impl #generics #private::Value for #ty #as_plain {
                fn shape() -> #private::Shape {
                    #private::Shape::Fields(::std::vec![
                        (0, <u32 as #private::Value>::shape()),
                        #((0, <#types as #private::Value>::shape()),)*
                    ])
                }

                #[inline(always)]
                fn witness() -> Self {
                    #(let #first_slots = #private::Value::witness();)*
                    #first
                }
            }

            // SAFETY: `Plain` requires methods that agree with the shape. They write and read the
            // variant's number and then every slot, and `from_words` returns a valid value for any
            // number.
            unsafe impl #generics #private::Plain for #ty #as_plain {
                const SCALARS: usize = 1 #(+ <#types as #private::Plain>::SCALARS)*;

                #[inline(always)]
                fn to_words(&self, put: &mut impl FnMut(u64)) {
                    match self { #(#patterns => { #words })* }
                }

                #[inline(always)]
                fn from_words(take: &mut impl FnMut() -> u64) -> Self {
                    let __number = <u32 as #private::Plain>::from_words(take);
                    #(let #slots = <#types as #private::Plain>::from_words(take);)*
                    match __number {
                        #(#numbers => #patterns,)*
                        _ => #private::Value::witness(),
                    }
                }

                fn each_field(_: usize, _: &mut impl FnMut(usize, #private::ScalarType)) {}
            }
        };
    }
}

/// One variant, with the names of the slots that hold its fields.
struct Part<'a> {
    variant: &'a Variant,
    number: u32,
    slots: Vec<Ident>,
}

impl<'a> Part<'a> {
    fn new((number, variant): (usize, &'a Variant)) -> Self {
        let slot = |position| format_ident!("__field_{number}_{position}");
        Self {
            variant,
            number: number as u32,
            slots: (0..variant.fields.len()).map(slot).collect(),
        }
    }

    /// Returns the variant with its fields bound to its slots, for use as a pattern or an
    /// expression.
    fn pattern(&self) -> TokenStream {
        let name = &self.variant.ident;
        let slots = &self.slots;
        let members = self.variant.fields.members();
        quote!(Self::#name { #(#members: #slots),* })
    }

    /// Returns the statements that encode the variant as 64-bit words. The slots of the other
    /// variants are filled with zeros.
    fn words(&self, private: &TokenStream, all: &[&Ident], types: &[&syn::Type]) -> TokenStream {
        let fields = all.iter().zip(types).map(|(slot, ty)| match self.slots.contains(slot) {
            true => quote!(#private::Plain::to_words(#slot, put);),
            false => quote!(for _ in 0..<#ty as #private::Plain>::SCALARS { put(0) }),
        });
        let number = u64::from(self.number);
        quote!(put(#number); #(#fields)*)
    }

    /// Returns the items that tracing needs for the variant: a struct of its traced fields, the
    /// conversions between that struct and the slots, and the twin of a tuple variant's
    /// constructor.
    fn items(
        &self,
        private: &TokenStream,
        input: &DeriveInput,
        all: &[&Ident],
        as_plain: Option<&syn::WhereClause>,
    ) -> TokenStream {
        let Self { variant, number, slots } = self;
        let name = &input.ident;
        let visibility = &input.vis;
        let (generics, arguments, where_clause) = input.generics.split_for_impl();
        let trace = quote!(#private::trace);
        let own = format_ident!("__Variant{number}");
        let key = variant_key(&variant.ident);
        let members: Vec<_> = variant.fields.members().collect();
        let types: Vec<_> = variant.fields.iter().map(|field| &field.ty).collect();
        let others = all.iter().filter(|slot| !slots.contains(slot));
        let mark = quote!(::core::marker::PhantomData<__Fields #arguments>);
        let is_tuple = matches!(variant.fields, Fields::Unnamed(_));
        let (declaration, last) = match is_tuple {
            true => (
                quote!((#(pub #trace::Traced<#types>,)* #mark) #where_clause;),
                syn::Member::from(members.len()),
            ),
            false => (
                quote!(#where_clause { #(pub #members: #trace::Traced<#types>,)* __mark: #mark }),
                parse_quote!(__mark),
            ),
        };
        let twin = format_ident!("{}_on_device", variant.ident);
        let constructor = is_tuple.then(|| {
            quote! {
                impl #generics #name #arguments #as_plain {
                    #[doc(hidden)]
                    pub fn #twin(#(#slots: #trace::Traced<#types>),*) -> #trace::Traced<Self> {
                        let fields = #own(#(#slots,)* ::core::marker::PhantomData);
                        #trace::join::<Self>(#trace::Variant::<#key>::widen(fields))
                    }
                }
            }
        });
        quote! {
            #visibility struct #own #generics #declaration

            #constructor

            impl #generics #trace::Variant<#key> for __Fields #arguments #as_plain {
                type Fields = #own #arguments;

                fn is_active(&self) -> #trace::Traced<bool> {
                    #trace::primitive(#trace::op::Eq, self.number, #trace::constant(#number))
                }

                fn narrow(self) -> Self::Fields {
                    #own { #(#members: self.#slots,)* #last: ::core::marker::PhantomData }
                }

                fn widen(fields: Self::Fields) -> Self {
                    Self {
                        number: #trace::constant(#number),
                        #(#slots: fields.#members,)*
                        #(#others: #trace::never(),)*
                    }
                }
            }
        }
    }
}
