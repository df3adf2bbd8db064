//! The stiffness of a trilinear hexahedron in isotropic linear elasticity.

use granum::math::{Matrix, Vector};
use granum::prelude::*;

/// Lamé's parameters.
#[derive(Clone, Copy, Value)]
pub(crate) struct Material {
    lambda: f64,
    mu: f64,
}

#[device]
impl Material {
    pub(crate) fn new(young: f64, poisson: f64) -> Self {
        let mu = young / (2.0 + 2.0 * poisson);
        Self { lambda: 2.0 * mu * poisson / (1.0 - 2.0 * poisson), mu }
    }
}

/// Calls `emit` with each two corners and the block that couples them. The bits of a corner's
/// number say at which end of each axis it lies.
#[device]
#[inline(always)]
pub(crate) fn stiffness(
    corners: [Vector<f64, 3>; 8],
    Material { lambda, mu }: Material,
    emit: impl Fn(usize, usize, [[f64; 3]; 3]),
) {
    // The gradient of each shape function at each Gauss point, times the root of the point's weight.
    let mut gradients = [[Vector::<f64, 3>::zeros(); 8]; 8];
    for point in 0..8 {
        let mut jacobian = Matrix::<f64, 3, 3>::zeros();
        for corner in 0..8 {
            jacobian += reference_gradient(corner, point).outer(corners[corner]);
        }
        let inverse = jacobian.inverse().expect("an element has no volume");
        let to_space = inverse * jacobian.determinant().abs().sqrt();
        for corner in 0..8 {
            gradients[corner][point] = to_space * reference_gradient(corner, point);
        }
    }
    for a in 0..8 {
        for b in 0..8 {
            let mut products = Matrix::<f64, 3, 3>::zeros();
            for point in 0..8 {
                products += gradients[a][point].outer(gradients[b][point]);
            }
            let shear = products.transpose() + Matrix::<f64, 3, 3>::identity() * products.trace();
            emit(a, b, (products * lambda + shear * mu).0);
        }
    }
}

/// On the cube from -1 to 1, whose Gauss points are numbered as its corners are.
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
