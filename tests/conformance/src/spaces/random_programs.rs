//! Tests random programs that use three instances without any fence. The same program on `Serial`
//! provides the expected results.

use granum::prelude::*;
use proptest::prelude::*;

use crate::harness::Case;
use crate::support::{Vector, for_all};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: programs_without_a_fence_agree_with_serial]
}

const VIEWS: usize = 3;
const PART: usize = 4;
const LENGTH: usize = 12;

/// A subview of `PART` elements of one of the Views.
#[derive(Clone, Copy, Debug)]
struct Place {
    view: usize,
    start: usize,
    step: usize,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    /// Combines one place with another, after a delay during which incorrectly ordered work could
    /// overtake the kernel.
    Kernel(Place, Place, u32),
    Copy(Place, Place),
    Fill(Place, u64),
    Sum(Place),
    /// Copies to the single host View. `Upload` copies from it.
    Download(Place),
    Upload(Place),
    /// Reads the host View and changes it, through a guard.
    Guard,
    /// Drops a View and allocates another, which may reuse the same block of memory.
    Replace(usize),
    ReplaceInstance,
}

fn programs() -> impl Strategy<Value = Vec<(usize, Action)>> {
    let place = || {
        (0..VIEWS, 0..LENGTH - 2 * PART + 2, 1..3usize).prop_map(|(view, start, step)| Place {
            view,
            start,
            step,
        })
    };
    let action = prop_oneof![
        6 => (place(), place(), prop_oneof![Just(0), Just(5000)]).prop_map(|(to, from, delay)| Action::Kernel(to, from, delay)),
        2 => (place(), place()).prop_map(|(to, from)| Action::Copy(to, from)),
        1 => (place(), 0..3u64).prop_map(|(to, value)| Action::Fill(to, value)),
        1 => place().prop_map(Action::Sum),
        1 => place().prop_map(Action::Download),
        1 => place().prop_map(Action::Upload),
        1 => Just(Action::Guard),
        1 => (0..VIEWS).prop_map(Action::Replace),
        1 => Just(Action::ReplaceInstance),
    ];
    prop::collection::vec((0..3usize, action), 1..40)
}

fn programs_without_a_fence_agree_with_serial<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for_all(100, programs(), |program| {
        assert_eq!(observe(exec, &program)?, observe(&Serial::new()?, &program)?);
        Ok(())
    })
}

/// Runs a program. Returns every value that it read, a marker for each operation that was rejected
/// because of an overlap, and the final contents of its Views.
fn observe<E: ExecutionSpace>(exec: &E, program: &[(usize, Action)]) -> Result<Vec<u64>> {
    let mut instances = [exec.new_instance()?, exec.new_instance()?, exec.new_instance()?];
    let first = |view| {
        exec.view_from_slice(
            "view",
            &std::array::from_fn::<_, LENGTH, _>(|i| (view * LENGTH + i) as u64),
        )
    };
    let mut views: Vec<Vector<u64, E>> = (0..VIEWS).map(first).collect::<Result<_>>()?;
    let mut host = View::<u64, 1, HostSpace>::new("host", PART)?;
    let mut seen = Vec::new();
    for &(instance, action) in program {
        let exec = &instances[instance];
        let part = |Place { view, start, step }| {
            views[view].subview((start..start + PART * step).step_by(step))
        };
        let outcome = match action {
            Action::Kernel(to, from, delay) => mix(exec, &mut part(to)?, &part(from)?, delay),
            Action::Copy(to, from) => exec.deep_copy(&mut part(to)?, &part(from)?),
            Action::Fill(to, value) => exec.fill(&mut part(to)?, value),
            Action::Sum(from) => {
                let from = part(from)?;
                exec.parallel_reduce("sum", 0..PART, Sum, kernel!(|i| from[i]))
                    .map(|sum| seen.push(sum))
            }
            Action::Download(from) => exec.deep_copy(&mut host, &part(from)?),
            Action::Upload(to) => exec.deep_copy(&mut part(to)?, &host),
            Action::Guard => host.write().map(|mut guard| {
                seen.extend(guard.iter());
                guard.iter_mut().for_each(|value| *value ^= 0x55);
            }),
            Action::Replace(view) => {
                drop(views.remove(view));
                exec.new_view("view", LENGTH).map(|new| views.insert(view, new))
            }
            Action::ReplaceInstance => exec.new_instance().map(|new| instances[instance] = new),
        };
        match outcome {
            Err(Error::Overlap { .. } | Error::CopyOverlap { .. }) => seen.push(u64::MAX),
            other => other?,
        }
    }
    for view in &views {
        seen.extend(view.to_vec()?);
    }
    Ok(seen)
}

fn mix<E: ExecutionSpace>(
    exec: &E,
    to: &mut Vector<u64, E>,
    from: &Vector<u64, E>,
    delay: u32,
) -> Result<()> {
    exec.parallel_for(
        "mix",
        0..PART,
        kernel!(|i| {
            // A xorshift state never becomes zero, but a compiler cannot prove that and so must
            // keep the loop.
            let mut state = i as u64 + 1;
            for _ in 0..delay {
                state ^= state << 13;
                state ^= state >> 7;
                state ^= state << 17;
            }
            if state != 0 {
                to[i] = to[i].wrapping_mul(31).wrapping_add(from[i]).wrapping_add(1);
            }
        }),
    )
}
