//! Greedy colouring of a mesh, which lets elements be assembled in parallel without atomics.

use std::fmt;
use std::ops::Range;

use granum::BackendId;
use granum::prelude::*;

use crate::Error;

/// The most consecutive elements in a group on the host. Consecutive elements mostly update the
/// same rows.
const LARGEST_GROUP: usize = 512;
/// The number of groups that each host thread should have, summed over all colours.
const GROUPS_PER_THREAD: usize = 64;

/// A colouring of a mesh. Consecutive elements form groups, and no two groups of the same colour
/// share a node.
///
/// An assembly with one launch for each colour can therefore use an
/// [`exclusive_assembler`](crate::AssembledMatrix::exclusive_assembler). That avoids the cost of
/// atomic additions on a multithreaded CPU, and the sums are bitwise reproducible.
///
/// ```
/// use granum::prelude::*;
/// use granum_solvers::{AssembledMatrix, Coloring, SparsityPattern};
///
/// let exec = Threads::new()?;
/// let springs = exec.view_from_slice("springs", &[0, 1, 1, 2])?.reshape([2, 2])?;
/// let mut matrix = AssembledMatrix::new(&exec, &SparsityPattern::from_elements(&exec, 3, &springs, 1)?)?;
/// for color in Coloring::new(&exec, 3, &springs)?.colors() {
///     let sums = matrix.exclusive_assembler();
///     exec.parallel_for("springs", color.groups(), kernel!(|group| {
///         for e in color.elements(group) {
///             sums.sum_element_into([springs[[e, 0]], springs[[e, 1]]], [[1.0, -1.0], [-1.0, 1.0]]);
///         }
///     }))?;
/// }
/// assert_eq!(matrix.values().to_vec()?, [1.0, -1.0, -1.0, 2.0, -1.0, -1.0, 1.0]);
/// # Ok::<(), granum_solvers::Error>(())
/// ```
pub struct Coloring<M: MemorySpace> {
    colors: Vec<Color<M>>,
}

/// The groups of elements that have one colour. A kernel captures the `Color` and calls
/// [`elements`](ColorInKernel::elements).
#[derive(Capture)]
pub struct Color<M: MemorySpace> {
    /// The first element of each group.
    #[view]
    firsts: ConstView<usize, 1, M>,
    group_size: usize,
    element_count: usize,
}

impl<M: MemorySpace> Coloring<M> {
    /// Colours a mesh that has `nodes` nodes. Row `e` of `elements` lists the nodes of element `e`.
    ///
    /// The colouring runs on the host, in linear time.
    ///
    /// # Errors
    ///
    /// - [`Error::NodeOutOfRange`] if an element lists a node that is not less than `nodes`.
    /// - [`Error::MatrixTooLarge`] if `nodes` exceeds [`u32::MAX`].
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn new<E: ExecutionSpace<Memory = M>>(
        exec: &E,
        nodes: usize,
        elements: &ConstView<u32, 2, M>,
    ) -> Result<Self, Error> {
        crate::csr::validate::shape(nodes, nodes)?;
        let [element_count, width] = elements.extents();
        let listed = elements.to_vec()?;
        if let Some(place) = listed.iter().position(|node| *node as usize >= nodes) {
            let node = listed[place] as usize;
            return Err(Error::NodeOutOfRange { element: place / width, node, nodes });
        }
        let group_size = if E::BACKEND == BackendId::HOST {
            (element_count / (GROUPS_PER_THREAD * exec.concurrency())).clamp(1, LARGEST_GROUP)
        } else {
            1
        };
        let color = |groups: Vec<usize>| {
            let firsts: Vec<_> = groups.iter().map(|group| group * group_size).collect();
            let firsts = exec.view_from_slice("groups of a colour", &firsts)?.into();
            Ok(Color { firsts, group_size, element_count })
        };
        let groups = listed.chunks(group_size * width.max(1));
        Ok(Self { colors: greedy(nodes, groups).into_iter().map(color).collect::<Result<_>>()? })
    }

    /// The colours. Each element belongs to exactly one colour.
    pub fn colors(&self) -> &[Color<M>] {
        &self.colors
    }
}

impl<M: MemorySpace> Color<M> {
    /// The indices of this colour's groups, which are the range to launch a kernel over.
    pub fn groups(&self) -> Range<usize> {
        0..self.firsts.len()
    }
}

#[device]
impl<M: MemorySpace> ColorInKernel<'_, M> {
    /// The elements of one of this colour's groups.
    pub fn elements(&self, group: usize) -> Range<usize> {
        let first = self.firsts[group];
        first..self.element_count.min(first + self.group_size)
    }
}

impl<M: MemorySpace> fmt::Debug for Coloring<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Coloring").field(&self.colors).finish()
    }
}

impl<M: MemorySpace> fmt::Debug for Color<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Color").field("groups", &self.firsts.len()).finish_non_exhaustive()
    }
}

/// Colours the groups greedily, and returns the groups of each colour.
///
/// Each group gets the lowest of the first 64 colours that none of its nodes has yet. If its nodes
/// already have all 64, the group gets the colour after the highest colour that they have.
fn greedy<'a>(nodes: usize, groups: impl Iterator<Item = &'a [u32]>) -> Vec<Vec<usize>> {
    let mut taken = vec![0u64; nodes];
    let mut next = vec![0usize; nodes];
    let mut colors = Vec::new();
    for (group, nodes) in groups.enumerate() {
        let nodes = || nodes.iter().map(|node| *node as usize);
        let color = match nodes().fold(0, |all, node| all | taken[node]) {
            u64::MAX => nodes().map(|node| next[node]).fold(0, usize::max),
            some => some.trailing_ones() as usize,
        };
        for node in nodes() {
            taken[node] |= 1 << color.min(63);
            next[node] = next[node].max(color + 1);
        }
        if color == colors.len() {
            colors.push(Vec::new());
        }
        colors[color].push(group);
    }
    colors
}

#[cfg(test)]
mod tests {
    use super::greedy;

    #[test]
    fn a_chain_takes_two_colours_and_a_fan_one_for_each_element() {
        let chain: Vec<_> = (0..5).map(|k| [k, k + 1]).collect();
        assert_eq!(greedy(6, chain.iter().map(|nodes| &nodes[..])), [vec![0, 2, 4], vec![1, 3]]);
        let fan: Vec<_> = (1..=100).map(|k| [0, k]).collect();
        let each_alone: Vec<_> = (0..100).map(|k| vec![k]).collect();
        assert_eq!(greedy(101, fan.iter().map(|nodes| &nodes[..])), each_alone);
    }
}
