//! Converts a device's timestamps to the host's clock. The conversion uses an *anchor*: a timestamp
//! whose time on the host's clock is known.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::timestamp::Moment;
use crate::{Driver, RuntimeError};

/// How long an anchor is used. CUDA and HIP report an interval as an `f32` of milliseconds, whose
/// resolution is 15 ns at this distance but 250 µs after an hour. The two clocks also drift apart.
const LIFETIME: Duration = Duration::from_millis(250);
/// An anchor is the most precise of this many readings, because the host or the device may delay
/// any one reading.
const READINGS: usize = 3;

/// A timestamp whose time on the host's clock is known.
pub(super) struct Anchor<D: Driver> {
    pub(super) moment: Moment<D>,
    pub(super) host: Instant,
    /// The largest possible error in `host`.
    error: Duration,
}

pub(super) struct Clock<D: Driver> {
    /// A stream with no other work, so that the device takes its timestamps at once.
    stream: Option<D::Stream>,
    latest: Option<Arc<Anchor<D>>>,
}

impl<D: Driver> Clock<D> {
    pub(super) fn new() -> Self {
        Self { stream: None, latest: None }
    }

    /// Returns a recent anchor, which is earlier than any timestamp that is queued afterwards.
    pub(super) fn anchor(&mut self, driver: &'static D) -> Result<Arc<Anchor<D>>, RuntimeError> {
        if let Some(anchor) = self.latest.as_ref().filter(|anchor| anchor.host.elapsed() < LIFETIME)
        {
            return Ok(Arc::clone(anchor));
        }
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => none.insert(driver.new_stream()?),
        };
        let mut best = Anchor::read(driver, stream)?;
        for _ in 1..READINGS {
            let next = Anchor::read(driver, stream)?;
            if next.error < best.error {
                best = next;
            }
        }
        Ok(Arc::clone(self.latest.insert(Arc::new(best))))
    }
}

impl<D: Driver> Anchor<D> {
    fn read(driver: &'static D, idle: &D::Stream) -> Result<Self, RuntimeError> {
        let before = Instant::now();
        let moment = Moment::new(driver, idle)?;
        driver.synchronize(idle)?;
        let error = before.elapsed() / 2;
        Ok(Self { moment, host: before + error, error })
    }
}
