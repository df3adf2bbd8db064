//! Lowers patterns. A pattern becomes statements that destructure a value and bind its parts, and
//! tests that determine whether the value matches.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, Ident, Index, Lit, Member, Pat, PatIdent, PatOr, Path, RangeLimits, Result, Token,
};

use super::inference::{is_open, typing};
use super::locals::{Local, LocalKind};
use super::{Lowering, generated};
use crate::derive::variant_key;
use crate::syntax::is_capitalized;

pub(super) const REST_STANDS_LAST: &str =
    "in a kernel, `..` stands last in a pattern: write `_` for each part";

/// The tracing form of a pattern. Destructuring has no side effects, so the statements run whether
/// or not the tests hold.
#[derive(Default)]
pub(super) struct Matched {
    pub(super) statements: TokenStream,
    tests: Vec<TokenStream>,
    /// Whether the pattern may fail to match, in which case a lone name may be a constant.
    refutable: bool,
}

impl Matched {
    /// Returns the traced condition under which the pattern matches.
    pub(super) fn test(&self, trace: &TokenStream) -> TokenStream {
        match &self.tests[..] {
            [only] => only.clone(),
            tests => quote!(#trace::all([#(#tests),*])),
        }
    }
}

impl Lowering {
    /// Binds an irrefutable pattern, and returns the statements of the tracing body.
    pub(crate) fn bind(&mut self, pattern: &Pat, value: TokenStream) -> Result<TokenStream> {
        if let Pat::Ident(name @ PatIdent { by_ref: None, subpat: None, .. }) = pattern
            && name.ident != "None"
        {
            return Ok(self.declare(name, Some(value)));
        }
        let mut matched = Matched::default();
        self.pattern(pattern, value, &mut matched)?;
        Ok(matched.statements)
    }

    pub(super) fn try_to_bind(&mut self, pattern: &Pat, value: TokenStream) -> Result<Matched> {
        let mut matched = Matched { refutable: true, ..Matched::default() };
        self.pattern(pattern, value, &mut matched)?;
        Ok(matched)
    }

