//! Implements `base[index]` in a native body, for arrays and for the handles of Views.
//!
//! A *path* is a chain of indices and fields, such as `y[i].matrix[a][b]`. It is followed step by
//! step without copying anything: `reach` locates each intermediate value, and only the value at
//! the end is loaded or stored. The steps through fields are in `members.rs`.

use std::ops::Deref;

use granum_macros::device;

use super::fallback::Fallback;
use super::unwinding::failing_here;
use crate::{Plain, Position, Value, ViewIndex};

/// Returns the panic message for an out-of-bounds index into an array.
pub fn outside_array_message(index: i128, length: usize) -> String {
    format!("an index lies outside an array: the index is {index}, but the length is {length}")
}

/// Reads `base[index]`. The macros dereference the result.
#[inline(always)]
#[track_caller]
pub fn load<B: Load<X>, X>(base: &B, index: X, _: impl Fallback<B, X>) -> B::Loaded<'_> {
    base.load(index)
}

/// Locates `base[index]` as an intermediate step of a path that is read.
#[inline(always)]
#[track_caller]
pub fn reach<B: Load<X>, X>(base: &B, index: X, _: impl Fallback<B, X>) -> B::Reached<'_> {
    base.reach(index)
}

/// Locates `base[index]` as an intermediate step of a path that is assigned to.
#[inline(always)]
#[track_caller]
pub fn reach_mut<B: Store<X>, X>(index: X, base: B, _: impl Fallback<B, X>) -> B::Reached {
    base.reach_mut(index)
}

/// Performs `base[index] = value`.
#[inline(always)]
#[track_caller]
pub fn store<B: Store<X>, X>(value: B::Item, index: X, base: B, _: impl Fallback<B, X>) {
    base.store(index, value);
}

/// Calls `change` with `base[index]` and `value`, as for a compound assignment.
///
/// `change` is a function pointer rather than a generic closure. rustc revisits every closure of a
/// generic type at each later statement, which would make the time to type-check a long kernel
/// quadratic.
#[inline(always)]
#[track_caller]
pub fn modify<B: Store<X>, X, V>(
    value: V,
    index: X,
    base: B,
    _: impl Fallback<B, X>,
    change: fn(&mut B::Item, V),
) {
    base.modify(
        index,
        #[inline(always)]
        |element| change(element, value),
    );
}

/// A type that a native body can read at an index of type `X`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index a `{Self}`",
    label = "this is neither an array nor the handle of a View",
    note = "a `#[device]` function takes a handle, such as `Read<f64, 1>`, in place of a `&View`",
    note = "a View in scatter mode is only added to",
    note = "a type of your own needs a `#[device] impl Index` for an index of this type"
)]
pub trait Load<X> {
    /// Dereferences to the element. It is read-only, so that code which would change only a copy of
    /// an element does not compile.
    type Loaded<'a>: Deref
    where
        Self: 'a;

    /// Dereferences to the base for the next step of a path.
    type Reached<'a>: Deref
    where
        Self: 'a;

    /// Reads an element.
    #[track_caller]
    fn load(&self, index: X) -> Self::Loaded<'_>;

    /// Locates an element without reading it.
    #[track_caller]
    fn reach(&self, index: X) -> Self::Reached<'_>;
}

/// A read-only wrapper around a copy of a View's element, or around the location of one.
#[derive(Debug)]
pub struct Loaded<T>(pub T);

impl<T> Deref for Loaded<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A type that a native body can write at an index of type `X`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot assign through a `{Self}`",
    label = "this View is not in own or shared mode",
    note = "a device function writes through an `Own`, from `y.own(i)`, or a `Shared`, \
            from `y.shared()`",
    note = "an `Atomic` is updated with `add`, `store` and their kin"
)]
pub trait Store<X>: Sized {
    /// The element type.
    type Item;

    /// Dereferences to the base for the next step of a path.
    type Reached: Deref;

    /// Locates an element without reading it.
    #[track_caller]
    fn reach_mut(self, index: X) -> Self::Reached;

    /// Changes an element.
    #[track_caller]
    fn modify(self, index: X, change: impl FnOnce(&mut Self::Item));

    /// Sets an element.
    #[inline(always)]
    #[track_caller]
    fn store(self, index: X, value: Self::Item) {
        self.modify(index, |element| *element = value);
    }
}

/// Marks an index that consists of integer literals without a suffix, which the macros give the
/// type `i32`. The marker lets a type that is indexed by `usize` accept such literals without
/// accepting every `i32`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct LiteralIndex<X>(pub X);

