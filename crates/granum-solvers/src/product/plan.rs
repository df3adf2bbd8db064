//! Plans a sparse product: counts the entries of each row, and finds the size of hash table that
//! each row needs.
//!
//! Rows that need the same table size form a *class*. Counting the entries of a row takes almost
//! the same work as computing the row, so a triple product keeps the rows that it computes while
//! counting in a *stash*.

use granum::BackendId;
use granum::prelude::*;

use super::rows::{Class, Factors, OVERFLOWED, Output, multiply};
use crate::pattern::starts_of_rows;
use crate::{CsrMatrix, Error, Field, SparsityPattern};

/// The smallest hash table on a device. Tables start small there, because scratch memory limits how
/// many rows are processed at once.
const FEWEST_SLOTS: usize = 16;
/// The smallest hash table on the host. A table of this size fits the L1 cache, and collisions in
/// it are rare.
const FEWEST_HOST_SLOTS: usize = 1024;
const MOST_SLOTS: usize = 1 << 31;
/// The number of rows that are sampled to estimate the size of an expensive product.
const SAMPLES: usize = 512;

/// The table sizes and row starts of a product. They depend only on the patterns of the factors, so
/// a plan can be reused for any factors with those patterns.
pub(crate) struct Plan<M> {
    classes: Vec<Class<M>>,
    starts: ConstView<u32, 1, M>,
    entries: usize,
}

/// The rows that were computed during counting, or `None` if they were not stashed or did not all
/// fit.
pub(crate) struct Stash<T, M>(Option<Output<T, M>>);

/// The result of counting the entries of a product.
pub(crate) struct Counted<T, M> {
    pub(crate) plan: Plan<M>,
    /// Lets [`Plan::matrix`] avoid computing the rows a second time.
    pub(crate) stash: Stash<T, M>,
}

impl<M: MemorySpace> Plan<M> {
    /// Counts the entries of the product. If the rows are expensive to compute, also stashes them
    /// for [`matrix`](Self::matrix).
    pub(crate) fn count<E: ExecutionSpace<Memory = M>, T: Field>(
        exec: &E,
        factors: &Factors<T, M>,
    ) -> Result<Counted<T, M>, Error> {
        let lengths = exec.new_view("row lengths", factors.rows())?;
        let mut output = Output { lengths, ..Output::nothing(exec)? };
        let fewest = if E::BACKEND == BackendId::HOST { FEWEST_HOST_SLOTS } else { FEWEST_SLOTS };
        let mut slots =
            (factors.typical_room(exec) * 4 / 3).next_power_of_two().clamp(fewest, MOST_SLOTS);
        if factors.is_costly() {
            let room;
            (slots, room) = sample(exec, factors, slots, &mut output)?;
            output.stashed_at = exec.new_view("stashed rows", factors.rows() + 1)?;
            output.columns = exec.new_view("stashed columns", room)?;
            output.values = exec.new_view("stashed values", room)?;
        }
        let classes = count(exec, factors, Class { slots, rows: None }, &mut output)?;
        let (starts, entries) = starts_of_rows(exec, &output.lengths)?;
        let is_whole = factors.is_costly() && entries <= output.values.len();
        Ok(Counted {
            plan: Self { classes, starts: starts.into(), entries },
            stash: Stash(is_whole.then_some(output)),
        })
    }

    pub(crate) fn entry_count(&self) -> usize {
        self.entries
    }

    /// Runs the symbolic phase, which returns the pattern of the product.
    pub(crate) fn pattern<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &Factors<T, M>,
    ) -> Result<SparsityPattern<M>, Error> {
        Ok(self.form(exec, factors, 0)?.0)
    }

    /// Runs the symbolic and numeric phases together. `factors` must be the factors from which this
    /// plan and `stash` were made.
    pub(crate) fn matrix<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &Factors<T, M>,
        stash: Stash<T, M>,
    ) -> Result<CsrMatrix<T, M>, Error> {
        if let Some(stashed) = stash.0 {
            return Ok(unstash(exec, self, factors.columns, &stashed)?);
        }
        let (pattern, values) = self.form(exec, factors, self.entries)?;
        Ok(CsrMatrix::from_parts(pattern, values))
    }

    /// Runs the numeric phase, without waiting for the device. `pattern` must come from this plan.
    pub(crate) fn values<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &Factors<T, M>,
        pattern: &SparsityPattern<M>,
        values: &mut View<T, 1, M>,
    ) -> Result<()> {
        let known_columns = pattern.column_indices().clone();
        let values = values.clone();
        self.run(exec, factors, Output { known_columns, values, ..Output::nothing(exec)? })
            .map(drop)
    }

    fn form<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &Factors<T, M>,
        values: usize,
    ) -> Result<(SparsityPattern<M>, View<T, 1, M>), Error> {
        let columns = exec.new_view("column indices", self.entries)?;
        let values = exec.new_view("values", values)?;
        let Output { starts, columns, values, .. } =
            self.run(exec, factors, Output { columns, values, ..Output::nothing(exec)? })?;
        Ok((SparsityPattern::from_valid_views(exec, factors.columns, starts, columns)?, values))
    }

    fn run<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &Factors<T, M>,
        output: Output<T, M>,
    ) -> Result<Output<T, M>> {
        let mut output = Output { starts: self.starts.clone(), ..output };
        for class in &self.classes {
            multiply(exec, factors, class, &mut output)?;
        }
        Ok(output)
    }
}

