//! After a kernel fault, no algorithm reads a temporary View that the kernel left unwritten.

use space_checked::Checked;
use space_core::{Checks, Error, ExecutionSpace, Result, kernel};

use crate::{Binning, sort_by};

fn checked() -> Result<Checked> {
    Ok(Checked::new()?.with_checks(Checks::UNINITIALIZED))
}

#[test]
fn a_comparator_that_panics_causes_no_uninitialized_read() -> Result<()> {
    let exec = checked()?;
    // The insertion sort compares elements of one run of eight, and a merge compares two runs.
    for fails_within_a_run in [true, false] {
        let mut x = exec.view_from_slice("x", &Vec::from_iter(0..64u32))?;
        let less = kernel!(|[a, b]: [u32; 2]| {
            assert!((a / 8 == b / 8) != fails_within_a_run);
            a < b
        });
        let error = sort_by(&exec, &mut x, less).and_then(|()| exec.fence("sorted")).unwrap_err();
        assert!(matches!(error, Error::KernelPanic { .. }), "{error}");
        assert!(x.to_vec()?.iter().all(|element| *element < 64));
    }
    Ok(())
}

#[test]
fn applying_the_permutation_of_a_failed_binning_causes_no_uninitialized_read() -> Result<()> {
    let exec = checked()?;
    let mut binning = Binning::new(&exec, 100)?;
    binning.bin_by(&exec, 100, kernel!(|i| 99 - i))?;
    let failing = kernel!(|i: usize| {
        assert!(i > 10);
        i
    });
    binning.bin_by(&exec, 10, failing).and_then(|()| exec.fence("binned")).unwrap_err();
    // The indices of the first, longer binning are still there.
    assert!(binning.permutation().indices().to_vec()?.iter().any(|index| *index >= 10));

    let mut vector = exec.view_from_slice("vector", &[7u32; 10])?;
    binning.permutation().apply(&exec, &mut vector)?;
    assert_eq!(vector.to_vec()?, [7; 10]);
    let mut matrix = exec.new_view::<u32, 2>("matrix", [10, 2])?;
    exec.fill(&mut matrix, 7)?;
    binning.permutation().apply(&exec, &mut matrix)?;
    assert_eq!(matrix.to_vec()?, [7; 20]);
    Ok(())
}
