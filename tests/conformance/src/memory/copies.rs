//! Tests `deep_copy` between Views of the same layout, and fills with zero. Neither needs a kernel.

use bytemuck::{Pod, Zeroable};
use granum::prelude::*;

use crate::harness::Case;
use crate::support::Vector;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        data_goes_there_and_back,
        structs_and_arrays_are_elements,
        short_destination_is_refused,
        a_slice_of_the_wrong_length_is_refused,
        a_copy_onto_itself_changes_nothing,
        copies_on_two_instances_keep_program_order,
        host_memory_may_go_as_soon_as_the_copy_returns,
        a_fill_with_zero_clears_every_byte,
    ]
}

fn data_goes_there_and_back<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for length in [1, 255, 1_000_003] {
        let values: Vec<u32> = (0..length as u32).map(|i| i.wrapping_mul(2_654_435_761)).collect();
        let host = Vector::<u32, Serial>::from_slice("host", &values)?;
        let mut first = exec.new_view("first", length)?;
        let mut second = exec.new_view("second", length)?;
        deep_copy(&mut first, &host)?;
        deep_copy(&mut second, &first)?;
        let mut back = second.mirror()?;
        deep_copy(&mut back, &second)?;
        assert!(*back.read()? == values[..]);
    }
    Ok(())
}

fn structs_and_arrays_are_elements<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[repr(C)]
    struct Particle {
        position: [f32; 3],
        kind: u32,
    }

    let particles = [1, 2].map(|kind| Particle { position: [0.5, 1.5, kind as f32], kind });
    assert_eq!(exec.view_from_slice("particles", &particles)?.to_vec()?, particles);
    assert_eq!(exec.view_from_slice("pixels", &[[1u8, 2, 3]; 5])?.to_vec()?, [[1, 2, 3]; 5]);
    Ok(())
}

fn short_destination_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut short = exec.view_from_slice("short", &[1, 2, 3, 4])?;
    let error = deep_copy(&mut short, &exec.view_from_slice("long", &[9; 5])?).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"cannot copy "long", with extents [5], into "short", with [4]"#
    );
    assert_eq!(short.to_vec()?, [1, 2, 3, 4]);

    let mut wide = exec.new_view::<u8, 2>("wide", [2, 3])?;
    let tall = exec.new_view("tall", [3, 2])?;
    assert!(matches!(exec.deep_copy(&mut wide, &tall), Err(Error::ShapeMismatch { .. })));
    Ok(())
}

fn a_slice_of_the_wrong_length_is_refused<E: ExecutionSpace>(_: &E) -> Result<()> {
    let built = View::<u8, 2, E::Memory>::builder("square", [2, 2]).copied_from(&[1, 2, 3]);
    assert!(matches!(built, Err(Error::ShapeMismatch { from_extents, .. }) if from_extents == [3]));
    Ok(())
}

fn a_copy_onto_itself_changes_nothing<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let view = exec.view_from_slice("view", &[1, 2, 3])?;
    deep_copy(&mut view.clone(), &view)?;
    exec.deep_copy(&mut view.clone(), &view)?;
    assert_eq!(view.to_vec()?, [1, 2, 3]);
    Ok(())
}

fn copies_on_two_instances_keep_program_order<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let other = exec.new_instance()?;
    let length = 1 << 20;
    let ones = exec.view_from_slice("ones", &vec![1u64; length])?;
    let twos = exec.view_from_slice("twos", &vec![2; length])?;
    let mut relay = exec.new_view("relay", length)?;
    let mut end = exec.new_view("end", length)?;
    exec.deep_copy(&mut relay, &ones)?;
    other.deep_copy(&mut end, &relay)?;
    exec.deep_copy(&mut relay, &twos)?;
    assert!(relay.to_vec()? == vec![2; length] && end.to_vec()? == vec![1; length]);
    Ok(())
}

fn host_memory_may_go_as_soon_as_the_copy_returns<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut host = Vector::<u64, Serial>::from_slice("host", &[5; 4096])?;
    let mut view = exec.new_view("view", 4096)?;
    exec.deep_copy(&mut view, &host)?;
    host.fill(6)?;
    drop(host);
    assert_eq!(view.to_vec()?, [5; 4096]);
    Ok(())
}

fn a_fill_with_zero_clears_every_byte<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut view = exec.view_from_slice("view", &[[0xffu8; 3]; 1001])?;
    exec.fill(&mut view, [0; 3])?;
    assert_eq!(view.to_vec()?, [[0; 3]; 1001]);
    Ok(())
}
