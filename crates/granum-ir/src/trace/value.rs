//! Values as a tracing body sees them.

use std::marker::PhantomData;

use super::builder::{Builder, with};
use super::node::{Location, Node};
use crate::{Plain, Shape, Value, ValueId};

/// Stands for a `T` that the device will compute, or for a place that holds one.
#[derive(Debug)]
pub struct Traced<T> {
    position: usize,
    ty: PhantomData<*const T>,
}

impl<T> Clone for Traced<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Traced<T> {}

impl<T> Traced<T> {
    pub(super) fn new(node: Node) -> Self {
        Self::build(|_| node)
    }

    pub(super) fn build(make: impl FnOnce(&mut Builder) -> Node) -> Self {
        let position = with(|builder| {
            let node = make(builder);
            builder.keep(node)
        });
        Self { position, ty: PhantomData }
    }

    pub(super) fn of(make: impl FnOnce(&mut Builder) -> ValueId) -> Self {
        Self::build(|builder| Node::Scalar(make(builder)))
    }

    pub(super) fn position(self) -> usize {
        self.position
    }

    /// The same value under another type, which has the same shape, or using it panics.
    pub fn retyped<U>(self) -> Traced<U> {
        Traced { position: self.position, ty: PhantomData }
    }

    /// The value that it has now.
    #[must_use]
    pub fn read(self) -> Self {
        fn erased(place: Traced<()>) -> Traced<()> {
            Traced::build(|builder| builder.snapshot(&builder.node(place)))
        }

        erased(self.retyped()).retyped()
    }

    /// A native value of its type, which means nothing.
    pub fn witness(self) -> T
    where
        T: Value,
    {
        T::witness()
    }

    /// Gives what it is made of the user's name in generated source, unless that has one.
    #[must_use]
    pub fn named(self, name: &'static str) -> Self {
        fn erased(value: Traced<()>, name: &'static str) {
            with(|builder| builder.name(&builder.node(value), name));
        }

        erased(self.retyped(), name);
        self
    }
}

impl Builder {
    fn name(&mut self, node: &Node, name: &'static str) {
        let known = match node {
            Node::Scalar(value) => &mut self.kernel.values[value.0].name,
            Node::View(view) => &mut self.kernel.views[view.id.0].name,
            Node::Place(shape, Location::Frozen(slot)) if shape.count() > 0 => {
                &mut self.kernel.variables[slot.variable.0].name
            }
            Node::Parts(parts) => return parts.iter().for_each(|part| self.name(part, name)),
            _ => return,
        };
        known.get_or_insert(name);
    }
}

/// A literal, or a constant named by a path.
#[inline(never)]
pub fn constant<T: Plain>(value: T) -> Traced<T> {
    fn erased(shape: Shape, words: Vec<u64>) -> Traced<()> {
        Traced::build(|builder| builder.constant_of(&shape, &mut words.iter().copied()))
    }

    let mut words = Vec::new();
    value.to_words(&mut |word| words.push(word));
    erased(T::shape(), words).retyped()
}

/// `()`.
pub fn unit() -> Traced<()> {
    constant(())
}

/// The value of an expression that never ends, such as `break`. Its scalars are zeros.
#[inline(never)]
pub fn never<T: Plain>() -> Traced<T> {
    fn erased(shape: Shape) -> Traced<()> {
        Traced::build(|builder| builder.zeros(&shape))
    }

    erased(T::shape()).retyped()
}
