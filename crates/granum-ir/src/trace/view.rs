//! Traces the operations of View handles: indexing, subviews, extents and atomic updates.

use super::builder::{Builder, with};
use super::node::{Axis, Location, Node, ViewNode};
use super::{Traced, branch, constant, op, primitive};
use crate::BinaryOperator::{Add, And, GreaterOrEqual, LessOrEqual, Subtract};
use crate::ScalarType::{I64, U64};
use crate::{
    Access, AtomicOperator, Element, Expression, Fault, Indices, Mode, Plain, Scalar, ScalarType,
    Shape, ValueId,
};

/// The panic message of both bodies for a subview that exceeds the bounds of its View.
pub const OUTSIDE_VIEW: &str = "the range of a subview does not lie within its View";

fn each_view<H, T>(
    handle: Traced<H>,
    mut action: impl FnMut(&mut Builder, &ViewNode) -> Node,
) -> Traced<T> {
    Traced::build(|builder| builder.each_view(&builder.node(handle), &mut action))
}

fn components<X>(index: Traced<X>) -> Vec<ValueId> {
    with(|builder| builder.read(&builder.node(index)).scalars())
}

/// Returns the extent of a dimension of a handle of the given rank, or 1 if `dimension >= rank`.
pub fn extent<H>(handle: Traced<H>, rank: usize, dimension: Traced<usize>) -> Traced<usize> {
    of_dimension(handle, rank, dimension, 1, Builder::extent)
}

/// Returns the first index of a dimension of a handle of the given rank, or 0 if
/// `dimension >= rank`.
pub fn begin<H>(handle: Traced<H>, rank: usize, dimension: Traced<usize>) -> Traced<isize> {
    of_dimension(handle, rank, dimension, 0, Builder::origin)
}

fn of_dimension<H, T: Scalar>(
    handle: Traced<H>,
    rank: usize,
    dimension: Traced<usize>,
    beyond: T,
    fact: fn(&mut Builder, &ViewNode, usize) -> ValueId,
) -> Traced<T> {
    let fact = |open: usize| {
        each_view(handle, |builder, view| {
            Node::Scalar(fact(builder, view, view.open_dimensions()[open]))
        })
        .read()
    };
    let literal = with(|builder| {
        let dimension = builder.scalar(dimension);
        builder.literal(dimension)
    });
    match literal {
        Some(open) if open < rank as i128 => fact(open as usize),
        _ => (0..rank).fold(constant(beyond), |other, open| {
            branch(primitive(op::Eq, dimension, constant(open))).then(fact(open)).otherwise(other)
        }),
    }
}

/// Returns the subview whose leading indices are fixed to `index`, after checking their bounds.
pub fn row<H, X, Row>(handle: Traced<H>, index: Traced<X>, access: Access) -> Traced<Row> {
    let index = components(index);
    each_view(handle, |builder, view| Node::View(builder.fix(view, &index, Some(access))))
}

/// Returns the subview that `subscripts` select, with one subscript for each of `rank` dimensions.
/// The indices of the subview start at zero.
pub fn subview<H, S, Part>(handle: Traced<H>, rank: usize, subscripts: Traced<S>) -> Traced<Part> {
    let subscripts = with(|builder| match builder.read(&builder.node(subscripts)) {
        Node::Parts(parts) if parts.len() == rank => parts.to_vec(),
        single => vec![single],
    });
    each_view(handle, |builder, view| {
        let mut part = view.clone();
        assert_eq!(view.open_dimensions().len(), subscripts.len());
        for (dimension, subscript) in view.open_dimensions().into_iter().zip(&subscripts) {
            part.axes[dimension] = match subscript.scalars()[..] {
                [index] => builder.fixed(view, dimension, index, Some(Access::Read)),
                ref bounds => builder.narrowed(view, dimension, bounds),
            };
        }
        Node::View(part)
    })
}

/// Returns the place of an element, without a bounds check.
///
/// # Safety
///
/// The caller must guarantee that the index is within the View's bounds whenever the device
/// executes this access.
pub unsafe fn unchecked<H, X, T>(handle: Traced<H>, index: Traced<X>) -> Traced<T> {
    let index = components(index);
    Traced::build(|builder| {
        builder.kernel.has_unchecked = true;
        builder.view_element(&builder.node(handle), &index, None)
    })
}

/// Updates each scalar of an element atomically with the corresponding scalars of the operands, and
/// returns the element's previous value.
pub fn atomic<H, X, T: Plain>(
    operator: AtomicOperator,
    handle: Traced<H>,
    index: Traced<X>,
    operands: &[Traced<T>],
) -> Traced<T> {
    let index = components(index);
    let updated = Traced::<T>::build(|builder| {
        let operands: Vec<_> =
            operands.iter().map(|operand| builder.read(&builder.node(*operand))).collect();
        let place = builder.view_element(&builder.node(handle), &index, Some(Access::Write));
        builder.through(&place, &mut |builder, place| builder.atomic(operator, place, &operands))
    });
    updated.read()
}

impl Builder {
    /// Applies `action` to the View behind a handle, or to each View if the handle is a choice.
    fn each_view(
        &mut self,
        node: &Node,
        action: &mut dyn FnMut(&mut Self, &ViewNode) -> Node,
    ) -> Node {
        self.through(node, &mut |builder, node| {
            let Node::View(view) = node else {
                panic!("a traced value is not the View that its type says")
            };
            action(builder, view)
        })
    }

