//! Tests the whole API check, by running it on small pieces of code before and after a change.
//!
//! Rustdoc is slow to start, so all cases share one crate, in which each case is a module. A `$` in
//! a case is replaced by a prefix that is unique to the case, which identifies the breaking changes
//! that it causes.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use xshell::{Shell, cmd};

use super::listing::Listing;
use super::{COMPLETE, Library, RUSTDOC, review};

/// The source of a second crate, `base`, on which the cases depend.
const BASE: &str = "
    mod private { pub trait Sealed {} }
    pub trait Closed: private::Sealed {}
    pub trait Open {}
    #[doc(hidden)] pub mod __private { pub trait Hidden {} }";

/// The changes that the check must reject, each with a part of the expected message. In a case,
/// `«old|new»` marks the text that changes.
const BREAKING: &[(&str, &str)] = &[
    // New requirements.
    ("pub trait $T: Sized { «|fn f(&self);» }", "requires fn f(&self)"),
    ("pub trait $T: Sized { «|type A;» }", "requires type A"),
    ("pub trait $T: Sized { «|const C: u8;» }", "requires const C: u8"),
    ("pub trait $T { fn f(&self) «{}|;» }", "requires fn f(&self)"),
    ("pub trait $T { const C: u8 «= 1|»; }", "requires const C: u8"),
    ("pub trait $T: Sized { «|#[doc(hidden)] fn f();» }", "requires fn f()"),
    ("pub trait $T { #[doc(hidden)] fn f() «{}|;» }", "requires fn f()"),
    ("pub trait $T { #[doc(hidden)] fn f(_: «u8|u16»); }", "requires fn f(u16)"),
    ("pub trait $T { fn f(); «#[doc(hidden)] fn g();|» }", "requires fn g()"),
    ("pub trait $T: base::Open + Sized { «|fn f();» }", "requires fn f()"),
    ("pub trait $T: base::__private::Hidden + Sized { «|fn f();» }", "requires fn f()"),
    ("#[doc(hidden)] pub trait $H: Sized { «|fn f();» } pub trait $T: $H {}", "requires fn f()"),
    (
        "mod p { pub trait S {} impl<X: Copy> S for X {} } pub trait $T: p::S + Sized { «|fn f();» }",
        "requires fn f()",
    ),
    (
        "pub trait $T: Sized { «|fn f();» } impl<X: Copy> $T for X { «|fn f() {}» }",
        "requires fn f()",
    ),
    (
        "mod p { pub struct K; } pub type $A = p::K; pub trait $T { fn f(_: $A); «|fn g();» }",
        "requires fn g()",
    ),
    (
        "mod p { pub trait S {} } pub use p::*; pub trait $T: S + Sized { «|fn f();» }",
        "requires fn f()",
    ),
    // New supertraits, and other changes that stop users from implementing or using a trait.
    ("pub trait $T «|: Send» {}", "removed or altered: pub trait"),
    ("pub trait $T «|where Self: Send» {}", "removed or altered: pub trait"),
    ("#[doc(hidden)] pub trait $H «|: Send» {} pub trait $T: $H {}", "H is open"),
    ("mod p { pub struct K; } pub trait $T { «|fn f(&self, _: p::K);» }", "T is open"),
    ("pub trait $T { «|fn f<X>(&self) {}» }", "is dyn compatible"),
    // Tightened bounds.
    ("pub fn $f<X: Clone «|+ Send»>(_: X) {}", "f<X: Clone>(X)"),
    ("pub fn $f<X>(_: X) «|where X: Send» {}", "f<X>(X)"),
    ("pub fn $f(_: impl Clone «|+ 'static») {}", "f(impl Clone)"),
    ("pub fn $f<X «: ?Sized|»>(_: &X) {}", "f<X: ?Sized>(&X)"),
    ("pub struct $S<X «|: Copy»>(X);", "removed or altered: pub struct"),
    ("pub enum $E<X> «|where X: Copy» { A(X) }", "removed or altered: pub enum"),
    ("pub struct $S<X «= u8|»>(X);", "has a default for X"),
    ("pub trait $T<X «|: Copy»> {}", "removed or altered: pub trait"),
    ("pub trait $T { type A «|: Copy»; }", "removed or altered: pub type"),
    ("pub trait $T { type A<X> «|where X: Copy»; }", "removed or altered: pub type"),
    ("pub trait $T { fn f<X «|: Copy»>(_: X) {} }", "f<X>(X)"),
    ("pub trait $T { #[doc(hidden)] type A «|: Copy»; }", "requires type A: Copy"),
    ("pub trait $T {} impl<X: Clone «|+ Send»> $T for X {}", "impl<X: Clone> Case"),
    ("pub trait $T {} impl<X> $T for Vec<X> «|where X: Send» {}", "T for Vec<X>"),
    ("pub struct $S<X>(X); impl<X «|: Copy»> $S<X> { pub fn f() {} }", "S<X> has f"),
    // Both `impl` headers and all the methods remain, but `g` moves to the block with the stricter
    // bound.
    (
        "pub struct $S<X>(X);
        impl<X> $S<X> { pub fn f() {} «pub fn g() {}|» }
        impl<X: Copy> $S<X> { pub fn h() {} «|pub fn g() {}» }",
        "S<X> has g",
    ),
];

