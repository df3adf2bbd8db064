//! Model problems for multigrid, on grids with zero boundary values around them.

use granum_solvers::{HostCsr, Triplets};

/// The matrix with `weight(point, offset)` for each point and each of its 27 offsets. Zeros and
/// points outside the grid are left out. The first coordinate varies fastest.
pub(crate) fn stencil(grid: [usize; 3], weight: impl Fn([isize; 3], [isize; 3]) -> f64) -> HostCsr {
    let [nx, ny, nz] = grid.map(|extent| extent as isize);
    let rows = grid.iter().product();
    let mut matrix = Triplets::new(rows, rows).unwrap().to_csr().unwrap();
    for row in 0..rows as isize {
        let point = [row % nx, row / nx % ny, row / (nx * ny)];
        for offset in (0..27).map(|k| [k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1]) {
            let [x, y, z] = [0, 1, 2].map(|axis| point[axis] + offset[axis]);
            let is_inside = (0..nx).contains(&x) && (0..ny).contains(&y) && (0..nz).contains(&z);
            let value = if is_inside { weight(point, offset) } else { 0.0 };
            if value != 0.0 {
                matrix.column_indices.push((x + nx * (y + ny * z)) as u32);
                matrix.values.push(value);
            }
        }
        matrix.row_starts[row as usize + 1] = matrix.values.len() as u32;
    }
    matrix
}

/// Returns a seven-point finite-volume diffusion matrix. The coefficient of a face is the harmonic
/// mean of the coefficients of its two cells, multiplied by the factor of its axis.
pub(crate) fn diffusion(
    side: usize,
    axes: [f64; 3],
    coefficient: impl Fn([usize; 3]) -> f64,
) -> HostCsr {
    let at = |point: [isize; 3]| coefficient(point.map(|x| x.clamp(0, side as isize - 1) as usize));
    let face = |point: [isize; 3], axis: usize, step: isize| {
        let mut other = point;
        other[axis] += step;
        axes[axis] * 2.0 / (1.0 / at(point) + 1.0 / at(other))
    };
    stencil([side; 3], |point, offset| match offset.iter().position(|step| *step != 0) {
        None => (0..3).map(|axis| face(point, axis, -1) + face(point, axis, 1)).sum(),
        Some(axis) if offset[axis + 1..].iter().all(|step| *step == 0) => {
            -face(point, axis, offset[axis])
        }
        Some(_) => 0.0,
    })
}

/// Returns a diffusion matrix on cubes of `width`³ cells. A random third of the cubes has a
/// coefficient of 1e6, and the rest have 1.
pub(crate) fn jumps(side: usize, width: usize) -> HostCsr {
    diffusion(side, [1.0; 3], |[x, y, z]| {
        let cube = x / width + side * (y / width + side * (z / width));
        if hash(cube).is_multiple_of(3) { 1e6 } else { 1.0 }
    })
}

/// Diffusion that is 1000 times as strong along `direction` as across it, by bilinear elements if
/// the grid is one point thick, and else by trilinear ones.
pub(crate) fn rotated(grid: [usize; 3], direction: [f64; 3]) -> HostCsr {
    let dimensions = if grid[2] == 1 { 2 } else { 3 };
    let square: f64 = direction.iter().map(|x| x * x).sum();
    let tensor =
        |a: usize, b: usize| 999.0 * direction[a] * direction[b] / square + f64::from(a == b);
    // The 1-D integrals of the product of two hat functions, of which neither, one or both are
    // differentiated.
    let integral = |of_row: bool, of_column: bool, step: isize| match (of_row, of_column) {
        (false, false) => [4.0, 1.0][step.unsigned_abs()] / 6.0,
        (true, true) => [2.0, -1.0][step.unsigned_abs()],
        (true, false) => -0.5 * step as f64,
        (false, true) => 0.5 * step as f64,
    };
    stencil(grid, |_, offset| {
        let term = |(a, b)| {
            let along = |axis| integral(axis == a, axis == b, offset[axis]);
            tensor(a, b) * (0..dimensions).map(along).product::<f64>()
        };
        (0..dimensions).flat_map(|a| (0..dimensions).map(move |b| (a, b))).map(term).sum()
    })
}

/// Returns rotated anisotropic diffusion in a plane at an angle of `degrees`, discretized by
/// central differences.
pub(crate) fn rotated_differences(side: usize, degrees: f64) -> HostCsr {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    let [xx, yy, xy] =
        [1.0 + 999.0 * cosine * cosine, 1.0 + 999.0 * sine * sine, 999.0 * sine * cosine];
    stencil([side, side, 1], |_, [x, y, _]| match (x, y) {
        (0, 0) => 2.0 * (xx + yy),
        (_, 0) => -xx,
        (0, _) => -yy,
        _ => -0.5 * xy * (x * y) as f64,
    })
}

/// A right-hand side with values from 0 to 1 that look random.
pub(crate) fn noise(rows: usize) -> Vec<f64> {
    (0..rows).map(|row| f64::from(hash(row)) / f64::from(u32::MAX)).collect()
}

pub(crate) fn hash(index: usize) -> u32 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ (mixed >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}
