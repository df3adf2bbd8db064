use granum_ir::Aliasing;

use super::{assert_functions, assert_keeps, assert_rewrites, kernel, variant_of};
use crate::each_function;
use crate::promotion::apply;

const GIVEN: &str = "view @y: own u64 rank 1 view @rows: own u64 rank 2 view @z: shared u64 rank 1
    capture c: bool capture n: u64 index i: u64";
const LOAD: &str =
    "v0: bool = within(i, @y, 0)  v1: bool = true & v0  if v1 { v2: u64 = @y[i]  $y = v2 }";

fn looped(body: &str) -> String {
    format!("item() {{ for '0 k: u64 = 0u64 < n by 1u64 {{ {body} }} }}")
}

#[test]
fn an_own_element_is_loaded_and_stored_once_if_it_exists() {
    assert_rewrites(
        apply,
        GIVEN,
        &looped("a: u64 = @y[i]  b: u64 = a + k  @y[i] = b"),
        &format!(
            "item() {{ {LOAD}
               for '0 k: u64 = 0u64 < n by 1u64 {{ a: u64 = $y  b: u64 = a + k  $y = b }}
               if v1 {{ v3: u64 = $y  @y[i] = v3 }} }}"
        ),
    );
}

#[test]
fn it_is_stored_before_a_check_fails_and_before_a_jump_past_the_end() {
    assert_rewrites(
        apply,
        GIVEN,
        r#"item() { block '0 { loop '1 {
             a: u64 = @y[i]  @y[i] = n  check c "fails"  if c { break '0 } else { break '1 } } } }"#,
        &format!(
            r#"item() {{ block '0 {{ {LOAD}
                 loop '1 {{
                   a: u64 = $y  $y = n
                   if c {{}} else {{ if v1 {{ v3: u64 = $y  @y[i] = v3 }}  check c "fails" }}
                   if c {{ if v1 {{ v4: u64 = $y  @y[i] = v4 }}  break '0 }} else {{ break '1 }} }}
                 if v1 {{ v5: u64 = $y  @y[i] = v5 }} }} }}"#
        ),
    );
}

#[test]
fn an_exact_index_wraps_where_it_is_computed_early() {
    assert_rewrites(
        apply,
        GIVEN,
        &looped("m: i32 = cast(n)  j: i32 = m + 1i32 exact  a: u64 = @rows[i, j]  @rows[i, j] = k"),
        "item() {
           v0: bool = within(i, @rows, 0)  v1: bool = true & v0
           v2: i32 = cast(n)  v3: i32 = v2 + 1i32
           v4: bool = within(v3, @rows, 1)  v5: bool = v1 & v4
           if v5 { v6: u64 = @rows[i, v3]  $rows = v6 }
           for '0 k: u64 = 0u64 < n by 1u64 {
             m: i32 = cast(n)  j: i32 = m + 1i32 exact  a: u64 = $rows  $rows = k }
           if v5 { v7: u64 = $rows  @rows[i, v3] = v7 } }",
    );
}

#[test]
fn an_element_that_changes_or_that_something_else_may_touch_stays_in_memory() {
    for body in [
        "a: u64 = @rows[i, k]  @rows[i, k] = n",
        "a: u64 = @rows[i, 0u64]  @rows[i, n] = a",
        "a: u64 = @rows[i, 1u64]  @rows[i, 1i32] = k",
        "j: u64 = 8u64 / n  a: u64 = @rows[i, j]  @rows[i, j] = k",
        "a: u64 = @z[i]  @z[i] = k",
        "@y[i] = k",
    ] {
        assert_keeps(apply, GIVEN, &looped(body));
    }
    let calling = looped("a: u64 = @y[i]  @y[i] = k  call function0() -> ()");
    assert_keeps(apply, GIVEN, &format!("function0() {{}} {calling}"));

    let update = looped("a: u64 = @y[i]  @y[i] = k");
    let mut kernel = kernel(&format!("{GIVEN} {update}"));
    let mut variant = variant_of(&kernel);
    variant.views[0].aliasing = Aliasing::Pointwise;
    each_function(&mut kernel, |kernel, function| apply(kernel, function, &variant));
    assert_functions(&kernel, &update);
}
