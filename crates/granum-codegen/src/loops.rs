//! Prints counted loops and switches in the forms that device compilers optimise best.

use granum_ir::{Constant, Counted, Statement, ValueId};

use crate::expression::{literal, symbol, unsigned};
use crate::printer::Printer;

impl Printer<'_> {
    pub(crate) fn counted_loop(&mut self, head: &Counted, body: &[Statement]) {
        let ty = self.type_of(head.counter);
        let [counter, start, limit, step] =
            [head.counter, head.start, head.limit, head.step].map(|value| self.value(value));
        let test = format!("{counter} {} {limit}", symbol(head.comparison));
        let sign = if head.ascends() { '+' } else { '-' };
        let end = format!("}} end_{}:;", head.label.0);
        let iteration = |this: &mut Self| {
            this.nested("{", format!("}} next_{}:;", head.label.0), |this| this.block(body))
        };
        // A plain `for` loop is correct if the last step cannot overflow the counter. Either a pass
        // has proved that, or the step is one and the limit is exclusive.
        if head.is_exact || !head.is_inclusive() && self.definitions.integer(head.step) == Some(1) {
            let is_innermost = || !body.iter().any(|statement| statement.any(&Statement::is_loop));
            if self.geometry.schedule.unrolling > 0 && is_innermost() {
                self.line("#pragma unroll 1");
            }
            return self.nested(
                format!("for ({ty} {counter} = {start}; {test}; {counter} {sign}= {step}) {{"),
                end,
                iteration,
            );
        }
        // Otherwise the loop tests the remaining distance before each step, in unsigned arithmetic.
        let wide = unsigned(self.kernel.type_of(head.counter));
        let (low, high) = if head.ascends() { (&counter, &limit) } else { (&limit, &counter) };
        let has_room = format!(
            "({wide}){high} - ({wide}){low} {} (u64){step}",
            if head.is_inclusive() { ">=" } else { ">" }
        );
        let advance = format!("{counter} = ({ty})(({wide}){counter} {sign} ({wide}){step})");
        self.nested("{", end, |this| {
            this.line(format!("{ty} {counter} = {start};"));
            this.nested(
                format!("for (bool more = {test}; more; more = {has_room}, {advance}) {{"),
                "}",
                iteration,
            );
        });
    }

    pub(crate) fn switch(&mut self, tested: ValueId, cases: &[(Vec<u64>, Vec<Statement>)]) {
        let ty = self.kernel.type_of(tested);
        self.nested(format!("switch ({}) {{", self.value(tested)), "}", |this| {
            for (words, body) in cases {
                let labels: String = words
                    .iter()
                    .map(|word| format!("case {}: ", literal(Constant { ty, word: *word })))
                    .collect();
                this.nested(format!("{labels}{{"), "} break;", |this| this.block(body));
            }
        });
    }
}
