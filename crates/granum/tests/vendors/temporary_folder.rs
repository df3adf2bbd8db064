//! Checks that a compiler that needs the temporary folder names it in its error when the folder is
//! unusable.

use granum::prelude::*;

use crate::support::{part, run_part};

fn is_named<E: ExecutionSpace>() {
    part("launch", || {
        let launch = || E::new()?.parallel_reduce("sum", 0..2u32, Sum, kernel!(|i| i));
        println!("{}", launch().unwrap_err());
        Ok(())
    });
    let folder = tempfile::tempdir().unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    for unusable in [&folder.path().join("absent"), file.path()] {
        let text = run_part("launch", |command| command.env("TMPDIR", unusable));
        assert!(text.contains(&format!("the temporary folder {unusable:?}")), "{text}");
        assert!(text.contains("set TMPDIR") && !text.contains("install"), "{text}");
    }
}

#[test]
#[cfg(feature = "hip")]
fn hip_names_it() {
    is_named::<granum::Hip>();
}

#[test]
#[cfg(feature = "omptarget")]
fn omptarget_names_it() {
    is_named::<granum::OpenMpTarget>();
}

#[test]
#[cfg(feature = "sycl")]
fn sycl_names_it() {
    is_named::<granum::Sycl>();
}
