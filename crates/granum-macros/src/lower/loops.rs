//! Rewrites the native form of a `for` loop by loop fission, peeling or unrolling.
//!
//! Each rewritten loop computes bitwise identical results and makes the same accesses in the same
//! order as the user's loop, but is easier for the compiler to optimise.

use std::collections::HashSet;
use std::mem::replace;
use std::ops::RangeInclusive;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{
    BinOp, Expr, ExprBinary, ExprForLoop, ExprRange, Lifetime, Lit, Pat, RangeLimits, Result, Stmt,
};

use super::callee::is_granums;
use super::locals::LocalKind;
use super::{Lowering, generated, hidden, ungrouped};
use crate::flow::assigns;
use crate::syntax::{has_index, is_capitalized, names_in, plain_name};

/// The methods that take several times as long as an addition, and have vector instructions.
const SLOW_METHODS: [&str; 3] = ["recip", "rsqrt", "sqrt"];

/// Other methods that do not keep a loop from being vectorised.
const VECTOR_METHODS: [&str; 7] = ["abs", "cast", "copysign", "max", "min", "mul_add", "powi"];

/// The iteration counts for which a loop over a constant table is unrolled. The lower limit is
/// above what the compiler unrolls by itself. The upper limit is the number of directions in a
/// three-dimensional lattice.
const TABLE_ROUNDS: RangeInclusive<usize> = 9..=27;

/// The maximum size of an unrolled loop, in bytes of source. It bounds the compile time.
const UNROLLED_BYTES: usize = 12_000;

impl Lowering {
    /// Lowers a `for` loop, and rewrites its native form where that helps the optimiser.
    pub(super) fn for_statement(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        let Expr::ForLoop(repeat) = expression else { unreachable!("only a `for` gets here") };
        let survey = Survey::of(repeat);
        let splits = survey.is_costly_sum(repeat);
        let unrolled = survey.rounds_over_a_table(repeat);
        let peeled = unrolled.max(usize::from(self.carries_an_element(repeat, &survey)));
        let traced = self.for_loop(repeat)?;
        count_rounds(&mut repeat.expr, false);
        if splits {
            *expression = Expr::Verbatim(split(repeat));
        } else if peeled > 0 && survey.is_straight() {
            *expression = Expr::Verbatim(peel(repeat, peeled));
        }
        Ok(traced)
    }

    /// Whether an iteration updates a View element from a value that the previous iteration may
    /// have stored, as in `y[i] += x[k]` or `y[[i, k]] -= y[[i, k + 1]]`.
    ///
    /// The bounds check prevents the compiler from loading the element before the loop, so each
    /// iteration would wait for the previous one's store. Once the first iteration is peeled, the
    /// value stays in a register.
    fn carries_an_element(&self, repeat: &ExprForLoop, survey: &Survey) -> bool {
        repeat.body.stmts.iter().filter_map(update).any(|ExprBinary { left, right, .. }| {
            let root = root(left);
            let is_invariant = names_in(left).is_disjoint(&survey.declared);
            let is_recurrence = !names_in(root).is_disjoint(&names_in(right));
            has_index(left)
                && self.local(root) != Some(LocalKind::Variable)
                && (is_invariant || is_recurrence)
        })
    }
}

/// A summary of what the body of a loop contains.
#[derive(Default)]
struct Survey {
    /// The names that change between iterations: the loop counter, and the names that the body
    /// declares.
    declared: HashSet<String>,
    /// The counter, and the names that are copies of it.
    counters: HashSet<String>,
    /// The other names that the body declares.
    computed: HashSet<String>,
    has_loop: bool,
    has_jump: bool,
    has_slow_operation: bool,
    /// Whether an index is loaded from memory or computed in the body, and so does not come
    /// directly from the counter.
    has_gather: bool,
    /// The names in the indices of constant tables.
    table_indices: HashSet<String>,
    /// Whether the body has a call, a closure or a borrow that may prevent vectorisation.
    resists_vectors: bool,
    /// Whether the visitor is currently inside an index.
    is_in_index: bool,
}

impl Survey {
    fn of(repeat: &ExprForLoop) -> Self {
        let counters = names_in(&repeat.pat);
        let mut survey = Self { has_jump: repeat.label.is_some(), counters, ..Self::default() };
        survey.visit_block(&repeat.body);
        survey.declared = &survey.computed | &survey.counters;
        survey
    }

    /// Whether the loop is an innermost loop without jumps, so that its body can be duplicated and
    /// always runs to its end.
    fn is_straight(&self) -> bool {
        !self.has_loop && !self.has_jump
    }

