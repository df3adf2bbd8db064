use std::ops::RangeInclusive;

use granum_ir::{Aliasing, Kernel, ViewId};

use super::{assert_functions, kernel, variant_of};
use crate::{Part, Summary, Target, fuse};

/// The Views of every part, and of the fused kernel.
const VIEWS: &str = "view @x: read f64 rank 1  view @y: own f64 rank 1  view @z: own f64 rank 1
    view @s: shared f64 rank 1  view @pairs: own f64 rank 1 size 16";

/// Fuses kernels that have the same Views. `aliasing` applies to the View `@y`.
fn fused_with(target: Target, aliasing: Aliasing, texts: &[&str]) -> Kernel {
    let kernels: Vec<_> = texts.iter().map(|text| kernel(&format!("{VIEWS} {text}"))).collect();
    let views: Vec<_> = (0..kernels[0].views.len()).map(ViewId).collect();
    let parts: Vec<_> = kernels.iter().map(|kernel| Part { kernel, views: &views }).collect();
    let mut variant = variant_of(&kernels[0]);
    variant.views[1].aliasing = aliasing;
    fuse(&parts, kernels[0].views.clone(), &variant, target).unwrap()
}

fn fused(texts: &[&str]) -> Kernel {
    fused_with(Target::Processor, Aliasing::None, texts)
}

#[test]
fn a_stored_product_is_forwarded_but_not_contracted() {
    let parts = [
        "capture a: f64 index i: u64 item() { v: f64 = @x[i]  p: f64 = a * v  @y[i] = p }",
        "capture b: f64 index j: u64 item() { w: f64 = @y[j]  q: f64 = w + b  @z[j] = q }",
    ];
    assert_functions(
        &fused_with(Target::Gpu, Aliasing::None, &parts),
        "item() { v: f64 = @x[i]  p: f64 = a * v  @y[i] = p  q: f64 = p + b  @z[i] = q }",
    );
}

#[test]
fn the_views_checks_variables_and_labels_of_a_part_are_renumbered() {
    let first = kernel(
        "view @a: own u64 rank 1  index i: u64  var $t: u64
         item() { for '0 k: u64 = 0u64 < i by 1u64 { $t = k }  v: u64 = $t  @a[i] = v }",
    );
    let second = kernel(
        "view @b: own u64 rank 1  view @c: read u64 rank 1  index j: u32  var $u: u64
         item() { for '0 m: u32 = 0u32 < j by 1u32 {
           w: bool = within(m, @c, 0)  check w read(@c, 0, u32)  e: u64 = @c[m]  $u = e }
           f: u64 = $u  @b[j] = f }",
    );
    let whole = kernel(
        "view @a: own u64 rank 1  view @b: own u64 rank 1  view @c: read u64 rank 1  item() {}",
    );
    let parts = [
        Part { kernel: &first, views: &[ViewId(0)] },
        Part { kernel: &second, views: &[ViewId(1), ViewId(2)] },
    ];
    assert_functions(
        &fuse(&parts, whole.views.clone(), &variant_of(&whole), Target::Gpu).unwrap(),
        "item() { for '0 k: u64 = 0u64 < i by 1u64 { $t = k }  v: u64 = $t  @a[i] = v
           j: u32 = cast(i)
           for '1 m: u32 = 0u32 < j by 1u32 {
             w: bool = within(m, @c, 0)  check w read(@c, 0, u32)  e: u64 = @c[m]  $u = e }
           f: u64 = $u  @b[j] = f }",
    );
}

#[test]
fn the_last_part_brings_its_reduction() {
    let reduction = "reduction [0] identity() { return 0.0f64 }
        join(l: f64, r: f64) { t: f64 = l + r  return t } finish(all: f64) { return all }";
    let last = format!("index j: u64 item() {{ w: f64 = @y[j]  return w }} {reduction}");
    assert_functions(
        &fused(&["index i: u64 item() { v: f64 = @x[i]  @y[i] = v }", &last]),
        &format!("item() {{ v: f64 = @x[i]  @y[i] = v  return v }} {reduction}"),
    );
}

#[test]
fn a_load_stays_if_the_element_may_have_changed() {
    let given = "capture a: f64 capture c: bool capture n: u64 index i: u64";
    let copy = |view| format!("index j: u64 item() {{ w: f64 = {view}[j]  @z[j] = w }}");
    for (view, aliasing, body) in [
        ("@y", Aliasing::None, "@y[i] = a  if c { v: f64 = @x[i]  @y[i] = v }"),
        ("@y", Aliasing::None, "if c { @y[i] = a }"),
        ("@y", Aliasing::None, "v: f64 = @x[i]  @y[i] = a  @y[n] = v"),
        ("@y", Aliasing::Pointwise, "@y[i] = a"),
        ("@s", Aliasing::None, "@s[i] = a"),
    ] {
        let first = format!("{given} item() {{ {body} }}");
        assert_functions(
            &fused_with(Target::Gpu, aliasing, &[&first, &copy(view)]),
            &format!("item() {{ {body}  w: f64 = {view}[i]  @z[i] = w }}"),
        );
    }
}

