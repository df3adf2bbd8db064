//! Lowers blocks, `let` statements, loops, and jumps (`break`, `continue` and `return`).

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Block, Error, Expr, ExprBlock, ExprBreak, ExprContinue, ExprForLoop, ExprLoop, ExprRange,
    ExprReturn, ExprWhile, Ident, Item, Label, Lifetime, Local, Pat, RangeLimits, Result, Stmt,
};

use super::refusal::refuse_statement;
use super::spans::start;
use super::{Lowering, generated, hidden, native, ungrouped};
use crate::flow::{block_diverges, diverges};
use crate::syntax::is_same;

/// A loop or a labelled block that a `break` or a `continue` may refer to.
pub(super) struct Target {
    label: Option<Lifetime>,
    is_loop: bool,
    /// The variable of the tracing body that holds the target's `trace::Scope`.
    scope: Ident,
}

impl Lowering {
    /// Lowers the body of a kernel, a function or a closure, which is the scope that `return`
    /// leaves.
    pub(super) fn function_body(&mut self, body: &mut Expr) -> Result<TokenStream> {
        let outer_line = self.line.take();
        let body = self.expression(body)?;
        self.line = outer_line;
        if !self.may_have_returned {
            return Ok(body);
        }
        let trace = &self.trace;
        let scope = hidden("function");
        Ok(quote!({ let #scope = #trace::Scope::begin(); #scope.end_block(#body) }))
    }

    pub(super) fn block(&mut self, block: &mut Block) -> Result<TokenStream> {
        let trace = self.trace_at(block.brace_token.span.close());
        let outer_constants = self.constants.len();
        for statement in &mut block.stmts {
            if let Stmt::Item(Item::Const(constant)) = statement {
                self.constants.push(constant.ident.clone());
            }
            if let Stmt::Macro(call) = statement {
                let syn::StmtMacro { attrs, mac, semi_token } = call.clone();
                *statement = Stmt::Expr(Expr::Macro(syn::ExprMacro { attrs, mac }), semi_token);
            }
        }
        let mut tail =
            if block_diverges(block) { quote!(#trace::never()) } else { quote!(#trace::unit()) };
        let outer_locals = self.locals.len();
        let count = block.stmts.len();
        let mut statements = self.begin_statements();
        let mut seams = Vec::new();
        for (position, statement) in block.stmts.iter_mut().enumerate() {
            match statement {
                Stmt::Local(local) => {
                    let declaration = self.declaration(local)?;
                    if self.push(&mut statements, declaration) {
                        seams.push(position);
                    }
                }
                Stmt::Expr(expression, None) if position + 1 == count => {
                    tail = self.expression(expression)?
                }
                Stmt::Expr(expression, semicolon) => {
                    let ty = if semicolon.is_none() || diverges(expression) {
                        quote!(())
                    } else {
                        quote!(_)
                    };
                    let value = self.expression(expression)?;
                    if self.push(&mut statements, quote!(let _: #trace::Traced<#ty> = #value;)) {
                        seams.push(position);
                    }
                }
                Stmt::Item(Item::Const(constant)) => {
                    self.push_in_place(&mut statements, quote!(#constant))
                }
                // Only a function may contain a `use`. A kernel would treat the imported name as a
                // capture, and evaluate it outside the body, where the name is not in scope.
                Stmt::Item(Item::Use(import)) if !self.is_kernel => {
                    self.push_in_place(&mut statements, quote!(#import))
                }
                other => return Err(refuse_statement(other)),
            }
        }
        for position in seams.into_iter().rev() {
            block.stmts.insert(position, syn::parse_quote!(__granum::seam();));
        }
        let statements = self.end_statements(statements);
        self.locals.truncate(outer_locals);
        self.constants.truncate(outer_constants);
        Ok(quote!({ #statements #tail }))
    }

    pub(super) fn labelled_block(&mut self, block: &mut ExprBlock) -> Result<TokenStream> {
        if block.label.is_none() {
            return self.block(&mut block.block);
        }
        let (scope, body) =
            self.target(&block.label, false, |this| this.block(&mut block.block))?;
        let trace = &self.trace;
        Ok(quote!({ let #scope = #trace::Scope::begin(); #scope.end_block(#body) }))
    }

    fn declaration(&mut self, local: &mut Local) -> Result<TokenStream> {
        let trace = self.trace.clone();
        let Some(init) = &mut local.init else {
            let (pattern, ty) = if let Pat::Type(typed) = &local.pat {
                (&*typed.pat, Some(&typed.ty))
            } else {
                (&local.pat, None)
            };
            let Pat::Ident(name) = pattern else {
                return Err(Error::new_spanned(
                    pattern,
                    "in a kernel, a `let` without a value declares one name",
                ));
            };
            let declaration = self.declare(name, None);
            let name = &name.ident;
            let ty = ty.iter();
            return Ok(quote!(#declaration #(let _: #trace::Traced<#ty> = #name;)*));
        };
        if let Expr::Closure(closure) = &mut *init.expr {
            let outer_callees = self.callees.len();
            let closure = self.closure(closure)?;
            native::inline(&mut init.expr);
            // The closure may be called in several places, each of which repeats the closure's own
            // calls. So those calls count twice in the decision on inlining.
            self.callees.extend_from_within(outer_callees..);
            return self.bind_closure(&local.pat, closure);
        }
        let value = self.expression(&mut init.expr)?;
        let Some((_, otherwise)) = &mut init.diverge else { return self.bind(&local.pat, value) };
        // The `else` block must not see the new names, so it becomes a closure that is declared
        // before them.
        let otherwise = self.conditionally(|this| this.expression(otherwise))?;
        let leave = self.temporary();
        let matched = self.try_to_bind(&local.pat, value)?;
        let test = matched.test(&trace);
        let statements = matched.statements;
        Ok(quote! {
            let mut #leave = || #otherwise;
            #statements
            #trace::branch(#test).then(#trace::unit()).otherwise(#leave());
        })
    }

    pub(super) fn plain_loop(&mut self, repeat: &mut ExprLoop) -> Result<TokenStream> {
        let (scope, body) =
            self.target(&repeat.label, true, |this| this.block(&mut repeat.body))?;
        let trace = &self.trace;
        Ok(quote!({ let #scope = #trace::Scope::begin(); #scope.end_loop(#body) }))
    }

    pub(super) fn while_loop(&mut self, repeat: &mut ExprWhile) -> Result<TokenStream> {
        let outer_locals = self.locals.len();
        let (scope, ((statements, condition), body)) =
            self.target(&repeat.label, true, |this| {
                Ok((this.condition(&mut repeat.cond, None)?, this.block(&mut repeat.body)?))
            })?;
        self.locals.truncate(outer_locals);
        let trace = &self.trace;
        Ok(quote!({
            let #scope = #trace::Scope::<()>::begin();
            #statements
            #scope.leave_unless(#condition);
            #scope.end_loop(#body)
        }))
    }

    pub(super) fn for_loop(&mut self, repeat: &mut ExprForLoop) -> Result<TokenStream> {
        let range = self.range(&mut repeat.expr, false)?;
        let round = hidden("round");
        let outer_locals = self.locals.len();
        let binding = self.bind(&repeat.pat, quote!(#round))?;
        let (scope, body) =
            self.target(&repeat.label, true, |this| this.block(&mut repeat.body))?;
        self.locals.truncate(outer_locals);
        Ok(quote!({ let (#scope, #round) = #range.begin(); #binding #scope.end_loop(#body) }))
    }

    fn range(&mut self, range: &mut Expr, stepped: bool) -> Result<TokenStream> {
        let trace = self.trace_at(generated(start(range)));
        match ungrouped(range) {
            Expr::Range(ExprRange { start: Some(start), limits, end: Some(end), .. }) => {
                let start = self.expression(start)?;
                let end = self.expression(end)?;
                Ok(match limits {
                    RangeLimits::HalfOpen(_) => quote!(#trace::Range::half_open(#start, #end)),
                    RangeLimits::Closed(_) => quote!(#trace::Range::closed(#start, #end)),
                })
            }
            Expr::MethodCall(call)
                if call.method == "rev" || call.method == "step_by" && !stepped =>
            {
                let inner = self.range(&mut call.receiver, stepped || call.method == "step_by")?;
                let method = &call.method;
                let arguments = self.each(&mut call.args)?;
                Ok(quote!(#inner.#method(#(#arguments),*)))
            }
            Expr::MethodCall(call) if call.method == "step_by" => Err(Error::new_spanned(
                &call.method,
                "for a second `step_by` in a kernel, start the chain with `into_iter()`",
            )),
            other => {
                let items = self.expression(other)?;
                Ok(quote!(#trace::iterate(#items)))
            }
        }
    }

    pub(super) fn break_out(&mut self, jump: &mut ExprBreak) -> Result<TokenStream> {
        let scope = self.find(jump.label.as_ref(), &jump.break_token)?;
        self.leave(&scope, jump.expr.as_deref_mut())
    }

    pub(super) fn continue_loop(&mut self, jump: &ExprContinue) -> Result<TokenStream> {
        let scope = self.find(jump.label.as_ref(), &jump.continue_token)?;
        Ok(quote!(#scope.again()))
    }

    pub(super) fn return_early(&mut self, jump: &mut ExprReturn) -> Result<TokenStream> {
        let traced = self.leave(&hidden("function"), jump.expr.as_deref_mut());
        self.may_have_returned = true;
        traced
    }

    fn leave(&mut self, scope: &Ident, value: Option<&mut Expr>) -> Result<TokenStream> {
        let trace = self.trace.clone();
        let value = value.map_or(Ok(quote!(#trace::unit())), |value| self.expression(value))?;
        Ok(quote!(#scope.leave(#value)))
    }

    /// Returns the scope variable of the loop or block that a `break` or a `continue` refers to.
    fn find(&self, label: Option<&Lifetime>, keyword: &impl quote::ToTokens) -> Result<Ident> {
        let meant = |target: &&Target| {
            let own = target.label.as_ref();
            label.map_or(target.is_loop, |label| {
                own.is_some_and(|own| is_same(&own.ident, &label.ident))
            })
        };
        let target = self.targets.iter().rfind(meant).ok_or_else(|| {
            Error::new_spanned(
                keyword,
                "there is no such loop in this kernel; `return` ends an item",
            )
        })?;
        Ok(target.scope.clone())
    }

    /// Lowers the contents of a loop or a labelled block with `inside`. Returns the new scope
    /// variable and the result of `inside`.
    fn target<T>(
        &mut self,
        label: &Option<Label>,
        is_loop: bool,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Ident, T)> {
        let scope =
            format_ident!("scope_{}", self.targets.len(), span = proc_macro2::Span::mixed_site());
        let label = label.as_ref().map(|label| label.name.clone());
        self.targets.push(Target { label, is_loop, scope: scope.clone() });
        let lowered = self.conditionally(inside)?;
        self.targets.pop();
        Ok((scope, lowered))
    }

    /// Lowers code that some items may skip.
    pub(super) fn conditionally<T>(&mut self, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.conditional += 1;
        let lowered = inside(self);
        self.conditional -= 1;
        lowered
    }
}
