//! A solver library's vector type, built the way PETSc builds its vector on Kokkos.
//!
//! The example shows a family of View type aliases, a `DualView` for the data, a pool of scalars
//! that stay on the device, work on the caller's stream, and synchronisations between host and
//! device that log the bytes that they copy.

mod support;

use std::ffi::c_void;

use granum::prelude::*;
use granum::{DefaultSpace, HostMirrorSpace, Ownership, Side};

/// Declares two aliases for each kind of View: one in the default memory space of `E`, and one in
/// its host mirror space. The scalar type and the rank remain parameters, so eight aliases cover
/// every case.
macro_rules! aliases {
    ($($device:ident, $host:ident = $view:ident;)*) => {$(
        #[allow(dead_code, reason = "a library has the whole family")]
        type $device<E, T = f64, const R: usize = 1> = $view<T, R, DefaultSpace<E>>;
        #[allow(dead_code, reason = "a library has the whole family")]
        type $host<E, T = f64, const R: usize = 1> = $view<T, R, HostMirrorSpace<E>>;
    )*};
}

aliases! {
    ScalarView, ScalarViewHost = View;
    ConstScalarView, ConstScalarViewHost = ConstView;
    ScalarOffsetView, ScalarOffsetViewHost = OffsetView;
    ConstScalarOffsetView, ConstScalarOffsetViewHost = ConstOffsetView;
}

/// The state that the library's vectors share.
struct Library<E: ExecutionSpace> {
    exec: E,
    /// Device memory for the results of reductions. Later kernels read them from here, so the host
    /// does not have to wait for them.
    scalars: ScalarView<E>,
    next_scalar: usize,
    bytes_to_device: u64,
    bytes_to_host: u64,
}

struct Vector<E: ExecutionSpace>(DualView<f64, 1, DefaultSpace<E>>);

impl<E: ExecutionSpace> Library<E> {
    /// Creates a library that queues its work on the caller's stream, or on `exec` if `stream` is
    /// null.
    ///
    /// # Safety
    ///
    /// `stream` must be null, or a stream on the device of `exec` that outlives the library.
    unsafe fn new(exec: &E, stream: *mut c_void) -> Result<Self> {
        let exec = if stream.is_null() {
            exec.clone()
        } else {
            // SAFETY: `with_native_queue` needs a valid stream on this device that outlives the new
            // instance. `stream` is not null, so the caller guarantees that, and only the library
            // keeps the instance.
            unsafe { exec.with_native_queue(stream, Ownership::Borrowed) }?
        };
        Ok(Self {
            scalars: exec.new_view("scalar pool", 8)?,
            exec,
            next_scalar: 0,
            bytes_to_device: 0,
            bytes_to_host: 0,
        })
    }

    fn scalar(&mut self) -> Result<ScalarView<E, f64, 0>> {
        self.next_scalar = (self.next_scalar + 1) % self.scalars.len();
        self.scalars.subview(self.next_scalar)
    }

    fn sync(&mut self, x: &Vector<E>, side: Side) -> Result<()> {
        let before = x.0.transfers();
        if side == Side::Host {
            x.0.sync_host(&self.exec)?
        } else {
            x.0.sync_device(&self.exec)?
        }
        self.bytes_to_device += x.0.transfers().to_device.bytes - before.to_device.bytes;
        self.bytes_to_host += x.0.transfers().to_host.bytes - before.to_host.bytes;
        Ok(())
    }

    fn array_read<'x>(&mut self, x: &'x Vector<E>) -> Result<&'x ConstScalarViewHost<E>> {
        self.sync(x, Side::Host).and_then(|()| x.0.host())
    }

    fn view<'x>(&mut self, x: &'x Vector<E>) -> Result<&'x ConstScalarView<E>> {
        self.sync(x, Side::Device).and_then(|()| x.0.device())
    }

    fn view_mut<'x>(&mut self, x: &'x mut Vector<E>) -> Result<&'x mut ScalarView<E>> {
        self.sync(x, Side::Device).and_then(|()| x.0.device_mut())
    }

    fn dot(&mut self, x: &Vector<E>, y: &Vector<E>) -> Result<ScalarView<E, f64, 0>> {
        let x = self.view(x)?;
        let y = self.view(y)?;
        let mut result = self.scalar()?;
        self.exec.parallel_reduce_into(
            "dot",
            0..x.len(),
            Sum,
            &mut result,
            kernel!(|i| x[i] * y[i]),
        )?;
        Ok(result)
    }

    /// Subtracts from `y` its projection onto `x`.
    fn orthogonalize(&mut self, y: &mut Vector<E>, x: &Vector<E>) -> Result<()> {
        let along = self.dot(x, y)?;
        let length = self.dot(x, x)?;
        let x = self.view(x)?;
        let y = self.view_mut(y)?;
        self.exec.parallel_for(
            "axpy",
            0..x.len(),
            kernel!(|i| y[i] -= along[[]] / length[[]] * x[i]),
        )
    }
}

pub(crate) fn run<E: ExecutionSpace>(exec: &E) -> Result<()> {
    const N: usize = 1001;

    // The stream of this instance plays the part of a stream that the application has created.
    let application = exec.new_instance()?;
    // SAFETY: the stream is null or belongs to `application`, which is on the device of `exec`.
    // `application` is declared before `library`, and so is dropped after it.
    let mut library = unsafe { Library::new(exec, application.native_queue()) }?;
    let mut x = Vector::<E>(DualView::new("x", N)?);
    let mut y = Vector::<E>(DualView::new("y", N)?);
    library.exec.fill(x.0.device_write_only()?, 1.0)?;
    y.0.host_write_only()?
        .write()?
        .iter_mut()
        .zip(0..)
        .for_each(|(value, i)| *value = f64::from(i));

    for _ in 0..3 {
        library.orthogonalize(&mut y, &x)?;
    }
    for i in [0, N - 1] {
        assert_eq!(library.array_read(&y)?.read()?[i], i as f64 - 500.0);
    }

    // Only `y` is copied between the host and the device, once in each direction.
    let bytes = [library.bytes_to_device, library.bytes_to_host];
    println!("{} bytes to the device, {} bytes to the host", bytes[0], bytes[1]);
    assert_eq!(
        bytes,
        [if DualView::<f64, 1, E::Memory>::IS_UNIFIED { 0 } else { 8 * N as u64 }; 2]
    );
    Ok(())
}

support::main!(run);
