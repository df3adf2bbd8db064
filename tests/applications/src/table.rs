//! The list of the benchmark's rows, with the checksums that their Kokkos counterparts compute.

use anyhow::{Context, Result, ensure};
use granum::{ExecutionSpace, Serial};

use crate::{algebra, elements, hydrodynamics, irregular, particles, stencils, timing};

/// The relative tolerance of a row in `f64`. A checksum is a sum of up to 1.5e8 positive terms in
/// an order that depends on the backend, and is recorded to 13 digits.
const DOUBLE: f64 = 1e-10;
/// The relative tolerance of a row in `f32`, which is about eight units in the last place. Fused
/// multiply-adds and a GPU's reciprocal square root round differently from the host's operations.
const SINGLE: f64 = 1e-6;
/// The relative tolerance of a row of integers. Its checksum is exact, but is recorded to only 13
/// digits.
const INTEGER: f64 = 1e-12;

/// The size of the problems.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// Sizes that suit a few CPU cores.
    Small,
    /// Sizes that suit a GPU.
    Full,
}

/// The result of running a row.
#[derive(Clone, Copy, Debug)]
pub struct Measurement {
    /// The median time of a step.
    pub microseconds: f64,
    /// A weighted sum of the results.
    pub checksum: f64,
}

/// One row of the benchmark.
#[derive(Debug)]
pub struct Application {
    /// The row's name, which the Kokkos counterpart also prints.
    pub name: &'static str,
    small_checksum: f64,
    full_checksum: f64,
    tolerance: f64,
}

/// Defines `Application::ALL` and `Application::run` from one list. Each entry has a row's
/// function, its checksums at the small and the full size, and its tolerance.
macro_rules! applications {
    ($($module:ident::$name:ident: $small:literal, $full:literal, $tolerance:ident;)*) => {
        impl Application {
            /// Every row, in the order in which they run.
            pub const ALL: &[Self] = &[$(Self {
                name: stringify!($name),
                small_checksum: $small,
                full_checksum: $full,
                tolerance: $tolerance,
            }),*];

            /// Generates the row's inputs, times its kernels and computes the checksum of its
            /// results.
            ///
            /// # Errors
            ///
            /// Fails if an allocation or a kernel fails.
            pub fn run<E: ExecutionSpace>(&self, exec: &E, size: Size) -> Result<Measurement> {
                let (microseconds, checksum) = match self.name {
                    $(stringify!($name) => $module::$name(exec, size == Size::Small)?,)*
                    name => unreachable!("{name} is not in the table"),
                };
                Ok(Measurement { microseconds, checksum })
            }
        }
    };
}

// The checksums are those that `kokkos_applications` prints with Kokkos 5: on OpenMP for the small
// size, and on an H100 for the full size. `small_steps_graph` and `fem_hex_iterators` have no
// Kokkos counterparts, and must compute the same results as `small_steps` and `fem_hex_stiffness`.
applications! {
    stencils::lbm_d3q19: 6.396237381659e2, 6.198638093795e4, DOUBLE;
    stencils::fdtd_2d: 6.632151090641e6, 1.656538793605e8, DOUBLE;
    stencils::stencil_25pt_f32: 3.463833221399e6, 2.451718556485e8, SINGLE;
    elements::fem_hex_stiffness: 4.414397543851e5, 7.164004019101e7, DOUBLE;
    elements::fem_hex_iterators: 4.414397543851e5, 7.164004019101e7, DOUBLE;
    elements::fem_scatter: 2.182219799243e6, 1.721295549093e8, DOUBLE;
    particles::nbody_f32: 3.002105084606e7, 7.649557844116e9, SINGLE;
    hydrodynamics::eos_branchy: 5.862792415608e6, 5.85328208793e8, DOUBLE;
    irregular::xs_lookup: 2.990765333291e5, 3.749711231122e7, DOUBLE;
    algebra::batched_tridiagonal: 1.288737234524e6, 6.444191894189e7, DOUBLE;
    algebra::gemv_team: 2.349492364423e5, 3.779240515445e6, DOUBLE;
    algebra::naive_matmul: 1.842568214118e6, 1.622494769233e8, DOUBLE;
    hydrodynamics::reduce_3d_minloc: 1.26979346295e3, 1.696245998372e3, DOUBLE;
    particles::pic_push_deposit: 1.049238046028e6, 5.598510817409e7, DOUBLE;
    elements::sumfact_team: 7.462105832127e6, 7.431842571739e8, DOUBLE;
    algebra::ltimes: 7.00194239317e7, 4.204288089121e9, DOUBLE;
    irregular::label_propagation: 5.331954885e9, 1.340571382348e13, INTEGER;
    hydrodynamics::small_steps: 2.202586679254e3, 2.202586679254e3, DOUBLE;
    hydrodynamics::small_steps_graph: 2.202586679254e3, 2.202586679254e3, DOUBLE;
}

