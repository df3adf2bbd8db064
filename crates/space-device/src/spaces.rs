//! The macro that declares the execution space and the memory spaces of a driver.

/// Declares the execution space of a [`Driver`](crate::Driver) and its memory spaces.
///
/// The macro takes one line for the execution space, and then one line for each memory space.
/// `device` comes first. `shared` and `pinned` follow in that order, or are both left out. The
/// driver must be able to allocate each kind of memory that is listed.
///
/// The number in `unsafe(...)` identifies the backend, and is passed to
/// [`BackendId::device`](space_core::BackendId::device). By writing `unsafe`, you promise only that
/// no other backend in the program uses the same number. Granum's own backends use numbers
/// below 16.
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
