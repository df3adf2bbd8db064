//! The events that tools receive, and their delivery.
//!
//! [`kinds`] defines the events, [`dispatch`] sends them to the attached tools, and [`timing`]
//! waits for the devices on behalf of tools that measure time. The built-in tools are in
//! [`tools`](crate::tools), which also re-exports the public items of this module.

mod dispatch;
mod kinds;
mod timing;

pub use self::dispatch::{Attachment, Tool, attach, emit};
pub(crate) use self::dispatch::{detach_all, new_id, span};
pub use self::kinds::{Activity, Event, Memory, Place};
pub(crate) use self::timing::{Queues, is_profiling, set_profiling, set_wait, wait_quietly};
