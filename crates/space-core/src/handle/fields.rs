//! Reads and writes an element of a View on the host. If work items may race on the element, each
//! of its scalars is accessed as a relaxed atomic.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use granum_ir::{Number, Plain, Scalar, ScalarType};

/// Evaluates `$action` with `$atomic` bound to the atomic integer of `$size` bytes at `$pointer`.
macro_rules! with_atomic {
    ($pointer:expr, $size:expr, |$atomic:ident| $action:expr) => {
        with_atomic!($pointer, $size, $atomic, $action; 1 => AtomicU8, 2 => AtomicU16, 4 => AtomicU32, _ => AtomicU64)
    };
    ($pointer:expr, $size:expr, $atomic:ident, $action:expr; $($bytes:pat => $ty:ident),*) => {
        match $size {
            $($bytes => {
                // SAFETY: the pointer is to a scalar of a valid element, which is aligned to its
                // size. The caller of each function that uses this macro guarantees that no
                // conflicting access is non-atomic.
                let $atomic = unsafe { $ty::from_ptr($pointer.cast()) };
                $action
            })*
        }
    };
}

/// Returns the bytes of one scalar of `value`, in the first bytes of a 64-bit word.
///
/// # Safety
///
/// `T` must be plain old data, with a scalar of type `ty` at the byte offset `offset`.
#[inline(always)]
unsafe fn word_at<T>(value: &T, offset: usize, ty: ScalarType) -> u64 {
    let mut word = 0u64;
    let scalar = ptr::from_ref(value).cast::<u8>().wrapping_add(offset);
    // SAFETY: the caller guarantees that the source is an initialised scalar of this size. No
    // scalar is larger than `word`, which is a separate variable.
    unsafe { ptr::copy_nonoverlapping(scalar, (&raw mut word).cast(), ty.size()) };
    word
}

/// Builds a value from its scalars. `word` receives the offset and the type of each scalar, and
/// returns its bits.
///
/// # Safety
///
/// `T` must be plain old data.
#[inline(always)]
unsafe fn assemble<T: Plain>(mut word: impl FnMut(usize, ScalarType) -> u64) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    T::each_field(0, &mut {
        #[inline(always)]
        |offset, ty: ScalarType| {
            let word = word(offset, ty);
            let scalar = value.as_mut_ptr().cast::<u8>().wrapping_add(offset);
            // SAFETY: `each_field` reports only scalars within a `T`, so the destination is valid.
            // No scalar is larger than `word`, which is a separate variable.
            unsafe { ptr::copy_nonoverlapping((&raw const word).cast(), scalar, ty.size()) }
        }
    });
    // SAFETY: every byte is initialised, and the caller guarantees that `T` is plain old data, for
    // which every bit pattern is valid.
    unsafe { value.assume_init() }
}

/// Reads an element.
///
/// # Safety
///
/// `element` must be a valid pointer to an element of a View, or to a part of an element. If
/// `racing` is set, other threads may write it concurrently, but only atomically. Otherwise no
/// other thread may write it.
#[inline(always)]
pub(super) unsafe fn read<T: Plain>(element: *mut T, racing: bool) -> T {
    if !racing {
        // SAFETY: the caller guarantees that the pointer is valid and, without `racing`, that no
        // other thread writes the element.
        return unsafe { *element };
    }
    let load =
        {
            #[inline(always)]
            |offset, ty: ScalarType| {
                with_atomic!(element.wrapping_byte_add(offset), ty.size(), |atomic| atomic
                    .load(Relaxed)
                    as _)
            }
        };
    // SAFETY: `T` is an element of a View or a part of one, so it is plain old data.
    unsafe { assemble(load) }
}

/// Writes an element.
///
/// # Safety
///
/// `element` must be a valid pointer to an element of a View, or to a part of an element. If
/// `racing` is set, other threads may access it concurrently, but only atomically. Otherwise no
/// other thread may access it.
#[inline(always)]
pub(super) unsafe fn write<T: Plain>(element: *mut T, value: T, racing: bool) {
    // SAFETY: the caller guarantees that the pointer is valid. With `racing` all other accesses are
    // atomic, as `write_scalars` needs, and without it there are no other accesses.
    unsafe { if racing { write_scalars(element, None, &value) } else { *element = value } }
}

