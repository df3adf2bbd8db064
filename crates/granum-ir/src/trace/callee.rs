//! Checks that a twin (the tracing version of a function) belongs to the function that the native
//! body calls.
//!
//! The two bodies look up different names. An item without a twin, such as a closure or a plain
//! inherent function, can therefore shadow a `#[device]` function in the native body alone. To
//! detect this, the tracing body also names the native function, and the tracer compares the two
//! paths.

use std::any::type_name;
use std::marker::PhantomData;

use super::Traced;
use super::error::refuse;
use crate::Value;
use crate::language::fallback::Prefers;

/// The crates whose functions have their twins in this crate.
const STANDARD_CRATES: [&str; 6] =
    ["core", "std", "num_complex", "num_traits", "half", "granum_ir"];

/// The suffixes that are appended to a function's name to form the name of its twin.
const SUFFIXES: [&str; 2] = [ON_DEVICE, "_inherent"];
const ON_DEVICE: &str = "_on_device";

/// Returns `twin`, or aborts tracing with an error if it is not the twin of `native`.
pub fn callee<Twin, Native>(twin: Twin, _native: &Native) -> Twin {
    compare(type_name::<Twin>(), type_name::<Native>());
    twin
}

/// Aborts tracing with an error unless `native` is the free function or the constructor that
/// `owner` represents.
pub fn callee_in<Twin: Owner, Native>(_owner: &Twin, _native: &Native) {
    compare(type_name::<Twin>(), type_name::<Native>());
}

/// A struct that is named after a free function, and has that function's twin as a method.
pub trait Owner {
    /// Returns an arbitrary value on which to call the twin.
    fn owner() -> Self;
}

/// A tuple struct has the same name as its constructor function.
impl<T: Value> Owner for T {
    fn owner() -> Self {
        Self::witness()
    }
}

#[inline(never)]
fn compare(twin: &str, native: &str) {
    let function = without_arguments(native.trim_end_matches("::{{constructor}}"));
    let twin = without_arguments(twin);
    let name = SUFFIXES.iter().find_map(|suffix| twin.strip_suffix(suffix)).unwrap_or(twin);
    let is_standard =
        crate_of(twin) == "granum_ir" && STANDARD_CRATES.contains(&crate_of(function));
    // An enum variant shadows any associated function of the same name, so the call means the
    // variant in both bodies. The paths cannot be compared, because a variant's path has the
    // generic arguments in a different position.
    let is_variant = native.contains("::{{constructor}}") && twin.ends_with(ON_DEVICE);
    if twin == function || name == function || is_standard || is_variant {
        return;
    }
    let callee = if native.ends_with("{{closure}}") {
        "a closure from outside the kernel".to_owned()
    } else {
        format!("`{function}`")
    };
    let name = name.rsplit("::").next().unwrap_or(name);
    refuse(format_args!(
        "on the host its call of `{name}` means {callee}, which hides the function that a device \
         would run: rename one of them"
    ))
}

/// Returns a function's path without its trailing generic arguments.
fn without_arguments(path: &str) -> &str {
    let mut depth = 0usize;
    for (position, symbol) in path.char_indices().rev() {
        match symbol {
            '>' if !path[..position].ends_with('-') => depth += 1,
            '<' if depth == 1 => return &path[..position],
            '<' => depth -= 1,
            _ if depth == 0 => break,
            _ => {}
        }
    }
    path
}

/// Returns the crate that declares a function. For `<Type as Trait>::function`, that is the trait's
/// crate.
fn crate_of(path: &str) -> &str {
    let declared = match path.rsplit_once(" as ") {
        Some((_, role)) if path.starts_with('<') => role,
        _ => path,
    };
    declared.split("::").next().unwrap_or(declared)
}

/// The marker type that [`Resolved::granum_resolved`] infers when the twin exists.
#[derive(Debug)]
pub enum Found {}

/// The marker type that is inferred when the twin does not exist.
#[derive(Debug)]
pub enum NotFound {}

/// Lets a tracing body detect whether rustc has resolved the path of a twin.
///
/// If the twin is missing, rustc's own error only reports a missing type. rustc then checks no
/// method call on the unresolved value, so the marker type is left undetermined. [`require_twin`]
/// uses that to add an error that names the real cause.
pub trait Resolved {
    /// Makes rustc infer the marker type [`Found`].
    fn granum_resolved(&self, _mark: PhantomData<Found>) {}
}

impl<T> Resolved for T {}

/// Makes a marker type that is still undetermined fall back to [`NotFound`].
pub fn not_found() -> impl Prefers<NotFound> {}

/// Fails to compile unless the marker type is [`Found`].
pub fn require_twin<Mark: IsDeviceFunction>(_: PhantomData<Mark>, _: impl Prefers<Mark>) {}

/// Implemented only by [`Found`], the marker of a function that has a twin.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this, because it is not a `#[device]` function",
    label = "this has no form for devices",
    note = "put `#[device]` on a function, and define a closure inside the kernel",
    note = "a View is indexed as in `u[[i, j]]`"
)]
pub trait IsDeviceFunction {}

#[diagnostic::do_not_recommend]
impl IsDeviceFunction for Found {}

/// A trait that no type implements, and that exists only for its error message.
///
/// For each method that it calls, a tracing body declares a fallback twin for all types, with this
/// bound. rustc reports the message when it finds no other twin.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot call this method, because it has no `#[device]` form",
    label = "this has no form for devices",
    note = "put `#[device]` on the `impl` or the trait of a method of your own",
    note = "the manual's page on the kernel language lists the standard methods that kernels have"
)]
pub trait HasDeviceMethod {}

/// The twin of `Default`. It is a trait so that an inherent `default` takes precedence over it, as
/// it does over `Default::default`.
pub trait DefaultTwin: Sized {
    /// Traces `Self::default()`.
    fn default_on_device() -> Traced<Self>;
}

#[cfg(test)]
mod tests {
    use super::{crate_of, without_arguments};

    #[test]
    fn only_the_last_generic_arguments_are_left_out() {
        assert_eq!(without_arguments("a::f<fn(u8) -> b::C<u8>, 2>"), "a::f");
        assert_eq!(without_arguments("a::B<u8>::f"), "a::B<u8>::f");
    }

    #[test]
    fn a_function_of_a_trait_belongs_to_the_crate_of_the_trait() {
        assert_eq!(crate_of("<a::B as core::default::Default>::default"), "core");
        assert_eq!(crate_of("<f64 as a::Scalar<core::Other>>::exp"), "a");
        assert_eq!(crate_of("std::f64::<impl f64>::exp"), "std");
    }
}
