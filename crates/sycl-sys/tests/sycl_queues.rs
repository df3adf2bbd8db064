//! Tests the shim's queues and errors against a real runtime, with `foreign.cpp` as a C++ caller.

use std::ffi::{CStr, c_char, c_void};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, mem, ptr};

use libloading::Library;
use sycl_sys::*;

/// `sycl::errc::invalid`.
const INVALID: sycl_status = 8;

static SHIM: LazyLock<&Shim> = LazyLock::new(|| {
    // SAFETY: the library is the SYCL runtime that the shim was built against. It is opened before
    // the shim and never closed, so the shim binds to it.
    unsafe {
        mem::forget(Library::new(format!("{BUILD_ROOT}/lib/{LIBRARY}").as_str()).unwrap());
        Shim::load().unwrap()
    }
});

static FOREIGN: LazyLock<Library> = LazyLock::new(|| {
    let output = concat!(env!("CARGO_TARGET_TMPDIR"), "/libsycl-foreign.so");
    let mut compile = Command::new(env::var_os("CXX").unwrap_or("c++".into()));
    compile.args(["-std=c++17", "-w", "-shared", "-fPIC", "tests/foreign.cpp", "-o", output]);
    compile.args([format!("-I{BUILD_ROOT}/include"), format!("{BUILD_ROOT}/lib/{LIBRARY}")]);
    assert!(compile.status().unwrap().success());
    LazyLock::force(&SHIM);
    // SAFETY: opening a library runs its initialisers, and this one has just been built from
    // `foreign.cpp`.
    unsafe { Library::new(output) }.unwrap()
});

/// Calls a function of `foreign.cpp`.
macro_rules! foreign {
    ($name:ident($($argument:expr => $type:ty),*) -> $result:ty) => {
        FOREIGN.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name)).unwrap()($($argument),*)
    };
}

type Native = *mut c_void;

fn error_text() -> String {
    // SAFETY: the shim returns a C string that is valid until this thread's next failing call, and
    // the text is copied at once.
    unsafe { CStr::from_ptr(SHIM.sycl_error_text()) }.to_string_lossy().into_owned()
}

/// Returns the first device, a new queue on it, and the `sycl::queue` inside that queue.
fn open() -> (*const sycl_device, *mut sycl_queue, Native) {
    let mut device = ptr::null();
    let mut queue = ptr::null_mut();
    // SAFETY: each output pointer is to a local, and all zeroes are a valid `sycl_device_info`. The
    // device and the queue are used only after the calls that return them have succeeded.
    unsafe {
        assert_eq!(SHIM.sycl_device_get(0, &mut device, &mut mem::zeroed()), 0, "{}", error_text());
        assert_eq!(SHIM.sycl_queue_create(device, &mut queue), 0);
        (device, queue, SHIM.sycl_queue_native(queue))
    }
}

#[test]
fn an_adopted_queue_runs_in_order_and_outlives_the_callers_handle() {
    let (device, _, like) = open();
    let mut queue = ptr::null_mut();
    let mut memory = ptr::null_mut();
    // SAFETY: no handle is used after it has been destroyed, and the foreign calls have the
    // signatures in `foreign.cpp`. Every access is within the three bytes allocated, which are read
    // only after `sycl_queue_destroy` has waited for the work.
    unsafe {
        assert_eq!(SHIM.sycl_allocate(device, SYCL_MEMORY_HOST, 64, 3, &mut memory), 0);
        memory.write_bytes(0, 3);
        let theirs = foreign!(new_queue(like => Native, false => bool) -> Native);
        assert_eq!(SHIM.sycl_queue_adopt(device, theirs, &mut queue), 0, "{}", error_text());
        foreign!(store_late(theirs => Native, memory => Native, 7 => u8) -> ());
        let ours = SHIM.sycl_queue_native(queue);
        assert!(foreign!(is_same_queue(ours => Native, theirs => Native) -> bool));
        assert_eq!(SHIM.sycl_native_queue_delete(theirs), 0);

        assert_eq!(SHIM.sycl_copy(queue, memory.add(1), memory, 1), 0);
        assert_eq!(SHIM.sycl_copy(queue, memory.add(2), memory.add(1), 1), 0);
        assert_eq!(SHIM.sycl_memset(queue, memory, 9, 1), 0);
        assert_eq!(SHIM.sycl_queue_destroy(queue), 0);
        assert_eq!(*memory.cast::<[u8; 3]>(), [9, 7, 7]);
        assert_eq!(SHIM.sycl_free(device, memory), 0);
    }
}

