//! The twins (tracing versions) of `PartialOrd` and `Ord`, which `<`, `<=`, `>` and `>=` call.

use std::cmp::Ordering;

use super::{
    Operand, Outcome, Traced, all, any, borrow, constant, dereference, is_some, join, op,
    primitive, select,
};
use crate::BinaryOperator::{self, Greater, GreaterOrEqual, Less, LessOrEqual};

/// Declares the twins of `lt`, `le`, `gt` and `ge`. As in `PartialOrd`, their default
/// implementations call `partial_cmp`.
macro_rules! by_partial_cmp {
    ($($name:ident = $operator:ident),*) => {$(
        #[doc = concat!("The operator `", stringify!($operator), "`.")]
        fn $name(left: Traced<&Self>, right: Traced<&B>) -> Traced<bool> {
            holds($operator, Self::trace_partial_cmp(left, right))
        }
    )*};
}

/// The twin of `PartialOrd`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare a `{Self}` with `<`, `<=`, `>` or `>=`",
    label = "this has no order in a kernel",
    note = "put `#[device]` on its `impl PartialOrd`, or above its `#[derive(PartialOrd)]`",
    note = "in generic code, bound the type by `Number`, `Real`, `Integer` or `RealField`"
)]
pub trait Comparable<B>: Sized {
    /// Traces `partial_cmp`.
    fn trace_partial_cmp(left: Traced<&Self>, right: Traced<&B>) -> Traced<Option<Ordering>>;

    by_partial_cmp!(
        trace_lt = Less,
        trace_le = LessOrEqual,
        trace_gt = Greater,
        trace_ge = GreaterOrEqual
    );

    /// Traces `<`, `<=`, `>` or `>=`, as `operator` selects.
    fn trace_operator(
        operator: BinaryOperator,
        left: Traced<Self>,
        right: Traced<B>,
    ) -> Traced<bool> {
        let twin = match operator {
            Less => Self::trace_lt,
            LessOrEqual => Self::trace_le,
            Greater => Self::trace_gt,
            _ => Self::trace_ge,
        };
        twin(borrow(left), borrow(right))
    }
}

/// The twin of `Ord`.
pub trait Ordered: Sized {
    /// Traces `cmp`.
    fn trace_cmp(left: Traced<&Self>, right: Traced<&Self>) -> Traced<Ordering>;
}

#[diagnostic::do_not_recommend]
impl<A: Operand, B: Operand> Comparable<B> for A {
    fn trace_partial_cmp(left: Traced<&A>, right: Traced<&B>) -> Traced<Option<Ordering>> {
        order_of_scalars(dereference(left).retyped(), dereference(right).retyped())
    }

    fn trace_operator(operator: BinaryOperator, left: Traced<A>, right: Traced<B>) -> Traced<bool> {
        primitive(operator, left, right)
    }
}

/// Traces `left < right`, or another ordering comparison.
#[inline(never)]
pub fn compare<A: Comparable<B>, B>(
    operator: impl Into<BinaryOperator>,
    left: Traced<A>,
    right: Traced<B>,
) -> Outcome<A, B, bool> {
    Outcome::new(A::trace_operator(operator.into(), left, right))
}

fn order_of_scalars(left: Traced<()>, right: Traced<()>) -> Traced<Option<Ordering>> {
    let is_less = primitive(op::Lt, left, right);
    let is_at_least = primitive(op::Ge, left, right);
    let is_greater = primitive(op::Gt, left, right);
    let unless_less = select(is_greater, constant(Ordering::Greater), constant(Ordering::Equal));
    let order = select(is_less, constant(Ordering::Less), unless_less);
    join::<Option<Ordering>>((any([is_less, is_at_least]), order))
}

/// Returns whether two values for which `partial_cmp` returned `order` satisfy the operator.
fn holds(operator: BinaryOperator, order: Traced<Option<Ordering>>) -> Traced<bool> {
    let is_ordered = is_some(order);
    let (_, ordering) = order.fields();
    all([is_ordered, primitive(operator, ordering, constant(Ordering::Equal))])
}
