//! A Python extension whose kernels run in place on NumPy arrays, and on the GPU tensors of PyTorch
//! and CuPy. All three libraries exchange arrays through DLPack.

mod exchange;

use dlpark::python::ImportRequest;
use granum::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use exchange::{Tensor, failure};

/// Moves each element of a float64 matrix towards `target`, in place. Returns the address of the
/// matrix that was written.
#[pyfunction]
fn relax(matrix: &Bound<'_, PyAny>, target: f64, weight: f64) -> PyResult<usize> {
    let py = matrix.py();
    let request = ImportRequest::new(matrix.as_borrowed())?;
    let device = request.device()?;
    match device.device_type {
        #[cfg(feature = "cuda")]
        dlpark::ffi::DLDeviceType::CUDA => {
            relax_on::<granum::Cuda>(py, device.device_id as usize, request, target, weight)
        }
        _ => relax_on::<Threads>(py, 0, request, target, weight),
    }
}

fn relax_on<E: ExecutionSpace>(
    py: Python<'_>,
    device: usize,
    matrix: ImportRequest<'_>,
    target: f64,
    weight: f64,
) -> PyResult<usize> {
    let exec = E::on_device(device).map_err(failure)?;
    let mut a: View<f64, 2, E::Memory> = exchange::import(&exec, "matrix", matrix)?;
    let run = || {
        let all = MdRange::new([0..a.extent(0), 0..a.extent(1)]);
        let step = kernel!(|[i, j]| a[[i, j]] += weight * (target - a[[i, j]]));
        exec.parallel_for("relax", all, step)?;
        // The streams of the tensor's owner do not wait for this kernel, so the kernel must finish
        // before the call returns.
        exec.fence("back to Python")
    };
    py.detach(run).map_err(failure)?;
    Ok(a.as_ptr().addr())
}

/// Returns the squares of `0..length`, as a tensor that any library's `from_dlpack` can take
/// ownership of.
#[pyfunction]
#[pyo3(signature = (length, device = "cpu"))]
fn squares(length: usize, device: &str) -> PyResult<Tensor> {
    match device {
        "cpu" => squares_on::<Threads>(length).map_err(failure),
        #[cfg(feature = "cuda")]
        "cuda" => squares_on::<granum::Cuda>(length).map_err(failure),
        _ => Err(PyValueError::new_err(format!("the extension was not built for {device:?}"))),
    }
}

fn squares_on<E: ExecutionSpace>(length: usize) -> Result<Tensor> {
    let exec = E::new()?;
    let mut x = exec.new_view("squares", length)?;
    exec.parallel_for("squares", 0..length, kernel!(|i| x[i] = (i * i) as f64))?;
    Tensor::new(exec, x)
}

#[pymodule]
mod granum_example {
    #[pymodule_export]
    use super::{Tensor, relax, squares};
}
