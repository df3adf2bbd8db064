//! Matrices of the SuiteSparse Matrix Collection, from the folder named by `GRANUM_TEST_MATRICES`.
//! The reference values are SciPy 1.17's.

mod support;

use std::path::PathBuf;

use granum::{Complex, ExecutionSpace, Number};
use granum_solvers::matrix_market::Reader;
use granum_solvers::{CsrMatrix, Error, Field, Ilu, Jacobi, vector};
use support::{Method, iterations};

/// Name, rows, columns, entries after mirroring, and the 2-norm of `A x` for x = 1, 2, 3, ...
type Reference = (&'static str, usize, usize, usize, f64);

const COMPLEX: Reference = ("young1c", 841, 841, 4_089, 7.086941859843465e5);
const REAL: [Reference; 8] = [
    ("494_bus", 494, 494, 1_666, 1.956522112665891e6),
    ("bcsstk03", 112, 112, 640, 2.728940302156722e12),
    ("gr_30_30", 900, 900, 7_744, 1.95857282223562e4),
    ("orsirr_1", 1_030, 1_030, 6_858, 6.285310111205135e7),
    ("adder_dcop_05", 1_813, 1_813, 11_097, 6.064706698236469e3),
    ("west0479", 479, 479, 1_910, 1.679372953469622e8),
    ("bcspwr10", 5_300, 5_300, 21_842, 1.03354826122828e6),
    ("lp_e226", 223, 472, 2_768, 1.619369952809032e6),
];

fn path(name: &str) -> PathBuf {
    let folder = std::env::var_os("GRANUM_TEST_MATRICES")
        .expect("GRANUM_TEST_MATRICES must name the folder of matrices");
    PathBuf::from(folder).join(format!("{name}.mtx"))
}

fn check<T: Field>(exec: &impl ExecutionSpace, reference: Reference) -> Result<(), Error> {
    let (name, rows, columns, entries, expected_norm) = reference;
    let matrix = CsrMatrix::from_host(exec, &Reader::open(path(name))?.matrix::<T>()?.to_csr()?)?;
    assert_eq!(
        (matrix.rows(), matrix.columns(), matrix.entry_count()),
        (rows, columns, entries),
        "{name}"
    );
    let counting: Vec<_> = (1..=columns).map(|value| T::from_real(value.cast())).collect();
    let mut y = exec.new_view("y", rows)?;
    matrix.spmv(exec, &*exec.view_from_slice("x", &counting)?, &mut y)?;
    let norm: f64 = vector::norm(exec, &y)?.cast();
    assert!((norm / expected_norm - 1.0).abs() < 1e-12, "{name}: {norm}");
    Ok(())
}

fn sizes_and_products_match_the_reference(exec: &impl ExecutionSpace) -> Result<(), Error> {
    REAL.into_iter().try_for_each(|reference| check::<f64>(exec, reference))?;
    check::<Complex<f64>>(exec, COMPLEX)
}

fn ilu_takes_a_fifth_of_jacobi_s_iterations_on_orsirr(
    exec: &impl ExecutionSpace,
) -> Result<(), Error> {
    let matrix =
        CsrMatrix::from_host(exec, &Reader::open(path("orsirr_1"))?.matrix::<f64>()?.to_csr()?)?;
    let ilu = Ilu::new(exec, &matrix)?;
    let jacobi = Jacobi::new(exec, &matrix)?;
    for method in [Method::BiCgStab, Method::Gmres(30)] {
        let counts =
            [iterations(exec, method, &matrix, &ilu)?, iterations(exec, method, &matrix, &jacobi)?];
        assert!(5 * counts[0] <= counts[1], "{method:?}: {counts:?}");
    }
    Ok(())
}

support::on_backends! {
    #[ignore = "needs GRANUM_TEST_MATRICES"]
    sizes_and_products_match_the_reference,
    ilu_takes_a_fifth_of_jacobi_s_iterations_on_orsirr
}
