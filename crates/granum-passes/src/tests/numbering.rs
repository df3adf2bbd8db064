use granum_ir::Aliasing;

use super::{assert_functions, assert_keeps, assert_rewrites, kernel, variant_of};
use crate::each_function;
use crate::numbering::apply;

const GIVEN: &str = "view @x: read u64 rank 1 view @y: own u64 rank 1
    capture c: bool capture at: u32 index i: u64 var $s: u64 var $a: u64[4]";

#[test]
fn an_expression_is_reused_only_while_it_is_in_scope() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() {
           a: u64 = i + 1u64
           if c { b: u64 = i + 1u64  d: u64 = b * b  @y[i] = d }
           e: u64 = a * a
           return e }",
        "item() {
           a: u64 = i + 1u64
           if c { d: u64 = a * a  @y[i] = d }
           e: u64 = a * a
           return e }",
    );
    assert_keeps(apply, GIVEN, "item() { a: u8 = cast(i)  b: i8 = cast(i)  return a, b }");
}

#[test]
fn a_load_is_reused_only_if_nothing_writes_its_view() {
    let twice = "item() { a: u64 = @x[i]  b: u64 = @x[i]  return a, b }";
    assert_rewrites(apply, GIVEN, twice, "item() { a: u64 = @x[i]  return a, a }");
    assert_keeps(apply, GIVEN, &twice.replace("@x", "@y"));

    let mut kernel = kernel(&format!("{GIVEN} {twice}"));
    let mut variant = variant_of(&kernel);
    variant.views[0].aliasing = Aliasing::Pointwise;
    each_function(&mut kernel, |kernel, function| apply(kernel, function, &variant));
    assert_functions(&kernel, twice);
}

#[test]
fn a_read_gives_what_was_assigned() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { $a[1] = i  $a[2] = 5u64  a: u64 = $a[1]  b: u64 = $a[3]  return a, b }",
        "item() { $a[1] = i  $a[2] = 5u64  b: u64 = $a[3]  return i, b }",
    );
}

#[test]
fn an_assignment_that_may_have_happened_hides_the_one_before() {
    for functions in [
        "item() { $a[1] = i  $a[at] = 5u64  a: u64 = $a[1]  return a }",
        "item() { a: u64 = $a[at]  $a[1] = i  b: u64 = $a[at]  return a, b }",
        "item() { $s = i  if c { $s = 5u64 }  a: u64 = $s  return a }",
        "item() { $s = i  if c {} else { $s = 5u64 }  a: u64 = $s  return a }",
        "item() { $s = i  b: bool = i < 9u64  if c {} else { if b { $s = 5u64 } }  a: u64 = $s  return a }",
        "item() { $s = i  b: bool = i < 9u64  if c { if b {} else { $s = 5u64 } }  a: u64 = $s  return a }",
        "item() { $s = i  block '0 { if c { break '0 }  $s = 5u64 }  a: u64 = $s  return a }",
        "item() { $s = i  loop '0 { a: u64 = $s  @y[i] = a  $s = 5u64 } }",
        "function0() { return 5u64 } item() { $s = i  call function0() -> ($s)  a: u64 = $s  return a }",
    ] {
        assert_keeps(apply, GIVEN, functions);
    }
}

#[test]
fn one_side_of_a_branch_does_not_see_the_assignments_of_the_other() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { $s = i  if c { $s = 5u64 } else { a: u64 = $s  @y[i] = a } }",
        "item() { $s = i  if c { $s = 5u64 } else { @y[i] = i } }",
    );
}

#[test]
fn a_known_condition_decides_checks_and_branches() {
    assert_rewrites(
        apply,
        GIVEN,
        r#"item() { check c "first"  check c "second"  if c { $s = 1u64 } else { $s = 2u64 } }"#,
        r#"item() { check c "first"  $s = 1u64 }"#,
    );
    assert_rewrites(
        apply,
        GIVEN,
        "item() { loop '0 { if c { break '0 }  a: u64 = select(c, 1u64, i)  $s = a } }",
        "item() { loop '0 { if c { break '0 }  $s = i } }",
    );
    assert_keeps(apply, GIVEN, r#"item() { if c { $s = i }  check c "after" }"#);
}

#[test]
fn a_failing_check_keeps_the_condition_that_it_reports() {
    let failing =
        "item() { w: bool = within(i, @x, 0)  if w {} else { check w read(@x, 0, u64) } }";
    assert_keeps(apply, GIVEN, failing);
}

#[test]
fn what_follows_a_jump_goes_and_so_does_a_block_that_nothing_leaves_early() {
    assert_rewrites(
        apply,
        GIVEN,
        "item() { block '0 { $s = i  break '0 }  loop '1 { break '1  $s = 1u64 } }",
        "item() { $s = i  loop '0 { break '0 } }",
    );
}

#[test]
fn operands_may_swap_only_if_their_order_does_not_matter() {
    let twice = |operator| {
        format!(
            "item() {{ w: u64 = cast(at)  a: u64 = i {operator} w  b: u64 = w {operator} i  return a, b }}"
        )
    };
    let once = "item() { w: u64 = cast(at)  a: u64 = i * w  return a, a }";
    assert_rewrites(apply, GIVEN, &twice("*"), once);
    assert_keeps(apply, GIVEN, &twice("-"));
}
