//! Tests kernels that capture structs and arrays which contain Views.

use granum::prelude::*;
use granum::{AtomicView, SharedView};
use granum_kernel_library::Table;

use crate::harness::Case;
use crate::support::{Vector, failure, message, tabulate};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        nested_structs_hold_views,
        structs_hold_views_in_writing_modes,
        fields_of_any_struct_are_captured_one_by_one,
        arrays_of_views_are_indexed_at_run_time,
        a_view_that_is_held_and_written_is_refused,
        a_space_reaches_its_own_memory_under_another_name,
    ]
}

fn nested_structs_hold_views<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[derive(Capture)]
    struct Mixture<T: Real, M: MemorySpace> {
        #[view]
        species: [Table<T, M>; 2],
        #[view]
        shares: View<T, 1, M>,
        scale: T,
    }

    #[device]
    impl<T: Real, M: MemorySpace> MixtureInKernel<'_, T, M> {
        fn at(&self, x: T) -> T {
            let mut sum = T::ZERO;
            for kind in 0..self.shares.len() {
                sum += self.shares[kind] * self.species[kind].interpolate(x);
            }
            self.scale * sum
        }
    }

    let table = |values: &[f32], spacing| -> Result<_> {
        Ok(Table { values: exec.view_from_slice("values", values)?, spacing })
    };
    let mixture = Mixture {
        species: [table(&[0.0, 2.0, 6.0], 1.0)?, table(&[8.0, 16.0], 2.0)?],
        shares: exec.view_from_slice("shares", &[1.0, 0.5])?,
        scale: 10.0,
    };
    let results = tabulate!(exec, 2, |i| [mixture.at(0.5 + i as f32), mixture.species[i].spacing]);
    assert_eq!(results, [[60.0, 1.0], [110.0, 2.0]]);
    Ok(())
}

fn structs_hold_views_in_writing_modes<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[derive(Capture)]
    struct Log<'a, M: MemorySpace> {
        #[view]
        counts: AtomicView<'a, u32, 1, M>,
        #[view]
        entries: SharedView<'a, u32, 1, M>,
    }

    #[device]
    impl<M: MemorySpace> LogInKernel<'_, '_, M> {
        fn record(self, position: usize, value: u32) {
            self.counts.add(value % 2, 1);
            self.entries[position] = value;
        }
    }

    /// A struct that is created inside the kernel, from the kernel's handle of a View.
    #[derive(Clone, Copy, Value)]
    struct Cursor<'k> {
        keys: Read<'k, u32, 1>,
        position: usize,
    }

    #[device]
    impl Cursor<'_> {
        fn take(&mut self) -> u32 {
            self.position += 1;
            self.keys[self.position - 1]
        }
    }

    let keys = exec.view_from_slice("keys", &[1, 2, 4, 7])?;
    let (mut counts, mut entries) = (exec.new_view("counts", 2)?, exec.new_view("entries", 3)?);
    let log = Log { counts: counts.atomic(), entries: entries.shared() };
    exec.parallel_for(
        "log",
        0..3,
        kernel!(|i| {
            let mut cursor = Cursor { keys, position: i };
            log.record(2 - i, cursor.take() + cursor.take());
        }),
    )?;
    assert_eq!((counts.to_vec()?, entries.to_vec()?), (vec![1, 2], vec![11, 6, 3]));
    Ok(())
}

fn fields_of_any_struct_are_captured_one_by_one<E: ExecutionSpace>(exec: &E) -> Result<()> {
    struct State<E: ExecutionSpace> {
        name: String,
        position: Vector<f64, E>,
        velocity: Vector<f64, E>,
        step: f64,
    }

    impl<E: ExecutionSpace> State<E> {
        fn drift(&mut self, exec: &E) -> Result<()> {
            let items = 0..self.position.len();
            let kernel = kernel!(|i| self.position[i] += self.step * self.velocity[i]);
            exec.parallel_for(&self.name, items, kernel)
        }
    }

    let mut state = State::<E> {
        name: "drift".to_owned(),
        position: exec.view_from_slice("position", &[1.0, 2.0])?,
        velocity: exec.view_from_slice("velocity", &[4.0, -8.0])?,
        step: 0.25,
    };
    state.drift(exec)?;
    assert_eq!(state.position.to_vec()?, [2.0, 0.0]);
    Ok(())
}

fn arrays_of_views_are_indexed_at_run_time<E: ExecutionSpace>(exec: &E) -> Result<()> {
    #[device]
    fn total<const N: usize>(vectors: [Read<i32, 1>; N]) -> i32 {
        let mut sum = 0;
        for vector in vectors {
            sum += vector[vector.len() - 1];
        }
        sum
    }

    let (a, b) = (exec.view_from_slice("a", &[1, 2])?, exec.view_from_slice("b", &[10, 20, 30])?);
    let inputs = [&a, &b];
    let mut outputs = [exec.new_view("first", 2)?, exec.new_view("second", 2)?];
    let (mut even, mut odd) = (exec.new_view("even", 1)?, exec.new_view("odd", 1)?);
    let sums = [even.atomic(), odd.atomic()];
    let mut run = |count: usize| {
        let kernel = kernel!(|i| {
            for k in 0..2 {
                outputs[k][i] = inputs[1 - k][i] + total(inputs);
            }
            // Only the selected View may be checked and read, because `a` has no third element.
            sums[i % 2].add(0, [a, b][i % 2][count * i]);
        });
        exec.parallel_for("arrays", 0..2, kernel)
    };
    run(2)?;
    assert_eq!((even.to_vec()?, odd.to_vec()?), (vec![1], vec![30]));
    assert_eq!([outputs[0].to_vec()?, outputs[1].to_vec()?], [[42, 52], [33, 34]]);

    let mut y = exec.new_view("y", 3)?;
    let launched = exec.parallel_for("miss", 0..3, kernel!(|i| y[i] = inputs[i / 2][i + i / 2]));
    assert_eq!(
        message::<E>(&failure(exec, launched)),
        r#"kernel "miss" read "b" at index 3, but its extent is 3"#
    );
    Ok(())
}

fn a_view_that_is_held_and_written_is_refused<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut y = exec.view_from_slice("y", &[1.0, 2.0, 3.0])?;
    let table = Table { values: y.clone(), spacing: 1.0 };
    let through_a_struct =
        exec.parallel_for("held", 0..3, kernel!(|i| y[i] = table.interpolate(0.5)));
    let mut both = [y.clone(), y.clone()];
    let others = [y.clone()];
    let through_an_array =
        exec.parallel_for("held", 0..3, kernel!(|i| both[i % 2][i] = others[0][2 - i]));
    for launched in [through_a_struct, through_an_array] {
        let error = launched.expect_err("items would race");
        assert!(matches!(error, Error::Overlap { .. }), "{error}");
    }
    assert_eq!(y.to_vec()?, [1.0, 2.0, 3.0]);
    Ok(())
}

fn a_space_reaches_its_own_memory_under_another_name<E: ExecutionSpace>(exec: &E) -> Result<()> {
    struct Samples<M: MemorySpace>(View<u32, 1, M>);

    impl<M: MemorySpace> Samples<M> {
        fn sum<E: ExecutionSpace<Memory = M>>(&self, exec: &E) -> Result<u32> {
            exec.parallel_reduce("sum", 0..self.0.len(), Sum, kernel!(|i| self.0[i]))
        }
    }

    assert_eq!(Samples(exec.view_from_slice("samples", &[1, 2, 4])?).sum(exec)?, 7);
    Ok(())
}
