//! Nodes: how the tracer represents a Rust value while a kernel is traced.
//!
//! The IR has only scalars and arrays of scalars, but a kernel also uses structs, tuples, enums,
//! references and View handles. A [`Node`] bridges the two. It is a tree that mirrors the structure
//! of a Rust value, and whose leaves say where the IR keeps each scalar. Every
//! [`Traced`](super::Traced) value is a typed handle of one node. Nodes exist only during tracing,
//! and none appears in the finished kernel.
//!
//! | Rust expression | Its node |
//! |---|---|
//! | `x * 2.0` | [`Node::Scalar`] |
//! | `(a, b)`, `Point { x, y }`, `[a, b, c]` | [`Node::Parts`] |
//! | `[0.0; 100]` | [`Node::Repeat`] |
//! | A `let mut` variable of plain data | [`Node::Place`] at [`Location::Variables`] |
//! | `view[i]`, before it is read or written | [`Node::Place`] at [`Location::Element`] |
//! | `view`, `view.row(i)` | [`Node::View`] |
//! | `&x`, `&mut x` | [`Node::Reference`] |
//! | `[view_a, view_b][k]` | [`Node::Choice`] |
//!
//! # How nodes become IR
//!
//! Building a struct, borrowing a value or selecting a field only rearranges nodes. Indexing emits
//! the bounds check and any address arithmetic, and returns a place. Memory is accessed only when
//! the `transfer` module reads or writes a node:
//!
//! | Node | `Builder::read` emits | `Builder::write` emits |
//! |---|---|---|
//! | `Scalar` | Nothing | An error, because a temporary is not assignable |
//! | `Place` in variables | `Expression::Variable` for each scalar | `Statement::Assign` for each scalar |
//! | `Place` in an element | `Expression::Load` for each scalar | `Statement::Store` for each scalar |
//! | `Parts`, `Repeat` | A read of each part | A write to each part |
//! | `Choice` | A conditional read of each alternative, then `Expression::Select` | A conditional write to each alternative |
//! | `View`, `Reference` | Nothing | An error |
//!
//! For example, `y[i].mass += 1.0` is traced in four steps. Indexing the `View` node of `y` emits a
//! bounds check and returns a `Place` for the whole element. Selecting `mass` adds the field's offset
//! to that place. Reading the place emits a load and returns a `Scalar`. After the addition, writing
//! the place emits a store. The element's other fields are never accessed.

use std::rc::Rc;

use crate::{Element, ScalarType, Shape, Slot, ValueId, ViewId};

/// The maximum length of a short array. On a GPU, choosing among so few elements by comparisons is
/// faster than indexing memory.
const MOST_SHORT_ELEMENTS: usize = 8;

/// The maximum number of scalars in a short array: a square matrix of short rows.
const MOST_SHORT_SCALARS: usize = MOST_SHORT_ELEMENTS * MOST_SHORT_ELEMENTS;

/// The number of a node that the builder has stored.
#[derive(Clone, Copy, Debug)]
pub(super) struct NodeId(pub(super) usize);

/// A Rust value or place, described in terms of the IR.
#[derive(Clone)]
pub(super) enum Node {
    /// A number, a `bool` or an enum without fields, which the IR has already computed.
    Scalar(ValueId),
    /// The fields of a struct or a tuple, or the elements of an array. The parts of an enum with
    /// fields are its discriminant and then the fields of all variants. Those of an `Option` are a
    /// flag and the payload.
    Parts(Rc<[Node]>),
    /// The array `[item; length]`, kept compact so that a long array does not need a node for each
    /// element.
    Repeat { item: Rc<Node>, length: usize },
    /// Plain data of the given shape that is in memory and has not been read yet.
    Place { shape: Shape, location: Location },
    /// The handle of a View or of a subview.
    View(ViewNode),
    /// A reference. The IR has no pointers, so a reference simply contains the node of its target.
    Reference(Rc<Node>),
    /// One of several nodes, chosen at run time: `alternatives[selector]`, where `selector` is a
    /// `u32`. It arises when a short array or an array of handles is indexed at run time, and when
    /// a branch chooses a reference. An operation on a choice is traced once for each alternative.
    Choice { selector: ValueId, alternatives: Rc<[Node]> },
}

/// Where the first scalar of a [`Node::Place`] is stored.
///
/// In variables, data is laid out as a structure of arrays. A place occupies one variable for each
/// scalar field, numbered consecutively from the slot's variable. Each variable holds its field for
/// every element of the enclosing arrays. For example, a `[(f64, u32); 10]` occupies one variable of
/// ten `f64` and one of ten `u32`.
#[derive(Clone)]
pub(super) enum Location {
    /// Variables that may be assigned to.
    Variables(Slot),
    /// Variables that are never assigned again, and so can stand for a value. They hold a constant
    /// table, a captured array, or the copy that was made when a long array was read.
    Frozen(Slot),
    /// An element of a View, in the layout of its Rust type.
    Element(Element),
}

