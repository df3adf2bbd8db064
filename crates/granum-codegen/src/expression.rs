//! Prints expressions with Rust's semantics. No result depends on C++'s integer promotions or on
//! its undefined signed overflow.

use granum_ir::{
    BinaryOperator, Constant, Expression, MathFunction, Query, Scalar, ScalarType, UnaryOperator,
    ValueId,
};

use crate::printer::Printer;

impl Printer<'_> {
    /// Returns the C++ for `expression`, which initialises a value of type `ty`.
    pub(crate) fn expression(&self, expression: &Expression, ty: ScalarType) -> String {
        let name = type_name(ty);
        match expression {
            Expression::Constant(constant) => literal(*constant),
            Expression::Variable(slot) => self.content(*slot),
            Expression::Select(condition, then, otherwise) => format!(
                "{} ? {} : {}",
                self.value(*condition),
                self.value(*then),
                self.value(*otherwise)
            ),
            Expression::Bits(value) => format!(
                "granum_from_bits<{name}, {}>({})",
                self.type_of(*value),
                self.value(*value)
            ),
            Expression::Unary(operator, operand) => {
                let operand = self.value(*operand);
                match operator {
                    UnaryOperator::Negate => negated(&operand, ty),
                    UnaryOperator::Not if ty.is_integer() => format!("({name})~{operand}"),
                    UnaryOperator::Not => format!("!{operand}"),
                }
            }
            // An `Exact` operation is proved not to overflow, so it can use signed arithmetic. That
            // does not hold between collectives, where a failed thread keeps running with values
            // that the proof does not cover.
            Expression::Exact(operator, left, right) if self.escape.is_some() => {
                format!("{} {} {}", self.value(*left), symbol(*operator), self.value(*right))
            }
            Expression::Binary(operator, left, right)
            | Expression::Exact(operator, left, right) => self.binary(*operator, *left, *right),
            Expression::Showing(_) => "false".to_owned(),
            Expression::Within(index, indices) => self.within(*index, *indices),
            Expression::Cast(value)
                if ty.is_integer() && self.kernel.type_of(*value).is_float() =>
            {
                let [lowest, highest] = <[i128; 2]>::from(ty.limits())
                    .map(|limit| literal(Constant { ty, word: limit as u64 }));
                format!("granum_saturate<{name}>({}, {lowest}, {highest})", self.value(*value))
            }
            Expression::Cast(value) if self.kernel.type_of(*value).size() > ty.size() => {
                narrowed(&self.value(*value), ty)
            }
            Expression::Cast(value) => format!("({name}){}", self.value(*value)),
            Expression::Math(function, arguments) => self.math(*function, arguments),
            Expression::Extent(view, dimension) => self.extent(*view, *dimension),
            Expression::Origin(view, dimension) => {
                self.origin(*view, *dimension).unwrap_or_else(|| "0".to_owned())
            }
            Expression::Load(element) => self.load(element, ty),
            Expression::Atomic(operator, element, operands) => {
                self.atomic(*operator, element, operands, ty)
            }
            Expression::Shuffle(value, lane) => {
                format!("granum_from_lane<{name}>({}, {})", self.value(*value), self.value(*lane))
            }
            Expression::Peers(bucket) => format!("granum_peers({})", self.value(*bucket)),
            Expression::Query(query) => String::from(match query {
                Query::LeagueSize => "arguments.count",
                Query::TeamRank => "GRANUM_RANK",
                Query::TeamSize => "GRANUM_TEAM_SIZE",
                Query::Lane => "GRANUM_LANE",
                Query::Lanes => "GRANUM_VECTOR_LENGTH",
                Query::Spacing => "arguments.spacing",
                Query::Zero => "arguments.count >> 63",
                Query::Token => "group.number * GRANUM_TEAM_SIZE + GRANUM_RANK",
            }),
        }
    }

    fn binary(&self, operator: BinaryOperator, left: ValueId, right: ValueId) -> String {
        use BinaryOperator::*;

        let ty = self.kernel.type_of(left);
        let name = type_name(ty);
        let wide = unsigned(ty);
        let mask = 8 * ty.size() - 1;
        let left = self.value(left);
        let right = self.value(right);
        let symbol = symbol(operator);
        match operator {
            ShiftLeft => format!("({name})(({wide}){left} << ({right} & {mask}))"),
            ShiftRight => format!("({name})({left} >> ({right} & {mask}))"),
            Remainder if ty.is_float() => format!("fmod{}({left}, {right})", suffix(ty)),
            Multiply if ty.is_float() && self.variant.strict => {
                format!("granum_product({left}, {right})")
            }
            _ if ty.is_float() || name == wide || operator.is_comparison() => {
                format!("{left} {symbol} {right}")
            }
            Add | Subtract | Multiply => {
                narrowed(&format!("(({wide}){left} {symbol} ({wide}){right})"), ty)
            }
            _ => format!("({name})({left} {symbol} {right})"),
        }
    }

    fn math(&self, function: MathFunction, arguments: &[ValueId]) -> String {
        use MathFunction::*;

        let ty = self.kernel.type_of(arguments[0]);
        let arguments: Vec<_> = arguments.iter().map(|argument| self.value(*argument)).collect();
        let x = &arguments[0];
        let f = suffix(ty);
        let infinity = || literal(Constant::new(f32::INFINITY));
        let name = match function {
            Abs if ty.is_integer() => return format!("{x} < 0 ? {} : {x}", negated(x, ty)),
            Signum if ty.is_integer() => return format!("({x} > 0) - ({x} < 0)"),
            Min if ty.is_integer() => return format!("{x} < {0} ? {x} : {0}", arguments[1]),
            Max if ty.is_integer() => return format!("{x} > {0} ? {x} : {0}", arguments[1]),
            Signum => return format!("{x} != {x} ? {x} : copysign{f}(1.0{f}, {x})"),
            Recip => return format!("1.0{f} / {x}"),
            Rsqrt => return format!("granum_rsqrt({x})"),
            // AMD's versions of these two lose the sign of a zero.
            ExpM1 => return format!("{x} == 0 ? {x} : expm1{f}({x})"),
            Ln1p => return format!("{x} == 0 ? {x} : log1p{f}({x})"),
            Powi => return format!("granum_powi({x}, {})", arguments[1]),
            IsNan => return format!("{x} != {x}"),
            IsFinite => return format!("fabs{f}({x}) < {}", infinity()),
            IsInfinite => return format!("fabs{f}({x}) == {}", infinity()),
            Abs => "fabs",
            Floor => "floor",
            Ceil => "ceil",
            Round => "round",
            Trunc => "trunc",
            Sqrt => "sqrt",
            Cbrt => "cbrt",
            Exp => "exp",
            Exp2 => "exp2",
            Ln => "log",
            Log2 => "log2",
            Log10 => "log10",
            Sin => "sin",
            Cos => "cos",
            Tan => "tan",
            Asin => "asin",
            Acos => "acos",
            Atan => "atan",
            Sinh => "sinh",
            Cosh => "cosh",
            Tanh => "tanh",
            Erf => "erf",
            Erfc => "erfc",
            Gamma => "tgamma",
            LnGamma => "lgamma",
            Min => "fmin",
            Max => "fmax",
            Copysign => "copysign",
            Atan2 => "atan2",
            Hypot => "hypot",
            Powf => "pow",
            MulAdd => "fma",
        };
        format!("{name}{f}({})", arguments.join(", "))
    }
}

