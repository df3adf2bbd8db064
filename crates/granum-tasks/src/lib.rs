//! Parallel work with dependencies between its parts. Programs use this crate as `granum::tasks`.
//!
//! A [`WorkGraph`] runs items whose dependencies are known in advance. A [`TaskPool`] runs tasks
//! that spawn other tasks, and that later continue with the results of those tasks.
//!
//! Neither ever makes a work item spin while it waits for another item. Dependencies are enforced
//! only by the order of launches and by team barriers, so a backend need not guarantee that
//! concurrent items make forward progress.

#![forbid(unsafe_code)]

mod graph;
mod pool;

pub use graph::{Stage, WorkGraph};
pub use pool::{Step, Task, TaskPool, Wave};

use space_core::{Mechanisms, Policy, WithOptions};

/// The items that the macros' expansions refer to. Nothing here is part of the API.
#[doc(hidden)]
pub mod __private {
    pub use space_core::{Team, kernel};
}

/// Makes `policy` strict if `strict` is true. Both branches return the same type, so that rustc
/// instantiates the launch of the user's kernel only once.
fn strict_if<P: Policy>(strict: bool, policy: P) -> WithOptions<P> {
    if strict { policy.strict() } else { policy.mechanisms(Mechanisms::ANY) }
}
