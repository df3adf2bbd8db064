//! Tests that every fault reports the user's source file and line, and the work item that failed.
//!
//! Each line that should fail ends in a comment with a name. The tests search this file for that
//! comment to find the line's number, so those comments must not be changed.

use granum::prelude::*;

use crate::harness::Case;
use crate::support::{compiles, failure};

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    let mut cases = cases![[E]:
        each_kind_of_fault_names_its_line_and_item,
        a_refused_range_names_its_line_and_item,
        a_team_names_its_league_rank,
        a_scan_and_a_fused_graph_name_their_items,
    ];
    let boxes = cases![[E]: every_schedule_of_a_box_names_the_item];
    cases.extend(boxes.into_iter().map(Case::under_schedules));
    cases
}

#[track_caller]
fn assert_origin(error: &Error, name: &str, item: &[i128]) {
    let comment = format!("// {name}");
    let position = include_str!("origins.rs").lines().position(|line| line.ends_with(&comment));
    let line = position.expect("a line has the name") as u32 + 1;
    assert_eq!(error.source_line(), Some((file!(), line)), "{name}: {error}");
    assert_eq!(error.item().as_deref(), Some(item), "{name}: {error}");
    let item = if let [index] = item { index.to_string() } else { format!("{item:?}") };
    let end = format!(") at {}:{line} in item {item}", file!());
    assert!(error.to_string().ends_with(&end), "{error}");
}

#[device]
fn left(u: Read<i32, 1>, at: i32) -> i32 {
    u[at - 1] // left
}

#[device]
fn right(u: Read<i32, 1>, at: i32) -> i32 {
    u[at + 1] // right
}

#[device]
fn logarithm<T: Integer>(number: T) -> u32 {
    number.ilog2() // generic
}

fn each_kind_of_fault_names_its_line_and_item<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let u = exec.view_from_slice("u", &[1, 2, 3, 4])?;
    let mut counts = exec.new_view::<i32, 2>("counts", [2, 2])?;
    let mut y = exec.new_view::<i32, 1>("y", 4)?;
    let bins = counts.atomic();
    let out = y.shared();
    let run = |case: usize, zero: i32, nine: i32| {
        let kernel = kernel!(|i: i32| {
            let mut local = [0, 1, 2];
            let mut sum = left(u, 1) + right(u, 2);
            if i != -3 {
                return sum;
            }
            match case {
                0 => sum += left(u, zero) + right(u, zero),
                1 => sum += left(u, 3 + zero) + right(u, 3 + zero),
                2 => out[nine] = 1,                  // store
                3 => out[nine] += 1,                 // update
                4 => bins.add([0, nine], 1),         // atomic
                5 => sum += bins.row(nine)[0],       // row
                6 => sum += u.subview(1..3)[nine],   // within a subview
                7 => sum += u.subview(1..nine)[0],   // subview
                8 => sum += local[nine as usize],    // array
                9 => local[nine as usize] = 1,       // store to an array
                10 => sum = nine / zero,             // division
                11 => sum %= zero,                   // remainder
                12 => out[0] /= zero,                // division of an element
                13 => sum = nine.clamp(nine, zero),  // clamp
                14 => sum = i32::isqrt(zero - nine), // isqrt
                15 => sum = logarithm(zero) as i32,
                16 => assert!(zero > 0),           // assert
                17 => assert_eq!(zero, nine),      // assert_eq
                18 => panic!("nine is {nine}"),    // panic
                19 => sum = nine.rem_euclid(zero), // rem_euclid
                20 => {
                    sum = (nine + sum + local[0] + local[1] + local[2] + left(u, 1) + right(u, 1))
                        .checked_div(zero)
                        .unwrap() // unwrap
                        .max(nine);
                }
                _ => {
                    for _ in (0..nine).step_by(zero as usize) {} // step
                }
            }
            sum + local[1]
        });
        exec.parallel_reduce("kinds", -700..900, Sum, kernel)
    };
    let names = "left,right,store,update,atomic,row,within a subview,subview,array,\
                 store to an array,division,remainder,division of an element,clamp,isqrt,generic,\
                 assert,assert_eq,panic,rem_euclid,unwrap,step";
    for (case, name) in names.split(',').enumerate() {
        assert_origin(&run(case, 0, 9).unwrap_err(), name, &[-3]);
    }
    Ok(())
}

