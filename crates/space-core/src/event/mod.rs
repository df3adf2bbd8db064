//! The events that tools receive, and their delivery.

mod dispatch;
mod kinds;
mod timing;

pub use self::dispatch::{Attachment, Tool, attach, emit};
pub(crate) use self::dispatch::{detach_all, new_id, span};
pub use self::kinds::{Activity, Event, Memory, Place};
pub(crate) use self::timing::{Queues, is_profiling, set_profiling, set_wait, wait_quietly};
