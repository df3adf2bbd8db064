//! Divides a long sequence of traced statements into *sections*, each of which is compiled as a
//! separate function.
//!
//! The time that the borrow checker and LLVM spend on a function grows faster than the function's
//! length. A tracing body records jumps but does not make them, so any of its statements can move
//! into a closure that returns the variables that later code uses. The native body remains one
//! function, and gets a call of `seam` for each section.

use std::mem::take;
use std::ops::Range;

use proc_macro2::TokenStream;
use quote::quote;

use super::Lowering;
use super::locals::LocalKind;
use super::names::traced_name;

/// The number of expressions in a section. An ordinary kernel has fewer, and so is not divided.
const SECTION: usize = 1024;

/// The statements of a tracing body that share a scope.
pub(super) struct Statements {
    finished: Vec<Section>,
    /// The statements of the section that is being filled.
    open: Vec<TokenStream>,
    /// Where the open statements start.
    start: Mark,
    /// Where the open statements end.
    end: Mark,
}

/// A point in the lowering: how many expressions had been lowered, and how many locals were in
/// scope.
#[derive(Clone, Copy)]
struct Mark {
    expressions: usize,
    locals: usize,
}

struct Section {
    statements: Vec<TokenStream>,
    /// Whether the section is moved into a closure.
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
        // A user's closure may borrow earlier locals, so it cannot be returned from a section.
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

    /// Adds a statement that must stay in the enclosing block, such as a `const` or a `use`.
    pub(super) fn push_in_place(&self, statements: &mut Statements, statement: TokenStream) {
        statements.open.push(statement);
        statements.end = self.mark();
        statements.cut(false);
    }

    /// Returns the code of the statements. Call this only after lowering all the code that may use
    /// their locals.
    pub(super) fn end_statements(&self, mut statements: Statements) -> TokenStream {
        statements.cut(false);
        let code = |Section { statements, is_apart, span }| {
            if !is_apart {
                return quote!(#(#statements)*);
            }
            let declared = self.locals.slice(span.start.locals..span.end.locals).iter();
            let used_later = declared.filter(|local| local.last_use > span.end.expressions);
            let names: Vec<_> = used_later.map(|local| traced_name(&local.name)).collect();
            // The closure is wrapped in a tuple because it may have an attribute there. Passing it
            // to a generic function instead would leave the type checker with a pending obligation,
            // which it rescans at every later expression.
            let section = quote!((#[inline(never)] || { #(#statements)* (#(#names,)*) },).0);
            quote!(let (#(#names,)*) = #section();)
        };
        statements.finished.into_iter().map(code).collect()
    }

    fn mark(&self) -> Mark {
        Mark { expressions: self.expressions, locals: self.locals.len() }
    }
}
