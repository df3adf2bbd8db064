//! The annotations with which a program describes itself to tools. Each starts Granum if need be,
//! so that the tools named by the environment are loaded and receive it.

use crate::error::{Operation, Result};
use crate::event::{Event, emit, new_id};
use crate::lifecycle;

fn announce(kind: &'static str, name: &str, event: Event<'_>) -> Result<()> {
    lifecycle::admit(Operation(kind, name))?;
    emit(|| event);
    Ok(())
}

/// A named stretch of the program, which lasts until the value is dropped. Regions nest, and a
/// profile shows the time of each.
///
/// ```standalone_crate
/// # use space_core::Error;
/// use std::sync::mpsc;
/// # use space_core::tools;
/// use tools::{Event, Region};
///
/// let (sender, log) = mpsc::channel();
/// let attachment = tools::attach(move |event: &Event<'_>| match event {
///     Event::PushRegion { name } => sender.send(format!("begin {name}")).unwrap(),
///     Event::PopRegion => sender.send("end".to_owned()).unwrap(),
///     _ => {}
/// });
/// {
///     let _solve = Region::new("solve")?;
///     let _setup = Region::new("setup")?;
/// }
/// drop(attachment);
/// assert_eq!(Vec::from_iter(log), ["begin solve", "begin setup", "end", "end"]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region(());

impl Region {
    /// Begins a region.
    ///
    /// # Errors
    ///
    /// Fails only with the [common errors](crate::Error#errors-common-to-all-operations) that
    /// depend on when it is called.
    pub fn new(name: &str) -> Result<Self> {
        announce("region", name, Event::PushRegion { name }).map(Self)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        emit(|| Event::PopRegion);
    }
}

/// A named part of the program that is started and stopped any number of times. Unlike regions,
/// sections may overlap.
#[derive(Debug)]
pub struct Section(u64);

impl Section {
    /// Creates a section, which is not yet started.
    ///
    /// # Errors
    ///
    /// Fails only with the [common errors](crate::Error#errors-common-to-all-operations) that
    /// depend on when it is called.
    pub fn new(name: &str) -> Result<Self> {
        let id = new_id();
        announce("section", name, Event::CreateSection { name, id }).map(|()| Self(id))
    }

    /// Starts the section.
    pub fn start(&self) {
        emit(|| Event::StartSection { id: self.0 });
    }

    /// Stops the section.
    pub fn stop(&self) {
        emit(|| Event::StopSection { id: self.0 });
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        emit(|| Event::DestroySection { id: self.0 });
    }
}

/// Marks the present point in time with a name, which tools receive as an [`Event::Mark`].
///
/// # Errors
///
/// Fails only with the [common errors](crate::Error#errors-common-to-all-operations) that depend on
/// when it is called.
pub fn mark(name: &str) -> Result<()> {
    announce("mark", name, Event::Mark { name })
}

/// Declares a fact about the run, which tools receive as an [`Event::Metadata`].
///
/// # Errors
///
/// Fails only with the [common errors](crate::Error#errors-common-to-all-operations) that depend on
/// when it is called.
pub fn declare_metadata(key: &str, value: &str) -> Result<()> {
    announce("metadata", key, Event::Metadata { key, value })
}
