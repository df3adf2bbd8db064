//! Finds the twin (tracing version) of a function that is called by its path. The generated code
//! has the tracer check that the twin belongs to the function that the native body calls.

use std::mem::take;

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{Expr, ExprPath, Ident, PathArguments, Token, Type, parse_quote_spanned};

use super::Lowering;
use super::locals::LocalKind;
use crate::syntax::is_capitalized;

const FLOATS: [&str; 2] = ["f32", "f64"];
const SIGNED: [&str; 5] = ["i8", "i16", "i32", "i64", "isize"];
const UNSIGNED: [&str; 5] = ["u8", "u16", "u32", "u64", "usize"];
const OTHER_PRIMITIVES: [&str; 3] = ["bf16", "bool", "f16"];

/// The free functions of the standard library that have twins, each with its module.
const STANDARD: [(&str, &str); 5] =
    [("array", "from_fn"), ("cmp", "max"), ("cmp", "min"), ("mem", "replace"), ("mem", "swap")];

// These lists repeat the methods in `granum-ir/src/language/inherent.rs`. If a name is missing
// here, a call by path is ambiguous, but only when a user's trait has a method of that name too.
const OF_NUMBERS: &str = "div_euclid midpoint rem_euclid";
const OF_FLOATS: &str = "\
    abs acos acosh asin asinh atan atan2 atanh cbrt ceil clamp copysign cos cosh exp exp2 exp_m1 \
    floor fract hypot is_finite is_infinite is_nan is_normal is_sign_negative is_sign_positive \
    is_subnormal ln ln_1p log log10 log2 max min mul_add next_down next_up powf powi recip round \
    round_ties_even signum sin sin_cos sinh sqrt tan tanh to_bits to_degrees to_radians trunc";
const OF_INTEGERS: &str = "\
    abs_diff checked_add checked_div checked_mul checked_sub count_ones count_zeros ilog2 isqrt \
    leading_ones leading_zeros pow reverse_bits rotate_left rotate_right saturating_add \
    saturating_mul saturating_sub swap_bytes trailing_ones trailing_zeros wrapping_add \
    wrapping_mul wrapping_sub";
const OF_SIGNED: &str = "abs is_negative is_positive signum";

/// The function that one call in a body refers to, as far as the syntax shows.
#[derive(Clone)]
pub(crate) enum Callee {
    /// A free function.
    Free,
    /// A method or an associated function.
    Member(Ident),
}

/// How the tracing body calls a twin.
enum Twin {
    /// The callee constructs a tuple struct or a variant, so the call is traced as a literal.
    Literal,
    /// The twin has this path, provided that the native body calls the matching function.
    Path(TokenStream),
    /// The twin is a method of the struct that has the function's name, and takes these generic
    /// arguments.
    Method { owner: ExprPath, generics: PathArguments },
}

