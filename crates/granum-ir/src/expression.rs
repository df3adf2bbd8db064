//! The expressions of the IR, which compute values, and the memory locations that they read.

use std::hash::{Hash, Hasher};

use crate::{
    AtomicOperator, BinaryOperator, Constant, MathFunction, SourceLine, UnaryOperator, ValueId,
    VariableId, ViewId,
};

/// The right-hand side of a [`Statement::Define`](crate::Statement::Define). An expression computes
/// one scalar, and its operands are values that were defined earlier.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expression {
    /// A literal.
    Constant(Constant),
    /// Reads the current content of one scalar of a variable.
    Variable(Slot),
    /// An operator on one value.
    Unary(UnaryOperator, ValueId),
    /// An operator on two values.
    Binary(BinaryOperator, ValueId, ValueId),
    /// An `i32` addition, subtraction or multiplication that a pass has proved not to overflow. The
    /// proof may depend on the enclosing conditions, so the expression must not be moved out of
    /// them.
    Exact(BinaryOperator, ValueId, ValueId),
    /// The second value if the first value is true, and the third value otherwise.
    Select(ValueId, ValueId, ValueId),
    /// Rust's `as`, to the type of the value being defined.
    Cast(ValueId),
    /// Reinterprets the operand's bits as the type of the value being defined. The two types have
    /// the same size.
    Bits(ValueId),
    /// A math function. The first argument is the receiver of the corresponding Rust method.
    Math(MathFunction, Vec<ValueId>),
    /// The extent of a View's dimension.
    Extent(ViewId, usize),
    /// The first index of a View's dimension.
    Origin(ViewId, usize),
    /// Tests whether an integer of any type is a valid index. This is the condition of a bounds
    /// check.
    Within(ValueId, Indices),
    /// Always false. It is used only as the condition of a check whose failure message shows the
    /// listed values.
    Showing(Vec<ValueId>),
    /// Loads one scalar of a View's element.
    Load(Element),
    /// Updates one scalar of a View's element atomically, and returns its previous content.
    Atomic(AtomicOperator, Element, Vec<ValueId>),
    /// A property of the running thread or of its launch, such as the thread's rank.
    Query(Query),
    /// A warp shuffle: returns the first operand as another lane of the same thread holds it. The
    /// second operand is the number of that lane.
    Shuffle(ValueId, ValueId),
    /// Finds the lanes of this thread whose `u8` operand equals this lane's, like CUDA's
    /// `__match_any_sync`. The result is a `u32`. Byte 0 counts the matching lanes before this
    /// lane, byte 1 counts all matching lanes, and byte 2 is the number of the first matching lane.
    Peers(ValueId),
}

/// Defines the method that lists an expression's operands, by shared or by exclusive reference.
macro_rules! operands {
    ($name:ident, $iter:ident, $($mutable:tt)?) => {
        /// Calls `action` with each operand of the expression.
        pub fn $name(&$($mutable)? self, action: &mut impl FnMut(&$($mutable)? ValueId)) {
            match self {
                Self::Constant(_) | Self::Extent(..) | Self::Origin(..) | Self::Query(_) => {}
                Self::Variable(slot) => slot.dynamic.$iter().for_each(action),
                Self::Unary(_, value)
                | Self::Cast(value)
                | Self::Bits(value)
                | Self::Peers(value)
                | Self::Within(value, Indices::View(..)) => action(value),
                Self::Binary(_, left, right)
                | Self::Exact(_, left, right)
                | Self::Shuffle(left, right)
                | Self::Within(left, Indices::Below(right)) => {
                    [left, right].into_iter().for_each(action)
                }
                Self::Select(condition, then, otherwise) => {
                    [condition, then, otherwise].into_iter().for_each(action)
                }
                Self::Math(_, arguments) | Self::Showing(arguments) => {
                    arguments.$iter().for_each(action)
                }
                Self::Load(Element { indices, dynamic, .. }) => {
                    indices.$iter().chain(dynamic).for_each(action)
                }
                Self::Atomic(_, Element { indices, dynamic, .. }, operands) => {
                    indices.$iter().chain(dynamic).chain(operands).for_each(action)
                }
            }
        }
    };
}

impl Expression {
    operands!(operands, iter,);
    operands!(operands_mut, iter_mut, mut);

    /// Returns whether the expression has no side effect and, within one thread, always computes
    /// the same value from the same operands.
    pub fn is_pure(&self) -> bool {
        !matches!(
            self,
            Self::Variable(_)
                | Self::Load(_)
                | Self::Atomic(..)
                | Self::Shuffle(..)
                | Self::Peers(_)
        )
    }
}

/// The valid indices of one dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Indices {
    /// The indices of the given dimension of a View.
    View(ViewId, usize),
    /// The indices in `0..limit`. The limit is a `u64`, and is either a constant or the extent of a
    /// subview.
    Below(ValueId),
}

/// A property of the running thread or of its launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The number of teams.
    LeagueSize,
    /// The thread's rank within its team.
    TeamRank,
    /// The number of threads in a team.
    TeamSize,
    /// The lane's number within its thread.
    Lane,
    /// The number of lanes in a thread.
    Lanes,
    /// A number that is unique to this thread within the launch.
    Token,
    /// Under thread coarsening, the distance between the items of one thread, in the dimension
    /// along which the schedule spreads them.
    Spacing,
    /// Zero, computed from a launch argument so that the device's compiler cannot fold it.
    Zero,
}

/// The location of one scalar within a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slot {
    /// The variable.
    pub variable: VariableId,
    /// The constant part of the scalar's position within the variable.
    pub position: usize,
    /// A 32-bit integer that is added to `position` at run time.
    pub dynamic: Option<ValueId>,
}

impl From<VariableId> for Slot {
    /// Returns the first scalar of a variable. Most variables have only that one.
    fn from(variable: VariableId) -> Self {
        Self { variable, position: 0, dynamic: None }
    }
}

/// The location of one scalar within an element of a View.
#[derive(Clone, Debug, Eq)]
pub struct Element {
    /// The View.
    pub view: ViewId,
    /// The element's index: one integer for each dimension.
    pub indices: Vec<ValueId>,
    /// The scalar's offset in the element, in bytes.
    pub offset: usize,
    /// A 32-bit integer that is added to `offset` at run time.
    pub dynamic: Option<ValueId>,
    /// The source line of the access. Comparison and hashing ignore this field.
    pub line: SourceLine,
}

impl Element {
    /// Returns the first scalar of the element at `indices`, with no source line.
    pub fn new(view: ViewId, indices: Vec<ValueId>) -> Self {
        Self { view, indices, offset: 0, dynamic: None, line: SourceLine::default() }
    }

    fn place(&self) -> (ViewId, &[ValueId], usize, Option<ValueId>) {
        (self.view, &self.indices, self.offset, self.dynamic)
    }
}

impl PartialEq for Element {
    fn eq(&self, other: &Self) -> bool {
        self.place() == other.place()
    }
}

impl Hash for Element {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.place().hash(state);
    }
}