/// Counts the entries of the rows of `pending`, and returns the rows' classes. Rows that overflow
/// their hash tables are retried with tables of twice the size, until all rows fit.
fn count<E: ExecutionSpace, T: Field>(
    exec: &E,
    factors: &Factors<T, E::Memory>,
    mut pending: Class<E::Memory>,
    output: &mut Output<T, E::Memory>,
) -> Result<Vec<Class<E::Memory>>, Error> {
    let mut classes = Vec::new();
    loop {
        multiply(exec, factors, &pending, output)?;
        let Some([done, left]) = part(exec, pending.rows.as_ref(), &output.lengths)? else {
            classes.push(pending);
            return Ok(classes);
        };
        if pending.slots == MOST_SLOTS {
            let found = format_args!("one that needs more");
            return Err(Error::parameter("a row of a product", "within 2³¹ slots", found));
        }
        if !done.is_empty() {
            classes.push(Class { slots: pending.slots, rows: Some(done) });
        }
        pending = Class { slots: 2 * pending.slots, rows: Some(left) };
    }
}

/// Counts a sample of the rows. Returns the table size that the most sampled rows need, and the
/// capacity of the stash. The capacity is the estimated size of the product plus an eighth, but at
/// most twice the number of entries in the factors.
fn sample<E: ExecutionSpace, T: Field>(
    exec: &E,
    factors: &Factors<T, E::Memory>,
    slots: usize,
    output: &mut Output<T, E::Memory>,
) -> Result<(usize, usize), Error> {
    // The fractional parts of the multiples of the golden ratio are evenly spread, and do not alias
    // with the period of any grid.
    let spread = |k: usize| {
        ((k as f64 * std::f64::consts::GOLDEN_RATIO).fract() * factors.rows() as f64) as u32
    };
    let mut rows: Vec<_> = (0..SAMPLES.min(factors.rows())).map(spread).collect();
    rows.sort_unstable();
    rows.dedup();
    let listed = Some(exec.view_from_slice("sampled rows", &rows)?.into());
    let classes = count(exec, factors, Class { slots, rows: listed }, output)?;
    let size = |class: &&Class<_>| class.rows.as_ref().map_or(0, ConstView::len);
    let slots = classes.iter().max_by_key(size).map_or(slots, |class| class.slots);

    let lengths = &output.lengths;
    let sampled = exec.parallel_reduce(
        "sampled entries",
        0..lengths.len(),
        Sum,
        kernel!(|i| lengths[i] as usize),
    )?;
    let estimate = sampled.saturating_mul(factors.rows()) / rows.len().max(1);
    Ok((slots, (estimate + estimate / 8).min(2 * factors.entry_count())))
}

/// Builds the product by copying the stashed rows into row order.
fn unstash<E: ExecutionSpace, T: Field>(
    exec: &E,
    Plan { starts, entries, .. }: &Plan<E::Memory>,
    columns: usize,
    stashed: &Output<T, E::Memory>,
) -> Result<CsrMatrix<T, E::Memory>> {
    let mut indices = exec.new_view::<u32, 1>("column indices", *entries)?;
    let mut values = exec.new_view::<T, 1>("values", *entries)?;
    // A pattern's schedule depends only on the row starts, so the column indices can be filled in
    // afterwards.
    let pattern =
        SparsityPattern::from_valid_views(exec, columns, starts.clone(), indices.clone())?;
    let to_indices = indices.shared();
    let to_values = values.shared();
    let rows = pattern.rows();
    let (teams, each) = pattern.schedule.teams(exec, rows);
    let copy = kernel!(|team| {
        let first = Team::league_rank(team) * each;
        team.parallel_for(first..rows.min(first + each), |row| {
            let from = stashed.stashed_at[row];
            let to = starts[row] as usize;
            team.vector_for(0..stashed.lengths[row] as usize, |k| {
                to_indices[to + k] = stashed.columns[from + k];
                to_values[to + k] = stashed.values[from + k];
            });
        });
    });
    exec.parallel_for("sparse product, order", teams, copy)?;
    Ok(CsrMatrix::from_parts(pattern, values))
}

type Rows<M> = ConstView<u32, 1, M>;

/// Splits `rows` into the rows that were counted and the rows that overflowed their tables. Returns
/// `None` if no row overflowed.
fn part<E: ExecutionSpace>(
    exec: &E,
    rows: Option<&ConstView<u32, 1, E::Memory>>,
    lengths: &ConstView<u32, 1, E::Memory>,
) -> Result<Option<[Rows<E::Memory>; 2]>> {
    let is_listed = rows.is_some();
    let list = rows.unwrap_or(lengths);
    let row = kernel!(|place: usize| if is_listed { list[place] } else { place as u32 });
    let overflowed = kernel!(|place| usize::from(lengths[row.call(place)] == OVERFLOWED));
    let count = exec.parallel_reduce("count overflows", 0..list.len(), Sum, overflowed)?;
    if count == 0 {
        return Ok(None);
    }
    let mut done = exec.new_view::<u32, 1>("rows of a class", list.len() - count)?;
    let mut left = exec.new_view::<u32, 1>("rows of a class", count)?;
    let to_done = done.shared();
    let to_left = left.shared();
    let deal = kernel!(|place, before, overflowed| {
        if overflowed == 1usize {
            to_left[before] = row.call(place);
        } else {
            to_done[place - before] = row.call(place);
        }
    });
    exec.parallel_scan("part rows", 0..list.len(), Sum, overflowed, deal)?;
    Ok(Some([done.into(), left.into()]))
}
