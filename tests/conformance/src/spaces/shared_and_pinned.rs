//! Tests shared (managed) and pinned memory, which both the host and the device can access. These
//! tests run only on the backends that have such memory.

use granum::prelude::*;
use granum::{
    AccessibleFrom, AssignableTo, Device, HostAccessible, ScratchSpace, SharesMemory, SpaceAccess,
};

use crate::harness::Case;
use crate::support::slow_fill;

/// A memory space that both the host and `E` can access.
pub(crate) trait Visible<E>:
    MemorySpace<Base = Self> + HostAccessible + AccessibleFrom<E>
{
}

impl<E, M: MemorySpace<Base = M> + HostAccessible + AccessibleFrom<E>> Visible<E> for M {}

pub(crate) fn cases<E: SharesMemory>() -> Vec<Case<E>> {
    let mut cases = cases![[E, E::Shared, E::Pinned]:
        the_access_table_holds_cell_by_cell,
        every_pair_of_spaces_copies,
        host_and_device_take_turns_without_a_fence,
        assignable_views_convert_without_a_copy,
    ];
    cases.extend(cases![[E]:
        the_spaces_have_the_names_and_defaults_of_kokkos,
        shared_memory_sync_waits,
        shared_memory_serves_as_the_default,
        a_lease_follows_earlier_work,
    ]);
    cases
}

fn the_spaces_have_the_names_and_defaults_of_kokkos<E: SharesMemory>(_: &E) -> Result<()> {
    let known = [
        ["Cuda", "CudaUVM", "CudaHostPinned"],
        ["Hip", "HIPManaged", "HIPHostPinned"],
        ["Sycl", "SYCLSharedUSM", "SYCLHostUSM"],
    ];
    let this = [E::NAME, E::Shared::NAME, E::Pinned::NAME];
    assert!(known.iter().all(|names| (names[0] == E::NAME) == (*names == this)), "{this:?}");
    assert_eq!(<E::Shared as MemorySpace>::Execution::NAME, E::NAME);
    assert_eq!(<E::Pinned as MemorySpace>::Execution::NAME, "Threads");
    assert!(SpaceAccess::between::<E::Shared, ScratchSpace<E>>().accessible);
    assert!(!SpaceAccess::between::<E::Pinned, ScratchSpace<E>>().accessible);
    Ok(())
}

/// Reads the memory through a raw pointer, so that only `sync_host` can have waited for the kernel.
fn shared_memory_sync_waits<E: SharesMemory>(exec: &E) -> Result<()> {
    let mut x = DualView::<u64, 1, E::Shared>::new("x", 4)?;
    slow_fill(exec, x.device_mut()?, 7)?;
    x.sync_host(exec)?;
    // SAFETY: the host can access shared memory, `x` keeps the element alive, and `sync_host` has
    // waited for the kernel that writes it.
    assert_eq!(unsafe { x.unsynced().0.as_ptr().read_volatile() }, 7);
    assert_eq!(
        (DualView::<u64, 1, E::Shared>::IS_UNIFIED, x.transfers()),
        (true, Default::default())
    );
    Ok(())
}

fn shared_memory_serves_as_the_default<E: SharesMemory>(exec: &E) -> Result<()> {
    fn generic<E: ExecutionSpace>(exec: &E) -> Result<View<u64, 1, E::Memory>> {
        let mut x = exec.new_view("x", 3)?;
        slow_fill(exec, &mut x, 2).map(|()| x)
    }

    let unified = Device::<E, E::Shared>::from(exec.clone());
    let x = generic(&unified)?;
    assert_eq!((&*x.read()?, x.mirror_view()?.as_ptr()), (&[2; 3][..], x.as_ptr()));
    assert_eq!(unified.execution_space(), exec);
    Ok(())
}

fn a_lease_follows_earlier_work<E: SharesMemory>(exec: &E) -> Result<()> {
    let mut x = View::<u64, 1, E::Pinned>::new("x", 1)?;
    let other = exec.new_instance()?;
    let host = Serial::new()?;
    slow_fill(exec, &mut x, 7)?;
    // SAFETY: the host can access pinned memory, and a lease on a host instance waits for earlier
    // writes. The lease lives until the end of the statement.
    assert_eq!(unsafe { host.lease(&x)?.as_ptr().read_volatile() }, 7);

    slow_fill(exec, &mut x, 8)?;
    let lease = other.lease(&x)?;
    other.fence("as foreign work on the queue would wait")?;
    // SAFETY: the host can access pinned memory, and the lease is alive. The lease made `other`
    // wait for the write, and `other` has been fenced.
    assert_eq!(unsafe { lease.as_ptr().read_volatile() }, 8);
    Ok(())
}

