//! Tests the allocation of Views, and their extents, strides, clones and mirrors.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::Vector;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_new_view_is_zero_even_in_reused_memory,
        strides_follow_the_layout,
        ranks_zero_to_eight_hold_their_elements,
        empty_views_allocate_and_copy,
        clones_share_the_elements_and_are_counted,
        a_mirror_is_new_and_keeps_the_layout,
        an_overflowing_shape_is_refused,
    ]
}

fn a_new_view_is_zero_even_in_reused_memory<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for length in [1, 1001, 300_001] {
        drop(exec.view_from_slice("dirty", &vec![7u32; length])?);
        assert_eq!(exec.new_view::<u32, 1>("clean", length)?.to_vec()?, vec![0; length]);
    }
    Ok(())
}

fn strides_follow_the_layout<E: ExecutionSpace>(_: &E) -> Result<()> {
    let view =
        |layout| View::<f32, 3, E::Memory>::builder("box", [2, 3, 4]).layout(layout).zeroed();
    let left = view(Layout::Left)?;
    let right = view(Layout::Right)?;
    assert_eq!((left.strides(), right.strides()), ([1, 2, 6], [12, 4, 1]));
    assert_eq!((left.len(), left.extents(), left.extent(1), left.extent(3)), (24, [2, 3, 4], 3, 1));
    assert_eq!(View::<f32, 2, E::Memory>::new("default", [2, 2])?.layout(), E::Memory::LAYOUT);
    let space = E::Memory::NAME;
    let expected =
        format!(r#"View {{ label: "box", extents: [2, 3, 4], layout: Left, space: "{space}" }}"#);
    assert_eq!(format!("{left:?}"), expected);
    Ok(())
}

fn ranks_zero_to_eight_hold_their_elements<E: ExecutionSpace>(_: &E) -> Result<()> {
    let scalar = View::<i16, 0, E::Memory>::builder("scalar", []).copied_from(&[-5])?;
    assert_eq!((scalar.len(), scalar.value()?), (1, -5));
    let values: Vec<i16> = (0..256).collect();
    let cube = View::<i16, 8, E::Memory>::builder("cube", [2; 8])
        .layout(Layout::Right)
        .copied_from(&values)?;
    assert_eq!(cube.to_vec()?, values);
    Ok(())
}

fn empty_views_allocate_and_copy<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut empty = exec.new_view::<f64, 2>("empty", [0, 3])?;
    let mirror = empty.mirror()?;
    deep_copy(&mut empty, &mirror)?;
    empty.fill(1.0)?;
    assert!(empty.is_empty() && empty.to_vec()?.is_empty() && mirror.read()?.is_empty());
    Ok(())
}

fn clones_share_the_elements_and_are_counted<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut first = exec.view_from_slice("a \"label\"\n", &[1, 2])?;
    let second = ConstView::from(first.clone());
    assert_eq!((first.use_count(), second.label()), (2, "a \"label\"\n"));
    deep_copy(&mut first, &Vector::<i32, Serial>::from_slice("new", &[3, 4])?)?;
    drop(first);
    assert_eq!((second.use_count(), second.to_vec()?), (1, vec![3, 4]));
    Ok(())
}

fn a_mirror_is_new_and_keeps_the_layout<E: ExecutionSpace>(_: &E) -> Result<()> {
    for layout in [Layout::Left, Layout::Right] {
        let view = View::<u8, 2, E::Memory>::builder("a", [2, 3]).layout(layout).zeroed()?;
        let mirror = view.mirror()?;
        assert_eq!((mirror.extents(), mirror.layout()), ([2, 3], layout));
        assert_ne!(mirror.as_ptr(), view.as_ptr());
    }
    Ok(())
}

fn an_overflowing_shape_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let error = exec.new_view::<f64, 2>("vast", [1 << 31, 1 << 30]).unwrap_err();
    let expected =
        r#""vast" is too large: extents [2147483648, 1073741824] of 8-byte elements overflow"#;
    assert_eq!(error.to_string(), expected);
    assert!(matches!(exec.new_view::<u8, 2>("wraps", [1 << 32; 2]), Err(Error::TooLarge { .. })));
    Ok(())
}
