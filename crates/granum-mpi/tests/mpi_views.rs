//! Tests messages, all-reduce and halo exchange between real MPI ranks.

#[path = "../examples/heat.rs"]
#[allow(dead_code, reason = "its `main` is not called")]
mod heat;
mod support;

use std::thread;

use granum::prelude::*;
use granum::{Complex, MemoryKind, Visitor};
use granum_mpi::{Communicator, Decomposition, Error, Halo, Stencil};
use support::on_ranks;

/// Returns a matrix whose elements are 100 times the rank, plus a number that identifies the
/// element.
fn table<E: ExecutionSpace>(exec: &E, rank: usize, layout: Layout) -> View<f64, 2, E::Memory> {
    let values: Vec<_> = (0..12).map(|at| (100 * rank + at) as f64).collect();
    View::builder("table", [3, 4]).layout(layout).on(exec).copied_from(&values).unwrap()
}

fn messages_keep_the_order_of_indices<E: ExecutionSpace>(
    exec: &E,
    world: &Communicator,
) -> Result<(), Error> {
    let rank = world.rank();
    let size = world.size();
    let next = (rank + 1) % size;
    let previous = (rank + size - 1) % size;
    let theirs = table(exec, previous, Layout::Right).to_vec()?;
    for (from, to) in [
        (Layout::Right, Layout::Right),
        (Layout::Left, Layout::Right),
        (Layout::Right, Layout::Left),
    ] {
        let sent = table(exec, rank, from);
        let mut received = table(exec, 9, to);
        let before = world.traffic();
        world.send_receive(exec, (&sent, next), (&mut received, previous), 0)?;
        assert_eq!(received.to_vec()?, theirs);
        let traffic = world.traffic().since(before);
        let is_staged = E::Memory::KIND == MemoryKind::Device && !world.is_gpu_aware::<E>();
        assert_eq!((traffic.messages, traffic.bytes), (1, 96));
        assert_eq!(traffic.staged_bytes, if is_staged { 192 } else { 0 });
    }

    // A column is received into a column, overtaking a message with another tag.
    let own = table(exec, rank, Layout::Right);
    if rank == 0 && size > 1 {
        world.send(exec, &*own.subview((.., 1))?, 1, 7)?;
        world.send(exec, &*own.subview((.., 2))?, 1, 32_766)?;
    } else if rank == 1 {
        world.receive(exec, &mut own.subview((.., 0))?, 0, 32_766)?;
        world.receive(exec, &mut own.subview((.., 3))?, 0, 7)?;
        assert_eq!(own.subview((1, ..))?.to_vec()?, [6.0, 105.0, 106.0, 5.0]);
    }
    Ok(())
}

fn all_reduce_leaves_the_gaps<E: ExecutionSpace>(
    exec: &E,
    world: &Communicator,
) -> Result<(), Error> {
    let rank = world.rank();
    let size = world.size();
    let own = table(exec, rank, Layout::Right);
    let ranks = (0..size).sum::<usize>() as f64;
    world.all_reduce(exec, &mut own.subview((.., 0))?, Max)?;
    world.all_reduce(exec, &mut own.subview((0, 1..3))?, Sum)?;
    world.all_reduce(exec, &mut own.subview((0, 3))?, Min)?;
    world.all_reduce(exec, &mut own.subview((0, 0..0))?, Sum)?;
    let last = 100.0 * (size - 1) as f64;
    let sum = |at: f64| 100.0 * ranks + at * size as f64;
    let expected = [last, sum(1.0), sum(2.0), 3.0, last + 4.0, (100 * rank + 5) as f64];
    assert_eq!(own.to_vec()?[..6], expected);

    let mut pair = exec.view_from_slice("pair", &[[Complex::new(1f32, rank as f32); 2]])?;
    world.all_reduce(exec, &mut pair, Sum)?;
    assert_eq!(pair.to_vec()?, [[Complex::new(size as f32, ranks as f32); 2]]);
    Ok(())
}