#[test]
fn a_loop_that_stores_an_element_loads_it_in_each_round() {
    let repeat = "for '0 k: u64 = 0u64 < i by 1u64 { w: f64 = @y[i]  d: f64 = w + w  @y[i] = d }";
    assert_functions(
        &fused(&[
            "capture a: f64 index i: u64 item() { @y[i] = a }",
            &format!("index i: u64 item() {{ {repeat} }}"),
        ]),
        &format!("item() {{ @y[i] = a  {repeat} }}"),
    );
}

#[test]
fn the_fields_of_an_element_are_forwarded_apart() {
    let stores = "@pairs[i] = a  @pairs[i][8] = b";
    assert_functions(
        &fused(&[
            &format!("capture a: f64 capture b: f64 index i: u64 item() {{ {stores} }}"),
            "index j: u64 item() { v: f64 = @pairs[j]  w: f64 = @pairs[j][8]  d: f64 = v - w  @z[j] = d }",
        ]),
        &format!("item() {{ {stores}  d: f64 = a - b  @z[i] = d }}"),
    );
}

#[test]
fn a_gpu_starts_with_the_loads_that_come_before_any_check() {
    let parts = [
        "index i: u64 item() { v: f64 = @y[i]  d: f64 = v / v  @y[i] = d }",
        r#"capture c: bool index j: u64 item() { k: u64 = j + 1u64  w: f64 = @x[k]  @z[j] = w
           check c "late"  u: f64 = @x[j]  @s[j] = u }"#,
    ];
    assert_functions(
        &fused_with(Target::Gpu, Aliasing::None, &parts),
        r#"item() { v: f64 = @y[i]  k: u64 = i + 1u64  w: f64 = @x[k]  d: f64 = v / v  @y[i] = d
           @z[i] = w  check c "late"  u: f64 = @x[i]  @s[i] = u }"#,
    );
}

fn summary(body: &str, items: [RangeInclusive<i128>; 2]) -> Summary {
    let given =
        "view @m: shared f64 rank 2 capture a: f64 capture n: u64 index i: u64 index j: u64";
    Summary::of(&kernel(&format!("{given} item() {{ {body} }}")), &items)
}

#[test]
fn items_keep_apart_if_the_indices_that_all_accesses_share_tell_them_apart() {
    let meets_only_own_item = |one, other, items: [RangeInclusive<i128>; 2]| {
        let reach = |body| summary(body, items.clone()).reaches.remove(0);
        reach(one).meets_only_own_item(&reach(other))
    };
    let own = "@m[i, j] = a";
    let next = "k: u64 = i + 1u64  @m[k, j] = a";
    let narrowed = "c: i32 = cast(i)  k: i32 = 1i32 + c  @m[k, j] = a";
    let wrapping = "k: u8 = cast(i)  @m[k, j] = a";
    let row = "@m[i, n] = a";
    for (one, other, items, expected) in [
        (own, own, [0..=9, 0..=9], true),
        (own, "", [0..=9, 0..=9], true),
        (own, next, [0..=9, 0..=9], false),
        (own, next, [4..=4, 0..=9], true),
        (next, narrowed, [0..=9, 0..=9], true),
        (own, "@m[j, i] = a", [0..=9, 0..=9], false),
        (own, "@m[i, j] = a  @m[n, j] = a", [0..=9, 0..=9], false),
        (own, wrapping, [0..=255, 0..=9], true),
        (own, wrapping, [0..=256, 0..=9], false),
        (row, row, [0..=9, 0..=9], false),
        (row, row, [0..=9, 0..=0], true),
    ] {
        assert_eq!(meets_only_own_item(one, other, items), expected, "`{one}` and `{other}`");
    }
}

#[test]
fn a_summary_names_what_forbids_fusion() {
    let of = |body| summary(body, [0..=9, 0..=9]);
    let plain = of("r: f64 = sqrt(a)  @m[i, j] = r");
    assert!(plain.is_plain && !plain.can_fail);
    assert!(!of("barrier").is_plain);
    assert!(of(r#"c: bool = i < n  check c "small""#).can_fail);
}
