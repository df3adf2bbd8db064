//! Random numbers, conditions and indices, with the checks that the tracer would put before them.

use granum_ir::BinaryOperator::{self, *};
use granum_ir::ScalarType::{self, *};
use granum_ir::{
    Access, Constant, Element, Expression, Fault, Indices, MathFunction, Mode, Slot, SourceLine,
    Statement, UnaryOperator, ValueId, VariableId, ViewId,
};

use super::DATA;
use super::generator::Generator;
use super::operators::integer;

const COMPARISONS: [BinaryOperator; 6] =
    [Less, LessOrEqual, Greater, GreaterOrEqual, Equal, NotEqual];

impl Generator {
    pub(super) fn integer_type(&mut self) -> ScalarType {
        self.pick(&[
            U64, U64, U64, U64, U64, I64, I64, I64, I32, I32, I32, U32, U32, U16, I16, U8, I8,
        ])
    }

    pub(super) fn constant(&mut self, number: i128, ty: ScalarType) -> ValueId {
        let word = integer(number as u64, ty) as u64;
        self.define(ty, Expression::Constant(Constant { ty, word }))
    }

    pub(super) fn cast(&mut self, value: ValueId, ty: ScalarType) -> ValueId {
        self.define(ty, Expression::Cast(value))
    }

    pub(super) fn read(&mut self, slot: impl Into<Slot>) -> ValueId {
        let slot = slot.into();
        self.define(self.kernel.variables[slot.variable.0].ty, Expression::Variable(slot))
    }

    pub(super) fn binary(
        &mut self,
        operator: BinaryOperator,
        left: ValueId,
        right: ValueId,
    ) -> ValueId {
        let ty = self.kernel.type_of(left);
        if matches!(operator, Divide | Remainder) {
            let is_nonzero = self.with(NotEqual, right, 0);
            self.check(is_nonzero, Fault::Panic("zero"));
            if ty.is_signed() {
                let sides =
                    [self.with(NotEqual, left, ty.limits().0), self.with(NotEqual, right, -1)];
                let fits = self.binary(Or, sides[0], sides[1]);
                self.check(fits, Fault::Panic("overflow"));
            }
        }
        let result = if operator.is_comparison() { Bool } else { ty };
        self.define(result, Expression::Binary(operator, left, right))
    }

    /// Defines a binary operation whose right operand is a literal.
    pub(super) fn with(&mut self, operator: BinaryOperator, left: ValueId, right: i128) -> ValueId {
        let right = self.constant(right, self.kernel.type_of(left));
        self.binary(operator, left, right)
    }

    pub(super) fn check(&mut self, condition: ValueId, fault: Fault) {
        let fault = self.kernel.fault(fault, SourceLine::default());
        self.block.push(Statement::Check(condition, fault));
    }

    /// Picks a value that is in scope. Recent values are the most likely.
    pub(super) fn known(&mut self) -> ValueId {
        let count = self.scope.len();
        let reach = self.pick(&[1, 2, 4, count]).min(count);
        self.scope[self.random.usize(count - reach..count)]
    }

    pub(super) fn small(&mut self, ty: ScalarType) -> ValueId {
        let number = self.pick(&[0, 0, 1, 1, 1, 2, 2, 3, 4, 5, 7, 8, -i128::from(ty.is_signed())]);
        self.constant(number, ty)
    }

    pub(super) fn edge(&mut self, ty: ScalarType) -> ValueId {
        let (lowest, highest) = ty.limits();
        let edge =
            self.pick(&[lowest, highest, highest, -1 << 31, (1 << 31) - 1, 1 << 32, 32, 128]);
        let number = edge + self.pick(&[-3, -2, -1, 0, 0, 1]);
        self.constant(number, ty)
    }

