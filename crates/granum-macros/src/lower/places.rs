//! Lowers place expressions (names, fields, indexing and dereferences) and assignments to them.
//!
//! This module generates their tracing form, and `native.rs` generates their native form.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprCall, ExprIndex, ExprTuple, Member, Result, UnOp};

use super::inference::{index_fallback, keep_signed, negates_an_integer, type_literal_index};
use super::locals::LocalKind;
use super::order::{Side, Sides};
use super::patterns::REST_STANDS_LAST;
use super::spans::start;
use super::{Lowering, generated, hidden, native, ungrouped};
use crate::capture::Use;
use crate::syntax::{has_index, plain_name};

/// What the code does with a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Read,
    /// The place is the receiver of `own`: it is read, and the item will write its own part of that
    /// View.
    ReadToOwn,
    /// The place is assigned to. Its native indexing is left for `assignment` to rewrite.
    Assign,
    /// The place is borrowed mutably. Its native indexing is left unchanged, which only arrays
    /// allow.
    Borrow,
}

impl Lowering {
    /// Lowers a place without reading it. If the place starts from a capture, `uses` are recorded
    /// for that capture.
    pub(super) fn place(
        &mut self,
        place: &mut Expr,
        uses: &[Use],
        purpose: Purpose,
    ) -> Result<TokenStream> {
        let place = ungrouped(place);
        let span = has_index(place).then(|| start(place));
        let indices_first = span.is_some() && self.may_change_base(place);
        let traced = self.path(place, uses, purpose)?;
        if let (Purpose::Read | Purpose::ReadToOwn, Some(span)) = (purpose, span) {
            *place = native::read(place, span, indices_first);
        }
        Ok(traced)
    }

