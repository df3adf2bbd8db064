//! The consumers that end an iterator chain: a `for` loop, or a method such as `sum` or `fold`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Error, ExprForLoop, ExprMethodCall, Ident, Result};

use super::stream::Stream;
use super::{Fusion, arguments};
use crate::lower::generated;

const UNKNOWN: &str = "the iterators of a kernel do not have this method: use `for` or `fold`";

impl Fusion {
    pub(super) fn for_loop(&mut self, repeat: &ExprForLoop) -> Result<TokenStream> {
        let ExprForLoop { attrs, label, pat, expr, body, .. } = repeat;
        let stream = self.stream(expr, false)?;
        let item = stream.item.clone();
        let statements = &body.stmts;
        let round = quote_spanned!(item.span()=> let #pat = #item; #(#statements)*);
        // A declaration in the body, such as a `const`, is in scope in its whole block, so such a
        // body needs its own block.
        let has_items = statements.iter().any(|statement| matches!(statement, syn::Stmt::Item(_)));
        let round = if has_items { quote_spanned!(item.span()=> { #round }) } else { round };
        let whole = self.emit(stream, label.as_ref(), round)?;
        Ok(quote_spanned!(item.span()=> #(#attrs)* { #whole }))
    }

    pub(super) fn consumer(&mut self, call: &ExprMethodCall) -> Result<TokenStream> {
        let span = generated(call.method.span());
        let mut stream = self.stream(&call.receiver, false)?;
        let result = self.name(&call.method.to_string(), span);
        let (start, round) = self.parts(call, &mut stream, &result)?;
        let ty = call.turbofish.iter().filter_map(|generics| generics.args.first());
        let ty = ty.filter(|_| ["sum", "product", "fold"].iter().any(|name| call.method == name));
        stream.setup.push(quote_spanned!(span=> let mut #result #(: #ty)* = #start;));
        let whole = self.emit(stream, None, round)?;
        Ok(quote_spanned!(span=> { #whole #result }))
    }

    /// Returns the initial value of the variable `result`, and the statements that consume one
    /// item.
    fn parts(
        &mut self,
        call: &ExprMethodCall,
        stream: &mut Stream,
        result: &Ident,
    ) -> Result<(TokenStream, TokenStream)> {
        let span = result.span();
        let item = stream.item.clone();
        let none = quote_spanned!(span=> ::core::option::Option::None);
        let some = quote_spanned!(span=> ::core::option::Option::Some);
        let value = if stream.is_reference { quote_spanned!(span=> *#item) } else { quote!(#item) };
        let name = call.method.to_string();
        if let "count" | "last" | "max" | "min" | "product" | "sum" = &*name {
            let [] = arguments(call)?;
        }
        let mut of_item = |argument| self.apply(arguments::<1>(call)?[0], &[argument]);
        Ok(match &*name {
            "sum" => (
                quote_spanned!(span=> __granum::iterators::empty_sum()),
                quote_spanned!(span=> #result += #value;),
            ),
            "product" => (
                quote_spanned!(span=> __granum::iterators::empty_product()),
                quote_spanned!(span=> #result *= #value;),
            ),
            "count" => (quote!(0usize), quote_spanned!(span=> #result += 1;)),
            "last" => (none, quote_spanned!(span=> #result = #some(#item);)),
            "for_each" => {
                let action = of_item(quote!(#item))?;
                (quote!(()), quote_spanned!(span=> let () = #action;))
            }
            "any" => {
                let test = of_item(quote!(#item))?;
                (quote!(false), quote_spanned!(span=> if #test { #result = true; break; }))
            }
            "all" => {
                let test = of_item(quote!(#item))?;
                (quote!(true), quote_spanned!(span=> if !#test { #result = false; break; }))
            }
            "find" => {
                let test = of_item(quote_spanned!(span=> &#item))?;
                (none, quote_spanned!(span=> if #test { #result = #some(#item); break; }))
            }
            "find_map" => {
                let found = of_item(quote!(#item))?;
                (none, quote_spanned!(span=> #result = #found; if let Some(_) = #result { break; }))
            }
            "position" => {
                let test = of_item(quote!(#item))?;
                let position = self.position(stream, span);
                (none, quote_spanned!(span=> if #test { #result = #some(#position); break; }))
            }
            "fold" => {
                let [start, step] = arguments(call)?;
                let next = self.apply(step, &[quote!(#result), quote!(#item)])?;
                (quote!(#start), quote_spanned!(span=> #result = #next;))
            }
            "reduce" | "min" | "max" | "min_by" | "max_by" => {
                let [before, kept] = ["before", "kept"].map(|stem| self.name(stem, span));
                let combined = self.combined(call, &kept, &item)?;
                // The first assignment gives the variable its type, which the closure may need.
                let round = quote_spanned! {span=>
                    let #before = #result;
                    #result = #some(#item);
                    if let Some(#kept) = #before { #result = #some(#combined); }
                };
                (none, round)
            }
            _ => return Err(Error::new_spanned(&call.method, UNKNOWN)),
        })
    }

    /// Returns the code that combines two items in a reduction. As in Rust, `min` keeps the first
    /// of equal items and `max` keeps the last.
    fn combined(
        &mut self,
        call: &ExprMethodCall,
        kept: &Ident,
        item: &Ident,
    ) -> Result<TokenStream> {
        let span = kept.span();
        let name = call.method.to_string();
        let order = match &*name {
            "reduce" => {
                return self.apply(arguments::<1>(call)?[0], &[quote!(#kept), quote!(#item)]);
            }
            "min" | "max" => quote_spanned!(span=> #kept.cmp(&#item)),
            _ => {
                let borrowed = [kept, item].map(|value| quote_spanned!(span=> &#value));
                self.apply(arguments::<1>(call)?[0], &borrowed)?
            }
        };
        let (greater, other) = if name.starts_with("min") { (item, kept) } else { (kept, item) };
        Ok(quote_spanned!(span=> if #order.is_gt() { #greater } else { #other }))
    }
}
