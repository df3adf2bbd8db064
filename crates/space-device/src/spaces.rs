//! Declares the spaces of a driver.

/// Declares the execution space of a [`Driver`](crate::Driver) and its memory spaces.
///
/// The driver must allocate each kind of memory that is listed. `shared` and `pinned` follow
/// `device` in that order, or are both left out. The number is for [`BackendId::device`](space_core::BackendId::device), and is the one
/// promise that the `unsafe` makes: no other backend in the program has it. Granum's own are below 16.
///
/// ```text
/// space_device::spaces! {
///     /// Runs kernels on the accelerator.
///     pub Accelerator = unsafe(16, AcceleratorDriver);
///     /// The accelerator's own memory.
///     device AcceleratorSpace = "Accelerator";
/// }
/// ```
#[macro_export]
macro_rules! spaces {
    (
        $(#[$doc:meta])* $visibility:vis $execution:ident = unsafe($number:expr, $driver:ty);
        $($memory:tt)*
    ) => {
        $crate::__private::core::declare_spaces! {
            $(#[$doc])*
            $visibility $execution = unsafe(
                $crate::__private::core::BackendId::device($number),
                &$crate::DriverRuntime::<$driver>::NEW
            );
            $($memory)*
        }
    };
}
