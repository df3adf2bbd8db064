//! What a traced value is made of.

use std::rc::Rc;

use super::builder::Builder;
use super::view::ViewNode;
use crate::BinaryOperator::{And, Equal};
use crate::{Element, ScalarType, Shape, Slot, ValueId};

#[derive(Clone)]
pub(super) enum Node {
    Scalar(ValueId),
    /// The fields of a struct or a tuple, or the elements of an array.
    Parts(Rc<[Node]>),
    /// An array of this many copies of one value.
    Repeat(Rc<Node>, usize),
    /// Plain data in variables or in an element of a View, which has not been read yet.
    Place(Shape, Location),
    View(ViewNode),
    Reference(Rc<Node>),
    /// The one of these that a `u32` names at run time.
    Choice(ValueId, Rc<[Node]>),
}

/// Where the first scalar of a place is. A place in variables has one for each scalar field,
/// numbered on from this one, and each holds that field of every element of the enclosing arrays.
#[derive(Clone)]
pub(super) enum Location {
    Variables(Slot),
    /// Variables that nothing assigns to any more, which so stand for a value: a constant table, a
    /// captured array, or the copy that was made when a long array was read.
    Frozen(Slot),
    Element(Element),
}

impl Node {
    pub(super) fn of_shape(shape: &Shape, scalar: &mut impl FnMut(ScalarType) -> ValueId) -> Self {
        match shape {
            Shape::Scalar(ty) => Self::Scalar(scalar(*ty)),
            Shape::Fields(fields) => {
                Self::Parts(fields.iter().map(|(_, field)| Self::of_shape(field, scalar)).collect())
            }
            Shape::Array(element, _, length) => {
                Self::Parts((0..*length).map(|_| Self::of_shape(element, scalar)).collect())
            }
            Shape::Opaque => panic!("a View is not made of scalars"),
        }
    }

    pub(super) fn scalar(&self) -> ValueId {
        let Self::Scalar(value) = self else {
            panic!("a traced value is not the scalar that its type says")
        };
        *value
    }

    pub(super) fn is_reference(&self) -> bool {
        match self {
            Self::Choice(_, alternatives) => alternatives.iter().any(Self::is_reference),
            node => matches!(node, Self::Reference(_)),
        }
    }

    /// Whether it is valid only after a check of an index.
    pub(super) fn rests_on_a_check(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Parts(parts) => parts.iter().any(Self::rests_on_a_check),
            Self::Place(_, Location::Variables(slot) | Location::Frozen(slot)) => {
                slot.dynamic.is_some()
            }
            Self::View(view) => !view.is_whole(),
            Self::Reference(target) | Self::Repeat(target, _) => target.rests_on_a_check(),
            Self::Place(_, Location::Element(_)) | Self::Choice(..) => true,
        }
    }

    /// Whether some of its data is a value, which has no place that could be assigned to.
    pub(super) fn is_temporary(&self) -> bool {
        match self {
            Self::Scalar(_) | Self::Place(_, Location::Frozen(_)) => true,
            Self::Parts(nodes) | Self::Choice(_, nodes) => nodes.iter().any(Self::is_temporary),
            Self::Repeat(item, _) => item.is_temporary(),
            _ => false,
        }
    }

    /// A value that has been read, with each scalar replaced.
    pub(super) fn map_scalars(&self, replace: &mut impl FnMut(ValueId) -> Self) -> Self {
        match self {
            Self::Parts(parts) => {
                Self::Parts(parts.iter().map(|part| part.map_scalars(replace)).collect())
            }
            _ => replace(self.scalar()),
        }
    }

    /// The scalars of a value that has been read.
    pub(super) fn scalars(&self) -> Vec<ValueId> {
        if let Self::Parts(parts) = self {
            parts.iter().flat_map(Self::scalars).collect()
        } else {
            vec![self.scalar()]
        }
    }
}

impl Builder {
    /// Applies `action` to what a node stands for, behind references and in each alternative.
    pub(super) fn through(
        &mut self,
        node: &Node,
        action: &mut dyn FnMut(&mut Self, &Node) -> Node,
    ) -> Node {
        match node {
            Node::Reference(target) => self.through(target, action),
            Node::Choice(..) => self.in_each_alternative(node, &mut |builder, alternative| {
                builder.through(alternative, action)
            }),
            _ => action(self, node),
        }
    }

    pub(super) fn in_each_alternative(
        &mut self,
        node: &Node,
        action: &mut dyn FnMut(&mut Self, &Node) -> Node,
    ) -> Node {
        let Node::Choice(index, alternatives) = node else { return action(self, node) };
        let outer = self.chosen;
        let results = alternatives.iter().zip(0..).map(|(alternative, position)| {
            let chosen = self.with_literal(Equal, *index, position);
            self.chosen = Some(outer.map_or(chosen, |outer| self.binary(And, outer, chosen)));
            action(self, alternative)
        });
        let choice = Node::Choice(*index, results.collect());
        self.chosen = outer;
        choice
    }

    /// A field of a struct or a tuple, or an element of an array, at a position that is known now.
    pub(super) fn part(&mut self, node: &Node, position: usize) -> Node {
        self.through(node, &mut |builder, node| match node {
            Node::Parts(parts) => parts[position].clone(),
            Node::Repeat(item, _) => (**item).clone(),
            Node::Place(Shape::Fields(fields), location) => {
                let mut location = location.clone();
                match &mut location {
                    Location::Variables(slot) | Location::Frozen(slot) => {
                        slot.variable.0 += fields[..position]
                            .iter()
                            .map(|(_, field)| variables_in(field))
                            .sum::<usize>()
                    }
                    Location::Element(element) => element.offset += fields[position].0,
                }
                Node::Place(fields[position].1.clone(), location)
            }
            Node::Place(shape, location) => builder.array_element(shape, location, position, None),
            _ => panic!("a traced value has no such part"),
        })
    }

    pub(super) fn parts(&mut self, node: &Node) -> Vec<Node> {
        let count = match node {
            Node::Parts(parts) => parts.len(),
            Node::Place(Shape::Fields(fields), _) => fields.len(),
            Node::Place(Shape::Array(_, _, length), _) | Node::Repeat(_, length) => *length,
            _ => panic!("a traced value has no parts"),
        };
        (0..count).map(|position| self.part(node, position)).collect()
    }
}

/// The number of variables that a place of this shape has.
pub(super) fn variables_in(shape: &Shape) -> usize {
    match shape {
        Shape::Fields(fields) => fields.iter().map(|(_, field)| variables_in(field)).sum(),
        Shape::Array(element, ..) => variables_in(element),
        _ => 1,
    }
}
