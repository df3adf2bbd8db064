//! Tests of NVRTC, both in this process and in a separate compiler process. They need no GPU.

#![cfg(all(feature = "runtime", target_os = "linux"))]

use std::env;
use std::fs::{self, File};
use std::process::{self, Command};

use space_cuda::Nvidia;

const SOURCE: &str =
    "extern \"C\" __global__ void granum_kernel(float* x) { x[threadIdx.x] *= 3; }";

#[test]
#[ignore = "needs NVRTC"]
fn another_process_gives_the_same_image() {
    let compiler = Nvidia::compiler(90, 13);
    let image = compiler.compile_apart(SOURCE).expect("a process can be started").unwrap();
    assert!(image.starts_with(b"\x7fELF"));
    assert!(image == compiler.compile(SOURCE).unwrap());
}

#[test]
#[ignore = "needs NVRTC"]
fn another_process_gives_the_log_of_a_failed_compilation() {
    let compiler = Nvidia::compiler(90, 13);
    let outcome = compiler.compile_apart("int x = no_such_name;");
    let error = outcome.expect("a process can be started").unwrap_err().to_string();
    assert!(error.contains("_ERROR_COMPILATION") && error.contains("no_such_name"), "{error}");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_gpu_that_is_newer_than_nvrtc_gets_ptx_and_one_that_is_too_old_is_named() {
    let compiler = Nvidia::compiler(990, 13);
    let ptx = String::from_utf8(compiler.compile(SOURCE).unwrap()).unwrap();
    assert!(ptx.contains("\n.target sm_") && ptx.ends_with('\0'), "{ptx}");
    assert!(compiler.compile_apart(SOURCE).unwrap().unwrap() == ptx.as_bytes());

    let error = Nvidia::compiler(35, 13).compile(SOURCE).unwrap_err().to_string();
    assert!(error.contains("cannot compile for sm_35"), "{error}");
}

#[test]
#[ignore = "needs NVRTC"]
fn a_process_whose_program_has_exited_compiles_nothing() {
    let request = format!("{}\0{SOURCE}", Nvidia::compiler(90, 13).identity().unwrap());
    let path = format!("{}/request-{}", env!("CARGO_TARGET_TMPDIR"), process::id());
    let answer_to = |program: u32| {
        fs::write(&path, &request).unwrap();
        Command::new(env::current_exe().unwrap())
            .env("GRANUM_COMPILER_PROCESS", format!("NVRTC{program} 90 13"))
            .stdin(File::options().read(true).write(true).open(&path).unwrap())
            .status()
            .unwrap();
        fs::read(&path).unwrap()
    };
    assert!(answer_to(process::id()).starts_with(b"\x7fELF"));
    assert!(answer_to(process::id() + 1) == request.as_bytes());
    fs::remove_file(path).unwrap();
}
