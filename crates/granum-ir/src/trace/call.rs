//! Traces a call of a `#[device]` function, and detects recursion.

use std::any::TypeId;

use super::Traced;
use super::builder::with;
use super::error::refuse;
use super::outline::{self, Body};

/// The maximum depth of calls, beyond which a function is taken to be recursive. Seeing a function
/// twice is no proof of recursion, because a generic function may appear several times in a finite
/// chain of calls.
const DEEPEST: usize = 256;

/// Traces a call of the function `name`, whose twin (tracing version) is `body`.
///
/// `arguments` are the traced arguments, except for closures: `body` captures the closures, and
/// `takes_closures` says whether there are any. The type `F` identifies the function together with
/// its generic arguments.
pub fn call<const N: usize, O, F: FnOnce([Traced<()>; N]) -> Traced<O>>(
    name: &'static str,
    arguments: [Traced<()>; N],
    takes_closures: bool,
    body: F,
) -> Traced<O> {
    let mut body = Some(body);
    let mut erased = |parameters: &[Traced<()>]| match (body.take(), parameters.first_chunk()) {
        (Some(body), Some(parameters)) => body(*parameters).retyped(),
        _ => panic!("a call traces its body once, with all its parameters"),
    };
    call_erased(name, typeid::of::<F>(), &arguments, takes_closures, &mut erased).retyped()
}

#[inline(never)]
fn call_erased(
    name: &'static str,
    function: TypeId,
    arguments: &[Traced<()>],
    takes_closures: bool,
    body: &mut Body<'_>,
) -> Traced<()> {
    if with(|builder| builder.calls.depth) == DEEPEST {
        refuse(format_args!("device function `{name}` is recursive, which devices cannot run"));
    }
    let author = with(|builder| builder.author);
    with(|builder| builder.author = author.of_callee());
    with(|builder| builder.calls.depth += 1);
    let outlined = if takes_closures { None } else { outline::call(function, arguments, body) };
    let result = outlined.unwrap_or_else(|| outline::inline(function, arguments, body));
    with(|builder| builder.calls.depth -= 1);
    with(|builder| builder.author = author);
    result
}

/// Gives a parameter that [`call`] passed to a body the type of the corresponding argument. A twin
/// cannot always name that type, because it may be an `impl Trait`.
pub fn parameter<T>(parameter: Traced<()>, _argument: Traced<T>) -> Traced<T> {
    parameter.retyped()
}
