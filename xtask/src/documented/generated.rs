//! Finds the names that the generated C++ defines and uses, by searching the source of
//! `granum-codegen`: both its printer and the C++ headers that the printer includes.

use super::{File, Names, captures, regex, without_comments, words};

/// The format strings from which the printer assembles names, each with the names that it can
/// produce. An empty list means that the names need no record or are found by
/// [`listed_by_the_printer`].
const ASSEMBLED: [(&str, &str); 6] = [
    ("granum_load_{}", "granum_load_ahead granum_load_constant"),
    ("granum_{}fetch_add", "granum_fetch_add granum_local_fetch_add"),
    ("granum_run{suffix}", "granum_run() GRANUM_FUNCTION granum_run_emit"),
    ("granum_function{number}", ""),
    ("granum_{name}", ""),
    ("GRANUM_{name}", ""),
];

/// The names in the generated C++.
pub(super) struct Generated {
    /// The macros, functions and types that the generated source always defines itself.
    pub(super) own: Names,
    /// The names that the generated source takes from a backend, or defines only as a fallback if
    /// the backend does not.
    pub(super) needed: Names,
}

impl Generated {
    pub(super) fn of(files: &[File]) -> Self {
        let mut own = Names::new();
        let mut mentioned = Names::new();
        for file in files.iter().filter(|file| !file.path.ends_with("tests.rs")) {
            let mut text = without_comments(&file.text);
            let is_rust = file.has_extension("rs");
            if is_rust {
                text.truncate(text.find("mod tests {").unwrap_or(text.len()));
                own.extend(listed_by_the_printer(&text));
                // This pattern finds the names of the math functions in the printer's `match` arms.
                mentioned.extend(captures(r#"(?m)^ +[A-Z]\w+ => "([a-z]\w+)",$"#, &text));
                text = regex(r"\bgranum_\w+::").replace_all(&text, "").into_owned();
                for (pattern, names) in ASSEMBLED {
                    text = text.replace(pattern, names);
                }
            }
            own.extend(definitions(&without_fallbacks(&text), is_rust));
            mentioned.extend(words(&text).into_iter().filter(|name| has_prefix(name)));
        }
        Self { needed: &mentioned - &own, own }
    }

    /// Returns those of `names` that have Granum's prefix, but that the generated source neither
    /// defines nor needs.
    pub(super) fn unknown<'a>(&self, names: &'a Names) -> Vec<&'a String> {
        let is_known = |name: &str| self.own.contains(name) || self.needed.contains(name);
        let is_whole = |name: &str| has_prefix(name) && !name.ends_with('_');
        names.iter().filter(|name| is_whole(name) && !is_known(name)).collect()
    }
}

pub(super) fn has_prefix(name: &str) -> bool {
    name.starts_with("granum_") || name.starts_with("GRANUM_")
}

/// Returns the settings and the functions that the printer lists without a prefix, each with the
/// prefix that it gets when it is printed.
fn listed_by_the_printer(rust: &str) -> Vec<String> {
    let settings = captures(r#"\(\s*"([A-Z_]+)","#, rust);
    let functions = captures(r#"\.(?:function\("\w+", |items\()"(\w+)""#, rust);
    let settings = settings.iter().map(|name| format!("GRANUM_{name}"));
    settings.chain(functions.iter().map(|name| format!("granum_{name}"))).collect()
}

fn definitions(text: &str, is_rust: bool) -> Names {
    let functions = r"GRANUM_FUNCTION [^(\n]*?\b(granum_\w+)\(";
    let aliases = r"typedef .* ([A-Z]\w*);";
    let in_cpp_alone = [
        r"(?m)^#define (\w+)",
        r"\busing ([A-Z]\w*) =",
        r"(?m)^\w[^(\n]*?\b(granum_\w+)[(\[]",
        r"\b(?:struct|union|enum class) (?:alignas\(.*?\) )?([A-Z]\w*) \{",
    ];
    let patterns =
        [functions, aliases].into_iter().chain(in_cpp_alone.into_iter().filter(|_| !is_rust));
    patterns.flat_map(|pattern| captures(pattern, text)).collect()
}

/// Removes the fallbacks from C++ source. A fallback is the code that is compiled only if some
/// macro is not defined.
fn without_fallbacks(text: &str) -> String {
    // For each enclosing `#if`, two flags say whether the current branch is a fallback, and whether
    // its `#else` branch is.
    let mut branches: Vec<[bool; 2]> = Vec::new();
    let mut kept = String::new();
    for line in text.lines() {
        if line.starts_with("#if") {
            let if_absent = line.starts_with("#ifndef") || line.contains("!defined");
            let if_present = !if_absent && (line.starts_with("#ifdef") || line.contains("defined"));
            branches.push([if_absent, if_present]);
        } else if line.starts_with("#else") {
            branches.last_mut().into_iter().for_each(|branch| branch.reverse());
        } else if line.starts_with("#endif") {
            branches.pop();
        } else if branches.iter().all(|[is_fallback, _]| !is_fallback) {
            kept.extend([line, "\n"]);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_tested_called_or_only_a_fallback_is_needed() {
        let cpp = "#ifndef GRANUM_A\n#define granum_a 1\n#endif\n\
            #ifdef GRANUM_B\nint granum_both() {}\n#else\nint granum_both() {}\nint granum_b() {}\n#endif\n\
            #if GRANUM_SETTING\nint granum_own() { return granum_c(GRANUM_D); } // granum_comment\n#endif\n";
        let rust = r#"use granum_ir::X; [("SETTING", 1)]; line("granum_e(granum_own())"); format!("granum_f_{x}()")"#;
        let files = [("a.hpp", cpp), ("b.rs", rust)];
        let files = files.map(|(path, text)| File { path: path.into(), text: text.to_owned() });
        let generated = Generated::of(&files);
        assert_eq!(generated.own, words("GRANUM_SETTING granum_both granum_own"));
        let needed = "GRANUM_A GRANUM_B GRANUM_D granum_a granum_b granum_c granum_e granum_f_";
        assert_eq!(generated.needed, words(needed));
    }
}
