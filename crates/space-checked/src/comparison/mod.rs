//! Differential testing: runs a launch side by side with other forms of its kernel, and reports
//! results that differ.
//!
//! A *rival* is such another form: the native body (the kernel as ordinary Rust, which the host
//! runs) or the optimised program. Each rival runs every group of items just after the checked
//! program does, on a [`Replica`], which is a copy of the memory that the launch may write.
//!
//! A difference may be caused merely by the order of the items, as with an atomic counter, or by
//! the size of a team. It is therefore reported only if it remains when both forms run again in the
//! same order.

mod replica;
mod tolerance;

use space_core::backend::{Calls, NativeBody, Stage};

use self::replica::Replica;
use self::tolerance::Tolerance;
use crate::group::Group;
use crate::launch::Context;
use crate::machine::{Machine, Vigilance};
use crate::patterns;
use crate::program::Program;
use crate::report::{Actor, Difference, Stop, Word};

/// Another form of a kernel, whose results must match those of the checked program.
#[derive(Clone, Copy)]
pub(crate) enum Rival<'a> {
    Native,
    Optimised(&'a Program),
}

/// Runs a launch on its real Views, compares it with each rival, and returns the scalars of its
/// reduction or scan result, if it has one.
///
/// # Safety
///
/// The launch's Views must be valid memory until this function returns. Meanwhile nothing else may
/// write them, or read those that the kernel writes.
pub(crate) unsafe fn run(
    context: &Context<'_>,
    vigilance: Vigilance,
    rivals: &[Rival<'_>],
) -> Result<Vec<u64>, Stop> {
    let addresses: Vec<_> = context.launch.views.iter().map(|view| view.data()).collect();
    // SAFETY: `Replica::of` needs readable Views that nothing writes meanwhile. These are the
    // launch's own Views, for which the caller guarantees that.
    let before = rivals.first().map(|_| unsafe { Replica::of(context, &addresses) }).transpose()?;
    // SAFETY: `contest` needs valid memory with the Views' layouts, free of conflicting accesses.
    // These are the launch's own Views, for which the caller guarantees that until this function
    // returns.
    let (outcome, differences) =
        unsafe { contest(context, context.group, &addresses, vigilance, rivals) }?;
    if let Some(before) = before.filter(|_| !matches!(outcome, Err(Stop::Error(_)))) {
        for (rival, _) in
            rivals.iter().zip(differences).filter(|(_, difference)| difference.is_some())
        {
            confirm(context, &before, *rival)?;
        }
    }
    outcome
}

/// Runs the launch and one rival again, one item at a time, from the memory as it was `before` the
/// launch. Returns an error if their results still differ.
///
/// Only [`run`] may call this, because its caller keeps the launch's Views valid.
fn confirm(context: &Context<'_>, before: &Replica, rival: Rival<'_>) -> Result<(), Stop> {
    let group = match rival {
        Rival::Optimised(_) if context.group.is_team => context.group,
        _ => context.group.as_on_the_host(),
    };
    // SAFETY: `Replica::of` needs readable Views that nothing writes meanwhile. Each address is
    // either a copy in `before`, which is never written, or a View that the kernel only reads and
    // that the caller of `run` keeps valid and unwritten.
    let replica = || unsafe { Replica::of(context, &before.addresses) };
    let own = replica()?;
    let vigilance = Vigilance { measures: true, ..Vigilance::default() };
    // SAFETY: `contest` needs valid memory free of conflicting accesses. The Views that the kernel
    // may write are copies in `own`, which nothing else uses and which outlives the call. The
    // caller of `run` keeps the others valid and unwritten.
    let (_, mut differences) =
        unsafe { contest(context, group, &own.addresses, vigilance, &[rival]) }?;
    let Some(mut difference) = differences.pop().flatten() else { return Ok(()) };
    drop(own);
    if let Difference::Memory { place, writer, .. } = &mut difference {
        // One more run finds the item and the line that wrote the differing scalar.
        let own = replica()?;
        let watched = Some(own.addresses[place.view.0].addr() + place.offset);
        let vigilance = Vigilance { watched, ..Vigilance::default() };
        // SAFETY: the machine needs valid memory free of conflicting accesses. The Views that the
        // kernel may write are copies in `own`, which nothing else uses and which is dropped after
        // the machine. The caller of `run` keeps the others valid and unwritten.
        let mut machine =
            unsafe { Machine::new(context, context.program, group, &own.addresses, vigilance) }?;
        patterns::run(context, group, &mut |calls, first, results| {
            machine.call(calls, first, results)
        })?;
        *writer = machine.last_writer;
    }
    Err(context.difference(rival, difference))
}

/// The outcome of the checked program, and the first difference of each rival.
type Results = (Result<Vec<u64>, Stop>, Vec<Option<Difference>>);

/// Runs the checked program on the memory at `addresses`, and each rival on its own replica of that
/// memory.
///
/// # Safety
///
/// Each address must point to memory that has the layout of the corresponding View, and that stays
/// valid until this function returns. Meanwhile nothing else may write that memory, or read the
/// Views that the kernel writes.
unsafe fn contest(
    context: &Context<'_>,
    group: Group,
    addresses: &[*mut u8],
    vigilance: Vigilance,
    rivals: &[Rival<'_>],
) -> Result<Results, Stop> {
    // SAFETY: a contestant needs the memory at `addresses` to be valid while it lives, unwritten
    // while it is copied, and unwritten throughout where it is not copied. The caller guarantees
    // validity and excludes other writers. The checked program starts only after the copying, and
    // writes only Views that are copied.
    let contestants =
        rivals.iter().map(|rival| unsafe { Contestant::new(context, group, addresses, *rival) });
    let mut contestants = contestants.collect::<Result<Vec<_>, _>>()?;
    // SAFETY: the machine needs valid memory free of conflicting accesses. The caller guarantees
    // that until this function returns, which drops the machine. The contestants write only their
    // own replicas.
    let mut machine =
        unsafe { Machine::new(context, context.program, group, addresses, vigilance) }?;
    let outcome = patterns::run(context, group, &mut |calls, first, results| {
        let outcome = machine.call(calls, first, results);
        let roundings = machine.floats.take();
        for contestant in
            contestants.iter_mut().filter(|contestant| contestant.difference.is_none())
        {
            contestant.tolerance = contestant
                .tolerance
                .with_magnitude(machine.largest.get())
                .with_roundings(roundings);
            contestant.difference =
                contestant.follow(calls, first, outcome.as_ref().map(|()| &results[..]));
        }
        outcome
    });
    let differences =
        contestants.into_iter().map(|Contestant { difference, replica, tolerance, .. }| {
            difference.or_else(|| {
                outcome.as_ref().ok()?;
                // SAFETY: `first_difference` needs readable Views that nothing writes meanwhile.
                // The machine has finished, and the caller keeps the memory valid and excludes
                // other writers.
                let (place, words) =
                    unsafe { replica.first_difference(context, addresses, tolerance) }?;
                Some(Difference::Memory { place, words, writer: None })
            })
        });
    let differences = differences
        .map(|difference| difference.filter(|_| !machine.has_opened_nan.get()))
        .collect();
    Ok((outcome, differences))
}

/// The state of one rival during a comparison.
struct Contestant<'a> {
    context: &'a Context<'a>,
    group: Group,
    body: Body<'a>,
    replica: Replica,
    tolerance: Tolerance,
    results: Vec<u64>,
    /// The first difference that was found. The rival does not run after that.
    difference: Option<Difference>,
}

enum Body<'a> {
    Native(NativeBody<'a>),
    Optimised(Box<Machine<'a>>),
}

impl<'a> Contestant<'a> {
    /// # Safety
    ///
    /// Each address must point to memory that has the layout of the corresponding View, and that
    /// outlives the contestant. Nothing may write that memory during this call. The Views that a
    /// [`Replica`] does not copy must stay unwritten for as long as the contestant lives.
    unsafe fn new(
        context: &'a Context<'a>,
        group: Group,
        addresses: &[*mut u8],
        rival: Rival<'a>,
    ) -> Result<Self, Stop> {
        // SAFETY: `Replica::of` needs readable Views that nothing writes meanwhile, which the
        // caller guarantees for the duration of this call.
        let replica = unsafe { Replica::of(context, addresses) }?;
        let (body, tolerance) = match rival {
            Rival::Native => {
                let body = NativeBody::new(context.launch, &replica.addresses)?;
                (
                    Body::Native(body),
                    Tolerance::to_native(context.program, group.is_team, group.units() > 1),
                )
            }
            Rival::Optimised(program) => {
                // SAFETY: the machine needs valid memory free of conflicting accesses. The Views
                // that the kernel may write are copies in `replica`, which only this contestant
                // uses and which it keeps alive. The caller keeps the others valid and unwritten.
                let machine = unsafe {
                    Machine::new(context, program, group, &replica.addresses, Vigilance::default())
                }?;
                (Body::Optimised(Box::new(machine)), Tolerance::Exact)
            }
        };
        Ok(Self { context, group, body, replica, tolerance, results: Vec::new(), difference: None })
    }

    /// Repeats in the rival the calls that the checked program has just made, and returns the first
    /// difference from the `expected` outcome.
    fn follow(
        &mut self,
        calls: Calls<'_>,
        first: u64,
        expected: Result<&[u64], &Stop>,
    ) -> Option<Difference> {
        self.results.clear();
        let succeeds = match (&mut self.body, expected) {
            // A finding ends the comparison. After a kernel fault the native body is not run
            // either, since it would only print the message of the same panic.
            (_, Err(Stop::Error(_))) | (Body::Native(_), Err(_)) => return None,
            // SAFETY: the native body needs valid memory free of conflicting accesses. The Views
            // that it may write are copies that only this contestant uses, and the caller of `new`
            // keeps the others valid and unwritten. It also needs distinct items and at most one
            // team, and `patterns::run` passes one group of the launch at a time.
            (Body::Native(body), _) => unsafe { body.call(calls, &mut self.results) }.is_some(),
            (Body::Optimised(machine), _) => machine.call(calls, first, &mut self.results).is_ok(),
        };
        let actor = |call: usize, line| {
            let item =
                matches!(calls.stage, Stage::Item | Stage::Emit).then_some(first + call as u64);
            Actor { item, unit: 0, group: self.group.as_on_the_host(), line }
        };
        if succeeds != expected.is_ok() {
            return Some(Difference::Failure {
                actor: actor(0, Default::default()),
                of_rival: !succeeds,
            });
        }
        let expected = expected.ok().filter(|expected| **expected != self.results)?;
        let declared = &self.context.program.routine(calls.stage).results;
        expected.iter().zip(&self.results).enumerate().find_map(|(position, (own, other))| {
            let (result, line) = declared[position % declared.len()];
            let words = [*own, *other].map(|bits| Word { bits, ty: result.ty });
            (!self.tolerance.accepts(words)).then(|| Difference::Result {
                actor: actor(position / declared.len(), line),
                words,
            })
        })
    }
}
