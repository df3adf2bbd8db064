//! Lexicographic sorting by several keys. It makes one stable sort for each key, starting with the
//! least significant key.

use space_core::{AccessibleFrom, ConstView, Error, ExecutionSpace, MemorySpace, Result, View};

use crate::buffer::buffer;
use crate::{Permutation, SortKey, sort_by_key};

/// The keys that [`Permutation::sorting`] accepts: a reference to a View of numbers, or a tuple of
/// two to six such references. The first View is the most significant key. The Views may have
/// different element types.
pub trait SortKeys<E: ExecutionSpace>: sealed::Sealed {
    /// The label and the length of the first View.
    #[doc(hidden)]
    fn first(&self) -> (&str, usize);

    /// Sorts the indices of `order` stably, by the keys at those indices. `first` is the label of
    /// the first View, for error messages.
    #[doc(hidden)]
    fn sort_indices(&self, exec: &E, first: &str, order: &mut Permutation<E>) -> Result<()>;
}

mod sealed {
    pub trait Sealed {}
}

impl<K, M> sealed::Sealed for &ConstView<K, 1, M> {}

impl<E, K, M> SortKeys<E> for &ConstView<K, 1, M>
where
    E: ExecutionSpace,
    K: SortKey,
    M: MemorySpace<Base: AccessibleFrom<E>>,
{
    fn first(&self) -> (&str, usize) {
        (self.label(), self.len())
    }

    fn sort_indices(&self, exec: &E, first: &str, order: &mut Permutation<E>) -> Result<()> {
        if self.len() != order.len() {
            let problem = format_args!(
                "its length is {}, but that of {first:?} is {}",
                self.len(),
                order.len()
            );
            return Err(Error::shape(self.label(), problem));
        }
        // SAFETY: the next operation is `gather`, which writes every element of `keys` or returns
        // an error. Its kernel cannot fault, whatever the indices are.
        let mut keys = unsafe { buffer(exec, "granum::Permutation, keys", self.len(), E::LAYOUT) }?;
        order.gather(exec, &mut keys, self)?;
        sort_by_key(exec, &mut keys, &mut order.indices)
    }
}

impl<K, M> sealed::Sealed for &View<K, 1, M> {}

impl<E, K, M> SortKeys<E> for &View<K, 1, M>
where
    E: ExecutionSpace,
    K: SortKey,
    M: MemorySpace<Base: AccessibleFrom<E>>,
{
    fn first(&self) -> (&str, usize) {
        (self.label(), self.len())
    }

    fn sort_indices(&self, exec: &E, first: &str, order: &mut Permutation<E>) -> Result<()> {
        let keys: &ConstView<K, 1, M> = self;
        keys.sort_indices(exec, first, order)
    }
}

macro_rules! tuples {
    ($($($part:ident)*: [$($last_to_first:tt)*];)*) => {$(
        impl<$($part),*> sealed::Sealed for ($($part,)*) {}

        impl<E: ExecutionSpace, $($part: SortKeys<E>),*> SortKeys<E> for ($($part,)*) {
            fn first(&self) -> (&str, usize) {
                self.0.first()
            }

            fn sort_indices(&self, exec: &E, first: &str, order: &mut Permutation<E>) -> Result<()> {
                $(self.$last_to_first.sort_indices(exec, first, order)?;)*
                Ok(())
            }
        }
    )*};
}

tuples! {
    A B: [1 0];
    A B C: [2 1 0];
    A B C D: [3 2 1 0];
    A B C D F: [4 3 2 1 0];
    A B C D F G: [5 4 3 2 1 0];
}
