//! Attempts to break the safety contract from safe code. Each attempt must end in an error or be
//! harmless.

mod lives;
mod panics;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    [lives::cases(), panics::cases()].into_iter().flatten().collect()
}
