//! Data races between the work items of a one-dimensional or multidimensional range.

use granum::prelude::*;
use granum::{Checks, UniqueToken};

use crate::{checked, found};

#[test]
fn neighbouring_elements_add_to_one_node() -> Result<()> {
    let exec = checked();
    let mut nodes = exec.new_view::<f64, 1>("nodes", 11)?;
    let out = nodes.shared();
    let assemble = kernel!(|e| {
        out[e] += 1.0;
        out[e + 1] += 1.0;
    });
    found(exec.parallel_for("assemble", 0..10, assemble), Checks::RACES)
        .at("nodes", &[1])
        .by(&[(&[1], "out[e] += 1.0"), (&[0], "out[e + 1] += 1.0")])
        .saying(r#"kernel "assemble" has a data race on "nodes" at index 1: item 1 wrote it at "#);
    // The even elements alone do not race, and a launch that allows races reports none.
    exec.parallel_for("even", (0..10).step_by(2), assemble)?;
    exec.parallel_for("deliberate", (0..10).allow_races(), assemble)?;
    found(exec.parallel_for("again", 0..10, assemble), Checks::RACES);
    Ok(())
}

#[test]
fn items_far_apart_write_one_element() -> Result<()> {
    let exec = checked();
    let mut places: Vec<u32> = (0..100_000).collect();
    places[99_998] = 7;
    let places = exec.view_from_slice("places", &places)?;
    let mut moved = exec.new_view::<u8, 1>("moved", 100_000)?;
    let out = moved.shared();
    // The race is reported even though both items write the same value.
    found(exec.parallel_for("permute", 0..100_000, kernel!(|i| out[places[i]] = 1)), Checks::RACES)
        .at("moved", &[7])
        .by(&[(&[7], "out[places[i]]"), (&[99_998], "out[places[i]]")]);
    Ok(())
}

#[test]
fn a_stencil_is_applied_in_place() -> Result<()> {
    let exec = checked();
    let mut grid = OffsetView::over(exec.new_view::<f64, 2>("u", [5, 5])?, [-2, 10])?;
    let u = grid.shared();
    let smooth = kernel!(|[i, j]| {
        let sum = u[[i, j - 1]] + u[[i, j + 1]];
        u[[i, j]] = 0.5 * sum;
    });
    found(exec.parallel_for("smooth", MdRange::new([-1..0, 11..14]), smooth), Checks::RACES)
        .at("u", &[-1, 11])
        .by(&[(&[-1, 12], "let sum"), (&[-1, 11], "0.5 * sum")]);
    Ok(())
}

#[test]
fn only_the_last_of_many_readers_writes() -> Result<()> {
    let exec = checked();
    let mut row = exec.view_from_slice("row", &[2.0; 1000])?;
    let x = row.shared();
    let normalise = kernel!(|i| {
        let pivot = x[999];
        x[i] /= pivot;
    });
    found(exec.parallel_for("normalise", 0..1000, normalise), Checks::RACES)
        .at("row", &[999])
        .by(&[(&[0], "let pivot"), (&[999], "/= pivot")]);
    exec.parallel_for("all but the pivot", 0..999, normalise)
}

#[test]
fn a_subview_is_read_while_its_view_is_written() -> Result<()> {
    let exec = checked();
    let mut x = exec.new_view::<i32, 1>("x", 300)?;
    let tail = x.subview(200..300)?;
    let out = x.shared();
    let shift = kernel!(|i| out[i] = tail[i % 100]);
    found(exec.parallel_for("shift", 0..201, shift), Checks::RACES).at("x", &[200]);
    exec.parallel_for("shift less", 0..200, shift)
}

#[test]
fn a_counter_is_read_plainly_while_it_is_added_to() -> Result<()> {
    let exec = checked();
    let mut counter = exec.new_view::<u32, 0>("counter", [])?;
    let plain = counter.clone();
    let count = counter.atomic();
    let take = kernel!(|_i| {
        count.add([], 1);
        plain[[]]
    });
    found(exec.parallel_reduce("take", 0..2, Sum, take), Checks::RACES)
        .at("counter", &[])
        .saying("updated it atomically");
    let take = kernel!(|_i| {
        let before = count.fetch_add([], 1);
        (count[[]] - before).min(1)
    });
    assert_eq!(exec.parallel_reduce("atomic", 0..300, Sum, take)?, 300);
    Ok(())
}

#[derive(Clone, Copy, Value, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Particle {
    force: [f32; 2],
    kind: u8,
    flags: [u8; 3],
}

#[device]
fn push(particles: Shared<Particle, 1>, target: usize, axis: usize) {
    particles[target].force[axis] -= 1.0;
}

#[test]
fn two_items_race_only_on_the_same_field() -> Result<()> {
    let exec = checked();
    let mut particles = exec.new_view::<Particle, 1>("particles", 4)?;
    let all = particles.shared();
    let kick = kernel!(|i: usize| {
        all[3].flags[i] = 1;
        push(all, 3, i % 2);
    });
    exec.parallel_for("two axes", 0..2, kick)?;
    found(exec.parallel_for("three kicks", 0..3, kick), Checks::RACES)
        .at("particles", &[3])
        .by(&[(&[2], "force[axis]"), (&[0], "force[axis]")]);
    Ok(())
}

#[test]
fn a_scan_compacts_in_place() -> Result<()> {
    let exec = checked();
    let mut x = exec.view_from_slice("x", &[0, 5, 0, 7])?;
    let same = x.clone();
    let out = x.shared();
    let keeps = kernel!(|i| usize::from(same[i] > 0));
    let emit = kernel!(|i, place, keep| if keep == 1 {
        out[place] = same[i]
    });
    found(exec.parallel_scan("compact", 0..4, Sum, keeps, emit), Checks::RACES).at("x", &[0]);
    Ok(())
}

#[test]
fn a_token_orders_only_the_memory_that_it_picks() -> Result<()> {
    let exec = checked();
    let token = UniqueToken::with_size(4);
    let mut work = exec.new_view::<u32, 1>("work", 6)?;
    let rows = work.shared();
    let count = kernel!(|i| {
        rows[token.id()] += 1;
        if i % 4 == 0 {
            rows[5] += 1;
        }
    });
    exec.parallel_for("one round", 0..4, count)?;
    found(exec.parallel_for("two rounds", 0..8, count), Checks::RACES).at("work", &[5]);
    let count = kernel!(|_i| rows[token.id()] += 1);
    exec.parallel_for("many rounds", 0..1000, count)
}

#[test]
fn a_replayed_graph_names_its_kernel() -> Result<()> {
    let exec = checked();
    let mut total = exec.new_view::<u32, 1>("total", 1)?;
    let sum = total.shared();
    let graph =
        exec.record("step", |exec| exec.parallel_for("count", 0..2, kernel!(|_i| sum[0] += 1)))?;
    found(graph.launch(), Checks::RACES).saying(r#"kernel "count" has a data race"#);
    Ok(())
}
