//! A [`Program`] is a kernel in the form that the interpreter runs: a flat list of instructions
//! over registers.
//!
//! A register has one 64-bit word for each [unit](crate::group) of the group. Control flow moves
//! units between the *active* set and numbered sets of *parked* (waiting) units, as a GPU's
//! execution mask does with the lanes of a warp.

mod dependence;
mod lifetimes;
mod translation;

use std::ops::Range;
use std::sync::Arc;

use granum_ir::{
    AtomicOperator, BinaryOperator, FaultSite, MathFunction, Message, Query, ScalarType, Shape,
    SourceLine, UnaryOperator, ViewId, ViewParameter,
};

/// The number of a register.
pub(crate) type Register = usize;
/// The number of a set of parked units.
pub(crate) type Parking = usize;

#[derive(Default)]
pub(crate) struct Program {
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) item: Routine,
    pub(crate) emit: Option<Routine>,
    pub(crate) reducer: Option<Reducer>,
    /// The functions that are not inlined.
    pub(crate) functions: Vec<Routine>,
    /// The components of the item's index.
    pub(crate) index: Vec<Operand>,
    /// The registers whose contents are set once and stay the same throughout a launch.
    pub(crate) presets: Vec<(Register, Preset)>,
    pub(crate) tables: Vec<Table>,
    pub(crate) accesses: Vec<Access>,
    pub(crate) registers: usize,
    pub(crate) parkings: usize,
    pub(crate) views: Vec<ViewParameter>,
    /// The shape of each View's elements.
    pub(crate) elements: Vec<Shape>,
    pub(crate) faults: Vec<FaultSite>,
    pub(crate) messages: Vec<Message>,
}

/// One translated function of a kernel.
#[derive(Default)]
pub(crate) struct Routine {
    /// The position of its first instruction.
    pub(crate) start: usize,
    pub(crate) parameters: Vec<Operand>,
    /// Each result, with the line that computes it.
    pub(crate) results: Vec<(Operand, SourceLine)>,
    /// The registers of its variables, which are zeroed at each call.
    pub(crate) variables: Range<Register>,
}

pub(crate) struct Reducer {
    pub(crate) identity: Routine,
    pub(crate) join: Routine,
    pub(crate) finish: Routine,
    /// The offset in bytes of each scalar of the output.
    pub(crate) offsets: Vec<usize>,
}

/// A register, and the type of its words.
#[derive(Clone, Copy)]
pub(crate) struct Operand {
    pub(crate) register: Register,
    pub(crate) ty: ScalarType,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Preset {
    Word(u64),
    /// The launch's scalar at this position.
    Captured(usize),
    Extent(ViewId, usize),
    Origin(ViewId, usize),
    Query(Query),
}

/// A read-only array that all units share.
pub(crate) enum Table {
    Words(Arc<[u64]>),
    /// The launch's scalars at these positions.
    Captured(Range<usize>),
}

/// One place in the source that accesses a scalar of a View. The index of an `Access` in the
/// program is called its *site*.
pub(crate) struct Access {
    pub(crate) view: ViewId,
    pub(crate) indices: Vec<Operand>,
    /// The scalar's byte offset in the element, to which the content of `dynamic` is added.
    pub(crate) offset: usize,
    pub(crate) dynamic: Option<Register>,
    pub(crate) ty: ScalarType,
    pub(crate) action: Action,
    pub(crate) line: SourceLine,
    /// Whether its index depends on the item's `UniqueToken`.
    pub(crate) follows_token: bool,
    /// Whether its index or the stored value depends on the thread's rank, the lane or the
    /// `UniqueToken`.
    pub(crate) follows_rank: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Action {
    Load,
    Store,
    Update(AtomicOperator),
}

/// A scalar of an array, at `position` plus the content of `dynamic`.
#[derive(Clone, Copy)]
pub(crate) struct Subscript {
    pub(crate) position: usize,
    pub(crate) dynamic: Register,
}

/// A pure operation on up to three operands.
pub(crate) struct Computation {
    pub(crate) operation: Operation,
    pub(crate) operands: Vec<Operand>,
    pub(crate) result: Operand,
    pub(crate) line: SourceLine,
    pub(crate) must_not_overflow: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Unary(UnaryOperator),
    Binary(BinaryOperator),
    /// An operator that a pass has proved not to overflow.
    Exact(BinaryOperator),
    Cast,
    Bits,
    Math(MathFunction),
    /// Tests whether an index is in `origin..origin + extent`. Its operands are those three values.
    Within,
}

/// The head of a counted loop; see [`granum_ir::Counted`].
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) counter: Operand,
    pub(crate) start: Register,
    pub(crate) limit: Register,
    pub(crate) step: Register,
    pub(crate) ascends: bool,
    pub(crate) is_inclusive: bool,
    /// The set in which units are parked after their last iteration.
    pub(crate) finished: Parking,
}

pub(crate) enum Instruction {
    Compute(Computation),
    /// Defines a value as a copy of a register. Like every definition, it may also overwrite the
    /// words of inactive units.
    Copy {
        to: Register,
        from: Register,
    },
    Select {
        to: Register,
        condition: Register,
        then: Register,
        otherwise: Register,
    },
    /// Sets a variable, for the active units only.
    Assign {
        to: Register,
        from: Register,
    },
    ReadArray {
        to: Register,
        array: Range<Register>,
        at: Subscript,
    },
    AssignArray {
        array: Range<Register>,
        at: Subscript,
        from: Register,
    },
    ReadTable {
        to: Register,
        table: usize,
        at: Subscript,
    },

    Load {
        to: Register,
        access: usize,
    },
    Store {
        access: usize,
        from: Register,
    },
    Update {
        to: Register,
        access: usize,
        operands: Vec<Register>,
    },
    /// Fails unless the condition is true. `shown` has what the fault reports: an index and an
    /// extent, or the values of a message.
    Check {
        condition: Register,
        fault: usize,
        shown: Vec<Register>,
    },
    Print {
        message: usize,
        values: Vec<Register>,
    },

    /// Parks the active units for which the condition does not hold.
    Keep {
        condition: Register,
        others: Parking,
    },
    /// Parks the active units whose `tested` value is not one of `words`.
    KeepCase {
        tested: Register,
        words: Vec<u64>,
        others: Parking,
    },
    /// Parks all active units.
    Park(Parking),
    /// Swaps the active units with the units in this parked set, to run the `else` side of a
    /// branch.
    Alternate(Parking),
    /// Makes the units in this parked set active again.
    Resume(Parking),
    BeginCounting(Counter),
    Count(Counter),
    JumpIfIdle(usize),
    JumpIfActive(usize),
    Call {
        function: usize,
        arguments: Vec<Register>,
        results: Vec<Register>,
    },
    Return,

    /// A barrier, at which the first register of each pair receives the second register of the
    /// thread with rank `rank`.
    Exchange {
        pairs: Vec<(Register, Register)>,
        rank: Register,
    },
    Agree {
        condition: Register,
        fault: usize,
    },
    Shuffle {
        to: Register,
        from: Register,
        lane: Register,
    },
    Peers {
        to: Register,
        bucket: Register,
    },
    /// Marks the start (`apart`) or the end of a vector pattern, in which each lane of a thread
    /// acts separately.
    Lanes {
        apart: bool,
    },
}
