//! Estimates the compulsory memory traffic of a launch. Each element that is read counts once, and
//! each element that is written counts once, as if caches were perfect and every branch were taken.
//!
//! One walk over the kernel finds the *sources* that each index varies with: the item's index, a
//! team's threads, and loop counters. An access then touches at most one element for each
//! combination of its sources' values, and the total for a View is limited to the View's size.

use std::collections::{BTreeMap, BTreeSet};

use granum_ir::{
    BinaryOperator, Captured, Counted, Element, Expression, Function, Kernel, Query, Statement,
    ValueId, ViewId,
};
use space_core::backend::Launch;

/// The set of sources that a value varies with. It has one bit for each dimension of the item's
/// index, one for a team's threads, and one for each enclosing loop.
type Sources = u64;

const ITEMS: Sources = 0b11_1111;
const THREADS: Sources = 1 << 6;

/// The number of iterations that is assumed for a `while` loop, which suits a search or a short
/// list.
const WHILE_ROUNDS: f64 = 32.0;
/// The walk recurses into nested blocks. When fewer bytes of stack than this remain, it continues
/// on a new stack of sixteen times this size.
const STACK_RESERVE: usize = 64 << 10;

/// Returns the estimated number of bytes that `launch` reads and writes.
pub(super) fn estimate(kernel: &Kernel, launch: &Launch<'_>, group_size: usize) -> u64 {
    let items = &launch.plan.items;
    if items.count == 0 {
        return 0;
    }
    let threads = if launch.plan.variant.team.is_some() { group_size } else { 1 };
    let mut walk = Walk {
        kernel,
        launch,
        counts: items.extents.iter().chain([&threads]).map(|count| *count as f64).collect(),
        values: vec![Value::default(); kernel.values.len()],
        is_walked: vec![false; kernel.functions.len()],
        groups: BTreeMap::new(),
        share: None,
    };
    for (value, integer) in integers(kernel, launch) {
        walk.set(value, 0, Some(integer));
    }
    for (dimension, value) in kernel.index.iter().enumerate() {
        let (first, last) = items.ends(dimension);
        walk.set(*value, 1 << dimension, Some(first.midpoint(last)));
    }
    walk.function(&kernel.item);
    kernel.emit.iter().for_each(|emit| walk.function(emit));
    walk.bytes()
}

/// Returns the integer scalars that a launch captures, each with its value in the IR.
pub(super) fn integers(
    kernel: &Kernel,
    launch: &Launch<'_>,
) -> impl Iterator<Item = (ValueId, i128)> {
    let mut position = 0;
    kernel.captures.iter().filter_map(move |captured| match *captured {
        Captured::Scalar(value) => {
            let ty = kernel.type_of(value);
            position += 1;
            ty.is_integer().then(|| (value, ty.integer(launch.scalars[position - 1])))
        }
        Captured::Array(variable) => {
            position += kernel.variables[variable.0].length;
            None
        }
    })
}

/// What the walk knows about one value of the IR.
#[derive(Clone, Copy, Default)]
struct Value {
    sources: Sources,
    /// The value for the middle item, in the middle iteration of each loop, in a team of one
    /// thread.
    typical: Option<i128>,
    linear: Linear,
}

/// A value in the form `scale * root + offset`. A value that is constant throughout the launch has
/// no root.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Linear {
    root: Option<ValueId>,
    scale: i128,
    offset: i128,
}

/// A class of accesses whose indices differ only by whole multiples of their scales, as a stencil's
/// do. Such accesses touch mostly the same elements.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Pattern {
    view: ViewId,
    writes: bool,
    indices: Vec<Linear>,
}

/// The accesses of one pattern.
struct Group {
    /// For each index, the number of values that it takes in one access.
    counts: Vec<f64>,
    /// The number of distinct combinations of those values.
    combinations: f64,
    /// For each access, the shift of each index in multiples of its scale.
    shifts: BTreeSet<Vec<i128>>,
}

struct Walk<'a> {
    kernel: &'a Kernel,
    launch: &'a Launch<'a>,
    /// The number of values that each source takes. It is infinite for a loop whose bounds are
    /// loaded from memory.
    counts: Vec<f64>,
    values: Vec<Value>,
    is_walked: Vec<bool>,
    groups: BTreeMap<Pattern, Group>,
    /// Among the View dimensions that the item's index addresses directly, the largest fraction
    /// that the items cover.
    share: Option<f64>,
}

