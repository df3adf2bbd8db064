//! Tests `GRANUM_PROFILE` on a simulated device whose clock the tests control.

#![cfg(unix)]

#[path = "../fake/mod.rs"]
mod driver;
mod run;
mod times;
mod traffic;

space_device::spaces! {
    Timed = unsafe(210, driver::Idle<true>);
    device TimedSpace = "Timed";
}

space_device::spaces! {
    Untimed = unsafe(211, driver::Idle<false>);
    device UntimedSpace = "Untimed";
}
