//! Lets a kernel iterate over the handle of a View of rank 1.

use granum_ir::__private::iterators::{Items, Sequence, offset};
use granum_ir::Plain;
use granum_macros::device;

use super::{Atomic, Own, Read, Shared};
use crate::array::Element;

macro_rules! sequences {
    ($($name:ident),*) => {$(
        #[device(crate = crate)]
        #[diagnostic::do_not_recommend]
        #[doc(hidden)]
        impl<T: Element + Plain> Sequence for $name<'_, T, 1> {
            type Index = isize;

            fn indices(&self) -> (isize, usize) {
                (self.begin(0), self.extent(0))
            }
        }

        #[device(crate = crate)]
        #[diagnostic::do_not_recommend]
        #[doc(hidden)]
        impl<T: Element + Plain> Items for $name<'_, T, 1> {
            type Item = T;

            fn item_count(&self) -> usize {
                self.extent(0)
            }

            fn item_at(&self, position: usize) -> T {
                self[offset(self.begin(0), position)]
            }
        }
    )*};
}

sequences!(Read, Shared, Atomic, Own);
