//! What `base[index]` means in a native body, for arrays and for the handles of Views.
//!
//! A longer path, such as `y[i].matrix[a][b]`, is followed step by step without a copy. Only the
//! value at its end is read or written. The steps through fields are in `members.rs`.

use std::ops::Deref;

use granum_macros::device;

use super::fallback::Fallback;
use super::unwinding::failing_here;
use crate::{Plain, Position, Value, ViewIndex};

/// The message of an index outside an array.
pub fn outside_array_message(index: i128, length: usize) -> String {
    format!("an index lies outside an array: the index is {index}, but the length is {length}")
}

/// `base[index]`, behind a `*`.
#[inline(always)]
#[track_caller]
pub fn load<B: Load<X>, X>(base: &B, index: X, _: impl Fallback<B, X>) -> B::Loaded<'_> {
    base.load(index)
}

/// `base[index]` as a step of a longer path that is read.
#[inline(always)]
#[track_caller]
pub fn reach<B: Load<X>, X>(base: &B, index: X, _: impl Fallback<B, X>) -> B::Reached<'_> {
    base.reach(index)
}

/// `base[index]` as a step of a longer path that is assigned to.
#[inline(always)]
#[track_caller]
pub fn reach_mut<B: Store<X>, X>(index: X, base: B, _: impl Fallback<B, X>) -> B::Reached {
    base.reach_mut(index)
}

/// `base[index] = value`.
#[inline(always)]
#[track_caller]
pub fn store<B: Store<X>, X>(value: B::Item, index: X, base: B, _: impl Fallback<B, X>) {
    base.store(index, value);
}

/// Lets `change` work on `base[index]` with a value.
///
/// It takes a pointer because rustc revisits every closure of a generic type at each later
/// statement, which would make the time to check a long kernel quadratic.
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

/// What can be read at an `X`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index a `{Self}`",
    label = "this is neither an array nor the handle of a View",
    note = "a `#[device]` function takes a handle, such as `Read<f64, 1>`, in place of a `&View`",
    note = "a View in scatter mode is only added to",
    note = "a type of your own needs a `#[device] impl Index` for an index of this type"
)]
pub trait Load<X> {
    /// It cannot be written through, so that a change to a copy of an element does not compile.
    type Loaded<'a>: Deref
    where
        Self: 'a;

    /// It dereferences to what the next step of a path indexes.
    type Reached<'a>: Deref
    where
        Self: 'a;

    /// Reads an element.
    #[track_caller]
    fn load(&self, index: X) -> Self::Loaded<'_>;

    /// Finds an element without reading it.
    #[track_caller]
    fn reach(&self, index: X) -> Self::Reached<'_>;
}

/// A copy of an element of a View, or the path to one.
#[derive(Debug)]
pub struct Loaded<T>(pub T);

impl<T> Deref for Loaded<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// What can be written at an `X`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot assign through a `{Self}`",
    label = "this View is not in own or shared mode",
    note = "a device function writes through an `Own`, from `y.own(i)`, or a `Shared`, \
            from `y.shared()`",
    note = "an `Atomic` is updated with `add`, `store` and their kin"
)]
pub trait Store<X>: Sized {
    /// Its element.
    type Item;

    /// It dereferences to what the next step of a path indexes.
    type Reached: Deref;

    /// Finds an element without reading it.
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

/// An index that is made of integer literals without a suffix, which the macros type as `i32`. The
/// mark lets a type that is indexed by `usize` take it too, without taking every `i32`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct LiteralIndex<X>(pub X);

// SAFETY: it says what the index inside it says, and has the same bytes.
#[diagnostic::do_not_recommend]
unsafe impl<X: ViewIndex<R>, const R: usize> ViewIndex<R> for LiteralIndex<X> {
    const IN_WORDS: bool = X::IN_WORDS;
    const SIGNED: bool = X::SIGNED;

