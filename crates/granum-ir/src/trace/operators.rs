//! Traces operators and casts. The generic functions only select the twin (the tracing version of
//! the operator), so that each instantiation is tiny.

use super::builder::{Builder, with};
use super::node::Node;
use super::place::set;
use super::{Outcome, Traced, borrow, borrow_mut, dereference};
use crate::{
    BinaryOperator, Expression, MathFunction, Number, Plain, Scalar, ScalarType, UnaryOperator,
    Value, ValueId,
};

/// The operators as types. Each is named after its trait or its method in the standard library.
pub mod op {
    use crate::{BinaryOperator, UnaryOperator};

    macro_rules! operators {
        ($kind:ident: $($name:ident = $operator:ident),*) => {$(
            #[doc = concat!("`", stringify!($name), "`.")]
            #[derive(Clone, Copy, Debug, Default)]
            pub struct $name;

            impl From<$name> for $kind {
                fn from(_: $name) -> Self {
                    Self::$operator
                }
            }
        )*};
    }

    operators!(UnaryOperator: Neg = Negate, Not = Not);
    operators! {
        BinaryOperator: Add = Add, Sub = Subtract, Mul = Multiply, Div = Divide,
        Rem = Remainder, BitAnd = And, BitOr = Or, BitXor = Xor, Shl = ShiftLeft, Shr = ShiftRight,
        Eq = Equal, Ne = NotEqual, Lt = Less, Le = LessOrEqual, Gt = Greater, Ge = GreaterOrEqual
    }
}

macro_rules! roles {
    ($(
        $(#[$doc:meta])*
        $name:ident<$($parameter:ident),*>($($argument:ident: $ty:ty),*) -> $output:ty;
    )*) => {$(
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = "a kernel cannot apply this operator to a `{Self}`",
            note = "put `#[device]` on the operator's `impl`",
            note = "in generic code, bound the type by `Real`, `Integer` or `Arithmetic`"
        )]
        pub trait $name<$($parameter),*>: Sized {
            /// Traces the operator.
            fn trace($($argument: Traced<$ty>),*) -> Traced<$output>;
        }
    )*};
}

roles! {
    /// The twin of `Neg` or `Not`.
    Unary<Op, R>(operand: Self) -> R;
    /// The twin of a binary operator trait, such as `Add`.
    Binary<Op, B, R>(left: Self, right: B) -> R;
    /// The twin of a compound assignment trait, such as `AddAssign`.
    Update<Op, B>(place: &mut Self, right: B) -> ();
    /// The twin of `PartialEq`.
    Equality<B>(left: &Self, right: &B) -> bool;
}

/// A scalar, or a reference to one.
pub trait Operand {}

impl<T: Scalar> Operand for T {}

macro_rules! references {
    ($($ty:ty),*) => {$(impl Operand for &$ty {})*};
}

references!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);

#[diagnostic::do_not_recommend]
impl<Op: Default + Into<UnaryOperator>, A: Operand, T: Scalar> Unary<Op, T> for A {
    fn trace(operand: Traced<A>) -> Traced<T> {
        fn erased(operator: UnaryOperator, operand: Traced<()>, ty: ScalarType) -> Traced<()> {
            Traced::of(|builder| {
                let operand = builder.scalar(operand);
                let result = builder.define(ty, Expression::Unary(operator, operand));
                builder.arithmetic(result)
            })
        }

        erased(Op::default().into(), operand.retyped(), T::TYPE).retyped()
    }
}

#[diagnostic::do_not_recommend]
impl<Op: Default + Into<BinaryOperator>, A: Operand, B: Operand, R: Scalar> Binary<Op, B, R> for A {
    fn trace(left: Traced<A>, right: Traced<B>) -> Traced<R> {
        primitive(Op::default(), left, right)
    }
}