    /// Returns the number of iterations to unroll if the loop takes its indices from constant
    /// tables, as a loop over the offsets of a stencil does, and otherwise 0. Such a loop cannot be
    /// vectorised, but after unrolling, constant folding removes the table lookups.
    fn rounds_over_a_table(&self, repeat: &ExprForLoop) -> usize {
        let Expr::Range(ExprRange { start: Some(start), end: Some(end), .. }) = &*repeat.expr
        else {
            return 0;
        };
        if !self.has_gather || self.table_indices.is_disjoint(&self.counters) {
            return 0;
        }
        let rounds = match (literal(start), literal(end)) {
            (Some(start), Some(end)) => end.saturating_sub(start),
            // The end is a named constant, whose value the macro cannot see. Constant folding also
            // removes the iterations beyond that end.
            (Some(_), None) if plain_name(end).is_some_and(is_capitalized) => *TABLE_ROUNDS.end(),
            _ => 0,
        };
        let bytes = repeat.body.to_token_stream().to_string().len();
        if TABLE_ROUNDS.contains(&rounds) && rounds * bytes <= UNROLLED_BYTES { rounds } else { 0 }
    }

    /// Whether the loop only computes expensive terms and adds them to variables that the terms do
    /// not depend on.
    fn is_costly_sum(&self, repeat: &ExprForLoop) -> bool {
        let is_range = matches!(
            &*repeat.expr,
            Expr::Range(ExprRange {
                start: Some(_),
                limits: RangeLimits::HalfOpen(_),
                end: Some(_),
                ..
            })
        );
        let mut sums = HashSet::new();
        let mut others = names_in(&repeat.pat);
        for statement in &repeat.body.stmts {
            match (statement, update(statement)) {
                (Stmt::Local(local), _) => others.extend(names_in(local)),
                (
                    _,
                    Some(ExprBinary {
                        left,
                        op: BinOp::AddAssign(_) | BinOp::SubAssign(_),
                        right,
                        ..
                    }),
                ) if !has_index(left) => {
                    let Some(sum) = plain_name(root(left)) else { return false };
                    sums.insert(sum.to_string());
                    others.extend(names_in(right));
                }
                _ => return false,
            }
        }
        let suits_vectors = self.is_straight()
            && self.has_slow_operation
            && !self.resists_vectors
            && !self.has_gather;
        is_range && suits_vectors && !sums.is_empty() && sums.is_disjoint(&others)
    }
}

impl Visit<'_> for Survey {
    fn visit_pat_ident(&mut self, binding: &syn::PatIdent) {
        self.computed.insert(binding.ident.to_string());
        visit::visit_pat_ident(self, binding);
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let source = local.init.as_ref().and_then(|init| plain_name(&init.expr));
        match (&local.pat, source) {
            (Pat::Ident(copy), Some(source))
                if copy.mutability.is_none() && self.counters.contains(&source.to_string()) =>
            {
                self.counters.insert(copy.ident.to_string());
            }
            _ => visit::visit_local(self, local),
        }
    }

    fn visit_macro(&mut self, _: &syn::Macro) {
        // The macro's arguments are not parsed yet, and could contain a jump.
        self.has_jump = true;
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => self.has_loop = true,
            Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => self.has_jump = true,
            // A lowered iterator reads an element through the constructs in these two arms.
            Expr::Call(call) if matches!(&*call.func, Expr::Path(name) if is_granums(&name.path)) =>
                {}
            Expr::Reference(borrow) if borrow.mutability.is_none() && has_index(&borrow.expr) => {}
            Expr::Call(_) | Expr::Closure(_) | Expr::Reference(_) => self.resists_vectors = true,
            Expr::MethodCall(call) if SLOW_METHODS.iter().any(|name| call.method == name) => {
                self.has_slow_operation = true;
            }
            Expr::MethodCall(call) => {
                self.resists_vectors |= !VECTOR_METHODS.iter().any(|name| call.method == name);
            }
            Expr::Binary(ExprBinary { left, op: BinOp::Div(_), .. }) => {
                self.has_slow_operation |=
                    matches!(&**left, Expr::Lit(one) if matches!(one.lit, Lit::Float(_)));
            }
            Expr::Index(indexing) => {
                let used = names_in(&indexing.index);
                self.has_gather |= self.is_in_index || !used.is_disjoint(&self.computed);
                if plain_name(&indexing.expr).is_some_and(is_capitalized) {
                    self.table_indices.extend(used);
                }
                self.visit_expr(&indexing.expr);
                let outer = replace(&mut self.is_in_index, true);
                self.visit_expr(&indexing.index);
                self.is_in_index = outer;
                return;
            }
            _ => {}
        }
        visit::visit_expr(self, expression);
    }
}