// SAFETY: the hidden items must be true of the index. They all forward to `X`, whose own
// implementation guarantees that, and `repr(transparent)` gives the wrapper the layout of `X`,
// which `IN_WORDS` describes.
#[diagnostic::do_not_recommend]
unsafe impl<X: ViewIndex<R>, const R: usize> ViewIndex<R> for LiteralIndex<X> {
    const IN_WORDS: bool = X::IN_WORDS;
    const SIGNED: bool = X::SIGNED;

    #[inline(always)]
    fn position(self) -> Position<R> {
        self.0.position()
    }
}

/// Returns the components of an index that the macros have marked.
#[inline(always)]
pub fn components<const R: usize>(index: impl ViewIndex<R>) -> [usize; R] {
    index.position().components
}

/// An element of a View, or a part of an element, that can itself be indexed by an `X`.
///
/// # Safety
///
/// If `Self` is plain old data, `Item` must be plain old data too. If `IS_ARRAY` is true, `Self`
/// must be an array of `Item`s, and `position` must return a position within that array.
#[diagnostic::on_unimplemented(message = "a kernel cannot index a `{Self}`")]
pub unsafe trait ElementIndex<X>: Plain {
    /// The type that the index selects.
    type Item: Plain;

    /// Whether `Self` is an array, so that the index alone determines the item's address.
    const IS_ARRAY: bool = false;

    /// Returns the position of the item, if `Self` is an array.
    #[track_caller]
    fn position(_index: X) -> usize {
        unreachable!("it is no array")
    }

    /// Returns the item within a copy of the element.
    #[track_caller]
    fn pick(&self, index: X) -> &Self::Item;
}

/// An [`ElementIndex`] that can also be written at an index of type `X`.
#[diagnostic::on_unimplemented(message = "a kernel cannot assign through a `{Self}`")]
pub trait ElementIndexMut<X>: ElementIndex<X> {
    /// Returns the item within a copy of the element, mutably.
    #[track_caller]
    fn pick_mut(&mut self, index: X) -> &mut Self::Item;
}

// SAFETY: an array is plain old data only if its elements are. `IS_ARRAY` is true of `[T; N]`, and
// `array_position` panics unless the position is below `N`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Plain, const N: usize, X: ViewIndex<1>> ElementIndex<X> for [T; N] {
    type Item = T;
    const IS_ARRAY: bool = true;

    #[inline(always)]
    fn position(index: X) -> usize {
        array_position::<N>(index)
    }

    #[inline(always)]
    fn pick(&self, index: X) -> &T {
        &self[array_position::<N>(index)]
    }
}

#[diagnostic::do_not_recommend]
impl<T: Plain, const N: usize, X: ViewIndex<1>> ElementIndexMut<X> for [T; N] {
    #[inline(always)]
    fn pick_mut(&mut self, index: X) -> &mut T {
        &mut self[array_position::<N>(index)]
    }
}

/// A View handle, or an array of handles. A kernel can write through a shared reference to one.
pub trait Handles: Copy {}

impl<H: Handles, const N: usize> Handles for [H; N] {}

/// Borrows a handle as the base of an assignment. The handle need not be declared `mut`.
pub trait HandlePlace: Handles {
    /// Returns `self`.
    #[inline(always)]
    fn granum_place(&self) -> &Self {
        self
    }
}

impl<H: Handles> HandlePlace for H {}

/// Borrows an array as the base of an assignment. The array must be declared `mut`.
pub trait ArrayPlace {
    /// Returns `self`.
    #[inline(always)]
    fn granum_place(&mut self) -> &mut Self {
        self
    }
}

impl<T: Plain, const N: usize> ArrayPlace for [T; N] {}

/// Produces a clear compile error when a kernel tries to capture a slice or a `Vec`.
pub trait CaptureSlice {
    /// Fails to compile when a kernel reads the slice.
    fn capture_for_kernel<K, C>(&self) -> <Self as InAView>::Captured
    where
        Self: InAView,
    {
        unreachable!("nothing is `InAView`")
    }

    /// Fails to compile when a kernel writes the slice.
    fn capture_for_writing<C>(&self) -> <Self as InAView>::Captured
    where
        Self: InAView,
    {
        unreachable!("nothing is `InAView`")
    }
}

impl<T> CaptureSlice for [T] {}

/// A trait that no type implements, and that exists only for its error message.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a `{Self}` for this use",
    note = "it reads Views, and arrays of Views or of values; `view_from_slice` makes a View",
    note = "it writes a `&mut View`, or an array of Views that it can borrow mutably"
)]
pub trait InAView {
    /// What the kernel would capture.
    type Captured;
}