#[diagnostic::do_not_recommend]
impl<Op: Default + Into<BinaryOperator>, A: Scalar, B: Operand> Update<Op, B> for A {
    fn trace(place: Traced<&mut A>, right: Traced<B>) -> Traced<()> {
        let place = dereference(place);
        set(primitive(Op::default(), place, right), place)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Operand> Equality<T> for T {
    fn trace(left: Traced<&T>, right: Traced<&T>) -> Traced<bool> {
        primitive(op::Eq, dereference(left), dereference(right))
    }
}

/// Traces `-x` or `!x`.
#[inline(never)]
pub fn unary<Op, T: Unary<Op, R>, R>(_: Op, operand: Traced<T>) -> Outcome<T, (), R> {
    Outcome::new(T::trace(operand))
}

/// Traces a binary operator, such as `left + right`.
#[inline(never)]
pub fn binary<Op, A: Binary<Op, B, R>, B, R>(
    _: Op,
    left: Traced<A>,
    right: Traced<B>,
) -> Outcome<A, B, R> {
    Outcome::new(A::trace(left, right))
}

/// Traces a compound assignment, such as `place += right`.
#[inline(never)]
pub fn update<Op, A: Update<Op, B> + Value, B>(
    _: Op,
    right: Traced<B>,
    place: Traced<A>,
) -> Outcome<A, B, ()> {
    Outcome::new(A::trace(borrow_mut(place), right))
}

/// Traces `left == right`.
#[inline(never)]
pub fn equal<A: Equality<B>, B>(left: Traced<A>, right: Traced<B>) -> Outcome<A, B, bool> {
    Outcome::new(A::trace(borrow(left), borrow(right)))
}

/// Traces an operator on two scalars, including the checks that Rust makes before an integer
/// division.
pub fn primitive<A, B, R>(
    operator: impl Into<BinaryOperator>,
    left: Traced<A>,
    right: Traced<B>,
) -> Traced<R> {
    fn erased(operator: BinaryOperator, left: Traced<()>, right: Traced<()>) -> Traced<()> {
        Traced::of(|builder| {
            let left = builder.scalar(left);
            let right = builder.scalar(right);
            let result = builder.checked(operator, left, right);
            builder.arithmetic(result)
        })
    }

    erased(operator.into(), left.retyped(), right.retyped()).retyped()
}

/// Selects one of two scalars without a branch.
pub fn select<T>(condition: Traced<bool>, then: Traced<T>, otherwise: Traced<T>) -> Traced<T> {
    Traced::of(|builder| {
        let condition = builder.scalar(condition);
        let then = builder.scalar(then);
        let otherwise = builder.scalar(otherwise);
        builder.define(builder.kernel.type_of(then), Expression::Select(condition, then, otherwise))
    })
}

/// Combines the corresponding scalars of two values with `combine`.
pub fn zip<T: Value>(
    left: Traced<T>,
    right: Traced<T>,
    combine: impl Fn(Traced<()>, Traced<()>) -> Traced<()>,
) -> Traced<T> {
    let [left, right] =
        [left, right].map(|value| with(|builder| builder.read(&builder.node(value)).scalars()));
    let pairs = left
        .into_iter()
        .zip(right)
        .map(|(left, right)| combine(Traced::of(|_| left), Traced::of(|_| right)));
    let mut results = pairs.map(|result| with(|builder| builder.scalar(result)));
    Traced::new(Node::of_shape(&T::shape(), &mut |_| results.next().expect("the shapes agree")))
}

/// A type that `as` can convert: a number, a `bool`, or an enum without fields.
#[diagnostic::on_unimplemented(message = "a kernel cannot cast a `{Self}`")]
pub trait Castable: Plain {
    /// All the variants if the type is an enum, and otherwise empty.
    const VARIANTS: &'static [Self] = &[];
}

impl<T: Scalar> Castable for T {}

/// Traces `value as U`.
pub fn cast<T: Castable, U: Number>(value: Traced<T>) -> Traced<U> {
    convert(value.retyped(), U::TYPE, Expression::Cast).retyped()
}

/// Reinterprets the bits of a number as another number type of the same size.
pub fn reinterpret<T: Number, U: Number>(value: Traced<T>) -> Traced<U> {
    convert(value.retyped(), U::TYPE, Expression::Bits).retyped()
}

fn convert(value: Traced<()>, ty: ScalarType, conversion: fn(ValueId) -> Expression) -> Traced<()> {
    Traced::of(|builder| {
        let value = builder.scalar(value);
        builder.define(ty, conversion(value))
    })
}

/// Traces a math function for which the IR has an operation.
pub fn math<R: Scalar>(function: MathFunction, arguments: &[Traced<()>]) -> Traced<R> {
    fn erased(function: MathFunction, arguments: &[Traced<()>], ty: ScalarType) -> Traced<()> {
        Traced::of(|builder| {
            let arguments = arguments.iter().map(|argument| builder.scalar(*argument)).collect();
            let result = builder.define(ty, Expression::Math(function, arguments));
            builder.arithmetic(result)
        })
    }

    erased(function, arguments, R::TYPE).retyped()
}

impl Builder {
    /// Emits a binary operator. An integer division or remainder is preceded by Rust's checks for a
    /// zero divisor and for overflow, unless the divisor is a positive literal.
    pub(super) fn checked(
        &mut self,
        operator: BinaryOperator,
        left: ValueId,
        right: ValueId,
    ) -> ValueId {
        use BinaryOperator::{Divide, NotEqual, Or, Remainder};

        let ty = self.kernel.type_of(left);
        let (by_zero, overflow) = match operator {
            Divide if ty.is_integer() => {
                ("attempt to divide by zero", "attempt to divide with overflow")
            }
            Remainder if ty.is_integer() => (
                "attempt to calculate the remainder with a divisor of zero",
                "attempt to calculate the remainder with overflow",
            ),
            _ => return self.binary(operator, left, right),
        };
        if self.literal(right).is_none_or(|divisor| divisor <= 0) {
            let nonzero = self.with_literal(NotEqual, right, 0);
            self.check(nonzero, by_zero);
            if ty.is_signed() {
                let above_minimum = self.with_literal(NotEqual, left, ty.limits().0 as u64);
                let not_minus_one = self.with_literal(NotEqual, right, u64::MAX);
                let fits = self.binary(Or, above_minimum, not_minus_one);
                self.check(fits, overflow);
            }
        }
        self.binary(operator, left, right)
    }
}
