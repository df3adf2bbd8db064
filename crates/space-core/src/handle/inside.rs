//! Paths into an element of a View, such as `y[i].matrix[a][b]`, which access only the part at the
//! end of the path.
//!
//! A path is a raw pointer and never a reference, because the element may be written at any time:
//! through a copy of the handle or, in shared mode, by another work item.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr;

use granum_ir::__private::{
    ElementIndex, ElementIndexMut, Handles, Load, Loaded, Member, MemberMut, PicksField, Reached,
    Store,
};
use granum_ir::Plain;
use granum_ir::trace::Indexable;

use super::fields;

/// A pointer to an element of a View, or to a part of an element.
#[derive(Clone, Copy, Debug)]
pub struct Inside<'k, T, const WRITABLE: bool = false> {
    data: *mut T,
    racing: bool,
    launch: PhantomData<&'k ()>,
}

impl<'k, T: Plain, const WRITABLE: bool> Inside<'k, T, WRITABLE> {
    /// Wraps a pointer.
    ///
    /// # Safety
    ///
    /// Throughout `'k`, `data` and `racing` must meet the requirements of [`fields::read`] on this
    /// thread. If `WRITABLE` is set, they must also meet those of [`fields::write`].
    #[inline(always)]
    pub(super) unsafe fn new(data: *mut T, racing: bool) -> Self {
        Self { data, racing, launch: PhantomData }
    }

    #[inline(always)]
    fn read(self) -> Loaded<T> {
        // SAFETY: the caller of `new` guaranteed that these two values may be passed to
        // `fields::read`.
        Loaded(unsafe { fields::read(self.data, self.racing) })
    }

    /// Returns the path to the field that `pick` borrows. `pick` is applied to a zeroed dummy
    /// value, and an optimised build reduces that to a constant offset.
    #[inline(always)]
    fn field<F: Plain>(
        self,
        _: PicksField,
        pick: impl FnOnce(&mut T) -> *const F,
    ) -> Inside<'k, F, WRITABLE> {
        let mut stand_in = MaybeUninit::<T>::zeroed();
        // SAFETY: elements and their parts are plain old data, for which all zeros is a valid
        // value.
        let whole = unsafe { stand_in.assume_init_mut() };
        let start = ptr::from_mut(whole).addr();
        let offset = pick(whole).addr().wrapping_sub(start);
        // A field that is found through `Deref` could be outside the value.
        assert!(
            offset <= size_of::<T>() && size_of::<F>() <= size_of::<T>() - offset,
            "a field lies outside its element"
        );
        // SAFETY: `PicksField` guarantees that `pick` has borrowed a field, and the assertion shows
        // that the field is within a `T`. So the element has an `F` at this offset, which inherits
        // the guarantees of `self`.
        unsafe { Inside::new(self.data.byte_add(offset).cast(), self.racing) }
    }
}

impl<T: Plain> Inside<'_, T, true> {
    #[inline(always)]
    fn change(self, change: impl FnOnce(&mut T)) {
        // SAFETY: the path is writable, so the caller of `new` guaranteed the requirements of
        // `fields::write`, which are those of `fields::modify`.
        unsafe { fields::modify(self.data, change, self.racing) }
    }
}

impl<'k, T: Plain, const WRITABLE: bool> Inside<'k, T, WRITABLE> {
    /// Returns the path to one entry of an array.
    #[inline(always)]
    #[track_caller]
    fn element<X>(self, index: X) -> Inside<'k, T::Item, WRITABLE>
    where
        T: ElementIndex<X>,
    {
        assert!(T::IS_ARRAY);
        // SAFETY: `T` is an array, so `ElementIndex` guarantees that `position` is within it. The
        // entry inherits the guarantees of `self`.
        unsafe { Inside::new(self.data.cast::<T::Item>().add(T::position(index)), self.racing) }
    }

    /// Returns the path to the part of the element that has the same offset as `item` has in
    /// `copy`. This serves element types that implement `Index` and are not arrays.
    #[inline(always)]
    #[track_caller]
    fn like<X>(self, copy: *const T, item: *const T::Item) -> Inside<'k, T::Item, WRITABLE>
    where
        T: ElementIndex<X>,
    {
        let offset = item.addr().wrapping_sub(copy.addr());
        let is_part = offset <= size_of::<T>()
            && size_of::<T::Item>() <= size_of::<T>() - offset
            && align_of::<T::Item>() <= align_of::<T>();
        assert!(is_part, "the `Index` of a View's element gives something outside that element");
        // SAFETY: the assertion shows that the part is within the element, and that the element's
        // alignment makes it as aligned as in the copy. `ElementIndex` guarantees that it is plain
        // old data. The part inherits the guarantees of `self`.
        unsafe { Inside::new(self.data.byte_add(offset).cast(), self.racing) }
    }
}

