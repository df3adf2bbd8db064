//! Traces arrays: indexing at run time, copying, and the tables that hold constant and captured
//! arrays.
//!
//! A *short* array is traced as its separate elements. A *long* array stays in IR variables and is
//! copied by a loop, so that the size of a kernel does not grow with the lengths of its arrays.

use super::builder::{Builder, Column};
use super::node::{Location, Node, is_long, variables_in};
use crate::BinaryOperator::Less;
use crate::ScalarType::{Bool, U32, U64};
use crate::{
    Captured, Contents, Counted, Expression, Fault, Indices, ScalarType, Shape, Statement, ValueId,
    VariableId,
};

impl Builder {
    /// Emits the bounds check of `index`, and returns that element of an array of this shape. A
    /// literal index within the bounds needs no check.
    pub(super) fn element_of(&mut self, array: &Node, shape: &Shape, index: ValueId) -> Node {
        let Shape::Array(_, _, length) = *shape else {
            panic!("only arrays and Views are indexed")
        };
        if let Some(position) =
            self.literal(index).filter(|position| (0..length as i128).contains(position))
        {
            return self.part(array, position as usize);
        }
        let length = self.constant(U64, length as u64);
        let within = self.define(Bool, Expression::Within(index, Indices::Below(length)));
        self.require(within, Fault::OutsideArray { index: self.kernel.type_of(index) });
        let index = self.cast(index, U32);
        self.through(array, &mut |builder, array| builder.checked_element(array, shape, index))
    }

    /// Returns the element at `index`, a `u32` that is already known to be within the bounds.
    fn checked_element(&mut self, array: &Node, shape: &Shape, index: ValueId) -> Node {
        let Shape::Array(_, _, length) = *shape else { unreachable!("it is an array") };
        let mut words = Vec::new();
        let array = match array {
            Node::Repeat { item, .. } => return (**item).clone(),
            Node::Parts(parts) if !shape.is_plain() => {
                return Node::Choice { selector: index, alternatives: parts.clone() };
            }
            Node::Parts(_) if self.literals(array, &mut words) => {
                self.table(shape, &mut words.into_iter())
            }
            Node::Parts(parts) if length > 0 && !is_long(shape) => {
                return Node::Choice { selector: index, alternatives: parts.clone() };
            }
            Node::Parts(_) => self.variable(None, shape, array),
            place => place.clone(),
        };
        let Node::Place { shape, location } = &array else {
            panic!("a traced value is not the array that its type says")
        };
        assert!(
            matches!(shape, Shape::Array(_, _, actual) if *actual == length),
            "the index was checked against another length"
        );
        self.array_element(shape, location, 0, Some(index))
    }

    /// Copies a long array into a place, element by element.
    pub(super) fn copy_array(&mut self, shape: &Shape, place: &Node, value: &Node) {
        let Shape::Array(_, _, length) = *shape else { unreachable!("it is an array") };
        let head = Counted {
            label: self.new_label(),
            counter: self.new_value(U32),
            start: self.constant(U32, 0),
            comparison: Less,
            limit: self.constant(U32, length as u64),
            step: self.constant(U32, 1),
            is_exact: false,
        };
        self.open();
        let to = self.checked_element(place, shape, head.counter);
        let from = self.checked_element(value, shape, head.counter);
        self.write(&to, &from);
        let body = self.close();
        self.push(Statement::For(head, body));
    }

    /// Appends the scalars of a value to `words`, and returns whether all of them are literals.
    fn literals(&self, node: &Node, words: &mut Vec<u64>) -> bool {
        match node {
            Node::Scalar(value) => {
                self.literal(*value).map(|word| words.push(word as u64)).is_some()
            }
            Node::Parts(parts) => parts.iter().all(|part| self.literals(part, words)),
            Node::Repeat { item, length } => (0..*length).all(|_| self.literals(item, words)),
            _ => false,
        }
    }

