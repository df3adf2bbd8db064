//! Traces variables, indexing and references. As in Rust, a *place* is a location that holds a
//! value, such as a variable or an element of a View.

use std::rc::Rc;

use super::builder::{Builder, with};
use super::node::Node;
use super::{Traced, unit};
use crate::{Access, Plain, Shape, Value};

/// Traces `let mut name = value`.
pub fn variable<T: Value>(name: &'static str, value: Traced<T>) -> Traced<T> {
    fn erased(name: &'static str, value: Traced<()>, shape: fn() -> Shape) -> Traced<()> {
        Traced::build(|builder| builder.variable(Some(name), &shape(), &builder.node(value)))
    }

    erased(name, value.retyped(), T::shape).retyped()
}

/// Traces `let name;`.
#[inline(never)]
pub fn declare<T: Plain>(name: &'static str) -> Traced<T> {
    Traced::build(|builder| builder.allocate(Some(name), &T::shape()))
}

/// Traces `place = value`.
pub fn assign<T: Plain>(value: Traced<T>, place: Traced<T>) -> Traced<()> {
    set(value, place)
}

pub(super) fn set<T>(value: Traced<T>, place: Traced<T>) -> Traced<()> {
    set_erased(value.retyped(), place.retyped())
}

fn set_erased(value: Traced<()>, place: Traced<()>) -> Traced<()> {
    with(|builder| {
        let value = builder.snapshot(&builder.node(value));
        builder.write(&builder.node(place), &value);
    });
    unit()
}

/// An array or a View.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index a `{Self}`",
    label = "this is neither an array nor the handle of a View",
    note = "a `#[device]` function takes a handle, such as `Read<f64, 1>`, in place of a `&View`"
)]
pub trait Indexable {
    /// The element type.
    type Item;

    /// The type preference for an index whose type is not yet inferred: `Usize` for an array, and
    /// `()`, which prefers nothing, for a View. See `language/fallback.rs`.
    type Preference<Usize>;

    /// Returns the shape of the array, or [`Shape::Opaque`] for a View.
    fn indexed_shape() -> Shape {
        Shape::Opaque
    }
}

impl<T: Value, const N: usize> Indexable for [T; N] {
    type Item = T;
    type Preference<Usize> = Usize;

    fn indexed_shape() -> Shape {
        Self::shape()
    }
}

/// A reference.
#[diagnostic::on_unimplemented(message = "a kernel cannot dereference a `{Self}`")]
pub trait Reference {
    /// The type that the reference points to.
    type Target;
}

macro_rules! references {
    ($($ty:ty),*) => {$(
        impl<T> Reference for $ty {
            type Target = T;
        }

        impl<T: Indexable> Indexable for $ty {
            type Item = T::Item;
            type Preference<Usize> = T::Preference<Usize>;

            fn indexed_shape() -> Shape {
                T::indexed_shape()
            }
        }
    )*};
}

references!(&T, &mut T);

/// Emits the bounds check of `index`, and returns the place `base[index]`.
pub fn at<B: Indexable<Item = T>, X, T>(
    base: Traced<B>,
    index: Traced<X>,
    writes: bool,
) -> Traced<T> {
    at_erased(base.retyped(), B::indexed_shape, index.retyped(), writes).retyped()
}

fn at_erased(
    base: Traced<()>,
    shape: fn() -> Shape,
    index: Traced<()>,
    writes: bool,
) -> Traced<()> {
    Traced::build(|builder| {
        let base = builder.node(base);
        let index = builder.read(&builder.node(index)).scalars();
        match (shape(), &index[..]) {
            (Shape::Opaque, _) => builder.view_element(
                &base,
                &index,
                Some(if writes { Access::Write } else { Access::Read }),
            ),
            (shape, [index]) => builder.element_of(&base, &shape, *index),
            _ => panic!("an array has one index"),
        }
    })
}

/// Traces `&value`.
pub fn borrow<'a, T>(value: Traced<T>) -> Traced<&'a T> {
    fn erased(value: Traced<()>) -> Traced<()> {
        Traced::build(|builder| Node::Reference(Rc::new(builder.node(value))))
    }

    erased(value.retyped()).retyped()
}

/// Traces `&mut place`. A temporary value is first moved into new variables.
pub fn borrow_mut<'a, T: Value>(place: Traced<T>) -> Traced<&'a mut T> {
    fn erased(place: Traced<()>, shape: fn() -> Shape) -> Traced<()> {
        Traced::build(|builder| builder.exclusive(builder.node(place), &shape()))
    }

    erased(place.retyped(), T::shape).retyped()
}

/// Passes a `&mut T` as an argument, coercing it to `&T` if the parameter requires that, as Rust
/// does.
pub fn reborrow<T, R: Reference<Target = T>>(reference: Traced<&mut T>) -> Traced<R> {
    reference.retyped()
}

/// Returns the place `*reference`.
pub fn dereference<R: Reference>(reference: Traced<R>) -> Traced<R::Target> {
    fn target(node: &Node) -> Node {
        match node {
            Node::Reference(target) => (**target).clone(),
            Node::Choice { selector, alternatives } => Node::Choice {
                selector: *selector,
                alternatives: alternatives.iter().map(target).collect(),
            },
            _ => panic!("a traced value is not the reference that its type says"),
        }
    }

    fn erased(reference: Traced<()>) -> Traced<()> {
        Traced::build(|builder| target(&builder.node(reference)))
    }

    erased(reference.retyped()).retyped()
}

/// Returns the place behind any number of references. The caller must know that the place holds a
/// `T`.
pub fn referent_place<R, T>(value: Traced<R>) -> Traced<T> {
    fn erased(value: Traced<()>) -> Traced<()> {
        Traced::build(|builder| builder.through(&builder.node(value), &mut |_, node| node.clone()))
    }

    erased(value.retyped()).retyped()
}

/// Reads the value behind any number of references.
pub fn referent<R, T>(value: Traced<R>) -> Traced<T> {
    referent_place(value).read()
}

impl Builder {
    fn exclusive(&mut self, node: Node, shape: &Shape) -> Node {
        Node::Reference(Rc::new(if node.is_temporary() {
            self.variable(None, shape, &node)
        } else {
            node
        }))
    }
}
