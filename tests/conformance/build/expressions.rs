//! Generates random expressions. A program has one variable of each number type, such as `x_u8`.

use crate::Writer;

pub(crate) const INTEGERS: [&str; 8] = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"];
pub(crate) const FLOATS: [&str; 2] = ["f32", "f64"];

impl Writer {
    pub(crate) fn any_type(&mut self) -> &'static str {
        if self.below(3) == 0 { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    /// Returns an assignable expression of type `ty`: a variable, a field or an element.
    pub(crate) fn place(&mut self, ty: &str) -> String {
        match (ty, self.below(2)) {
            ("i16", 0) => format!("pairs[{}].count", self.index(2)),
            ("f32", 0) => format!("pairs[{}].weights[{}]", self.index(2), self.index(2)),
            ("u32", 0) => format!("table[{}]", self.index(10)),
            ("u8", 0) => "tuple.0".to_owned(),
            ("f64", 0) => "tuple.1".to_owned(),
            _ => format!("x_{ty}"),
        }
    }

    pub(crate) fn index(&mut self, length: usize) -> String {
        match self.below(4) {
            0 => self.below(length).to_string(),
            _ => format!("x_{} as usize % {length}", self.pick(&INTEGERS)),
        }
    }

    pub(crate) fn number(&mut self, ty: &str, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let (left, right) = (self.number(ty, depth), self.number(ty, depth));
        match self.below(10) {
            0 | 1 => {
                let from = self.any_type();
                format!("({} as {ty})", self.number(from, depth))
            }
            2 => format!("(if {} {{ {left} }} else {{ {right} }})", self.condition(depth)),
            // This side effect makes the result depend on the order of evaluation.
            3 => format!("({{ x_{ty} = {left}; {right} }})"),
            _ if FLOATS.contains(&ty) => match self.below(6) {
                0 => format!("{left}.{}()", self.pick(&["abs", "floor", "sqrt", "round"])),
                1 => format!("({left} * {right} - {})", self.leaf(ty)),
                _ => format!("({left} {} {right})", self.pick(&["+", "-", "*", "/"])),
            },
            4 => format!("({left} {} {right})", self.pick(&["&", "|", "^", "^ !"])),
            5 => {
                format!("{left}.checked_{}({right}).unwrap_or(x_{ty})", self.pick(&["div", "add"]))
            }
            6 => {
                let method = self.pick(&["wrapping_shl", "wrapping_shr", "rotate_left"]);
                format!("{left}.{method}({right} as u32)")
            }
            _ => {
                let methods = ["wrapping_add", "wrapping_mul", "saturating_sub", "min", "max"];
                format!("{left}.{}({right})", self.pick(&methods))
            }
        }
    }

    fn leaf(&mut self, ty: &str) -> String {
        match (self.below(6), self.loops.last().copied()) {
            (0, _) if FLOATS.contains(&ty) => format!("{}.3{ty}", self.below(9)),
            (0, _) => format!("{}{ty}", self.below(128)),
            (1, Some(number)) => format!("(round_{number} as {ty})"),
            _ => self.place(ty),
        }
    }

    pub(crate) fn condition(&mut self, depth: usize) -> String {
        let (ty, inner) = (self.any_type(), depth.saturating_sub(1));
        match self.below(if depth == 0 { 2 } else { 4 }) {
            0 => format!("(hash >> {} & 1 == 0)", 20 + self.below(40)),
            1 | 2 => {
                let (left, right) = (self.number(ty, depth), self.number(ty, inner));
                format!("({left} {} {right})", self.pick(&["<", "<=", ">", ">=", "!="]))
            }
            _ => {
                let (left, right) = (self.condition(inner), self.condition(depth));
                format!("({left} {} {right})", self.pick(&["&&", "||", "&& !", "^"]))
            }
        }
    }
}
