use std::collections::BTreeMap;

use fastrand::Rng;
use granum_ir::{Aliasing, Kernel, Statement, Variant, ViewId};

use super::{kernel, variant_of};
use crate::{Input, Known, Number, WideAccesses, WidePart};

const X: ViewId = ViewId(0);
const ROWS: ViewId = ViewId(2);
const GIVEN: &str = "view @x: read f32 rank 1 view @y: own f32 rank 2 view @rows: read f32 rank 2
    view @z: shared f32 rank 1 view @points: read f32 rank 1 size 12 view @halo: read f32 rank 1 offset
    capture c: bool capture n: i32 capture f: f32 index i: i32";

/// A launch in which every View is aligned, has a last stride of one, and has rows of eight.
struct Launch {
    variant: Variant,
    known: Known,
    multiple: usize,
}

impl Launch {
    fn new() -> Self {
        let kernel = item("");
        let mut variant = variant_of(&kernel);
        let mut known = Known::new();
        for (number, view) in kernel.views.iter().enumerate() {
            variant.views[number].unit_stride = Some(view.rank as u8 - 1);
            known.insert(Number::Misalignment(ViewId(number)), 0);
            known.extend((view.rank == 2).then_some((Number::Stride(ViewId(number), 0), 8)));
        }
        Self { variant, known, multiple: 1 }
    }

    fn with(mut self, number: Number, word: i128) -> Self {
        self.known.insert(number, word);
        self
    }

    fn without(mut self, number: Number) -> Self {
        self.known.remove(&number);
        self
    }

    /// Describes each access, in program order. An access that stays narrow is `-`. A part of a
    /// wide access is `lane/lanes`, with a `*` where the wide access is made.
    fn parts(&self, kernel: &Kernel) -> String {
        let multiples = [self.multiple, 1, 1, 1, 1, 1];
        let wide = WideAccesses::of(kernel, &self.variant, &self.known, multiples);
        let mut words = Vec::new();
        let mut describe = |statement: &Statement| {
            let Some(part) = wide.part(statement) else {
                return words.extend(statement.element().map(|_| "-".to_owned()));
            };
            let (Statement::Store(_, value) | Statement::Define(value, _)) = statement else {
                unreachable!()
            };
            assert_eq!(part.values[part.lane], *value);
            let mark = if part.is_made_here { "*" } else { "" };
            words.push(format!("{}/{}{mark}", part.lane, part.values.len()));
        };
        kernel.all_functions().for_each(|function| function.visit(&mut describe));
        words.join(" ")
    }
}

fn item(statements: &str) -> Kernel {
    kernel(&format!("{GIVEN} item() {{ {statements} }}"))
}

fn parts(statements: &str) -> String {
    Launch::new().parts(&item(statements))
}

/// Returns loads of the elements at these `distances` from `base`. Each index replaces the `_` in
/// `element`.
fn loads(element: &str, base: &str, distances: &[i32]) -> String {
    let load = |distance: &i32| {
        let element = element.replace('_', &format!("j{distance}"));
        format!("j{distance}: i32 = {base} + {distance}i32 exact  a{distance}: f32 = {element} ")
    };
    distances.iter().map(load).collect()
}

#[test]
fn a_wide_load_is_made_at_the_first_of_its_loads_in_any_order() {
    assert_eq!(parts(&loads("@x[_]", "4i32", &[2, 0, 3, 1])), "2/4* 0/4 3/4 1/4");
}

#[test]
fn a_wide_store_is_made_at_the_last_of_its_stores() {
    assert_eq!(parts("@y[i, 1i32] = f  @y[i, 0i32] = 1.0f32"), "1/2 0/2*");
}

#[test]
fn a_partial_run_gives_only_the_narrower_accesses_that_it_fills() {
    assert_eq!(parts(&loads("@x[_]", "0i32", &[0, 1, 2])), "0/2* 1/2 -");
    assert_eq!(parts(&loads("@x[_]", "0i32", &[1, 2])), "- -");
    assert_eq!(parts(&loads("@x[_]", "0i32", &[0, 2, 4, 6])), "- - - -");
}

#[test]
fn a_misaligned_view_moves_the_runs() {
    let kernel = item(&loads("@x[_]", "0i32", &[0, 1, 2, 3]));
    let misaligned = |bytes| Launch::new().with(Number::Misalignment(X), bytes).parts(&kernel);
    assert_eq!(misaligned(4), "- 0/2* 1/2 -");
    assert_eq!(misaligned(8), "0/2* 1/2 0/2* 1/2");
    assert_eq!(misaligned(2), "- - - -");
    assert_eq!(Launch::new().without(Number::Misalignment(X)).parts(&kernel), "- - - -");
}

