//! Generates random loop nests with computed indices, for `language::differential::loops`.
//!
//! Every loop counter is below `n`, which is at least 4. If `shift` is at most 2, every index of a
//! View is below `n + 2`. An index is therefore out of bounds only in the launches that are meant
//! to fail.

use crate::Writer;

/// The names of the Views that a program reads, which have ranks 1, 2 and 3.
const VIEWS: [&str; 3] = ["line", "plane", "cube"];
const ITEM: [&str; 3] = ["i", "j", "k"];

impl Writer {
    /// Returns the source of one program for each rank of policy, both as a kernel and as plain
    /// Rust.
    pub(crate) fn loop_programs(&mut self) -> String {
        let mut source = String::new();
        for rank in 1..=ITEM.len() {
            let index = ITEM[..rank].join(", ");
            let (policy, pattern, own) = match rank {
                1 => ("0..n".to_owned(), index, "[i, COLUMN]".to_owned()),
                _ => {
                    let ranges = vec!["0..n"; rank].join(", ");
                    (
                        format!("MdRange::new([{ranges}])"),
                        format!("[{index}]"),
                        format!("[{index}]"),
                    )
                }
            };
            let counters = ITEM[..rank].iter().map(|name| name.to_string()).collect();
            let body = Nest { writer: self, counters, own: &own }.body();
            let own_rank = rank.max(2);
            source += &format!(
                "pub(super) fn launch_{rank}<E: ExecutionSpace>(
                    exec: &E, inputs: &Inputs<E>, out: &mut View<u64, {own_rank}, E::Memory>,
                    n: usize, shift: usize,
                ) -> Result<()> {{
                    let (line, plane, cube) = inputs;
                    exec.parallel_for(\"loops\", {policy}, kernel!(|{pattern}| {body}))
                }}
                pub(super) fn plain_{rank}(
                    item: [usize; {own_rank}], inputs: &PlainInputs, out: &mut Array<{own_rank}>,
                    n: usize, shift: usize,
                ) {{
                    let (line, plane, cube) = inputs;
                    let [{}, ..] = item;
                    {body}
                }}\n",
                ITEM[..rank].join(", "),
            );
        }
        source
    }
}

struct Nest<'a> {
    writer: &'a mut Writer,
    /// The components of the work item's index, followed by the counters of the enclosing loops.
    counters: Vec<String>,
    /// The index of an element of `out` that the work item owns.
    own: &'a str,
}

impl Nest<'_> {
    fn body(&mut self) -> String {
        let loops: String = (0..3).map(|depth| self.repeat(depth)).collect();
        let [line, plane, cube] = [1, 2, 3].map(|rank| self.element(rank));
        format!(
            "{{\nlet mut hash = line[i + shift];
            let mut long = [1u64; 12];
            let mut short = [2u64, 3, 4];
            {loops}
            for entry in long {{ hash = hash.wrapping_mul(31) ^ entry; }}
            {} += (hash >> 8) + short[i % 3] + {line} + {plane} + {cube};\n}}",
            self.own_element(),
        )
    }

    /// Returns a loop that has `depth` levels of loops inside it.
    fn repeat(&mut self, depth: usize) -> String {
        let outer = self.counter();
        self.writer.names += 1;
        let name = format!("c{}", self.writer.names);
        let head = match self.writer.below(8) {
            0 | 1 => format!("for {name} in 0..n {{"),
            2 => format!("for {name} in 0..4usize {{"),
            3 => format!("for {name} in (1..n).rev() {{"),
            4 => format!("for {name} in ({outer}..n).step_by(shift + 1) {{"),
            5 => format!("for {name} in 0..={outer} {{"),
            6 => format!("for {name} in {outer}.saturating_sub(1)..({outer} + 2).min(n) {{"),
            _ => format!("let mut {name} = n;\nwhile {name} > {outer} {{\n{name} -= 1;"),
        };
        self.counters.push(name);
        let first = self.statement();
        let inner = if depth > 0 { self.repeat(depth - 1) } else { self.statement() };
        let update = format!("{} += {};", self.own_element(), self.term());
        self.counters.pop();
        format!("{head}\n{first}\n{inner}\n{update}\n}}\n")
    }

    fn statement(&mut self) -> String {
        let term = self.term();
        let index = self.index();
        match self.writer.below(6) {
            0 => format!("long[({index}) % 12] += {term};"),
            1 => format!("short[({index}).min(2)] ^= {term};"),
            2 => format!("if {term} % 5 == 0 {{ {}; }}", self.writer.pick(&["break", "continue"])),
            3 => {
                format!("let at = {index};\nif at + 1 < line.extent(0) {{ hash ^= line[at + 1]; }}")
            }
            _ => format!("hash = hash.wrapping_mul(31) ^ {term};"),
        }
    }

    /// Returns an expression of type `u64` that has a small value.
    fn term(&mut self) -> String {
        match self.writer.below(5) {
            0 => format!("(long[{} % 12] & 255)", self.counter()),
            1 => format!("(STEPS[{} % 12] + 2) as u64", self.counter()),
            rank => self.element(rank - 1),
        }
    }

    fn element(&mut self, rank: usize) -> String {
        let indices: Vec<_> = (0..rank).map(|_| self.index()).collect();
        match rank {
            1 => format!("{}[{}]", VIEWS[0], indices[0]),
            _ => format!("{}[[{}]]", VIEWS[rank - 1], indices.join(", ")),
        }
    }

    fn own_element(&mut self) -> String {
        format!("out[{}]", self.own.replace("COLUMN", self.writer.pick(&["0", "1", "shift % 4"])))
    }

    /// Returns an index for a View. It is never simply the work item's index, because the launch
    /// would check that index before any item runs.
    fn index(&mut self) -> String {
        let [one, other] = [(); 2].map(|()| self.counter());
        match self.writer.below(10) {
            0 | 1 => format!("{one} + shift"),
            2 => format!("{one} + 1"),
            3 => format!("n - 1 - {one}"),
            4 => format!("({one} * 3 + {other}) % n"),
            5 => format!("({one} + {other}).min(n + 1)"),
            6 => format!("if {one} == 0 {{ n - 1 }} else {{ {one} - 1 }}"),
            7 => format!("({one} as i32 + STEPS[{other} % 12]).max(0) as usize"),
            8 => format!("line[{one} + 1] as usize % n"),
            _ => format!("({one} + {other}) / 2"),
        }
    }

    /// Picks a counter at random. The innermost counter is twice as likely as each of the others.
    fn counter(&mut self) -> String {
        let count = self.counters.len();
        self.counters[self.writer.below(count + 1).min(count - 1)].clone()
    }
}
