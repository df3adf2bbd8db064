//! Tests the number of threads in a staged copy between ordinary host memory and a device.

#[path = "fake/mod.rs"]
mod driver;

use space_core::{ExecutionSpace, Result, Settings};

space_device::spaces! {
    Staging = unsafe(214, driver::Idle<false, 0, true>);
    device StagingSpace = "Staging";
}

#[test]
fn a_large_copy_has_as_many_threads_as_the_setting_says() -> Result<()> {
    space_core::initialize(Settings::new().num_threads(3))?;
    let exec = Staging::new()?;
    let x = exec.view_from_slice("x", &vec![1u8; 64 << 20])?;
    assert_eq!(std::mem::take(&mut driver::DEVICE.lock().copying_threads).len(), 3);
    x.to_vec()?;
    assert_eq!(driver::DEVICE.lock().copying_threads.len(), 3);
    Ok(())
}
