//! Loads a library that has the C interface of Kokkos Tools, version 20240906, and forwards events
//! to it. The library may lack any of the interface's symbols.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_int, c_void};
use std::{env, ptr};

use libloading::Library;
use parking_lot::Mutex;

use crate::error::{Result, RuntimeError};
use crate::event;
use crate::event::{Activity, Event, Memory, Place, Queues, Tool};
use crate::lifecycle::Settings;

const INTERFACE_VERSION: u64 = 20_240_906;
/// The device id of a global fence. It matches no instance, since instances are numbered from 1.
const EVERYWHERE: u32 = 0;
/// The size of the interface's name of a memory space, including the final NUL.
const SPACE_NAME_BYTES: usize = 64;
/// The number of slots in the interface's table of functions that a tool may call.
const ACTIONS: usize = 32;
/// The number of flags in the interface's settings. The first is the tool's request for fences.
const SETTINGS: usize = 256;

type Text = *const c_char;

/// The name of a memory space, as the interface passes it.
#[repr(C)]
struct Space([u8; SPACE_NAME_BYTES]);

/// The functions that a tool may call. Only the first, a fence, is provided.
#[repr(C)]
struct Actions([Option<extern "C" fn(u32)>; ACTIONS]);

/// Declares the symbols, without their prefix `kokkosp_`. Each gets a method that calls the symbol
/// if the tool has it.
macro_rules! symbols {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {
        struct Symbols {
            $($name: Option<unsafe extern "C" fn($($ty),*)>,)*
        }

        impl Symbols {
            /// # Safety
            ///
            /// The library must never be closed, and its `kokkosp_` symbols must have the
            /// interface's signatures.
            unsafe fn find(library: &Library) -> Self {
                // SAFETY: the caller guarantees that each symbol has the declared type, and that
                // the library stays open, so the function pointers may outlive the borrow.
                unsafe { Self { $($name: library.get(concat!("kokkosp_", stringify!($name))).ok().map(|symbol| *symbol),)* } }
            }

            $(
                /// # Safety
                ///
                /// The pointer arguments must be valid, and no other thread may be inside the tool.
                #[allow(clippy::too_many_arguments)]
                unsafe fn $name(&self, $($argument: $ty),*) {
                    if let Some(function) = self.$name {
                        // SAFETY: `find` took the function from a library that stays open. The
                        // caller guarantees valid pointers, and that no other thread is inside the
                        // tool.
                        unsafe { function($($argument),*) }
                    }
                }
            )*
        }
    };
}

symbols! {
    init_library(sequence: c_int, version: u64, devices: u32, info: *mut c_void);
    finalize_library();
    request_tool_settings(count: u32, settings: *mut [bool; SETTINGS]);
    provide_tool_programming_interface(count: u32, actions: Actions);
    parse_args(count: c_int, arguments: *mut *mut c_char);
    print_help(program: *mut c_char);
    declare_metadata(key: Text, value: Text);
    begin_parallel_for(label: Text, device: u32, handle: *mut u64);
    end_parallel_for(handle: u64);
    begin_parallel_reduce(label: Text, device: u32, handle: *mut u64);
    end_parallel_reduce(handle: u64);
    begin_parallel_scan(label: Text, device: u32, handle: *mut u64);
    end_parallel_scan(handle: u64);
    begin_fence(label: Text, device: u32, handle: *mut u64);
    end_fence(handle: u64);
    push_profile_region(name: Text);
    pop_profile_region();
    profile_event(name: Text);
    allocate_data(space: Space, label: Text, data: *const c_void, bytes: u64);
    deallocate_data(space: Space, label: Text, data: *const c_void, bytes: u64);
    begin_deep_copy(
        to_space: Space, to_label: Text, to: *const c_void,
        from_space: Space, from_label: Text, from: *const c_void, bytes: u64
    );
    end_deep_copy();
    dual_view_sync(label: Text, data: *const c_void, device: bool);
    dual_view_modify(label: Text, data: *const c_void, device: bool);
    create_profile_section(name: Text, handle: *mut u32);
    start_profile_section(handle: u32);
    stop_profile_section(handle: u32);
    destroy_profile_section(handle: u32);
}

pub(super) struct KokkosTool {
    symbols: Symbols,
    needs_fences: bool,
    /// The tool's own handles for the kernels, fences and sections that are open, by Granum's ids.
    handles: Mutex<HashMap<u64, u64>>,
}

impl KokkosTool {
    /// Opens a tool for the rest of the program, and calls its start-up functions.
    pub(super) fn load(path: &str, settings: &Settings) -> Result<Self, RuntimeError> {
        extern "C" fn fence(_device: u32) {
            event::wait_quietly(Queues::All);
        }

        let program = env::args_os().next().unwrap_or_default().to_string_lossy().into_owned();
        let words = settings.tools_args.iter().flat_map(|arguments| arguments.split_whitespace());
        // The tool may keep the arguments, so they are never freed.
        let arguments = [&*program].into_iter().chain(words).map(|word| text(word).into_raw());
        let arguments = arguments.chain([ptr::null_mut()]).collect::<Vec<_>>().leak();
        let mut actions = Actions([None; ACTIONS]);
        actions.0[0] = Some(fence);
        let mut requests = [false; SETTINGS];
        requests[0] = true;

        // SAFETY: the user who names a tool vouches for its initialisers and its signatures. The
        // library is leaked, so it is never closed. The arguments are leaked and `requests`
        // outlives its call, so the pointers are valid. No other thread knows of the tool yet.
        let symbols = unsafe {
            let library = open(path).map_err(|error| {
                RuntimeError::new(std::error::Error::source(&error).unwrap_or(&error))
            })?;
            let symbols = Symbols::find(Box::leak(Box::new(library)));
            symbols.init_library(0, INTERFACE_VERSION, 0, ptr::null_mut());
            symbols.request_tool_settings(1, &mut requests);
            symbols.provide_tool_programming_interface(1, actions);
            if settings.tools_help == Some(true) {
                symbols.print_help(arguments[0]);
            }
            symbols.parse_args(arguments.len() as c_int - 1, arguments.as_mut_ptr());
            symbols
        };
        Ok(Self { symbols, needs_fences: requests[0], handles: Mutex::default() })
    }
}