fn a_refused_range_names_its_line_and_item<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let a = exec.new_view::<i32, 2>("a", [4, 3])?;
    let mut b = exec.new_view::<i32, 2>("b", [3, 9])?;
    for (ranges, name, item) in [([1..3, 0..4], "source", [1, 3]), ([0..4, 2..3], "target", [3, 2])]
    {
        let copy = kernel!(|[i, j]| {
            let value = a[[i, j]]; // source
            b[[i, j]] = value; // target
        });
        let error = exec.parallel_for("copy", MdRange::new(ranges), copy).unwrap_err();
        assert_origin(&error, name, &item);
    }
    Ok(())
}

fn every_schedule_of_a_box_names_the_item<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let extents = [7, 13, 70];
    let table = exec.view_from_slice("table", &[1.0f32; 4])?;
    let mut v = exec.new_view::<f32, 3>("v", extents)?;
    // These are the first and the last item, and neighbours along each dimension, which a schedule
    // may run on the same thread.
    for item in [[1, 0, 2], [6, 12, 69], [2, 4, 8], [3, 4, 8], [2, 5, 8], [2, 4, 9], [4, 7, 43]] {
        let keys = exec.new_view::<u32, 3>("keys", extents)?;
        keys.subview(<(usize, usize, usize)>::from(item))?.fill(4)?;
        let gather = kernel!(|[i, j, k]| {
            v[[i, j, k]] = table[keys[[i, j, k]]]; // box
        });
        let launched = exec.parallel_for("box", MdRange::new([1..7, 0..13, 2..70usize]), gather);
        let error = failure(exec, launched);
        assert_origin(&error, "box", &item.map(|index| index as i128));
        println!("{} {error}", crate::harness::OUTCOME);
    }
    Ok(())
}

fn a_team_names_its_league_rank<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let tile = Scratch::<u32, 1>::level_0("tile", 16)?;
    let launch = |case: usize| {
        let work = kernel!(|team: Team| {
            let fails = |here: usize| case == here && team.league_rank() == 5;
            team.parallel_for(0..16, |at| {
                tile[if fails(0) { at + 1 } else { at }] = 1; // scratch
            });
            team.barrier();
            assert!(!fails(1), "rank {} has {}", team.league_rank(), tile[3]); // among barriers
            team.barrier();
            let parts = fails(2) && team.rank() == 0; // parts
            if parts {
                team.barrier();
            }
            team.size()
        });
        exec.parallel_reduce("teams", TeamPolicy::new(9).team_size(4), Max, work)
    };
    assert_origin(&launch(0).unwrap_err(), "scratch", &[5]);
    let error = launch(1).unwrap_err();
    assert_origin(&error, "among barriers", &[5]);
    assert!(matches!(error, Error::KernelPanic { message, .. } if message == "rank 5 has 1"));
    if launch(3)? > 1 {
        assert_origin(&launch(2).unwrap_err(), "parts", &[5]);
    }
    Ok(())
}

fn a_scan_and_a_fused_graph_name_their_items<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let mut x = exec.view_from_slice("x", &[1u32; 5000])?;
    let mut y = exec.new_view::<u32, 1>("y", 5000)?;
    let emit = kernel!(|i, before, _| {
        y[i] = 7 / (before ^ 4321); // emit
    });
    let scanned = exec.parallel_scan("scan", 0..5000, Sum, kernel!(|i| x[i]), emit);
    assert_origin(&scanned.unwrap_err(), "emit", &[4321]);

    let graph = exec.record("fused", |exec| {
        exec.parallel_for("count", 10..5000, kernel!(|i| x[i] = i as u32))?;
        let check = kernel!(|i| {
            assert_ne!(x[i], 2345); // fused
        });
        exec.parallel_for("check", 10..5000, check)
    })?;
    assert!(!compiles::<E>() || graph.launches() == 1, "the kernels are not fused");
    let error = failure(exec, graph.launch());
    assert_origin(&error, "fused", &[2345]);
    assert!(error.to_string().contains("right: 2345"), "{error}");
    Ok(())
}
