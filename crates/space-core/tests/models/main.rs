//! Loom runs the library's own source of the ledger and the pool's mailbox, in every interleaving.

#![allow(dead_code, unreachable_pub, reason = "a model uses a part of its source")]

mod pool;
mod records;

// These stand in for the modules of the library that the ledger and the mailbox import.

mod array {
    pub(crate) use crate::records::Footprint;
    pub(crate) use crate::records::use_map::UseMap;
}

mod instance {
    pub(crate) use crate::records::Mark;
}

mod launch {
    pub(crate) type Launcher = u64;
}

mod sync {
    pub(crate) use loom::sync::atomic;

    pub(crate) use crate::records::{Condvar, Mutex};
}
