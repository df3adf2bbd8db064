//! Passes Views to cuBLAS through leases. A lease provides a View's pointer to foreign code, and
//! orders that code's work with Granum's. Kernels on two other instances (CUDA streams) run before
//! and after the matrix product, and no fence is needed.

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
        // SAFETY: loading a library runs its initialisers, and a symbol must be called with its
        // real type. The library is cuBLAS, the type of `cublasCreate_v2` is the one in
        // cublas_api.h, and `handle` is valid for the function to write.
        unsafe {
            let library = Library::new("libcublas.so.13")
                .map_err(|_| "libcublas.so.13 is not on the loader's path")?;
            let create =
                library.get::<unsafe extern "C" fn(*mut Handle) -> c_int>("cublasCreate_v2")?;
            check(create(&mut handle))?;
            Ok(Self { library, handle })
        }
    }

    /// Queues `c = a b` on `exec`, for square matrices in `Layout::Left` (column-major).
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
        let no_transpose = 0;
        let a = exec.lease(a)?;
        let b = exec.lease(b)?;
        let c = exec.lease_mut(c)?;
        // SAFETY: the function types are those in cublas_api.h. Foreign work must be queued on the
        // leases' stream while they are alive, and stay within their elements. The handle is set to
        // that stream, the leases live until this function returns, and the assertion above has
        // checked that each matrix is `n` x `n` and column-major.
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
                no_transpose,
                no_transpose,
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
    // cuBLAS uses the CUDA runtime's current device, which is device 0 by default.
    let exec = Cuda::on_device(0)?;
    let before = exec.new_instance()?;
    let after = exec.new_instance()?;
    let cublas = Cublas::new()?;
    let matrix = |label| exec.new_view::<f64, 2>(label, [N, N]);
    let mut a = matrix("a")?;
    let mut b = matrix("b")?;
    let mut c = matrix("c")?;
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
