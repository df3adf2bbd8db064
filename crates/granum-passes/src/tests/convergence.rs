use super::{assert_functions, kernel};
use crate::convergence;

const GIVEN: &str =
    "view @x: shared u64 rank 1 capture c: bool capture n: u64 index i: u64 var $s: u64";

/// Asserts the result of the convergence pass. In `after`, `DIVERGED` abbreviates the message of an
/// `agree` statement.
#[track_caller]
fn assert_converges(before: &str, after: &str) {
    let mut kernel = kernel(&format!("{GIVEN} {before}"));
    convergence::apply(&mut kernel);
    let message = r#""the threads of a team took different ways to a collective""#;
    assert_functions(&kernel, &after.replace("DIVERGED", message));
}

#[test]
fn a_kernel_without_collectives_and_a_certain_branch_are_left_alone() {
    for functions in [
        "item() { a: u64 = @x[i]  b: bool = a < n  if b { @x[a] = n } }",
        "item() { a: bool = i < n  if a { barrier } }",
        "item() { loop '0 { if c { break '0 }  barrier } }",
    ] {
        assert_converges(functions, functions);
    }
}

#[test]
fn the_team_agrees_on_a_branch_that_may_differ_between_threads() {
    for source in ["teamrank()", "@x[i]"] {
        assert_converges(
            &format!("item() {{ a: u64 = {source}  b: bool = a < n  if b {{ barrier }} }}"),
            &format!(
                "item() {{ a: u64 = {source}  b: bool = a < n  agree b DIVERGED  if b {{ barrier }} }}"
            ),
        );
    }
}

#[test]
fn what_a_failed_thread_must_skip_is_guarded_and_what_that_assigns_is_doubted() {
    assert_converges(
        "item() { for '0 k: u64 = 0u64 < n by 1u64 { $s = k }
           a: u64 = $s  b: bool = a < n  if b { barrier } }",
        "item() { guarded { for '0 k: u64 = 0u64 < n by 1u64 { $s = k } }
           a: u64 = $s  b: bool = a < n  agree b DIVERGED  if b { barrier } }",
    );
}

#[test]
fn a_jump_is_agreed_on_only_if_it_skips_a_collective() {
    let test = "a: u64 = teamrank()  b: bool = a < n";
    assert_converges(
        &format!("item() {{ {test}  block '0 {{ if b {{ break '0 }}  barrier  if b {{ break '0 }} }} }}"),
        &format!(
            "item() {{ {test}  block '0 {{
               agree b DIVERGED  if b {{ break '0 }}  barrier  guarded {{ if b {{ break '0 }} }} }} }}"
        ),
    );
}

#[test]
fn every_round_of_a_loop_with_collectives_has_one() {
    assert_converges(
        "item() { for '0 k: u64 = 0u64 < n by 1u64 exact { if c { barrier } } }",
        "item() { $v0 = 0u64  loop '0 {
           barrier
           k: u64 = $v0  v0: bool = k < n  if v0 {} else { break '0 }
           v1: u64 = cast(1u64)  v2: u64 = k + v1  $v0 = v2
           if c { barrier } } }",
    );
}