#[test]
fn the_stride_of_rows_limits_their_alignment() {
    let kernel = item(&loads("@rows[n, _]", "0i32", &[0, 1, 2, 3]));
    let strided = |stride| Launch::new().with(Number::Stride(ROWS, 0), stride).parts(&kernel);
    assert_eq!(strided(12), "0/4* 1/4 2/4 3/4");
    assert_eq!(strided(6), "0/2* 1/2 0/2* 1/2");
    assert_eq!(strided(5), "- - - -");
    assert_eq!(Launch::new().without(Number::Stride(ROWS, 0)).parts(&kernel), "- - - -");
}

#[test]
fn the_size_of_an_element_limits_the_alignment_of_its_fields() {
    let fields =
        |index: &str| parts(&format!("a: f32 = @points[{index}]  b: f32 = @points[{index}][4]"));
    assert_eq!([fields("n"), fields("1i32"), fields("2i32")], ["- -", "- -", "0/2* 1/2"]);
}

#[test]
fn an_index_counts_from_its_origin() {
    let kernel = item(&loads("@halo[_]", "0i32", &[-1, 0, 1]));
    let origin = Number::Input(Input::Origin(ViewId(5), 0));
    assert_eq!(Launch::new().with(origin, -1).parts(&kernel), "0/2* 1/2 -");
    assert_eq!(Launch::new().with(origin, -2).parts(&kernel), "- 0/2* 1/2");
    assert_eq!(Launch::new().parts(&kernel), "- - -");
}

#[test]
fn an_index_is_aligned_only_if_it_is_an_exact_multiple() {
    let after = |base: &str| parts(&format!("m: i32 = {base}  {}", loads("@x[_]", "m", &[0, 1])));
    assert_eq!(after("n * 2i32 exact"), "0/2* 1/2");
    assert_eq!([after("n * 3i32 exact"), after("n * 2i32")], ["- -"; 2]);
}

#[test]
fn a_counter_is_aligned_if_its_start_and_its_step_are() {
    let body = loads("@x[_]", "k", &[0, 1]);
    let looped = |head: &str| parts(&format!("for '0 k: i32 = {head} {{ {body} }}"));
    assert_eq!([looped("0i32 < n by 2i32"), looped("8i32 > n by 2i32")], ["0/2* 1/2"; 2]);
    for head in ["1i32 < n by 2i32", "0i32 < n by 3i32", "i < n by 2i32", "0i32 < n by i"] {
        assert_eq!(looped(head), "- -", "{head}");
    }
}

#[test]
fn the_index_is_a_multiple_only_in_the_coarsened_function() {
    let launch = Launch { multiple: 2, ..Launch::new() };
    let pair = loads("@x[_]", "i", &[0, 1]);
    let coarsened = kernel(&format!("{GIVEN} item() {{}} coarsened() {{ {pair} }}"));
    assert_eq!(launch.parts(&coarsened), "0/2* 1/2");
    assert_eq!(Launch::new().parts(&coarsened), "- -");
    assert_eq!(launch.parts(&item(&pair)), "- -");
}

#[test]
fn a_load_does_not_pass_a_store_that_may_be_to_its_scalar() {
    let around =
        |store: &str| parts(&format!("a: f32 = @y[i, 0i32]  {store}  b: f32 = @y[i, 1i32]"));
    for store in ["@y[i, 1i32] = f", "@y[i, n] = f", "if c { @y[i, 1i32] = f }"] {
        assert_eq!(around(store), "- - -", "{store}");
    }
    for store in ["@y[i, 0i32] = f", "@y[i, 2i32] = f", "@z[n] = f"] {
        assert_eq!(around(store), "0/2* - 1/2", "{store}");
    }
}

#[test]
fn a_store_does_not_pass_an_access_that_may_be_to_its_scalar() {
    let around = |access: &str| parts(&format!("@y[i, 0i32] = f  {access}  @y[i, 1i32] = f"));
    for access in ["a: f32 = @y[i, 0i32]", "a: f32 = @y[i, n]", "@y[i, n] = f"] {
        assert_eq!(around(access), "- - -", "{access}");
    }
    assert_eq!(around("a: f32 = @y[i, 1i32]"), "0/2 - 1/2*");
    assert_eq!(around("@y[i, 0i32] = 1.0f32"), "- 0/2 1/2*");
}

