//! Inspects the machine code that AMD's hipRTC generates for kernels, and tests managed memory on
//! the stand-in, a substitute for the HIP runtime that needs no GPU.

use std::fs;
use std::path::Path;
use std::process::Command;

use granum::prelude::*;
use granum::{Hip, HipManagedSpace};
use space_hip::Amd;

use crate::support::{files, output_of, part, path_in, run_part};

const TOOLKIT: &str = "GRANUM_HIP_STAND_IN_TOOLKIT";
const DUMP: &str = "GRANUM_DUMP_KERNELS";
/// The bytes of local data share (LDS) in a compute unit of gfx90a.
const LDS_BYTES: usize = 64 << 10;

/// Makes `command` run on the stand-in, even on a machine that has an AMD GPU.
fn on_stand_in<'a>(command: &'a mut Command, architecture: &str) -> &'a mut Command {
    let library = path_in(TOOLKIT).with_file_name("libgranum_hip_stand_in.so");
    command.env("GRANUM_HIP_RUNTIME", &library).env("GRANUM_HIPRTC", &library);
    command.env("GRANUM_HIP_STAND_IN", architecture)
}

/// Accesses work-group memory in every way that the generated source can.
fn use_group_memory<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let places = Scratch::<u32, 1>::level_0("places", [64])?;
    let bytes = Scratch::<u8, 1>::level_0("bytes", [64])?;
    let pairs = Scratch::<[f64; 2], 1>::level_0("pairs", [64])?;
    let far = Scratch::<f64, 1>::level_1("far", [64])?;
    let gather = kernel!(|team: Team| {
        team.parallel_for(0..64usize, |i| {
            places[i] = 63 - i as u32;
            bytes[i] = i as u8;
            pairs[i] = [i as f64, 1.0];
            far[i] = 2.0;
        });
        team.barrier();
        // The result of the first load is used as an index, so that load is volatile.
        team.parallel_reduce(0..64usize, Sum, |i| {
            let place = places[i] as usize;
            pairs[place][0] * far[bytes[place] as usize] + pairs[i][1]
        })
    });
    let total = exec.parallel_reduce("gather", TeamPolicy::new(2), Sum, gather)?;
    assert_eq!(total, 2.0 * (63.0 * 64.0 + 64.0));

    let sums = Scratch::<f64, 1>::level_0("sums", [1])?.atomic();
    let largest = Scratch::<u32, 1>::level_0("largest", [1])?.atomic();
    let mut winner = exec.new_view::<u32, 1>("winner", 1)?;
    let winning = winner.atomic();
    let atomics = kernel!(|team: Team| {
        team.parallel_for(0..100u32, |i| {
            sums.add(0, 1.0);
            largest.fetch_max(0, i);
        });
        team.barrier();
        winning.fetch_max(0, largest.fetch_add(0, 0) + sums.fetch_add(0, 0.0) as u32);
    });
    exec.parallel_for("atomics", TeamPolicy::new(2), atomics)?;
    assert_eq!(winner.to_vec()?, [199]);

    let mut bins = exec.new_view::<u32, 1>("bins", 4)?;
    let counts = bins.scatter();
    exec.parallel_for("histogram", 0..40_000usize, kernel!(|i| counts.add(i % 4, 1)))?;
    assert_eq!(bins.to_vec()?, [10_000; 4]);

    let mut before = exec.new_view::<u64, 1>("before", 5_000)?;
    let emit = kernel!(|i, sum, _own| before[i] = sum);
    exec.parallel_scan("scan", 0..5_000usize, Sum, kernel!(|i| i as u64), emit)?;
    assert!(before.to_vec()?.into_iter().eq((0..5_000).map(|i| (i * i - i) / 2)));
    Ok(())
}

#[test]
fn on_gfx90a_a_groups_memory_is_reached_by_lds_instructions_and_three_scans_fit_a_compute_unit() {
    part("launch", || use_group_memory(&Hip::new()?));
    part("compile", || {
        let hiprtc = Amd::compiler("gfx90a:sramecc+:xnack-");
        for source in files(&path_in(DUMP), "cpp") {
            let code_object = hiprtc.compile(&fs::read_to_string(&source).unwrap()).unwrap();
            fs::write(source.with_extension("hsaco"), code_object).unwrap();
        }
        Ok(())
    });
    let folder = tempfile::tempdir().unwrap();
    let toolkit = path_in(TOOLKIT);
    run_part("launch", |command| on_stand_in(command, "gfx90a").env(DUMP, folder.path()));
    run_part("compile", |command| {
        command.env("GRANUM_HIPRTC", toolkit.join("lib/libhiprtc.so.6")).env(DUMP, folder.path())
    });

    let code_objects = files(folder.path(), "hsaco");
    let read = |label: &str, tool: &str, option: &str| {
        let is_it = |file: &&_| Path::to_str(file).unwrap().contains(&format!("/{label}-"));
        let file = code_objects.iter().map(AsRef::as_ref).find(is_it).unwrap();
        output_of(Command::new(toolkit.join("bin").join(tool)).arg(option).arg(file))
    };
    for label in ["gather", "atomics", "histogram", "scan"] {
        let code = read(label, "llvm-objdump", "--disassemble");
        let count = |instruction| code.matches(&format!("\t{instruction}")).count();
        let counts = ["ds_read", "ds_write", "flat_"].map(count);
        println!("{label}: ds_read, ds_write and flat instructions: {counts:?}");
        assert!(counts[0] > 0 && counts[1] > 0 && counts[2] == 0, "{label}: {counts:?}");
    }
    let notes = read("scan", "llvm-readelf", "--notes");
    let size = notes.lines().find_map(|line| line.split_once(".group_segment_fixed_size:"));
    let bytes: usize = size.unwrap().1.trim().parse().unwrap();
    println!("scan: {bytes} bytes of LDS");
    assert_eq!(LDS_BYTES / bytes, 3, "{bytes} bytes");
}

#[test]
fn managed_memory_warns_once_unless_xnack_is_on() {
    part("device", || View::<u8, 1, granum::HipSpace>::new("x", 1).map(drop));
    part("managed", || {
        let [_x, _y] =
            ["x", "y"].map(|label| View::<u8, 1, HipManagedSpace>::new(label, 1).unwrap());
        Ok(())
    });
    let warnings = |name, architecture, (variable, value)| {
        let text = run_part(name, |command| {
            on_stand_in(command, architecture).env_remove("HSA_XNACK").env(variable, value)
        });
        let causes = text.lines().filter_map(|line| line.split_once("speed of the bus: "));
        causes.map(|(_, cause)| cause.to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(
        warnings("managed", "gfx90a", ("HSA_XNACK", "0")),
        ["XNACK is off on this gfx90a; set HSA_XNACK=1"]
    );
    assert_eq!(
        warnings("managed", "gfx1100", ("HSA_XNACK", "1")),
        ["gfx1100 has no XNACK; keep the data of kernels in HipSpace"]
    );
    assert_eq!(warnings("managed", "gfx90a", ("HSA_XNACK", "1")), [""; 0]);
    assert_eq!(warnings("managed", "gfx90a", ("KOKKOS_DISABLE_WARNINGS", "1")), [""; 0]);
    assert_eq!(warnings("device", "gfx90a", ("HSA_XNACK", "0")), [""; 0]);
}
