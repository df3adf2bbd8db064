//! A `Program`: one version of a kernel with one schedule, loaded on the device.

use granum_codegen::{Geometry, Passing};

use crate::faults::{FirstLaunch, Outcomes};
use crate::loader::Source;
use crate::passing::Constants;
use crate::store::Image;
use crate::{Driver, Resources, RuntimeError};

/// The compiled kernel that a launch runs. All the programs of a version compute the same results.
pub(crate) struct Program<D: Driver> {
    pub(crate) function: D::Function,
    pub(crate) constants: Option<Constants<D>>,
    pub(crate) geometry: Geometry,
    pub(crate) resident_groups: usize,
    pub(crate) resources: Option<Resources>,
    /// The schedule, as a profile describes it.
    pub(crate) description: String,
    /// `None` if the kernel can neither fail nor print.
    pub(crate) outcomes: Option<Outcomes>,
    pub(crate) first_launch: FirstLaunch,
    /// The image of a tuner's candidate, kept only while the run saves a kernel pack. The pack
    /// needs the image if the candidate wins.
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
