//! Starts each backend on first use, and lists the devices that are open.
//!
//! [`fence`](mod@fence) has the global fence, which covers all of them.

mod fence;

use std::num::NonZero;
use std::sync::{Once, OnceLock};
use std::thread::available_parallelism;
use std::{fmt, ptr};

use parking_lot::Mutex;

pub use self::fence::fence;
use crate::cpu::Workers;
use crate::error::{Error, Operation, Result, RuntimeError};
use crate::event::Place;
use crate::instance::{
    BackendState, Instance, OpenDevice, enter_to_start, report_faults_at_exit, wait_for_tool,
};
use crate::lifecycle::Settings;
use crate::runtime::{BackendId, DeviceInfo, Runtime};
use crate::{event, lifecycle};

/// The open devices of all backends.
static DEVICES: Mutex<Vec<&'static OpenDevice>> = Mutex::new(Vec::new());

pub(crate) fn open_devices() -> Vec<&'static OpenDevice> {
    DEVICES.lock().clone()
}

/// The number that Kokkos Tools has for the execution space `Serial`.
const SERIAL_SPACE_TYPE: u8 = 0;
/// The number that Kokkos Tools has for the execution space `Threads`.
const THREADS_SPACE_TYPE: u8 = 6;

/// The backend of `Serial`.
pub(crate) static SERIAL: Backend = Backend::host("Serial", SERIAL_SPACE_TYPE, |_| 1);
/// The backend of `Threads`, which also runs the host's copies and fills.
pub(crate) static THREADS: Backend = Backend::host("Threads", THREADS_SPACE_TYPE, |settings| {
    settings.num_threads.unwrap_or_else(|| available_parallelism().map_or(1, NonZero::get))
});

/// A backend, which starts on first use. Each backend's crate keeps one in a `static`.
pub struct Backend {
    state: BackendState,
    kind: Kind,
    default: OnceLock<Instance>,
    /// Locked while a device is being opened. It lists every device that the runtime has opened,
    /// including those whose first queue failed, so that a retry does not open them again.
    opening: Mutex<Vec<&'static OpenDevice>>,
    /// Completed when the runtime first lists its devices, which starts the runtime.
    started: Once,
}

enum Kind {
    /// A host backend, with the function that returns its number of threads.
    Host(fn(&Settings) -> usize),
    Device(&'static dyn Runtime),
}

impl Backend {
    /// Returns a device backend. `name` is the name of its execution space.
    #[doc(hidden)]
    pub const fn new(name: &'static str, id: BackendId, runtime: &'static dyn Runtime) -> Self {
        Self::of_kind(name, id.number(), Kind::Device(runtime))
    }

    const fn host(name: &'static str, space_type: u8, threads: fn(&Settings) -> usize) -> Self {
        Self::of_kind(name, space_type, Kind::Host(threads))
    }

    const fn of_kind(name: &'static str, space_type: u8, kind: Kind) -> Self {
        Self {
            state: BackendState::new(name, space_type),
            kind,
            default: OnceLock::new(),
            opening: Mutex::new(Vec::new()),
            started: Once::new(),
        }
    }

    /// Returns whether `instance` belongs to this backend.
    pub(crate) fn owns(&self, instance: &Instance) -> bool {
        ptr::eq(instance.backend(), &self.state)
    }

    /// Returns lines that describe `instance`. If `verbose`, they also show Granum's version and
    /// all the backend's devices.
    pub(crate) fn configuration(&self, instance: &Instance, verbose: bool) -> String {
        let Place { space, device, instance: number, .. } = instance.place();
        let mut text =
            format!("{space}, instance {number}, on device {device}: {}\n", instance.device_info());
        if verbose {
            text += concat!("  Granum ", env!("CARGO_PKG_VERSION"), "\n");
            let devices = instance.device().and_then(|_| self.devices().ok()).unwrap_or_default();
            text.extend(
                devices
                    .iter()
                    .enumerate()
                    .map(|(index, info)| format!("  device {index}: {info}\n")),
            );
        }
        text
    }

