//! Traces `base[index]`, where `base` is an array, a View, or a type with a `#[device] impl Index`.

use super::builder::with;
use super::{Indexable, Traced, at};
use crate::ScalarType::U64;
use crate::language::fallback::Fallback;

/// A type that a tracing body can read at an index of type `X`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index a `{Self}`",
    label = "this is neither an array nor the handle of a View",
    note = "a `#[device]` function takes a handle, such as `Read<f64, 1>`, in place of a `&View`",
    note = "a type of your own needs a `#[device] impl Index` for an index of this type"
)]
pub trait Subscript<X>: Sized {
    /// The element type.
    type Item;

    /// See [`Indexable::Preference`].
    type Preference<Usize>;

    /// Returns the place of an element that is to be read.
    fn trace(base: Traced<Self>, index: Traced<X>) -> Traced<Self::Item>;
}

/// A type that a tracing body can write at an index of type `X`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot assign through a `{Self}`",
    note = "a type of your own needs a `#[device] impl IndexMut` for an index of this type"
)]
pub trait SubscriptMut<X>: Subscript<X> {
    /// Returns the place of an element that is to be written.
    fn trace_mut(base: Traced<Self>, index: Traced<X>) -> Traced<Self::Item>;
}

#[diagnostic::do_not_recommend]
impl<B: Indexable, X> Subscript<X> for B {
    type Item = B::Item;
    type Preference<Usize> = B::Preference<Usize>;

    fn trace(base: Traced<B>, index: Traced<X>) -> Traced<B::Item> {
        at(base, index, false)
    }
}

#[diagnostic::do_not_recommend]
impl<B: Indexable, X> SubscriptMut<X> for B {
    fn trace_mut(base: Traced<B>, index: Traced<X>) -> Traced<B::Item> {
        at(base, index, true)
    }
}

/// Returns the place `base[index]` for reading. The user wrote the index, so its type may not be
/// inferred yet, and the last argument supplies the fallback type.
pub fn indexed<B: Subscript<X, Item = T>, X, T>(
    base: Traced<B>,
    index: Traced<X>,
    _: impl Fallback<B, X>,
) -> Traced<T> {
    B::trace(base, index)
}

/// Like [`indexed`], for a place that is to be written.
pub fn indexed_mut<B: SubscriptMut<X, Item = T>, X, T>(
    base: Traced<B>,
    index: Traced<X>,
    _: impl Fallback<B, X>,
) -> Traced<T> {
    B::trace_mut(base, index)
}

/// The type of an index of `R` integers that are all literals, or that start with the item's own
/// index. A native body marks such indices too. The marker lets rustc find the element type even
/// while the integers' type is still unknown.
#[derive(Debug)]
pub enum MarkedIndex<const R: usize> {}

/// Gives an index the type [`MarkedIndex`].
pub fn marked_index<const R: usize, X>(index: Traced<X>) -> Traced<MarkedIndex<R>> {
    index.retyped()
}

impl<const R: usize> Traced<MarkedIndex<R>> {
    /// Returns the components of the index, each cast to `usize`.
    pub fn components(self) -> [Traced<usize>; R] {
        let scalars = with(|builder| builder.read(&builder.node(self)).scalars());
        assert_eq!(scalars.len(), R, "an index has as many components as its syntax shows");
        std::array::from_fn(|position| Traced::of(|builder| builder.cast(scalars[position], U64)))
    }
}
