//! Attaches the tools that the settings and the environment request, and finalizes them.

use super::kokkos::KokkosTool;
use super::profile::Profile;
use crate::error::Result;
use crate::event::{Event, attach, emit};
use crate::instance::finish_timing;
use crate::lifecycle::{Settings, atexit};
use crate::{event, lifecycle};

/// Attaches the profiles and the Kokkos Tools library that the user requests. If the library fails
/// to load, a message is printed and the program continues.
pub(crate) fn start(settings: &Settings) -> Result<()> {
    extern "C" fn at_exit() {
        lifecycle::contain(finalize);
    }

    let mut attached: Vec<_> = Profile::from_environment()?.map(attach).into_iter().collect();
    let mut paths = settings.tools_libs.iter().flat_map(|list| list.split(';'));
    if let Some(path) = paths.find(|path| !path.is_empty()) {
        match KokkosTool::load(path, settings) {
            Ok(tool) => attached.push(attach(tool)),
            Err(cause) => {
                lifecycle::report(format_args!("the tool {path:?} is not loaded: {cause}"))
            }
        }
    }
    if !attached.is_empty() {
        attached.into_iter().for_each(std::mem::forget);
        // A tool writes its report when it is finalized, and a program need not call `finalize`.
        atexit(at_exit);
        emit(|| Event::Metadata { key: "Granum Version", value: env!("CARGO_PKG_VERSION") });
    }
    Ok(())
}

/// Sends the tools the event that Granum is ending, and detaches them.
pub(crate) fn finalize() {
    finish_timing();
    event::detach_all();
}
