//! Imports and exports tensors through Python's `__dlpack__` protocol, in which the consumer names
//! a stream and the producer makes the tensor ready on that stream.

use std::ffi::c_void;
use std::ptr;

use dlpark::DlpackFlags;
use dlpark::ffi::DLDevice;
use dlpark::python::consumer::stream;
use dlpark::python::{
    CudaStreamRequest, DlpackStream, ExportRequest, ImportRequest, ImportedDlpack, StreamArg,
};
use granum::Ownership;
use granum::interop::dlpack::{self, DataType};
use granum::prelude::*;
use pyo3::exceptions::{PyBufferError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;

pub fn failure(error: Error) -> PyErr {
    match error {
        Error::Shape { .. } => PyValueError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    }
}

/// The stream of an instance. The tensor's producer makes this stream wait for its own pending
/// work.
struct Queue(*mut c_void);

// SAFETY: the stream must be a valid one on the tensor's device. `import` creates a `Queue` only
// from the non-null stream of an instance that it borrows. Of this extension's backends only CUDA
// has streams, and `relax` opens that instance on the tensor's device.
unsafe impl DlpackStream for Queue {
    fn as_python_arg(&self, _: Python<'_>, _: DLDevice) -> PyResult<StreamArg> {
        Ok(stream::cuda(self.0))
    }
}

/// Returns a View of a Python object's own memory, without copying it.
pub fn import<T: DataType, const R: usize, E: ExecutionSpace>(
    exec: &E,
    label: &str,
    request: ImportRequest<'_>,
) -> PyResult<View<T, R, E::Memory>> {
    let queue = Queue(exec.native_queue());
    let queue = (!queue.0.is_null()).then_some(&queue as &dyn DlpackStream);
    // SAFETY: `dlpack::import` requires that the tensor is ready on the instance's queue, and that
    // nothing else uses it meanwhile. `request.import` has the producer make it ready on that
    // queue. As with any extension, the Python caller must keep other threads from using the tensor
    // during the call.
    let view = unsafe {
        match request.import(queue, None)? {
            ImportedDlpack::Legacy(tensor) => dlpack::import(exec, label, tensor),
            ImportedDlpack::Versioned(tensor) => dlpack::import(exec, label, tensor),
        }
    };
    view.map_err(failure)
}

type Export = dyn FnOnce(Python<'_>, &ExportRequest<'_>) -> PyResult<Py<PyAny>> + Send + Sync;

/// A View that a single call of `from_dlpack` takes ownership of. After that call, Rust has no
/// handle to the View.
#[pyclass]
pub struct Tensor {
    export: Option<Box<Export>>,
    device: DLDevice,
    /// The address of the first element.
    #[pyo3(get)]
    address: usize,
}

impl Tensor {
    pub fn new<T: DataType, const R: usize, E: ExecutionSpace>(
        exec: E,
        view: View<T, R, E::Memory>,
    ) -> Result<Self> {
        let device = dlpack::device::<E::Memory>(&exec)?;
        let address = view.as_ptr().addr();
        let export = move |py: Python<'_>, request: &ExportRequest<'_>| {
            let consumer = consumer(exec, request)?;
            let legacy = || dlpack::export(&consumer, view.clone()).map_err(failure);
            let versioned = || dlpack::export(&consumer, view.clone()).map_err(failure);
            request.export_zero_copy(py, device, DlpackFlags::empty(), legacy, versioned)
        };
        Ok(Self { export: Some(Box::new(export)), device, address })
    }
}

/// Returns an instance that uses the stream that the consumer names. If that stream cannot be used,
/// waits for `exec` instead.
fn consumer<E: ExecutionSpace>(exec: E, request: &ExportRequest<'_>) -> PyResult<E> {
    let stream = match request.cuda_stream()? {
        _ if exec.native_queue().is_null() => return Ok(exec),
        CudaStreamRequest::NoSync => return Ok(exec),
        CudaStreamRequest::Pointer(address) => address,
        // The other requests name a default stream, which depends on the thread or on how the
        // consumer was built.
        _ => return exec.fence("for a default stream").map(|()| exec).map_err(failure),
    };
    let stream = ptr::with_exposed_provenance_mut(stream);
    // SAFETY: a borrowed stream must outlive the instance. The consumer keeps its stream alive
    // during its call of `__dlpack__`, and the instance is dropped before that call returns.
    unsafe { exec.with_native_queue(stream, Ownership::Borrowed) }.map_err(failure)
}

#[pymethods]
impl Tensor {
    fn __dlpack_device__(&self) -> (u32, i32) {
        self.device.into()
    }

    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__(
        &mut self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        request.validate_zero_copy(self.device, DlpackFlags::empty())?;
        let taken = || PyBufferError::new_err("the tensor has been taken over already");
        self.export.take().ok_or_else(taken)?(py, &request)
    }
}
