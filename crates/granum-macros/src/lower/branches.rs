//! Lowers `if` and `match`, including `if let` and chains of `let` conditions.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Arm, BinOp, Expr, ExprIf, ExprMatch, Ident, Pat, Result};

use super::alternatives::split_guarded;
use super::inference::{is_negative, keep_signed};
use super::sections::Statements;
use super::{Lowering, generated};

/// The tracing form of an arm of a `match`, or of a link in a chain of `else if`.
struct TracedArm {
    /// The statements that bind the names in the arm's pattern or condition.
    setup: TokenStream,
    condition: TokenStream,
    body: TokenStream,
}

impl Lowering {
    pub(super) fn branch(&mut self, branch: &mut ExprIf) -> Result<TokenStream> {
        if matches!(branch.else_branch.as_ref().map(|(_, next)| &**next), Some(Expr::If(_))) {
            return self.else_if_chain(branch);
        }
        let span = generated(branch.if_token.span);
        let trace = self.trace_at(span);
        let TracedArm { setup, condition, body } = self.if_arm(branch)?;
        let otherwise =
            self.last_else(branch.else_branch.as_mut().map(|(_, last)| &mut **last), span)?;
        Ok(quote_spanned! {span=>
            ({ #setup #trace::branch(#condition).then(#body) }).otherwise(#otherwise)
        })
    }

    fn else_if_chain(&mut self, mut branch: &mut ExprIf) -> Result<TokenStream> {
        let span = generated(branch.if_token.span);
        let arms = self.temporary();
        let outer_conditional = self.conditional;
        let mut statements = self.begin_statements();
        let last = loop {
            let arm = self.if_arm(branch)?.statement(&arms, generated(branch.if_token.span));
            self.push(&mut statements, arm);
            // Every item evaluates the first condition, but not the others.
            self.conditional = outer_conditional + 1;
            match branch.else_branch.as_mut().map(|(_, next)| &mut **next) {
                Some(Expr::If(next)) => branch = next,
                last => break self.last_else(last, span)?,
            }
        };
        self.conditional = outer_conditional;
        Ok(self.choice(&arms, span, statements, last))
    }

    /// Lowers the condition and the first block of an `if`, but not its `else`.
    fn if_arm(&mut self, branch: &mut ExprIf) -> Result<TracedArm> {
        let outer_locals = self.locals.len();
        let (setup, condition) = self.condition(&mut branch.cond, None)?;
        let body = self.conditionally(|this| this.block(&mut branch.then_branch))?;
        self.locals.truncate(outer_locals);
        Ok(TracedArm { setup, condition, body })
    }

    fn last_else(&mut self, block: Option<&mut Expr>, span: Span) -> Result<TokenStream> {
        let trace = self.trace_at(span);
        block.map_or(Ok(quote!(#trace::unit())), |block| {
            self.conditionally(|this| this.expression(block))
        })
    }

    /// Lowers a condition. Returns the statements that evaluate it and bind its names, and the
    /// variable that holds its value. For the guard of a `match` arm, `earlier` is the test of the
    /// arm's pattern, and the guard is evaluated only if that test holds.
    pub(super) fn condition(
        &mut self,
        condition: &mut Expr,
        mut earlier: Option<TokenStream>,
    ) -> Result<(TokenStream, TokenStream)> {
        let mut statements = TokenStream::new();
        for part in parts(condition) {
            let skippable = usize::from(earlier.is_some());
            self.conditional += skippable;
            let holds = self.temporary();
            statements.extend(self.part_of_condition(part, earlier.as_ref(), &holds)?);
            self.conditional -= skippable;
            earlier = Some(quote!(#holds));
        }
        Ok((statements, earlier.expect("a condition has a part")))
    }

    /// The statements that set `holds` to whether both `earlier` and `part` hold.
    fn part_of_condition(
        &mut self,
        part: &mut Expr,
        earlier: Option<&TokenStream>,
        holds: &Ident,
    ) -> Result<TokenStream> {
        let trace = self.trace.clone();
        // If `earlier` fails, the value is never computed and so is zero, which means `false`.
        let only_then = |value: TokenStream| match earlier {
            Some(earlier) => {
                quote!(#trace::branch(#earlier).then(#value).otherwise(#trace::never()))
            }
            None => value,
        };
        let Expr::Let(binding) = part else {
            let value = only_then(self.expression(part)?);
            return Ok(quote!(let #holds: #trace::Traced<bool> = #value;));
        };
        let value = only_then(self.scrutinee(&mut binding.expr, is_negative(&binding.pat))?);
        let matched = self.try_to_bind(&binding.pat, value)?;
        let test = matched.test(&trace);
        let statements = matched.statements;
        let earlier = earlier.iter();
        Ok(quote!(#statements let #holds = #trace::all([#(#earlier,)* #test]);))
    }

    pub(super) fn matching(&mut self, matching: &mut ExprMatch) -> Result<TokenStream> {
        split_guarded(&mut matching.arms)?;
        let value = self.temporary();
        let is_signed = matching.arms.iter().any(|arm| is_negative(&arm.pat));
        let scrutinee = self.scrutinee(&mut matching.expr, is_signed)?;
        let arms = self.conditionally(|this| this.arms(&mut matching.arms, &value))?;
        Ok(quote!({ let #value = #scrutinee; #arms }))
    }

    /// Lowers the value that is matched. `is_signed` says that one of the patterns is a negative
    /// number.
    fn scrutinee(&mut self, value: &mut Expr, is_signed: bool) -> Result<TokenStream> {
        let is_signed = is_signed && !self.is_exclusive(value);
        let traced = self.expression(value)?;
        Ok(if is_signed { keep_signed(value, traced) } else { traced })
    }

    /// Lowers the arms of a `match`. rustc checks that they are exhaustive, so the last arm needs
    /// no test unless it has a guard.
    fn arms(&mut self, arms: &mut [Arm], value: &Ident) -> Result<TokenStream> {
        let has_plain_last = arms.last().is_some_and(|last| !matches!(last.pat, Pat::Guard(_)));
        let (tested, last) = arms.split_at_mut(arms.len() - usize::from(has_plain_last));
        let name = self.temporary();
        let mut statements = self.begin_statements();
        for arm in &mut *tested {
            let arm = self.match_arm(arm, value)?.statement(&name, arrow(arm));
            self.push(&mut statements, arm);
        }
        let last = if let [last] = last {
            let TracedArm { setup, body, .. } = self.match_arm(last, value)?;
            quote!({ #setup #body })
        } else {
            let trace = &self.trace;
            quote!(#trace::never())
        };
        Ok(match tested.first() {
            Some(first) => self.choice(&name, arrow(first), statements, last),
            None => last,
        })
    }

    fn match_arm(&mut self, arm: &mut Arm, value: &Ident) -> Result<TracedArm> {
        let outer_locals = self.locals.len();
        let trace = self.trace_at(arrow(arm));
        let (pattern, guard) = match &mut arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&mut *guarded.guard)),
            plain => (&*plain, None),
        };
        let matched = self.try_to_bind(pattern, quote!(#value))?;
        let mut condition = matched.test(&trace);
        let mut setup = matched.statements;
        if let Some(guard) = guard {
            let (statements, holds) = self.condition(guard, Some(condition))?;
            setup.extend(statements);
            condition = holds;
        }
        let body = self.expression(&mut arm.body)?;
        self.locals.truncate(outer_locals);
        Ok(TracedArm { setup, condition, body })
    }

    /// Assembles the tracing form of a multi-way branch. `tested` holds a statement for each arm
    /// that has a test, which adds the arm to the variable `arms`. `last` is the value if no test
    /// holds.
    fn choice(
        &self,
        arms: &Ident,
        span: Span,
        tested: Statements,
        last: TokenStream,
    ) -> TokenStream {
        let trace = self.trace_at(span);
        let tested = self.end_statements(tested);
        quote_spanned!(span=> ({ let mut #arms = #trace::arms(); #tested #arms.otherwise(#last) }))
    }
}

impl TracedArm {
    fn statement(self, arms: &Ident, span: Span) -> TokenStream {
        let Self { setup, condition, body } = self;
        quote_spanned!(span=> { #setup #arms.test(#condition); #arms.then(#body); })
    }
}

fn arrow(arm: &Arm) -> Span {
    generated(arm.fat_arrow_token.spans[0])
}

/// Splits a chain of `&&` into its operands, in order. Everything before the first `let` remains
/// one part.
fn parts(mut condition: &mut Expr) -> Vec<&mut Expr> {
    let mut splits = 0;
    let mut link = &*condition;
    for depth in 0.. {
        match link {
            Expr::Binary(chain) if matches!(chain.op, BinOp::And(_)) => {
                if let Expr::Let(_) = *chain.right {
                    splits = depth + 1;
                }
                link = &chain.left;
            }
            first => {
                if let Expr::Let(_) = first {
                    splits = depth;
                }
                break;
            }
        }
    }
    let mut parts = Vec::new();
    for _ in 0..splits {
        let Expr::Binary(chain) = condition else { unreachable!("the chain is that long") };
        parts.push(&mut *chain.right);
        condition = &mut chain.left;
    }
    parts.push(condition);
    parts.reverse();
    parts
}
