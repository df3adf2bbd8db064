//! All-reduce of Views and of single values.

use std::ffi::c_int;
use std::ptr;

use granum::prelude::*;
use granum::{AccessibleFrom, Complex};
use mpi::datatype::Equivalence;
use mpi::ffi::{self, MPI_Op};
use mpi::traits::AsRaw;

use crate::error::call;
use crate::parcel::{Lender, Parcel};
use crate::transfers::PIECE;
use crate::{Communicator, Error};

/// An element type that an all-reduce can combine: a primitive number, a complex number, or an
/// array of such elements. Each scalar component is reduced separately.
pub trait Reducible: Element + sealed::Numbers {}

/// The operation of an all-reduce: [`Sum`], [`Min`] or [`Max`]. How `Min` and `Max` treat NaN
/// depends on the MPI library.
pub trait Operation: sealed::Operation {}

impl Communicator {
    /// Reduces `view` elementwise over all ranks, and stores the result in `view` on every rank.
    /// This is a collective operation.
    ///
    /// The View must have the same extents on all ranks.
    ///
    /// # Errors
    ///
    /// - [`Error::Granum`] if a buffer cannot be allocated or copied, or if the View cannot be
    ///   leased.
    /// - [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    ///   [`Error::Call`] if MPI reports a failure.
    pub fn all_reduce<
        E: ExecutionSpace,
        T: Reducible,
        const R: usize,
        M: MemorySpace<Base: AccessibleFrom<E>>,
    >(
        &self,
        exec: &E,
        view: &mut View<T, R, M>,
        operation: impl Operation,
    ) -> Result<(), Error> {
        let lender = Lender::new(exec)?;
        let mut result = Parcel::Direct;
        let on_device = self.reduces_device_memory::<E>();
        result.fit(exec, self, view, true, on_device)?;
        // The bindings lack the macro `MPI_IN_PLACE`, so both branches send from a separate copy.
        if result.is_on_host::<M>() {
            result.pack(exec, view)?;
            let loan = lender.lend_mut(&mut result, view)?;
            lender.settle([&loan])?;
            // SAFETY: the bytes must be initialized host memory that nothing else writes. This
            // branch has a parcel in host memory, `pack` has filled it, `settle` has waited for
            // that, and the loan excludes other accesses.
            let own: Vec<T> = bytemuck::pod_collect_to_vec(unsafe { &*loan.bytes() });
            let own = ptr::from_ref(bytemuck::cast_slice(&own));
            // SAFETY: `own` is a new copy of the loan's bytes, so the two buffers are distinct and
            // equally long. Both are in host memory, and the loan is a settled write lease.
            unsafe { self.combine::<T>(own, loan.bytes(), operation.raw())? };
        } else {
            let mut own = Parcel::Direct;
            let source = view.clone();
            own.fit(exec, self, view, false, on_device)?;
            own.pack(exec, view)?;
            let loans = [lender.lend(&own, &source)?, lender.lend_mut(&mut result, view)?];
            lender.settle(&loans)?;
            // SAFETY: `own` is never the View's memory, so the buffers are distinct, and both have
            // the View's extents. `fit` chose memory that MPI can access, and `settle` has waited
            // for earlier work on it. The second loan is a write lease.
            unsafe { self.combine::<T>(loans[0].bytes(), loans[1].bytes(), operation.raw())? };
        }
        Ok(result.unpack(exec, view)?)
    }

    /// Reduces one value from each rank, and returns the result on every rank. This is a collective
    /// operation.
    ///
    /// # Errors
    ///
    /// Returns [`Error::WrongThread`] or [`Error::Finalized`] if this thread may not call MPI, or
    /// [`Error::Call`] if MPI reports a failure.
    pub fn all_reduce_value<T: Reducible>(
        &self,
        own: T,
        operation: impl Operation,
    ) -> Result<T, Error> {
        let mut result = own;
        let from = bytemuck::bytes_of(&own);
        let to = bytemuck::bytes_of_mut(&mut result);
        // SAFETY: `from` and `to` are the bytes of two distinct local variables of type `T`, which
        // MPI can access in host memory.
        unsafe { self.combine::<T>(ptr::from_ref(from), ptr::from_mut(to), operation.raw())? };
        Ok(result)
    }

    /// Calls `MPI_Allreduce` from `from` into `to`, in pieces whose counts fit a C `int`.
    ///
    /// # Safety
    ///
    /// MPI must be able to read `from` and to write `to`, and no other work may write `from` or
    /// access `to` during the call. The buffers must not overlap, and must hold the same number of
    /// `T`.
    unsafe fn combine<T: Reducible>(
        &self,
        from: *const [u8],
        to: *mut [u8],
        operation: MPI_Op,
    ) -> Result<(), Error> {
        let handle = self.handle()?;
        let datatype = T::Number::equivalent_datatype().as_raw();
        for start in (0..from.len()).step_by(PIECE) {
            let bytes = PIECE.min(from.len() - start);
            let count = (bytes / size_of::<T::Number>()) as c_int;
            // SAFETY: the caller guarantees that MPI can access both buffers, and that they are
            // distinct and equally long, so `start..start + bytes` is within both. `PIECE` is a
            // multiple of the size of a number, so the piece holds exactly `count` numbers.
            // `handle` has checked that this thread may use the communicator.
            unsafe {
                let from = from.byte_add(start).cast();
                let to = to.byte_add(start).cast();
                call!(MPI_Allreduce(from, to, count, datatype, operation, handle))?;
            }
            self.count(|traffic| {
                traffic.reductions += 1;
                traffic.reduced_bytes += bytes as u64;
            });
        }
        Ok(())
    }
}

mod sealed {
    pub trait Numbers {
        type Number: super::Equivalence;
    }

    pub trait Operation {
        fn raw(&self) -> super::MPI_Op;
    }
}

macro_rules! reducible {
    ($([$($generics:tt)*] $ty:ty = $number:ty;)*) => {$(
        impl<$($generics)*> Reducible for $ty {}

        impl<$($generics)*> sealed::Numbers for $ty {
            type Number = $number;
        }
    )*};
    ($($number:ty),*) => {
        reducible! { $([] $number = $number;)* }
    };
}

reducible!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);
reducible! {
    [T: Reducible] Complex<T> = T::Number;
    [T: Reducible, const N: usize] [T; N] = T::Number;
}

macro_rules! operations {
    ($($reducer:ident = $raw:ident),*) => {$(
        impl Operation for $reducer {}

        impl sealed::Operation for $reducer {
            fn raw(&self) -> MPI_Op {
                // SAFETY: reading an external static must not race with a write, and this static is
                // a constant of the C library.
                unsafe { ffi::$raw }
            }
        }
    )*};
}

operations!(Sum = RSMPI_SUM, Min = RSMPI_MIN, Max = RSMPI_MAX);
