//! Bounds-check elimination: deletes each check whose condition [interval analysis](crate::ranges)
//! has proved to be always true. It applies to assertions and other panics as well as to indices.

use granum_ir::{Function, Statement};

use crate::proof::Claims;
use crate::ranges::Claim;

pub(crate) fn apply(function: &mut Function, claims: &Claims) {
    remove(&mut function.body, claims);
}

fn remove(block: &mut Vec<Statement>, claims: &Claims) {
    block.retain_mut(|statement| {
        statement.blocks_mut().for_each(|inner| remove(inner, claims));
        !matches!(statement, Statement::Check(condition, _) if claims.contains(&Claim::Holds(*condition)))
    });
}
