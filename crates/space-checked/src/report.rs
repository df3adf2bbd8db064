//! Turns what the interpreter has found into errors that name the user's kernel, Views, items and
//! source lines.

use std::fmt;

use granum_ir::{BinaryOperator, Fault, Scalar, ScalarType, SourceLine, UnaryOperator, ViewId};
use space_core::__private::as_kernel;
use space_core::backend::KernelFault;
use space_core::{Checks, Finding, Participant, RuntimeError};

use crate::comparison::Rival;
use crate::group::Group;
use crate::launch::Context;
use crate::program::{Action, Computation, Operation, Program};
use crate::races::Touch;

/// Why a launch has ended early.
pub(crate) enum Stop {
    /// An item had a kernel fault (an out-of-bounds index, a panic, ...), as it would on any
    /// backend.
    Fault(Box<KernelFault>),
    /// A check has found a bug, or the launch cannot run.
    Error(RuntimeError),
}

impl Stop {
    /// Reports that the IR did something whose behaviour is undefined, which is a bug in Granum.
    #[cold]
    pub(crate) fn undefined(what: &str) -> Self {
        RuntimeError::new(format_args!("{what} in its IR, which is a bug in Granum")).into()
    }
}

impl From<RuntimeError> for Stop {
    fn from(error: RuntimeError) -> Self {
        Self::Error(error)
    }
}

/// The unit that performed an operation, and the source line of the operation.
#[derive(Clone, Copy)]
pub(crate) struct Actor {
    /// The linear index of the unit's item, or `None` in the reducer.
    pub(crate) item: Option<u64>,
    pub(crate) unit: usize,
    pub(crate) group: Group,
    pub(crate) line: SourceLine,
}

/// A position in a View, as a byte offset from its first element.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) view: ViewId,
    pub(crate) offset: usize,
}

/// A scalar, as a 64-bit word with its type.
#[derive(Clone, Copy)]
pub(crate) struct Word {
    pub(crate) bits: u64,
    pub(crate) ty: ScalarType,
}

impl Word {
    pub(crate) fn float(self) -> Option<f64> {
        match self.ty {
            ScalarType::F32 => Some(f32::from_word(self.bits).into()),
            ScalarType::F64 => Some(f64::from_word(self.bits)),
            _ => None,
        }
    }

    /// Whether the scalar is neither a NaN nor an infinity. An integer is always finite.
    pub(crate) fn is_finite(self) -> bool {
        self.float().is_none_or(f64::is_finite)
    }

    /// Returns the absolute value of a finite float, and `None` for any other scalar.
    pub(crate) fn magnitude(self) -> Option<f64> {
        self.float().filter(|float| float.is_finite()).map(f64::abs)
    }
}

impl fmt::Display for Word {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            ScalarType::Bool => write!(formatter, "{}", self.bits != 0),
            ScalarType::F32 => write!(formatter, "{:?}", f32::from_word(self.bits)),
            ScalarType::F64 => write!(formatter, "{:?}", f64::from_word(self.bits)),
            ty => write!(formatter, "{}", ty.integer(self.bits)),
        }
    }
}

/// The operation that produced a non-finite result from finite operands. `operation` is `None` for
/// an atomic addition.
pub(crate) struct Birth {
    pub(crate) operation: Option<Operation>,
    pub(crate) actor: Actor,
}

/// Where a non-finite number ended up: in an element of a View, or in the launch's result.
pub(crate) enum Destination {
    Element(Place, Actor),
    Result,
}

/// How a [`Rival`] differs from the checked program. In `words`, the checked program's value comes
/// first and the rival's second.
pub(crate) enum Difference {
    Result {
        actor: Actor,
        words: [Word; 2],
    },
    Memory {
        place: Place,
        words: [Word; 2],
        writer: Option<Actor>,
    },
    /// Only one of the two had a kernel fault. `of_rival` is true if that was the rival.
    Failure {
        actor: Actor,
        of_rival: bool,
    },
}

pub(crate) fn uninitialized_copy(offset: usize) -> Finding {
    let description =
        format!("read uninitialised memory: nothing has written byte {offset} of its source");
    let mut finding = Finding::new(Checks::UNINITIALIZED, description);
    finding.index = vec![offset as i128];
    finding
}

