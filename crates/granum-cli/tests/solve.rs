//! Tests of the results, exit statuses and messages of `granum solve`.

mod support;

use granum_solvers::matrix_market::Reader;
use support::Folder;

const TWO_BY_TWO: &str = "2 2 4\n1 1 4\n1 2 1\n2 1 1\n2 2 3\n";

fn with_matrix(text: &str) -> Folder {
    Folder::new().with("a.mtx", &format!("%%MatrixMarket matrix coordinate real general\n{text}"))
}

fn with_system(matrix: &str, b: &str) -> Folder {
    with_matrix(matrix).with("b.mtx", &format!("%%MatrixMarket matrix array real general\n{b}"))
}

fn solution(folder: &Folder) -> Vec<f64> {
    Reader::new(folder.read("x.mtx").as_bytes(), "x.mtx").unwrap().vector().unwrap()
}

const SOLVE_FILE: &[&str] = &["solve", "a.mtx", "--output", "x.mtx"];
const SOLVE_SYSTEM: &[&str] = &["solve", "a.mtx", "--rhs", "b.mtx", "--output", "x.mtx", "--json"];

#[test]
fn the_default_right_hand_side_has_a_solution_of_ones() {
    for backend in ["serial", "threads"] {
        let folder = Folder::new();
        let arguments =
            ["solve", "--poisson", "5", "--backend", backend, "--output", "x.mtx", "--json"];
        let printed = folder.run(0, &arguments);
        let json = printed.json();
        assert_eq!(json["backend"], backend);
        assert_eq!(json["converged"], true);
        assert_eq!(json["entries"], 7 * 125 - 6 * 25);
        assert!(json["relative_residual"].as_f64().unwrap() <= 1e-8);
        assert!(json["seconds"].as_f64().unwrap() > 0.0);
        assert!(solution(&folder).iter().all(|x| (x - 1.0).abs() < 1e-6));
        assert_eq!(printed.stderr, "", "progress is for terminals");
    }
}

#[test]
fn a_given_right_hand_side_is_solved_for() {
    let folder = with_system(TWO_BY_TWO, "2 1\n1\n2\n");
    assert_eq!(folder.run(0, SOLVE_SYSTEM).json()["iterations"], 2);
    let x = solution(&folder);
    assert!((x[0] - 1.0 / 11.0).abs() < 1e-14 && (x[1] - 7.0 / 11.0).abs() < 1e-14, "{x:?}");
}

#[test]
fn each_method_takes_each_preconditioner() {
    let folder = Folder::new();
    for method in ["cg", "bicgstab", "gmres"] {
        let iterations = ["none", "jacobi", "chebyshev"].map(|preconditioner| {
            let choices = ["--method", method, "--preconditioner", preconditioner, "--degree", "9"];
            let common =
                ["solve", "--poisson", "7", "--backend", "serial", "--output", "x.mtx", "--json"];
            let json = folder.run(0, &[&common[..], &choices].concat()).json();
            assert_eq!([&json["method"], &json["preconditioner"]], [method, preconditioner]);
            assert!(solution(&folder).iter().all(|x| (x - 1.0).abs() < 1e-6), "{json}");
            json["iterations"].as_u64().unwrap()
        });
        assert!(iterations[2] < iterations[1], "{method}: {iterations:?}");
    }
}

#[test]
fn a_zero_diagonal_is_solved_as_the_messages_advise() {
    let folder = with_system("2 2 2\n1 2 1\n2 1 -1\n", "2 1\n3\n0\n");
    let with = |options: &[&'static str]| [SOLVE_SYSTEM, options].concat();
    folder.refuses(SOLVE_SYSTEM, "try `--preconditioner none`");
    folder.refuses(&with(&["--preconditioner", "none"]), "or `--method gmres`");
    folder.run(0, &with(&["--preconditioner", "none", "--method", "gmres"]));
    assert_eq!(solution(&folder), [0.0, 3.0]);
    folder.run(
        1,
        &with(&["--preconditioner=none", "--method=gmres", "--restart=1", "--max-iterations=9"]),
    );
}

#[test]
fn a_complex_right_hand_side_makes_the_solution_complex() {
    let b = "%%MatrixMarket matrix array complex general\n1 1\n2 -6\n";
    let folder = with_matrix("1 1 1\n1 1 2\n").with("b.mtx", b);
    assert_eq!(folder.run(0, SOLVE_SYSTEM).json()["complex"], true);
    assert_eq!(
        folder.read("x.mtx"),
        "%%MatrixMarket matrix array complex general\n1 1\n1e0 -3e0\n"
    );
}

#[test]
#[cfg_attr(feature = "mpi", ignore = "needs a build without MPI")]
fn several_ranks_are_refused_without_the_feature() {
    let output = Folder::new().command(&["solve"]).env("PMI_SIZE", "2").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("--features mpi"));
}

