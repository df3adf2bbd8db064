//! Memory spaces, and the rules for which processor can access which.

mod access;
mod derived;
mod host;
mod memory;

pub(crate) use self::access::sealed;
pub use self::access::{AccessibleFrom, AssignableTo, HostAccessible, SpaceAccess};
pub use self::derived::{Borrowed, Logical, SpaceName};
pub use self::host::HostSpace;
pub use self::memory::MemorySpace;
