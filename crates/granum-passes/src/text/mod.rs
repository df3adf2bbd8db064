//! The text form of the IR. It appears in kernel dumps, and the tests of the passes are written in
//! it.
//!
//! ```text
//! view @x: read f64 rank 1
//! index i: u64
//! var $sum: f64
//! item() {
//!   for '0 k: u64 = i < 8u64 by 1u64 {
//!     v0: bool = within(k, @x, 0)
//!     check v0 read(@x, 0, u64)
//!     v1: f64 = @x[k]
//!     $sum = v1
//!   }
//!   v2: f64 = $sum
//!   return v2
//! }
//! ```
//!
//! A View's name starts with `@`, a variable's with `$`, and a label with `'`. A constant is
//! written where it is used, with its type as a suffix. Unnamed values are numbered `v0`, `v1`, ...
//! in program order.
//!
//! `for '0 k: u64 = i < 8u64 by 1u64` counts `k` from `i` in steps of one while `k < 8`. A `check`
//! names its condition and then the fault that it reports.
//!
//! An expression has only values and constants as operands, so expressions do not nest. These are
//! the common forms, and `parser.rs` has the complete grammar.
//!
//! | Kind | Forms |
//! |---|---|
//! | Declarations | `view @x: read f64 rank 1`, `capture c: bool`, `index i: u64`, `var $a: f64[4]` |
//! | Binary operators | `a + b`, `a < b` and so on, with spaces. `a + b exact` cannot overflow |
//! | Unary operators | `negate(a)` and `not(a)`. There is no prefix `-` or `!` |
//! | Conversions | `cast(a)` converts to the defined value's type, and `bits(a)` reinterprets |
//! | Other expressions | `select(c, a, b)`, `sqrt(a)`, `extent(@x, 0)`, `within(i, @x, 0)` |
//! | Reads and writes | `v: f64 = @x[i]`, `v: f64 = $a[2]`, `@x[i] = v`, `$a[2] = v` |
//! | Control flow | `if c { } else { }`, `block '0 { }`, `loop '0 { }`, `break '0`, `continue '0` |

mod names;
#[cfg(test)]
mod parser;
mod printer;

#[cfg(test)]
pub(crate) use self::parser::parse;
pub use self::printer::to_text;
