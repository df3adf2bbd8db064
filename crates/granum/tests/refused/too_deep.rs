use granum::prelude::*;

/// A kernel whose terms are doubled once for each token in the brackets.
macro_rules! doubled {
    ([] $i:ident $($terms:tt)*) => { kernel!(|$i| { $i $($terms)*; }) };
    ([$once:tt $($more:tt)*] $i:ident $($terms:tt)*) => {
        doubled!([$($more)*] $i $($terms)* $($terms)*)
    };
}

fn main() -> Result<()> {
    let exec = Serial::new()?;
    exec.parallel_for("", 0..1, doubled!([1 2 3 4 5 6 7 8 9 10 11 12 13] i + 1)) // refused
}
