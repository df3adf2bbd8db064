//! Builds the fused kernel of a group of steps. Each fused kernel is built once, however often its
//! steps are recorded.

use std::ptr;
use std::time::Instant;

use granum_codegen::{Geometry, Passing};
use granum_ir::{Variant, ViewId};
use granum_passes::{Part, Proof, Versions, fuse, length};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use space_core::tools::{self, Event};

use super::Group;
use crate::cache::KernelCache;
use crate::optimised::{Optimised, target};
use crate::stack::BUILD_STACK;
use crate::version::Compiled;
use crate::{Driver, RuntimeError};

/// The fused kernels of one device.
pub(crate) struct FusedKernels<D: Driver> {
    loaded: Mutex<FxHashMap<Key, &'static Compiled<D>>>,
}

/// Everything that the code of a fused kernel depends on.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    /// The addresses of the parts' versions, which are never freed.
    versions: Vec<usize>,
    places: Vec<Vec<ViewId>>,
    variant: Variant,
}

impl<D: Driver> Default for FusedKernels<D> {
    fn default() -> Self {
        Self { loaded: Mutex::default() }
    }
}

impl<D: Driver> FusedKernels<D> {
    pub(crate) fn get(
        &self,
        driver: &D,
        kernels: &KernelCache<D>,
        group: &Group<'_, D>,
    ) -> Result<&'static Compiled<D>, RuntimeError> {
        let key = Key {
            versions: group.parts.iter().map(|part| ptr::from_ref(part.compiled).addr()).collect(),
            places: group.captures.places.clone(),
            variant: group.captures.variant(group.last()),
        };
        if let Some(compiled) = self.loaded.lock().get(&key) {
            return Ok(compiled);
        }
        // The lock is released, so that other recordings continue during the build. If two threads
        // build the same kernel, the first result is kept.
        let variant = key.variant.clone();
        let compiled = stacker::grow(BUILD_STACK, || build(driver, kernels, group, variant))?;
        Ok(self.loaded.lock().entry(key).or_insert_with(|| Box::leak(Box::new(compiled))))
    }
}

#[cold]
fn build<D: Driver>(
    driver: &D,
    kernels: &KernelCache<D>,
    group: &Group<'_, D>,
    variant: Variant,
) -> Result<Compiled<D>, RuntimeError> {
    let start = Instant::now();
    let labels: Vec<_> = group.parts.iter().map(|part| part.launch.label).collect();
    let label = labels.join("+");
    let parts: Vec<_> = (group.parts.iter().zip(&group.captures.places))
        .map(|(part, views)| Part { kernel: &part.optimised.kernel, views })
        .collect();
    let target = target(driver.dialect());
    let kernel =
        fuse(&parts, group.captures.parameters(), &variant, target).map_err(RuntimeError::new)?;

    // A reduction's geometry is derived from its `Versions`. The geometry and the number of groups
    // decide the order of the joins, so a fused reduction takes both from its last part.
    let last = group.last().compiled;
    let versions = match kernel.reduction {
        Some(_) => last.proof.versions,
        None => Versions { length: length(&kernel), ..last.proof.versions },
    };
    let optimised = Optimised { label: label.clone(), kernel, variant };
    let proof = Proof::unconditional(versions);
    let compiled = kernels.version(driver, optimised, proof, Passing::Parameters)?;
    let order =
        |geometry: &Geometry| (geometry.group_size, geometry.tile, geometry.traversal.order);
    if group.last().reduces() && order(&compiled.first.geometry) != order(&last.first.geometry) {
        return Err(RuntimeError::new(format_args!(
            "fusing {label:?} changed the order of its reduction, which is a bug in Granum: \
             set GRANUM_FUSE=off"
        )));
    }
    tools::emit(|| Event::Compile { label: &label, elapsed: start.elapsed() });
    Ok(Compiled { is_fused: true, reducing_groups: last.reducing_groups, ..compiled })
}
