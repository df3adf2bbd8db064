//! Tests of `granum solve` under `mpirun`.

#[path = "../../granum-mpi/tests/support/mod.rs"]
mod ranks;
mod support;

use granum_solvers::matrix_market::Reader;
use support::{Folder, Printed};

const BANNER: &str = "%%MatrixMarket matrix coordinate real general\n";

/// Runs `granum solve` with `arguments` on each rank, and asserts that the job exits with `status`.
/// If `last` is given, the last rank gets those arguments instead.
#[track_caller]
fn launch(
    folder: &Folder,
    ranks: usize,
    status: i32,
    arguments: &str,
    last: Option<&str>,
) -> Printed {
    let alone = folder.command(&[]);
    let mut command = ranks::mpirun(ranks - usize::from(last.is_some()));
    command.current_dir(alone.get_current_dir().unwrap());
    command
        .arg(alone.get_program())
        .args(["solve", "--backend=threads"])
        .args(arguments.split_whitespace());
    if let Some(last) = last {
        command
            .args([":", "-np", "1"])
            .arg(alone.get_program())
            .arg("solve")
            .args(last.split_whitespace());
    }
    Printed::by(command, status)
}

fn solution(folder: &Folder) -> Vec<f64> {
    Reader::new(folder.read("x.mtx").as_bytes(), "x.mtx").unwrap().vector().unwrap()
}

#[test]
fn more_ranks_give_the_same_solution_in_less_memory_each() {
    let folder = Folder::new();
    let mut peaks = Vec::new();
    let alone = folder
        .run(0, &["solve", "--backend=threads", "--poisson=13", "--output=x.mtx", "--json"])
        .json();
    let expected = solution(&folder);
    let iterations = alone["iterations"].as_u64().unwrap();
    for ranks in 1..=4 {
        // This also tests that only one rank prints, because two JSON objects would not parse.
        let json = launch(&folder, ranks, 0, "--poisson=13 --output=x.mtx --json", None).json();
        assert_eq!(json["ranks"], ranks);
        assert!(
            ["iterations", "rows", "entries"].iter().all(|field| json[field] == alone[field]),
            "{json}"
        );
        let x = solution(&folder);
        assert!(
            x.len() == expected.len()
                && x.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-12)
        );
        peaks.push(json["peak_bytes"].as_u64().unwrap());

        // Each matrix-vector product sends one plane of the grid to each neighbouring rank. An
        // iteration has one product and one all-reduce. The initial residual, the final residual
        // and the first product each add one of both, and the norm of b adds an all-reduce.
        let messages = (ranks as u64 - 1).min(2) * (iterations + 3);
        assert_eq!(json["traffic"]["messages"], messages);
        assert_eq!(json["traffic"]["bytes"], messages * 13 * 13 * 8);
        assert_eq!(json["traffic"]["reductions"], if ranks == 1 { 0 } else { iterations + 4 });
    }
    assert!(peaks.is_sorted_by(|a, b| a > b) && 3 * peaks[3] < peaks[0], "{peaks:?}");
}

#[test]
fn files_are_solved_by_more_ranks_than_they_have_rows() {
    let folder = Folder::new()
        .with("a.mtx", &format!("{BANNER}3 3 5\n1 1 2\n1 3 1\n2 2 4\n3 1 -1\n3 3 5\n"))
        .with("b.mtx", &format!("{BANNER}3 1 3\n1 1 5\n2 1 8\n3 1 14\n"));
    for method in ["bicgstab", "gmres"] {
        let printed = launch(
            &folder,
            4,
            0,
            &format!("a.mtx --rhs=b.mtx --output=x.mtx --method={method}"),
            None,
        );
        assert_eq!(printed.stdout.matches("on 4 ranks").count(), 1, "{}", printed.stdout);
        let x = solution(&folder);
        assert!(
            x.len() == 3 && x.iter().zip([1.0, 2.0, 3.0]).all(|(a, b)| (a - b).abs() < 1e-7),
            "{x:?}"
        );
    }
    let printed = launch(&folder, 2, 1, "a.mtx --method=gmres --max-iterations=1 --json", None);
    assert_eq!(printed.json()["status"], "iteration_limit");
}

#[test]
fn an_error_on_any_rank_ends_all_with_one_message() {
    let folder = Folder::new()
        .with("zero.mtx", &format!("{BANNER}3 3 2\n1 1 1\n2 2 1\n"))
        .with("cut.mtx", &format!("{BANNER}3 3 2\n1 1 1\n"));
    for (arguments, last, cause) in [
        ("cut.mtx", None, "cut.mtx, line 3: the file ends after 1 of its 2 entries"),
        ("zero.mtx", None, "the diagonal is zero in row 3"),
        ("--poisson=2 --output=nowhere/x.mtx", None, "cannot write nowhere/x.mtx"),
        ("--tol=0", None, "invalid value '0' for '--tol"),
        ("--poisson=2", Some("--backend=abacus"), "on rank 2: error: invalid value 'abacus'"),
        ("--poisson=2", Some("--backend=threads --poisson=1625"), "on rank 2: --poisson 1625: "),
    ] {
        let printed = launch(&folder, 3, 2, arguments, last);
        assert_eq!(
            (printed.stderr.matches(cause).count(), &*printed.stdout),
            (1, ""),
            "{}",
            printed.stderr
        );
    }
}

#[test]
fn multigrid_has_the_levels_and_iterations_of_one_rank_in_less_memory_each() {
    let arguments = "--poisson=28 --preconditioner=amg --json";
    let [one, four] = [1, 4].map(|ranks| launch(&Folder::new(), ranks, 0, arguments, None).json());
    assert_eq!(four["multigrid"], one["multigrid"]);
    assert_eq!(four["iterations"], one["iterations"]);
    assert!(
        four["peak_bytes"].as_f64().unwrap() < 0.75 * one["peak_bytes"].as_f64().unwrap(),
        "{four} {one}"
    );
}
