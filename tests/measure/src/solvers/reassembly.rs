//! The elasticity example's reassembly beside its element kernel alone, in microseconds.

use granum::BackendId;
use granum::prelude::*;
use granum_solvers::{AssembledMatrix, Dirichlet};

use crate::Failure;
use crate::elasticity::element::{Material, stiffness};
use crate::elasticity::mesh::{Mesh, corners};
use crate::timing::row;

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<(), Failure> {
    let side = if E::BACKEND == BackendId::HOST { 32 } else { 96 };
    let mesh = Mesh::new(exec, [side; 3])?;
    let Mesh { coordinates, elements, .. } = &mesh;
    let count = elements.extent(0);
    let materials = exec.view_from_slice("materials", &vec![[1.0, 0.3]; count])?;

    // The kernel stores each element's matrix, as it would for `CsrMatrix::from_triplets`.
    let mut stored = exec.new_view::<f64, 2>("element matrices", [count, 24 * 24])?;
    row("reassembly/element_kernel", 1, || {
        let store_element = kernel!(|e| {
            let nodes: [u32; 8] = std::array::from_fn(|corner| elements[[e, corner]]);
            let [young, poisson] = materials[e];
            let matrix = stored.own(e);
            stiffness(corners(coordinates, nodes), Material::new(young, poisson), |a, b, block| {
                for r in 0..3 {
                    for c in 0..3 {
                        matrix[(a * 8 + b) * 9 + r * 3 + c] = block[r][c];
                    }
                }
            });
        });
        exec.parallel_for("element matrices", 0..count, store_element)
    })?;

    let mut matrix = AssembledMatrix::new(exec, &mesh.pattern(exec)?)?;
    let held = exec.view_from_slice("held", &mesh.rows(|point, axis| point[axis] == 0.0))?;
    let supports = Dirichlet::new(exec, matrix.pattern(), &held)?;
    let zeros = exec.new_view("zeros", held.len())?;
    let mut b = exec.new_view("b", matrix.rows())?;
    row("reassembly/whole", 1, || {
        mesh.assemble(exec, &materials, &mut matrix)?;
        supports.apply(exec, &zeros, &mut matrix, &mut b)
    })?;
    row("reassembly/colors", 1, || {
        mesh.assemble_by_color(exec, &materials, &mut matrix)?;
        supports.apply(exec, &zeros, &mut matrix, &mut b)
    })?;
    Ok(())
}