#[test]
fn a_zero_right_hand_side_converges_at_once() {
    let folder = with_system(TWO_BY_TWO, "2 1\n0\n0\n");
    assert_eq!(folder.run(0, SOLVE_SYSTEM).json()["status"], "zero_right_hand_side");
    assert_eq!(solution(&folder), [0.0, 0.0]);
}

#[test]
fn the_iteration_limit_is_exit_1_with_the_last_iterate() {
    let folder = Folder::new();
    let printed =
        folder.run(1, &["solve", "--poisson", "5", "--max-iterations", "2", "--output", "x.mtx"]);
    assert!(printed.stdout.contains("did not converge: the iteration limit"), "{}", printed.stdout);
    assert_eq!(solution(&folder).len(), 125);
}

#[test]
fn a_solution_that_overflows_gives_valid_json_and_no_file() {
    let printed = with_system("1 1 1\n1 1 1e-200\n", "1 1\n1e200\n").run(1, SOLVE_SYSTEM);
    let json = printed.json();
    assert_eq!(json["status"], "not_finite");
    assert!(json["relative_residual"].is_null() && json["output"].is_null(), "{json}");
    assert!(printed.stderr.contains("x.mtx is not written"), "{}", printed.stderr);
}

#[test]
fn an_unsuitable_matrix_is_refused_in_the_numbering_of_its_file() {
    for (text, cause) in [
        ("2 3 1\n1 1 1\n", "a.mtx: the matrix is not square: it has 2 rows and 3 columns"),
        ("2 2 1\n1 1 1\n", "the diagonal is zero in row 2"),
        ("2 2 3\n1 1 2\n2 2 2\n2 1 1\n", "not symmetric, as CG needs: entries (2, 1) and (1, 2)"),
        ("2 2 2\n1 1 1\n2 2 x\n", "a.mtx, line 4"),
    ] {
        with_matrix(text).refuses(SOLVE_FILE, cause);
    }
}

#[test]
fn a_missing_file_is_named() {
    Folder::new().refuses(SOLVE_FILE, "cannot read a.mtx");
    with_matrix(TWO_BY_TWO).refuses(SOLVE_SYSTEM, "cannot read b.mtx");
}

#[test]
fn a_right_hand_side_of_the_wrong_length_is_refused() {
    let cause = "b.mtx: the right-hand side has 3 elements, but the matrix has 2 rows";
    with_system(TWO_BY_TWO, "3 1\n1\n2\n3\n").refuses(SOLVE_SYSTEM, cause);
}

#[test]
fn a_bad_option_is_refused_by_name() {
    let cases: [(&str, &[&str]); 8] = [
        ("--tol", &["0", "-1e-8", "nan", "inf", "small"]),
        ("--poisson", &["0", "-3", "1626", "99999999999999999999"]),
        ("--max-iterations", &["-1"]),
        ("--method", &["lu"]),
        ("--restart", &["0"]),
        ("--preconditioner", &["sor"]),
        ("--degree", &["0"]),
        ("--backend", &["abacus"]),
    ];
    let folder = Folder::new();
    for (option, values) in cases {
        for value in values {
            let cause = format!("invalid value '{value}' for '{option} ");
            folder.refuses(&["solve", "--output", "x.mtx", option, value], &cause);
        }
    }
    folder.refuses(&["solve", "a.mtx", "--poisson", "3"], "cannot be used with");
}

