//! Stride analysis for loop interchange: orders the dimensions of a multidimensional range so that
//! neighbouring items access neighbouring elements.
//!
//! One forward walk estimates how far each value moves per step of each component of the item's
//! index. The estimates are summed over all accesses, and the dimension with the smallest sum runs
//! fastest.
//!
//! The analysis serves a kernel that accesses no View at the item's own index, such as a kernel
//! that flattens the index by hand. It affects only speed, since every order is correct.

use granum_ir::BinaryOperator::{Multiply, ShiftLeft};
use granum_ir::{Expression, Kernel, Statement, ValueId, VariableId, Variant};
use rustc_hash::FxHashMap;

use crate::Definitions;

/// For each component of the item's index, roughly the base-2 logarithm of how far a value moves
/// when that component moves by one. It is `None` if the value does not depend on the component.
type Strides = [Option<u32>; 6];

/// The logarithm that is assumed for a factor which is known only at run time, such as an extent.
const UNKNOWN_FACTOR: u32 = 8;

/// Returns the dimensions, fastest first. Dimensions with equal estimates keep the variant's order.
pub(crate) fn best(kernel: &Kernel, variant: &Variant) -> [u8; 6] {
    let mut order = variant.traversal.order;
    if !variant.traversal.may_reorder {
        return order;
    }
    let definitions = Definitions::of(&kernel.item);
    let own = |(component, index): (usize, &ValueId)| {
        (*index, std::array::from_fn(|other| (other == component).then_some(0)))
    };
    let mut values: FxHashMap<ValueId, Strides> =
        kernel.index.iter().enumerate().map(own).collect();
    let mut variables: FxHashMap<VariableId, Strides> = FxHashMap::default();
    let mut totals = [0u64; 6];
    kernel.item.visit(&mut |statement| {
        let of = |value: &ValueId| values.get(value).copied().unwrap_or_default();
        if let Some(element) = statement.element() {
            let unit_stride = variant.views[element.view.0].unit_stride.map_or(0, usize::from);
            let along = |(dimension, index): (usize, &ValueId)| {
                scaled(of(index), UNKNOWN_FACTOR * dimension.abs_diff(unit_stride) as u32)
            };
            let strides =
                element.indices.iter().enumerate().map(along).fold(Strides::default(), nearest);
            // If an access ignores a component, threads access the same element, which costs little
            // more than accessing neighbouring elements.
            totals
                .iter_mut()
                .zip(strides)
                .for_each(|(total, stride)| *total += u64::from(stride.unwrap_or(1)));
            return;
        }
        let mut strides = Strides::default();
        statement.operands(&mut |operand| strides = nearest(strides, of(operand)));
        let logarithm =
            |factor| definitions.integer(factor).map(|factor| factor.unsigned_abs().max(1).ilog2());
        match *statement {
            Statement::Assign(slot, _) => {
                let known = variables.entry(slot.variable).or_default();
                *known = nearest(*known, strides);
            }
            Statement::Define(_, Expression::Variable(slot)) => {
                strides = variables.get(&slot.variable).copied().unwrap_or_default()
            }
            Statement::Define(_, Expression::Select(_, then, otherwise)) => {
                strides = nearest(of(&then), of(&otherwise))
            }
            Statement::Define(_, Expression::Binary(Multiply, left, right)) => {
                strides =
                    scaled(strides, logarithm(left).or(logarithm(right)).unwrap_or(UNKNOWN_FACTOR));
            }
            Statement::Define(_, Expression::Binary(ShiftLeft, _, count)) => {
                strides = scaled(
                    strides,
                    definitions.integer(count).map_or(UNKNOWN_FACTOR, |count| count as u32 % 64),
                );
            }
            _ => {}
        }
        values.extend(statement.defined().map(|value| (value, strides)));
    });
    order[..kernel.index.len()].sort_by_key(|dimension| totals[usize::from(*dimension)]);
    order
}

fn scaled(strides: Strides, logarithm: u32) -> Strides {
    strides.map(|stride| stride.map(|stride| stride.saturating_add(logarithm)))
}

/// Returns the shorter of the two strides for each component.
fn nearest(one: Strides, other: Strides) -> Strides {
    std::array::from_fn(|component| one[component].into_iter().chain(other[component]).min())
}
