//! A library with the C interface of Kokkos Tools, version 20240906. Any symbol may be missing.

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
/// The device id of a global fence: no instance has the number 0.
const EVERYWHERE: u32 = 0;

type Text = *const c_char;

#[repr(C)]
struct Space([u8; 64]);

/// What a tool may call. The first function is a fence.
#[repr(C)]
struct Actions([Option<extern "C" fn(u32)>; 32]);

/// Declares the symbols, without their prefix, and a method that calls each if the tool has it.
macro_rules! symbols {
    ($($name:ident($($argument:ident: $ty:ty),*);)*) => {
        struct Symbols {
            $($name: Option<unsafe extern "C" fn($($ty),*)>,)*
        }

        impl Symbols {
            /// # Safety
            ///
            /// The library is never closed, and its `kokkosp_` symbols are the interface's.
            unsafe fn find(library: &Library) -> Self {
                // SAFETY: the caller's promise is passed on.
                unsafe { Self { $($name: library.get(concat!("kokkosp_", stringify!($name))).ok().map(|symbol| *symbol),)* } }
            }

            $(
                /// # Safety
                ///
                /// The pointers are valid, and no other thread is in the tool.
                #[allow(clippy::too_many_arguments)]
                unsafe fn $name(&self, $($argument: $ty),*) {
                    if let Some(function) = self.$name {
                        // SAFETY: the caller's promise is passed on.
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
    request_tool_settings(count: u32, settings: *mut [bool; 256]);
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
    /// The tool's own handles of the kernels, fences and sections that are open, by our ids.
    handles: Mutex<HashMap<u64, u64>>,
}

impl KokkosTool {
    /// Opens a tool for the rest of the program, and takes it through its start-up.
    pub(super) fn load(path: &str, settings: &Settings) -> Result<Self, RuntimeError> {
        extern "C" fn fence(_device: u32) {
            event::wait_quietly(Queues::All);
        }

        let program = env::args_os().next().unwrap_or_default().to_string_lossy().into_owned();
        let words = settings.tools_args.iter().flat_map(|arguments| arguments.split_whitespace());
        // The tool may keep the arguments, so they are never freed.
        let arguments = [&*program].into_iter().chain(words).map(|word| text(word).into_raw());
        let arguments = arguments.chain([ptr::null_mut()]).collect::<Vec<_>>().leak();
        let mut actions = Actions([None; 32]);
        actions.0[0] = Some(fence);
        let mut requests = [false; 256];
        requests[0] = true;

        // SAFETY: whoever names a tool vouches for it. The pointers are valid, and no other thread
        // knows of the tool yet.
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
        // SAFETY: each string lives until its statement ends, and events come one at a time.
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
                    let labels = (text(to.label), text(from.label));
                    let to_label = labels.0.as_ptr();
                    let from_label = labels.1.as_ptr();
                    tool.begin_deep_copy(
                        space(to),
                        to_label,
                        data(to),
                        space(from),
                        from_label,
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

/// On Unix, the tool's symbols are visible to the tools that it loads in turn, as in Kokkos.
///
/// # Safety
///
/// The library's initialisers are sound.
unsafe fn open(path: &str) -> Result<Library, libloading::Error> {
    cfg_select! {
        unix => {
            use libloading::os::unix::{self, RTLD_GLOBAL, RTLD_NOW};
            // SAFETY: the caller's promise is passed on.
            unsafe { unix::Library::open(Some(path), RTLD_NOW | RTLD_GLOBAL) }.map(Library::from)
        }
        // SAFETY: the caller's promise is passed on.
        _ => unsafe { Library::new(path) },
    }
}

/// A label as C takes it. A NUL in it is spelled out, so that the rest is not lost.
fn text(label: &str) -> CString {
    CString::new(label.replace('\0', "\\0")).expect("no NUL is left")
}

fn space(memory: Memory<'_>) -> Space {
    let mut name = [0; 64];
    let length = memory.space.len().min(63);
    name[..length].copy_from_slice(&memory.space.as_bytes()[..length]);
    Space(name)
}

fn data(memory: Memory<'_>) -> *const c_void {
    ptr::with_exposed_provenance(memory.address)
}
