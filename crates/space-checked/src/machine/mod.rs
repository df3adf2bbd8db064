//! The interpreter. Like a GPU, it runs each instruction for all active [units](crate::group) of a
//! group before the next instruction.
//!
//! In this module a *word* is one scalar, extended to 64 bits, and a *row* is one register's words
//! for all units.

mod access;
mod arithmetic;
mod collectives;
mod control;
mod floats;
mod non_finite;
mod units;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use granum_ir::Query;
use space_core::RuntimeError;
use space_core::backend::{Calls, Stage};

pub(crate) use self::access::{read_word, write_word};
use self::non_finite::Origin;
use self::units::Units;
use crate::buffer::Buffer;
use crate::group::Group;
use crate::launch::Context;
use crate::memory::Written;
use crate::program::{Preset, Program, Register, Routine};
use crate::races::Races;
use crate::report::{Actor, Stop};

/// The checks and measurements that a machine makes. By default it detects only the kernel faults
/// that end an item on every backend.
#[derive(Default)]
pub(crate) struct Vigilance {
    pub(crate) finds_races: bool,
    pub(crate) finds_uninitialized: bool,
    pub(crate) finds_overflow: bool,
    pub(crate) finds_non_finite: bool,
    /// Whether the kernel's `println!` calls print.
    pub(crate) prints: bool,
    /// Whether the machine updates [`Machine::largest`], [`Machine::floats`] and
    /// [`Machine::has_opened_nan`].
    pub(crate) measures: bool,
    /// The address whose last writer is recorded in [`Machine::last_writer`].
    pub(crate) watched: Option<usize>,
    /// For each View whose allocation still has unwritten bytes, the record of which bytes are
    /// written.
    pub(crate) written: Vec<Option<Arc<Written>>>,
}

/// The state of the interpreter for one program in one launch.
pub(crate) struct Machine<'a> {
    context: &'a Context<'a>,
    program: &'a Program,
    group: Group,
    vigilance: Vigilance,
    races: Option<Races<'a>>,
    /// The address of each View's first element.
    addresses: Vec<*mut u8>,
    scratch: Buffer,

    /// The register file, with one row for each register. If non-finite numbers are tracked, an
    /// equal number of rows follows, with the [`Origin`] of each word.
    words: Vec<Cell<u64>>,
    active: Units,
    /// The range from the lowest active unit to the highest.
    span: Range<usize>,
    parked: Vec<Units>,
    /// The first lane of each thread. Outside a vector pattern, it accesses memory on behalf of all
    /// the thread's lanes.
    leaders: Units,
    lanes_are_apart: bool,
    /// For each unit, the address of the current access.
    targets: Vec<*mut u8>,
    /// The linear index of the group's first item, or `None` while the reducer runs.
    first_item: Option<u64>,

    /// The origin of the first contribution to a reduction or a scan that the kernel made
    /// non-finite.
    first_origin: Option<Origin>,
    /// The largest magnitude among the finite floats that the machine has computed or loaded.
    pub(crate) largest: Cell<f64>,
    /// The number of floats that the machine has computed or loaded since this count was last
    /// reset.
    pub(crate) floats: Cell<u64>,
    /// Whether the kernel has inspected the bits or the sign of a NaN. Rust does not specify those,
    /// so the results may then differ legitimately.
    pub(crate) has_opened_nan: Cell<bool>,
    pub(crate) last_writer: Option<Actor>,
}

impl<'a> Machine<'a> {
    /// Creates a machine for `program`, which must be a translation of the launch's kernel.
    ///
    /// # Safety
    ///
    /// Each address, except that of a scratch View, must point to memory that has the layout of the
    /// corresponding View and that outlives the machine. During [`call`](Self::call), nothing else
    /// may write that memory, or read the Views that the kernel writes.
    pub(crate) unsafe fn new(
        context: &'a Context<'a>,
        program: &'a Program,
        group: Group,
        addresses: &[*mut u8],
        vigilance: Vigilance,
    ) -> Result<Self, RuntimeError> {
        let plan = context.launch.plan;
        let scratch = Buffer::new(plan.local_bytes + plan.scratch_bytes)?;
        let mut addresses = addresses.to_vec();
        for ((address, view), facts) in
            addresses.iter_mut().zip(context.launch.views).zip(&plan.variant.views)
        {
            if let Some((level, offset)) = facts.scratch.zip(view.local_offset()) {
                let offset = offset + usize::from(level) * plan.local_bytes;
                *address = scratch.data().as_ptr().wrapping_add(offset);
            }
        }
        let rows = program.registers << u8::from(vigilance.finds_non_finite);
        let machine = Self {
            context,
            program,
            group,
            races: vigilance.finds_races.then(|| Races::new(context, group, &addresses)).flatten(),
            vigilance,
            addresses,
            scratch,
            words: vec![Cell::new(0); rows * group.units()],
            active: Units::default(),
            span: 0..0,
            parked: vec![Units::default(); program.parkings],
            leaders: Units::first(group.units()).filtered(|unit| group.leader(unit) == unit),
            lanes_are_apart: false,
            targets: vec![std::ptr::null_mut(); group.units()],
            first_item: None,
            first_origin: None,
            largest: Cell::new(0.0),
            floats: Cell::new(0),
            has_opened_nan: Cell::new(false),
            last_writer: None,
        };
        program.presets.iter().for_each(|(register, preset)| machine.set(*register, *preset));
        Ok(machine)
    }

