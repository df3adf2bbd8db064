//! Tests settings, profiles and Kokkos Tools libraries. A process reads these only once, so each
//! test runs in a child process.

#![cfg(unix)]

use std::env;
use std::path::Path;
use std::process::Command;

use granum::prelude::*;
use granum::{ScopeGuard, Settings, tools};

const CHILD: &str = "GRANUM_TEST_CHILD";

/// Runs the test `name` again in a child process with these environment variables, and returns the
/// child's standard output and standard error. In the child, this runs `program` and returns
/// `None`.
fn in_a_process(
    name: &str,
    variables: &[(&str, &str)],
    program: fn() -> Result<()>,
) -> Option<(String, String)> {
    if env::var_os(CHILD).is_some() {
        program().unwrap();
        return None;
    }
    let mut command = Command::new(env::current_exe().unwrap());
    let output = command
        .args(["--exact", name, "--nocapture", "--quiet"])
        .env(CHILD, "1")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [out, error] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success() && out.contains("1 passed"), "{out}{error}");
    Some((out, error))
}

#[test]
fn a_c_tool_gets_every_call_in_order() {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("liblog.so");
    if env::var_os(CHILD).is_none() {
        let flags = [
            "-shared",
            "-fPIC",
            "-std=c11",
            "-Wall",
            "-Wextra",
            "-Werror",
            "tests/tool/log.c",
            "-o",
        ];
        assert!(Command::new("cc").args(flags).arg(&library).status().unwrap().success());
    }
    let libraries = format!("{};never-opened.so", library.display());
    let variables = [("KOKKOS_TOOLS_LIBS", &*libraries), ("KOKKOS_TOOLS_ARGS", "-v last")];
    let Some((out, _)) = in_a_process("a_c_tool_gets_every_call_in_order", &variables, || {
        let exec = Threads::new()?;
        let _region = tools::Region::new("solve")?;
        let section = tools::Section::new("setup")?;
        section.start();
        let mut x = exec.view_from_slice("x \"%s\"", &[1.0, 2.0])?;
        section.stop();
        exec.parallel_for("scale", 0..2, kernel!(|i| x[i] *= 2.0))?;
        Serial::new()?.parallel_reduce("sum", 0..2, Sum, kernel!(|i| x[i]))?;
        exec.fence("done")?;
        tools::mark("a\0b")
    }) else {
        return;
    };
    let calls: Vec<_> = out.lines().filter_map(|line| Some(line.split_once("tool: ")?.1)).collect();
    let expected = [
        "init 0 20240906 0 1",
        "settings 1 1",
        "actions 1 1",
        "arguments 3 last",
        concat!("metadata Granum Version=", env!("CARGO_PKG_VERSION")),
        "push solve",
        "section setup",
        "start 77",
        "allocate Host x \"%s\" 1 16",
        "copy Host x \"%s\" Host x \"%s\" 1 16",
        "end copy",
        "stop 77",
        "begin parallel_for scale 0x6000001",
        "end parallel_for 0",
        "begin parallel_reduce sum 0x1",
        "end parallel_reduce 1",
        "begin fence done 0x6000001",
        "end fence 2",
        "event a\\0b",
        "deallocate Host x \"%s\" 1 16",
        "destroy 77",
        "pop",
        "finalize",
    ];
    assert_eq!(calls, expected);
}