/// The changes that the check must accept.
const HARMLESS: &[&str] = &[
    "pub trait $T { fn f(&self); «|fn g(&self) {}» }",
    "pub trait $T { fn f(); «|const C: u8 = 1;» }",
    "pub trait $T { fn f(&self) «;|{}» }",
    "pub trait $T { #[doc(hidden)] fn f() «;|{}» }",
    "pub trait $T: Sized { «#[doc(hidden)] fn f() {}|#[doc(hidden)] fn g(_: u8) {}» }",
    "«|pub trait $T { fn f(); } pub fn $f<X: Copy>(_: X) {} pub struct $S;»",
    "pub struct $S<X>(X); impl<X> $S<X> { pub fn f() {} } «|impl<X: Copy> $S<X> { pub fn g() {} }»",
    "pub trait $T { fn f(); } «|pub mod prelude { pub use super::$T; }»",
    "mod «p|q» { pub trait $T { fn f(); } } pub use «p|q»::$T;",
    "#[doc(hidden)] pub trait $T { «|fn f();» }",
    // Users cannot implement the remaining traits, so these may gain required items.
    "mod p { pub trait S {} } pub trait $T: p::S + Sized { «|fn f(); type A; const C: u8;» }",
    "mod p { pub trait S {} } pub trait $T: Sized where Self: p::S { «|fn f();» }",
    "mod p { pub trait S {} } pub trait $U: p::S {} pub trait $T: $U + Sized { «|fn f();» }",
    "pub(crate) mod p { pub trait S {} } pub use p::S as _; pub trait $T: p::S + Sized { «|fn f();» }",
    "trait S {} pub trait $T: S + Sized { «|fn f();» }",
    "pub trait $T: base::Closed + Sized { «|#[doc(hidden)] fn f();» }",
    "mod p { pub trait S {} impl<X: base::Closed> S for X {} }
    pub trait $T: p::S + Sized { «|fn f();» }",
    "mod p { pub struct K; } pub trait $T { fn f(_: &[p::K]); «|fn g();» }",
    "pub trait $T: Copy { «|fn f();» } impl<X: Copy> $T for X { «|fn f() {}» }",
];

#[derive(Clone, Copy)]
enum Version {
    Old,
    New,
}

fn prefix(case: usize) -> String {
    format!("Case{case:02}")
}

fn source(cases: &[&str], version: Version) -> String {
    let change = regex_lite::Regex::new("«([^|]*)\\|([^»]*)»").unwrap();
    let side = match version {
        Version::Old => "$1",
        Version::New => "$2",
    };
    let module = |(case, text): (usize, &&str)| {
        let text = change.replace_all(text, side).replace('$', &prefix(case));
        format!("pub mod case{case:02} {{ {text} }}\n")
    };
    cases.iter().enumerate().map(module).collect()
}

/// Runs rustdoc on a crate with the given source. The crate may use the crates that were compiled
/// into `folder`.
fn library(shell: &Shell, folder: &Path, name: &str, source: &str) -> Library {
    let rustdoc = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(RUSTDOC);
    let file = folder.join(format!("{name}.rs"));
    fs::write(&file, source).unwrap();
    let listing = |flags: &str| {
        let command = cmd!(shell, "{rustdoc} --edition=2024 {file} -o {folder} -L {folder}");
        let dependency = (name != "base").then_some("--extern=base");
        command.args(dependency).args(flags.split(' ')).quiet().run().unwrap();
        Listing::read(&folder.join(format!("{name}.json"))).unwrap()
    };
    let documented = listing("--cap-lints allow");
    Library { name: name.to_owned(), documented, complete: listing(COMPLETE) }
}

/// Returns the breaking changes, and the files of the snapshot as they would be written.
fn check(
    libraries: &[Library],
    snapshot: &HashMap<String, String>,
) -> (Vec<String>, HashMap<String, String>) {
    let read = |name: &str| Ok(snapshot.get(name).cloned().unwrap_or_default());
    let reviews = review(libraries, read).unwrap();
    let breaks = reviews.iter().flat_map(|(_, review)| review.breaks.clone()).collect();
    (breaks, reviews.iter().map(|(name, review)| (name.to_string(), review.text())).collect())
}

#[test]
fn each_break_is_caught_and_each_harmless_change_passes() {
    let shell = Shell::new().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let base = library(&shell, folder, "base", BASE);
    let compile = cmd!(shell, "rustc --crate-type=lib --emit=metadata --cap-lints=allow");
    compile.arg(folder.join("base.rs")).arg("--out-dir").arg(folder).quiet().run().unwrap();

    let cases: Vec<_> = BREAKING.iter().map(|case| case.0).chain(HARMLESS.to_vec()).collect();
    let fixture = |version| library(&shell, folder, "fixture", &source(&cases, version));
    let mut libraries = [base, fixture(Version::Old)];
    let (_, released) = check(&libraries, &HashMap::new());
    assert_eq!(check(&libraries, &released), (Vec::new(), released.clone()));

    let old = std::mem::replace(&mut libraries[1], fixture(Version::New));
    let (breaks, updated) = check(&libraries, &released);
    let of_case = |breaks: &[String], case| -> Vec<String> {
        breaks.iter().filter(|fault| fault.contains(&prefix(case))).cloned().collect()
    };
    for (case, text) in cases.iter().enumerate() {
        let found = of_case(&breaks, case);
        let is_right = match BREAKING.get(case) {
            Some((_, message)) => found.iter().any(|fault| fault.contains(message)),
            None => found.is_empty(),
        };
        assert!(is_right, "{text}\ngives {found:#?}");
    }

    // When a required item gains a default, the snapshot keeps its `requires` line, and removing
    // the default again is a breaking change.
    let case = cases.iter().position(|text| text.contains("fn f(&self) «;|{}»")).unwrap();
    let path = format!("fixture::case{case:02}::{}T", prefix(case));
    assert!(updated["traits"].contains(&format!("{path} requires fn f(&self)\n")));
    libraries[1] = old;
    let (breaks, _) = check(&libraries, &updated);
    assert_eq!(of_case(&breaks, case), [format!("no longer true: {path} provides fn f(&self)")]);
}
