//! Tests Views of several gigabytes, whose offsets do not fit in a signed 32-bit integer. These
//! tests are ignored by default.

use granum::prelude::*;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: fill_beyond_two_billion_elements, offsets_beyond_32_bits]
}

fn fill_beyond_two_billion_elements<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for length in [1_960_173_568, (1 << 31) + 1] {
        let mut bytes = exec.new_view::<u8, 1>("bytes", length)?;
        exec.fill(&mut bytes, 4)?;
        assert_eq!(
            exec.parallel_reduce("sum", 0..length, Sum, kernel!(|i| bytes[i] as u64))?,
            4 * length as u64
        );
    }
    Ok(())
}

fn offsets_beyond_32_bits<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut a = View::<u8, 2, E::Memory>::builder("a", [40_000_000, 64])
        .layout(Layout::Right)
        .on(exec)
        .zeroed()?;
    let last = exec.view_from_slice("last", &[39_999_999i32, 63])?;
    let shared = a.shared();
    exec.parallel_for("write", 0..1, kernel!(|_| shared[[last[0], last[1]]] = 9))?;
    let mut host = a.mirror()?;
    deep_copy(&mut host, &a)?;
    let bytes: &[u8] = &host.read()?;
    assert_eq!((bytes[2_559_999_999], bytes.iter().map(|byte| u64::from(*byte)).sum()), (9, 9u64));
    Ok(())
}
