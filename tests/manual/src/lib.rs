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

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::{Path, PathBuf};

    const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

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
            let is_tested = super::PAGES.iter().any(|tested| page == Path::new(tested));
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
    fn each_link_leads_to_a_file() {
        for page in all_pages() {
            let prose: String = read(&page).split("```").step_by(2).collect();
            for link in prose.split("](").skip(1) {
                let file = link.split([')', '#']).next().unwrap();
                let path = Path::new(ROOT).join(page.parent().unwrap()).join(file);
                assert!(path.exists(), "{page:?} links to {file}");
            }
        }
    }
}
