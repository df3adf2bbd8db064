//! Declares locals, and tells them from captures and constants.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Expr, Ident, Pat, PatIdent, Result, UnOp};

use super::{Lowering, generated, hidden};
use crate::capture::{Capture, Use};
use crate::flow::{is_same, plain_name};

pub(super) struct Local {
    name: Ident,
    kind: LocalKind,
    /// Whether it is a parameter whose type is written `&mut`.
    is_exclusive: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LocalKind {
    /// The kernel's index, or this component of it.
    Item(usize),
    /// Bound once.
    Value,
    /// It may be assigned after its `let`.
    Variable,
    /// A closure, which is one in the tracing body too.
    Closure,
}

/// A local's name in the tracing body, which is no method and so has no `self`.
pub(super) fn traced_name(name: &Ident) -> Ident {
    if name == "self" { hidden("this") } else { name.clone() }
}

impl Lowering {
    /// Brings a name into scope, and gives the `let` of the tracing body.
    pub(super) fn declare(
        &mut self,
        binding: &PatIdent,
        value: Option<TokenStream>,
    ) -> TokenStream {
        let (text, span) = (binding.ident.unraw().to_string(), generated(binding.ident.span()));
        let (trace, name) = (self.trace_at(span), traced_name(&binding.ident));
        let (kind, value) = match value {
            Some(value) if binding.mutability.is_none() => {
                (LocalKind::Value, quote_spanned!(span=> #trace::Traced::named(#value, #text)))
            }
            Some(value) => {
                (LocalKind::Variable, quote_spanned!(span=> #trace::variable(#text, #value)))
            }
            None => (LocalKind::Variable, quote_spanned!(span=> #trace::declare(#text))),
        };
        self.locals.push(Local { name: binding.ident.clone(), kind, is_exclusive: false });
        quote!(let #name = #value;)
    }

    pub(crate) fn bind_closure(
        &mut self,
        pattern: &Pat,
        closure: TokenStream,
    ) -> Result<TokenStream> {
        match pattern {
            Pat::Ident(binding) => {
                let name = binding.ident.clone();
                self.locals.push(Local { name, kind: LocalKind::Closure, is_exclusive: false });
            }
            Pat::Wild(_) => {}
            _ => return Err(Error::new_spanned(pattern, "a closure is bound to a plain name")),
        }
        Ok(quote!(let #pattern = #closure;))
    }

    /// Marks the names of a kernel's first parameter, its first locals, as the item's index.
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
            self.locals
                .iter_mut()
                .filter(|local| is_same(&local.name, &binding.ident))
                .for_each(|local| local.kind = LocalKind::Item(position));
        }
        Ok(())
    }

    /// Notes that the parameter which has just been bound is a `&mut`.
    pub(crate) fn mark_exclusive(&mut self, pattern: &Pat) {
        if let (Pat::Ident(_), Some(local)) = (pattern, self.locals.last_mut()) {
            local.is_exclusive = true;
        }
    }

    pub(super) fn is_exclusive(&self, expression: &Expr) -> bool {
        let local = |name: &Ident| self.locals.iter().rfind(|local| is_same(&local.name, name));
        plain_name(expression).and_then(local).is_some_and(|local| local.is_exclusive)
    }

    /// What kind of local `expression` names, if it names one.
    pub(super) fn local(&self, expression: &Expr) -> Option<LocalKind> {
        let name = plain_name(expression)?;
        self.locals.iter().rfind(|local| is_same(&local.name, name)).map(|local| local.kind)
    }

    /// Whether `expression` is a path from outside, maybe dereferenced or with fields, and if so
    /// whether that path may be a variable.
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

    /// Records the uses of a variable from outside, and puts its handle in its place.
    pub(super) fn capture(
        &mut self,
        expression: &mut Expr,
        uses: &[Use],
        writes: bool,
    ) -> TokenStream {
        let known = self.captures.iter().position(|capture| capture.is(expression));
        let position = known.unwrap_or_else(|| {
            self.captures.push(Capture::new(expression, self.captures.len()));
            self.captures.len() - 1
        });
        let capture = &mut self.captures[position];
        uses.iter().for_each(|usage| capture.record(*usage, writes));
        let mut handle = capture.handle.clone();
        handle.set_span(generated(expression.span()));
        *expression = Expr::Verbatim(quote_spanned!(handle.span()=> (*#handle)));
        quote!(#handle)
    }
}
