//! Tests that a random sequence of operations has bitwise identical results and the same errors,
//! whether it runs as a fused graph, as an unfused graph, or directly.

use std::cell::Cell;
use std::env;

use granum::Graph;
use granum::prelude::*;
use proptest::collection::vec;
use proptest::prelude::{Just, Strategy, prop_oneof};

use super::fusion::fuses;
use crate::harness::Case;
use crate::support::{Vector, for_all, is_host, message};

/// The number of graphs, unless `GRANUM_TEST_GRAPHS` sets another. It is small because each graph
/// has about two fused kernels, which must each be compiled.
const GRAPHS: u32 = 12;
/// The number of work items, which is large enough that a reduction uses several groups.
const ITEMS: usize = 2500;
const VECTORS: usize = 4;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: fusion_changes_no_bit_and_no_error]
}

/// One operation, which reads `x` and may write `y`. They are windows of two different vectors.
#[derive(Clone, Copy, Debug)]
struct Step {
    kind: Kind,
    x: Window,
    y: Window,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    /// A multiplication and a subtraction, which a GPU contracts into a fused multiply-add.
    Blend,
    /// A multiplication, which must not be contracted with a later `Add`.
    Scale,
    Add,
    /// Reads the next item's element.
    Shift,
    /// Reads the result of `Sum`.
    Centre,
    Sum,
    /// Reads `x` at indices that are stored in a View. If `miss` is set, one item's index is that
    /// far past the first invalid index.
    Gather {
        miss: Option<usize>,
    },
    Copy,
}

/// A subview that starts at element `start` of a vector, and has one more element than there are
/// work items.
#[derive(Clone, Copy, Debug)]
struct Window {
    vector: usize,
    start: usize,
}

fn step() -> impl Strategy<Value = Step> {
    let kind = prop_oneof![
        3 => Just(Kind::Blend),
        4 => Just(Kind::Scale),
        4 => Just(Kind::Add),
        2 => Just(Kind::Shift),
        2 => Just(Kind::Centre),
        3 => Just(Kind::Sum),
        2 => proptest::option::of(0..2usize).prop_map(|miss| Kind::Gather { miss }),
        1 => Just(Kind::Copy),
    ];
    let start = || prop_oneof![9 => Just(0), 1 => Just(1)];
    (kind, 0..VECTORS, 1..VECTORS, [start(), start()]).prop_map(
        |(kind, vector, distance, starts)| Step {
            kind,
            x: Window { vector, start: starts[0] },
            y: Window { vector: (vector + distance) % VECTORS, start: starts[1] },
        },
    )
}

/// The Views that the steps work on.
struct Data<E: ExecutionSpace> {
    vectors: Vec<Vector<f64, E>>,
    total: View<f64, 0, E::Memory>,
    /// Every gather adds to this vector, so the gathers and their faults have a defined order.
    gathered: Vector<f64, E>,
    /// The indices for a gather: first a vector of valid indices, and then one vector for each
    /// value of `miss`.
    keys: Vec<Vector<usize, E>>,
}

#[derive(PartialEq)]
struct Outcome {
    error: Option<String>,
    bits: Vec<u64>,
}

impl<E: ExecutionSpace> Data<E> {
    fn new(exec: &E) -> Result<Self> {
        let vector = |number: usize| {
            let values = (0..ITEMS + 2).map(|i| ((VECTORS * i + number) as f64).sin());
            exec.view_from_slice(&format!("vector {number}"), &values.collect::<Vec<_>>())
        };
        let keys = |miss: Option<usize>| {
            let mut keys: Vec<_> = (0..ITEMS).map(|i| i * 7 % ITEMS).collect();
            miss.into_iter().for_each(|miss| keys[2000 - 1900 * miss] = ITEMS + 1 + miss);
            exec.view_from_slice("keys", &keys)
        };
        Ok(Self {
            vectors: (0..VECTORS).map(vector).collect::<Result<_>>()?,
            total: exec.new_view("total", [])?,
            gathered: exec.new_view("gathered", ITEMS)?,
            keys: [None, Some(0), Some(1)].into_iter().map(keys).collect::<Result<_>>()?,
        })
    }

