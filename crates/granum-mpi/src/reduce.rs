//! Combines the values of all ranks.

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

/// An element that an all-reduce combines number by number: a primitive number, a complex number,
/// or an array of those.
pub trait Reducible: Element + sealed::Numbers {}

/// [`Sum`], [`Min`] or [`Max`]. What the last two make of NaN is up to MPI.
pub trait Operation: sealed::Operation {}

impl Communicator {
    /// Replaces each element of `view` by what `operation` makes of it on all ranks, which must
    /// have the same extents. Collective.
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
        // MPI's constant for a reduction in place is a macro that the bindings lack.
        if result.is_on_host::<M>() {
            result.pack(exec, view)?;
            let loan = lender.lend_mut(&mut result, view)?;
            lender.settle([&loan])?;
            // SAFETY: the loan is settled, and is of the host's memory, which holds the elements.
            let own: Vec<T> = bytemuck::pod_collect_to_vec(unsafe { &*loan.bytes() });
            let own = ptr::from_ref(bytemuck::cast_slice(&own));
            // SAFETY: they are distinct and equally long.
            unsafe { self.combine::<T>(own, loan.bytes(), operation.raw())? };
        } else {
            let mut own = Parcel::Direct;
            let source = view.clone();
            own.fit(exec, self, view, false, on_device)?;
            own.pack(exec, view)?;
            let loans = [lender.lend(&own, &source)?, lender.lend_mut(&mut result, view)?];
            lender.settle(&loans)?;
            // SAFETY: the loans are settled, distinct, equally long, and of memory that MPI reaches.
            unsafe { self.combine::<T>(loans[0].bytes(), loans[1].bytes(), operation.raw())? };
        }
        Ok(result.unpack(exec, view)?)
    }

    /// What `operation` makes of one value of each rank. Collective.
    pub fn all_reduce_value<T: Reducible>(
        &self,
        own: T,
        operation: impl Operation,
    ) -> Result<T, Error> {
        let mut result = own;
        let from = bytemuck::bytes_of(&own);
        let to = bytemuck::bytes_of_mut(&mut result);
        // SAFETY: they are two values of this type on the host.
        unsafe { self.combine::<T>(ptr::from_ref(from), ptr::from_mut(to), operation.raw())? };
        Ok(result)
    }

    /// # Safety
    ///
    /// MPI can read `from` and write `to`, which are distinct and hold equally many `T`.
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
            // SAFETY: the caller's promise, for a piece of whole numbers.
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
                // SAFETY: it is a constant of the C library.
                unsafe { ffi::$raw }
            }
        }
    )*};
}

operations!(Sum = RSMPI_SUM, Min = RSMPI_MIN, Max = RSMPI_MAX);
