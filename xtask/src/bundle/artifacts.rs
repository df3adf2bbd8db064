//! Finds the binaries that belong in the bundle among Cargo's JSON messages.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

/// For each binary: its name in the bundle, the folder of its package, and the kind and the name of
/// its Cargo target.
const WANTED: [[&str; 4]; 7] = [
    ["granum", "granum-cli", "bin", "granum"],
    ["granum-applications", "applications", "bin", "granum-applications"],
    ["suite", "conformance", "test", "suite"],
    ["drivers", "conformance", "test", "drivers"],
    ["solvers", "granum-solvers", "test", "backends"],
    ["real_matrices_solvers", "granum-solvers", "test", "real_matrices"],
    ["real_matrices_cli", "granum-cli", "test", "real_matrices"],
];

/// Returns each binary's name in the bundle, with the path at which Cargo built it.
pub(super) fn select(messages: &str) -> Result<Vec<(&'static str, PathBuf)>> {
    // Lines that are not JSON are skipped, because procedural macros can print among Cargo's
    // messages.
    let messages: Vec<Value> =
        messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    WANTED
        .into_iter()
        .map(|[name, package, kind, target]| {
            let built = messages
                .iter()
                .find_map(|message| executable(message, package, kind, target))
                .with_context(|| format!("Cargo built no {kind} `{target}` in {package}"))?;
            Ok((name, built))
        })
        .collect()
}

fn executable(message: &Value, package: &str, kind: &str, target: &str) -> Option<PathBuf> {
    let folder = Path::new(message["manifest_path"].as_str()?).parent()?;
    let executable = message["executable"].as_str()?;
    let matches = folder.ends_with(package)
        && message["target"]["kind"][0] == kind
        && message["target"]["name"] == target;
    matches.then(|| executable.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn artifact(folder: &str, kind: &str, name: &str, executable: Option<&str>) -> String {
        let message = json!({
            "reason": "compiler-artifact",
            "manifest_path": format!("/granum/{folder}/Cargo.toml"),
            "target": { "kind": [kind], "name": name },
            "executable": executable,
        });
        message.to_string()
    }

    fn messages() -> Vec<String> {
        vec![
            "not JSON".to_owned(),
            artifact("crates/granum", "lib", "granum", None),
            artifact("crates/granum-solvers", "test", "backends", Some("/s")),
            artifact("crates/granum-cli", "test", "real_matrices", Some("/d")),
            artifact("crates/granum-solvers", "test", "real_matrices", Some("/c")),
            artifact("crates/granum-cli", "bin", "granum", Some("/a")),
            artifact("tests/applications", "bin", "granum-applications", Some("/f")),
            artifact("tests/conformance", "test", "suite", Some("/b")),
            artifact("tests/conformance", "test", "drivers", Some("/e")),
        ]
    }

    #[test]
    fn targets_of_one_name_are_told_apart_by_package() {
        let expected = [
            ("granum", "/a"),
            ("granum-applications", "/f"),
            ("suite", "/b"),
            ("drivers", "/e"),
            ("solvers", "/s"),
            ("real_matrices_solvers", "/c"),
            ("real_matrices_cli", "/d"),
        ];
        assert_eq!(
            select(&messages().join("\n")).unwrap(),
            expected.map(|(name, path)| (name, PathBuf::from(path)))
        );
    }

    #[test]
    fn a_missing_binary_is_named() {
        let error = select(&messages()[..7].join("\n")).unwrap_err();
        assert_eq!(error.to_string(), "Cargo built no test `suite` in conformance");
    }
}
