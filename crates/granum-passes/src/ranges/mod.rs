//! Interval analysis (value range analysis): finds an interval for every integer by abstract
//! interpretation. It proves which checks cannot fail, and which arithmetic fits in 32 bits.
//!
//! The analysis covers all the items of a launch at once.
//!
//! 1. The item's index, the extents and the captured integers get their intervals from one launch,
//!    or from the variant alone ([`facts`]).
//! 2. A forward walk evaluates each expression on intervals ([`values`], [`interval`]). Checks and
//!    branch conditions refine the intervals of the values that they test, and add bounds on sums
//!    and differences ([`relations`]).
//! 3. The intervals of variables are joined where control flow merges, and widened at loop heads
//!    ([`flow`]). The walk is repeated until nothing widens.

mod facts;
mod flow;
mod interval;
mod relations;
mod values;

use granum_ir::{
    BinaryOperator, Contents, Expression, Function, Label, Reduction, ScalarType, Statement,
    ValueId, VariableId,
};
use rustc_hash::FxHashMap;

pub(crate) use self::facts::Outside;
pub use self::facts::{Facts, Input};
use self::flow::Enclosing;
pub(crate) use self::interval::Interval;
use self::relations::Pair;
use self::values::DEPTH;
use crate::Definitions;

/// After this many passes over a function, the analysis stops widening and assumes nothing about
/// the variables that loops assign to.
const MOST_PASSES: usize = 8;

/// A statement about a value that the analysis tries to prove.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Claim {
    /// The condition is true at every check that tests it.
    Holds(ValueId),
    /// The value can be computed in an `i32`. For a loop counter, so can the loop's bounds and
    /// step.
    Fits(ValueId),
}

/// The result of the analysis for one claim, ordered from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Proved,
    /// The claim is unproved only at statements that no item reaches.
    Unreached,
    Unproved,
}

pub(crate) type Verdicts = FxHashMap<Claim, Verdict>;

/// Analyses each function of a kernel. A value that has no definition may be anything. Only the
/// captured scalars for which `is_used` is true are requested from the launch.
pub(crate) fn analyse(
    outside: Outside<'_>,
    definitions: &Definitions,
    is_used: impl Fn(ValueId) -> bool,
) -> Verdicts {
    let kernel = outside.kernel;
    let mut verdicts = Verdicts::default();
    let mut add = |outside, functions: &mut dyn Iterator<Item = &Function>| {
        let mut analysis = Analysis::new(outside, definitions, &is_used);
        // A captured condition may be checked in several functions.
        for (claim, verdict) in functions.flat_map(|function| analysis.function(function)) {
            keep_worst(&mut verdicts, claim, verdict);
        }
    };
    add(outside, &mut [&kernel.item].into_iter().chain(&kernel.emit).chain(&kernel.functions));
    // A reducer also runs in a launch without items, which is not tested against any proof. The
    // reducer is therefore analysed without the facts of the launch.
    if let Some(Reduction { identity, join, finish, .. }) = &kernel.reduction {
        let reducer = [identity, join, finish];
        let is_call = |statement: &Statement| matches!(statement, Statement::Call(..));
        let calls = reducer.iter().any(|function| function.any(&is_call));
        let callees = kernel.functions.iter().filter(|_| calls);
        add(Outside { facts: None, ..outside }, &mut reducer.into_iter().chain(callees));
    }
    verdicts
}

fn keep_worst(verdicts: &mut Verdicts, claim: Claim, verdict: Verdict) {
    let worst = verdicts.entry(claim).or_insert(verdict);
    *worst = verdict.max(*worst);
}

struct Analysis<'a> {
    outside: Outside<'a>,
    definitions: &'a Definitions,
    /// The interval of each value at the current statement.
    values: Vec<Interval>,
    /// The interval of each tracked variable, and a value that the variable is known to equal, if
    /// any.
    variables: Vec<(Interval, Option<ValueId>)>,
    arrays: FxHashMap<VariableId, Interval>,
    relations: FxHashMap<Pair, Interval>,
    /// The undo log, from which changes are reverted when the current block ends.
    log: Vec<Change>,
    enclosing: Vec<Enclosing>,
    /// For each loop that has needed widening, the widened state at the start of an iteration.
    loop_heads: FxHashMap<Label, Vec<Interval>>,
    verdicts: Verdicts,
    /// The current depth of recursion into the terms of a condition.
    nesting: usize,
    /// Whether an item may reach the current statement.
    is_reached: bool,
    /// Whether this pass has widened nothing.
    is_stable: bool,
    /// Whether `MOST_PASSES` has been reached, so that loops forget their variables.
    gives_up: bool,
}

/// An entry of the undo log, with the state before the change.
enum Change {
    Value(ValueId, Interval),
    Relation(Pair, Option<Interval>),
    Variable(VariableId, (Interval, Option<ValueId>)),
}

