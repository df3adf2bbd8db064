//! The scalars and Views that a fused kernel captures. Views that are identical in several parts
//! are merged into one.

use granum_ir::{Aliasing, Mode, Variant, ViewFacts, ViewId, ViewParameter};
use space_core::backend::{Launch, ViewArgument};

use super::candidate::Candidate;
use crate::Driver;

#[derive(Clone, Default)]
pub(super) struct Captures<'a> {
    scalars: Vec<u64>,
    views: Vec<Member<'a>>,
    /// For each part, the fused kernel's View that corresponds to each of the part's Views.
    pub(super) places: Vec<Vec<ViewId>>,
}

/// One View, with its descriptions in the launch, in the kernel and in the variant.
#[derive(Clone)]
pub(super) struct Member<'a> {
    pub(super) argument: ViewArgument<'a>,
    parameter: ViewParameter,
    facts: ViewFacts,
}

impl<'a> Captures<'a> {
    /// Returns these captures extended by those of `part`. Returns `None` if the parts use one View
    /// in ways that no single access mode allows.
    pub(super) fn with<D: Driver>(&self, part: &Candidate<'a, D>) -> Option<Self> {
        let mut captures = self.clone();
        captures.scalars.extend(part.launch.scalars);
        let places = Member::all(part).map(|member| captures.add(member)).collect::<Option<_>>()?;
        captures.places.push(places);
        if let Some(result) = part.result() {
            // The kernel finally writes its result there, so an overlapping View must not be
            // treated as `__restrict__` or as read-only.
            for view in &mut captures.views {
                if view.argument.overlaps_bytes(result.clone()) {
                    view.facts.aliasing = view.facts.aliasing.max(Aliasing::Pointwise);
                }
            }
        }
        Some(captures)
    }

    fn add(&mut self, member: Member<'a>) -> Option<ViewId> {
        let Some(place) = self.views.iter().position(|view| view.is_identical_to(&member)) else {
            self.views.push(member);
            return Some(ViewId(self.views.len() - 1));
        };
        self.views[place] = self.views[place].merged(member)?;
        Some(ViewId(place))
    }

    pub(super) fn parameters(&self) -> Vec<ViewParameter> {
        self.views.iter().map(|view| view.parameter.clone()).collect()
    }

    /// Returns the variant of the fused kernel whose last part is `last`.
    pub(super) fn variant<D: Driver>(&self, last: &Candidate<'_, D>) -> Variant {
        Variant {
            traversal: last.traversal(),
            views: self.views.iter().map(|view| view.facts).collect(),
            ..last.optimised.variant.clone()
        }
    }

    /// Calls `action` with the launch of the fused kernel whose last part is `last`.
    pub(super) fn with_launch<D: Driver, R>(
        &self,
        last: &Candidate<'_, D>,
        action: impl FnOnce(&Launch<'_>) -> R,
    ) -> R {
        let mut plan = last.launch.plan.clone();
        plan.variant = self.variant(last);
        let views: Vec<_> = self.views.iter().map(|view| view.argument).collect();
        action(&last.launch.fused(&plan, &self.scalars, &views))
    }
}

impl<'a> Member<'a> {
    /// Returns the Views of a part, in order.
    pub(super) fn all<D: Driver>(part: &Candidate<'a, D>) -> impl Iterator<Item = Self> {
        part.launch.views.iter().enumerate().map(|(position, argument)| Self {
            argument: *argument,
            parameter: part.optimised.kernel.views[position].clone(),
            facts: part.optimised.variant.views[position],
        })
    }

    /// Returns whether the two Views are interchangeable, so that code for one behaves the same,
    /// and reports the same errors, with the other.
    pub(super) fn is_identical_to(&self, other: &Member<'_>) -> bool {
        let element = |view: &ViewParameter| (view.scalar, view.size, view.alignment);
        self.argument.is_identical_to(&other.argument)
            && self.argument.label() == other.argument.label()
            && element(&self.parameter) == element(&other.parameter)
    }

    /// Merges this View with an identical one. Returns `None` if no access mode covers both uses.
    fn merged(&self, other: Self) -> Option<Self> {
        let mode = match (self.parameter.mode, other.parameter.mode) {
            (one, two) if one == two => one,
            (Mode::Read, Mode::Own) | (Mode::Own, Mode::Read) => Mode::Own,
            (Mode::Read | Mode::Own, Mode::Shared) | (Mode::Shared, Mode::Read | Mode::Own) => {
                Mode::Shared
            }
            _ => return None,
        };
        let only_at_item = self.parameter.only_at_item && other.parameter.only_at_item;
        Some(Self {
            argument: self.argument,
            parameter: ViewParameter { mode, only_at_item, ..self.parameter },
            facts: ViewFacts {
                covered: self.facts.covered && other.facts.covered,
                aliasing: self.facts.aliasing.max(other.facts.aliasing),
                ..self.facts
            },
        })
    }
}
