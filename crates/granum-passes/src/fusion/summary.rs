//! Dependence analysis for kernel fusion: reads from a kernel's optimised IR the facts that decide
//! whether it may be fused with the launches before and after it.

use std::ops::RangeInclusive;

use granum_ir::BinaryOperator::{Add, Subtract};
use granum_ir::{Element, Expression, Kernel, Query, Statement, ValueId};

use crate::{Definitions, local_bytes};

/// The facts about one launch of an optimised kernel.
#[derive(Clone, Debug)]
pub struct Summary {
    /// Whether the kernel has a form that can be fused. It is not a scan, has no collectives or
    /// queries about its thread or team, does not print, and calls no function that is not inlined.
    pub is_plain: bool,
    /// Whether an item may end with a fault.
    pub can_fail: bool,
    /// The number of statements in an item.
    pub statements: usize,
    /// The size of an item's local arrays, in bytes.
    pub local_bytes: usize,
    /// For each View, which elements the items access.
    pub reaches: Vec<Reach>,
}

/// The access pattern of one launch in one View: how the accessed indices relate to the item's
/// index.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    /// For each dimension of the View, the shifted component of the item's index that every access
    /// uses there, or `None` if the accesses use anything else. There is no list if the View is
    /// never accessed.
    indices: Option<Vec<Option<Shifted>>>,
    /// The components of the item's index that take more than one value.
    varying: Vec<usize>,
}

/// A component of the item's index plus a constant, in exact arithmetic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Shifted {
    component: usize,
    shift: i128,
}

impl Summary {
    /// Summarises a launch of `kernel`. `items` has the range of the item's index in each
    /// dimension.
    pub fn of(kernel: &Kernel, items: &[RangeInclusive<i128>]) -> Self {
        let varying = (0..items.len())
            .filter(|component| items[*component].start() < items[*component].end());
        let untouched = Reach { indices: None, varying: varying.collect() };
        let mut summary = Self {
            is_plain: kernel.emit.is_none()
                && kernel.functions.is_empty()
                && !kernel.any(&is_joint),
            can_fail: kernel.any(&Statement::can_fault),
            statements: 0,
            local_bytes: local_bytes(kernel),
            reaches: vec![untouched; kernel.views.len()],
        };
        let indexing = Indexing { kernel, items, definitions: Definitions::of(&kernel.item) };
        kernel.item.visit(&mut |statement| {
            summary.statements += 1;
            if let Some(element) = statement.element() {
                summary.reaches[element.view.0].add(element, &indexing);
            }
        });
        summary
    }
}

impl Reach {
    /// Whether two kernels over the same items can access a common element of one View only in the
    /// same item. `self` and `other` are their access patterns in that View.
    ///
    /// This is so if every varying component of the item's index appears, with the same shift, in a
    /// dimension on which all the accesses of both kernels agree.
    pub fn meets_only_own_item(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.indices, &other.indices) else { return true };
        let agreed = || ours.iter().zip(theirs).filter(|(our, their)| our == their);
        self.varying.iter().all(|component| {
            agreed().any(|(index, _)| index.is_some_and(|index| index.component == *component))
        })
    }

    fn add(&mut self, element: &Element, indexing: &Indexing<'_>) {
        let indices = element.indices.iter().map(|index| indexing.shifted(*index));
        match &mut self.indices {
            None => self.indices = Some(indices.collect()),
            Some(common) => {
                for (common, index) in common.iter_mut().zip(indices) {
                    *common = common.filter(|common| Some(*common) == index);
                }
            }
        }
    }
}

/// Relates integers to the item's index.
struct Indexing<'a> {
    kernel: &'a Kernel,
    items: &'a [RangeInclusive<i128>],
    definitions: Definitions,
}

impl Indexing<'_> {
    /// Expresses a value as a component of the item's index plus a constant. Returns `None` if it
    /// has another form, or if a cast or a sum on the way may wrap.
    fn shifted(&self, value: ValueId) -> Option<Shifted> {
        if let Some(component) = self.kernel.index.iter().position(|index| *index == value) {
            return Some(Shifted { component, shift: 0 });
        }
        let constant = |value| self.definitions.integer(value);
        let (source, added) = match *self.definitions.get(value)? {
            Expression::Cast(source) => (source, 0),
            Expression::Binary(Add, left, right) | Expression::Exact(Add, left, right) => {
                match constant(left) {
                    Some(added) => (right, added),
                    None => (left, constant(right)?),
                }
            }
            Expression::Binary(Subtract, left, right)
            | Expression::Exact(Subtract, left, right) => (left, -constant(right)?),
            _ => return None,
        };
        let ty = Some(self.kernel.type_of(value)).filter(|ty| ty.is_integer())?;
        let Shifted { component, shift } = self.shifted(source)?;
        let shift = shift + added;
        let (lowest, highest) = ty.limits();
        let items = &self.items[component];
        (lowest <= items.start() + shift && items.end() + shift <= highest)
            .then_some(Shifted { component, shift })
    }
}

/// Whether a statement involves more than its own item and memory: other threads, the shape of the
/// launch, or printed output.
fn is_joint(statement: &Statement) -> bool {
    match statement {
        Statement::Define(_, Expression::Query(Query::Zero)) => false,
        Statement::Define(_, expression) => {
            matches!(
                expression,
                Expression::Query(_) | Expression::Shuffle(..) | Expression::Peers(_)
            )
        }
        Statement::Print(..) | Statement::Guarded(_) => true,
        other => other.is_collective(),
    }
}
