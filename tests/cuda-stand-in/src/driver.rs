//! The stand-in's implementation of `Driver`. It uses host memory and lazy streams, and compiles
//! each kernel with both NVRTC and the system's C++ compiler.

use std::env;
use std::ffi::c_void;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ptr::{self, NonNull};
use std::time::Duration;

use granum_stand_in_parts::{Heap, Run, Streams, Timestamps, open_kernel};
use parking_lot::Mutex;
use space_cuda::{CudaDialect, Nvidia, Nvrtc};
use space_device::{
    CONSTANTS, DeviceInfo, Dialect, Driver, Grid, MemoryKind, RuntimeError, Timestamp,
};

use crate::compile;

type Result<T> = std::result::Result<T, RuntimeError>;

const MEMORY: usize = 1 << 30;
const LANES: u32 = 32;
/// The compute capabilities that NVRTC compiles for, unless `GRANUM_TEST_ARCHITECTURES` lists
/// others.
const ARCHITECTURES: &str = "75 80 86 89 90 100 120";
const ARCHITECTURES_VARIABLE: &str = "GRANUM_TEST_ARCHITECTURES";

/// The driver of [`CudaStandIn`](crate::CudaStandIn), which imitates the CUDA runtime on the CPU.
pub struct StandInDriver {
    /// One compiler for each architecture. The hash of a kernel's source selects which is used.
    compilers: Vec<Nvrtc>,
    streams: Mutex<Streams>,
    timestamps: Mutex<Timestamps>,
    heap: Mutex<Heap>,
}

// SAFETY: the trait requires that each method touches only the memory that it is given, and that a
// stream's operations run in order and see earlier writes. `Streams` runs them in order and under
// one mutex, and has run them all when `synchronize` returns.
unsafe impl Driver for StandInDriver {
    type Stream = usize;
    /// The function that runs a kernel, and the address of its constant memory or zero.
    type Function = (Run, usize);

    const LANES: usize = 32;
    const NAMES_KERNELS: bool = true;
    const POLLS_PINNED_MEMORY: bool = true;
    const TIMESTAMPS: bool = true;
    const PARAMETER_LIMIT: usize = 4096;
    const CONSTANT_LIMIT: usize = 32 << 10;

    fn devices() -> Result<Vec<DeviceInfo>> {
        let mut device = DeviceInfo::new("CUDA stand-in on the processor", "sm_90", 1);
        device.memory = Some(MEMORY);
        Ok(vec![device])
    }

    fn open(_: usize) -> Result<Self> {
        let listed = env::var(ARCHITECTURES_VARIABLE).unwrap_or_else(|_| ARCHITECTURES.to_owned());
        let compiler =
            |word: &str| Ok(Nvidia::compiler(word.parse().map_err(RuntimeError::new)?, 13));
        Ok(Self {
            compilers: listed.split(' ').map(compiler).collect::<Result<_>>()?,
            streams: Mutex::default(),
            timestamps: Mutex::default(),
            heap: Mutex::new(Heap::new(MEMORY)),
        })
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        self.heap.lock().allocate(bytes).ok_or_else(|| RuntimeError::new("out of memory"))
    }

    unsafe fn free(&self, _: MemoryKind, pointer: NonNull<u8>) -> Result<()> {
        // SAFETY: `Heap::free` requires that nothing uses the memory afterwards, and the caller
        // guarantees that all work on it has finished.
        assert!(unsafe { self.heap.lock().free(pointer.as_ptr()) }, "it is freed once");
        Ok(())
    }

    fn new_stream(&self) -> Result<usize> {
        Ok(self.streams.lock().add())
    }

    fn native_stream(&self, stream: &usize) -> *mut c_void {
        ptr::without_provenance_mut(stream + 1)
    }

    unsafe fn adopt_stream(&self, native: *mut c_void) -> Result<usize> {
        native.addr().checked_sub(1).ok_or_else(|| RuntimeError::new("there is no null stream"))
    }

