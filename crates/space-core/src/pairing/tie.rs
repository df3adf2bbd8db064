//! The lifetime of a link.
//!
//! The records list their links and a link keeps its records alive, so reference counts alone would
//! never free them. A *tie* owns the link from outside that cycle, and ends it when dropped.

use std::sync::Arc;

use parking_lot::Mutex;

use super::group::Group;
use super::link::Link;
use super::marks::{Marks, Side};
use crate::error::Error;
use crate::lifecycle;

/// Keeps a link in force. It is shared by the pairing, the Views that the pairing has returned, and
/// the graphs that use either side. Once the link has ended, the tie does not keep the memory
/// alive.
pub(crate) struct Tie(pub(crate) Mutex<Option<Arc<Link>>>);

/// How a View takes part in the pairings of its memory.
#[derive(Clone, Default)]
pub(crate) enum Role {
    /// The View's operations sync for as long as something else keeps the link in force.
    #[default]
    Plain,
    /// The View's operations sync, and the View keeps the link in force.
    Tied { _tie: Arc<Tie> },
    /// The View's operations never sync, but its writes still flag the side as modified.
    Unsynced,
}

impl Tie {
    /// Ends the link. A stale side that is still in use first receives the other side's changes.
    pub(crate) fn end(&self) {
        let link = self.0.lock().take();
        let Some(link) = &link else { return };
        Group::around(link).in_turn(|turn| {
            let ends = Side::BOTH.map(|side| link.end(side));
            for end in ends.into_iter().filter(|end| end.is_used_elsewhere()) {
                match turn.pull(end, link.queue_for_last_copy()) {
                    Ok(()) | Err(Error::Finalized { .. } | Error::BothModified { .. }) => {}
                    Err(error) => lifecycle::report(format_args!(
                        "the last changes of the DualView {:?} were not copied: {error}",
                        link.label()
                    )),
                }
            }
            *link.marks() = Marks::OVER;
            link.detach();
        });
    }
}

impl Drop for Tie {
    fn drop(&mut self) {
        self.end();
    }
}
