//! Times the squaring of sparse matrices, in microseconds. `tests/peers/cusparse_product.cu`
//! computes the same products with cuSPARSE.

use granum::prelude::*;
use granum_solvers::{AssembledMatrix, CsrMatrix, HostCsr, SparseProduct, Triplets};

use crate::Failure;
use crate::problems::{hash, stencil};
use crate::timing::row;

/// Prints the times and the checksum for each matrix. All entries are small integers, so the
/// checksum is exact.
pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<(), Failure> {
    let weight = |offset: [isize; 3]| (5 + offset[0] + offset[1] + 2 * offset[2]) as f64;
    let is_star = |offset: [isize; 3]| offset.iter().map(|step| step.abs()).sum::<isize>() <= 1;
    let problems: [(&str, &dyn Fn() -> HostCsr); _] = [
        ("7_points", &|| stencil([160; 3], |_, at| if is_star(at) { weight(at) } else { 0.0 })),
        ("27_points", &|| stencil([80; 3], |_, at| weight(at))),
        ("random", &|| random(1 << 19, 16)),
    ];
    for (name, problem) in problems {
        let a = CsrMatrix::from_host(exec, &problem())?;
        row(&format!("product/{name}/whole"), 1, || a.multiply(exec, &a).map(drop))?;
        let product = SparseProduct::new(exec, a.pattern(), a.pattern())?;
        let mut c = AssembledMatrix::new(exec, product.pattern())?;
        row(&format!("product/{name}/numeric"), 1, || product.compute(exec, &a, &a, &mut c))?;

        let columns = c.pattern().column_indices();
        let values = c.values();
        let term = kernel!(|k| values[k] * f64::from(columns[k] % 7 + 1));
        let sum = exec.parallel_reduce("checksum", 0..values.len(), Sum, term)?;
        println!("product/{name}/whole_sum\t{sum}\nproduct/{name}/numeric_sum\t{sum}");
    }
    Ok(())
}

/// Returns a random square matrix. Its columns are divided into `length` equal ranges, and each row
/// has one entry in each range.
fn random(rows: usize, length: usize) -> HostCsr {
    let mut matrix = Triplets::new(rows, rows).expect("the size fits");
    let part = rows / length;
    for k in 0..rows * length {
        let column = k % length * part + hash(k) as usize % part;
        matrix.push(k / length, column, (k % 3 + 1) as f64).expect("the entry is inside");
    }
    matrix.to_csr().expect("the sums are finite")
}
