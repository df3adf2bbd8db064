//! Generates random programs in which every index and operand may have side effects on the
//! variables that the others read.
//!
//! `k` and `j` are indices below 4, `x` is a `u64`, and `words` is an array of `u64`. Expressions
//! change these four freely. Only statements change the other arrays, as the borrow checker
//! requires.

use crate::Writer;

/// The number of `#[device]` functions. The kernel's own body is one more program.
const FUNCTIONS: usize = 3;
const STATEMENTS: usize = 10;

impl Writer {
    /// Returns the source of each program in two forms: inside Granum's macros, and as the same
    /// text in plain Rust.
    pub(crate) fn effect_programs(&mut self) -> String {
        let mut source = String::new();
        let mut calls = String::new();
        for number in 0..FUNCTIONS {
            let body = self.effect_body("T", "");
            let head = |form: &str, row: &str| {
                format!("fn {form}_{number}<T: Integer>(a: u64, b: u64, row: {row}) -> u64")
            };
            let device = head("device", "Own<Complex<f64>, 1>");
            let plain = head("plain", "&mut [Complex<f64>; 4]");
            source += &format!("#[device]\n#[inline(never)]\n{device} {body}\n{plain} {body}\n");
            calls += &format!("hash ^= FORM_{number}::<u32>(hash, b, row);\n");
        }
        let body = self.effect_body("u16", &calls);
        let [device, plain] = ["device", "plain"].map(|form| body.replace("FORM", form));
        source
            + &format!(
                "pub(super) fn launch<E: ExecutionSpace>(
                    exec: &E,
                    inputs: &Vector<[u64; 2], E>,
                    rows: &mut View<Complex<f64>, 2, E::Memory>,
                    hashes: &mut Vector<u64, E>,
                ) -> Result<()> {{
                    exec.parallel_for(\"effects\", 0..inputs.len(), kernel!(|i| {{
                        let [a, b] = inputs[i];
                        let row = rows.own(i);
                        hashes[i] = {device};
                    }}))
                }}
                pub(super) fn plain(a: u64, b: u64, row: &mut [Complex<f64>; 4]) -> u64 {plain}\n"
            )
    }

    /// Returns a block that starts with the statements `first`, and evaluates to a hash of all its
    /// variables. `generic` is the element type of the array of that name.
    fn effect_body(&mut self, generic: &str, first: &str) -> String {
        let mut text = format!(
            "{{\nlet mut hash = a;\n{first}let mut k = a as usize % 4;
            let mut j = b as usize % 4;
            let mut x = a ^ b << 9;
            let mut words = [a, b, 5, x];
            let mut grid = [[3u64; 4]; 4];
            let mut z = [Complex::new(1.0f64, 2.0); 4];
            let mut cells = [Cell {{ total: Total(b), bins: words }}; 4];
            let mut generic = [a.cast::<{generic}>(); 4];\n"
        );
        let integers = self.inferred_integers();
        text.extend(integers.iter().map(|integer| integer.declaration.as_str()));
        for position in 0..STATEMENTS {
            text += &self.effect_statement(generic);
            text.extend(integers.get(position).map(|integer| integer.statements.as_str()));
        }
        text.extend(integers.iter().map(|integer| integer.observation.as_str()));
        text + "for p in 0..4usize {
                mix(&mut hash, words[p] ^ generic[p].cast::<u64>() << 8 ^ cells[p].total.0 << 1);
                mix(&mut hash, z[p].re as i64 as u64 ^ (z[p].im as i64 as u64) << 32);
                for q in 0..4usize { mix(&mut hash, grid[p][q] ^ cells[p].bins[q] << 1); }
            }
            hash ^ x ^ (k * 4 + j) as u64\n}"
    }

    fn effect_statement(&mut self, generic: &str) -> String {
        let first = self.effect_index(2);
        let second = self.effect_index(1);
        let value = self.effect_value(2);
        let operator = self.pick(&["=", "^=", "^="]);
        let complex = format!("Complex::new(({value} & 7) as f64, 1.0)");
        let complex_operator = self.pick(&["=", "+=", "-=", "+="]);
        match self.below(15) {
            0 => format!("words[{first}] {operator} {value};\n"),
            1 => format!("grid[{first}][{second}] {operator} {value};\n"),
            2 => format!("grid[{first}][{second}] ^= &{value};\n"),
            3 => format!("z[{first}] {complex_operator} {complex};\n"),
            4 => format!("z[{first}].im {complex_operator} ({value} & 7) as f64;\n"),
            5 => format!("z[{first}] += ({value} & 7) as f64;\n"),
            6 => format!("row[{first}] {complex_operator} {complex};\n"),
            7 => format!("cells[{first}].total += Total({value});\n"),
            8 => format!("cells[{first}].bins[{second}] {operator} {value};\n"),
            9 => format!("generic[{first}] {operator} {value}.cast::<{generic}>();\n"),
            10 => format!("(*element(&mut grid, {first}))[{second}] {operator} {value};\n"),
            11 => format!("*element(&mut z, {first}) {complex_operator} {complex};\n"),
            12 => format!("((k, x), [j, _]) = (({first}, {value}), [{second}, 0]);\n"),
            13 => format!("hash ^= grid[{first}][{second}] ^ cells[{second}].bins[{first}];\n"),
            _ => format!("x ^= {value};\n"),
        }
    }

    /// Returns an expression of type `usize` whose value is below 4.
    fn effect_index(&mut self, depth: usize) -> String {
        let name = self.pick(&["k", "k", "j"]);
        let Some(depth) = depth.checked_sub(1) else { return name.to_owned() };
        match self.below(6) {
            0 | 1 => name.to_owned(),
            2 => format!("step(&mut {name})"),
            3 => format!("({{ {name} = ({name} + 1) % 4; {} }})", self.effect_index(depth)),
            4 => format!("({name} ^ {})", self.effect_index(depth)),
            _ => format!("({} as usize % 4)", self.effect_value(depth)),
        }
    }

    /// Returns an expression of type `u64`.
    fn effect_value(&mut self, depth: usize) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            let leaves = ["x", "(k as u64)", "words[j]", "(step(&mut k) as u64)", "stir(&mut x)"];
            return self.pick(&leaves).to_owned();
        };
        let left = self.effect_value(depth);
        let right = self.effect_value(depth);
        let index = self.effect_index(depth + 1);
        match self.below(10) {
            0 => format!("({left} ^ {right} >> 1)"),
            1 => format!("{left}.wrapping_sub({right})"),
            2 => format!("blend({left}, {right})"),
            3 => format!("words[{index}]"),
            4 => format!("words[{{ words[k] ^= {left}; {index} }}]"),
            5 => format!("[{left}, x, {right}, 9][{index}]"),
            6 => format!("(Halves {{ low: {left}, high: {right} }}).blended()"),
            7 => format!("(Halves {{ high: {left}, ..halves({right}) }}).blended()"),
            8 => format!("(if {left} < {right} {{ k = {index}; x }} else {{ stir(&mut x) }})"),
            _ => format!("({{ k = (k + 1) % 4; j ^= 1; {left} }})"),
        }
    }
}
