//! From a group of steps to its fused kernel, which is built once however often it is recorded.

use std::ptr;
use std::time::Instant;

use granum_codegen::{Geometry, Passing};
use granum_ir::{Variant, ViewId};
use granum_passes::{Part, Proof, Versions, fuse, length};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use space_core::tools::{self, Event};

use super::Group;
use crate::cache::BUILD_STACK;
use crate::device::DriverDevice;
use crate::program::target;
use crate::version::{Compiled, Optimised};
use crate::{Driver, RuntimeError};

/// The fused kernels of one device.
pub(crate) struct FusedKernels<D: Driver> {
    loaded: Mutex<FxHashMap<Key, &'static Compiled<D>>>,
}

/// All that the code of a fused kernel depends on.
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
        device: &DriverDevice<D>,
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
        // Other recordings go on meanwhile. If two threads build one kernel, the first is kept.
        let compiled = stacker::grow(BUILD_STACK, || build(device, group, key.variant.clone()))?;
        Ok(self.loaded.lock().entry(key).or_insert_with(|| Box::leak(Box::new(compiled))))
    }
}

#[cold]
fn build<D: Driver>(
    device: &DriverDevice<D>,
    group: &Group<'_, D>,
    variant: Variant,
) -> Result<Compiled<D>, RuntimeError> {
    let start = Instant::now();
    let driver = &device.driver;
    let labels: Vec<_> = group.parts.iter().map(|part| part.launch.label).collect();
    let label = labels.join("+");
    let parts: Vec<_> = (group.parts.iter().zip(&group.captures.places))
        .map(|(part, views)| Part { kernel: &part.optimised.kernel, views })
        .collect();
    let target = target(driver.dialect());
    let kernel =
        fuse(&parts, group.captures.parameters(), &variant, target).map_err(RuntimeError::new)?;

    // A reduction's geometry follows from its versions. With the number of groups, it decides the order.
    let last = group.last().compiled;
    let versions = match kernel.reduction {
        Some(_) => last.proof.versions,
        None => Versions { length: length(&kernel), ..last.proof.versions },
    };
    let optimised = Optimised { label: label.clone(), kernel, variant };
    let proof = Proof::unconditional(versions);
    let compiled = device.kernels.version(driver, optimised, proof, Passing::Parameters)?;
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
