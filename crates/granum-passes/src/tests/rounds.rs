use granum_ir::{Aliasing, Kernel, Statement};

use super::{assert_functions, assert_keeps, kernel, variant_of};
use crate::schedule::rounds::apply;
use crate::{Pipeline, Target, each_function, unrollable_loops};

const GIVEN: &str = "view @x: read u32 rank 1 view @y: own u32 rank 1
    capture c: bool capture n: i32 capture m: u64 index i: i32";
/// The head of a loop with two iterations. After unrolling by two, only its body is left to
/// inspect.
const TWICE: &str = "for '0 k: i32 = 0i32 < 2i32 by 1i32";

fn item(statements: &str) -> Kernel {
    kernel(&format!("{GIVEN} item() {{ {statements} }}"))
}

/// Unrolls by two, and simplifies the result, which drops the arithmetic on constants.
fn unrolled(mut kernel: Kernel, aliasing: Aliasing) -> Kernel {
    let mut variant = variant_of(&kernel);
    variant.views[0].aliasing = aliasing;
    each_function(&mut kernel, |kernel, function| apply(kernel, function, &variant, 2));
    let after_pass = &mut |_, _: &Kernel| Ok(());
    Pipeline { kernel: &mut kernel, variant: &variant, after_pass }.simplify().unwrap();
    kernel
}

#[track_caller]
fn assert_unrolls(before: &str, after: &str) {
    assert_functions(&unrolled(item(before), Aliasing::None), &format!("item() {{ {after} }}"));
}

/// Returns the first letter of each load, store and check of a kernel, in program order.
fn effects(kernel: &Kernel) -> String {
    let mut effects = String::new();
    kernel.item.visit(&mut |statement| match statement {
        Statement::Store(..) => effects.push('s'),
        Statement::Check(..) => effects.push('c'),
        other => effects.extend(other.element().map(|_| 'l')),
    });
    effects
}

#[test]
fn the_loads_of_the_rounds_go_first_and_the_loop_as_it_was_runs_the_rest() {
    assert_unrolls(
        "for '0 k: i32 = 0i32 < n by 1i32 { a: u32 = @x[k]  @y[i] = a }",
        "$v0 = 0i32  v0: i32 = max(n, -2147483647i32)  v1: i32 = v0 - 1i32 exact
         for '0 k: i32 = 0i32 < v1 by 2i32 exact {
           v2: i32 = k + 1i32 exact  a: u32 = @x[k]  a_1: u32 = @x[v2]  @y[i] = a  @y[i] = a_1
           v3: i32 = k + 2i32 exact  $v0 = v3 }
         v4: i32 = $v0
         for '1 k_1: i32 = v4 < n by 1i32 {
           a_2: u32 = @x[k_1]  @y[i] = a_2 }",
    );
}

#[test]
fn a_loop_whose_rounds_divide_evenly_has_no_rest() {
    assert_unrolls(
        "for '0 k: i32 = 0i32 < 6i32 by 1i32 { a: u32 = @x[k]  @y[i] = a }",
        "for '0 k: i32 = 0i32 < 5i32 by 2i32 exact {
           v0: i32 = k + 1i32 exact  a: u32 = @x[k]  a_1: u32 = @x[v0]  @y[i] = a  @y[i] = a_1 }",
    );
}

#[test]
fn a_check_that_would_fail_hands_the_rounds_to_the_loop_as_it_was() {
    assert_unrolls(
        "for '0 k: i32 = 0i32 < 6i32 by 1i32 {
           b: bool = within(k, @x, 0)  check b read(@x, 0, i32)  a: u32 = @x[k]  @y[i] = a }",
        "$v0 = 0i32
         for '0 k: i32 = 0i32 < 5i32 by 2i32 exact {
           v0: i32 = k + 1i32 exact  b: bool = within(k, @x, 0)  b_1: bool = within(v0, @x, 0)
           v1: bool = b & b_1
           if v1 {} else {
             break '0 }
           a: u32 = @x[k]  a_1: u32 = @x[v0]  @y[i] = a  @y[i] = a_1  v2: i32 = k + 2i32 exact
           $v0 = v2 }
         v3: i32 = $v0
         for '1 k_1: i32 = v3 < 6i32 by 1i32 {
           b_2: bool = within(k_1, @x, 0)  check b_2 read(@x, 0, i32)  a_2: u32 = @x[k_1]
           @y[i] = a_2 }",
    );
}

#[test]
fn a_last_step_that_may_leave_the_type_is_left_to_the_rest() {
    assert_unrolls(
        "for '0 k: u64 = 9u64 >= m by 3u64 { a: u32 = @x[k]  @y[i] = a }",
        "$v0 = 9u64  v0: u64 = min(m, 18446744073709551610u64)  v1: u64 = v0 + 5u64
         for '0 k: u64 = 9u64 > v1 by 6u64 exact {
           v2: u64 = k - 3u64  a: u32 = @x[k]  a_1: u32 = @x[v2]  @y[i] = a  @y[i] = a_1
           v3: u64 = k - 6u64  $v0 = v3 }
         v4: u64 = $v0
         for '1 k_1: u64 = v4 >= m by 3u64 {
           a_2: u32 = @x[k_1]  @y[i] = a_2 }",
    );
}