    unsafe fn copy(
        &self,
        stream: &usize,
        (to, _): (*mut u8, MemoryKind),
        (from, _): (*const u8, MemoryKind),
        bytes: usize,
    ) -> Result<()> {
        // SAFETY: the caller guarantees that the ranges are disjoint and stay valid until the copy
        // has finished. This driver captures no graphs, so the copy runs only once.
        unsafe { self.streams.lock().copy(*stream, to, from, bytes) };
        Ok(())
    }

    unsafe fn zero(&self, stream: &usize, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller guarantees that the range stays valid until it has been zeroed. This
        // driver captures no graphs, so the operation runs only once.
        unsafe { self.streams.lock().fill(*stream, to, 0, bytes) };
        Ok(())
    }

    fn wait_for(&self, stream: &usize, other: &usize) -> Result<()> {
        let mut streams = self.streams.lock();
        let mark = streams.mark(*other);
        streams.wait_for(*stream, mark);
        Ok(())
    }

    fn synchronize(&self, stream: &usize) -> Result<()> {
        self.streams.lock().synchronize(*stream);
        Ok(())
    }

    fn dialect(&self) -> &dyn Dialect {
        &CudaDialect
    }

    fn compiler_identity(&self) -> Result<String> {
        let identities = self.compilers.iter().map(Nvrtc::identity);
        Ok(identities.collect::<Result<String>>()? + &compile::identity())
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(source);
        let nvrtc = &self.compilers[hash as usize % self.compilers.len()];
        assert!(nvrtc.compile(source)?.starts_with(b"\x7fELF"), "NVRTC gave no cubin");
        compile::build(source)
    }

    unsafe fn load(&self, image: &[u8], _: &str) -> Result<Self::Function> {
        // SAFETY: the caller guarantees that `compile` returned the image, so `Workshop::link`
        // built it from source without static constructors. The symbol `CONSTANTS` is an array, so
        // its address is a valid `*mut u8`.
        unsafe {
            let (library, run) = open_kernel(image)?;
            Ok((
                run,
                library.function::<*mut u8>(CONSTANTS).map_or(0, <*mut u8>::expose_provenance),
            ))
        }
    }

    fn constants(&self, (_, address): &Self::Function) -> Result<NonNull<u8>> {
        NonNull::new(ptr::with_exposed_provenance_mut(*address))
            .ok_or_else(|| RuntimeError::new("the kernel has no constants"))
    }

    fn resident_groups(&self, _: &Self::Function, _: usize) -> Result<usize> {
        Ok(3)
    }

    fn timestamp(&self, stream: &usize) -> Result<Timestamp> {
        let streams = &mut self.streams.lock();
        Ok(Timestamp(self.timestamps.lock().add(streams, *stream)))
    }

    unsafe fn elapsed(&self, from: Timestamp, to: Timestamp) -> Result<Option<Duration>> {
        Ok(self.timestamps.lock().elapsed(from.0, to.0))
    }

    unsafe fn destroy_timestamp(&self, timestamp: Timestamp) -> Result<()> {
        self.timestamps.lock().remove(timestamp.0);
        Ok(())
    }

    unsafe fn launch(
        &self,
        stream: &usize,
        (run, _): &Self::Function,
        grid: Grid,
        arguments: &[u64],
    ) -> Result<()> {
        let run = *run;
        let arguments = arguments.to_vec();
        let groups = grid.groups as u32;
        let size = grid.group_size as u32;
        // SAFETY: the caller guarantees that the arguments are the kernel's parameter, and that the
        // memory they point to is valid until the kernel has finished. The closure runs under the
        // mutex of `streams`, so no other thread uses the library's static variables.
        let work = move || unsafe { run(arguments.as_ptr(), groups, size, LANES) };
        self.streams.lock().submit(*stream, work);
        Ok(())
    }
}