/// A captured View, or a subview that the kernel has taken of one.
#[derive(Clone)]
pub(super) struct ViewNode {
    pub(super) id: ViewId,
    /// The shape of the View's elements.
    pub(super) element: Rc<Shape>,
    /// One axis for each dimension of the captured View, including the dimensions that are fixed.
    pub(super) axes: Vec<Axis>,
}

/// The indices that a subview keeps of one dimension of the captured View.
#[derive(Clone, Copy)]
pub(super) enum Axis {
    /// All indices.
    Whole,
    /// One index. The subview no longer has this dimension.
    Fixed(ValueId),
    /// `extent` indices, of which the first is the captured View's index `start`. `start` is an
    /// `i64` and `extent` is a `u64`.
    Range { start: ValueId, extent: ValueId },
}

impl Node {
    /// Builds a value of the given shape, calling `scalar` to obtain each of its scalars in order.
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

    /// Returns the IR value of a [`Node::Scalar`], and panics for any other node.
    pub(super) fn scalar(&self) -> ValueId {
        let Self::Scalar(value) = self else {
            panic!("a traced value is not the scalar that its type says")
        };
        *value
    }

    pub(super) fn is_reference(&self) -> bool {
        match self {
            Self::Choice { alternatives, .. } => alternatives.iter().any(Self::is_reference),
            node => matches!(node, Self::Reference(_)),
        }
    }

    /// Returns whether the node may be valid only after a bounds check. Such a node must not be used
    /// outside the block that contains the check.
    pub(super) fn depends_on_a_check(&self) -> bool {
        match self {
            Self::Scalar(_) => false,
            Self::Parts(parts) => parts.iter().any(Self::depends_on_a_check),
            Self::Place {
                location: Location::Variables(slot) | Location::Frozen(slot), ..
            } => slot.dynamic.is_some(),
            Self::View(view) => !view.is_whole(),
            Self::Reference(target) | Self::Repeat { item: target, .. } => {
                target.depends_on_a_check()
            }
            Self::Place { location: Location::Element(_), .. } | Self::Choice { .. } => true,
        }
    }

    /// Returns whether some of the node's data is a temporary, which cannot be assigned to.
    pub(super) fn is_temporary(&self) -> bool {
        match self {
            Self::Scalar(_) | Self::Place { location: Location::Frozen(_), .. } => true,
            Self::Parts(parts) | Self::Choice { alternatives: parts, .. } => {
                parts.iter().any(Self::is_temporary)
            }
            Self::Repeat { item, .. } => item.is_temporary(),
            _ => false,
        }
    }

    /// Replaces each scalar of a node that has been read.
    pub(super) fn map_scalars(&self, replace: &mut impl FnMut(ValueId) -> Self) -> Self {
        match self {
            Self::Parts(parts) => {
                Self::Parts(parts.iter().map(|part| part.map_scalars(replace)).collect())
            }
            _ => replace(self.scalar()),
        }
    }

    /// Returns the scalars of a node that has been read, in the order of its shape.
    pub(super) fn scalars(&self) -> Vec<ValueId> {
        if let Self::Parts(parts) = self {
            parts.iter().flat_map(Self::scalars).collect()
        } else {
            vec![self.scalar()]
        }
    }
}

impl ViewNode {
    /// Returns the node of a captured View.
    pub(super) fn whole(id: ViewId, rank: usize, element: Shape) -> Self {
        Self { id, element: Rc::new(element), axes: vec![Axis::Whole; rank] }
    }

    /// Returns whether this is the captured View itself, and not a subview.
    pub(super) fn is_whole(&self) -> bool {
        self.axes.iter().all(|axis| matches!(axis, Axis::Whole))
    }

    /// Returns the *open* dimensions: those of the captured View that the subview still has.
    pub(super) fn open_dimensions(&self) -> Vec<usize> {
        (0..self.axes.len())
            .filter(|dimension| !matches!(self.axes[*dimension], Axis::Fixed(_)))
            .collect()
    }
}

/// Returns whether `shape` is a *long* array, which stays in variables instead of being split into
/// its elements.
pub(super) fn is_long(shape: &Shape) -> bool {
    let Shape::Array(_, _, length) = shape else { return false };
    *length > MOST_SHORT_ELEMENTS || shape.count() > MOST_SHORT_SCALARS
}

/// Returns the number of variables that a place of this shape occupies.
pub(super) fn variables_in(shape: &Shape) -> usize {
    match shape {
        Shape::Fields(fields) => fields.iter().map(|(_, field)| variables_in(field)).sum(),
        Shape::Array(element, ..) => variables_in(element),
        _ => 1,
    }
}