#[test]
fn a_break_skips_the_rest_too_and_a_continue_only_ends_its_round() {
    assert_unrolls(
        "for '0 k: i32 = 0i32 < 5i32 by 1i32 { b: bool = k < i  if b { continue '0 }  break '0 }
         @y[i] = 1u32",
        "block '0 {
           $v0 = 0i32
           for '1 k: i32 = 0i32 < 4i32 by 2i32 exact {
             v0: i32 = k + 1i32 exact
             block '2 {
               b: bool = k < i
               if b {
                 break '2 }
               break '0 }
             block '3 {
               b_1: bool = v0 < i
               if b_1 {
                 break '3 }
               break '0 }
             v1: i32 = k + 2i32 exact  $v0 = v1 }
           v2: i32 = $v0
           for '4 k_1: i32 = v2 < 5i32 by 1i32 {
             b_2: bool = k_1 < i
             if b_2 {
               continue '4 }
             break '4 } }
         @y[i] = 1u32",
    );
}

#[test]
fn a_load_stays_in_its_round_behind_a_jump_or_a_check_that_cannot_go_early() {
    let load = "a: u32 = @x[k]  @y[i] = a";
    let jumping = item(&format!("{TWICE} {{ b: bool = k < i  if b {{ break '0 }}  {load} }}"));
    assert_eq!(effects(&unrolled(jumping, Aliasing::None)), "lsls");
    let check = r#"b: u32 = @y[i]  d: bool = b < 5u32  check d "large""#;
    let checking = item(&format!("{TWICE} {{ {check}  {load} }}"));
    assert_eq!(effects(&unrolled(checking, Aliasing::None)), "lclslcls");
}

#[test]
fn a_load_of_a_view_that_may_change_stays_in_its_round() {
    let kernel = item(&format!("{TWICE} {{ a: u32 = @x[k]  @y[i] = a }}"));
    assert_eq!(effects(&unrolled(kernel.clone(), Aliasing::None)), "llss");
    assert_eq!(effects(&unrolled(kernel, Aliasing::Pointwise)), "lsls");
}

#[test]
fn an_unchecked_load_is_not_made_for_a_round_that_may_not_run() {
    let mut kernel = item(&format!("{TWICE} {{ a: u32 = @x[k]  @y[i] = a  if c {{ break '0 }} }}"));
    assert_eq!(effects(&unrolled(kernel.clone(), Aliasing::None)), "llss");
    kernel.has_unchecked = true;
    assert_eq!(effects(&unrolled(kernel, Aliasing::None)), "lsls");
}

#[test]
fn an_outer_loop_a_short_counter_an_unknown_step_or_a_collective_stays() {
    for statements in [
        "for '0 k: i32 = 0i32 < n by 1i32 { loop '1 { break '1 } }",
        "for '0 k: i16 = 0i16 < 99i16 by 1i32 {}",
        "for '0 k: i32 = 0i32 < n by m {}",
        "for '0 k: i32 = 0i32 < n by 1i32 { barrier }",
        "for '0 k: i32 = 0i32 < n by 1i32 { lanes {} }",
    ] {
        assert_keeps(
            |kernel, function, variant| apply(kernel, function, variant, 2),
            GIVEN,
            &format!("item() {{ {statements} }}"),
        );
    }
}

/// The team must agree on every branch of such a loop, but each thread would decide alone whether
/// to leave the main loop.
#[test]
fn a_loop_that_may_jump_past_a_collective_gets_no_further_agreement() {
    let kernel = item(
        "block '0 {
           for '1 k: i32 = 0i32 < n by 1i32 {
             r: u64 = teamrank()  s: i32 = cast(r)  j: i32 = s + k
             b: bool = within(j, @x, 0)  check b read(@x, 0, i32)  if c { break '0 } }
           barrier }",
    );
    let mut kernel = unrolled(kernel, Aliasing::None);
    let variant = &variant_of(&kernel);
    let after_pass = &mut |_, _: &Kernel| Ok(());
    Pipeline { kernel: &mut kernel, variant, after_pass }.finish(Target::Gpu).unwrap();
    assert!(!kernel.any(&|statement| matches!(statement, Statement::Agree(..))));
}

#[test]
fn each_unrollable_loop_is_listed_with_whether_it_has_a_check() {
    let kernel = item(
        r#"for '0 j: i32 = 0i32 < n by 1i32 {
             for '1 k: i32 = 0i32 < n by 1i32 { check c "fails" }
             for '2 l: i32 = 0i32 < n by 1i32 {} }"#,
    );
    assert_eq!(unrollable_loops(&kernel), [true, false]);
}
