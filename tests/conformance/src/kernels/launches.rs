//! Tests `parallel_for` over one-dimensional ranges, and the capturing of values. These are the
//! first tests that launch a kernel.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        each_item_runs_once,
        negative_range_is_visited,
        ranges_reach_the_limits_of_their_type,
        a_reversed_range_is_refused,
        a_kernel_is_generic_over_its_scalar,
        a_new_value_reaches_a_cached_kernel,
        two_kernels_of_one_function_stay_apart,
        scalars_of_every_size_are_captured,
        fields_references_and_constants_are_captured,
        labels_and_names_stay_text,
    ]
}

fn each_item_runs_once<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for (start, end) in [(0, 0), (0, 1), (5, 5), (3, 259), (1, 100_002)] {
        let mut visits = exec.new_view::<u8, 1>("visits", end + 2)?;
        exec.parallel_for("visit", start..end, kernel!(|i| visits[i] += 1))?;
        let expected: Vec<_> = (0..end + 2).map(|i| u8::from((start..end).contains(&i))).collect();
        assert!(visits.to_vec()? == expected, "{start}..{end}");
    }
    Ok(())
}

fn negative_range_is_visited<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut seen = exec.view_from_slice("seen", &[9; 3])?;
    let slots = seen.shared();
    exec.parallel_for("negative", -1..2, kernel!(|i| slots[i + 1] = i))?;
    assert_eq!(seen.to_vec()?, [-1, 0, 1]);
    Ok(())
}

fn ranges_reach_the_limits_of_their_type<E: ExecutionSpace>(exec: &E) -> Result<()> {
    assert_eq!(exec.parallel_reduce("i8", i8::MIN..=i8::MAX, Sum, kernel!(|i| i as i64))?, -128);
    let top = u64::MAX - 2..=u64::MAX;
    assert_eq!(exec.parallel_reduce("u64", top, Sum, kernel!(|i| u64::MAX - i))?, 3);
    Ok(())
}

fn a_reversed_range_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let start = 100;
    let end = 95;
    let error = exec.parallel_for("backwards", start..end, kernel!(|_| {})).unwrap_err();
    assert_eq!(error.to_string(), r#"kernel "backwards" has the reversed range 100..95"#);
    let endless = exec.parallel_for("endless", 0..=u64::MAX, kernel!(|_| {}));
    assert!(matches!(endless, Err(Error::TooManyItems { .. })));
    Ok(())
}

fn a_kernel_is_generic_over_its_scalar<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn axpy<E: ExecutionSpace, T: Number>(exec: &E, a: T, x: [T; 2], y: [T; 2]) -> Result<Vec<T>> {
        let x = exec.view_from_slice("x", &x)?;
        let mut y = exec.view_from_slice("y", &y)?;
        exec.parallel_for("axpy", 0..y.len(), kernel!(|i| y[i] += a * x[i] + T::ONE))?;
        y.to_vec()
    }

    assert_eq!(axpy(exec, 0.5f64, [2.0, 3.0], [1.0, 1.0])?, [3.0, 3.5]);
    assert_eq!(axpy(exec, 0.5f32, [2.0, 3.0], [1.0, 1.0])?, [3.0, 3.5]);
    assert_eq!(axpy(exec, -2i64, [2, 3], [1, 1])?, [-2, -4]);
    Ok(())
}

fn a_new_value_reaches_a_cached_kernel<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for (length, step) in [(2, 10), (3, 20), (1, 30)] {
        let expected: Vec<_> = (0..length).map(|i| (i + 1) * step).collect();
        assert_eq!(tabulate!(exec, length, |i| (i + 1) * step), expected);
    }
    Ok(())
}

fn two_kernels_of_one_function_stay_apart<E: ExecutionSpace>(exec: &E) -> Result<()> {
    fn scaled<E: ExecutionSpace, const N: usize>(exec: &E) -> Result<Vec<usize>> {
        Ok(tabulate!(exec, 2, |i| i * const { N }))
    }

    assert_eq!(
        (tabulate!(exec, 2, |i| i + 2), tabulate!(exec, 2, |i| i * 2)),
        (vec![2, 3], vec![0, 2])
    );
    assert_eq!((scaled::<E, 3>(exec)?, scaled::<E, 4>(exec)?), (vec![0, 3], vec![0, 4]));
    Ok(())
}

fn scalars_of_every_size_are_captured<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let yes = true;
    let byte = -3i8;
    let short = 60_000u16;
    let single = 0.25f32;
    let long = -(1i64 << 40);
    let sums = tabulate!(exec, 1, |i| if yes {
        byte as f64 + short as f64 + single as f64 + long as f64
    } else {
        0.0
    });
    assert_eq!(sums, [-3.0 + 60_000.0 + 0.25 - 2f64.powi(40)]);
    Ok(())
}

fn fields_references_and_constants_are_captured<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const OFFSET: f64 = 100.0;

    struct Model<E: ExecutionSpace> {
        name: String,
        weights: (f64, f64),
        input: Vector<f64, E>,
        output: Vector<f64, E>,
    }

    impl<E: ExecutionSpace> Model<E> {
        fn apply(&mut self, exec: &E, bias: &f64) -> Result<()> {
            exec.parallel_for(
                &self.name,
                0..2,
                kernel!(|i| {
                    self.output[i] = self.weights.1 * self.input[i]
                        + *bias
                        + OFFSET
                        + std::f64::consts::PI.floor();
                }),
            )
        }
    }

    let input = exec.view_from_slice("input", &[1.0, 2.0])?;
    let output = exec.new_view("output", 2)?;
    let mut model = Model { name: "model".to_owned(), weights: (0.0, 10.0), input, output };
    model.apply(exec, &0.5)?;
    assert_eq!(model.output.to_vec()?, [113.5, 123.5]);
    Ok(())
}

fn labels_and_names_stay_text<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let label = "*/ \"quoted\"\n#error \0 ../é";
    let mut größe = exec.new_view::<usize, 1>(label, 1)?;
    let class = 1;
    let arguments = 2;
    exec.parallel_for(
        label,
        0..1,
        kernel!(|i| {
            let r#int = class + arguments;
            let failed = r#int * 2;
            größe[i] = failed;
        }),
    )?;
    assert_eq!(größe.to_vec()?, [6]);
    Ok(())
}