/// Returns the position of an element in an array of length `N`. An out-of-bounds index panics,
/// which ends the item.
#[inline(always)]
#[track_caller]
pub fn array_position<const N: usize>(index: impl ViewIndex<1>) -> usize {
    let Position { components: [position], signed, .. } = index.position();
    if position >= N {
        outside_array(position, signed, N);
    }
    position
}

/// The sizes in bytes of the rows of a local matrix that fill one or two SIMD vectors.
#[cfg(target_arch = "x86_64")]
const ROW_BYTES: std::ops::RangeInclusive<usize> = 32..=64;

/// The minimum number of rows for which [`vectorise_within_rows`] intervenes.
#[cfg(target_arch = "x86_64")]
const FEWEST_ROWS: usize = 4;

/// Keeps the compiler from vectorising the enclosing loops, if a matrix has `N` rows of type `Row`
/// that each fill one or two SIMD vectors. It emits no instruction.
///
/// The compiler unrolls a loop along such a row. It would then vectorise the loop over the rows,
/// and transpose them with shuffles. If that is prevented, it turns the unrolled statements into
/// operations on whole rows instead.
#[inline(always)]
pub(super) fn vectorise_within_rows<Row, const N: usize>() {
    #[cfg(target_arch = "x86_64")]
    if const {
        let bytes = size_of::<Row>();
        N >= FEWEST_ROWS && bytes >= *ROW_BYTES.start() && bytes <= *ROW_BYTES.end()
    } {
        // SAFETY: the assembly must honour its options. It is empty, so it accesses no memory, no
        // stack and no flags.
        unsafe { std::arch::asm!("", options(nomem, nostack, preserves_flags)) }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn outside_array(position: usize, signed: bool, length: usize) -> ! {
    let index = if signed { position as isize as i128 } else { position as i128 };
    panic!("{}", failing_here(outside_array_message(index, length)))
}

impl<T: Value, const N: usize, X: ViewIndex<1>> Load<X> for [T; N] {
    type Loaded<'a>
        = &'a T
    where
        T: 'a;
    type Reached<'a>
        = &'a T
    where
        T: 'a;

    #[inline(always)]
    fn reach(&self, index: X) -> &T {
        &self[array_position::<N>(index)]
    }

    #[inline(always)]
    fn load(&self, index: X) -> &T {
        &self[array_position::<N>(index)]
    }
}

macro_rules! references {
    ($($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<B: Load<X>, X> Load<X> for $ty {
            type Loaded<'a> = B::Loaded<'a> where Self: 'a;
            type Reached<'a> = B::Reached<'a> where Self: 'a;

            #[inline(always)]
            fn reach(&self, index: X) -> Self::Reached<'_> {
                B::reach(self, index)
            }

            #[inline(always)]
            fn load(&self, index: X) -> Self::Loaded<'_> {
                B::load(self, index)
            }
        }
    )*};
}

references!(&B, &mut B);

#[diagnostic::do_not_recommend]
impl<'a, T, const N: usize, X: ViewIndex<1>> Store<X> for &'a mut [T; N] {
    type Item = T;
    type Reached = &'a mut T;

    #[inline(always)]
    fn reach_mut(self, index: X) -> &'a mut T {
        vectorise_within_rows::<T, N>();
        &mut self[array_position::<N>(index)]
    }

    #[inline(always)]
    fn modify(self, index: X, change: impl FnOnce(&mut T)) {
        change(&mut self[array_position::<N>(index)]);
    }
}

#[diagnostic::do_not_recommend]
impl<'a, H: Handles, const N: usize, X: ViewIndex<1>> Store<X> for &'a [H; N] {
    type Item = H;
    type Reached = &'a H;

    #[inline(always)]
    fn reach_mut(self, index: X) -> &'a H {
        &self[array_position::<N>(index)]
    }

    #[inline(always)]
    fn modify(self, index: X, change: impl FnOnce(&mut H)) {
        change(&mut { self[array_position::<N>(index)] });
    }
}

#[device(crate = crate, __twins = ArrayTwins)]
impl<T: Value, const N: usize> [T; N] {
    fn len(&self) -> usize {
        N
    }

    fn map<U: Plain>(self, mut function: impl FnMut(T) -> U) -> [U; N] {
        __bodies!({
            use crate::trace::{array, at, constant};
            array(std::array::from_fn(|position| {
                function(at(self, constant(position), false).read())
            }))
        })
    }
}

#[device(crate = crate, __twins = PlainArrayTwins)]
impl<T: Plain, const N: usize> [T; N] {
    fn swap(&mut self, first: usize, second: usize) {
        let held = self[first];
        self[first] = self[second];
        self[second] = held;
    }

    fn fill(&mut self, value: T) {
        *self = [value; N];
    }
}