#[test]
fn a_tool_that_fails_to_load_is_reported() {
    let variables = [("KOKKOS_TOOLS_LIBS", "/no/such/tool.so")];
    let program = || Threads::new()?.fence("it goes on");
    if let Some((_, error)) =
        in_a_process("a_tool_that_fails_to_load_is_reported", &variables, program)
    {
        assert!(
            error.contains(r#"granum: the tool "/no/such/tool.so" is not loaded: "#),
            "{error}"
        );
    }
}

#[test]
fn a_scope_guard_takes_flags_over_variables_and_reports_leaks() {
    let variables = [("KOKKOS_NUM_THREADS", "5"), ("KOKKOS_PRINT_CONFIGURATION", "Yes")];
    let Some((out, error)) = in_a_process(
        "a_scope_guard_takes_flags_over_variables_and_reports_leaks",
        &variables,
        || {
            assert_eq!((Threads::devices()?[0].concurrency, granum::is_initialized()), (5, false));
            let guard = ScopeGuard::new(Settings::from_args(&mut vec![
                "--kokkos-num-threads=3".to_owned(),
            ])?)?;
            std::mem::forget(Threads::new()?.new_view::<u8, 1>("leak", 7)?);
            drop(guard);
            assert!(granum::is_finalized());
            Ok(())
        },
    ) else {
        return;
    };
    assert!(
        out.contains("Threads, instance 1, on device 0: host processor")
            && out.contains("concurrency 3"),
        "{out}"
    );
    assert!(
        error.contains(r#"warning: still allocated at finalize: "leak", 7 bytes in Host"#),
        "{error}"
    );
}

#[test]
fn a_bad_variable_is_an_error_of_the_first_use() {
    in_a_process(
        "a_bad_variable_is_an_error_of_the_first_use",
        &[("KOKKOS_DEVICE_ID", "first")],
        || {
            assert_eq!(
                Serial::new().unwrap_err().to_string(),
                r#"KOKKOS_DEVICE_ID is "first", but must be a number from 0 up"#
            );
            Ok(())
        },
    );
}

const AWKWARD: &str = "a \"b\"\n*/\0";

fn profiled() -> Result<()> {
    let exec = Serial::new()?;
    std::mem::forget(tools::Region::new("run")?);
    let mut x = exec.view_from_slice("x", &[1.0; 100])?;
    drop(exec.new_view::<u8, 1>("brief", 200)?);
    for _ in 0..3 {
        let _step = tools::Region::new("step")?;
        exec.parallel_for(AWKWARD, 0..100, kernel!(|i| x[i] *= 2.0))?;
    }
    Ok(())
}

#[test]
fn a_summary_counts_kernels_regions_transfers_and_memory() {
    let name = "a_summary_counts_kernels_regions_transfers_and_memory";
    let Some((_, text)) = in_a_process(name, &[("GRANUM_PROFILE", "summary")], profiled) else {
        return;
    };
    let calls = |row: &str| {
        let line = text.lines().find(|line| line.contains(row));
        line.unwrap_or_else(|| panic!("no {row} in {text}")).split_whitespace().nth(2).unwrap()
    };
    assert_eq!(calls(r#""a \"b\"\n*/\0" on Serial"#), "3");
    assert_eq!(calls(r#""step" in "run""#), "3");
    assert_eq!(calls(r#"  "run""#), "1");
    assert_eq!(calls("Host to Host: 800 bytes"), "1");
    assert!(text.contains(r#" 1000 bytes in Host, reached by "brief""#), "{text}");
}

#[test]
fn a_trace_is_json_whose_spans_nest() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/trace.json");
    if in_a_process("a_trace_is_json_whose_spans_nest", &[("GRANUM_PROFILE", path)], profiled)
        .is_none()
    {
        return;
    }
    let events: Vec<serde_json::Value> =
        serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    let spans = |name| -> Vec<_> {
        let times = named(name).map(|event| ["ts", "dur"].map(|key| event[key].as_f64().unwrap()));
        times.map(|[start, length]| start..start + length).collect()
    };
    let kernels = spans(AWKWARD);
    let steps = spans("step");
    assert_eq!((kernels.len(), steps.len(), spans("run").len()), (3, 3, 1));
    for (kernel, step) in kernels.iter().zip(steps) {
        assert!(step.start <= kernel.start && kernel.end <= step.end);
    }
    assert!(named("Host").map(|event| &event["args"]["bytes"]).eq(&[800, 1000, 800, 0]));
}

#[test]
fn a_profile_that_cannot_be_made_is_an_error_of_the_first_use() {
    for (value, message) in [
        ("yes", r#"GRANUM_PROFILE is "yes", but must be summary, the name of a .json file"#),
        ("/no/such/folder/t.json", r#"creating "/no/such/folder/t.json" failed: No such file"#),
    ] {
        let name = "a_profile_that_cannot_be_made_is_an_error_of_the_first_use";
        let program = || {
            eprintln!("{}", Serial::new().unwrap_err());
            Ok(())
        };
        let Some((_, error)) = in_a_process(name, &[("GRANUM_PROFILE", value)], program) else {
            return;
        };
        assert!(error.contains(message), "{error}");
    }
}
