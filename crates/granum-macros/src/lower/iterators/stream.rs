//! The loop that an iterator chain becomes, while it is being built.
//!
//! In this module and its siblings, an *item* is a value that the iterator produces, not a work
//! item, and a *position* is the zero-based index of an item.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Ident, Label, Result};

use super::{Fusion, jumps};

/// The parts of the loop, in the order in which they run.
pub(super) struct Stream {
    /// The statements before the loop.
    pub(super) setup: Vec<TokenStream>,
    /// The loop variable.
    pub(super) counter: Ident,
    /// What the loop iterates over.
    pub(super) head: Head,
    /// For an inclusive range, the variable that holds the last position. The position cannot be
    /// derived from the number of iterations, which is one too small if it would be 2^64.
    pub(super) last: Option<Ident>,
    /// The statements that start an iteration. They compute its positions, or leave the loop.
    pub(super) start: Vec<TokenStream>,
    /// The elements that `iter_mut` borrows. Each entry is the name of a local copy, and the place
    /// to which the copy is written back.
    pub(super) lent: Vec<(Ident, TokenStream)>,
    pub(super) stages: Vec<Stage>,
    /// The name of the item after all the stages.
    pub(super) item: Ident,
    /// Whether the syntax shows that the item is a reference.
    pub(super) is_reference: bool,
    /// Whether each iteration produces one item, so that the counter is the item's position.
    pub(super) is_dense: bool,
    /// Whether a stage calls one of the user's functions.
    pub(super) has_calls: bool,
    /// Whether running the iterations backwards has the same effect as `rev`.
    pub(super) is_reversible: bool,
}

pub(super) enum Head {
    /// The user's own range, whose values the counter takes.
    Range(TokenStream),
    /// The positions from zero up to, but not including, the value of this variable.
    Positions(Ident),
}

pub(super) enum Stage {
    /// Statements that run in each iteration that reaches this stage.
    Do(TokenStream),
    /// The rest of the iteration runs only if this condition holds. The condition may be a `let`.
    If(TokenStream),
}

impl Stream {
    /// Creates a loop whose item is its counter.
    pub(super) fn new(setup: Vec<TokenStream>, counter: Ident, head: Head) -> Self {
        Self {
            setup,
            item: counter.clone(),
            counter,
            head,
            last: None,
            start: Vec::new(),
            lent: Vec::new(),
            stages: Vec::new(),
            is_reference: false,
            is_dense: true,
            has_calls: false,
            is_reversible: true,
        }
    }

    /// Returns the variable that holds the number of items, if the counter is the item's position.
    pub(super) fn length(&self) -> Option<Ident> {
        match &self.head {
            Head::Positions(length) if self.is_dense => Some(length.clone()),
            _ => None,
        }
    }

    /// Adds a stage that computes a new item.
    pub(super) fn yields(&mut self, item: Ident, value: TokenStream) {
        self.stages.push(Stage::Do(quote!(let #item = #value;)));
        self.item = item;
        self.is_reference = false;
    }
}

impl Fusion {
    /// Evaluates `value` before the loop, and returns the name that it is bound to.
    pub(super) fn before(
        &mut self,
        setup: &mut Vec<TokenStream>,
        stem: &str,
        value: TokenStream,
        span: Span,
    ) -> Ident {
        let name = self.name(stem, span);
        setup.push(quote_spanned!(name.span()=> let #name = #value;));
        name
    }

    /// Declares a mutable variable before the loop, and returns its name.
    pub(super) fn variable(
        &mut self,
        stream: &mut Stream,
        stem: &str,
        value: TokenStream,
        span: Span,
    ) -> Ident {
        let name = self.name(stem, span);
        stream.setup.push(quote_spanned!(name.span()=> let mut #name = #value;));
        name
    }

    /// Returns the statements of the whole loop. Each iteration ends with `body`.
    pub(super) fn emit(
        &mut self,
        stream: Stream,
        label: Option<&Label>,
        body: TokenStream,
    ) -> Result<TokenStream> {
        let Stream { setup, counter, head, start, lent, stages, .. } = stream;
        let span = counter.span();
        let mut round = stages.into_iter().rev().fold(body, |rest, stage| match stage {
            Stage::Do(statements) => quote!(#statements #rest),
            Stage::If(condition) => quote_spanned!(span=> if #condition { #rest }),
        });
        if !lent.is_empty() {
            let (copies, places): (Vec<_>, Vec<_>) = lent.into_iter().unzip();
            let jumps::Delayed { round: inner, jumps } = self.delay_jumps(round, label, span)?;
            round = quote_spanned! {span=>
                #(let mut #copies = #places;)*
                #inner
                #(#places = #copies;)*
                #jumps
            };
        }
        let head = match head {
            Head::Range(range) => range,
            Head::Positions(length) => quote_spanned!(span=> 0usize..#length),
        };
        Ok(quote_spanned!(span=> #(#setup)* #label for #counter in #head { #(#start)* #round }))
    }
}
