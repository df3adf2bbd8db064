//! Projections: selects the fields and the elements of a [`Node`], looking through references and
//! run-time choices. A projection of a place is again a place, so nothing here accesses memory.

use super::builder::Builder;
use super::node::{Location, Node, variables_in};
use crate::BinaryOperator::{Add, And, Equal, Multiply};
use crate::{Shape, ValueId};

impl Builder {
    /// Applies `action` to the node behind any references. For a choice, it applies `action` to each
    /// alternative, and returns a choice among the results.
    pub(super) fn through(
        &mut self,
        node: &Node,
        action: &mut dyn FnMut(&mut Self, &Node) -> Node,
    ) -> Node {
        match node {
            Node::Reference(target) => self.through(target, action),
            Node::Choice { .. } => self.in_each_alternative(node, &mut |builder, alternative| {
                builder.through(alternative, action)
            }),
            _ => action(self, node),
        }
    }

    /// Applies `action` to each alternative of a choice, or once to any other node. While an
    /// alternative is traced, [`Builder::chosen`] makes its side effects conditional.
    pub(super) fn in_each_alternative(
        &mut self,
        node: &Node,
        action: &mut dyn FnMut(&mut Self, &Node) -> Node,
    ) -> Node {
        let Node::Choice { selector, alternatives } = node else { return action(self, node) };
        let outer = self.chosen;
        let results = alternatives.iter().zip(0..).map(|(alternative, position)| {
            let chosen = self.with_literal(Equal, *selector, position);
            self.chosen = Some(outer.map_or(chosen, |outer| self.binary(And, outer, chosen)));
            action(self, alternative)
        });
        let choice = Node::Choice { selector: *selector, alternatives: results.collect() };
        self.chosen = outer;
        choice
    }

    /// Returns the field or the array element at a `position` that is known during tracing.
    pub(super) fn part(&mut self, node: &Node, position: usize) -> Node {
        self.through(node, &mut |builder, node| match node {
            Node::Parts(parts) => parts[position].clone(),
            Node::Repeat { item, .. } => (**item).clone(),
            Node::Place { shape: Shape::Fields(fields), location } => {
                let (offset, shape) = &fields[position];
                let mut location = location.clone();
                match &mut location {
                    Location::Variables(slot) | Location::Frozen(slot) => {
                        let earlier = fields[..position].iter();
                        slot.variable.0 +=
                            earlier.map(|(_, field)| variables_in(field)).sum::<usize>()
                    }
                    Location::Element(element) => element.offset += offset,
                }
                Node::Place { shape: shape.clone(), location }
            }
            Node::Place { shape, location } => {
                builder.array_element(shape, location, position, None)
            }
            _ => panic!("a traced value has no such part"),
        })
    }

    /// Returns all fields or array elements of a node.
    pub(super) fn parts(&mut self, node: &Node) -> Vec<Node> {
        let count = match node {
            Node::Parts(parts) => parts.len(),
            Node::Place { shape: Shape::Fields(fields), .. } => fields.len(),
            Node::Place { shape: Shape::Array(_, _, length), .. } | Node::Repeat { length, .. } => {
                *length
            }
            _ => panic!("a traced value has no parts"),
        };
        (0..count).map(|position| self.part(node, position)).collect()
    }

    /// Returns the place of the array element at `position + index`. `position` is known during
    /// tracing, and `index` is an optional `u32` that is computed at run time.
    pub(super) fn array_element(
        &mut self,
        shape: &Shape,
        location: &Location,
        position: usize,
        index: Option<ValueId>,
    ) -> Node {
        let Shape::Array(element, size, length) = shape else {
            panic!("a traced value has no such part")
        };
        assert!(position < *length || index.is_some());
        let mut location = location.clone();
        match &mut location {
            Location::Variables(slot) | Location::Frozen(slot) => {
                slot.position = slot.position * length + position;
                slot.dynamic = self.scaled_sum(slot.dynamic, *length, index);
            }
            Location::Element(at) => {
                at.offset += position * size;
                at.dynamic = self.scaled_sum(index, *size, at.dynamic);
            }
        }
        Node::Place { shape: (**element).clone(), location }
    }

    /// Emits `scaled * factor + other`, where `None` stands for zero.
    fn scaled_sum(
        &mut self,
        scaled: Option<ValueId>,
        factor: usize,
        other: Option<ValueId>,
    ) -> Option<ValueId> {
        let scaled = scaled.map(|value| self.with_literal(Multiply, value, factor as u64));
        scaled.zip(other).map(|(left, right)| self.binary(Add, left, right)).or(scaled).or(other)
    }
}
