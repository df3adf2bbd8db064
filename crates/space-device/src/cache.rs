//! Finds the compiled version of a kernel for a launch. A version that is not yet in memory is
//! traced, optimised and printed, and its image comes from a kernel pack, the disk cache or the
//! compiler.

use std::any::TypeId;
use std::time::Instant;

use granum_codegen::{Geometry, Passing};
use granum_ir::Variant;
use granum_passes::{Facts, Known, Proof, optimize};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use space_core::backend::Launch;
use space_core::tools::{self, Event};

use crate::loader::Loader;
use crate::optimised::{Optimised, checks, target};
use crate::program::Program;
use crate::stack::BUILD_STACK;
use crate::store::Store;
use crate::tuner::Tuner;
use crate::version::{Compiled, MOST_PROOFS, find, shapes};
use crate::{Driver, RuntimeError};

/// The number of a kernel's versions that are compiled for fixed shapes of level-0 scratch, which
/// lets the compiler remove bounds checks on the scratch. Further shapes share general code.
const MOST_WITH_SHAPES: usize = 3;
/// The number of groups that fit a GPU at once differs between the versions of a kernel, but the
/// order of a reduction must not. A reduction that may have several versions therefore launches
/// this many times the most groups that could fit, so that the last wave leaves little of the GPU
/// idle.
const WAVES: usize = 4;
/// The largest number of IR values for which a kernel's IR is kept. A larger kernel is neither
/// tuned nor fused, because each candidate would take many seconds to compile.
const MOST_KEPT_VALUES: usize = 200_000;

/// The versions of all the kernels that one device has loaded. They are never freed.
pub(crate) struct KernelCache<D: Driver> {
    pub(crate) loader: Loader,
    pub(crate) tuner: Tuner,
    /// The largest number of threads that the device runs at once.
    concurrency: usize,
    loaded: RwLock<FxHashMap<TypeId, Vec<&'static Compiled<D>>>>,
}

impl<D: Driver> KernelCache<D> {
    pub(crate) fn new(store: Store, tuner: Tuner, concurrency: usize) -> Self {
        Self { loader: Loader::new(store), tuner, concurrency, loaded: RwLock::default() }
    }

    /// Returns a version that may run `launch`, and builds one if there is none.
    pub(crate) fn get(
        &self,
        driver: &D,
        launch: &Launch<'_>,
        passing: Passing,
    ) -> Result<&'static Compiled<D>, RuntimeError> {
        let loaded = self.loaded.read();
        let known = loaded.get(&launch.identity).map_or(&[][..], Vec::as_slice);
        if let Some(compiled) = find(known, launch, passing) {
            return Ok(compiled);
        }
        let versions = || known.iter().filter(|compiled| compiled.is_for(launch, passing));
        let proofs = versions().filter(|compiled| !compiled.is_general).count();
        let is_general = proofs >= MOST_PROOFS || launch.plan.items.count == 0;
        let with_shapes = known.iter().filter(|compiled| !compiled.shapes.is_empty()).count();
        drop(loaded);

