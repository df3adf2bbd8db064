//! The kinds of type that configure a simulation: a trait, an enum, and a struct that holds a View.

use portable::{Capture, MemorySpace, Real, Value, View, device};

/// The potential energy of a pair of particles.
#[device(crate = portable)]
pub trait Potential<T: Real> {
    /// The cutoff distance.
    const RANGE: T;

    /// The energy at `distance`, without the cutoff.
    fn energy(&self, distance: T) -> T;

    /// The energy below the cutoff distance, and zero from there on.
    fn truncated(&self, distance: T) -> T {
        if distance < Self::RANGE { self.energy(distance) } else { T::ZERO }
    }
}

/// A spring.
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = portable)]
pub struct Harmonic {
    /// The force per unit of length.
    pub stiffness: f64,
}

#[device(crate = portable)]
impl Potential<f64> for Harmonic {
    const RANGE: f64 = 3.0;

    fn energy(&self, distance: f64) -> f64 {
        0.5 * self.stiffness * distance.powi(2)
    }
}

/// How an index beyond the end of a grid is treated.
#[derive(Clone, Copy, Debug, PartialEq, Value)]
#[granum(crate = portable)]
pub enum Boundary {
    /// The index wraps around to the other end.
    Periodic = -1,
    /// The index refers to the nearest cell.
    Clamped = 4,
    /// The index refers to no cell.
    Open,
}

#[device(crate = portable)]
impl Boundary {
    /// Returns the cell that `index` refers to in a grid of `count` cells.
    pub fn resolve(&self, index: i32, count: i32) -> Option<i32> {
        match self {
            Self::Periodic => Some(index.rem_euclid(count)),
            Self::Clamped => Some(index.clamp(0, count - 1)),
            Self::Open => (0..count).contains(&index).then_some(index),
        }
    }
}

/// A function that is sampled at equal intervals, starting at zero.
#[derive(Capture, Debug)]
#[granum(crate = portable)]
pub struct Table<T: Real, M: MemorySpace> {
    /// The samples.
    #[view]
    pub values: View<T, 1, M>,
    /// The distance between two samples.
    pub spacing: T,
}

#[device(crate = portable)]
impl<T: Real, M: MemorySpace> TableInKernel<'_, T, M> {
    /// Interpolates linearly between the two samples around `x`.
    pub fn interpolate(&self, x: T) -> T {
        let position = x / self.spacing;
        let cell = position.cast::<usize>();
        let share = position - position.floor();
        (T::ONE - share) * self.values[cell] + share * self.values[cell + 1]
    }
}