/// Loop fission. The compiler may not reorder a floating-point sum, and so would not vectorise any
/// part of the loop. In the result, one loop, which can be vectorised, computes a batch of terms,
/// and a second loop adds the terms in their original order. The original loop then runs the
/// remaining iterations, which do not fill a batch.
fn split(repeat: &ExprForLoop) -> TokenStream {
    let ExprForLoop { pat, expr: range, body, .. } = repeat;
    let [rest, batch, number, count] = ["rest", "batch", "number", "count"].map(hidden);
    let mut buffers = Vec::new();
    let mut computations = Vec::new();
    let mut additions = Vec::new();
    for statement in &body.stmts {
        let Some(ExprBinary { left, op, right, .. }) = update(statement) else {
            computations.push(quote!(#statement));
            continue;
        };
        let terms = format_ident!("terms_{}", buffers.len(), span = Span::mixed_site());
        computations.push(quote!(#terms.set(#count, #right);));
        // SAFETY: `take` may only read a term that has been set. The body has no jump, so the first
        // loop has set every term below `count`, and the second loop takes each once.
        additions.push(quote!(#left #op unsafe { #terms.take(#number) };));
        buffers.push(terms);
    }
    quote!({
        let mut #rest = #range;
        #(let mut #buffers = __granum::Terms::new();)*
        while let ::core::option::Option::Some(#batch) = __granum::next_batch(&mut #rest, #(#buffers.fit())&&*) {
            let mut #count = 0usize;
            for #pat in #batch {
                #(#computations)*
                #count += 1;
            }
            for #number in 0..#count {
                #(#additions)*
            }
        }
        for #pat in #rest #body
    })
}

/// Loop peeling: moves the first `count` iterations out of the loop. Each iteration is reached only
/// through the earlier ones, so the compiler can rely on what they have checked and stored.
fn peel(repeat: &ExprForLoop, count: usize) -> TokenStream {
    let ExprForLoop { pat, expr: head, body, .. } = repeat;
    let span = generated(head.span());
    let rounds = hidden("rounds");
    let whole = Lifetime::new("'peeled", Span::mixed_site());
    let next = quote_spanned!(span=> ::core::iter::Iterator::next(&mut #rounds));
    let round = quote_spanned! {span=>
        if let ::core::option::Option::Some(#pat) = #next #body else { break #whole }
    };
    let first = std::iter::repeat_n(round, count);
    quote_spanned!(span=> {
        let mut #rounds = ::core::iter::IntoIterator::into_iter(#head);
        #whole: {
            #(#first)*
            for #pat in #rounds #body
        }
    })
}

/// Replaces the range of a `for` loop with a `Counted`, if the range is inclusive or has a step.
fn count_rounds(head: &mut Expr, stepped: bool) {
    let span = generated(head.span());
    match ungrouped(head) {
        Expr::MethodCall(call) if call.method == "rev" || call.method == "step_by" => {
            count_rounds(&mut call.receiver, stepped || call.method == "step_by");
        }
        Expr::Range(ExprRange { start: Some(start), limits, end: Some(end), .. }) => {
            let bounds = quote_spanned!(span=> ::core::ops::Range { start: #start, end: #end });
            *head = Expr::Verbatim(match limits {
                RangeLimits::Closed(_) => quote_spanned!(span=> __granum::Counted::closed(#bounds)),
                _ if stepped => quote_spanned!(span=> __granum::Counted::half_open(#bounds)),
                _ => return,
            });
        }
        _ => {}
    }
}

fn literal(expression: &Expr) -> Option<usize> {
    match expression {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. }) => number.base10_parse().ok(),
        _ => None,
    }
}

/// Returns the compound assignment that `statement` consists of, if any.
fn update(statement: &Stmt) -> Option<&ExprBinary> {
    match statement {
        Stmt::Expr(Expr::Binary(binary), _) if assigns(&binary.op) => Some(binary),
        _ => None,
    }
}

/// Returns the expression that a place starts from, such as `a` in `a[i].b`.
fn root(place: &Expr) -> &Expr {
    match place {
        Expr::Index(indexing) => root(&indexing.expr),
        Expr::Field(field) => root(&field.base),
        Expr::Paren(inner) => root(&inner.expr),
        _ => place,
    }
}
