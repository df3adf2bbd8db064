use super::{Pass, assert_keeps, assert_rewrites};

const APPLY: Pass = |kernel, function, _| {
    crate::switches::apply(kernel, function);
    crate::dead_code::apply(function);
};
const GIVEN: &str = "view @x: shared u8 rank 0 capture k: i8 capture m: i8";

/// Returns a `match` on `k` with two arms, then the statements `middle`, and then one more arm.
fn matching(middle: &str) -> String {
    format!(
        "item() {{ block '0 {{
           a: bool = k == -1i8  if a {{ @x[] = 1u8  break '0 }}
           b: bool = k == 5i8  if b {{ @x[] = 2u8  break '0 }}
           {middle}
           d: bool = k == 9i8  if d {{ @x[] = 4u8  break '0 }}
           @x[] = 5u8 }} }}"
    )
}

#[test]
fn four_arms_become_a_switch_in_which_the_first_gets_a_shared_word() {
    assert_rewrites(
        APPLY,
        GIVEN,
        &matching(
            "p: bool = k >= 4i8  q: bool = k <= 6i8  r: bool = p & q  s: bool = k == 0i8
             t: bool = s | r  if t { @x[] = 3u8  break '0 }  if a { @x[] = 6u8  break '0 }",
        ),
        "item() { block '0 {
           switch k {
             case [-1] { @x[] = 1u8  break '0 }
             case [5] { @x[] = 2u8  break '0 }
             case [4, 6, 0] { @x[] = 3u8  break '0 }
             case [9] { @x[] = 4u8  break '0 } }
           @x[] = 5u8 } }",
    );
}

#[test]
fn anything_else_between_the_arms_keeps_them_apart() {
    for middle in [
        "p: bool = m == 0i8  if p { break '0 }",
        "p: bool = k < 0i8  if p { break '0 }",
        "p: bool = k == m  if p { break '0 }",
        "p: bool = k == 0i8  if p { @x[] = 3u8 }",
        "p: bool = k == 0i8  if p { break '0 } else { @x[] = 3u8 }",
        "@x[] = 3u8  p: bool = k == 0i8  if p { break '0 }",
        "p: bool = k == 0i8  q: bool = m == 1i8  r: bool = p | q  if r { break '0 }",
        "p: bool = k >= 0i8  q: bool = k <= 64i8  r: bool = p & q  if r { break '0 }",
    ] {
        assert_keeps(APPLY, GIVEN, &matching(middle));
    }
}