impl Application {
    /// Returns the row that has the given name.
    ///
    /// # Errors
    ///
    /// Fails if no row has that name. The error lists the valid names.
    pub fn named(name: &str) -> Result<&'static Self> {
        Self::ALL.iter().find(|row| row.name == name).with_context(|| {
            let names: Vec<_> = Self::ALL.iter().map(|row| row.name).collect();
            format!("there is no row {name:?}; the rows are {}", names.join(", "))
        })
    }

    /// Runs a single step on `exec` and on `Serial`, and compares their checksums. This suits a
    /// backend that is too slow for the full timing. Returns the microseconds on `exec` and on
    /// `Serial`.
    ///
    /// # Errors
    ///
    /// Fails if an allocation or a kernel fails, or if the checksums differ by more than the row's
    /// tolerance.
    pub fn run_once_beside_serial(
        &self,
        exec: &impl ExecutionSpace,
        size: Size,
    ) -> Result<[f64; 2]> {
        let own = timing::once(|| self.run(exec, size))?;
        let serial = timing::once(|| self.run(&Serial::new()?, size))?;
        self.compare(own.checksum, "Serial", serial.checksum)?;
        Ok([own.microseconds, serial.microseconds])
    }

    /// Compares a checksum with the one that the Kokkos counterpart computes.
    ///
    /// # Errors
    ///
    /// Fails if the checksums differ by more than the row's tolerance.
    pub fn verify(&self, size: Size, checksum: f64) -> Result<()> {
        let expected = match size {
            Size::Small => self.small_checksum,
            Size::Full => self.full_checksum,
        };
        self.compare(checksum, "Kokkos", expected)
    }

    fn compare(&self, checksum: f64, peer: &str, expected: f64) -> Result<()> {
        let Self { name, tolerance, .. } = self;
        ensure!(
            (checksum / expected - 1.0).abs() <= *tolerance,
            "the checksum of {name} is {checksum:.12e}, but {peer}'s is {expected:.12e} \
             (the relative tolerance is {tolerance:e})"
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tolerance_follows_the_precision_of_the_row() {
        let accepts = |name, error: f64| {
            let row = Application::named(name).unwrap();
            row.verify(Size::Full, row.full_checksum * (1.0 + error)).is_ok()
        };
        assert!(accepts("nbody_f32", 1e-7));
        assert!(!accepts("nbody_f32", -1e-5));
        assert!(accepts("ltimes", -1e-12));
        assert!(!accepts("ltimes", 1e-7));
        assert!(!accepts("ltimes", f64::NAN));
    }

    #[test]
    fn a_wrong_checksum_names_its_row() {
        let error = Application::named("ltimes").unwrap().verify(Size::Full, 1.0).unwrap_err();
        assert_eq!(
            error.to_string(),
            "the checksum of ltimes is 1.000000000000e0, but Kokkos's is 4.204288089121e9 \
             (the relative tolerance is 1e-10)"
        );
    }
}
