//! The dialect of C++ that `g++` compiles, with GCC's built-in functions and OpenMP.

use space_device::{Dialect, Pattern};

pub(crate) struct VaultDialect;

impl Dialect for VaultDialect {
    fn prelude(&self) -> &str {
        include_str!("prelude.hpp")
    }

    fn group_size(&self, _: Pattern) -> usize {
        1
    }

    fn is_processor(&self) -> bool {
        true
    }

    fn entry_point(&self) -> &str {
        include_str!("entry.hpp")
    }
}
