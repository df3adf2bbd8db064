//! The tracer's entry point, which traces one kernel: its captures, its item and its reducer.

use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::builder::{self, Builder, with};
use super::node::{Node, ViewNode};
use super::{TraceError, Traced, snapshots};
use crate::{
    Function, Kernel, Plain, Reduce, Reduction, Shape, Value, ValueId, ViewId, ViewParameter,
};

/// Traces one kernel.
#[derive(Debug)]
pub struct Tracer(PhantomData<*const ()>);

/// Declares a kernel's captures, in the order a launch passes them.
#[derive(Debug)]
pub struct Parameters(PhantomData<*const ()>);

type Describe<'a> = dyn FnOnce(&mut Tracer, &mut Parameters) + 'a;

impl Tracer {
    /// Returns the kernel that `describe` traces. The kernel may use team operations only if
    /// `teams` is true.
    ///
    /// # Errors
    ///
    /// Returns a [`TraceError`] if a device cannot run the kernel. That is the case if the kernel:
    ///
    /// - is recursive, or has more than a million statements after inlining;
    /// - calls a function that is shadowed in the native body, or a method through a `Deref`;
    /// - uses a team although `teams` is false, or has a collective or a vector pattern inside a
    ///   vector pattern;
    /// - matches against a constant whose variant has fields;
    /// - uses a hand-written `PartialEq` or `From` of an enum that panics, or whose `ne`
    ///   contradicts its `eq`;
    /// - assigns to a temporary, or uses an element outside the block that checks its index.
    pub fn run(
        teams: bool,
        describe: impl FnOnce(&mut Tracer, &mut Parameters),
    ) -> Result<Kernel, TraceError> {
        Self::run_any(teams, Box::new(describe))
    }

    /// Does the work of [`run`](Self::run). This function is not generic, so that it is compiled
    /// once and not for each kernel and backend.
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

    /// Traces the second kernel of a scan, which receives an item's prefix and its contribution.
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

/// Allocates the values of a parameter of type `T`. Returns the parameter and its scalars.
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

/// Finishes a function. This is separate from [`function`] so that it does not depend on the body's
/// type, and kernels share its code.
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

    /// Runs `declare`, and marks the Views that it declares as accessible at any index, even if it
    /// declared them `only_at_item`.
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
