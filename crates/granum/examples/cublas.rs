//! Hands Views to cuBLAS through leases. Kernels on two other instances come before and after the
//! product, and nothing is fenced.

use std::error::Error;
use std::ffi::{c_int, c_void};
use std::ptr;

use granum::prelude::*;
use granum::{Cuda, CudaSpace};
use libloading::Library;

type Matrix = View<f64, 2, CudaSpace>;
type Handle = *mut c_void;
#[rustfmt::skip]
type Dgemm = unsafe extern "C" fn(
    Handle, c_int, c_int, c_int, c_int, c_int,
    *const f64, *const f64, c_int, *const f64, c_int, *const f64, *mut f64, c_int,
) -> c_int;

struct Cublas {
    library: Library,
    handle: Handle,
}

impl Cublas {
    fn new() -> Result<Self, Box<dyn Error>> {
        let mut handle = ptr::null_mut();
        // SAFETY: the library is cuBLAS, and the type is that of cublas_api.h.
        unsafe {
            let library = Library::new("libcublas.so.13")
                .map_err(|_| "libcublas.so.13 is not on the loader's path")?;
            let create =
                library.get::<unsafe extern "C" fn(*mut Handle) -> c_int>("cublasCreate_v2")?;
            check(create(&mut handle))?;
            Ok(Self { library, handle })
        }
    }

    /// `c = a b`, for square matrices in the left layout, in order on `exec`.
    fn multiply(
        &self,
        exec: &Cuda,
        a: &Matrix,
        b: &Matrix,
        c: &mut Matrix,
    ) -> Result<(), Box<dyn Error>> {
        let side = c.extent(0);
        assert!([a, b, c].iter().all(|m| (m.extents(), m.layout()) == ([side; 2], Layout::Left)));
        let n = c_int::try_from(side)?;
        let as_they_are = 0;
        let a = exec.lease(a)?;
        let b = exec.lease(b)?;
        let c = exec.lease_mut(c)?;
        // SAFETY: the types are those of cublas_api.h. The work goes to the leases' stream while
        // they live, and keeps within their elements.
        unsafe {
            let set_stream = self
                .library
                .get::<unsafe extern "C" fn(Handle, *mut c_void) -> c_int>("cublasSetStream_v2")?;
            let dgemm = self.library.get::<Dgemm>("cublasDgemm_v2")?;
            check(set_stream(self.handle, c.native_queue()))?;
            let a = a.as_ptr();
            let b = b.as_ptr();
            let c = c.as_ptr();
            check(dgemm(
                self.handle,
                as_they_are,
                as_they_are,
                n,
                n,
                n,
                &1.0,
                a,
                n,
                b,
                n,
                &0.0,
                c,
                n,
            ))
        }
    }
}

fn check(status: c_int) -> Result<(), Box<dyn Error>> {
    if status == 0 { Ok(()) } else { Err(format!("cuBLAS gave the status {status}").into()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    const N: usize = 4096;
    // cuBLAS works on the CUDA runtime's current device, which is 0 unless it is set.
    let exec = Cuda::on_device(0)?;
    let before = exec.new_instance()?;
    let after = exec.new_instance()?;
    let cublas = Cublas::new()?;
    let matrix = |label| exec.new_view(label, [N, N]);
    let (mut a, mut b, mut c): (Matrix, Matrix, Matrix) =
        (matrix("a")?, matrix("b")?, matrix("c")?);
    let all = || MdRange::new([0..N, 0..N]);
    for round in 1..=5 {
        before.parallel_for(
            "operands",
            all(),
            kernel!(|[i, j]| {
                a[[i, j]] = (i + round) as f64;
                b[[i, j]] = j as f64;
            }),
        )?;
        cublas.multiply(&exec, &a, &b, &mut c)?;
        let is_wrong = kernel!(|[i, j]| u32::from(c[[i, j]] != (N * (i + round) * j) as f64));
        assert_eq!(after.parallel_reduce("check", all(), Sum, is_wrong)?, 0);
    }
    println!("all five products of {N} x {N} are right");
    Ok(())
}
