//! For, reduce and scan: all that is generic about a launch, which is listing its captures and
//! naming its code.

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

/// What a launch needs of an execution space.
pub(crate) trait Launches {
    const BACKEND: BackendId;

    fn launch_instance(&self) -> &Instance;
}

type Traces = Result<granum_ir::Kernel, TraceError>;

/// The code of a launch on `$space`, so that only the kind that it can run is compiled.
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

pub(crate) fn each<E: Launches, P: Policy, B: Body<P::Index, ()> + RunsOn<E>>(
    exec: &E,
    label: &str,
    policy: &P,
    body: &B,
) -> Result<()> {
    let mut request =
        Request::new(exec.launch_instance(), label, Activity::ParallelFor, policy, None);
    body.describe(&mut request.arguments);
    // SAFETY: the request describes the body, whose Views the instance reaches.
    unsafe { request.launch(code!(E, each, trace_each, [P, B], (P::Index, B)), None) }
}

/// Like [`each`], on an instance of any backend.
///
/// # Safety
///
/// The instance reaches the kernel's Views, whatever their types say. `claims` has all that the
/// kernel does to them.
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
    // SAFETY: the request describes the body, and the caller vouches for its Views.
    unsafe { request.launch(code, None) }
}

fn trace_each<P: Policy, B: Body<P::Index, ()>>() -> Traces {
    Tracer::run(P::TEAMS, |tracer, parameters| {
        let index = tracer.index();
        let captures = B::Captures::trace(parameters);
        tracer.item(|| B::trace(index, captures));
    })
}

/// Reduces into `result`, an element that the instance reaches, or with none, to the caller.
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
    // SAFETY: the request describes the body, whose Views the instance reaches, and the output is `R`'s.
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

/// Scans, and delivers the total as [`reduce`] does.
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
    // SAFETY: the request describes both bodies, whose Views the instance reaches, and the output is a `T`.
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
        let (index, reducer): (_, Traced<R>) = (tracer.index(), parameters.value());
        let of_value = B::Captures::trace(parameters);
        let of_emit = C::Captures::trace(parameters);
        tracer.item(|| B::trace(index, of_value));
        tracer.emit(|prefix, value| {
            C::trace(trace::join::<(_, _, _)>((index, prefix, value)), of_emit)
        });
        tracer.reduction::<T, _, R>(reducer);
    })
}
