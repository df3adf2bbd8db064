//! A traced kernel: its parameters, its functions, and the tables of values, variables and faults
//! that its statements refer to by number.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use crate::{
    FaultId, Label, ScalarType, Shape, SourceLine, Statement, ValueId, VariableId, ViewId,
};

/// The IR of one kernel.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// The captured values, in the order a launch passes their scalars.
    pub captures: Vec<Captured>,
    /// The captured Views, in the order a launch passes them.
    pub views: Vec<ViewParameter>,
    /// The shape of each View's elements. The tracer fills this in, and it is empty in a kernel
    /// that was built by other means.
    pub elements: Vec<Shape>,
    /// The components of the item's index. For a team it is the league rank.
    pub index: Vec<ValueId>,
    /// The code of one work item. Its results are the scalars of the item's contribution to a
    /// reduction or a scan.
    pub item: Function,
    /// The code for a small multidimensional range of items, whose lowest corner is `index`. It is
    /// present only if a schedule has applied thread coarsening.
    pub coarsened: Option<Function>,
    /// How contributions combine, for a reduction or a scan.
    pub reduction: Option<Reduction>,
    /// The second kernel of a scan. Its parameters are an item's prefix and the item's
    /// contribution.
    pub emit: Option<Function>,
    /// The functions that are not inlined, indexed by [`FunctionId`](crate::FunctionId). Each
    /// function calls only earlier ones.
    pub functions: Vec<Function>,
    /// Every value, by [`ValueId`].
    pub values: Vec<Local>,
    /// Every variable, by [`VariableId`].
    pub variables: Vec<Variable>,
    /// The number of labels that have been allocated.
    pub labels: usize,
    /// Every site where a kernel fault can occur, indexed by [`FaultId`].
    pub faults: Vec<FaultSite>,
    /// The format of every `println!`, and of every failure message that shows values.
    pub messages: Vec<Message>,
    /// Whether the kernel's results may depend on the team size. They may if it queries a thread's
    /// rank or the team size, or if it has a collective such as a team reduction.
    pub observes_team: bool,
    /// Whether the user's code accesses a View without a bounds check.
    pub has_unchecked: bool,
}

/// One part of the data that a kernel captures by value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Captured {
    /// One scalar.
    Scalar(ValueId),
    /// All the scalars of a long array, which the kernel reads through this variable.
    Array(VariableId),
}

/// A scalar, or an array of scalars of one type, in an item's private memory.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The type of the variable's scalars.
    pub ty: ScalarType,
    /// The variable's name in the user's code, if it has one.
    pub name: Option<&'static str>,
    /// The number of scalars.
    pub length: usize,
    /// The initial contents.
    pub contents: Contents,
}

/// The initial contents of a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// Zeros. This is the only kind of variable that may be assigned to, and it is local to one
    /// function.
    Zeros,
    /// A constant table, with one 64-bit word for each scalar.
    Table(Arc<[u64]>),
    /// A captured array, whose contents the launch passes.
    Captured,
}

/// A body with its parameters and results. The body can also use the kernel's captures.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The values that the caller passes.
    pub parameters: Vec<ValueId>,
    /// The statements.
    pub body: Vec<Statement>,
    /// The values that the function returns. They must be visible in the outermost block of the
    /// body.
    pub results: Vec<ValueId>,
}

impl Function {
    /// Returns whether `test` holds for any statement of the function, including nested ones.
    pub fn any(&self, test: &impl Fn(&Statement) -> bool) -> bool {
        self.body.iter().any(|statement| statement.any(test))
    }

    /// Calls `action` with each statement of the function, including nested ones, in source order.
    pub fn visit<'a>(&'a self, action: &mut impl FnMut(&'a Statement)) {
        self.body.iter().for_each(|statement| statement.visit(action));
    }

    /// Returns the variables that the function reads or assigns to.
    pub fn variables(&self) -> BTreeSet<VariableId> {
        let mut variables = BTreeSet::new();
        self.visit(&mut |statement| {
            variables.extend(statement.assigned());
            variables.extend(statement.slot().map(|slot| slot.variable));
        });
        variables
    }
}

/// The reducer of a kernel. Its functions access no View.
#[derive(Clone, Debug)]
pub struct Reduction {
    /// Returns the partial result for no items.
    pub identity: Function,
    /// Combines two partial results.
    pub join: Function,
    /// Converts the final partial result into the output.
    pub finish: Function,
    /// The offset in bytes of each scalar of the output.
    pub offsets: Vec<usize>,
}

/// A captured View.
#[derive(Clone, Debug)]
pub struct ViewParameter {
    /// The View's name in the user's code.
    pub name: Option<&'static str>,
    /// The type of an element's first scalar.
    pub scalar: ScalarType,
    /// The size of an element in bytes.
    pub size: usize,
    /// The alignment of an element in bytes.
    pub alignment: usize,
    /// The number of dimensions.
    pub rank: usize,
    /// The access mode.
    pub mode: Mode,
    /// Whether the index of every access starts with the running item's own index.
    pub only_at_item: bool,
    /// Whether this is an offset View, whose indices start at origins that the launch passes rather
    /// than at zero.
    pub offset: bool,
}

