//! The inputs of interval analysis: the intervals that come from a kernel's variant and from its
//! launch.

pub use granum_ir::Input;
use granum_ir::{
    Captured, Contents, Indices, Kernel, Query, ScalarType, ValueId, VariableId, Variant, ViewId,
};

use super::Interval;

/// A callback that returns a launch's range, extents, origins and captured scalars. The launch must
/// have at least one item.
pub type Facts<'a> = &'a dyn Fn(Input) -> i128;

/// The source of the intervals of all the kernel's inputs. If `facts` is `None`, the intervals hold
/// for any launch of the variant.
#[derive(Clone, Copy)]
pub(crate) struct Outside<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) variant: &'a Variant,
    pub(crate) facts: Option<Facts<'a>>,
}

impl Outside<'_> {
    /// Returns the interval of one component of the item's index.
    pub(super) fn index(self, component: usize) -> Interval {
        let known = self.facts.and_then(|facts| {
            Interval::new(facts(Input::First(component)), facts(Input::Last(component)))
        });
        let all = Interval::of(self.kernel.type_of(self.kernel.index[component]));
        let any = if self.variant.team.is_some() { self.sizes() } else { all };
        known.filter(|known| known.lies_in(all)).unwrap_or(any)
    }

    /// Calls `visit` with each captured scalar for which `is_wanted` is true, and with its
    /// interval. A `bool` is left unknown, so that a kernel is never compiled for only one setting
    /// of a flag.
    pub(super) fn scalars(
        self,
        is_wanted: impl Fn(ValueId) -> bool,
        mut visit: impl FnMut(ValueId, Interval),
    ) {
        for (position, captured) in self.kernel.captures_by_position() {
            if let Captured::Scalar(value) = captured
                && is_wanted(value)
            {
                visit(value, self.words(position..position + 1, self.kernel.type_of(value)));
            }
        }
    }

    /// Returns an interval that contains every scalar of an array.
    pub(super) fn array(self, variable: VariableId) -> Interval {
        let array = &self.kernel.variables[variable.0];
        let known = match &array.contents {
            Contents::Zeros => None,
            Contents::Table(words) => {
                Interval::around(words.iter().map(|word| array.ty.integer(*word)))
            }
            Contents::Captured => (self
                .kernel
                .captures_by_position()
                .find(|(_, captured)| *captured == Captured::Array(variable)))
            .map(|(first, _)| self.words(first..first + array.length, array.ty)),
        };
        known.unwrap_or(Interval::of(array.ty))
    }

    fn words(self, positions: std::ops::Range<usize>, ty: ScalarType) -> Interval {
        let known = self.facts.filter(|_| ty.is_integer()).and_then(|facts| {
            Interval::around(
                positions.map(|position| ty.integer(facts(Input::Scalar(position)) as u64)),
            )
        });
        known.unwrap_or(Interval::of(ty))
    }

    pub(super) fn extent(self, view: ViewId, dimension: usize) -> Interval {
        match (self.variant.shapes.get(view.0), self.facts) {
            (Some(Some((_, extents))), _) => Interval::point(extents[dimension] as i128),
            (_, Some(facts)) => Interval::point(facts(Input::Extent(view, dimension))),
            _ => self.sizes(),
        }
    }

    pub(super) fn origin(self, view: ViewId, dimension: usize) -> Interval {
        match self.facts {
            _ if !self.kernel.views[view.0].offset => Interval::point(0),
            Some(facts) => Interval::point(facts(Input::Origin(view, dimension))),
            None => Interval::of(ScalarType::I64),
        }
    }

    /// Returns the intervals of the first valid index and of the number of valid indices. `range`
    /// returns the interval of a value.
    pub(super) fn indices(
        self,
        indices: Indices,
        range: impl FnOnce(ValueId) -> Interval,
    ) -> (Interval, Interval) {
        match indices {
            Indices::View(view, dimension) => {
                (self.origin(view, dimension), self.extent(view, dimension))
            }
            Indices::Below(length) => (Interval::point(0), range(length)),
        }
    }

    pub(super) fn query(self, query: Query) -> Interval {
        let Some(team) = self.variant.team else { return Interval::of(ScalarType::U64) };
        let (low, high) = match query {
            Query::LeagueSize if self.facts.is_some() => {
                return Interval::point(self.index(0).high + 1);
            }
            Query::LeagueSize => return self.sizes(),
            Query::TeamRank => (0, i128::from(team.size) - 1),
            Query::TeamSize => (1, team.size.into()),
            Query::Lane => (0, i128::from(team.lanes) - 1),
            Query::Lanes => (1, team.lanes.into()),
            Query::Token | Query::Spacing | Query::Zero => return Interval::of(ScalarType::U64),
        };
        Interval { low, high }
    }

    /// Returns the interval of an unknown extent or an unknown number of items.
    fn sizes(self) -> Interval {
        Interval {
            low: 0,
            high: if self.variant.narrow { i32::MAX.into() } else { u64::MAX.into() },
        }
    }
}
