//! Divides a long run of traced statements among several functions.
//!
//! The time that the borrow checker and LLVM spend on a function grows faster than its length. A
//! tracing body has no jumps of its own, so any of its statements can move into a closure, which
//! gives back the names that later code uses. The native body stays one function, and gets a
//! call of `seam` for each section.

use std::mem::take;
use std::ops::Range;

use proc_macro2::TokenStream;
use quote::quote;

use super::Lowering;
use super::locals::LocalKind;
use super::names::traced_name;

/// How many expressions make a section. An ordinary kernel has fewer, and so stays in one piece.
const SECTION: usize = 1024;

/// The statements of a tracing body that share a scope.
pub(super) struct Statements {
    finished: Vec<Section>,
    open: Vec<TokenStream>,
    /// Where the open statements start.
    start: Mark,
    /// Where they end.
    end: Mark,
}

/// How many expressions had been lowered at some point, and how many locals were in scope.
#[derive(Clone, Copy)]
struct Mark {
    expressions: usize,
    locals: usize,
}

struct Section {
    statements: Vec<TokenStream>,
    /// Whether it gets a function of its own.
    is_apart: bool,
    span: Range<Mark>,
}

impl Statements {
    fn cut(&mut self, is_apart: bool) {
        let span = self.start..self.end;
        self.finished.push(Section { statements: take(&mut self.open), is_apart, span });
        self.start = self.end;
    }
}

impl Lowering {
    pub(super) fn begin_statements(&self) -> Statements {
        Statements { finished: Vec::new(), open: Vec::new(), start: self.mark(), end: self.mark() }
    }

    /// Adds the statement that has just been lowered, and returns whether it has filled a section.
    pub(super) fn push(&self, statements: &mut Statements, statement: TokenStream) -> bool {
        // A closure may borrow the locals before it, so it cannot be handed out of a section.
        let declared = self.locals.slice(statements.end.locals..self.locals.len());
        if declared.iter().any(|local| local.kind == LocalKind::Closure) {
            self.push_in_place(statements, statement);
            return false;
        }
        statements.open.push(statement);
        statements.end = self.mark();
        let is_full = statements.end.expressions - statements.start.expressions >= SECTION;
        if is_full {
            statements.cut(true);
        }
        is_full
    }

    /// Adds a statement that must stay in the enclosing block, as an item must.
    pub(super) fn push_in_place(&self, statements: &mut Statements, statement: TokenStream) {
        statements.open.push(statement);
        statements.end = self.mark();
        statements.cut(false);
    }

    /// The code of the statements. Call it when all that may name their locals has been lowered.
    pub(super) fn end_statements(&self, mut statements: Statements) -> TokenStream {
        statements.cut(false);
        let code = |Section { statements, is_apart, span }| {
            if !is_apart {
                return quote!(#(#statements)*);
            }
            let declared = self.locals.slice(span.start.locals..span.end.locals).iter();
            let used_later = declared.filter(|local| local.last_use > span.end.expressions);
            let names: Vec<_> = used_later.map(|local| traced_name(&local.name)).collect();
            // A closure may have an attribute as part of a tuple. Passing it to a generic function
            // would leave the type checker an obligation, which it scans at each later expression.
            let section = quote!((#[inline(never)] || { #(#statements)* (#(#names,)*) },).0);
            quote!(let (#(#names,)*) = #section();)
        };
        statements.finished.into_iter().map(code).collect()
    }

    fn mark(&self) -> Mark {
        Mark { expressions: self.expressions, locals: self.locals.len() }
    }
}
