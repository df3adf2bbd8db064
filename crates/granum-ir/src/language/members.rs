//! Implements `.field` after an index in a native body, for the elements of arrays and of Views.
//! `indexing.rs` explains how such a path is followed.
//!
//! Work items may race on an element of a View, so no reference to the element is ever created.
//! Instead, a closure selects the field. For an array, the closure receives the element itself. For
//! a View, it receives a dummy value of the element's type, which reveals the field's offset.
//!
//! The functions here take the closure as a function pointer, for the reason that is explained at
//! [`modify`](super::indexing::modify).

use std::ops::Deref;

use super::indexing::Loaded;

/// A token which promises that the accompanying closure only borrows a field of its parameter.
#[derive(Debug)]
pub struct PicksField(());

impl PicksField {
    /// Makes the promise.
    ///
    /// # Safety
    ///
    /// The caller must pass the token only together with a closure of the form `|whole| &whole.a.b`
    /// or `|whole| &mut whole.a.b`.
    #[inline(always)]
    pub unsafe fn promise() -> Self {
        Self(())
    }
}

/// The location that an intermediate step of a path has reached.
pub trait Reached {
    /// The type of the value at that location.
    type Whole;
}

/// A step of a path that is read, where the value has a field of type `F`.
pub trait Member<F>: Reached {
    /// See [`Load::Loaded`](super::indexing::Load::Loaded).
    type Loaded: Deref<Target = F>;
    /// See [`Load::Reached`](super::indexing::Load::Reached).
    type Reached: Deref;

    /// Reads the field.
    fn load(self, promise: PicksField, pick: impl FnOnce(&Self::Whole) -> &F) -> Self::Loaded;

    /// Locates the field without reading it.
    fn reach(self, promise: PicksField, pick: impl FnOnce(&Self::Whole) -> &F) -> Self::Reached;
}

/// A step of a path that is assigned to, where the value has a field of type `F`.
pub trait MemberMut<F>: Reached {
    /// See [`Store::Reached`](super::indexing::Store::Reached).
    type Reached: Deref;

    /// Locates the field without reading it.
    fn reach_mut(
        self,
        promise: PicksField,
        pick: impl FnOnce(&mut Self::Whole) -> &mut F,
    ) -> Self::Reached;

    /// Changes the field.
    fn modify(
        self,
        promise: PicksField,
        pick: impl FnOnce(&mut Self::Whole) -> &mut F,
        change: impl FnOnce(&mut F),
    );
}

/// Reads `base.field` at the end of a path. The macros dereference the result.
#[inline(always)]
pub fn load_member<B: Member<F>, F>(
    base: B,
    promise: PicksField,
    pick: fn(&B::Whole) -> &F,
) -> B::Loaded {
    base.load(promise, pick)
}

/// Locates `base.field` as an intermediate step of a path that is read.
#[inline(always)]
pub fn reach_member<B: Member<F>, F>(
    base: B,
    promise: PicksField,
    pick: fn(&B::Whole) -> &F,
) -> B::Reached {
    base.reach(promise, pick)
}

/// Locates `base.field` as an intermediate step of a path that is assigned to.
#[inline(always)]
pub fn reach_member_mut<B: MemberMut<F>, F>(
    base: B,
    promise: PicksField,
    pick: fn(&mut B::Whole) -> &mut F,
) -> B::Reached {
    base.reach_mut(promise, pick)
}

/// Calls `change` with `base.field` and `value`, as for an assignment.
#[inline(always)]
pub fn modify_member<B: MemberMut<F>, F, V>(
    value: V,
    base: B,
    promise: PicksField,
    pick: fn(&mut B::Whole) -> &mut F,
    change: fn(&mut F, V),
) {
    base.modify(
        promise,
        pick,
        #[inline(always)]
        |field| change(field, value),
    );
}

impl<B: Reached> Reached for Loaded<B> {
    type Whole = B::Whole;
}

impl<B: Member<F>, F> Member<F> for Loaded<B> {
    type Loaded = B::Loaded;
    type Reached = B::Reached;

    #[inline(always)]
    fn load(self, promise: PicksField, pick: impl FnOnce(&B::Whole) -> &F) -> B::Loaded {
        self.0.load(promise, pick)
    }

    #[inline(always)]
    fn reach(self, promise: PicksField, pick: impl FnOnce(&B::Whole) -> &F) -> B::Reached {
        self.0.reach(promise, pick)
    }
}

impl<B: MemberMut<F>, F> MemberMut<F> for Loaded<B> {
    type Reached = B::Reached;

    #[inline(always)]
    fn reach_mut(
        self,
        promise: PicksField,
        pick: impl FnOnce(&mut B::Whole) -> &mut F,
    ) -> B::Reached {
        self.0.reach_mut(promise, pick)
    }

    #[inline(always)]
    fn modify(
        self,
        promise: PicksField,
        pick: impl FnOnce(&mut B::Whole) -> &mut F,
        change: impl FnOnce(&mut F),
    ) {
        self.0.modify(promise, pick, change);
    }
}

impl<T> Reached for &T {
    type Whole = T;
}

impl<T> Reached for &mut T {
    type Whole = T;
}

impl<'a, T, F: 'a> Member<F> for &'a T {
    type Loaded = &'a F;
    type Reached = &'a F;

    #[inline(always)]
    fn load(self, _: PicksField, pick: impl FnOnce(&T) -> &F) -> &'a F {
        pick(self)
    }

    #[inline(always)]
    fn reach(self, _: PicksField, pick: impl FnOnce(&T) -> &F) -> &'a F {
        pick(self)
    }
}

impl<'a, T, F: 'a> MemberMut<F> for &'a mut T {
    type Reached = &'a mut F;

    #[inline(always)]
    fn reach_mut(self, _: PicksField, pick: impl FnOnce(&mut T) -> &mut F) -> &'a mut F {
        pick(self)
    }

    #[inline(always)]
    fn modify(
        self,
        _: PicksField,
        pick: impl FnOnce(&mut T) -> &mut F,
        change: impl FnOnce(&mut F),
    ) {
        change(pick(self));
    }
}
