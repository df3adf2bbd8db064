//! Generates and reviews the snapshot of one crate, which has a line for each documented item, with
//! its bounds and supertraits.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use public_api::PublicItem;
use regex_lite::Regex;

use super::Review;
use super::listing::Listing;

/// A line that contains one of these texts is left out of the snapshot. They match the traits that
/// follow from private fields, and the traits that only the macros use.
const UNPROMISED: [&str; 12] = [
    "Concrete for",
    "Structure for",
    "Handles for",
    "core::marker::Freeze for",
    "Unpin for",
    "StructuralPartialEq for",
    "UnwindSafe for",
    "Indexable for",
    "CaptureWriter for",
    "::Load<X> for",
    "::Store<X> for",
    "CapturedValue",
];

/// The hidden traits that the macros implement for a type.
const MACRO_TRAITS: &str = "ArrayPlace Binary DefaultTwin ElementIndex ElementIndexMut Equality \
    FromTwin IntoTwin Load Sequence Store Subscript SubscriptMut Unary Update";

/// The private supertrait of `ExecutionSpace`, which is removed from the snapshot's lines. Every
/// type implements it, and it only repeats a bound that the snapshot records for `Memory`, so it
/// requires nothing of users. The text must match exactly, so any change to the supertrait fails
/// the check.
const RESTATED_BOUND: &str = " + Implies<<<Self as ExecutionSpace>::Memory as MemorySpace>::Base, \
    Same = <<Self as ExecutionSpace>::Memory as MemorySpace>::Base, \
    Samespace_core::AccessibleFrom<Self>>";

/// The bound that rustdoc derives from that supertrait for the `Send` and `Sync` impls. It is
/// removed too, because every memory space is `Sized`.
const DERIVED_BOUND: &str = "<<E as ExecutionSpace>::Memory as MemorySpace>::Base: Sized, ";

pub(super) fn lines(listing: &Listing) -> BTreeSet<String> {
    let is_left_out = |item: &PublicItem| {
        let text = item.to_string();
        UNPROMISED.iter().any(|name| text.contains(name)) || implements_macro_trait(&text)
    };
    let parents: HashSet<_> =
        listing.items().filter(|item| is_left_out(item)).map(PublicItem::id).collect();
    let is_kept = |item: &&PublicItem| {
        !is_left_out(item) && item.parent_id().is_none_or(|parent| !parents.contains(&parent))
    };
    listing.items().filter(is_kept).map(|item| line(&item.to_string())).collect()
}

/// Whether an item is an `impl` of one of the hidden traits that the macros implement.
fn implements_macro_trait(item: &str) -> bool {
    static ROLE: LazyLock<Regex> = LazyLock::new(|| {
        let names = MACRO_TRAITS.replace(' ', "|");
        let role = format!(r"granum_ir::(?:\w+::)*(?:{names}|comparison::Comparable)");
        Regex::new(&format!(r"^impl(?:<.*>)? {role}(?:<.*>)? for ")).expect("it is valid")
    });
    ROLE.is_match(item)
}

/// Converts an item to its line in the snapshot. The item's own path is kept, because users rely on
/// it. The types that it mentions are reduced to their names, because their paths go through
/// private modules, which may move.
pub(super) fn line(item: &str) -> String {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(?:[a-z_][a-z0-9_]*::)+([A-Z])").expect("it is valid"));
    let (own, rest) = split(item);
    let rest = PATH.replace_all(rest, "$1").replace(RESTATED_BOUND, "").replace(DERIVED_BOUND, "");
    format!("{own}{rest}")
}

/// Returns the path by which users name an item. For a member of a generic type, this is the path
/// of the type.
pub(super) fn path(item: &str) -> &str {
    split(item).0.rsplit(' ').next().unwrap_or_default().trim_end_matches(':')
}

/// Splits the text of an item at the end of the item's own path.
fn split(item: &str) -> (&str, &str) {
    static OWN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(#\S+ )*pub ([a-z]+ )*[\w:]+").expect("it is valid"));
    item.split_at(OWN.find(item).map_or(0, |own| own.end()))
}

/// Compares the current lines, `now`, with the text of the snapshot, `before`. A missing line is a
/// breaking change, and so is a new variant of an exhaustive enum.
pub(super) fn review(before: &str, mut now: BTreeSet<String>) -> Review {
    // Rustdoc lists an item of a hidden module only as a re-export. That line promises the item's
    // path, so it stays true if the item is later listed in full.
    let paths: HashSet<_> = now.iter().map(|line| path(line).to_owned()).collect();
    let is_kept = |line: &&str| line.starts_with("pub use ") && paths.contains(path(line));
    now.extend(before.lines().filter(is_kept).map(str::to_owned));

    // A negative impl, such as `!Send`, may disappear, because a type may gain a trait.
    let is_negative = |line: &str| line.starts_with("impl") && line.contains(" !");
    let lost = before.lines().filter(|line| !now.contains(*line) && !is_negative(line));
    let mut breaks: Vec<_> = lost.map(|line| format!("removed or altered: {line}")).collect();

    for closed in before.lines().filter(|line| line.starts_with("pub enum ")).map(path) {
        let prefix = format!("pub {closed}::");
        let added = now.iter().filter(|line| line.starts_with(&prefix)).count()
            > before.lines().filter(|line| line.starts_with(&prefix)).count();
        if added {
            breaks.push(format!("{closed} has a new variant, which a user's `match` lacks"));
        }
    }
    Review { lines: now, breaks }
}

#[cfg(test)]
mod tests {
    use super::{line, review};

    fn breaks(before: &str, now: &str) -> Vec<String> {
        review(before, now.lines().map(String::from).collect()).breaks
    }

    #[test]
    fn only_an_items_own_path_is_kept() {
        assert_eq!(line("pub fn a::b::View::f(a::c::Layout)"), "pub fn a::b::View::f(Layout)");
        assert_eq!(line("impl core::marker::Send for a::View"), "impl Send for View");
        assert_eq!(line("pub fn a::f() -> a::__private::Shape"), "pub fn a::f() -> Shape");
    }

    #[test]
    fn a_closed_enum_may_not_grow() {
        let grown = |before: &str| breaks(before, &format!("{before}pub a::E::B\n")).len();
        assert_eq!(grown("#[non_exhaustive] pub enum a::E\npub a::E::A\n"), 0);
        assert_eq!(grown("pub enum a::E\npub a::E::A\n"), 1);
        assert_eq!(grown("pub enum a::E<T>\npub a::E::A(T)\n"), 1);
    }

    #[test]
    fn an_addition_passes_and_an_alteration_is_named() {
        assert!(breaks("pub fn f(u32)\n", "pub fn f(u32)\npub fn g()\n").is_empty());
        assert_eq!(
            breaks("pub fn f(u32)\npub fn g()\n", "pub fn f(u64)\npub fn g()\n"),
            ["removed or altered: pub fn f(u32)"]
        );
    }

    #[test]
    fn a_re_export_may_become_the_item_itself_and_keeps_its_line() {
        let before = "pub use a::Info\n";
        let listed = review(before, ["pub struct a::Info".to_owned()].into());
        assert!(listed.breaks.is_empty());
        assert_eq!(listed.text(), "pub struct a::Info\npub use a::Info\n");
        assert_eq!(breaks(before, "pub struct a::Information\n").len(), 1);
    }

    #[test]
    fn only_a_negative_impl_may_go() {
        assert!(breaks("impl !Send for View\n", "").is_empty());
        assert_eq!(breaks("pub fn f() -> !\n", "").len(), 1);
    }
}
