//! Maps Granum's element types and memory spaces to DLPack's data types and devices.

use dlpark::TensorRef;
use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType};
use space_core::{
    BackendId, Complex, Element, Error, ExecutionSpace, MemoryKind, MemorySpace, Result, bf16, f16,
};

// The identifiers that `space-cuda` and `space-hip` declare. This crate depends on neither.
const CUDA: BackendId = BackendId::device(2);
const HIP: BackendId = BackendId::device(3);

/// An element type that DLPack can describe: a primitive number, `f16`, `bf16` or a complex number.
pub trait DataType: Element + Sealed {
    /// DLPack's description of the type.
    const DATA_TYPE: DLDataType;
}

pub trait Sealed {}

macro_rules! data_types {
    ($($code:ident: $($ty:ty),*;)*) => {$($(
        impl Sealed for $ty {}

        impl DataType for $ty {
            const DATA_TYPE: DLDataType =
                DLDataType::scalar(DLDataTypeCode::$code, 8 * size_of::<Self>() as u8);
        }
    )*)*};
}

data_types! {
    INT: i8, i16, i32, i64, isize;
    UINT: u8, u16, u32, u64, usize;
    FLOAT: f16, f32, f64;
    BFLOAT: bf16;
    COMPLEX: Complex<f32>, Complex<f64>;
}

/// Returns DLPack's device for the memory space `M` on the device of `exec`. This is the value that
/// Python's `__dlpack_device__` method must return.
///
/// # Errors
///
/// [`Error::Shape`] if `M` is not host, CUDA or HIP memory.
pub fn device<M: MemorySpace>(exec: &impl ExecutionSpace) -> Result<DLDevice> {
    let (device_type, id) = match (M::BACKEND, M::KIND) {
        (_, MemoryKind::Host) => (DLDeviceType::CPU, 0),
        (CUDA, MemoryKind::Pinned) => (DLDeviceType::CUDAHOST, 0),
        (CUDA, MemoryKind::Shared) => (DLDeviceType::CUDAMANAGED, exec.device_id()),
        (CUDA, _) => (DLDeviceType::CUDA, exec.device_id()),
        (HIP, MemoryKind::Pinned) => (DLDeviceType::ROCMHOST, 0),
        (HIP, _) => (DLDeviceType::ROCM, exec.device_id()),
        _ => return Err(Error::shape(M::NAME, "DLPack carries only host, CUDA and HIP memory")),
    };
    Ok(DLDevice { device_type, device_id: id as i32 })
}

/// Checks that a tensor's device, element type and rank match a `View<T, R, M>` on the device of
/// `exec`.
pub(super) fn require<T: DataType, const R: usize, M: MemorySpace>(
    exec: &impl ExecutionSpace,
    label: &str,
    tensor: &TensorRef<'_>,
) -> Result<()> {
    let found = tensor.device();
    let wanted = device::<M>(exec)?;
    let is_assignable = match (found.device_type, wanted.device_type) {
        (DLDeviceType::CUDAHOST | DLDeviceType::ROCMHOST, DLDeviceType::CPU) => true,
        (DLDeviceType::CUDAMANAGED, DLDeviceType::CUDA) => found.device_id == wanted.device_id,
        _ => found == wanted,
    };
    let (found, wanted) = if !is_assignable {
        let place = |device| format!("on {}", device_name(device));
        (place(found), place(wanted))
    } else if !tensor.dtype().matches(T::DATA_TYPE) {
        let content = |ty| format!("of {}", type_name(ty));
        (content(tensor.dtype()), content(T::DATA_TYPE))
    } else if tensor.ndim() != R {
        (format!("of rank {}", tensor.ndim()), format!("of rank {R}"))
    } else {
        return Ok(());
    };
    Err(Error::shape(label, format_args!("the tensor is {found}, but must be {wanted}")))
}

fn device_name(DLDevice { device_type, device_id }: DLDevice) -> String {
    match device_type {
        DLDeviceType::CPU => "the host".to_owned(),
        DLDeviceType::CUDA => format!("CUDA device {device_id}"),
        DLDeviceType::ROCM => format!("HIP device {device_id}"),
        DLDeviceType(number) => format!("device {device_id} of DLPack's type {number}"),
    }
}

fn type_name(ty: DLDataType) -> String {
    let kind = match ty.code {
        _ if ty.lanes != 1 => return format!("{ty:?}"),
        DLDataTypeCode::INT => "int",
        DLDataTypeCode::UINT => "uint",
        DLDataTypeCode::FLOAT => "float",
        DLDataTypeCode::BFLOAT => "bfloat",
        DLDataTypeCode::COMPLEX => "complex",
        DLDataTypeCode::BOOL => "bool",
        _ => return format!("{ty:?}"),
    };
    format!("{kind}{}", ty.bits)
}
