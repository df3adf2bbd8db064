//! The tables for multigrid, sparse products and reassembly, from the output of
//! `tests/peers/compare_solvers.sh`.

use std::fmt::Write;

use anyhow::Result;

use super::results::Results;
use super::tables::figure;

const GRANUM: &str = "granum";
const PEERS: [(&str, &str); 4] = [
    ("gamg", "GAMG"),
    ("gamg-threshold", "GAMG, with a threshold of 0.01"),
    ("boomeramg", "BoomerAMG"),
    ("boomeramg-hmis", "BoomerAMG, with HMIS and ext+i"),
];

/// Returns the names of the problems for which `program` has a row that ends in `suffix`.
fn problems<'a>(results: &'a Results, program: &str, suffix: &str) -> Vec<&'a str> {
    results.rows(&[program]).into_iter().filter_map(|row| row.strip_suffix(suffix)).collect()
}

/// Returns the table of iteration counts for the problems that are not timed, with PyAMG's count
/// where there is one.
pub(super) fn iterations(results: &Results) -> Result<String> {
    let mut table = String::from(
        "| Problem | Iterations | Operator complexity | PyAMG's iterations |\n|---|---|---|---|\n",
    );
    let timed = problems(results, GRANUM, "/setup");
    for name in
        problems(results, GRANUM, "/iterations").into_iter().filter(|name| !timed.contains(name))
    {
        let get = |program, field| results.get(program, &format!("{name}/{field}"));
        let peer = get("pyamg", "iterations").map_or(String::new(), |count| count.to_string());
        writeln!(
            table,
            "| `{name}` | {} | {:.2} | {peer} |",
            get(GRANUM, "iterations")?,
            get(GRANUM, "complexity")?
        )?;
    }
    Ok(table)
}

/// Returns the table of the times in seconds on one core, for Granum and for the solvers that run
/// through PETSc.
pub(super) fn times(results: &Results) -> Result<String> {
    let mut table = String::from(
        "| Problem | Solver | Iterations | Setup | Solve | Both ÷ Granum's |\n|---|---|---|---|---|---|\n",
    );
    let mut updates = Vec::new();
    for name in problems(results, GRANUM, "/setup") {
        let get = |program, field| results.get(program, &format!("{name}/{field}"));
        let ours = get(GRANUM, "setup")? + get(GRANUM, "solve")?;
        for (program, title) in [(GRANUM, "Granum")].into_iter().chain(PEERS) {
            let count = get(program, "iterations")?;
            let setup = get(program, "setup")?;
            let solve = get(program, "solve")?;
            let ratio = (setup + solve) / ours;
            writeln!(
                table,
                "| `{name}` | {title} | {count} | {setup:.2} | {solve:.2} | {ratio:.2} |"
            )?;
        }
        updates.push(format!("{:.2} s on `{name}`", get(GRANUM, "update")?));
    }
    writeln!(table, "\nGranum's `update` for new values takes {}.", updates.join(", and "))?;
    Ok(table)
}

/// Returns the table for `granum solve --poisson N --preconditioner amg`.
pub(super) fn poisson(results: &Results) -> Result<String> {
    let mut table = String::from(
        "| N | Iterations | Setup | Solve | Both | Whole process | Peak memory ÷ the matrix's |\n|---|---|---|---|---|---|---|\n",
    );
    for name in problems(results, GRANUM, "/process") {
        let get = |field| results.get(GRANUM, &format!("{name}/{field}"));
        let side = name.trim_start_matches("poisson/");
        let count = get("iterations")?;
        let setup = get("setup_seconds")?;
        let solve = get("seconds")?;
        let process = get("process")?;
        // Each entry has an 8-byte value and a 4-byte column, and each row has a 4-byte offset.
        let memory = get("peak_bytes")? / (12.0 * get("entries")? + 4.0 * get("rows")?);
        let both = setup + solve;
        writeln!(
            table,
            "| {side} | {count} | {setup:.2} | {solve:.2} | {both:.2} | {process:.2} | {memory:.2} |"
        )?;
    }
    Ok(table)
}

/// Returns the table that compares reassembly with its element kernel alone, on each machine.
pub(super) fn reassembly(machines: &[(&str, &Results)]) -> Result<String> {
    let mut table = String::from(
        "| Machine | Element kernel | By colour | Ratio | With atomics, in one launch | Ratio |\n|---|---|---|---|---|---|\n",
    );
    for (machine, results) in machines {
        let get = |row| results.get(GRANUM, &format!("reassembly/{row}"));
        let kernel = get("element_kernel")?;
        write!(table, "| {machine} | {} |", figure(kernel))?;
        for time in [get("by_colour")?, get("with_atomics")?] {
            write!(table, " {} | {:.2} |", figure(time), time / kernel)?;
        }
        table.push('\n');
    }
    Ok(table)
}
