//! A map from uses of memory to values, which finds the uses that conflict with a given use without
//! examining the others. A use is a read or a write of a footprint.
//!
//! The map is an interval tree, kept balanced as a treap. The columns or the tiles of a matrix are
//! interleaved, so address intervals alone would not separate them. Uses with the same strides
//! therefore share a tree, whose nodes also bound the addresses modulo those strides.

use std::cmp::Ordering;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use granum_ir::Access;
use smallvec::SmallVec;

use super::Footprint;

/// A map whose keys are a kind of access and a footprint. Two keys conflict if their footprints
/// overlap and at least one of them writes.
pub(crate) struct UseMap<T> {
    /// The families of entries. No family is empty.
    families: SmallVec<[Family<T>; 1]>,
}

/// The entries that have the same kind of access and the same two largest strides.
struct Family<T> {
    access: Access,
    strides: Strides,
    root: Tree<T>,
}

/// The two largest strides of a footprint. A missing stride is zero.
type Strides = [usize; 2];

type Tree<T> = Option<Box<Node<T>>>;

struct Node<T> {
    footprint: Footprint,
    value: T,
    /// The treap priority, which is at least the priority of each child.
    priority: u64,
    /// Bounds that contain the footprints of this node and all its descendants.
    bounds: Bounds,
    /// The subtree of smaller footprints, and the subtree of larger footprints.
    children: [Tree<T>; 2],
}

/// Ranges that contain the addresses of a set of bytes, and the residues of those addresses modulo
/// each stride.
#[derive(Clone, PartialEq)]
struct Bounds {
    hull: Range<usize>,
    residues: [Range<usize>; 2],
}

/// A search of one family for the entries that overlap a footprint.
struct Search<'a> {
    footprint: &'a Footprint,
    strides: Strides,
    bounds: Bounds,
}

impl<T> UseMap<T> {
    pub(crate) const fn new() -> Self {
        Self { families: SmallVec::new_const() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.families.is_empty()
    }

    pub(crate) fn get_mut(&mut self, access: Access, footprint: &Footprint) -> Option<&mut T> {
        let position = self.position(access, footprint.largest_strides())?;
        let mut tree = &mut self.families[position].root;
        while let Some(node) = tree {
            match node.side_of(footprint) {
                Some(side) => tree = &mut node.children[side],
                None => return Some(&mut node.value),
            }
        }
        None
    }

    /// Returns the value of a use, after inserting the default value if the use has no entry.
    pub(crate) fn entry(&mut self, access: Access, footprint: &Footprint) -> &mut T
    where
        T: Default,
    {
        if self.get_mut(access, footprint).is_none() {
            let strides = footprint.largest_strides();
            let family = match self.position(access, strides) {
                Some(position) => &mut self.families[position],
                None => {
                    self.families.push(Family { access, strides, root: None });
                    self.families.last_mut().expect("it has just been added")
                }
            };
            let node = Node {
                footprint: footprint.clone(),
                value: T::default(),
                priority: BuildHasherDefault::<DefaultHasher>::new().hash_one(footprint),
                bounds: Bounds::of(footprint, strides),
                children: [None, None],
            };
            insert(&mut family.root, Box::new(node), strides);
        }
        self.get_mut(access, footprint).expect("it has an entry now")
    }

    pub(crate) fn remove(&mut self, access: Access, footprint: &Footprint) {
        let Some(position) = self.position(access, footprint.largest_strides()) else { return };
        let family = &mut self.families[position];
        remove(&mut family.root, footprint, family.strides);
        if family.root.is_none() {
            self.families.swap_remove(position);
        }
    }

    /// Calls `visit` for each entry that conflicts with the given use, until `visit` returns
    /// `Some`.
    pub(crate) fn find_conflict<R>(
        &self,
        access: Access,
        footprint: &Footprint,
        mut visit: impl FnMut(Access, &Footprint, &T) -> Option<R>,
    ) -> Option<R> {
        self.families.iter().filter(|family| family.opposes(access)).find_map(|family| {
            let mut visit = |node: &Node<T>| visit(family.access, &node.footprint, &node.value);
            Search::new(footprint, family.strides).find(&family.root, &mut visit)
        })
    }

    /// Calls `keep` for each entry that conflicts with the given use, and removes the entries for
    /// which it returns `false`.
    pub(crate) fn retain_conflicts(
        &mut self,
        access: Access,
        footprint: &Footprint,
        mut keep: impl FnMut(Access, &Footprint, &mut T) -> bool,
    ) {
        self.families.retain(|family| {
            if family.opposes(access) {
                let used = family.access;
                let mut keep = |node: &mut Node<T>| keep(used, &node.footprint, &mut node.value);
                Search::new(footprint, family.strides).retain(&mut family.root, &mut keep);
            }
            family.root.is_some()
        });
    }

    /// Removes all entries, and passes each one to `take`.
    pub(crate) fn drain(&mut self, mut take: impl FnMut(Access, Footprint, T)) {
        for family in self.families.drain(..) {
            let mut nodes = Vec::from_iter(family.root);
            while let Some(node) = nodes.pop() {
                nodes.extend(node.children.into_iter().flatten());
                take(family.access, node.footprint, node.value);
            }
        }
    }

    fn position(&self, access: Access, strides: Strides) -> Option<usize> {
        self.families.iter().position(|family| family.access == access && family.strides == strides)
    }
}

impl<T> Default for UseMap<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Family<T> {
    fn opposes(&self, access: Access) -> bool {
        self.access == Access::Write || access == Access::Write
    }
}

impl<T> Node<T> {
    /// Returns the child under which `footprint` belongs, or `None` if it equals this node's
    /// footprint.
    fn side_of(&self, footprint: &Footprint) -> Option<usize> {
        match footprint.cmp(&self.footprint) {
            Ordering::Less => Some(0),
            Ordering::Equal => None,
            Ordering::Greater => Some(1),
        }
    }

