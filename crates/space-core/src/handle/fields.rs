//! Reads and writes an element on the host. Where items race, each scalar is a relaxed atomic.

use std::mem::MaybeUninit;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use granum_ir::{Number, Plain, Scalar, ScalarType};

/// Calls `$action` with the atomic integer of `$size` bytes that lies where `$pointer` points.
macro_rules! with_atomic {
    ($pointer:expr, $size:expr, |$atomic:ident| $action:expr) => {
        with_atomic!($pointer, $size, $atomic, $action; 1 => AtomicU8, 2 => AtomicU16, 4 => AtomicU32, _ => AtomicU64)
    };
    ($pointer:expr, $size:expr, $atomic:ident, $action:expr; $($bytes:pat => $ty:ident),*) => {
        match $size {
            $($bytes => {
                // SAFETY: the scalar is valid and aligned to its size, and the caller promises
                // that no access meanwhile is a plain one that conflicts.
                let $atomic = unsafe { $ty::from_ptr($pointer.cast()) };
                $action
            })*
        }
    };
}

/// The bytes of one scalar of a value, in the low end of a word.
///
/// # Safety
///
/// The value is plain old data, and has such a scalar at this offset.
#[inline(always)]
unsafe fn word_at<T>(value: &T, offset: usize, ty: ScalarType) -> u64 {
    let mut word = 0u64;
    let scalar = ptr::from_ref(value).cast::<u8>().wrapping_add(offset);
    // SAFETY: the caller's promise, and no scalar is larger than a word.
    unsafe { ptr::copy_nonoverlapping(scalar, (&raw mut word).cast(), ty.size()) };
    word
}

/// The value whose scalars `word` gives, by their offsets and types.
///
/// # Safety
///
/// `T` is plain old data.
#[inline(always)]
unsafe fn assemble<T: Plain>(mut word: impl FnMut(usize, ScalarType) -> u64) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    T::each_field(0, &mut {
        #[inline(always)]
        |offset, ty: ScalarType| {
            let word = word(offset, ty);
            let scalar = value.as_mut_ptr().cast::<u8>().wrapping_add(offset);
            // SAFETY: the value has such a scalar there, and no scalar is larger than a word.
            unsafe { ptr::copy_nonoverlapping((&raw const word).cast(), scalar, ty.size()) }
        }
    });
    // SAFETY: any bytes are a value of plain old data.
    unsafe { value.assume_init() }
}

/// # Safety
///
/// `element` is valid, and is an element of a View or a part of one. Unless `racing`, no other
/// thread writes it meanwhile; if so, only atomically.
#[inline(always)]
pub(super) unsafe fn read<T: Plain>(element: *mut T, racing: bool) -> T {
    if !racing {
        // SAFETY: the caller's promise.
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
    // SAFETY: elements and their parts are plain old data.
    unsafe { assemble(load) }
}

/// # Safety
///
/// `element` is valid, and is an element of a View or a part of one. Unless `racing`, no other
/// thread uses it meanwhile; if so, only atomically.
#[inline(always)]
pub(super) unsafe fn write<T: Plain>(element: *mut T, value: T, racing: bool) {
    // SAFETY: the caller's promise is passed on.
    unsafe { if racing { write_scalars(element, None, &value) } else { *element = value } }
}

/// Lets `change` work on a copy, and writes that back. Where items race, it leaves the scalars
/// alone that have not changed: another item may have written those.
///
/// # Safety
///
/// As for [`write`].
#[inline(always)]
pub(super) unsafe fn modify<T: Plain>(element: *mut T, change: impl FnOnce(&mut T), racing: bool) {
    // SAFETY: the caller's promise is passed on.
    let before = unsafe { read(element, racing) };
    let mut value = before;
    change(&mut value);
    // SAFETY: as for reading it.
    unsafe {
        if const { T::SCALARS > 1 } && racing {
            write_scalars(element, Some(&before), &value);
        } else {
            write(element, value, racing);
        }
    }
}

/// Stores atomically each scalar that is not as in `before`.
///
/// # Safety
///
/// As for [`write`], where items race.
#[inline(always)]
unsafe fn write_scalars<T: Plain>(element: *mut T, before: Option<&T>, value: &T) {
    T::each_field(0, &mut {
        #[inline(always)]
        |offset, ty: ScalarType| {
            // SAFETY: elements and their parts are plain old data, and this is one of its scalars.
            let word = unsafe { word_at(value, offset, ty) };
            // SAFETY: likewise.
            if !matches!(before, Some(before) if unsafe { word_at(before, offset, ty) } == word) {
                with_atomic!(element.wrapping_byte_add(offset), ty.size(), |atomic| atomic
                    .store(word as _, Relaxed));
            }
        }
    });
}

/// # Safety
///
/// As for [`write`].
#[inline(always)]
pub(super) unsafe fn fetch_add<T: Plain>(element: *mut T, value: T, racing: bool) -> T {
    // SAFETY: the caller's promise covers each scalar.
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

/// Adds to one scalar, and gives its bits from before.
///
/// # Safety
///
/// As for [`write`], of a scalar of this type.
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

/// Replaces a number with what `change` makes of it, and gives it as it was. If that changes
/// nothing, as most calls of `fetch_min` do not, it only reads, and so locks no cache line.
///
/// # Safety
///
/// `element` is valid, and other threads use it only atomically meanwhile.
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
