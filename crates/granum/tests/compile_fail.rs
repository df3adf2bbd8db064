//! Checks the programs in `tests/refused`. Each misuse must be a compile error at the user's own
//! token, with the message in the program's `.stderr` file.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

#[test]
fn misuse_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/refused/*.rs");
}

/// Each line that ends in `// refused` must have one error. A line that ends in `// refused twice`
/// must have two, because the native body and the tracing body each cause one.
#[test]
fn each_misuse_is_one_error_on_its_own_line() {
    for (path, errors) in refusals() {
        let source = fs::read_to_string(&path).expect("the program is there");
        let marked = source.lines().zip(1..).flat_map(|(text, line)| {
            let mark = text.split_once("// refused").map(|(_, rest)| rest);
            vec![line; mark.map_or(0, |rest| 1 + usize::from(rest == " twice"))]
        });
        let mut lines: Vec<_> = errors.into_iter().map(|(line, _)| line).collect();
        lines.sort_unstable();
        assert_eq!(lines, marked.collect::<Vec<_>>(), "in {}", path.display());
    }
}

/// In a message in the manual, `…` matches any text.
#[test]
fn the_manual_has_each_message_and_no_other() {
    let (_, section) = include_str!("../../../docs/language.md")
        .split_once("\n## Refusals")
        .expect("the manual has the section");
    let documented: Vec<_> = section
        .lines()
        .take_while(|line| !line.starts_with("## "))
        .filter_map(|row| Some(row.strip_suffix(" |")?.rsplit_once(" | ")?.1.replace("\\|", "|")))
        .filter(|message| message != "Message")
        .collect();
    let real: BTreeSet<_> =
        refusals().into_iter().flat_map(|(_, errors)| errors).map(|(_, message)| message).collect();
    for message in &real {
        assert!(documented.iter().any(|entry| fits(entry, message)), "undocumented: {message}");
    }
    for entry in &documented {
        assert!(real.iter().any(|message| fits(entry, message)), "never given: {entry}");
    }
}

fn fits(entry: &str, message: &str) -> bool {
    let Some((start, rest)) = entry.split_once('…') else { return entry == message };
    message.strip_prefix(start).is_some_and(|tail| {
        (1..=tail.len()).any(|skipped| tail.get(skipped..).is_some_and(|tail| fits(rest, tail)))
    })
}

/// Returns each program with the line and the message of each of its errors.
fn refusals() -> Vec<(PathBuf, Vec<(usize, String)>)> {
    let entries = fs::read_dir("tests/refused").expect("the folder is there");
    let paths = entries.map(|entry| entry.expect("the folder can be read").path());
    let programs = paths.filter(|path| path.extension().is_some_and(|ending| ending == "rs"));
    let with_errors = |path: PathBuf| {
        let log = fs::read_to_string(path.with_extension("stderr")).expect("it has a log");
        let errors = log.lines().zip(log.lines().skip(1)).filter_map(|(head, place)| {
            let (_, message) = head.strip_prefix("error")?.split_once(": ")?;
            let line = place.split(':').nth(1).and_then(|line| line.parse().ok());
            Some((line.expect("an error has a place"), message.to_owned()))
        });
        let errors = errors.collect();
        (path, errors)
    };
    programs.map(with_errors).collect()
}
