//! Tests random loop nests with computed indices, which the build script generates from a fixed
//! seed.
//!
//! Each kernel runs with several sizes in turn. Code that was optimised for one launch therefore
//! encounters launches in which the bounds checks that it removed would fail.

use std::ops::{Index, IndexMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use granum::prelude::*;

use crate::harness::Case;
use crate::support::failure;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        random_loops_over_a_range_agree,
        random_loops_over_a_plane_agree,
        random_loops_over_a_cube_agree,
    ]
}

#[allow(unused, clippy::all, reason = "it is random")]
mod generated {
    use super::*;

    include!(concat!(env!("OUT_DIR"), "/loops.rs"));
}

const STEPS: [i32; 12] = [0, 1, -1, 2, -2, 1, 0, -1, 2, 0, -2, 1];

type Words<const R: usize, E> = View<u64, R, <E as ExecutionSpace>::Memory>;
type Inputs<E> = (Words<1, E>, Words<2, E>, Words<3, E>);
type PlainInputs = (Array<1>, Array<2>, Array<3>);

fn random_loops_over_a_range_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    compare(exec, 1, generated::launch_1, generated::plain_1)
}

fn random_loops_over_a_plane_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    compare(exec, 2, generated::launch_2, generated::plain_2)
}

fn random_loops_over_a_cube_agree<E: ExecutionSpace>(exec: &E) -> Result<()> {
    compare(exec, 3, generated::launch_3, generated::plain_3)
}

/// Returns, for each launch, the size `n`, the `shift` and the six extents of the three inputs.
fn launches() -> Vec<(usize, usize, [usize; 6])> {
    let mut launches = vec![(5, 1, [7; 6]), (7, 2, [9; 6]), (4, 0, [20; 6])];
    for dimension in 0..6 {
        for extent in [6, 4] {
            let mut extents = [7; 6];
            extents[dimension] = extent;
            launches.push((5, 2, extents));
        }
    }
    launches.extend([(5, 3, [7; 6]), (5, 1 << 32, [7; 6]), (6, 2, [8; 6])]);
    launches
}

/// Compares a kernel with its plain Rust form in every launch. The policy has `rank` dimensions,
/// and the output View has `R`.
fn compare<E: ExecutionSpace, const R: usize>(
    exec: &E,
    rank: u32,
    launch: impl Fn(&E, &Inputs<E>, &mut Words<R, E>, usize, usize) -> Result<()>,
    plain: impl Fn([usize; R], &PlainInputs, &mut Array<R>, usize, usize),
) -> Result<()> {
    let mut failures = 0;
    for (n, shift, extents @ [a, b, c, d, e, f]) in launches() {
        let context = format!("{}/loops.rs with {n}, {shift} and {extents:?}", env!("OUT_DIR"));
        let arrays =
            (Array::new("line", [a]), Array::new("plane", [b, c]), Array::new("cube", [d, e, f]));
        let mut expected = Array::new("out", [n; R]);
        let inputs = (arrays.0.view(exec)?, arrays.1.view(exec)?, arrays.2.view(exec)?);
        let mut out = expected.view(exec)?;
        let launched = launch(exec, &inputs, &mut out, n, shift);

        let mut misses = Vec::new();
        for number in 0..n.pow(rank) {
            let item = std::array::from_fn(|component| number / n.pow(component as u32) % n);
            let run = AssertUnwindSafe(|| plain(item, &arrays, &mut expected, n, shift));
            if let Err(payload) = catch_unwind(run) {
                misses.push(*payload.downcast::<Miss>().expect("only an index fails"));
            }
        }
        if misses.is_empty() {
            launched?;
            assert_eq!(out.to_vec()?, expected.elements, "{context}");
            continue;
        }
        failures += 1;
        // The launch reports the error of whichever work item fails first.
        match failure(exec, launched) {
            Error::OutOfBounds { view, dimension, index, extent, .. } => {
                let miss = Miss { view, dimension: dimension.unwrap_or(0).into(), index, extent };
                assert!(misses.contains(&miss), "{miss:?} is none of {misses:?}: {context}");
            }
            other => panic!("{other}: {context}"),
        }
    }
    assert!((4..=launches().len() - 4).contains(&failures), "{failures} launches failed");
    Ok(())
}

/// The replacement for a View in the plain Rust programs. An out-of-bounds index unwinds with a
/// [`Miss`].
struct Array<const R: usize> {
    label: &'static str,
    extents: [usize; R],
    elements: Vec<u64>,
}

#[derive(Debug, PartialEq)]
struct Miss {
    view: String,
    dimension: usize,
    index: i128,
    extent: usize,
}

impl<const R: usize> Array<R> {
    fn new(label: &'static str, extents: [usize; R]) -> Self {
        let element = |position: usize| ((position + R).pow(2) * 7 % 101) as u64;
        Self { label, extents, elements: (0..extents.iter().product()).map(element).collect() }
    }

    fn view<E: ExecutionSpace>(&self, exec: &E) -> Result<Words<R, E>> {
        let builder = View::builder(self.label, self.extents).layout(Layout::Right);
        builder.on(exec).copied_from(&self.elements)
    }

    #[allow(dead_code, reason = "the programs of some seeds ask for no extent")]
    fn extent(&self, dimension: usize) -> usize {
        self.extents[dimension]
    }

    fn position(&self, indices: [usize; R]) -> usize {
        let mut position = 0;
        for (dimension, (index, extent)) in indices.into_iter().zip(self.extents).enumerate() {
            if index >= extent {
                let view = self.label.to_owned();
                resume_unwind(Box::new(Miss { view, dimension, index: index as i128, extent }));
            }
            position = position * extent + index;
        }
        position
    }
}

impl Index<usize> for Array<1> {
    type Output = u64;

    fn index(&self, index: usize) -> &u64 {
        &self[[index]]
    }
}

impl<const R: usize> Index<[usize; R]> for Array<R> {
    type Output = u64;

    fn index(&self, indices: [usize; R]) -> &u64 {
        &self.elements[self.position(indices)]
    }
}

impl<const R: usize> IndexMut<[usize; R]> for Array<R> {
    fn index_mut(&mut self, indices: [usize; R]) -> &mut u64 {
        let position = self.position(indices);
        &mut self.elements[position]
    }
}
