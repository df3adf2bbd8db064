//! Generates random statements: assignments, branches, loops and jumps.

use crate::Writer;
use crate::expressions::{FLOATS, INTEGERS};

impl Writer {
    /// Returns a block that computes a hash from `a` and `b`. It has the statements `first`,
    /// followed by `count` random statements. `leave` is the jump that exits the block early.
    pub(crate) fn body(&mut self, leave: &'static str, count: usize, first: &str) -> String {
        self.leave = leave;
        let mut text = format!("{{\nlet mut hash = a ^ b.rotate_left(32);\n{first}");
        for (position, ty) in INTEGERS.iter().enumerate() {
            text += &format!("let mut x_{ty} = {} as {ty};\n", ["a", "b"][position / 2 % 2]);
        }
        text += "let (mut x_f32, mut x_f64) = (x_i8 as f32 / 7.0, x_i16 as f64 / 3.0);
            let mut pairs = [Pair { count: x_i16, weights: [x_f32, 0.5] }; 2];
            let (mut table, mut tuple) = ([x_u32; 10], (x_u8, x_f64));
            let mut option = x_i32.checked_mul(3);\n";
        text.extend((0..count).map(|_| self.statement(3)));
        for ty in INTEGERS.iter().chain(&FLOATS) {
            text += &observe(ty, &format!("x_{ty}"));
        }
        text + "for entry in table { mix(&mut hash, entry as u64); }
            for Pair { count, weights: [p, q] } in pairs {
                mix(&mut hash, count as u64 ^ bits(p as f64) ^ bits(q as f64) << 1);
            }
            hash ^ tuple.0 as u64 ^ bits(tuple.1) ^ option.unwrap_or(5) as u64\n}"
    }

    fn block(&mut self, depth: usize) -> String {
        let statements: String = (0..=self.below(2)).map(|_| self.statement(depth)).collect();
        format!("{{\nmix(&mut hash, {});\n{statements}}}", self.below(1000))
    }

    fn statement(&mut self, depth: usize) -> String {
        let (ty, inner) = (self.any_type(), depth.saturating_sub(1));
        match self.below(if depth == 0 { 5 } else { 12 }) {
            0 | 1 => {
                let operators = if FLOATS.contains(&ty) { ["=", "+="] } else { ["=", "^="] };
                let (place, operator) = (self.place(ty), self.pick(&operators));
                format!("{place} {operator} {};\n{}", self.number(ty, 2), observe(ty, &place))
            }
            2 => format!("option = {}.then_some({});\n", self.condition(0), self.number("i32", 1)),
            3 | 4 => self.jump(),
            5 | 6 => {
                let (condition, then) = (self.condition(1), self.block(inner));
                format!("if {condition} {then} else {}\n", self.block(inner))
            }
            7 => {
                let (value, guard) = (self.number("u8", 1), self.condition(0));
                let [first, second, rest] = [(); 3].map(|()| self.block(depth / 3));
                format!("match {value} % 6 {{\n0 | 5 => {first}\n1..=3 if {guard} => {second}\n")
                    + &format!("_ => {rest}\n}}\n")
            }
            8 => {
                let (condition, then) = (self.condition(0), self.block(inner));
                format!("if let Some(held) = option && {condition} {{ x_i32 ^= held; {then} }}\n")
            }
            _ => self.repetition(inner),
        }
    }

    fn jump(&mut self) -> String {
        let condition = self.condition(1);
        if self.loops.is_empty() || self.below(6) == 0 {
            return format!("if hash >> 61 == 0 && {condition} {{ {} hash; }}\n", self.leave);
        }
        let (keyword, target) =
            (self.pick(&["break", "continue"]), self.below(self.loops.len() + 1));
        let label = self.loops.get(target).map_or(String::new(), |n| format!("'loop_{n}"));
        format!("if {condition} {{ {keyword} {label}; }}\n")
    }

    fn repetition(&mut self, depth: usize) -> String {
        self.names += 1;
        let (label, round) = (format!("'loop_{}", self.names), format!("round_{}", self.names));
        let (end, condition) = (format!("{} % 6", self.number("u8", 1)), self.condition(0));
        self.loops.push(self.names);
        let body = self.block(depth);
        self.loops.pop();
        let head = match self.below(6) {
            0 => format!("0..{end}"),
            1 => format!("(250..=250 + {end}).rev()"),
            2 => format!("(-2..({end}) as i8).step_by(2)"),
            3 => format!("[x_u8, {end}]"),
            4 => {
                return format!(
                    "let mut {round} = 0u8;\n{label}: while {round} < 2 || {condition} "
                ) + &format!("&& {round} < 5 {{ {round} += 1; {body} }}\n");
            }
            _ => {
                return format!("let mut {round} = 0u8;\n{label}: loop {{ {round} += 1; ")
                    + &format!("if {round} > {end} {{ break; }} {body} }}\n");
            }
        };
        format!("{label}: for {round} in {head} {body}\n")
    }
}

fn observe(ty: &str, place: &str) -> String {
    if FLOATS.contains(&ty) {
        format!("mix(&mut hash, bits({place} as f64));\n")
    } else {
        format!("mix(&mut hash, {place} as u64);\n")
    }
}
