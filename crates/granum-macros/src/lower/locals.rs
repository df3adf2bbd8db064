//! The local variables in scope, which are found by name in constant time.

use std::collections::HashMap;
use std::ops::Range;

use syn::Ident;

use crate::flow::Name;

pub(super) struct Local {
    pub(super) name: Ident,
    pub(super) kind: LocalKind,
    /// Whether it is a parameter whose type is written `&mut`.
    pub(super) is_exclusive: bool,
    /// How many expressions had been lowered when it was last named.
    pub(super) last_use: usize,
    /// The position of the local of the same name that this one hides.
    hides: Option<usize>,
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

#[derive(Default)]
pub(super) struct Locals {
    /// Innermost last.
    stack: Vec<Local>,
    /// The position of the local that each name means.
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

    /// Ends the scope of all but the first `count`.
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
