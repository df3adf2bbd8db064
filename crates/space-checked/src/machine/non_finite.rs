//! Taint tracking for NaNs and infinities: follows each from the operation that produced it to the
//! place where it is written.
//!
//! Each word has an *origin* beside it, which is meaningful only while the word is not finite. A
//! non-finite number that was loaded, captured or written as a literal has no origin, and neither
//! has anything that is computed from it.

use std::num::NonZero;

use space_core::backend::{Calls, Stage};

use super::Machine;
use crate::program::{Computation, Instruction, Operand, Operation, Register, Routine};
use crate::report::{Actor, Birth, Destination, Stop, Word};

/// Identifies an operation that produced a non-finite result from finite operands.
///
/// The low `POSITION_BITS` bits hold the instruction's position plus one. The bits above hold the
/// item's linear index plus one, or zero for the reducer.
#[derive(Clone, Copy)]
pub(super) struct Origin(NonZero<u64>);

/// The number of bits for an instruction's position. That is enough, since the tracer limits a
/// kernel to a million statements.
const POSITION_BITS: u32 = 24;

impl Machine<'_> {
    /// Records the origin of each non-finite result of the computation that has just run.
    pub(super) fn follow_non_finite(&self, computation: &Computation, position: usize) {
        if !self.vigilance.finds_non_finite {
            return;
        }
        let origins = self.row(self.program.registers + computation.result.register);
        for unit in
            self.active.into_iter().filter(|unit| !self.word(computation.result, *unit).is_finite())
        {
            let causes = computation
                .operands
                .iter()
                .filter(|operand| !self.word(**operand, unit).is_finite());
            let inherited = causes
                .map(|cause| self.row(self.program.registers + cause.register)[unit].get())
                .max();
            let item = self.item(unit).map_or(0, |item| item + 1);
            // A NaN or an infinity that is built with `from_bits` is intentional.
            let own = if computation.operation == Operation::Bits {
                0
            } else {
                item << POSITION_BITS | (position as u64 + 1)
            };
            origins[unit].set(inherited.unwrap_or(own));
        }
    }

    pub(super) fn set_origins(&self, register: Register, origin: Option<Origin>) {
        if self.vigilance.finds_non_finite {
            let bits = origin.map_or(0, |origin| origin.0.get());
            self.spanned(self.program.registers + register).iter().for_each(|word| word.set(bits));
        }
    }

    /// Returns where a unit's value was produced, if it is not finite and the kernel made it so.
    pub(super) fn birth(&self, operand: Operand, unit: usize) -> Option<Birth> {
        self.origin(operand, unit).map(|origin| self.birth_at(origin))
    }

    /// Records the first non-finite contribution, and reports a final result that is not finite.
    /// Partial results are not reported, because the reducer's identity may be an infinity.
    pub(super) fn inspect_results(
        &mut self,
        routine: &Routine,
        calls: Calls<'_>,
    ) -> Result<(), Stop> {
        for (unit, &(result, _)) in (0..calls.count)
            .flat_map(|unit| routine.results.iter().map(move |result| (unit, result)))
        {
            let word = self.word(result, unit);
            match (calls.stage, self.origin(result, unit)) {
                _ if word.is_finite() => {}
                (Stage::Item | Stage::Join, Some(origin)) => {
                    _ = self.first_origin.get_or_insert(origin)
                }
                (Stage::Finish, origin) => {
                    if let Some(origin) = origin.or(self.first_origin) {
                        return Err(self.context.non_finite(
                            word,
                            Destination::Result,
                            self.birth_at(origin),
                        ));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Updates `floats` and `largest` with a value that has just been computed or loaded.
    pub(super) fn measure(&self, operand: Operand) {
        if self.vigilance.measures {
            self.floats.set(self.floats.get() + u64::from(operand.ty.is_float()));
            let magnitudes =
                self.active.into_iter().filter_map(|unit| self.word(operand, unit).magnitude());
            self.largest.set(magnitudes.fold(self.largest.get(), f64::max));
        }
    }

    pub(super) fn word(&self, operand: Operand, unit: usize) -> Word {
        Word { bits: self.row(operand.register)[unit].get(), ty: operand.ty }
    }

    fn origin(&self, operand: Operand, unit: usize) -> Option<Origin> {
        let bits = self.row(self.program.registers + operand.register)[unit].get();
        NonZero::new(bits).filter(|_| !self.word(operand, unit).is_finite()).map(Origin)
    }

    fn birth_at(&self, Origin(bits): Origin) -> Birth {
        let position = (bits.get() & ((1 << POSITION_BITS) - 1)) as usize - 1;
        let Instruction::Compute(computation) = &self.program.instructions[position] else {
            unreachable!("only a computation is an origin")
        };
        let item = (bits.get() >> POSITION_BITS).checked_sub(1);
        Birth {
            operation: Some(computation.operation),
            actor: Actor {
                item,
                unit: 0,
                group: self.group.as_on_the_host(),
                line: computation.line,
            },
        }
    }
}
