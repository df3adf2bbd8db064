//! Loads, stores and atomic updates.
//!
//! Every address is checked against its View's extents here, independently of the kernel's own
//! bounds checks. An unchecked access or a wrongly removed check therefore cannot reach other
//! memory.

use granum_ir::{AtomicOperator, Fault, Real, ScalarType};

use super::Machine;
use super::arithmetic::Wrapper;
use super::units::Units;
use crate::layout::Dimension;
use crate::program::{Access, Action, Operand, Register};
use crate::races::Touch;
use crate::report::{Birth, Destination, Place, Stop, Word};

impl Machine<'_> {
    pub(super) fn load(&mut self, to: Register, site: usize) -> Result<(), Stop> {
        let access = &self.program.accesses[site];
        self.aim(access, self.active)?;
        self.inspect(site, None)?;
        let words = self.row(to);
        let wrapper = Wrapper::to(access.ty);
        let size = access.ty.size();
        for unit in self.active {
            // SAFETY: the scalar must be readable. `aim` has checked that the target of every
            // active unit lies within an element of the View, whose memory the caller of
            // `Machine::new` keeps valid. Every scalar type has 1, 2, 4 or 8 bytes.
            words[unit].set(wrapper.wrap(unsafe { read_bits(self.targets[unit], size) }));
        }
        self.set_origins(to, None);
        self.measure(Operand { register: to, ty: access.ty });
        Ok(())
    }

    pub(super) fn store(&mut self, site: usize, from: Register) -> Result<(), Stop> {
        let access = &self.program.accesses[site];
        self.aim(access, self.acting())?;
        self.inspect(site, Some(from))?;
        let words = self.row(from);
        for unit in self.acting() {
            // SAFETY: the scalar must be writable. `aim` has checked that it lies within an element
            // of the View. The tracer allows a store only in a View whose mode permits writing, and
            // the caller of `Machine::new` excludes other accesses to such a View.
            unsafe {
                write_word(self.targets[unit], Word { bits: words[unit].get(), ty: access.ty })
            };
        }
        if self.vigilance.finds_non_finite {
            for unit in self.acting() {
                let stored = Operand { register: from, ty: access.ty };
                if let Some(birth) = self.birth(stored, unit) {
                    return Err(self.non_finite(self.word(stored, unit), access, unit, birth));
                }
            }
        }
        Ok(())
    }

    pub(super) fn update(
        &mut self,
        to: Register,
        site: usize,
        operands: &[Register],
    ) -> Result<(), Stop> {
        let access = &self.program.accesses[site];
        let Action::Update(operator) = access.action else {
            unreachable!("it is the access of an update")
        };
        self.aim(access, self.acting())?;
        self.inspect(site, None)?;
        let ty = access.ty;
        let first = Operand { register: operands[0], ty };
        let last = Operand { register: operands[operands.len() - 1], ty };
        for unit in self.acting() {
            // SAFETY: the scalar must be readable. `aim` has checked that it lies within an element
            // of the View, whose memory the caller of `Machine::new` keeps valid.
            let held = unsafe { read_word(self.targets[unit], ty) };
            let given = self.word(last, unit);
            let next =
                Word { bits: updated(operator, held, self.word(first, unit).bits, given.bits), ty };
            // SAFETY: the scalar must be writable. `aim` has checked that it lies within an element
            // of the View. The tracer allows an update only in a View whose mode permits writing,
            // and the caller of `Machine::new` excludes other accesses to such a View. The units
            // run one after another on this thread, so no atomic instruction is needed.
            unsafe { write_word(self.targets[unit], next) };
            self.row(to)[unit].set(if operator == AtomicOperator::Accumulate {
                0
            } else {
                held.bits
            });
            if self.vigilance.finds_non_finite && held.is_finite() && !next.is_finite() {
                let here = given
                    .is_finite()
                    .then(|| Birth { operation: None, actor: self.actor(unit, access.line) });
                if let Some(birth) = here.or_else(|| self.birth(last, unit)) {
                    return Err(self.non_finite(next, access, unit, birth));
                }
            }
        }
        if self.acting() != self.active {
            self.gather(to, to, |unit| self.group.leader(unit));
        }
        self.set_origins(to, None);
        Ok(())
    }

    /// Computes into `targets` the address that each of `units` accesses, and checks that the whole
    /// scalar lies within an element of the View. The targets of all other units are unspecified.
    fn aim(&mut self, access: &Access, units: Units) -> Result<(), Stop> {
        let layout = &self.context.layouts[access.view.0];
        let span = self.span.clone();
        let width = self.group.units();
        let row = |register: Register| &self.words[register * width..][span.clone()];
        let targets = &mut self.targets[span.clone()];
        targets.fill(self.addresses[access.view.0].wrapping_add(access.offset));
        // A dynamic offset into an element is treated as one more dimension, of single bytes.
        let room = (layout.element_size + 1).saturating_sub(access.offset + access.ty.size());
        let bytes = Dimension { origin: 0, extent: room, stride: 1 };
        let within_element = access.dynamic.map(|dynamic| (dynamic, bytes));
        let dimensions = access.indices.iter().zip(&layout.dimensions);
        let dimensions = dimensions.map(|(index, dimension)| (index.register, *dimension));
        for (position, (index, Dimension { origin, extent, stride })) in
            dimensions.chain(within_element).enumerate()
        {
            let steps =
                |index: &std::cell::Cell<u64>| (index.get() as usize).wrapping_sub(origin as usize);
            let mut is_suspect = false;
            for (target, index) in targets.iter_mut().zip(row(index)) {
                is_suspect |= steps(index) >= extent;
                *target = target.wrapping_add(steps(index).wrapping_mul(stride));
            }
            // The loop above also covered inactive units, whose indices may be anything.
            let word = |unit: usize| &row(index)[unit - span.start];
            if is_suspect
                && let Some(unit) = units.into_iter().find(|unit| steps(word(*unit)) >= extent)
            {
                let Some(index) = access.indices.get(position) else {
                    return Err(Stop::undefined("an access lies outside an element"));
                };
                let fault = Fault::OutOfBounds {
                    view: access.view,
                    dimension: position,
                    index: index.ty,
                    access: if access.action == Action::Load {
                        granum_ir::Access::Read
                    } else {
                        granum_ir::Access::Write
                    },
                    in_subview: false,
                };
                let shown = [word(unit).get(), extent as u64];
                return Err(self.context.fault(
                    self.program,
                    fault,
                    &shown,
                    self.actor(unit, access.line),
                ));
            }
        }
        if room == 0 { Err(Stop::undefined("an access lies outside an element")) } else { Ok(()) }
    }

    /// Runs the memory checks on an access that is about to be made: it tracks uninitialised bytes,
    /// the watched address and data races. `stored` is the register that a store writes from.
    ///
    /// [`aim`](Self::aim) must have succeeded for this access.
    fn inspect(&mut self, site: usize, stored: Option<Register>) -> Result<(), Stop> {
        let access = &self.program.accesses[site];
        let bytes = |target: *mut u8| target.addr()..target.addr() + access.ty.size();
        if let Some(Some(written)) = self.vigilance.written.get(access.view.0) {
            for unit in self.acting() {
                let addresses = bytes(self.targets[unit]);
                if access.action != Action::Store
                    && self.vigilance.finds_uninitialized
                    && written.first_missing(addresses.clone()).is_some()
                {
                    return Err(self
                        .context
                        .uninitialized(self.place(access, unit), self.actor(unit, access.line)));
                }
                if access.action != Action::Load {
                    written.mark(addresses);
                }
            }
        }
        if let Some(watched) = self.vigilance.watched.filter(|_| access.action != Action::Load)
            && let Some(unit) = self
                .acting()
                .into_iter()
                .filter(|unit| bytes(self.targets[*unit]).contains(&watched))
                .last()
        {
            self.last_writer = Some(self.actor(unit, access.line));
        }
        if let Some(mut races) = self.races.take_if(|races| races.watches(site)) {
            let outcome = self.acting().into_iter().try_for_each(|unit| {
                let target = self.targets[unit];
                let touch = Touch {
                    site,
                    unit,
                    item: self.item(unit).unwrap_or(0),
                    address: target.addr(),
                };
                let is_repetition = |earlier: Touch| self.repeats(earlier, touch, stored);
                races.record(touch, is_repetition).map_err(|earlier| {
                    self.context.race(self.place(access, unit), self.group, earlier, touch)
                })
            });
            self.races = Some(races);
            outcome?;
        }
        Ok(())
    }

    /// Whether a store only repeats the store of another thread of the team, as `out[row] = total`
    /// does after a reduction. That is so if it is the same instruction, writes the same value, and
    /// does not depend on the thread's rank.
    fn repeats(&self, earlier: Touch, touch: Touch, stored: Option<Register>) -> bool {
        let access = &self.program.accesses[touch.site];
        let Some(stored) =
            stored.filter(|_| earlier.site == touch.site && earlier.item == touch.item)
        else {
            return false;
        };
        // If the earlier unit runs this store together with this unit, its value is still in the
        // register. If it ran the store before, its value is in memory.
        let word = self.row(stored)[touch.unit].get();
        // SAFETY: the scalar must be readable. `inspect` passes only acting units, for which `aim`
        // has checked that the target lies within an element of the View. The caller of
        // `Machine::new` keeps that memory valid.
        let held = unsafe { read_word(self.targets[touch.unit], access.ty) };
        let ran_together = self
            .acting()
            .into_iter()
            .any(|unit| unit == earlier.unit && self.targets[unit].addr() == touch.address);
        !access.follows_rank
            && word == if ran_together { self.row(stored)[earlier.unit].get() } else { held.bits }
    }

    fn place(&self, access: &Access, unit: usize) -> Place {
        Place {
            view: access.view,
            offset: self.targets[unit].addr() - self.addresses[access.view.0].addr(),
        }
    }

    fn non_finite(&self, word: Word, access: &Access, unit: usize, birth: Birth) -> Stop {
        let destination =
            Destination::Element(self.place(access, unit), self.actor(unit, access.line));
        self.context.non_finite(word, destination, birth)
    }
}

