//! Tests the tuner on a simulated device whose clock the tests control.

#![cfg(target_os = "linux")]

mod budget;
#[path = "../fake/mod.rs"]
mod driver;
mod failures;
mod graphs;
mod numbers;
mod packs;
mod ranks;
mod run;
mod search;
mod storage;
mod workload;

space_device::spaces! {
    Timed = unsafe(210, driver::Idle<true, 1>);
    device TimedSpace = "Timed";
}

space_device::spaces! {
    Graphless = unsafe(211, driver::Idle<true>);
    device GraphlessSpace = "Graphless";
}