#[test]
fn an_unwritable_output_is_found_before_the_matrix_is_read() {
    for path in ["nowhere/x.mtx", ".", "new/"] {
        let cause = format!("cannot write {path}");
        Folder::new().refuses(&["solve", "missing.mtx", "--output", path], &cause);
    }
}

#[test]
fn a_refusal_leaves_an_earlier_output_as_it_was() {
    let folder = with_matrix("2 2 0\n").with("x.mtx", "earlier");
    folder.refuses(SOLVE_FILE, "zero in 2 rows, of which the first is row 1");
    assert_eq!(folder.read("x.mtx"), "earlier");
}

#[test]
#[cfg_attr(feature = "cuda", ignore = "needs a build without CUDA")]
fn a_backend_that_was_not_built_is_refused_with_its_feature() {
    Folder::new().refuses(&["solve", "--backend", "cuda", "--output", "x.mtx"], "--features cuda");
}

#[test]
#[cfg(target_os = "linux")]
fn a_broken_file_is_refused_at_its_line_within_300_megabytes() {
    let banner = "%%MatrixMarket matrix coordinate real general\n";
    for (text, line) in [
        (String::new(), 1),
        (format!("{banner}2 2 2\n1 1 1\n2 2"), 4),
        (format!("{banner}2 2 1\n3 1 1\n"), 3),
        (format!("{banner}2 2 1\n1 1 one\n"), 3),
        (format!("{banner}4000000000 4000000000 1\n1 1 1\n"), 2),
        (format!("{banner}1000000000 1000000000 4000000000\n1 1 1\n"), 3),
        ("%%MatrixMarket matrix array real general\n60000 60000\n1\n".to_owned(), 3),
    ] {
        let folder = Folder::new().with("a.mtx", &text);
        let capped = folder.limited("-v 300000", &["solve", "a.mtx", "--backend", "serial"]);
        let message = support::Printed::by(capped, 2).stderr;
        assert!(message.contains(&format!("line {line}")), "{text}: {message}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn input_that_is_too_large_for_memory_is_refused() {
    use std::io::Write;

    // A gzip file may be a concatenation of many members, so a file of 100 kB can hold 50 million
    // entries.
    let member = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    let banner = "%%MatrixMarket matrix coordinate complex symmetric\n";
    let entries = "2 1 1 1\n".repeat(50_000);
    let small = [member(&format!("{banner}2 2 50000000\n")), member(&entries).repeat(1000)];
    let folder = Folder::new()
        .with_bytes("small.mtx.gz", &small.concat())
        .with("wide.mtx", &format!("{banner}1000000 1000000 1\n1 1 1 0\n"))
        .with("b.mtx", "%%MatrixMarket matrix coordinate complex general\n1000000 1 0\n")
        .with("x.mtx", "old");
    let before = folder.names();
    for (input, name) in [
        (&["small.mtx.gz"][..], "small.mtx.gz"),
        (&["wide.mtx"], "wide.mtx"),
        (&["--poisson", "2", "--rhs", "b.mtx"], "b.mtx"),
        (&["--poisson", "100"], "Poisson 100"),
    ] {
        let arguments = [&["solve", "--backend", "serial", "--output", "x.mtx"], input].concat();
        let message = support::Printed::by(folder.limited("-d 12000", &arguments), 2).stderr;
        assert!(
            message.contains(name) && message.contains("too large for the memory"),
            "{message}"
        );
        assert_eq!((folder.names(), folder.read("x.mtx")), (before.clone(), "old".to_owned()));
    }
}

#[test]
#[cfg(unix)]
fn a_signal_while_the_output_is_written_leaves_only_the_old_output() {
    use std::os::unix::process::ExitStatusExt;

    // A limit on the size of files raises SIGXFSZ at a repeatable point while the output is being
    // written.
    let folder = Folder::new().with("x.mtx", "old");
    let arguments = ["solve", "--backend", "serial", "--poisson", "8", "--output", "x.mtx"];
    let status = folder.limited("-c 0; ulimit -f 1", &arguments).output().unwrap().status;
    assert_eq!(status.signal(), Some(libc::SIGXFSZ));
    assert_eq!(
        (folder.names(), folder.read("x.mtx")),
        (vec!["x.mtx".to_owned()], "old".to_owned())
    );
}