    /// Returns the constant of this shape whose scalars are the next items of `words`.
    pub(super) fn constant_of(
        &mut self,
        shape: &Shape,
        words: &mut dyn Iterator<Item = u64>,
    ) -> Node {
        if is_long(shape) {
            return self.table(shape, words);
        }
        match shape {
            Shape::Scalar(ty) => Node::Scalar(self.constant(*ty, next(words))),
            _ => Node::Parts(parts_of(shape).map(|part| self.constant_of(part, words)).collect()),
        }
    }

    /// Returns a value of this shape whose scalars are all zero.
    pub(super) fn zeros(&mut self, shape: &Shape) -> Node {
        match shape {
            Shape::Scalar(ty) => Node::Scalar(self.constant(*ty, 0)),
            Shape::Array(element, _, length) => {
                Node::Repeat { item: self.zeros(element).into(), length: *length }
            }
            _ => Node::Parts(parts_of(shape).map(|part| self.zeros(part)).collect()),
        }
    }

    /// Returns a constant array that is stored in IR variables. Equal arrays share their variables.
    fn table(&mut self, shape: &Shape, words: &mut dyn Iterator<Item = u64>) -> Node {
        let mut columns = Vec::new();
        column_types(shape, &mut |ty| columns.push(Column { ty, words: Vec::new() }));
        fill_columns(shape, &mut columns, words);
        let kernel = &mut self.kernel;
        let first = *self.tables.entry(columns).or_insert_with_key(|columns| {
            let first = VariableId(kernel.variables.len());
            for Column { ty, words } in columns {
                let variable = kernel.new_variable(*ty, words.len());
                kernel.variables[variable.0].contents = Contents::Table(words[..].into());
            }
            first
        });
        Node::Place { shape: shape.clone(), location: Location::Frozen(first.into()) }
    }

    /// Declares the next captured value. A long array whose elements need only one variable is not
    /// split up: the kernel reads it in place, from the launch's arguments.
    pub(super) fn captured(&mut self, shape: &Shape) -> Node {
        let mut types = Vec::new();
        column_types(shape, &mut |ty| types.push(ty));
        match (shape, &types[..]) {
            (Shape::Scalar(ty), _) => {
                let value = self.new_value(*ty);
                self.kernel.captures.push(Captured::Scalar(value));
                Node::Scalar(value)
            }
            (_, [ty]) if is_long(shape) && shape.count() > 0 => {
                let variable = self.kernel.new_variable(*ty, shape.count());
                self.kernel.variables[variable.0].contents = Contents::Captured;
                self.kernel.captures.push(Captured::Array(variable));
                Node::Place { shape: shape.clone(), location: Location::Frozen(variable.into()) }
            }
            _ => Node::Parts(parts_of(shape).map(|part| self.captured(part)).collect()),
        }
    }
}

fn next(words: &mut dyn Iterator<Item = u64>) -> u64 {
    words.next().expect("a value has a word for each scalar of its shape")
}

/// Returns the shape of each field of a struct, or of each element of an array.
fn parts_of(shape: &Shape) -> Box<dyn Iterator<Item = &Shape> + '_> {
    match shape {
        Shape::Fields(fields) => Box::new(fields.iter().map(|(_, field)| field)),
        Shape::Array(element, _, length) => Box::new(std::iter::repeat_n(&**element, *length)),
        _ => panic!("a View is not made of scalars"),
    }
}

/// Calls `each` with the type of each variable that a place of this shape occupies.
fn column_types(shape: &Shape, each: &mut impl FnMut(ScalarType)) {
    match shape {
        Shape::Scalar(ty) => each(*ty),
        Shape::Array(element, ..) => column_types(element, each),
        _ => parts_of(shape).for_each(|field| column_types(field, each)),
    }
}

/// Appends each scalar of a value to the column of its field.
fn fill_columns(shape: &Shape, mut columns: &mut [Column], words: &mut dyn Iterator<Item = u64>) {
    match shape {
        Shape::Scalar(_) => columns[0].words.push(next(words)),
        Shape::Array(..) => parts_of(shape).for_each(|part| fill_columns(part, columns, words)),
        _ => {
            for field in parts_of(shape) {
                fill_columns(field, columns, words);
                columns = &mut columns[variables_in(field)..];
            }
        }
    }
}
