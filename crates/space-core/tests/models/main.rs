//! Model checks of the ledger and of the thread pool's mailbox. The library's own source files are
//! compiled here with loom's synchronisation types, and loom explores the interleavings of their
//! threads.

#![allow(dead_code, unreachable_pub, reason = "a model uses a part of its source")]

mod pool;
mod records;

// These modules replace those of the library that the ledger and the mailbox import.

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
