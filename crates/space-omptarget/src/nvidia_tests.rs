//! Tests which GPUs the real libomptarget starts, using a stand-in for the CUDA driver.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use space_device::Driver;

use crate::compile::run;
use crate::driver::OpenMpDriver;
use crate::nvidia::{DRIVER, LIBDEVICE};
use crate::runtime::Runtime;

/// The variable that makes the test act as its own child process. It holds the index of the device
/// to start, or any other text to only list the devices.
const DEVICE: &str = "GRANUM_TEST_DEVICE";

/// Creates a fake CUDA toolkit with the stand-in driver, an empty libdevice, and a `ptxas` that
/// rejects sm_70 as CUDA 13's does. The toolkit has no `libcuda.so`.
fn make_toolkit(folder: &Path) {
    let libdevice = folder.join(LIBDEVICE);
    for part in [&folder.join("bin"), &folder.join("include"), libdevice.parent().unwrap()] {
        fs::create_dir_all(part).unwrap();
    }
    let ptxas = folder.join("bin/ptxas");
    fs::write(&ptxas, "#!/bin/sh\ntest \"$2\" != sm_70\n").unwrap();
    fs::set_permissions(&ptxas, fs::Permissions::from_mode(0o755)).unwrap();

    let libomptarget = env::var_os("GRANUM_OMPTARGET").expect("`cargo xtask` sets it");
    let clang = Path::new(&libomptarget).with_file_name("../bin/clang-19");
    let compile = |options: &str, output: &Path| {
        run(&clang, Command::new(&clang).args(options.split(' ')).arg("-o").arg(output)).unwrap();
    };
    compile("--target=nvptx64-nvidia-cuda -march=sm_80 -emit-llvm -c -xc /dev/null", &libdevice);
    compile(&format!("-shared -fPIC -Wl,-soname,{DRIVER} tests/driver.c"), &folder.join(DRIVER));
}

/// Prints the name of each device. If `device` is given, also starts the runtime for it and prints
/// each device's OpenMP number.
fn report(device: Option<usize>) {
    match OpenMpDriver::devices() {
        Ok(devices) => devices.iter().for_each(|device| println!("<{}>", device.name)),
        Err(error) => println!("<{error}>"),
    }
    for number in device.iter().flat_map(|device| &Runtime::get(*device).unwrap().devices) {
        println!("<{}>", number.as_ref().map_or_else(ToString::to_string, ToString::to_string));
    }
}

#[test]
#[ignore = "needs libomptarget"]
fn only_the_gpus_that_a_process_can_use_get_a_context() {
    if let Ok(device) = env::var(DEVICE) {
        return report(device.parse().ok());
    }
    let folder = tempfile::tempdir().unwrap();
    let toolkit = folder.path();
    make_toolkit(toolkit);
    let before = |first: &Path, variable| {
        let rest = env::var_os(variable).unwrap_or_default();
        env::join_paths([first.to_owned()].into_iter().chain(env::split_paths(&rest))).unwrap()
    };
    let reports = |gpus: &str, device: &str, variables: &[(&str, &str)]| {
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", thread::current().name().unwrap(), "--ignored", "--nocapture"])
            .envs([("STAND_IN_GPUS", gpus), (DEVICE, device), ("GRANUM_OMPTARGET_ARCH", "nvptx64")])
            .envs(variables.iter().copied())
            .env("CUDA_PATH", toolkit)
            .env("PATH", before(&toolkit.join("bin"), "PATH"))
            .env("LD_LIBRARY_PATH", before(toolkit, "LD_LIBRARY_PATH"))
            .output()
            .unwrap();
        let [printed, warned] =
            [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(output.status.success(), "{printed}{warned}");
        let lines = printed.lines().filter_map(|line| line.split_once('<')?.1.strip_suffix('>'));
        (lines.collect::<Vec<_>>().join(", "), warned.into_owned())
    };

    assert_eq!(reports("90 90", "none", &[]).0, "GPU 0, GPU 1");

    let alone =
        "this process has started OpenMP on device 1 alone; set GRANUM_OMPTARGET_GPUS to all";
    assert_eq!(
        reports("90 90", "1", &[("SLURM_STEP_TASKS_PER_NODE", "2(x3)")]).0,
        format!("GPU 0, GPU 1, context on GPU 1, {alone}, 0")
    );

    let variables = [("OMPI_COMM_WORLD_LOCAL_SIZE", "8"), ("GRANUM_OMPTARGET_GPUS", "all")];
    let (mixed, warned) = reports("120 90 70 -80 80", "2", &variables);
    let busy = "cuDevicePrimaryCtxRetain gave error 46, the device is busy";
    assert_eq!(
        mixed,
        format!("GPU 1, GPU 3, GPU 4, context on GPU 1, context on GPU 4, 0, {busy}, 1")
    );
    assert!(warned.contains("GPU 0 is sm_120, and LLVM 19 ends at sm_90"), "{warned}");
    assert!(warned.contains("GPU 2 is sm_70, and "), "{warned}");

    assert_eq!(reports("100", "none", &[]).0, "GPU 0 is sm_100, and LLVM 19 ends at sm_90");
}
