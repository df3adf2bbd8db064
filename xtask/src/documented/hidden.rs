//! Finds the `#[doc(hidden)]` items that a backend's crate can access through `space-device`.

use std::path::Path;

use anyhow::Result;

use super::{Names, captures, files, read, regex, without_comments, words};

/// Returns the names of the hidden items of `space-device`, and of the hidden members of the types
/// that it re-exports from other crates.
pub(super) fn names(root: &Path) -> Result<Names> {
    let source = |name: &str| root.join("crates").join(name).join("src");
    let library = read(&source("space-device").join("lib.rs"))?;
    let own = files(&source("space-device"))?;
    let mut reachable: Vec<_> = own.into_iter().map(|file| file.text).collect();
    for other in ["granum-codegen", "space-core"] {
        let exports = captures(&format!("pub use {}::([^;]*);", other.replace('-', "_")), &library);
        let types = Vec::from_iter(exports.iter().flat_map(|list| words(list))).join("|");
        let block = format!(r"(?ms)^((?:pub (?:struct|enum|trait)|impl) (?:{types})\b.*?^\}})");
        let files = files(&source(other))?.into_iter();
        let candidates = files.filter(|file| file.text.contains("doc(hidden)"));
        reachable.extend(candidates.flat_map(|file| captures(&block, &file.text)));
    }
    Ok(reachable.iter().flat_map(|text| declared_in(text)).collect())
}

fn declared_in(rust: &str) -> Names {
    const KEYWORDS: &str =
        "pub unsafe const static fn mod struct enum trait type macro_rules use as";
    let keywords = words(KEYWORDS);
    // An item's name is the last word before its body, its parameters or its type.
    let item = r"#\[doc\(hidden\)\]\s*(?:#\[.*\]\s*)*(pub use [^;]*|[^{(<:=;,]*)";
    let items = captures(item, &without_comments(rust));
    let paths = regex(r"\w+::");
    let names = items.iter().flat_map(|item| words(&paths.replace_all(item, "")));
    names.filter(|name| !keywords.contains(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_item_is_found() {
        let rust = "#[doc(hidden)]\npub use a::b::{One, Two};\npub use a::Shown;\n\
            #[doc(hidden)]\n#[macro_export]\nmacro_rules! three { () => {} }\n\
            trait Shown {\n  #[doc(hidden)]\n  /// Text.\n  unsafe fn four(&self, shown: u8);\n\
              #[doc(hidden)]\n  const FIVE: u8 = 0;\n}\n\
            enum Shown {\n  #[doc(hidden)]\n  Six,\n  Shown,\n}";
        assert_eq!(declared_in(rust), words("One Two three four FIVE Six"));
    }
}