    /// Runs one of the kernel's functions for up to one group of items, and appends the scalars of
    /// the results to `results`. `first_item` is the linear index of the first item. After an
    /// error, the machine must not be called again.
    pub(crate) fn call(
        &mut self,
        calls: Calls<'_>,
        first_item: u64,
        results: &mut Vec<u64>,
    ) -> Result<(), Stop> {
        let routine = self.program.routine(calls.stage);
        let is_team = self.group.is_team && calls.stage == Stage::Item;
        self.first_item = (!calls.items.is_empty()).then_some(first_item);
        self.activate(Units::first(if is_team { self.group.units() } else { calls.count }));
        if is_team {
            self.begin_team(calls.items[0][0]);
        } else {
            self.take_arguments(routine, calls);
        }
        self.execute(routine)?;

        let start = results.len();
        let width = routine.results.len();
        results.resize(start + calls.count * width, 0);
        for (position, (result, _)) in routine.results.iter().enumerate() {
            let places = results[start..].iter_mut().skip(position).step_by(width);
            places.zip(self.row(result.register)).for_each(|(place, word)| *place = word.get());
        }
        if self.vigilance.finds_non_finite {
            self.inspect_results(routine, calls)?;
        }
        Ok(())
    }

    fn begin_team(&mut self, league_rank: usize) {
        let plan = self.context.launch.plan;
        // SAFETY: the range must be writable. This machine owns the buffer, which `new` allocated
        // with exactly this many bytes, and holds no reference into it.
        unsafe { self.scratch.data().write_bytes(0, plan.local_bytes + plan.scratch_bytes) };
        self.row(self.program.index[0].register)
            .iter()
            .for_each(|word| word.set(league_rank as u64));
        self.races.iter_mut().for_each(Races::begin_team);
    }

    fn take_arguments(&self, routine: &Routine, calls: Calls<'_>) {
        for (dimension, component) in self.program.index.iter().enumerate() {
            let words = self.row(component.register).iter();
            words.zip(calls.items).for_each(|(word, item)| word.set(item[dimension] as u64));
        }
        for (position, parameter) in routine.parameters.iter().enumerate() {
            let arguments = calls.arguments.iter().skip(position).step_by(routine.parameters.len());
            self.row(parameter.register)
                .iter()
                .zip(arguments)
                .for_each(|(word, argument)| word.set(*argument));
            self.set_origins(parameter.register, self.first_origin);
        }
    }

    fn set(&self, register: Register, preset: Preset) {
        let launch = self.context.launch;
        let dimension =
            |view: granum_ir::ViewId, d: usize| self.context.layouts[view.0].dimensions[d];
        let shared = match preset {
            Preset::Word(word) => word,
            Preset::Captured(position) => launch.scalars[position],
            Preset::Extent(view, d) => dimension(view, d).extent as u64,
            Preset::Origin(view, d) => dimension(view, d).origin as u64,
            Preset::Query(query) => {
                let words = self.row(register).iter().enumerate();
                return words.for_each(|(unit, word)| word.set(self.answer(query, unit) as u64));
            }
        };
        self.row(register).iter().for_each(|word| word.set(shared));
    }

    fn answer(&self, query: Query, unit: usize) -> usize {
        match query {
            Query::LeagueSize => self.context.launch.plan.items.count,
            Query::TeamRank | Query::Token => self.group.thread(unit),
            Query::TeamSize => self.group.threads,
            Query::Lane => unit - self.group.leader(unit),
            Query::Lanes => self.group.lanes,
            Query::Spacing => 1,
            Query::Zero => 0,
        }
    }

    fn activate(&mut self, units: Units) {
        if units != self.active {
            self.active = units;
            self.span = units.span();
        }
    }

    /// Returns the words of a register, for all units.
    #[inline(always)]
    fn row(&self, register: Register) -> &[Cell<u64>] {
        self.rows(register..register + 1)
    }

    #[inline(always)]
    fn rows(&self, registers: Range<Register>) -> &[Cell<u64>] {
        let units = self.group.units();
        &self.words[registers.start * units..registers.end * units]
    }

    /// Returns the words of a register, from the lowest active unit to the highest.
    #[inline(always)]
    fn spanned(&self, register: Register) -> &[Cell<u64>] {
        &self.row(register)[self.span.clone()]
    }

    /// Returns the offsets to add to a register's number to reach each row that must move with a
    /// value: zero for the value itself, and the offset of its origin if non-finite numbers are
    /// tracked.
    fn planes(&self) -> impl Iterator<Item = usize> + use<> {
        [0, self.program.registers]
            .into_iter()
            .take(1 + usize::from(self.vigilance.finds_non_finite))
    }

    /// Returns the active units that access memory and print. Outside a vector pattern, those are
    /// only the first lane of each thread.
    fn acting(&self) -> Units {
        if self.lanes_are_apart { self.active } else { self.active & self.leaders }
    }

    /// Returns the linear index of a unit's item, or `None` while the reducer runs.
    fn item(&self, unit: usize) -> Option<u64> {
        self.first_item.map(|first| if self.group.is_team { first } else { first + unit as u64 })
    }

    fn actor(&self, unit: usize, line: granum_ir::SourceLine) -> Actor {
        Actor { item: self.item(unit), unit, group: self.group, line }
    }
}

impl Program {
    pub(crate) fn routine(&self, stage: Stage) -> &Routine {
        let reducer = || self.reducer.as_ref().expect("the kernel has a reducer");
        match stage {
            Stage::Item => &self.item,
            Stage::Emit => self.emit.as_ref().expect("the kernel is a scan"),
            Stage::Identity => &reducer().identity,
            Stage::Join => &reducer().join,
            Stage::Finish => &reducer().finish,
        }
    }
}
