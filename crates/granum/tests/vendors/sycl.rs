//! Tests support for Intel's GPUs without one. The tests inspect the machine code that Intel's
//! offline compiler `ocloc` generates, and run on a CPU device that describes itself as an Arc GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use granum::prelude::*;
use granum::{Sycl, SyclSharedUsmSpace};

use crate::support::{files, output_of, part, path_in, run_part};

/// The shared library that is built from `arc.cpp`.
static ARC: LazyLock<PathBuf> = LazyLock::new(|| {
    let runtime = path_in("GRANUM_SYCL");
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libsycl-arc.so");
    let mut compile = Command::new(env::var_os("CXX").unwrap_or("c++".into()));
    compile.args(["-std=c++17", "-w", "-shared", "-fPIC", "tests/vendors/arc.cpp", "-o"]);
    compile.arg(&library).arg("-I").arg(runtime.with_file_name("../include")).arg(&runtime);
    output_of(compile.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(runtime.with_file_name(".")));
    library
});

fn as_arc(command: &mut Command) -> &mut Command {
    command.env("LD_PRELOAD", &*ARC).env("ONEAPI_DEVICE_SELECTOR", "*:cpu")
}

fn refusal<T>(result: Result<T>) -> String {
    result.map(drop).unwrap_err().to_string()
}

#[test]
fn a_device_with_f64_comes_before_one_without() {
    part("list", || {
        let lacks_f64 =
            Sycl::devices()?.into_iter().map(|each| each.architecture.ends_with("no f64"));
        assert_eq!(lacks_f64.collect::<Vec<_>>(), [false, true]);
        let sum = |exec: Sycl| exec.parallel_reduce("sum", 0..4u32, Sum, kernel!(|i| i as f64));
        assert_eq!(sum(Sycl::new()?)?, 6.0);
        assert!(refusal(sum(Sycl::on_device(1)?)).contains("uses f64"));
        Ok(())
    });
    run_part("list", |command| as_arc(command).env("STAND_IN_BESIDE", "1"));
}

#[test]
fn a_device_without_f64_refuses_the_kernels_that_use_it() {
    part("launch", || {
        let exec = Sycl::new()?;
        let mut x = exec.view_from_slice("x", &[1f32, 2.0])?;
        let wide = exec.view_from_slice("wide", &[1f64, 2.0])?;
        let factor = wide.to_vec()?[1];
        for launched in [
            exec.parallel_for("k", 0..2, kernel!(|i| x[i] = wide[i] as f32)),
            exec.parallel_for("k", 0..2, kernel!(|i| x[i] *= factor as f32)),
            exec.parallel_for("k", 0..2, kernel!(|i| x[i] = (x[i] as f64).sin() as f32)),
        ] {
            let text = refusal(launched);
            assert!(
                text.contains("\"k\"") && text.contains("uses f64, which the device lacks"),
                "{text}"
            );
        }
        assert_eq!(exec.parallel_reduce("sum", 0..2, Sum, kernel!(|i| x[i] * 0.5))?, 1.5);
        Ok(())
    });
    run_part("launch", as_arc);
}

#[test]
fn shared_memory_without_atomics_is_used_in_turns() {
    part("launch", || {
        let exec = Sycl::new()?;
        let mut x = View::<u32, 1, SyclSharedUsmSpace>::new("x", 2)?;
        let mut front = x.subview(0..1)?;
        let back = x.subview(1..2)?;
        let steps = 20_000_000u32;
        let mut slow = || {
            let cycle = kernel!(|i| {
                let mut state = 1u32;
                for step in 0..steps {
                    state = (state ^ step).wrapping_mul(31);
                }
                front[i] = state | 1;
            });
            exec.parallel_for("slow", 0..1, cycle)
        };

        // On this device, the host and a kernel must not use one allocation at the same time. So a
        // guard waits for a kernel on a different part, and blocks the launch of another.
        slow()?;
        let guard = back.read()?;
        // SAFETY: the element must be accessible and not written concurrently. It is in shared
        // memory, which the host can access, and taking the guard has waited for all work on the
        // allocation.
        assert_ne!(unsafe { x.as_ptr().read_volatile() }, 0);
        assert!(matches!(slow(), Err(Error::Guarded { .. })));
        assert_eq!(x.read()?[1], guard[0]);
        drop(guard);
        slow()?;

        // Copies within one allocation, graphs and the two sides of a `DualView` also alternate
        // between the host and the device.
        exec.deep_copy(&mut x.subview(1..2)?, &*x.subview(0..1)?)?;
        assert_eq!(x.to_vec()?, [back.to_vec()?[0]; 2]);
        let mut dual = DualView::<u32, 1, SyclSharedUsmSpace>::new("dual", 1)?;
        let side = dual.device_mut()?;
        let graph =
            exec.record("step", |exec| exec.parallel_for("add", 0..1, kernel!(|i| side[i] += 1)))?;
        for round in 1..=100 {
            graph.launch()?;
            dual.host_mut()?.write()?[0] += 1;
            assert_eq!(dual.host()?.read()?[0], 2 * round);
        }

        let atomic = x.atomic();
        let text = refusal(exec.parallel_for("add", 0..2, kernel!(|i| atomic.add(i, 1))));
        assert!(text.contains("has atomics on shared memory, which its device lacks"), "{text}");
        Ok(())
    });
    run_part("launch", as_arc);
}