impl<'a> Analysis<'a> {
    fn new(
        outside: Outside<'a>,
        definitions: &'a Definitions,
        is_used: impl Fn(ValueId) -> bool,
    ) -> Self {
        let kernel = outside.kernel;
        let mut analysis = Self {
            outside,
            definitions,
            values: kernel.values.iter().map(|value| Interval::of(value.ty)).collect(),
            variables: vec![(Interval::point(0), None); kernel.variables.len()],
            arrays: FxHashMap::default(),
            relations: FxHashMap::default(),
            log: Vec::new(),
            enclosing: Vec::new(),
            loop_heads: FxHashMap::default(),
            verdicts: Verdicts::default(),
            nesting: 0,
            is_reached: true,
            is_stable: true,
            gives_up: false,
        };
        for (component, index) in kernel.index.iter().enumerate() {
            analysis.values[index.0] = outside.index(component);
        }
        outside.scalars(is_used, |value, interval| analysis.values[value.0] = interval);
        analysis
    }

    /// Analyses a function repeatedly, until the state at each loop head covers every iteration.
    fn function(&mut self, function: &Function) -> Verdicts {
        for pass in 0.. {
            self.verdicts.clear();
            self.is_reached = true;
            self.is_stable = true;
            self.gives_up = pass >= MOST_PASSES;
            self.block(&function.body);
            self.restore(0);
            if self.is_stable {
                break;
            }
        }
        std::mem::take(&mut self.verdicts)
    }

    fn define(&mut self, value: ValueId, expression: &Expression) {
        let ty = self.type_of(value);
        let depth = if matches!(expression, Expression::Select(..)) { DEPTH } else { 1 };
        let exact = self.unwrapped(expression, ty, depth);
        self.values[value.0] = exact.map_or(Interval::of(ty), |exact| exact.wrapped(ty));
        let result_fits = exact
            .is_some_and(|exact| exact.lies_in(Interval::SMALL) && exact.lies_in(Interval::of(ty)));
        let mut operands_fit = true;
        expression.operands(&mut |operand| {
            operands_fit &= !self.type_of(*operand).is_float()
                && self.range(*operand, 1).lies_in(Interval::SMALL);
        });
        let fits = match *expression {
            Expression::Variable(slot) => {
                if self.is_tracked(slot.variable) {
                    self.set(slot.variable, self.values[value.0], Some(value));
                }
                result_fits
            }
            Expression::Select(..) => result_fits,
            Expression::Cast(_) => operands_fit,
            // A 32-bit shift masks its count to five bits, so a larger count would change the
            // result.
            Expression::Binary(operator, _, count) if BinaryOperator::is_shift(operator) => {
                operands_fit
                    && result_fits
                    && self.range(count, 1).lies_in(Interval { low: 0, high: 31 })
            }
            _ => operands_fit && result_fits,
        };
        self.record(Claim::Fits(value), fits);
    }

    fn record(&mut self, claim: Claim, is_proved: bool) {
        let verdict = match (is_proved, self.is_reached) {
            (true, _) => Verdict::Proved,
            (false, false) => Verdict::Unreached,
            (false, true) => Verdict::Unproved,
        };
        keep_worst(&mut self.verdicts, claim, verdict);
    }

    fn type_of(&self, value: ValueId) -> ScalarType {
        self.outside.kernel.type_of(value)
    }

    /// Whether the analysis follows the assignments to a variable.
    fn is_tracked(&self, variable: VariableId) -> bool {
        let variable = &self.outside.kernel.variables[variable.0];
        variable.length == 1 && variable.contents == Contents::Zeros && !variable.ty.is_float()
    }

    /// Returns the interval of a tracked variable at the current statement.
    fn content(&self, variable: VariableId) -> Interval {
        let (interval, equal) = self.variables[variable.0];
        equal.and_then(|value| interval.meet(self.values[value.0])).unwrap_or(interval)
    }

    /// Returns an interval that contains every scalar of an array.
    fn array(&mut self, variable: VariableId) -> Interval {
        *self.arrays.entry(variable).or_insert_with(|| self.outside.array(variable))
    }

    fn set(&mut self, variable: VariableId, interval: Interval, equal: Option<ValueId>) {
        let before = std::mem::replace(&mut self.variables[variable.0], (interval, equal));
        self.log.push(Change::Variable(variable, before));
    }

    fn refine(&mut self, value: ValueId, interval: Interval) {
        let before = std::mem::replace(&mut self.values[value.0], interval);
        self.log.push(Change::Value(value, before));
    }

    fn mark(&self) -> usize {
        self.log.len()
    }

    fn restore(&mut self, mark: usize) {
        for change in self.log.drain(mark..).rev() {
            match change {
                Change::Value(value, before) => self.values[value.0] = before,
                Change::Relation(pair, Some(before)) => _ = self.relations.insert(pair, before),
                Change::Relation(pair, None) => _ = self.relations.remove(&pair),
                Change::Variable(variable, before) => self.variables[variable.0] = before,
            }
        }
    }
}