    #[inline(always)]
    fn position(self) -> Position<R> {
        self.0.position()
    }
}

/// The integers of an index that the macros have marked.
#[inline(always)]
pub fn components<const R: usize>(index: impl ViewIndex<R>) -> [usize; R] {
    index.position().components
}

/// An element of a View, or a part of one, that an `X` indexes.
///
/// # Safety
///
/// If it is plain old data, so is `Item`. If `IS_ARRAY`, it is an array of items, and `position` is
/// within it.
#[diagnostic::on_unimplemented(message = "a kernel cannot index a `{Self}`")]
pub unsafe trait ElementIndex<X>: Plain {
    /// What the index picks.
    type Item: Plain;

    /// Whether the index alone says where the item is.
    const IS_ARRAY: bool = false;

    /// The position of the item in an array.
    #[track_caller]
    fn position(_index: X) -> usize {
        unreachable!("it is no array")
    }

    /// Finds the item in a copy of the element.
    #[track_caller]
    fn pick(&self, index: X) -> &Self::Item;
}

/// One that can be written at an `X`.
#[diagnostic::on_unimplemented(message = "a kernel cannot assign through a `{Self}`")]
pub trait ElementIndexMut<X>: ElementIndex<X> {
    /// Finds the item in a copy of the element.
    #[track_caller]
    fn pick_mut(&mut self, index: X) -> &mut Self::Item;
}

// SAFETY: it is an array, and the position is checked.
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

/// A handle, or an array of them, through which a shared reference writes as well.
pub trait Handles: Copy {}

impl<H: Handles, const N: usize> Handles for [H; N] {}

/// Makes the base of an assignment, which need not be `mut`.
pub trait HandlePlace: Handles {
    /// A borrow.
    #[inline(always)]
    fn granum_place(&self) -> &Self {
        self
    }
}

impl<H: Handles> HandlePlace for H {}

/// Makes the base of an assignment, which must be `mut`.
pub trait ArrayPlace {
    /// A borrow.
    #[inline(always)]
    fn granum_place(&mut self) -> &mut Self {
        self
    }
}

impl<T: Plain, const N: usize> ArrayPlace for [T; N] {}

/// Gives a slice or a `Vec`, which a kernel cannot capture, an error that says so.
pub trait CaptureSlice {
    /// It does not compile.
    fn capture_for_kernel<K, C>(&self) -> <Self as InAView>::Captured
    where
        Self: InAView,
    {
        unreachable!("nothing is `InAView`")
    }

    /// Nor does this.
    fn capture_for_writing<C>(&self) -> <Self as InAView>::Captured
    where
        Self: InAView,
    {
        unreachable!("nothing is `InAView`")
    }
}

impl<T> CaptureSlice for [T] {}

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot capture a `{Self}` for this use",
    note = "it reads Views, and arrays of Views or of values; `view_from_slice` makes a View",
    note = "it writes a `&mut View`, or an array of Views that it can borrow mutably"
)]
pub trait InAView {
    /// What the kernel would capture.
    type Captured;
}

/// The position of an element in an array of length `N`. An index out of bounds ends the item.
#[inline(always)]
#[track_caller]
pub fn array_position<const N: usize>(index: impl ViewIndex<1>) -> usize {
    let Position { components: [position], signed, .. } = index.position();
    if position >= N {
        outside_array(position, signed, N);
    }
    position
}

/// The sizes of the rows of a local matrix that are one or two vectors.
#[cfg(target_arch = "x86_64")]
const ROW_BYTES: (usize, usize) = (32, 64);

/// Keeps the compiler from vectorising the loops around it, if a matrix has `N` such rows. It emits no instruction.
///
/// The compiler unrolls a loop along such a row, and would then vectorise the loop over the rows,
/// transposing them with shuffles. Left alone, the unrolled statements become whole-row vectors.
#[inline(always)]
pub(super) fn vectorise_within_rows<Row, const N: usize>() {
    #[cfg(target_arch = "x86_64")]
    if const { N >= 4 && size_of::<Row>() >= ROW_BYTES.0 && size_of::<Row>() <= ROW_BYTES.1 } {
        // SAFETY: it does nothing.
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
