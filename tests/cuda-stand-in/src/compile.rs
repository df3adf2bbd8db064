//! Compiles CUDA source for the CPU, with the system's C++ compiler.

use granum_stand_in_parts::{FIBERS_HEADER, Support, Workshop};
use space_device::RuntimeError;

const BEFORE: &str = include_str!("builtins.hpp");
const AFTER: &str = include_str!("launch.hpp");
const OPTIONS: &str = "-std=c++17 -O1 -w -fPIC -fvisibility=hidden -fno-exceptions \
    -fsanitize=undefined,float-cast-overflow -fsanitize-undefined-trap-on-error -c kernel.cpp";

static SUPPORT: Support = Support::new("");

pub(crate) fn identity() -> String {
    [OPTIONS, BEFORE, AFTER, &SUPPORT.source()].concat()
}

pub(crate) fn build(source: &str) -> Result<Vec<u8>, RuntimeError> {
    let workshop = Workshop::new()?;
    workshop.write("kernel.cpp", [FIBERS_HEADER, BEFORE, source, AFTER].concat())?;
    workshop.run("c++", OPTIONS)?;
    workshop.link(&SUPPORT)
}
