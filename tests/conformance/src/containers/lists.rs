//! Tests `AppendList`, to which kernels append, including what happens when the list is full.

use std::ops::Range;

use granum::AppendList;
use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_full_list_keeps_what_it_accepted_and_says_what_it_needed,
        truncating_takes_back_a_kernel,
    ]
}

/// Tries to append each number. Returns the index at which each was stored, or -1 if the list was
/// full.
fn offer<E: ExecutionSpace>(
    exec: &E,
    list: &mut AppendList<usize, E::Memory>,
    numbers: Range<usize>,
) -> Result<Vec<isize>> {
    let mut indices = exec.new_view("indices", numbers.len())?;
    let appender = list.appender();
    let first = numbers.start;
    let push = kernel!(|i| indices[i] = appender.push(first + i).map_or(-1, |at| at as isize));
    exec.parallel_for("offer", 0..numbers.len(), push)?;
    indices.to_vec()
}

fn a_full_list_keeps_what_it_accepted_and_says_what_it_needed<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    for capacity in [0, 1, 2999] {
        let mut list = AppendList::new(exec, "list", capacity)?;
        let indices = offer(exec, &mut list, 0..3000)?;
        assert_eq!(
            list.view().unwrap_err().to_string(),
            format!("\"list\" is full: it has room for {capacity} elements, but 3000 were offered")
        );
        let accepted = list.accepted()?.to_vec()?;
        assert!(accepted.iter().map(|number| indices[*number]).eq(0..capacity as isize));
        assert_eq!(indices.iter().filter(|index| **index < 0).count(), 3000 - capacity);

        list.grow(exec, list.needed()?)?;
        offer(exec, &mut list, capacity..3000)?;
        assert_eq!(list.len()?, 3000);
        assert_eq!(list.view()?.to_vec()?[..capacity], accepted);
    }
    Ok(())
}

fn truncating_takes_back_a_kernel<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut list = AppendList::new(exec, "list", 100)?;
    offer(exec, &mut list, 0..60)?;
    offer(exec, &mut list, 500..600)?;
    list.truncate(exec, 60)?;
    offer(exec, &mut list, 60..100)?;
    let mut numbers = list.view()?.to_vec()?;
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..100));
    list.clear(exec)?;
    assert!(list.is_empty()?);
    Ok(())
}
