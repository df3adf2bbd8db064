//! Syntactic analyses of control flow and assignment.

use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, ExprBreak, ExprLoop, Lifetime, Stmt};

/// Whether `expression` diverges: control never reaches its end, so Rust lets it have any type.
pub(crate) fn diverges(expression: &Expr) -> bool {
    match expression {
        Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) => true,
        Expr::Macro(call) => {
            ["panic", "unreachable"].iter().any(|name| call.mac.path.is_ident(name))
        }
        Expr::Match(matching) => matching.arms.iter().all(|arm| diverges(&arm.body)),
        Expr::Paren(inner) => diverges(&inner.expr),
        Expr::Group(inner) => diverges(&inner.expr),
        Expr::Unsafe(inner) => block_diverges(&inner.block),
        Expr::Block(inner) => {
            let broken = inner.label.as_ref().is_some_and(|label| {
                Breaks { label: Some(&label.name), nesting: 1, found: false }.within(&inner.block)
            });
            !broken && block_diverges(&inner.block)
        }
        Expr::If(branch) => {
            block_diverges(&branch.then_branch)
                && branch.else_branch.as_ref().is_some_and(|(_, otherwise)| diverges(otherwise))
        }
        Expr::Loop(ExprLoop { label, body, .. }) => {
            let label = label.as_ref().map(|label| &label.name);
            !Breaks { label, nesting: 0, found: false }.within(body)
        }
        _ => false,
    }
}

pub(crate) fn block_diverges(block: &Block) -> bool {
    block.stmts.iter().any(|statement| matches!(statement, Stmt::Expr(inner, _) if diverges(inner)))
}

/// A visitor that searches for a `break` out of one particular loop or labelled block.
struct Breaks<'a> {
    label: Option<&'a Lifetime>,
    /// The number of loops between the current expression and the target of the search. For a block
    /// the count starts at 1, because a `break` without a label never leaves a block.
    nesting: usize,
    found: bool,
}

impl Breaks<'_> {
    fn within(mut self, block: &Block) -> bool {
        self.visit_block(block);
        self.found
    }
}

impl Visit<'_> for Breaks<'_> {
    fn visit_expr(&mut self, expression: &Expr) {
        if let Expr::Break(ExprBreak { label, .. }) = expression {
            self.found |= label.as_ref().map_or(self.nesting == 0, |name| Some(name) == self.label);
        }
        let nests = matches!(expression, Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_));
        self.nesting += usize::from(nests);
        visit::visit_expr(self, expression);
        self.nesting -= usize::from(nests);
    }
}

/// Whether `operator` is a compound assignment, such as `+=`.
pub(crate) fn assigns(operator: &BinOp) -> bool {
    use BinOp::*;
    matches!(
        operator,
        AddAssign(_)
            | SubAssign(_)
            | MulAssign(_)
            | DivAssign(_)
            | RemAssign(_)
            | BitXorAssign(_)
            | BitAndAssign(_)
            | BitOrAssign(_)
            | ShlAssign(_)
            | ShrAssign(_)
    )
}

/// Whether `expression` contains a `return`, a `break` or a `continue`.
pub(crate) fn may_jump(expression: &Expr) -> bool {
    struct Search(bool);

    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expression: &Expr) {
            self.0 |= matches!(expression, Expr::Break(_) | Expr::Continue(_) | Expr::Return(_));
            visit::visit_expr(self, expression);
        }
    }

    let mut search = Search(false);
    search.visit_expr(expression);
    search.0
}

/// Whether evaluating `expression` may assign to a variable. Every call and macro counts.
pub(crate) fn may_assign(expression: &Expr) -> bool {
    struct Search(bool);

    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expression: &Expr) {
            self.0 |= match expression {
                Expr::Assign(_) | Expr::Call(_) | Expr::MethodCall(_) | Expr::Macro(_) => true,
                Expr::Binary(binary) => assigns(&binary.op),
                _ => false,
            };
            if !self.0 {
                visit::visit_expr(self, expression);
            }
        }

        fn visit_stmt_macro(&mut self, _: &syn::StmtMacro) {
            self.0 = true;
        }
    }

    let mut search = Search(false);
    search.visit_expr(expression);
    search.0
}
