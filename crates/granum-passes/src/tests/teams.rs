use granum_ir::{Kernel, Statement};

use super::{assert_functions, kernel, variant_of};
use crate::{Known, Pipeline, Target, Team, Transformations, can_resize};

const GIVEN: &str = "view @x: read u64 rank 1 view @y: shared u64 rank 1 view @z: atomic u64 rank 1
    capture n: u64 index i: u64 var $s: u64";
const COUNT: &str = "a: u64 = atomic add @z[i] (n)";
const COPY: &str = "a: u64 = @x[k]  @y[k] = a";

/// Returns a team kernel in which the values `rank` and `size` are already defined.
fn team(declarations: &str, statements: &str) -> Kernel {
    kernel(&format!(
        "{GIVEN} {declarations}
         item() {{ rank: u64 = teamrank()  size: u64 = teamsize()  {statements} }}"
    ))
}

fn parallel_for(limit: &str, body: &str) -> String {
    format!("for '0 k: u64 = rank < {limit} by size exact {{ {body} }}")
}

fn single(body: &str) -> String {
    format!("first: bool = rank == 0u64  if first {{ {body} }}")
}

/// Builds a kernel for teams of 32 threads, each of which runs two indices together.
fn built(mut kernel: Kernel) -> Kernel {
    let variant = &variant_of(&kernel);
    let team = Some(Team { size: 32, lanes: 4, coarsening: 2 });
    let transformations = Transformations { team, ..Transformations::default() };
    let mut pipeline = Pipeline { kernel: &mut kernel, variant, after_pass: &mut |_, _| Ok(()) };
    pipeline.transform(Target::Gpu, &transformations, &Known::new()).unwrap();
    kernel
}

/// Whether the pass duplicates the only store of a kernel.
fn is_jammed(kernel: Kernel) -> bool {
    let mut stores = 0;
    let mut count =
        |inner: &Statement| stores += usize::from(matches!(inner, Statement::Store(..)));
    built(kernel).item.visit(&mut count);
    stores > 1
}

#[test]
fn a_team_that_counts_only_in_its_patterns_can_be_resized() {
    assert!(can_resize(&team("", &parallel_for("n", COUNT))));
    assert!(can_resize(&team("", &single(COUNT))));
    assert!(can_resize(&team("", "@y[i] = n  barrier")));
}

#[test]
fn a_team_in_which_every_thread_counts_cannot_be_resized() {
    for statements in [
        COUNT,
        "a: u64 = token()",
        &format!("for '0 k: u64 = 0u64 < n by 1u64 {{ {COUNT} }}"),
        &format!("exchange (b: u64 = rank) from 0u64  c: bool = b < n  if c {{ {COUNT} }}"),
    ] {
        assert!(!can_resize(&team("", statements)), "{statements}");
    }
}

#[test]
fn a_team_that_observes_its_size_or_calls_cannot_be_resized() {
    assert!(!can_resize(&Kernel { observes_team: true, ..team("", "") }));
    assert!(!can_resize(&team("function0() {}", "call function0() -> ()")));
    let reduction = "reduction [] identity() {} join() {} finish() {}";
    assert!(!can_resize(&team(reduction, "")));
}

/// The inner loop runs only the chunks of the threads that reach it, and those depend on the team's
/// size.
#[test]
fn a_team_with_a_parallel_for_inside_another_pattern_cannot_be_resized() {
    let inner = "for '1 l: u64 = rank < n by size { @y[l] = n }";
    assert!(!can_resize(&team("", &single(inner))));
    assert!(!can_resize(&team("", &parallel_for("n", inner))));
    let serial = "for '1 l: u64 = k < n by 1u64 { @y[l] = n }";
    assert!(can_resize(&team("", &parallel_for("n", serial))));
}

#[test]
fn the_size_and_the_lanes_become_literals() {
    let kernel = built(team("", "width: u64 = lanes()  @y[size] = width"));
    assert_functions(&kernel, "item() { @y[32u64] = 4u64 }");
}

