//! One schedule of a version of a kernel, loaded on the device.

use granum_codegen::{Geometry, Passing};
use granum_ir::{Kernel, Statement};

use crate::passing::Constants;
use crate::{Driver, Resources, RuntimeError};

/// The code that a launch runs. All the programs of a version give the same results.
pub(crate) struct Program<D: Driver> {
    pub(crate) function: D::Function,
    pub(crate) constants: Option<Constants<D>>,
    pub(crate) geometry: Geometry,
    pub(crate) resident_groups: usize,
    pub(crate) resources: Option<Resources>,
    /// Its schedule, in words.
    pub(crate) description: String,
}

impl<D: Driver> Program<D> {
    pub(crate) fn new(
        driver: &D,
        function: D::Function,
        geometry: Geometry,
        passing: Passing,
    ) -> Result<Self, RuntimeError> {
        let constants = (passing == Passing::Constant).then(|| driver.constants(&function));
        Ok(Self {
            constants: constants.transpose()?.map(Constants::new),
            resident_groups: driver.resident_groups(&function, geometry.group_size)?,
            resources: driver.resources(&function),
            description: format!("groups of {}", geometry.group_size),
            geometry,
            function,
        })
    }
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
