use super::{assert_functions, kernel, variant_of};
use crate::schedule::coarsening::apply;
use crate::{Coarsening, Known, Pipeline, Target, Transformations, can_coarsen, finish};

const GIVEN: &str = "view @x: read u32 rank 1 view @y: own u32 rank 1 view @z: atomic u32 rank 1
    capture n: u32 index i: i32 var $s: u32";
const PAIR: Coarsening = Coarsening { items: [2, 1, 1, 1, 1, 1], spread: None };

/// Asserts the result of coarsening and then simplifying, which removes the arithmetic on constant
/// steps.
#[track_caller]
fn assert_coarsens(declarations: &str, coarsening: Coarsening, before: &str, after: &str) {
    let mut kernel = kernel(&format!("{declarations} item() {{ {before} }}"));
    let variant = &variant_of(&kernel);
    kernel.item = apply(&mut kernel, variant, &coarsening);
    Pipeline { kernel: &mut kernel, variant, after_pass: &mut |_, _| Ok(()) }.simplify().unwrap();
    assert_functions(&kernel, &format!("item() {{ {after} }}"));
}

fn may_coarsen(functions: &str) -> bool {
    let kernel = kernel(&format!("{GIVEN} {functions}"));
    can_coarsen(&kernel, &variant_of(&kernel))
}

#[test]
fn items_are_interleaved_and_share_a_load_of_a_constant_view() {
    assert_coarsens(
        GIVEN,
        PAIR,
        "a: u32 = @x[n]  b: u32 = @x[i]  c: u32 = a + b  @y[i] = c",
        "v0: i32 = i + 1i32 exact  a: u32 = @x[n]  b: u32 = @x[i]  b_1: u32 = @x[v0]
         c: u32 = a + b  c_1: u32 = a + b_1  @y[i] = c  @y[v0] = c_1",
    );
}

#[test]
fn each_item_makes_its_own_atomic_and_its_own_load_of_a_changing_view() {
    assert_coarsens(
        GIVEN,
        PAIR,
        "a: u32 = @z[n]  b: u32 = atomic add @z[n] (a)",
        "a: u32 = @z[n]  a_1: u32 = @z[n]  b: u32 = atomic add @z[n] (a)
         b_1: u32 = atomic add @z[n] (a_1)",
    );
}

#[test]
fn spread_items_lie_the_spacing_apart_in_their_dimension_only() {
    assert_coarsens(
        "view @y: own u32 rank 2 index i: i32 index j: i32",
        Coarsening { items: [2, 2, 1, 1, 1, 1], spread: Some(1) },
        "@y[i, j] = 1u32",
        "v0: i32 = i + 1i32 exact  v1: u64 = spacing()  v2: i32 = cast(v1)
         v3: i32 = j + v2 exact  @y[i, j] = 1u32  @y[i, v3] = 1u32  @y[v0, j] = 1u32
         @y[v0, v3] = 1u32",
    );
}

#[test]
fn a_loop_with_the_same_rounds_is_shared_and_each_item_has_its_own_variable() {
    assert_coarsens(
        GIVEN,
        PAIR,
        "for '0 k: u32 = 0u32 < n by 1u32 { a: u32 = @x[i]  b: u32 = $s  c: u32 = a + b  $s = c }
         d: u32 = $s  @y[i] = d",
        "v0: i32 = i + 1i32 exact
         for '0 k: u32 = 0u32 < n by 1u32 {
           a: u32 = @x[i]  a_1: u32 = @x[v0]  b: u32 = $s  b_1: u32 = $s_1  c: u32 = a + b
           c_1: u32 = a_1 + b_1  $s = c  $s_1 = c_1 }
         d: u32 = $s  d_1: u32 = $s_1  @y[i] = d  @y[v0] = d_1",
    );
}

#[test]
fn a_loop_that_only_some_items_leave_is_repeated_whole() {
    assert_coarsens(
        GIVEN,
        PAIR,
        "for '0 k: i32 = 0i32 < 9i32 by 1i32 { c: bool = k == i  if c { break '0 }  @y[i] = n }",
        "v0: i32 = i + 1i32 exact
         for '0 k: i32 = 0i32 < 9i32 by 1i32 {
           c: bool = k == i
           if c {
             break '0 }
           @y[i] = n }
         for '1 k_1: i32 = 0i32 < 9i32 by 1i32 {
           c_1: bool = k_1 == v0
           if c_1 {
             break '1 }
           @y[v0] = n }",
    );
}

#[test]
fn items_that_continue_differently_part_only_for_the_rest_of_the_round() {
    assert_coarsens(
        GIVEN,
        PAIR,
        "for '0 k: i32 = 0i32 < 9i32 by 1i32 {
           a: u32 = @x[k]  c: bool = k == i  if c { continue '0 }  @y[i] = a }",
        "v0: i32 = i + 1i32 exact
         for '0 k: i32 = 0i32 < 9i32 by 1i32 {
           a: u32 = @x[k]  c: bool = k == i  c_1: bool = k == v0
           block '1 {
             if c {
               break '1 }
             @y[i] = a }
           block '2 {
             if c_1 {
               break '2 }
             @y[v0] = a } }",
    );
}

#[test]
fn the_checks_of_all_items_have_one_branch() {
    assert_coarsens(
        GIVEN,
        PAIR,
        "c: bool = within(i, @x, 0)  check c read(@x, 0, i32)",
        "v0: i32 = i + 1i32 exact  c: bool = within(i, @x, 0)  c_1: bool = within(v0, @x, 0)
         v1: bool = c & c_1
         if v1 {} else {
           check c read(@x, 0, i32)  check c_1 read(@x, 0, i32) }",
    );
}

#[test]
fn tokens_and_calls_keep_items_apart() {
    assert!(may_coarsen("item() { @y[i] = n }"));
    assert!(!may_coarsen("item() { a: u64 = token() }"));
    assert!(!may_coarsen("function0() {} item() { call function0() -> () }"));
}

#[test]
fn an_item_that_may_wait_for_another_keeps_its_thread() {
    let waiting = |view: &str, jump: &str| {
        format!(
            "item() {{ for '0 k: u32 = 0u32 < n by 1u32 {{ loop '1 {{ block '2 {{
               a: u32 = {view}[i]  c: bool = a == k  if c {{ {jump} }} }} }} }} }}"
        )
    };
    for jump in ["break '1", "break '0", "continue '0"] {
        assert!(!may_coarsen(&waiting("@z", jump)), "{jump}");
        assert!(may_coarsen(&waiting("@x", jump)) && may_coarsen(&waiting("@y", jump)), "{jump}");
    }
    assert!(may_coarsen(&waiting("@z", "break '2")) && may_coarsen(&waiting("@z", "continue '1")));
}

#[test]
fn items_are_coarsened_only_if_the_copies_of_their_arrays_fit() {
    let functions = |length: usize| {
        format!(
            "var $a: u32[{length}] item() {{ b: u32 = @x[i]  $a[b] = n  c: u32 = $a[n]  @y[i] = c }}"
        )
    };
    assert!(may_coarsen(&functions(100)));
    for length in [100, 1985, 2048, 16_384].into_iter().filter(|n| may_coarsen(&functions(*n))) {
        let mut kernel = kernel(&format!("{GIVEN} {}", functions(length)));
        let variant = variant_of(&kernel);
        let coarsening = Some(Coarsening { items: [32, 1, 1, 1, 1, 1], spread: None });
        let transformations = Transformations { coarsening, ..Transformations::default() };
        finish(&mut kernel, &variant, Target::Gpu, &transformations, &Known::new()).unwrap();
    }
}
