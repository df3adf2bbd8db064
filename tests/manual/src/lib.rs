//! The examples of the README and the manual, as tests.

macro_rules! pages {
    ($($name:ident = $path:literal $(if $condition:meta)?,)*) => {
        $(
            #[cfg(all(doctest $(, $condition)?))]
            #[doc = include_str!(concat!("../../../", $path))]
            struct $name;
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    Readme = "README.md",
    Algorithms = "docs/algorithms.md",
    Assembly = "docs/assembly.md",
    Containers = "docs/containers.md",
    Debugging = "docs/debugging.md",
    GettingStarted = "docs/getting-started.md" if not(feature = "cuda"),
    Interop = "docs/interop.md" if feature = "interop",
    Kokkos = "docs/kokkos.md" if not(feature = "cuda"),
    Language = "docs/language.md",
    Libraries = "docs/libraries.md",
    Math = "docs/math.md",
    Mpi = "docs/mpi.md" if feature = "mpi",
    Patterns = "docs/patterns.md",
    Preconditioners = "docs/preconditioners.md",
    Profiling = "docs/profiling.md",
    Solvers = "docs/solvers.md",
    Tasks = "docs/tasks.md",
    Views = "docs/views.md",
}

/// The steps of `docs/tutorial.md`, which `build.rs` has made into complete programs.
#[cfg(doctest)]
#[doc = include_str!(concat!(env!("OUT_DIR"), "/tutorial.md"))]
struct Tutorial;

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::fs;
    use std::path::{Path, PathBuf};

    const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
    const TUTORIAL: &str = "docs/tutorial.md";

    fn read(path: impl AsRef<Path>) -> String {
        fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
    }

    fn all_pages() -> impl Iterator<Item = PathBuf> {
        let within = |folder: &'static str| {
            let files = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
            files.map(move |file| Path::new(folder).join(file.unwrap().file_name()))
        };
        let files = within("docs").chain(within("docs/backends")).chain(["README.md".into()]);
        files.filter(|file| file.extension().is_some_and(|extension| extension == "md"))
    }

    #[test]
    fn each_example_is_a_test_or_a_part_of_the_outside_backend() {
        let backend =
            ["src/lib.rs", "src/compile.rs", "src/dialect.rs", "src/driver.rs", "tests/suite.rs"]
                .map(|file| read(format!("tests/outside-backend/{file}")))
                .concat();
        for page in all_pages() {
            let mut tested_pages = super::PAGES.iter().chain([&TUTORIAL]);
            let is_tested = tested_pages.any(|tested| page == Path::new(tested));
            for block in read(&page).split("```rust").skip(1) {
                let (options, code) = block.split_once('\n').unwrap();
                let code = code.split_once("```").unwrap().0;
                assert!(
                    is_tested && options.is_empty() || backend.contains(code),
                    "{page:?}: {code}"
                );
            }
        }
    }

    #[test]
    fn the_tutorial_shows_each_item_of_its_example() {
        let page = read(TUTORIAL);
        let example = read("crates/granum-solvers/examples/tutorial.rs");
        // An item starts at an unindented line that follows an empty line.
        let mut items: Vec<String> = Vec::new();
        for paragraph in example.trim_end().split("\n\n") {
            match items.last_mut() {
                Some(item) if paragraph.starts_with(' ') => *item += &format!("\n\n{paragraph}"),
                _ => items.push(paragraph.to_owned()),
            }
        }
        items.retain(|item| !["//!", "#![", "use "].iter().any(|start| item.starts_with(start)));
        for item in &items {
            assert!(page.contains(&format!("\n{item}\n")), "the tutorial lacks this:\n{item}");
        }
        let last_main = &page[page.rfind("fn main()").unwrap()..];
        assert!(last_main.starts_with(items.last().unwrap()), "the example ends with another main");
    }

    #[test]
    fn each_link_leads_to_a_file_and_each_anchor_to_a_heading() {
        let mut broken = Vec::new();
        for page in all_pages() {
            for link in prose(&read(&page)).split("](").skip(1) {
                let link = link.split_once(')').unwrap().0;
                if !leads_somewhere(&page, link) {
                    broken.push(format!("{} links to {link}", page.display()));
                }
            }
        }
        assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
    }

    #[test]
    fn a_link_to_a_missing_file_or_heading_is_broken() {
        let page = Path::new("docs/views.md");
        for link in ["spaces.md", "spaces.md#access", "#order", "../Cargo.toml"] {
            assert!(leads_somewhere(page, link), "{link}");
        }
        for link in ["missing.md", "missing.md#order", "spaces.md#order", "#access", "#Order"] {
            assert!(!leads_somewhere(page, link), "{link}");
        }
    }

    #[test]
    fn anchors_are_named_as_on_github() {
        let page = "# The `granum` program\n## NumPy's .npy files\n```sh\n# a comment\n```\n\
                    ## 1. Set-up, in_place\n#no heading\n## Cost\n### Cost\n";
        let expected =
            ["the-granum-program", "numpys-npy-files", "1-set-up-in_place", "cost", "cost-1"];
        assert_eq!(anchors(page), expected);
    }

    /// The text of a page without its code blocks.
    fn prose(page: &str) -> String {
        page.split("```").step_by(2).collect()
    }

    /// Whether the file that `link` names exists, and has the heading that the link names, if any.
    fn leads_somewhere(page: &Path, link: &str) -> bool {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.to_owned() } else { page.with_file_name(file) };
        Path::new(ROOT).join(&target).exists()
            && (anchor.is_empty() || anchors(&read(&target)).iter().any(|name| name == anchor))
    }

    /// The anchors that GitHub gives to the headings of a page. An anchor is the heading in lower
    /// case, with hyphens for spaces and without punctuation. A repeated one gets a number.
    fn anchors(page: &str) -> Vec<String> {
        let mut repeats = HashMap::new();
        let mut anchors = Vec::new();
        for line in prose(page).lines().filter(|line| line.starts_with('#')) {
            let Some(heading) = line.trim_start_matches('#').strip_prefix(' ') else { continue };
            let mut name = heading.trim().to_lowercase().replace(' ', "-");
            name.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
            let earlier = repeats.entry(name.clone()).or_insert(0);
            anchors.push(if *earlier == 0 { name } else { format!("{name}-{earlier}") });
            *earlier += 1;
        }
        anchors
    }
}
