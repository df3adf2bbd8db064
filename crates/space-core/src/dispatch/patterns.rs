//! The generic part of `parallel_for`, reductions and scans. Each function lists the kernel's
//! captures and selects its code, and leaves the rest to the type-erased [`Request`].

use granum_ir::trace::{self, Parameters, TraceError, Traced, Tracer};
use granum_ir::{Integer, MOST_REDUCED, Plain, Reduce, Reducer};

use super::request::Request;
use crate::capture::{Capture, RunsOn};
use crate::error::Result;
use crate::event::Activity;
use crate::instance::{Executor, Instance};
use crate::kernel::{Body, Code, Kernel};
use crate::loops::{host, native};
use crate::policy::Policy;
use crate::record::{Claim, Part};
use crate::runtime::BackendId;

/// The parts of an execution space that a launch needs. `ExecutionSpace` itself is in a higher
/// layer.
pub(crate) trait Launches {
    const BACKEND: BackendId;

    fn launch_instance(&self) -> &Instance;
}

type Traces = Result<granum_ir::Kernel, TraceError>;

/// Selects the [`Code`] of a launch on `$space`. The choice is a compile-time constant, so that
/// rustc compiles only the kind of code that this execution space can run.
macro_rules! code {
    ($space:ident, $pattern:ident, $trace:ident, [$($generic:ty),*], $identity:ty) => {
        if const { <$space as Launches>::BACKEND.is(BackendId::HOST) } {
            Code::Host(host::$pattern::<$($generic),*>)
        } else if const { <$space as Launches>::BACKEND.is(BackendId::CHECKED) } {
            let native = native::$pattern::<$($generic),*>;
            Code::Device(typeid::of::<$identity>(), $trace::<$($generic),*>, Some(native))
        } else {
            Code::Device(typeid::of::<$identity>(), $trace::<$($generic),*>, None)
        }
    };
}

/// Launches a `parallel_for`.
pub(crate) fn each<E: Launches, P: Policy, B: Body<P::Index, ()> + RunsOn<E>>(
    exec: &E,
    label: &str,
    policy: &P,
    body: &B,
) -> Result<()> {
    let mut request =
        Request::new(exec.launch_instance(), label, Activity::ParallelFor, policy, None);
    body.describe(&mut request.arguments);
    // SAFETY: the request has the policy and the captures of `body`, from whose types `code!` makes
    // the code for the backend of `exec`. `B: RunsOn<E>` shows that this backend can access the
    // Views.
    unsafe { request.launch(code!(E, each, trace_each, [P, B], (P::Index, B)), None) }
}

