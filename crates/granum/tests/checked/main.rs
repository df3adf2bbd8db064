//! Bugs that `Checked` must find on its first run, and similar correct programs that it must
//! accept.

mod bodies;
mod callees;
mod non_finite;
mod overflows;
mod races;
mod selection;
mod teams;
mod uninitialized;

use std::path::Path;

use granum::prelude::*;
use granum::{Checked, Checks, Finding};

/// Returns an instance with the default checks, ignoring `GRANUM_CHECKS`.
fn checked() -> Checked {
    Checked::new().unwrap().with_checks(Checks::DEFAULT)
}

/// Asserts that a launch failed with a finding of `check`, and returns the finding with the error's
/// full message.
#[track_caller]
fn found<T>(launched: Result<T>, check: Checks) -> Found {
    match launched {
        Err(ref error @ Error::Finding { ref finding, .. }) if finding.check == check => {
            Found { finding: (**finding).clone(), message: error.to_string() }
        }
        Err(other) => panic!("expected a finding of {check:?}, but got: {other}"),
        Ok(_) => panic!("expected a finding of {check:?}, but the launch passed"),
    }
}

struct Found {
    finding: Finding,
    message: String,
}

impl Found {
    #[track_caller]
    fn at(self, view: &str, index: &[i128]) -> Self {
        assert_eq!(
            (self.finding.view.as_deref(), &self.finding.index[..]),
            (Some(view), index),
            "{}",
            self.message
        );
        self
    }

    /// Asserts which accesses take part in the finding. Each is given by the index of its work item
    /// and by some text from its source line.
    #[track_caller]
    fn by(self, expected: &[(&[i128], &str)]) -> Self {
        assert_eq!(self.finding.participants.len(), expected.len(), "{}", self.message);
        for (participant, (item, text)) in self.finding.participants.iter().zip(expected) {
            let (file, number) = participant.line.expect("it has a line");
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
            let source = std::fs::read_to_string(path).unwrap();
            let line = source.lines().nth(number as usize - 1).unwrap();
            assert!(participant.item == *item && line.contains(text), "{}\n{line}", self.message);
            assert!(self.message.contains(&format!("{file}:{number}")), "{}", self.message);
        }
        self
    }

    #[track_caller]
    fn saying(self, text: &str) -> Self {
        assert!(self.message.contains(text), "{}", self.message);
        self
    }
}
