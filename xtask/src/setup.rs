//! `cargo xtask setup`: installs the vendor runtimes and MPI into `.runtimes/`.

use std::fs::File;

use anyhow::{Context, Result};

use crate::workspace::Workspace;
use crate::{backends, mpi};

pub(crate) fn run(workspace: &Workspace, only: Option<&str>) -> Result<()> {
    let runtimes = workspace.shell.create_dir(workspace.runtimes())?;
    // Without this lock, a concurrent `setup` would mistake this one's unfinished work for an
    // interrupted installation, and delete it.
    let lock_path = runtimes.join(".lock");
    let _lock = File::create(&lock_path)
        .and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("cannot lock {}", lock_path.display()))?;

    for backend in backends::ALL {
        let name = backend.name();
        if only.is_none_or(|only| only == name) {
            let folder = workspace.shell.create_dir(runtimes.join(name))?;
            backend
                .install(&workspace.shell, &folder)
                .with_context(|| format!("cannot set up {name}"))?;
        }
    }
    if only.is_none_or(|only| only == mpi::NAME) {
        mpi::install(workspace).context("cannot set up MPI")?;
    }
    Ok(())
}
