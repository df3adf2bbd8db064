//! Compares products and transposes of sparse matrices with reference results that are computed on
//! the host.

use granum::Complex;
use granum::prelude::*;
use granum_solvers::{
    AssembledMatrix, CsrMatrix, Error, Field, HostCsr, SparseProduct, SparsityPattern,
};

use crate::krylov::number;
use crate::support::problems::hash;
use crate::support::{entries, listed, mapped};

/// Returns a matrix with one full row. The other rows have up to `usual` entries, and some are
/// empty.
fn ragged<T: Field>(shape: [usize; 2], usual: usize) -> HostCsr<T> {
    let row = |i: usize| {
        let column = move |k| if i == 3 { k } else { hash(100 * i + k) as usize % shape[1] };
        (0..if i == 3 { shape[1] } else { i % (usual + 1) })
            .map(move |k| (i, column(k), number(i + 2 * k)))
    };
    listed(shape, (0..shape[0]).flat_map(row))
}

fn product<T: Field>(a: &HostCsr<T>, b: &HostCsr<T>) -> HostCsr<T> {
    let terms = entries(a).flat_map(|(i, k, left)| {
        let row = b.row_starts[k] as usize..b.row_starts[k + 1] as usize;
        row.map(move |entry| (i, b.column_indices[entry] as usize, left * b.values[entry]))
    });
    listed([a.rows, b.columns], terms)
}

fn transposed<T: Field>(a: &HostCsr<T>, change: impl Fn(T) -> T) -> HostCsr<T> {
    listed([a.columns, a.rows], entries(a).map(|(i, j, value)| (j, i, change(value))))
}

#[track_caller]
pub(crate) fn assert_holds<T: Field, M: MemorySpace>(
    pattern: &SparsityPattern<M>,
    values: &ConstView<T, 1, M>,
    expected: &HostCsr<T>,
) {
    assert_eq!([pattern.rows(), pattern.columns()], [expected.rows, expected.columns]);
    assert!(pattern.row_starts().to_vec().unwrap() == expected.row_starts, "the row starts differ");
    assert!(
        pattern.column_indices().to_vec().unwrap() == expected.column_indices,
        "the columns differ"
    );
    assert!(values.to_vec().unwrap() == expected.values, "the values differ");
}

fn are_exact<T: Field>(
    exec: &impl ExecutionSpace,
    [n, m]: [usize; 2],
    usual: usize,
) -> Result<(), Error> {
    let a = ragged::<T>([n, n], usual);
    let p = ragged::<T>([n, m], usual);
    let left = CsrMatrix::from_host(exec, &a)?;
    let right = CsrMatrix::from_host(exec, &p)?;
    let adjoint = transposed(&p, T::conjugate);
    for (found, expected) in [
        (left.multiply(exec, &right)?, product(&a, &p)),
        (right.transpose(exec)?, transposed(&p, |value| value)),
        (right.adjoint(exec)?, adjoint.clone()),
    ] {
        assert_holds(found.pattern(), found.values(), &expected);
    }
    if m <= n {
        let found = left.galerkin(exec, &right)?;
        assert_holds(found.pattern(), found.values(), &product(&adjoint, &product(&a, &p)));
    }
    Ok(())
}

/// The widest matrix has a row that overflows both the initial hash table and level-0 scratch.
pub(crate) fn sparse_products_and_transposes_are_exact(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    are_exact::<f64>(exec, [60, 17], 9)?;
    are_exact::<f64>(exec, [9, 2500], 2)?;
    are_exact::<f64>(exec, [2, 1], 0)?;
    are_exact::<Complex<f64>>(exec, [30, 12], 3)
}

pub(crate) fn the_numeric_phase_takes_new_values_of_the_same_patterns(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    let a = ragged::<f64>([40, 40], 6);
    let p = ragged::<f64>([40, 11], 3);
    let left = CsrMatrix::from_host(exec, &a)?;
    let right = CsrMatrix::from_host(exec, &p)?;
    let a = mapped(&a, |i, j, _| number::<f64>(i * j));
    let changed = CsrMatrix::from_host(exec, &a)?;
    let ap = product(&a, &p);
    for (symbolic, expected) in [
        (
            SparseProduct::galerkin(exec, left.pattern(), right.pattern())?,
            product(&transposed(&p, |x| x), &ap),
        ),
        (SparseProduct::new(exec, left.pattern(), right.pattern())?, ap),
    ] {
        let mut result = AssembledMatrix::new(exec, symbolic.pattern())?;
        symbolic.compute(exec, &left, &right, &mut result)?;
        symbolic.compute(exec, &changed, &right, &mut result)?;
        let refused = symbolic.compute(exec, &changed.transpose(exec)?, &right, &mut result);
        assert!(matches!(refused, Err(Error::PatternMismatch { .. })));
        assert_holds(result.pattern(), result.values(), &expected);
    }

    let refused = right.multiply(exec, &left).unwrap_err();
    assert_eq!(refused.to_string(), "a 40 x 11 matrix cannot multiply a 40 x 40 one");
    let huge = CsrMatrix::new(exec, [2, 2], &[0, 1, 2], &[0, 1], &[1.0, 1e200])?;
    assert!(matches!(
        huge.multiply(exec, &huge),
        Err(Error::NonFiniteEntry { row: 1, column: 1, .. })
    ));
    Ok(())
}
