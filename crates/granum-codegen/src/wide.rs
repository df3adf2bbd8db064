//! Prints wide (vector) accesses, each of which replaces several adjacent loads or stores.

use granum_ir::{Mode, Statement};
use granum_passes::WidePart;

use crate::printer::Printer;

impl Printer<'_> {
    /// Prints `statement` if it is part of a wide access, and returns whether it is.
    pub(crate) fn wide_access(&mut self, statement: &Statement) -> bool {
        // A guarded access cannot be merged. Between collectives every access has a guard, and
        // where lanes run in unison only the first lane stores.
        let is_unguarded = self.escape.is_some() && !self.in_unison;
        let part = self.wide.part(statement).filter(|_| is_unguarded).cloned();
        let (Some(WidePart { values, lane, is_made_here }), Some(element)) =
            (part, statement.element())
        else {
            return false;
        };
        let scalar = self.type_of(values[0]);
        let wide = format!("Wide<{scalar}, {}>", values.len());
        let start = format!("({} - {lane})", self.address(element, self.kernel.type_of(values[0])));
        if let Statement::Store(..) = statement {
            if is_made_here {
                let lanes: Vec<_> = values.iter().map(|value| self.value(*value)).collect();
                self.line(format!("*({wide}*){start} = {wide}{{{{{}}}}};", lanes.join(", ")));
            }
            return true;
        }
        let name = format!("wide_{}_loaded", values[0].0);
        if is_made_here {
            let place = format!("(const {wide}*){start}");
            self.line(match self.kernel.views[element.view.0].mode {
                Mode::Read => {
                    format!("const {wide} {name} = granum_load_wide_constant(({place}));")
                }
                _ => format!("const {wide} {name} = *{place};"),
            });
        }
        self.line(format!("const {scalar} {} = {name}.lanes[{lane}];", self.value(values[lane])));
        true
    }
}
