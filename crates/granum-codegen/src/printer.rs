//! The state of the C++ printer, and the names that it gives to values, variables and Views. The
//! other modules add the methods that print each part of a kernel.

use std::collections::HashSet;

use granum_ir::{Expression, Kernel, Statement, ValueId, VariableId, Variant, ViewId};
use granum_passes::{Definitions, Known, WideAccesses, steering_values, walking_values};
use rustc_hash::FxHashSet;

use crate::expression::{literal, type_name};
use crate::{Geometry, Tiling};

/// The parameters that every printed function starts with.
pub(crate) const CONTEXT: &str = "const Arguments& arguments, Group& group";

/// Prints one kernel as C++.
pub(crate) struct Printer<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) variant: &'a Variant,
    pub(crate) geometry: &'a Geometry,
    /// The extents, strides and scalars that are compiled in as constants.
    pub(crate) known: &'a Known,
    pub(crate) definitions: Definitions,
    /// Whether any item can have a kernel fault, such as an out-of-bounds index.
    pub(crate) can_fault: bool,
    /// The label that a thread jumps to if it has a fault in the code being printed. It is `None`
    /// between a team's collectives, where a failed thread must keep running so that it reaches
    /// every barrier.
    pub(crate) escape: Option<String>,
    /// Whether the code being printed runs *in unison*: all lanes of a team's thread execute it
    /// with the same values, and only the first lane has side effects.
    pub(crate) in_unison: bool,
    /// The number of regions printed so far, which makes their labels unique.
    pub(crate) regions: usize,
    /// The indices that walk through a row of a sparse matrix. Loads at these indices prefetch.
    pub(crate) walking: HashSet<ValueId>,
    /// The values on which an address or a branch depends. It is empty unless the kernel has
    /// scratch memory.
    pub(crate) steering: FxHashSet<ValueId>,
    pub(crate) wide: WideAccesses<'a>,
    text: String,
    depth: usize,
}

impl<'a> Printer<'a> {
    pub(crate) fn new(
        kernel: &'a Kernel,
        variant: &'a Variant,
        geometry: &'a Geometry,
        known: &'a Known,
    ) -> Self {
        let definitions = Definitions::of_kernel(kernel);
        let has_scratch = variant.views.iter().any(|view| view.scratch.is_some());
        let multiples = geometry.tiling().map_or([1; 6], Tiling::multiples);
        Self {
            steering: if has_scratch {
                steering_values(kernel, &definitions)
            } else {
                FxHashSet::default()
            },
            wide: match geometry.schedule.is_wide {
                true => WideAccesses::of(kernel, variant, known, multiples),
                false => WideAccesses::default(),
            },
            known,
            kernel,
            variant,
            geometry,
            walking: walking_values(kernel, &definitions)
                .filter(|_| geometry.schedule.prefetches)
                .collect(),
            definitions,
            can_fault: kernel.any(&Statement::can_fault),
            escape: None,
            in_unison: geometry.lanes > 1,
            regions: 0,
            text: String::new(),
            depth: 0,
        }
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }

    pub(crate) fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend(["  ".repeat(self.depth).as_str(), line.as_ref(), "\n"]);
    }

    pub(crate) fn nested(
        &mut self,
        open: impl AsRef<str>,
        close: impl AsRef<str>,
        inside: impl FnOnce(&mut Self),
    ) {
        self.line(open);
        self.depth += 1;
        inside(self);
        self.depth -= 1;
        self.line(close);
    }

    pub(crate) fn views(&self) -> impl Iterator<Item = ViewId> + use<> {
        (0..self.kernel.views.len()).map(ViewId)
    }

    pub(crate) fn type_of(&self, value: ValueId) -> &'static str {
        type_name(self.kernel.type_of(value))
    }

    /// The name of a value, or its literal if it is a constant.
    pub(crate) fn value(&self, value: ValueId) -> String {
        match self.definitions.get(value) {
            Some(Expression::Constant(constant)) => literal(*constant),
            _ => format!("{}_{}", stem(self.kernel.values[value.0].name), value.0),
        }
    }

    pub(crate) fn variable(&self, variable: VariableId) -> String {
        format!("{}_var{}", stem(self.kernel.variables[variable.0].name), variable.0)
    }

    pub(crate) fn view(&self, view: ViewId) -> String {
        format!("{}_view{}", stem(self.kernel.views[view.0].name), view.0)
    }
}

/// Reduces a user's name to a safe C++ identifier. The caller appends a number, which makes the
/// name unique. Lower case keeps the result from colliding with a macro such as `M_PI_2`.
fn stem(name: Option<&str>) -> String {
    let words = name.unwrap_or_default().split(|letter: char| !letter.is_ascii_alphanumeric());
    let stem =
        words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_").to_ascii_lowercase();
    if stem.starts_with(|letter: char| letter.is_ascii_alphabetic()) {
        stem
    } else {
        "t".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::stem;

    #[test]
    fn names_become_harmless_identifiers() {
        assert_eq!(stem(Some("self.row_starts")), "self_row_starts");
        assert_eq!(stem(Some("__M_PI")), "m_pi");
        assert_eq!(stem(Some("*/ x\n#define")), "x_define");
        assert_eq!(stem(Some("Δ2")), "t");
        assert_eq!(stem(None), "t");
    }
}
