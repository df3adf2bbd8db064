//! Level scheduling, which decides which items may run concurrently and which levels share a
//! launch.
//!
//! An item's *level* is the length of the longest chain of dependencies that leads to it. Items of
//! the same level never depend on each other.

use super::dependencies::Dependencies;

/// The items of a graph, sorted by level.
pub(super) struct Levels {
    /// The items, level by level. Within a level they are in ascending order, so that neighbouring
    /// threads access neighbouring data.
    pub(super) order: Vec<usize>,
    /// The start of each level in `order`, followed by the end of the last level.
    pub(super) starts: Vec<usize>,
}

impl Levels {
    /// Sorts the items by level, with a counting sort. If the dependencies have a cycle, the error
    /// lists its items, each of which depends on the next.
    pub(super) fn of(dependencies: &Dependencies) -> Result<Self, Vec<usize>> {
        let levels = level_of_each(dependencies)?;
        let count = levels.iter().max().map_or(0, |last| last + 1);
        let mut starts = vec![0; count + 1];
        for level in &levels {
            starts[level + 1] += 1;
        }
        for level in 0..count {
            starts[level + 1] += starts[level];
        }
        let mut next = starts.clone();
        let mut order = vec![0; levels.len()];
        for (item, level) in levels.into_iter().enumerate() {
            order[next[level]] = item;
            next[level] += 1;
        }
        Ok(Self { order, starts })
    }
}

/// Returns the level of each item, or a cycle. This depth-first search uses an explicit stack,
/// because a chain of dependencies may be as long as the whole graph.
fn level_of_each(dependencies: &Dependencies) -> Result<Vec<usize>, Vec<usize>> {
    const UNSEEN: usize = usize::MAX;
    const ON_PATH: usize = usize::MAX - 1;

    let mut levels = vec![UNSEEN; dependencies.len()];
    let mut path = Vec::new();
    for root in 0..levels.len() {
        if levels[root] == UNSEEN {
            path.push((root, dependencies.of(root).iter()));
        }
        while let Some((item, unvisited)) = path.last_mut() {
            levels[*item] = ON_PATH;
            match unvisited.find(|other| matches!(levels[**other], UNSEEN | ON_PATH)) {
                Some(&other) if levels[other] == ON_PATH => {
                    let items = path.iter().map(|(item, _)| *item);
                    return Err(items.skip_while(|item| *item != other).collect());
                }
                Some(&other) => path.push((other, dependencies.of(other).iter())),
                None => {
                    let after = dependencies.of(*item).iter().map(|other| levels[*other] + 1);
                    levels[*item] = after.max().unwrap_or(0);
                    path.pop();
                }
            }
        }
    }
    Ok(levels)
}

/// The levels that one launch runs: either one level that is divided among several teams, or
/// consecutive levels that all run on one team.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    pub(super) first: usize,
    pub(super) count: usize,
    pub(super) teams: usize,
}

impl Span {
    /// Groups the levels into launches. `starts` is [`Levels::starts`], and a team takes at most
    /// `grain` items of a level.
    pub(super) fn all(starts: &[usize], grain: usize) -> Vec<Self> {
        let mut spans = Vec::<Self>::new();
        for (level, bounds) in starts.windows(2).enumerate() {
            let teams = (bounds[1] - bounds[0]).div_ceil(grain);
            match spans.last_mut() {
                Some(last) if last.teams == 1 && teams == 1 => last.count += 1,
                _ => spans.push(Self { first: level, count: 1, teams }),
            }
        }
        spans
    }
}
