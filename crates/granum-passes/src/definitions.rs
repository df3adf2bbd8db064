//! Use-def information: a map from each value to the expression that defines it.

use granum_ir::{Constant, Expression, Function, Kernel, Statement, ValueId};
use rustc_hash::FxHashMap;

/// The defining expression of each value. It is a snapshot, which later changes to the IR do not
/// update.
#[derive(Clone, Debug, Default)]
pub struct Definitions(FxHashMap<ValueId, Expression>);

impl Definitions {
    /// Collects the definitions in all the functions of a kernel.
    pub fn of_kernel(kernel: &Kernel) -> Self {
        let mut definitions = Self::default();
        kernel.all_functions().for_each(|function| definitions.add(function));
        definitions
    }

    pub(crate) fn of(function: &Function) -> Self {
        let mut definitions = Self::default();
        definitions.add(function);
        definitions
    }

    fn add(&mut self, function: &Function) {
        function.visit(&mut |statement| {
            if let Statement::Define(value, expression) = statement {
                self.insert(*value, expression.clone());
            }
        });
    }

    pub(crate) fn insert(&mut self, value: ValueId, expression: Expression) {
        self.0.insert(value, expression);
    }

    /// Returns the expression that defines a value. Parameters, captures and loop counters have
    /// none.
    pub fn get(&self, value: ValueId) -> Option<&Expression> {
        self.0.get(&value)
    }

    /// Returns the constant that defines a value, if the value is a literal.
    pub(crate) fn constant(&self, value: ValueId) -> Option<Constant> {
        match self.get(value)? {
            Expression::Constant(constant) => Some(*constant),
            _ => None,
        }
    }

    /// Returns the numeric value of a literal integer or `bool`, and `None` for any other value.
    pub fn integer(&self, value: ValueId) -> Option<i128> {
        let constant = self.constant(value).filter(|constant| !constant.ty.is_float())?;
        Some(constant.ty.integer(constant.word))
    }
}
