//! One launch of a task pool. The macro `task!` places the user's closure inside the kernel that is
//! launched, because a kernel that another kernel calls could not write Views.

use space_core::{Body, Element, ExecutionSpace, Kernel, Plain, Result, RunsOn};

use super::TaskPool;
use super::ledger::Batch;
use super::task::Members;
use crate::strict_if;

/// Wraps a closure as the code that [`TaskPool::run`] runs for each task. The closure takes a
/// [`Task`](crate::Task) and returns a [`Step`](crate::Step). See [`TaskPool`] for an example.
///
/// Write the macro directly in the call of `run`. The closure is written in the language of
/// [`kernel!`](space_core::kernel), and captures variables as a kernel does. It can read any View,
/// but can write only in shared, atomic or scatter mode.
#[macro_export]
macro_rules! task {
    ($($closure:tt)*) => {
        |mut wave: $crate::Wave<'_, _, _, _>| {
            let (launcher, wave_members) = wave.parts();
            launcher.launch($crate::__private::kernel!(|wave_member: usize| {
                wave_members.run(wave_member, $($closure)*)
            }))
        }
    };
}

/// One launch of a [`TaskPool`]. Only the expansion of [`task!`](crate::task) uses this type.
#[derive(Debug)]
pub struct Wave<'a, E: ExecutionSpace, S: Element, R: Element> {
    exec: &'a E,
    label: &'a str,
    pool: &'a mut TaskPool<E, S, R>,
    batch: Batch,
}

impl<'a, E: ExecutionSpace, S: Element + Plain, R: Element + Plain> Wave<'a, E, S, R> {
    pub(super) fn new(
        exec: &'a E,
        label: &'a str,
        pool: &'a mut TaskPool<E, S, R>,
        batch: Batch,
    ) -> Self {
        Self { exec, label, pool, batch }
    }

    #[doc(hidden)]
    pub fn parts(&mut self) -> (Launcher<'a, E>, Members<'_, S, R, E::Memory>) {
        let Batch { start, len, round, top } = self.batch;
        let TaskPool { states, results, ledger, strict, .. } = &mut *self.pool;
        let members = Members {
            states: states.shared(),
            results: results.shared(),
            queue: &ledger.queue,
            places: &ledger.places,
            families: &ledger.families,
            elders: ledger.elders.shared(),
            outcomes: ledger.outcomes.shared(),
            spawns: ledger.spawns.atomic(),
            start,
            round,
            top,
        };
        (Launcher { exec: self.exec, label: self.label, len, strict: *strict }, members)
    }
}

/// The arguments of a wave's launch other than the kernel. They are separate from the [`Wave`],
/// because the kernel borrows the pool mutably.
#[derive(Debug)]
pub struct Launcher<'a, E> {
    exec: &'a E,
    label: &'a str,
    len: usize,
    strict: bool,
}

impl<E: ExecutionSpace> Launcher<'_, E> {
    /// Runs the kernel for each task of the wave.
    pub fn launch<B: Body<usize, ()> + RunsOn<E>>(
        self,
        kernel: Kernel<usize, (), B>,
    ) -> Result<()> {
        self.exec.parallel_for(self.label, strict_if(self.strict, 0..self.len), kernel)
    }
}
