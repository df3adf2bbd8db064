//! The program's command line.

use anyhow::{Context, Result, bail};
use granum::BackendName;

use crate::{Application, Size};

/// The help text, which describes the program's arguments and output.
pub const USAGE: &str = "usage: granum-applications BACKEND [small] [once] [ROW]
Prints the name, the median microseconds and the checksum of each row, separated by tabs.
With `once` it runs a single step, and prints the name, the microseconds, those of Serial, and their ratio.";

/// The parsed command line.
#[derive(Debug)]
pub struct Arguments {
    /// The backend that runs the kernels.
    pub backend: BackendName,
    /// The size of the problems.
    pub size: Size,
    /// Whether each row runs only one step, and is compared with `Serial`.
    pub once: bool,
    /// The rows to run: all of them, or the one that the command line names.
    pub rows: Vec<&'static Application>,
}

impl Arguments {
    /// Parses the arguments that follow the program's name.
    ///
    /// # Errors
    ///
    /// Fails if the backend is missing or unknown, a row is unknown, or several rows are named.
    pub fn parse(words: &[String]) -> Result<Self> {
        let (backend, rest) =
            words.split_first().with_context(|| format!("name a backend\n{USAGE}"))?;
        let backend = backend.parse()?;
        let size = if rest.iter().any(|word| word == "small") { Size::Small } else { Size::Full };
        let once = rest.iter().any(|word| word == "once");
        let rows = match rest
            .iter()
            .filter(|word| *word != "small" && *word != "once")
            .collect::<Vec<_>>()[..]
        {
            [] => Application::ALL.iter().collect(),
            [name] => vec![Application::named(name)?],
            [first, second, ..] => {
                bail!("name one row at most, not both {first:?} and {second:?}\n{USAGE}")
            }
        };
        Ok(Self { backend, size, once, rows })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Arguments> {
        Arguments::parse(&line.split_whitespace().map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_backend_alone_runs_every_row_at_full_size() {
        let arguments = parse("cuda").unwrap();
        assert_eq!(arguments.backend, BackendName::Cuda);
        assert_eq!(arguments.size, Size::Full);
        assert_eq!(arguments.rows.len(), 19);
    }

    #[test]
    fn the_size_and_the_row_come_in_either_order() {
        for line in ["threads small ltimes", "threads ltimes small"] {
            let arguments = parse(line).unwrap();
            assert_eq!(arguments.size, Size::Small);
            assert_eq!(arguments.rows.iter().map(|row| row.name).collect::<Vec<_>>(), ["ltimes"]);
        }
    }

    #[test]
    fn a_bad_argument_is_named() {
        for (line, start) in [
            ("", "name a backend\nusage:"),
            ("small", "there is no backend \"small\""),
            ("serial tiny", "there is no row \"tiny\"; the rows are lbm_d3q19, fdtd_2d,"),
            ("serial ltimes fdtd_2d", "name one row at most, not both \"ltimes\" and \"fdtd_2d\""),
        ] {
            let error = parse(line).unwrap_err().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
