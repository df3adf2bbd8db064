//! Tests of `granum info`, `granum check` and `granum bench`, and of the behaviour that all
//! commands share.

mod support;

use granum::BackendName;
use support::Folder;

#[test]
fn info_gives_each_backend_its_devices_or_a_reason() {
    let folder = Folder::new();
    let text = folder.run(0, &["info"]).stdout;
    let json = folder.run(0, &["info", "--json"]).json();
    for (index, name) in BackendName::ALL.iter().enumerate() {
        let backend = &json["backends"][index];
        assert_eq!(backend["name"], name.as_str());
        let available = backend["available"] == true;
        assert_eq!(backend["devices"][0].is_object(), available, "{backend}");
        assert_eq!(backend["reason"].is_null(), available, "{backend}");
        assert!(text.contains(&format!("\n{name}: ")), "{text}");
    }
}

#[test]
fn check_copies_between_each_two_backends() {
    let printed = Folder::new().run(0, &["check", "serial", "threads"]).stdout;
    assert_eq!(
        printed,
        "serial to serial: ok\nserial to threads: ok\nthreads to serial: ok\nthreads to threads: ok\n"
    );
}

#[test]
fn the_thorough_check_reports_each_row_and_nothing_private() {
    let folder = Folder::new();
    let mut command = folder.command(&["check", "--thorough", "--json", "threads"]);
    command.env("GRANUM_CACHE_DIR", "/home/someone").env("GRANUM_TUNE", "off");
    let printed = support::Printed::by(command, 0);
    let report = printed.json();
    assert_eq!(report["architecture"], std::env::consts::ARCH);
    assert_eq!(report["settings"]["GRANUM_TUNE"], "off");
    assert_eq!(report["settings"]["GRANUM_CACHE_DIR"], "(set)");
    assert!(!(printed.stdout + &printed.stderr).contains("someone"));
    let checks = report["backends"][0]["checks"].as_array().unwrap();
    assert!(checks.len() > 30 && report["passed"] == checks.len(), "{report}");
    assert_eq!(printed.stderr.matches(" ok ").count(), checks.len(), "{}", printed.stderr);
}

#[test]
fn a_failed_row_of_the_thorough_check_gives_its_cause_and_status_1() {
    let folder = Folder::new();
    let mut command = folder.command(&["check", "--thorough", "serial"]);
    // This invalid value makes every recording of a graph fail.
    command.env("GRANUM_FUSE", "perhaps");
    let text = support::Printed::by(command, 1).stdout;
    let (before, after) = text.split_once("FAILED").unwrap();
    assert!(before.trim_end().ends_with("graphs"), "{text}");
    assert!(after.contains("must be on or off") && after.contains(" ok "), "{text}");
}

#[test]
#[cfg(all(feature = "hip", feature = "omptarget", feature = "sycl"))]
#[ignore = "needs their runtimes"]
fn one_program_copies_between_three_runtimes() {
    let printed = Folder::new().run(0, &["check", "sycl", "omptarget", "hip"]).stdout;
    assert!(printed.contains("sycl to omptarget: ok") && printed.lines().count() == 9, "{printed}");
}

#[test]
fn bench_prints_the_chosen_rows_once_in_the_order_of_the_suite() {
    let arguments =
        ["bench", "--backend", "serial", "--small", "--only", "alloc_8k,spmv_small", "alloc_8k"];
    let printed = Folder::new().run(0, &arguments);
    let rows: Vec<_> = printed.stdout.lines().map(|line| line.split_once('\t').unwrap()).collect();
    assert_eq!(rows.iter().map(|row| row.0).collect::<Vec<_>>(), ["spmv_small", "alloc_8k"]);
    assert!(rows.iter().all(|row| row.1.parse::<f64>().unwrap() > 0.0), "{rows:?}");
}

#[test]
fn an_unknown_row_is_refused_with_the_list() {
    Folder::new().refuses(&["bench", "--only", "fft"], "triad, dot, scan");
}

#[test]
fn a_closed_pipe_changes_no_exit_status() {
    let cases: [(&[&str], i32); 5] = [
        (&["info"], 0),
        (&["bench", "--backend", "serial", "--only", "alloc_8k"], 0),
        (&["solve", "--backend", "serial", "--poisson", "3"], 0),
        (&["solve", "--backend", "serial", "--poisson", "3", "--max-iterations", "1"], 1),
        (&["solve", "missing.mtx"], 2),
    ];
    let folder = Folder::new();
    for (arguments, expected) in cases {
        let (_, pipe) = std::io::pipe().unwrap();
        let mut command = folder.command(arguments);
        let status = command.stdout(pipe.try_clone().unwrap()).stderr(pipe).status().unwrap();
        assert_eq!(status.code(), Some(expected), "{arguments:?}");
    }
}
