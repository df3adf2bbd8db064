//! A rectangular mesh of unit cubes, and the assembly of its stiffness matrix.

use granum::prelude::*;
use granum_solvers::{AssembledMatrix, Coloring, Error, SparsityPattern};

use super::element::Hexahedron;

pub(crate) struct Mesh<E: ExecutionSpace> {
    /// The coordinates of each node. Nodes are numbered with the first coordinate varying fastest.
    pub(crate) points: Vec<[f64; 3]>,
    pub(crate) coordinates: View<f64, 2, E::Memory>,
    /// The eight nodes of each element.
    pub(crate) elements: View<u32, 2, E::Memory>,
    coloring: Coloring<E::Memory>,
    pub(crate) element: Hexahedron,
}

impl<E: ExecutionSpace> Mesh<E> {
    pub(crate) fn new(exec: &E, [nx, ny, nz]: [usize; 3]) -> Result<Self, Error> {
        let grid = |[nx, ny, nz]: [usize; 3]| {
            (0..nx * ny * nz).map(move |index| [index % nx, index / nx % ny, index / (nx * ny)])
        };
        let points: Vec<_> =
            grid([nx + 1, ny + 1, nz + 1]).map(|at| at.map(|x| x as f64)).collect();
        let corners = |[x, y, z]: [usize; 3]| {
            grid([2; 3])
                .map(move |[i, j, k]| (x + i + (nx + 1) * (y + j + (ny + 1) * (z + k))) as u32)
        };
        let nodes: Vec<_> = grid([nx, ny, nz]).flat_map(corners).collect();
        let elements =
            View::builder("elements", [nodes.len() / 8, 8]).on(exec).copied_from(&nodes)?;
        Ok(Self {
            coordinates: View::builder("coordinates", [points.len(), 3])
                .on(exec)
                .copied_from(points.as_flattened())?,
            coloring: Coloring::new(exec, points.len(), &elements)?,
            element: Hexahedron::new()?,
            elements,
            points,
        })
    }

    pub(crate) fn pattern(&self, exec: &E) -> Result<SparsityPattern<E::Memory>, Error> {
        SparsityPattern::from_elements(exec, self.points.len(), &self.elements, 3)
    }

    /// Returns the rows of the displacement components for which `is_held(point, axis)` is true.
    pub(crate) fn rows(&self, is_held: impl Fn([f64; 3], usize) -> bool) -> Vec<u32> {
        let rows = 0..3 * self.points.len();
        rows.filter(|row| is_held(self.points[row / 3], row % 3)).map(|row| row as u32).collect()
    }

    /// Assembles the matrix, given each element's Young's modulus and Poisson's ratio. A GPU is
    /// fastest with atomic additions, and a CPU is fastest with colouring.
    pub(crate) fn assemble(
        &self,
        exec: &E,
        materials: &ConstView<[f64; 2], 1, E::Memory>,
        matrix: &mut AssembledMatrix<f64, E::Memory>,
    ) -> Result<(), Error> {
        if exec.device().lanes > 1 {
            self.assemble_at_once(exec, materials, matrix)
        } else {
            self.assemble_by_color(exec, materials, matrix)
        }
    }

    pub(crate) fn assemble_at_once(
        &self,
        exec: &E,
        materials: &ConstView<[f64; 2], 1, E::Memory>,
        matrix: &mut AssembledMatrix<f64, E::Memory>,
    ) -> Result<(), Error> {
        let Self { coordinates, elements, element, .. } = self;
        matrix.zero(exec)?;
        let sums = matrix.assembler();
        let add_element = kernel!(|team| {
            let e = Team::league_rank(team);
            let stiffness = element.compute(team, elements.row(e), coordinates, materials[e]);
            sums.sum_in_lanes::<8, 3>(team, e, stiffness);
        });
        Ok(exec.parallel_for("assemble", Hexahedron::teams(materials.len()), add_element)?)
    }

    pub(crate) fn assemble_by_color(
        &self,
        exec: &E,
        materials: &ConstView<[f64; 2], 1, E::Memory>,
        matrix: &mut AssembledMatrix<f64, E::Memory>,
    ) -> Result<(), Error> {
        let Self { coordinates, elements, coloring, element, .. } = self;
        matrix.zero(exec)?;
        for color in coloring.colors() {
            let sums = matrix.exclusive_assembler();
            let add_group = kernel!(|team| {
                for e in color.elements(Team::league_rank(team)) {
                    let stiffness =
                        element.compute(team, elements.row(e), coordinates, materials[e]);
                    sums.sum_in_lanes::<8, 3>(team, e, stiffness);
                }
            });
            exec.parallel_for("assemble", Hexahedron::teams(color.groups().len()), add_group)?;
        }
        Ok(())
    }
}
