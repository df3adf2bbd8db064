//! Bounds proofs: records what a kernel's optimised code assumes about its launches, and tests each
//! launch against those assumptions.
//!
//! 1. The kernel is reduced to a *slice* (as in program slicing): its checks and its index
//!    arithmetic, without floating-point arithmetic or memory accesses.
//! 2. [Interval analysis](crate::ranges) runs on the slice twice: once for any launch of the
//!    variant, and once with the range, extents and captured integers of the current launch.
//! 3. The claims that only the second run proves are the proof's *obligations*. A later launch may
//!    use the same code if the analysis proves them for that launch too.
//!
//! The code that is built under one proof is called a *version* of the variant.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};

use granum_ir::{Expression, Kernel, Statement, ValueId, Variant};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::ranges::{Claim, Facts, Input, Outside, Verdict, Verdicts, analyse};
use crate::{Definitions, dead_code, length, narrowing, order};

/// How many outcomes a proof caches. That is enough for a kernel that runs on every level of a
/// multigrid hierarchy.
const REMEMBERED: usize = 32;

/// The claims that the passes may rely on.
pub(crate) type Claims = FxHashSet<Claim>;

/// The conditions that a launch must satisfy for a version's optimised code to be correct.
#[derive(Debug)]
pub struct Proof {
    obligations: Option<Box<Obligations>>,
    /// The properties that do not depend on the launch that the code was built for.
    pub versions: Versions,
}

/// The properties that all versions of a variant share.
///
/// Only these may decide the order in which a reduction or a scan combines its values. Which
/// version runs depends on earlier launches, and a result must not.
#[derive(Clone, Copy, Debug)]
pub struct Versions {
    /// Whether all versions are the same code, because every claim is proved without the facts of a
    /// launch.
    pub are_alike: bool,
    /// The [`length`] of an item before interval analysis removes any check.
    pub length: usize,
    /// The dimensions of a multidimensional range, fastest first.
    pub order: [u8; 6],
}

#[derive(Debug)]
struct Obligations {
    slice: Slice,
    /// The claims that do not hold for every launch of the variant.
    claims: Vec<Claim>,
    /// Every input that the analysis of the slice may request from a launch.
    inputs: Vec<Input>,
    /// The most recent sets of input values, newest first, each with whether the claims held.
    outcomes: Mutex<VecDeque<(Vec<i128>, bool)>>,
}

#[derive(Debug)]
struct Slice {
    kernel: Kernel,
    variant: Variant,
    definitions: Definitions,
    used: FxHashSet<ValueId>,
}

impl Proof {
    /// Returns a proof that accepts every launch. It is for code that runs only in launches which
    /// have already been tested against other proofs.
    pub fn unconditional(versions: Versions) -> Self {
        Self { obligations: None, versions }
    }

    /// Whether the code is correct for the launch that `facts` describes, which must be of the same
    /// variant.
    #[inline]
    pub fn holds(&self, facts: Facts<'_>) -> bool {
        self.obligations.as_ref().is_none_or(|obligations| obligations.are_met(facts))
    }
}

impl Obligations {
    fn are_met(&self, facts: Facts<'_>) -> bool {
        let numbers = || self.inputs.iter().map(|input| facts(*input));
        let mut outcomes = self.outcomes.lock();
        if let Some((_, held)) =
            outcomes.iter().find(|(known, _)| numbers().eq(known.iter().copied()))
        {
            return *held;
        }
        let verdicts = self.slice.analyse(Some(facts));
        let held = self.claims.iter().all(|claim| verdicts[claim] != Verdict::Unproved);
        outcomes.truncate(REMEMBERED - 1);
        outcomes.push_front((numbers().collect(), held));
        held
    }
}

/// Returns the claims that hold for the launch that `facts` describes, or for every launch if
/// `facts` is `None`, and the proof against which later launches are tested. If `narrows` is true,
/// the claims include the values that fit in 32 bits.
pub(crate) fn prove(
    kernel: &Kernel,
    variant: &Variant,
    narrows: bool,
    facts: Option<Facts<'_>>,
) -> (Claims, Proof) {
    let candidates = if narrows { narrowing::candidates(kernel) } else { FxHashSet::default() };
    let slice = Slice::of(kernel, variant, &candidates);
    let is_wanted =
        |claim: &Claim| !matches!(claim, Claim::Fits(value) if !candidates.contains(value));
    let proved = |verdicts: &Verdicts| -> Claims {
        let proved = verdicts.iter().filter(|(_, verdict)| **verdict == Verdict::Proved);
        proved.map(|(claim, _)| *claim).filter(is_wanted).collect()
    };
    let general = slice.analyse(None);
    let mut claims = proved(&general);
    let are_alike = general.keys().filter(|claim| is_wanted(claim)).count() == claims.len();
    let unconditional = Proof {
        obligations: None,
        versions: Versions {
            are_alike,
            length: length(kernel),
            order: order::best(kernel, variant),
        },
    };
    let Some(facts) = facts else { return (claims, unconditional) };
    let conditional: Vec<_> =
        proved(&slice.analyse(Some(facts))).difference(&claims).copied().collect();
    if conditional.is_empty() {
        return (claims, unconditional);
    }
    claims.extend(&conditional);
    let obligations = Obligations {
        inputs: slice.inputs(facts),
        slice,
        claims: conditional,
        outcomes: Mutex::default(),
    };
    (claims, Proof { obligations: Some(Box::new(obligations)), ..unconditional })
}

impl Slice {
    fn of(kernel: &Kernel, variant: &Variant, candidates: &FxHashSet<ValueId>) -> Self {
        let mut slice = kernel.clone();
        let mut used = FxHashSet::default();
        for function in slice.all_functions_mut() {
            function.results.clear();
            strip(kernel, &mut function.body, candidates);
            dead_code::apply_keeping(function, |value| candidates.contains(&value));
            function.visit(&mut |statement| {
                statement.operands(&mut |operand| _ = used.insert(*operand))
            });
        }
        Self {
            definitions: Definitions::of_kernel(&slice),
            kernel: slice,
            variant: variant.clone(),
            used,
        }
    }

    fn analyse(&self, facts: Option<Facts<'_>>) -> Verdicts {
        let outside = Outside { kernel: &self.kernel, variant: &self.variant, facts };
        analyse(outside, &self.definitions, |value| self.used.contains(&value))
    }

    /// Lists the inputs that the analysis requests. It visits every statement whatever their values
    /// are, so the list is the same for every launch.
    fn inputs(&self, facts: Facts<'_>) -> Vec<Input> {
        let asked = RefCell::new(BTreeSet::new());
        self.analyse(Some(&|input| {
            asked.borrow_mut().insert(input);
            facts(input)
        }));
        asked.into_inner().into_iter().collect()
    }
}

/// Removes the statements that the analysis does not model. The analysis assumes that a value which
/// is left undefined may be anything.
fn strip(kernel: &Kernel, block: &mut Vec<Statement>, candidates: &FxHashSet<ValueId>) {
    block.retain_mut(|statement| {
        statement.blocks_mut().for_each(|inner| strip(kernel, inner, candidates));
        match statement {
            Statement::Define(value, expression) => {
                let is_known =
                    expression.is_pure() || matches!(expression, Expression::Variable(_));
                is_known && (!kernel.type_of(*value).is_float() || candidates.contains(value))
            }
            Statement::Call(_, arguments, _) => {
                arguments.clear();
                true
            }
            Statement::Store(..)
            | Statement::Print(..)
            | Statement::Barrier
            | Statement::Exchange(..) => false,
            _ => true,
        }
    });
}
