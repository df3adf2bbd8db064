//! The iterator adapters: methods such as `map` and `zip` that turn one iterator into another.
//!
//! As long as each iteration produces exactly one item, adapters such as `skip` and `step_by` are
//! implemented by arithmetic on positions. After a `filter` they count the items at run time. They
//! also count after a `map`, where Rust would call the closure for the skipped items too.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, Expr, ExprMethodCall, Ident, Result};

use super::stream::{Head, Stage, Stream};
use super::{Fusion, arguments};
use crate::lower::generated;

impl Fusion {
    pub(super) fn adapter(
        &mut self,
        call: &ExprMethodCall,
        needs_positions: bool,
    ) -> Result<Stream> {
        let name = call.method.to_string();
        let span = generated(call.method.span());
        let moves = matches!(&*name, "enumerate" | "rev" | "skip" | "step_by" | "take" | "zip");
        let mut stream = self.stream(&call.receiver, needs_positions || moves)?;
        let item = stream.item.clone();
        match &*name {
            "cloned" | "copied" => {
                let [] = arguments(call)?;
                stream.yields(self.name("item", span), quote_spanned!(span=> *#item));
            }
            "map" => {
                let value = self.apply(arguments::<1>(call)?[0], &[quote!(#item)])?;
                stream.yields(self.name("item", span), value);
                stream.has_calls = true;
            }
            "filter_map" => {
                let value = self.apply(arguments::<1>(call)?[0], &[quote!(#item)])?;
                let kept = self.name("item", span);
                stream.stages.push(Stage::If(quote_spanned!(span=> let Some(#kept) = #value)));
                stream = Stream { item: kept, is_reference: false, is_dense: false, ..stream };
            }
            "filter" | "skip_while" | "take_while" => {
                let borrowed = quote_spanned!(span=> &#item);
                let test = self.apply(arguments::<1>(call)?[0], &[borrowed])?;
                self.test(&mut stream, &name, test, span);
            }
            "enumerate" => {
                let [] = arguments(call)?;
                let position = self.position(&mut stream, span);
                stream.yields(self.name("item", span), quote_spanned!(span=> (#position, #item)));
            }
            "rev" => {
                let [] = arguments(call)?;
                self.reverse(&mut stream, &call.method)?;
            }
            "zip" => self.zip(&mut stream, arguments::<1>(call)?[0], span)?,
            _ => {
                let [count] = arguments(call)?;
                let name = self.name("count", span);
                let count = match call.method == "step_by" {
                    true => quote_spanned!(span=> __granum::iterators::checked_step(#count)),
                    false => quote!(#count),
                };
                stream.setup.push(quote_spanned!(span=> let #name: usize = #count;));
                match call.method.to_string().as_str() {
                    "take" => self.take(&mut stream, &name, span),
                    "skip" => self.skip(&mut stream, &name, span),
                    _ => self.step_by(&mut stream, &name, span),
                }
            }
        }
        Ok(stream)
    }

    /// Returns the variable that holds the current item's position among the items so far.
    pub(super) fn position(&mut self, stream: &mut Stream, span: Span) -> Ident {
        if stream.length().is_some() {
            return stream.counter.clone();
        }
        let count = self.variable(stream, "count", quote!(0usize), span);
        let position = self.name("position", span);
        stream.stages.push(Stage::Do(quote_spanned!(span=> let #position = #count; #count += 1;)));
        stream.is_reversible = false;
        position
    }

    fn test(&mut self, stream: &mut Stream, method: &str, test: TokenStream, span: Span) {
        match method {
            "filter" => stream.stages.push(Stage::If(test)),
            "take_while" => {
                stream.stages.push(Stage::Do(quote_spanned!(span=> if !#test { break; })));
            }
            _ => {
                let skips = self.variable(stream, "skips", quote!(true), span);
                stream.stages.push(Stage::Do(quote_spanned!(span=> #skips = #skips && #test;)));
                stream.stages.push(Stage::If(quote_spanned!(span=> !#skips)));
            }
        }
        stream.is_dense = false;
        stream.is_reversible &= method == "filter";
    }

    /// Gives the loop a new counter. `old` returns the code that computes the previous counter from
    /// the new one.
    fn recount(&mut self, stream: &mut Stream, old: impl FnOnce(&Ident) -> TokenStream) {
        let span = stream.counter.span();
        let counter = self.name("position", span);
        let value = old(&counter);
        let before = std::mem::replace(&mut stream.counter, counter);
        stream.start.insert(0, quote_spanned!(span=> let #before = #value;));
    }

    /// Reduces the number of iterations. If a stage calls a closure, the loop can then not be
    /// reversed, because Rust's `rev` would also call the closure for the items that were cut off.
    fn shorten(&mut self, stream: &mut Stream, length: TokenStream, span: Span) {
        stream.head = Head::Positions(self.before(&mut stream.setup, "length", length, span));
        stream.last = None;
        stream.is_reversible &= !stream.has_calls;
    }

    fn reverse(&mut self, stream: &mut Stream, method: &Ident) -> Result<()> {
        let (Head::Positions(length), true) = (&stream.head, stream.is_reversible) else {
            let message = "a kernel cannot reverse this iterator: put `rev` earlier in the chain";
            return Err(Error::new_spanned(method, message));
        };
        let span = length.span();
        let last = stream.last.as_ref();
        let last = last.map_or(quote_spanned!(span=> #length - 1usize), |last| quote!(#last));
        self.recount(stream, |new| quote_spanned!(span=> #last - #new));
        Ok(())
    }

    fn take(&mut self, stream: &mut Stream, count: &Ident, span: Span) {
        if let Some(length) = stream.length() {
            let length = quote_spanned!(span=> __granum::iterators::shorter(#length, #count));
            return self.shorten(stream, length, span);
        }
        self.count_up_to(stream, count, span);
    }

    /// Counts the items, and ends the loop after `limit` of them, before it computes another.
    /// Returns the variable that holds the count.
    fn count_up_to(&mut self, stream: &mut Stream, limit: &Ident, span: Span) -> Ident {
        let count = self.variable(stream, "count", quote!(0usize), span);
        stream.start.push(quote_spanned!(span=> if #count >= #limit { break; }));
        stream.stages.push(Stage::Do(quote_spanned!(span=> #count += 1;)));
        stream.is_reversible = false;
        count
    }

    fn skip(&mut self, stream: &mut Stream, count: &Ident, span: Span) {
        if let Some(length) = stream.length().filter(|_| !stream.has_calls) {
            let skipped = quote_spanned!(span=> __granum::iterators::shorter(#length, #count));
            let skipped = self.before(&mut stream.setup, "skipped", skipped, span);
            self.shorten(stream, quote_spanned!(span=> #length - #skipped), span);
            return self.recount(stream, |new| quote_spanned!(span=> #skipped + #new));
        }
        let position = self.position(stream, span);
        stream.stages.push(Stage::If(quote_spanned!(span=> #position >= #count)));
        stream.is_dense = false;
        stream.is_reversible = false;
    }

    fn step_by(&mut self, stream: &mut Stream, step: &Ident, span: Span) {
        if let Some(length) = stream.length().filter(|_| !stream.has_calls) {
            let length = quote_spanned!(span=> __granum::iterators::stepped(#length, #step));
            self.shorten(stream, length, span);
            return self.recount(stream, |new| quote_spanned!(span=> #new * #step));
        }
        let position = self.position(stream, span);
        stream.stages.push(Stage::If(quote_spanned!(span=> #position % #step == 0)));
        stream.is_dense = false;
        stream.is_reversible = false;
    }

    fn zip(&mut self, stream: &mut Stream, argument: &Expr, span: Span) -> Result<()> {
        let other = self.stream(argument, true)?;
        let Some(other_length) = other.length() else {
            let message = "in a kernel, the argument of `zip` has no `filter`, and its `skip` and \
                           `step_by` come before any `map`: swap the two iterators";
            return Err(Error::new_spanned(argument, message));
        };
        stream.setup.extend(other.setup);
        stream.has_calls |= other.has_calls;
        stream.is_reversible &= other.is_reversible;
        let position = if let Some(length) = stream.length() {
            let length =
                quote_spanned!(span=> __granum::iterators::shorter(#length, #other_length));
            self.shorten(stream, length, span);
            stream.counter.clone()
        } else {
            self.count_up_to(stream, &other_length, span)
        };
        let counter = other.counter;
        stream.start.push(quote_spanned!(span=> let #counter = #position;));
        stream.start.extend(other.start);
        stream.lent.extend(other.lent);
        stream.stages.extend(other.stages);
        let left = stream.item.clone();
        let right = other.item;
        stream.yields(self.name("item", span), quote_spanned!(span=> (#left, #right)));
        Ok(())
    }
}