        // The lock is released, so that other launches continue during the build. If two threads
        // build the same kernel, the first result is kept.
        let compiled = stacker::grow(BUILD_STACK, || {
            let variant = launch_variant(launch, with_shapes < MOST_WITH_SHAPES);
            let own = self.build(driver, launch, passing, variant, is_general);
            self.or_fallback(own, launch, |variant| {
                self.build(driver, launch, passing, variant, true)
            })
        })?;
        let mut loaded = self.loaded.write();
        let known = loaded.entry(launch.identity).or_default();
        Ok(find(known, launch, passing)
            .unwrap_or_else(|| *known.push_mut(Box::leak(Box::new(compiled)))))
    }

    /// Handles the fallback versions of kernel packs. `own` is the outcome of building the launch's
    /// own version.
    ///
    /// A fallback is a general version, which assumes nothing about extents, scalars or scratch
    /// shapes. A run that saves a pack builds one for each variant that other problem sizes may
    /// need. A run that reads a pack uses the fallback if the launch's own version cannot be
    /// compiled.
    fn or_fallback(
        &self,
        own: Result<Compiled<D>, RuntimeError>,
        launch: &Launch<'_>,
        build_general: impl Fn(Variant) -> Result<Compiled<D>, RuntimeError>,
    ) -> Result<Compiled<D>, RuntimeError> {
        let store = &self.loader.store;
        if own.is_err() && store.is_reading() {
            let general = build_general(launch.plan.variant.clone());
            return general.map(|general| Compiled { is_fallback: true, ..general }).or(own);
        }
        if own.is_ok() && store.is_saving() {
            // Loading a version adds it to the pack. If one fails to build, the run that needs it
            // reports the error.
            launch.plan.placements(launch.views).into_iter().for_each(|it| drop(build_general(it)));
        }
        own
    }

    #[cold]
    fn build(
        &self,
        driver: &D,
        launch: &Launch<'_>,
        passing: Passing,
        mut variant: Variant,
        is_general: bool,
    ) -> Result<Compiled<D>, RuntimeError> {
        let start = Instant::now();
        let mut kernel = (launch.trace)().map_err(RuntimeError::new)?;
        let target = target(driver.dialect());
        let facts: Facts<'_> = &|input| launch.fact(input);
        let proof = optimize(&mut kernel, &variant, target, (!is_general).then_some(facts))
            .map_err(RuntimeError::new)?;
        variant.traversal.order = proof.versions.order;
        let optimised = Optimised { label: launch.label.to_owned(), kernel, variant };
        let compiled = self.version(driver, optimised, proof, passing)?;
        tools::emit(|| Event::Compile { label: launch.label, elapsed: start.elapsed() });
        Ok(Compiled { variant: launch.plan.variant.clone(), is_general, ..compiled })
    }

    /// Builds and loads the first program of an optimised kernel. The caller must provide a stack
    /// of [`BUILD_STACK`] bytes.
    pub(crate) fn version(
        &self,
        driver: &D,
        optimised: Optimised,
        proof: Proof,
        passing: Passing,
    ) -> Result<Compiled<D>, RuntimeError> {
        let variant = &optimised.variant;
        let dialect = driver.dialect();
        let geometry = Geometry::new(&optimised.kernel, variant, proof.versions, dialect);
        let (kernel, source) =
            optimised.source::<D>(&self.loader, dialect, &geometry, &Known::new(), passing)?;
        let is_kept = optimised.kernel.values.len() <= MOST_KEPT_VALUES;
        let function = self.loader.load(driver, &optimised.label, &source)?;
        let first = Program::new(driver, function, &source, geometry, passing)?;
        let reducing_groups = match proof.versions.are_alike || dialect.is_processor() {
            true => first.resident_groups,
            false => WAVES * self.concurrency.div_ceil(geometry.group_size),
        };
        Ok(Compiled {
            passing,
            variant: variant.clone(),
            shapes: variant.shapes.clone(),
            proof,
            is_general: false,
            is_fallback: false,
            is_fused: false,
            first,
            output_words: kernel.reduction.as_ref().map_or(0, |reduction| reduction.offsets.len()),
            reducing_groups,
            checks: checks(&optimised.kernel),
            tuning: self.tuner.tuning(is_kept.then_some(&optimised), source.key),
            optimised: is_kept.then_some(optimised),
        })
    }
}

/// Returns the variant of a launch. If `may_fix_shapes` is set, the variant includes the shapes of
/// the launch's level-0 scratch.
fn launch_variant(launch: &Launch<'_>, may_fix_shapes: bool) -> Variant {
    let mut variant = launch.plan.variant.clone();
    if may_fix_shapes && shapes(launch).any(|shape| shape.is_some()) {
        let owned = |(offset, extents): (usize, &[usize])| (offset, extents.to_vec());
        variant.shapes = shapes(launch).map(|shape| shape.map(owned)).collect();
        variant.local_bytes = launch.plan.local_bytes.max(64);
    }
    variant
}
