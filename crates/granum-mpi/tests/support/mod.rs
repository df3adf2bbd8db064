//! Runs a test on several ranks, by starting the test binary again under `mpirun`.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::process::Command;
use std::{env, thread};

/// The environment variable that is set in the ranks that a test has started.
const IS_RANK: &str = "GRANUM_TEST_IS_RANK";

/// Returns an `mpirun` command that starts `ranks` ranks on this machine, even if it has fewer
/// processors. The command terminates a job that hangs.
pub(crate) fn mpirun(ranks: usize) -> Command {
    let mut command = Command::new(env::var_os("MPIRUN").unwrap_or("mpirun".into()));
    command.args([
        "--allow-run-as-root",
        "--oversubscribe",
        "--bind-to",
        "none",
        "--timeout",
        "400",
    ]);
    command.args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]);
    command.args(["--mca", "mpi_yield_when_idle", "1", "-np", &ranks.to_string()]);
    command.env("KOKKOS_NUM_THREADS", "2");
    command
}

/// Whether this process is one of the ranks that a test has started.
pub(crate) fn is_rank() -> bool {
    env::var_os(IS_RANK).is_some()
}

/// Restarts the calling test under `mpirun`, once for each number of ranks in `counts`. Each rank
/// runs `body`.
pub(crate) fn on_ranks(counts: &[usize], variables: &[(&str, &str)], body: impl FnOnce()) {
    if is_rank() {
        return body();
    }
    let name = thread::current().name().unwrap().to_owned();
    for &ranks in counts {
        let mut command = mpirun(ranks);
        command.arg(env::current_exe().unwrap()).args([
            "--exact",
            &name,
            "--include-ignored",
            "--nocapture",
        ]);
        let output = command.env(IS_RANK, "1").envs(variables.iter().copied()).output().unwrap();
        let text =
            String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
        let passed = text.matches(" 1 passed").count();
        assert!(output.status.success() && passed == ranks, "on {ranks} ranks:\n{text}");
    }
}
