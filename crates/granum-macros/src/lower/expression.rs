//! Lowers literals, operators and casts, and dispatches the other kinds of expression to their
//! modules.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    BinOp, Error, Expr, ExprBinary, ExprRange, ExprRepeat, ExprStruct, ExprUnary, Ident, Member,
    Path, RangeLimits, Result, Token, UnOp,
};

use super::chains::is_long_chain;
use super::inference::cast_last_literal;
use super::iterators::ends_a_chain;
use super::locals::LocalKind;
use super::places::Purpose;
use super::refusal::refuse;
use super::spans::start;
use super::{Lowering, generated, ungrouped};
use crate::capture::Use;
use crate::derive::variant_key;
use crate::flow::assigns;
use crate::syntax::{has_index, is_literal, plain_name};

impl Lowering {
    /// Lowers an expression for its value.
    pub(super) fn expression(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        self.on_its_line(ungrouped(expression), Self::value)
    }

    fn value(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        let needs_reading = match self.local(expression) {
            Some(LocalKind::Closure) => {
                return Err(Error::new_spanned(
                    expression,
                    "a closure in a kernel is only called, or passed to a function",
                ));
            }
            Some(kind) => kind == LocalKind::Variable,
            None => matches!(
                expression,
                Expr::Field(_) | Expr::Index(_) | Expr::Unary(ExprUnary { op: UnOp::Deref(_), .. })
            ),
        };
        let place = self.place(expression, &[Use::Anywhere], Purpose::Read)?;
        Ok(if needs_reading { quote!(#place.read()) } else { place })
    }

    /// Lowers any expression that is not a place expression.
    pub(super) fn computed(&mut self, expression: &mut Expr) -> Result<TokenStream> {
        // The arguments of a macro are parsed only when they are lowered, so they may still contain
        // an iterator chain.
        if ends_a_chain(expression) {
            self.fuse_iterators(expression)?;
        }
        if is_long_chain(expression) {
            return self.chain(expression);
        }
        let span = generated(start(expression));
        let trace = self.trace_at(span);
        match expression {
            // A literal stays together with its sign and its cast. Otherwise rustc would infer its
            // type and check its range without them.
            literal if is_literal(literal) => Ok(self.constant(literal)),
            Expr::Cast(cast) if is_literal(&cast.expr) => Ok(self.constant(expression)),
            Expr::Const(_) => Ok(self.constant(expression)),
            Expr::Cast(cast) => {
                cast_last_literal(cast);
                let value = self.expression(&mut cast.expr)?;
                let ty = &cast.ty;
                Ok(quote_spanned!(span=> #trace::cast::<_, #ty>(#value)))
            }
            Expr::Tuple(tuple) => {
                let items = self.each(&mut tuple.elems)?;
                let types = items.iter().map(|_| quote!(_));
                Ok(quote_spanned!(span=> #trace::join::<(#(#types,)*)>((#(#items,)*))))
            }
            Expr::Array(array) => {
                let items = self.each(&mut array.elems)?;
                Ok(quote_spanned!(span=> #trace::array([#(#items),*])))
            }
            Expr::Repeat(ExprRepeat { expr, len, .. }) => {
                let item = self.expression(expr)?;
                let length = match &**len {
                    Expr::Block(_) | Expr::Infer(_) => quote!(#len),
                    _ => quote_spanned!(span=> { #len }),
                };
                Ok(quote_spanned!(span=> #trace::repeat::<_, #length>(#item)))
            }
            Expr::Struct(literal) => self.structure(literal),
            Expr::Range(ExprRange { start: None, end: None, .. }) => {
                Ok(quote_spanned!(span=> #trace::unit().retyped::<::core::ops::RangeFull>()))
            }
            Expr::Range(ExprRange {
                start: Some(start),
                limits: RangeLimits::HalfOpen(_),
                end: Some(end),
                ..
            }) => {
                let start = self.expression(start)?;
                let end = self.expression(end)?;
                Ok(quote_spanned!(span=> #trace::range(#start, #end)))
            }
            Expr::Reference(reference) if reference.mutability.is_some() => {
                let place = self.place(&mut reference.expr, &[Use::Anywhere], Purpose::Borrow)?;
                Ok(quote_spanned!(span=> #trace::borrow_mut(#place)))
            }
            Expr::Reference(reference) => {
                // A place is borrowed directly, so that a large array is not copied. An indexed
                // element is read first, because the native body borrows a copy of a View's
                // element.
                let target = ungrouped(&mut reference.expr);
                let value = if has_index(target) || self.local(target) == Some(LocalKind::Closure) {
                    self.expression(target)?
                } else {
                    self.place(target, &[Use::Anywhere], Purpose::Read)?
                };
                Ok(quote_spanned!(span=> #trace::borrow(#value)))
            }
            Expr::Unary(ExprUnary { op, expr, .. }) => {
                let name = if matches!(op, UnOp::Neg(_)) { quote!(Neg) } else { quote!(Not) };
                let operand = self.expression(expr)?;
                let outcome = quote_spanned!(span=> #trace::unary(#trace::op::#name, #operand));
                let native = quote_spanned!(span=> (__outcome.result)(#op (__outcome.left)()););
                Ok(Self::typed_by(span, outcome, native))
            }
            Expr::Macro(_) => self.macro_call(expression),
            Expr::Match(matching) => self.matching(matching),
            Expr::Assign(_) => self.assignment(expression),
            Expr::Binary(binary) if assigns(&binary.op) => self.assignment(expression),
            Expr::Binary(binary) => self.binary(binary),
            Expr::Call(call) => self.call(call),
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Block(block) => self.labelled_block(block),
            Expr::Unsafe(block) => {
                let token = block.unsafe_token;
                let body = self.block(&mut block.block)?;
                Ok(quote!((#token #body)))
            }
            Expr::If(branch) => self.branch(branch),
            Expr::Loop(repeat) => self.plain_loop(repeat),
            Expr::While(repeat) => self.while_loop(repeat),
            Expr::ForLoop(_) => self.for_statement(expression),
            Expr::Break(jump) => self.break_out(jump),
            Expr::Continue(jump) => self.continue_loop(jump),
            Expr::Return(jump) => self.return_early(jump),
            other => Err(refuse(other)),
        }
    }

    pub(super) fn each<'a>(
        &mut self,
        expressions: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        expressions.into_iter().map(|expression| self.expression(expression)).collect()
    }

    /// Returns the tracing form of a constant expression, which the tracing body evaluates
    /// natively.
    pub(super) fn constant(&self, expression: &Expr) -> TokenStream {
        let span = generated(start(expression));
        let trace = self.trace_at(span);
        quote_spanned!(span=> #trace::constant(#expression))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let span = generated(start(&binary.left));
        let op = binary.op;
        let trace = self.trace_at(span);
        let left = self.expression(&mut binary.left)?;
        if let BinOp::And(_) | BinOp::Or(_) = op {
            let right = self.conditionally(|this| this.expression(&mut binary.right))?;
            let (then, otherwise) = match op {
                BinOp::And(_) => (right, quote!(#trace::constant(false))),
                _ => (quote!(#trace::constant(true)), right),
            };
            return Ok(
                quote_spanned!(span=> #trace::branch(#left).then(#then).otherwise(#otherwise)),
            );
        }
        let right = self.expression(&mut binary.right)?;
        if let BinOp::Eq(_) | BinOp::Ne(_) = op {
            let outcome = quote_spanned!(span=> #trace::equal(#left, #right));
            let native = quote_spanned!(span=> (__outcome.left)() == (__outcome.right)(););
            let equal = Self::typed_by(span, outcome, native);
            return Ok(if let BinOp::Eq(_) = op { equal } else { quote!(#trace::not(#equal)) });
        }
        let operator = self.operator(&op)?;
        let outcome = if let BinOp::Lt(_) | BinOp::Le(_) | BinOp::Gt(_) | BinOp::Ge(_) = op {
            quote_spanned!(span=> #trace::compare(#operator, #left, #right))
        } else {
            quote_spanned!(span=> #trace::binary(#operator, #left, #right))
        };
        let native =
            quote_spanned!(span=> (__outcome.result)((__outcome.left)() #op (__outcome.right)()););
        Ok(Self::typed_by(span, outcome, native))
    }

    /// Returns the result of the traced operator `outcome`. The statements in `native` are
    /// unreachable. They apply the native operator to the fields of `__outcome`, so that rustc
    /// infers the same types as in the native body.
    pub(super) fn typed_by(span: Span, outcome: TokenStream, native: TokenStream) -> TokenStream {
        quote_spanned!(span=> loop {
            let __outcome = #outcome;
            break __outcome.traced;
            #native
        })
    }

    fn structure(&mut self, literal: &mut ExprStruct) -> Result<TokenStream> {
        let span = generated(literal.path.span());
        let mut fields = Vec::new();
        for field in &mut literal.fields {
            let before = plain_name(&field.expr).cloned();
            fields.push((field.member.clone(), self.expression(&mut field.expr)?));
            if plain_name(&field.expr) != before.as_ref() {
                field.colon_token.get_or_insert(Token![:](span));
            }
        }
        let rest = literal.rest.as_mut().map(|rest| self.expression(rest)).transpose()?;
        Ok(self.literal(&literal.path, fields, rest))
    }

    /// Returns the tracing form of a struct literal or a variant literal. The form includes a
    /// native literal, which never runs, from which rustc infers the type.
    pub(super) fn literal(
        &mut self,
        path: &Path,
        fields: Vec<(Member, TokenStream)>,
        rest: Option<TokenStream>,
    ) -> TokenStream {
        let span = generated(path.span());
        let trace = self.trace_at(span);
        let whole = self.temporary();
        let base = self.temporary();
        let (members, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
        let names: Vec<_> = members.iter().map(|_| self.temporary()).collect();
        let key = variant_key(&path.segments.last().expect("a path has a segment").ident);
        let (declaration, others, start) = match rest {
            Some(rest) => {
                (quote!(let #base = #rest;), quote!(..#base.witness()), quote!(Some(#base)))
            }
            None => (quote!(), quote!(), quote!(None)),
        };
        quote_spanned!(span=> {
            #(let #names = #values;)*
            #declaration
            let mut #whole = #trace::Literal::<_, _, #key>::new(
                if false {
                    #trace::maker(loop {}, #path { #(#members: #names.witness(),)* #others })
                } else {
                    #trace::no_maker
                },
                ::core::option::Option::#start,
            );
            #(#whole.fields.#members = #names;)*
            #whole.finish()
        })
    }

    /// Returns the tracer's marker type for an operator. `+=` has the same marker as `+`, and so
    /// on.
    pub(super) fn operator(&self, op: &BinOp) -> Result<TokenStream> {
        use BinOp::*;
        let name = match op {
            Add(_) | AddAssign(_) => "Add",
            Sub(_) | SubAssign(_) => "Sub",
            Mul(_) | MulAssign(_) => "Mul",
            Div(_) | DivAssign(_) => "Div",
            Rem(_) | RemAssign(_) => "Rem",
            BitAnd(_) | BitAndAssign(_) => "BitAnd",
            BitOr(_) | BitOrAssign(_) => "BitOr",
            BitXor(_) | BitXorAssign(_) => "BitXor",
            Shl(_) | ShlAssign(_) => "Shl",
            Shr(_) | ShrAssign(_) => "Shr",
            Lt(_) => "Lt",
            Le(_) => "Le",
            Gt(_) => "Gt",
            Ge(_) => "Ge",
            _ => return Err(Error::new_spanned(op, "a kernel cannot use this operator")),
        };
        let trace = &self.trace;
        let name = Ident::new(name, generated(op.span()));
        Ok(quote!(#trace::op::#name))
    }
}