/// This impl only makes an index of undetermined integer type default to `usize`.
#[diagnostic::do_not_recommend]
impl<T, const WRITABLE: bool> Indexable for Inside<'_, T, WRITABLE> {
    type Item = ();
    type Preference<Usize> = Usize;
}

#[diagnostic::do_not_recommend]
impl<'k, T: ElementIndex<X>, X> Load<X> for Inside<'k, T> {
    type Loaded<'a>
        = Loaded<T::Item>
    where
        Self: 'a;
    type Reached<'a>
        = Loaded<Inside<'k, T::Item>>
    where
        Self: 'a;

    #[inline(always)]
    fn load(&self, index: X) -> Loaded<T::Item> {
        if const { T::IS_ARRAY } {
            return self.element(index).read();
        }
        Loaded(*self.read().0.pick(index))
    }

    #[inline(always)]
    fn reach(&self, index: X) -> Self::Reached<'_> {
        if const { T::IS_ARRAY } {
            return Loaded(self.element(index));
        }
        let copy = self.read().0;
        Loaded(self.like(&copy, copy.pick(index)))
    }
}

impl<T: Copy> Handles for Inside<'_, T, true> {}

#[diagnostic::do_not_recommend]
impl<'k, T: ElementIndexMut<X>, X> Store<X> for &Inside<'k, T, true> {
    type Item = T::Item;
    type Reached = Loaded<Inside<'k, T::Item, true>>;

    #[inline(always)]
    fn reach_mut(self, index: X) -> Self::Reached {
        if const { T::IS_ARRAY } {
            return Loaded(self.element(index));
        }
        let mut part = None;
        self.change(
            #[inline(always)]
            |copy| part = Some(self.like(ptr::from_ref(copy), copy.pick_mut(index))),
        );
        Loaded(part.expect("the closure has run"))
    }

    #[inline(always)]
    fn modify(self, index: X, change: impl FnOnce(&mut T::Item)) {
        if const { T::IS_ARRAY } {
            return self.element(index).change(change);
        }
        self.change(
            #[inline(always)]
            |copy| change(copy.pick_mut(index)),
        );
    }

    #[inline(always)]
    fn store(self, index: X, value: T::Item) {
        if const { T::IS_ARRAY } {
            // SAFETY: `element` returns a writable path with the same `racing` flag, so the
            // contract of `new` covers `fields::write`.
            return unsafe { fields::write(self.element(index).data, value, self.racing) };
        }
        self.modify(index, |item| *item = value);
    }
}

impl<T, const WRITABLE: bool> Reached for Inside<'_, T, WRITABLE> {
    type Whole = T;
}

impl<'k, T: Plain, F: Plain> Member<F> for Inside<'k, T> {
    type Loaded = Loaded<F>;
    type Reached = Loaded<Inside<'k, F>>;

    #[inline(always)]
    fn load(self, promise: PicksField, pick: impl FnOnce(&T) -> &F) -> Loaded<F> {
        self.reach(promise, pick).0.read()
    }

    #[inline(always)]
    fn reach(self, promise: PicksField, pick: impl FnOnce(&T) -> &F) -> Self::Reached {
        Loaded(self.field(
            promise,
            #[inline(always)]
            |whole| ptr::from_ref(pick(whole)),
        ))
    }
}

impl<'k, T: Plain, F: Plain> MemberMut<F> for Inside<'k, T, true> {
    type Reached = Loaded<Inside<'k, F, true>>;

    #[inline(always)]
    fn reach_mut(self, promise: PicksField, pick: impl FnOnce(&mut T) -> &mut F) -> Self::Reached {
        Loaded(self.field(
            promise,
            #[inline(always)]
            |whole| ptr::from_ref(pick(whole)),
        ))
    }

    #[inline(always)]
    fn modify(
        self,
        promise: PicksField,
        pick: impl FnOnce(&mut T) -> &mut F,
        change: impl FnOnce(&mut F),
    ) {
        self.reach_mut(promise, pick).0.change(change);
    }
}
