//! Assembles a kernel's C++ translation unit from its settings, the dialect's prelude, the fixed
//! sources in `source/`, and the functions that are printed from the IR.

use granum_ir::{Kernel, Mode, Statement, Variant};
use granum_passes::Known;

use crate::printer::{CONTEXT, Printer};
use crate::{Control, Dialect, Geometry, Passing, Pattern, Report};

/// Returns the whole C++ translation unit of a [finished](granum_passes::finish) kernel.
pub fn print(
    kernel: &Kernel,
    variant: &Variant,
    geometry: &Geometry,
    known: &Known,
    passing: Passing,
    dialect: &dyn Dialect,
) -> String {
    let mut printer = Printer::new(kernel, variant, geometry, known);
    printer.settings(dialect);
    for source in [
        include_str!("source/types.hpp"),
        dialect.prelude(),
        include_str!("source/rust.hpp"),
        include_str!("source/header.hpp"),
    ] {
        printer.line(source);
    }
    printer.structures(variant.narrow && !dialect.is_processor());
    printer.line(match passing {
        Passing::Parameters => include_str!("source/by_parameters.hpp"),
        Passing::Constant => include_str!("source/by_constant.hpp"),
        Passing::Global => include_str!("source/by_global.hpp"),
    });
    printer.line(include_str!("source/group.hpp"));
    if kernel.views.iter().any(|view| matches!(view.mode, Mode::Atomic | Mode::Scatter)) {
        printer.line(include_str!("source/atomics.hpp"));
    }
    if geometry.pattern == Pattern::Teams {
        printer.line(include_str!("source/collectives.hpp"));
    }
    printer.outlined_functions();
    printer.reducer();
    printer.item_naming();
    printer.items("item", &kernel.item, &[]);
    kernel.emit.iter().for_each(|emit| printer.items("emit", emit, &["prefix", "value"]));
    let is_sequential = dialect.is_processor() && geometry.group_size == 1;
    printer.line(match geometry.pattern {
        Pattern::For | Pattern::Reduce if is_sequential => include_str!("source/blocks.hpp"),
        Pattern::For => include_str!("source/each.hpp"),
        Pattern::Reduce => {
            concat!(include_str!("source/combine.hpp"), include_str!("source/reduce.hpp"))
        }
        Pattern::Scan => {
            concat!(include_str!("source/combine.hpp"), include_str!("source/scan.hpp"))
        }
        Pattern::Teams => {
            concat!(include_str!("source/combine.hpp"), include_str!("source/teams.hpp"))
        }
    });
    printer.group();
    if is_sequential {
        printer.line(include_str!("source/sequence.hpp"));
    }
    printer.line(dialect.entry_point());
    printer.finish()
}

