//! The operations on floats, which use the host's arithmetic and its math library.

use granum_ir::{
    BinaryOperator, MathFunction, Real, Scalar, ScalarType, SpecialFunctions, UnaryOperator,
};

use super::Machine;
use super::arithmetic::Wrapper;
use crate::program::{Computation, Operation};

impl Machine<'_> {
    /// Runs a computation whose first operand is a `T`.
    pub(super) fn compute_from_floats<T: Real>(&self, computation: &Computation) {
        let to = computation.result.ty;
        if self.vigilance.measures
            && let Operation::Bits | Operation::Math(MathFunction::Copysign) = computation.operation
        {
            let opened = self.row(computation.operands[computation.operands.len() - 1].register);
            let is_nan = |unit: usize| T::from_word(opened[unit].get()).is_nan();
            self.has_opened_nan.update(|earlier| earlier || self.active.into_iter().any(is_nan));
        }
        match computation.operation {
            Operation::Unary(UnaryOperator::Negate) => {
                self.map(computation, |x| (-T::from_word(x)).to_word())
            }
            Operation::Binary(operator) => self.float_binary::<T>(computation, operator),
            Operation::Math(function) => self.math::<T>(computation, function),
            Operation::Cast if to == ScalarType::F32 => {
                self.map(computation, |x| T::from_word(x).cast::<f32>().to_word())
            }
            Operation::Cast if to == ScalarType::F64 => {
                self.map(computation, |x| T::from_word(x).cast::<f64>().to_word())
            }
            Operation::Cast if to == ScalarType::U64 => {
                self.map(computation, |x| T::from_word(x).cast())
            }
            Operation::Cast => {
                let [lowest, highest] = <[i128; 2]>::from(to.limits()).map(|limit| limit as i64);
                self.map(computation, |x| {
                    T::from_word(x).cast::<i64>().clamp(lowest, highest) as u64
                });
            }
            Operation::Bits => {
                let result = Wrapper::to(to);
                self.map(computation, |x| result.wrap(x));
            }
            Operation::Unary(UnaryOperator::Not) | Operation::Exact(_) | Operation::Within => {
                unreachable!("the verifier allows this only of integers")
            }
        }
    }

    fn float_binary<T: Real>(&self, computation: &Computation, operator: BinaryOperator) {
        macro_rules! operators {
            ($($name:ident: $symbol:tt),*) => {
                match operator {
                    $(BinaryOperator::$name => {
                        self.zip(computation, |x, y| (T::from_word(x) $symbol T::from_word(y)).to_word())
                    })*
                    BinaryOperator::Remainder => self.call_library(computation, |[x, y, _]| {
                        (T::from_word(x) % T::from_word(y)).to_word()
                    }),
                    _ => unreachable!("the verifier allows this only of integers"),
                }
            };
        }

        operators! {
            Add: +, Subtract: -, Multiply: *, Divide: /,
            Equal: ==, NotEqual: !=, Less: <, LessOrEqual: <=, Greater: >, GreaterOrEqual: >=
        }
    }

    fn math<T: Real>(&self, computation: &Computation, function: MathFunction) {
        macro_rules! functions {
            ($($name:ident: $method:ident($($position:literal),*)),*) => {
                match function {
                    $(MathFunction::$name => |words| {
                        T::from_word(words[0]).$method($(Scalar::from_word(words[$position])),*).to_word()
                    },)*
                }
            };
        }

        let function: fn([u64; 3]) -> u64 = functions! {
            Abs: abs(), Signum: signum(), Recip: recip(), Floor: floor(), Ceil: ceil(), Round: round(),
            Trunc: trunc(), Sqrt: sqrt(), Rsqrt: rsqrt(), Cbrt: cbrt(), Exp: exp(), Exp2: exp2(),
            ExpM1: exp_m1(), Ln: ln(), Ln1p: ln_1p(), Log2: log2(), Log10: log10(), Sin: sin(), Cos: cos(),
            Tan: tan(), Asin: asin(), Acos: acos(), Atan: atan(), Sinh: sinh(), Cosh: cosh(), Tanh: tanh(),
            Min: min(1), Max: max(1), Copysign: copysign(1), Atan2: atan2(1), Hypot: hypot(1),
            Powf: powf(1), Powi: powi(1), MulAdd: mul_add(1, 2),
            Erf: erf(), Erfc: erfc(), Gamma: gamma(), LnGamma: ln_gamma(),
            IsNan: is_nan(), IsFinite: is_finite(), IsInfinite: is_infinite()
        };
        self.call_library(computation, function);
    }

    /// Applies an expensive operation, to the active units only.
    fn call_library(&self, computation: &Computation, function: fn([u64; 3]) -> u64) {
        let last = computation.operands.len() - 1;
        let operands =
            [0, 1, 2].map(|position| self.row(computation.operands[last.min(position)].register));
        let results = self.row(computation.result.register);
        for unit in self.active {
            results[unit].set(function([
                operands[0][unit].get(),
                operands[1][unit].get(),
                operands[2][unit].get(),
            ]));
        }
    }
}
