//! Determines which traits users can implement, and which are sealed.
//!
//! A trait is sealed if users cannot name the trait, one of its supertraits, or a type in one of
//! its required methods. Users can name an item that has a public path, even a `#[doc(hidden)]`
//! one. All libraries are searched together, because a supertrait may be defined in another crate.

use std::collections::{BTreeSet, HashMap, HashSet};

use rustdoc_types::{
    GenericBound, GenericParamDefKind, Generics, Id, Impl, ItemEnum, Trait, TraitBoundModifier,
    Type, Visibility, WherePredicate,
};
use serde_json::{Value, json};

use super::Library;
use super::listing::Listing;

/// The path at which a type or a trait is defined.
pub(super) type Origin<'a> = &'a [String];

/// The traits of all libraries.
pub(super) struct Traits<'a> {
    definitions: HashMap<Origin<'a>, Definition<'a>>,
    /// The types and traits that the libraries define and that have no public path.
    unnameable: HashSet<Origin<'a>>,
}

#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub(super) listing: &'a Listing,
    pub(super) id: Id,
    pub(super) body: &'a Trait,
}

impl<'a> Traits<'a> {
    pub(super) fn new(libraries: &'a [Library]) -> Self {
        let listings = || libraries.iter().map(|library| &library.complete);
        let mut definitions = HashMap::new();
        let mut unnameable = HashSet::new();
        for listing in listings() {
            let own = listing.description.paths.iter().filter(|(_, summary)| summary.crate_id == 0);
            for (&id, summary) in own {
                unnameable.insert(&summary.path[..]);
                if let Some(ItemEnum::Trait(body)) = listing.definition(id) {
                    definitions.insert(&summary.path[..], Definition { listing, id, body });
                }
            }
        }
        for listing in listings() {
            for origin in nameable(listing).into_iter().filter_map(|id| listing.origin(id)) {
                unnameable.remove(origin);
            }
        }
        Self { definitions, unnameable }
    }

    pub(super) fn get(&self, origin: Origin<'a>) -> Option<Definition<'a>> {
        self.definitions.get(origin).copied()
    }

    /// Returns the libraries' traits for which a user must write an `impl` in order to implement
    /// this trait: the trait itself and its supertraits. The set is empty if the trait is sealed,
    /// or if a blanket `impl` already provides it.
    pub(super) fn written_for(&self, origin: Origin<'a>) -> BTreeSet<Origin<'a>> {
        let mut written = BTreeSet::new();
        if let Some(definition) = self.get(origin)
            && self.can_write(origin, &[])
            && !definition.follows_from_supertraits()
        {
            written.insert(origin);
            written.extend(definition.supertraits().flat_map(|above| self.written_for(above)));
        }
        written
    }

    /// Whether a user can write an `impl` of the trait. `asking` lists the traits that the
    /// recursion is already examining, so that a cycle ends.
    fn can_write(&self, origin: Origin<'a>, asking: &[Origin<'a>]) -> bool {
        let is_nameable = |origin| !self.unnameable.contains(origin);
        is_nameable(origin)
            && self.get(origin).is_none_or(|definition| {
                definition.required_types().all(is_nameable)
                    && definition.supertraits().all(|above| self.can_meet(above, asking))
            })
    }

    /// Whether a user's type can implement the trait, either by a written `impl` or through a
    /// blanket `impl`.
    fn can_meet(&self, origin: Origin<'a>, asking: &[Origin<'a>]) -> bool {
        if asking.contains(&origin) {
            return false;
        }
        let asking = [asking, &[origin]].concat();
        let by_blanket = |definition: Definition<'a>| {
            definition.blanket_impls().any(|(block, parameter)| {
                let bounds = bounds_on(parameter, &block.generics);
                definition.origins(bounds).all(|bound| self.can_meet(bound, &asking))
            })
        };
        self.can_write(origin, &asking) || self.get(origin).is_some_and(by_blanket)
    }
}

