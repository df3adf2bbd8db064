//! Attaches the tools that the settings and the environment ask for, and finalizes them.

use super::kokkos::KokkosTool;
use crate::error::Result;
use crate::event::{Event, attach, emit};
use crate::instance::finish_timing;
use crate::lifecycle::{Settings, atexit};
use crate::tools::profile::Profile;
use crate::{event, lifecycle};

/// Attaches the profiles and the tool that the user asks for. A tool that fails to load is reported,
/// and the program goes on.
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
        // A tool reports as it is finalized, which a program need not do itself.
        atexit(at_exit);
        emit(|| Event::Metadata { key: "Granum Version", value: env!("CARGO_PKG_VERSION") });
    }
    Ok(())
}

/// Tells the tools that Granum is ending, and detaches them.
pub(crate) fn finalize() {
    finish_timing();
    event::detach_all();
}
