//! Holds the order of the crate's modules: each may use only those before it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The modules, lowest first, with one line for each layer of `docs/architecture.md`.
const ORDER: &str = "
    sync error lifecycle event
    array policy launch runtime
    cpu instance registry space
    ledger record pairing order
    view
    handle capture kernel loops recording dispatch copy graph
    contents dual execution allocation tools finalize";

/// The upward uses that the released API forces. `docs/architecture.md` gives their reasons.
const EXCEPTIONS: [(&str, &str); 3] = [
    ("lifecycle", "tools::start"),
    ("space", "execution::ExecutionSpace"),
    ("space", "execution::Threads"),
];

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

fn position(module: &str) -> Option<usize> {
    ORDER.split_whitespace().position(|listed| listed == module)
}

/// Returns the paths that `source` names in higher modules. `depth` is the number of modules between
/// the crate's root and its items. A path through a re-export at the root counts as upward.
fn upward_uses(module: &str, source: &str, depth: usize) -> Vec<String> {
    let own = position(module).unwrap_or_else(|| panic!("add `{module}` to `ORDER`"));
    let mut paths = Vec::new();
    find_paths(source.parse().unwrap(), depth, &mut paths);
    paths.retain(|path| position(path.split("::").next().unwrap()).is_none_or(|used| used > own));
    paths
}

/// Collects the paths that pass through the crate's root, by `crate` or by enough `super`s.
fn find_paths(tokens: TokenStream, depth: usize, paths: &mut Vec<String>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let text = |back: usize, from: usize| from.checked_sub(back).map(|at| tokens[at].to_string());
    for (at, token) in tokens.iter().enumerate() {
        if let TokenTree::Group(group) = token {
            let is_module = text(2, at).as_deref() == Some("mod");
            find_paths(group.stream(), depth + usize::from(is_module), paths);
            continue;
        }
        // A macro's `$crate` is expanded in the user's crate.
        let starts_path =
            !matches!(text(1, at).as_deref(), Some("$")) && text(3, at).as_deref() != Some("super");
        if !starts_path || !matches!(token.to_string().as_str(), "crate" | "super") {
            continue;
        }
        for path in expand(&tokens[at..]) {
            let from_root = path
                .strip_prefix("crate::")
                .or_else(|| path.strip_prefix(&"super::".repeat(depth)));
            paths.extend(from_root.map(str::to_owned));
        }
    }
}

/// Expands the path or the tree of imports that `tokens` start with.
fn expand(tokens: &[TokenTree]) -> Vec<String> {
    let is = |token: &TokenTree, text: &str| token.to_string() == text;
    match tokens {
        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Brace => {
            let inner: Vec<_> = group.stream().into_iter().collect();
            inner.split(|token| is(token, ",")).flat_map(expand).collect()
        }
        [head, first, second, rest @ ..] if is(first, ":") && is(second, ":") => {
            expand(rest).into_iter().map(|tail| format!("{head}::{tail}")).collect()
        }
        [last, ..] => vec![last.to_string()],
        [] => Vec::new(),
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

#[test]
fn each_module_uses_only_those_below_it_apart_from_the_exceptions() {
    let root = Path::new(CRATE).join("src");
    let mut found = BTreeSet::new();
    for file in files(&root).into_iter().filter(|file| *file != root.join("lib.rs")) {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let modules: Vec<_> =
            path.iter().map(|name| name.to_str().unwrap()).filter(|name| *name != "mod").collect();
        let uses = upward_uses(modules[0], &fs::read_to_string(&file).unwrap(), modules.len());
        found.extend(uses.into_iter().map(|used| format!("{} uses {used}", modules[0])));
    }
    let allowed = EXCEPTIONS.map(|(module, used)| format!("{module} uses {used}"));
    assert_eq!(found, BTreeSet::from(allowed));
}

#[test]
fn an_upward_use_is_found_however_it_is_written() {
    for (source, expected) in [
        ("use crate::graph::Graph;", "graph::Graph"),
        ("use crate::{error::Error, graph::{Graph as G}};", "graph::Graph"),
        ("use crate::graph;", "graph"),
        ("use crate::Graph;", "Graph"),
        ("use crate::*;", "*"),
        ("use super::super::graph::Graph;", "graph::Graph"),
        ("use super::{super::graph::Graph, View};", "graph::Graph"),
        ("mod inner { use super::super::super::graph::Graph; }", "graph::Graph"),
        ("fn f() { drop(crate::copy::fill(x)) }", "copy::fill"),
    ] {
        assert_eq!(upward_uses("view", source, 2), [expected], "{source}");
    }
    let downward =
        "use crate::record::Part; use super::View; mod tests { use super::super::View; }";
    assert_eq!(upward_uses("view", downward, 2), [""; 0]);
}

#[test]
fn the_architecture_page_lists_the_same_order() {
    let page = fs::read_to_string(Path::new(CRATE).join("../../docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|text| text.starts_with("The layers of")).unwrap();
    let cells = section.lines().filter_map(|line| line.strip_prefix('|')?.split('|').nth(1));
    let listed: Vec<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert_eq!(listed, Vec::from_iter(ORDER.split_whitespace()));
}
