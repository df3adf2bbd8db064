//! Tests multidimensional Views in kernels, in fills, and in copies that change the layout.

use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_kernel_gives_the_same_in_either_layout,
        a_kernel_knows_its_extents,
        copies_change_the_layout,
        a_fill_sets_every_element_to_its_bits,
    ]
}

const LAYOUTS: [Layout; 2] = [Layout::Left, Layout::Right];

fn a_kernel_gives_the_same_in_either_layout<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for layout in LAYOUTS {
        let a = View::<i32, 2, E::Memory>::builder("a", [2, 3])
            .layout(layout)
            .copied_from(&[1, 2, 3, 4, 5, 6])?;
        let mut t = View::<i32, 2, E::Memory>::builder("t", [3, 2]).layout(layout).zeroed()?;
        exec.parallel_for(
            "transpose",
            0..3,
            kernel!(|i| {
                for j in 0..2 {
                    t[[i, j]] = a[[j, i]];
                }
            }),
        )?;
        assert_eq!(t.to_vec()?, [1, 4, 2, 5, 3, 6]);
    }
    Ok(())
}

fn a_kernel_knows_its_extents<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a = exec.new_view::<u8, 3>("a", [2, 3, 5])?;
    let mut out = exec.new_view("out", 4)?;
    exec.parallel_for(
        "extents",
        0..4,
        kernel!(|i| {
            out[i] = a.extent(i) + 100 * a.len() + 10_000 * a.extent(1) + a.is_empty() as usize;
        }),
    )?;
    assert_eq!(out.to_vec()?, [33_002, 33_003, 33_005, 33_001]);
    Ok(())
}

fn copies_change_the_layout<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn check<E: ExecutionSpace, T: Element + PartialEq, const R: usize>(
        exec: &E,
        extents: [usize; R],
        element: fn(usize) -> T,
    ) -> Result<()> {
        let values: Vec<_> = (0..extents.iter().product()).map(element).collect();
        let right = View::<T, R, HostSpace>::builder("right", extents).copied_from(&values)?;
        let new =
            |layout| View::<T, R, E::Memory>::builder("view", extents).layout(layout).zeroed();
        let mut left = new(Layout::Left)?;
        let mut back = new(Layout::Right)?;
        deep_copy(&mut left, &right)?;
        exec.deep_copy(&mut back, &left)?;
        assert!(back.to_vec()? == values && left.to_vec()? == values);

        // In the column-major layout, the indices of an element are the mixed-radix digits of its
        // offset, with the extents as the radices and the lowest digit first.
        let mut mirror = left.mirror()?;
        deep_copy(&mut mirror, &left)?;
        for (offset, value) in mirror.read()?.iter().enumerate() {
            let digits = extents.iter().scan(offset, |rest, extent| {
                Some(std::mem::replace(rest, *rest / extent) % extent)
            });
            let row_major =
                digits.zip(extents).fold(0, |position, (digit, extent)| position * extent + digit);
            assert!(*value == values[row_major], "offset {offset} of {extents:?}");
        }
        Ok(())
    }

    check(exec, [67, 131], |n| n as f64)?;
    check(exec, [3, 1, 5], |n| [n as u8, 1, 2])?;
    check(exec, [4, 3, 2], |n| [n as f32, -1.0, 2.0])?;
    check(exec, [2, 3, 2, 2, 3, 2, 2, 2], |n| [n as u16; 3])
}

fn a_fill_sets_every_element_to_its_bits<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn check<E: ExecutionSpace, T: Element>(exec: &E, value: T) -> Result<()> {
        let mut blocking = exec.new_view("blocking", [7, 43])?;
        let mut ordered = exec.new_view("ordered", [7, 43])?;
        blocking.fill(value)?;
        exec.fill(&mut ordered, value)?;
        let expected = bytemuck::bytes_of(&value).repeat(7 * 43);
        for view in [blocking, ordered] {
            assert!(bytemuck::cast_slice::<T, u8>(&view.to_vec()?) == expected);
        }
        Ok(())
    }

    check(exec, 4u8)?;
    check(exec, -0.0f64)?;
    check(exec, f32::from_bits(0x7fa0_0001))?;
    check(exec, [1u8, 2, 3])?;
    check(exec, [1.5f64, 0.0, -2.0])
}