#[test]
fn the_indices_of_a_thread_are_interleaved_and_the_loop_as_it_was_runs_the_rest() {
    assert_functions(
        &built(team("", &parallel_for("n", COPY))),
        "item() {
           rank: u64 = teamrank()  $v0 = rank  v0: u64 = max(n, 32u64)  v1: u64 = v0 - 32u64
           for '0 k: u64 = rank < v1 by 64u64 exact {
             v2: u64 = k + 32u64  a: u64 = @x[k]  a_1: u64 = @x[v2]  @y[k] = a  @y[v2] = a_1
             v3: u64 = k + 64u64  $v0 = v3 }
           v4: u64 = $v0
           for '1 k_1: u64 = v4 < n by 32u64 exact {
             a_2: u64 = @x[k_1]  @y[k_1] = a_2 } }",
    );
}

#[test]
fn jammed_indices_share_an_inner_loop_and_have_their_own_variables() {
    let body = "$s = k
        for '1 l: u64 = 0u64 < n by 1u64 { a: u64 = @x[l]  b: u64 = $s  c: u64 = a * b  $s = c }
        d: u64 = $s  @y[k] = d";
    assert_functions(
        &built(team("", &parallel_for("128u64", body))),
        "item() {
           rank: u64 = teamrank()
           for '0 k: u64 = rank < 96u64 by 64u64 exact {
             v0: u64 = k + 32u64  $s = k  $s_1 = v0
             for '1 l: u64 = 0u64 < n by 1u64 {
               a: u64 = @x[l]  b: u64 = $s  b_1: u64 = $s_1  c: u64 = a * b  c_1: u64 = a * b_1
               $s = c  $s_1 = c_1 }
             d: u64 = $s  d_1: u64 = $s_1  @y[k] = d  @y[v0] = d_1 } }",
    );
}

#[test]
fn a_thread_with_one_index_has_nothing_to_jam() {
    assert!(is_jammed(team("", &parallel_for("64u64", COPY))));
    assert!(!is_jammed(team("", &parallel_for("63u64", COPY))));
}

#[test]
fn a_loop_that_may_carry_a_variable_is_not_jammed() {
    let copy = parallel_for("n", COPY);
    assert!(!is_jammed(Kernel { observes_team: true, ..team("", &copy) }));
    assert!(!is_jammed(team("view @own: own u64 rank 1", &copy)));
    assert!(!is_jammed(team("", &copy.replace("by size", "by 32u64"))));
}

#[test]
fn a_loop_that_meets_parts_its_lanes_or_waits_is_not_jammed() {
    for obstacle in [
        "barrier",
        "lanes { b: u64 = atomic add @z[i] (n) }",
        "loop '1 { b: u64 = @z[k]  c: bool = b == n  if c { break '1 } }",
    ] {
        assert!(!is_jammed(team("", &parallel_for("n", &format!("{obstacle}  {COPY}")))));
    }
}

/// Interleaved indices would all use the memory that the token selects at the same time.
#[test]
fn the_indices_of_a_thread_that_has_a_token_are_not_jammed() {
    let body = "@y[own] = k  a: u64 = @y[own]  b: u64 = atomic add @z[k] (a)";
    let repeat = parallel_for("n", body);
    assert!(!is_jammed(team("", &format!("own: u64 = token()  {repeat}"))));
    let callee = "function0() { t: u64 = token()  return t }";
    assert!(!is_jammed(team(
        callee,
        &format!("call function0() -> ($s)  own: u64 = $s  {repeat}")
    )));
}

#[test]
fn indices_whose_arrays_are_long_are_not_jammed() {
    let repeat = parallel_for("n", "a: u32 = cast(k)  $a[a] = k  b: u64 = $a[3]  @y[k] = b");
    assert!(is_jammed(team("var $a: u64[100]", &repeat)));
    assert!(!is_jammed(team("var $a: u64[16384]", &repeat)));
}
