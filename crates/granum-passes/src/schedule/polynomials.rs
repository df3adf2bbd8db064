//! Reassociation by a polynomial normal form: finds indices that are equal although they are
//! computed differently.
//!
//! Each [exact](Expression::Exact) (overflow-free) integer is expanded into a polynomial in the
//! values that it is computed from. A value is then replaced by an earlier value with the same
//! polynomial. For example, `i + 1` in one item equals `(i + 2) - 1` in the item two further on, so
//! a coarsened thread loads that element once.

use std::collections::BTreeMap;

use granum_ir::BinaryOperator::{Add, Multiply, Subtract};
use granum_ir::{Expression, Function, Statement, ValueId};
use rustc_hash::FxHashMap;

use crate::scoped::ScopedMap;

/// A polynomial with more terms, a higher degree or a larger coefficient than these three limits is
/// dropped, and its value is treated as an unknown.
const MOST_TERMS: usize = 12;
const MOST_DEGREE: usize = 6;
const MOST_COEFFICIENT: i128 = 1 << 40;

/// A map from each product of values (a monomial) to its coefficient, which is never zero. The
/// empty product holds the constant term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Polynomial(pub(super) BTreeMap<Vec<ValueId>, i128>);

impl Polynomial {
    pub(super) fn constant(number: i128) -> Self {
        Self::default().plus(number, &Self([(Vec::new(), 1)].into()))
    }

    pub(super) fn of(value: ValueId) -> Self {
        Self([(vec![value], 1)].into())
    }

    pub(super) fn multiple(factor: i128, value: ValueId) -> Self {
        Self::default().plus(factor, &Self::of(value))
    }

    /// Returns `self + factor * other`.
    pub(super) fn plus(mut self, factor: i128, other: &Self) -> Self {
        for (product, coefficient) in &other.0 {
            *self.0.entry(product.clone()).or_default() += factor * coefficient;
        }
        self.0.retain(|_, coefficient| *coefficient != 0);
        self
    }

    fn times(&self, other: &Self) -> Self {
        self.0.iter().fold(Self::default(), |sum, (left, factor)| {
            let products = other.0.iter().map(|(right, coefficient)| {
                let mut product = [&left[..], right].concat();
                product.sort_unstable();
                (product, *coefficient)
            });
            sum.plus(*factor, &Self(products.collect()))
        })
    }

    /// Removes the constant term and returns it.
    pub(super) fn take_constant(&mut self) -> i128 {
        self.0.remove(&Vec::new()).unwrap_or(0)
    }

    fn is_small(&self) -> bool {
        let is_small = |(product, coefficient): (&Vec<ValueId>, &i128)| {
            product.len() <= MOST_DEGREE && coefficient.abs() <= MOST_COEFFICIENT
        };
        self.0.len() <= MOST_TERMS && self.0.iter().all(is_small)
    }
}

/// The polynomials of the values that a walk in program order has seen so far.
#[derive(Default)]
pub(super) struct Polynomials(FxHashMap<ValueId, Polynomial>);

impl Polynomials {
    pub(super) fn get(&self, value: ValueId) -> Polynomial {
        self.0.get(&value).cloned().unwrap_or_else(|| Polynomial::of(value))
    }

    pub(super) fn set(&mut self, value: ValueId, polynomial: Polynomial) {
        if polynomial.is_small() {
            self.0.insert(value, polynomial);
        }
    }

    pub(super) fn define(&mut self, value: ValueId, expression: &Expression) {
        let polynomial = match *expression {
            Expression::Constant(constant) if constant.ty.is_integer() => {
                Polynomial::constant(constant.ty.integer(constant.word))
            }
            Expression::Exact(Add, left, right) => self.get(left).plus(1, &self.get(right)),
            Expression::Exact(Subtract, left, right) => self.get(left).plus(-1, &self.get(right)),
            Expression::Exact(Multiply, left, right) => self.get(left).times(&self.get(right)),
            _ => return,
        };
        self.set(value, polynomial);
    }
}

/// Makes each exact value a copy of an earlier one that is in scope and has the same polynomial.
pub(crate) fn apply(function: &mut Function) {
    share(&mut function.body, &mut Polynomials::default(), &mut ScopedMap::new());
}

fn share(
    block: &mut [Statement],
    polynomials: &mut Polynomials,
    available: &mut ScopedMap<Polynomial, ValueId>,
) {
    let mark = available.mark();
    for statement in block {
        statement.blocks_mut().for_each(|inner| share(inner, polynomials, available));
        let Statement::Define(value, expression) = statement else { continue };
        polynomials.define(*value, expression);
        let Expression::Exact(_, left, right) = *expression else { continue };
        // The operands of an exact value have the same type as the value, so they can replace later
        // exact values too.
        for known in [left, right, *value] {
            let polynomial = polynomials.get(known);
            match available.get(&polynomial) {
                Some(earlier) if known == *value => *expression = Expression::Cast(earlier),
                Some(_) => {}
                None => available.insert(polynomial, known),
            }
        }
    }
    available.restore(mark);
}
