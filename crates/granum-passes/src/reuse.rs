//! Data reuse analysis: describes the elements that an item accesses as a function of the item's
//! index. The cost model uses it to run items that access the same elements together.
//!
//! One forward walk finds how each value depends on the item's index. Accesses to one View whose
//! indices differ only by constant offsets, as in a stencil, are merged into one [`Footprint`]. The
//! result is an estimate, and affects only the order in which items run.

use granum_ir::BinaryOperator::{Add, Remainder, Subtract};
use granum_ir::{
    Element, Expression, Kernel, MathFunction, Statement, ValueId, VariableId, ViewId,
};
use rustc_hash::FxHashMap;

use crate::{Definitions, unrolling};

/// The number of iterations that is assumed for a loop whose bounds are not constants.
const USUAL_ROUNDS: usize = 32;
/// The stencil radius that is assumed if the counter of such a loop is added to the item's index.
const USUAL_RADIUS: i128 = 2;

/// A set of accesses to one View, whose indices differ only by constant offsets from the item's
/// index.
#[derive(Clone, Debug, PartialEq)]
pub struct Footprint {
    /// The View.
    pub view: ViewId,
    /// For each dimension of the View, how the index depends on the item.
    pub axes: Vec<Axis>,
    /// An estimate of how many different footprints of this shape the enclosing loops visit.
    pub rounds: f64,
}

/// How one index of an access depends on the item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// The index is one component of the item's index, plus an offset from `low` to `high`.
    Shifted {
        /// The component.
        component: usize,
        /// The lowest offset.
        low: i128,
        /// The highest offset.
        high: i128,
    },
    /// The index is this constant.
    Fixed(i128),
    /// The index is computed in some other way.
    Other {
        /// A bit mask of the components of the item's index that this index depends on.
        components: u8,
        /// Whether the index changes from one iteration of a loop to the next.
        is_looped: bool,
    },
}

/// Returns the footprints of one item of a kernel.
pub fn footprints(kernel: &Kernel) -> Vec<Footprint> {
    let own = |(component, index): (usize, &ValueId)| {
        (
            *index,
            Dependence {
                components: 1 << component,
                shifted: Some(component),
                ..Dependence::default()
            },
        )
    };
    let mut walk = Walk {
        definitions: Definitions::of(&kernel.item),
        values: kernel.index.iter().enumerate().map(own).collect(),
        variables: FxHashMap::default(),
        footprints: Vec::new(),
        numbers: FxHashMap::default(),
    };
    walk.block(&kernel.item.body, 1.0);
    walk.footprints
}

/// How a value depends on the item.
#[derive(Clone, Copy, Default)]
struct Dependence {
    components: u8,
    is_looped: bool,
    /// The component of the item's index that the value equals up to a small offset, if any.
    shifted: Option<usize>,
    /// The lowest and the highest offset from that component or, if there is no component, the
    /// lowest and the highest value. An unknown term that is the same throughout the launch counts
    /// as zero.
    offsets: (i128, i128),
}

impl Dependence {
    /// Returns the dependence of a value that is computed from both values in an unknown way.
    fn mixed(self, other: Self) -> Self {
        Self {
            components: self.components | other.components,
            is_looped: self.is_looped || other.is_looped,
            ..Self::default()
        }
    }

    /// Returns the dependence of a choice between both values. A clamped or periodic index counts
    /// as near the item's index, since it is near for most items.
    fn either(self, other: Self) -> Self {
        match (self.shifted, other.shifted) {
            (Some(_), None) if other.components == 0 => self,
            (None, Some(_)) if self.components == 0 => other,
            (Some(one), Some(two)) if one == two => Self {
                offsets: (self.offsets.0.min(other.offsets.0), self.offsets.1.max(other.offsets.1)),
                ..self
            },
            _ => self.mixed(other),
        }
    }

    fn plus(self, other: Self) -> Self {
        if self.components != 0 && other.components != 0 {
            return self.mixed(other);
        }
        let offsets = (
            self.offsets.0.saturating_add(other.offsets.0),
            self.offsets.1.saturating_add(other.offsets.1),
        );
        Self { shifted: self.shifted.or(other.shifted), offsets, ..self.mixed(other) }
    }

    fn negated(self) -> Self {
        Self {
            shifted: None,
            offsets: (self.offsets.1.saturating_neg(), self.offsets.0.saturating_neg()),
            ..self
        }
    }
}

struct Walk {
    definitions: Definitions,
    values: FxHashMap<ValueId, Dependence>,
    variables: FxHashMap<VariableId, Dependence>,
    footprints: Vec<Footprint>,
    /// The position of each footprint, by its View and its axes without their offsets.
    numbers: FxHashMap<(ViewId, Vec<Axis>), usize>,
}

