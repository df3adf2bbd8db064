//! Takes structs and tuples apart into traced fields, and builds structs, tuples and arrays from
//! traced parts.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;

use num_complex::Complex;

use super::builder::with;
use super::node::Node;
use super::{Traced, constant};
use crate::Plain;

/// A type with fields.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use the fields of a `{Self}`",
    note = "put `#[derive(Value)]` on the struct"
)]
pub trait Structure {
    /// A type with the same fields as `Self`, but with each field traced.
    type Fields;

    /// The type with which a pattern binds a field of type `F`: `F` itself, or a reference to it if
    /// `Self` is a reference.
    type Bound<'f, F: 'f>;

    /// Takes the fields from `parts`, in declaration order.
    fn split(parts: &mut Parts) -> Self::Fields;

    /// Puts the fields into `parts`, in declaration order.
    fn join(fields: Self::Fields, parts: &mut Parts);
}

/// A cursor that takes the parts of a value one after another, or collects the parts of a new
/// value.
#[derive(Default)]
pub struct Parts {
    /// The value whose parts are taken. If it is `None`, [`take`](Self::take) returns placeholders.
    whole: Option<Node>,
    taken: usize,
    put: Vec<Node>,
}

impl Parts {
    /// Returns the next part.
    pub fn take<T>(&mut self) -> Traced<T> {
        self.taken += 1;
        Traced::build(|builder| {
            self.whole
                .as_ref()
                .map_or(Node::Parts([].into()), |whole| builder.part(whole, self.taken - 1))
        })
    }

    /// Adds a part.
    pub fn put<T>(&mut self, part: Traced<T>) {
        self.put.push(with(|builder| builder.node(part)));
    }

    /// Returns the value that consists of the parts that were added.
    pub fn into_value<T>(self) -> Traced<T> {
        Traced::new(Node::Parts(self.put.into()))
    }
}

impl fmt::Debug for Parts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Parts").finish_non_exhaustive()
    }
}

impl<T: Structure> Traced<T> {
    /// Returns the fields. If `self` is a place, each field is a place too.
    #[inline(never)]
    pub fn fields(self) -> T::Fields {
        T::split(&mut Parts { whole: Some(with(|builder| builder.node(self))), ..Parts::default() })
    }
}

/// Builds a value from its fields.
#[inline(never)]
pub fn join<T: Structure>(fields: T::Fields) -> Traced<T> {
    let mut parts = Parts::default();
    T::join(fields, &mut parts);
    parts.into_value()
}

/// Traces an array literal.
#[inline(never)]
pub fn array<T, const N: usize>(items: [Traced<T>; N]) -> Traced<[T; N]> {
    let mut parts = Parts::default();
    items.into_iter().for_each(|item| parts.put(item));
    parts.into_value()
}

/// Traces `[item; N]`.
#[inline(never)]
pub fn repeat<T, const N: usize>(item: Traced<T>) -> Traced<[T; N]> {
    Traced::build(|builder| Node::Repeat { item: builder.node(item).into(), length: N })
}

/// Traces `start..end` as a value.
pub fn range<T>(start: Traced<T>, end: Traced<T>) -> Traced<Range<T>> {
    join::<Range<T>>(start..end)
}

/// The fields that a struct literal or a pattern with a path refers to.
///
/// `NAME` is a hash of the path's last segment, and selects a variant of an enum. A struct has the
/// same fields for every `NAME`.
#[diagnostic::on_unimplemented(
    message = "a kernel does not know this variant",
    note = "name it as its enum declares it, and not through `use … as`"
)]
pub trait Variant<const NAME: u64>: Sized {
    /// The fields of the variant `NAME`.
    type Fields;

    /// Tests whether the value is the variant `NAME`.
    fn is_active(&self) -> Traced<bool> {
        constant(true)
    }

    /// Returns the variant's fields. They are meaningless unless the value is that variant.
    fn narrow(self) -> Self::Fields;

    /// Builds the variant `NAME` from its fields.
    fn widen(fields: Self::Fields) -> Self;
}

macro_rules! plain_fields {
    ($($ty:ty),*) => {$(
        impl<T, const NAME: u64> Variant<NAME> for $ty {
            type Fields = Self;

            fn narrow(self) -> Self {
                self
            }

            fn widen(fields: Self) -> Self {
                fields
            }
        }
    )*};
}

plain_fields!(Complex<T>, Range<T>);

/// Calls [`Variant::narrow`].
pub fn variant<const NAME: u64, F: Variant<NAME>>(fields: F) -> F::Fields {
    fields.narrow()
}

/// Calls [`Variant::is_active`].
pub fn is_variant<const NAME: u64, F: Variant<NAME>>(fields: F) -> Traced<bool> {
    fields.is_active()
}

/// A literal of a struct or an enum variant, while its fields are being set.
#[derive(Debug)]
pub struct Literal<T, F, const NAME: u64> {
    /// The fields.
    pub fields: F,
    ty: PhantomData<T>,
}

impl<T: Structure<Fields: Variant<NAME, Fields = F>>, F, const NAME: u64> Literal<T, F, NAME> {
    /// Starts a literal. Its fields are those of `base`, as in `..base`, or else placeholders.
    pub fn new(_native: impl FnOnce() -> T, base: Option<Traced<T>>) -> Self {
        let fields = base.map_or_else(|| T::split(&mut Parts::default()), Traced::fields);
        Self { fields: fields.narrow(), ty: PhantomData }
    }

    /// Returns the finished value.
    #[inline(never)]
    pub fn finish(self) -> Traced<T> {
        join(Variant::widen(self.fields))
    }
}

macro_rules! structures {
    ($(
        [$($generics:tt)*] $ty:ty => $fields:ty, |$parts:ident| $split:expr, [$($member:tt)*];
    )*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Structure for $ty {
            type Fields = $fields;
            type Bound<'f, Field: 'f> = Field;

            fn split($parts: &mut Parts) -> Self::Fields {
                $split
            }

            fn join(fields: Self::Fields, parts: &mut Parts) {
                $(parts.put(fields.$member);)*
            }
        }
    )*};
}

macro_rules! tuples {
    ($($($part:ident $member:tt)*;)*) => {
        structures! {$(
            [$($part),*] ($($part,)*) => ($(Traced<$part>,)*),
                |parts| ($(parts.take::<$part>(),)*), [$($member)*];
        )*}
    };
}

tuples! {
    ;
    A 0;
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
    A 0 B 1 C 2 D 3 E 4;
    A 0 B 1 C 2 D 3 E 4 F 5;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}

structures! {
    [T] Complex<T> => Complex<Traced<T>>,
        |parts| Complex { re: parts.take(), im: parts.take() }, [re im];
    [T] Range<T> => Range<Traced<T>>, |parts| parts.take()..parts.take(), [start end];
    [T: Plain] Option<T> => (Traced<bool>, Traced<T>),
        |parts| (parts.take(), parts.take()), [0 1];
}

macro_rules! references {
    ($($ty:ty => $bound:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Structure> Structure for $ty {
            type Fields = T::Fields;
            type Bound<'f, F: 'f> = $bound;

            fn split(parts: &mut Parts) -> Self::Fields {
                T::split(parts)
            }

            fn join(fields: Self::Fields, parts: &mut Parts) {
                T::join(fields, parts);
            }
        }
    )*};
}

references!(&T => &'f F, &mut T => &'f mut F);
