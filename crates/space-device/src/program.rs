//! One schedule of a version of a kernel: its source, and its code on the device.

use granum_codegen::{Geometry, Passing, print};
use granum_ir::{Captured, Kernel, ScalarType, Statement, ValueId};
use granum_passes::{Known, Target, finish};

use crate::faults::{FirstLaunch, Outcomes};
use crate::loader::{Loader, Source};
use crate::passing::Constants;
use crate::store::Image;
use crate::version::Optimised;
use crate::{Dialect, Driver, Resources, RuntimeError};

/// The code that a launch runs. All the programs of a version give the same results.
pub(crate) struct Program<D: Driver> {
    pub(crate) function: D::Function,
    pub(crate) constants: Option<Constants<D>>,
    pub(crate) geometry: Geometry,
    pub(crate) resident_groups: usize,
    pub(crate) resources: Option<Resources>,
    /// Its schedule, in words.
    pub(crate) description: String,
    /// None if it can neither fail nor print.
    pub(crate) outcomes: Option<Outcomes>,
    pub(crate) first_launch: FirstLaunch,
    /// A candidate keeps its image while the run saves a pack, which needs the image if it wins.
    pub(crate) image: Option<Image>,
}

impl<D: Driver> Program<D> {
    pub(crate) fn new(
        driver: &D,
        function: D::Function,
        source: &Source,
        geometry: Geometry,
        passing: Passing,
    ) -> Result<Self, RuntimeError> {
        let constants = (passing == Passing::Constant).then(|| driver.constants(&function));
        Ok(Self {
            constants: constants.transpose()?.map(Constants::new),
            resident_groups: driver.resident_groups(&function, geometry.group_size)?,
            resources: driver.resources(&function),
            description: geometry.schedule.to_string(),
            outcomes: source.outcomes.clone(),
            first_launch: FirstLaunch::default(),
            image: None,
            geometry,
            function,
        })
    }
}

impl Optimised {
    /// The IR and the source with the schedule of this geometry. It needs a large stack.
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

pub(crate) fn target(dialect: &dyn Dialect) -> Target {
    if dialect.is_processor() { Target::Processor } else { Target::Gpu }
}

/// Whether a kernel captures, loads or computes an `f64`.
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

/// The number of checks in a kernel's text.
pub(crate) fn checks(kernel: &Kernel) -> usize {
    let mut checks = 0;
    let mut count = |statement: &Statement| {
        checks += usize::from(matches!(statement, Statement::Check(..)));
    };
    kernel.all_functions().for_each(|function| function.visit(&mut count));
    checks
}
