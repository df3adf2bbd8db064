//! Removes the checks that range analysis has proved cannot fail.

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
