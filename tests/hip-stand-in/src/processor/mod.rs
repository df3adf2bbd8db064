//! The platform that imitates AMD GPUs on the CPU. It uses host memory and lazy streams, and runs
//! the LLVM bitcode that hipRTC produces.

mod build;
mod hiprtc;
mod retarget;

use std::collections::HashMap;
use std::env;
use std::ffi::{CStr, c_int, c_uint};

use granum_stand_in_parts::{Heap, Mark, Run, Streams, Timestamps, open_kernel};
use parking_lot::Mutex;
use space_device::{CONSTANTS, ENTRY_POINT, MemoryKind, RuntimeError};

use self::build::Builder;
use crate::platform::*;

/// The name that AMD's runtime reports for each architecture, and the number of lanes in its
/// wavefronts (AMD's term for warps).
const ARCHITECTURES: [(&str, u32); 3] =
    [("gfx90a:sramecc+:xnack-", 64), ("gfx942:sramecc+:xnack-", 64), ("gfx1100", 32)];
const MEMORY: usize = 3 << 30;
/// `hipEventDisableTiming`.
const DISABLE_TIMING: c_uint = 2;
/// `HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES` and `HIP_FUNC_ATTRIBUTE_NUM_REGS`.
const LOCAL_BYTES: c_int = 3;
const REGISTERS: c_int = 4;

pub(crate) struct Processor {
    devices: Vec<Device>,
    heaps: Vec<Mutex<Heap>>,
    builder: Builder,
    /// The streams of all devices. Kernels run under this mutex, which protects their static
    /// variables.
    streams: Mutex<Streams>,
    events: Mutex<Events>,
    kernels: Mutex<Vec<Kernel>>,
}

#[derive(Default)]
struct Events {
    made: usize,
    recorded: HashMap<usize, Mark>,
    /// The events that have timing enabled. Each has a timestamp once it has been recorded.
    timed: HashMap<usize, Option<usize>>,
    timestamps: Timestamps,
}

#[derive(Clone, Copy)]
struct Kernel {
    run: Run,
    parameter_bytes: usize,
    constants: Option<usize>,
}

impl Processor {
    /// Creates one device for each architecture in a comma-separated list.
    pub(crate) fn open(architectures: &str) -> Result<Self, RuntimeError> {
        let devices: Vec<_> = architectures.split(',').map(device).collect::<Result<_, _>>()?;
        Ok(Self {
            heaps: devices.iter().map(|device| Mutex::new(Heap::new(device.memory))).collect(),
            devices,
            builder: Builder::new()?,
            streams: Mutex::default(),
            events: Mutex::default(),
            kernels: Mutex::default(),
        })
    }
}

fn device(name: &str) -> Result<Device, RuntimeError> {
    let known = ARCHITECTURES.into_iter().find(|(full, _)| full.split(':').next() == Some(name));
    let (architecture, lanes) = known
        .ok_or_else(|| RuntimeError::new(format_args!("{name:?} is none of {ARCHITECTURES:?}")))?;
    // With `HSA_XNACK=1`, AMD's runtime enables XNACK (retrying an access after a page fault) on
    // the GPUs that support it.
    let xnack =
        if env::var_os("HSA_XNACK").is_some_and(|on| on == "1") { "xnack+" } else { "xnack-" };
    Ok(Device {
        name: "HIP stand-in on the processor".into(),
        architecture: architecture.replace("xnack-", xnack),
        memory: MEMORY,
        lanes,
        compute_units: 3,
        threads_per_unit: 256,
        // The memory clock and the bus width are those of one die of an MI250X.
        memory_kilohertz: 1_600_000,
        memory_bus_bits: 4096,
    })
}

impl Platform for Processor {
    fn devices(&self) -> &[Device] {
        &self.devices
    }

    fn allocate(&self, device: usize, _: MemoryKind, bytes: usize) -> Result<*mut u8> {
        Ok(self.heaps[device].lock().allocate(bytes).ok_or(OUT_OF_MEMORY)?.as_ptr())
    }

    unsafe fn free(&self, device: usize, _: bool, pointer: *mut u8) -> Result {
        // SAFETY: the caller guarantees that nothing uses the memory afterwards.
        require(unsafe { self.heaps[device].lock().free(pointer) }, INVALID_VALUE)
    }

    unsafe fn copy(&self, stream: Object, to: *mut u8, from: *const u8, bytes: usize) -> Result {
        // SAFETY: the caller guarantees that the ranges are disjoint, and valid whenever the copy
        // runs.
        unsafe { self.streams.lock().copy(stream.raw, to, from, bytes) };
        Ok(())
    }

    unsafe fn fill(&self, stream: Object, to: *mut u8, value: u8, bytes: usize) -> Result {
        // SAFETY: the caller guarantees that the range is valid whenever the fill runs.
        unsafe { self.streams.lock().fill(stream.raw, to, value, bytes) };
        Ok(())
    }

    fn new_stream(&self, _: usize, _: c_uint) -> Result<usize> {
        Ok(self.streams.lock().add())
    }

    /// HIP completes the work of a destroyed stream. Nothing can wait for the stream later, so the
    /// work runs here.
    fn destroy_stream(&self, stream: Object) -> Result {
        self.synchronize(stream)
    }

    fn synchronize(&self, stream: Object) -> Result {
        self.streams.lock().synchronize(stream.raw);
        Ok(())
    }

