//! The transformations that carry out a *schedule*, which is one choice of a kernel's tuning
//! parameters. They run after the passes that decide the kernel's results and its checks, and
//! change neither.
//!
//! In order, they are [specialisation](known), [unroll-and-jam in teams](teams), [thread
//! coarsening](coarsening), [partial unrolling](rounds), [reassociation](polynomials) and [dead
//! store elimination](overwritten). The printer uses [`wide`] to vectorise loads and stores.

pub(crate) mod coarsening;
mod jamming;
pub(crate) mod known;
pub(crate) mod overwritten;
pub(crate) mod polynomials;
pub(crate) mod rounds;
pub(crate) mod teams;
pub(crate) mod wide;

use std::mem::replace;

use self::known::Known;
use crate::{Error, Pipeline, Target};

/// What a schedule does to the IR. The default does nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Transformations {
    /// The items that one thread runs together, or `None` for one item at a time.
    pub coarsening: Option<Coarsening>,
    /// The factor by which innermost loops are unrolled. Zero and one leave the loops unchanged.
    pub unrolling: usize,
    /// The shape of a team, if the kernel is to be specialised for one shape.
    pub team: Option<Team>,
}

/// The small multidimensional range of items that one thread runs under thread coarsening.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coarsening {
    /// The number of items along each dimension.
    pub items: [usize; 6],
    /// The dimension, if any, along which a thread's items are the launch's
    /// [spacing](granum_ir::Query::Spacing) apart. Along the other dimensions they are adjacent.
    pub spread: Option<usize>,
}

/// The shape of a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    /// The number of threads in the team.
    pub size: usize,
    /// The number of lanes in each thread.
    pub lanes: usize,
    /// The maximum number of indices of a nested `parallel_for` that a thread runs together.
    pub coarsening: usize,
}

impl Pipeline<'_> {
    pub(crate) fn transform(
        &mut self,
        target: Target,
        transformations: &Transformations,
        known: &Known,
    ) -> Result<(), Error> {
        if *transformations == Transformations::default() && known.is_empty() {
            return Ok(());
        }
        let variant = self.variant;
        self.pass("specialisation", |kernel, function| known::apply(kernel, function, known))?;
        self.simplify()?;
        if let Some(team) = transformations.team {
            let coarsening = if teams::can_jam(self.kernel) { team.coarsening } else { 1 };
            self.pass("team jamming", |kernel, function| {
                teams::apply(kernel, function, variant, Team { coarsening, ..team })
            })?;
            self.simplify()?;
        }
        if target == Target::Gpu && !known.is_empty() {
            self.unroll()?;
            self.schedule_checks()?;
        }
        // With coarsening, the single-item function runs only at the edges of the range. It is set
        // aside here, so that it stays short.
        let single = transformations.coarsening.map(|_| self.kernel.item.clone());
        if let Some(coarsening) = &transformations.coarsening {
            self.kernel.item = coarsening::apply(self.kernel, variant, coarsening);
            (self.after_pass)("coarsening", self.kernel)?;
            self.share()?;
        }
        if transformations.unrolling > 1 {
            self.pass("partial unrolling", |kernel, function| {
                rounds::apply(kernel, function, variant, transformations.unrolling)
            })?;
        }
        self.share()?;
        self.pass("dead assignment elimination", |_, function| overwritten::apply(function))?;
        self.kernel.coarsened = single.map(|single| replace(&mut self.kernel.item, single));
        Ok(())
    }

    /// Removes the computations and loads that several copies of a statement have in common.
    fn share(&mut self) -> Result<(), Error> {
        self.simplify()?;
        self.pass("reassociation", |_, function| polynomials::apply(function))?;
        self.simplify()
    }
}