impl<'a> Definition<'a> {
    fn bounds(self) -> impl Iterator<Item = &'a GenericBound> {
        self.body.bounds.iter().chain(bounds_on("Self", &self.body.generics))
    }

    fn supertraits(self) -> impl Iterator<Item = Origin<'a>> {
        self.origins(self.bounds())
    }

    fn origins(
        self,
        bounds: impl Iterator<Item = &'a GenericBound>,
    ) -> impl Iterator<Item = Origin<'a>> {
        bounds.filter_map(|bound| match bound {
            GenericBound::TraitBound { trait_, .. } => self.listing.origin(trait_.id),
            _ => None,
        })
    }

    /// Returns the types that an `impl` has to name in the signatures of its required methods.
    fn required_types(self) -> impl Iterator<Item = Origin<'a>> {
        let signatures =
            self.body.items.iter().filter_map(|id| match self.listing.definition(*id) {
                Some(ItemEnum::Function(method)) if !method.has_body => Some(json!(method.sig)),
                _ => None,
            });
        signatures
            .flat_map(|signature| mentioned(&signature))
            .filter_map(|id| self.listing.origin(id))
    }

    /// Returns each `impl<T> Trait for T` and `impl<T> Trait for &T`, with the name of its
    /// parameter `T`.
    fn blanket_impls(self) -> impl Iterator<Item = (&'a Impl, &'a str)> {
        self.body.implementations.iter().filter_map(|id| {
            let ItemEnum::Impl(block) = self.listing.definition(*id)? else { return None };
            let target = match &block.for_ {
                Type::BorrowedRef { type_, .. } => type_,
                other => other,
            };
            let Type::Generic(parameter) = target else { return None };
            Some((block, parameter.as_str()))
        })
    }

    /// Whether a blanket `impl` covers every type that implements the supertraits, which makes the
    /// trait an alias for them.
    fn follows_from_supertraits(self) -> bool {
        let is_implied = |bound: &GenericBound| {
            matches!(bound, GenericBound::TraitBound { modifier: TraitBoundModifier::Maybe, .. })
                || self.bounds().any(|above| above == bound)
        };
        self.body.generics.params.is_empty()
            && self.blanket_impls().any(|(block, parameter)| {
                let mut predicates = block.generics.where_predicates.iter();
                matches!(block.for_, Type::Generic(_))
                    && predicates.all(|predicate| bounds_in(predicate, parameter).is_some())
                    && bounds_on(parameter, &block.generics).all(is_implied)
            })
    }
}

/// Returns the items that users can name through public modules, re-exports and type aliases.
fn nameable(listing: &Listing) -> HashSet<Id> {
    let is_public = |id: &Id| {
        listing.description.index.get(id).is_some_and(|item| item.visibility == Visibility::Public)
    };
    let mut found = HashSet::new();
    let mut waiting = vec![listing.description.root];
    while let Some(id) = waiting.pop() {
        if !found.insert(id) {
            continue;
        }
        match listing.definition(id) {
            Some(ItemEnum::Module(module)) => {
                waiting.extend(module.items.iter().copied().filter(is_public));
            }
            Some(ItemEnum::Use(import)) if import.name != "_" => waiting.extend(import.id),
            Some(ItemEnum::TypeAlias(alias)) => waiting.extend(mentioned(&json!(alias.type_))),
            _ => {}
        }
    }
    found
}

/// Returns the bounds of the generic parameter `name`, from its declaration and from the `where`
/// clause.
fn bounds_on<'a>(name: &'a str, generics: &'a Generics) -> impl Iterator<Item = &'a GenericBound> {
    let declared = generics.params.iter().filter_map(move |parameter| match &parameter.kind {
        GenericParamDefKind::Type { bounds, .. } if parameter.name == name => Some(&bounds[..]),
        _ => None,
    });
    let predicates = generics.where_predicates.iter();
    declared.chain(predicates.filter_map(move |predicate| bounds_in(predicate, name))).flatten()
}

fn bounds_in<'a>(predicate: &'a WherePredicate, name: &str) -> Option<&'a [GenericBound]> {
    match predicate {
        WherePredicate::BoundPredicate { type_: Type::Generic(subject), bounds, .. } => {
            (subject == name).then_some(bounds)
        }
        _ => None,
    }
}

/// Returns the structs, enums and unions that appear anywhere in a piece of rustdoc's JSON.
fn mentioned(value: &Value) -> Vec<Id> {
    match value {
        Value::Array(values) => values.iter().flat_map(mentioned).collect(),
        Value::Object(fields) => {
            let own = value["resolved_path"]["id"].as_u64().and_then(|id| id.try_into().ok());
            own.map(Id).into_iter().chain(fields.values().flat_map(mentioned)).collect()
        }
        _ => Vec::new(),
    }
}
