//! One launch of a work graph, and the kernel that runs the user's code in that launch.
//!
//! A kernel that is [called](space_core::Function::call) by another kernel may only read Views. The
//! user's code must be able to write too, so it cannot be passed as a kernel. Instead, the macro
//! `work!` places the user's closure inside the kernel that is launched.

use space_core::{
    Body, Capture, ExecutionSpace, Kernel, MemorySpace, Result, RunsOn, Team, TeamPolicy, View,
    device,
};

use super::WorkGraph;
use super::levels::Span;
use crate::strict_if;

/// Wraps a closure as the code that [`WorkGraph::run`] runs for each item. The closure's parameter
/// is the item's index, a `usize`. See [`WorkGraph`] for an example.
///
/// Write the macro directly in the call of `run`. The closure is written in the language of
/// [`kernel!`](space_core::kernel), and captures variables as a kernel does. It can write Views
/// only in shared, atomic or scatter mode.
#[macro_export]
macro_rules! work {
    ($($closure:tt)*) => {
        |stage: $crate::Stage<'_, _>| {
            let stage_items = stage.items();
            stage.launch($crate::__private::kernel!(|stage_team: $crate::__private::Team| {
                stage_items.for_each(stage_team, $($closure)*)
            }))
        }
    };
}

/// One launch of a [`WorkGraph`]. Only the expansion of [`work!`](crate::work) uses this type.
#[derive(Debug)]
pub struct Stage<'a, E: ExecutionSpace> {
    exec: &'a E,
    label: &'a str,
    graph: &'a WorkGraph<E>,
    span: Span,
    reversed: bool,
}

impl<'a, E: ExecutionSpace> Stage<'a, E> {
    pub(super) fn new(
        exec: &'a E,
        label: &'a str,
        graph: &'a WorkGraph<E>,
        span: Span,
        reversed: bool,
    ) -> Self {
        Self { exec, label, graph, span, reversed }
    }

    #[doc(hidden)]
    pub fn items(&self) -> Items<E::Memory> {
        Items {
            order: self.graph.order.clone(),
            starts: self.graph.starts.clone(),
            first_level: self.span.first,
            levels: self.span.count,
            grain: self.graph.grain,
            reversed: self.reversed,
        }
    }

    #[doc(hidden)]
    pub fn launch<B: Body<Team, ()> + RunsOn<E>>(&self, kernel: Kernel<Team, (), B>) -> Result<()> {
        let teams = TeamPolicy::new(self.span.teams).team_size(self.graph.grain);
        self.exec.parallel_for(self.label, strict_if(self.graph.strict, teams), kernel)
    }
}

/// The items of one launch.
#[derive(Capture)]
#[granum(crate = space_core)]
pub struct Items<M: MemorySpace> {
    #[view]
    order: View<usize, 1, M>,
    #[view]
    starts: View<usize, 1, M>,
    first_level: usize,
    levels: usize,
    grain: usize,
    reversed: bool,
}

#[device(crate = space_core)]
impl<M: MemorySpace> ItemsInKernel<'_, M> {
    /// Calls `body` for this team's items of each level, with a barrier between consecutive levels.
    pub fn for_each(self, team: Team, body: impl Fn(usize)) {
        for done in 0..self.levels {
            if done > 0 {
                team.barrier();
            }
            let level =
                self.first_level + if self.reversed { self.levels - 1 - done } else { done };
            let start = self.starts[level] + team.league_rank() * self.grain;
            let count = self.grain.min(self.starts[level + 1] - start);
            team.parallel_for(start..start + count, |position| body(self.order[position]));
        }
    }
}
