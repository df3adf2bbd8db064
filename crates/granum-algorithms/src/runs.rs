//! Algorithms over *runs*, which are sequences of consecutive equal elements.

use space_core::{
    AccessibleFrom, Body, ConstView, Element, Error, ExecutionSpace, Kernel, MemorySpace, Number,
    Plain, Reducer, Result, RunsOn, Sum, Value, View, device, kernel,
};

use crate::{require_distinct, require_same_length};

/// Copies the first element of each run of consecutive equal numbers to the start of `to`, and
/// returns the number of runs. It compares with `==`, so each NaN is a separate run.
///
/// # Errors
///
/// [`Error::Shape`] if the Views share memory, or if `to` is too short. A View that is too short
/// still receives the elements that fit.
pub fn unique<E: ExecutionSpace, T: Number>(
    exec: &E,
    to: &mut View<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    from: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
) -> Result<usize> {
    unique_by(exec, to, from, kernel!(|[before, element]: [T; 2]| before == element))
}

/// Like [`unique`], but for any element type. `same` receives two neighbouring elements, and
/// returns whether they belong to the same run.
///
/// # Errors
///
/// The errors of [`unique`], or a fault in `same`.
pub fn unique_by<E: ExecutionSpace, T: Element + Plain>(
    exec: &E,
    to: &mut View<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    from: &ConstView<T, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    same: Kernel<[T; 2], bool, impl Body<[T; 2], bool> + RunsOn<E>>,
) -> Result<usize> {
    require_distinct(to, from)?;
    let firsts = to.shared();
    let starts = kernel!(|i| (i == 0 || !same.call([from[i - 1], from[i]])) as usize);
    let keep = kernel!(|i, run, starts| {
        if starts == 1 && run < firsts.len() {
            firsts[run] = from[i];
        }
    });
    let runs = exec.parallel_scan("granum::unique", 0..from.len(), Sum, starts, keep)?;
    require_room(to, runs)?;
    Ok(runs)
}

/// Reduces the values of each run of consecutive equal keys (a segmented reduction), and returns
/// the number of runs. The key of run `r` is written to `to_keys[r]`, and its result to
/// `to_values[r]`.
///
/// Keys are compared with `==`. The reducer need not be commutative, and a long run is reduced in
/// parallel.
///
/// # Errors
///
/// [`Error::Shape`] if `keys` and `values` differ in length, if an output shares memory with any of
/// the other three Views, or if an output is too short. An output that is too short still receives
/// the results that fit.
pub fn reduce_by_key<E: ExecutionSpace, K: Number, V: Element + Plain>(
    exec: &E,
    to_keys: &mut View<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    to_values: &mut View<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    keys: &ConstView<K, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    values: &ConstView<V, 1, impl MemorySpace<Base: AccessibleFrom<E>>>,
    reducer: impl Reducer<V>,
) -> Result<usize> {
    require_same_length(values, keys)?;
    require_distinct(to_keys, keys)?;
    require_distinct(to_keys, values)?;
    require_distinct(to_values, keys)?;
    require_distinct(to_values, values)?;
    require_distinct(to_values, to_keys)?;
    let n = keys.len();
    let segmented = Segmented { reducer };
    let run_keys = to_keys.shared();
    let results = to_values.shared();
    let element = kernel!(|i| ((i == 0 || keys[i - 1] != keys[i]) as usize, values[i]));
    let emit = kernel!(|i, before, own| {
        let (runs, result) = segmented.join(before, own);
        let (starts, _) = own;
        if starts == 1 && runs <= run_keys.len() {
            run_keys[runs - 1] = keys[i];
        }
        if (i + 1 == n || keys[i] != keys[i + 1]) && runs <= results.len() {
            results[runs - 1] = result;
        }
    });
    let (runs, _) = exec.parallel_scan("granum::reduce_by_key", 0..n, segmented, element, emit)?;
    require_room(to_keys, runs)?;
    require_room(to_values, runs)?;
    Ok(runs)
}

/// The reducer of a segmented scan. Its value describes a range of elements by two things: the
/// number of runs that start in the range, and the reduction of the values since the last of those
/// starts.
#[derive(Clone, Copy, Value)]
#[granum(crate = space_core)]
struct Segmented<R> {
    reducer: R,
}

#[device(crate = space_core)]
impl<V: Plain, R: Reducer<V>> Reducer<(usize, V)> for Segmented<R> {
    fn identity(self) -> (usize, V) {
        (0, self.reducer.identity())
    }

    fn join(self, left: (usize, V), right: (usize, V)) -> (usize, V) {
        let result = if right.0 == 0 { self.reducer.join(left.1, right.1) } else { right.1 };
        (left.0 + right.0, result)
    }
}

fn require_room<T: Element>(to: &ConstView<T, 1, impl MemorySpace>, runs: usize) -> Result<()> {
    if runs > to.len() {
        let problem = format_args!("its length is {}, but there are {runs} runs", to.len());
        return Err(Error::shape(to.label(), problem));
    }
    Ok(())
}
