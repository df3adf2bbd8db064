//! Runs test binaries, and parses the output of libtest, which is Rust's test harness.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use xshell::Cmd;

/// The result of running one or more test binaries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) passed: usize,
    pub(crate) failed: usize,
    /// Whether the exit status was zero. A crash or a failed build shows only in this field, and
    /// not in the counts.
    pub(crate) exited_cleanly: bool,
}

/// Runs a test command, and shows its output as it arrives.
pub(crate) fn run(command: Cmd<'_>) -> Result<Outcome> {
    let mut child =
        Command::from(command).stdout(Stdio::piped()).spawn().context("cannot start the tests")?;
    let pipe = child.stdout.take().context("the tests have no output")?;
    let mut reader = BufReader::new(pipe);
    let mut output = Vec::new();
    // The output is copied in chunks instead of whole lines, so that the name of a test that hangs
    // is visible.
    while let chunk @ [_, ..] = reader.fill_buf()? {
        io::stdout().write_all(chunk)?;
        io::stdout().flush()?;
        output.extend_from_slice(chunk);
        let length = chunk.len();
        reader.consume(length);
    }
    let (passed, failed) = counts(&String::from_utf8_lossy(&output));
    Ok(Outcome { passed, failed, exited_cleanly: child.wait()?.success() })
}

/// Returns the names of the tests that start with `prefix`, given the output of `--list`.
///
/// The harness's own filters match anywhere in a name, so its filter `threads::` would also select
/// `serial::threads::x`.
pub(crate) fn names<'a>(listing: &'a str, prefix: &str) -> Vec<&'a str> {
    listing
        .lines()
        .filter_map(|line| line.strip_suffix(": test"))
        .filter(|name| name.starts_with(prefix))
        .collect()
}

/// Returns the numbers of passed and of failed tests, summed over the `test result:` line of each
/// binary.
fn counts(output: &str) -> (usize, usize) {
    output
        .lines()
        .filter_map(closing_line)
        .fold((0, 0), |sum, line| (sum.0 + line.0, sum.1 + line.1))
}

fn closing_line(line: &str) -> Option<(usize, usize)> {
    let (_verdict, rest) = line.strip_prefix("test result: ")?.split_once(". ")?;
    let (passed, rest) = rest.split_once(" passed; ")?;
    let (failed, _) = rest.split_once(" failed;")?;
    Some((passed.parse().ok()?, failed.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_add_up_over_binaries() {
        let output = "test a::b ... ok\n\
            test result: ok. 12 passed; 0 failed; 3 ignored; 0 measured; 7 filtered out; finished in 0.10s\n\
            test result: FAILED. 5 passed; 2 failed; 0 ignored; 0 measured; 0 filtered out; finished in 1.00s\n";
        assert_eq!(counts(output), (17, 2));
    }

    #[test]
    fn a_run_that_never_closes_counts_nothing() {
        assert_eq!(counts("running 2 tests\ntest result::a ... ok\n"), (0, 0));
    }

    #[test]
    fn a_prefix_matches_only_at_the_start_of_a_name() {
        let listing = "cuda::views::fills: test\n\
            cuda_stand_in::views::fills: test\n\
            serial::cuda::is_absent: test\n\
            cuda::views::speed: benchmark\n\n\
            3 tests, 1 benchmark\n";
        assert_eq!(names(listing, "cuda::"), ["cuda::views::fills"]);
        assert!(names(listing, "threads::").is_empty());
    }
}
