//! Times the STREAM triad, a dot product and a scan at sizes from 2^10 to 2^30 elements. The `even`
//! rows start at element 0 and have a power of two as their length. The `odd` rows start at element
//! 1 and have an odd length.

use granum::prelude::*;

use crate::row;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let vector = |label| exec.new_view::<f64, 1>(label, (1 << 30) + 8);
    let a = vector("a")?;
    let mut b = vector("b")?;
    let mut c = vector("c")?;
    let fill = kernel!(|i| {
        b[i] = granum::algorithms::Random::new(1, i).uniform::<f64>();
        c[i] = 1.0 - b[i];
    });
    exec.parallel_for("fill", 0..a.len() as u64, fill)?;
    for power in 10..=30 {
        for (shape, first, n) in [("even", 0, 1usize << power), ("odd", 1, (1 << power) + 7)] {
            let range = first..first + n;
            let batch = (1 << 24usize.saturating_sub(power)).min(50);
            let mut a = a.subview(range.clone())?;
            let b = b.subview(range.clone())?;
            let c = c.subview(range)?;
            row(&format!("triad/{shape}/{power}"), batch, || {
                exec.parallel_for("triad", 0..n, kernel!(|i| a[i] = b[i] + 0.4 * c[i]))
            })?;
            row(&format!("dot/{shape}/{power}"), batch, || {
                exec.parallel_reduce("dot", 0..n, Sum, kernel!(|i| b[i] * c[i])).map(drop)
            })?;
            row(&format!("scan/{shape}/{power}"), batch, || {
                let emit = kernel!(|i, before, _| a[i] = before);
                exec.parallel_scan("scan", 0..n, Sum, kernel!(|i| b[i]), emit).map(drop)
            })?;
        }
    }
    Ok(())
}
