//! Tests `Bitset`, whose bits many work items set and reset atomically.

use granum::Bitset;
use granum::prelude::*;

use crate::harness::Case;
use crate::support::{failure, message};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: exactly_one_item_changes_each_bit]
}

/// Sets or resets each bit whose index is a multiple of `step` below `end`, with five work items
/// for each bit. Returns the number of items that changed a bit.
fn change<E: ExecutionSpace>(
    exec: &E,
    bitset: &mut Bitset<E::Memory>,
    sets: bool,
    step: usize,
    end: usize,
) -> Result<usize> {
    let bits = bitset.atomic();
    let change = kernel!(|i| {
        let index = i / 5 * step;
        let before = if sets { bits.set(index) } else { bits.reset(index) };
        assert_eq!(bits.test(index), sets);
        usize::from(before != sets)
    });
    exec.parallel_reduce("change", 0..5 * end.div_ceil(step), Sum, change)
}

fn exactly_one_item_changes_each_bit<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for len in [0usize, 1, 32, 33, 5000] {
        let mut bitset = Bitset::new(exec, "bits", len)?;
        assert_eq!(change(exec, &mut bitset, true, 2, len)?, len.div_ceil(2));
        assert_eq!(change(exec, &mut bitset, false, 3, len)?, len.div_ceil(6));
        let expected: Vec<_> = (0..len).filter(|i| i % 2 == 0 && i % 3 != 0).collect();
        assert_eq!(bitset.ones()?, expected);
        let ones = kernel!(|i| if bitset.test(i) { i } else { 0 });
        assert_eq!(exec.parallel_reduce("ones", 0..len, Sum, ones)?, expected.iter().sum());
        bitset.set_all(exec)?;
        assert_eq!(bitset.count(exec)?, len);
        bitset.clear(exec)?;
        assert_eq!(bitset.count(exec)?, 0);
    }
    let beyond = change(exec, &mut Bitset::new(exec, "bits", 33)?, true, 1, 34).map(drop);
    assert_eq!(
        message::<E>(&failure(exec, beyond)),
        "kernel \"change\" panicked: bit 33 lies outside a Bitset of 33 bits"
    );
    Ok(())
}
