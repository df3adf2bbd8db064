//! Views: labelled, reference-counted multidimensional arrays whose type names their memory space.
//!
//! - `constant`, `mutable` and `offset`: [`ConstView`], [`View`] and the offset Views.
//! - `subview`, `reshape` and `reinterpret`: new Views of the same memory.
//! - `guard`: access to the elements from the host.
//! - `lease`: access to the elements from foreign work, such as a vendor's library.
//!
//! Guards and leases take a *hold* on the elements, which orders them after conflicting work and
//! makes later conflicting operations fail.
//!
//! The methods that allocate, copy or fill are in the module [`contents`](crate::contents), and the
//! methods that choose a kernel's access mode are in [`capture`](crate::capture).

mod constant;
mod guard;
mod lease;
mod mutable;
mod offset;
mod reinterpret;
mod reshape;
mod subview;

pub use self::constant::ConstView;
pub use self::guard::{ReadGuard, WriteGuard};
pub use self::lease::Lease;
pub(crate) use self::lease::take_for_foreign_work;
pub use self::mutable::View;
pub use self::offset::{ConstOffsetView, OffsetView};
