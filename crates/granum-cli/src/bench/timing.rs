//! The timing loop that all benchmarks share.

use std::time::Instant;

use anyhow::Result;

/// The number of initial samples that are discarded, because they compile kernels and fill the
/// memory pools.
const WARM_UPS: usize = 2;

/// How a benchmark is sampled. Each sample times `batch` calls between two global fences.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    pub(super) samples: usize,
    pub(super) batch: usize,
}

impl Timing {
    /// Returns the time of one call of `work` in microseconds, as the median over the samples.
    pub(super) fn median<E>(self, mut work: impl FnMut() -> Result<(), E>) -> Result<f64>
    where
        anyhow::Error: From<E>,
    {
        let mut times = Vec::new();
        for _ in 0..WARM_UPS + self.samples {
            fence()?;
            let start = Instant::now();
            for _ in 0..self.batch {
                work()?;
            }
            fence()?;
            times.push(start.elapsed().as_secs_f64() * 1e6 / self.batch as f64);
        }
        let kept = &mut times[WARM_UPS..];
        kept.sort_by(f64::total_cmp);
        Ok(kept[kept.len() / 2])
    }

    /// The number of times that [`median`](Self::median) calls `work`, including the warm-up.
    pub(super) fn calls(self) -> usize {
        (WARM_UPS + self.samples) * self.batch
    }
}

fn fence() -> Result<()> {
    Ok(granum::fence("timing")?)
}
