//! Reads rustdoc's JSON output for one crate.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use public_api::{PublicApi, PublicItem};
use rustdoc_types::{Crate, Id, ItemEnum};

/// The items of a crate in two forms: as the text that `public-api` prints, and as rustdoc's full
/// description.
pub(super) struct Listing {
    api: PublicApi,
    pub(super) description: Crate,
}

impl Listing {
    pub(super) fn read(json: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true);
            Ok(Self { api: api.build()?, description: serde_json::from_slice(&fs::read(json)?)? })
        };
        read().with_context(|| {
            format!("cannot read {}: does `public-api` know this Rust?", json.display())
        })
    }

    /// Returns each item, once for every path that leads to it.
    pub(super) fn items(&self) -> impl Iterator<Item = &PublicItem> {
        self.api.items()
    }

    pub(super) fn definition(&self, id: Id) -> Option<&ItemEnum> {
        self.description.index.get(&id).map(|item| &item.inner)
    }

    /// Returns the path at which a type or a trait is defined. Unlike an `Id`, this path is the
    /// same in every listing.
    pub(super) fn origin(&self, id: Id) -> Option<&[String]> {
        self.description.paths.get(&id).map(|summary| &summary.path[..])
    }
}