impl Walk<'_> {
    fn function(&mut self, function: &Function) {
        function.parameters.iter().for_each(|value| self.set(*value, self.everything(), None));
        self.block(&function.body);
    }

    fn block(&mut self, block: &[Statement]) {
        stacker::maybe_grow(STACK_RESERVE, 16 * STACK_RESERVE, || {
            block.iter().for_each(|statement| self.statement(statement));
        });
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Define(value, expression) => self.define(*value, expression),
            Statement::Store(element, _) => self.access(element, true),
            Statement::For(head, body) => self.counted(head, body),
            Statement::Loop(_, body) => {
                self.counts.push(WHILE_ROUNDS);
                self.block(body);
                self.counts.pop();
            }
            Statement::Call(function, ..) => {
                if !std::mem::replace(&mut self.is_walked[function.0], true) {
                    self.function(&self.kernel.functions[function.0]);
                }
            }
            other => {
                other.defined().for_each(|value| self.set(value, self.everything(), None));
                other.blocks().for_each(|block| self.block(block));
            }
        }
    }

    fn counted(&mut self, head: &Counted, body: &[Statement]) {
        let [start, limit, step] = [head.start, head.limit, head.step].map(|id| self.values[id.0]);
        let ends = start.typical.zip(limit.typical);
        let rounds = ends.zip(step.typical).map_or(f64::INFINITY, |((start, limit), step)| {
            let distance = (limit as f64 - start as f64) * if head.ascends() { 1.0 } else { -1.0 };
            ((distance + f64::from(head.is_inclusive())) / step.max(1) as f64).ceil().max(0.0)
        });
        // A loop that a team's threads share is counted in full, as if one thread ran it, so its
        // counter does not also vary with the threads.
        let sources = start.sources & !(step.sources & THREADS) | bit(self.counts.len());
        self.counts.push(rounds);
        self.set(head.counter, sources, ends.map(|(start, limit)| start.midpoint(limit)));
        if rounds > 0.0 {
            self.block(body);
        }
        self.counts.pop();
    }

    fn define(&mut self, value: ValueId, expression: &Expression) {
        let mut sources = 0;
        expression.operands(&mut |operand| sources |= self.values[operand.0].sources);
        let views = self.launch.views;
        match *expression {
            Expression::Constant(constant) => {
                self.set(value, 0, Some(constant.ty.integer(constant.word)));
            }
            Expression::Extent(view, dimension) => {
                self.set(value, 0, Some(views[view.0].extents()[dimension] as i128));
            }
            Expression::Origin(view, dimension) => {
                let origin = views[view.0].origins().get(dimension).copied().unwrap_or(0);
                self.set(value, 0, Some(origin as i128));
            }
            Expression::Query(Query::LeagueSize) => {
                self.set(value, 0, Some(self.launch.plan.items.count as i128));
            }
            Expression::Query(Query::TeamRank | Query::Lane) => self.set(value, THREADS, Some(0)),
            Expression::Query(Query::TeamSize | Query::Lanes) => self.set(value, THREADS, Some(1)),
            Expression::Query(Query::Token) => self.set(value, ITEMS | THREADS, None),
            Expression::Cast(from) if self.kernel.type_of(from).is_integer() => {
                self.values[value.0] = self.values[from.0];
            }
            Expression::Binary(operator, left, right)
            | Expression::Exact(operator, left, right) => {
                self.binary(value, operator, self.values[left.0], self.values[right.0]);
            }
            Expression::Load(ref element) => {
                self.access(element, false);
                self.set(value, sources, None);
            }
            Expression::Atomic(_, ref element, _) => {
                self.access(element, false);
                self.access(element, true);
                self.set(value, self.everything(), None);
            }
            Expression::Variable(_) => self.set(value, self.everything(), None),
            Expression::Select(condition, then, otherwise) => {
                let chosen = |holds| if holds != 0 { then } else { otherwise };
                let typical = self.values[condition.0].typical.map(chosen);
                self.set(value, sources, typical.and_then(|id| self.values[id.0].typical));
            }
            _ => self.set(value, sources, None),
        }
    }

    fn binary(&mut self, value: ValueId, operator: BinaryOperator, left: Value, right: Value) {
        let operands = left.typical.zip(right.typical);
        let typical = operands.and_then(|(left, right)| apply(operator, left, right));
        self.set(value, left.sources | right.sources, typical);
        if let Some(linear) = left.linear.combine(operator, right.linear) {
            self.values[value.0].linear = linear;
        }
    }

    fn set(&mut self, value: ValueId, sources: Sources, typical: Option<i128>) {
        let typical = typical.filter(|_| !self.kernel.type_of(value).is_float());
        let linear = match typical {
            Some(offset) if sources == 0 => Linear { root: None, scale: 0, offset },
            _ => Linear { root: Some(value), scale: 1, offset: 0 },
        };
        self.values[value.0] = Value { sources, typical, linear };
    }

    fn access(&mut self, element: &Element, writes: bool) {
        if self.launch.plan.variant.views[element.view.0].scratch.is_some() {
            return;
        }
        let indices: Vec<_> = element.indices.iter().map(|index| self.values[index.0]).collect();
        let counts: Vec<_> = indices.iter().map(|index| self.count(index.sources)).collect();
        let extents = self.launch.views[element.view.0].extents();
        for ((index, count), extent) in indices.iter().zip(&counts).zip(extents) {
            if index.linear.root.is_some_and(|root| self.kernel.index.contains(&root)) {
                let share = (count / *extent as f64).min(1.0);
                self.share = Some(self.share.map_or(share, |known| known.max(share)));
            }
        }
        let combinations = self.count(indices.iter().fold(0, |all, index| all | index.sources));
        let (indices, shifts) = indices.iter().map(|index| index.linear.split()).unzip();
        let pattern = Pattern { view: element.view, writes, indices };
        let group = Group { counts, combinations, shifts: BTreeSet::new() };
        self.groups.entry(pattern).or_insert(group).shifts.insert(shifts);
    }

    fn everything(&self) -> Sources {
        (0..self.counts.len()).fold(0, |all, source| all | bit(source))
    }

    fn count(&self, sources: Sources) -> f64 {
        let counts = self.counts.iter().enumerate();
        counts.filter(|(source, _)| sources & bit(*source) != 0).map(|(_, count)| count).product()
    }

    fn bytes(&self) -> u64 {
        let mut elements = BTreeMap::<_, f64>::new();
        for (Pattern { view, writes, .. }, group) in &self.groups {
            let touched = group.elements(self.launch.views[view.0].extents());
            // A launch over a fraction of a sparse matrix's rows is assumed to touch the same
            // fraction of its entries.
            let share = self.share.filter(|_| group.combinations.is_infinite()).unwrap_or(1.0);
            *elements.entry((view.0, writes)).or_default() += touched * share;
        }
        let bytes = elements.into_iter().map(|((view, _), elements)| {
            let length: usize = self.launch.views[view].extents().iter().product();
            (elements.round() as u64).min(length as u64) * self.kernel.views[view].size as u64
        });
        bytes.sum()
    }
}

