//! Memory spaces, and the rules for which processor can access which memory.
//!
//! - `memory`: the trait [`MemorySpace`].
//! - `host`: [`HostSpace`]. Each device backend declares its own spaces.
//! - `derived`: [`Borrowed`] and [`Logical`], which rename the memory of another space.
//! - `access`: the access rules, as trait bounds and as the constants of [`SpaceAccess`].

mod access;
mod derived;
mod host;
mod memory;

pub(crate) use self::access::sealed;
pub use self::access::{AccessibleFrom, AssignableTo, HostAccessible, SpaceAccess};
pub use self::derived::{Borrowed, Logical, SpaceName};
pub use self::host::HostSpace;
pub use self::memory::MemorySpace;