    fn pattern(&mut self, pattern: &Pat, value: TokenStream, matched: &mut Matched) -> Result<()> {
        let span = generated(pattern.span());
        let trace = self.trace_at(span);
        let whole = self.temporary();
        let ty =
            if let Pat::Type(typed) = pattern { typed.ty.to_token_stream() } else { quote!(_) };
        matched.statements.extend(quote_spanned!(span=> let #whole: #trace::Traced<#ty> = #value;));
        let field =
            |member: Member| quote_spanned!(span=> #trace::part(#whole, #whole.fields().#member));
        // Adds the test for the variant that `path` names, and returns an accessor for its fields.
        let variant = |path: &Path, matched: &mut Matched| {
            let key = variant_key(&path.segments.last().expect("a path has a segment").ident);
            let trace = &trace;
            let whole = &whole;
            matched
                .tests
                .push(quote_spanned!(span=> #trace::is_variant::<#key, _>(#whole.fields())));
            move |member: Member| {
                let fields = quote_spanned!(span=> #trace::variant::<#key, _>(#whole.fields()));
                quote_spanned!(span=> #trace::part(#whole, #fields.#member))
            }
        };
        let equals =
            |number: TokenStream| quote_spanned!(span=> #trace::within(#whole, #number..=#number));
        let parts: Vec<(&Pat, TokenStream)> = match pattern {
            Pat::Wild(_) => vec![],
            Pat::Type(inner) => vec![(&inner.pat, quote!(#whole))],
            Pat::Paren(inner) => vec![(&inner.pat, quote!(#whole))],
            Pat::Reference(inner) => {
                vec![(&inner.pat, quote_spanned!(span=> #trace::dereference(#whole).read()))]
            }
            Pat::Ident(name) if name.ident == "None" => {
                return self
                    .tested(matched, quote_spanned!(span=> #trace::not(#trace::is_some(#whole))));
            }
            Pat::Ident(name)
                if matched.refutable && name.subpat.is_none() && is_capitalized(&name.ident) =>
            {
                let constant = typing(quote!(#name), &whole, span);
                return self
                    .tested(matched, equals(quote_spanned!(span=> #trace::number(#constant))));
            }
            Pat::Ident(name) if name.by_ref.is_none() => {
                matched.statements.extend(self.declare(name, Some(quote!(#whole))));
                name.subpat.iter().map(|(_, inner)| (&**inner, quote!(#whole))).collect()
            }
            Pat::Path(path) => {
                return self
                    .tested(matched, equals(self.bound(&Expr::Path(path.clone()), &whole)?));
            }
            Pat::Lit(literal) => {
                return self
                    .tested(matched, equals(self.bound(&Expr::Lit(literal.clone()), &whole)?));
            }
            Pat::Range(range) => {
                let start = range
                    .start
                    .as_ref()
                    .map_or(Ok(quote!(i128::MIN)), |start| self.bound(start, &whole))?;
                let end = range
                    .end
                    .as_ref()
                    .map_or(Ok(quote!(i128::MAX)), |end| self.bound(end, &whole))?;
                let short = i128::from(matches!(range.limits, RangeLimits::HalfOpen(_)));
                return self.tested(
                    matched,
                    quote_spanned!(span=> #trace::within(#whole, #start..=#end - #short)),
                );
            }
            Pat::Or(alternatives) => return self.alternatives(alternatives, &whole, matched),
            Pat::TupleStruct(some)
                if some.path.segments.last().is_some_and(|last| last.ident == "Some") =>
            {
                matched.tests.push(quote_spanned!(span=> #trace::is_some(#whole)));
                some.elems.iter().map(|inner| (inner, field(Index::from(1).into()))).collect()
            }
            Pat::Tuple(tuple) => leading(&tuple.elems)
                .map(|(position, inner)| (inner, field(Index::from(position).into())))
                .collect(),
            Pat::TupleStruct(tuple) => {
                let field = variant(&tuple.path, matched);
                leading(&tuple.elems).map(|(at, inner)| (inner, field(at.into()))).collect()
            }
            Pat::Struct(structure) => {
                let field = variant(&structure.path, matched);
                let parts = structure.fields.iter();
                parts.map(|inner| (&*inner.pat, field(inner.member.clone()))).collect()
            }
            Pat::Slice(array) => {
                let item = |position: usize| quote_spanned!(span=> #trace::item(#whole, #position));
                leading(&array.elems).map(|(position, inner)| (inner, item(position))).collect()
            }
            Pat::Rest(_) => {
                return Err(Error::new_spanned(pattern, REST_STANDS_LAST));
            }
            Pat::Ident(name) => {
                let message = "a kernel cannot use `ref`: match a reference, as in `match &value`";
                return Err(Error::new_spanned(name.by_ref, message));
            }
            _ => {
                return Err(Error::new_spanned(
                    pattern,
                    "a kernel cannot use this kind of pattern",
                ));
            }
        };
        parts.into_iter().try_for_each(|(inner, part)| self.pattern(inner, part, matched))
    }

    /// Lowers an or-pattern, `a | b`. Each name takes its value from the first alternative that
    /// matches.
    fn alternatives(&mut self, cases: &PatOr, whole: &Ident, matched: &mut Matched) -> Result<()> {
        let span = generated(cases.span());
        let trace = self.trace_at(span);
        let outer_locals = self.locals.len();
        let mut bindings: Option<Vec<PatIdent>> = None;
        let mut outcomes = Vec::new();
        for case in &cases.cases {
            let case = self.try_to_bind(case, quote!(#whole))?;
            let bound = self.locals.slice(outer_locals..self.locals.len());
            let names = bindings.get_or_insert_with(|| bound.iter().map(binding_of).collect());
            let names = names.iter().map(|binding| &binding.ident);
            self.locals.truncate(outer_locals);
            let outcome = self.temporary();
            let test = case.test(&trace);
            let statements = case.statements;
            matched
                .statements
                .extend(quote!(let #outcome = { #statements (#test, (#(#names,)*)) };));
            outcomes.push(outcome);
        }
        for (position, binding) in bindings.iter().flatten().enumerate() {
            let position = Index::from(position);
            let value = quote_spanned!(span=> #trace::first_of([#((#outcomes.0, (#outcomes.1).#position)),*]));
            matched.statements.extend(self.declare(binding, Some(value)));
        }
        self.tested(matched, quote!(#trace::any([#(#outcomes.0),*])))
    }

    fn tested(&self, matched: &mut Matched, test: TokenStream) -> Result<()> {
        matched.tests.push(test);
        Ok(())
    }

    /// Returns the expression that converts a literal or a constant in a pattern to an `i128`.
    fn bound(&self, constant: &Expr, whole: &Ident) -> Result<TokenStream> {
        let span = generated(constant.span());
        let trace = self.trace_at(span);
        match constant {
            Expr::Lit(literal) if is_open(literal) => Ok(quote!(((#literal) as i128))),
            Expr::Lit(literal)
                if matches!(literal.lit, Lit::Int(_) | Lit::Bool(_) | Lit::Byte(_)) =>
            {
                let literal = typing(quote!(#literal), whole, span);
                Ok(quote!((#literal as i128)))
            }
            Expr::Path(path) => {
                let constant = typing(quote!(#path), whole, span);
                Ok(quote_spanned!(span=> #trace::number(#constant)))
            }
            _ => Err(Error::new_spanned(
                constant,
                "a kernel matches integers, `bool`, enums and `Option`: \
                 compare anything else with `if`",
            )),
        }
    }
}

/// Returns the elements of a tuple or array pattern with their positions, without a trailing `..`.
fn leading(parts: &Punctuated<Pat, Token![,]>) -> impl Iterator<Item = (usize, &Pat)> {
    let count = parts.len() - usize::from(matches!(parts.last(), Some(Pat::Rest(_))));
    parts.iter().take(count).enumerate()
}

/// The pattern that declares a local.
fn binding_of(local: &Local) -> PatIdent {
    let mutability = (local.kind == LocalKind::Variable).then(Default::default);
    PatIdent {
        attrs: Vec::new(),
        by_ref: None,
        mutability,
        ident: local.name.clone(),
        subpat: None,
    }
}
