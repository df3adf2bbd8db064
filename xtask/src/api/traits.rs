//! Generates and reviews `traits.txt`, which records what each trait requires of a user who
//! implements it, including hidden items. A trait is *open* if users can implement it.
//!
//! | Line | Meaning |
//! |---|---|
//! | `T is open: HEADER` | Users can implement `T`, so it may never require more than is recorded. |
//! | `T requires ITEM` | An `impl` has to define the item. |
//! | `T provides ITEM` | The item was recorded as required, and has since gained a default. |
//! | `T is dyn compatible` | Users can write `dyn T`. Even a new provided method could break this. |

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use public_api::PublicItem;
use rustdoc_types::ItemEnum;

use super::sealing::{Definition, Origin, Traits};
use super::{Library, Review, items};

const IS_OPEN: &str = " is open: ";
const REQUIRES: &str = " requires ";
const PROVIDES: &str = " provides ";

pub(super) fn review(before: &str, libraries: &[Library]) -> Result<Review> {
    let before: BTreeSet<_> = before.lines().collect();
    let mut lines = lines(libraries)?;

    // A required item may gain a default. Its `requires` line then stays, and a `provides` line
    // records the default, which may not be removed again.
    let as_required = |line: &str| line.replacen(PROVIDES, REQUIRES, 1);
    lines.retain(|line| !line.contains(PROVIDES) || before.contains(&*as_required(line)));
    lines.extend(lines.iter().map(|line| as_required(line)).collect::<Vec<_>>());

    let lost = before.iter().filter(|line| !lines.contains(**line));
    let mut breaks: Vec<_> = lost.map(|line| format!("no longer true: {line}")).collect();
    let open: BTreeSet<_> =
        before.iter().filter_map(|line| Some(line.split_once(IS_OPEN)?.0)).collect();
    for line in lines.iter().filter(|line| !before.contains(line.as_str())) {
        if line.split_once(REQUIRES).is_some_and(|(name, _)| open.contains(name)) {
            breaks.push(format!("a user's `impl` lacks what is now required: {line}"));
        }
    }
    Ok(Review { lines, breaks })
}

/// Returns the lines that describe the current code, including a line for every provided item of an
/// open trait.
fn lines(libraries: &[Library]) -> Result<BTreeSet<String>> {
    let traits = Traits::new(libraries);
    let mut lines = BTreeSet::new();
    let mut documented_paths: BTreeMap<Origin<'_>, Vec<String>> = BTreeMap::new();
    for Library { documented, .. } in libraries {
        for item in documented.items() {
            if let Some(ItemEnum::Trait(body)) = documented.definition(item.id()) {
                let path = items::path(&item.to_string()).to_owned();
                lines.extend(body.is_dyn_compatible.then(|| format!("{path} is dyn compatible")));
                let origin = documented.origin(item.id());
                let origin = origin.with_context(|| format!("rustdoc does not place {path}"))?;
                documented_paths.entry(origin).or_default().push(path);
            }
        }
    }

    let open: BTreeSet<_> =
        documented_paths.keys().flat_map(|origin| traits.written_for(origin)).collect();
    for origin in open {
        // A hidden supertrait may move to another module, so it is identified by its crate and its
        // name alone.
        let hidden = [format!("{}::{}", origin[0], origin[origin.len() - 1])];
        let paths = documented_paths.get(origin).map_or(&hidden[..], |paths| paths);
        for fact in traits.get(origin).into_iter().flat_map(facts) {
            lines.extend(paths.iter().map(|path| format!("{path}{fact}")));
        }
    }
    Ok(lines)
}

/// Returns the lines of an open trait, each without the trait's path at its start.
fn facts(Definition { listing, id, body }: Definition<'_>) -> impl Iterator<Item = String> {
    listing.items().filter_map(move |item| {
        let is_member = item.parent_id() == Some(id) && body.items.contains(&item.id());
        let verb = match listing.definition(item.id())? {
            _ if item.id() == id => IS_OPEN,
            _ if !is_member => return None,
            ItemEnum::Function(method) if !method.has_body => REQUIRES,
            ItemEnum::AssocConst { value: None, .. } | ItemEnum::AssocType { type_: None, .. } => {
                REQUIRES
            }
            _ => PROVIDES,
        };
        let name = listing.description.index.get(&item.id())?.name.as_ref()?;
        Some(format!("{verb}{}", declaration(item, name)))
    })
}

/// Returns the declaration of an item, with its bare name in place of its path.
fn declaration(item: &PublicItem, name: &str) -> String {
    let line = items::line(&item.to_string());
    line.replacen(items::path(&line), name, 1).replacen("pub ", "", 1)
}
