//! Chooses the program of each launch.

use space_core::backend::Launch;

use crate::device::DriverDevice;
use crate::program::Program;
use crate::stream::Stream;
use crate::version::Compiled;
use crate::{Driver, RuntimeError};

/// The program for a launch, with its trial if the launch is to be timed.
pub(crate) type Choice<D> = (&'static Program<D>, Option<Trial<D>>);

/// A launch that the tuner wants timed.
pub(crate) struct Trial<D: Driver>(std::marker::PhantomData<D>);

/// Without a `stream`, the launch is recorded, and so cannot be timed.
#[inline]
pub(crate) fn choose<D: Driver>(
    _device: &'static DriverDevice<D>,
    compiled: &'static Compiled<D>,
    _launch: &Launch<'_>,
    _stream: Option<&'static Stream<D>>,
) -> Result<Choice<D>, RuntimeError> {
    Ok((&compiled.first, None))
}

impl<D: Driver> Trial<D> {
    /// Times the launch that `submit` queues.
    pub(crate) fn time(
        self,
        submit: impl FnOnce() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        submit()
    }
}