/// Returns the value that an atomic update leaves in a scalar that `held` another. `first` and
/// `last` are its operands, which differ only for a compare-and-exchange.
fn updated(operator: AtomicOperator, held: Word, first: u64, last: u64) -> u64 {
    fn of_floats<T: Real>(operator: AtomicOperator, held: u64, given: u64) -> u64 {
        let [held, given] = [held, given].map(T::from_word);
        let next = match operator {
            AtomicOperator::Min if given < held || held.is_nan() => given,
            AtomicOperator::Max if given > held || held.is_nan() => given,
            AtomicOperator::Min | AtomicOperator::Max => held,
            _ => held + given,
        };
        next.to_word()
    }

    let Word { bits, ty } = held;
    match operator {
        AtomicOperator::Swap => last,
        AtomicOperator::CompareExchange => {
            if bits == first {
                last
            } else {
                bits
            }
        }
        AtomicOperator::And => bits & last,
        AtomicOperator::Or => bits | last,
        AtomicOperator::Xor => bits ^ last,
        _ if ty == ScalarType::F32 => of_floats::<f32>(operator, bits, last),
        _ if ty == ScalarType::F64 => of_floats::<f64>(operator, bits, last),
        AtomicOperator::Min => ty.integer(bits).min(ty.integer(last)) as u64,
        AtomicOperator::Max => ty.integer(bits).max(ty.integer(last)) as u64,
        AtomicOperator::Add | AtomicOperator::Accumulate => bits.wrapping_add(last),
    }
}

