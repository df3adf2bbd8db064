//! Helper functions and macros that several test modules use.

use granum::prelude::*;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// A vector in the default memory of `E`.
pub(crate) type Vector<T, E> = View<T, 1, <E as ExecutionSpace>::Memory>;

pub(crate) fn is_host<E: ExecutionSpace>() -> bool {
    E::BACKEND == granum::BackendId::HOST
}

/// Returns whether the backend compiles kernels for a device. Only these backends pool memory, fuse
/// kernels, have several mechanisms for passing captures, and wrap on integer overflow even in a
/// debug build.
pub(crate) fn compiles<E: ExecutionSpace>() -> bool {
    !is_host::<E>() && E::BACKEND != granum::BackendId::CHECKED
}

/// Asserts that, of Granum's own backends, exactly CUDA and HIP use their runtime's native graphs.
/// A third-party backend may use them or not.
pub(crate) fn assert_native_as_documented<E: ExecutionSpace>(is_native: bool) {
    const FIRST_FROM_OUTSIDE: u8 = 16;
    let mut own_devices = (1..FIRST_FROM_OUTSIDE).map(granum::BackendId::device);
    if is_host::<E>() || own_devices.any(|own| own == E::BACKEND) {
        assert_eq!(is_native, ["Cuda", "Hip"].contains(&E::NAME));
    }
}

/// Runs `test` on `cases` random inputs from a fixed seed. If an input fails, this shrinks it and
/// panics with the result.
pub(crate) fn for_all<S: Strategy>(
    cases: u32,
    inputs: S,
    test: impl Fn(S::Value) -> Result<()>,
) -> Result<()> {
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 200,
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new(config)
        .run(&inputs, |input| Ok(test(input)?))
        .map_err(|error| panic!("{error}"))
}

/// Evaluates `$body` in a kernel for each `$i` below `$count`, and returns the values as a `Vec`.
macro_rules! tabulate {
    ($exec:expr, $count:expr, |$i:ident| $body:expr) => {{
        let mut table = $exec.new_view("table", $count)?;
        $exec.parallel_for("tabulate", 0..table.len(), kernel!(|$i| table[$i] = $body))?;
        table.to_vec()?
    }};
}
pub(crate) use tabulate;

/// Returns the error of a launch that should fail, whether the launch itself or the next fence
/// reports it.
pub(crate) fn failure(exec: &impl ExecutionSpace, launched: Result<()>) -> Error {
    launched.and_then(|()| exec.fence("for the failure")).expect_err("the kernel should fail")
}

/// Returns an error's message without the final part that names the execution space, the source
/// line and the work item. Asserts that this part names `E`.
pub(crate) fn message<E: ExecutionSpace>(error: &Error) -> String {
    let text = error.to_string();
    let (message, place) = text.rsplit_once(" (").expect("the message names a place");
    assert!(place.starts_with(E::NAME), "{text}");
    message.to_owned()
}

/// Adds one to every element.
pub(crate) fn increment<E: ExecutionSpace>(exec: &E, y: &mut Vector<u64, E>) -> Result<()> {
    exec.parallel_for("increment", 0..y.len(), kernel!(|i| y[i] += 1))
}

/// Fills `y` with `value`, so slowly that on a device any work that fails to wait for the fill
/// overtakes it.
pub(crate) fn slow_fill<E: ExecutionSpace>(
    exec: &E,
    y: &mut View<u64, 1, impl MemorySpace<Base: granum::AccessibleFrom<E>>>,
    value: u64,
) -> Result<()> {
    let rounds = 200_000;
    exec.parallel_for(
        "slow fill",
        0..y.len(),
        kernel!(|i| {
            // A xorshift state never becomes zero, but a compiler cannot prove that and so must
            // keep the loop.
            let mut state = value | 1;
            for _ in 0..if i == 0 { rounds } else { 0 } {
                state ^= state << 13;
                state ^= state >> 7;
                state ^= state << 17;
            }
            y[i] = if state == 0 { 0 } else { value };
        }),
    )
}
