//! Tests `Binning`, `Grid` and `Permutation`.

use granum::algorithms::{Binning, Grid, Permutation, Random};
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        binning_groups_the_items_each_time_it_is_reused,
        a_bin_out_of_range_is_an_error_that_loses_no_item,
        points_go_to_the_cells_of_a_grid,
        a_permutation_moves_rows_of_any_layout_and_its_inverse_restores_them,
        indices_that_are_no_permutation_are_refused,
    ]
}

fn binning_groups_the_items_each_time_it_is_reused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    // With these numbers of bins, a stable binning makes zero, one, two and three passes.
    for bin_count in [1, 256, 257, 66_000] {
        let mut unordered = Binning::new(exec, bin_count)?;
        let mut stable = Binning::new(exec, bin_count)?.stable();
        let random = |i: u64| Random::new(1, i).below(bin_count as u64) as i32;
        let mut inputs: Vec<Vec<i32>> = vec![(0..4100).map(random).collect()];
        if bin_count == 257 {
            inputs.extend([vec![], vec![256], vec![3; 1025], (0..4200).map(|i| i / 17).collect()]);
        }
        for bins in inputs {
            let mut order: Vec<_> = (0..bins.len() as u32).collect();
            order.sort_by_key(|i| bins[*i as usize]);
            let mut counts = vec![0; bin_count];
            bins.iter().for_each(|bin| counts[*bin as usize] += 1);
            let mut offsets = vec![0];
            counts.iter().for_each(|count| offsets.push(offsets[offsets.len() - 1] + count));

            let view = exec.view_from_slice("bins", &bins)?;
            for binning in [&mut unordered, &mut stable] {
                binning.bin(exec, &view)?;
                assert!(binning.counts().to_vec()? == counts, "{bin_count}");
                assert!(binning.offsets().to_vec()? == offsets, "{bin_count}");
                assert!(binning.bins().to_vec()?.iter().map(|bin| *bin as i32).eq(bins.clone()));
            }
            assert!(stable.permutation().indices().to_vec()? == order, "{bin_count}");
            let mut found = unordered.permutation().indices().to_vec()?;
            offsets.windows(2).for_each(|bin| found[bin[0] as usize..bin[1] as usize].sort());
            assert!(found == order, "{bin_count}");
        }
    }
    Ok(())
}

fn a_bin_out_of_range_is_an_error_that_loses_no_item<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for mut binning in [Binning::new(exec, 3)?, Binning::new(exec, 3)?.stable()] {
        for stray in [3, -1] {
            let bins = exec.view_from_slice("bins", &[1, stray, 0])?;
            let launched = binning.bin(exec, &bins);
            assert_eq!(
                message::<E>(&failure(exec, launched)),
                format!(
                    "kernel \"granum::Binning, check\" panicked: item 1 has bin {stray}, but there are 3 bins"
                )
            );
            assert_eq!(binning.permutation().indices().to_vec()?, [2, 0, 1]);
        }
        let storage = binning.permutation().indices().clone();
        let fewer = exec.view_from_slice("bins", &[2, 1])?;
        binning.bin(exec, &fewer)?;
        assert_eq!(binning.permutation().indices().to_vec()?, [1, 0]);
        assert!(binning.permutation().indices().overlaps(&storage));
    }
    assert!(matches!(Binning::new(exec, 0), Err(Error::Shape { .. })));
    Ok(())
}

fn points_go_to_the_cells_of_a_grid<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let grid = Grid::new([0.0, -1.0, 2.0], [2.0, 0.5, 10.0], [2, 3, 4])?;
    let points =
        [[2.0, 0.5, 10.0], [0.0, -1.0, 2.0], [1.5, -0.5, 3.9], [0.5, 0.1, 7.0], [0.5, 0.6, 7.0]];
    let points = exec.view_from_slice("points", &points)?;
    let mut binning = Binning::new(exec, 24)?;
    let inside = points.subview(..4)?;
    binning.bin_points(exec, grid, &inside)?;
    assert_eq!(binning.bins().to_vec()?, [23, 0, 12 + 4, 2 * 4 + 2]);
    assert_eq!(binning.permutation().indices().to_vec()?, [1, 3, 2, 0]);

    let error = failure(exec, binning.bin_points(exec, grid, &points));
    assert!(message::<E>(&error).ends_with("item 4 lies outside all 24 bins"), "{error}");
    let error = Binning::new(exec, 25)?.bin_points(exec, grid, &points).unwrap_err();
    assert!(error.to_string().ends_with("it has 25 bins, but the grid has 24 cells"));
    Ok(())
}

fn a_permutation_moves_rows_of_any_layout_and_its_inverse_restores_them<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let indices: Vec<i32> = (0..300).map(|i| (7 * i + 5) % 300).collect();
    let given = exec.view_from_slice("indices", &indices)?;
    let permutation = Permutation::from_indices(exec, &given)?;
    let inverse = permutation.inverse(exec)?;

    let mut numbers = exec.view_from_slice("numbers", &Vec::from_iter(0..300))?;
    permutation.apply(exec, &mut numbers)?;
    assert_eq!(numbers.to_vec()?, indices);

    let element = |row: i32, column: i32| [row as u16, column as u16, 9];
    let before: Vec<_> = (0..300 * 6).map(|at| element(at / 6, at % 6)).collect();
    let after: Vec<_> = (0..300 * 6).map(|at| element(indices[at as usize / 6], at % 6)).collect();
    let builder = || View::<_, 3, E::Memory>::builder("rows", [300, 2, 3]).on(exec);
    for builder in [builder().layout(Layout::Left), builder().strides([8, 4, 1])] {
        let mut rows = builder.copied_from(&before)?;
        permutation.apply(exec, &mut rows)?;
        assert!(rows.to_vec()? == after);
        inverse.apply(exec, &mut rows)?;
        assert!(rows.to_vec()? == before);
    }

    let error = permutation.apply(exec, &mut numbers.subview(1..)?).unwrap_err();
    assert_eq!(
        error.to_string(),
        "\"numbers\": its first extent is 299, but the permutation has 300 items"
    );
    let error = permutation.gather(exec, &mut numbers.clone(), &numbers).unwrap_err();
    assert_eq!(error.to_string(), "\"numbers\": it must not share memory with \"numbers\"");
    let error = permutation.gather(exec, &mut exec.new_view("short", 2)?, &numbers).unwrap_err();
    assert_eq!(
        error.to_string(),
        "\"short\": its extents are [2], but those of \"numbers\" are [300]"
    );
    assert_eq!(numbers.to_vec()?, indices);
    Ok(())
}

fn indices_that_are_no_permutation_are_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for (indices, problem) in [
        ([2, 0, 3, 0], "elements 1 and 3 are both 0"),
        ([0, 4, 1, 1], "element 1 is 4, which lies outside 0..4"),
        ([0, 1, -2, 3], "element 2 is -2, which lies outside 0..4"),
    ] {
        let order = exec.view_from_slice("order", &indices)?;
        let error = Permutation::from_indices(exec, &order);
        let expected = format!("\"order\": it is not a permutation: {problem}");
        assert_eq!(error.unwrap_err().to_string(), expected);
    }
    let mut empty = exec.new_view::<i32, 1>("empty", 0)?;
    Permutation::from_indices(exec, &empty)?.apply(exec, &mut empty)
}
