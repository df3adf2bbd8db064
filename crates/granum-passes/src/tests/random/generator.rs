//! Random kernels: their parameters, their functions and their statements.

use std::mem::{replace, take};

use fastrand::Rng;
use granum_ir::BinaryOperator::*;
use granum_ir::ScalarType::{I32, I64, U8, U32, U64};
use granum_ir::{
    AtomicOperator, Captured, Counted, Element, Expression, Fault, Function, FunctionId, Kernel,
    Label, MathFunction, Query, ScalarType, Statement, ValueId, VariableId,
};

use super::{DATA, GRID, OWN, SHARED, TWIN};
use crate::text::parse;

pub(super) struct Generator {
    pub(super) random: Rng,
    pub(super) kernel: Kernel,
    /// The statements of the current block that have been generated so far.
    pub(super) block: Vec<Statement>,
    /// The integers that later statements may use.
    pub(super) scope: Vec<ValueId>,
    /// The scalar variables and the arrays of the current function.
    pub(super) variables: Vec<VariableId>,
    pub(super) arrays: Vec<VariableId>,
    /// A captured `bool`.
    pub(super) flag: ValueId,
    /// The jumps that are valid at the current statement.
    jumps: Vec<Statement>,
    is_team: bool,
    is_item: bool,
    /// Whether the kernel is for the [tests of schedules](kernel_for_schedules).
    is_for_schedules: bool,
}

/// Generates an integer kernel whose result depends on most of what it computes.
pub(super) fn kernel(random: &mut Rng, is_team: bool) -> Kernel {
    generate(random, is_team, false)
}

/// Generates a kernel that also has long loops. It stores its result, since a coarsened function
/// returns nothing.
pub(super) fn kernel_for_schedules(random: &mut Rng, is_team: bool) -> Kernel {
    generate(random, is_team, true)
}

fn generate(random: &mut Rng, is_team: bool, is_for_schedules: bool) -> Kernel {
    let kernel = parse(&declarations(random, is_team));
    let scalars = kernel.captures.iter().filter_map(|captured| match captured {
        Captured::Scalar(value) => Some(*value),
        Captured::Array(_) => None,
    });
    let mut scope: Vec<_> = scalars.collect();
    let mut generator = Generator {
        random: random.fork(),
        flag: scope.remove(0),
        scope,
        kernel,
        block: Vec::new(),
        variables: Vec::new(),
        arrays: Vec::new(),
        jumps: Vec::new(),
        is_team,
        is_item: false,
        is_for_schedules,
    };
    if generator.one_in(4) {
        let parameter = generator.kernel.new_value(U64);
        let function = generator.function(&[parameter], 1);
        generator.kernel.functions.push(Function { parameters: vec![parameter], ..function });
    }
    generator.is_item = true;
    let depth = if is_for_schedules { 2 } else { 3 };
    generator.kernel.item = generator.function(&generator.kernel.index.clone(), depth);
    // The generated loops may carry variables between iterations, which no `parallel_for` does.
    // This flag keeps them from being jammed.
    generator.kernel.observes_team = is_team;
    generator.kernel
}

