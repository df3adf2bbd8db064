//! [`Traced`], the typed handle through which a tracing body refers to a [`Node`].

use std::marker::PhantomData;

use super::builder::{Builder, with};
use super::node::{Location, Node, NodeId};
use crate::{Plain, Shape, Value, ValueId};

/// Represents a `T` that the device will compute, or a place that holds a `T`.
///
/// It is only the number of a node in the current thread's builder, so it is `Copy` for every `T`.
#[derive(Debug)]
pub struct Traced<T> {
    node: NodeId,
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

    /// Returns a handle to the node that `make` builds.
    pub(super) fn build(make: impl FnOnce(&mut Builder) -> Node) -> Self {
        let node = with(|builder| {
            let node = make(builder);
            builder.store_node(node)
        });
        Self { node, ty: PhantomData }
    }

    /// Returns a handle to the scalar that `make` defines.
    pub(super) fn of(make: impl FnOnce(&mut Builder) -> ValueId) -> Self {
        Self::build(|builder| Node::Scalar(make(builder)))
    }

    /// Returns the same value under the type `U`. If `U` has a different shape, using the result
    /// panics.
    pub fn retyped<U>(self) -> Traced<U> {
        Traced { node: self.node, ty: PhantomData }
    }

    /// Returns the current value, which later assignments to the place do not change.
    #[must_use]
    pub fn read(self) -> Self {
        fn erased(place: Traced<()>) -> Traced<()> {
            Traced::build(|builder| builder.snapshot(&builder.node(place)))
        }

        erased(self.retyped()).retyped()
    }

    /// Returns an arbitrary native value of the same type.
    pub fn witness(self) -> T
    where
        T: Value,
    {
        T::witness()
    }

    /// Gives the underlying IR values, variables and Views the user's `name` in generated source,
    /// unless they already have a name.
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
    /// Returns the node behind a traced value.
    pub(super) fn node<T>(&self, traced: Traced<T>) -> Node {
        self.stored_node(traced.node)
    }

    /// Reads a traced scalar, which may be behind references.
    pub(super) fn scalar<T>(&mut self, traced: Traced<T>) -> ValueId {
        let target = self.through(&self.node(traced), &mut |_, target| target.clone());
        self.read(&target).scalar()
    }
    fn name(&mut self, node: &Node, name: &'static str) {
        let known = match node {
            Node::Scalar(value) => &mut self.kernel.values[value.0].name,
            Node::View(view) => &mut self.kernel.views[view.id.0].name,
            Node::Place { shape, location: Location::Frozen(slot) } if shape.count() > 0 => {
                &mut self.kernel.variables[slot.variable.0].name
            }
            Node::Parts(parts) => return parts.iter().for_each(|part| self.name(part, name)),
            _ => return,
        };
        known.get_or_insert(name);
    }
}

/// Traces a literal, or a constant that is named by a path.
#[inline(never)]
pub fn constant<T: Plain>(value: T) -> Traced<T> {
    fn erased(shape: Shape, words: Vec<u64>) -> Traced<()> {
        Traced::build(|builder| builder.constant_of(&shape, &mut words.iter().copied()))
    }

    let mut words = Vec::new();
    value.to_words(&mut |word| words.push(word));
    erased(T::shape(), words).retyped()
}

/// Returns the traced `()`.
pub fn unit() -> Traced<()> {
    constant(())
}

/// Returns a placeholder for the value of a diverging expression, such as `break`. Its scalars are
/// zeros.
#[inline(never)]
pub fn never<T: Plain>() -> Traced<T> {
    fn erased(shape: Shape) -> Traced<()> {
        Traced::build(|builder| builder.zeros(&shape))
    }

    erased(T::shape()).retyped()
}
