//! Lowers the assertion macros, `panic!` and `unreachable!`.
//!
//! A message is evaluated only on failure. Each native form has the span of the user's macro call,
//! so that its panic reports the user's line.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprBinary, ExprLit, Ident, Lit, Macro, Result, parse_quote};

use super::formats::Formatted;
use super::prepare::arguments;
use super::{Lowering, generated};
use crate::syntax::{is_capitalized, plain_name};

/// The name of the internal macro that `assert_eq!` and `assert_ne!` are rewritten to. Its
/// arguments are a comparison whose operands can safely be evaluated twice, the default message,
/// and the user's message if there is one.
pub(super) const COMPARED: &str = "__assert_compared";

const UNREACHABLE: &str = "internal error: entered unreachable code";

/// The native form and the tracing form.
type Forms = (TokenStream, TokenStream);

/// The message of a failed assertion or a panic.
enum Message {
    /// An expression for a `&'static str`.
    Plain(TokenStream),
    Formatted(Formatted),
}

impl Lowering {
    pub(super) fn panic(&mut self, name: &str, call: &Macro) -> Result<Forms> {
        let mut arguments = arguments(call)?;
        if let ("unreachable", Some(Expr::Lit(ExprLit { lit: Lit::Str(format), .. }))) =
            (name, arguments.first_mut())
        {
            *format =
                syn::LitStr::new(&format!("{UNREACHABLE}: {}", format.value()), format.span());
        }
        let usual = if name == "panic" { "explicit panic" } else { UNREACHABLE };
        let message = self.message(arguments, quote!(#usual))?;
        let span = call.path.span();
        let trace = self.trace_at(generated(span));
        let (text, traced) = match message {
            Message::Plain(text) => {
                (text.clone(), quote_spanned!(generated(span)=> #trace::fail(#text)))
            }
            Message::Formatted(Formatted { text, list, formatter, .. }) => {
                let none = quote!(::core::option::Option::None);
                (
                    text,
                    quote_spanned!(generated(span)=> #trace::fail_showing(#list, #formatter, #none)),
                )
            }
        };
        if self.is_const {
            return Ok((quote!(#call), traced));
        }
        let text = self.noting_line(text, span);
        Ok((quote_spanned!(span=> ::core::panic!("{}", #text)), traced))
    }

    pub(super) fn assertion(&mut self, name: &str, call: &Macro) -> Result<Forms> {
        let kind = name.trim_start_matches("debug_");
        let span = call.path.span();
        let mut arguments = arguments(call)?.into_iter();
        let mut next = || {
            arguments.next().ok_or_else(|| Error::new_spanned(call, "this has too few arguments"))
        };
        let condition = match kind {
            "assert_eq" => comparison(next()?, parse_quote!(==), next()?),
            "assert_ne" => comparison(next()?, parse_quote!(!=), next()?),
            _ => next()?,
        };
        let usual = quote!(::core::concat!("assertion failed: ", ::core::stringify!(#condition)));
        let (native, traced) = self.conditionally(|this| match condition {
            Expr::Binary(comparison) if kind != "assert" && !this.is_const => {
                this.with_named_sides(comparison, &usual, arguments.as_slice(), span)
            }
            condition => this.check(condition, arguments.collect(), usual, None, span),
        })?;
        if name == kind {
            return Ok((native, traced));
        }
        let trace = &self.trace;
        Ok((
            quote!(if ::core::cfg!(debug_assertions) { #native }),
            quote!((if ::core::cfg!(debug_assertions) { #traced } else { #trace::unit() })),
        ))
    }

    /// Binds each operand that is not already a variable to a temporary, and then asserts the
    /// comparison.
    fn with_named_sides(
        &mut self,
        mut comparison: ExprBinary,
        usual: &TokenStream,
        message: &[Expr],
        span: Span,
    ) -> Result<Forms> {
        let mut bindings = Vec::new();
        for side in [&mut *comparison.left, &mut *comparison.right] {
            if !is_variable(side) {
                let name = self.temporary();
                bindings.push(quote!(let #name = #side;));
                *side = parse_quote!(#name);
            }
        }
        let compared = Ident::new(COMPARED, span);
        let mut block =
            syn::parse2(quote!({ #(#bindings)* #compared!(#comparison, #usual, #(#message),*); }))?;
        let traced = self.expression(&mut block)?;
        Ok((quote!(#block), traced))
    }

    /// Lowers the macro [`COMPARED`].
    pub(super) fn compared(&mut self, call: &Macro) -> Result<Forms> {
        let arguments = arguments(call)?;
        let [condition @ Expr::Binary(ExprBinary { left, right, .. }), usual, message @ ..] =
            &arguments[..]
        else {
            return Err(Error::new_spanned(call, "expected a comparison"));
        };
        let sides = [(**left).clone(), (**right).clone()];
        self.check(
            condition.clone(),
            message.to_vec(),
            quote!(#usual),
            Some(sides),
            call.path.span(),
        )
    }

    /// Lowers an assertion of `condition`. If the condition is a comparison, `sides` holds its
    /// operands, whose values are shown after the message.
    fn check(
        &mut self,
        mut condition: Expr,
        message: Vec<Expr>,
        usual: TokenStream,
        sides: Option<[Expr; 2]>,
        span: Span,
    ) -> Result<Forms> {
        let trace = self.trace.clone();
        let holds = self.expression(&mut condition)?;
        let (mut text, list, formatter) = match self.message(message, usual)? {
            Message::Formatted(Formatted { text, list, formatter, .. }) => (text, list, formatter),
            Message::Plain(text) if sides.is_some() => {
                let text = quote!(__granum::String::from(#text));
                (text.clone(), quote!(#trace::unit()), quote!(|()| #text))
            }
            Message::Plain(text) => {
                let traced = quote!(#trace::check(#holds, #text));
                return Ok((self.native_assertion(&condition, text, span), traced));
            }
        };
        let mut shown = quote!(::core::option::Option::None);
        if let Some([mut left, mut right]) = sides {
            let traced_left = self.expression(&mut left)?;
            let traced_right = self.expression(&mut right)?;
            shown = quote!((&__granum::Sides(#traced_left, #traced_right)).granum_sides());
            text = quote!((#text) + (&__granum::Sides(&#left, &#right)).granum_sides().as_str());
        }
        let failure = quote!(#trace::fail_showing(#list, #formatter, #shown));
        let traced = quote!(#trace::end_failure(#trace::begin_failure(#holds), #failure));
        Ok((self.native_assertion(&condition, text, span), traced))
    }

    fn native_assertion(&self, condition: &Expr, text: TokenStream, span: Span) -> TokenStream {
        let text = self.noting_line(text, span);
        quote_spanned!(span=> ::core::assert!(#condition, "{}", #text))
    }

    /// Wraps a native message so that evaluating it records the user's line. This works whichever
    /// panic hook is installed.
    fn noting_line(&self, text: TokenStream, span: Span) -> TokenStream {
        if self.is_const { text } else { quote_spanned!(span=> __granum::failing_here(#text)) }
    }

    /// Lowers the message that `arguments` describe. Without arguments, the message is `usual`.
    fn message(&mut self, arguments: Vec<Expr>, usual: TokenStream) -> Result<Message> {
        Ok(match &arguments[..] {
            [] => Message::Plain(usual),
            [Expr::Lit(ExprLit { lit: Lit::Str(text), .. })]
                if !text.value().replace("{{", "").contains('{') =>
            {
                let text = text.value().replace("{{", "{").replace("}}", "}");
                Message::Plain(quote!(#text))
            }
            _ => Message::Formatted(self.formatted(arguments)?),
        })
    }
}

fn comparison(left: Expr, op: BinOp, right: Expr) -> Expr {
    Expr::Binary(ExprBinary { attrs: Vec::new(), left: Box::new(left), op, right: Box::new(right) })
}

/// Whether `expression` is a variable, possibly with field accesses and dereferences. Such an
/// operand is used in place, because its type may not be `Copy`.
fn is_variable(expression: &Expr) -> bool {
    match expression {
        Expr::Field(field) => is_variable(&field.base),
        Expr::Paren(inner) => is_variable(&inner.expr),
        Expr::Unary(unary) => matches!(unary.op, syn::UnOp::Deref(_)) && is_variable(&unary.expr),
        other => plain_name(other).is_some_and(|name| !is_capitalized(name)),
    }
}
