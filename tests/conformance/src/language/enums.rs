//! Tests enums whose variants have fields.

use granum::prelude::*;

use self::Shape::{Circle, Rectangle};
use crate::harness::Case;
use crate::support::tabulate;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: variants_are_captured_made_matched_and_changed, an_enum_is_reduced, a_guard_is_tried_for_each_alternative]
}

#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Value)]
enum Shape<T> {
    Point,
    Circle(T),
    Rectangle { sides: [T; 2] },
    Ring(T, Option<T>),
}

#[device]
impl<T: Real> Shape<T> {
    fn of(kind: usize, size: T) -> Self {
        match kind % 5 {
            0 => Self::Point,
            1 => Circle(size),
            2 => Rectangle { sides: [size, size + T::ONE] },
            3 => Shape::Ring(size, None),
            _ => Self::Ring(size, Some(T::ONE)),
        }
    }

    fn area(&self) -> T {
        match self {
            Self::Point => T::ZERO,
            Circle(radius) | Self::Ring(radius, None) => *radius * *radius,
            Self::Rectangle { sides: [a, b] } => *a * *b,
            Self::Ring(outer, Some(inner)) => *outer * *outer - *inner * *inner,
        }
    }

    fn grow(&mut self) {
        match self {
            Circle(size) | Self::Ring(size, _) | Rectangle { sides: [_, size] } => *size += T::ONE,
            Self::Point => *self = Circle(T::ONE),
        }
    }
}

fn variants_are_captured_made_matched_and_changed<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for other in [Shape::Point, Circle(3.0), Shape::Ring(3.0, Some(0.5)), Circle(f64::NAN)] {
        let results = tabulate!(exec, 5, |i| {
            let mut shape = Shape::of(i, 2.0);
            let before = shape.area();
            shape.grow();
            let inner = if let Shape::Ring(_, Some(inner)) = other { inner } else { -1.0 };
            let tests =
                [shape == other, shape < other, shape >= other, matches!(shape, Circle(..))];
            [
                before,
                shape.area(),
                inner,
                tests.iter().fold(0.0, |bits, &bit| 2.0 * bits + f64::from(bit)),
            ]
        });
        let grown = [
            (0.0, Circle(1.0), 1.0),
            (4.0, Circle(3.0), 9.0),
            (6.0, Rectangle { sides: [2.0, 4.0] }, 8.0),
            (4.0, Shape::Ring(3.0, None), 9.0),
            (3.0, Shape::Ring(3.0, Some(1.0)), 8.0),
        ];
        let expected = grown.map(|(before, shape, after)| {
            let tests =
                [shape == other, shape < other, shape >= other, matches!(shape, Circle(..))];
            let bits = tests.iter().fold(0.0, |bits, &bit| 2.0 * bits + f64::from(bit));
            [before, after, if matches!(other, Shape::Ring(..)) { 0.5 } else { -1.0 }, bits]
        });
        assert_eq!(results, expected, "beside {other:?}");
    }
    Ok(())
}

fn an_enum_is_reduced<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let largest = |count: usize| {
        let shape = kernel!(|i| Shape::of(i, (i % 1000) as f32));
        exec.parallel_reduce("largest", 0..count, granum::math::MaxByOrd, shape)
    };
    assert_eq!(largest(0)?, None);
    assert_eq!(largest(3)?, Some(Rectangle { sides: [2.0, 3.0] }));
    assert_eq!(largest(2500)?, Some(Shape::Ring(999.0, Some(1.0))));
    Ok(())
}

fn a_guard_is_tried_for_each_alternative<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let results = tabulate!(exec, 4, |i| {
        let mut tries = 0;
        let picked = match (Circle(i), Some(3 - i)) {
            (Circle(size), _) | (_, Some(size)) if size > 1 => size,
            _ => 9,
        };
        match (i, i) {
            (0..2, _) | (_, 1..3)
                if {
                    tries += 1;
                    false
                } => {}
            _ => tries += 10,
        }
        [picked, tries]
    });
    assert_eq!(results, [[3, 11], [2, 12], [2, 11], [3, 10]]);
    Ok(())
}
