//! What keeps a link in force, and ends it.

use std::sync::Arc;

use parking_lot::Mutex;

use super::group::Group;
use super::link::Link;
use super::marks::{Marks, Side};
use crate::error::Error;
use crate::lifecycle;

/// Keeps a link in force. The pairing has one, and so do the Views that it has handed out and the
/// graphs that use either side. Once the link has ended, it no longer keeps the memory alive.
pub(crate) struct Tie(pub(crate) Mutex<Option<Arc<Link>>>);

/// How a handle takes part in the pairings of its memory.
#[derive(Clone, Default)]
pub(crate) enum Role {
    /// Its operations sync for as long as something else keeps the link in force.
    #[default]
    Plain,
    /// Its operations sync, and it keeps the link in force.
    Tied { _tie: Arc<Tie> },
    /// Its operations see the memory as it stands. Its writes are still marked.
    Unsynced,
}

impl Tie {
    /// Ends the link. A stale side that is still in use gets the other side's changes first.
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
