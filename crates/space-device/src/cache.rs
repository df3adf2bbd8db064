//! From a launch to its compiled kernel: from memory, else from disk, else from the compiler.

use std::any::TypeId;
use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs};

use granum_codegen::{ENTRY_POINT, Geometry, Passing, print};
use granum_ir::Variant;
use granum_passes::{Facts, Input, Proof, Target, optimize};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use space_core::backend::Launch;
use space_core::tools::{self, Event};

use crate::disk::{DiskCache, Key};
use crate::faults::Outcomes;
use crate::passing::Constants;
use crate::{Driver, RuntimeError};

/// So many variants of a kernel are built for the shapes of their scratch, whose checks a compiler
/// can then settle. Further shapes share code.
const MOST_WITH_SHAPES: usize = 3;
/// So many versions of a variant are built on what the numbers of a launch prove. The first may rest
/// on an accident of its launch, such as a small offset. Launches that suit none share a general version.
const MOST_PROOFS: usize = 2;
/// How many groups fit a GPU at once differs between versions. So a reduction that has several gets
/// this many times the most that could fit, and the last groups then leave little of the GPU idle.
const WAVES: usize = 4;

pub(crate) struct KernelCache<D: Driver> {
    compiler: String,
    /// The most threads that the device runs at once.
    concurrency: usize,
    loaded: RwLock<FxHashMap<TypeId, Vec<&'static Compiled<D>>>>,
    disk: Option<DiskCache>,
    dump: Option<PathBuf>,
}

/// A loaded variant of a kernel.
pub(crate) struct Compiled<D: Driver> {
    passing: Passing,
    variant: Variant,
    shapes: Vec<Option<(usize, Vec<usize>)>>,
    /// What its code assumes of a launch.
    proof: Proof,
    /// Whether it was built without the numbers of any launch.
    is_general: bool,
    pub(crate) function: D::Function,
    pub(crate) constants: Option<Constants<D>>,
    pub(crate) geometry: Geometry,
    /// The number of scalars in its result.
    pub(crate) output_words: usize,
    pub(crate) resident_groups: usize,
    /// The most groups of a reduction, which decides its order. It is the same for every version.
    pub(crate) reducing_groups: usize,
    /// None if it can neither fail nor print.
    pub(crate) outcomes: Option<Outcomes>,
}

impl<D: Driver> Compiled<D> {
    /// Whether it is a version of the launch's variant.
    fn is_for(&self, launch: &Launch<'_>, passing: Passing) -> bool {
        let own = self
            .shapes
            .iter()
            .map(|shape| shape.as_ref().map(|(offset, extents)| (*offset, &extents[..])));
        (self.passing, &self.variant) == (passing, &launch.plan.variant)
            && (self.shapes.is_empty() || own.eq(shapes(launch)))
    }
}

/// One of the numbers of a launch.
fn fact(launch: &Launch<'_>, input: Input) -> i128 {
    match input {
        Input::First(component) => launch.plan.items.ends(component).0,
        Input::Last(component) => launch.plan.items.ends(component).1,
        Input::Scalar(position) => launch.scalars[position].into(),
        Input::Extent(view, dimension) => launch.views[view.0].extents()[dimension] as i128,
        Input::Origin(view, dimension) => launch.views[view.0].origins()[dimension] as i128,
    }
}

/// The first version of a kernel that may run a launch. A general one is the last resort, except
/// for a reduction over no items, whose numbers prove nothing about later launches.
fn find<D: Driver>(
    known: &[&'static Compiled<D>],
    launch: &Launch<'_>,
    passing: Passing,
) -> Option<&'static Compiled<D>> {
    let mut versions = known.iter().copied().filter(|compiled| compiled.is_for(launch, passing));
    if launch.plan.items.count == 0 {
        return versions.next();
    }
    let mut proved = versions.clone().filter(|compiled| !compiled.is_general);
    proved.clone().find(|compiled| compiled.proof.holds(&|input| fact(launch, input))).or_else(
        || {
            proved.nth(MOST_PROOFS - 1)?;
            versions.find(|compiled| compiled.is_general)
        },
    )
}

/// For each View, its offset and extents if it is scratch of level 0 and has elements.
fn shapes<'a>(launch: &'a Launch<'_>) -> impl Iterator<Item = Option<(usize, &'a [usize])>> {
    launch.views.iter().zip(&launch.plan.variant.views).map(|(view, facts)| {
        let is_fixed = facts.scratch == Some(0) && !view.extents().contains(&0);
        Some((view.local_offset().filter(|_| is_fixed)?, view.extents()))
    })
}

