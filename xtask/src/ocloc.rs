//! Installs `ocloc`, Intel's offline compiler for its GPUs. A test uses it to read the machine code
//! of SYCL kernels.

use anyhow::Result;
use xshell::{Cmd, cmd};

use crate::install::apt;
use crate::workspace::Workspace;

/// In Debian 12, the first package has `ocloc`, and the second has its disassembler.
const PACKAGES: &[&str] = &["intel-opencl-icd", "libigc1"];
/// The two packages have different version numbers, and Debian 12 has only one version of each, so
/// any version is accepted.
const VERSION: &str = "*";
const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

/// Installs `ocloc` if necessary, and tells `test` where it is. The folder of its libraries is
/// passed in a separate variable and not on the library search path, because it has an OpenCL
/// loader that would shadow the loader of the SYCL runtime.
pub(crate) fn provide<'a>(workspace: &Workspace, test: Cmd<'a>) -> Result<Cmd<'a>> {
    let root = apt::Root {
        folder: workspace.runtimes().join("ocloc"),
        packages: PACKAGES,
        version: VERSION,
        wanted: "usr/bin/ocloc".into(),
    };
    let program = root.install(&workspace.shell)?;
    let libraries = root.folder.join(LIBRARIES);
    // `ocloc` loads its disassembler by the unversioned name, which only a development package
    // provides.
    let link = libraries.join("libiga64.so");
    cmd!(workspace.shell, "ln -sf libiga64.so.1 {link}").quiet().run()?;
    Ok(test.env("GRANUM_TEST_OCLOC", program).env("GRANUM_TEST_OCLOC_LIBRARIES", libraries))
}
