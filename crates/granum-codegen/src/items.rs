//! Prints the code that converts a thread's linear index to the indices of its work items, and
//! calls the user's body for each.
//!
//! A *position* is the distance of an item from the start of the range, along one dimension.
//! `tiling.rs` explains how positions are found.

use granum_ir::Function;
use granum_passes::Coarsening;

use crate::printer::{CONTEXT, Printer};
use crate::{Record, Tiling};

impl Printer<'_> {
    /// Prints the user's body as a function, followed by `granum_run` or `granum_run_emit`, which
    /// calls that function for a linear index.
    ///
    /// The body takes the Views' pointers as parameters, because that is where compilers honour
    /// `__restrict__`.
    pub(crate) fn items(&mut self, name: &str, function: &Function, results: &[&str]) {
        let kernel = self.kernel;
        let output = if results.is_empty() { "Result" } else { "void" };
        let indices = kernel
            .index
            .iter()
            .map(|index| format!(", const {} {}", self.type_of(*index), self.value(*index)));
        let views = self.views().map(|view| {
            let restrict = if self.is_exclusive(view) { " __restrict__" } else { "" };
            format!(", {}{restrict} {}", self.pointer_type(view), self.view(view))
        });
        let parameters: String = indices.chain(views).collect();
        self.function(output, name, &parameters, function, results);
        kernel
            .coarsened
            .iter()
            .for_each(|items| self.function("void", "items", &parameters, items, &[]));

        let declared: String =
            results.iter().map(|result| format!(", const Result {result}")).collect();
        let suffix = if results.is_empty() { "" } else { "_emit" };
        let head = format!(
            "GRANUM_FUNCTION {output} granum_run{suffix}({CONTEXT}, Offset n{declared}) {{"
        );
        self.nested(head, "}\n", |this| {
            if this.can_fault {
                // A fault that was recorded earlier came from a reducer, and must not be attributed
                // to this item.
                this.line("group.recorded = false;");
                this.line("const Offset number = n;");
            }
            let positions = this.positions();
            if let Some(coarsening) = this.geometry.tiling().and_then(Tiling::coarsening) {
                return this.coarsened(&positions, coarsening);
            }
            let has_result = results.is_empty() && kernel.reduction.is_some();
            if this.geometry.traversal.tiled {
                let nothing = if has_result { " granum_identity(arguments, group)" } else { "" };
                this.line(format!("if (!({})) return{nothing};", inside(&positions)));
            }
            let results: String = results.iter().map(|result| format!(", {result}")).collect();
            let call = format!("granum_{name}({}{results})", this.item_arguments(&positions));
            if has_result && this.can_fault {
                this.line(format!(
                    "const Result result = {call}; granum_name_item(arguments, group, number, 0);"
                ));
                this.line("return result;");
            } else {
                this.line(format!("return {call}{};", this.then_name("0")));
            }
        });
    }

    /// Prints `granum_name_item`, which adds the item's index to the fault record that this thread
    /// has filled in.
    ///
    /// That function recomputes the indices from the thread's linear index, which it first passes
    /// through volatile memory. Otherwise the compiler would reuse the indices that were computed
    /// before the item ran, and keep them in registers throughout the item.
    pub(crate) fn item_naming(&mut self) {
        if !self.can_fault {
            return;
        }
        let head =
            format!("GRANUM_FUNCTION void granum_name_item({CONTEXT}, Offset n, u32 copy) {{");
        self.nested(head, "}\n", |this| {
            this.line("if (!GRANUM_RARELY(group.recorded)) return;");
            this.line("group.recorded = false;");
            this.line("auto* record = (VolatileGlobal<Record>*)&arguments.control->records[arguments.record];");
            this.line("record->item[0] = n;");
            this.line("n = (Offset)record->item[0];");
            this.line(format!("copy += record->fault >> {};", Record::COPY_SHIFT));
            let mut positions = this.positions();
            if let Some(Coarsening { items, spread }) =
                this.geometry.tiling().and_then(Tiling::coarsening)
            {
                for (d, position) in positions.iter_mut().enumerate() {
                    let faster: usize = items[d + 1..this.kernel.index.len()].iter().product();
                    let step = format!("copy / {faster}u % {}u", items[d]);
                    *position = format!("(Offset)({position} + {step} * {})", spacing(spread, d));
                }
            }
            for (d, position) in positions.iter().enumerate() {
                this.line(format!("record->item[{d}] = (u64){};", this.index(d, position)));
            }
            this.line("record->has_item = 1;");
        });
    }

    /// Returns the call of `granum_name_item` that follows an item without a result, or nothing if
    /// the kernel cannot fault. `copy` identifies the item within a coarsened thread.
    fn then_name(&self, copy: &str) -> String {
        let naming =
            self.can_fault.then(|| format!(", granum_name_item(arguments, group, number, {copy})"));
        naming.unwrap_or_default()
    }

    /// Returns the expression for component `d` of an item's index, given its position.
    fn index(&self, d: usize, position: &str) -> String {
        format!("({})(arguments.first{d} + {position})", self.type_of(self.kernel.index[d]))
    }

    /// Returns the argument list with which the user's body is called for the item at `positions`.
    fn item_arguments(&self, positions: &[String]) -> String {
        let mut list = "arguments, group".to_owned();
        for (d, position) in positions.iter().enumerate() {
            list += &format!(", {}", self.index(d, position));
        }
        list.extend(self.views().map(|view| format!(", {}", self.pointer(view))));
        list
    }

    /// Prints the calls of a coarsened thread. If all of its items are in range, it runs them
    /// together in `granum_items`. Otherwise it runs those that are in range one at a time.
    fn coarsened(&mut self, positions: &[String], Coarsening { items, spread }: Coarsening) {
        let coarsened = || (0..positions.len()).filter(|d| items[*d] > 1);
        let spacing = |d| spacing(spread, d);
        if let Some(d) = spread {
            self.line(format!(
                "if (arguments.spacing && position{d} >= arguments.spacing) return;"
            ));
        }
        let mut has_all = format!("arguments.spacing && {}", inside(positions));
        for d in coarsened() {
            let last = format!("{}u * {}", items[d] - 1, spacing(d));
            has_all += &format!(" && position{d} + {last} < arguments.extent{d}");
        }
        self.line(format!(
            "if ({has_all}) return granum_items({}){};",
            self.item_arguments(positions),
            self.then_name("0")
        ));

        let known = self.known_tiles().zip(self.known_box()).zip(self.geometry.tiling());
        if known.is_some_and(|((tiles, (_, extents)), tiling)| tiling.is_whole(&tiles, &extents)) {
            return;
        }
        let mut own = positions.to_vec();
        let mut copy = "0".to_owned();
        for d in coarsened() {
            self.line("#pragma unroll 1");
            self.line(format!(
                "for (Offset step{d} = 0; step{d} < {}; ++step{d})",
                steps(items[d])
            ));
            own[d] = format!("(Offset)(position{d} + step{d} * {})", spacing(d));
            copy = format!("({copy}) * {}u + (u32)step{d}", items[d]);
        }
        let call = format!("granum_item({}){}", self.item_arguments(&own), self.then_name(&copy));
        self.line(format!("  if ({}) {call};", inside(&own)));
    }

    /// Prints the code that computes the position of the first item of thread `n`, and returns an
    /// expression for each dimension. With tiles, the position may be outside the range.
    fn positions(&mut self) -> Vec<String> {
        let traversal = self.geometry.traversal;
        if traversal.stepped || traversal.is_simple() {
            return vec![if traversal.stepped { "n * arguments.step" } else { "n" }.to_owned()];
        }
        let rank = usize::from(traversal.rank);
        let tiling = self.geometry.tiling();
        let digits: Vec<_> = match tiling {
            Some(tiling) => tiling.digits().collect(),
            None => traversal.digits().collect(),
        };
        for (digit, &d) in digits.iter().enumerate() {
            let value = match tiling {
                _ if digit + 1 == digits.len() => "n".to_owned(),
                Some(tiling) if digit < rank && tiling.shape[d] == 1 => "0".to_owned(),
                _ => format!(
                    "granum_take_digit<Offset>(n, arguments.radix{digit}, arguments.reciprocal{digit})"
                ),
            };
            let Some(inner) = digits[..digit].iter().position(|other| *other == d) else {
                self.line(format!("Offset position{d} = {value};"));
                continue;
            };
            self.line(format!("position{d} += {value} * arguments.radix{inner};"));
        }
        tiling.into_iter().for_each(|tiling| self.first_item(tiling));
        (0..rank).map(|d| format!("position{d}")).collect()
    }

    /// Prints the code that converts a thread's position in the grid of threads to the position of
    /// its first item.
    fn first_item(&mut self, tiling: &Tiling) {
        for d in (0..tiling.rank()).filter(|d| tiling.items[*d] > 1) {
            let items = tiling.items[d];
            if d != tiling.fastest() {
                // A thread with an incomplete block of items takes longer, so the incomplete block
                // is placed at the start of the range, where it runs first.
                let lacking = format!("({items}u - arguments.extent{d} % {items}u) % {items}u");
                self.line(format!(
                    "if (arguments.spacing) position{d} = position{d} * {items}u - {lacking};"
                ));
            } else if !tiling.is_spread {
                self.line(format!("position{d} *= {};", steps(items)));
            }
        }
        self.line(format!("position{} -= arguments.lead;", tiling.fastest()));
    }
}

/// The distance between a thread's items along a dimension.
fn spacing(spread: Option<usize>, d: usize) -> &'static str {
    if spread == Some(d) { "arguments.spacing" } else { "1u" }
}

/// Returns the expression for a thread's number of items along a dimension. It is one in a launch
/// that is not coarsened.
fn steps(items: usize) -> String {
    format!("(arguments.spacing ? {items}u : 1u)")
}

/// Returns the test of whether an item is inside the range. Positions are unsigned, so a position
/// before the start has wrapped around and fails the same comparison.
fn inside(positions: &[String]) -> String {
    let tests = positions.iter().enumerate().map(|(d, at)| format!("{at} < arguments.extent{d}"));
    tests.collect::<Vec<_>>().join(" && ")
}
