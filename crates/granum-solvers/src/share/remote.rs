//! The MPI communication of shares (the ranks' local parts of a matrix). Only the rows at the
//! boundaries between ranks are copied through the host.

use granum::algorithms::lower_bound;
use granum::prelude::*;
use granum_mpi::Communicator;

use super::{Columns, Share};
use crate::distributed::{Ghosts, requests};
use crate::pattern::starts_of_rows;
use crate::vector::select;
use crate::{CsrMatrix, Error, Field, Partition};

impl Columns {
    /// Converts a local index to a global index.
    fn global(&self, local: u32) -> u32 {
        let own = self.own();
        let local = local as usize;
        match local {
            _ if local < own.start => self.ghosts[local],
            _ if local < own.end => (self.partition.own.start + local - own.start) as u32,
            _ => self.ghosts[local - own.len()],
        }
    }

    /// Converts a global index, which must be owned or a ghost, to a local index.
    fn local(&self, global: u32) -> u32 {
        let own = &self.partition.own;
        let own_below = (global as usize).clamp(own.start, own.end) - own.start;
        (self.ghosts.partition_point(|ghost| *ghost < global) + own_below) as u32
    }
}

pub(super) fn ghosts<X: Element + Plain, E: ExecutionSpace>(
    exec: &E,
    columns: &Columns,
) -> Result<Option<Ghosts<X, E>>, Error> {
    let Some(ranks) = &columns.partition.ranks else { return Ok(None) };
    let counts = ranks.all_gather(columns.partition.own.len())?;
    Ghosts::new(exec, ranks, &counts, &columns.ghosts).map(Some)
}

pub(super) fn localize<E: ExecutionSpace>(
    exec: &E,
    partition: &Partition,
    indices: &mut View<u32, 1, E::Memory>,
) -> Result<Columns> {
    let first = partition.own.start as u32;
    let end = partition.own.end as u32;
    let is_ghost =
        kernel!(|i: usize| indices[i] != u32::MAX && !(first..end).contains(&indices[i]));
    let mut found = select(exec, "ghosts", indices.len(), is_ghost)?;
    exec.parallel_for("ghosts", 0..found.len(), kernel!(|k| found[k] = indices[found[k]]))?;
    let columns = Columns::new(partition.clone(), found.to_vec()?);

    let ghosts = exec.view_from_slice("ghosts", &columns.ghosts)?;
    let all = 0..indices.len();
    let renumber = kernel!(|i| {
        let global = indices[i];
        if global != u32::MAX {
            indices[i] = lower_bound(ghosts, global) as u32 + (global.clamp(first, end) - first);
        }
    });
    exec.parallel_for("renumber", all, renumber)?;
    Ok(columns)
}

/// Some rows of a share, copied to the host, with global column indices.
struct HostRows<T> {
    starts: Vec<u32>,
    columns: Vec<u32>,
    values: Vec<T>,
}

fn download<E: ExecutionSpace, T: Field>(
    exec: &E,
    share: &Share<T, E::Memory>,
    rows: &ConstView<u32, 1, E::Memory>,
) -> Result<HostRows<T>, Error> {
    let indices = share.matrix.pattern().indices();
    let all_values = share.matrix.values();
    let mut lengths = exec.new_view::<u32, 1>("row lengths", rows.len())?;
    let measure = kernel!(|k| lengths[k] = indices.length(rows[k] as usize));
    exec.parallel_for("border rows", 0..rows.len(), measure)?;
    let (starts, entries) = starts_of_rows(exec, &lengths)?;
    let mut columns = exec.new_view::<u32, 1>("column indices", entries)?;
    let mut values = exec.new_view::<T, 1>("values", entries)?;
    let to_columns = columns.shared();
    let to_values = values.shared();
    let copy = kernel!(|k| {
        for (step, entry) in indices.row(rows[k] as usize).into_iter().enumerate() {
            let place = starts[k] as usize + step;
            to_columns[place] = indices.columns[entry];
            to_values[place] = all_values[entry];
        }
    });
    exec.parallel_for("border entries", 0..rows.len(), copy)?;
    let columns = columns.to_vec()?.into_iter().map(|local| share.columns.global(local)).collect();
    Ok(HostRows { starts: starts.to_vec()?, columns, values: values.to_vec()? })
}