fn the_access_table_holds_cell_by_cell<E: ExecutionSpace, S: Visible<E>, P: Visible<E>>(
    _: &E,
) -> Result<()> {
    fn row<Row: MemorySpace, D: MemorySpace, S: MemorySpace, P: MemorySpace>() -> [String; 4] {
        let between = [
            SpaceAccess::between::<Row, HostSpace>(),
            SpaceAccess::between::<Row, D>(),
            SpaceAccess::between::<Row, S>(),
            SpaceAccess::between::<Row, P>(),
        ];
        let letter = |holds| if holds { 'T' } else { 'F' };
        between.map(|cell| {
            [cell.assignable, cell.accessible, cell.deep_copy].map(letter).iter().collect()
        })
    }

    assert_eq!(row::<HostSpace, E::Memory, S, P>(), ["TTT", "FFT", "FTT", "TTT"]);
    assert_eq!(row::<E::Memory, E::Memory, S, P>(), ["FFT", "TTT", "TTT", "FTT"]);
    assert_eq!(row::<S, E::Memory, S, P>(), ["FFT", "FTT", "TTT", "FTT"]);
    assert_eq!(row::<P, E::Memory, S, P>(), ["FTT", "FFT", "FTT", "TTT"]);
    Ok(())
}

fn every_pair_of_spaces_copies<E: ExecutionSpace, S: Visible<E>, P: Visible<E>>(
    exec: &E,
) -> Result<()> {
    fn pair<To: MemorySpace, From: MemorySpace>(exec: &impl ExecutionSpace) -> Result<()> {
        let values: Vec<u32> = (0..35).collect();
        let from = View::<u32, 2, From>::builder("from", [5, 7])
            .layout(Layout::Right)
            .copied_from(&values)?;
        for layout in [Layout::Left, Layout::Right] {
            let new = || View::<u32, 2, To>::builder("to", [5, 7]).layout(layout).zeroed();
            let mut blocking = new()?;
            let mut ordered = new()?;
            deep_copy(&mut blocking, &from)?;
            exec.deep_copy(&mut ordered, &from)?;
            assert!(
                blocking.to_vec()? == values && ordered.to_vec()? == values,
                "{from:?} to {ordered:?}"
            );
        }
        Ok(())
    }

    fn into<To: MemorySpace, E: ExecutionSpace, S: MemorySpace, P: MemorySpace>(
        exec: &E,
    ) -> Result<()> {
        pair::<To, HostSpace>(exec)
            .and(pair::<To, E::Memory>(exec))
            .and(pair::<To, S>(exec))
            .and(pair::<To, P>(exec))
    }

    into::<HostSpace, E, S, P>(exec)?;
    into::<E::Memory, E, S, P>(exec)?;
    into::<S, E, S, P>(exec)?;
    into::<P, E, S, P>(exec)
}

fn host_and_device_take_turns_without_a_fence<E: ExecutionSpace, S: Visible<E>, P: Visible<E>>(
    exec: &E,
) -> Result<()> {
    fn turns<E: ExecutionSpace, M: Visible<E>>(exec: &E) -> Result<()> {
        let mut view = View::<u64, 1, M>::new("both", 100)?;
        assert_eq!(*view.read()?, [0; 100]);
        slow_fill(exec, &mut view, 7)?;
        assert_eq!(*view.read()?, [7; 100]);

        slow_fill(exec, &mut view, 8)?;
        Threads::new()?.parallel_for("host", 0..100, kernel!(|i| view[i] += 1))?;
        let mut delay = exec.new_view("delay", 1)?;
        let mut seen = exec.new_view("seen", 100)?;
        slow_fill(exec, &mut delay, 1)?;
        exec.parallel_for("device", 0..100, kernel!(|i| seen[i] = view[i]))?;
        let mut guard = view.write()?;
        guard.fill(0);
        assert_eq!(seen.to_vec()?, [9; 100]);

        drop(guard);
        let alias = view.clone();
        let _guard = alias.read()?;
        assert!(matches!(slow_fill(exec, &mut view, 1), Err(Error::Guarded { .. })));
        Ok(())
    }

    turns::<E, S>(exec).and_then(|()| turns::<E, P>(exec))
}

fn assignable_views_convert_without_a_copy<E, S, P>(exec: &E) -> Result<()>
where
    E: ExecutionSpace,
    S: Visible<E> + AssignableTo<E::Memory>,
    P: Visible<E> + AssignableTo<HostSpace>,
{
    let shared = View::<u64, 1, S>::new("shared", 3)?;
    let mut on_device: View<u64, 1, E::Memory> = shared.clone().into_space();
    slow_fill(exec, &mut on_device, 4)?;
    assert_eq!(*shared.read()?, [4; 3]);

    let mut pinned = View::<u64, 1, P>::new("pinned", 3)?;
    let on_host: View<u64, 1, HostSpace> = pinned.clone().into_space();
    slow_fill(exec, &mut pinned, 5)?;
    assert_eq!(*on_host.read()?, [5; 3]);
    Ok(())
}
