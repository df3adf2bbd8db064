//! The transformations among which a schedule chooses. They follow the passes that decide a kernel's
//! results and its checks, and change neither.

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
    /// The items that one thread runs together, if it runs several.
    pub coarsening: Option<Coarsening>,
    /// The rounds of an innermost loop that become one. Zero and one leave the loop as it is.
    pub unrolling: usize,
    /// The shape of a team, if the code is to be built for it.
    pub team: Option<Team>,
}

/// A small box of items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coarsening {
    /// The items along each dimension.
    pub items: [usize; 6],
    /// The dimension, if any, along which they lie the launch's [spacing](granum_ir::Query::Spacing) apart.
    /// Along the others they are neighbours.
    pub spread: Option<usize>,
}

/// The shape of a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Team {
    /// Its threads.
    pub size: usize,
    /// The lanes of each.
    pub lanes: usize,
    /// The most indices of a nested `parallel_for` that a thread runs together.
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
        // The single item then runs only at the edges, so it is left short.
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

    /// Computes and loads only once what several copies of a statement have in common.
    fn share(&mut self) -> Result<(), Error> {
        self.simplify()?;
        self.pass("reassociation", |_, function| polynomials::apply(function))?;
        self.simplify()
    }
}
