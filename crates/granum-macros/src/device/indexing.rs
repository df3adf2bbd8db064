//! `#[device]` on an `impl` of `Index` or `IndexMut`.
//!
//! The macros rewrite indexing into a call of `Load` or `Store` in a native body, and into a call
//! of `Subscript` in a tracing body. This module implements those traits for the user's index type.
//! The macros also wrap a literal index, or the item's own index, in a marker type. If the user's
//! index is a `usize` or an array of `usize`, the traits are implemented for the marker types too.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, Generics, ItemImpl, Result, Type, TypeArray, parse_quote};

use super::standard::{Function, functions, role, without_self};
use super::twin::lints;
use crate::options::Options;

/// A type that represents the index in one of the bodies, and the expression that converts a
/// variable `index` of that type to the user's index type.
#[derive(Clone)]
struct Form {
    ty: TokenStream,
    conversion: TokenStream,
}

struct Indexing {
    private: TokenStream,
    generics: Generics,
    owner: Type,
    index: Type,
    /// `<Owner as Index<_>>::Output`.
    item: TokenStream,
}

pub(super) fn expand(options: &Options, mut block: ItemImpl) -> Result<TokenStream> {
    let head = without_self(&block);
    let Some((name, Some(index))) = role(&head) else {
        return Err(Error::new_spanned(&block.self_ty, "name the type of the index"));
    };
    let krate = &options.krate;
    let owner = *head.self_ty;
    let item = quote!(<#owner as ::core::ops::Index<#index>>::Output);
    let mutability = (name == "IndexMut").then(|| quote!(mut));
    let functions = functions(options, &mut block, |_| quote!(&#mutability #item))?;
    let [twin] = &functions[..] else {
        return Err(Error::new_spanned(&block.self_ty, "this `impl` has one function"));
    };
    let indexing = Indexing {
        private: quote!(#krate::__private),
        generics: head.generics,
        owner,
        index,
        item,
    };
    let [native_forms, traced_forms] = indexing.forms();
    let native = native_forms.iter().map(|form| match mutability {
        None => indexing.load(form),
        Some(_) => indexing.store(form),
    });
    let traced = indexing.traced(&traced_forms, twin, mutability.is_some())?;
    let lints = lints();
    Ok(quote! {
        #block

        #lints
        const _: () = { #(#native)* #traced };
    })
}

impl Indexing {
    /// Returns the forms of the index in a native body, and the forms in a tracing body. Each list
    /// starts with the user's index type.
    fn forms(&self) -> [Vec<Form>; 2] {
        let Self { private, index, .. } = self;
        let plain = Form { ty: quote!(#index), conversion: quote!(index) };
        let (rank, literals) = match bare(index) {
            single if is_usize(single) => (quote!(1), quote!(i32)),
            Type::Array(TypeArray { elem, len, .. }) if is_usize(elem) => {
                (quote!({ #len }), quote!([i32; #len]))
            }
            _ => return [vec![plain.clone()], vec![plain]],
        };
        let native = quote!(#private::components::<#rank>(index));
        let (native, traced) = match is_usize(index) {
            true => (quote!(#native[0]), quote!(index.components()[0])),
            false => (native, quote!(#private::trace::array(index.components()))),
        };
        let literal =
            Form { ty: quote!(#private::LiteralIndex<#literals>), conversion: native.clone() };
        let at_item = Form { ty: quote!(#private::AtItem<'_, #rank>), conversion: native };
        let marked = Form { ty: quote!(#private::trace::MarkedIndex<#rank>), conversion: traced };
        [vec![plain.clone(), literal, at_item], vec![plain, marked]]
    }

    /// Returns the generics for an `impl` that applies only if the type can be the element of a
    /// View.
    fn as_element(&self) -> Generics {
        let Self { private, owner, item, .. } = self;
        let mut generics = self.generics.clone();
        generics.make_where_clause().predicates.extend::<[syn::WherePredicate; 2]>([
            parse_quote!(for<'__any> #owner: #private::Plain),
            parse_quote!(for<'__any> #item: #private::Plain + #private::Pod),
        ]);
        generics
    }

    fn load(&self, Form { ty, conversion }: &Form) -> TokenStream {
        let Self { private, owner, index, item, .. } = self;
        let (generics, _, where_clause) = self.generics.split_for_impl();
        let as_element = self.as_element().where_clause;
        let call = quote!(<#owner as ::core::ops::Index<#index>>::index(self, #conversion));
        quote! {
            #[diagnostic::do_not_recommend]
            impl #generics #private::Load<#ty> for #owner #where_clause {
                type Loaded<'__item> = &'__item #item where Self: '__item;
                type Reached<'__item> = &'__item #item where Self: '__item;

                #[inline(always)]
                fn load(&self, index: #ty) -> &#item { #call }

                #[inline(always)]
                fn reach(&self, index: #ty) -> &#item { #call }
            }

            // SAFETY: `ElementIndex` requires that `Item` is `Pod` if the type is, and the `where`
            // clause demands `Item: Pod`. Its other requirement applies only if `IS_ARRAY` is set,
            // which it is not here.
            #[diagnostic::do_not_recommend]
            unsafe impl #generics #private::ElementIndex<#ty> for #owner #as_element {
                type Item = #item;

                #[inline(always)]
                fn pick(&self, index: #ty) -> &#item { #call }
            }
        }
    }

    fn store(&self, Form { ty, conversion }: &Form) -> TokenStream {
        let Self { private, owner, index, item, .. } = self;
        let (generics, _, where_clause) = self.generics.split_for_impl();
        let as_element = self.as_element().where_clause;
        let mut borrowed = self.generics.clone();
        borrowed.params.insert(0, parse_quote!('__owner));
        let borrowed = borrowed.split_for_impl().0;
        let call = quote!(<#owner as ::core::ops::IndexMut<#index>>::index_mut(self, #conversion));
        quote! {
            #[diagnostic::do_not_recommend]
            impl #borrowed #private::Store<#ty> for &'__owner mut #owner #where_clause {
                type Item = #item;
                type Reached = &'__owner mut #item;

                #[inline(always)]
                fn reach_mut(self, index: #ty) -> Self::Reached { #call }

                #[inline(always)]
                fn modify(self, index: #ty, change: impl FnOnce(&mut #item)) { change(#call) }
            }

            #[diagnostic::do_not_recommend]
            impl #generics #private::ElementIndexMut<#ty> for #owner #as_element {
                #[inline(always)]
                fn pick_mut(&mut self, index: #ty) -> &mut #item { #call }
            }
        }
    }

    /// Returns the `impl` blocks for tracing. The first contains the twin. The others, for the
    /// other forms of the index and for references to the type, forward to the first.
    fn traced(&self, forms: &[Form], twin: &Function, writes: bool) -> Result<TokenStream> {
        let Self { private, owner, index, item, .. } = self;
        let trace = quote!(#private::trace);
        let Function { name, arguments, body } = twin;
        let [receiver, argument] = &arguments[..] else {
            return Err(Error::new_spanned(name, "this takes the receiver and the index"));
        };
        let (role, method, borrow, types) = match writes {
            true => (quote!(SubscriptMut), quote!(trace_mut), quote!(borrow_mut), quote!()),
            false => (
                quote!(Subscript),
                quote!(trace),
                quote!(borrow),
                quote!(type Item = #item; type Preference<__Usize> = ();),
            ),
        };
        let (generics, _, where_clause) = self.generics.split_for_impl();
        let mut bases = vec![quote!(#owner), quote!(&mut #owner)];
        if !writes {
            bases.extend([quote!(&#owner), quote!(&&#owner), quote!(&&mut #owner)]);
        }
        let pairs = bases.iter().flat_map(|base| forms.iter().map(move |form| (base, form)));
        let implementations = pairs.enumerate().map(|(position, (base, Form { ty, conversion }))| {
            let statements = match position {
                0 => quote! {
                    let #receiver = #trace::#borrow(base);
                    let #argument = index;
                    #trace::dereference(#body)
                },
                _ => quote! {
                    <#owner as #trace::#role<#index>>::#method(#trace::referent_place(base), #conversion)
                },
            };
            quote! {
                #[diagnostic::do_not_recommend]
                impl #generics #trace::#role<#ty> for #base #where_clause {
                    #types

                    fn #method(base: #trace::Traced<Self>, index: #trace::Traced<#ty>)
                        -> #trace::Traced<#item> { #statements }
                }
            }
        });
        Ok(quote!(#(#implementations)*))
    }
}

fn bare(ty: &Type) -> &Type {
    if let Type::Group(inner) = ty { bare(&inner.elem) } else { ty }
}

fn is_usize(ty: &Type) -> bool {
    matches!(bare(ty), Type::Path(path) if path.path.is_ident("usize"))
}