fn declarations(random: &mut Rng, is_team: bool) -> String {
    let has_rows = random.bool();
    let mut pick = |choices: &[&'static str]| super::pick(random, choices);
    let index = if is_team {
        "index i: u64"
    } else {
        pick(&[
            "index i: u64",
            "index i: u64",
            "index i: i32",
            "index i: u32",
            "index i: i64 index j: i64",
        ])
    };
    let rank = index.matches("index").count() + usize::from(has_rows);
    let mode = if is_team { "shared" } else { "own" };
    let element = pick(&["", "size 16"]);
    let [grid, own, shared] = [(); 3].map(|()| pick(&["", "", "offset"]));
    format!(
        "view @data: read {} rank 1
         view @grid: read u32 rank 2 {grid}
         view @own: {mode} i64 rank {rank} {element} {own}
         view @twin: read i64 rank {rank} {element} {own}
         view @shared: atomic u32 rank 1 {shared}
         capture flag: bool capture n: u64 capture $given: {}[3] capture m: {}
         {index}
         table $table: {}[5] = [{}]",
        pick(&["i32", "u64", "i8"]),
        pick(&["u8", "i64"]),
        pick(&["i32", "i64", "u32", "u64", "i8"]),
        pick(&["i8", "i32", "i64"]),
        pick(&["0, 1, 2, 1, 0", "-1, 0, 1, 0, 1", "3, 7, 2, 5, 4"]),
    )
}

impl Generator {
    fn function(&mut self, inputs: &[ValueId], depth: usize) -> Function {
        let types = [U64, self.integer_type(), self.integer_type(), self.integer_type()];
        self.variables = types[..3].iter().map(|ty| self.kernel.new_variable(*ty, 1)).collect();
        let length = self.pick(&[1, 3, 4, 8]);
        self.arrays =
            vec![self.kernel.new_variable(types[3], length), VariableId(0), VariableId(1)];
        let (body, result) = self.inner(|this| {
            this.scope.extend(inputs);
            (0..this.random.usize(1..=depth + 1)).for_each(|_| this.statement(depth));
            let slot = this.slot(this.arrays[0], 0);
            let scalar = this.read(slot);
            this.observe(scalar);
            let result = this.read(this.variables[0]);
            if this.is_for_schedules && this.is_item {
                this.store_result(result);
            }
            result
        });
        Function { parameters: Vec::new(), body, results: vec![result] }
    }

    /// Returns the block that `fill` generates, and the value that `fill` returns.
    pub(super) fn inner<T>(&mut self, fill: impl FnOnce(&mut Self) -> T) -> (Vec<Statement>, T) {
        let outer = take(&mut self.block);
        let marks = [self.scope.len(), self.jumps.len()];
        let result = fill(self);
        self.scope.truncate(marks[0]);
        self.jumps.truncate(marks[1]);
        (replace(&mut self.block, outer), result)
    }

    fn statements(&mut self, depth: usize) {
        (0..self.random.usize(1..=3)).for_each(|_| self.statement(depth));
    }

    fn statement(&mut self, depth: usize) {
        let ty = self.integer_type();
        match self.random.u8(if depth == 0 { 0..12 } else { 0..26 }) {
            _ if self.is_for_schedules && depth > 0 && self.one_in(3) => self.long_loop(),
            0 | 1 => {
                let value = self.number(ty, 2);
                self.scope.push(value);
                self.observe(value);
            }
            2 => {
                let variable = self.variables[self.random.usize(1..self.variables.len())];
                let value = self.number(self.kernel.variables[variable.0].ty, 2);
                self.block.push(Statement::Assign(variable.into(), value));
            }
            3 => {
                let value = self.number(self.kernel.variables[self.arrays[0].0].ty, 1);
                let slot = self.slot(self.arrays[0], 1);
                self.block.push(Statement::Assign(slot, value));
            }
            4 | 5 => {
                let view = self.pick(&[DATA, DATA, GRID, TWIN, SHARED]);
                let value = self.load(view, 2);
                self.observe(value);
            }
            6 | 7 if self.is_item => self.accumulate(),
            6..=8 => self.guarded_access(),
            9 => self.jump(),
            10 => self.probe(),
            11 => self.rare_statement(),
            12..=18 => self.counted_loop(ty, depth - 1),
            19..=21 => self.plain_loop(ty, depth - 1),
            22..=24 => {
                let condition = self.condition(2);
                let then = self.inner(|this| this.statements(depth - 1)).0;
                let has_else = self.random.bool();
                let otherwise = self.inner(|this| has_else.then(|| this.statements(depth - 1))).0;
                self.block.push(Statement::If(condition, then, otherwise));
            }
            _ => self.arms(),
        }
        if self.is_team && self.is_item && self.one_in(4) {
            self.block.push(Statement::Barrier);
        }
    }

    /// Makes the result depend on a value.
    fn observe(&mut self, value: ValueId) {
        let hash = self.read(self.variables[0]);
        let scaled = self.with(Multiply, hash, 31);
        let value = self.cast(value, U64);
        let sum = self.binary(Add, scaled, value);
        self.block.push(Statement::Assign(self.variables[0].into(), sum));
    }

    fn accumulate(&mut self) {
        let term = self.number(I64, 1);
        // An index that is defined outside the loops selects the same element in every iteration.
        let outside = self.kernel.captures.len() - 2 + self.kernel.index.len();
        let hidden = if self.one_in(4) { Vec::new() } else { self.scope.split_off(outside) };
        let element = self.element(OWN, 0);
        self.scope.extend(hidden);
        let before = self.define(I64, Expression::Load(element.clone()));
        let sum = self.binary(Add, before, term);
        self.block.push(Statement::Store(element, sum));
    }

    /// Generates an access under a test of its index. The test may be off by one.
    fn guarded_access(&mut self) {
        let ty = self.integer_type();
        let index = self.number(ty, 1);
        let extent = self.define(U64, Expression::Extent(DATA, 0));
        let extent = self.cast(extent, ty);
        let offsets = [(); 2].map(|()| self.pick(&[0, 0, 1, -1]));
        let tested = self.with(Add, index, offsets[0]);
        let comparisons =
            [self.pick(&[Less, Less, LessOrEqual]), self.pick(&[Greater, GreaterOrEqual])];
        let sides =
            [self.binary(comparisons[0], tested, extent), self.with(comparisons[1], index, 0)];
        let guard = self.binary(And, sides[0], sides[1]);
        let (access, ()) = self.inner(|this| {
            let used = this.with(Add, index, offsets[1]);
            let used = this.checked(used, DATA, 0);
            this.observe(used);
        });
        self.block.push(Statement::If(guard, access, Vec::new()));
    }

    /// Generates an assertion about a number, which is true more often than not.
    fn probe(&mut self) {
        let ty = self.integer_type();
        let value = self.number(ty, 2);
        let (comparison, lowest, highest) =
            self.pick(&[(LessOrEqual, 3, 11), (GreaterOrEqual, -3, 1), (NotEqual, -1, 8)]);
        let bound = self.random.i128(lowest..=highest);
        let holds = self.with(comparison, value, bound);
        self.check(holds, Fault::Panic("probe"));
    }

    fn jump(&mut self) {
        if !self.jumps.is_empty() {
            let jump = self.jumps[self.random.usize(..self.jumps.len())].clone();
            let condition = self.condition(1);
            let (mut leaving, _) = self.inner(|this| this.one_in(3).then(|| this.statement(0)));
            leaving.push(jump);
            self.block.push(Statement::If(condition, leaving, Vec::new()));
        }
    }

    fn rare_statement(&mut self) {
        if self.is_item && !self.kernel.functions.is_empty() {
            let argument = self.number(U64, 1);
            let result = self.variables[self.random.usize(..self.variables.len())];
            let is_wide = self.kernel.variables[result.0].ty == U64;
            let result = if is_wide { result } else { self.variables[0] };
            self.block.push(Statement::Call(FunctionId(0), vec![argument], vec![result]));
        } else if self.is_item && self.is_team {
            let query = self.pick(&[Query::LeagueSize, Query::TeamRank, Query::TeamSize]);
            let value = self.define(U64, Expression::Query(query));
            self.scope.push(value);
        } else if self.one_in(3) {
            let condition = self.condition(1);
            self.check(condition, Fault::Panic("assertion"));
        } else {
            let ty = self.kernel.views[SHARED.0].scalar;
            let term = self.number(ty, 1);
            let element = self.element(SHARED, 1);
            self.define(ty, Expression::Atomic(AtomicOperator::Add, element, vec![term]));
        }
    }

    /// Generates the start and the limit of an ascending loop.
    fn bounds(&mut self, ty: ScalarType) -> [ValueId; 2] {
        let low = match self.random.u8(..10) {
            0..=3 => return [self.constant(0, ty), self.small(ty)],
            6 => self.small(ty),
            7 => {
                // A loop whose limit is only bounded by a constant.
                let pair = vec![self.number(ty, 1), self.small(ty)];
                let limit = self.define(ty, Expression::Math(MathFunction::Min, pair));
                return [self.constant(0, ty), limit];
            }
            4 => self.edge(ty),
            5 => {
                // A loop whose bounds are not constants, and whose last step may exceed 32 bits.
                let known = self.known();
                let known = self.cast(known, ty);
                let distance = self.with(And, known, 3);
                let low = self.with(Add, distance, i128::from(i32::MAX) - 4);
                return [low, self.constant(i32::MAX.into(), ty)];
            }
            _ => self.number(ty, 1),
        };
        let width = self.random.i128(0..4);
        [low, if self.random.bool() { self.with(Add, low, width) } else { self.number(ty, 1) }]
    }

    fn counted_loop(&mut self, ty: ScalarType, depth: usize) {
        let comparison = self.pick(&[Less, Less, Less, LessOrEqual, Greater, GreaterOrEqual]);
        let [low, mut high] = self.bounds(ty);
        let part = self.number(ty, 0);
        if self.one_in(6) {
            let operator = self.pick(&[Add, Subtract]);
            high = self.binary(operator, high, part);
        }
        let [start, limit] =
            if matches!(comparison, Less | LessOrEqual) { [low, high] } else { [high, low] };
        let step = if self.one_in(8) {
            let step = self.number(U64, 1);
            let is_positive = self.with(NotEqual, step, 0);
            self.check(is_positive, Fault::Panic("step"));
            step
        } else {
            let (step, ty) =
                self.pick(&[(1, U64), (1, U64), (1, U8), (2, U64), (3, U64), (200, U8)]);
            self.constant(step, ty)
        };
        let label = self.kernel.new_label();
        let counter = self.kernel.new_value(ty);
        let (body, ()) = self.inner(|this| {
            if this.one_in(3) {
                let other = this.pick(&[start, limit, part]);
                this.relate(counter, other);
            }
            this.round(label, counter, depth);
        });
        let head = Counted { label, counter, start, comparison, limit, step, is_exact: false };
        self.block.push(Statement::For(head, body));
    }

    /// Generates a loop of up to 20 iterations, with loads that make it worth unrolling. It often
    /// ends at the limit of its counter's type.
    fn long_loop(&mut self) {
        let ty = self.pick(&[U64, U64, I64, I32, I32, U32]);
        let (lowest, highest) = ty.limits();
        let step = self.pick(&[1, 1, 1, 2, 3, 1 << 20]);
        let width = self.random.i128(0..=20 * step);
        let margin = self.pick(&[0, 0, 1, 2, step]);
        let below_end = |end: i128| end - width - margin;
        let first =
            self.pick(&[0, 0, lowest + margin, below_end(highest), below_end(i32::MAX.into())]);
        let bounds = [(first, Add), (first + width, Subtract)].map(|(bound, inwards)| {
            let bound = self.constant(bound, ty);
            if self.one_in(3) {
                return bound;
            }
            let known = self.known();
            let known = self.cast(known, ty);
            let distance = self.with(And, known, 3);
            self.binary(inwards, bound, distance)
        });
        let comparison = self.pick(&[Less, Less, LessOrEqual, Greater, GreaterOrEqual]);
        let [start, limit] =
            if matches!(comparison, Less | LessOrEqual) { bounds } else { [bounds[1], bounds[0]] };
        let step = self.constant(step, U64);
        let label = self.kernel.new_label();
        let counter = self.kernel.new_value(ty);
        let (body, ()) = self.inner(|this| {
            this.jumps.extend([Statement::Break(label), Statement::Continue(label)]);
            this.scope.push(counter);
            this.observe(counter);
            for _ in 0..this.random.usize(1..=3) {
                match this.random.u8(..7) {
                    0 => this.statement(0),
                    1 => this.jump(),
                    2 if this.is_item => this.accumulate(),
                    3 | 4 if this.is_item => this.part(counter),
                    _ => this.walk(counter, bounds[0]),
                }
            }
        });
        let head = Counted { label, counter, start, comparison, limit, step, is_exact: false };
        self.block.push(Statement::For(head, body));
    }

    /// Generates a branch that neighbouring items take in different iterations, and that jumps or
    /// sets a variable.
    fn part(&mut self, counter: ValueId) {
        let index = super::pick(&mut self.random, &self.kernel.index);
        let index = self.cast(index, self.kernel.type_of(counter));
        let sum = self.binary(Add, index, counter);
        let phase = self.with(And, sum, 3);
        let condition = self.with(Equal, phase, 0);
        let variable = self.kernel.new_variable(U64, 1);
        let (then, ()) = self.inner(|this| {
            let statement = match this.random.bool() {
                true => this.jumps[this.random.usize(..this.jumps.len())].clone(),
                false => Statement::Assign(variable.into(), this.constant(1, U64)),
            };
            this.block.push(statement);
        });
        self.block.push(Statement::If(condition, then, Vec::new()));
        let value = self.read(variable);
        self.observe(value);
    }

    /// Generates a load whose index depends on a loop's counter, and may go out of bounds after
    /// some iterations.
    fn walk(&mut self, counter: ValueId, low: ValueId) {
        let distance = self.binary(Subtract, counter, low);
        let mask = self.pick(&[1, 1, 3, 7, -1]);
        let index = self.with(And, distance, mask);
        let indices = vec![self.checked(index, DATA, 0)];
        let element = Element::new(DATA, indices);
        let value = self.define(self.kernel.views[DATA.0].scalar, Expression::Load(element));
        self.scope.push(value);
        self.observe(value);
    }

    /// Adds the result to the first scalar that the item owns.
    fn store_result(&mut self, result: ValueId) {
        let mut indices = self.kernel.index.clone();
        indices.resize(self.kernel.views[OWN.0].rank, self.constant(0, U64));
        for (dimension, index) in indices.iter().enumerate() {
            self.checked(*index, OWN, dimension);
        }
        let element = Element::new(OWN, indices);
        let before = self.define(I64, Expression::Load(element.clone()));
        let result = self.cast(result, I64);
        let sum = self.binary(Add, before, result);
        self.block.push(Statement::Store(element, sum));
    }

    /// Generates an assertion that bounds the sum or the difference of a loop's counter and
    /// `other`, which is a bound of the loop or an operand of a bound. Only the relational analysis
    /// can prove it.
    fn relate(&mut self, counter: ValueId, other: ValueId) {
        let (operator, left, right) = self.pick(&[
            (Subtract, counter, other),
            (Subtract, other, counter),
            (Add, counter, other),
        ]);
        let value = self.binary(operator, left, right);
        self.scope.push(value);
        let (comparison, lowest, highest) =
            self.pick(&[(LessOrEqual, 0, 11), (GreaterOrEqual, -3, 2), (NotEqual, -1, 1)]);
        let number = self.random.i128(lowest..=highest);
        let holds = self.with(comparison, value, number);
        self.check(holds, Fault::Panic("related"));
    }

    /// Generates a `while` loop that steps, doubles or halves a variable, or bisects between two
    /// variables.
    fn plain_loop(&mut self, ty: ScalarType, depth: usize) {
        let bounds = self.bounds(ty);
        let [low, high] = bounds.map(|bound| {
            let variable = self.kernel.new_variable(ty, 1);
            self.block.push(Statement::Assign(variable.into(), bound));
            variable
        });
        let label = self.kernel.new_label();
        let (body, ()) = self.inner(|this| {
            let [first, last] = [low, high].map(|variable| this.read(variable));
            let comparison = this.pick(&[Less, Less, Less, LessOrEqual, NotEqual]);
            let goes_on = this.binary(comparison, first, last);
            this.block.push(Statement::If(goes_on, Vec::new(), vec![Statement::Break(label)]));
            let (variable, old, operator, amount) = this.pick(&[
                (low, first, Add, 1),
                (low, first, Add, 2),
                (high, last, Subtract, 1),
                (high, last, ShiftRight, 1),
            ]);
            let mut current = old;
            if this.one_in(4) {
                let sum = this.binary(Add, first, last);
                current = this.with(Divide, sum, 2);
                let above = this.with(Add, current, 1);
                let condition = this.condition(0);
                let [up, down] = [(low, above), (high, current)]
                    .map(|(end, value)| vec![Statement::Assign(end.into(), value)]);
                this.block.push(Statement::If(condition, up, down));
            } else {
                let new = this.with(operator, old, amount);
                this.block.push(Statement::Assign(variable.into(), new));
            }
            this.round(label, current, depth);
        });
        self.block.push(Statement::Loop(label, body));
        let end = self.pick(&[low, high]);
        let end = self.read(end);
        self.scope.push(end);
    }

    fn round(&mut self, label: Label, counter: ValueId, depth: usize) {
        self.jumps.extend([Statement::Break(label), Statement::Continue(label)]);
        if self.one_in(4) {
            let invariant = self.load(DATA, 0);
            self.observe(invariant);
        }
        self.scope.push(counter);
        if self.one_in(6) {
            self.carry(label);
        }
        self.statements(depth);
    }

    /// Generates an assertion that bounds a variable which is changed in an iteration that ends
    /// early.
    fn carry(&mut self, label: Label) {
        let ty = self.integer_type();
        let variable = self.kernel.new_variable(ty, 1);
        let carried = self.read(variable);
        let holds = self.with(Less, carried, 7);
        self.check(holds, Fault::Panic("carried"));
        let [early, late] = [(); 2].map(|()| Statement::Assign(variable.into(), self.small(ty)));
        let condition = self.condition(0);
        let leaving = vec![early, Statement::Continue(label)];
        self.block.extend([Statement::If(condition, leaving, Vec::new()), late]);
    }

    /// Generates a `match` on an integer, whose arms may overlap.
    fn arms(&mut self) {
        let tested = self.known();
        let label = self.kernel.new_label();
        let (body, ()) = self.inner(|this| {
            this.jumps.push(Statement::Break(label));
            for _ in 0..this.random.usize(2..7) {
                let number = this.random.i128(-1..7);
                let tests = this.pick(&[
                    [(Equal, 0), (Equal, 0)],
                    [(Equal, 0), (Equal, 3)],
                    [(GreaterOrEqual, 0), (LessOrEqual, 1)],
                ]);
                let [one, other] = tests.map(|(test, more)| this.with(test, tested, number + more));
                let matches = this.binary(if tests[0].0 == Equal { Or } else { And }, one, other);
                let (mut arm, ()) = this.inner(|this| this.statement(0));
                arm.push(Statement::Break(label));
                this.block.push(Statement::If(matches, arm, Vec::new()));
            }
            this.statement(0);
        });
        self.block.push(Statement::Block(label, body));
    }

    pub(super) fn define(&mut self, ty: ScalarType, expression: Expression) -> ValueId {
        crate::define(&mut self.kernel, ty, expression, &mut self.block)
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        super::pick(&mut self.random, choices)
    }

    pub(super) fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }
}
