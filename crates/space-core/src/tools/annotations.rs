//! What a program tells the tools about itself. Each starts Granum, so that its tool is loaded.

use crate::error::{Operation, Result};
use crate::event::{Event, emit, new_id};
use crate::lifecycle;

fn announce(kind: &'static str, name: &str, event: Event<'_>) -> Result<()> {
    lifecycle::admit(Operation(kind, name))?;
    emit(|| event);
    Ok(())
}

/// A named stretch of the program, which lasts until it is dropped. Regions nest.
#[derive(Debug)]
#[must_use = "the region ends when this is dropped"]
pub struct Region(());

impl Region {
    /// Begins a region.
    pub fn new(name: &str) -> Result<Self> {
        announce("region", name, Event::PushRegion { name }).map(Self)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        emit(|| Event::PopRegion);
    }
}

/// A named part of the program that is started and stopped any number of times. Sections may overlap.
#[derive(Debug)]
pub struct Section(u64);

impl Section {
    /// Makes a section, which is not yet started.
    pub fn new(name: &str) -> Result<Self> {
        let id = new_id();
        announce("section", name, Event::CreateSection { name, id }).map(|()| Self(id))
    }

    /// Starts it.
    pub fn start(&self) {
        emit(|| Event::StartSection { id: self.0 });
    }

    /// Stops it.
    pub fn stop(&self) {
        emit(|| Event::StopSection { id: self.0 });
    }
}

impl Drop for Section {
    fn drop(&mut self) {
        emit(|| Event::DestroySection { id: self.0 });
    }
}

/// Marks a moment.
pub fn mark(name: &str) -> Result<()> {
    announce("mark", name, Event::Mark { name })
}

/// Declares a fact about the run.
pub fn declare_metadata(key: &str, value: &str) -> Result<()> {
    announce("metadata", key, Event::Metadata { key, value })
}
