//! Tests that when the program ends, Granum prints the faults that nothing has waited for, and the
//! pending output of `println!` in kernels.

use std::{env, process, thread};

use granum::prelude::*;

use super::shifted;
use crate::harness::{Case, this_program};
use crate::support::is_host;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    // On the host, the launch itself returns the fault, so no fault is ever pending.
    let cases =
        if is_host::<E>() { vec![] } else { cases![[E]: what_nobody_waited_for_is_printed] };
    cases.into_iter().map(Case::isolated).collect()
}

/// The variable that tells a child process of the test how to end.
const ENDING: &str = "GRANUM_TEST_ENDING";

fn what_nobody_waited_for_is_printed<E: ExecutionSpace>(exec: &E) -> Result<()> {
    if let Ok(ending) = env::var(ENDING) {
        // This is a new instance because the harness fences `exec`, which would collect the faults.
        return fail_and_end(&exec.new_instance()?, &ending);
    }
    for ending in ["return", "exit", "finalize"] {
        let mut command = this_program().unwrap();
        let output = command.args(env::args().skip(1)).env(ENDING, ending).output().unwrap();
        let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success(), "{ending}: {}\n{out}{err}", output.status);
        let count = |label: &str| {
            let start =
                format!("granum: nothing waited for this error: kernel {label:?} read \"x\"");
            err.lines()
                .filter(|line| line.starts_with(&start) && line.ends_with(" in item 2"))
                .count()
        };
        // `finalize` returns the calling thread's fault, so that fault is not printed.
        assert_eq!(
            [count("mine"), count("other")],
            [usize::from(ending != "finalize"), 1],
            "{ending}: {err}"
        );
        assert_eq!(out.matches("the last words of item 0\n").count(), 1, "{ending}: {out}");
    }
    Ok(())
}

fn fail_and_end<E: ExecutionSpace>(exec: &E, ending: &str) -> Result<()> {
    let x = exec.new_view("x", 3)?;
    let mut y = exec.new_view("y", 3)?;
    let mut z = exec.new_view("z", 3)?;
    thread::scope(|scope| scope.spawn(|| shifted(exec, "other", &mut z, &x, 1)).join().unwrap())?;
    shifted(exec, "mine", &mut y, &x, 1)?;
    exec.parallel_for("print", 0..1, kernel!(|i| println!("the last words of item {i}")))?;
    match ending {
        "exit" => process::exit(0),
        "finalize" => {
            let finalized = granum::finalize();
            assert!(
                matches!(finalized, Err(Error::OutOfBounds { kernel, .. }) if kernel == "mine")
            );
        }
        _ => {}
    }
    Ok(())
}