    fn start_all(&self, exec: &E, steps: &[Step]) -> Result<()> {
        let mut steps = steps.iter().enumerate();
        steps.try_for_each(|(position, step)| self.start(exec, &format!("step {position}"), step))
    }

    fn start(&self, exec: &E, label: &str, step: &Step) -> Result<()> {
        let window = |Window { vector, start }| -> Result<Vector<f64, E>> {
            self.vectors[vector].subview(start..start + ITEMS + 1)
        };
        let x = window(step.x)?;
        let mut y = window(step.y)?;
        let mut total = self.total.clone();
        let mut gathered = self.gathered.clone();
        let factor = 0.7 + 0.1 * step.x.vector as f64;
        let items = 0..ITEMS;
        match step.kind {
            Kind::Blend => exec.parallel_for(label, items, kernel!(|i| y[i] -= factor * x[i])),
            Kind::Scale => exec.parallel_for(label, items, kernel!(|i| y[i] = factor * x[i])),
            Kind::Add => exec.parallel_for(label, items, kernel!(|i| y[i] += x[i])),
            Kind::Shift => exec.parallel_for(label, items, kernel!(|i| y[i] = x[i + 1] - x[i])),
            Kind::Centre => {
                exec.parallel_for(label, items, kernel!(|i| y[i] = x[i] - total[[]] / 2500.0))
            }
            Kind::Sum => {
                exec.parallel_reduce_into(label, items, Sum, &mut total, kernel!(|i| x[i]))
            }
            Kind::Gather { miss } => {
                let keys = &self.keys[miss.map_or(0, |miss| miss + 1)];
                exec.parallel_for(label, items, kernel!(|i| gathered[i] += x[keys[i]]))
            }
            Kind::Copy => exec.deep_copy(&mut y, &x),
        }
    }

    /// Runs `round` twice, and returns the first error and the contents of the Views.
    fn outcome(&self, exec: &E, round: impl Fn() -> Result<()>) -> Result<Outcome> {
        let ended = (0..2).try_for_each(|_| round().and_then(|()| exec.fence("round")));
        let error = ended.err().map(|error| message::<E>(&error));
        let mut values = vec![self.total.value()?];
        for vector in self.vectors.iter().chain([&self.gathered]) {
            values.extend(vector.to_vec()?);
        }
        // After a fault on the host, the progress of the other threads is unpredictable, so we
        // compare only the error.
        if error.is_some() && is_host::<E>() {
            values.clear();
        }
        Ok(Outcome { error, bits: values.into_iter().map(f64::to_bits).collect() })
    }
}

fn fusion_changes_no_bit_and_no_error<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let graphs = env::var("GRANUM_TEST_GRAPHS")
        .map_or(GRAPHS, |count| count.parse().expect("GRANUM_TEST_GRAPHS is a number"));
    let kernels = Cell::new(0);
    let saved = Cell::new(0);
    for_all(graphs, vec(step(), 4..9), |steps| {
        let data = Data::new(exec)?;
        let expected = data.outcome(exec, || data.start_all(exec, &steps))?;
        let check = |name: &str, record: &dyn Fn(&Data<E>) -> Result<Graph>| {
            let data = Data::new(exec)?;
            let graph = record(&data)?;
            let outcome = data.outcome(exec, || graph.launch())?;
            assert_eq!(outcome.error, expected.error, "{name}");
            assert!(outcome == expected, "the {name} graph gives other bits");
            Ok::<_, Error>(graph.launches())
        };
        let unfused = check("unfused", &|data| {
            exec.record_unfused("unfused", |exec| data.start_all(exec, &steps))
        })?;
        let fused =
            check("fused", &|data| exec.record("fused", |exec| data.start_all(exec, &steps)))?;
        assert_eq!(unfused, steps.iter().filter(|step| !matches!(step.kind, Kind::Copy)).count());
        kernels.set(kernels.get() + unfused);
        saved.set(saved.get() + unfused - fused);
        Ok(())
    })?;
    if fuses::<E>() {
        assert!(4 * saved.get() >= kernels.get(), "fusion saved {saved:?} of {kernels:?} launches");
    } else {
        assert_eq!(saved.get(), 0);
    }
    Ok(())
}
