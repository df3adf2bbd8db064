//! Prints the way from the number of an item to the user's body.

use granum_ir::Function;

use crate::printer::{CONTEXT, Printer};

impl Printer<'_> {
    /// The user's body, and `granum_run` or `granum_run_emit`, which calls it for an item's number.
    /// The Views are its parameters, which is where `__restrict__` counts.
    pub(crate) fn items(&mut self, name: &str, function: &Function, results: &[&str]) {
        let (kernel, output) = (self.kernel, if results.is_empty() { "Result" } else { "void" });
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
        let coarsening = self.geometry.tiling.map_or(1, |tiling| tiling.coarsening);
        if coarsening > 1 {
            self.coarsened(&parameters, coarsening);
        }

        let declared: String =
            results.iter().map(|result| format!(", const Result {result}")).collect();
        let suffix = if results.is_empty() { "" } else { "_emit" };
        let head = format!(
            "GRANUM_FUNCTION {output} granum_run{suffix}({CONTEXT}, Offset n{declared}) {{"
        );
        self.nested(head, "}\n", |this| {
            let has_result = results.is_empty() && kernel.reduction.is_some();
            let positions =
                this.positions(if has_result { " granum_identity(arguments, group)" } else { "" });
            let mut list = String::new();
            for (d, (index, position)) in kernel.index.iter().zip(positions).enumerate() {
                list += &format!(", ({})(arguments.first{d} + {position})", this.type_of(*index));
            }
            list.extend(this.views().map(|view| format!(", {}", this.pointer(view))));
            list.extend(results.iter().map(|result| format!(", {result}")));
            let d = this.slowest();
            this.line(match coarsening {
                1 => format!("return granum_{name}(arguments, group{list});"),
                _ => format!(
                    "granum_items(arguments, group{list}, arguments.extent{d} - position{d});"
                ),
            });
        });
    }

    fn slowest(&self) -> usize {
        let traversal = self.variant.traversal;
        traversal.order[usize::from(traversal.rank) - 1].into()
    }

    /// Runs an item and its next few along the slowest dimension, of which so many are `left`.
    fn coarsened(&mut self, parameters: &str, most: usize) {
        let mut list = String::new();
        for (d, index) in self.kernel.index.iter().enumerate() {
            let step = if d == self.slowest() { " + step" } else { "" };
            list += &format!(", ({})({}{step})", self.type_of(*index), self.value(*index));
        }
        list.extend(self.views().map(|view| format!(", {}", self.view(view))));
        let call = format!("granum_item(arguments, group{list});");
        let head = format!(
            "GRANUM_FUNCTION void granum_items({CONTEXT}{parameters}, const Offset left) {{"
        );
        self.nested(head, "}\n", |this| {
            this.line("const u32 steps = left < arguments.steps ? left : arguments.steps;");
            this.nested(format!("if (steps == {most}) {{"), "}", |this| {
                this.line("#pragma unroll");
                this.line(format!("for (u32 step = 0; step < {most}; ++step) {call}"));
                this.line("return;");
            });
            this.line("#pragma unroll 1");
            this.line(format!("for (u32 step = 0; step < steps; ++step) {call}"));
        });
    }

    /// How far item `n` is from the first index, in each dimension. One beyond a tile's edge
    /// returns `nothing`.
    fn positions(&mut self, nothing: &str) -> Vec<String> {
        let traversal = self.geometry.traversal;
        if traversal.stepped || traversal.is_simple() {
            return vec![if traversal.stepped { "n * arguments.step" } else { "n" }.to_owned()];
        }
        let rank = usize::from(traversal.rank);
        let digits = traversal.digits().count();
        for (digit, d) in traversal.digits().enumerate() {
            let value = match digit + 1 == digits {
                true => "n".to_owned(),
                false => format!("granum_take_digit(n, arguments.digit{digit})"),
            };
            self.line(match digit.checked_sub(rank) {
                None => format!("Offset position{d} = {value};"),
                Some(inner) => format!("position{d} += {value} * arguments.digit{inner}.radix;"),
            });
        }
        if self.geometry.tiling.is_some() {
            self.line(format!("position{} -= arguments.lead;", traversal.order[0]));
            self.line(format!("position{} *= arguments.steps;", self.slowest()));
        }
        if traversal.tiled {
            let beyond: Vec<_> =
                (0..rank).map(|d| format!("position{d} >= arguments.extent{d}")).collect();
            self.line(format!("if ({}) return{nothing};", beyond.join(" || ")));
        }
        (0..rank).map(|d| format!("position{d}")).collect()
    }
}