pub(crate) fn symbol(operator: BinaryOperator) -> &'static str {
    use BinaryOperator::*;

    match operator {
        Add => "+",
        Subtract => "-",
        Multiply => "*",
        Divide => "/",
        Remainder => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        ShiftLeft => "<<",
        ShiftRight => ">>",
        Equal => "==",
        NotEqual => "!=",
        Less => "<",
        LessOrEqual => "<=",
        Greater => ">",
        GreaterOrEqual => ">=",
    }
}

fn negated(operand: &str, ty: ScalarType) -> String {
    if ty.is_float() {
        format!("-{operand}")
    } else {
        narrowed(&format!("-({}){operand}", unsigned(ty)), ty)
    }
}

/// Casts an integer expression down to `ty`. `source/rust.hpp` explains the special case of 16 bits.
fn narrowed(wide: &str, ty: ScalarType) -> String {
    match ty.size() {
        2 => format!("({})granum_opaque({wide})", type_name(ty)),
        _ => format!("({}){wide}", type_name(ty)),
    }
}

/// Returns a literal with exactly this type and these bits. A negative one is parenthesised, so
/// that it can follow any operator.
pub(crate) fn literal(Constant { ty, word }: Constant) -> String {
    let name = type_name(ty);
    // Rust prints the shortest decimal that reads back as the same float.
    let text = match ty {
        ScalarType::Bool => (word != 0).to_string(),
        ScalarType::F32 if f32::from_word(word).is_finite() => {
            format!("{:?}f", f32::from_word(word))
        }
        ScalarType::F64 if f64::from_word(word).is_finite() => {
            format!("{:?}", f64::from_word(word))
        }
        ScalarType::F32 | ScalarType::F64 => {
            format!("granum_from_bits<{name}, {}>({word:#x})", unsigned(ty))
        }
        ScalarType::U32 => format!("{word}u"),
        ScalarType::U64 => format!("{word}ull"),
        ScalarType::I64 if word == 1 << 63 => format!("({name}){word}ull"),
        _ => format!("({name}){}", ty.integer(word)),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

pub(crate) fn type_name(ty: ScalarType) -> &'static str {
    match ty {
        ScalarType::Bool => "bool",
        ScalarType::I8 => "i8",
        ScalarType::I16 => "i16",
        ScalarType::I32 => "i32",
        ScalarType::I64 => "i64",
        ScalarType::U8 => "u8",
        ScalarType::U16 => "u16",
        ScalarType::U32 => "u32",
        ScalarType::U64 => "u64",
        ScalarType::F32 => "f32",
        ScalarType::F64 => "f64",
    }
}

/// The unsigned type that holds `ty` and that C++ does not promote to `int`.
pub(crate) fn unsigned(ty: ScalarType) -> &'static str {
    if ty.size() == 8 { "u64" } else { "u32" }
}

/// The suffix that C appends to the math functions and the literals of type `float`.
fn suffix(ty: ScalarType) -> &'static str {
    if ty == ScalarType::F32 { "f" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_keep_their_type_and_bits() {
        assert_eq!(literal(Constant::new(0.1f32)), "0.1f");
        assert_eq!(literal(Constant::new(-0.0f64)), "(-0.0)");
        assert_eq!(literal(Constant::new(5e-324f64)), "5e-324");
        assert_eq!(literal(Constant::new(f32::INFINITY)), "granum_from_bits<f32, u32>(0x7f800000)");
        assert_eq!(literal(Constant::new(-128i8)), "(i8)-128");
        assert_eq!(literal(Constant::new(i64::MIN)), "(i64)9223372036854775808ull");
        assert_eq!(literal(Constant::new(usize::MAX)), "18446744073709551615ull");
    }
}