    /// Returns the place of an element. If `access` is `None`, the bounds checks are omitted.
    pub(super) fn view_element(
        &mut self,
        handle: &Node,
        index: &[ValueId],
        access: Option<Access>,
    ) -> Node {
        self.each_view(handle, &mut |builder, view| {
            let fixed = |axis: &Axis| {
                if let Axis::Fixed(index) = axis {
                    *index
                } else {
                    panic!("an index has too few components")
                }
            };
            let indices = builder.fix(view, index, access).axes.iter().map(fixed).collect();
            Node::Place {
                shape: (*view.element).clone(),
                location: Location::Element(Element {
                    line: builder.line,
                    ..Element::new(view.id, indices)
                }),
            }
        })
    }

    /// Fixes the leading open dimensions of `view` to the components of `index`.
    fn fix(&mut self, view: &ViewNode, index: &[ValueId], access: Option<Access>) -> ViewNode {
        let mut part = view.clone();
        let open = view.open_dimensions();
        for (position, component) in index.iter().enumerate() {
            part.axes[open[position]] = self.fixed(view, open[position], *component, access);
        }
        part
    }

    /// Returns the axis that fixes one dimension to `index`. Emits the bounds check unless `access`
    /// is `None`.
    fn fixed(
        &mut self,
        view: &ViewNode,
        dimension: usize,
        index: ValueId,
        access: Option<Access>,
    ) -> Axis {
        let ty = self.kernel.type_of(index);
        assert!(ty.is_integer(), "an index is an integer");
        let range = if let Axis::Range { start, extent } = view.axes[dimension] {
            Some((start, extent))
        } else {
            None
        };
        if let Some(access) = access {
            let fault = Fault::OutOfBounds {
                view: view.id,
                dimension,
                index: ty,
                access,
                in_subview: range.is_some(),
            };
            let indices = match range {
                Some((_, extent)) => Indices::Below(extent),
                None => Indices::View(view.id, dimension),
            };
            let within = self.define(ScalarType::Bool, Expression::Within(index, indices));
            self.require(within, fault);
        }
        Axis::Fixed(range.map_or(index, |(start, _)| {
            let steps = self.cast(index, I64);
            self.binary(Add, start, steps)
        }))
    }

    /// Returns the axis for the subscript `start..end`, after checking the bounds. Empty `bounds`
    /// stand for `..`.
    fn narrowed(&mut self, view: &ViewNode, dimension: usize, bounds: &[ValueId]) -> Axis {
        let origin = self.origin(view, dimension);
        let extent = self.extent(view, dimension);
        let first =
            if let Axis::Range { start, .. } = view.axes[dimension] { start } else { origin };
        let &[start, end] = bounds else { return Axis::Range { start: first, extent } };
        // Each bound becomes an unsigned distance from the origin, so that a bound below the origin
        // exceeds every extent.
        let [start, end] = [start, end].map(|bound| {
            let signed = self.cast(bound, I64);
            if self.kernel.type_of(bound) == U64 {
                let fits = self.with_literal(GreaterOrEqual, signed, 0);
                self.check(fits, OUTSIDE_VIEW);
            }
            let steps = self.binary(Subtract, signed, origin);
            self.cast(steps, U64)
        });
        let ordered = self.binary(LessOrEqual, start, end);
        let within = self.binary(LessOrEqual, end, extent);
        let valid = self.binary(And, ordered, within);
        self.check(valid, OUTSIDE_VIEW);
        let steps = self.cast(start, I64);
        Axis::Range {
            start: self.binary(Add, first, steps),
            extent: self.binary(Subtract, end, start),
        }
    }

    fn extent(&mut self, view: &ViewNode, dimension: usize) -> ValueId {
        if let Axis::Range { extent, .. } = view.axes[dimension] {
            extent
        } else {
            self.define(U64, Expression::Extent(view.id, dimension))
        }
    }

    fn origin(&mut self, view: &ViewNode, dimension: usize) -> ValueId {
        if let Axis::Range { .. } = view.axes[dimension] {
            self.constant(I64, 0)
        } else {
            self.define(I64, Expression::Origin(view.id, dimension))
        }
    }

    fn atomic(&mut self, operator: AtomicOperator, place: &Node, operands: &[Node]) -> Node {
        let Node::Place { shape: Shape::Scalar(ty), location: Location::Element(element) } = place
        else {
            let parts = self.parts(place).into_iter().enumerate().map(|(position, part)| {
                let operands: Vec<_> =
                    operands.iter().map(|operand| self.part(operand, position)).collect();
                self.atomic(operator, &part, &operands)
            });
            return Node::Parts(parts.collect());
        };
        let operands: Vec<_> = operands.iter().map(Node::scalar).collect();
        assert!(
            ty.size() >= 4 && operands.iter().all(|operand| self.kernel.type_of(*operand) == *ty)
        );
        self.admit(
            element,
            if operator == AtomicOperator::Accumulate {
                &[Mode::Atomic, Mode::Scatter]
            } else {
                &[Mode::Atomic]
            },
        );
        Node::Scalar(
            self.define_with_effect(*ty, Expression::Atomic(operator, element.clone(), operands)),
        )
    }
}
