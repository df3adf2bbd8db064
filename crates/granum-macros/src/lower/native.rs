//! Rewrites indexing and closures in the native body. `loops.rs` rewrites its loops.
//!
//! Syntax cannot distinguish a View from an array, and the elements of a View are loaded and stored
//! by value, never borrowed. So indexing becomes function calls that work for both. The calls keep
//! the user's span, because rustc would otherwise blame the whole kernel for a wrong index.

use std::mem::replace;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprIndex, Ident, Member, UnOp};

use super::inference::index_fallback;
use super::order::{Order, Side, Sides};
use super::{generated, hidden, path_to};
use crate::syntax::has_index;

/// Returns the native form of reading an indexed place. For example, `a[i].b[j]` becomes
/// `*load(&*reach_member(reach(&a, i), |whole| &whole.b), j)`.
///
/// `span` is the start of the place before its captures were renamed. If `indices_first` is set,
/// the indices are evaluated before `a` is borrowed.
pub(super) fn read(place: &Expr, span: Span, indices_first: bool) -> Expr {
    let mut steps = Vec::new();
    let mut base = split(place, &mut steps).to_token_stream();
    let mut indices = Vec::new();
    let mut call = TokenStream::new();
    for (position, Step { indexing, fields }) in steps.iter().enumerate() {
        let mut index = indexing.index.to_token_stream();
        if indices_first {
            let name = format_ident!("__granum_index_{position}", span = generated(span));
            indices.push(quote!(let #name = #index;));
            index = quote!(#name);
        }
        let fallback = index_fallback(&indexing.index, span);
        let is_last = position + 1 == steps.len();
        call = if is_last && fields.is_empty() {
            quote_spanned!(span=> __granum::load(&(#base), #index, #fallback))
        } else {
            quote_spanned!(span=> __granum::reach(&(#base), #index, #fallback))
        };
        if !fields.is_empty() {
            let pick = pick(span, quote!(), fields);
            call = if is_last {
                quote_spanned!(span=> __granum::load_member(#call, #pick))
            } else {
                quote_spanned!(span=> __granum::reach_member(#call, #pick))
            };
        }
        base = quote_spanned!(span=> *#call);
    }
    if indices_first {
        call = quote_spanned!(generated(span)=> { #(#indices)* #call });
    }
    let op = UnOp::Deref(syn::Token![*](span));
    Expr::Unary(syn::ExprUnary { attrs: Vec::new(), op, expr: Box::new(Expr::Verbatim(call)) })
}

/// Returns the native form of an assignment to an indexed place. For example, `a[i][j] += v`
/// becomes `modify(v, j, *reach_mut(i, a), |element, v| *element += v)`. The value and the indices
/// are evaluated before anything is borrowed.
pub(super) fn assignment(
    left: &Expr,
    op: Option<BinOp>,
    right: &Expr,
    order: Order,
) -> TokenStream {
    let mut steps = Vec::new();
    let mut root = split(left, &mut steps).clone();
    let [value, element] =
        ["__granum_value", "__granum_element"].map(|name| Ident::new(name, left.span()));
    let operands = hidden("operands");
    let operator = op.map_or(quote!(=), |op| quote!(#op));
    let target = quote_spanned!(left.span()=> (*#element));
    let update = quote_spanned!(generated(left.span())=> #target #operator #value);
    // With the braces, the closure keeps the span of the place, so that rustc reports a wrong View
    // only once.
    let mut change = quote_spanned!(left.span()=> #[inline(always)] |#element, #value| { #update });
    if order.of_sides {
        change = quote!(#operands.of_change(#change));
    }
    // The statements that evaluate the parts of the place, and the names that they bind.
    let mut statements = Vec::new();
    let mut names = Vec::new();
    let mut patterns = Vec::new();
    if let Some(computed) = computed_base(&mut root).filter(|_| order.of_base) {
        let name = Ident::new("__granum_base", generated(left.span()));
        let computed = replace(computed, path_to(name.clone()));
        statements.push(quote!(let mut #name = #computed;));
        patterns.push(quote!(mut #name));
        names.push(name);
    }
    let mut base = root.to_token_stream();
    let mut call = TokenStream::new();
    for (position, Step { indexing, fields }) in steps.iter().enumerate() {
        let span = indexing.span();
        let is_last = position + 1 == steps.len();
        let mut index = indexing.index.to_token_stream();
        if steps.len() > 1 || order.of_sides {
            let name = format_ident!("__granum_index_{position}", span = left.span());
            statements.push(quote!(let #name = #index;));
            index = quote!(#name);
            patterns.push(quote!(#name));
            names.push(name);
        }
        let fallback = index_fallback(&indexing.index, span);
        let place = quote_spanned!(span=> #base.granum_place(), #fallback);
        let reached = quote_spanned!(span=> __granum::reach_mut(#index, #place));
        if order.has_jump && (!is_last || order.of_sides) {
            statements.push(quote!(let _ = #reached;));
        }
        let pick = pick(span, quote!(mut), fields);
        call = match (is_last, fields.is_empty()) {
            (false, true) => reached,
            (false, false) => quote_spanned!(span=> __granum::reach_member_mut(#reached, #pick)),
            (true, false) => {
                quote_spanned!(span=> __granum::modify_member(#value, #reached, #pick, #change))
            }
            (true, true) if op.is_some() => {
                quote_spanned!(span=> __granum::modify(#value, #index, #place, #change))
            }
            (true, true) => quote_spanned!(span=> __granum::store(#value, #index, #place)),
        };
        base = quote_spanned!(span=> (*#call));
    }
    let Some(op) = op.filter(|_| order.of_sides) else {
        // As the scrutinee of a `match`, the value keeps alive the temporaries that it may borrow.
        return quote!({ match (#right) { #value => { #(#statements)* #call } } });
    };
    let span = left.span();
    let left =
        Side { code: quote!({ #(#statements)* (#(#names,)*) }), pattern: quote!((#(#patterns,)*)) };
    let right = Side { code: quote!(#right), pattern: quote!(#value) };
    Sides { op, span, left, right }.then(order, &operands, call)
}

/// Returns the computed value that a place starts from, such as `f()` in `f().a`, or `None` if the
/// place starts from a name. `place` is the part before the first index.
fn computed_base(place: &mut Expr) -> Option<&mut Expr> {
    match place {
        Expr::Field(field) => computed_base(&mut field.base),
        Expr::Paren(inner) => computed_base(&mut inner.expr),
        // A dereferenced verbatim expression is an element access that `read` has generated.
        Expr::Unary(unary) => computed_base(&mut unary.expr),
        Expr::Path(_) | Expr::Verbatim(_) => None,
        _ => Some(place),
    }
}

/// Returns the two arguments that select the fields after an index: a `PicksField` promise and a
/// closure that borrows the fields.
fn pick(span: Span, mutability: TokenStream, fields: &[&Member]) -> TokenStream {
    let whole = Ident::new("__granum_whole", span);
    let closure =
        quote_spanned!(span=> #[inline(always)] |#whole| &#mutability #whole #(.#fields)*);
    let promise = quote_spanned!(span=> __granum::PicksField::promise());
    // SAFETY: `promise` must accompany a closure of the form `|whole| &whole.a.b` or
    // `|whole| &mut whole.a.b`. The closure above has that form.
    quote!(unsafe { #promise }, #closure)
}

/// One index of a place, and the fields that follow it.
struct Step<'a> {
    indexing: &'a ExprIndex,
    fields: Vec<&'a Member>,
}

/// Returns the part of a place before its first index, and appends the rest to `steps`.
fn split<'a>(place: &'a Expr, steps: &mut Vec<Step<'a>>) -> &'a Expr {
    match place {
        Expr::Index(indexing) => {
            let root = split(&indexing.expr, steps);
            steps.push(Step { indexing, fields: Vec::new() });
            root
        }
        Expr::Field(field) if has_index(place) => {
            let root = split(&field.base, steps);
            steps.last_mut().expect("there is an index").fields.push(&field.member);
            root
        }
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. })
            if has_index(place) =>
        {
            split(expr, steps)
        }
        _ => place,
    }
}

/// Marks a closure that is not a function argument as `#[inline(always)]`. Such a closure can have
/// an attribute only inside a block. Without inlining, it would benefit from neither the loop's
/// vector instructions nor its constants.
pub(super) fn inline(closure: &mut Expr) {
    *closure =
        Expr::Verbatim(quote_spanned!(generated(closure.span())=> { #[inline(always)] #closure }));
}
