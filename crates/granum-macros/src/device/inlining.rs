//! Decides whether the native body of a `#[device]` function is always inlined.
//!
//! The host's loop is compiled for the processor's vector instructions, and only code that is
//! inlined into the loop can use them. But if every function in a call tree is always inlined, the
//! code grows exponentially with the depth of the tree. So inlining is forced only where it cannot
//! multiply code: in a function that contains at most one call of another user function. For the
//! other functions, the compiler decides.

use syn::{Attribute, Ident, Path, parse_quote};

use crate::lower::Callee;

/// The methods of the kernel language's own types. They call no user function, except a closure or
/// a reducer that is passed to them. If a name is missing from this list, only speed suffers.
const BUILT_IN: &str = "\
    abs abs_diff acos acosh add and_then arg asin asinh atan atan2 atanh barrier begin broadcast \
    cast cast_signed cast_unsigned cbrt ceil cis clamp compare_and_swap conj contains copysign cos \
    cosh count_ones count_zeros default div_ceil div_euclid end exchange exp exp2 exp_m1 extent \
    fill filter floor fract from hypot ilog ilog10 ilog2 into inv isqrt l1_norm leading_ones \
    leading_zeros league_rank league_size len ln ln_1p load log log10 log2 map map_or max midpoint \
    min mul_add new next_down next_multiple_of next_power_of_two next_up norm norm_sqr or or_else \
    own pow powf powi powu rank recip rem_euclid replace reverse_bits rotate_left rotate_right \
    round round_ties_even row rsqrt scale scan signum sin sin_cos single sinh size sqrt store sub \
    subview swap swap_bytes take tan tanh then then_some trailing_ones trailing_zeros trunc \
    unscale unsigned_abs unwrap unwrap_or unwrap_or_else get_unchecked set_unchecked \
    cmp erf erfc fdiv finv gamma ln_gamma partial_cmp total_cmp";

/// The prefixes of the families of built-in methods.
const BUILT_IN_PREFIXES: [&str; 11] = [
    "checked_",
    "fetch_",
    "from_",
    "is_",
    "overflowing_",
    "parallel_",
    "saturating_",
    "to_",
    "unbounded_",
    "vector_",
    "wrapping_",
];

/// Returns the `#[inline]` attribute for the function `name`, whose body calls `callees`.
pub(super) fn attribute(krate: &Path, name: &Ident, callees: &[Callee]) -> Attribute {
    // The functions in Granum's own crates form shallow call trees, so they are always inlined.
    let is_granums = krate.is_ident("crate") || krate.is_ident("space_core");
    let may_be_users = |callee: &&Callee| match callee {
        Callee::Free => true,
        Callee::Member(member) => member == name || !is_built_in(&member.to_string()),
    };
    if is_granums || callees.iter().filter(may_be_users).nth(1).is_none() {
        parse_quote!(#[inline(always)])
    } else {
        parse_quote!(#[inline])
    }
}

fn is_built_in(name: &str) -> bool {
    BUILT_IN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        || BUILT_IN.split(' ').any(|known| known == name)
}
