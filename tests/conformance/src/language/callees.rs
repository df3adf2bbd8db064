//! Tests calls that could resolve to different functions in a kernel's native body and in its
//! tracing body. Either both bodies must call the same function, or a device must reject the
//! kernel.

use std::ops::Deref;

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, is_host, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        a_plain_inherent_function_that_hides_a_traits_is_refused,
        a_traits_method_runs_wherever_rust_chooses_it,
        a_trait_shares_names_with_generic_inherent_methods,
        whatever_hides_a_free_function_is_refused,
        a_method_that_is_found_through_deref_is_refused,
        hand_written_equality_and_conversion_of_an_enum_are_followed,
        any_function_is_accepted_as_its_own_twin,
    ]
}

/// Asserts that `$body` evaluates to `$value` on the host, as in plain Rust, and that a device
/// returns an error which contains `$cause`.
macro_rules! assert_refused {
    ($exec:expr, $body:expr, $value:expr, $cause:expr) => {
        let result = $exec.parallel_reduce("call", 0..1, Sum, kernel!(|_| $body));
        if is_host::<E>() {
            assert_eq!(result?, $value);
        } else {
            let error = failure($exec, result.map(drop)).to_string();
            assert!(error.contains($cause), "{error}");
        }
    };
}

#[derive(Clone, Copy, Value)]
struct Square {
    side: i64,
}

#[device]
trait Shape {
    fn unit() -> Self;
    fn area(&self) -> i64;
    fn width(self) -> i64;
    fn grown(&self, by: i64) -> i64;
}

#[device]
impl Shape for Square {
    fn unit() -> Self {
        Self { side: 1 }
    }

    fn area(&self) -> i64 {
        self.side * self.side
    }

    fn width(self) -> i64 {
        self.side
    }

    fn grown(&self, by: i64) -> i64 {
        self.side + by
    }
}

#[device]
impl Default for Square {
    fn default() -> Self {
        Self { side: 2 }
    }
}

impl Square {
    fn unit() -> Self {
        Self { side: -1 }
    }

    fn default() -> Self {
        Self { side: -2 }
    }

    fn area(&self) -> i64 {
        -self.side
    }

    fn width(&self) -> i64 {
        -4 * self.side
    }

    fn grown(&self, by: impl Into<i64>) -> i64 {
        -self.side - by.into()
    }
}

const SQUARE: Square = Square { side: 3 };

fn a_plain_inherent_function_that_hides_a_traits_is_refused<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    assert_refused!(exec, SQUARE.area(), -3, "`area` means the inherent method");
    assert_refused!(exec, SQUARE.grown(2i64), -5, "`grown` means the inherent method");
    assert_refused!(exec, Square::area(&SQUARE), -3, "Square::area`, which hides");
    assert_refused!(exec, Square::unit().side, -1, "Square::unit`, which hides");
    assert_refused!(exec, Square::default().side, -2, "Square::default`, which hides");
    let by_reference = "`width` means the inherent method";
    assert_refused!(exec, width_of_a_reference(&SQUARE), -12, by_reference);
    Ok(())
}

#[device]
fn width_of_a_reference(square: &Square) -> i64 {
    square.width()
}

#[device]
fn generic_area<S: Shape>(shape: S) -> i64 {
    shape.area() + S::unit().grown(10)
}

fn a_traits_method_runs_wherever_rust_chooses_it<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let results =
        tabulate!(exec, 1, |i| [generic_area(SQUARE), Shape::area(&SQUARE), SQUARE.width()]);
    assert_eq!(results, [[20, 9, 3]]);
    Ok(())
}

#[device]
impl Square {
    fn side<T: Number, const SCALE: i64>(&self) -> T {
        (self.side * SCALE).cast()
    }

    fn corner<I: Integer, T: Number>(&self, index: [I; 2]) -> T {
        index[0].cast()
    }
}

fn a_trait_shares_names_with_generic_inherent_methods<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    trait Sided {
        fn side(&self) -> i64;
        fn corner(&self, index: [u8; 2]) -> i64;
    }

    #[device]
    impl Sided for Square {
        fn side(&self) -> i64 {
            self.side::<i64, 10>()
        }

        fn corner(&self, index: [u8; 2]) -> i64 {
            i64::from(index[1])
        }
    }

    let results = tabulate!(exec, 1, |i| {
        [Sided::side(&SQUARE), Sided::corner(&SQUARE, [4, 5]), SQUARE.corner([4u8, 5])]
    });
    assert_eq!(results, [[30, 5, 4]]);
    Ok(())
}

