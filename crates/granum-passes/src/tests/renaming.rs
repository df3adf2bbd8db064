use granum_ir::{Statement, VariableId};

use super::{Pass, assert_rewrites};
use crate::renaming::{Renaming, round_as_block};

const GIVEN: &str = "capture c: bool index i: u64 var $s: u64 var $t: u64";

#[test]
fn a_copy_has_its_own_values_and_labels_and_keeps_those_from_outside() {
    let repeat: Pass = |kernel, function, _| {
        let Statement::Block(_, body) = &mut function.body[0] else { unreachable!() };
        body.push(Renaming::default().copy(kernel, &body[0]));
    };
    let first =
        "for '1 v0: u64 = i < i by i { v1: u64 = v0 + i  if c { continue '1 } else { break '0 } }";
    let second =
        "for '2 v2: u64 = i < i by i { v3: u64 = v2 + i  if c { continue '2 } else { break '0 } }";
    assert_rewrites(
        repeat,
        GIVEN,
        &format!("item() {{ block '0 {{ {first} }} }}"),
        &format!("item() {{ block '0 {{ {first} {second} }} }}"),
    );
}

#[test]
fn a_copy_uses_the_variables_that_it_is_given() {
    let replace: Pass = |kernel, function, _| {
        let mut renaming = Renaming::default();
        renaming.variables.insert(VariableId(0), VariableId(1));
        function.body = function.body.iter().map(|old| renaming.copy(kernel, old)).collect();
    };
    assert_rewrites(
        replace,
        GIVEN,
        "item() { a: u64 = $s  $s = a }",
        "item() { a: u64 = $t  $t = a }",
    );
}

#[test]
fn a_round_as_a_block_is_left_where_its_own_loop_would_continue() {
    let wrap: Pass = |kernel, function, _| {
        let Statement::Loop(label, body) = &mut function.body[0] else { unreachable!() };
        *body = vec![round_as_block(kernel, *label, body.clone())];
    };
    assert_rewrites(
        wrap,
        GIVEN,
        "item() { loop '0 { loop '1 { if c { continue '0 } else { continue '1 } }  break '0 } }",
        "item() { loop '0 { block '1 { loop '2 { if c { break '1 } else { continue '2 } }  break '0 } } }",
    );
}
