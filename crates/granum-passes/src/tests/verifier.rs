use granum_ir::{Constant, Expression, Statement};

use super::{kernel, variant_of};
use crate::text::parse;
use crate::verifier::verify;
use crate::{Target, optimize};

const DECLARATIONS: &str = "view @x: read f64 rank 1 view @y: own f32 rank 1 size 8 align 4
    capture c: bool capture $given: u8[9] index i: u64 var $a: u64 var $b: u8[4] table $t: u8[1] = [1]";

#[track_caller]
fn assert_rejects(functions: &str, rule: &str) {
    let problem = verify(&parse(&format!("{DECLARATIONS} {functions}"))).expect_err(functions);
    assert!(problem.starts_with(rule), "{functions}: {problem}");
}

#[test]
fn a_value_is_defined_once() {
    for functions in [
        "item() { a: u64 = i + i  a: u64 = i + i }",
        "item() { if c { a: u64 = i + i } else { a: u64 = i + i } }",
        "item() { i: u64 = extent(@x, 0) }",
        "item() { a: u64 = i + i } emit() { a: u64 = i + i }",
    ] {
        assert_rejects(functions, "a value is defined twice");
    }
}

#[test]
fn only_the_same_constant_may_be_defined_in_two_functions() {
    let mut kernel = kernel("item() { return 1u8 } emit() {}");
    kernel.emit = Some(kernel.item.clone());
    assert_eq!(verify(&kernel), Ok(()));

    let mut twice = kernel.clone();
    twice.item.body.extend_from_within(..);
    assert!(verify(&twice).is_err());

    let one = kernel.item.results[0];
    kernel.item.body[0] = Statement::Define(one, Expression::Constant(Constant::new(2u8)));
    assert!(verify(&kernel).is_err());
}

#[test]
fn a_value_is_used_only_in_its_scope() {
    for functions in [
        "item() { a: u64 = a + i }",
        "item() { if c { a: u64 = i + i } $a = a }",
        "item() { if c { a: u64 = i + i } else { $a = a } }",
        "item() { for '0 k: u64 = i < i by i {} $a = k }",
        "item() { for '0 k: u64 = i < k by i {} }",
        "item() { block '0 { a: u64 = i + i } return a }",
        "item() { a: u64 = i + i } emit() { $a = a }",
        "function0() { return i } item() {}",
    ] {
        assert_rejects(functions, "a value is used outside its scope");
    }
}

#[test]
fn types_agree() {
    for statement in [
        "a: u64 = i + 1u32",
        "a: u64 = i < i",
        "a: bool = c + c",
        "a: f64 = 1.0f64 & 1.0f64",
        "a: u8 = i << 1u8",
        "a: u64 = i + i exact",
        "a: i32 = 1i32 / 1i32 exact",
        "a: u64 = select(i, i, i)",
        "a: u64 = select(c, i, 0u8)",
        "a: bool = cast(i)",
        "a: f32 = bits(i)",
        "a: u64 = sqrt(i)",
        "a: u64 = min(i)",
        "a: f64 = isnan(1.0f64)",
        "a: i64 = extent(@x, 0)",
        "a: bool = below(i, 4u32)",
        "a: u64 = @x[i]",
        "a: f64 = @x[c]",
        "a: u8 = $b[i]",
        "$a = c",
        "$b[0] = 256u8",
        "if i {}",
        "switch 1u8 { case [-1] {} }",
        "for '0 k: u64 = i != i by i {}",
        "for '0 k: u32 = i < i by i {}",
        "exchange (a: u8 = i) from i",
    ] {
        assert_rejects(&format!("item() {{ {statement} }}"), "the types do not agree");
    }
    for call in ["(c) -> ($a)", "() -> ($a)", "(i) -> ()", "(i) -> ($b)"] {
        let functions =
            format!("function0(p: u64) {{ return p }} item() {{ call function0{call} }}");
        assert_rejects(&functions, "the types do not agree");
    }
}

#[test]
fn places_exist_and_only_mutable_ones_are_written() {
    for (statement, rule) in [
        ("$b[4] = 1u8", "a position lies outside its variable"),
        ("@y[i][5] = 1.0f32", "an offset lies outside its element"),
        ("a: f64 = @x[i, i]", "an element has the wrong number of indices"),
        ("a: bool = within(i, @x, 1)", "a dimension does not exist"),
        ("print 0()", "a message does not exist"),
        ("$t = 1u8", "a constant array is assigned to"),
        ("$given[0] = 1u8", "a constant array is assigned to"),
        ("@x[i] = 1.0f64", "a View that is only read is written"),
    ] {
        assert_rejects(&format!("item() {{ {statement} }}"), rule);
    }
    let shared = "item() { $a = i } emit() { a: u64 = $a }";
    assert_rejects(shared, "a variable is used by two functions");
    kernel(&format!("{DECLARATIONS} item() {{ a: u8 = $t }} emit() {{ b: u8 = $t }}"));
}

#[test]
fn control_flow_is_structured() {
    for (statement, rule) in [
        ("block '0 {} break '0", "a break stands outside its target"),
        ("break '0 loop '0 {}", "a break stands outside its target"),
        ("block '0 { continue '0 }", "a continue stands outside its loop"),
        ("block '0 {} loop '0 {}", "a label is used twice"),
        ("block '0 { block '0 {} }", "a label is used twice"),
        ("check c read(@x, 0, u64)", "a bounds check tests no index"),
        ("switch i { case [1, 2] {} case [2] {} }", "a switch lists a word twice"),
        ("call function0() -> ()", "a function calls one that is not before it"),
    ] {
        assert_rejects(&format!("item() {{ {statement} }}"), rule);
    }
    let recursive = "function0() { call function0() -> () } item() {}";
    assert_rejects(recursive, "a function calls one that is not before it");
}

#[test]
fn a_malformed_kernel_is_an_error_that_blames_granum() {
    let mut kernel = parse("item() { break '0 }");
    let variant = variant_of(&kernel);
    assert_eq!(
        optimize(&mut kernel, &variant, Target::Gpu, None).unwrap_err().to_string(),
        "its IR is malformed after tracing, which is a bug in Granum: \
         a break stands outside its target, in `Break(Label(0))`"
    );
}
