//! The parallel patterns (for, reduce and scan), carried out as calls of a kernel's functions for
//! one group of items after another.

use space_core::backend::{Calls, Stage};

use crate::group::Group;
use crate::launch::Context;
use crate::report::Stop;

/// A callback that runs a batch of calls, given the linear index of the first item, and appends the
/// scalars of their results.
pub(crate) type Caller<'a> = dyn FnMut(Calls<'_>, u64, &mut Vec<u64>) -> Result<(), Stop> + 'a;

/// Runs all the items of a launch, and returns the scalars of its reduction or scan result, if it
/// has one.
pub(crate) fn run(
    context: &Context<'_>,
    group: Group,
    caller: &mut Caller<'_>,
) -> Result<Vec<u64>, Stop> {
    let program = context.program;
    let plan = context.launch.plan;
    let mut runner = Runner { caller, width: program.item.results.len(), arguments: Vec::new() };
    // A scan keeps one running total. A reduction keeps one for each position in the group.
    let places = if program.emit.is_some() { 1 } else { group.items() };
    let mut totals = Vec::new();
    if program.reducer.is_some() {
        totals = runner.reducer(Stage::Identity, 1)?.repeat(places);
    }

    let mut positions = plan.items.positions(plan.variant.traversal);
    let mut items = Vec::new();
    let mut values = Vec::new();
    let mut first = 0;
    loop {
        items.clear();
        items.extend(positions.by_ref().take(group.items()));
        if items.is_empty() {
            break;
        }
        let calls = Calls { stage: Stage::Item, count: items.len(), items: &items, arguments: &[] };
        values.clear();
        (runner.caller)(calls, first, &mut values)?;
        if program.emit.is_some() {
            totals = runner.scan(&totals, &values, calls, first)?;
        } else if program.reducer.is_some() {
            let joined = runner.join(&totals, &values, items.len())?;
            totals[..joined.len()].copy_from_slice(&joined);
        }
        first += items.len() as u64;
    }
    if program.reducer.is_none() {
        return Ok(Vec::new());
    }
    runner.conclude(totals, places)
}

struct Runner<'a, 'c> {
    caller: &'a mut Caller<'c>,
    /// The number of scalars in a partial result.
    width: usize,
    /// The arguments of the next calls.
    arguments: Vec<u64>,
}

impl Runner<'_, '_> {
    /// Runs the second phase of a scan for one group, whose items follow the running `total`, and
    /// returns the new total. The prefixes are found by a Hillis-Steele scan, so the reducer need
    /// not be commutative.
    fn scan(
        &mut self,
        total: &[u64],
        values: &[u64],
        items: Calls<'_>,
        first: u64,
    ) -> Result<Vec<u64>, Stop> {
        let width = self.width;
        let mut prefixes = [total, values].concat();
        let mut distance = 1;
        while distance <= items.count {
            let joined =
                self.join(&prefixes, &prefixes[distance * width..], items.count + 1 - distance)?;
            prefixes[distance * width..].copy_from_slice(&joined);
            distance *= 2;
        }
        self.pair(&prefixes, values, items.count);
        (self.caller)(
            Calls { stage: Stage::Emit, arguments: &self.arguments, ..items },
            first,
            &mut Vec::new(),
        )?;
        Ok(prefixes.split_off(items.count * width))
    }

    /// Joins `count` partial results in a tree, and applies the reducer's `finish` to the total.
    fn conclude(&mut self, mut totals: Vec<u64>, mut count: usize) -> Result<Vec<u64>, Stop> {
        while count > 1 {
            let kept = count.div_ceil(2);
            let joined = self.join(&totals, &totals[kept * self.width..], count - kept)?;
            totals[..joined.len()].copy_from_slice(&joined);
            count = kept;
        }
        totals.truncate(self.width);
        self.arguments = totals;
        self.reducer(Stage::Finish, 1)
    }

    /// Joins each of the first `count` partial results in `left` with the result at the same
    /// position in `right`.
    fn join(&mut self, left: &[u64], right: &[u64], count: usize) -> Result<Vec<u64>, Stop> {
        self.pair(left, right, count);
        self.reducer(Stage::Join, count)
    }

    /// Interleaves `count` partial results from `left` and `right` into `arguments`.
    fn pair(&mut self, left: &[u64], right: &[u64], count: usize) {
        let width = self.width;
        self.arguments.resize(2 * count * width, 0);
        for (offset, side) in [(0, left), (width, right)] {
            for scalar in 0..width {
                let places = self.arguments[offset + scalar..].iter_mut().step_by(2 * width);
                places
                    .zip(side[scalar..].iter().step_by(width))
                    .for_each(|(place, word)| *place = *word);
            }
        }
    }

    fn reducer(&mut self, stage: Stage, count: usize) -> Result<Vec<u64>, Stop> {
        let mut results = Vec::new();
        (self.caller)(
            Calls { stage, count, items: &[], arguments: &self.arguments },
            0,
            &mut results,
        )?;
        Ok(results)
    }
}
