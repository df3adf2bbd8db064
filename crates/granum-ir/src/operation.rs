//! The IR's operations on scalars. Each has the semantics that it has in a release build of Rust.

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOperator {
    /// `-x`, wrapping.
    Negate,
    /// `!x`, logical or bitwise.
    Not,
}

/// An operator with two operands. Both operands have the same type, except in a shift.
///
/// Integer arithmetic wraps, and shift counts are masked. The tracer emits checks before an integer
/// division, so the divisor is never zero and the quotient never overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the Rust operator of that name")]
pub enum BinaryOperator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl BinaryOperator {
    /// Returns whether this is a comparison, whose result is a `bool` for operands of any type.
    pub fn is_comparison(self) -> bool {
        use BinaryOperator::*;
        matches!(self, Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual)
    }

    /// Returns whether this is a shift, whose right operand is a number of bits.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }
}

/// Passes the list of float functions to the macro `$then`, with `$t` as the float type. The `Real`
/// trait, the tracing versions of its methods and [`MathFunction`] are all generated from this
/// list.
macro_rules! with_real_functions {
    ($then:ident, $t:ty) => {
        $then! {
            abs() -> $t = Abs;
            signum() -> $t = Signum;
            recip() -> $t = Recip;
            floor() -> $t = Floor;
            ceil() -> $t = Ceil;
            round() -> $t = Round;
            trunc() -> $t = Trunc;
            sqrt() -> $t = Sqrt;
            cbrt() -> $t = Cbrt;
            exp() -> $t = Exp;
            exp2() -> $t = Exp2;
            exp_m1() -> $t = ExpM1;
            ln() -> $t = Ln;
            ln_1p() -> $t = Ln1p;
            log2() -> $t = Log2;
            log10() -> $t = Log10;
            sin() -> $t = Sin;
            cos() -> $t = Cos;
            tan() -> $t = Tan;
            asin() -> $t = Asin;
            acos() -> $t = Acos;
            atan() -> $t = Atan;
            sinh() -> $t = Sinh;
            cosh() -> $t = Cosh;
            tanh() -> $t = Tanh;
            min(other: $t) -> $t = Min;
            max(other: $t) -> $t = Max;
            copysign(sign: $t) -> $t = Copysign;
            atan2(other: $t) -> $t = Atan2;
            hypot(other: $t) -> $t = Hypot;
            powf(exponent: $t) -> $t = Powf;
            powi(exponent: i32) -> $t = Powi;
            mul_add(factor: $t, addend: $t) -> $t = MulAdd;
            is_nan() -> bool = IsNan;
            is_finite() -> bool = IsFinite;
            is_infinite() -> bool = IsInfinite;
        }
    };
}
pub(crate) use with_real_functions;

macro_rules! declare_math_function {
    ($($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $function:ident;)*) => {
        /// A method of the number types. Integers have `Abs`, `Signum`, `Min` and `Max` only.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum MathFunction {
            $(
                #[doc = concat!("[`f64::", stringify!($name), "`].")]
                $function,
            )*
            /// [`Real::rsqrt`](crate::Real::rsqrt).
            Rsqrt,
            /// [`SpecialFunctions::erf`](crate::SpecialFunctions::erf).
            Erf,
            /// [`SpecialFunctions::erfc`](crate::SpecialFunctions::erfc).
            Erfc,
            /// [`SpecialFunctions::gamma`](crate::SpecialFunctions::gamma).
            Gamma,
            /// [`SpecialFunctions::ln_gamma`](crate::SpecialFunctions::ln_gamma).
            LnGamma,
        }
    };
}
with_real_functions!(declare_math_function, f64);

/// How an atomic update combines the content of an element with the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the method of the standard atomics of that name")]
pub enum AtomicOperator {
    /// An addition that returns zero instead of the previous content, so that the thread need not
    /// wait for it to complete.
    Accumulate,
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
    Swap,
    CompareExchange,
}
