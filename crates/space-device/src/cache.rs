//! From a launch to its compiled kernel: from memory, else from disk, else from the compiler.

use std::any::TypeId;
use std::path::PathBuf;
use std::time::Instant;
use std::{env, fs};

use granum_codegen::{ENTRY_POINT, Geometry, Passing, print};
use granum_ir::Kernel;
use granum_passes::{Facts, Target, optimize, to_text};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use space_core::backend::Launch;
use space_core::tools::{self, Event};

use crate::disk::{DiskCache, Key};
use crate::faults::Outcomes;
use crate::passing::Constants;
use crate::version::{Compiled, MOST_PROOFS, fact, find, shapes};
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
const BUILD_STACK: usize = 256 << 20;

pub(crate) struct KernelCache<D: Driver> {
    compiler: String,
    /// The most threads that the device runs at once.
    concurrency: usize,
    loaded: RwLock<FxHashMap<TypeId, Vec<&'static Compiled<D>>>>,
    disk: Option<DiskCache>,
    dump: Option<PathBuf>,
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
        let compiled = stacker::grow(BUILD_STACK, || {
            self.build(driver, launch, passing, with_shapes < MOST_WITH_SHAPES, is_general)
        })?;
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
        variant.traversal.order = proof.versions.order;
        let geometry = Geometry::new(&kernel, &variant, proof.versions, driver.dialect());
        let mut source = print(&kernel, &variant, &geometry, passing, driver.dialect());
        let mut name = ENTRY_POINT.to_owned();
        if D::NAMES_KERNELS {
            name = format!("{}_kernel", identifier(launch.label));
            source.insert_str(0, &format!("#define {ENTRY_POINT} {name}\n"));
        }
        let key = Key::new(&self.compiler, &source);
        self.dump(launch.label, &key, &kernel, &source)?;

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

    fn dump(
        &self,
        label: &str,
        key: &Key,
        kernel: &Kernel,
        source: &str,
    ) -> Result<(), RuntimeError> {
        let Some(folder) = &self.dump else { return Ok(()) };
        let path = folder.join(format!("{}-{:.12}.cpp", identifier(label), key.name()));
        let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, source));
        written.and_then(|()| fs::write(path.with_extension("ir"), to_text(kernel))).map_err(
            |error| {
                RuntimeError::new(format_args!(
                    "cannot write {path:?} for GRANUM_DUMP_KERNELS: {error}"
                ))
            },
        )
    }
}

/// The start of a label, spelled so that it is a name in C and that of a file.
fn identifier(label: &str) -> String {
    let harmless = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let first = if label.starts_with(|letter: char| letter.is_ascii_digit()) { "_" } else { "" };
    first.chars().chain(label.chars().take(64).map(harmless)).collect()
}
