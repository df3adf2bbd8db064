//! The sources that start an iterator chain: ranges, `iter()`, `iter_mut()` and `into_iter()`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Error, Expr, ExprRange, RangeLimits, Result, UnOp, parse_quote};

use super::stream::{Head, Stream};
use super::{Fusion, bare, is_plain_range, is_source};
use crate::lower::generated;
use crate::lower::spans::start;
use crate::syntax::{is_capitalized, is_literal, plain_name};

impl Fusion {
    /// Builds the loop for a chain, or for any other value that has `into_iter`. If
    /// `needs_positions` is not set, the loop may iterate directly over the user's range.
    pub(super) fn stream(&mut self, chain: &Expr, needs_positions: bool) -> Result<Stream> {
        let span = start(bare(chain));
        match bare(chain) {
            range if !needs_positions && is_plain_range(range, false) => {
                let mut setup = Vec::new();
                let mut range = range.clone();
                self.settle_range(&mut range, &mut setup);
                Ok(Stream::new(setup, self.name("item", span), Head::Range(quote!(#range))))
            }
            Expr::Range(range) => self.positions_of_range(range, span),
            Expr::MethodCall(call) if is_source(call) => match call.method.to_string().as_str() {
                "iter" => Ok(self.elements(&call.receiver, false, call.method.span())),
                "iter_mut" => Ok(self.elements(&call.receiver, true, call.method.span())),
                _ => self.stream(&call.receiver, needs_positions),
            },
            Expr::MethodCall(call) if super::is_chain(chain) => self.adapter(call, needs_positions),
            Expr::Reference(borrow) => {
                Ok(self.elements(&borrow.expr, borrow.mutability.is_some(), span))
            }
            other => Ok(self.items(other, span)),
        }
    }

    /// Evaluates the operands of a range and of its `step_by` before the rest of the chain.
    fn settle_range(&mut self, range: &mut Expr, setup: &mut Vec<TokenStream>) {
        match range {
            Expr::Paren(inner) => self.settle_range(&mut inner.expr, setup),
            Expr::MethodCall(call) => {
                self.settle_range(&mut call.receiver, setup);
                call.args.iter_mut().for_each(|step| self.settle(step, "step", setup));
            }
            Expr::Range(range) => {
                let bounds = range.start.iter_mut().chain(&mut range.end);
                bounds.for_each(|bound| self.settle(bound, "bound", setup));
            }
            _ => unreachable!("it is a plain range"),
        }
    }

    /// Evaluates `value` into a variable before the loop, and replaces it with that variable. A
    /// literal, a constant or the work item's index cannot change, and is left in place.
    fn settle(&mut self, value: &mut Expr, stem: &str, setup: &mut Vec<TokenStream>) {
        let is_fixed = |name| is_capitalized(name) || self.items.contains(name);
        if !is_literal(value) && !plain_name(value).is_some_and(is_fixed) {
            let name = self.before(setup, stem, quote!(#value), start(value));
            *value = parse_quote!(#name);
        }
    }

    /// Makes a place safe to evaluate in every iteration, by evaluating its indices and a computed
    /// base once, before the loop.
    fn settle_place(&mut self, place: &mut Expr, setup: &mut Vec<TokenStream>) {
        match place {
            Expr::Path(_) => {}
            Expr::Field(field) => self.settle_place(&mut field.base, setup),
            Expr::Paren(inner) => self.settle_place(&mut inner.expr, setup),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.settle_place(&mut unary.expr, setup);
            }
            Expr::Index(indexing) => {
                self.settle_place(&mut indexing.expr, setup);
                match &mut *indexing.index {
                    Expr::Array(index) => {
                        index.elems.iter_mut().for_each(|part| self.settle(part, "index", setup));
                    }
                    index => self.settle(index, "index", setup),
                }
            }
            value => {
                let name = self.name("sequence", start(value));
                setup.push(quote_spanned!(name.span()=> let mut #name = #value;));
                *value = parse_quote!(#name);
            }
        }
    }

    fn positions_of_range(&mut self, range: &ExprRange, span: Span) -> Result<Stream> {
        let Some(first) = &range.start else {
            return Err(Error::new_spanned(range, "a range without a start is no iterator"));
        };
        let mut setup = Vec::new();
        let first = self.before(&mut setup, "first", quote!(#first), span);
        let at = generated(span);
        let mut last_position = None;
        let length = match (&range.end, range.limits) {
            (None, _) => quote_spanned!(at=> ::core::primitive::usize::MAX),
            (Some(end), RangeLimits::HalfOpen(_)) => {
                quote_spanned!(at=> __granum::iterators::distance(#first, #end))
            }
            (Some(last), RangeLimits::Closed(_)) => {
                let last = self.before(&mut setup, "last", quote!(#last), span);
                let distance = quote_spanned!(at=> __granum::iterators::distance(#first, #last));
                last_position = Some(self.before(&mut setup, "distance", distance, span));
                quote_spanned!(at=> __granum::iterators::closed_distance(#first, #last))
            }
        };
        let length = self.before(&mut setup, "length", length, span);
        let position = self.name("position", span);
        let item = quote_spanned!(at=> __granum::iterators::offset(#first, #position));
        let mut stream = Stream::new(setup, position, Head::Positions(length));
        stream.last = last_position;
        stream.is_reversible = range.end.is_some();
        stream.yields(self.name("item", span), item);
        Ok(stream)
    }

    /// Builds the loop for `iter()`, or for `iter_mut()` if `lends` is set. No reference to an
    /// element of a View may exist, and syntax cannot distinguish a View from an array. So
    /// `iter_mut` borrows a copy of each element, and writes the copy back.
    fn elements(&mut self, sequence: &Expr, lends: bool, span: Span) -> Stream {
        let mut setup = Vec::new();
        let mut place = sequence.clone();
        self.settle_place(&mut place, &mut setup);
        let [first, length, position] =
            ["first", "length", "position"].map(|stem| self.name(stem, span));
        let at = generated(span);
        setup.push(quote_spanned! {at=>
            let (#first, #length) = __granum::iterators::indices(&(#place));
        });
        let element = quote_spanned!(at=> (#place)[__granum::iterators::offset(#first, #position)]);
        let mut stream = Stream::new(setup, position, Head::Positions(length));
        let item = if lends {
            let copy = self.name("element", span);
            let item = quote_spanned!(at=> &mut #copy);
            stream.lent.push((copy, element));
            item
        } else {
            quote_spanned!(at=> &#element)
        };
        stream.yields(self.name("item", span), item);
        stream.is_reference = true;
        stream
    }

    /// Builds the loop for `into_iter()` on a value, whose type determines the items.
    fn items(&mut self, value: &Expr, span: Span) -> Stream {
        let mut setup = Vec::new();
        let at = generated(span);
        let items = self.before(&mut setup, "items", quote!(#value), span);
        let length = quote_spanned!(at=> __granum::iterators::item_count(&#items));
        let length = self.before(&mut setup, "length", length, span);
        let position = self.name("position", span);
        let item = quote_spanned!(at=> __granum::iterators::item_at(&#items, #position));
        let mut stream = Stream::new(setup, position, Head::Positions(length));
        stream.yields(self.name("item", span), item);
        stream
    }
}
