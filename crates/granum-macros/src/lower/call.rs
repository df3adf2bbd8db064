//! Lowers closures, and calls of functions, methods and closures.

use std::mem::{replace, take};

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{
    Error, Expr, ExprCall, ExprClosure, ExprMethodCall, ExprRange, Ident, Lit, Pat, Path,
    PathSegment, RangeLimits, Result, ReturnType, parse_quote, parse_quote_spanned,
};

use super::callee::Callee;
use super::inference::keep_signed;
use super::locals::LocalKind;
use super::places::{Purpose, parenthesize};
use super::refusal::refuse_move;
use super::spans::start;
use super::{Lowering, generated, ungrouped};
use crate::capture::Use;
use crate::flow::may_assign;
use crate::syntax::has_index;

/// The methods of `SpecialFunctions`. The standard library has unstable methods of the same names.
const RESERVED: [&str; 4] = ["erf", "erfc", "gamma", "ln_gamma"];

/// Returns the name under which a native body calls `map` with a closure, with the span of `map`.
/// `device/mapping.rs` explains why the method is renamed.
pub(crate) fn map_alias(map: &Ident) -> Ident {
    Ident::new("granum_map", map.span())
}

impl Lowering {
    /// Lowers a method call. The tracing form calls a method of the placeholder that `lookup()`
    /// returns, which has the receiver's native type, so that rustc selects the twin by that type.
    pub(super) fn method_call(&mut self, call: &mut ExprMethodCall) -> Result<TokenStream> {
        if let Some(traced) = self.standard_method(call)? {
            return Ok(traced);
        }
        let ExprMethodCall { receiver, method, turbofish, args, .. } = call;
        self.callees.push(Callee::Member(method.clone()));
        self.has_reserved_name |= RESERVED.iter().any(|name| method == name);
        let maps = method == "map" && args.len() == 1 && self.is_closure(&args[0]);
        let kept = args.iter().any(may_assign).then(|| quote!(.kept()));
        let span = generated(method.span());
        let read = has_index(receiver).then(|| quote!(.read()));
        let (traced, arguments) = match (method.to_string().as_str(), args.len()) {
            ("own", 1) => {
                let (index, usage) = self.index(&mut args[0], true)?;
                (self.place(receiver, &[usage], Purpose::ReadToOwn)?, vec![index])
            }
            ("len" | "is_empty" | "extent" | "begin" | "end", _) => {
                (self.place(receiver, &[Use::Shape], Purpose::Read)?, self.arguments(args)?)
            }
            ("into", 0) if !self.is_exclusive(receiver) => {
                let traced = self.expression(receiver)?;
                (keep_signed(receiver, traced), Vec::new())
            }
            _ => (self.place(receiver, &[Use::Anywhere], Purpose::Read)?, self.arguments(args)?),
        };
        if read.is_some() {
            parenthesize(receiver);
        }
        let value = self.temporary();
        let twin = format_ident!("{method}_in_kernel", span = method.span());
        self.note_member(&twin, true);
        if maps {
            *method = map_alias(method);
        }
        Ok(quote_spanned!(span=> {
            let #value = #traced #read;
            #value.lookup().#twin #turbofish(#value.granum_receiver() #kept, #(#arguments),*)
        }))
    }

