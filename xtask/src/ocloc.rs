//! Intel's offline compiler for its GPUs, with which a test reads the machine code of SYCL kernels.

use anyhow::Result;
use xshell::{Cmd, cmd};

use crate::install::apt;
use crate::workspace::Workspace;

/// Debian 12 has `ocloc` in its OpenCL driver's package, and its disassembler in the other.
const PACKAGES: &[&str] = &["intel-opencl-icd", "libigc1"];
/// The two have versions of their own, of which Debian 12 has one each.
const VERSION: &str = "*";
const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

/// Gives a test `ocloc`, after installing it if need be. Its libraries have a variable of their own,
/// since they include an OpenCL loader that would take the place of SYCL's.
pub(crate) fn provide<'a>(workspace: &Workspace, test: Cmd<'a>) -> Result<Cmd<'a>> {
    let root = apt::Root {
        folder: workspace.runtimes().join("ocloc"),
        packages: PACKAGES,
        version: VERSION,
        wanted: "usr/bin/ocloc".into(),
    };
    let program = root.install(&workspace.shell)?;
    let libraries = root.folder.join(LIBRARIES);
    // It opens its disassembler by a name that only a package for developers has.
    let link = libraries.join("libiga64.so");
    cmd!(workspace.shell, "ln -sf libiga64.so.1 {link}").quiet().run()?;
    Ok(test.env("GRANUM_TEST_OCLOC", program).env("GRANUM_TEST_OCLOC_LIBRARIES", libraries))
}