impl Printer<'_> {
    /// Prints the `GRANUM_` macros that configure the fixed sources and the prelude.
    fn settings(&mut self, dialect: &dyn Dialect) {
        let variant = self.variant;
        let geometry = self.geometry;
        let has_scratch = |level| variant.views.iter().any(|view| view.scratch == Some(level));
        let meets = has_scratch(0) || has_scratch(1) || self.kernel.any(&Statement::is_collective);
        let settings = [
            ("GROUP_SIZE", geometry.group_size),
            ("VECTOR_LENGTH", geometry.lanes),
            (
                "LEAST_GROUPS",
                variant
                    .bounds
                    .map_or(geometry.schedule.least_groups(), |(_, groups)| groups.into()),
            ),
            // Whether the number of items, and every extent and offset, is below 2^31.
            ("NARROW", variant.narrow.into()),
            // Whether floating-point arithmetic is strict.
            ("STRICT", variant.strict.into()),
            // `Geometry` explains the next three.
            ("PLAIN", geometry.is_plain().into()),
            ("LIGHT", geometry.is_light.into()),
            ("SMALL", geometry.is_small.into()),
            // Whether a scan takes one launch.
            ("SINGLE_PASS", dialect.guarantees_progress().into()),
            // Whether the kernel is a reduction or a scan.
            ("RESULTS", geometry.result_size.is_some().into()),
            ("RESULT_SIZE", geometry.result_size.unwrap_or(0)),
            // The items per thread of a scan, and zero in any other kernel.
            (
                "SCAN_EACH",
                if geometry.pattern == Pattern::Scan {
                    geometry.tile / geometry.group_size
                } else {
                    0
                },
            ),
            // Whether a team's threads synchronise, because of collectives or scratch memory.
            ("MEETS", meets.into()),
            // Whether the kernel has scratch memory of level 1, which is in device memory.
            ("FAR_SCRATCH", has_scratch(1).into()),
            // The most scalars that a team exchanges at once, and the buffers that it has for them.
            ("EXCHANGED", geometry.exchanged),
            ("OFFER_SETS", geometry.offer_sets()),
            // Whether the shapes of the scratch Views of level 0 are compiled in.
            ("SHAPED", (!variant.shapes.is_empty()).into()),
            // The bytes for scratch memory of level 0 and for private copies.
            ("LOCAL_BYTES", variant.local_bytes),
            (
                "GROUP_MEMORY",
                (meets || geometry.result_size.is_some() || variant.local_bytes > 0).into(),
            ),
            // The lengths of the arrays in `Control` and `Report`.
            ("RECORDS", Control::RECORDS),
            ("SHOWN_WORDS", Control::SHOWN_WORDS),
            ("LOG_WORDS", Control::LOG_WORDS),
            ("RESULT_WORDS", Report::RESULT_WORDS),
        ];
        settings
            .into_iter()
            .for_each(|(name, value)| self.line(format!("#define GRANUM_{name} {value}")));
    }

    /// Prints the reducer's functions, and `granum_deliver`, which stores the final result.
    fn reducer(&mut self) {
        let Some(reduction) = &self.kernel.reduction else { return };
        self.function("Result", "identity", "", &reduction.identity, &[]);
        self.function("Result", "join", "", &reduction.join, &["left", "right"]);
        self.function("Output", "finish", "", &reduction.finish, &["total"]);
        self.line(
            "// Stores the result in a View, or in the report, which the host may be polling.",
        );
        let head = format!("GRANUM_FUNCTION void granum_deliver({CONTEXT}, const Result total) {{");
        self.nested(head, "}\n", |this| {
            this.line("const Output output = granum_finish(arguments, group, total);");
            let results = reduction.finish.results.iter();
            let types: Vec<_> =
                results.map(|result| this.type_of(*result).replace("bool", "u8")).collect();
            this.nested("if (arguments.result) {", "}", |this| {
                for (n, (ty, offset)) in types.iter().zip(&reduction.offsets).enumerate() {
                    this.line(format!("*({ty}*)(arguments.result + {offset}) = output.v{n};"));
                }
                this.line("return;");
            });
            for (n, ty) in types.iter().enumerate() {
                let place = format!("({ty}*)&arguments.report->result[{n}]");
                this.line(format!("granum_store_relaxed({place}, ({ty})output.v{n});"));
            }
            this.line("granum_system_fence();");
            this.line("granum_store_relaxed(&arguments.report->sequence, arguments.sequence);");
        });
    }

    /// Prints `granum_group`, the function that every thread of a group runs.
    fn group(&mut self) {
        let parameters =
            "const Arguments& arguments, GroupMemory* memory, Offset number, Offset count";
        self.nested(format!("GRANUM_FUNCTION void granum_group({parameters}) {{"), "}\n", |this| {
            this.line("Group group = {memory, number, count, 0, 0, false, false, false};");
            if this.geometry.has_copies {
                this.line("granum_zero_own(arguments, group);");
                this.line("granum_barrier();");
            }
            this.line("granum_work(arguments, group);");
            if this.geometry.has_copies {
                this.line("granum_barrier();");
                this.views().for_each(|view| this.flush(view));
            }
        });
    }
}
