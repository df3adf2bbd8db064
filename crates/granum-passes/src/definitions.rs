//! Finds the expression that defines a value.

use granum_ir::{Constant, Expression, Function, Kernel, Statement, ValueId};
use rustc_hash::FxHashMap;

/// The expression of each value that has one.
#[derive(Clone, Debug, Default)]
pub struct Definitions(FxHashMap<ValueId, Expression>);

impl Definitions {
    /// Those of all the functions of a kernel.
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

    /// The expression of a value. Parameters, captures and counters have none.
    pub fn get(&self, value: ValueId) -> Option<&Expression> {
        self.0.get(&value)
    }

    /// The literal that a value is, if it is one.
    pub(crate) fn constant(&self, value: ValueId) -> Option<Constant> {
        match self.get(value)? {
            Expression::Constant(constant) => Some(*constant),
            _ => None,
        }
    }

    /// The number that a value is, if it is a literal integer or `bool`.
    pub fn integer(&self, value: ValueId) -> Option<i128> {
        let constant = self.constant(value).filter(|constant| !constant.ty.is_float())?;
        Some(constant.ty.integer(constant.word))
    }
}
