//! Traces one kernel: its parameters and its functions.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::builder::{self, Builder, with};
use super::node::Node;
use super::view::ViewNode;
use super::{Traced, snapshots};
use crate::{
    Function, Kernel, Plain, Reduce, Reduction, Shape, Value, ValueId, ViewId, ViewParameter,
};

/// Traces one kernel.
#[derive(Debug)]
pub struct Tracer(PhantomData<*const ()>);

/// Declares a kernel's captures, in the order a launch passes them.
#[derive(Debug)]
pub struct Parameters(PhantomData<*const ()>);

/// Why a kernel could not be traced.
#[derive(Clone, Debug)]
pub struct TraceError(String);

type Describe<'a> = dyn FnOnce(&mut Tracer, &mut Parameters) + 'a;

impl Tracer {
    /// Gives the kernel that `describe` traces. Only one whose items are teams may use a team.
    pub fn run(
        teams: bool,
        describe: impl FnOnce(&mut Tracer, &mut Parameters),
    ) -> Result<Kernel, TraceError> {
        Self::run_any(teams, Box::new(describe))
    }

    /// It is not generic, so that it is compiled once and not for each kernel and backend.
    fn run_any(teams: bool, describe: Box<Describe<'_>>) -> Result<Kernel, TraceError> {
        let outer = builder::replace(Builder::new(teams));
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            describe(&mut Tracer(PhantomData), &mut Parameters(PhantomData))
        }));
        let mut builder = builder::replace(outer);
        match outcome.map_err(|payload| payload.downcast::<TraceError>()) {
            Ok(()) => {
                for function in builder.kernel.all_functions_mut() {
                    snapshots::elide(function, &builder.originals);
                }
                Ok(builder.kernel)
            }
            Err(Ok(error)) => Err(*error),
            Err(Err(payload)) => resume_unwind(payload),
        }
    }

    /// Declares the item's index.
    pub fn index<I: Value>(&mut self) -> Traced<I> {
        let (index, values) = unknown();
        with(|builder| builder.kernel.index = values);
        index
    }

    /// Traces the work of one item.
    pub fn item<O: Plain>(&mut self, body: impl FnOnce() -> Traced<O>) {
        let item = function(Vec::new(), body);
        with(|builder| builder.kernel.item = item);
    }

    /// Traces what a scan does with a prefix and a contribution.
    pub fn emit<T: Plain>(&mut self, body: impl FnOnce(Traced<T>, Traced<T>) -> Traced<()>) {
        let emit = function_of_two(body);
        with(|builder| builder.kernel.emit = Some(emit));
    }

    /// Traces how contributions combine.
    pub fn reduction<T, Kind, R: Reduce<T, Kind>>(&mut self, reducer: Traced<R>) {
        let identity = function(Vec::new(), || R::start_on_device(reducer));
        let join = function_of_two(|left, right| R::combine_on_device(reducer, left, right));
        let (total, parameters) = unknown();
        let finish = function(parameters, || R::finish_on_device(reducer, total));
        let offsets = R::Output::shape().scalars().into_iter().map(|(offset, _)| offset).collect();
        with(|builder| {
            builder.kernel.reduction = Some(Reduction { identity, join, finish, offsets })
        });
    }
}

/// A value that someone outside will give, and its scalars.
fn unknown<T: Value>() -> (Traced<T>, Vec<ValueId>) {
    let node = with(|builder| Node::of_shape(&T::shape(), &mut |ty| builder.new_value(ty)));
    let scalars = node.scalars();
    (Traced::new(node), scalars)
}

fn function_of_two<T: Plain, O: Plain>(
    body: impl FnOnce(Traced<T>, Traced<T>) -> Traced<O>,
) -> Function {
    let (left, first) = unknown();
    let (right, second) = unknown();
    function([first, second].concat(), || body(left, right))
}

fn function<O: Plain>(parameters: Vec<ValueId>, body: impl FnOnce() -> Traced<O>) -> Function {
    with(Builder::open_function);
    close_function(parameters, body())
}

/// It does not depend on the type of the body, so that kernels share it.
fn close_function<O: Plain>(parameters: Vec<ValueId>, result: Traced<O>) -> Function {
    with(|builder| {
        let results = builder.conforming(&builder.node(result), &O::shape()).scalars();
        Function { parameters, results, body: builder.close() }
    })
}

impl Parameters {
    /// Declares the next captured value.
    pub fn value<T: Plain>(&mut self) -> Traced<T> {
        Traced::build(|builder| builder.captured(&T::shape()))
    }

    /// Declares Views that may be read anywhere, whatever `declare` says of them.
    pub fn anywhere<O>(&mut self, declare: impl FnOnce(&mut Self) -> O) -> O {
        let first = with(|builder| builder.kernel.views.len());
        let declared = declare(self);
        with(|builder| {
            builder.kernel.views[first..].iter_mut().for_each(|view| view.only_at_item = false)
        });
        declared
    }

    /// Declares the next captured View, whose elements have this shape.
    pub fn view<H>(&mut self, parameter: ViewParameter, element: Shape) -> Traced<H> {
        Traced::new(with(|builder| {
            builder.kernel.elements.push(element.clone());
            let view = ViewNode::whole(ViewId(builder.kernel.views.len()), parameter.rank, element);
            builder.kernel.views.push(parameter);
            Node::View(view)
        }))
    }
}

/// Ends the tracing with an error.
pub(super) fn refuse(message: impl fmt::Display) -> ! {
    resume_unwind(Box::new(TraceError(message.to_string())))
}

impl fmt::Display for TraceError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for TraceError {}
