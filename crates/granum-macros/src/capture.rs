//! The captures of a kernel: the variables that it uses from the surrounding code.
//!
//! The way in which the body uses a captured View selects the View's access mode. What matters most
//! is whether the body indexes the View "at the item", which means with the work item's own index,
//! as in `kernel!(|i| y[i] = 0.0)`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident};

use crate::syntax::{is_capitalized, is_same, plain_name};

/// A variable, or a field of a variable, that the kernel uses but does not declare.
pub(crate) struct Capture {
    place: Expr,
    /// The name by which both bodies refer to the capture. The user's own name cannot serve: if it
    /// named a constant, Rust would read it as a constant pattern in the closure's parameters.
    pub(crate) handle: Ident,
    pub(crate) written: bool,
    /// Whether the body has a use of the kind [`Use::Anywhere`].
    anywhere: bool,
    /// Whether the body has a use of the kind [`Use::AtItem`].
    at_item: bool,
    /// The span of the first access that every item makes at its own index.
    always_at_item: Option<Span>,
}

/// One use of a capture.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    /// The capture is used as a value, or is accessed at an index that the kernel computes.
    Anywhere,
    /// The capture is accessed at the item's index. `always` is set if no item can skip the access.
    AtItem { always: bool },
    /// The kernel only queries the capture's extents.
    Shape,
}

impl Capture {
    pub(crate) fn new(place: &Expr, position: usize) -> Self {
        let tokens = place.to_token_stream().into_iter();
        let last_name = tokens.fold(None, |last, token| match token {
            TokenTree::Ident(name) => Some(name),
            _ => last,
        });
        let stem = last_name.map_or("value".to_owned(), |name| name.unraw().to_string());
        let span = Span::mixed_site().located_at(place.span());
        Self {
            place: place.clone(),
            handle: format_ident!("{}_capture{position}", stem.to_lowercase(), span = span),
            written: false,
            anywhere: false,
            at_item: false,
            always_at_item: None,
        }
    }

    /// Whether the expression `other` names the place that is captured here.
    pub(crate) fn is(&self, other: &Expr) -> bool {
        self.name() == spelling(other)
            && root(&self.place).zip(root(other)).is_none_or(|(one, other)| is_same(one, other))
    }

    /// The place as the user wrote it.
    pub(crate) fn name(&self) -> String {
        spelling(&self.place)
    }

    pub(crate) fn record(&mut self, usage: Use, writes: bool, span: Span) {
        self.written |= writes;
        match usage {
            Use::Anywhere => self.anywhere = true,
            Use::AtItem { always } => {
                self.at_item = true;
                self.always_at_item = self.always_at_item.or(always.then_some(span));
            }
            Use::Shape => {}
        }
    }

    /// Returns the expression that borrows the place for the kernel. The expression is a method
    /// call, so that Rust dereferences any references and reborrows a `&mut`.
    pub(crate) fn expression(&self, private: &TokenStream) -> TokenStream {
        let place = match &self.place {
            dereference @ Expr::Unary(_) => quote!((#dereference)),
            place => quote!(#place),
        };
        let coverage = match (self.at_item, self.always_at_item) {
            (false, _) => quote!(NeverAtItem),
            (true, None) => quote!(SometimesAtItem),
            (true, Some(span)) => {
                let line = quote_spanned!(span=> ::core::line!());
                quote!(AlwaysAtItem<{ #line }>)
            }
        };
        let span = self.handle.span();
        let reach =
            if self.at_item && !self.anywhere { quote!(OnlyAtItem) } else { quote!(Anywhere) };
        if self.written {
            quote_spanned!(span=> #place.capture_for_writing::<#private::#coverage>())
        } else {
            let capture = quote_spanned! {span=>
                #place.capture_for_kernel::<#private::#reach, #private::#coverage>()
            };
            // Only the type checker can determine whether a name is a constant. The test keeps a
            // variable borrowed, so it is emitted only for names that are capitalized like
            // constants.
            let may_be_constant = plain_name(&self.place).is_some_and(is_capitalized);
            if may_be_constant {
                quote_spanned!(span=> #capture.unless_constant(|| #place.borrow_for_kernel()))
            } else {
                capture
            }
        }
    }
}

/// Returns the variable that a place expression starts from, such as `a` in `(*a).b`.
pub(crate) fn root(place: &Expr) -> Option<&Ident> {
    match place {
        Expr::Field(field) => root(&field.base),
        Expr::Unary(unary) => root(&unary.expr),
        Expr::Paren(inner) => root(&inner.expr),
        Expr::Group(inner) => root(&inner.expr),
        _ => plain_name(place),
    }
}

fn spelling(place: &Expr) -> String {
    place.to_token_stream().to_string().replace(' ', "")
}
