//! The scalars and Views of a fused kernel. Identical Views of its parts become one.

use granum_ir::{Aliasing, Mode, Variant, ViewFacts, ViewId, ViewParameter};
use space_core::backend::{Launch, ViewArgument};

use super::candidate::Candidate;
use crate::Driver;

#[derive(Clone, Default)]
pub(super) struct Captures<'a> {
    scalars: Vec<u64>,
    views: Vec<Member<'a>>,
    /// For each part, what each of its Views has become.
    pub(super) places: Vec<Vec<ViewId>>,
}

/// A View, as the launch, the kernel and the variant each describe it.
#[derive(Clone)]
pub(super) struct Member<'a> {
    pub(super) argument: ViewArgument<'a>,
    parameter: ViewParameter,
    facts: ViewFacts,
}

impl<'a> Captures<'a> {
    /// These and those of one more part, unless no mode allows all that is done with some View.
    pub(super) fn with<D: Driver>(&self, part: &Candidate<'a, D>) -> Option<Self> {
        let mut captures = self.clone();
        captures.scalars.extend(part.launch.scalars);
        let places = Member::all(part).map(|member| captures.add(member)).collect::<Option<_>>()?;
        captures.places.push(places);
        if let Some(result) = part.result() {
            // The kernel writes there at its end, so these are neither restricted nor read-only.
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

    /// The variant of the fused kernel that ends with this part.
    pub(super) fn variant<D: Driver>(&self, last: &Candidate<'_, D>) -> Variant {
        Variant {
            traversal: last.traversal(),
            views: self.views.iter().map(|view| view.facts).collect(),
            ..last.optimised.variant.clone()
        }
    }

    /// Calls `action` with the launch of the fused kernel that ends with this part.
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
    /// The Views of a part, in order.
    pub(super) fn all<D: Driver>(part: &Candidate<'a, D>) -> impl Iterator<Item = Self> {
        part.launch.views.iter().enumerate().map(|(position, argument)| Self {
            argument: *argument,
            parameter: part.optimised.kernel.views[position].clone(),
            facts: part.optimised.variant.views[position],
        })
    }

    /// Whether code for one of them runs, and fails, in the same way with the other.
    pub(super) fn is_identical_to(&self, other: &Member<'_>) -> bool {
        let element = |view: &ViewParameter| (view.scalar, view.size, view.alignment);
        self.argument.is_identical_to(&other.argument)
            && self.argument.label() == other.argument.label()
            && element(&self.parameter) == element(&other.parameter)
    }

    /// The one View that stands for this and an identical one.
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