#[test]
fn an_allocation_above_the_devices_limit_names_the_limit_and_its_variable() {
    const LIMIT: usize = 256 << 20;
    part("allocate", || {
        let text = refusal(Sycl::new()?.new_view::<u8, 1>("large", LIMIT + 1));
        assert!(text.contains(&format!("at most {LIMIT} bytes in one allocation")), "{text}");
        assert!(text.contains("UR_L0_ENABLE_RELAXED_ALLOCATION_LIMITS=1"), "{text}");
        Ok(())
    });
    let limit = format!("{LIMIT}B");
    run_part("allocate", |command| {
        as_arc(command).env("CL_CONFIG_CPU_FORCE_MAX_MEM_ALLOC_SIZE", limit)
    });
}

/// The SPIR-V of the single kernel of a test part, and the options that the runtime passed to the
/// device's compiler.
struct Build {
    folder: tempfile::TempDir,
    options: String,
}

impl Build {
    fn of(part: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let trace = run_part(part, |command| {
            let variables = [("SYCL_DUMP_IMAGES", "1"), ("SYCL_UR_TRACE", "2")];
            as_arc(command).envs(variables).current_dir(folder.path())
        });
        let mut calls = trace.lines().skip_while(|line| !line.contains("urProgramCreateWithIL"));
        let build = calls.find(|line| line.contains("<--- urProgramBuild")).unwrap();
        let options = build.split_once(".pOptions = ").unwrap().1.split(['(', ')']).nth(1).unwrap();
        Self { folder, options: options.to_owned() }
    }

    /// Compiles the kernel for `gpu`, and returns the disassembly.
    fn assembly(&self, gpu: &str, options: &str) -> String {
        let work = tempfile::tempdir().unwrap();
        let ocloc = |arguments: &[&str]| {
            let mut command = Command::new(path_in("GRANUM_TEST_OCLOC"));
            command.env("LD_LIBRARY_PATH", path_in("GRANUM_TEST_OCLOC_LIBRARIES"));
            output_of(command.args(arguments).args(["-device", gpu]).current_dir(work.path()));
        };
        fs::copy(&files(self.folder.path(), "spv")[0], work.path().join("kernel.spv")).unwrap();
        let output = ["-output", "kernel", "-output_no_suffix", "-options", options];
        ocloc(&[&["compile", "-spirv_input", "-file", "kernel.spv"][..], &output].concat());
        ocloc(&["disasm", "-file", "kernel", "-dump", "text"]);
        fs::read_to_string(&files(&work.path().join("text"), "asm")[0]).unwrap()
    }
}

fn count(assembly: &str, instruction: &str) -> usize {
    assembly.split_whitespace().filter(|word| *word == instruction).count()
}

#[test]
#[ignore = "needs ocloc"]
fn ocloc_rounds_f32_division_and_square_root_correctly() {
    part("division", || {
        let exec = Sycl::new()?;
        let mut x = exec.view_from_slice("x", &[[7f32, 3.0]])?;
        exec.parallel_for("division", (0..1).strict(), kernel!(|i| x[i][0] /= x[i][1]))?;
        exec.fence("done")
    });
    part("root", || {
        let exec = Sycl::new()?;
        let mut x = exec.view_from_slice("x", &[7f32])?;
        exec.parallel_for("root", (0..1).strict(), kernel!(|i| x[i] = x[i].sqrt()))?;
        exec.fence("done")
    });
    for (name, approximation, exact) in
        [("division", "math.inv", "math.invm"), ("root", "math.sqt", "math.rsqtm")]
    {
        let build = Build::of(name);
        // Ponte Vecchio has instructions that start a correctly rounded IEEE 754 result, which
        // `madm` instructions complete.
        let [passed, default] = [&*build.options, ""].map(|options| {
            let assembly = build.assembly("pvc", options);
            [approximation, exact, "madm"].map(|instruction| count(&assembly, instruction))
        });
        println!("{name} on pvc, {:?}: {passed:?}, and without: {default:?}", build.options);
        assert!(passed[0] == 0 && passed[1] > 0 && passed[2] > 0, "{name}: {passed:?}");
        assert!(default[0] > 0 && default[1] == 0, "{name}: {default:?}");

        // Arc refines an approximation with fused multiply-adds.
        const FEWEST_REFINEMENTS: usize = 4;
        let [passed, default] =
            [&*build.options, ""].map(|options| count(&build.assembly("dg2", options), "mad"));
        println!("{name} on dg2: {passed} mad, and without: {default}");
        assert!(passed >= default + FEWEST_REFINEMENTS, "{name}: {passed} against {default}");
    }
}

#[test]
#[ignore = "needs ocloc"]
fn ocloc_compiles_a_team_kernel_in_f32_for_a_gpu_without_f64() {
    part("team", || {
        let roots = Scratch::<f32, 1>::level_0("roots", [64])?;
        let sum = kernel!(|team: Team| {
            team.parallel_for(0..64usize, |i| roots[i] = (i as f32).powi(2).sqrt() * 0.5);
            team.barrier();
            team.parallel_reduce(0..64usize, Sum, |i| roots[63 - i])
        });
        assert_eq!(Sycl::new()?.parallel_reduce("team", TeamPolicy::new(1), Sum, sum)?, 1008.0);
        Ok(())
    });
    let build = Build::of("team");
    let assembly = build.assembly("dg2", &build.options);
    assert!(assembly.contains(":f ") && !assembly.contains(":df"), "{assembly}");
}
