//! Traces a run-time choice among values that no IR variable can hold, such as references. The
//! result is a [`Node::Choice`].

use std::cell::RefCell;
use std::collections::HashMap;
use std::marker::PhantomData;

use super::builder::{Builder, with};
use super::node::{Location, Node};
use super::{Reference, Traced, constant, select};
use crate::{Expression, Slot, Statement, ValueId};

/// Returns the first value whose test holds, or the last value if no test holds. All the values
/// have already been computed.
pub fn first_of<T, const N: usize>(cases: [(Traced<bool>, Traced<T>); N]) -> Traced<T> {
    fn erased(cases: &[(Traced<bool>, Traced<()>)]) -> Traced<()> {
        let last = cases.len() - 1;
        let number = (0..last).rev().fold(constant(last as u32), |later, position| {
            select(cases[position].0, constant(position as u32), later)
        });
        Traced::build(|builder| {
            let values = cases.iter().map(|(_, value)| builder.node(*value)).collect();
            let number = builder.scalar(number);
            builder.read(&Node::Choice { selector: number, alternatives: values })
        })
    }

    erased(&cases.map(|(test, value)| (test, value.retyped()))).retyped()
}

/// Collects the references that a function may return.
///
/// An IR variable cannot hold a reference. So each path through the function *offers* its reference
/// here, and returns the offer's number instead. After the function, the number selects the
/// reference.
pub struct Offers<R> {
    offers: RefCell<Vec<Offer>>,
    /// The first value that the function defines. Earlier values stay visible after its blocks end.
    first_value: ValueId,
    reference: PhantomData<R>,
}

/// A reference that one path returns.
struct Offer {
    reference: Node,
    /// For each value that the reference uses and the function defines, the variable that carries
    /// the value out of its block.
    carriers: HashMap<ValueId, Slot>,
}

impl<R> Default for Offers<R> {
    fn default() -> Self {
        let first_value = with(|builder| ValueId(builder.kernel.values.len()));
        Self { offers: RefCell::default(), first_value, reference: PhantomData }
    }
}

impl<R> std::fmt::Debug for Offers<R> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Offers").finish_non_exhaustive()
    }
}

impl<R: Reference> Offers<R> {
    /// Adds a reference, and returns its number.
    pub fn offer(&self, reference: Traced<R>) -> Traced<u32> {
        let mut offers = self.offers.borrow_mut();
        offers.push(with(|builder| builder.offer(builder.node(reference), self.first_value)));
        constant(offers.len() as u32 - 1)
    }

    /// Returns the reference that `number` selects at run time.
    pub fn choose(self, number: Traced<u32>) -> Traced<R> {
        Traced::build(|builder| {
            let offers = self.offers.into_inner().into_iter();
            let references = offers.map(|offer| builder.accept(offer)).collect();
            Node::Choice { selector: builder.scalar(number), alternatives: references }
        })
    }
}

impl Builder {
    /// Saves the values that `reference` uses in variables, so that they outlive their block.
    fn offer(&mut self, reference: Node, first_value: ValueId) -> Offer {
        let mut carriers = HashMap::new();
        replace_values(&reference, &mut |value| {
            if value.0 >= first_value.0 {
                let slot = Slot::from(self.kernel.new_variable(self.kernel.type_of(value), 1));
                self.push(Statement::Assign(slot, value));
                carriers.insert(value, slot);
            }
            value
        });
        Offer { reference, carriers }
    }

    /// Rebuilds an offered reference from its carrier variables. If this offer is the chosen one, a
    /// carrier of an array position holds a position that has passed its bounds check.
    fn accept(&mut self, Offer { reference, carriers }: Offer) -> Node {
        replace_values(&reference, &mut |value| match carriers.get(&value) {
            Some(slot) => self.define(self.kernel.type_of(value), Expression::Variable(*slot)),
            None => value,
        })
    }
}

/// Returns a copy of `node` with `replace` applied to each IR value that a function could have
/// defined.
fn replace_values(node: &Node, replace: &mut dyn FnMut(ValueId) -> ValueId) -> Node {
    match node {
        Node::Scalar(value) => Node::Scalar(replace(*value)),
        Node::Parts(parts) => {
            Node::Parts(parts.iter().map(|part| replace_values(part, replace)).collect())
        }
        Node::Repeat { item, length } => {
            Node::Repeat { item: replace_values(item, replace).into(), length: *length }
        }
        Node::Reference(target) => Node::Reference(replace_values(target, replace).into()),
        Node::Choice { selector, alternatives } => Node::Choice {
            selector: replace(*selector),
            alternatives: alternatives.iter().map(|node| replace_values(node, replace)).collect(),
        },
        Node::Place { shape, location } => {
            let mut location = location.clone();
            // A function cannot create a reference to a View's element, so the element's indices
            // were defined before the function and need no replacing.
            let position = match &mut location {
                Location::Variables(slot) | Location::Frozen(slot) => &mut slot.dynamic,
                Location::Element(element) => &mut element.dynamic,
            };
            *position = position.map(replace);
            Node::Place { shape: shape.clone(), location }
        }
        // A function cannot return a reference to a handle that it has created, so the handle uses
        // only values from before the function.
        Node::View(_) => node.clone(),
    }
}
