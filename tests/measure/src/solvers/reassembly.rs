//! Times the reassembly of the elasticity example's matrix, and for comparison its element kernel
//! alone, in microseconds.

use granum::BackendId;
use granum::prelude::*;
use granum_solvers::{AssembledMatrix, Dirichlet};

use crate::Failure;
use crate::elasticity::element::Hexahedron;
use crate::elasticity::mesh::Mesh;
use crate::timing::row;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<(), Failure> {
    let side = if E::BACKEND == BackendId::HOST { 32 } else { 96 };
    let mesh = Mesh::new(exec, [side; 3])?;
    let Mesh { coordinates, elements, element, .. } = &mesh;
    let count = elements.extent(0);
    let materials = exec.view_from_slice("materials", &vec![[1.0, 0.3]; count])?;

    // The kernel stores each element's matrix, as it would for `CsrMatrix::from_triplets`.
    let stored = View::<f64, 3, E::Memory>::builder("element matrices", [count, 24, 24])
        .layout(Layout::Right);
    let mut stored = stored.on(exec).zeroed()?;
    row("reassembly/element_kernel", 1, || {
        let stored = stored.shared();
        let store_element = kernel!(|team| {
            let e = Team::league_rank(team);
            let stiffness = element.compute(team, elements.row(e), coordinates, materials[e]);
            team.vector_for(0..24 * 24, |k: usize| {
                stored[[e, k / 24, k % 24]] = stiffness[[k / 24, k % 24]];
            });
        });
        exec.parallel_for("element matrices", Hexahedron::teams(count), store_element)
    })?;

    let mut matrix = AssembledMatrix::new(exec, &mesh.pattern(exec)?)?;
    let held = exec.view_from_slice("held", &mesh.rows(|point, axis| point[axis] == 0.0))?;
    let supports = Dirichlet::new(exec, matrix.pattern(), &held)?;
    let zeros = exec.new_view("zeros", held.len())?;
    let mut b = exec.new_view("b", matrix.rows())?;
    row("reassembly/by_colour", 1, || {
        mesh.assemble_by_color(exec, &materials, &mut matrix)?;
        supports.apply(exec, &zeros, &mut matrix, &mut b)
    })?;
    row("reassembly/with_atomics", 1, || {
        mesh.assemble_at_once(exec, &materials, &mut matrix)?;
        supports.apply(exec, &zeros, &mut matrix, &mut b)
    })?;
    Ok(())
}
