//! `cargo xtask api`: compares the public API with its snapshot in `tests/api`, and adds new items
//! to the snapshot.
//!
//! The API is read from rustdoc's JSON output. Each line of the snapshot is a promise to users, so
//! a change that removes or alters a line is reported as breaking.

mod bounds;
#[cfg(test)]
mod fixtures;
mod items;
mod listing;
mod sealing;
mod traits;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use self::listing::Listing;
use crate::workspace::Workspace;
use crate::{backends, mpi};

const FOLDER: &str = "tests/api";
const RUSTDOC: &str = "xtask/src/rustdoc-json.sh";
/// The rustdoc flags that list the documented items. Rustdoc runs its lints for any output format,
/// so this pass also checks the documentation.
const DOCUMENTED: &str = "-D warnings";
/// The rustdoc flags that list all items. The private items are needed because rustdoc otherwise
/// drops the `impl`s of a private trait that seals a public one.
const COMPLETE: &str = "--document-hidden-items --document-private-items --cap-lints allow";

/// A library crate with two listings: the items that its documentation shows, and all its items,
/// including hidden and private ones.
struct Library {
    name: String,
    documented: Listing,
    complete: Listing,
}

/// The result of comparing the code with one file of the snapshot.
struct Review {
    /// The lines that the file should hold, provided that there are no breaking changes.
    lines: BTreeSet<String>,
    /// The breaking changes, which could stop a user's program from compiling.
    breaks: Vec<String>,
}

pub(crate) fn run(workspace: &Workspace, check: bool) -> Result<()> {
    let file = |name: &str| format!("{FOLDER}/{name}.txt");
    let read = |name: &str| match workspace.shell.path_exists(file(name)) {
        true => Ok(workspace.shell.read_file(file(name))?),
        false => Ok(String::new()),
    };
    let libraries = document(workspace)?;
    let reviews = review(&libraries, read)?;

    let mut breaks = String::new();
    for (name, review) in &reviews {
        breaks.extend(review.breaks.iter().map(|fault| format!("\n{}: {fault}", file(name))));
    }
    ensure!(breaks.is_empty(), "these changes break users:{breaks}");

    for (name, review) in &reviews {
        if read(name)? != review.text() {
            ensure!(!check, "{} lacks what was added: run `cargo xtask api`", file(name));
            workspace.shell.write_file(file(name), review.text())?;
        }
    }
    Ok(())
}

fn document(workspace: &Workspace) -> Result<Vec<Library>> {
    let mut environment = backends::environment(workspace, backends::ALL)?;
    mpi::configure(workspace, &mut environment)?;
    let mut names = Vec::new();
    for folder in workspace.shell.read_dir("crates")? {
        if folder.join("src/lib.rs").exists() {
            names.push(folder.file_name().context("a crate has a name")?.display().to_string());
        }
    }

    let listings = |flags: &str, only: &Path| -> Result<Vec<Listing>> {
        let command = workspace.cargo("doc", &[], &environment);
        let command = command.args(["--lib", "--no-deps", "--all-features"]);
        // The rustdoc wrapper skips the packages outside this folder. Selecting packages in Cargo
        // instead would change the features of their dependencies.
        let command = command.env("GRANUM_DOCUMENT_ONLY", only);
        // The wrapper enables unstable options for rustdoc alone, so that Cargo need not rebuild
        // what is already compiled.
        command.env("RUSTDOC", workspace.root.join(RUSTDOC)).env("RUSTDOCFLAGS", flags).run()?;
        let json = |name: &str| format!("doc/{}.json", name.replace('-', "_"));
        names.iter().map(|name| Listing::read(&workspace.target.join(json(name)))).collect()
    };
    let documented = listings(DOCUMENTED, &workspace.root)?;
    let pairs = documented.into_iter().zip(listings(COMPLETE, &workspace.root.join("crates"))?);
    let library = |(name, (documented, complete))| Library { name, documented, complete };
    Ok(names.into_iter().zip(pairs).map(library).collect())
}

/// Compares the libraries with each file of the snapshot. `read` returns the text of a file, given
/// its name.
fn review(
    libraries: &[Library],
    read: impl Fn(&str) -> Result<String>,
) -> Result<Vec<(&str, Review)>> {
    let mut reviews = vec![
        ("bounds", items::review(&read("bounds")?, bounds::lines(libraries))),
        ("traits", traits::review(&read("traits")?, libraries)?),
    ];
    for Library { name, documented, .. } in libraries {
        reviews.push((name, items::review(&read(name)?, items::lines(documented))));
    }
    Ok(reviews)
}

impl Review {
    fn text(&self) -> String {
        self.lines.iter().flat_map(|line| [line, "\n"]).collect()
    }
}