    /// Runs the stream's work after noting whether it was idle, so that a caller that polls
    /// eventually sees the stream finish.
    fn query(&self, stream: Object) -> Result {
        let idle = self.streams.lock().is_idle(stream.raw);
        self.synchronize(stream).and(require(idle, NOT_READY))
    }

    fn new_event(&self, _: usize, flags: c_uint) -> Result<usize> {
        let events = &mut *self.events.lock();
        events.made += 1;
        if flags & DISABLE_TIMING == 0 {
            events.timed.insert(events.made, None);
        }
        Ok(events.made)
    }

    fn destroy_event(&self, event: Object) -> Result {
        let mut events = self.events.lock();
        events.recorded.remove(&event.raw);
        if let Some(Some(timestamp)) = events.timed.remove(&event.raw) {
            events.timestamps.remove(timestamp);
        }
        Ok(())
    }

    fn record(&self, event: Object, stream: Object) -> Result {
        let streams = &mut *self.streams.lock();
        let events = &mut *self.events.lock();
        if let Some(timestamp) = events.timed.get_mut(&event.raw)
            && let Some(earlier) = timestamp.replace(events.timestamps.add(streams, stream.raw))
        {
            events.timestamps.remove(earlier);
        }
        events.recorded.insert(event.raw, streams.mark(stream.raw));
        Ok(())
    }

    fn wait_for(&self, stream: Object, event: Object) -> Result {
        let mark = self.events.lock().recorded.get(&event.raw).copied();
        if let Some(mark) = mark {
            self.streams.lock().wait_for(stream.raw, mark);
        }
        Ok(())
    }

    fn elapsed(&self, from: Object, to: Object) -> Result<f32> {
        let events = self.events.lock();
        let timestamp =
            |event: Object| events.timed.get(&event.raw).copied().flatten().ok_or(INVALID_HANDLE);
        let time = events.timestamps.elapsed(timestamp(from)?, timestamp(to)?).ok_or(NOT_READY)?;
        Ok((1e3 * time.as_secs_f64()) as f32)
    }

    fn begin_capture(&self, stream: Object) -> Result {
        self.streams.lock().begin_capture(stream.raw);
        Ok(())
    }

    fn end_capture(&self, stream: Object) -> Result<usize> {
        self.streams.lock().end_capture(stream.raw).ok_or(INVALID_VALUE)
    }

    unsafe fn launch_graph(&self, graph: Object, stream: Object) -> Result {
        self.streams.lock().launch_graph(graph.raw, stream.raw);
        Ok(())
    }

    fn destroy_graph(&self, _: Object) -> Result {
        Ok(())
    }

    fn compile(
        &self,
        device: usize,
        source: &str,
        options: &[&str],
    ) -> Result<Vec<u8>, RuntimeError> {
        self.builder.build(&self.devices[device].architecture, source, options)
    }

    unsafe fn load(&self, _: usize, image: &[u8]) -> Result<usize> {
        // SAFETY: the caller guarantees that `compile` returned the image, so `Workshop::link`
        // built it and loading it runs no code. `retarget` defines `PARAMETER_BYTES` as a 64-bit
        // constant, and `CONSTANTS` is an array if it exists.
        let kernel = unsafe {
            let (library, run) = open_kernel(image).or(Err(INVALID_IMAGE))?;
            let bytes = library.function::<*const usize>(retarget::PARAMETER_BYTES);
            let constants =
                library.function::<*mut u8>(CONSTANTS).ok().map(<*mut u8>::expose_provenance);
            Kernel { run, parameter_bytes: *bytes.or(Err(INVALID_IMAGE))?, constants }
        };
        let mut kernels = self.kernels.lock();
        kernels.push(kernel);
        Ok(kernels.len() - 1)
    }

    fn function(&self, module: Object, name: &CStr) -> Result<usize> {
        require(name.to_bytes() == ENTRY_POINT.as_bytes(), NOT_FOUND).map(|()| module.raw)
    }

    fn global(&self, module: Object, name: &CStr) -> Result<usize> {
        self.kernels.lock()[module.raw]
            .constants
            .filter(|_| name.to_bytes() == CONSTANTS.as_bytes())
            .ok_or(NOT_FOUND)
    }

    fn groups_per_unit(&self, _: Object, _: u32) -> Result<u32> {
        Ok(1)
    }

    /// Returns made-up values, because this platform does not use the GPU's machine code.
    fn attribute(&self, _: Object, attribute: c_int) -> Result<c_int> {
        match attribute {
            LOCAL_BYTES => Ok(0),
            REGISTERS => Ok(32),
            _ => Err(NOT_SUPPORTED),
        }
    }

    unsafe fn launch(
        &self,
        stream: Object,
        function: Object,
        (groups, size): (u32, u32),
        parameter: *const u8,
    ) -> Result {
        let Kernel { run, parameter_bytes, .. } = self.kernels.lock()[function.raw];
        let mut words = vec![0u64; parameter_bytes.div_ceil(8)];
        let lanes = self.devices[stream.device].lanes;
        // SAFETY: the caller guarantees that `parameter` points to the kernel's argument, which has
        // `parameter_bytes` bytes. `words` is a new buffer of at least that size.
        unsafe { words.as_mut_ptr().cast::<u8>().copy_from(parameter, parameter_bytes) };
        // SAFETY: the caller guarantees that the group size is at most 1,024, and that the memory
        // which the kernel accesses is valid when it runs. The closure runs under the mutex of
        // `streams`, so no other thread uses the library's static variables.
        let work = move || unsafe { run(words.as_ptr(), groups, size, lanes) };
        self.streams.lock().submit(stream.raw, work);
        Ok(())
    }
}
