//! What a simulation is configured with: a trait, an enum, and a struct that holds a View.

use portable::{Capture, MemorySpace, Real, Value, View, device};

/// The energy of two particles.
#[device(crate = portable)]
pub trait Potential<T: Real> {
    /// The distance beyond which it is cut off.
    const RANGE: T;

    /// The energy at any distance.
    fn energy(&self, distance: T) -> T;

    /// The energy within the range, and zero beyond it.
    fn truncated(&self, distance: T) -> T {
        if distance < Self::RANGE { self.energy(distance) } else { T::ZERO }
    }
}

/// A spring.
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = portable)]
pub struct Harmonic {
    /// The force for each unit of length.
    pub stiffness: f64,
}

#[device(crate = portable)]
impl Potential<f64> for Harmonic {
    const RANGE: f64 = 3.0;

    fn energy(&self, distance: f64) -> f64 {
        0.5 * self.stiffness * distance.powi(2)
    }
}

/// What lies beyond the end of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[granum(crate = portable)]
pub enum Boundary {
    /// Its other end.
    Periodic = -1,
    /// Its last cell again.
    Clamped = 4,
    /// Nothing.
    Open,
}

#[device(crate = portable)]
impl Boundary {
    /// The cell that `index` means among `count`.
    pub fn resolve(&self, index: i32, count: i32) -> Option<i32> {
        match self {
            Self::Periodic => Some(index.rem_euclid(count)),
            Self::Clamped => Some(index.clamp(0, count - 1)),
            Self::Open => (0..count).contains(&index).then_some(index),
        }
    }
}

/// A function, sampled from zero on.
#[derive(Capture, Debug)]
#[granum(crate = portable)]
pub struct Table<T: Real, M: MemorySpace> {
    /// The samples.
    #[view]
    pub values: View<T, 1, M>,
    /// The distance between them.
    pub spacing: T,
}

#[device(crate = portable)]
impl<T: Real, M: MemorySpace> TableInKernel<'_, T, M> {
    /// The value on the line between the two nearest samples.
    pub fn interpolate(&self, x: T) -> T {
        let position = x / self.spacing;
        let cell = position.cast::<usize>();
        let share = position - position.floor();
        (T::ONE - share) * self.values[cell] + share * self.values[cell + 1]
    }
}
