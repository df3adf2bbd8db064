//! Shows how the time and memory that Granum's runtime uses grow with the size of a program.
//!
//! `granum-measure-scaling BACKEND [CASE [SIZE]]` runs each case whose name starts with `CASE`,
//! first at its base size and then at ten times that size. Each run is a separate process, so that
//! it inherits no memory or queues from another. Measuring the memory requires Linux.

mod graphs;
mod holds;
mod launches;
mod probe;

use std::env;
use std::error::Error;
use std::process::Command;

use granum::{BackendName, ExecutionSpace, Settings, View, Visitor, kernel};

use self::probe::{Figure, Probe};

/// The variable that is set in a child process, which runs one case at one size.
const SINGLE_RUN: &str = "GRANUM_MEASURE_SINGLE_RUN";
/// The number of times that a case runs at each size.
const RUNS: usize = 3;
/// Each case first runs unmeasured at this size, so that its kernels are already compiled.
const WARM_UP_SIZE: usize = 40;
/// The name of the case whose size is the number of threads.
const THREADS: &str = "threads";

type Vector<E> = View<i64, 1, <E as ExecutionSpace>::Memory>;
type Case<E> = fn(&E, usize, &Probe) -> granum::Result<()>;

/// Returns the name, the base size and the function of each case.
fn cases<E: ExecutionSpace>() -> [(&'static str, usize, Case<E>); 21] {
    [
        ("graph/one_view", 10_000, graphs::one_view),
        ("graph/unfused", 10_000, graphs::unfused),
        ("graph/many_views", 10_000, graphs::many_views),
        ("graph/rows", 10_000, graphs::rows),
        ("graph/columns", 10_000, graphs::columns),
        ("graph/parts_and_whole", 10_000, graphs::parts_and_whole),
        ("graph/dual_views", 10_000, graphs::dual_views),
        ("plain_boxes", 10_000, holds::plain_boxes),
        ("guards/same", 10_000, holds::same_guards),
        ("guards/overlapping", 10_000, holds::overlapping_guards),
        ("guards/tiles", 10_000, holds::guards_of_tiles),
        ("leases", 10_000, holds::leases),
        ("dual_views_of_one_allocation", 10_000, holds::dual_views),
        ("pool/one_size", 10_000, holds::pool_of_one_size),
        ("pool/many_sizes", 10_000, holds::pool_of_many_sizes),
        ("instances/reading", 100, launches::reading_instances),
        ("instances/parts", 100, launches::instances_on_parts),
        ("instances/in_turn", 100, launches::instances_in_turn),
        ("launches/without_a_wait", 100_000, launches::without_a_wait),
        ("launches/with_fences", 10_000, launches::with_fences),
        (THREADS, 100, launches::on_many_threads),
    ]
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let backend = arguments.next().ok_or("name a backend")?;
    let backend_name: BackendName = backend.parse()?;
    let wanted = arguments.next().unwrap_or_default();
    let size = arguments.next().map(|size| size.parse()).transpose()?;
    if let (Some(size), Some(_)) = (size, env::var_os(SINGLE_RUN)) {
        if wanted == THREADS {
            granum::initialize(Settings::new().num_threads(size))?;
        }
        return Ok(backend_name.visit(SingleRun { name: &wanted, size })??);
    }
    let cases = cases::<granum::Serial>();
    let chosen: Vec<_> = cases.iter().filter(|(name, ..)| name.starts_with(&wanted)).collect();
    if chosen.is_empty() {
        return Err(format!("no case's name starts with {wanted:?}").into());
    }
    println!("row\tn\tms at n\tms at 10n\tratio\tMB at n\tMB at 10n\tratio");
    for (name, usual_size, _) in chosen {
        let size = size.unwrap_or(*usual_size);
        let small = best_of_several(&backend, name, size)?;
        let large = best_of_several(&backend, name, 10 * size)?;
        for (small, large) in small.iter().zip(&large) {
            println!("{name}/{}\t{size}\t{}", small.phase, small.compared_with(large));
        }
    }
    Ok(())
}

/// Runs a case several times, and returns each phase's figure from the run in which that phase was
/// fastest.
fn best_of_several(backend: &str, case: &str, size: usize) -> Result<Vec<Figure>, Box<dyn Error>> {
    let mut best = run_apart(backend, case, size)?;
    for _ in 1..RUNS {
        let next = run_apart(backend, case, size)?;
        best = best.into_iter().zip(next).map(|(best, next)| best.faster(next)).collect();
    }
    Ok(best)
}

fn run_apart(backend: &str, case: &str, size: usize) -> Result<Vec<Figure>, Box<dyn Error>> {
    let mut command = Command::new(env::current_exe()?);
    let output = command.args([backend, case, &size.to_string()]).env(SINGLE_RUN, "1").output()?;
    if !output.status.success() {
        let message = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{case} at size {size} ended with {}: {message}", output.status).into());
    }
    String::from_utf8(output.stdout)?.lines().map(str::parse).collect()
}

struct SingleRun<'a> {
    name: &'a str,
    size: usize,
}

impl Visitor for SingleRun<'_> {
    type Output = granum::Result<()>;

    fn visit<E: ExecutionSpace>(self, exec: E) -> granum::Result<()> {
        for (_, _, case) in cases::<E>().into_iter().filter(|(name, ..)| *name == self.name) {
            case(&exec, WARM_UP_SIZE, &Probe::Silent)?;
            case(&exec, self.size, &Probe::Printing)?;
        }
        Ok(())
    }
}

/// Adds one to each element.
fn increment<E: ExecutionSpace>(exec: &E, y: &mut Vector<E>) -> granum::Result<()> {
    exec.parallel_for("increment", 0..y.len(), kernel!(|i| y[i] += 1))
}

/// Adds the first elements of `x` to `y`.
fn add<E: ExecutionSpace>(exec: &E, y: &mut Vector<E>, x: &Vector<E>) -> granum::Result<()> {
    exec.parallel_for("add", 0..y.len(), kernel!(|i| y[i] += x[i]))
}