impl Lowering {
    /// Returns a call of the twin of `function` with the `traced` arguments. `function` must not be
    /// a local closure.
    pub(super) fn call_twin(
        &mut self,
        function: &ExprPath,
        arguments: &Punctuated<Expr, Token![,]>,
        traced: &[TokenStream],
        span: Span,
    ) -> TokenStream {
        let trace = self.trace_at(span);
        // A call with a closure argument goes directly to the twin, for two reasons. The tracing
        // body has no native closure from which rustc could infer the native function's generics.
        // And rustc infers a closure's parameter types from the twin's bounds only in a direct
        // call.
        let is_trusted = self.is_library || is_granums(&function.path);
        let is_direct = is_trusted || arguments.iter().any(|value| self.is_closure(value));
        let names: Vec<_> = (0..arguments.len())
            .map(|position| format_ident!("__argument_{position}", span = span))
            .collect();
        // This code follows a `break`, so it never runs. It exists for type inference and for
        // rustc's error messages.
        let inference = call_both(&trace, &names, span);
        match self.find_twin(function, span) {
            Twin::Literal => {
                let fields =
                    traced.iter().enumerate().map(|(at, value)| (at.into(), value.clone()));
                self.literal(&function.path, fields.collect(), None)
            }
            Twin::Path(twin) if is_direct => quote!(#twin(#(#traced),*)),
            Twin::Path(twin) => quote_spanned!(span=> ({
                let __twin = #twin;
                let __native = #function;
                loop { break #trace::callee::callee(__twin, &__native); #inference }
            })(#(#traced),*)),
            Twin::Method { owner, generics } if is_trusted => {
                quote_spanned!(span=> (#owner {}).granum_twin #generics(#(#traced),*))
            }
            Twin::Method { owner, generics } => {
                let owner = value_of_owner(&trace, &owner, span);
                if is_direct {
                    return quote_spanned!(span=> ({ #owner __owner }).granum_twin #generics(#(#traced),*));
                }
                quote_spanned!(span=> ({
                    #owner
                    let __native = #function;
                    #trace::callee::callee_in(&__owner, &__native);
                    let __twin = move |#(#names),*| __owner.granum_twin #generics(#(#names),*);
                    loop { break __twin; #inference }
                })(#(#traced),*))
            }
        }
    }

    fn find_twin(&mut self, function: &ExprPath, span: Span) -> Twin {
        let owner = self.owner(function).unwrap_or_default();
        let is_primitive = [&FLOATS[..], &SIGNED, &UNSIGNED, &OTHER_PRIMITIVES]
            .iter()
            .any(|names| names.contains(&&*owner));
        let mut twin = function.clone();
        let last = twin.path.segments.last_mut().expect("a path has a segment");
        let name = last.ident.clone();
        if name == "Some" {
            return Twin::Path(quote_spanned!(span=> __granum::trace::some));
        }
        if function.qself.is_some() || is_primitive || owner.starts_with(char::is_uppercase) {
            self.callees.push(Callee::Member(name.clone()));
            let suffix = if is_inherent(&owner, &name) { "inherent" } else { "on_device" };
            last.ident = format_ident!("{}_{suffix}", name, span = name.span());
            self.note_member(&last.ident, false);
            return Twin::Path(quote!(#twin));
        }
        let generics = take(&mut last.arguments);
        if STANDARD.iter().any(|(module, known)| owner == *module && name == known) {
            let owner = parse_quote_spanned!(span=> __granum::functions::#name);
            return Twin::Method { owner, generics };
        }
        if is_capitalized(&name) {
            return Twin::Literal;
        }
        if !is_granums(&twin.path) {
            self.callees.push(Callee::Free);
        }
        Twin::Method { owner: twin, generics }
    }

    /// Returns the name of the type or module that precedes the function's name in a path.
    pub(super) fn owner(&self, function: &ExprPath) -> Option<String> {
        let name = match &function.qself {
            Some(qualified) if qualified.position == 0 => type_name(&qualified.ty)?,
            Some(_) => return None,
            None => &function.path.segments.iter().rev().nth(1)?.ident,
        };
        let meant = self.primitive_self.as_ref().filter(|_| name == "Self");
        Some(meant.unwrap_or(name).to_string())
    }

    /// Records which type `Self` refers to.
    pub(crate) fn set_self(&mut self, ty: &Type) {
        let is_number = |name: &&Ident| {
            FLOATS.iter().chain(&SIGNED).chain(&UNSIGNED).any(|number| *name == number)
        };
        self.primitive_self = type_name(ty).filter(is_number).cloned();
    }

    pub(super) fn is_closure(&self, argument: &Expr) -> bool {
        match argument {
            Expr::Closure(_) => true,
            Expr::Reference(reference) => self.is_closure(&reference.expr),
            _ => self.local(argument) == Some(LocalKind::Closure),
        }
    }

    /// Records that the body needs the twin `name` of a method or an associated function.
    pub(super) fn note_member(&mut self, name: &Ident, is_method: bool) {
        if !self.is_library {
            self.members.insert(name.to_string(), is_method);
        }
    }

    /// Wraps `body` with a fallback trait that declares each recorded twin, under a bound that no
    /// type satisfies. If a twin is missing, rustc then prints Granum's message for that bound.
    pub(super) fn explain_missing_members(&self, body: TokenStream) -> TokenStream {
        if self.members.is_empty() {
            return body;
        }
        let members = self.members.iter().map(|(name, is_method)| {
            let name = format_ident!("{name}");
            let receiver = is_method.then(|| quote!(&self));
            quote!(fn #name(#receiver) {})
        });
        quote!({
            #[allow(non_snake_case)]
            trait __NotInKernels { #(#members)* }
            impl<T: __granum::trace::callee::HasDeviceMethod> __NotInKernels for T {}
            #body
        })
    }
}

/// Whether `path` was generated by the macros and refers to one of Granum's helper functions.
pub(super) fn is_granums(path: &syn::Path) -> bool {
    path.segments.first().is_some_and(|first| first.ident == "__granum")
}

/// Returns statements that bind `__owner` to a value of the struct at `path`. If there is no such
/// struct, the statements make rustc explain why.
///
/// The struct must be named in a pattern. Given `name::twin`, rustc would report a function without
/// a twin as a missing crate. Given `<name>::twin`, it would not infer the generics of a tuple
/// struct.
fn value_of_owner(trace: &TokenStream, path: &ExprPath, span: Span) -> TokenStream {
    quote_spanned! {span=>
        let __owner = #trace::callee::Owner::owner();
        let #path { .. } = __owner;
        let __mark = ::core::marker::PhantomData;
        __owner.granum_resolved(__mark);
        #trace::callee::require_twin(__mark, #trace::callee::not_found());
    }
}

/// Calls `__twin` and `__native` with the same types, so that rustc infers the generics of both.
fn call_both(trace: &TokenStream, names: &[Ident], span: Span) -> TokenStream {
    quote_spanned! {span=>
        #(let #names = #trace::no_maker();)*
        let __result = #trace::type_of(__twin(#(#trace::traced(#names)),*));
        #trace::agree(__native(#(#names),*), __result);
    }
}

/// Returns the name of a type that is written as a single identifier.
fn type_name(ty: &Type) -> Option<&Ident> {
    match ty {
        Type::Group(inner) => type_name(&inner.elem),
        Type::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// Whether `owner::name` is an inherent method of a numeric type, which Rust prefers to any trait
/// method.
fn is_inherent(owner: &str, name: &Ident) -> bool {
    let lists: &[&str] = if FLOATS.contains(&owner) {
        &[OF_NUMBERS, OF_FLOATS]
    } else if SIGNED.contains(&owner) {
        &[OF_NUMBERS, OF_INTEGERS, OF_SIGNED]
    } else if UNSIGNED.contains(&owner) {
        &[OF_NUMBERS, OF_INTEGERS]
    } else {
        &[]
    };
    lists.iter().flat_map(|list| list.split(' ')).any(|known| name == known)
}
