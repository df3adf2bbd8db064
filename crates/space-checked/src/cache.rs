//! The cache of each kernel's [`Program`]s (its translations for the interpreter): the unoptimised
//! program that is checked, and the optimised programs that it may be compared with.

use std::any::TypeId;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use granum_ir::{Kernel, Statement, Variant};
use granum_passes::{Facts, Input, Known, Proof, Target, Transformations};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use space_core::RuntimeError;
use space_core::backend::Launch;

use crate::program::Program;

/// The size in bytes of the stack on which a kernel is traced and translated. Both steps recurse
/// into nested blocks, of which there may be thousands. Only the pages that are touched take
/// memory.
const BUILD_STACK: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Kernels {
    traced: RwLock<FxHashMap<TypeId, Arc<Program>>>,
    optimised: RwLock<FxHashMap<(TypeId, Variant), Vec<Version>>>,
}

/// An optimised program, with the bounds proof that a launch must satisfy to use it.
type Version = (Proof, Arc<Program>);

impl Kernels {
    /// Returns the unoptimised program of a launch's kernel, which is built on first use.
    pub(crate) fn traced(&self, launch: &Launch<'_>) -> Result<Arc<Program>, RuntimeError> {
        if let Some(program) = self.traced.read().get(&launch.identity) {
            return Ok(Arc::clone(program));
        }
        let trace = launch.trace;
        let variant = &launch.plan.variant;
        let program = on_a_large_stack(|| {
            let mut kernel = trace().map_err(RuntimeError::new)?;
            if !granum_passes::arrays_fit(&kernel) {
                // A GPU rejects this kernel unless optimisation removes enough of its local arrays.
                // Optimising a copy reports the same error here.
                optimise(&mut kernel.clone(), variant, None)?;
            }
            mark_barriers(&mut kernel);
            granum_passes::converge(&mut kernel).map_err(RuntimeError::new)?;
            Ok(Program::new(&kernel))
        })?;
        Ok(Arc::clone(self.traced.write().entry(launch.identity).or_insert(Arc::new(program))))
    }

    /// Returns the program that is optimised as it would be for a GPU. The launch must have at
    /// least one item. Fused multiply-add contraction is turned off, so that the results are
    /// bitwise identical to those of the unoptimised program.
    pub(crate) fn optimised(&self, launch: &Launch<'_>) -> Result<Arc<Program>, RuntimeError> {
        let key = (launch.identity, Variant { strict: true, ..launch.plan.variant.clone() });
        let suits = |(proof, _): &&(Proof, _)| proof.holds(&|input| launch.fact(input));
        if let Some((_, program)) =
            self.optimised.read().get(&key).into_iter().flatten().find(suits)
        {
            return Ok(Arc::clone(program));
        }
        let trace = launch.trace;
        let facts: FxHashMap<_, _> =
            inputs(launch).map(|input| (input, launch.fact(input))).collect();
        let (proof, program) = on_a_large_stack(|| {
            let mut kernel = trace().map_err(RuntimeError::new)?;
            let proof = optimise(&mut kernel, &key.1, Some(&|input| facts[&input]))?;
            Ok((proof, Arc::new(Program::new(&kernel))))
        })?;
        self.optimised.write().entry(key).or_default().push((proof, Arc::clone(&program)));
        Ok(program)
    }
}

fn optimise(
    kernel: &mut Kernel,
    variant: &Variant,
    facts: Option<Facts<'_>>,
) -> Result<Proof, RuntimeError> {
    let proof =
        granum_passes::optimize(kernel, variant, Target::Gpu, facts).map_err(RuntimeError::new)?;
    granum_passes::finish(kernel, variant, Target::Gpu, &Transformations::default(), &Known::new())
        .map_err(RuntimeError::new)?;
    Ok(proof)
}

/// Turns the user's barriers into empty exchanges, which order accesses just as barriers do.
///
/// Any `Barrier` that appears later was then inserted by the convergence pass. A kernel may not
/// rely on such a barrier, so the race detector must not count it.
fn mark_barriers(kernel: &mut Kernel) {
    let any_rank = kernel.index[0];
    for statement in &mut kernel.item.body {
        statement.visit_mut(&mut |statement| {
            if *statement == Statement::Barrier {
                *statement = Statement::Exchange(Vec::new(), any_rank);
            }
        });
    }
}

/// Returns every input that the optimiser may request from a launch.
fn inputs(launch: &Launch<'_>) -> impl Iterator<Item = Input> {
    let components = 0..usize::from(launch.plan.variant.traversal.rank);
    let of_items =
        components.flat_map(|component| [Input::First(component), Input::Last(component)]);
    let of_views = launch.views.iter().enumerate().flat_map(|(position, view)| {
        let id = granum_ir::ViewId(position);
        let extents = (0..view.extents().len()).map(move |dimension| Input::Extent(id, dimension));
        extents.chain((0..view.origins().len()).map(move |dimension| Input::Origin(id, dimension)))
    });
    of_items.chain(of_views).chain((0..launch.scalars.len()).map(Input::Scalar))
}

fn on_a_large_stack<T: Send>(
    build: impl FnOnce() -> Result<T, RuntimeError> + Send,
) -> Result<T, RuntimeError> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(BUILD_STACK);
        let thread = builder.spawn_scoped(scope, build).map_err(RuntimeError::new)?;
        thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    })
}
