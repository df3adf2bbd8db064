//! The near-null space of a level: the vectors, also called *candidates*, that the next coarser
//! level must represent exactly.

use granum::prelude::*;

use crate::share::{Columns, Share};
use crate::{Error, Field, Partition};

pub(super) enum Candidates<T, M> {
    /// One unknown for each node, and one vector. `None` means the vector of all ones.
    Scalar(Option<ConstView<T, 1, M>>),
    /// `size` unknowns for each node. Each column of `vectors` is one vector.
    Blocks { size: usize, vectors: ConstView<T, 2, M> },
}

impl<T: Field, M: MemorySpace> Candidates<T, M> {
    /// Returns the near-null space of the finest level. It consists of the `given` vectors divided
    /// by `unit`, their largest magnitude, or else of one constant vector for each of a node's
    /// `size` unknowns.
    pub(super) fn finest<E: ExecutionSpace<Memory = M>>(
        exec: &E,
        a: &Share<T, M>,
        size: usize,
        given: Option<&ConstView<T, 2, M>>,
        unit: f64,
    ) -> Result<Self, Error> {
        let rows = a.matrix.rows();
        if !rows.is_multiple_of(size) {
            let expected = format!("a divisor of the matrix's {rows} rows in this process");
            return Err(Error::parameter("the block size", &expected, size));
        }
        if given.is_none() && size == 1 {
            return Ok(Self::Scalar(None));
        }
        let [length, count] = given.map_or([rows, size], ConstView::extents);
        if length != rows || count == 0 {
            let expected = format!("{rows} rows by at least 1 vector");
            return Err(Error::parameter("the near-null space", &expected, [length, count]));
        }
        if unit == 0.0 && a.columns.partition.total_rows() > 0 {
            return Err(Error::parameter(
                "the near-null space",
                "of vectors that are not all zero",
                unit,
            ));
        }
        let vectors = finest_vectors(exec, a, count, given, unit.cast())?;
        Ok(match (size, count) {
            (1, 1) => Self::Scalar(Some(vectors.subview((.., 0))?.into())),
            _ => Self::Blocks { size, vectors: vectors.into() },
        })
    }

    /// The number of vectors, which is also the number of coarse unknowns of each aggregate.
    pub(super) fn count(&self) -> usize {
        match self {
            Self::Scalar(_) => 1,
            Self::Blocks { vectors, .. } => vectors.extent(1),
        }
    }
}

/// Returns the largest magnitude in the user's vectors over all ranks, or 1 if the user gave no
/// vectors.
pub(super) fn largest_element<E: ExecutionSpace, T: Field>(
    exec: &E,
    partition: &Partition,
    given: Option<&ConstView<T, 2, E::Memory>>,
) -> Result<f64, Error> {
    let Some(given) = given else { return Ok(1.0) };
    // A non-finite element counts as 1 here, so that `finest_vectors` can report it with its row.
    let size = kernel!(|[row, k]| if given[[row, k]].has_finite_parts() {
        given[[row, k]].magnitude()
    } else {
        T::Real::ONE
    });
    let all = MdRange::new(given.extents().map(|extent| 0..extent));
    partition.max(exec.parallel_reduce("largest element", all, Max, size)?.cast::<f64>().max(0.0))
}

