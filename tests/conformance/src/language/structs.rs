//! Tests structs and tuples, with their methods, traits and operators.

use bytemuck::{Pod, Zeroable};
use granum::prelude::*;
use granum_kernel_library::{Harmonic, Potential, Vector};

use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        nested_structs_are_elements,
        items_write_different_fields_of_one_shared_element,
        structs_and_tuples_are_built_copied_and_taken_apart,
        methods_take_their_receiver_in_every_way,
        operators_and_traits_come_from_another_crate,
    ]
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Value, Zeroable)]
#[repr(C)]
struct Tag {
    kind: u8,
    charge: i8,
    group: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Value, Zeroable)]
#[repr(C)]
struct Particle {
    position: [f64; 3],
    tag: Tag,
    mass: f32,
}

fn nested_structs_are_elements<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let particle = |position, kind, charge, group, mass| Particle {
        position,
        tag: Tag { kind, charge, group },
        mass,
    };
    let before =
        [particle([1.0, 2.0, 3.0], 2, -1, 7, 0.5), particle([4.0, 5.0, 6.0], 0, 3, 9, 2.0)];
    let (old, mut new) = (exec.view_from_slice("old", &before)?, exec.new_view("new", 2)?);
    let kick = particle([10.0, 20.0, 30.0], 0, 0, 1000, 4.0);
    exec.parallel_for(
        "kick",
        0..2,
        kernel!(|i| {
            new[i] = Particle { mass: old[i].mass * kick.mass, ..old[1 - i] };
            let axis = old[i].tag.kind as usize;
            new[i].position[axis] += kick.position[axis];
            new[i].tag.charge = -old[i].tag.charge;
            new[i].tag.group += kick.tag.group;
        }),
    )?;
    let after =
        [particle([4.0, 5.0, 36.0], 0, 1, 1009, 2.0), particle([11.0, 2.0, 3.0], 2, -3, 1007, 8.0)];
    assert_eq!(new.to_vec()?, after);
    Ok(())
}

fn items_write_different_fields_of_one_shared_element<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let count = 3000;
    let mut tags = exec.new_view::<Tag, 1>("tags", count)?;
    let shared = tags.shared();
    exec.parallel_for(
        "fields",
        0..3 * count,
        kernel!(|i| match i / count {
            0 => shared[i % count].kind = 1,
            1 => shared[i % count].charge -= 2,
            _ => shared[i % count].group = 3,
        }),
    )?;
    assert_eq!(tags.to_vec()?, vec![Tag { kind: 1, charge: -2, group: 3 }; count]);
    Ok(())
}

fn structs_and_tuples_are_built_copied_and_taken_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[derive(Clone, Copy, Value)]
    struct Metres(i64);

    #[derive(Clone, Copy, Value)]
    struct Unit;

    #[derive(Clone, Copy, Value)]
    struct Span<T> {
        ends: (T, T),
        open: bool,
        unit: Unit,
    }

    #[device]
    fn ordered((a, b): (i64, i64)) -> (i64, i64, bool) {
        if a <= b { (a, b, false) } else { (b, a, true) }
    }

    let (open, given) = (true, (3i64, Metres(40)));
    let results = tabulate!(exec, 2, |i| {
        let (low, high, swapped) = ordered((given.0, 5 * i as i64));
        let mut span = Span { ends: (Metres(low), Metres(high)), open, unit: Unit };
        let copy = span;
        span.ends.1.0 += given.1.0;
        span.open ^= swapped;
        let Span { ends: (Metres(first), last), open: still_open, unit: _ } = span;
        let (mut a, mut b, ..) = (first, last.0, 0);
        (a, b) = (b, a + b);
        (_, span.ends.0) = (0, Metres(b));
        [a, span.ends.0.0, copy.ends.1.0, still_open.into(), ((low, high) == (3, 5)).into()]
    });
    let expected: [[i64; 5]; 2] = [[43, 43, 3, 0, 0], [45, 48, 5, 1, 1]];
    assert_eq!(results, expected);
    Ok(())
}

#[derive(Clone, Copy, Value)]
struct Counter {
    count: u32,
    step: u32,
}

#[device]
impl Default for Counter {
    fn default() -> Self {
        Self::by(Self::STEP)
    }
}

#[device]
impl Counter {
    const STEP: u32 = 10;

    fn by(step: u32) -> Self {
        Self { count: u32::default(), step }
    }

    fn advance(&mut self) -> u32 {
        let Self { count, step } = self;
        *count += *step;
        *count
    }

    fn next(&self) -> u32 {
        let Self { count, step } = self;
        count + step
    }

    fn plus(mut self, amount: u32) -> Self {
        self.count += amount;
        self
    }

    fn times<const N: u32>(&mut self) -> &mut Self {
        self.count *= N;
        self
    }
}

fn methods_take_their_receiver_in_every_way<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn twice(counter: &mut Counter) -> u32 {
        counter.advance() + counter.advance() + peek(counter)
    }

    #[device]
    fn peek(counter: &Counter) -> u32 {
        counter.count
    }

    let captured = Counter::by(7);
    let results = tabulate!(exec, 1, |i| {
        let mut counter = Counter::default();
        let sum = twice(&mut counter);
        // The receiver is copied before the argument's evaluation changes `counter`.
        let before = counter.plus(counter.advance());
        counter.times::<2>().times::<3>();
        let mut several = [counter, captured];
        Counter::advance(&mut several[i + 1]);
        [sum, before.count, counter.next(), Counter::next(&several[1]), captured.next()]
    });
    assert_eq!(results, [[50, 50, 190, 14, 7]]);
    Ok(())
}

fn operators_and_traits_come_from_another_crate<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[derive(Clone, Copy, Value)]
    struct Linear;

    #[device]
    impl Potential<f64> for Linear {
        const RANGE: f64 = 1.0;

        fn energy(&self, distance: f64) -> f64 {
            3.0 * distance
        }

        fn truncated(&self, distance: f64) -> f64 {
            self.energy(distance.min(Self::RANGE))
        }
    }

    #[device]
    fn both(first: impl Potential<f64>, second: &impl Potential<f64>, distance: f64) -> f64 {
        first.truncated(distance) + second.truncated(distance)
    }

    let points = exec.view_from_slice("points", &[Vector([1.0, 2.0]), Vector([-3.0, 4.0])])?;
    let spring = Harmonic { stiffness: 4.0 };
    let results = tabulate!(exec, 2, |i| {
        let mut sum = -points[i] + points[1] * 2.0;
        sum += Vector::splat(0.5);
        let long = Vector::<f64, 5>::splat(2.0);
        let same = f64::from(points[i] == points[0]) + 2.0 * f64::from(sum != points[0]);
        [sum.0[0], sum.0[1], points[i].dot(&points[1]), long.dot(&long), same, {
            both(spring, &Linear, 2.0 + 2.0 * i as f64)
        }]
    });
    assert_eq!(results, [[-6.5, 6.5, 5.0, 20.0, 3.0, 11.0], [-2.5, 4.5, 25.0, 20.0, 2.0, 3.0]]);
    Ok(())
}
