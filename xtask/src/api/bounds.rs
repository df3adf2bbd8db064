//! Generates `bounds.txt`, which records the facts about generics that an item's line in its
//! crate's snapshot does not show.
//!
//! A method's line lacks the bounds of its `impl` block, so the method could otherwise move to a
//! block with stricter bounds unnoticed. A type's line lacks the defaults of its parameters.

use std::collections::{BTreeSet, HashMap};

use rustdoc_types::GenericParamDefKind::{Const, Type};
use rustdoc_types::{Enum, Generics, ItemEnum, Struct, Trait, TypeAlias, Union};

use super::listing::Listing;
use super::{Library, items};

pub(super) fn lines(libraries: &[Library]) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for library in libraries {
        lines.extend(members(library));
        lines.extend(defaults(&library.documented));
    }
    lines
}

/// Returns a line for each member of a generic inherent `impl` block, which includes the block's
/// header.
fn members(Library { name, documented, .. }: &Library) -> impl Iterator<Item = String> {
    let is_generic_block = |id| {
        matches!(documented.definition(id), Some(ItemEnum::Impl(block))
            if block.trait_.is_none() && !block.generics.params.is_empty())
    };
    let blocks = documented.items().filter(|item| is_generic_block(item.id()));
    let headers: HashMap<_, _> =
        blocks.map(|block| (block.id(), items::line(&block.to_string()))).collect();
    documented.items().filter_map(move |item| {
        let header = headers.get(&item.parent_id()?)?;
        let member = documented.description.index.get(&item.id())?.name.as_ref()?;
        Some(format!("{name}: {header} has {member}"))
    })
}

/// Returns a line for each generic parameter that has a default.
fn defaults(listing: &Listing) -> impl Iterator<Item = String> {
    listing.items().flat_map(|item| {
        let generics = listing.definition(item.id()).and_then(generics);
        let parameters = generics.into_iter().flat_map(|generics| &generics.params);
        parameters
            .filter(|parameter| {
                matches!(
                    parameter.kind,
                    Type { default: Some(_), .. } | Const { default: Some(_), .. }
                )
            })
            .map(move |parameter| {
                format!("{} has a default for {}", items::path(&item.to_string()), parameter.name)
            })
    })
}

fn generics(item: &ItemEnum) -> Option<&Generics> {
    match item {
        ItemEnum::Enum(Enum { generics, .. })
        | ItemEnum::Struct(Struct { generics, .. })
        | ItemEnum::Trait(Trait { generics, .. })
        | ItemEnum::TypeAlias(TypeAlias { generics, .. })
        | ItemEnum::Union(Union { generics, .. }) => Some(generics),
        _ => None,
    }
}
