//! A benchmark of seventeen kernels from scientific applications, untuned, as a new user would
//! write them.
//!
//! Each kernel is one *row* of the benchmark's table, and `tests/peers/kokkos_applications.cpp` has
//! its Kokkos counterpart. The kernels measure how well Granum compiles ordinary code, so they are
//! never rewritten to suit the optimiser or a lint.
//!
//! Two more rows repeat a computation in another style: `small_steps_graph` uses a graph, and
//! `fem_hex_iterators` uses iterators.

mod algebra;
mod arguments;
mod data;
mod elements;
mod hydrodynamics;
mod irregular;
mod particles;
mod stencils;
mod table;
mod timing;

pub use arguments::{Arguments, USAGE};
pub use table::{Application, Measurement, Size};

/// The result of a row: the median time of a step in microseconds, and the checksum.
type Row = granum::Result<(f64, f64)>;
