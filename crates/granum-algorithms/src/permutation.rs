//! Permutations: reorderings of items that can be applied to Views.

use std::fmt;

use space_core::{
    AccessibleFrom, Body, ConstView, Element, Error, ExecutionSpace, Integer, Kernel, Layout,
    MdRange, MemorySpace, Min, Plain, Result, RunsOn, View, kernel,
};

use crate::buffer::buffer;
use crate::{SortKeys, require_distinct, require_short_indices, sort_by};

const LABEL: &str = "granum::Permutation";

/// A reordering of fewer than 2³² items, which can be applied to any number of Views.
///
/// Position `i` of the new order receives the item that was at position `indices()[i]`.
///
/// ```
/// # use {granum_algorithms::Permutation, space_core::*};
/// let exec = Threads::new()?;
/// let rows = exec.view_from_slice("rows", &[1, 0, 1])?;
/// let columns = exec.view_from_slice("columns", &[7, 9, 2])?;
/// let mut values = exec.view_from_slice("values", &[0.1, 0.2, 0.3])?;
/// Permutation::sorting(&exec, (&rows, &columns))?.apply(&exec, &mut values)?;
/// assert_eq!(values.to_vec()?, [0.2, 0.3, 0.1]);
/// # Ok::<(), Error>(())
/// ```
pub struct Permutation<E: ExecutionSpace> {
    pub(crate) indices: View<u32, 1, E::Memory>,
}

impl<E: ExecutionSpace> Permutation<E> {
    /// Creates the permutation that leaves each of `length` items in its position.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `length` is 2³² or more, and [`Error::Allocation`] if memory runs out.
    pub fn identity(exec: &E, length: usize) -> Result<Self> {
        require_short_indices(LABEL, length)?;
        let mut indices = exec.new_view(LABEL, length)?;
        count_up(exec, &mut indices)?;
        Ok(Self { indices })
    }

    /// Creates a permutation from a copy of `indices`. The host waits until the indices are
    /// validated.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if there are 2³² indices or more, or unless each number in
    /// `0..indices.len()` occurs exactly once. The message names the first element that is out of
    /// range or repeats an earlier element. [`Error::Allocation`] if memory runs out.
    pub fn from_indices<I: Integer>(
        exec: &E,
        indices: &ConstView<I, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    ) -> Result<Self> {
        let n = indices.len();
        require_short_indices(indices.label(), n)?;
        let mut copy = exec.new_view::<u32, 1>(LABEL, n)?;
        // For each index, the first position at which it occurs.
        let mut first_uses = exec.new_view::<u32, 1>("granum::Permutation, first uses", n)?;
        exec.fill(&mut first_uses, u32::MAX)?;
        let uses = first_uses.atomic();
        let note_use = kernel!(|i| {
            let index = indices[i].cast::<usize>().min(n);
            copy[i] = index as u32;
            if index < n {
                uses.fetch_min(index, i as u32);
            }
        });
        exec.parallel_for("granum::Permutation, copy", 0..n, note_use)?;
        let if_wrong = kernel!(|i| {
            let index = copy[i] as usize;
            if index < n && first_uses[index] as usize == i { usize::MAX } else { i }
        });
        let wrong = exec.parallel_reduce("granum::Permutation, validate", 0..n, Min, if_wrong)?;
        if wrong == usize::MAX {
            return Ok(Self { indices: copy });
        }
        let index = indices.subview(wrong)?.value()?;
        let problem = if index.cast::<usize>() < n {
            format!("elements {} and {wrong} are both {index}", first_uses.subview(index)?.value()?)
        } else {
            format!("element {wrong} is {index}, which lies outside 0..{n}")
        };
        Err(Error::shape(indices.label(), format_args!("it is not a permutation: {problem}")))
    }

    /// Creates the permutation that [sorts](crate::sort()) the keys, without changing the keys.
    /// Items with equal keys keep their order. If `keys` is a tuple of Views, each later View
    /// breaks the ties that the earlier Views leave.
    ///
    /// As in `sort`, the host waits once for each View whose keys have 8 bytes.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the Views differ in length or have 2³² elements or more, and the errors
    /// of [`sort`](crate::sort()).
    pub fn sorting(exec: &E, keys: impl SortKeys<E>) -> Result<Self> {
        let mut order = Self::identity(exec, keys.first().1)?;
        keys.sort_indices(exec, keys.first().0, &mut order)?;
        Ok(order)
    }

    /// Creates the permutation that sorts `length` items by a comparator. `less` receives the
    /// indices `[i, j]`, and returns whether item `i` belongs before item `j`. See [`sort_by`] for
    /// the requirements on `less`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if `length` is 2³² or more, [`Error::Allocation`] if memory runs out, or a
    /// fault in `less`.
    pub fn sorting_by(
        exec: &E,
        length: usize,
        less: Kernel<[usize; 2], bool, impl Body<[usize; 2], bool> + RunsOn<E>>,
    ) -> Result<Self> {
        let mut order = Self::identity(exec, length)?;
        let by_index = kernel!(|[i, j]: [u32; 2]| less.call([i as usize, j as usize]));
        sort_by(exec, &mut order.indices, by_index)?;
        Ok(order)
    }

