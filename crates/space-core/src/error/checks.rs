//! The checks that the execution space `Checked` makes, and the findings that it reports.

use std::fmt;
use std::ops::BitOr;

use super::{Error, Result};

/// A set of the checks that the execution space `Checked` makes. Sets are joined with `|`.
///
/// ```
/// # use space_core::Checks;
/// let checks = (Checks::DEFAULT | Checks::NON_FINITE).without(Checks::OVERFLOW);
/// assert!(checks.contains(Checks::RACES) && !checks.contains(Checks::OVERFLOW));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Checks(u8);

impl Checks {
    /// No checks, apart from the bounds checks and assertions that every backend has.
    pub const NONE: Self = Self(0);
    /// Data races on Views in shared mode and on scratch.
    pub const RACES: Self = Self(1);
    /// Reads of device memory that nothing has written.
    pub const UNINITIALIZED: Self = Self(1 << 1);
    /// Integer overflows at which a debug build of Rust would panic.
    pub const OVERFLOW: Self = Self(1 << 2);
    /// Differences between the results of a kernel's native body, which the host runs, and those of
    /// its tracing body, which a device runs.
    pub const NATIVE: Self = Self(1 << 3);
    /// A NaN or an infinity that a kernel computes from finite numbers and then writes.
    pub const NON_FINITE: Self = Self(1 << 4);
    /// Results that Granum's optimiser changes, which would be a bug in Granum.
    pub const OPTIMISER: Self = Self(1 << 5);
    /// `RACES`, `UNINITIALIZED`, `OVERFLOW` and `NATIVE`.
    pub const DEFAULT: Self =
        Self(Self::RACES.0 | Self::UNINITIALIZED.0 | Self::OVERFLOW.0 | Self::NATIVE.0);

    const NAMES: [(&str, Self); 6] = [
        ("races", Self::RACES),
        ("uninitialized", Self::UNINITIALIZED),
        ("overflow", Self::OVERFLOW),
        ("native", Self::NATIVE),
        ("non-finite", Self::NON_FINITE),
        ("optimiser", Self::OPTIMISER),
    ];

    /// Returns whether this set has every check of `other`.
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Returns this set without the checks of `other`.
    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Returns the default checks, with the changes that `GRANUM_CHECKS` requests.
    #[doc(hidden)]
    pub fn from_environment() -> Result<Self> {
        const VARIABLE: &str = "GRANUM_CHECKS";
        let value = std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
        Self::DEFAULT.changed(&value).ok_or_else(|| Error::Setting {
            name: VARIABLE.to_owned(),
            value,
            expected: "a list, separated by commas, of races, uninitialized, overflow, native, \
                       non-finite and optimiser, each of which may follow `no-`",
        })
    }

    /// Adds each check that the list names, and removes each whose name follows `no-`.
    fn changed(self, list: &str) -> Option<Self> {
        let list = list.to_ascii_lowercase();
        let mut words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
        words.try_fold(self, |checks, word| {
            let name = word.strip_prefix("no-").unwrap_or(word);
            let (_, check) = Self::NAMES.into_iter().find(|(known, _)| *known == name)?;
            Some(if name == word { checks | check } else { checks.without(check) })
        })
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl BitOr for Checks {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl fmt::Debug for Checks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let present = Self::NAMES.iter().filter(|(_, check)| self.contains(*check));
        formatter.debug_set().entries(present.map(|(name, _)| name)).finish()
    }
}

/// A bug that the execution space `Checked` has found. It is displayed as the text that follows the
/// kernel's name in [`Error::Finding`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The single check that found the bug.
    pub check: Checks,
    /// The label of the kernel, or `None` if the bug is in a copy.
    pub kernel: Option<String>,
    /// The label of the View, if the bug concerns one.
    pub view: Option<String>,
    /// The index of the element in that View.
    pub index: Vec<i128>,
    /// The operations that took part. For a race they are the two accesses. For a NaN they are the
    /// operation that produced it, and then the write.
    pub participants: Vec<Participant>,
    description: String,
}

impl Finding {
    #[doc(hidden)]
    pub fn new(check: Checks, description: String) -> Self {
        let participants = Vec::new();
        Self { check, kernel: None, view: None, index: Vec::new(), participants, description }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.description)
    }
}

/// A work item or a team's thread that took part in a [`Finding`], with its source line.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Participant {
    /// The index of the item, or the league rank of the team.
    pub item: Vec<i128>,
    /// The rank of the thread in its team.
    pub thread: Option<usize>,
    /// The lane within that thread, if the thread has several lanes.
    pub lane: Option<usize>,
    /// The file and the number of the line, if they are known.
    pub line: Option<(&'static str, u32)>,
}

#[cfg(test)]
mod tests {
    use super::Checks;

    #[test]
    fn a_list_adds_and_removes_checks() {
        let changed = |list| Checks::DEFAULT.changed(list);
        assert_eq!(changed(""), Some(Checks::DEFAULT));
        let expected = (Checks::DEFAULT | Checks::NON_FINITE).without(Checks::RACES);
        assert_eq!(changed(" Non-Finite, no-races,"), Some(expected));
        assert_eq!(changed("races,nan"), None);
        assert_eq!(changed("no-"), None);
    }
}
