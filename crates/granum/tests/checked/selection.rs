//! How `Checked` and its checks are selected.

use std::process::Command;

use granum::prelude::*;
use granum::{BackendName, Checked, CheckedSpace, MemoryKind, Visitor};

#[test]
fn it_is_chosen_by_name_but_never_by_default() -> Result<()> {
    struct Name;

    impl Visitor for Name {
        type Output = &'static str;

        fn visit<E: ExecutionSpace>(self, _: E) -> &'static str {
            E::NAME
        }
    }

    let name: BackendName = "checked".parse().unwrap();
    assert_eq!(name.visit(Name)?, "Checked");
    assert!(!BackendName::ALL.contains(&name));
    assert_ne!(BackendName::best_available(), name);
    assert_eq!((CheckedSpace::KIND, Checked::LAYOUT), (MemoryKind::Device, Layout::Left));
    Ok(())
}

#[test]
#[ignore = "the next test runs it"]
fn takes_a_root() -> Result<()> {
    Checked::new()?.parallel_reduce("root", -1..0, Sum, kernel!(|i| f64::from(i).sqrt())).map(drop)
}

#[test]
fn the_environment_changes_the_checks() {
    let run = |checks: &str| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command
            .args(["--ignored", "takes_a_root"])
            .env("GRANUM_CHECKS", checks)
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(run("").contains("1 passed"));
    assert!(run("non-finite").contains("gave NaN as its result"));
    assert!(run("nans").contains(r#"GRANUM_CHECKS is "nans", but must be a list"#));
}
