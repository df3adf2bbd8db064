//! Tests what the conformance suite does not cover: the devices other than the first, and the
//! prelude's atomics.

use std::path::Path;
use std::{ptr, thread};

use space_device::{Driver, MemoryKind};

use crate::compile::with_large_stack;
use crate::driver::OpenMpDriver;
use crate::runtime::Runtime;

const TYPES: &str =
    "using u32 = unsigned; using u64 = unsigned long long; using f32 = float; using f64 = double;";

/// The Rust counterpart of `Counters` in `counters.cpp`.
#[derive(Debug, Default, PartialEq)]
#[repr(C)]
struct Counters([u64; 2], f64, [u32; 2], f32);

fn count(device: usize, image: &[u8], items: u32) -> Counters {
    let driver = OpenMpDriver::open(device).unwrap();
    let stream = driver.new_stream().unwrap();
    let bytes = size_of::<Counters>();
    let block = driver.allocate(MemoryKind::Device, bytes).unwrap();
    let mut counters = Counters::default();
    let host = (ptr::from_mut(&mut counters).cast(), MemoryKind::Host);
    let arguments = [block.addr().get() as u64, items.into()];
    // SAFETY: the image is the compiled `counters.cpp`, whose parameter is the address of a
    // `Counters` and a number of items. Both sides of the copy have the size of `Counters`. Every
    // call is synchronous, so the block is idle when it is freed.
    unsafe {
        let kernel = driver.load(image, space_device::ENTRY_POINT).unwrap();
        driver.zero(&stream, block.as_ptr(), bytes).unwrap();
        Runtime::get(0).unwrap().call(|_| kernel(arguments.as_ptr(), device as i32, 1, 1));
        driver.copy(&stream, host, (block.as_ptr(), MemoryKind::Device), bytes).unwrap();
        driver.free(MemoryKind::Device, block).unwrap();
    }
    counters
}

#[test]
#[ignore = "needs libomptarget"]
fn all_devices_count_atomically_at_once_and_the_hosts_number_is_refused() {
    let first = OpenMpDriver::open(0).unwrap();
    let source = [TYPES, first.dialect().prelude(), include_str!("source/counters.cpp")];
    let image = &first.compile(&source.join("\n")).unwrap();
    let devices = OpenMpDriver::devices().unwrap().len();
    thread::scope(|scope| {
        for device in 0..devices {
            let n = 5_000 + device as u32;
            let expected = Counters([n.into(); 2], n.into(), [n; 2], n as f32);
            scope.spawn(move || assert_eq!(count(device, image, n), expected));
        }
    });
    let refusal = OpenMpDriver::open(devices).map(drop).unwrap_err();
    assert_eq!(refusal.to_string(), format!("there is no device {devices}"));
}

#[test]
#[ignore = "needs libomptarget"]
fn the_compiler_gets_a_large_stack_and_its_arguments_as_text() {
    let script = r#"ulimit -s; printf %s "$0""#;
    let mut command = with_large_stack(Path::new("/bin/sh"));
    let output = command.args(["-c", script, "a $b; 'c'"]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "262144\na $b; 'c'");
}
