//! Traces `==` and `from` for an enum without fields, whose `PartialEq` and `From` may be
//! hand-written.
//!
//! A hand-written `impl` has no tracing version. But the enum has few values, so the tracer calls
//! the native function for each of them. It emits the operation on the discriminant, plus a
//! correction for each value where the native result differs.

use std::any::type_name;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::error::refuse;
use super::{Castable, Traced, all, cast, constant, dereference, op, primitive, select};
use crate::{Number, Plain};

/// Traces `left == right`. Either operand may be behind more references than its type shows.
pub fn same_variants<T: Castable + PartialEq>(left: Traced<&T>, right: Traced<&T>) -> Traced<bool> {
    let left = dereference(left).read();
    let right = dereference(right).read();
    let mut equal = primitive(op::Eq, left, right);
    for (row, first) in T::VARIANTS.iter().enumerate() {
        for (column, second) in T::VARIANTS.iter().enumerate() {
            let (is_equal, is_unequal) =
                ask::<T, _>("PartialEq", || (first == second, first != second));
            if is_equal == is_unequal {
                let ty = type_name::<T>();
                refuse(format_args!("the `ne` of `{ty}` is not the opposite of its `eq`"));
            }
            if is_equal != (row == column) {
                let is_pair = all([is(left, *first), is(right, *second)]);
                equal = select(is_pair, constant(is_equal), equal);
            }
        }
    }
    equal
}

/// Traces `N::from(value)`, where `value` is a number, a `bool` or an enum without fields.
pub fn from<N: Number + From<T>, T: Castable>(value: Traced<T>) -> Traced<N> {
    T::VARIANTS.iter().fold(cast(value), |others, variant| {
        select(is(value, *variant), constant(ask::<T, _>("From", || N::from(*variant))), others)
    })
}

fn is<T: Plain>(value: Traced<T>, variant: T) -> Traced<bool> {
    primitive(op::Eq, value, constant(variant))
}

/// Calls a native function of the trait named `role`, and turns a panic into a tracing error.
fn ask<T, O>(role: &str, question: impl FnOnce() -> O) -> O {
    catch_unwind(AssertUnwindSafe(question)).unwrap_or_else(|_| {
        let ty = type_name::<T>();
        refuse(format_args!(
            "the `{role}` of `{ty}` panics for a variant: write a `#[device]` method"
        ))
    })
}
