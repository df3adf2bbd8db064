//! Checks that a backend can be written from Granum's documentation alone. Two things must hold.
//!
//! - The documentation of `Dialect` mentions every name that the generated C++ takes from a
//!   backend.
//! - No hidden or internal name is used by the guide to writing a backend, by the code that the
//!   guide refers to, or by the dialects of Granum's own backends.

mod generated;
mod hidden;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;

use self::generated::Generated;

const GUIDE: &str = "docs/backends/writing.md";
/// The part of `Dialect`'s documentation that lists the names in the generated C++. The guide links
/// to it.
const CONTRACT: &str = "crates/granum-codegen/src/contract.md";
const EXAMPLE: &str = "tests/outside-backend";

type Names = BTreeSet<String>;

struct File {
    path: PathBuf,
    text: String,
}

pub(crate) fn check(root: &Path) -> Result<()> {
    let faults = faults(root, &read(&root.join(CONTRACT))?, &read(&root.join(GUIDE))?)?;
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn faults(root: &Path, contract: &str, guide: &str) -> Result<Vec<String>> {
    let generated = Generated::of(&files(&root.join("crates/granum-codegen/src"))?);
    let documented = words(&code_spans(contract));
    let mut faults = Vec::new();
    let mut report = |place: &str, problem: &str, names: Vec<&String>| {
        faults.extend(names.iter().map(|name| format!("{place}: `{name}` {problem}")));
    };
    report(CONTRACT, "is not documented", generated.needed.difference(&documented).collect());
    report(CONTRACT, "is not in the generated source", generated.unknown(&documented));

    let hidden = hidden::names(root)?;
    let internal = &generated.own - &documented;
    let mut sources = vec![
        File { path: GUIDE.into(), text: code_spans(guide) + &code_blocks(guide, "rust") },
        File { path: format!("{GUIDE}, C++").into(), text: code_blocks(guide, "cpp") },
    ];
    for path in pointed_at(guide).iter().chain(&[EXAMPLE.to_owned()]) {
        sources.extend(files(&root.join(path))?);
    }
    sources.extend(own_dialects(root)?);
    for File { path, text } in &sources {
        let place = path.strip_prefix(root).unwrap_or(path).display().to_string();
        let mut used = words(&without_comments(text));
        if place == GUIDE || place.ends_with(".rs") {
            report(&place, "is hidden", used.intersection(&hidden).collect());
            // A Rust type may have the same name as a type in the generated C++, so only names with
            // Granum's prefix count in Rust.
            used.retain(|name| generated::has_prefix(name));
        }
        let used = &used - &captures(r"\b(?:class|int|u32) (\w+)[,>]", text);
        report(&place, "is internal", used.intersection(&internal).collect());
    }

    let manifest = read(&root.join(EXAMPLE).join("Cargo.toml"))?;
    if local_dependencies(&manifest) != Names::from(["space-device".to_owned()]) {
        faults.push(format!("{EXAMPLE} must depend on no crate of Granum's but space-device"));
    }
    faults.sort();
    faults.dedup();
    Ok(faults)
}

/// Returns the files and folders under `crates` and `tests` that a page names or links to.
fn pointed_at(page: &str) -> Names {
    captures(r"(?:`|\]\(\.\./\.\./)((?:crates|tests)/[\w./-]+)", page)
}

fn own_dialects(root: &Path) -> Result<Vec<File>> {
    let mut dialects = Vec::new();
    for entry in fs::read_dir(root.join("crates"))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with("space-") {
            dialects.extend(files(&entry.path().join("src"))?);
        }
    }
    dialects.retain(|file| {
        file.path.ends_with("dialect.rs") || file.has_extension("hpp") || file.has_extension("cuh")
    });
    Ok(dialects)
}

fn local_dependencies(manifest: &str) -> Names {
    let section = captures(r"(?s)\n\[dependencies\](.*?)(?:\n\[|$)", manifest);
    captures(r"(?m)^([\w-]+) = .*\bpath = ", &section.into_iter().collect::<String>())
}