impl Tool for KokkosTool {
    fn event(&self, event: &Event<'_>) {
        let tool = &self.symbols;
        let section = |id| self.handles.lock().get(&id).map(|handle| *handle as u32);
        // SAFETY: each string and each handle outlives the call that receives its pointer. Events
        // are delivered under a lock, so no other thread is inside the tool.
        unsafe {
            match *event {
                Event::Begin { activity, label, place, id } => {
                    let begin = match activity {
                        Activity::ParallelFor => Symbols::begin_parallel_for,
                        Activity::ParallelReduce => Symbols::begin_parallel_reduce,
                        Activity::ParallelScan => Symbols::begin_parallel_scan,
                        Activity::Fence => Symbols::begin_fence,
                    };
                    let mut handle = 0;
                    begin(
                        tool,
                        text(label).as_ptr(),
                        place.map_or(EVERYWHERE, Place::kokkos_id),
                        &mut handle,
                    );
                    self.handles.lock().insert(id, handle);
                }
                Event::End { activity, id } => {
                    let Some(handle) = self.handles.lock().remove(&id) else { return };
                    match activity {
                        Activity::ParallelFor => tool.end_parallel_for(handle),
                        Activity::ParallelReduce => tool.end_parallel_reduce(handle),
                        Activity::ParallelScan => tool.end_parallel_scan(handle),
                        Activity::Fence => tool.end_fence(handle),
                    }
                }
                Event::Allocate { memory, bytes } => {
                    tool.allocate_data(
                        space(memory),
                        text(memory.label).as_ptr(),
                        data(memory),
                        bytes as u64,
                    );
                }
                Event::Deallocate { memory, bytes } => {
                    tool.deallocate_data(
                        space(memory),
                        text(memory.label).as_ptr(),
                        data(memory),
                        bytes as u64,
                    );
                }
                Event::BeginDeepCopy { to, from, bytes } => {
                    let to_label = text(to.label);
                    let from_label = text(from.label);
                    tool.begin_deep_copy(
                        space(to),
                        to_label.as_ptr(),
                        data(to),
                        space(from),
                        from_label.as_ptr(),
                        data(from),
                        bytes as u64,
                    );
                }
                Event::EndDeepCopy => tool.end_deep_copy(),
                Event::DualViewSync { memory, device, .. } => {
                    tool.dual_view_sync(text(memory.label).as_ptr(), data(memory), device);
                }
                Event::DualViewModify { memory, device } => {
                    tool.dual_view_modify(text(memory.label).as_ptr(), data(memory), device);
                }
                Event::PushRegion { name } => tool.push_profile_region(text(name).as_ptr()),
                Event::PopRegion => tool.pop_profile_region(),
                Event::CreateSection { name, id } => {
                    let mut handle = 0;
                    tool.create_profile_section(text(name).as_ptr(), &mut handle);
                    self.handles.lock().insert(id, handle.into());
                }
                Event::StartSection { id } => {
                    section(id).into_iter().for_each(|handle| tool.start_profile_section(handle))
                }
                Event::StopSection { id } => {
                    section(id).into_iter().for_each(|handle| tool.stop_profile_section(handle))
                }
                Event::DestroySection { id } => {
                    let Some(handle) = self.handles.lock().remove(&id) else { return };
                    tool.destroy_profile_section(handle as u32);
                }
                Event::Mark { name } => tool.profile_event(text(name).as_ptr()),
                Event::Metadata { key, value } => {
                    tool.declare_metadata(text(key).as_ptr(), text(value).as_ptr())
                }
                Event::Compile { .. } => {}
                Event::Finalize => tool.finalize_library(),
            }
        }
    }

    fn needs_fences(&self) -> bool {
        self.needs_fences
    }
}

/// Opens a tool's library. On Unix its symbols become visible to the tools that it loads in turn,
/// as they do in Kokkos.
///
/// # Safety
///
/// The library's initialisers must be sound to run.
unsafe fn open(path: &str) -> Result<Library, libloading::Error> {
    cfg_select! {
        unix => {
            use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_NOW};
            // SAFETY: opening runs the library's initialisers, which the caller guarantees are
            // sound.
            unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }.map(Library::from)
        }
        // SAFETY: opening runs the library's initialisers, which the caller guarantees are sound.
        _ => unsafe { Library::new(path) },
    }
}

/// Converts a label into a C string. A NUL in the label is written as `\0`, so that the rest is not
/// lost.
fn text(label: &str) -> CString {
    CString::new(label.replace('\0', "\\0")).expect("no NUL is left")
}

fn space(memory: Memory<'_>) -> Space {
    let mut name = [0; SPACE_NAME_BYTES];
    let length = memory.space.len().min(SPACE_NAME_BYTES - 1);
    name[..length].copy_from_slice(&memory.space.as_bytes()[..length]);
    Space(name)
}

fn data(memory: Memory<'_>) -> *const c_void {
    ptr::with_exposed_provenance(memory.address)
}
