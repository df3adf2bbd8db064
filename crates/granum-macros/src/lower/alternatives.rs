//! Splits a `match` arm that has both a guard and an or-pattern into one arm for each alternative.
//!
//! Rust evaluates the guard again for each alternative that matches, with the bindings of that
//! alternative. A traced or-pattern finds only the first alternative that matches.

use std::mem::take;

use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Arm, Error, Pat, PatIdent, PatOr, Result};

use crate::flow::may_assign;
use crate::syntax::is_capitalized;

/// The maximum number of arms that one arm is split into. Each new arm has a copy of the body.
const MOST_ARMS: usize = 64;

pub(super) fn split_guarded(arms: &mut Vec<Arm>) -> Result<()> {
    for mut arm in take(arms) {
        let Pat::Guard(guarded) = &arm.pat else {
            arms.push(arm);
            continue;
        };
        let has_effects = may_assign(&guarded.guard);
        let patterns = expand(&guarded.pat, has_effects).or_else(|| expand(&guarded.pat, false));
        let patterns = patterns.ok_or_else(|| {
            let message = format!(
                "in a kernel, a pattern before a guard has at most {MOST_ARMS} alternatives that bind names"
            );
            Error::new_spanned(&guarded.pat, message)
        })?;
        let (last, others) = patterns.split_last().expect("a pattern has an alternative");
        for pattern in others {
            let mut copy = arm.clone();
            copy.comma.get_or_insert_default();
            set_pattern(&mut copy, pattern);
            arms.push(copy);
        }
        set_pattern(&mut arm, last);
        arms.push(arm);
    }
    Ok(())
}

fn set_pattern(arm: &mut Arm, pattern: &Pat) {
    let Pat::Guard(guarded) = &mut arm.pat else { unreachable!("it has a guard") };
    *guarded.pat = pattern.clone();
}

/// Returns the patterns that Rust tries in turn, or `None` if there are more than [`MOST_ARMS`].
/// `has_effects` says whether the guard may have side effects.
fn expand(pattern: &Pat, has_effects: bool) -> Option<Vec<Pat>> {
    let mut finished = Vec::new();
    let mut open = vec![pattern.clone()];
    while let Some(pattern) = open.pop() {
        let pick = |case| {
            let mut picked = pattern.clone();
            let mut walk = Pick { case, has_effects, cases: None };
            walk.visit_pat_mut(&mut picked);
            (picked, walk.cases)
        };
        match pick(0) {
            (whole, None) => finished.push(whole),
            (_, Some(cases)) => open.extend((0..cases).rev().map(|case| pick(case).0)),
        }
        if finished.len() + open.len() > MOST_ARMS {
            return None;
        }
    }
    Some(finished)
}

/// A visitor that replaces the first or-pattern that needs splitting with its alternative number
/// `case`.
struct Pick {
    case: usize,
    has_effects: bool,
    /// The number of alternatives in the or-pattern that was replaced, if one was found.
    cases: Option<usize>,
}

impl VisitMut for Pick {
    fn visit_pat_mut(&mut self, pattern: &mut Pat) {
        match pattern {
            _ if self.cases.is_some() => {}
            Pat::Or(or) if binds(or) || self.has_effects && may_overlap(or) => {
                self.cases = Some(or.cases.len());
                *pattern = or.cases[self.case].clone();
            }
            _ => visit_mut::visit_pat_mut(self, pattern),
        }
    }
}

fn binds(alternatives: &PatOr) -> bool {
    struct Search(bool);

    impl Visit<'_> for Search {
        fn visit_pat_ident(&mut self, binding: &PatIdent) {
            self.0 |= !is_capitalized(&binding.ident);
            visit::visit_pat_ident(self, binding);
        }
    }

    let mut search = Search(false);
    search.visit_pat_or(alternatives);
    search.0
}

/// Whether two alternatives may match the same value. Literals and variants are assumed not to,
/// because rustc warns about a repeated one.
fn may_overlap(alternatives: &PatOr) -> bool {
    !alternatives
        .cases
        .iter()
        .all(|case| matches!(case, Pat::Lit(_) | Pat::Path(_) | Pat::Ident(_)))
}
