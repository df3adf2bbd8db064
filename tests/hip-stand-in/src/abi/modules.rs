//! The functions that load modules and launch kernels. A module can be used only on the device that
//! was current when it was loaded.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::slice;

use super::handles::{Handle, Handles};
use super::streams::STREAMS;
use super::{Out, devices};
use crate::platform::{self, *};

static MODULES: Handles = Handles::new();
static FUNCTIONS: Handles = Handles::new();

/// The first bytes of an image. They are followed by the length of the rest, which consists of the
/// architecture's name, a NUL and the platform's code.
const MAGIC: [u8; 8] = *b"stand-in";

/// Wraps a platform's compiled code in the image format that `hipModuleLoadData` accepts.
pub(super) fn image(architecture: &str, code: &[u8]) -> Vec<u8> {
    let rest = [architecture.as_bytes(), &[0], code].concat();
    [&MAGIC[..], &rest.len().to_ne_bytes(), &rest].concat()
}

export! {
    fn hipModuleLoadData(module: Out<Handle>, image: *const [[u8; 8]; 2]) {
        let platform = platform::get()?;
        let device = devices::current();
        // SAFETY: HIP requires `image` to point to a whole image, and every image has at least 16
        // bytes. Byte arrays need no alignment.
        let [magic, length] = unsafe { *image };
        require(magic == MAGIC, INVALID_IMAGE)?;
        // SAFETY: the magic bytes show that the function `image` built this image, so `length`
        // bytes follow its header. HIP requires the caller to pass the whole image.
        let rest = unsafe {
            slice::from_raw_parts(image.add(1).cast::<u8>(), usize::from_ne_bytes(length))
        };
        let architecture = [platform.devices()[device].architecture.as_bytes(), &[0]].concat();
        let code = rest.strip_prefix(&architecture[..]).ok_or(NO_BINARY_FOR_GPU)?;
        // SAFETY: only `hiprtcCompileProgram` builds images, from the output of the platform's
        // `compile`. The architecture has just been checked to be this device's.
        let raw = unsafe { platform.load(device, code) }?;
        module.write(MODULES.add(Object { device, raw }));
        Ok(())
    }

    fn hipModuleGetFunction(function: Out<Handle>, module: Handle, name: *const c_char) {
        let module = MODULES.get(module)?;
        require(module.device == devices::current(), INVALID_DEVICE)?;
        // SAFETY: HIP requires `name` to be a NUL-terminated string, which is used only during this
        // call.
        let raw = platform::get()?.function(module, unsafe { CStr::from_ptr(name) })?;
        function.write(FUNCTIONS.add(Object { raw, ..module }));
        Ok(())
    }

    fn hipModuleGetGlobal(address: Out<usize>, _bytes: *mut usize, module: Handle, name: *const c_char) {
        // SAFETY: HIP requires `name` to be a NUL-terminated string, which is used only during this
        // call.
        address.write(platform::get()?.global(MODULES.get(module)?, unsafe { CStr::from_ptr(name) })?);
        Ok(())
    }

    fn hipFuncGetAttribute(value: Out<c_int>, attribute: c_int, function: Handle) {
        value.write(platform::get()?.attribute(FUNCTIONS.get(function)?, attribute)?);
        Ok(())
    }

    fn hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
        groups: Out<c_int>,
        function: Handle,
        group_size: c_int,
        _shared_bytes: usize,
    ) {
        let function = FUNCTIONS.get(function)?;
        groups.write(platform::get()?.groups_per_unit(function, group_size as u32)? as c_int);
        Ok(())
    }

    fn hipModuleLaunchKernel(
        function: Handle,
        groups: c_uint, groups_y: c_uint, groups_z: c_uint,
        size: c_uint, size_y: c_uint, size_z: c_uint,
        shared_bytes: c_uint,
        stream: Handle,
        parameters: Option<&*const u8>,
        _extra: *const u8,
    ) {
        let function = FUNCTIONS.get(function)?;
        let stream = STREAMS.get(stream)?;
        require([function.device, stream.device] == [devices::current(); 2], INVALID_DEVICE)?;
        require([groups_y, groups_z, size_y, size_z] == [1; 4] && shared_bytes == 0, NOT_SUPPORTED)?;
        // AMD's hardware counts the threads of each dimension of a launch in 32 bits.
        require(size <= 1024 && matches!(groups.checked_mul(size), Some(1..)), INVALID_CONFIGURATION)?;
        let parameter = *parameters.ok_or(NOT_SUPPORTED)?;
        // SAFETY: HIP requires `parameter` to point to the kernel's argument, and the memory that
        // the kernel accesses to stay valid until it has finished. The group size is at most 1,024.
        unsafe { platform::get()?.launch(stream, function, (groups, size), parameter) }
    }
}
