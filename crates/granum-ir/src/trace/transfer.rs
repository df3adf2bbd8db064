//! Reads values from places and writes values to places. This is where nodes become the IR's loads,
//! stores and assignments.

use super::builder::Builder;
use super::error::refuse;
use super::node::{Location, Node, is_long, variables_in};
use crate::BinaryOperator::Equal;
use crate::{Element, Expression, Mode, Shape, Statement, ValueId, VariableId};

const NOT_ASSIGNABLE: &str = "it assigns to a value that is not in a `let mut` variable";

impl Builder {
    /// Returns the current value of a node, which later assignments cannot change. Unlike
    /// [`read`](Self::read), this keeps a long array in variables, and copies it unless it is
    /// frozen.
    pub(super) fn snapshot(&mut self, node: &Node) -> Node {
        match node {
            Node::Place { shape, location: Location::Frozen(_) } if is_long(shape) => node.clone(),
            Node::Place { shape, location } if is_long(shape) => {
                let Node::Place { shape, location: Location::Variables(slot) } =
                    self.variable(None, shape, node)
                else {
                    unreachable!("a place holds plain data, which is put into variables")
                };
                if let Location::Variables(original) = location {
                    self.note_copy(slot.variable, original.variable, variables_in(&shape));
                }
                Node::Place { shape, location: Location::Frozen(slot) }
            }
            Node::Place { shape: Shape::Fields(_) | Shape::Array(..), .. } | Node::Parts(_) => {
                Node::Parts(self.parts(node).iter().map(|part| self.snapshot(part)).collect())
            }
            Node::Repeat { item, length } => {
                Node::Repeat { item: self.snapshot(item).into(), length: *length }
            }
            _ => self.read(node),
        }
    }

    /// Records for copy elision that `count` consecutive variables are copies of others. A variable
    /// that holds only a part of its original is not recorded.
    fn note_copy(&mut self, copy: VariableId, original: VariableId, count: usize) {
        let pairs =
            (0..count).map(|offset| (VariableId(copy.0 + offset), VariableId(original.0 + offset)));
        let length = |variable: VariableId| self.kernel.variables[variable.0].length;
        self.originals.extend(pairs.filter(|(copy, original)| length(*copy) == length(*original)));
    }

    /// Returns the current value of a node, with every scalar in a separate IR value.
    pub(super) fn read(&mut self, node: &Node) -> Node {
        match node {
            Node::Place {
                shape: Shape::Scalar(ty),
                location: Location::Variables(slot) | Location::Frozen(slot),
            } => {
                let content = Expression::Variable(*slot);
                Node::Scalar(match slot.dynamic {
                    Some(_) => self.define_with_effect(*ty, content),
                    None => self.define(*ty, content),
                })
            }
            Node::Place { shape: Shape::Scalar(ty), location: Location::Element(element) } => {
                self.admit(element, &[Mode::Read, Mode::Own, Mode::Shared, Mode::Atomic]);
                Node::Scalar(self.define_with_effect(*ty, Expression::Load(element.clone())))
            }
            Node::Place { .. } | Node::Parts(_) | Node::Repeat { .. } => {
                Node::Parts(self.parts(node).iter().map(|part| self.read(part)).collect())
            }
            Node::Choice { .. } => {
                let Node::Choice { selector, alternatives: values } =
                    self.in_each_alternative(node, &mut Self::read)
                else {
                    unreachable!("it is a choice")
                };
                self.select(selector, &values)
            }
            Node::Scalar(_) | Node::View(_) | Node::Reference(_) => node.clone(),
        }
    }

    /// Returns the value that `selector` selects. Plain data is selected scalar by scalar. The IR
    /// cannot select among View handles or references, so those remain a [`Node::Choice`].
    fn select(&mut self, selector: ValueId, values: &[Node]) -> Node {
        match &values[0] {
            Node::Scalar(first) => Node::Scalar(values.iter().zip(0..).skip(1).fold(
                *first,
                |other, (value, position)| {
                    let chosen = self.with_literal(Equal, selector, position);
                    self.define(
                        self.kernel.type_of(other),
                        Expression::Select(chosen, value.scalar(), other),
                    )
                },
            )),
            Node::Parts(first) => {
                let part = |position| {
                    let alternatives: Vec<_> =
                        values.iter().map(|value| self.part(value, position)).collect();
                    self.select(selector, &alternatives)
                };
                Node::Parts((0..first.len()).map(part).collect())
            }
            _ => Node::Choice { selector, alternatives: values.into() },
        }
    }

