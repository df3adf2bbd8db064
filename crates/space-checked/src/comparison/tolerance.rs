//! Decides whether two results are equal up to rounding.

use granum_ir::{MathFunction, ScalarType};

use crate::program::{Action, Computation, Instruction, Operation, Program};
use crate::report::Word;

/// How much two floats may differ. Scalars of other types must be equal.
#[derive(Clone, Copy)]
pub(super) enum Tolerance {
    /// The floats must be equal. All NaNs count as equal, and so do `0.0` and `-0.0`, because Rust
    /// does not specify the bits of a NaN or which zero `min` returns.
    Exact,
    /// The floats must agree in the first half of their digits: the relative error may be
    /// `epsilon.sqrt()`.
    ///
    /// - The error is relative to `magnitude` if that is larger than the result, since a difference
    ///   of large numbers keeps their rounding errors.
    /// - `epsilon` is that of `f32` if the kernel computes anything in `f32`.
    /// - A long sum may lose more, so one `epsilon` is allowed for each of its `roundings`.
    Rounding { magnitude: f64, epsilon: f64, roundings: u64 },
}

impl Tolerance {
    /// Returns the tolerance between a program and the native body.
    ///
    /// Rounding may differ if the kernel calls an approximate function, or has teams, whose sums
    /// the host adds in another order. It may also differ if the kernel updates floats atomically
    /// and the items run in another order (`order_differs`).
    pub(super) fn to_native(program: &Program, is_team: bool, order_differs: bool) -> Self {
        let computations = || {
            program.instructions.iter().filter_map(|instruction| match instruction {
                Instruction::Compute(computation) => Some(computation),
                _ => None,
            })
        };
        let adds_atomically = program
            .accesses
            .iter()
            .any(|access| matches!(access.action, Action::Update(_)) && access.ty.is_float());
        if !(is_team || order_differs && adds_atomically || computations().any(is_approximate)) {
            return Self::Exact;
        }
        let has_singles =
            computations().any(|computation| computation.result.ty == ScalarType::F32);
        Self::Rounding {
            magnitude: 0.0,
            roundings: 0,
            epsilon: if has_singles { f32::EPSILON.into() } else { f64::EPSILON },
        }
    }

    /// Widens the tolerance for results that may be computed from numbers of magnitude `larger`.
    pub(super) fn with_magnitude(mut self, larger: f64) -> Self {
        if let Self::Rounding { magnitude, .. } = &mut self {
            *magnitude = magnitude.max(larger);
        }
        self
    }

    /// Widens the tolerance for results that may have been rounded `more` times.
    pub(super) fn with_roundings(mut self, more: u64) -> Self {
        if let Self::Rounding { roundings, .. } = &mut self {
            *roundings = more.max(*roundings);
        }
        self
    }

    pub(super) fn accepts(self, [one, other]: [Word; 2]) -> bool {
        let Some((x, y)) = one.float().zip(other.float()) else { return one.bits == other.bits };
        match self {
            _ if x == y || x.is_nan() && y.is_nan() => true,
            Self::Exact => false,
            Self::Rounding { magnitude, epsilon, roundings } => {
                let epsilon = if one.ty == ScalarType::F32 { f32::EPSILON.into() } else { epsilon };
                let relative = epsilon.sqrt().max(epsilon * roundings as f64);
                (x - y).is_finite() && (x - y).abs() <= relative * magnitude.max(x.abs())
            }
        }
    }
}

/// Whether a computation is a function whose precision Rust does not specify.
fn is_approximate(computation: &Computation) -> bool {
    use MathFunction::*;

    let Operation::Math(function) = computation.operation else { return false };
    !matches!(
        function,
        Abs | Signum
            | Recip
            | Floor
            | Ceil
            | Round
            | Trunc
            | Sqrt
            | Rsqrt
            | Min
            | Max
            | Copysign
            | MulAdd
            | IsNan
            | IsFinite
            | IsInfinite
    )
}