    /// Lowers the standard methods that have an operand which is not a value in a kernel: `expect`
    /// with its string, and `contains` with its range. Returns `None` for an ordinary method.
    fn standard_method(&mut self, call: &mut ExprMethodCall) -> Result<Option<TokenStream>> {
        let span = generated(call.method.span());
        let trace = self.trace_at(span);
        let name = call.method.to_string();
        match (ungrouped(&mut call.receiver), name.as_str(), call.args.first_mut()) {
            (option, "expect", Some(Expr::Lit(message))) if matches!(message.lit, Lit::Str(_)) => {
                let option = self.expression(option)?;
                Ok(Some(quote_spanned!(span=> #trace::expect(#option, #message))))
            }
            (
                Expr::Range(ExprRange { start: Some(start), limits, end: Some(end), .. }),
                "contains",
                Some(value),
            ) => {
                let closed = matches!(limits, RangeLimits::Closed(_));
                let start = self.expression(start)?;
                let end = self.expression(end)?;
                let value = self.expression(value)?;
                Ok(Some(quote_spanned!(span=> #trace::contains(#start, #end, #closed, #value))))
            }
            (Expr::Range(_), ..) | (_, "iter" | "iter_mut" | "into_iter", None) => {
                let message = "in a kernel, an iterator is used where it is made: in a `for`, \
                               or with a method such as `sum` or `fold`";
                Err(Error::new_spanned(&call.method, message))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn call(&mut self, call: &mut ExprCall) -> Result<TokenStream> {
        let span = generated(start(&call.func));
        let trace = self.trace_at(span);
        let local = self.local(&call.func);
        let function = match ungrouped(&mut call.func) {
            Expr::Path(function) if local.is_none_or(|kind| kind == LocalKind::Closure) => function,
            other => {
                return Err(Error::new_spanned(
                    other,
                    "a kernel calls only `#[device]` functions and closures, by name",
                ));
            }
        };
        if local.is_none()
            && self.function.as_ref().is_some_and(|name| function.path.is_ident(name))
        {
            return Err(Error::new_spanned(
                function,
                "a device function cannot call itself: use a loop",
            ));
        }
        let is_named = |name: &str| function.path.segments.iter().any(|part| part.ident == name);
        if local.is_none() && call.args.is_empty() && (is_named("size_of") || is_named("align_of"))
        {
            return Ok(quote_spanned!(span=> #trace::constant(#function())));
        }
        if function.qself.is_none() && is_named("Default") {
            let message = "in a kernel, name the type, as in `f64::default()`";
            return Err(Error::new_spanned(function, message));
        }
        // Among the numeric types only `usize` implements `From<usize>`, so the argument of any
        // other type's `from` must not be inferred as a `usize`.
        let converts = function.path.segments.last().is_some_and(|last| last.ident == "from")
            && self.owner(function).is_some_and(|owner| owner != "usize")
            && !call.args.iter().any(|argument| self.is_exclusive(argument));
        let mut arguments = self.arguments(&mut call.args)?;
        if let (true, [argument]) = (converts, &mut arguments[..]) {
            *argument = keep_signed(&mut call.args[0], take(argument));
        }
        if local.is_some() {
            return Ok(quote!(#function(#(#arguments),*)));
        }
        let traced = self.call_twin(function, &call.args, &arguments, span);
        inline_from_fn(&mut function.path);
        Ok(traced)
    }

    fn arguments<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        let lower = |argument: &mut Expr| match argument {
            Expr::Closure(closure) => {
                closure.attrs.push(parse_quote!(#[inline(always)]));
                self.closure(closure)
            }
            Expr::Reference(syn::ExprReference { mutability, expr, .. })
                if matches!(**expr, Expr::Closure(_)) =>
            {
                let Expr::Closure(closure) = &mut **expr else { unreachable!("it is one") };
                let closure = self.closure(closure)?;
                Ok(quote!(&#mutability #closure))
            }
            Expr::Reference(reference)
                if self.local(&reference.expr) == Some(LocalKind::Closure) =>
            {
                Ok(quote!(#reference))
            }
            _ if self.local(argument) == Some(LocalKind::Closure) => Ok(quote!(#argument)),
            _ if self.is_exclusive(argument) => {
                let span = generated(start(argument));
                let trace = self.trace_at(span);
                let reference = self.expression(argument)?;
                Ok(quote_spanned!(span=> #trace::reborrow(#reference)))
            }
            // The empty index `[]` has no element from which rustc could infer its type.
            Expr::Array(array) if array.elems.is_empty() => Ok(self.index(argument, false)?.0),
            _ => self.expression(argument),
        };
        arguments.into_iter().map(lower).collect()
    }

    /// Lowers a closure. The tracing form is a closure over traced values, which traces the body
    /// again at each call.
    pub(super) fn closure(&mut self, closure: &mut ExprClosure) -> Result<TokenStream> {
        refuse_move(closure)?;
        let trace = self.trace.clone();
        let outer_locals = self.locals.len();
        let mut parameters = Vec::new();
        let mut bindings = Vec::new();
        for pattern in &closure.inputs {
            let name = self.temporary();
            let ty =
                if let Pat::Type(typed) = pattern { (*typed.ty).clone() } else { parse_quote!(_) };
            parameters.push(quote!(#name: #trace::Traced<#ty>));
            bindings.push(self.bind(pattern, quote!(#name))?);
        }
        let outer_targets = take(&mut self.targets);
        let outer_may_have_returned = replace(&mut self.may_have_returned, false);
        let body = self.conditionally(|this| this.function_body(&mut closure.body))?;
        self.targets = outer_targets;
        self.may_have_returned = outer_may_have_returned;
        self.locals.truncate(outer_locals);
        let output = if let ReturnType::Type(_, ty) = &closure.output {
            quote!(-> #trace::Traced<#ty>)
        } else {
            quote!()
        };
        Ok(quote!(|#(#parameters),*| #output { #(#bindings)* #body }))
    }
}

/// Redirects a native call of `std::array::from_fn` to a version that is always inlined.
fn inline_from_fn(path: &mut Path) {
    let names: Vec<_> = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    if let [krate, module, name] = &names[..]
        && (krate == "std" || krate == "core")
        && module == "array"
        && name == "from_fn"
    {
        let PathSegment { ident, arguments } = &path.segments[2];
        *path = parse_quote_spanned!(ident.span()=> __granum::inlined::from_fn #arguments);
    }
}