    /// Returns the backend's devices, without starting Granum or opening any device.
    pub(crate) fn devices(&self) -> Result<Vec<DeviceInfo>> {
        match (&self.kind, self.default.get()) {
            (Kind::Host(_), Some(instance)) => Ok(vec![instance.device_info().clone()]),
            (Kind::Host(threads), None) => {
                Ok(vec![Workers::describe(threads(&lifecycle::prospective_settings()?))])
            }
            (Kind::Device(runtime), _) => {
                self.list_devices(*runtime).map_err(|cause| self.unavailable(cause))
            }
        }
    }

    /// Returns the default instance of the default device, and starts the backend if need be. If
    /// the start fails, the next call tries again.
    pub(crate) fn default_instance(&'static self) -> Result<&'static Instance> {
        lifecycle::admit(Operation("starting", self.state.name))?;
        if let Some(instance) = self.default.get() {
            return Ok(instance);
        }
        let mut opening = self.opening.lock();
        if let Some(instance) = self.default.get() {
            return Ok(instance);
        }
        let settings = lifecycle::settings();
        let started = match self.kind {
            Kind::Host(threads) => Workers::new(threads(settings))
                .map(|workers| Instance::on_host(&self.state, Box::leak(Box::new(workers)))),
            Kind::Device(runtime) => (self.list_devices(runtime))
                .and_then(|devices| settings.default_device(devices.len()))
                .and_then(|index| self.open(&mut opening, runtime, index))
                .cloned(),
        };
        let instance = started.map_err(|cause| self.unavailable(cause))?;
        if settings.print_configuration == Some(true) {
            drop(std::io::Write::write_all(
                &mut std::io::stdout(),
                self.configuration(&instance, true).as_bytes(),
            ));
        }
        Ok(self.default.get_or_init(|| instance))
    }

    /// Returns the default instance of the device at `index`, and opens that device if need be.
    pub(crate) fn instance_on(&'static self, index: usize) -> Result<&'static Instance> {
        lifecycle::admit(Operation("starting", self.state.name))?;
        match self.kind {
            Kind::Host(_) if index == 0 => self.default_instance(),
            Kind::Host(_) => Err(self.unavailable(no_such_device(index, 1))),
            Kind::Device(runtime) => self
                .open(&mut self.opening.lock(), runtime, index)
                .map_err(|cause| self.unavailable(cause)),
        }
    }

    fn open(
        &'static self,
        opening: &mut Vec<&'static OpenDevice>,
        runtime: &dyn Runtime,
        index: usize,
    ) -> Result<&'static Instance, RuntimeError> {
        let is_it = |open: &&OpenDevice| ptr::eq(open.backend, &self.state) && open.index == index;
        if let Some(open) = open_devices().into_iter().find(is_it) {
            return Ok(open.default_instance());
        }
        let _pass = enter_to_start()?;
        let open = match opening.iter().copied().find(is_it) {
            Some(open) => open,
            None => {
                let devices = self.list_devices(runtime)?;
                let info =
                    devices.get(index).ok_or_else(|| no_such_device(index, devices.len()))?;
                *opening.push_mut(Box::leak(Box::new(OpenDevice::new(
                    &self.state,
                    index,
                    info.clone(),
                    runtime.open(index)?,
                ))))
            }
        };
        event::set_wait(wait_for_tool);
        let instance = open.start()?;
        DEVICES.lock().push(open);
        Ok(instance)
    }

    fn list_devices(&self, runtime: &dyn Runtime) -> Result<Vec<DeviceInfo>, RuntimeError> {
        let _pass = enter_to_start()?;
        let devices = runtime.devices();
        self.started.call_once(report_faults_at_exit);
        devices
    }

    fn unavailable(&self, cause: RuntimeError) -> Error {
        Error::unavailable(self.state.name, cause)
    }
}

fn no_such_device(index: usize, count: usize) -> RuntimeError {
    RuntimeError::new(format_args!("device {index} was asked for, but it has {count}"))
}

impl fmt::Debug for Backend {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.state.name)
    }
}