    pub(super) fn number(&mut self, ty: ScalarType, depth: usize) -> ValueId {
        let inner = depth.saturating_sub(1);
        let value = match self.random.u8(..if depth == 0 { 12 } else { 28 }) {
            0..=5 => self.known(),
            6 | 7 => self.small(ty),
            8 if self.random.bool() => self.edge(ty),
            8 | 9 => {
                let (view, dimension) = self.dimension();
                self.define(U64, Expression::Extent(view, dimension))
            }
            10 | 11 => {
                let variable = super::pick(&mut self.random, &self.variables);
                self.read(variable)
            }
            12..=16 => {
                let operator = self.pick(&[Add, Add, Subtract, Subtract, Multiply]);
                let left = self.number(ty, inner);
                let right =
                    if self.random.bool() { self.small(ty) } else { self.number(ty, inner) };
                self.binary(operator, left, right)
            }
            17..=19 => {
                let operator = self.pick(&[Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight]);
                let left = self.number(ty, inner);
                let literal = self.pick(&[1, 2, 3, 4, 7, 31, 33, -2]);
                let right = if self.one_in(3) {
                    self.number(ty, inner)
                } else {
                    self.constant(literal, ty)
                };
                self.binary(operator, left, right)
            }
            20 | 21 => {
                let function = self.pick(&[MathFunction::Min, MathFunction::Max]);
                let arguments = vec![self.number(ty, inner), self.number(ty, inner)];
                self.define(ty, Expression::Math(function, arguments))
            }
            22 => {
                let operand = self.number(ty, inner);
                let expression = match self.random.u8(..if ty.is_signed() { 5 } else { 2 }) {
                    0 => Expression::Unary(UnaryOperator::Not, operand),
                    1 => Expression::Unary(UnaryOperator::Negate, operand),
                    2 => Expression::Math(MathFunction::Signum, vec![operand]),
                    _ => Expression::Math(MathFunction::Abs, vec![operand]),
                };
                self.define(ty, expression)
            }
            23 | 24 => {
                let condition = self.condition(0);
                let sides = [(); 2].map(|()| self.number(ty, inner));
                self.define(ty, Expression::Select(condition, sides[0], sides[1]))
            }
            25 => {
                let other = self.integer_type();
                let value = self.number(other, depth);
                if self.one_in(4) { self.cast(value, F64) } else { value }
            }
            26 if self.one_in(4) => self.condition(0),
            26 => self.load(DATA, inner),
            _ => {
                let array = super::pick(&mut self.random, &self.arrays);
                let slot = self.slot(array, inner);
                self.read(slot)
            }
        };
        self.cast(value, ty)
    }

    pub(super) fn condition(&mut self, depth: usize) -> ValueId {
        match self.random.u8(..if depth == 0 { 9 } else { 14 }) {
            0 => self.flag,
            1..=8 => {
                let mut left = self.known();
                if self.one_in(3) {
                    let ty = self.integer_type();
                    left = self.number(ty, 1);
                }
                let right = self.number(self.kernel.type_of(left), depth.min(1));
                let comparison = self.pick(&COMPARISONS);
                self.binary(comparison, left, right)
            }
            9 => {
                let inner = self.condition(depth - 1);
                self.define(Bool, Expression::Unary(UnaryOperator::Not, inner))
            }
            10 | 11 => {
                let sides = [(); 2].map(|()| self.condition(depth - 1));
                let operator = self.pick(&[And, And, Or, Or, Xor]);
                self.binary(operator, sides[0], sides[1])
            }
            _ => {
                let first = self.condition(depth - 1);
                let second = |this: &mut Self| this.condition(depth - 1);
                match self.random.bool() {
                    true => self.choice(first, second, |_| first),
                    false => self.choice(first, |_| first, second),
                }
            }
        }
    }

    /// Generates an `if` expression, whose value passes through a variable as it does in traced
    /// code.
    pub(super) fn choice(
        &mut self,
        condition: ValueId,
        then: impl FnOnce(&mut Self) -> ValueId,
        otherwise: impl FnOnce(&mut Self) -> ValueId,
    ) -> ValueId {
        let (mut then, first) = self.inner(then);
        let (mut otherwise, second) = self.inner(otherwise);
        let result = self.kernel.new_variable(self.kernel.type_of(first), 1);
        then.push(Statement::Assign(result.into(), first));
        otherwise.push(Statement::Assign(result.into(), second));
        self.block.push(Statement::If(condition, then, otherwise));
        self.read(result)
    }