#[test]
fn a_queue_waits_for_another_whether_or_not_either_is_in_order() {
    let (device, _, like) = open();
    for in_order in [[true, true], [true, false], [false, true], [false, false]] {
        let mut memory = ptr::null_mut();
        // SAFETY: no handle is ever destroyed, and the foreign calls have the signatures in
        // `foreign.cpp`. Every access is within the two bytes allocated, which are read only after
        // a wait that covers the work of both queues.
        unsafe {
            let [first, second] = in_order.map(|in_order| {
                let mut queue = open().1;
                if !in_order {
                    let theirs = foreign!(new_queue(like => Native, false => bool) -> Native);
                    assert_eq!(SHIM.sycl_queue_adopt(device, theirs, &mut queue), 0);
                }
                queue
            });
            assert_eq!(SHIM.sycl_allocate(device, SYCL_MEMORY_HOST, 64, 2, &mut memory), 0);
            memory.write_bytes(0, 2);
            let native = SHIM.sycl_queue_native(first);
            foreign!(store_late(native => Native, memory => Native, 7 => u8) -> ());
            assert_eq!(SHIM.sycl_queue_wait_for(second, first), 0);
            assert_eq!(SHIM.sycl_copy(second, memory.add(1), memory, 1), 0);
            assert_eq!(SHIM.sycl_queue_wait(second), 0);
            assert_eq!(*memory.cast::<[u8; 2]>(), [7, 7], "{in_order:?}");
        }
    }
}

#[test]
fn a_queue_of_another_context_is_refused() {
    let (device, _, like) = open();
    let mut queue = ptr::null_mut();
    // SAFETY: no handle is ever destroyed, and the foreign call has the signature in `foreign.cpp`.
    // The shim checks for a null queue.
    unsafe {
        let theirs = foreign!(new_queue(like => Native, true => bool) -> Native);
        assert_eq!(SHIM.sycl_queue_adopt(device, theirs, &mut queue), INVALID);
        assert!(error_text().contains("context"), "{}", error_text());
        assert_eq!(SHIM.sycl_queue_adopt(device, ptr::null(), &mut queue), INVALID);
    }
    assert!(queue.is_null());
}

#[test]
fn an_asynchronous_exception_is_reported_once_by_the_next_wait() {
    let (_, queue, native) = open();
    // SAFETY: the queue is destroyed only by the last call, and the foreign call has the signature
    // in `foreign.cpp`.
    unsafe {
        foreign!(throw_later(native => Native) -> ());
        assert_eq!((SHIM.sycl_queue_wait(queue), error_text().as_str()), (-1, "thrown later"));
        assert_eq!(SHIM.sycl_queue_destroy(queue), 0);
    }
}

#[test]
fn a_failed_compilation_gives_the_log() {
    extern "C" fn ignore(_: *mut c_void, _: *const c_char, _: usize) {}

    let device = open().0;
    let source = c"int x = undeclared_name;".as_ptr();
    // SAFETY: the source is a C string. The number of options is zero, so their null pointer is not
    // read, and `ignore` does not use its null target.
    let status =
        unsafe { SHIM.sycl_compile(device, source, ptr::null(), 0, Some(ignore), ptr::null_mut()) };
    assert_ne!(status, 0);
    assert!(error_text().contains("undeclared_name"), "{}", error_text());
}