/// Launches a `parallel_for` as [`each`] does, on an instance whose backend is known only at run
/// time. The launch holds `claims` instead of the whole of each captured View.
///
/// # Safety
///
/// The instance must be able to access the kernel's Views, whatever memory spaces their types name.
/// `claims` must cover every read and write that the kernel makes.
pub(crate) unsafe fn each_anywhere<P: Policy, B: Body<P::Index, ()>>(
    instance: &Instance,
    label: &str,
    policy: P,
    claims: &[Claim<'_>],
    kernel: Kernel<P::Index, (), B>,
) -> Result<()> {
    let mut request = Request::new(instance, label, Activity::ParallelFor, &policy, None);
    request.claims = Some(claims);
    kernel.body.describe(&mut request.arguments);
    let code = match instance.executor() {
        Executor::Host(_) => Code::Host(host::each::<P, B>),
        Executor::Device(_) => {
            Code::Device(typeid::of::<(P::Index, B)>(), trace_each::<P, B>, None)
        }
    };
    // SAFETY: the request has the policy and the captures of the body, and the code is made from
    // the same types for this instance's executor. The caller guarantees that the instance can
    // access the Views and that `claims` covers the accesses.
    unsafe { request.launch(code, None) }
}

fn trace_each<P: Policy, B: Body<P::Index, ()>>() -> Traces {
    Tracer::run(P::TEAMS, |tracer, parameters| {
        let index = tracer.index();
        let captures = B::Captures::trace(parameters);
        tracer.item(|| B::trace(index, captures));
    })
}

/// Launches a reduction. If `result` is given, the result is stored in that element, which the
/// instance must be able to access, and the return value is meaningless. Otherwise the call waits
/// and returns the result.
pub(crate) fn reduce<E, P, T, Kind, R, B>(
    exec: &E,
    label: &str,
    policy: &P,
    reducer: R,
    result: Option<Part<'_>>,
    body: &B,
) -> Result<R::Output>
where
    E: Launches,
    P: Policy,
    R: Reduce<T, Kind>,
    B: Body<P::Index, T> + RunsOn<E>,
{
    const {
        assert!(
            R::Partial::SCALARS <= MOST_REDUCED && R::Output::SCALARS <= MOST_REDUCED,
            "a reduced value has at most 256 numbers"
        )
    };
    let mut request =
        Request::new(exec.launch_instance(), label, Activity::ParallelReduce, policy, result);
    request.arguments.put_value(&reducer);
    body.describe(&mut request.arguments);
    let code = code!(E, reduce, trace_reduce, [P, T, Kind, R, B], (P::Index, T, Kind, R, B));
    // SAFETY: the request has the policy, the reducer and the captures, in the order in which the
    // code takes them, and the code is for the backend of `exec`. `B: RunsOn<E>` shows that this
    // backend can access the Views, and the public callers bound the result's space in the same
    // way. The code's output is an `R::Output`.
    unsafe { request.launch_for(code) }
}

fn trace_reduce<P: Policy, T, Kind, R: Reduce<T, Kind>, B: Body<P::Index, T>>() -> Traces {
    Tracer::run(P::TEAMS, |tracer, parameters| {
        let index = tracer.index();
        let reducer = parameters.value::<R>();
        let captures = B::Captures::trace(parameters);
        tracer.item(|| R::lift_on_device(reducer, B::trace(index, captures)));
        tracer.reduction(reducer);
    })
}

/// Launches a scan, and delivers the total as [`reduce`] delivers its result.
pub(crate) fn scan<E, P, T, R, B, C>(
    exec: &E,
    label: &str,
    policy: &P,
    reducer: R,
    result: Option<Part<'_>>,
    value: &B,
    emit: &C,
) -> Result<T>
where
    E: Launches,
    P: Policy<Index: Integer>,
    T: Plain,
    R: Reducer<T>,
    B: Body<P::Index, T> + RunsOn<E>,
    C: Body<(P::Index, T, T), ()> + RunsOn<E>,
{
    const { assert!(T::SCALARS <= MOST_REDUCED, "a scanned value has at most 256 numbers") };
    const {
        assert!(
            !B::Captures::WRITES,
            "the first kernel of a scan may run twice, so it only reads: write in the second"
        )
    };
    let mut request =
        Request::new(exec.launch_instance(), label, Activity::ParallelScan, policy, result);
    request.arguments.put_value(&reducer);
    value.describe(&mut request.arguments);
    emit.describe(&mut request.arguments);
    let code = code!(E, scan, trace_scan, [P, T, R, B, C], (P::Index, T, R, B, C));
    // SAFETY: the request has the policy, the reducer and the captures of both bodies, in the order
    // in which the code takes them, and the code is for the backend of `exec`. The `RunsOn<E>`
    // bounds show that this backend can access the Views, and the public callers bound the result's
    // space in the same way. The code's output is a `T`.
    unsafe { request.launch_for(code) }
}

fn trace_scan<
    P: Policy,
    T: Plain,
    R: Reducer<T>,
    B: Body<P::Index, T>,
    C: Body<(P::Index, T, T), ()>,
>() -> Traces {
    Tracer::run(false, |tracer, parameters: &mut Parameters| {
        let index = tracer.index();
        let reducer: Traced<R> = parameters.value();
        let of_value = B::Captures::trace(parameters);
        let of_emit = C::Captures::trace(parameters);
        tracer.item(|| B::trace(index, of_value));
        tracer.emit(|prefix, value| {
            C::trace(trace::join::<(_, _, _)>((index, prefix, value)), of_emit)
        });
        tracer.reduction::<T, _, R>(reducer);
    })
}
