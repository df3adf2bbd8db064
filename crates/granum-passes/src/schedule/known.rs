//! Run-time specialisation: compiles a kernel for the extents, strides and scalars that its
//! launches keep repeating.
//!
//! [`numbers`] lists what is worth specialising on. [`apply`] replaces the known captures, extents
//! and origins by literals, which value numbering then propagates.

use std::collections::BTreeMap;

use granum_ir::{Captured, Expression, Function, Kernel, Statement, Variant, ViewId};
use rustc_hash::FxHashMap;

use crate::folding::integer_constant;
use crate::{Definitions, Input, define, steering_values};

/// The size in bytes of the widest load or store, and so the largest alignment that matters.
pub const WIDEST: usize = 16;

/// A property of a launch that a kernel can be specialised for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Number {
    /// A bound of the range, an extent, an origin or a captured scalar. Interval analysis uses
    /// these too.
    Input(Input),
    /// The stride of a View's dimension.
    Stride(ViewId, usize),
    /// The address of a View's first element, modulo [`WIDEST`].
    Misalignment(ViewId),
}

/// The values that a kernel is specialised for. The kernel may run only in launches that match them
/// all.
pub type Known = BTreeMap<Number, i128>;

/// Returns the properties that are worth specialising on: the launch's range, the shapes and
/// alignments of the Views, and the captured integers on which an address or a branch depends.
pub fn numbers(kernel: &Kernel, variant: &Variant) -> Vec<Number> {
    let steering = steering_values(kernel, &Definitions::of_kernel(kernel));
    let mut numbers = Vec::new();
    for component in 0..kernel.index.len() {
        numbers.extend([Input::First(component), Input::Last(component)].map(Number::Input));
    }
    for (position, captured) in kernel.captures_by_position() {
        if let Captured::Scalar(value) = captured
            && !kernel.type_of(value).is_float()
            && steering.contains(&value)
        {
            numbers.push(Number::Input(Input::Scalar(position)));
        }
    }
    for (number, parameter) in kernel.views.iter().enumerate() {
        let view = ViewId(number);
        if variant.views[number].scratch.is_none() {
            numbers.push(Number::Misalignment(view));
        }
        for dimension in 0..parameter.rank {
            numbers.push(Number::Stride(view, dimension));
            numbers.push(Number::Input(Input::Extent(view, dimension)));
            numbers
                .extend(parameter.offset.then_some(Number::Input(Input::Origin(view, dimension))));
        }
    }
    numbers
}

/// Replaces the known captures, extents and origins by literals.
pub(crate) fn apply(kernel: &mut Kernel, function: &mut Function, known: &Known) {
    let input = |input| known.get(&Number::Input(input)).copied();
    let mut literals = Vec::new();
    let mut replacements = FxHashMap::default();
    for (position, captured) in kernel.captures_by_position().collect::<Vec<_>>() {
        if let (Captured::Scalar(value), Some(word)) = (captured, input(Input::Scalar(position))) {
            let ty = kernel.type_of(value);
            replacements
                .insert(value, define(kernel, ty, integer_constant(word, ty), &mut literals));
        }
    }
    let mut replace = |statement: &mut Statement| {
        statement.operands_mut(&mut |operand| {
            *operand = replacements.get(operand).copied().unwrap_or(*operand)
        });
        let Statement::Define(value, expression) = statement else { return };
        let number = match *expression {
            Expression::Extent(view, dimension) => input(Input::Extent(view, dimension)),
            Expression::Origin(view, dimension) => input(Input::Origin(view, dimension)),
            _ => None,
        };
        if let Some(number) = number {
            *expression = integer_constant(number, kernel.type_of(*value));
        }
    };
    function.body.iter_mut().for_each(|statement| statement.visit_mut(&mut replace));
    function.body.splice(..0, literals);
}
