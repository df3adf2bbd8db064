//! Generates integer variables without a type annotation. Rust infers the type of each from a
//! single use far from its declaration.

use crate::Writer;

/// The number of inferred integers in a program.
const COUNT: usize = 4;

/// The pieces of a program that concern one integer, in the order in which they appear.
pub(crate) struct Inferred {
    pub(crate) declaration: String,
    /// Statements that compute with the integer. One of them determines its type.
    pub(crate) statements: String,
    /// A statement that hashes a value which depends on the integer's width and signedness.
    pub(crate) observation: String,
}

impl Writer {
    pub(crate) fn inferred_integers(&mut self) -> Vec<Inferred> {
        (0..COUNT).map(|number| self.inferred(&format!("n{number}"))).collect()
    }

    fn inferred(&mut self, name: &str) -> Inferred {
        let (flow, same) = self.flow(name);
        let growth = format!("for _ in 0..b % 16 {{ {name} = {name} << 3 ^ {name} >> 2 ^ 45; }}\n");
        Inferred {
            declaration: format!("let mut {name} = {};\n", self.below(100)),
            statements: format!("{growth}{{ {flow} {} }}\n", self.deciding_use(&same)),
            observation: format!(
                "mix(&mut hash, (!{name} >> 3) as u64 ^ (({name} | 1) << 7 << 7 << 7 << 7 << 7) as u64);\n"
            ),
        }
    }

    /// Returns statements that pass `name` through some construct, and the name of a variable that
    /// then has the same type.
    fn flow(&mut self, name: &str) -> (String, String) {
        let statements = match self.below(7) {
            0 => format!("let (same, _) = ({name}, 1.5);"),
            1 => format!("let same = if a < b {{ {name} }} else {{ 2 }};"),
            2 => format!("let mut same = 0; for round in 0..={name} & 3 {{ same = round; }}"),
            3 => format!("let same = [1, {name}][j % 2];"),
            4 => format!("let same = identity({name});"),
            5 => format!("let Some(same) = Some({name} >> (a % 3)) else {{ unreachable!() }};"),
            _ => return (String::new(), name.to_owned()),
        };
        (statements, "same".to_owned())
    }

    fn deciding_use(&mut self, name: &str) -> String {
        let ty = self.pick(&["u8", "i16", "u32", "i64", "u64"]);
        let index = format!("{name} & 3");
        match self.below(15) {
            0 => format!("hash ^= words[{index}];"),
            1 => format!("words[{index}] = hash;"),
            2 => format!("grid[k][{index}] ^= hash;"),
            3 => format!("hash ^= cells[{index}].total.0;"),
            4 => format!("cells[j].bins[{index}] ^= 1;"),
            5 => format!("hash ^= PRIMES[{index}];"),
            6 => format!("stir(&mut words[{index}]);"),
            7 => format!("z[{index}] += Complex::new(step(&mut k) as f64, 0.0);"),
            8 => format!("let by_reference = &words; hash ^= by_reference[{index}];"),
            9 => format!("hash ^= match {name} {{ 3{ty} => 1, _ => 2 }};"),
            10 => format!("hash ^= match {name} {{ 50..={ty}::MAX => 1, _ => 2 }};"),
            11 => format!("let byte: u8 = {name}.into(); hash ^= byte as u64;"),
            12 => format!("let _ = Some::<{ty}>({name});"),
            13 => format!("hash ^= u8::from({name}) as u64;"),
            // These uses do not constrain the type, so it defaults to `i32`.
            _ => format!("hash ^= 1u64 << ({name} & 31) ^ {name} as u64;"),
        }
    }
}