impl Walk {
    /// Analyses a block that runs about `rounds` times for each item.
    fn block(&mut self, block: &[Statement], rounds: f64) {
        for statement in block {
            statement.element().into_iter().for_each(|element| self.access(element, rounds));
            let mut inner_rounds = 1;
            match statement {
                Statement::Define(value, expression) => {
                    _ = self.values.insert(*value, self.dependence(expression, rounds > 1.0))
                }
                Statement::Assign(slot, value) => {
                    let assigned = self.of(*value);
                    self.variables
                        .entry(slot.variable)
                        .and_modify(|known| *known = known.either(assigned))
                        .or_insert(assigned);
                }
                Statement::For(head, _) => {
                    let known = unrolling::rounds(head, &self.definitions);
                    let [start, limit] = [head.start, head.limit].map(|value| self.of(value));
                    let low = start.offsets.0.min(limit.offsets.0);
                    let high = start.offsets.1.max(limit.offsets.1);
                    let radius = if known.is_some() { 0 } else { USUAL_RADIUS };
                    let offsets = (low.saturating_sub(radius), high.saturating_add(radius));
                    self.values.insert(
                        head.counter,
                        Dependence { is_looped: true, offsets, ..start.either(limit) },
                    );
                    inner_rounds = known.unwrap_or(USUAL_ROUNDS);
                }
                Statement::Loop(..) => inner_rounds = USUAL_ROUNDS,
                _ => {}
            }
            statement.blocks().for_each(|inner| self.block(inner, rounds * inner_rounds as f64));
        }
    }

    fn of(&self, value: ValueId) -> Dependence {
        let offset = self.definitions.integer(value).map(|number| i128::from(number as i64));
        let constant =
            offset.map(|offset| Dependence { offsets: (offset, offset), ..Dependence::default() });
        constant.or_else(|| self.values.get(&value).copied()).unwrap_or_default()
    }

    fn dependence(&self, expression: &Expression, in_loop: bool) -> Dependence {
        match *expression {
            Expression::Cast(source) => self.of(source),
            Expression::Binary(Add, left, right) | Expression::Exact(Add, left, right) => {
                self.of(left).plus(self.of(right))
            }
            Expression::Binary(Subtract, left, right)
            | Expression::Exact(Subtract, left, right) => {
                self.of(left).plus(self.of(right).negated())
            }
            Expression::Binary(Remainder, left, right)
                if self.definitions.integer(right).is_none() =>
            {
                self.of(left).either(self.of(right))
            }
            Expression::Select(_, then, otherwise) => self.of(then).either(self.of(otherwise)),
            Expression::Math(MathFunction::Min | MathFunction::Max, ref pair) => {
                self.of(pair[0]).either(self.of(pair[1]))
            }
            Expression::Variable(slot) if slot.dynamic.is_none() => Dependence {
                is_looped: in_loop,
                ..self.variables.get(&slot.variable).copied().unwrap_or_default()
            },
            ref other => {
                let mut mixed = Dependence::default();
                other.operands(&mut |operand| mixed = mixed.mixed(self.of(*operand)));
                mixed
            }
        }
    }

    fn access(&mut self, element: &Element, rounds: f64) {
        let axis = |index: &ValueId| match (self.definitions.integer(*index), self.of(*index)) {
            (Some(constant), _) => Axis::Fixed(constant),
            (_, Dependence { shifted: Some(component), offsets: (low, high), .. }) => {
                Axis::Shifted { component, low, high }
            }
            (_, Dependence { components, is_looped, .. }) => Axis::Other { components, is_looped },
        };
        let axes: Vec<_> = element.indices.iter().map(axis).collect();
        let is_looped = axes.iter().any(|axis| matches!(axis, Axis::Other { is_looped: true, .. }));
        let rounds = if is_looped { rounds } else { 1.0 };
        let unshifted = axes.iter().map(|axis| match *axis {
            Axis::Shifted { component, .. } => Axis::Shifted { component, low: 0, high: 0 },
            other => other,
        });
        let number =
            *self.numbers.entry((element.view, unshifted.collect())).or_insert_with(|| {
                self.footprints.push(Footprint { view: element.view, axes: axes.clone(), rounds });
                self.footprints.len() - 1
            });
        let known = &mut self.footprints[number];
        known.rounds = known.rounds.max(rounds);
        for pair in known.axes.iter_mut().zip(axes) {
            if let (
                Axis::Shifted { low, high, .. },
                Axis::Shifted { low: new_low, high: new_high, .. },
            ) = pair
            {
                *low = new_low.min(*low);
                *high = new_high.max(*high);
            }
        }
    }
}