impl Context<'_> {
    /// Builds the report of a kernel fault. `shown` has the index and the extent of an access, or
    /// the values of one of the program's messages.
    #[cold]
    pub(crate) fn fault(
        &self,
        program: &Program,
        fault: Fault,
        shown: &[u64],
        actor: Actor,
    ) -> Stop {
        let launch = self.launch;
        let mut report = KernelFault::new(launch.label, launch.views, launch.stamp, fault);
        report.line = actor.line;
        report.item = self.participant(actor).item;
        if let Fault::Formatted(message) = fault {
            let message = as_kernel(|| program.messages[message].format(shown));
            report.message = message.unwrap_or_else(|| "formatting its message failed".to_owned());
        } else if let [index, extent] = *shown {
            report.index = index;
            report.extent = extent as usize;
        }
        Stop::Fault(Box::new(report))
    }

    #[cold]
    pub(crate) fn race(&self, place: Place, group: Group, earlier: Touch, later: Touch) -> Stop {
        let touches = [earlier, later];
        let actors = touches.map(|Touch { site, unit, item, .. }| Actor {
            item: Some(item),
            unit,
            group,
            line: self.program.accesses[site].line,
        });
        let [first, second] = [0, 1].map(|side| {
            let verb = match self.program.accesses[touches[side].site].action {
                Action::Load => "read it",
                Action::Store => "wrote it",
                Action::Update(_) => "updated it atomically",
            };
            format!("{} {verb} at {}", self.name(actors[side]), actors[side].line)
        });
        let between = match earlier.item == later.item {
            true if group.thread(earlier.unit) == group.thread(later.unit) => {
                ", in one vector pattern"
            }
            true => ", with no barrier between",
            false => "",
        };
        let description =
            format!("has a data race on {}: {first}, and {second}{between}", self.element(place));
        self.finding(Checks::RACES, description, Some(place), &actors)
    }

    #[cold]
    pub(crate) fn uninitialized(&self, place: Place, actor: Actor) -> Stop {
        let description = format!(
            "read uninitialised memory of {}, in {}",
            self.element(place),
            self.name_and_line(actor)
        );
        self.finding(Checks::UNINITIALIZED, description, Some(place), &[actor])
    }

    #[cold]
    pub(crate) fn overflow(
        &self,
        computation: &Computation,
        [left, right]: [i128; 2],
        actor: Actor,
    ) -> Stop {
        let expression = match computation.operation {
            Operation::Binary(operator) | Operation::Exact(operator) => {
                format!("{left} {} {right}", symbol(operator))
            }
            Operation::Unary(_) => format!("-({left})"),
            _ => format!("({left}).abs()"),
        };
        let ty = computation.result.ty;
        let kind = if ty.is_signed() { "a signed" } else { "an unsigned" };
        let description = format!(
            "overflowed {kind} integer of {} bits with {expression}, in {}",
            8 * ty.size(),
            self.name_and_line(actor)
        );
        self.finding(Checks::OVERFLOW, description, None, &[actor])
    }

    #[cold]
    pub(crate) fn non_finite(
        &self,
        word: Word,
        destination: Destination,
        Birth { operation, actor }: Birth,
    ) -> Stop {
        let operation = match operation {
            Some(Operation::Binary(operator)) => format!("`{}`", symbol(operator)),
            Some(Operation::Unary(UnaryOperator::Negate)) => "`-`".to_owned(),
            Some(Operation::Math(function)) => format!("`{function:?}`").to_lowercase(),
            Some(_) => "a cast".to_owned(),
            None => "an atomic addition".to_owned(),
        };
        let cause = format!(
            "the first number that was not finite came from {operation}, in {}",
            self.name_and_line(actor)
        );
        match destination {
            Destination::Element(place, writer) => {
                let description = format!(
                    "wrote {word} to {}, in {}; {cause}",
                    self.element(place),
                    self.name_and_line(writer)
                );
                self.finding(Checks::NON_FINITE, description, Some(place), &[actor, writer])
            }
            Destination::Result => self.finding(
                Checks::NON_FINITE,
                format!("gave {word} as its result; {cause}"),
                None,
                &[actor],
            ),
        }
    }

    #[cold]
    pub(crate) fn difference(&self, rival: Rival<'_>, difference: Difference) -> Stop {
        let (check, headline, [own, other]) = match rival {
            Rival::Native => (
                Checks::NATIVE,
                "differs between the host and a device",
                ["on a device", "on the host"],
            ),
            Rival::Optimised(_) => (
                Checks::OPTIMISER,
                "is changed by the optimiser, which is a bug in Granum",
                ["as it is written", "when optimised"],
            ),
        };
        let (detail, place, actor) = match difference {
            Difference::Result { actor, words: [first, second] } => (
                format!("{} gives {first} {own}, but {second} {other}", self.name_and_line(actor)),
                None,
                Some(actor),
            ),
            Difference::Memory { place, words: [first, second], writer } => {
                let cause = match writer {
                    Some(writer) => format!("{} wrote it", self.name_and_line(writer)),
                    None => format!("it is written only {other}"),
                };
                (
                    format!(
                        "{} ends as {first} {own}, but as {second} {other}; {cause}",
                        self.element(place)
                    ),
                    Some(place),
                    writer,
                )
            }
            Difference::Failure { actor, of_rival } => (
                format!("{} fails only {}", self.name(actor), if of_rival { other } else { own }),
                None,
                Some(actor),
            ),
        };
        self.finding(check, format!("{headline}: {detail}"), place, actor.as_slice())
    }

    fn finding(
        &self,
        check: Checks,
        description: String,
        place: Option<Place>,
        actors: &[Actor],
    ) -> Stop {
        let mut finding = Finding::new(check, description);
        finding.kernel = Some(self.launch.label.to_owned());
        if let Some(Place { view, offset }) = place {
            finding.view = Some(self.launch.views[view.0].label().to_owned());
            finding.index = self.layouts[view.0].index_at(offset);
        }
        finding.participants = actors.iter().map(|actor| self.participant(*actor)).collect();
        RuntimeError::found(finding).into()
    }

    fn participant(&self, Actor { item, unit, group, line }: Actor) -> Participant {
        let plan = self.launch.plan;
        let position =
            item.and_then(|item| plan.items.positions(plan.variant.traversal).nth(item as usize));
        let components = position.iter().flatten().zip(&self.program.index);
        let mut participant = Participant::default();
        participant.item =
            components.map(|(word, component)| component.ty.integer(*word as u64)).collect();
        participant.thread = (group.is_team && group.units() > 1).then(|| group.thread(unit));
        participant.lane = (group.lanes > 1).then(|| unit - group.leader(unit));
        participant.line = line.get();
        participant
    }

    fn name(&self, actor: Actor) -> String {
        let Participant { item, thread, lane, .. } = self.participant(actor);
        if item.is_empty() {
            return "the reducer".to_owned();
        }
        let lane = lane.map_or(String::new(), |lane| format!("lane {lane} of "));
        let thread = thread.map_or(String::new(), |thread| format!("thread {thread} of "));
        format!(
            "{lane}{thread}{} {}",
            if actor.group.is_team { "team" } else { "item" },
            index(&item)
        )
    }

    fn name_and_line(&self, actor: Actor) -> String {
        let name = self.name(actor);
        actor.line.get().map_or_else(|| name.clone(), |_| format!("{name} at {}", actor.line))
    }

    fn element(&self, Place { view, offset }: Place) -> String {
        let kind = if self.launch.plan.variant.views[view.0].scratch.is_some() {
            "the scratch "
        } else {
            ""
        };
        let label = self.launch.views[view.0].label();
        format!("{kind}{label:?} at index {}", index(&self.layouts[view.0].index_at(offset)))
    }
}

/// Formats an index as it is written in a kernel.
fn index(components: &[i128]) -> String {
    if let [single] = components { single.to_string() } else { format!("{components:?}") }
}

/// Returns the symbol of an operator that can overflow or produce a non-finite number.
fn symbol(operator: BinaryOperator) -> &'static str {
    match operator {
        BinaryOperator::Add => "+",
        BinaryOperator::Subtract => "-",
        BinaryOperator::Multiply => "*",
        BinaryOperator::Divide => "/",
        BinaryOperator::ShiftLeft => "<<",
        BinaryOperator::ShiftRight => ">>",
        _ => "%",
    }
}