/// Finds the rows, on any rank, that have an entry in a column that this rank owns. They are the
/// columns of this rank's part of the transpose.
pub(super) fn rows_in_own_columns<E: ExecutionSpace, T: Field>(
    exec: &E,
    share: &Share<T, E::Memory>,
    rows: &Partition,
) -> Result<Columns, Error> {
    let Some(ranks) = &rows.ranks else { return Ok(Columns::whole(rows.total)) };
    let indices = share.matrix.pattern().indices();
    let own = share.columns.own();
    let first = own.start;
    let end = own.end;
    let has_ghost = kernel!(|row: usize| {
        indices.row(row).into_iter().any(|entry| !(first..end).contains(&indices.column(entry)))
    });
    let border = select(exec, "border rows", indices.rows(), has_ghost)?;
    let found = download(exec, share, &border)?;

    let ends = ranks.all_gather(share.columns.partition.own.end)?;
    let mut told = vec![Vec::new(); ranks.size()];
    for (row, bounds) in border.to_vec()?.into_iter().zip(found.starts.windows(2)) {
        let row = rows.own.start as u32 + row;
        for column in &found.columns[bounds[0] as usize..bounds[1] as usize] {
            let list = &mut told[ends.partition_point(|end| *end <= *column as usize)];
            if list.last() != Some(&row) {
                list.push(row);
            }
        }
    }
    Ok(Columns::new(rows.clone(), ranks.all_to_all(&told)?.concat()))
}

/// Fetches the ghost rows that `wanted` lists, and returns them together with this rank's owned
/// rows, in global order.
pub(super) fn fetch_rows<E: ExecutionSpace, T: Field>(
    exec: &E,
    ranks: &Communicator,
    share: &Share<T, E::Memory>,
    wanted: &Columns,
) -> Result<Share<T, E::Memory>, Error> {
    let counts = ranks.all_gather(wanted.partition.own.len())?;
    let needed = ranks.all_to_all(&requests(&counts, &wanted.ghosts))?;
    let sent = download(exec, share, &*exec.view_from_slice("border rows", &needed.concat())?)?;

    let mut lengths = Vec::new();
    let mut columns = Vec::new();
    let mut values = Vec::new();
    let mut first = 0;
    for list in &needed {
        let starts = &sent.starts[first..=first + list.len()];
        let entries = starts[0] as usize..starts[list.len()] as usize;
        lengths.push(starts.windows(2).map(|bounds| bounds[1] - bounds[0]).collect::<Vec<_>>());
        columns.push(&sent.columns[entries.clone()]);
        values.push(&sent.values[entries]);
        first += list.len();
    }
    let lengths = ranks.all_to_all(&lengths)?.concat();
    let columns = ranks.all_to_all(&columns)?.concat();
    let values = ranks.all_to_all(&values)?.concat();
    ranks.agree(stack(exec, share, wanted.own().start, &lengths, &columns, &values))
}

/// Stacks the received rows around the share's own rows: the first `below` rows go before them, and
/// the rest after them. The columns are renumbered to include any new ghosts.
fn stack<E: ExecutionSpace, T: Field>(
    exec: &E,
    share: &Share<T, E::Memory>,
    below: usize,
    lengths: &[u32],
    global_columns: &[u32],
    values: &[T],
) -> Result<Share<T, E::Memory>, Error> {
    if lengths.is_empty() {
        return Ok(share.clone());
    }
    let old = &share.columns;
    let columns = Columns::new(old.partition.clone(), [&old.ghosts, global_columns].concat());
    let local = |globals: &[u32]| globals.iter().map(|at| columns.local(*at)).collect::<Vec<_>>();
    let moved_ghosts = exec.view_from_slice("ghosts", &local(&old.ghosts))?;
    let far_columns = exec.view_from_slice("column indices", &local(global_columns))?;
    let far_values = exec.view_from_slice("values", values)?;
    let far_lengths = exec.view_from_slice("row lengths", lengths)?;

    let near = share.matrix.pattern().indices();
    let near_values = share.matrix.values();
    let near_rows = near.rows();
    let mut all_lengths = exec.new_view::<u32, 1>("row lengths", near_rows + lengths.len())?;
    let measure = kernel!(|i| {
        all_lengths[i] = if i < below {
            far_lengths[i]
        } else if i < below + near_rows {
            near.length(i - below)
        } else {
            far_lengths[i - near_rows]
        };
    });
    exec.parallel_for("stack, lengths", 0..near_rows + lengths.len(), measure)?;
    let (starts, entries) = starts_of_rows(exec, &all_lengths)?;

    let before = lengths[..below].iter().sum::<u32>() as usize;
    let old_start = old.own().start;
    let old_end = old.own().end;
    let new_start = columns.own().start;
    let mut all_columns = exec.new_view::<u32, 1>("column indices", entries)?;
    let mut all_values = exec.new_view::<T, 1>("values", entries)?;
    let copy = kernel!(|k| {
        if k < before || k >= before + near_values.len() {
            let entry = if k < before { k } else { k - near_values.len() };
            all_columns[k] = far_columns[entry];
            all_values[k] = far_values[entry];
            return;
        }
        let column = near.column(k - before);
        all_columns[k] = if column < old_start {
            moved_ghosts[column]
        } else if column < old_end {
            (column - old_start + new_start) as u32
        } else {
            moved_ghosts[column - (old_end - old_start)]
        };
        all_values[k] = near_values[k - before];
    });
    exec.parallel_for("stack, entries", 0..entries, copy)?;
    let matrix = CsrMatrix::from_valid_views(exec, columns.len(), starts, all_columns, all_values)?;
    Ok(Share { matrix, columns })
}