#[device]
fn weight(x: i64) -> i64 {
    x + 1
}

fn whatever_hides_a_free_function_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    {
        let weight = |x: i64| x * 1000;
        assert_refused!(exec, weight(1), 1000, "`weight` means a closure from outside the kernel");
    }
    {
        fn weight(x: i64) -> i64 {
            -x
        }
        assert_refused!(exec, weight(weight(weight(1))), -1, "is_refused::weight`, which hides");
    }
    {
        mod cmp {
            pub(super) fn max(left: i64, _: i64) -> i64 {
                left
            }
        }
        assert_refused!(exec, cmp::max(1, 2), 1, "is_refused::cmp::max`, which hides");
    }
    {
        #[allow(non_snake_case, reason = "it hides the variant")]
        fn Some(_: i64) -> Option<i64> {
            None
        }
        assert_refused!(exec, Some(1).unwrap_or(5), 5, "is_refused::Some`, which hides");
    }
    assert_eq!(weight(1), 2);
    Ok(())
}

#[derive(Clone, Copy, Value)]
struct Tile {
    margin: i64,
    square: Square,
}

impl Deref for Tile {
    type Target = Square;

    fn deref(&self) -> &Square {
        &self.square
    }
}

fn a_method_that_is_found_through_deref_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const TILE: Tile = Tile { margin: 1, square: SQUARE };
    assert_refused!(exec, TILE.width(), 3, "through `Deref`");
    Ok(())
}

#[derive(Clone, Copy, Value)]
enum Boundary {
    Wall,
    Slip,
    Open,
}

/// `Wall` and `Slip` are equal to each other, and `Open` is not even equal to itself.
impl PartialEq for Boundary {
    fn eq(&self, other: &Self) -> bool {
        !matches!(self, Self::Open) && !matches!(other, Self::Open)
    }
}

impl From<Boundary> for f64 {
    fn from(boundary: Boundary) -> f64 {
        [0.5, 0.25, -1.0][boundary as usize]
    }
}

fn hand_written_equality_and_conversion_of_an_enum_are_followed<E: ExecutionSpace>(
    exec: &E,
) -> Result<()> {
    let all = [Boundary::Wall, Boundary::Slip, Boundary::Open];
    let results = tabulate!(exec, 3, |i| {
        let one = all[i];
        let tests = [
            one == Boundary::Wall,
            one != all[i],
            Some(one) == Some(Boundary::Slip),
            [(one, 1)] == [(Boundary::Slip, 1)],
        ];
        [tests.map(|test| f64::from(test)), [f64::from(one); 4]]
    });
    let wall = [1.0, 0.0, 1.0, 1.0];
    assert_eq!(results, [[wall, [0.5; 4]], [wall, [0.25; 4]], [[0.0, 1.0, 0.0, 0.0], [-1.0; 4]]]);
    Ok(())
}

#[device]
fn zeros<T: Number, const N: usize>() -> [T; N] {
    [T::ZERO; N]
}

#[device]
fn some_number() -> impl Number {
    7u8
}

#[device]
fn at_two(function: impl Fn(i64) -> i64) -> i64 {
    function(2)
}

fn any_function_is_accepted_as_its_own_twin<E: ExecutionSpace>(exec: &E) -> Result<()> {
    use self::weight as renamed;

    #[derive(Clone, Copy, Value)]
    #[allow(non_camel_case_types, reason = "it is spelled as a function is")]
    struct metres(i64);

    #[derive(Clone, Copy, Value)]
    #[allow(non_camel_case_types, reason = "it is spelled as a function is")]
    struct vec2<T>(T, T);

    #[device]
    fn nested<T>(value: T) -> T {
        value
    }

    let results = tabulate!(exec, 1, |i| {
        let [zero]: [i64; 1] = zeros();
        // The types of these closures' parameters can be inferred only from the trait bounds of the
        // functions that take them.
        let squares: [usize; 3] = std::array::from_fn(|k| k.pow(2));
        let four = at_two(|k| k.pow(2)) + squares[0] as i64;
        nested(metres(renamed(zero))).0 + some_number().cast::<i64>() + vec2(zero, four).1
    });
    assert_eq!(results, [12]);
    Ok(())
}
