//! Lets a trait method for `Complex` forward to the inherent method of the same name by its path.
//!
//! In `fn exp(self) -> Self { Complex::exp(self) }`, the path would match two twins (tracing
//! versions): the trait's and Granum's. The macro cannot simply pick Granum's, because `Complex`
//! may also name a type of the user's. So the call is rewritten to `self.exp()`, which means the
//! same in Rust, and for which rustc selects the right twin by the receiver's type.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, ExprCall, Ident, ImplItemFn, ReceiverKind, Type, parse_quote};

use crate::syntax::plain_name;

/// The methods of `Complex` that have twins.
const METHODS: &str = "\
    arg conj cos cosh exp inv is_finite is_infinite is_nan l1_norm ln norm norm_sqr powf powi powu \
    scale sin sinh sqrt to_polar unscale";

/// Rewrites the forwarding calls in `function`, which is part of a trait's `impl` for `owner`.
pub(super) fn call_as_methods(owner: &Type, function: &mut ImplItemFn) {
    let name = &function.sig.ident;
    let takes_value = function
        .sig
        .receiver()
        .is_some_and(|receiver| matches!(receiver.kind, ReceiverKind::Value));
    if takes_value && is_complex(owner) && METHODS.split(' ').any(|known| name == known) {
        Rewrite(name).visit_block_mut(&mut function.block);
    }
}

fn is_complex(ty: &Type) -> bool {
    match ty {
        Type::Group(inner) => is_complex(&inner.elem),
        Type::Path(ty) => ty.path.segments.last().is_some_and(|last| names_complex(&last.ident)),
        _ => false,
    }
}

fn names_complex(name: &Ident) -> bool {
    ["Complex", "Complex32", "Complex64", "Self"].iter().any(|known| name == known)
}

struct Rewrite<'a>(&'a Ident);

impl Rewrite<'_> {
    fn as_method(&self, ExprCall { func, args, .. }: &ExprCall) -> Option<Expr> {
        let Expr::Path(function) = &**func else { return None };
        let mut segments = function.path.segments.iter().rev();
        let method = segments.next().filter(|last| last.ident == *self.0)?;
        let is_inherent = match &function.qself {
            Some(qualified) => qualified.position == 0 && is_complex(&qualified.ty),
            None => names_complex(&segments.next()?.ident),
        };
        let receiver = args.first()?;
        let name = match receiver {
            Expr::Reference(reference) => plain_name(&reference.expr)?,
            other => plain_name(other)?,
        };
        let rest = args.iter().skip(1);
        (is_inherent && name == "self").then(|| parse_quote!((#receiver).#method(#(#rest),*)))
    }
}

impl VisitMut for Rewrite<'_> {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        if let Expr::Call(call) = expression
            && let Some(method_call) = self.as_method(call)
        {
            *expression = method_call;
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}
