//! Loom runs the library's own source of the ledger and the pool's mailbox, in every interleaving.

#![allow(dead_code, unreachable_pub, reason = "a model uses a part of its source")]

mod pool;
mod records;

/// What the ledger knows of the rest of the library.
mod backend {
    pub(crate) use crate::records::Mark;

    pub(crate) type Launcher = u64;
}

use space_core::RuntimeError;
