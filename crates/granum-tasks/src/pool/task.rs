//! The interface through which a task's code reads its state, spawns children and returns a result.

use space_core::{
    Atomic, AtomicView, Capture, Element, MemorySpace, Plain, Shared, SharedView, Value, View,
    device,
};

/// A running task, with a state of type `S` and a result of type `R`.
///
/// A task's code can run several times, and each time is called a *round*. The code ends a round by
/// returning a [`Step`]: [`finish`](Self::finish) ends the task, and [`respawn`](Self::respawn)
/// requests another round after the task's children have finished.
///
/// ```
/// # use {granum_tasks::*, space_core::*};
/// let exec = Threads::new()?;
/// let mut pool = TaskPool::<_, u32, u32>::new(&exec, "pool", 128)?;
/// let factorial = pool.run(&exec, "factorial", 5, task!(|task| {
///     let n = task.state();
///     if n == 0 {
///         task.finish(1)
///     } else if task.round() == 0 {
///         task.spawn(n - 1);
///         task.respawn(n)
///     } else {
///         task.finish(n * task.result(0))
///     }
/// }))?;
/// assert_eq!(factorial, 120);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
pub struct Task<'k, S: Element + Plain, R: Element + Plain> {
    state: S,
    round: usize,
    /// The children of the previous round: the place of the first child, and the number of
    /// children.
    family: [usize; 2],
    /// The task's position in the wave.
    member: usize,
    /// The first slot for the children of this wave.
    top: usize,
    states: Shared<'k, S, 1>,
    results: Shared<'k, R, 1>,
    elders: Shared<'k, usize, 1>,
    outcomes: Shared<'k, [usize; 3], 1>,
    spawns: Atomic<'k, usize, 0>,
}

/// How a round of a [`Task`] ends. [`Task::finish`] and [`Task::respawn`] create a step, and the
/// task's code must return it. See [`Task`] for an example.
#[derive(Clone, Copy, Debug, Value)]
#[granum(crate = space_core)]
#[must_use = "a step counts only if the task's code returns it"]
pub struct Step<S: Plain, R: Plain> {
    state: S,
    result: Option<R>,
}

#[device(crate = space_core)]
impl<S: Element + Plain, R: Element + Plain> Task<'_, S, R> {
    /// Returns the state that the task was spawned with or, in a later round, last respawned with.
    pub fn state(self) -> S {
        self.state
    }

    /// Returns the number of times that the task has been respawned, which is 0 in its first round.
    pub fn round(self) -> usize {
        self.round
    }

    /// Returns the number of children that the task spawned in its previous round. All of them have
    /// finished.
    pub fn children(self) -> usize {
        self.family[1]
    }

    /// Returns the result of a child of the previous round. The children are numbered from zero, in
    /// the order in which they were spawned. A number that is out of range is a kernel fault.
    pub fn result(self, child: usize) -> R {
        let [first, children] = self.family;
        assert!(child < children, "a task asked for result {child}, but has {children} children");
        self.results[first + child]
    }

    /// Spawns a child task with the given state. The child starts after the current round has
    /// ended.
    pub fn spawn(self, state: S) {
        let slot = self.top + self.spawns.fetch_add([], 1);
        let [children, youngest, _] = self.outcomes[self.member];
        self.outcomes[self.member] = [children + 1, slot, 0];
        // A child that finds no free slot is still counted, so that the host can report the
        // overflow after the wave.
        if slot < self.states.len() {
            self.states[slot] = state;
            self.elders[slot] = youngest;
        }
    }

    /// Returns the step that runs this task again with `state`, once the children of this round and
    /// all their descendants have finished.
    pub fn respawn(self, state: S) -> Step<S, R> {
        Step { state, result: None }
    }

    /// Returns the step that ends this task with `result`. Any children that were spawned in this
    /// round still run before this task's parent continues, but their results are discarded.
    pub fn finish(self, result: R) -> Step<S, R> {
        Step { state: self.state, result: Some(result) }
    }
}

/// The tasks of one wave, as the wave's kernel captures them. The Views belong to the pool and its
/// ledger, which document them.
#[derive(Capture)]
#[granum(crate = space_core)]
pub struct Members<'a, S: Element + Plain, R: Element + Plain, M: MemorySpace + 'static> {
    #[view]
    pub(super) states: SharedView<'a, S, 1, M>,
    #[view]
    pub(super) results: SharedView<'a, R, 1, M>,
    #[view]
    pub(super) queue: &'a View<usize, 2, M>,
    #[view]
    pub(super) places: &'a View<usize, 1, M>,
    #[view]
    pub(super) families: &'a View<[usize; 2], 1, M>,
    #[view]
    pub(super) elders: SharedView<'a, usize, 1, M>,
    #[view]
    pub(super) outcomes: SharedView<'a, [usize; 3], 1, M>,
    #[view]
    pub(super) spawns: AtomicView<'a, usize, 0, M>,
    pub(super) start: usize,
    pub(super) round: usize,
    pub(super) top: usize,
}

#[device(crate = space_core)]
impl<'k, S: Element + Plain, R: Element + Plain, M: MemorySpace + 'static>
    MembersInKernel<'k, '_, S, R, M>
{
    /// Runs one round of the task at position `member` of the wave, and stores its result or its
    /// next state.
    pub fn run(self, member: usize, code: impl Fn(Task<'k, S, R>) -> Step<S, R>) {
        let slot = self.queue[[self.start + member, self.round % 2]];
        let step = code(Task {
            state: self.states[slot],
            round: self.round,
            family: if self.round == 0 { [0, 0] } else { self.families[slot] },
            member,
            top: self.top,
            states: self.states,
            results: self.results,
            elders: self.elders,
            outcomes: self.outcomes,
            spawns: self.spawns,
        });
        if let Some(result) = step.result {
            self.results[self.places[slot]] = result;
        } else {
            self.states[slot] = step.state;
            let [children, youngest, _] = self.outcomes[member];
            self.outcomes[member] = [children, youngest, 1];
        }
    }
}
