//! The procedural macros of Granum's kernel language. Use them through the `granum` crate.
//!
//! `kernel!` and `#[device]` emit the user's code twice. The *native body* is ordinary Rust, which
//! rustc compiles for the host. The *tracing body* also runs on the host, but it computes with
//! symbolic values, and so records the intermediate representation (IR) from which device code is
//! generated. The tracing version of a function is called its *twin*.
//!
//! The macros see only syntax: they know no types and no backend. rustc type-checks both bodies, so
//! a choice that the macros make from the syntax fails to compile if the types do not allow it.

mod capture;
mod derive;
mod device;
mod flow;
mod kernel;
mod lower;
mod options;
mod syntax;
mod uniformity;

use proc_macro::TokenStream;
use syn::Error;

/// Implements `kernel!`. The input is the path of the runtime crate, a comma and the closure.
#[doc(hidden)]
#[proc_macro]
pub fn expand_kernel(input: TokenStream) -> TokenStream {
    kernel::expand(input.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a function, an `impl` block or a trait usable in kernels, on every backend. This is the
/// counterpart of Kokkos's `KOKKOS_INLINE_FUNCTION`.
///
/// The function bodies must be written in the kernel language, the subset of Rust that `kernel!`
/// accepts. They remain ordinary functions, which host code can call too.
///
/// | Placed on | What kernels can then use |
/// |---|---|
/// | A free function | The function |
/// | An inherent `impl` | Every function in the block |
/// | A trait, and each `impl` of that trait | The trait's functions |
/// | An `impl` of an operator trait of `std::ops`, such as `Add` or `Index` | The operator |
/// | An `impl` of `PartialEq`, `PartialOrd`, `Ord`, `From` or `Default` | The trait's operators or functions |
/// | A struct or an enum, above its `#[derive]` | The derived `PartialEq`, `PartialOrd` and `Ord` |
///
/// A free function can be imported, renamed and re-exported like any other. The attribute also
/// declares a hidden struct with the function's name, so the function cannot share a scope with a
/// module or a type of the same name.
///
/// If you have renamed the `granum` crate, write `#[device(crate = new_name)]`.
///
/// # Examples
///
/// A function that both a kernel and host code call:
///
/// ```
/// use granum::prelude::*;
///
/// #[device]
/// fn square(x: f64) -> f64 {
///     x * x
/// }
///
/// let exec = Threads::new()?;
/// let x = exec.view_from_slice("x", &[1.0, 2.0, 3.0])?;
/// let sum = exec.parallel_reduce("squares", 0..3, Sum, kernel!(|i| square(x[i])))?;
/// assert_eq!(sum, 14.0);
/// assert_eq!(square(4.0), 16.0);
/// # Ok::<(), Error>(())
/// ```
///
/// For a method, put the attribute on the whole `impl` block, and derive [`Value`] for the type:
///
/// ```
/// use granum::prelude::*;
///
/// #[derive(Clone, Copy, Value)]
/// struct Spring {
///     stiffness: f64,
///     rest_length: f64,
/// }
///
/// #[device]
/// impl Spring {
///     fn force(&self, length: f64) -> f64 {
///         self.stiffness * (self.rest_length - length)
///     }
/// }
///
/// let exec = Threads::new()?;
/// let spring = Spring { stiffness: 10.0, rest_length: 2.0 };
/// let lengths = exec.view_from_slice("lengths", &[1.0, 2.5])?;
/// let mut forces = exec.new_view::<f64, 1>("forces", 2)?;
/// exec.parallel_for("forces", 0..2, kernel!(|i| forces[i] = spring.force(lengths[i])))?;
/// assert_eq!(forces.to_vec()?, [10.0, -5.0]);
/// # Ok::<(), Error>(())
/// ```
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    device::expand(arguments.into(), item.into()).into()
}

/// Lets kernels use a struct or an enum whose fields are themselves values of the kernel language.
///
/// Also derive `Clone` and `Copy` if a kernel is to capture the type, which means to use a variable
/// of that type from the surrounding code. For a struct that holds Views, derive [`Capture`]
/// instead. Unions and packed structs are rejected.
///
/// If you have renamed the `granum` crate, add `#[granum(crate = new_name)]`.
///
/// # Examples
///
/// ```
/// use granum::prelude::*;
///
/// #[derive(Clone, Copy, Value)]
/// enum Boundary {
///     Insulated,
///     Fixed(f64),
/// }
///
/// #[derive(Clone, Copy, Value)]
/// struct Wall {
///     area: f64,
///     boundary: Boundary,
/// }
///
/// let exec = Threads::new()?;
/// let wall = Wall { area: 2.0, boundary: Boundary::Fixed(20.0) };
/// let temperatures = exec.view_from_slice("temperatures", &[21.0, 24.0])?;
/// let loss = exec.parallel_reduce("loss", 0..2, Sum, kernel!(|i| match wall.boundary {
///     Boundary::Insulated => 0.0,
///     Boundary::Fixed(outside) => wall.area * (temperatures[i] - outside),
/// }))?;
/// assert_eq!(loss, 10.0);
/// # Ok::<(), Error>(())
/// ```
#[proc_macro_derive(Value, attributes(granum))]
pub fn value(input: TokenStream) -> TokenStream {
    derive::value(input.into()).unwrap_or_else(Error::into_compile_error).into()
}

/// Lets a kernel capture a struct that holds Views, like a Kokkos functor with View members. Mark
/// each field that holds Views with `#[view]`.
///
/// Inside a kernel, each View is represented by a *handle*, through which the kernel accesses the
/// elements. So for a struct `Name<…>`, the derive declares a second struct, `NameInKernel<'_, …>`,
/// which has a handle in place of each View. The kernel receives the second struct, so write
/// `#[device]` methods for `NameInKernel`.
///
/// If you have renamed the `granum` crate, add `#[granum(crate = new_name)]`.
///
/// # Examples
///
/// ```
/// use granum::prelude::*;
///
/// #[derive(Capture)]
/// struct Table<M: MemorySpace> {
///     #[view]
///     entries: View<f64, 1, M>,
///     scale: f64,
/// }
///
/// #[device]
/// impl<M: MemorySpace> TableInKernel<'_, M> {
///     fn scaled(&self, position: usize) -> f64 {
///         self.scale * self.entries[position]
///     }
/// }
///
/// let exec = Threads::new()?;
/// let table = Table { entries: exec.view_from_slice("entries", &[1.0, 2.0])?, scale: 10.0 };
/// let total = exec.parallel_reduce("total", 0..2, Sum, kernel!(|i| table.scaled(i)))?;
/// assert_eq!(total, 30.0);
/// # Ok::<(), Error>(())
/// ```
#[proc_macro_derive(Capture, attributes(granum, view))]
pub fn capture(input: TokenStream) -> TokenStream {
    derive::capture(input.into()).unwrap_or_else(Error::into_compile_error).into()
}
