//! Tests of `granum solve` with multigrid and the incomplete factorizations.

mod support;

use std::fmt::Write;

use support::Folder;

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

fn arguments(text: &str) -> Vec<&str> {
    ["solve", "--backend=serial"].into_iter().chain(text.split_whitespace()).collect()
}

/// Returns a folder in which `a.mtx` is the one-dimensional Laplacian on `n` points, with row and
/// column `i` both multiplied by `scale(i)`.
fn rod(n: usize, scale: impl Fn(usize) -> f64) -> Folder {
    let mut text = format!("{BANNER}{n} {n} {}\n", 3 * n - 2);
    for i in 1..=n {
        for j in (i - 1).max(1)..=n.min(i + 1) {
            writeln!(text, "{i} {j} {}", scale(i) * scale(j) * if i == j { 2.0 } else { -1.0 })
                .unwrap();
        }
    }
    Folder::new().with("a.mtx", &text)
}

#[test]
fn multigrid_reports_its_levels_and_their_complexity() {
    let json = Folder::new().run(0, &arguments("--poisson=14 --preconditioner=amg --json")).json();
    assert!(json["iterations"].as_u64().unwrap() <= 12, "{json}");
    let levels = json["multigrid"]["levels"].as_array().unwrap();
    assert!(
        levels.len() >= 2 && levels[0]["rows"] == 2744 && levels[0]["entries"] == json["entries"]
    );
    let all: f64 = levels.iter().map(|level| level["entries"].as_f64().unwrap()).sum();
    let complexity = all / json["entries"].as_f64().unwrap();
    assert!(
        (json["multigrid"]["operator_complexity"].as_f64().unwrap() - complexity).abs() < 1e-12
    );
    assert_eq!(json["multigrid"]["coarsest_solve"], "direct");

    let text = Folder::new().run(0, &arguments("--poisson=14 --preconditioner=amg")).stdout;
    assert!(text.contains(&format!("levels      {}, of 2744, ", levels.len())), "{text}");
    assert!(text.contains(&format!("complexity  {complexity:.2}")), "{text}");
}

#[test]
fn a_slow_solve_suggests_a_stronger_preconditioner() {
    let folder = rod(500, |_| 1.0);
    assert!(
        folder.run(0, &arguments("a.mtx")).stdout.contains("suggestion  `--preconditioner amg`")
    );
    for (choice, most) in [("amg", 15), ("ic", 1), ("ilu --method=gmres", 1)] {
        let json =
            folder.run(0, &arguments(&format!("a.mtx --json --preconditioner {choice}"))).json();
        assert!(
            json["iterations"].as_u64().unwrap() <= most && json["suggestion"].is_null(),
            "{json}"
        );
    }
}

#[test]
fn a_file_gives_the_near_null_space() {
    let scale = |i: usize| if i.is_multiple_of(2) { 1.0 } else { -2.0 };
    let vector: String = (1..=500).map(|i| format!("{}\n", 1.0 / scale(i))).collect();
    let folder = rod(500, scale)
        .with("v.mtx", &format!("%%MatrixMarket matrix array real general\n500 1\n{vector}"))
        .with("short.mtx", &format!("{BANNER}499 1 0\n"));
    let without = folder.run(0, &arguments("a.mtx --preconditioner=amg")).stdout;
    assert!(without.contains("the last level does not coarsen"), "{without}");
    let json = folder
        .run(0, &arguments("a.mtx --preconditioner=amg --near-null-space=v.mtx --json"))
        .json();
    assert!(json["iterations"].as_u64().unwrap() <= 15, "{json}");

    folder.refuses(
        &arguments("a.mtx --preconditioner=amg --near-null-space=short.mtx"),
        "is 499 x 1",
    );
    folder.refuses(
        &arguments("a.mtx --preconditioner=amg --block-size=3"),
        "a divisor of the matrix's 500 rows",
    );
    folder.refuses(&arguments("a.mtx --near-null-space=v.mtx"), "only for `--preconditioner amg`");
}

#[test]
fn positions_in_errors_are_counted_from_one() {
    for (entries, choice, cause) in [
        ("1 1 1\n1 2 2\n2 1 2\n2 2 4\n", "ilu", "no usable pivot in row 2"),
        ("1 1 1\n1 2 0\n2 1 0\n2 2 -4\n", "ic", "row 2 has no positive pivot"),
        ("1 1 1\n1 2 1\n2 1 0\n2 2 4\n", "ic", "not symmetric, as incomplete Cholesky needs"),
        ("1 1 1\n1 2 1\n2 1 1\n2 2 0\n", "amg", "the diagonal is zero in row 2"),
        ("1 1 1\n2 1 1e308\n2 1 1e308\n2 2 1\n", "jacobi", "entry (2, 1) sum to inf"),
    ] {
        let folder = Folder::new().with("a.mtx", &format!("{BANNER}2 2 4\n{entries}"));
        folder.refuses(&arguments(&format!("a.mtx --preconditioner={choice}")), cause);
    }
}