    /// Generates an index that is usually, but not always, below `count`.
    fn index(&mut self, count: ValueId, depth: usize) -> ValueId {
        let ty = self.integer_type();
        let count = self.cast(count, ty);
        let slack = self.pick(&[0, 1, 1, 1, 1, 1, 1, 2]);
        let last = self.with(Subtract, count, slack);
        let zero = self.constant(0, ty);
        let known = self.known();
        let number = self.number(ty, depth);
        match self.random.u8(..12) {
            0..=2 => known,
            3 => number,
            4 => {
                let offset = self.pick(&[-1, 1, 2]);
                self.with(Add, known, offset)
            }
            5..=7 => {
                let above =
                    self.define(ty, Expression::Math(MathFunction::Max, vec![number, zero]));
                self.define(ty, Expression::Math(MathFunction::Min, vec![above, last]))
            }
            8 => {
                let period = self.with(Add, last, 1);
                self.binary(Remainder, number, period)
            }
            9 => {
                let known = self.cast(known, ty);
                let is_first = self.binary(Equal, known, zero);
                self.choice(is_first, |_| last, |this| this.with(Subtract, known, 1))
            }
            10 => {
                let next = self.with(Add, number, 1);
                let comparison = self.pick(&[Less, Less, Less, LessOrEqual, NotEqual]);
                let goes_on = self.binary(comparison, next, count);
                self.choice(goes_on, |_| next, |_| zero)
            }
            _ => self.small(ty),
        }
    }

    pub(super) fn slot(&mut self, variable: VariableId, depth: usize) -> Slot {
        let length = self.kernel.variables[variable.0].length;
        if self.one_in(4) {
            return Slot { variable, position: self.random.usize(..length), dynamic: None };
        }
        let position = usize::from(length > 1 && self.one_in(4));
        Slot { variable, position, dynamic: Some(self.below(length - position, depth)) }
    }

    /// Generates a `u32` and a check that it is below `length`.
    fn below(&mut self, length: usize, depth: usize) -> ValueId {
        let length = self.constant(length as i128, U64);
        let index = self.index(length, depth);
        let within = self.define(Bool, Expression::Within(index, Indices::Below(length)));
        self.check(within, Fault::Panic("outside an array"));
        self.cast(index, U32)
    }

    pub(super) fn load(&mut self, view: ViewId, depth: usize) -> ValueId {
        let element = self.element(view, depth);
        self.define(self.kernel.views[view.0].scalar, Expression::Load(element))
    }

    pub(super) fn element(&mut self, view: ViewId, depth: usize) -> Element {
        let parameter = self.kernel.views[view.0].clone();
        let own = if parameter.mode == Mode::Own { self.kernel.index.clone() } else { Vec::new() };
        let index = |dimension| match own.get(dimension) {
            Some(own) => self.checked(*own, view, dimension),
            None => self.view_index(view, dimension, depth),
        };
        let indices = (0..parameter.rank).map(index).collect();
        let size = parameter.scalar.size();
        let scalars = parameter.size / size;
        if scalars > 1 && self.one_in(6) {
            let position = self.below(scalars, 0);
            let dynamic = Some(self.with(Multiply, position, size as i128));
            return Element { dynamic, ..Element::new(view, indices) };
        }
        Element { offset: size * self.random.usize(..scalars), ..Element::new(view, indices) }
    }

    fn view_index(&mut self, view: ViewId, dimension: usize, depth: usize) -> ValueId {
        let extent = self.define(U64, Expression::Extent(view, dimension));
        let mut index = self.index(extent, depth);
        if self.kernel.views[view.0].offset && self.random.bool() {
            let origin = self.define(I64, Expression::Origin(view, dimension));
            index = self.cast(index, I64);
            index = self.binary(Add, origin, index);
        } else if self.one_in(3) {
            let wide = self.pick(&[U64, I64]);
            index = self.cast(index, wide);
        }
        self.checked(index, view, dimension)
    }

    pub(super) fn checked(&mut self, index: ValueId, view: ViewId, dimension: usize) -> ValueId {
        let within = self.define(Bool, Expression::Within(index, Indices::View(view, dimension)));
        let fault = Fault::OutOfBounds {
            view,
            dimension,
            index: self.kernel.type_of(index),
            access: Access::Read,
            in_subview: false,
        };
        self.check(within, fault);
        index
    }

    pub(super) fn dimension(&mut self) -> (ViewId, usize) {
        let view = self.random.usize(..self.kernel.views.len());
        (ViewId(view), self.random.usize(..self.kernel.views[view].rank))
    }
}
