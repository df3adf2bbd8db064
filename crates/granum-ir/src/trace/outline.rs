//! Decides which calls are inlined, and makes functions of the others.
//!
//! Inlining lets the passes see through a call, so it is the rule. But it can make a kernel
//! exponentially long. Once a kernel is long, each further call of a large function that has been
//! seen before goes to a single copy of it.

use std::any::TypeId;
use std::collections::HashMap;

use super::Traced;
use super::builder::{Builder, with};
use super::node::{Location, Node};
use crate::{Expression, Function, FunctionId, Shape, Statement, ValueId, ViewId};

/// The statements that a kernel may have before calls stop being inlined. A device's compiler
/// takes a few seconds over so many.
const LONG_KERNEL: usize = 32_000;
/// A function of fewer statements is always inlined.
const LARGE_FUNCTION: usize = 256;
/// The most scalars that are passed to a function, or that it gives.
const MOST_SCALARS: usize = 256;

/// The tracing body of a function.
pub(super) type Body<'a> = dyn FnMut(&[Traced<()>]) -> Traced<()> + 'a;

/// What the tracer knows of the functions that a kernel has called.
#[derive(Default)]
pub(super) struct Calls {
    /// The number of calls that have not ended.
    pub(super) depth: usize,
    /// The statements so far, with each call counted as a large function.
    weight: usize,
    /// How many of them depend on the other threads of the launch, or on the lanes of this one.
    communications: usize,
    /// Whether each function that has been inlined could be called instead, and is large.
    worth_calling: HashMap<TypeId, bool>,
    /// Each function's copy for these arguments, and the result of its body.
    copies: HashMap<(TypeId, Vec<Leaf>), (FunctionId, Node)>,
}

impl Calls {
    /// Counts a statement that has been traced.
    pub(super) fn note(&mut self, statement: &Statement) {
        self.weight += if matches!(statement, Statement::Call(..)) { LARGE_FUNCTION } else { 1 };
        let communicates = match statement {
            Statement::Define(_, expression) => matches!(
                expression,
                Expression::Query(_) | Expression::Shuffle(..) | Expression::Peers(_)
            ),
            other => {
                other.is_collective() || matches!(other, Statement::Print(..) | Statement::Lanes(_))
            }
        };
        self.communications += usize::from(communicates);
    }
}

/// How one part of an argument is passed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Leaf {
    /// By value.
    Value,
    /// The caller's variables are copied in, and copied back after the call.
    Variables,
    /// Not at all: the copy is made for this View.
    View(ViewId),
}

/// Traces a body in place.
pub(super) fn inline(
    function: TypeId,
    arguments: &[Traced<()>],
    body: &mut Body<'_>,
) -> Traced<()> {
    let (weight, communications) =
        with(|builder| (builder.calls.weight, builder.calls.communications));
    let result = body(arguments);
    with(|builder| {
        let is_worth = builder.calls.weight - weight >= LARGE_FUNCTION
            && builder.calls.communications == communications
            && scalars_in(&builder.node(result)).is_some_and(|count| count <= MOST_SCALARS);
        builder.calls.worth_calling.insert(function, is_worth);
    });
    result
}

/// Calls a function's copy, if the kernel is long and the function and its arguments allow it.
pub(super) fn call(
    function: TypeId,
    arguments: &[Traced<()>],
    body: &mut Body<'_>,
) -> Option<Traced<()>> {
    let (arguments, leaves) = with(|builder| {
        let is_worth = builder.calls.worth_calling.get(&function) == Some(&true);
        if builder.statements < LONG_KERNEL || !is_worth {
            return None;
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| builder.node(*argument)).collect();
        let leaves = builder.leaves(&arguments)?;
        Some((arguments, leaves))
    })?;
    let key = (function, leaves);
    let known = with(|builder| builder.calls.copies.get(&key).cloned());
    let (copy, result) = known.unwrap_or_else(|| trace_copy(&arguments, body));
    with(|builder| builder.calls.copies.insert(key, (copy, result.clone())));
    Some(Traced::build(|builder| builder.call_copy(copy, &arguments, &result)))
}

