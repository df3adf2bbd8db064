//! Tests `PartialOrd`, `Ord`, `Index` and `From` on user-defined types.

use std::cmp::Ordering;
use std::ops::{Index, IndexMut};

use bytemuck::{Pod, Zeroable};
use granum::Complex;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: orders_are_the_hosts, own_types_are_indexed_and_converted]
}

/// A number that is compared by its quotient by ten, in descending order.
#[derive(Clone, Copy, Eq, Value)]
struct Coarse(u32);

#[device]
impl PartialEq for Coarse {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other) == Ordering::Equal
    }
}

#[device]
impl PartialOrd for Coarse {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[device]
impl Ord for Coarse {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0 / 10).cmp(&(other.0 / 10)).reverse()
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Value)]
enum Level {
    High = 5,
    Low = -1,
    Middle,
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd, Value)]
struct Entry {
    level: Level,
    key: Coarse,
    weights: [f32; 2],
}

#[device]
fn entry(number: usize) -> Entry {
    let level = [Level::High, Level::Low, Level::Middle][number % 3];
    Entry {
        level,
        key: Coarse(4 * (number as u32 % 4)),
        weights: [[0.0, 1.0, f32::NAN][number / 3 % 3], 0.0],
    }
}

macro_rules! comparisons {
    ($($attribute:meta)?, $name:ident) => {
        $(#[$attribute])?
        fn $name(number: usize) -> [i8; 9] {
            let [a, b] = [entry(number / 18), entry(number % 18)];
            let [near, far] = [&a, &b];
            let pairs = (a.weights[0], Some(a.key)) <= (b.weights[0], Some(b.key));
            let tests = [a < b, a <= b, near > far, a >= b, near == far, pairs];
            let order = a.partial_cmp(&b).map_or(9, |order| order as i8);
            let by_keys = a.level.cmp(&b.level).then_with(|| Coarse(7 * number as u32 % 30).cmp(&b.key));
            let bits = tests.map(|test| test as i8);
            [bits[0], bits[1], bits[2], bits[3], bits[4], bits[5], order, by_keys as i8, a.weights[0].total_cmp(&-b.weights[0].min(1.0)) as i8]
        }
    };
}

comparisons!(device, compared);
comparisons!(, plainly_compared);

fn orders_are_the_hosts<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let found = tabulate!(exec, 18 * 18, |i| compared(i));
    assert_eq!(found, (0..18 * 18).map(plainly_compared).collect::<Vec<_>>());
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Value)]
#[repr(C)]
struct Point {
    x: Complex<f64>,
    rest: [Complex<f64>; 2],
}

#[derive(Clone, Copy, Value)]
enum Axis {
    X,
    Z,
}

#[device]
impl Index<usize> for Point {
    type Output = Complex<f64>;

    fn index(&self, axis: usize) -> &Self::Output {
        match axis {
            0 => &self.x,
            1 | 2 => &self.rest[axis - 1],
            _ => panic!("a point has no axis {axis}"),
        }
    }
}

#[device]
impl IndexMut<usize> for Point {
    fn index_mut(&mut self, axis: usize) -> &mut Self::Output {
        if axis == 0 {
            return &mut self.x;
        }
        &mut self.rest[axis - 1]
    }
}

#[device]
impl Index<Axis> for Point {
    type Output = f64;

    fn index(&self, axis: Axis) -> &f64 {
        if let Axis::X = axis { &self.x.re } else { &self.rest[1].re }
    }
}

#[device]
impl From<[f64; 3]> for Point {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self { x: x.into(), rest: [Complex::from(y), z.into()] }
    }
}

#[device]
impl From<Point> for f64 {
    fn from(point: Point) -> f64 {
        point[Axis::X] + 100.0 * point[Axis::Z]
    }
}

fn own_types_are_indexed_and_converted<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut points = exec.new_view::<Point, 1>("points", 3)?;
    let mut sums = exec.new_view::<f64, 1>("sums", 3)?;
    let mut launch = |last: usize| {
        let change = kernel!(|i| {
            let mut point = Point::from([1.0, 2.0, 3.0]);
            point[i] *= 10.0;
            for axis in 0..2 {
                point[axis].im = point[axis].norm_sqr();
            }
            points[i] = point;
            points[i][2] += point[0];
            points[i][i].im = -points[i][last].re;
            let sum: f64 = points[i].into();
            sums[i] = sum + f64::from(point);
        });
        exec.parallel_for("points", 0..3usize, change)
    };
    let error = failure(exec, launch(3));
    assert_eq!(message::<E>(&error), r#"kernel "points" panicked: a point has no axis 3"#);
    launch(1)?;
    let point = |[x, y, z]: [(f64, f64); 3]| {
        let [x, y, z] = [x, y, z].map(|(re, im)| Complex::new(re, im));
        Point { x, rest: [y, z] }
    };
    let expected = [
        [(10.0, -2.0), (2.0, 4.0), (13.0, 100.0)],
        [(1.0, 1.0), (20.0, -20.0), (4.0, 1.0)],
        [(1.0, 1.0), (2.0, 4.0), (31.0, -2.0)],
    ];
    assert_eq!(points.to_vec()?, expected.map(point));
    assert_eq!(sums.to_vec()?, [1620.0, 702.0, 6102.0]);
    Ok(())
}
