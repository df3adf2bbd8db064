//! Cases that record, replay and drop a graph of `n` steps.

use granum::{DualView, ExecutionSpace, Graph, Layout, Result, View};

use crate::probe::Probe;
use crate::{Vector, add, increment};

/// The number of work items in each step.
const ITEMS: usize = 4;

fn measure(probe: &Probe, record: impl FnOnce() -> Result<Graph>) -> Result<()> {
    let graph = probe.measure("record", record)?;
    probe.measure("replay", || (0..2).try_for_each(|_| graph.launch()))?;
    probe.measure("drop", || {
        drop(graph);
        Ok(())
    })
}

/// Each step writes the same View.
pub(crate) fn one_view<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let mut y = exec.new_view("y", ITEMS)?;
    measure(probe, || {
        exec.record("graph", |exec| (0..n).try_for_each(|_| increment(exec, &mut y)))
    })?;
    assert_eq!(y.to_vec()?, [2 * n as i64; ITEMS]);
    Ok(())
}

/// Each step reads one View and writes another. Fusion is off, so each step is a separate launch.
pub(crate) fn unfused<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let x = exec.view_from_slice("x", &[1; ITEMS])?;
    let mut y = exec.new_view("y", ITEMS)?;
    let describe = |exec: &E| (0..n).try_for_each(|_| add(exec, &mut y, &x));
    measure(probe, || exec.record_unfused("graph", describe))?;
    assert_eq!(y.to_vec()?, [2 * n as i64; ITEMS]);
    Ok(())
}

/// Each step reads the same View and writes its own target.
fn spread<E: ExecutionSpace>(
    exec: &E,
    probe: &Probe,
    targets: impl Iterator<Item = Result<Vector<E>>>,
) -> Result<()> {
    let x = exec.view_from_slice("x", &[1; ITEMS])?;
    let mut targets = targets.collect::<Result<Vec<_>>>()?;
    let describe = |exec: &E| targets.iter_mut().try_for_each(|y| add(exec, y, &x));
    measure(probe, || exec.record("graph", describe))?;
    assert_eq!(targets[targets.len() - 1].to_vec()?, [2; ITEMS]);
    Ok(())
}

pub(crate) fn many_views<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    spread(exec, probe, (0..n).map(|_| exec.new_view("y", ITEMS)))
}

/// The steps write consecutive rows of one row-major matrix.
pub(crate) fn rows<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let matrix = matrix(exec, [n, ITEMS])?;
    spread(exec, probe, (0..n).map(|row| matrix.subview((row, ..))))
}

/// The steps write the columns of one row-major matrix, which are interleaved in memory.
pub(crate) fn columns<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let matrix = matrix(exec, [ITEMS, n])?;
    spread(exec, probe, (0..n).map(|column| matrix.subview((.., column))))
}

fn matrix<E: ExecutionSpace>(exec: &E, extents: [usize; 2]) -> Result<View<i64, 2, E::Memory>> {
    View::builder("matrix", extents).layout(Layout::Right).on(exec).zeroed()
}

/// Steps that write a part of a View alternate with steps that capture the whole View for reading.
pub(crate) fn parts_and_whole<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let x: Vector<E> = exec.new_view("x", ITEMS * n / 2)?;
    let mut y = exec.new_view("y", ITEMS)?;
    let describe = |exec: &E| {
        (0..n / 2).try_for_each(|part| {
            increment(exec, &mut x.subview(ITEMS * part..ITEMS * (part + 1))?)?;
            add(exec, &mut y, &x)
        })
    };
    measure(probe, || exec.record("graph", describe))?;
    assert_eq!(y.to_vec()?, [3 * (n / 2) as i64; ITEMS]);
    Ok(())
}

/// Each step writes a different `DualView`.
pub(crate) fn dual_views<E: ExecutionSpace>(exec: &E, n: usize, probe: &Probe) -> Result<()> {
    let pairs = (0..n).map(|_| DualView::<i64, 1, E::Memory>::new("pair", ITEMS));
    let mut pairs = pairs.collect::<Result<Vec<_>>>()?;
    let describe =
        |exec: &E| pairs.iter_mut().try_for_each(|pair| increment(exec, pair.device_mut()?));
    measure(probe, || exec.record("graph", describe))?;
    assert_eq!(*pairs[n - 1].host()?.read()?, [2; ITEMS]);
    Ok(())
}
