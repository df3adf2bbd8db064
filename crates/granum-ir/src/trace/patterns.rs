//! Traces Rust's patterns: the tests that a pattern makes, and the parts that it binds.

use std::ops::RangeInclusive;

use super::builder::with;
use super::error::refuse;
use super::node::Node;
use super::{Indexable, Structure, Traced, at, borrow, check, constant, join, primitive};
use crate::BinaryOperator::{self, And, GreaterOrEqual, LessOrEqual, Or};
use crate::{Expression, Integer, Plain, ScalarType, Shape, UnaryOperator, Value};

/// The position of the discriminant among the parts of an enum with fields.
const DISCRIMINANT_PART: usize = 0;
/// Returns `field` of `whole` as a pattern binds it: by reference if `whole` is a reference, and
/// otherwise by value.
pub fn part<'f, W: Structure, F>(whole: Traced<W>, field: Traced<F>) -> Traced<W::Bound<'f, F>> {
    bound(whole, field)
}

/// Returns the element at `position` of an array, bound in the same way as by [`part`].
pub fn item<W: Array>(whole: Traced<W>, position: usize) -> Traced<W::Bound> {
    bound(whole, at(whole, constant(position), false))
}

#[inline(never)]
pub(super) fn bound<W, P, B>(whole: Traced<W>, part: Traced<P>) -> Traced<B> {
    let by_reference = with(|builder| builder.node(whole).is_reference());
    if by_reference { borrow(part).retyped() } else { part.read().retyped() }
}

/// An array, or a reference to one.
pub trait Array: Indexable {
    /// The type with which a pattern or a `for` loop binds an element.
    type Bound;
    /// The length of the array.
    const LENGTH: usize;
}

macro_rules! arrays {
    ($($ty:ty => $bound:ty),*) => {$(
        #[allow(clippy::extra_unused_lifetimes)]
        impl<'a, T: Value, const N: usize> Array for $ty {
            type Bound = $bound;
            const LENGTH: usize = N;
        }
    )*};
}

arrays!([T; N] => T, &'a [T; N] => &'a T, &'a mut [T; N] => &'a mut T);

/// A type whose constants can be patterns: an integer, a `bool`, or an enum. An enum constant must
/// be a variant without fields.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot match a `{Self}` against a constant",
    note = "compare it with `if`"
)]
pub trait Discrete: Plain {
    /// Returns whether this is a variant with fields, which its discriminant alone does not
    /// identify.
    fn has_fields(&self) -> bool {
        false
    }
}

impl<I: Integer> Discrete for I {}
impl Discrete for bool {}

/// Returns the integer value or the discriminant of a constant in a pattern.
#[inline(never)]
pub fn number<T: Discrete>(constant: T) -> i128 {
    if constant.has_fields() {
        refuse("a pattern names a constant whose variant has fields: write the variant out");
    }
    let mut first = None;
    constant.to_words(&mut |word| _ = first.get_or_insert(word));
    T::shape().first_scalar().integer(first.expect("it has a scalar"))
}

/// Tests whether the integer value or the discriminant of `value` is within `range`. The value may
/// be behind references.
pub fn within<T>(value: Traced<T>, range: RangeInclusive<i128>) -> Traced<bool> {
    within_erased(value.retyped(), *range.start(), *range.end())
}

fn within_erased(value: Traced<()>, first: i128, last: i128) -> Traced<bool> {
    Traced::of(|builder| {
        let tag = builder.through(&builder.node(value), &mut |builder, node| match node {
            Node::Scalar(_) | Node::Place { shape: Shape::Scalar(_), .. } => node.clone(),
            _ => builder.part(node, DISCRIMINANT_PART),
        });
        let value = builder.read(&tag).scalar();
        let value = if builder.kernel.type_of(value) == ScalarType::Bool {
            builder.cast(value, ScalarType::U8)
        } else {
            value
        };
        let (lowest, highest) = builder.kernel.type_of(value).limits();
        let above = builder.with_literal(GreaterOrEqual, value, first.max(lowest) as u64);
        let below = builder.with_literal(LessOrEqual, value, last.min(highest) as u64);
        builder.binary(And, above, below)
    })
}

/// Returns the logical AND of the tests, without short-circuiting.
pub fn all<const N: usize>(tests: [Traced<bool>; N]) -> Traced<bool> {
    combine(&tests, And, true)
}

/// Returns the logical OR of the tests, without short-circuiting.
pub fn any<const N: usize>(tests: [Traced<bool>; N]) -> Traced<bool> {
    combine(&tests, Or, false)
}

fn combine(tests: &[Traced<bool>], operator: BinaryOperator, if_none: bool) -> Traced<bool> {
    let combined = tests.iter().copied().reduce(|left, right| primitive(operator, left, right));
    combined.unwrap_or_else(|| constant(if_none))
}

/// Returns the negation of a test.
pub fn not(test: Traced<bool>) -> Traced<bool> {
    let test = with(|builder| builder.scalar(test));
    Traced::of(|builder| {
        builder.define(ScalarType::Bool, Expression::Unary(UnaryOperator::Not, test))
    })
}

/// Traces `Some(value)`.
#[inline(never)]
pub fn some<T: Plain>(value: Traced<T>) -> Traced<Option<T>> {
    join::<Option<T>>((constant(true), value))
}

/// Tests whether an `Option`, which may be behind references, is `Some`.
#[inline(never)]
pub fn is_some<T, O: Structure<Fields = (Traced<bool>, Traced<T>)>>(
    option: Traced<O>,
) -> Traced<bool> {
    let (is_some, _) = option.fields();
    is_some.read()
}

/// Traces `option.expect(message)`.
#[inline(never)]
pub fn expect<T: Plain>(option: Traced<Option<T>>, message: &'static str) -> Traced<T> {
    check(is_some(option), message);
    let (_, payload) = option.fields();
    payload.read()
}
