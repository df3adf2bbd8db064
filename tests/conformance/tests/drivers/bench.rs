//! A test bench that runs kernels written in C++ directly on a driver's first device.

use std::ptr::NonNull;

use bytemuck::Pod;
use space_device::{Driver, Grid, MemoryKind};

pub(crate) const GROUP_SIZE: usize = 256;

pub(crate) struct Bench<D: Driver> {
    pub(crate) driver: D,
    pub(crate) stream: D::Stream,
}

impl<D: Driver> Bench<D> {
    pub(crate) fn new() -> Self {
        D::devices().unwrap();
        let driver = D::open(0).unwrap();
        Self { stream: driver.new_stream().unwrap(), driver }
    }

    /// Returns the number of lanes in a wavefront (a CUDA warp), as the vendors document it for the
    /// architecture.
    pub(crate) fn lanes(&self) -> usize {
        if D::devices().unwrap()[0].architecture.starts_with("gfx9") { 64 } else { 32 }
    }

    /// Runs the kernel `name` of `kernels.hpp`, and returns its output of `count` values, which
    /// start as zeros. The kernel's parameter is the output pointer followed by `words`, which must
    /// not be empty.
    pub(crate) fn run<T: Pod>(
        &self,
        name: &str,
        groups: usize,
        words: &[u64],
        count: usize,
    ) -> Vec<T> {
        let driver = &self.driver;
        let stream = &self.stream;
        let bytes = count * size_of::<T>();
        let image = driver.compile(&self.source(name, words.len())).unwrap();
        let output = driver.allocate(MemoryKind::Device, bytes).unwrap();
        let arguments = [&[output.as_ptr().expose_provenance() as u64], words].concat();
        // SAFETY: this driver compiled the image, and `arguments` has the layout of the kernel's
        // `Parameter`. Each test passes a `count` that covers everything its kernel writes.
        // `output` is an allocation of that size, used only on this stream, and `take` waits before
        // freeing it.
        unsafe {
            let function = driver.load(&image, space_device::ENTRY_POINT).unwrap();
            driver.zero(stream, output.as_ptr(), bytes).unwrap();
            driver.launch(stream, &function, Grid::new(groups, GROUP_SIZE), &arguments).unwrap();
            self.take(output, count)
        }
    }

    /// Copies device memory to the host after the stream's queued work, and then frees the memory.
    ///
    /// # Safety
    ///
    /// `memory` must be a device allocation of this driver that holds `count` values. Any pending
    /// work on it must be on `self.stream`, and it must not be used afterwards.
    pub(crate) unsafe fn take<T: Pod>(&self, memory: NonNull<u8>, count: usize) -> Vec<T> {
        let mut values = vec![T::zeroed(); count];
        let to = (values.as_mut_ptr().cast(), MemoryKind::Host);
        let from = (memory.as_ptr().cast_const(), MemoryKind::Device);
        // SAFETY: `values` has `count` elements, and the caller guarantees that `memory` has too.
        // Both outlive `synchronize`, after which no work on `memory` remains and it can be freed.
        unsafe {
            self.driver.copy(&self.stream, to, from, count * size_of::<T>()).unwrap();
            self.driver.synchronize(&self.stream).unwrap();
            self.driver.free(MemoryKind::Device, memory).unwrap();
        }
        values
    }

    pub(crate) fn source(&self, name: &str, words: usize) -> String {
        format!(
            "#define GRANUM_GROUP_SIZE {GROUP_SIZE}\n#define KERNEL {name}\n#define WORDS {words}\n{}{}{}",
            include_str!("../../../../crates/granum-codegen/src/source/types.hpp"),
            self.driver.dialect().prelude(),
            include_str!("kernels.hpp"),
        )
    }
}
