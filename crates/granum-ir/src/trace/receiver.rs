//! Represents the receiver of a method call, and checks that the twin (the tracing version of the
//! method) belongs to the method that Rust calls in the native body.

use std::any::type_name;

use num_complex::Complex;

use super::error::refuse;
use super::{Traced, borrow, borrow_mut};
use crate::{Value, bf16, f16};

/// The receiver of a method call, before the twin has chosen to take it as `self`, `&self` or
/// `&mut self`.
#[derive(Clone, Copy, Debug)]
pub struct Receiver {
    place: Traced<()>,
    /// The receiver's value before the arguments were evaluated. If the arguments cannot change the
    /// receiver, this is the same as `place`.
    value: Traced<()>,
    /// The name of the receiver's type.
    ty: &'static str,
    /// Whether the calling code knows the concrete type, and so can see its inherent methods.
    is_concrete: bool,
}

/// A type that may have inherent methods. No trait bound implies this trait, so a type parameter
/// never has it.
pub trait Concrete {}

macro_rules! concrete {
    ($($ty:ty),*) => {$(impl Concrete for $ty {})*};
}

concrete!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f16, bf16, f32, f64);
impl<T: Concrete> Concrete for Complex<T> {}
impl<T: Concrete> Concrete for &T {}
impl<T: Concrete> Concrete for &mut T {}

impl<T: Concrete> Traced<T> {
    /// Makes this value the receiver of a method call.
    pub fn granum_receiver(self) -> Receiver {
        Receiver::of(self.retyped(), type_name::<T>(), true)
    }
}

/// Provides `granum_receiver` for the types that are not [`Concrete`].
pub trait GenericReceiver {
    /// Makes this value the receiver of a method call.
    fn granum_receiver(self) -> Receiver;
}

impl<T> GenericReceiver for Traced<T> {
    fn granum_receiver(self) -> Receiver {
        Receiver::of(self.retyped(), type_name::<T>(), false)
    }
}

impl<T: Value> Traced<T> {
    /// Returns an arbitrary native value, on which rustc looks up the twin of a method.
    pub fn lookup(self) -> Box<T> {
        Box::new(T::witness())
    }
}

impl Receiver {
    fn of(receiver: Traced<()>, ty: &'static str, is_concrete: bool) -> Self {
        let place = Traced::build(|builder| {
            builder.through(&builder.node(receiver), &mut |_, target| target.clone())
        });
        Self { place, value: place, ty, is_concrete }
    }

    /// Reads the receiver now, in case evaluating the arguments assigns to it.
    #[must_use]
    pub fn kept(self) -> Self {
        Self { value: self.place.read(), ..self }
    }

    /// Returns the receiver for a method that takes `self`.
    pub fn value<T>(self) -> Traced<T> {
        self.require(type_name::<T>());
        self.value.read().retyped()
    }

    /// Returns the receiver for a method that takes `&self`.
    pub fn shared<'a, T>(self) -> Traced<&'a T> {
        self.require(type_name::<T>());
        borrow(self.place.retyped())
    }

    /// Returns the receiver for a method that takes `&mut self`.
    pub fn exclusive<'a, T: Value>(self) -> Traced<&'a mut T> {
        self.require(type_name::<T>());
        borrow_mut(self.place.retyped())
    }

    /// Aborts tracing unless the receiver's type is `owner`, the type that has the method. The
    /// types differ if rustc found the method through a `Deref`, which has no twin.
    #[inline(never)]
    fn require(self, owner: &str) {
        let ty = referent(self.ty);
        if ty != referent(owner) {
            refuse(format_args!(
                "it calls a method of `{owner}` on a `{ty}` through `Deref`, which devices cannot \
                 run: name the field"
            ));
        }
    }

    /// Aborts tracing if the native body calls an inherent method instead of the trait's `method`.
    ///
    /// `own` is how the trait's method takes its receiver: `""`, `"&"` or `"&mut "`. `inherent` is
    /// the type of the first parameter of the inherent function of that name, if there is one.
    #[must_use]
    pub fn unless_hidden(self, method: &str, own: &str, inherent: Option<&str>) -> Self {
        let ty = referent(self.ty);
        let Some(inherent) = inherent.filter(|first| self.is_concrete && referent(first) == ty)
        else {
            return self;
        };
        // Rust's method lookup tries the receiver as it is, then its referent, and then borrows of
        // the referent. At each step, an inherent method takes precedence over a trait's.
        let steps = [innermost_reference(self.ty), "", "&", "&mut "];
        let step = |reference| steps.iter().position(|step| *step == reference);
        if step(innermost_reference(inherent)) <= step(own) {
            refuse(format_args!(
                "on the host its call of `{method}` means the inherent method of `{ty}`, which \
                 hides the trait's method that a device would run: put `#[device]` on its `impl`, \
                 or rename one of them"
            ));
        }
        self
    }
}

/// Returns the name of a type without its leading `&` and `&mut`.
fn referent(ty: &str) -> &str {
    ty.strip_prefix("&mut ").or_else(|| ty.strip_prefix('&')).map_or(ty, referent)
}

/// Returns the last of the leading `&` and `&mut` in a type's name, or `""` if there are none.
fn innermost_reference(ty: &str) -> &str {
    let references = &ty[..ty.len() - referent(ty).len()];
    &references[references.rfind('&').unwrap_or(0)..]
}
