//! Tests of `granum solve` on matrices of the SuiteSparse Matrix Collection, which are read from
//! the folder that `GRANUM_TEST_MATRICES` names. The reference values come from SciPy 1.17.

mod support;

use support::Folder;

fn path(name: &str) -> String {
    let folder = std::env::var_os("GRANUM_TEST_MATRICES")
        .expect("GRANUM_TEST_MATRICES must name the folder of matrices");
    std::path::absolute(folder).unwrap().join(format!("{name}.mtx")).display().to_string()
}

fn definite_matrices_converge(backend: &str) {
    for (name, expected) in [("494_bus", 393.0), ("bcsstk03", 129.0), ("gr_30_30", 41.0)] {
        let json =
            Folder::new().run(0, &["solve", &path(name), "--backend", backend, "--json"]).json();
        assert_eq!(json["backend"], backend);
        assert!((json["iterations"].as_f64().unwrap() / expected - 1.0).abs() <= 0.1, "{json}");
        assert!(json["relative_residual"].as_f64().unwrap() <= 1e-8, "{json}");
    }
}

fn unsymmetric_matrices_converge(backend: &str) {
    for (name, method, expected) in [
        ("orsirr_1", "bicgstab", 450.0),
        ("orsirr_1", "gmres", 425.0),
        ("young1c", "bicgstab", 384.0),
    ] {
        let arguments = ["solve", &path(name), "--backend", backend, "--method", method, "--json"];
        let json = Folder::new().run(0, &arguments).json();
        assert!((0.5..=2.0).contains(&(json["iterations"].as_f64().unwrap() / expected)), "{json}");
        assert!(json["relative_residual"].as_f64().unwrap() <= 1e-8, "{json}");
    }
}

fn an_indefinite_matrix_does_not_converge(backend: &str) {
    let arguments = ["solve", &path("bcspwr10"), "--backend", backend, "--json"];
    // The default limit of 10,000 iterations takes too long in a debug build.
    let limit = if cfg!(debug_assertions) { "200" } else { "10000" };
    let json =
        Folder::new().run(1, &[&arguments[..], &["--max-iterations", limit]].concat()).json();
    assert_eq!(json["converged"], false);
    assert_eq!(json["iterations"].to_string(), limit);
}

fn unsuitable_matrices_are_refused(backend: &str) {
    for (name, cause) in [
        ("orsirr_1", "not symmetric"),
        ("young1c", "not Hermitian"),
        ("adder_dcop_05", "Jacobi preconditioner is undefined: the diagonal is zero in 12 rows"),
        ("west0479", "Jacobi preconditioner is undefined: the diagonal is zero in 471 rows"),
        ("lp_e226", "not square: it has 223 rows and 472 columns"),
    ] {
        let arguments = ["solve", &path(name), "--backend", backend, "--output", "x.mtx"];
        Folder::new().refuses(&arguments, cause);
    }
}

macro_rules! on_backend {
    ($backend:ident) => {
        on_backend! {
            $backend: definite_matrices_converge an_indefinite_matrix_does_not_converge
            unsymmetric_matrices_converge unsuitable_matrices_are_refused
        }
    };
    ($backend:ident: $($test:ident)*) => {
        mod $backend {$(
            #[test]
            #[ignore = "needs GRANUM_TEST_MATRICES"]
            fn $test() {
                super::$test(stringify!($backend));
            }
        )*}
    };
}

on_backend!(serial);
on_backend!(threads);
#[cfg(feature = "cuda")]
on_backend!(cuda);
#[cfg(feature = "hip")]
on_backend!(hip);
#[cfg(feature = "omptarget")]
on_backend!(omptarget);
#[cfg(feature = "sycl")]
on_backend!(sycl);
