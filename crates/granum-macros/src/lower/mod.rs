//! Lowering: a single walk over the user's code that produces both bodies.
//!
//! Each method takes a piece of syntax, rewrites it in place into its *native form*, which rustc
//! compiles for the host, and returns its *tracing form*, which builds the IR for devices. The
//! native form differs from the user's code mainly in its captures, its indexing and its loops.
//! Where the user's code calls a function, the tracing form calls the function's *twin*, the
//! tracing version that `#[device]` generates.
//!
//! The submodules each add the methods for one kind of syntax to [`Lowering`].

mod alternatives;
mod assertions;
mod branches;
mod call;
mod callee;
mod chains;
mod control;
mod expression;
mod formats;
mod inference;
mod iterators;
mod lines;
mod locals;
mod loops;
mod macros;
mod names;
mod native;
mod offers;
mod order;
mod patterns;
mod places;
mod prepare;
mod refusal;
mod sections;
mod spans;

use std::collections::{BTreeMap, HashMap};

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Expr, ExprPath, Ident, Path, Result};

pub(crate) use self::call::map_alias;
pub(crate) use self::callee::Callee;
use self::control::Target;
use self::locals::Locals;
use self::prepare::prepare;
use crate::capture::Capture;
use crate::syntax::Name;
use crate::uniformity;

/// The state of lowering one kernel or one `#[device]` function.
pub(crate) struct Lowering {
    /// The path of the runtime crate's `__private` module.
    pub(crate) private: TokenStream,
    /// The path of the tracer.
    trace: TokenStream,
    /// Whether the code is a kernel. A name that the code does not declare is a capture in a
    /// kernel, and a constant in a `#[device]` function.
    is_kernel: bool,
    /// Whether the code is part of Granum. A kernel fault in such code is reported at the line of
    /// the user's call.
    pub(crate) is_library: bool,
    /// Whether the function is a `const fn`, whose native body can neither format a message nor
    /// record the line of a kernel fault.
    pub(crate) is_const: bool,
    /// Whether the function's result is a reference.
    pub(crate) returns_reference: bool,
    /// Whether the body calls a method that has the name of an unstable standard library method.
    has_reserved_name: bool,
    /// The source line that the tracer is known to have recorded when it reaches the current
    /// expression.
    line: Option<usize>,
    /// The name of the free function that is being lowered, used to detect direct recursion.
    function: Option<Ident>,
    /// The native body's parameter that marks an index as the item's own, as in `item.at(i)`.
    pub(crate) item: Ident,
    /// The number of components in the pattern of the item's index: 1 for `|i|`, 2 for `|[i, j]|`.
    item_names: usize,
    pub(crate) captures: Vec<Capture>,
    /// For each variable, the positions in `captures` of the captures whose place starts from it.
    captures_of: HashMap<Option<Name>, Vec<usize>>,
    /// The callee of each call in the body, except calls of closures.
    pub(crate) callees: Vec<Callee>,
    /// The names of the twins that the body needs for methods (`true`) and for associated functions
    /// (`false`).
    members: BTreeMap<String, bool>,
    /// The name of the type `Self`, if it is a primitive numeric type.
    primitive_self: Option<Ident>,
    locals: Locals,
    /// The constants that the blocks in scope declare.
    constants: Vec<Ident>,
    /// The enclosing loops and labelled blocks, innermost last.
    targets: Vec<Target>,
    /// The number of branches, loops and closures that enclose the current expression.
    conditional: usize,
    /// Whether a `return` occurs earlier in the innermost function or closure.
    may_have_returned: bool,
    /// The number of temporary names that have been generated.
    temporaries: usize,
    /// The number of expressions that have been lowered.
    expressions: usize,
}

impl Lowering {
    pub(crate) fn of_function(krate: &Path, function: Option<Ident>) -> Self {
        Self {
            private: quote!(#krate::__private),
            trace: quote!(__granum::trace),
            is_kernel: false,
            is_library: krate.is_ident("crate") || krate.is_ident("space_core"),
            is_const: false,
            returns_reference: false,
            has_reserved_name: false,
            line: None,
            function,
            item: hidden("_item"),
            item_names: 0,
            captures: Vec::new(),
            captures_of: HashMap::new(),
            callees: Vec::new(),
            members: BTreeMap::new(),
            primitive_self: None,
            locals: Locals::default(),
            constants: Vec::new(),
            targets: Vec::new(),
            conditional: 0,
            may_have_returned: false,
            temporaries: 0,
            expressions: 0,
        }
    }

    pub(crate) fn of_kernel(krate: &Path) -> Self {
        Self { is_kernel: true, ..Self::of_function(krate, None) }
    }

    /// Lowers the whole body of a kernel or a function.
    pub(crate) fn outer_body(&mut self, body: &mut Expr) -> Result<TokenStream> {
        prepare(body)?;
        refusal::refuse_cfg(body)?;
        uniformity::check(body)?;
        self.fuse_iterators(body)?;
        let has_offers = self.returns_reference && offers::mark_results(body);
        let traced = self.function_body(body)?;
        let traced = if has_offers { self.choose_offer(traced) } else { traced };
        Ok(self.explain_missing_members(traced))
    }

    /// Returns the `#[allow]` attribute that the native body needs, if any. Call this after
    /// lowering.
    pub(crate) fn allowances(&self) -> Option<syn::Attribute> {
        self.has_reserved_name.then(|| syn::parse_quote!(#[allow(unstable_name_collisions)]))
    }

    /// The `use` that both bodies need in scope.
    pub(crate) fn import(&self) -> TokenStream {
        let private = &self.private;
        quote! {
            #[allow(unused_imports, clippy::wildcard_imports)]
            use #private::{self as __granum, methods::*};
        }
    }

    /// Returns the tracer's path with the span of the user's token, so that errors in a generated
    /// call point at that token. A path that starts with `$crate` would lose the span, so this path
    /// starts with the alias that `import` declares.
    fn trace_at(&self, span: Span) -> TokenStream {
        quote_spanned!(span=> __granum::trace)
    }

    fn temporary(&mut self) -> Ident {
        self.temporaries += 1;
        hidden(&format!("value_{}", self.temporaries))
    }
}

/// Returns a hygienic identifier, which the user's code can neither refer to nor shadow.
pub(crate) fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Returns the span for code that is generated from the user's code at `span`. The span is
/// hygienic, but errors point at the user's code.
fn generated(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// Returns the expression that consists only of `name`.
fn path_to(name: Ident) -> Expr {
    Expr::Path(ExprPath { attrs: Vec::new(), qself: None, path: name.into() })
}

/// Returns `expression` without its parentheses, and without the invisible groups that another
/// macro has left around it.
pub(crate) fn ungrouped(expression: &mut Expr) -> &mut Expr {
    match expression {
        Expr::Paren(inner) => ungrouped(&mut inner.expr),
        Expr::Group(inner) => ungrouped(&mut inner.expr),
        other => other,
    }
}
