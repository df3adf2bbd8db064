//! Parses the environment variable `GRANUM_TUNE`.

use std::env;

use crate::RuntimeError;

const VARIABLE: &str = "GRANUM_TUNE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// Every launch runs the cost model's schedule.
    Off,
    /// Candidates are compiled in the background, and are tried within a time budget.
    On,
    /// Each launch is a trial until the search ends, and waits for its candidate to be compiled.
    Eager,
    /// Each kernel gets a random schedule from this seed, for tests.
    Random(u64),
}

impl Mode {
    pub(super) fn from_environment() -> Result<Self, RuntimeError> {
        let value = env::var_os(VARIABLE).unwrap_or_default();
        Self::parse(&value.to_string_lossy()).ok_or_else(|| {
            RuntimeError::new(format_args!(
                "{VARIABLE} is {value:?}, but must be on, off, eager, random or random:SEED"
            ))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "" | "on" => Some(Self::On),
            "off" => Some(Self::Off),
            "eager" => Some(Self::Eager),
            "random" => Some(Self::Random(0)),
            other => other.strip_prefix("random:")?.parse().ok().map(Self::Random),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Mode;

    #[test]
    fn only_the_documented_words_are_modes() {
        let modes = ["", " OFF\r", "Eager", "random:7", "random:", "0"].map(Mode::parse);
        let expected = [Mode::On, Mode::Off, Mode::Eager, Mode::Random(7)].map(Some);
        assert_eq!(modes[..4], expected);
        assert_eq!(modes[4..], [None, None]);
    }
}
