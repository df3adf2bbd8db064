//! From a launch to its compiled kernel: from memory, else from the store, else from the compiler.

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
use crate::program::{Program, checks, target};
use crate::store::Store;
use crate::tuner::Tuner;
use crate::version::{Compiled, MOST_PROOFS, Optimised, find, shapes};
use crate::{Driver, RuntimeError};

/// So many variants of a kernel are built for the shapes of their scratch, whose checks a compiler
/// can then settle. Further shapes share code.
const MOST_WITH_SHAPES: usize = 3;
/// How many groups fit a GPU at once differs between versions. So a reduction that has several gets
/// this many times the most that could fit, and the last groups then leave little of the GPU idle.
const WAVES: usize = 4;
/// The bytes of the stack on which a kernel is built. The passes and the device's compiler recurse
/// into nested blocks, and a few hundred of those overflow an ordinary thread's stack in NVRTC.
/// Only the pages that are touched take memory.
pub(crate) const BUILD_STACK: usize = 256 << 20;
/// The IR of a kernel with more values is not kept, so the kernel is neither tuned nor fused. Each
/// candidate would take many seconds to compile.
const MOST_KEPT_VALUES: usize = 200_000;

pub(crate) struct KernelCache<D: Driver> {
    pub(crate) loader: Loader,
    pub(crate) tuner: Tuner,
    /// The most threads that the device runs at once.
    concurrency: usize,
    loaded: RwLock<FxHashMap<TypeId, Vec<&'static Compiled<D>>>>,
}

impl<D: Driver> KernelCache<D> {
    pub(crate) fn new(store: Store, tuner: Tuner, concurrency: usize) -> Self {
        Self { loader: Loader::new(store), tuner, concurrency, loaded: RwLock::default() }
    }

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

        // Other launches go on meanwhile. If two threads build one kernel, the first is kept.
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

    /// A pack also holds general versions, which rest on no numbers and on no shapes, for each variant
    /// that other sizes may lead to. They run the launches whose `own` version cannot be compiled.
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
            // Loading a version saves it. One that fails is reported by the run that needs it.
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

    /// Gives an optimised kernel its first schedule, and loads that. It needs [`BUILD_STACK`].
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

/// The variant of a launch, with the shapes of its scratch if its code may be built for those.
fn launch_variant(launch: &Launch<'_>, may_fix_shapes: bool) -> Variant {
    let mut variant = launch.plan.variant.clone();
    if may_fix_shapes && shapes(launch).any(|shape| shape.is_some()) {
        let owned = |(offset, extents): (usize, &[usize])| (offset, extents.to_vec());
        variant.shapes = shapes(launch).map(|shape| shape.map(owned)).collect();
        variant.local_bytes = launch.plan.local_bytes.max(64);
    }
    variant
}
