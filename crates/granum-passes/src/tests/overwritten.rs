use super::{Pass, assert_keeps, assert_rewrites};
use crate::schedule::overwritten::apply;

const PASS: Pass = |_, function, _| apply(function);
const GIVEN: &str = "view @y: own u64 rank 1 capture c: bool capture at: u32 index i: u64
    var $s: u64 var $t: u64 var $a: u64[4]";

#[test]
fn an_assignment_that_is_overwritten_unread_is_dropped() {
    assert_rewrites(
        PASS,
        GIVEN,
        "item() { if c { $s = 1u64  $a[1] = i  t: u64 = $t  @y[i] = t  $a[1] = t  $s = 2u64 } }",
        "item() { if c { t: u64 = $t  @y[i] = t  $a[1] = t  $s = 2u64 } }",
    );
}

#[test]
fn an_assignment_that_may_be_read_first_stays() {
    for between in
        ["b: u64 = $a[1]", "b: u64 = $a[at]", "if c { b: u64 = $a[1] }", "if c { break '0 }"]
    {
        let functions = format!("item() {{ block '0 {{ $a[1] = i  {between}  $a[1] = 2u64 }} }}");
        assert_keeps(PASS, GIVEN, &functions);
    }
}

#[test]
fn an_assignment_that_may_not_be_overwritten_stays() {
    for later in ["$a[2] = i", "$a[at] = i", "if c { $a[1] = i }"] {
        assert_keeps(PASS, GIVEN, &format!("item() {{ $a[1] = i  {later} }}"));
    }
}
