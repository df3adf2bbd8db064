//! Counts the entries of a product's rows, and finds the size of table that each row needs.

use granum::BackendId;
use granum::prelude::*;

use super::rows::{Class, Factors, OVERFLOWED, Output, multiply};
use crate::csr::validate;
use crate::pattern::starts_of_rows;
use crate::{CsrMatrix, Error, Field, SparsityPattern};

/// A device starts with small tables, because scratch limits how many rows it works on at once.
const FEWEST_SLOTS: usize = 16;
/// The host starts with tables that fit its first cache, and in which collisions are rare.
const FEWEST_HOST_SLOTS: usize = 1024;
const MOST_SLOTS: usize = 1 << 31;

/// What the factors' patterns decide of a product. It serves any factors with those patterns.
pub(crate) struct Plan<M> {
    classes: Vec<Class<M>>,
    starts: ConstView<u32, 1, M>,
    entries: usize,
}

impl<M: MemorySpace> Plan<M> {
    /// Forms all rows in small tables, and then those that overflowed in tables of twice the size.
    pub(crate) fn new<E: ExecutionSpace<Memory = M>, T: Field>(
        exec: &E,
        factors: &Factors<T, M>,
    ) -> Result<Self, Error> {
        let lengths = exec.new_view("row lengths", factors.rows())?;
        let mut output = Output { lengths, ..Output::nothing(exec)? };
        let fewest = if E::BACKEND == BackendId::HOST { FEWEST_HOST_SLOTS } else { FEWEST_SLOTS };
        let slots =
            (factors.typical_room(exec) * 4 / 3).next_power_of_two().clamp(fewest, MOST_SLOTS);

        let mut classes = Vec::new();
        let mut pending = Class { slots, rows: None };
        loop {
            multiply(exec, factors, &pending, &mut output)?;
            let Some([done, left]) = part(exec, pending.rows.as_ref(), &output.lengths)? else {
                classes.push(pending);
                break;
            };
            if pending.slots == MOST_SLOTS {
                return Err(Error::parameter("a row of a product", "shorter", MOST_SLOTS / 4));
            }
            if !done.is_empty() {
                classes.push(Class { slots: pending.slots, rows: Some(done) });
            }
            pending = Class { slots: 2 * pending.slots, rows: Some(left) };
        }
        let (starts, entries) = starts_of_rows(exec, &output.lengths)?;
        Ok(Self { classes, starts: starts.into(), entries })
    }

    pub(crate) fn entry_count(&self) -> usize {
        self.entries
    }

    /// The symbolic phase.
    pub(crate) fn pattern<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &Factors<T, M>,
    ) -> Result<SparsityPattern<M>, Error> {
        Ok(self.form(exec, factors, 0)?.0)
    }

    /// Both phases in one pass.
    pub(crate) fn matrix<T: Field>(
        &self,
        exec: &impl ExecutionSpace<Memory = M>,
        factors: &Factors<T, M>,
    ) -> Result<CsrMatrix<T, M>, Error> {
        let (pattern, values) = self.form(exec, factors, self.entries)?;
        Ok(CsrMatrix::from_parts(pattern, values))
    }

    /// The numeric phase, for the `pattern` that this plan has made. It does not wait.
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
        validate::shape(factors.rows(), factors.columns)?;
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

type Rows<M> = ConstView<u32, 1, M>;

/// Those of `rows` that have a length and those that overflowed, unless none overflowed.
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
    let (to_done, to_left) = (done.shared(), left.shared());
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
