//! The links that an operation may depend on, and the routes by which a change travels along them.
//!
//! Several links may share memory, and are then called each other's *company*. If two links have
//! separate mirrors of one device View, a change travels from one mirror through the device to the
//! other. If two links share memory on both sides, they are *parallel*: an operation on the shared
//! elements flags both links, so nothing needs to travel between them.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::sync::Arc;

use granum_ir::Access;
use smallvec::{Array, SmallVec, smallvec};

use super::link::{End, Link};
use super::marks::Side;
use super::region::Region;
use crate::record::Claim;

/// A group of up to this many links is searched linearly.
const MOST_SEARCHED: usize = 8;

/// Some links, together with all links that share memory with them, directly or indirectly. They
/// are sorted by address.
pub(crate) struct Group(SmallVec<[Arc<Link>; 4]>);

pub(crate) type Ends<'a> = SmallVec<[End<'a>; 4]>;

impl Group {
    /// Returns the group of the links that these claims touch.
    pub(crate) fn of(claims: &[Claim<'_>]) -> Self {
        let mut found = SmallVec::new();
        for claim in claims {
            Link::for_each_under(claim, |link| found.push(link));
        }
        Self::closing(found)
    }

    /// Returns the group that contains `link`.
    pub(crate) fn around(link: &Arc<Link>) -> Self {
        Self::closing(smallvec![Arc::clone(link)])
    }

    /// Returns the transitive closure of `links` under the sharing of memory.
    fn closing(mut links: SmallVec<[Arc<Link>; 4]>) -> Self {
        sort_distinct(&mut links);
        let known = links.len();
        let mut seen = None::<HashSet<_>>;
        let mut position = 0;
        while let Some(link) = links.get(position) {
            position += 1;
            if !link.has_company() {
                continue;
            }
            let link = Arc::clone(link);
            for claim in Side::BOTH.map(|side| link.end(side).claim(Access::Read)) {
                Link::for_each_under(&claim, |other| {
                    let is_listed = |link: &Arc<Link>| Arc::ptr_eq(link, &other);
                    let is_new = if links.len() <= MOST_SEARCHED {
                        !links.iter().any(is_listed)
                    } else {
                        let listed = || links.iter().map(Arc::as_ptr).collect();
                        seen.get_or_insert_with(listed).insert(Arc::as_ptr(&other))
                    };
                    if is_new {
                        links.push(other);
                    }
                });
            }
        }
        if links.len() > known {
            sort_distinct(&mut links);
        }
        Self(links)
    }

    pub(crate) fn links(&self) -> &[Arc<Link>] {
        &self.0
    }

    /// Returns the sides that share memory with a claim.
    pub(crate) fn ends_under<'a>(&'a self, claim: &Claim<'_>) -> impl Iterator<Item = End<'a>> {
        let is_small = self.0.len() <= MOST_SEARCHED;
        let searched = if is_small { &self.0[..] } else { &[] };
        let found = if is_small { SmallVec::new() } else { self.links_under(claim) };
        searched.iter().chain(found).flat_map(|link| link.ends_under(claim))
    }

    /// Finds the group's links that a claim touches in the interval tree of the claim's record,
    /// which avoids a scan of a large group.
    #[cold]
    fn links_under(&self, claim: &Claim<'_>) -> SmallVec<[&Arc<Link>; 2]> {
        let mut found = SmallVec::<[_; 2]>::new();
        Link::for_each_under(claim, |link| {
            let position = self.0.binary_search_by_key(&Arc::as_ptr(&link), Arc::as_ptr);
            found.extend(position.map(|position| &self.0[position]));
        });
        sort_distinct(&mut found);
        found
    }

    /// Returns the sides of other links that share memory with `end`. The first list has the sides
    /// through which a change of `end` travels on, and the second has those of parallel links.
    pub(crate) fn company(&self, end: End<'_>) -> (Ends<'_>, Ends<'_>) {
        if !end.link.has_company() {
            return Default::default();
        }
        let near = end.claim(Access::Read);
        let far = end.opposite().claim(Access::Read);
        let others = self.ends_under(&near).filter(|other| !other.is_of(end.link));
        others.partition(|other| !other.opposite().overlaps(&far))
    }

    /// Returns the sides that must be synced to bring all of `wanted` up to date. Each side comes
    /// after those that it copies from.
    pub(crate) fn route<'a>(&'a self, wanted: impl IntoIterator<Item = End<'a>>) -> Ends<'a> {
        let mut route = Ends::new();
        let mut seen = Ends::new();
        wanted.into_iter().for_each(|end| self.extend_route(end, &mut seen, &mut route));
        route
    }

    fn extend_route<'a>(&'a self, end: End<'a>, seen: &mut Ends<'a>, route: &mut Ends<'a>) {
        if end.link.has_company() {
            if seen.iter().any(|known| known.is_of(end.link)) {
                return;
            }
            seen.push(end);
            let (sources, _) = self.company(end.opposite());
            sources.into_iter().for_each(|source| self.extend_route(source, seen, route));
        }
        route.push(end);
    }