/// Builds the vectors of the finest level. They are set to zero in any row that is coupled to no
/// other row, because the error is zero in such a row (a Dirichlet row).
fn finest_vectors<E: ExecutionSpace, T: Field>(
    exec: &E,
    a: &Share<T, E::Memory>,
    count: usize,
    given: Option<&ConstView<T, 2, E::Memory>>,
    unit: T::Real,
) -> Result<View<T, 2, E::Memory>, Error> {
    let indices = a.matrix.pattern().indices();
    let values = a.matrix.values();
    let first = a.columns.own().start;
    let mut vectors = exec.new_view::<T, 2>("near-null space", [indices.rows(), count])?;
    let is_given = given.is_some();
    if let Some(given) = given {
        exec.deep_copy(&mut vectors, given)?;
    }
    let prepare = kernel!(|row| {
        let is_coupled = indices
            .row(row)
            .into_iter()
            .any(|k| indices.column(k) != first + row && !values[k].vanishes());
        let mut is_finite = true;
        for k in 0..count {
            is_finite &= vectors[[row, k]].has_finite_parts();
            if !is_coupled {
                vectors[[row, k]] = T::zero();
            } else if is_given {
                vectors[[row, k]] = vectors[[row, k]].divided_by(unit);
            } else if row % count == k {
                vectors[[row, k]] = T::one();
            }
        }
        if is_finite { usize::MAX } else { row }
    });
    let bad = exec.parallel_reduce("near-null space", 0..indices.rows(), Min, prepare)?;
    if bad < indices.rows() {
        let row = a.columns.partition.own_rows().start + bad;
        let found = format_args!("infinite or NaN in row {row}, counted from 0");
        return Err(Error::parameter("the near-null space", "finite", found));
    }
    Ok(vectors)
}

/// The single near-null vector of a scalar problem, including its ghost entries, in a form that a
/// kernel can capture.
#[derive(Capture)]
pub(super) struct ScalarVector<T: Field, M: MemorySpace> {
    /// The elements, or an empty View if all elements are 1.
    #[view]
    values: ConstView<T, 1, M>,
}

impl<T: Field, M: MemorySpace> ScalarVector<T, M> {
    pub(super) fn extended(
        exec: &impl ExecutionSpace<Memory = M>,
        columns: &Columns,
        vector: Option<&ConstView<T, 1, M>>,
    ) -> Result<Self, Error> {
        let values = match vector {
            Some(vector) => columns.extend(exec, vector)?,
            None => exec.new_view("ones", 0)?.into(),
        };
        Ok(Self { values })
    }
}

#[device]
impl<T: Field, M: MemorySpace> ScalarVectorInKernel<'_, T, M> {
    pub(super) fn at(&self, index: usize) -> T {
        if self.values.is_empty() { T::one() } else { self.values[index] }
    }

    /// Returns the element at `index` divided by the element at `base`, or zero if the divisor is
    /// zero.
    pub(super) fn ratio(&self, index: usize, base: usize) -> T {
        if self.values.is_empty() {
            T::one()
        } else if self.values[base].vanishes() {
            T::zero()
        } else {
            self.values[index].over(self.values[base])
        }
    }
}

/// Returns the rigid-body modes (translations and rotations) of a set of nodes. They are the
/// near-null space of elasticity.
///
/// `coordinates` has one row for each node, and 2 or 3 columns. The result has one row for each
/// displacement component of each node, and 3 or 6 columns. With MPI, each rank passes its own
/// nodes. The rotations are about the origin, so if the body is far from the origin, subtract its
/// centre from the coordinates first.
///
/// # Errors
///
/// - [`Error::InvalidParameter`] unless `coordinates` has 2 or 3 columns.
/// - [`Error::Granum`] if an allocation, a copy or a kernel fails.
pub fn rigid_body_modes<E: ExecutionSpace, T: Field>(
    exec: &E,
    coordinates: &ConstView<T, 2, E::Memory>,
) -> Result<View<T, 2, E::Memory>, Error> {
    let [nodes, dimensions] = coordinates.extents();
    let rotations = match dimensions {
        2 => 1,
        3 => 3,
        _ => return Err(Error::parameter("the number of coordinates", "2 or 3", dimensions)),
    };
    let rows = nodes * dimensions;
    let mut modes = exec.new_view::<T, 2>("rigid-body modes", [rows, dimensions + rotations])?;
    let fill_row = kernel!(|row| {
        let node = row / dimensions;
        let axis = row % dimensions;
        modes[[row, axis]] = T::one();
        // Rotation `k` turns axis `k` towards the next axis.
        for k in 0..rotations {
            let next = (k + 1) % dimensions;
            if axis == k {
                modes[[row, dimensions + k]] = -coordinates[[node, next]];
            } else if axis == next {
                modes[[row, dimensions + k]] = coordinates[[node, k]];
            }
        }
    });
    exec.parallel_for("rigid-body modes", 0..rows, fill_row)?;
    Ok(modes)
}
