//! The optimised IR of one version of a kernel, from which the source for any schedule is printed.

use granum_codegen::{Geometry, Passing, print};
use granum_ir::{Captured, Kernel, ScalarType, Statement, ValueId, Variant};
use granum_passes::{Known, Target, finish};

use crate::loader::{Loader, Source};
use crate::{Dialect, Driver, RuntimeError};

/// A kernel after the passes that decide its results and its checks, and before any schedule is applied.
pub(crate) struct Optimised {
    /// The label of the launch that the kernel was first built for.
    pub(crate) label: String,
    pub(crate) kernel: Kernel,
    /// The launch's variant, with the scratch shapes and the order of dimensions that the code is
    /// built for.
    pub(crate) variant: Variant,
}

impl Optimised {
    /// Applies the schedule of `geometry`, and returns the finished IR and its source. The caller must
    /// provide a stack of [`BUILD_STACK`](crate::stack::BUILD_STACK) bytes.
    pub(crate) fn source<D: Driver>(
        &self,
        loader: &Loader,
        dialect: &dyn Dialect,
        geometry: &Geometry,
        known: &Known,
        passing: Passing,
    ) -> Result<(Kernel, Source), RuntimeError> {
        let mut kernel = self.kernel.clone();
        finish(&mut kernel, &self.variant, target(dialect), &geometry.transformations(), known)
            .map_err(RuntimeError::new)?;
        if !dialect.has_f64() && uses_f64(&kernel) {
            return Err(RuntimeError::new("the kernel uses f64, which the device lacks")
                .with_advice("compute in f32, or choose another device or backend"));
        }
        let text = print(&kernel, &self.variant, geometry, known, passing, dialect);
        let source = loader.source::<D>(&self.label, &kernel, text)?;
        Ok((kernel, source))
    }
}

/// Returns the kind of device that the optimiser should assume for a dialect.
pub(crate) fn target(dialect: &dyn Dialect) -> Target {
    if dialect.is_processor() { Target::Processor } else { Target::Gpu }
}

/// Returns whether a kernel captures, loads or computes an `f64`.
fn uses_f64(kernel: &Kernel) -> bool {
    let is_f64 = |value: &ValueId| kernel.type_of(*value) == ScalarType::F64;
    let captures = kernel.captures.iter().any(|captured| match captured {
        Captured::Scalar(value) => is_f64(value),
        Captured::Array(variable) => kernel.variables[variable.0].ty == ScalarType::F64,
    });
    let defines =
        |statement: &Statement| matches!(statement, Statement::Define(value, _) if is_f64(value));
    captures || kernel.all_functions().any(|function| function.any(&defines))
}

/// Counts the run-time checks in a kernel's IR.
pub(crate) fn checks(kernel: &Kernel) -> usize {
    let mut checks = 0;
    let mut count = |statement: &Statement| {
        checks += usize::from(matches!(statement, Statement::Check(..)));
    };
    kernel.all_functions().for_each(|function| function.visit(&mut count));
    checks
}
