//! Exports and imports DLPack tensors, on each backend whose feature is enabled.

use granum::interop::dlpack::dlpark::ffi::{DLDataType, DLDeviceType};
use granum::interop::dlpack::dlpark::{legacy, versioned};
use granum::interop::dlpack::{export, export_const, import, import_const};
use granum::prelude::*;

fn numbered<E: ExecutionSpace>(exec: &E, label: &str) -> Result<View<f32, 2, E::Memory>> {
    let mut a = View::builder(label, [3, 4]).layout(Layout::Right).on(exec).zeroed()?;
    let all = MdRange::new([0..3, 0..4]);
    exec.parallel_for("number", all, kernel!(|[i, j]| a[[i, j]] = (10 * i + j) as f32))?;
    Ok(a)
}

/// Additional instances play the part of the other library's streams.
fn a_tensor_outlives_its_view_and_comes_back<E: ExecutionSpace>(
    device: DLDeviceType,
) -> Result<()> {
    let exec = E::new()?.new_instance()?;
    let consumer = E::new()?.new_instance()?;
    let part = numbered(&exec, "outlives")?.subview((1.., (1..4).step_by(2)))?;
    let address = part.as_ptr();
    let tensor: legacy::Dlpack = export(&consumer, part)?;
    let described = tensor.validate().unwrap();
    assert_eq!((described.shape(), described.strides()), (&[2, 2][..], Some(&[4, 2][..])));
    assert_eq!((described.device().device_type, described.data_ptr()), (device, address.cast()));
    assert!(described.dtype().matches(DLDataType::F32));

    // SAFETY: `import` requires that the tensor is ready on the instance's queue, and that nothing
    // else uses its memory. The tensor was exported on `consumer`, and the export consumed the only
    // View of that memory.
    let mut back: View<f32, 2, E::Memory> = unsafe { import(&consumer, "back", tensor) }?;
    let third = exec.new_instance()?;
    third.parallel_for("negate", 0..2, kernel!(|i| back[[i, 0]] = -back[[i, 0]]))?;
    assert_eq!((back.as_ptr(), back.to_vec()?), (address, vec![-11.0, 13.0, -21.0, 23.0]));
    let is_alive =
        || granum::allocation::live::<E::Memory>().iter().any(|a| a.label() == "outlives");
    assert!(is_alive());
    drop(back);
    granum::fence("the last work")?;
    assert!(!is_alive());
    Ok(())
}

fn an_export_keeps_conflicting_work_away<E: ExecutionSpace>() -> Result<()> {
    let exec = E::new()?.new_instance()?;
    let mut a = numbered(&exec, "a")?;
    let tensor: versioned::Dlpack = export(&exec, a.subview((0, ..))?)?;
    assert!(matches!(a.to_vec(), Err(Error::Guarded { .. })));
    assert_eq!(a.subview((2, 1))?.value()?, 21.0);
    drop(tensor);

    // SAFETY: `import_const` requires that the tensor is ready on the instance's queue, and that
    // nothing writes its memory. The tensor is exported on `exec`, and the export makes writes
    // through `a` fail.
    let same: ConstView<f32, 2, E::Memory> =
        unsafe { import_const(&exec, "same", export_const(&exec, &a)?) }?;
    assert_eq!(same.to_vec()?, a.to_vec()?);
    assert!(matches!(a.fill(0.0), Err(Error::Guarded { .. })));
    drop(same);
    granum::fence("the last work")?;
    a.fill(0.0)
}

#[test]
fn a_tensor_that_does_not_suit_is_refused_and_deleted() -> Result<()> {
    let exec = Threads::new()?;
    let a = numbered(&exec, "a")?;
    let tensor = || export_const(&exec, &a).unwrap();
    // SAFETY: each tensor is valid and ready, because `exec` has just exported it. Each import
    // fails its checks, so no View of the tensor's memory is created.
    let refusals = unsafe {
        [
            import::<f32, 2, HostSpace, _>(&exec, "t", tensor()).err(),
            import_const::<f64, 2, HostSpace, _>(&exec, "t", tensor()).err(),
            import_const::<f32, 1, HostSpace, _>(&exec, "t", tensor()).err(),
        ]
    };
    let expected = [
        r#""t": the tensor is read-only"#,
        r#""t": the tensor is of float32, but must be of float64"#,
        r#""t": the tensor is of rank 2, but must be of rank 1"#,
    ];
    assert_eq!(refusals.map(|error| error.unwrap().to_string()), expected);
    assert_eq!(a.use_count(), 1);
    Ok(())
}

macro_rules! on {
    ($name:ident, $space:ident, $device:ident) => {
        mod $name {
            #[test]
            fn a_tensor_outlives_its_view_and_comes_back() -> granum::Result<()> {
                let device = super::DLDeviceType::$device;
                super::a_tensor_outlives_its_view_and_comes_back::<granum::$space>(device)
            }

            #[test]
            fn an_export_keeps_conflicting_work_away() -> granum::Result<()> {
                super::an_export_keeps_conflicting_work_away::<granum::$space>()
            }
        }
    };
}

on!(threads, Threads, CPU);
#[cfg(feature = "cuda")]
on!(cuda, Cuda, CUDA);
#[cfg(feature = "hip")]
on!(hip, Hip, ROCM);