fn ghosts_are_their_owners_points<E: ExecutionSpace>(
    exec: &E,
    world: &Communicator,
) -> Result<(), Error> {
    let extents = [7, 6, 5];
    let unset = -1.0;
    let value = |[i, j, k]: [isize; 3]| (100 * i + 10 * j + k) as f64;
    for (stencil, width, periodic) in
        [(Stencil::Star, 1, [false; 3]), (Stencil::Box, 2, [true, false, true])]
    {
        let grid =
            Decomposition::new(world, extents.map(|extent| extent as usize))?.periodic(periodic);
        let mut halo = Halo::new(exec, &grid, width, stencil)?;
        let owned = grid.owned();
        let mut u = halo.new_view("u")?;
        let points = |[x, y, z]: [std::ops::Range<isize>; 3]| {
            let row = move |i, j| z.clone().map(move |k| [i, j, k]);
            x.flat_map(|i| y.clone().map(move |j| (i, j)))
                .flat_map(|(i, j)| row(i, j))
                .collect::<Vec<_>>()
        };
        let outside =
            |point: [isize; 3]| (0..3).filter(|d| !owned[*d].contains(&point[*d])).count();
        let mut host = u.mirror()?;
        for point in points(u.ranges()) {
            host.write()?[point] = if outside(point) == 0 { value(point) } else { unset };
        }
        deep_copy(&mut u, &host)?;

        assert_eq!(halo.exchange_during(&mut u, |own| Ok(own.ranges()))?, owned);
        deep_copy(&mut host, &u)?;
        for point in points(u.ranges()) {
            let wrapped = [0, 1, 2]
                .map(|d| if periodic[d] { point[d].rem_euclid(extents[d]) } else { point[d] });
            let exists = (0..3).all(|d| (0..extents[d]).contains(&wrapped[d]));
            let is_filled = exists && (outside(point) <= 1 || stencil == Stencil::Box);
            assert_eq!(
                host.read()?[point],
                if is_filled { value(wrapped) } else { unset },
                "{point:?}"
            );
        }

        let mut covered: Vec<_> =
            halo.rim().into_iter().chain([halo.interior()]).flat_map(points).collect();
        covered.sort_unstable();
        assert_eq!(covered, points(owned.clone()));
    }
    Ok(())
}

fn heat_decays_at_second_order(
    exec: &impl ExecutionSpace,
    world: &Communicator,
) -> Result<(), Error> {
    let errors = heat::Study { world, intervals: 6 }.visit(exec.clone())?;
    for (level, error) in errors.iter().enumerate() {
        // The mode is an eigenvector of the scheme, and is 1 at the centre.
        let h = 1.0 / f64::from(6 << level);
        let steps = 9 << (2 * level);
        let angle = std::f64::consts::PI * h;
        let scheme = (1.0 - 0.75 * (1.0 - angle.cos())).powi(steps);
        let exact = (-3.0 / 8.0 * angle * angle * f64::from(steps)).exp();
        assert!((error - (scheme - exact).abs()).abs() < 1e-13, "{errors:?}");
    }
    assert!(
        errors.windows(2).all(|pair| ((pair[0] / pair[1]).log2() - 2.0).abs() < 0.05),
        "{errors:?}"
    );
    Ok(())
}

fn views_travel<E: ExecutionSpace>(counts: &[usize], variables: &[(&str, &str)]) {
    on_ranks(counts, variables, || {
        let world = Communicator::world().unwrap();
        let exec = world.device::<E>().unwrap();
        assert_eq!(exec.device_id(), world.rank() % E::devices().unwrap().len());
        assert!(variables.is_empty() || world.is_gpu_aware::<E>());
        messages_keep_the_order_of_indices(&exec, &world).unwrap();
        all_reduce_leaves_the_gaps(&exec, &world).unwrap();
        ghosts_are_their_owners_points(&exec, &world).unwrap();
        heat_decays_at_second_order(&exec, &world).unwrap();
    });
}

