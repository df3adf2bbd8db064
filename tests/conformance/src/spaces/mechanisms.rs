//! Tests the mechanisms that pass a kernel's captures to a device: kernel parameters, constant
//! memory and global memory.

use granum::Mechanisms;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{compiles, slow_fill};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: arguments_of_any_size_launch, queued_launches_keep_their_own_arguments]
}

/// Launches a kernel that captures forty Views of rank 8. They need 5,440 bytes of arguments, which
/// exceeds every backend's limit for kernel parameters.
fn sum_of_forty<E: ExecutionSpace>(exec: &E, mechanisms: Mechanisms) -> Result<usize> {
    macro_rules! sum {
        ($($view:ident)*) => {{
            let mut values = 1..;
            $(let $view = exec.new_view::<u8, 8>("one", [1, 1, 1, 1, 1, 1, 1, values.next().unwrap()])?;)*
            let last = exec.view_from_slice("last", &[180])?;
            exec.parallel_reduce("forty", (0..1).mechanisms(mechanisms), Sum, kernel!(|i| $($view.len() +)* last[i]))
        }};
    }

    sum!(a0 a1 a2 a3 a4 a5 a6 a7 a8 a9 b0 b1 b2 b3 b4 b5 b6 b7 b8 b9 c0 c1 c2 c3 c4 c5 c6 c7 c8 c9 d0 d1 d2 d3 d4 d5 d6 d7 d8 d9)
}

fn arguments_of_any_size_launch<E: ExecutionSpace>(exec: &E) -> Result<()> {
    assert_eq!(
        (sum_of_forty(exec, Mechanisms::ANY)?, sum_of_forty(exec, Mechanisms::GLOBAL)?),
        (1000, 1000)
    );
    match sum_of_forty(exec, Mechanisms::PARAMETERS) {
        Ok(sum) => assert!(!compiles::<E>() && sum == 1000),
        Err(error) => assert!(
            compiles::<E>() && error.to_string().contains("allow another mechanism"),
            "{error}"
        ),
    }
    Ok(())
}

fn queued_launches_keep_their_own_arguments<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let instances = [exec.clone(), exec.new_instance()?];
    for mechanisms in [Mechanisms::GLOBAL, Mechanisms::CONSTANT | Mechanisms::GLOBAL] {
        // This is more launches than a queue can keep the arguments of at one time.
        let launches = 12_000;
        let sums = exec.new_view::<u64, 1>("sums", 2)?;
        slow_fill(exec, &mut sums.subview(..1)?, 0)?;
        for value in 0..launches {
            let mut sum = sums.subview(value % 2..value % 2 + 1)?;
            instances[value % 2].parallel_for(
                "add",
                (0..1).mechanisms(mechanisms),
                kernel!(|i| sum[i] += value as u64),
            )?;
        }
        assert_eq!(sums.to_vec()?, [5999 * 6000, 6000 * 6000]);
    }
    Ok(())
}
