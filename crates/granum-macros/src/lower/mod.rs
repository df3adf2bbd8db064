//! One walk over the user's code that yields both bodies.
//!
//! Each method takes a piece of syntax, rewrites it in place into its native form, and returns its
//! tracing form. The native form differs only in its captures and its indexing.

mod branches;
mod call;
mod control;
mod expression;
mod loops;
mod macros;
mod names;
mod native;
mod patterns;
mod places;
mod refusal;

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Ident, Path, Result};

use self::control::Target;
use self::names::Local;
use crate::capture::Capture;
use crate::uniformity;

pub(crate) struct Lowering {
    /// The path of the runtime's hidden module.
    pub(crate) private: TokenStream,
    /// The path of the tracer.
    trace: TokenStream,
    /// Whether a free name is a capture. In a `#[device]` function it is a constant.
    is_kernel: bool,
    /// The name by which the function being lowered could call itself.
    function: Option<Ident>,
    /// The native body's proof that an index is the item's own.
    pub(crate) item: Ident,
    /// How many names the item's index is taken apart into.
    item_names: usize,
    pub(crate) captures: Vec<Capture>,
    /// The locals in scope, innermost last.
    locals: Vec<Local>,
    /// The constants that the blocks in scope declare.
    constants: Vec<Ident>,
    /// What a jump can leave, innermost last.
    targets: Vec<Target>,
    /// How many branches, loops and closures stand around the present expression.
    conditional: usize,
    /// Whether a `return` of the innermost function or closure has been passed.
    may_have_returned: bool,
    temporaries: usize,
}

impl Lowering {
    pub(crate) fn of_function(krate: &Path, function: Option<Ident>) -> Self {
        Self {
            private: quote!(#krate::__private),
            trace: quote!(__granum::trace),
            is_kernel: false,
            function,
            item: hidden("_item"),
            item_names: 0,
            captures: Vec::new(),
            locals: Vec::new(),
            constants: Vec::new(),
            targets: Vec::new(),
            conditional: 0,
            may_have_returned: false,
            temporaries: 0,
        }
    }

    pub(crate) fn of_kernel(krate: &Path) -> Self {
        Self { is_kernel: true, ..Self::of_function(krate, None) }
    }

    /// The whole body of a kernel or a function.
    pub(crate) fn outer_body(&mut self, body: &mut Expr) -> Result<TokenStream> {
        Ungroup.visit_expr_mut(body);
        refusal::refuse_cfg(body)?;
        uniformity::check(body)?;
        self.function_body(body)
    }

    /// The `use` that both bodies need in scope.
    pub(crate) fn import(&self) -> TokenStream {
        let private = &self.private;
        quote! {
            #[allow(unused_imports, clippy::wildcard_imports)]
            use #private::{self as __granum, methods::*};
        }
    }

    /// The tracer's path at the user's token, so that errors in a call point there. They would
    /// not if it started with `$crate`, so it starts with the name that `import` brings in.
    fn trace_at(&self, span: Span) -> TokenStream {
        quote_spanned!(span=> __granum::trace)
    }

    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        hidden(&format!("value_{}", self.temporaries))
    }
}

/// A name that the user's code can neither see nor shadow.
pub(crate) fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The span of generated code that stands for the user's code at `span`.
fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// Removes the invisible groups around what a `macro_rules!` put in. rustc would ignore them in the
/// native body, and read `$sum * 2` as `a + b * 2`. Without them, syn prints parentheses.
struct Ungroup;

impl VisitMut for Ungroup {
    fn visit_expr_mut(&mut self, expression: &mut Expr) {
        while let Expr::Group(group) = expression {
            *expression = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
        }
        visit_mut::visit_expr_mut(self, expression);
    }
}

/// `expression` without its parentheses, visible or left by another macro.
pub(crate) fn ungrouped(expression: &mut Expr) -> &mut Expr {
    match expression {
        Expr::Paren(inner) => ungrouped(&mut inner.expr),
        Expr::Group(inner) => ungrouped(&mut inner.expr),
        other => other,
    }
}

/// Whether a name is spelled as those of types, variants and constants are. Syntax cannot tell a
/// type from a module, nor a constant from a binding. A wrong guess fails to compile.
pub(crate) fn is_capitalized(name: &Ident) -> bool {
    name.to_string().starts_with(char::is_uppercase)
}