    /// Recomputes the node's bounds after a change in its subtrees.
    fn refresh(&mut self, strides: Strides) {
        self.bounds = Bounds::of(&self.footprint, strides);
        self.children.iter().flatten().for_each(|child| self.bounds.include(&child.bounds));
    }

    /// Detaches both subtrees, and joins them into the tree that replaces this node.
    fn take_children(&mut self, strides: Strides) -> Tree<T> {
        join(std::mem::take(&mut self.children), strides)
    }
}

fn insert<T>(tree: &mut Tree<T>, mut new: Box<Node<T>>, strides: Strides) {
    match tree {
        Some(node) if node.priority >= new.priority => {
            node.bounds.include(&new.bounds);
            let side = usize::from(new.footprint > node.footprint);
            insert(&mut node.children[side], new, strides);
        }
        _ => {
            new.children = split(tree.take(), &new.footprint, strides);
            new.refresh(strides);
            *tree = Some(new);
        }
    }
}

/// Removes the node of `footprint`. Returns whether the bounds of the tree may have changed.
fn remove<T>(tree: &mut Tree<T>, footprint: &Footprint, strides: Strides) -> bool {
    let Some(node) = tree else { return false };
    let Some(side) = node.side_of(footprint) else {
        *tree = node.take_children(strides);
        return true;
    };
    remove(&mut node.children[side], footprint, strides) && {
        let before = node.bounds.clone();
        node.refresh(strides);
        node.bounds != before
    }
}

/// Splits a tree into the nodes before `footprint` and the nodes after it. The tree must not
/// contain `footprint`.
fn split<T>(tree: Tree<T>, footprint: &Footprint, strides: Strides) -> [Tree<T>; 2] {
    let Some(mut node) = tree else { return [None, None] };
    let side = usize::from(*footprint > node.footprint);
    let mut halves = split(node.children[side].take(), footprint, strides);
    node.children[side] = halves[1 - side].take();
    node.refresh(strides);
    halves[1 - side] = Some(node);
    halves
}

/// Joins two trees. Every footprint in the first tree must be smaller than those in the second.
fn join<T>(halves: [Tree<T>; 2], strides: Strides) -> Tree<T> {
    let mut root = match halves {
        [Some(mut left), Some(right)] if left.priority >= right.priority => {
            left.children[1] = join([left.children[1].take(), Some(right)], strides);
            left
        }
        [Some(left), Some(mut right)] => {
            right.children[0] = join([Some(left), right.children[0].take()], strides);
            right
        }
        [left, right] => return left.or(right),
    };
    root.refresh(strides);
    Some(root)
}

impl Bounds {
    fn of(footprint: &Footprint, strides: Strides) -> Self {
        let residues = |stride| if stride == 0 { 0..0 } else { footprint.residues(stride) };
        Self { hull: footprint.hull(), residues: [residues(strides[0]), residues(strides[1])] }
    }

    fn include(&mut self, other: &Self) {
        let widen = |range: &mut Range<usize>, other: &Range<usize>| {
            *range = range.start.min(other.start)..range.end.max(other.end);
        };
        widen(&mut self.hull, &other.hull);
        widen(&mut self.residues[0], &other.residues[0]);
        widen(&mut self.residues[1], &other.residues[1]);
    }
}

impl<'a> Search<'a> {
    fn new(footprint: &'a Footprint, strides: Strides) -> Self {
        Self { footprint, strides, bounds: Bounds::of(footprint, strides) }
    }

    /// Returns whether the searched footprint may have a byte within `bounds`.
    fn may_meet(&self, bounds: &Bounds) -> bool {
        let meet_modulo = |axis: usize| {
            let stride = self.strides[axis];
            let ours = &self.bounds.residues[axis];
            let theirs = &bounds.residues[axis];
            // The residues wrap around, so two ranges intersect only if one starts within the
            // other.
            let ahead = (theirs.start + stride - ours.start).checked_rem(stride);
            ahead.is_none_or(|ahead| ahead < ours.len() || stride - ahead < theirs.len())
        };
        let hull = &self.bounds.hull;
        hull.start < bounds.hull.end && bounds.hull.start < hull.end && (0..2).all(meet_modulo)
    }

    fn find<T, R>(
        &self,
        tree: &Tree<T>,
        visit: &mut impl FnMut(&Node<T>) -> Option<R>,
    ) -> Option<R> {
        let node = tree.as_ref().filter(|node| self.may_meet(&node.bounds))?;
        let found = if node.footprint.overlaps(self.footprint) { visit(node) } else { None };
        found.or_else(|| node.children.iter().find_map(|child| self.find(child, visit)))
    }

    fn retain<T>(&self, tree: &mut Tree<T>, keep: &mut impl FnMut(&mut Node<T>) -> bool) {
        let Some(node) = tree.as_mut().filter(|node| self.may_meet(&node.bounds)) else { return };
        node.children.iter_mut().for_each(|child| self.retain(child, keep));
        if node.footprint.overlaps(self.footprint) && !keep(node) {
            *tree = node.take_children(self.strides);
        } else {
            node.refresh(self.strides);
        }
    }
}
