//! Generates the random programs. An index selects an object modulo the number of objects of that
//! kind that exist when the index is used.

use std::iter::StepBy;
use std::ops::Range;

use granum::Side;
use proptest::collection::vec;
use proptest::prelude::*;

use super::LENGTH;

/// Some evenly spaced elements of a vector.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    start: usize,
    span: usize,
    step: usize,
}

impl Window {
    /// Returns the window's indices in a vector of the given length. There is always at least one.
    pub(super) fn within(self, length: usize) -> StepBy<Range<usize>> {
        let start = self.start % length;
        (start..length.min(start + self.span)).step_by(self.step)
    }
}

/// The operand of a step: either a kept View, or one side of a subview of a `DualView`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub(super) is_kept: bool,
    pub(super) index: usize,
    pub(super) window: Window,
    pub(super) side: Side,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// Runs a kernel that combines one place with another if `mixes` is set and both are on the
    /// device. Otherwise it copies.
    Transfer {
        to: Place,
        from: Place,
        mixes: bool,
    },
    Fill(Place, u64),
    /// Reads the elements immediately, even during a recording.
    Read(Place),
    /// Writes the first element immediately, even during a recording.
    Poke(Place, u64),
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    Subview(usize, Window),
    /// Creates another `DualView` over some of the device elements of an existing one.
    Pair {
        index: usize,
        window: Window,
        shares_mirror: bool,
    },
    Resize(usize, usize),
    Keep(Place),
    DropDual(usize),
    DropKept(usize),
    DropGraph(usize),
    Sync(usize, Side),
    Run(Step),
    Record(Vec<Step>),
    Replay {
        index: usize,
        on_another_thread: bool,
    },
}

/// Generates programs. A program is a list of actions, each with the index of the instance that
/// runs it.
pub(super) fn programs() -> impl Strategy<Value = Vec<(usize, Action)>> {
    let action = prop_oneof![
        1 => (index(), window()).prop_map(|(index, window)| Action::Subview(index, window)),
        3 => (index(), window(), any::<bool>()).prop_map(|(index, window, shares_mirror)| Action::Pair { index, window, shares_mirror }),
        1 => (index(), 1..=LENGTH).prop_map(|(index, length)| Action::Resize(index, length)),
        2 => place().prop_map(Action::Keep),
        2 => index().prop_map(Action::DropDual),
        1 => prop_oneof![index().prop_map(Action::DropKept), index().prop_map(Action::DropGraph)],
        1 => (index(), side()).prop_map(|(index, side)| Action::Sync(index, side)),
        12 => step().prop_map(Action::Run),
        3 => vec(step(), 1..6).prop_map(Action::Record),
        6 => (index(), any::<bool>()).prop_map(|(index, on_another_thread)| Action::Replay { index, on_another_thread }),
    ];
    vec((0..2usize, action), 1..40)
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        4 => (place(), place(), any::<bool>()).prop_map(|(to, from, mixes)| Step::Transfer { to, from, mixes }),
        2 => (place(), 0..1000u64).prop_map(|(to, value)| Step::Fill(to, value)),
        2 => place().prop_map(Step::Read),
        2 => (place(), 1..1000u64).prop_map(|(to, value)| Step::Poke(to, value)),
    ]
}

fn place() -> impl Strategy<Value = Place> {
    (prop::bool::weighted(0.3), index(), window(), side())
        .prop_map(|(is_kept, index, window, side)| Place { is_kept, index, window, side })
}

fn window() -> impl Strategy<Value = Window> {
    let part = (0..LENGTH, 1..LENGTH, 1..3usize);
    prop_oneof![
        Just(Window { start: 0, span: LENGTH, step: 1 }),
        part.prop_map(|(start, span, step)| Window { start, span, step }),
    ]
}

fn side() -> impl Strategy<Value = Side> {
    prop_oneof![3 => Just(Side::Device), 2 => Just(Side::Host)]
}

fn index() -> Range<usize> {
    0..60
}
