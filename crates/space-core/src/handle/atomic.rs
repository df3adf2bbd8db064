//! The updates of atomic and scatter handles. All updates have relaxed ordering, and are atomic for
//! each scalar of an element.

use granum_ir::trace::view::atomic;
use granum_ir::{Access, AtomicAdd, AtomicNumber, AtomicOperator, Integer, ViewIndex};
use granum_macros::device;

use super::{Atomic, Scatter, Window, fields};

impl<T: AtomicAdd, const R: usize> Window<'_, T, R> {
    #[inline(always)]
    #[track_caller]
    fn fetch_add(&self, index: impl ViewIndex<R>, value: T) -> T {
        // SAFETY: `checked` returns a valid element. `contended` is set if another thread may
        // access the element, and the launch allows only atomic accesses in that case.
        unsafe {
            fields::fetch_add(self.checked(&index.position(), Access::Write), value, self.contended)
        }
    }

    #[inline(always)]
    #[track_caller]
    fn store(&self, index: impl ViewIndex<R>, value: T) {
        // SAFETY: `checked` returns a valid element. `racing` is set if another thread may access
        // the element, and the launch allows only atomic accesses in that case.
        unsafe { fields::write(self.checked(&index.position(), Access::Write), value, self.racing) }
    }
}

#[device(crate = crate)]
impl<T: AtomicAdd, const R: usize> Scatter<'_, T, R> {
    /// Adds `value` to an element. Integers wrap on overflow.
    pub fn add(self, index: impl ViewIndex<R>, value: T) {
        __bodies!(
            self.0.fetch_add(index, value),
            atomic(AtomicOperator::Accumulate, self, index, &[value])
        );
    }
}

#[device(crate = crate)]
impl<T: AtomicAdd, const R: usize> Atomic<'_, T, R> {
    /// Adds `value` to an element. Integers wrap on overflow.
    pub fn add(self, index: impl ViewIndex<R>, value: T) {
        __bodies!(
            self.0.fetch_add(index, value),
            atomic(AtomicOperator::Accumulate, self, index, &[value])
        );
    }

    /// Adds `value` to an element, and returns the previous value. Integers wrap on overflow.
    pub fn fetch_add(self, index: impl ViewIndex<R>, value: T) -> T {
        __bodies!(
            self.0.fetch_add(index, value),
            atomic(AtomicOperator::Add, self, index, &[value])
        )
    }

    /// Sets an element to `value`.
    pub fn store(self, index: impl ViewIndex<R>, value: T) {
        __bodies!(
            self.0.store(index, value),
            granum_ir::trace::assign(value, granum_ir::trace::at(self, index, true))
        )
    }
}

impl<T: AtomicNumber, const R: usize> Atomic<'_, T, R> {
    #[inline(always)]
    #[track_caller]
    fn update(self, index: impl ViewIndex<R>, change: impl Fn(T) -> T) -> T {
        // SAFETY: `checked` returns a valid element, and other threads access a View in atomic mode
        // only atomically.
        unsafe { fields::update(self.0.checked(&index.position(), Access::Write), change) }
    }
}

macro_rules! updates {
    ([$($bound:tt)*] $($(#[$doc:meta])* $name:ident = $operator:ident, |$held:pat_param, $value:ident| $next:expr;)*) => {
        #[device(crate = crate)]
        impl<T: $($bound)*, const R: usize> Atomic<'_, T, R> {$(
            $(#[$doc])*
            pub fn $name(self, index: impl ViewIndex<R>, $value: T) -> T {
                __bodies!(self.update(index, |$held| $next), atomic(AtomicOperator::$operator, self, index, &[$value]))
            }
        )*}
    };
}

updates! {
    [AtomicNumber]
    /// Sets an element to the minimum of itself and `value`, ignoring NaN, and returns the previous
    /// value.
    fetch_min = Min, |held, value| if value < held || held.partial_cmp(&held).is_none() { value } else { held };
    /// Sets an element to the maximum of itself and `value`, ignoring NaN, and returns the previous
    /// value.
    fetch_max = Max, |held, value| if value > held || held.partial_cmp(&held).is_none() { value } else { held };
    /// Sets an element to `value`, and returns the previous value.
    swap = Swap, |_, value| value;
}

updates! {
    [AtomicNumber + Integer]
    /// Applies `&= value` to an element, and returns the previous value.
    fetch_and = And, |held, value| held & value;
    /// Applies `|= value` to an element, and returns the previous value.
    fetch_or = Or, |held, value| held | value;
    /// Applies `^= value` to an element, and returns the previous value.
    fetch_xor = Xor, |held, value| held ^ value;
}

#[device(crate = crate)]
impl<T: AtomicNumber, const R: usize> Atomic<'_, T, R> {
    /// Subtracts `value` from an element, and returns the previous value. Integers wrap on
    /// overflow.
    pub fn fetch_sub(self, index: impl ViewIndex<R>, value: T) -> T {
        self.fetch_add(
            index,
            __bodies!(
                if T::TYPE.is_float() {
                    T::ZERO - value
                } else {
                    T::from_word(value.to_word().wrapping_neg())
                },
                {
                    granum_ir::trace::primitive(
                        granum_ir::trace::op::Sub,
                        granum_ir::trace::constant(T::ZERO),
                        value,
                    )
                }
            ),
        )
    }

    /// Sets an element to `wanted` if it is bitwise identical to `expected`. Returns the previous
    /// value in either case.
    pub fn compare_and_swap(self, index: impl ViewIndex<R>, expected: T, wanted: T) -> T {
        __bodies!(
            self.update(index, |held| if held.to_word() == expected.to_word() {
                wanted
            } else {
                held
            }),
            atomic(AtomicOperator::CompareExchange, self, index, &[expected, wanted])
        )
    }
}