    /// Lowers a place like [`Self::place`], but leaves the fields and indices of the native form
    /// unchanged.
    fn path(&mut self, place: &mut Expr, uses: &[Use], purpose: Purpose) -> Result<TokenStream> {
        let place = ungrouped(place);
        self.expressions += 1;
        match (self.outside(place), &mut *place) {
            (Some(false), _) => Ok(self.constant(place)),
            (Some(true), _) => Ok(self.capture(
                place,
                uses,
                matches!(purpose, Purpose::Assign | Purpose::ReadToOwn),
            )),
            (None, Expr::Path(_)) => {
                let name = self.use_local(plain_name(place).expect("it is a local"));
                Ok(quote!(#name))
            }
            (None, Expr::Field(field)) => {
                let span = generated(start(&field.base));
                let base = self.path(&mut field.base, &[Use::Anywhere], purpose)?;
                let member = &field.member;
                Ok(quote_spanned!(span=> #base.fields().#member))
            }
            (None, Expr::Unary(unary)) if matches!(unary.op, UnOp::Deref(_)) => {
                let span = generated(unary.op.span());
                let trace = self.trace_at(span);
                let reference = self.expression(&mut unary.expr)?;
                Ok(quote_spanned!(span=> #trace::dereference(#reference)))
            }
            (None, Expr::Index(_)) => {
                self.on_its_line(place, |this, place| this.indexed(place, uses, purpose))
            }
            (None, _) => {
                let is_signed = negates_an_integer(place);
                let traced = self.computed_on_its_line(place)?;
                Ok(if is_signed { keep_signed(place, traced) } else { traced })
            }
        }
    }

    fn indexed(
        &mut self,
        place: &mut Expr,
        outer_uses: &[Use],
        purpose: Purpose,
    ) -> Result<TokenStream> {
        let span = start(place);
        let Expr::Index(ExprIndex { expr: base, index, .. }) = place else {
            unreachable!("only indexing gets here")
        };
        let is_literal = purpose != Purpose::Borrow && type_literal_index(index);
        let mut fallback = index_fallback(index, span);
        let rank = if let Expr::Array(array) = ungrouped(index) { array.elems.len() } else { 1 };
        let (mut traced_index, usage) = self.index(index, purpose != Purpose::Borrow)?;
        if is_literal {
            let at = start(index);
            **index = Expr::Verbatim(quote_spanned!(at=> __granum::LiteralIndex(#index)));
        }
        if is_literal || matches!(usage, Use::AtItem { .. }) {
            traced_index =
                quote_spanned!(span=> __granum::trace::marked_index::<#rank, _>(#traced_index));
            fallback = index_fallback(index, span);
        }
        // In an array of Views, as in `views[k][i]`, the second index may be the item's.
        let next_at_item = outer_uses.iter().any(|outer| matches!(outer, Use::AtItem { .. }));
        let uses = if next_at_item {
            vec![Use::Anywhere, Use::AtItem { always: false }]
        } else {
            vec![usage]
        };
        let traced_base = self.path(base, &uses, purpose)?;
        let trace = self.trace_at(span);
        let indexed = match purpose {
            Purpose::Assign | Purpose::Borrow => quote_spanned!(span=> indexed_mut),
            _ => quote_spanned!(span=> indexed),
        };
        // The base has the same span in both bodies, so that rustc reports a wrong base only once.
        Ok(quote_spanned!(span=> #trace::#indexed(*&(#traced_base), #traced_index, #fallback)))
    }

    /// Lowers an index. If `may_mark` is set, an index that starts with the kernel's own index is
    /// marked as the item's. The handle of a View in own mode accepts only marked indices.
    pub(super) fn index(&mut self, index: &mut Expr, may_mark: bool) -> Result<(TokenStream, Use)> {
        let span = generated(start(index));
        let components: Vec<&Expr> = match ungrouped(index) {
            Expr::Array(array) => array.elems.iter().collect(),
            single => vec![single],
        };
        let is_own = |position: usize| {
            components
                .get(position)
                .is_some_and(|component| self.local(component) == Some(LocalKind::Item(position)))
        };
        let at_item = may_mark && self.item_names > 0 && (0..self.item_names).all(is_own);
        if components.is_empty() {
            *index = syn::parse_quote_spanned!(span=> [0usize; 0]);
        }
        // The index is lowered first, because it may contain a `return` that skips the access.
        let traced = self.expression(index)?;
        if !at_item {
            return Ok((traced, Use::Anywhere));
        }
        let mut item = self.item.clone();
        item.set_span(span);
        *index = Expr::Verbatim(quote_spanned!(span=> #item.at(#index)));
        Ok((traced, Use::AtItem { always: self.conditional == 0 && !self.may_have_returned }))
    }

    /// Lowers `place = value`, or a compound assignment.
    pub(super) fn assignment(&mut self, assignment: &mut Expr) -> Result<TokenStream> {
        let span = generated(start(assignment));
        let (left, op, right) = match assignment {
            Expr::Assign(plain) => (&mut *plain.left, None, &mut *plain.right),
            Expr::Binary(compound) => {
                (&mut *compound.left, Some(compound.op), &mut *compound.right)
            }
            _ => unreachable!("only assignments get here"),
        };
        let order = self.order_of(left, op.is_some(), right);
        let trace = self.trace_at(span);
        let value = self.expression(right)?;
        if op.is_none() && is_destructuring(left) {
            let statements = self.assign_each(left, value)?;
            return Ok(quote!({ #statements #trace::unit() }));
        }
        let place = self.assigned_place(left)?;
        let traced = match op {
            None => quote_spanned!(span=> #trace::assign(#value, #place)),
            Some(op) if order.of_sides => {
                let [operands, target, change] = ["operands", "target", "change"].map(hidden);
                let update = self.update(op, quote!(#change), quote!(#target), span)?;
                let left = Side { code: place, pattern: quote!(#target) };
                let right = Side { code: value, pattern: quote!(#change) };
                let body = quote!(#operands.of_traced(#target, #change); #update);
                Sides { op, span, left, right }.then(order, &operands, body)
            }
            Some(op) => self.update(op, value, place, span)?,
        };
        if has_index(left) {
            *assignment = Expr::Verbatim(native::assignment(left, op, right, order));
        }
        Ok(traced)
    }

    /// The tracing form of a compound assignment whose value is evaluated first.
    fn update(
        &self,
        op: BinOp,
        value: TokenStream,
        place: TokenStream,
        span: Span,
    ) -> Result<TokenStream> {
        let trace = self.trace_at(span);
        let operator = self.operator(&op)?;
        let outcome = quote_spanned!(span=> #trace::update(#operator, #value, #place));
        let native = quote_spanned! {span=>
            let mut __place = (__outcome.left)();
            __place #op (__outcome.right)();
        };
        Ok(Self::typed_by(span, outcome, native))
    }

    fn assigned_place(&mut self, left: &mut Expr) -> Result<TokenStream> {
        if self.outside(left).is_some() {
            let message = "a kernel assigns only to its own variables and to elements of Views; \
                           for one result of all items, use `parallel_reduce`";
            return Err(Error::new_spanned(left, message));
        }
        if matches!(self.local(left), Some(LocalKind::Item(_) | LocalKind::Value)) {
            return Err(Error::new_spanned(left, "this is not declared with `let mut`"));
        }
        self.place(left, &[Use::Anywhere], Purpose::Assign)
    }

    /// Returns the statements for a destructuring assignment, such as `(a, [b, _]) = value`. They
    /// assign from left to right.
    fn assign_each(&mut self, target: &mut Expr, value: TokenStream) -> Result<TokenStream> {
        let trace = self.trace.clone();
        let target = ungrouped(target);
        if has_index(target) {
            let message = "in a kernel, an element is assigned in a statement of its own";
            return Err(Error::new_spanned(target, message));
        }
        if !is_destructuring(target) {
            let place = self.assigned_place(target)?;
            return Ok(quote!(#trace::assign(#value, #place);));
        }
        let whole = self.temporary();
        let field = |member: Member| quote!(#whole.fields().#member);
        let mut parts: Vec<_> = match target {
            Expr::Tuple(ExprTuple { elems, .. }) | Expr::Call(ExprCall { args: elems, .. }) => {
                elems.iter_mut().enumerate().map(|(at, part)| (part, field(at.into()))).collect()
            }
            Expr::Array(array) => {
                let item = |position: usize| quote!(#trace::item(#whole, #position));
                array.elems.iter_mut().enumerate().map(|(at, part)| (part, item(at))).collect()
            }
            Expr::Struct(literal) => (literal.fields.iter_mut())
                .map(|part| (&mut part.expr, field(part.member.clone())))
                .collect(),
            _ => Vec::new(),
        };
        parts.pop_if(|(last, _)| matches!(last, Expr::Range(_)));
        let mut statements = quote!(let #whole = #value;);
        for (part, value) in parts {
            if let Expr::Range(_) = part {
                return Err(Error::new_spanned(part, REST_STANDS_LAST));
            }
            statements.extend(self.assign_each(part, value)?);
        }
        Ok(statements)
    }
}

/// Whether the left side of an `=` destructures the value, instead of being a place itself.
fn is_destructuring(left: &mut Expr) -> bool {
    matches!(
        ungrouped(left),
        Expr::Array(_) | Expr::Call(_) | Expr::Infer(_) | Expr::Struct(_) | Expr::Tuple(_)
    )
}

/// Wraps the dereference that replaced an indexing expression in parentheses. Unlike the
/// parentheses that syn would add, these have the user's span.
pub(super) fn parenthesize(base: &mut Expr) {
    if let Expr::Unary(unary) = base {
        *base = Expr::Verbatim(quote_spanned!(unary.span()=> (#unary)));
    }
}
