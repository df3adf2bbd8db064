//! Turns the steps of `docs/tutorial.md` into complete programs, which `src/lib.rs` runs as doctests.
//!
//! A reader of the tutorial deletes the previous `main` at each step and appends the step's code.
//! This script does the same.

use std::path::Path;
use std::{env, fs};

const TUTORIAL: &str = "../../docs/tutorial.md";

/// The `main` of one more program, which checks that the page shows the picture that its code draws.
const CHECK_OF_THE_PICTURE: &str = r#"fn main() -> AnyResult<()> {
    let drawn = picture(128, &temperatures(BackendName::Threads, 128)?);
    let shown = std::fs::read_to_string("../../docs/tutorial.svg")?;
    assert!(drawn.lines().eq(shown.lines()), "write docs/tutorial.svg again with the example");
    Ok(())
}
"#;

fn main() {
    println!("cargo::rerun-if-changed={TUTORIAL}");
    let page = fs::read_to_string(TUTORIAL).expect("the tutorial can be read");
    let steps = page.split("```").filter_map(|block| block.strip_prefix("rust"));
    let mut earlier_items = String::new();
    let mut programs = String::new();
    for step in steps.map(str::trim_start).chain([CHECK_OF_THE_PICTURE]) {
        let (items, main) = step.split_at(step.find("fn main()").expect("a step ends with `main`"));
        assert!(main.contains("assert"), "a step of the tutorial asserts nothing:\n{main}");
        earlier_items += items;
        programs += &format!("```rust\n{earlier_items}{main}```\n\n");
    }
    let folder = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("tutorial.md"), programs).expect("OUT_DIR can be written");
}
