//! What rustdoc says of one crate.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use public_api::{PublicApi, PublicItem};
use rustdoc_types::{Crate, Id, ItemEnum};

/// The items as text, and rustdoc's full description of each.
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

    /// Each item, once for every path that leads to it.
    pub(super) fn items(&self) -> impl Iterator<Item = &PublicItem> {
        self.api.items()
    }

    pub(super) fn definition(&self, id: Id) -> Option<&ItemEnum> {
        self.description.index.get(&id).map(|item| &item.inner)
    }

    /// Where a type or a trait is defined. Unlike its `Id`, that is the same in every listing.
    pub(super) fn origin(&self, id: Id) -> Option<&[String]> {
        self.description.paths.get(&id).map(|summary| &summary.path[..])
    }
}