/// Calls `change` on a copy of an element, and writes the copy back. If items race, only the
/// scalars that have changed are written, because another item may have written the others.
///
/// # Safety
///
/// The caller must meet the requirements of [`write()`].
#[inline(always)]
pub(super) unsafe fn modify<T: Plain>(element: *mut T, change: impl FnOnce(&mut T), racing: bool) {
    // SAFETY: the caller guarantees that the pointer is valid, and that other threads access the
    // element only if `racing` is set, and then atomically.
    let before = unsafe { read(element, racing) };
    let mut value = before;
    change(&mut value);
    // SAFETY: the caller guarantees that the pointer is valid, and that other threads access the
    // element only if `racing` is set, and then atomically.
    unsafe {
        if const { T::SCALARS > 1 } && racing {
            write_scalars(element, Some(&before), &value);
        } else {
            write(element, value, racing);
        }
    }
}

/// Atomically stores each scalar of `value`, except those that have the same bits in `before`.
///
/// # Safety
///
/// The caller must meet the requirements of [`write()`] with `racing` set.
#[inline(always)]
unsafe fn write_scalars<T: Plain>(element: *mut T, before: Option<&T>, value: &T) {
    T::each_field(0, &mut {
        #[inline(always)]
        |offset, ty: ScalarType| {
            // SAFETY: elements and their parts are plain old data, and `each_field` has reported a
            // scalar of this type at this offset.
            let word = unsafe { word_at(value, offset, ty) };
            // SAFETY: `before` is also a `T`, so it is plain old data with the same scalar at this
            // offset.
            if !matches!(before, Some(before) if unsafe { word_at(before, offset, ty) } == word) {
                with_atomic!(element.wrapping_byte_add(offset), ty.size(), |atomic| atomic
                    .store(word as _, Relaxed));
            }
        }
    });
}

/// Adds `value` to an element scalar by scalar, and returns the previous value.
///
/// # Safety
///
/// The caller must meet the requirements of [`write()`].
#[inline(always)]
pub(super) unsafe fn fetch_add<T: Plain>(element: *mut T, value: T, racing: bool) -> T {
    // SAFETY: `T` is an element of a View, so it is plain old data, and `assemble` passes the
    // offsets and types of its scalars. The caller guarantees that the element is valid, and that
    // other threads access it only if `racing` is set, and then atomically.
    unsafe {
        assemble(
            #[inline(always)]
            |offset, ty| {
                add(
                    element.wrapping_byte_add(offset).cast(),
                    ty,
                    word_at(&value, offset, ty),
                    racing,
                )
            },
        )
    }
}

/// Adds the value with the bits `word` to one scalar, and returns the scalar's previous bits.
///
/// # Safety
///
/// `scalar` must point to a scalar of type `ty`, for which the caller meets the requirements of
/// [`write()`].
#[inline(always)]
pub(crate) unsafe fn add(scalar: *mut u8, ty: ScalarType, word: u64, racing: bool) -> u64 {
    let sum = |held: u64| match ty {
        ScalarType::F32 => (f32::from_word(held) + f32::from_word(word)).to_word(),
        ScalarType::F64 => (f64::from_word(held) + f64::from_word(word)).to_word(),
        _ => held.wrapping_add(word),
    };
    with_atomic!(scalar, ty.size(), |atomic| if !racing {
        let held = atomic.load(Relaxed);
        atomic.store(sum(held as _) as _, Relaxed);
        held as _
    } else if ty.is_float() {
        atomic.update(Relaxed, Relaxed, |held| sum(held as _) as _) as _
    } else {
        atomic.fetch_add(word as _, Relaxed) as _
    })
}

/// Atomically replaces a number with the result of `change`, and returns the previous value.
///
/// If the value does not change, as in most calls of `fetch_min`, this function only reads, and so
/// does not lock the cache line.
///
/// # Safety
///
/// `element` must be valid, and all concurrent accesses to it must be atomic.
#[inline(always)]
pub(super) unsafe fn update<T: Number>(element: *mut T, change: impl Fn(T) -> T) -> T {
    with_atomic!(element, size_of::<T>(), |atomic| {
        let mut held = atomic.load(Relaxed);
        loop {
            let wanted = change(T::from_word(held as _)).to_word() as _;
            if held == wanted {
                break;
            }
            match atomic.compare_exchange_weak(held, wanted, Relaxed, Relaxed) {
                Ok(_) => break,
                Err(newer) => held = newer,
            }
        }
        T::from_word(held as _)
    })
}
