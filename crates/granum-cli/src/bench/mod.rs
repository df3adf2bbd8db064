//! `granum bench`: times Granum's operations as a user would call them through the safe API, and
//! checks each result.
//!
//! Each benchmark is called a row, because it prints one row of the output. A row's function
//! returns its median time in microseconds.

mod check;
mod grids;
mod latencies;
pub(crate) mod random;
mod rows;
mod sparse;
mod streams;
mod timing;

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use granum::{BackendName, ExecutionSpace, Visitor};

use self::rows::{Row, Sizes};
use crate::backend::BackendChoice;
use crate::console::{self, Reader};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    backend: BackendChoice,

    /// Use smaller sizes, which suit a CPU
    #[arg(long)]
    small: bool,

    /// Run only these benchmarks, separated by spaces or commas
    #[arg(long, value_name = "ROW", value_enum, num_args = 1.., value_delimiter = ',')]
    only: Vec<Row>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let backend = arguments.backend.resolve();
    backend.visit(Bench { arguments, backend })?
}

struct Bench<'a> {
    arguments: &'a Arguments,
    backend: BackendName,
}

impl Visitor for Bench<'_> {
    type Output = Result<()>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> Result<()> {
        let Arguments { backend: choice, small, only } = self.arguments;
        let backend = choice.describe(self.backend, &exec.device().name);
        console::note(format_args!("median microseconds on {backend}"));

        let sizes = if *small { &Sizes::SMALL } else { &Sizes::FULL };
        let wanted = |row: &&Row| only.is_empty() || only.contains(row);
        for row in Row::value_variants().iter().filter(wanted) {
            let microseconds = row.measure(&exec, sizes).with_context(|| format!("row {row}"))?;
            if console::print(format_args!("{row}\t{microseconds:.2}"))? == Reader::Gone {
                break;
            }
        }
        Ok(())
    }
}
