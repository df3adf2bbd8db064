//! The functions of hipRTC, and the query to comgr (AMD's code object manager) by which the backend
//! checks that hipRTC knows an architecture.

use std::ffi::{CStr, c_char, c_int};
use std::slice;

use space_device::RuntimeError;

use super::handles::{Handle, Handles};
use super::{Out, modules};
use crate::platform::{self, Code, Platform, Result, require};

const INVALID_INPUT: Code = 3;
const COMPILATION_FAILED: Code = 6;
const COMGR_INVALID_ARGUMENT: Code = 2;

#[derive(Clone, Default)]
struct Program {
    source: String,
    image: Vec<u8>,
    log: Vec<u8>,
}

static PROGRAMS: Handles<Program> = Handles::new();

export! {
    fn hiprtcVersion(major: Out<c_int>, minor: Out<c_int>) {
        major.write(0);
        minor.write(0);
        Ok(())
    }

    fn hiprtcCreateProgram(
        program: Out<Handle>,
        source: *const c_char,
        _name: *const c_char,
        headers: c_int,
        _header_sources: *const *const c_char,
        _header_names: *const *const c_char,
    ) {
        require(headers == 0, INVALID_INPUT)?;
        // SAFETY: hipRTC requires `source` to be a NUL-terminated string, and it is copied before
        // this call returns.
        let source = unsafe { text(source) }?.to_owned();
        program.write(PROGRAMS.add(Program { source, ..Program::default() }));
        Ok(())
    }

    fn hiprtcCompileProgram(handle: Handle, count: c_int, options: *const *const c_char) {
        require(count > 0, INVALID_INPUT)?;
        // SAFETY: hipRTC requires `options` to point to `count` NUL-terminated strings, which are
        // used only during this call. `count` has been checked to be positive.
        let options = unsafe {
            let options = slice::from_raw_parts(options, count as usize);
            options.iter().map(|option| text(*option)).collect::<Result<Vec<_>>>()?
        };
        let mut program = PROGRAMS.get(handle)?;
        let status = match compile(platform::get()?, &program.source, &options) {
            Ok(image) => {
                program.image = image;
                Ok(())
            }
            Err(error) => {
                program.log = error.to_string().into();
                Err(COMPILATION_FAILED)
            }
        };
        PROGRAMS.set(handle, program);
        status
    }

    fn hiprtcGetCodeSize(program: Handle, bytes: Out<usize>) {
        bytes.write(PROGRAMS.get(program)?.image.len());
        Ok(())
    }

    fn hiprtcGetCode(program: Handle, to: *mut u8) {
        // SAFETY: hipRTC requires `to` to have room for the size that `hiprtcGetCodeSize` reports,
        // which is `image.len()`. The image is a private clone, so the two cannot overlap.
        PROGRAMS.get(program).map(|Program { image, .. }| unsafe { to.copy_from(image.as_ptr(), image.len()) })
    }

    fn hiprtcGetProgramLogSize(program: Handle, bytes: Out<usize>) {
        bytes.write(PROGRAMS.get(program)?.log.len());
        Ok(())
    }

    fn hiprtcGetProgramLog(program: Handle, to: *mut u8) {
        // SAFETY: hipRTC requires `to` to have room for the size that `hiprtcGetProgramLogSize`
        // reports, which is `log.len()`. The log is a private clone, so the two cannot overlap.
        PROGRAMS.get(program).map(|Program { log, .. }| unsafe { to.copy_from(log.as_ptr(), log.len()) })
    }

    fn hiprtcDestroyProgram(program: &Handle) {
        PROGRAMS.remove(*program).map(drop)
    }

    fn amd_comgr_get_isa_metadata(target: *const c_char, description: Out<u64>) {
        // SAFETY: comgr requires `target` to be a NUL-terminated string, which is used only during
        // this call.
        let architecture = unsafe { text(target) }?.strip_prefix("amdgcn-amd-amdhsa--");
        device_with(platform::get()?, architecture).ok_or(COMGR_INVALID_ARGUMENT)?;
        description.write(0);
        Ok(())
    }

    fn amd_comgr_destroy_metadata(_description: u64) {
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(code: Code) -> *const c_char {
    if code == COMPILATION_FAILED { c"HIPRTC_ERROR_COMPILATION" } else { c"invalid input" }.as_ptr()
}

fn compile(
    platform: &dyn Platform,
    source: &str,
    options: &[&str],
) -> Result<Vec<u8>, RuntimeError> {
    let architecture = options.iter().find_map(|option| option.strip_prefix("--offload-arch="));
    let device = device_with(platform, architecture)
        .ok_or_else(|| RuntimeError::new("the options name no device's architecture"))?;
    let code = platform.compile(device, source, options)?;
    Ok(modules::image(&platform.devices()[device].architecture, &code))
}

fn device_with(platform: &dyn Platform, architecture: Option<&str>) -> Option<usize> {
    platform.devices().iter().position(|device| Some(&*device.architecture) == architecture)
}

/// Converts a C string to a `&str`, and fails if it is not UTF-8.
///
/// # Safety
///
/// `string` must point to a NUL-terminated string that stays valid and unchanged for `'a`.
unsafe fn text<'a>(string: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller guarantees that the string is NUL-terminated and outlives the result.
    unsafe { CStr::from_ptr(string) }.to_str().or(Err(INVALID_INPUT))
}
