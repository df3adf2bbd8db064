//! Tests that each work item of a multidimensional range runs exactly once, whatever tiles a device
//! chooses from the kernel's accesses.

use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: a_stencil_runs_each_item_once, a_contraction_runs_each_item_once]
}

fn a_stencil_runs_each_item_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // The last range is so large that a thread runs several work items.
    for [n, m] in [[5usize, 3], [3, 40], [301, 9], [1031, 1029]] {
        let mut u = exec.new_view::<usize, 2>("u", [n, m])?;
        let mut v = exec.new_view::<usize, 2>("v", [n, m])?;
        exec.parallel_for(
            "u",
            MdRange::new([0..n, 0..m]),
            kernel!(|[i, j]| u[[i, j]] = i * m + j),
        )?;
        let cross = kernel!(|[i, j]| {
            v[[i, j]] += u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
        });
        exec.parallel_for("cross", MdRange::new([1..n - 1, 1..m - 1]), cross)?;
        for (at, value) in v.to_vec()?.into_iter().enumerate() {
            let is_inside = (1..n - 1).contains(&(at / m)) && (1..m - 1).contains(&(at % m));
            assert_eq!(value, if is_inside { 4 * at } else { 0 }, "element {at} of {n} x {m}");
        }
    }
    Ok(())
}

fn a_contraction_runs_each_item_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let terms = 3;
    for [n, m, l] in [[70usize, 3, 25], [2, 5, 33], [33, 1, 1]] {
        let mut a = exec.new_view::<usize, 3>("a", [n, m, terms])?;
        let mut b = exec.new_view::<usize, 2>("b", [l, terms])?;
        let mut c = exec.new_view::<usize, 3>("c", [n, m, l])?;
        exec.fill(&mut a, 2)?;
        exec.fill(&mut b, 5)?;
        let product = kernel!(|[i, j, k]| {
            for term in 0..terms {
                c[[i, j, k]] += a[[i, j, term]] * b[[k, term]] + (i * m + j) * l + k;
            }
        });
        exec.parallel_for("product", MdRange::new([0..n, 0..m, 0..l]), product)?;
        assert_eq!(c.to_vec()?, (0..n * m * l).map(|at| terms * (10 + at)).collect::<Vec<_>>());
    }
    Ok(())
}
