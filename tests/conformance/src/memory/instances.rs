//! Tests instances and devices, and the properties that an execution space and its memory spaces
//! report.

use std::thread;

use granum::prelude::*;
use granum::{MemoryKind, ScratchSpace, SpaceAccess};

use crate::harness::Case;
use crate::support::is_host;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        instances_are_compared_by_identity,
        live_instances_have_distinct_ids,
        an_instance_prints_its_configuration,
        every_device_holds_views_for_any_thread,
        a_device_beyond_the_last_is_refused,
        the_access_table_has_the_host_and_default_cells,
        only_its_own_backend_reaches_scratch,
        a_space_has_a_size_type_and_a_layout,
    ]
}

fn instances_are_compared_by_identity<E: ExecutionSpace>(exec: &E) -> Result<()> {
    assert_eq!(E::new()?, E::new()?);
    assert_eq!(*exec, exec.clone());
    assert_eq!(*exec == E::new()?, is_host::<E>());
    assert_eq!(E::devices()?[exec.device_id()], *exec.device());
    assert!(exec.concurrency() > 0 && !granum::in_parallel());
    Ok(())
}

fn live_instances_have_distinct_ids<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    assert!(E::new()?.instance_id() >= 1 && other.device_id() == exec.device_id());
    assert_eq!(other.instance_id() == exec.instance_id(), is_host::<E>());
    Ok(())
}

fn an_instance_prints_its_configuration<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let [short, verbose] = [false, true].map(|verbose| {
        let mut text = Vec::new();
        exec.print_configuration(&mut text, verbose).expect("a vector takes any text");
        String::from_utf8(text).expect("it is text")
    });
    assert!(short.starts_with(E::NAME) && short.lines().count() == 1, "{short}");
    assert!(
        short.contains(&exec.device().name) && short.contains(&exec.device().architecture),
        "{short}"
    );
    assert!(verbose.starts_with(&short) && verbose.contains("Granum "), "{verbose}");
    Ok(())
}

fn every_device_holds_views_for_any_thread<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut last = exec.view_from_slice("first", &[1, 2, 3])?;
    for index in 0..E::devices()?.len() {
        let on_another_thread = thread::spawn(move || {
            let there = E::on_device(index)?;
            assert_eq!((there.device_id(), &there), (index, &E::on_device(index)?));
            let mut next = there.new_view("next", 3)?;
            there.deep_copy(&mut next, &last).map(|()| next)
        });
        last = on_another_thread.join().expect("the thread does not panic")?;
    }
    assert_eq!(last.to_vec()?, [1, 2, 3]);
    Ok(())
}

fn a_device_beyond_the_last_is_refused<E: ExecutionSpace>(_: &E) -> Result<()> {
    let count = E::devices()?.len();
    let expected =
        format!("{} is unavailable: device {count} was asked for, but it has {count}", E::NAME);
    assert_eq!(E::on_device(count).unwrap_err().to_string(), expected);
    Ok(())
}

fn cell(cell: SpaceAccess) -> [bool; 3] {
    [cell.assignable, cell.accessible, cell.deep_copy]
}

fn the_access_table_has_the_host_and_default_cells<E: ExecutionSpace>(_: &E) -> Result<()> {
    let on_host = is_host::<E>();
    assert_eq!(cell(const { SpaceAccess::between::<E::Memory, E::Memory>() }), [true; 3]);
    assert_eq!(cell(SpaceAccess::between::<HostSpace, E::Memory>()), [on_host, on_host, true]);
    assert_eq!(cell(SpaceAccess::between::<E::Memory, HostSpace>()), [on_host, on_host, true]);
    Ok(())
}

fn only_its_own_backend_reaches_scratch<E: ExecutionSpace>(_: &E) -> Result<()> {
    assert_eq!(cell(SpaceAccess::between::<E::Memory, ScratchSpace<E>>()), [false, true, false]);
    assert_eq!(
        cell(SpaceAccess::between::<HostSpace, ScratchSpace<E>>()),
        [false, is_host::<E>(), false]
    );
    Ok(())
}

fn a_space_has_a_size_type_and_a_layout<E: ExecutionSpace>(_: &E) -> Result<()> {
    let expected = if is_host::<E>() {
        (8, Layout::Right, MemoryKind::Host)
    } else {
        (4, Layout::Left, MemoryKind::Device)
    };
    assert_eq!((size_of::<E::Size>(), E::LAYOUT, E::Memory::KIND), expected);
    assert_eq!(<E::Memory as MemorySpace>::Execution::BACKEND, E::BACKEND);
    assert_eq!(granum::HostMirrorSpace::<E>::NAME, "Host");
    Ok(())
}