    /// Writes a value to a place. The value must not overlap the place.
    pub(super) fn write(&mut self, place: &Node, value: &Node) {
        self.in_each_alternative(place, &mut |builder, place| {
            match place {
                Node::Place { location: Location::Frozen(_), .. } => refuse(NOT_ASSIGNABLE),
                Node::Place { shape: Shape::Scalar(ty), location } => {
                    let value = builder.read(value).scalar();
                    assert_eq!(*ty, builder.kernel.type_of(value));
                    if let Location::Element(element) = location {
                        builder.admit(element, &[Mode::Own, Mode::Shared, Mode::Atomic]);
                    }
                    builder.effect(match location {
                        Location::Variables(slot) | Location::Frozen(slot) => {
                            Statement::Assign(*slot, value)
                        }
                        Location::Element(element) => Statement::Store(element.clone(), value),
                    });
                }
                Node::Place { shape, .. }
                    if is_long(shape)
                        && matches!(value, Node::Place { .. } | Node::Repeat { .. }) =>
                {
                    builder.copy_array(shape, place, value)
                }
                Node::Place { .. } | Node::Parts(_) | Node::Repeat { .. } => {
                    for (position, part) in builder.parts(place).iter().enumerate() {
                        let value = builder.part(value, position);
                        builder.write(part, &value);
                    }
                }
                Node::Choice { .. } => builder.write(place, value),
                _ => refuse(NOT_ASSIGNABLE),
            }
            value.clone()
        });
    }

    /// Allocates variables for plain data of this shape, and returns them as a place.
    pub(super) fn allocate(&mut self, name: Option<&'static str>, shape: &Shape) -> Node {
        fn each(builder: &mut Builder, name: Option<&'static str>, shape: &Shape, length: usize) {
            match shape {
                Shape::Scalar(ty) => {
                    let variable = builder.kernel.new_variable(*ty, length);
                    builder.kernel.variables[variable.0].name = name;
                }
                Shape::Fields(fields) => {
                    fields.iter().for_each(|(_, field)| each(builder, name, field, length))
                }
                Shape::Array(element, _, count) => each(builder, name, element, length * count),
                Shape::Opaque => panic!("a View is not made of scalars"),
            }
        }

        let variable = VariableId(self.kernel.variables.len());
        each(self, name, shape, 1);
        Node::Place { shape: shape.clone(), location: Location::Variables(variable.into()) }
    }

    /// Copies the plain data of a value into new variables. View handles and references in the
    /// value stay as they are.
    pub(super) fn variable(
        &mut self,
        name: Option<&'static str>,
        shape: &Shape,
        value: &Node,
    ) -> Node {
        let parts: Vec<&Shape> = match shape {
            _ if shape.is_plain() => {
                let place = self.allocate(name, shape);
                self.write(&place, value);
                return place;
            }
            Shape::Fields(fields) => fields.iter().map(|(_, field)| field).collect(),
            Shape::Array(element, _, length) => vec![element; *length],
            _ => return value.clone(),
        };
        let variables = parts.into_iter().enumerate().map(|(position, shape)| {
            let part = self.part(value, position);
            self.variable(name, shape, &part)
        });
        Node::Parts(variables.collect())
    }

    /// Reads a node, and asserts that its scalars have the types that `shape` lists.
    pub(super) fn conforming(&mut self, node: &Node, shape: &Shape) -> Node {
        let value = self.read(node);
        let types = value.scalars().into_iter().map(|scalar| self.kernel.type_of(scalar));
        assert!(
            types.eq(shape.scalars().into_iter().map(|(_, ty)| ty)),
            "a traced value is not what its type says"
        );
        value
    }

    /// Asserts that an access respects what the launch assumes about the View: that its access mode
    /// is one of `modes`, and that an `only_at_item` View is accessed at the item's own index.
    pub(super) fn admit(&self, element: &Element, modes: &[Mode]) {
        let view = &self.kernel.views[element.view.0];
        let at_item = element.indices.starts_with(&self.kernel.index) && !self.teams;
        assert!(
            modes.contains(&view.mode) && (at_item || !view.only_at_item),
            "the access does not suit the mode of {:?}",
            view.name
        );
    }
}