    /// The number of items.
    pub fn len(&self) -> usize {
        self.indices.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.indices.is_empty()
    }

    /// For each position in the new order, the old index of the item at that position.
    pub fn indices(&self) -> &ConstView<u32, 1, E::Memory> {
        &self.indices
    }

    /// Returns the permutation that undoes this permutation. Its indices map each old index to the
    /// item's new position.
    ///
    /// # Errors
    ///
    /// [`Error::Allocation`] if memory runs out.
    pub fn inverse(&self, exec: &E) -> Result<Self> {
        let mut inverse = exec.new_view::<u32, 1>(LABEL, self.len())?;
        let places = inverse.shared();
        let indices = self.indices();
        let invert = kernel!(|i| places[indices[i]] = i as u32);
        exec.parallel_for("granum::Permutation, invert", 0..self.len(), invert)?;
        Ok(Self { indices: inverse })
    }

    /// Reorders a View along its first axis, by way of a temporary copy.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the View's first extent is not the number of items, and
    /// [`Error::Allocation`] if memory runs out. The View is unchanged in both cases.
    pub fn apply<T: Element + Plain, const R: usize>(
        &self,
        exec: &E,
        view: &mut View<T, R, impl MemorySpace<Base: AccessibleFrom<E>>>,
    ) -> Result<()> {
        self.require_rows(view)?;
        let layout = nearest_layout(view);
        // SAFETY: `gather` writes every element of `ordered` before `deep_copy` reads it, or else
        // returns an error. Its kernel cannot fault, whatever the indices are.
        let mut ordered =
            unsafe { buffer(exec, "granum::Permutation, buffer", view.extents(), layout) }?;
        self.gather(exec, &mut ordered, view)?;
        exec.deep_copy(view, &ordered)
    }

    /// Copies `from` into `to`, reordered along the first axis. This moves half as much data as
    /// [`apply`](Self::apply), and allocates nothing.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the Views differ in their extents or share memory, or if their first
    /// extent is not the number of items. `to` is then unchanged.
    pub fn gather<T: Element + Plain, const R: usize>(
        &self,
        exec: &E,
        to: &mut View<T, R, impl MemorySpace<Base: AccessibleFrom<E>>>,
        from: &ConstView<T, R, impl MemorySpace<Base: AccessibleFrom<E>>>,
    ) -> Result<()> {
        const { assert!(R > 0, "a View of rank 0 has no axis to permute") };
        self.require_rows(from)?;
        let extents = to.extents();
        if extents != from.extents() {
            let problem = format_args!(
                "its extents are {extents:?}, but those of {:?} are {:?}",
                from.label(),
                from.extents()
            );
            return Err(Error::shape(to.label(), problem));
        }
        require_distinct(to, from)?;

        let label = "granum::Permutation, gather";
        let layout = nearest_layout(to);
        let indices = self.indices();
        // A binning that has failed can leave indices that are out of range. They are clamped, so
        // that the kernels never fault and write all of `to`, which may start uninitialised.
        let last = self.len().saturating_sub(1) as u32;
        let to = to.shared();
        if const { R == 1 } {
            return exec.parallel_for(
                label,
                0..self.len(),
                kernel!(|i| to[[i; R]] = from[[indices[i].min(last); R]]),
            );
        }
        // An `MdRange` has at most six axes and a View up to eight, so all axes after the first are
        // flattened into one linear index, `column`.
        let columns = extents[1..].iter().product();
        let copy_element = kernel!(|[row, column]: [usize; 2]| {
            let mut index = [0usize; R];
            let mut rest = column;
            for axis in (1..R).rev() {
                index[axis] = if axis == 1 { rest } else { rest % extents[axis] };
                rest = if axis == 1 { 0 } else { rest / extents[axis] };
            }
            index[0] = indices[row].min(last) as usize;
            let element = from[index];
            index[0] = row;
            to[index] = element;
        });
        exec.parallel_for(
            label,
            MdRange::new([0..self.len(), 0..columns]).order(layout),
            copy_element,
        )
    }

    fn require_rows<T: Element, const R: usize>(
        &self,
        view: &ConstView<T, R, impl MemorySpace>,
    ) -> Result<()> {
        if view.extent(0) == self.len() {
            return Ok(());
        }
        let problem = format_args!(
            "its first extent is {}, but the permutation has {} items",
            view.extent(0),
            self.len()
        );
        Err(Error::shape(view.label(), problem))
    }
}

impl<E: ExecutionSpace> fmt::Debug for Permutation<E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Permutation").field("indices", &self.indices).finish()
    }
}

/// Sets each element to its index.
pub(crate) fn count_up<E: ExecutionSpace>(
    exec: &E,
    indices: &mut View<u32, 1, E::Memory>,
) -> Result<()> {
    let length = indices.len();
    exec.parallel_for(
        "granum::Permutation, identity",
        0..length,
        kernel!(|i| indices[i] = i as u32),
    )
}

/// Returns the dense layout that traverses the axes in the order closest to that of `view`.
fn nearest_layout<T: Element, const R: usize>(view: &ConstView<T, R, impl MemorySpace>) -> Layout {
    if view.strides().first() < view.strides().last() { Layout::Left } else { Layout::Right }
}
