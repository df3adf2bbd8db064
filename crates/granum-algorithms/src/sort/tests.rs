//! A pass writes all of its output even if another thread changes the keys after they are counted.

use std::thread;

use space_checked::{Checked, CheckedPinnedSpace, CheckedSpace};
use space_core::tools::{self, Attachment, Event};
use space_core::{Checks, ExecutionSpace, Result, View};

use super::Output::Uninitialized;
use super::{by_items, pass, sort};

type Keys = View<u32, 1, CheckedPinnedSpace>;

/// A length of several chunks, the last of which ends in a partial tile.
const LENGTH: u32 = 5500;

/// Has another thread set all keys to `replacement` whenever this thread launches the move kernel.
fn change_before_each_move(keys: &Keys, replacement: u32) -> Attachment {
    let alias = keys.clone();
    let sorter = thread::current().id();
    tools::attach(move |event: &Event<'_>| {
        let is_move = matches!(event, Event::Begin { label: "granum::sort, move", .. });
        if is_move && thread::current().id() == sorter {
            let mut alias = alias.clone();
            // A guard causes no event. An operation that did would wait for this hook.
            thread::spawn(move || alias.write().unwrap().fill(replacement)).join().unwrap();
        }
    })
}

/// Calls `run` with keys that another thread sets to one number just before the move kernel.
fn with_changing_keys(run: impl Fn(&Checked, &Keys) -> Result<()>) -> Result<()> {
    let exec = Checked::new()?.with_checks(Checks::UNINITIALIZED);
    // The digit 0 leaves a gap at the end of the output, and 255 sends keys beyond that end.
    for replacement in [0, 100, 255] {
        let keys =
            Keys::builder("keys", LENGTH as usize).copied_from(&Vec::from_iter(0..LENGTH))?;
        let _tool = change_before_each_move(&keys, replacement);
        run(&exec, &keys)?;
        assert_eq!(keys.to_vec()?, [replacement; LENGTH as usize]);
    }
    Ok(())
}

fn uninitialized(exec: &Checked) -> Result<View<u32, 1, CheckedSpace>> {
    // SAFETY: the pass writes each element before the test copies it. If it did not, `Checked`
    // would refuse the copy.
    unsafe { View::builder("output", LENGTH as usize).on(exec).uninitialized() }
}

#[test]
fn teams_write_all_keys_although_the_keys_change() -> Result<()> {
    with_changing_keys(|exec, keys| {
        let mut to_keys = uninitialized(exec)?;
        let no_values = exec.new_view::<[u8; 0], 1>("no values", 0)?;
        pass(exec, 0, Uninitialized, &mut to_keys, &mut no_values.clone(), keys, &no_values)?;
        to_keys.to_vec().map(drop)
    })
}

#[test]
fn teams_and_items_write_all_keys_and_values_although_the_keys_change() -> Result<()> {
    for uses_teams in [true, false] {
        with_changing_keys(|exec, keys| {
            let values = exec.view_from_slice("values", &[7; LENGTH as usize])?;
            let mut to_keys = uninitialized(exec)?;
            let mut to_values = uninitialized(exec)?;
            if uses_teams {
                pass(exec, 0, Uninitialized, &mut to_keys, &mut to_values, keys, &values)?;
            } else {
                by_items::pass(exec, 0, &mut to_keys, &mut to_values, keys, &values)?;
            }
            assert_eq!(to_values.to_vec()?, [7; LENGTH as usize]);
            to_keys.to_vec().map(drop)
        })?;
    }
    Ok(())
}

#[test]
fn a_whole_sort_reads_nothing_uninitialised_although_the_keys_change() -> Result<()> {
    let exec = Checked::new()?.with_checks(Checks::UNINITIALIZED);
    let mut keys = Keys::from_slice("keys", &Vec::from_iter(0..LENGTH))?;
    let _tool = change_before_each_move(&keys, 0);
    sort(&exec, &mut keys)?;
    assert!(keys.to_vec()?.iter().all(|key| *key < LENGTH));
    Ok(())
}

#[test]
fn unchanged_keys_are_ordered_stably_by_teams_and_by_items() -> Result<()> {
    let exec = Checked::new()?.with_checks(Checks::DEFAULT | Checks::OPTIMISER);
    let numbers = Vec::from_iter((0..LENGTH).map(|i| i * 7919));
    let mut expected = numbers.clone();
    expected.sort_by_key(|number| *number as u8);
    let keys = exec.view_from_slice("keys", &numbers)?;
    for uses_teams in [true, false] {
        let mut to_keys = uninitialized(&exec)?;
        let mut to_values = uninitialized(&exec)?;
        if uses_teams {
            pass(&exec, 0, Uninitialized, &mut to_keys, &mut to_values, &keys, &keys)?;
        } else {
            by_items::pass(&exec, 0, &mut to_keys, &mut to_values, &keys, &keys)?;
        }
        assert_eq!(to_keys.to_vec()?, expected);
        assert_eq!(to_values.to_vec()?, expected);
    }
    Ok(())
}
