//! Rejects a collective operation, such as a barrier, where the syntax shows that only some of a
//! team's threads would reach it. The cases that the syntax does not reveal are checked when the
//! kernel runs.

use syn::visit::{self, Visit};
use syn::{Error, Expr, ExprMethodCall, Ident, Result};

use crate::syntax::plain_name;

/// The collectives that every thread of a team must reach.
const OF_THE_TEAM: [&str; 7] =
    ["barrier", "scan", "broadcast", "single", "parallel_for", "parallel_reduce", "parallel_scan"];
/// The collectives that every vector lane of a thread must reach.
const OF_A_THREAD: [&str; 3] = ["vector_for", "vector_reduce", "vector_scan"];

pub(crate) fn check(body: &Expr) -> Result<()> {
    let mut walk = Walk { divided: Vec::new(), outcome: Ok(()) };
    walk.visit_expr(body);
    walk.outcome
}

struct Walk {
    /// The teams whose threads have diverged at the current expression. The flag says whether the
    /// lanes of each thread have diverged too.
    divided: Vec<(Ident, bool)>,
    outcome: Result<()>,
}

impl Visit<'_> for Walk {
    fn visit_expr(&mut self, expression: &Expr) {
        let outer = self.divided.len();
        let head = match expression {
            Expr::If(branch) => Some(&*branch.cond),
            Expr::While(repeat) => Some(&*repeat.cond),
            Expr::ForLoop(repeat) => Some(&*repeat.expr),
            Expr::Match(matching) => Some(&*matching.expr),
            _ => None,
        };
        head.inspect(|head| Ranks(&mut self.divided).visit_expr(head));
        visit::visit_expr(self, expression);
        self.divided.truncate(outer);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        let name = call.method.to_string();
        let of_the_team = OF_THE_TEAM.contains(&&*name);
        let of_a_thread = OF_A_THREAD.contains(&&*name);
        let Some(team) = plain_name(&call.receiver).filter(|_| of_the_team || of_a_thread) else {
            return visit::visit_expr_method_call(self, call);
        };
        if self.divided.iter().any(|(divided, lanes)| divided == team && (of_the_team || *lanes)) {
            let all = if of_the_team { "thread of the team" } else { "lane of the thread" };
            let message = format!(
                "every {all} must reach `{name}`: move it out of nested patterns, and out of \
                 what depends on `rank()`"
            );
            self.outcome = Err(Error::new_spanned(&call.method, message));
        }
        for argument in &call.args {
            let outer = self.divided.len();
            self.divided
                .extend(matches!(argument, Expr::Closure(_)).then(|| (team.clone(), of_a_thread)));
            self.visit_expr(argument);
            self.divided.truncate(outer);
        }
    }
}

/// Finds the teams whose `rank()` an expression depends on.
struct Ranks<'a>(&'a mut Vec<(Ident, bool)>);

impl Visit<'_> for Ranks<'_> {
    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        match plain_name(&call.receiver) {
            Some(team) if call.method == "rank" => self.0.push((team.clone(), false)),
            // A collective returns the same result to all threads, whatever their arguments are.
            Some(_) if OF_THE_TEAM.iter().any(|name| call.method == name) => {}
            _ => visit::visit_expr_method_call(self, call),
        }
    }
}
