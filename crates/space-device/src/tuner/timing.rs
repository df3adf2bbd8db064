//! Times a launch with the device's own clock, without waiting for it.

use std::sync::{Arc, OnceLock};

use crate::stream::Stream;
use crate::timestamp::Moment;
use crate::{Driver, RuntimeError};

type Moments<D> = Arc<OnceLock<[Moment<D>; 2]>>;

/// The queue's half of a trial, which puts the timestamps around the launch.
pub(crate) struct Trial<D: Driver> {
    driver: &'static D,
    stream: &'static Stream<D>,
    moments: Moments<D>,
}

/// The tuner's half of a trial, which reads the timestamps.
pub(super) struct Timing<D: Driver>(Trial<D>);

/// The error for a launch that the device could not time, or that failed.
pub(super) struct Untimed;

impl<D: Driver> Trial<D> {
    /// Times the launch that `submit` queues. The launch is queued even if it cannot be timed.
    pub(crate) fn time(
        self,
        submit: impl FnOnce() -> Result<(), RuntimeError>,
    ) -> Result<(), RuntimeError> {
        let now = || Moment::new(self.driver, &self.stream.current());
        let start = now();
        submit()?;
        if let Ok(moments) = start.and_then(|start| Ok([start, now()?])) {
            self.moments.get_or_init(|| moments);
        }
        Ok(())
    }
}

impl<D: Driver> Timing<D> {
    pub(super) fn new(driver: &'static D, stream: &'static Stream<D>) -> (Self, Trial<D>) {
        let moments = Moments::default();
        let own = Trial { driver, stream, moments: Arc::clone(&moments) };
        (Self(own), Trial { driver, stream, moments })
    }

    /// Returns the seconds that the launch took, or `None` if it has not finished. If `waits` is
    /// set, this waits for a queued launch to finish.
    pub(super) fn seconds(&self, waits: bool) -> Result<Option<f64>, Untimed> {
        let Trial { driver, stream, moments } = &self.0;
        // While the queue's half exists, another thread may still be about to queue the launch.
        let is_abandoned = Arc::strong_count(moments) == 1;
        let Some([start, end]) = moments.get() else {
            return if is_abandoned { Err(Untimed) } else { Ok(None) };
        };
        if waits {
            driver.synchronize(&stream.current()).map_err(|_| Untimed)?;
        }
        Ok(end.since(start).map_err(|_| Untimed)?.map(|elapsed| elapsed.as_secs_f64()))
    }
}
