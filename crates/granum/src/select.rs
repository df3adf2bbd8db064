//! Selection of a backend at run time.

use std::fmt;
use std::str::FromStr;

use crate::{DeviceInfo, ExecutionSpace, Result};

/// A computation that is generic over the execution space, for [`BackendName::visit`].
///
/// A Rust closure cannot be generic over a type, so the computation implements this trait instead.
/// [`BackendName`] has an example.
pub trait Visitor {
    /// The result of the computation.
    type Output;

    /// Runs the computation on `exec`.
    fn visit<E: ExecutionSpace>(self, exec: E) -> Self::Output;
}

/// Declares `BackendName` from a list of each backend's variant, name and required Cargo feature.
macro_rules! backends {
    ($($variant:ident = $name:literal $(if $feature:literal)?,)*) => {
        /// The name of one of Granum's backends, whether or not this program was built with that
        /// backend.
        ///
        /// It is parsed from, and displayed as, a lower-case name such as `"cuda"` or `"threads"`.
        /// For a device backend, that is also the name of its Cargo feature. Parsing ignores case.
        ///
        /// ```
        /// use granum::prelude::*;
        /// use granum::{BackendName, Visitor};
        ///
        /// struct SumBelow(u32);
        ///
        /// impl Visitor for SumBelow {
        ///     type Output = Result<u32>;
        ///
        ///     fn visit<E: ExecutionSpace>(self, exec: E) -> Result<u32> {
        ///         exec.parallel_reduce("sum", 0..self.0, Sum, kernel!(|i| i))
        ///     }
        /// }
        ///
        /// let backend: BackendName = "serial".parse()?;
        /// assert_eq!(backend.visit(SumBelow(5))??, 10);
        /// # Ok::<(), Box<dyn std::error::Error>>(())
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum BackendName {
            $(
                #[doc = concat!("`", $name, "`.")]
                $variant,
            )*
            /// `checked`, the debugging backend, which looks for bugs and is far slower. It is
            /// never selected by default.
            Checked,
        }

        impl BackendName {
            /// Every backend except [`Checked`](Self::Checked), in order of preference.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Returns the backend's name, such as `"threads"`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Checked => "checked",
                }
            }

            /// Lists the backend's devices, without opening any of them.
            ///
            /// # Errors
            ///
            /// Returns [`Error::Unavailable`](crate::Error::Unavailable) if the program was built
            /// without the backend's feature, or if the backend cannot run on this machine. The
            /// message says why, and what to install. Other errors are those of
            /// [`ExecutionSpace::devices`].
            pub fn devices(self) -> Result<Vec<DeviceInfo>> {
                match self {
                    Self::Checked => crate::Checked::devices(),
                    $($(#[cfg(feature = $feature)])? Self::$variant => crate::$variant::devices(),)*
                    $($(#[cfg(not(feature = $feature))] Self::$variant => Err(not_built(stringify!($variant), $feature)),)?)*
                }
            }

            /// Calls `visitor` with the backend's default instance, and returns the visitor's
            /// result.
            ///
            /// # Errors
            ///
            /// Returns [`Error::Unavailable`](crate::Error::Unavailable) if the program was built
            /// without the backend's feature, or if the backend cannot run on this machine. Any
            /// other error of [`ExecutionSpace::new`], such as an invalid setting in the
            /// environment, is returned too. The visitor is not called after an error.
            pub fn visit<V: Visitor>(self, visitor: V) -> Result<V::Output> {
                match self {
                    Self::Checked => Ok(visitor.visit(crate::Checked::new()?)),
                    $($(#[cfg(feature = $feature)])? Self::$variant => Ok(visitor.visit(crate::$variant::new()?)),)*
                    $($(#[cfg(not(feature = $feature))] Self::$variant => Err(not_built(stringify!($variant), $feature)),)?)*
                }
            }
        }
    };
}

backends! {
    Cuda = "cuda" if "cuda",
    Hip = "hip" if "hip",
    Sycl = "sycl" if "sycl",
    OpenMpTarget = "omptarget" if "omptarget",
    Threads = "threads",
    Serial = "serial",
}

impl BackendName {
    /// Returns the first device backend in [`ALL`](Self::ALL) that can list its devices on this
    /// machine, or `Threads` if there is none.
    ///
    /// `Threads` is not tested here. If it fails to start, its first use reports the error.
    pub fn best_available() -> Self {
        let devices = Self::ALL.iter().take_while(|name| **name != Self::Threads);
        devices.copied().find(|name| name.devices().is_ok()).unwrap_or(Self::Threads)
    }

    /// Returns every backend that can be parsed from a name: those in [`ALL`](Self::ALL), and then
    /// `Checked`.
    pub fn nameable() -> impl Iterator<Item = Self> {
        Self::ALL.iter().copied().chain([Self::Checked])
    }
}

#[allow(dead_code, reason = "no backend is left out when every feature is on")]
fn not_built(backend: &'static str, feature: &str) -> crate::Error {
    let cause = format!("this program was built without it; build with `--features {feature}`");
    crate::Error::unavailable(backend, crate::RuntimeError::new(cause))
}

impl fmt::Display for BackendName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.as_str())
    }
}

impl FromStr for BackendName {
    type Err = UnknownBackend;

    fn from_str(text: &str) -> Result<Self, UnknownBackend> {
        let known = Self::nameable().find(|name| name.as_str().eq_ignore_ascii_case(text));
        known.ok_or_else(|| UnknownBackend(text.to_owned()))
    }
}

/// The error from parsing a string that is not the name of a backend.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "there is no backend {:?}; the backends are {}",
    self.0,
    BackendName::nameable().map(BackendName::as_str).collect::<Vec<_>>().join(", "),
)]
pub struct UnknownBackend(String);