#[test]
fn updates_in_place_give_a_wide_load_and_a_wide_store() {
    assert_eq!(
        parts("a: f32 = @y[i, 0i32]  @y[i, 0i32] = a  b: f32 = @y[i, 1i32]  @y[i, 1i32] = b"),
        "0/2* 0/2 1/2 1/2*"
    );
}

/// Each of the two moves is harmless by itself, but together they would swap the middle accesses.
#[test]
fn a_load_does_not_pass_the_place_to_which_a_store_has_moved() {
    assert_eq!(
        parts("@y[i, 0i32] = f  a: f32 = @y[i, 1i32]  @y[i, 1i32] = f  b: f32 = @y[i, 0i32]"),
        "0/2 - 1/2* -"
    );
}

#[test]
fn nothing_is_combined_across_what_may_end_the_item_or_wait() {
    for between in [
        r#"check c "fails""#,
        r#"if c { check c "fails" }"#,
        "if c { break '0 }",
        "loop '1 {}",
        "barrier",
    ] {
        let statements = format!(
            "block '0 {{ a: f32 = @x[0i32]  @y[i, 0i32] = f  {between}  b: f32 = @x[1i32]  @y[i, 1i32] = f }}"
        );
        assert_eq!(parts(&statements), "- - - -", "{between}");
    }
}

#[test]
fn accesses_in_different_blocks_are_not_combined() {
    assert_eq!(parts("a: f32 = @x[0i32]  if c { b: f32 = @x[1i32] }"), "- -");
}

#[test]
fn a_view_that_others_may_write_keeps_its_accesses() {
    assert_eq!(parts(&loads("@z[_]", "0i32", &[0, 1])), "- -");
    for aliasing in [Aliasing::Pointwise, Aliasing::Racing] {
        let mut launch = Launch::new();
        launch.variant.views[X.0].aliasing = aliasing;
        assert_eq!(launch.parts(&item(&loads("@x[_]", "0i32", &[0, 1]))), "- -");
    }
}

/// Each store writes a distinct value, so the result of a load identifies the store that it has
/// seen.
#[test]
fn random_wide_accesses_are_aligned_and_see_and_leave_what_the_narrow_ones_do() {
    const Y: ViewId = ViewId(1);
    let random = &mut Rng::with_seed(1);
    let mut wide_accesses = 0;
    for _ in 0..1000 {
        let misalignment = 4 * random.usize(..4);
        let unknown = random.usize(..6);
        let mut text = String::new();
        let mut columns = Vec::new();
        for position in 0..random.usize(4..16) {
            let column = random.usize(..=6);
            let index = if column == 6 { "n".to_owned() } else { format!("{column}i32") };
            columns.push(if column == 6 { unknown } else { column });
            text += &match random.bool() {
                true => format!("a{position}: f32 = @y[i, {index}] "),
                false => format!("@y[i, {index}] = {position}.0f32 "),
            };
        }
        let kernel = item(&text);
        let launch = Launch::new().with(Number::Misalignment(Y), misalignment as i128);
        let wide = WideAccesses::of(&kernel, &launch.variant, &launch.known, [1; 6]);
        let accesses = kernel.item.body.iter().filter(|statement| statement.element().is_some());
        let [narrow, widened] = [&WideAccesses::default(), &wide].map(|wide| {
            let mut row = [None; 6];
            let mut seen = BTreeMap::new();
            for (statement, column) in accesses.clone().zip(&columns) {
                let (Statement::Store(_, value) | Statement::Define(value, _)) = statement else {
                    unreachable!()
                };
                let alone = WidePart { values: vec![*value], lane: 0, is_made_here: true };
                let part = wide.part(statement).unwrap_or(&alone);
                let start = column - part.lane;
                assert_eq!((misalignment + 4 * start) % (4 * part.values.len()), 0, "{text}");
                for (place, value) in (start..).zip(&part.values).filter(|_| part.is_made_here) {
                    match statement {
                        Statement::Store(..) => row[place] = Some(value.0),
                        _ => _ = seen.insert(value.0, row[place]),
                    }
                }
                wide_accesses += usize::from(part.is_made_here && part.values.len() > 1);
            }
            (row, seen)
        });
        assert_eq!(narrow, widened, "{text}");
    }
    assert!(wide_accesses >= 500, "{wide_accesses}");
}
