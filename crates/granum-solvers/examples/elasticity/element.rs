//! The element stiffness matrix of a trilinear hexahedron in isotropic linear elasticity.

use granum::math::{Matrix, Vector};
use granum::prelude::*;

/// The scratch memory in which the lanes of a team compute one element after another.
#[derive(Capture)]
pub(crate) struct Hexahedron {
    /// The gradient of each shape function at each Gauss point, multiplied by the square root of
    /// the point's weight.
    #[view]
    gradients: Scratch<Vector<f64, 3>, 2>,
    #[view]
    stiffness: Scratch<f64, 2>,
}

impl Hexahedron {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self {
            gradients: Scratch::level_0("gradients", [8, 8])?,
            stiffness: Scratch::level_0("stiffness", [24, 24])?,
        })
    }

    /// Returns a policy of `count` teams, each of which has one thread with 32 lanes.
    pub(crate) fn teams(count: usize) -> TeamPolicy {
        TeamPolicy::new(count).team_size(1).vector_length(32)
    }
}

#[device]
impl<'k> HexahedronInKernel<'k> {
    /// Computes the stiffness matrix of an element. Bit `k` of a corner's number selects the
    /// corner's end of axis `k`.
    #[inline(always)]
    pub(crate) fn compute(
        &self,
        team: Team,
        nodes: Read<'_, u32, 1>,
        coordinates: Read<'_, f64, 2>,
        [young, poisson]: [f64; 2],
    ) -> Shared<'k, f64, 2> {
        team.vector_for(0..8, |point: usize| {
            let mut jacobian = Matrix::<f64, 3, 3>::zeros();
            for corner in 0..8 {
                let position =
                    Vector([0, 1, 2].map(|axis: u32| coordinates[[nodes[corner], axis]]));
                jacobian += reference_gradient(corner, point).outer(position);
            }
            let inverse = jacobian.inverse().expect("an element has no volume");
            let to_space = inverse * jacobian.determinant().abs().sqrt();
            for corner in 0..8 {
                self.gradients[[point, corner]] = to_space * reference_gradient(corner, point);
            }
        });
        let mu = young / (2.0 + 2.0 * poisson);
        let lambda = 2.0 * mu * poisson / (1.0 - 2.0 * poisson);
        team.vector_for(0..64, |pair: usize| {
            let a = pair / 8;
            let b = pair % 8;
            let mut products = Matrix::<f64, 3, 3>::zeros();
            for point in 0..8 {
                let of_a = self.gradients[[point, a]];
                let of_b = self.gradients[[point, b]];
                products += of_a.outer(of_b);
            }
            let shear = products.transpose() + Matrix::<f64, 3, 3>::identity() * products.trace();
            let block = products * lambda + shear * mu;
            for r in 0..3 {
                for c in 0..3 {
                    self.stiffness[[3 * a + r, 3 * b + c]] = block[[r, c]];
                }
            }
        });
        self.stiffness
    }
}

/// The gradient of a corner's shape function at a Gauss point of the reference cube from -1 to 1.
/// The Gauss points are numbered in the same way as the corners.
#[device]
fn reference_gradient(corner: usize, point: usize) -> Vector<f64, 3> {
    let side = |index: usize, axis: usize| if index >> axis & 1 == 1 { 1.0 } else { -1.0 };
    let hat = |axis: usize| 0.5 + 0.5 * side(corner, axis) * side(point, axis) / 3f64.sqrt();
    Vector([
        0.5 * side(corner, 0) * hat(1) * hat(2),
        0.5 * side(corner, 1) * hat(0) * hat(2),
        0.5 * side(corner, 2) * hat(0) * hat(1),
    ])
}