/// Returns the bit of a source. Very deeply nested loops share the last bit.
fn bit(source: usize) -> Sources {
    1 << source.min(Sources::BITS as usize - 1)
}

/// Evaluates an operator in exact arithmetic. Returns `None` on overflow or division by zero.
fn apply(operator: BinaryOperator, left: i128, right: i128) -> Option<i128> {
    match operator {
        BinaryOperator::Add => left.checked_add(right),
        BinaryOperator::Subtract => left.checked_sub(right),
        BinaryOperator::Multiply => left.checked_mul(right),
        BinaryOperator::Divide => left.checked_div(right),
        BinaryOperator::Remainder => left.checked_rem(right),
        BinaryOperator::ShiftLeft => left.checked_mul(1 << (right & 63)),
        BinaryOperator::ShiftRight => Some(left >> (right & 63)),
        BinaryOperator::And => Some(left & right),
        BinaryOperator::Or => Some(left | right),
        BinaryOperator::Xor => Some(left ^ right),
        BinaryOperator::Equal => Some((left == right).into()),
        BinaryOperator::NotEqual => Some((left != right).into()),
        BinaryOperator::Less => Some((left < right).into()),
        BinaryOperator::LessOrEqual => Some((left <= right).into()),
        BinaryOperator::Greater => Some((left > right).into()),
        BinaryOperator::GreaterOrEqual => Some((left >= right).into()),
    }
}

impl Linear {
    /// Returns the result of an operator, if exactly one operand has a root and the result is
    /// linear in that root.
    fn combine(self, operator: BinaryOperator, other: Self) -> Option<Self> {
        let root = self.root.xor(other.root)?;
        let scale = match operator {
            BinaryOperator::Add | BinaryOperator::Subtract => {
                apply(operator, self.scale, other.scale)?
            }
            BinaryOperator::Multiply if self.root.is_some() => {
                self.scale.checked_mul(other.offset)?
            }
            BinaryOperator::Multiply => other.scale.checked_mul(self.offset)?,
            _ => return None,
        };
        Some(Self { root: Some(root), scale, offset: apply(operator, self.offset, other.offset)? })
    }

    /// Removes the whole multiples of the scale from the offset. Returns the remainder, and the
    /// number of multiples.
    fn split(self) -> (Self, i128) {
        let steps = self.offset.checked_div_euclid(self.scale).unwrap_or(0);
        let offset = self.offset.checked_rem_euclid(self.scale).unwrap_or(self.offset);
        (Self { offset, ..self }, steps)
    }
}

impl Group {
    /// Returns the number of elements that the accesses touch. This is the smaller of two bounds:
    /// the size of their bounding box, and the sum over the individual accesses.
    fn elements(&self, extents: &[usize]) -> f64 {
        let sides =
            self.counts.iter().zip(extents).enumerate().map(|(dimension, (count, extent))| {
                let shifts = self.shifts.iter().map(|shifts| shifts[dimension] as f64);
                let spread =
                    shifts.clone().fold(f64::MIN, f64::max) - shifts.fold(f64::MAX, f64::min);
                (count + spread).min(*extent as f64)
            });
        sides.product::<f64>().min(self.combinations * self.shifts.len() as f64)
    }
}
