//! Tests guards, through which the host reads and writes the elements of a View.

use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};

use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        guards_index_by_rank_and_give_slices,
        a_guard_panics_out_of_bounds,
        readers_share_and_a_writer_excludes,
        a_forgotten_guard_keeps_its_hold,
    ]
}

fn guards_index_by_rank_and_give_slices<E: ExecutionSpace>(_: &E) -> Result<()> {
    let mut mirror =
        View::<i32, 2, E::Memory>::builder("a", [2, 3]).layout(Layout::Left).zeroed()?.mirror()?;
    let mut guard = mirror.write()?;
    guard[[1u8, 2]] = 12;
    guard[[0i64, 1]] = 1;
    drop(guard);
    let values: &[i32] = &mirror.read()?;
    assert_eq!(values, [0, 0, 1, 0, 0, 12]);
    Ok(())
}

fn a_guard_panics_out_of_bounds<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mirror = exec.new_view::<u8, 2>("a", [2, 3])?.mirror()?;
    let guard = mirror.read()?;
    // The first index is out of bounds, although its offset is inside the View in either layout.
    for index in [[0, 3], [2, 0], [-1, 1]] {
        let panic = catch_unwind(AssertUnwindSafe(|| guard[index])).unwrap_err();
        let expected = format!("index {index:?} lies outside \"a\", whose extents are [2, 3]");
        assert_eq!(panic.downcast_ref(), Some(&expected));
    }
    Ok(())
}

fn readers_share_and_a_writer_excludes<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut view = exec.view_from_slice("x", &[1, 2])?;
    let mut host = view.mirror()?;
    let alias = host.clone();
    {
        let _readers = (alias.read()?, alias.read()?);
        deep_copy(&mut view.clone(), &host)?;
        assert!(matches!(host.write(), Err(Error::Guarded { .. })));
        let error = exec.deep_copy(&mut host, &view).unwrap_err();
        let expected = r#"the copy into "x" cannot use "x" while a guard, lease or export of it is alive: drop that first"#;
        assert_eq!(error.to_string(), expected);
    }
    {
        let mut writer = host.write()?;
        writer.copy_from_slice(&[3, 4]);
        assert!(matches!(alias.read(), Err(Error::Guarded { .. })));
        assert!(matches!(deep_copy(&mut view, &alias), Err(Error::Guarded { .. })));
    }
    deep_copy(&mut view, &host)?;
    assert_eq!(view.to_vec()?, [3, 4]);
    Ok(())
}

fn a_forgotten_guard_keeps_its_hold<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut host = exec.new_view::<u8, 1>("x", 1)?.mirror()?;
    forget(host.write()?);
    assert!(matches!(host.read(), Err(Error::Guarded { .. })));
    Ok(())
}
