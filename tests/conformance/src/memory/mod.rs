//! Tests everything that needs no kernel: instances, Views, copies, guards and allocations. A new
//! backend should pass these tests first.

mod copies;
mod guards;
mod instances;
mod records;
mod views;

use granum::ExecutionSpace;

use crate::harness::Case;

pub(crate) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    [instances::cases, views::cases, copies::cases, guards::cases, records::cases]
        .into_iter()
        .flat_map(|cases| cases())
        .collect()
}
