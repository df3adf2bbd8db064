//! Builds the sparsity pattern of a finite-element matrix from the connectivity of the mesh.

use granum::prelude::*;

use super::Indices;
use crate::csr::validate;
use crate::product::{Factors, Plan};
use crate::{Error, SparsityPattern};

impl<M: MemorySpace> SparsityPattern<M> {
    /// Creates the pattern of a finite-element matrix on a mesh of `nodes` nodes. All nodes of an
    /// element are coupled to each other, and every node is coupled to itself.
    ///
    /// Row `e` of `elements` lists the nodes of element `e`. An element with fewer nodes may repeat
    /// a node to fill its row. Node `n` has `block_size` consecutive unknowns, starting at
    /// `n * block_size`. The pattern also records the positions of each element's entries, so that
    /// assembly need not search for them.
    ///
    /// # Errors
    ///
    /// - [`Error::InvalidParameter`] if `block_size` is zero.
    /// - [`Error::NodeOutOfRange`] if an element lists a node that is not less than `nodes`.
    /// - [`Error::MatrixTooLarge`] if the number of unknowns exceeds [`u32::MAX`].
    /// - [`Error::TooManyEntries`] if the pattern or the connectivity has more than [`u32::MAX`]
    ///   entries.
    /// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
    pub fn from_elements(
        exec: &impl ExecutionSpace<Memory = M>,
        nodes: usize,
        elements: &ConstView<u32, 2, M>,
        block_size: usize,
    ) -> Result<Self, Error> {
        if block_size == 0 {
            return Err(Error::parameter("the block size", "at least 1", block_size));
        }
        let rows = nodes.saturating_mul(block_size);
        validate::shape(rows, rows)?;
        let nodes_of_elements = incidence(exec, nodes, elements)?;
        let elements_of_nodes = nodes_of_elements.transpose(exec, 0..nodes)?;
        let factors = Factors::symbolic(exec, &[elements_of_nodes, nodes_of_elements], nodes)?;
        let coupled = Plan::count(exec, &factors)?.plan.pattern(exec, &factors)?;
        let element_entries = Some(element_entries(exec, &coupled, elements, block_size)?.into());
        let pattern = if block_size == 1 { coupled } else { expand(exec, &coupled, block_size)? };
        Ok(Self { block_size, element_entries, ..pattern })
    }
}

/// Returns the element-node incidence matrix `E`, so that the pattern of `Eᵀ E` couples the nodes.
/// One extra single-node element is appended for each node, which gives every node a diagonal
/// entry.
fn incidence<E: ExecutionSpace>(
    exec: &E,
    nodes: usize,
    elements: &ConstView<u32, 2, E::Memory>,
) -> Result<Indices<E::Memory>, Error> {
    let [count, width] = elements.extents();
    let listed = elements.len();
    let count = if listed == 0 { 0 } else { count };
    validate::entry_count(listed + nodes)?;

    let mut columns = exec.new_view::<u32, 1>("nodes of elements", listed + nodes)?;
    let copy = kernel!(|k| {
        let node = if k < listed { elements[[k / width, k % width]] } else { (k - listed) as u32 };
        columns[k] = node;
        if (node as usize) < nodes { usize::MAX } else { k }
    });
    let outside = exec.parallel_reduce("list nodes", 0..listed + nodes, Min, copy)?;
    if outside < listed {
        let node = columns.subview(outside)?.value()? as usize;
        return Err(Error::NodeOutOfRange { element: outside / width, node, nodes });
    }
    let mut starts = exec.new_view::<u32, 1>("row starts", count + nodes + 1)?;
    let start =
        kernel!(|i| starts[i] = (if i < count { i * width } else { listed + i - count }) as u32);
    exec.parallel_for("element starts", 0..count + nodes + 1, start)?;
    Ok(Indices::new(starts, columns))
}

/// Replaces each entry by a dense block of `size` rows and columns.
fn expand<E: ExecutionSpace>(
    exec: &E,
    pattern: &SparsityPattern<E::Memory>,
    size: usize,
) -> Result<SparsityPattern<E::Memory>, Error> {
    let rows = pattern.rows() * size;
    let entries = pattern.entry_count() * size * size;
    let nodes = pattern.indices();
    let mut starts = exec.new_view::<u32, 1>("row starts", rows + 1)?;
    let mut columns = exec.new_view::<u32, 1>("column indices", entries)?;
    let out = columns.shared();
    let fill_row = kernel!(|row| {
        if row == rows {
            starts[row] = entries as u32;
            return;
        }
        let node = row / size;
        let before = nodes.starts[node] as usize * size + row % size * nodes.length(node) as usize;
        let mut entry = before * size;
        starts[row] = entry as u32;
        for neighbour in nodes.row(node) {
            for component in 0..size {
                out[entry] = (nodes.column(neighbour) * size + component) as u32;
                entry += 1;
            }
        }
    });
    exec.parallel_for("expand blocks", 0..rows + 1, fill_row)?;
    Ok(SparsityPattern::from_valid_views(exec, rows, starts, columns)?)
}

/// Computes where the blocks of each element will be stored, once the node `pattern` has been
/// expanded to blocks of `size`.
fn element_entries<E: ExecutionSpace>(
    exec: &E,
    pattern: &SparsityPattern<E::Memory>,
    elements: &ConstView<u32, 2, E::Memory>,
    size: usize,
) -> Result<View<u32, 3, E::Memory>, Error> {
    validate::entry_count(pattern.entry_count().saturating_mul(size).saturating_mul(size))?;
    let [count, width] = elements.extents();
    let nodes = pattern.indices();
    let mut entries = View::<u32, 3, _>::builder("entries of elements", [count, width, width + 1])
        .layout(Layout::Right)
        .on(exec)
        .zeroed()?;
    let find = kernel!(|[e, a]| {
        let node = elements[[e, a]] as usize;
        let start = nodes.starts[node] as usize;
        for b in 0..width {
            let place = nodes.lower_bound(node, elements[[e, b]] as usize) - start;
            entries[[e, a, b]] = ((start * size + place) * size) as u32;
        }
        entries[[e, a, width]] = nodes.length(node) * size as u32;
    });
    exec.parallel_for("entries of elements", MdRange::new([0..count, 0..width]), find)?;
    Ok(entries)
}
