//! MPI communication for Granum's Views: point-to-point messages, all-reduce, and halo exchange on
//! a grid.
//!
//! The crate needs its `runtime` feature, and an MPI installation to build against. A View may have
//! any layout, may be non-contiguous, and may be in device memory. MPI is given the View's memory
//! directly when it can use that memory, and a contiguous copy otherwise.

#![cfg(feature = "runtime")]

pub extern crate rsmpi as mpi;

mod collectives;
mod communicator;
mod error;
mod exchange;
mod grid;
mod messages;
mod node;
mod parcel;
mod reduce;
mod traffic;
mod transfers;

pub use communicator::Communicator;
pub use error::Error;
pub use exchange::Exchange;
pub use grid::{Decomposition, Halo, Stencil, even_share};
pub use reduce::{Operation, Reducible};
pub use traffic::Traffic;
