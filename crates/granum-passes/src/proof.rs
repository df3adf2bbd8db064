//! What a kernel's code assumes of its launches, and the test of each launch against that.
//!
//! The code is built on what range analysis proves for the numbers of one launch. A launch with
//! other numbers may use it if the same analysis proves the same for those. That analysis runs over
//! the kernel's *slice*: its checks and its index arithmetic, without floats or memory.

use std::cell::RefCell;
use std::collections::{BTreeSet, VecDeque};

use granum_ir::{Expression, Kernel, Statement, ValueId, Variant};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::ranges::{Claim, Facts, Input, Outside, Verdict, Verdicts, analyse};
use crate::{Definitions, dead_code, length, narrowing, order};

/// So many outcomes are remembered, which serves a kernel that runs on every level of a hierarchy of grids.
const REMEMBERED: usize = 32;

/// The claims that the passes may rely on.
pub(crate) type Claims = FxHashSet<Claim>;

/// What must be true of a launch for optimised code to be right.
#[derive(Debug)]
pub struct Proof {
    obligations: Option<Box<Obligations>>,
    /// What does not depend on the launch that the code was built for.
    pub versions: Versions,
}

/// What all the versions of a variant have in common. Only this may decide the order of a reduction
/// or a scan, which must not depend on the launches that came before.
#[derive(Clone, Copy, Debug)]
pub struct Versions {
    /// Whether they are all the same code, because the numbers of a launch have nothing to prove.
    pub are_alike: bool,
    /// The [`length`] of an item before anything is proved.
    pub length: usize,
    /// The dimensions of a box, fastest first.
    pub order: [u8; 6],
}

#[derive(Debug)]
struct Obligations {
    slice: Slice,
    /// The claims that do not hold for every launch of the variant.
    claims: Vec<Claim>,
    /// All that the analysis of the slice may ask of a launch.
    inputs: Vec<Input>,
    /// The latest values of the inputs, each with whether the claims held.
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
    /// That of code which is run only for launches whose proofs are known to hold.
    pub fn unconditional(versions: Versions) -> Self {
        Self { obligations: None, versions }
    }

    /// Whether the code is right for a launch of its variant that has these numbers.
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

/// The claims that hold for a launch with these facts, or without them for every launch.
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

    /// The analysis goes through every statement whatever the numbers are, so it always asks for the same.
    fn inputs(&self, facts: Facts<'_>) -> Vec<Input> {
        let asked = RefCell::new(BTreeSet::new());
        self.analyse(Some(&|input| {
            asked.borrow_mut().insert(input);
            facts(input)
        }));
        asked.into_inner().into_iter().collect()
    }
}

/// Takes out what the analysis knows nothing about. The values that this leaves undefined may be anything.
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