    /// Returns whether one claim writes a side whose changes would have to be copied for another
    /// claim.
    pub(crate) fn is_crossed_by(&self, claims: &[Claim<'_>]) -> bool {
        let writes = claims.iter().filter(|claim| claim.access == Access::Write);
        let mut written: SmallVec<[_; 16]> =
            writes.flat_map(|claim| self.ends_under(claim)).map(End::key).collect();
        written.sort_unstable();
        let is_written = |end: End<'_>| written.binary_search(&end.key()).is_ok();
        claims.iter().filter(|claim| claim.is_synced).any(|claim| {
            self.route(self.ends_under(claim)).iter().any(|end| is_written(end.opposite()))
        })
    }

    /// Looks for a conflict on the other sides' copies of a claim's elements.
    ///
    /// `conflict` is called with claims on parts of those copies. It must be monotonic: if it finds
    /// a conflict in a part, it must find one in every part that contains that part.
    pub(crate) fn find_across<T>(
        &self,
        claim: &Claim<'_>,
        conflict: &impl Fn(&Claim<'_>) -> Option<T>,
    ) -> Option<T> {
        self.ends_under(claim)
            .find_map(|end| self.search(end, &Region::all_of(end), claim, &[], conflict))
    }

    /// Searches one region of a link. The two sides may have different layouts, so the search
    /// bisects the region until it finds elements that are both in the claim and in a conflict.
    /// `path` has the links that the search has already passed through.
    fn search<T>(
        &self,
        end: End<'_>,
        region: &Region,
        claim: &Claim<'_>,
        path: &[End<'_>],
        conflict: &impl Fn(&Claim<'_>) -> Option<T>,
    ) -> Option<T> {
        let near = region.claim(end, claim.access);
        if !near.footprint.overlaps(&claim.footprint) {
            return None;
        }
        let far = region.claim(end.opposite(), claim.access);
        let found = conflict(&far).or_else(|| {
            let path: Ends<'_> = path.iter().copied().chain([end]).collect();
            let (onward, _) = self.company(end.opposite());
            (onward.into_iter())
                .filter(|next| !path.iter().any(|passed| passed.is_of(next.link)))
                .find_map(|next| self.search(next, &Region::all_of(next), &far, &path, conflict))
        })?;
        match region.halves().filter(|_| !claim.footprint.covers(&near.footprint)) {
            Some(halves) => {
                halves.iter().find_map(|half| self.search(end, half, claim, path, conflict))
            }
            None => Some(found),
        }
    }
}

/// Sorts links by their addresses, and removes the repeated ones.
fn sort_distinct<A: Array<Item: Borrow<Arc<Link>>>>(links: &mut SmallVec<A>) {
    let address = |link: &A::Item| Arc::as_ptr(link.borrow());
    links.sort_unstable_by_key(address);
    links.dedup_by_key(|link| address(link));
}
