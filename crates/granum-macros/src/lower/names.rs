//! Declares local variables, and distinguishes them from captures and constants.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Error, Expr, Ident, Pat, PatIdent, Result, UnOp};

use super::locals::LocalKind;
use super::spans::start;
use super::{Lowering, generated, hidden};
use crate::capture::{Capture, Use, root};
use crate::syntax::{Name, plain_name};

/// Returns a local's name in the tracing body. A twin takes its receiver as an ordinary parameter,
/// so `self` is renamed.
pub(super) fn traced_name(name: &Ident) -> Ident {
    if name == "self" { hidden("this") } else { name.clone() }
}

impl Lowering {
    /// Brings a name into scope, and returns the `let` statement for the tracing body.
    pub(super) fn declare(
        &mut self,
        binding: &PatIdent,
        value: Option<TokenStream>,
    ) -> TokenStream {
        let text = binding.ident.unraw().to_string();
        let span = generated(binding.ident.span());
        let trace = self.trace_at(span);
        let name = traced_name(&binding.ident);
        let (kind, value) = match value {
            Some(value) if binding.mutability.is_none() => {
                (LocalKind::Value, quote_spanned!(span=> #trace::Traced::named(#value, #text)))
            }
            Some(value) => {
                (LocalKind::Variable, quote_spanned!(span=> #trace::variable(#text, #value)))
            }
            None => (LocalKind::Variable, quote_spanned!(span=> #trace::declare(#text))),
        };
        self.locals.push(&binding.ident, kind);
        quote!(let #name = #value;)
    }

    pub(crate) fn bind_closure(
        &mut self,
        pattern: &Pat,
        closure: TokenStream,
    ) -> Result<TokenStream> {
        match pattern {
            Pat::Ident(binding) => self.locals.push(&binding.ident, LocalKind::Closure),
            Pat::Wild(_) => {}
            _ => return Err(Error::new_spanned(pattern, "a closure is bound to a plain name")),
        }
        Ok(quote!(let #pattern = #closure;))
    }

    /// Marks the names in a kernel's first parameter, which are its first locals, as the item's
    /// index.
    pub(crate) fn mark_item(&mut self, pattern: &Pat) -> Result<()> {
        let components: Vec<_> = if let Pat::Slice(slice) = pattern {
            slice.elems.iter().collect()
        } else {
            vec![pattern]
        };
        self.item_names = components.len();
        for (position, component) in components.into_iter().enumerate() {
            let Pat::Ident(binding) = component else { continue };
            if let Some(token) = binding.mutability {
                return Err(Error::new_spanned(
                    token,
                    "the index of the item cannot be `mut`: copy it into a variable",
                ));
            }
            if let Some(local) = self.locals.find_mut(&binding.ident) {
                local.kind = LocalKind::Item(position);
            }
        }
        Ok(())
    }

    /// Records that the parameter that has just been bound is a `&mut` reference.
    pub(crate) fn mark_exclusive(&mut self, pattern: &Pat) {
        if let Pat::Ident(binding) = pattern
            && let Some(local) = self.locals.find_mut(&binding.ident)
        {
            local.is_exclusive = true;
        }
    }

    pub(super) fn is_exclusive(&self, expression: &Expr) -> bool {
        let local = plain_name(expression).and_then(|name| self.locals.find(name));
        local.is_some_and(|local| local.is_exclusive)
    }

    /// Returns the kind of the local that `expression` names, or `None` if it does not name a
    /// local.
    pub(super) fn local(&self, expression: &Expr) -> Option<LocalKind> {
        self.locals.find(plain_name(expression)?).map(|local| local.kind)
    }

    /// Records a use of a local, and returns the local's name in the tracing body.
    pub(super) fn use_local(&mut self, name: &Ident) -> Ident {
        self.locals.find_mut(name).expect("it is a local").last_use = self.expressions;
        traced_name(name)
    }

    /// Classifies a path, possibly with field accesses and dereferences, that is not a local.
    ///
    /// Returns `Some(true)` if the path may be a variable of the surrounding code, and so must be
    /// captured, and `Some(false)` if it is a constant. Returns `None` for any other expression.
    pub(super) fn outside(&self, expression: &Expr) -> Option<bool> {
        match expression {
            Expr::Path(_) if self.local(expression).is_none() => {
                let is_free = |name: &Ident| name != "None" && !self.constants.contains(name);
                Some(self.is_kernel && plain_name(expression).is_some_and(is_free))
            }
            Expr::Field(field) => self.outside(&field.base),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.outside(&unary.expr),
            Expr::Paren(inner) => self.outside(&inner.expr),
            Expr::Group(inner) => self.outside(&inner.expr),
            _ => None,
        }
    }

    /// Records the uses of a captured variable, and replaces `expression` with the capture's
    /// handle.
    pub(super) fn capture(
        &mut self,
        expression: &mut Expr,
        uses: &[Use],
        writes: bool,
    ) -> TokenStream {
        let candidates = self.captures_of.entry(root(expression).map(Name::of)).or_default();
        let known = candidates.iter().copied().find(|known| self.captures[*known].is(expression));
        let position = known.unwrap_or_else(|| {
            candidates.push(self.captures.len());
            self.captures.push(Capture::new(expression, self.captures.len()));
            self.captures.len() - 1
        });
        let capture = &mut self.captures[position];
        let span = start(expression);
        uses.iter().for_each(|usage| capture.record(*usage, writes, span));
        let mut handle = capture.handle.clone();
        handle.set_span(generated(span));
        let target = quote_spanned!(handle.span()=> *#handle);
        // An assignment takes its span from these parentheses, so they determine the line that is
        // reported for a kernel fault in the assignment.
        let span = if writes { span } else { handle.span() };
        *expression = Expr::Verbatim(quote_spanned!(span=> (#target)));
        quote!(#handle)
    }
}
