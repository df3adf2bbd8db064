//! Views: labelled, reference-counted arrays whose type says where they live.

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