/// Reads a scalar of type `ty`, and extends it to a 64-bit word.
///
/// # Safety
///
/// `address` must be valid for reading `ty.size()` bytes. It need not be aligned.
#[inline(always)]
pub(crate) unsafe fn read_word(address: *const u8, ty: ScalarType) -> Word {
    // SAFETY: `read_bits` needs `size` readable bytes, which the caller guarantees, and a size of
    // 1, 2, 4 or 8, which every scalar type has.
    Word { bits: Wrapper::to(ty).wrap(unsafe { read_bits(address, ty.size()) }), ty }
}

/// Reads `size` bytes as an unsigned integer.
///
/// # Safety
///
/// `size` must be 1, 2, 4 or 8, and `address` must be valid for reading that many bytes.
#[inline(always)]
unsafe fn read_bits(address: *const u8, size: usize) -> u64 {
    // SAFETY: each arm reads exactly `size` bytes, which the caller guarantees to be readable. None
    // of the reads requires alignment.
    unsafe {
        match size {
            8 => address.cast::<u64>().read_unaligned(),
            4 => address.cast::<u32>().read_unaligned().into(),
            2 => address.cast::<u16>().read_unaligned().into(),
            _ => address.read().into(),
        }
    }
}

/// Writes a scalar of the word's type.
///
/// # Safety
///
/// `address` must be valid for writing `word.ty.size()` bytes. It need not be aligned.
#[inline(always)]
pub(crate) unsafe fn write_word(address: *mut u8, word: Word) {
    // SAFETY: each arm writes exactly `word.ty.size()` bytes, which the caller guarantees to be
    // writable. None of the writes requires alignment.
    unsafe {
        match word.ty.size() {
            8 => address.cast::<u64>().write_unaligned(word.bits),
            4 => address.cast::<u32>().write_unaligned(word.bits as u32),
            2 => address.cast::<u16>().write_unaligned(word.bits as u16),
            _ => address.write(word.bits as u8),
        }
    }
}