/// An access mode: what a kernel may do with a View.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// Load any element.
    Read,
    /// Load and store the item's own element or row.
    Own,
    /// Load and store any element, with relaxed memory ordering.
    Shared,
    /// Load, store and atomically update any element.
    Atomic,
    /// Add to any element, and nothing else.
    Scatter,
}

/// The type, the name and the source line of a value.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    /// The value's type.
    pub ty: ScalarType,
    /// The value's name in the user's code, if it has one.
    pub name: Option<&'static str>,
    /// The source line that computes the value.
    pub line: SourceLine,
    /// Whether a debug build of Rust would panic if the operation that defines the value
    /// overflowed.
    pub must_not_overflow: bool,
}

/// Formats, on the host, the 64-bit words that a kernel has stored for one `println!` or one
/// failure.
#[derive(Clone)]
pub struct Message {
    /// The number of words that the message takes.
    pub words: usize,
    pub(crate) format: Arc<Format>,
}

type Format = dyn Fn(&[u64]) -> String + Send + Sync;

impl Message {
    /// Returns the text for the given words.
    pub fn format(&self, words: &[u64]) -> String {
        (self.format)(words)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a message of {} words", self.words)
    }
}

/// One site in a kernel where a fault can end an item early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FaultSite {
    /// The kind of fault.
    pub fault: Fault,
    /// The line in the user's source.
    pub line: SourceLine,
    /// In [`Kernel::coarsened`], which of the thread's items the site belongs to. The items are
    /// numbered with the last dimension varying fastest. In all other functions this is zero.
    pub copy: usize,
}

/// A kernel fault: the reason why an item ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An index into a View was out of bounds.
    OutOfBounds {
        /// The View.
        view: ViewId,
        /// The dimension.
        dimension: usize,
        /// The type of the index.
        index: ScalarType,
        /// Whether the access was a read or a write.
        access: Access,
        /// Whether the index was into a subview that the kernel made, whose indices start at zero.
        in_subview: bool,
    },
    /// Native Rust panics here, with this message.
    Panic(&'static str),
    /// An index into an array was out of bounds.
    OutsideArray {
        /// The type of the index.
        index: ScalarType,
    },
    /// Native Rust panics here, with a message that shows values. The field is an index into
    /// [`Kernel::messages`].
    Formatted(usize),
}

/// Whether an operation only reads memory, or may change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The operation only reads.
    Read,
    /// The operation writes, and may also read.
    Write,
}

impl Kernel {
    /// Returns the type of a value.
    pub fn type_of(&self, value: ValueId) -> ScalarType {
        self.values[value.0].ty
    }

    /// Returns each capture, with the position of its first scalar among the scalars that a launch
    /// passes.
    pub fn captures_by_position(&self) -> impl Iterator<Item = (usize, Captured)> {
        self.captures.iter().scan(0, |next, captured| {
            let position = *next;
            *next += match captured {
                Captured::Scalar(_) => 1,
                Captured::Array(array) => self.variables[array.0].length,
            };
            Some((position, *captured))
        })
    }

    /// Allocates a value. The caller must add the statement that defines it.
    pub fn new_value(&mut self, ty: ScalarType) -> ValueId {
        self.values.push(Local {
            ty,
            name: None,
            line: SourceLine::default(),
            must_not_overflow: false,
        });
        ValueId(self.values.len() - 1)
    }

    /// Adds a variable of `length` scalars, all initially zero.
    pub fn new_variable(&mut self, ty: ScalarType, length: usize) -> VariableId {
        self.variables.push(Variable { ty, name: None, length, contents: Contents::Zeros });
        VariableId(self.variables.len() - 1)
    }

    /// Allocates an unused label.
    pub fn new_label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels - 1)
    }

    /// Returns every function: the item's, the coarsened one, a scan's second kernel, the reducer's
    /// three, and the functions that are not inlined.
    pub fn all_functions(&self) -> impl Iterator<Item = &Function> {
        let reducer = (self.reduction.iter())
            .flat_map(|reduction| [&reduction.identity, &reduction.join, &reduction.finish]);
        let items = [&self.item].into_iter().chain(&self.coarsened).chain(&self.emit);
        items.chain(reducer).chain(&self.functions)
    }

    /// Returns the same functions as [`all_functions`](Self::all_functions), mutably.
    pub fn all_functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        let reducer = self.reduction.iter_mut().flat_map(|reduction| {
            [&mut reduction.identity, &mut reduction.join, &mut reduction.finish]
        });
        let items = [&mut self.item].into_iter().chain(&mut self.coarsened).chain(&mut self.emit);
        items.chain(reducer).chain(&mut self.functions)
    }

    /// Returns whether `test` holds for any statement of any function.
    pub fn any(&self, test: &impl Fn(&Statement) -> bool) -> bool {
        self.all_functions().any(|function| function.any(test))
    }

    /// Returns whether a launch may have something to report to the host: a fault, or lines to
    /// print.
    pub fn reports(&self) -> bool {
        self.any(&|statement| statement.can_fault() || matches!(statement, Statement::Print(..)))
    }

    /// Adds a fault site. Equal sites are not merged, because their numbers appear in the device
    /// source, which must not depend on how the user's code is broken into lines.
    pub fn fault(&mut self, fault: Fault, line: SourceLine) -> FaultId {
        self.faults.push(FaultSite { fault, line, copy: 0 });
        FaultId(self.faults.len() - 1)
    }
}