/// Traces a body as a function of its own. Its results are the body's, then its copies of the
/// caller's variables.
fn trace_copy(arguments: &[Node], body: &mut Body<'_>) -> (FunctionId, Node) {
    let mut parameters = Vec::new();
    let mut places = Vec::new();
    let received: Vec<_> = with(|builder| {
        builder.open();
        arguments
            .iter()
            .map(|argument| builder.receive(argument, &mut parameters, &mut places))
            .collect()
    });
    let result = body(&received.into_iter().map(Traced::new).collect::<Vec<_>>());
    with(|builder| {
        let outputs = [builder.node(result)].into_iter().chain(places);
        let outputs = builder.read(&Node::Parts(outputs.collect()));
        let function = Function { parameters, results: outputs.scalars(), body: builder.close() };
        builder.kernel.functions.push(function);
        (FunctionId(builder.kernel.functions.len() - 1), outputs)
    })
}

impl Builder {
    /// How each part of the arguments would be passed, if all can be.
    fn leaves(&self, arguments: &[Node]) -> Option<Vec<Leaf>> {
        let mut leaves = Vec::new();
        let mut scalars = 0;
        for node in arguments.iter().flat_map(leaves_of) {
            leaves.push(match node {
                // The lanes of a team's thread take turns at memory, which a copy could not know.
                Node::View(view) if view.is_whole() && !self.teams => Leaf::View(view.id),
                Node::Place(_, Location::Variables(_)) => Leaf::Variables,
                _ => Leaf::Value,
            });
            if !matches!(leaves.last(), Some(Leaf::View(_))) {
                scalars += scalars_in(node)?;
            }
        }
        (scalars <= MOST_SCALARS).then_some(leaves)
    }

    /// What stands for an argument inside the copy.
    fn receive(
        &mut self,
        argument: &Node,
        parameters: &mut Vec<ValueId>,
        places: &mut Vec<Node>,
    ) -> Node {
        let mut parameter = |builder: &mut Self, ty| *parameters.push_mut(builder.new_value(ty));
        match argument {
            Node::Scalar(value) => Node::Scalar(parameter(self, self.kernel.type_of(*value))),
            Node::Place(shape, location) => {
                let value = Node::of_shape(shape, &mut |ty| parameter(self, ty));
                match location {
                    Location::Variables(_) => {
                        places.push_mut(self.variable(None, shape, &value)).clone()
                    }
                    _ => value,
                }
            }
            Node::Parts(_) | Node::Repeat(..) => {
                let parts = self.parts(argument);
                Node::Parts(
                    parts.iter().map(|part| self.receive(part, parameters, places)).collect(),
                )
            }
            Node::Reference(target) => {
                Node::Reference(self.receive(target, parameters, places).into())
            }
            Node::View(_) | Node::Choice(..) => argument.clone(),
        }
    }

    /// Calls a copy whose results are the scalars of `outputs`, and gives the value of the call.
    fn call_copy(&mut self, copy: FunctionId, arguments: &[Node], outputs: &Node) -> Node {
        let leaves: Vec<_> = arguments.iter().flat_map(leaves_of).collect();
        let data = leaves.iter().filter(|leaf| !matches!(leaf, Node::View(_)));
        let passed = data.flat_map(|leaf| self.read(leaf).scalars()).collect();
        let mut variables = Vec::new();
        let outputs = outputs.map_scalars(&mut |value| {
            let ty = self.kernel.type_of(value);
            let variable = *variables.push_mut(self.kernel.new_variable(ty, 1));
            Node::Place(Shape::Scalar(ty), Location::Variables(variable.into()))
        });
        self.push(Statement::Call(copy, passed, variables));
        let outputs = self.read(&outputs);
        let outputs = self.parts(&outputs);
        let places =
            leaves.iter().filter(|leaf| matches!(leaf, Node::Place(_, Location::Variables(_))));
        places.zip(&outputs[1..]).for_each(|(place, value)| self.write(place, value));
        outputs[0].clone()
    }
}

/// The parts of a node that have no parts themselves, also behind references.
fn leaves_of(node: &Node) -> Box<dyn Iterator<Item = &Node> + '_> {
    match node {
        Node::Parts(parts) => Box::new(parts.iter().flat_map(leaves_of)),
        Node::Repeat(item, length) => Box::new((0..*length).flat_map(|_| leaves_of(item))),
        Node::Reference(target) => leaves_of(target),
        _ => Box::new([node].into_iter()),
    }
}

/// The number of scalars in plain data that an item holds itself, or none for anything else.
fn scalars_in(node: &Node) -> Option<usize> {
    match node {
        Node::Scalar(_) => Some(1),
        Node::Parts(parts) => parts.iter().map(scalars_in).sum(),
        Node::Repeat(item, length) => scalars_in(item)?.checked_mul(*length),
        Node::Place(shape, Location::Variables(_) | Location::Frozen(_)) => Some(shape.count()),
        _ => None,
    }
}