impl<D: Driver> KernelCache<D> {
    pub(crate) fn new(compiler: String, concurrency: usize) -> Self {
        let folder =
            |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let disk = folder("GRANUM_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("granum")));
        let dump = folder("GRANUM_DUMP_KERNELS");
        Self {
            compiler,
            concurrency,
            loaded: RwLock::default(),
            disk: disk.map(DiskCache::new),
            dump,
        }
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
        let compiled =
            self.build(driver, launch, passing, with_shapes < MOST_WITH_SHAPES, is_general)?;
        let mut loaded = self.loaded.write();
        let known = loaded.entry(launch.identity).or_default();
        Ok(find(known, launch, passing)
            .unwrap_or_else(|| *known.push_mut(Box::leak(Box::new(compiled)))))
    }

    #[cold]
    fn build(
        &self,
        driver: &D,
        launch: &Launch<'_>,
        passing: Passing,
        may_fix_shapes: bool,
        is_general: bool,
    ) -> Result<Compiled<D>, RuntimeError> {
        let (start, mut variant) = (Instant::now(), launch.plan.variant.clone());
        if may_fix_shapes && shapes(launch).any(|shape| shape.is_some()) {
            let owned = |(offset, extents): (usize, &[usize])| (offset, extents.to_vec());
            variant.shapes = shapes(launch).map(|shape| shape.map(owned)).collect();
            variant.local_bytes = launch.plan.local_bytes.max(64);
        }
        let mut kernel = (launch.trace)().map_err(RuntimeError::new)?;
        let target = if driver.dialect().is_processor() { Target::Processor } else { Target::Gpu };
        let facts: Facts<'_> = &|input| fact(launch, input);
        let proof = optimize(&mut kernel, &variant, target, (!is_general).then_some(facts))
            .map_err(RuntimeError::new)?;
        let geometry = Geometry::new(&kernel, &variant, proof.versions, driver.dialect());
        let mut source = print(&kernel, &variant, &geometry, passing, driver.dialect());
        let mut name = ENTRY_POINT.to_owned();
        if D::NAMES_KERNELS {
            name = format!("{}_kernel", identifier(launch.label));
            source.insert_str(0, &format!("#define {ENTRY_POINT} {name}\n"));
        }
        let key = Key::new(&self.compiler, &source);
        self.dump(launch.label, &key, &source)?;

        // SAFETY: the entry is whole, and was stored under this compiler's identity.
        let load = |disk: &DiskCache| unsafe { driver.load(&disk.read(&key)?, &name) }.ok();
        let function = match self.disk.as_ref().and_then(load) {
            Some(function) => function,
            None => {
                let image = driver.compile(&source)?;
                self.disk.iter().for_each(|disk| disk.write(&key, &image));
                // SAFETY: the driver has just compiled it.
                unsafe { driver.load(&image, &name) }?
            }
        };
        tools::emit(|| Event::Compile { label: launch.label, elapsed: start.elapsed() });
        let resident_groups = driver.resident_groups(&function, geometry.group_size)?;
        let reducing_groups = match proof.versions.are_alike || target == Target::Processor {
            true => resident_groups,
            false => WAVES * self.concurrency.div_ceil(geometry.group_size),
        };
        Ok(Compiled {
            passing,
            variant: launch.plan.variant.clone(),
            shapes: variant.shapes,
            proof,
            is_general,
            constants: (passing == Passing::Constant)
                .then(|| driver.constants(&function))
                .transpose()?
                .map(Constants::new),
            geometry,
            output_words: kernel.reduction.as_ref().map_or(0, |reduction| reduction.offsets.len()),
            resident_groups,
            reducing_groups,
            outcomes: kernel
                .reports()
                .then_some(Outcomes { faults: kernel.faults, messages: kernel.messages }),
            function,
        })
    }

    fn dump(&self, label: &str, key: &Key, source: &str) -> Result<(), RuntimeError> {
        let Some(folder) = &self.dump else { return Ok(()) };
        let path = folder.join(format!("{}-{:.12}.cpp", identifier(label), key.name()));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, source)).map_err(|error| {
            RuntimeError::new(format_args!(
                "cannot write {path:?} for GRANUM_DUMP_KERNELS: {error}"
            ))
        })
    }
}

/// The start of a label, spelled so that it is a name in C and that of a file.
fn identifier(label: &str) -> String {
    let harmless = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let first = if label.starts_with(|letter: char| letter.is_ascii_digit()) { "_" } else { "" };
    first.chars().chain(label.chars().take(64).map(harmless)).collect()
}