macro_rules! on_backends {
    ($($(#[$gate:meta])? $module:ident: $space:ident, $counts:expr, $variables:expr;)*) => {$(
        $(#[$gate])?
        mod $module {
            #[test]
            fn views_travel() {
                super::views_travel::<granum::$space>(&$counts, &$variables);
            }
        }
    )*};
}

on_backends! {
    threads: Threads, [1, 2, 3, 4], [];
    #[cfg(feature = "cuda")] cuda: Cuda, [2, 3], [];
    #[cfg(feature = "hip")] hip: Hip, [2], [];
    #[cfg(feature = "omptarget")] omptarget: OpenMpTarget, [2], [];
    // On a CPU, SYCL's device memory is host memory, so any MPI library accepts its pointers.
    #[cfg(feature = "sycl")] sycl_unstaged: Sycl, [2], [("GRANUM_MPI_GPU_AWARE", "1")];
}

#[test]
fn host_values_are_shared_and_one_failure_reaches_all() {
    on_ranks(&[3], &[], || {
        let world = Communicator::world().unwrap();
        let rank = world.rank();
        assert_eq!((world.local_rank(), world.local_size()), (rank, 3));
        assert_eq!(world.all_gather([rank; 2]).unwrap(), [[0; 2], [1; 2], [2; 2]]);
        assert_eq!(world.broadcast(rank, 2).unwrap(), 2);
        let parts: Vec<_> = (0..3).map(|to| vec![rank; to]).collect();
        assert_eq!(world.all_to_all(&parts).unwrap(), [0, 1, 2].map(|from| vec![from; rank]));

        assert_eq!(world.agree(Ok::<_, Error>(rank)).unwrap(), rank);
        let failure = if rank == 0 { Ok(0) } else { world.broadcast(0, 4 + rank) };
        let expected = [
            "on rank 1: there is no rank 5 among 3",
            "there is no rank 5 among 3",
            "there is no rank 6 among 3",
        ];
        assert_eq!(world.agree(failure).unwrap_err().to_string(), expected[rank]);
    });
}

#[test]
fn misuse_is_an_error_that_names_the_cause() {
    on_ranks(&[2], &[], || {
        let world = Communicator::world().unwrap();
        let exec = Serial::new().unwrap();
        let message = |result: Result<(), Error>| result.unwrap_err().to_string();
        let rank = world.rank();
        let other = 1 - world.rank();
        let [sent, mut received] =
            ["a", "b"].map(|label| exec.new_view::<u32, 1>(label, 2 + rank).unwrap());
        assert_eq!(
            message(world.send_receive(&exec, (&sent, other), (&mut received, other), 0)),
            format!("the message from rank {other} is too {} for \"b\"", ["long", "short"][rank]),
        );
        assert_eq!(message(world.send(&exec, &sent, 2, 0)), "there is no rank 2 among 2");
        assert_eq!(
            message(world.send(&exec, &sent, 0, 32_767)),
            "a tag is at most 32766, not 32767"
        );
        let both = world.send_receive(&exec, (&sent, other), (&mut sent.clone(), other), 0);
        assert_eq!(message(both), "\"a\" cannot be sent and received at once");

        assert!(message(Decomposition::new(&world, [1, 1]).map(drop)).contains("cut into 2 boxes"));
        assert!(
            message(Decomposition::with_parts(&world, [4, 4], [2, 2]).map(drop))
                .contains("2 ranks")
        );
        let grid = Decomposition::new(&world, [5]).unwrap();
        let halo = |width| Halo::<f32, 1, _>::new(&exec, &grid, width, Stencil::Star);
        assert!(message(halo(3).map(drop)).ends_with("but one is 2"));
        let mut bare = OffsetView::new("bare", grid.owned()).unwrap();
        assert!(
            message(halo(1).unwrap().exchange(&mut bare)).starts_with("\"bare\" has the indices")
        );

        let elsewhere = thread::scope(|scope| scope.spawn(|| world.barrier()).join().unwrap());
        assert!(matches!(elsewhere, Err(Error::WrongThread)));
        world.barrier().unwrap();
        drop((grid, world));
        assert!(matches!(Communicator::world(), Err(Error::Finalized)));
    });
}

#[test]
#[ignore = "needs 5 GiB of memory"]
fn a_message_may_be_longer_than_an_int_counts() {
    on_ranks(&[2], &[], || {
        let world = Communicator::world().unwrap();
        let exec = Serial::new().unwrap();
        let length = (1 << 31) + 3;
        let mut view = exec.new_view::<u8, 1>("large", length).unwrap();
        let marks = [0, 1 << 30, length - 1];
        if world.rank() == 0 {
            (1..).zip(marks).for_each(|(mark, at)| view.write().unwrap()[at] = mark);
            world.send(&exec, &view, 1, 0).unwrap();
        } else {
            world.receive(&exec, &mut view, 0, 0).unwrap();
            assert_eq!(marks.map(|at| view.read().unwrap()[at]), [1, 2, 3]);
        }
    });
}

/// A preloaded library answers the query for GPU support as an MPI library for AMD GPUs does. The
/// stand-in's device memory is host memory, so the real MPI library accepts its pointers.
#[cfg(feature = "hip")]
fn staged_bytes_of_a_message_and_an_all_reduce(query: &str, expected: [u64; 2]) {
    let library = format!("{}/lib{query}.so", env!("CARGO_TARGET_TMPDIR"));
    if !support::is_rank() {
        let mut compile = std::process::Command::new("cc");
        compile.args(["-shared", "-fPIC", "tests/support/query.c", "-o", &library]);
        assert!(compile.arg(format!("-DQUERY={query}")).status().unwrap().success());
    }
    on_ranks(&[2], &[("LD_PRELOAD", &library)], || {
        let world = Communicator::world().unwrap();
        let exec = world.device::<granum::Hip>().unwrap();
        assert!(world.is_gpu_aware::<granum::Hip>());
        let other = 1 - world.rank();
        let sent = exec.view_from_slice("sent", &[world.rank() + 1]).unwrap();
        let mut received = exec.new_view::<usize, 1>("received", 1).unwrap();
        world.send_receive(&exec, (&sent, other), (&mut received, other), 0).unwrap();
        let message = world.traffic();
        world.all_reduce(&exec, &mut received, Sum).unwrap();
        assert_eq!(received.to_vec().unwrap(), [3]);
        assert_eq!([message.staged_bytes, world.traffic().since(message).staged_bytes], expected);
    });
}

#[test]
#[cfg(feature = "hip")]
fn open_mpi_gets_hips_memory_for_a_message_but_not_for_an_all_reduce() {
    staged_bytes_of_a_message_and_an_all_reduce("MPIX_Query_rocm_support", [0, 8]);
}

#[test]
#[cfg(feature = "hip")]
fn mpich_gets_hips_memory_for_both() {
    staged_bytes_of_a_message_and_an_all_reduce("MPIX_Query_hip_support", [0, 0]);
}