impl File {
    fn has_extension(&self, wanted: &str) -> bool {
        self.path.extension().is_some_and(|extension| extension == wanted)
    }
}

/// Reads the Rust and C++ source files at or below `path`.
fn files(path: &Path) -> Result<Vec<File>> {
    let entries = match path.extension().and_then(|extension| extension.to_str()) {
        Some("rs" | "hpp" | "cuh" | "h" | "cpp") => {
            return Ok(vec![File { path: path.to_owned(), text: read(path)? }]);
        }
        _ if path.is_file() || path.ends_with("target") => return Ok(Vec::new()),
        _ => fs::read_dir(path).with_context(|| format!("cannot list {}", path.display()))?,
    };
    let mut found = Vec::new();
    for entry in entries {
        found.extend(files(&entry?.path())?);
    }
    Ok(found)
}

fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Returns the first capture group of each match of `pattern`.
fn captures(pattern: &str, text: &str) -> Names {
    regex(pattern).captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn words(text: &str) -> Names {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

fn without_comments(code: &str) -> String {
    code.lines()
        .flat_map(|line| [line.split_once("//").map_or(line, |(code, _)| code), "\n"])
        .collect()
}

/// Returns the inline code of a Markdown page, with each span on a separate line.
fn code_spans(page: &str) -> String {
    let prose: String = page.split("```").step_by(2).collect();
    prose.split('`').skip(1).step_by(2).flat_map(|span| [span, "\n"]).collect()
}

fn code_blocks(page: &str, language: &str) -> String {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the problems that the check would find in the repository if `change` were applied to
    /// the contract and to the guide.
    fn faults_after(change: impl Fn(String) -> String) -> Vec<String> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let [contract, guide] = [CONTRACT, GUIDE].map(|path| read(&root.join(path)).unwrap());
        faults(root, &change(contract), &change(guide)).unwrap()
    }

    #[test]
    fn a_backend_needs_only_what_is_documented() {
        assert_eq!(faults_after(|page| page), [""; 0]);
    }

    #[test]
    fn a_name_that_the_documentation_lacks_or_invents_is_found() {
        let faults = faults_after(|page| {
            let page = page.replace("GRANUM_LANES", "GRANUM_WAVEFRONT").replace("`erfc`, ", "");
            page.replace("granum_load_ahead", "it").replace("GRANUM_VECTOR_LENGTH", "it")
        });
        for fault in [
            "contract.md: `GRANUM_LANES` is not documented",
            "contract.md: `granum_load_ahead` is not documented",
            "contract.md: `erfc` is not documented",
            "contract.md: `GRANUM_WAVEFRONT` is not in the generated source",
            "prelude.cuh: `GRANUM_VECTOR_LENGTH` is internal",
        ] {
            assert!(faults.iter().any(|found| found.ends_with(fault)), "{fault}: {faults:#?}");
        }
    }

    #[test]
    fn a_guide_that_uses_or_points_at_hidden_items_is_refused() {
        let advice = "Use `RuntimeError::found` and `compiler_process!`, as `crates/space-cuda` does.\n\
            ```cpp\nOffset n = GRANUM_PLAIN;\n```\n```rust\nuse space_device::__private as p;\n```\n";
        let faults = faults_after(|page| page.replace("# Writing a backend\n", advice));
        for fault in [
            "writing.md: `found` is hidden",
            "writing.md: `compiler_process` is hidden",
            "writing.md: `__private` is hidden",
            "writing.md, C++: `Offset` is internal",
            "writing.md, C++: `GRANUM_PLAIN` is internal",
            "space-cuda/src/compile.rs: `CompilerVendor` is hidden",
        ] {
            assert!(faults.iter().any(|found| found.ends_with(fault)), "{fault}: {faults:#?}");
        }
    }

    #[test]
    fn only_dependencies_of_the_library_count() {
        let manifest = "[package]\n[dependencies]\na-b = { path = \"a\" }\nc = \"1\"\n\
            [dev-dependencies]\nd = { path = \"d\" }\n";
        assert_eq!(local_dependencies(manifest), Names::from(["a-b".to_owned()]));
    }
}
