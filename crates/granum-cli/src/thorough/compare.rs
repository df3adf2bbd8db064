//! Compares a backend's results with the expected values, and describes any difference.

use std::fmt::{Debug, Display};

use anyhow::{Result, bail, ensure};

/// The number of wrong elements that a failure's message lists.
const EXAMPLES: usize = 3;

pub(super) fn value<T: PartialEq + Debug>(what: impl Display, found: T, expected: T) -> Result<()> {
    ensure!(found == expected, "{what} is {found:?}, not {expected:?}");
    Ok(())
}

/// Compares each element of `found` with what `expected` returns for its index.
pub(super) fn elements<T: PartialEq + Debug>(
    what: impl Display,
    found: &[T],
    expected: impl Fn(usize) -> T,
) -> Result<()> {
    let wrong = || (0..found.len()).filter(|&index| found[index] != expected(index));
    let example =
        |index: usize| format!("at {index} is {:?}, not {:?}", found[index], expected(index));
    let examples: Vec<_> = wrong().take(EXAMPLES).map(example).collect();
    if !examples.is_empty() {
        let count = wrong().count();
        bail!("{what}: {count} of {} elements differ; {}", found.len(), examples.join("; "));
    }
    Ok(())
}

/// The results of `N` expressions for each pair of inputs. `found` holds a backend's results, and
/// `plain` computes the expected ones in plain Rust.
pub(super) struct Table<'a, A, R, const N: usize> {
    pub(super) expressions: [&'static str; N],
    pub(super) inputs: &'a [[A; 2]],
    pub(super) found: Vec<[R; N]>,
    pub(super) plain: fn([A; 2]) -> [R; N],
}

impl<A: Copy + Debug, R: Copy + Debug, const N: usize> Table<'_, A, R, N> {
    /// Compares the results by calling `agree` with the expression's text, the value found and the
    /// value expected. The error has one line for each expression that has a wrong result.
    pub(super) fn judge(&self, agree: fn(&str, R, R) -> bool) -> Result<()> {
        let expected: Vec<_> = self.inputs.iter().copied().map(self.plain).collect();
        let line = |(column, expression): (usize, &&str)| {
            let results = |row: usize| (self.found[row][column], expected[row][column]);
            let mut wrong = (0..expected.len()).filter(|&row| {
                let (found, expected) = results(row);
                !agree(expression, found, expected)
            });
            let first = wrong.next()?;
            let [a, b] = self.inputs[first];
            let (found, right) = results(first);
            Some(format!(
                "`{expression}` is {found:?}, not {right:?}, for a = {a:?} and b = {b:?} ({} of {} inputs differ)",
                1 + wrong.count(),
                expected.len()
            ))
        };
        let lines: Vec<_> = self.expressions.iter().enumerate().filter_map(line).collect();
        ensure!(lines.is_empty(), "{}", lines.join("\n"));
        Ok(())
    }
}
