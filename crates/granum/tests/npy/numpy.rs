//! Loads the files that NumPy has saved, and saves them again for NumPy to check. This file and
//! `numpy_side.py` each compute the expected values independently.

use std::env;
use std::fmt::Debug;
use std::path::Path;
use std::process::Command;

use granum::interop::npy::{self, NpyElement};
use granum::prelude::*;
use granum::{Checked, Complex, f16};
use tempfile::tempdir;

use crate::Outcome;

const PYTHON: &str = "GRANUM_TEST_PYTHON";
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/npy/numpy_side.py");

/// C and Fortran order, little-endian and big-endian.
const FORMS: [&str; 4] = ["C-little", "C-big", "F-little", "F-big"];
const BOX: [usize; 3] = [2, 3, 4];

fn run_numpy(task: &str, folder: &Path) {
    let python = env::var_os(PYTHON).unwrap_or("python3".into());
    let status = Command::new(&python).args(["-B", SCRIPT, task]).arg(folder).status();
    assert!(
        status.as_ref().is_ok_and(|status| status.success()),
        "{python:?} could not {task} the files: {status:?}. {PYTHON} must name a Python with NumPy"
    );
}

/// Returns element `n` of an integer array, before it is truncated to the element type's width.
fn integer(n: usize) -> u64 {
    (n as u64 + 1).wrapping_mul(0x0123_4567_89ab_cdef)
}

fn real(n: usize) -> f64 {
    n as f64 / 4.0 - 2.0
}

/// Loads each form of an array, checks its elements, and saves it under the same name in the folder
/// `granum`.
fn exchange<T: NpyElement + PartialEq + Debug, const R: usize>(
    exec: &impl ExecutionSpace,
    folder: &Path,
    name: &str,
    extents: [usize; R],
    element: fn(usize) -> T,
) -> Result<()> {
    let expected: Vec<_> = (0..extents.iter().product()).map(element).collect();
    for file in FORMS.map(|form| format!("{name}-{form}.npy")) {
        let view = npy::load::<T, R, _>(exec, name, folder.join("numpy").join(&file))?;
        assert_eq!(view.extents(), extents, "{file}");
        assert!(view.to_vec()? == expected, "{file}: {}", view.display_with(Debug::fmt));
        npy::save(folder.join("granum").join(&file), &view)?;
    }
    Ok(())
}

#[test]
fn numpy_and_granum_read_each_others_files() -> Outcome {
    let folder = tempdir()?;
    let folder = folder.path();
    run_numpy("save", folder);

    let device = Checked::new()?;
    macro_rules! integers {
        ($($name:literal: $integer:ty),*) => {
            $(exchange(&device, folder, $name, BOX, |n| integer(n) as $integer)?;)*
        };
    }
    integers!("int8": i8, "int16": i16, "int32": i32, "int64": i64, "intp": isize);
    integers!("uint8": u8, "uint16": u16, "uint32": u32, "uintp": usize);
    exchange(&device, folder, "uint64", BOX, integer)?;
    exchange(&device, folder, "float16", BOX, |n| f16::from_f64(real(n)))?;
    exchange(&device, folder, "float32", BOX, |n| real(n) as f32)?;
    exchange(&device, folder, "float64", BOX, real)?;
    exchange(&device, folder, "complex64", BOX, |n| Complex::new(real(n) as f32, n as f32))?;
    exchange(&device, folder, "complex128", BOX, |n| Complex::new(real(n), n as f64))?;

    let host = Serial::new()?;
    exchange(&host, folder, "scalar", [], real)?;
    exchange(&host, folder, "vector", [5], real)?;
    exchange(&host, folder, "empty", [2, 0, 4], real)?;
    exchange(&host, folder, "on_host", BOX, real)?;
    exchange(&host, folder, "matrices", [5], |n| {
        [0, 1].map(|i| [0, 1, 2].map(|j| real(6 * n + 3 * i + j)))
    })?;
    // This array is large enough to be transferred in several chunks.
    exchange(&host, folder, "large", [2, 270_000], |n| [real(2 * n), real(2 * n + 1)])?;
    run_numpy("check", folder);

    let other = |name: &str| folder.join("other").join(name);
    for version in ["version2.npy", "version3.npy"] {
        assert_eq!(npy::load::<f64, 1, _>(&host, "x", other(version))?.to_vec()?, [-2.0, -1.75]);
    }
    assert_eq!(npy::load::<u8, 1, _>(&host, "mask", other("bool.npy"))?.to_vec()?, [1, 0]);
    let refusal = |name| npy::load::<f64, 1, _>(&host, "x", other(name)).unwrap_err().to_string();
    for name in ["records.npy", "strings.npy", "objects.npy", "dates.npy"] {
        assert!(refusal(name).contains("an array of plain numbers"), "{}", refusal(name));
    }
    assert!(refusal("archive.npz").contains("zip archive"));
    Ok(())
}
