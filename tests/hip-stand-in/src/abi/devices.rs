//! The functions that describe devices, select each thread's current device, and describe error
//! codes.

use std::cell::Cell;
use std::ffi::{c_char, c_int};

use super::Out;
use crate::platform::{self, *};

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
}

/// The bytes of a `hipDeviceProp_tR0000`. Its fields are written at their byte offsets.
type Properties = [u8; 792];

export! {
    fn hipGetDeviceCount(count: Out<c_int>) {
        *count.write(0) = platform::get()?.devices().len() as c_int;
        Ok(())
    }

    fn hipGetDevice(device: Out<c_int>) {
        device.write(current() as c_int);
        Ok(())
    }

    fn hipSetDevice(device: c_int) {
        describe(device).map(|_| CURRENT.set(device as usize))
    }

    fn hipGetDevicePropertiesR0000(properties: Out<Properties>, device: c_int) {
        let device = describe(device)?;
        let properties = properties.write([0; _]);
        let mut set = |offset: usize, bytes: &[u8]| {
            let bytes = &bytes[..bytes.len().min(255)];
            properties[offset..][..bytes.len()].copy_from_slice(bytes);
        };
        set(0, device.name.as_bytes());
        set(256, &device.memory.to_ne_bytes());
        set(276, &device.lanes.to_ne_bytes());
        set(312, &device.memory_kilohertz.to_ne_bytes());
        set(316, &device.memory_bus_bits.to_ne_bytes());
        set(336, &device.compute_units.to_ne_bytes());
        set(344, &device.threads_per_unit.to_ne_bytes());
        set(396, device.architecture.as_bytes());
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(code: Code) -> *const c_char {
    let text = match code {
        0 => c"no error",
        INVALID_VALUE => c"invalid argument",
        OUT_OF_MEMORY => c"out of memory",
        INVALID_CONFIGURATION => c"invalid configuration argument",
        NO_DEVICE => c"the stand-in has no device",
        INVALID_DEVICE => c"invalid device ordinal",
        INVALID_IMAGE => c"invalid image",
        NO_BINARY_FOR_GPU => c"the image is for another architecture",
        INVALID_HANDLE => c"invalid handle",
        NOT_FOUND => c"symbol not found",
        NOT_READY => c"not ready",
        NOT_SUPPORTED => c"the stand-in does not support this",
        _ => c"an error of the CUDA driver",
    };
    text.as_ptr()
}

pub(super) fn current() -> usize {
    CURRENT.get()
}

fn describe(device: c_int) -> Result<&'static Device> {
    platform::get()?.devices().get(device as usize).ok_or(INVALID_DEVICE)
}
