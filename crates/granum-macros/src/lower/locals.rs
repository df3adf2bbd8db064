//! The local variables that are in scope. A lookup by name takes constant time.

use std::collections::HashMap;
use std::ops::Range;

use syn::Ident;

use crate::syntax::Name;

pub(super) struct Local {
    pub(super) name: Ident,
    pub(super) kind: LocalKind,
    /// Whether the local is a parameter whose type is written as `&mut`.
    pub(super) is_exclusive: bool,
    /// The number of expressions that had been lowered when the local was last used.
    pub(super) last_use: usize,
    /// The position of the earlier local of the same name that this local shadows.
    hides: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum LocalKind {
    /// The work item's index, or its component at this position.
    Item(usize),
    /// An immutable binding.
    Value,
    /// A variable that may be assigned after its `let`.
    Variable,
    /// A closure. It remains a Rust closure in the tracing body.
    Closure,
}

#[derive(Default)]
pub(super) struct Locals {
    /// All the locals in scope, including shadowed ones, innermost last.
    stack: Vec<Local>,
    /// For each name, the position in `stack` of the local that it refers to.
    visible: HashMap<Name, usize>,
}

impl Locals {
    pub(super) fn len(&self) -> usize {
        self.stack.len()
    }

    pub(super) fn push(&mut self, name: &Ident, kind: LocalKind) {
        let hides = self.visible.insert(Name::of(name), self.stack.len());
        self.stack.push(Local {
            name: name.clone(),
            kind,
            is_exclusive: false,
            last_use: 0,
            hides,
        });
    }

    /// Ends the scope of all locals except the first `count`.
    pub(super) fn truncate(&mut self, count: usize) {
        for local in self.stack.drain(count..).rev() {
            match local.hides {
                Some(position) => self.visible.insert(Name::of(&local.name), position),
                None => self.visible.remove(&Name::of(&local.name)),
            };
        }
    }

    pub(super) fn find(&self, name: &Ident) -> Option<&Local> {
        self.visible.get(&Name::of(name)).map(|position| &self.stack[*position])
    }

    pub(super) fn find_mut(&mut self, name: &Ident) -> Option<&mut Local> {
        self.visible.get(&Name::of(name)).map(|position| &mut self.stack[*position])
    }

    pub(super) fn slice(&self, positions: Range<usize>) -> &[Local] {
        &self.stack[positions]
    }
}
