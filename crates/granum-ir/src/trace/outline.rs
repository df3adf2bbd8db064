//! Decides which calls are inlined, and *outlines* the others into functions of the IR.
//!
//! Calls are normally inlined, because that lets the passes optimise across them. But inlining can
//! make a kernel exponentially long. So once a kernel is long, further calls of a large function
//! that has been traced before share a single outlined copy of that function.

use std::any::TypeId;

use super::Traced;
use super::builder::{Builder, with};
use super::call_history::{LARGE_FUNCTION, Outlined, Passing, Signature};
use super::node::{Location, Node};
use crate::{Function, FunctionId, Shape, Statement, ValueId};

/// The number of statements that a kernel may have before calls stop being inlined. A device's
/// compiler takes a few seconds for that many.
const LONG_KERNEL: usize = 32_000;
/// The maximum number of scalars that an outlined function takes, and that it returns.
const MOST_SCALARS: usize = 256;

/// The tracing body of a function.
pub(super) type Body<'a> = dyn FnMut(&[Traced<()>]) -> Traced<()> + 'a;

/// Inlines a call, and records whether later calls of the function would be worth outlining.
pub(super) fn inline(
    function: TypeId,
    arguments: &[Traced<()>],
    body: &mut Body<'_>,
) -> Traced<()> {
    let weight = with(|builder| builder.calls.weight);
    let communications = with(|builder| builder.calls.communications);
    let result = body(arguments);
    with(|builder| {
        let is_worth = builder.calls.weight - weight >= LARGE_FUNCTION
            && builder.calls.communications == communications
            && scalars_in(&builder.node(result)).is_some_and(|count| count <= MOST_SCALARS);
        builder.calls.worth_outlining.insert(function, is_worth);
    });
    result
}

/// Emits a call of the function's outlined copy, which is traced on first use. Returns `None` if
/// the kernel is still short, or if the function or its arguments cannot be outlined.
pub(super) fn call(
    function: TypeId,
    arguments: &[Traced<()>],
    body: &mut Body<'_>,
) -> Option<Traced<()>> {
    let (arguments, passing) = with(|builder| {
        let is_worth = builder.calls.worth_outlining.get(&function) == Some(&true);
        if builder.statements < LONG_KERNEL || !is_worth {
            return None;
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| builder.node(*argument)).collect();
        let passing = builder.passing(&arguments)?;
        Some((arguments, passing))
    })?;
    let signature = Signature { function, passing };
    let known = with(|builder| builder.calls.outlined.get(&signature).cloned());
    let copy = known.unwrap_or_else(|| trace_copy(&arguments, body));
    with(|builder| builder.calls.outlined.insert(signature, copy.clone()));
    Some(Traced::build(|builder| builder.call_copy(&copy, &arguments)))
}

/// Traces a body as a separate function of the IR.
fn trace_copy(arguments: &[Node], body: &mut Body<'_>) -> Outlined {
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
        Outlined { id: FunctionId(builder.kernel.functions.len() - 1), outputs }
    })
}

impl Builder {
    /// Returns how each leaf of the arguments would be passed, or `None` if some leaf cannot be
    /// passed or there are too many scalars.
    fn passing(&self, arguments: &[Node]) -> Option<Vec<Passing>> {
        let mut passing = Vec::new();
        let mut scalars = 0;
        for node in arguments.iter().flat_map(leaves_of) {
            passing.push(match node {
                // In a team, memory accesses must be coordinated among the lanes of a thread. That
                // depends on the call site, which a shared copy cannot know.
                Node::View(view) if view.is_whole() && !self.teams => Passing::View(view.id),
                Node::Place { location: Location::Variables(_), .. } => Passing::Variables,
                _ => Passing::Value,
            });
            if !matches!(passing.last(), Some(Passing::View(_))) {
                scalars += scalars_in(node)?;
            }
        }
        (scalars <= MOST_SCALARS).then_some(passing)
    }

    /// Returns the node that represents an argument inside the outlined copy. The new parameters
    /// are appended to `parameters`, and the local copies of the caller's variables to `places`.
    fn receive(
        &mut self,
        argument: &Node,
        parameters: &mut Vec<ValueId>,
        places: &mut Vec<Node>,
    ) -> Node {
        let mut parameter = |builder: &mut Self, ty| *parameters.push_mut(builder.new_value(ty));
        match argument {
            Node::Scalar(value) => Node::Scalar(parameter(self, self.kernel.type_of(*value))),
            Node::Place { shape, location } => {
                let value = Node::of_shape(shape, &mut |ty| parameter(self, ty));
                match location {
                    Location::Variables(_) => {
                        places.push_mut(self.variable(None, shape, &value)).clone()
                    }
                    _ => value,
                }
            }
            Node::Parts(_) | Node::Repeat { .. } => {
                let parts = self.parts(argument);
                Node::Parts(
                    parts.iter().map(|part| self.receive(part, parameters, places)).collect(),
                )
            }
            Node::Reference(target) => {
                Node::Reference(self.receive(target, parameters, places).into())
            }
            Node::View(_) | Node::Choice { .. } => argument.clone(),
        }
    }

    /// Emits a call of an outlined copy, copies the caller's variables back, and returns the
    /// function's result.
    fn call_copy(&mut self, copy: &Outlined, arguments: &[Node]) -> Node {
        let leaves: Vec<_> = arguments.iter().flat_map(leaves_of).collect();
        let data = leaves.iter().filter(|leaf| !matches!(leaf, Node::View(_)));
        let passed = data.flat_map(|leaf| self.read(leaf).scalars()).collect();
        let mut variables = Vec::new();
        let outputs = copy.outputs.map_scalars(&mut |value| {
            let ty = self.kernel.type_of(value);
            let variable = *variables.push_mut(self.kernel.new_variable(ty, 1));
            Node::Place { shape: Shape::Scalar(ty), location: Location::Variables(variable.into()) }
        });
        self.push(Statement::Call(copy.id, passed, variables));
        let outputs = self.read(&outputs);
        let outputs = self.parts(&outputs);
        let (result, copied_back) = outputs.split_first().expect("the result is the first output");
        let places = leaves
            .iter()
            .filter(|leaf| matches!(leaf, Node::Place { location: Location::Variables(_), .. }));
        places.zip(copied_back).for_each(|(place, value)| self.write(place, value));
        result.clone()
    }
}

/// Returns the leaves of a node's tree, looking through references.
fn leaves_of(node: &Node) -> Box<dyn Iterator<Item = &Node> + '_> {
    match node {
        Node::Parts(parts) => Box::new(parts.iter().flat_map(leaves_of)),
        Node::Repeat { item, length } => Box::new((0..*length).flat_map(|_| leaves_of(item))),
        Node::Reference(target) => leaves_of(target),
        _ => Box::new([node].into_iter()),
    }
}

/// Returns the number of scalars in plain data that is held in values or variables. Returns `None`
/// for any other node.
fn scalars_in(node: &Node) -> Option<usize> {
    match node {
        Node::Scalar(_) => Some(1),
        Node::Parts(parts) => parts.iter().map(scalars_in).sum(),
        Node::Repeat { item, length } => scalars_in(item)?.checked_mul(*length),
        Node::Place { shape, location: Location::Variables(_) | Location::Frozen(_) } => {
            Some(shape.count())
        }
        _ => None,
    }
}
