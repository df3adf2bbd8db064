//! Tests sorting by a comparator or by several keys, and the algorithms on sorted Views.

use granum::algorithms::{self, Permutation, Random};
use granum::prelude::*;

use crate::harness::Case;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]:
        sorting_by_a_comparator_is_stable,
        an_inconsistent_comparator_loses_no_element,
        later_keys_break_the_ties_of_earlier_ones,
        runs_of_equal_keys_are_reduced_in_order,
        bounds_enclose_the_equal_keys,
    ]
}

fn random(seed: u64, length: u64, bound: u64) -> Vec<u32> {
    (0..length).map(|i| Random::new(seed, i).below(bound) as u32).collect()
}

fn descending_order<E: ExecutionSpace>(exec: &E, keys: &[f32]) -> Result<Vec<u32>> {
    let keys = exec.view_from_slice("keys", keys)?;
    Permutation::sorting_by(exec, keys.len(), kernel!(|[i, j]| keys[i] > keys[j]))?
        .indices()
        .to_vec()
}

fn sorting_by_a_comparator_is_stable<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for n in [0, 1, 2, 8, 9, 17, 64, 100, 1031] {
        let keys: Vec<_> = random(n, n, 1 + n / 3).into_iter().map(|key| key as f32).collect();
        let mut expected: Vec<_> = (0..n as u32).collect();
        expected.sort_by(|i, j| keys[*j as usize].total_cmp(&keys[*i as usize]));
        assert!(descending_order(exec, &keys)? == expected, "{n}");
    }
    Ok(())
}

fn an_inconsistent_comparator_loses_no_element<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let key = |key| if key % 5 == 0 { f32::NAN } else { key as f32 };
    let keys: Vec<_> = random(1, 1031, 1000).into_iter().map(key).collect();
    let mut order = descending_order(exec, &keys)?;
    order.sort();
    assert!(order.into_iter().eq(0..1031));
    Ok(())
}

fn later_keys_break_the_ties_of_earlier_ones<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let keys = [1, 2].map(|seed| random(seed, 200, 6));
    let major = exec.view_from_slice("major", &keys[0])?;
    let minor = exec.view_from_slice("minor", &keys[1])?;
    let mut expected: Vec<_> = (0..200).collect();
    expected.sort_by_key(|i| (keys[0][*i as usize], keys[1][*i as usize]));
    assert_eq!(Permutation::sorting(exec, (&major, &minor))?.indices().to_vec()?, expected);
    assert_eq!(major.to_vec()?, keys[0]);

    let error = Permutation::sorting(exec, (&major, &minor.subview(1..)?)).unwrap_err();
    assert_eq!(error.to_string(), "\"minor\": its length is 199, but that of \"major\" is 200");
    Ok(())
}

/// A reducer that composes the maps `x ↦ a x + b`. Composition is not commutative, so the result
/// shows the order of the operands.
#[derive(Clone, Copy, Value)]
struct Compose;

#[device]
impl Reducer<[u32; 2]> for Compose {
    fn identity(self) -> [u32; 2] {
        [1, 0]
    }

    fn join(self, first: [u32; 2], then: [u32; 2]) -> [u32; 2] {
        [first[0].wrapping_mul(then[0]), first[1].wrapping_mul(then[0]).wrapping_add(then[1])]
    }
}

fn runs_of_equal_keys_are_reduced_in_order<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let long_run = [random(1, 500, 3), vec![7; 4000], random(2, 500, 2)].concat();
    for keys in [vec![], vec![4], long_run] {
        let pairs: Vec<_> = keys.iter().zip(0..).map(|(key, i)| (*key, [2 * i + 1, i])).collect();
        let runs = pairs.chunk_by(|left, right| left.0 == right.0);
        let compose = |run: &[(u32, [u32; 2])]| {
            (run[0].0, run.iter().fold([1, 0], |sofar, pair| Compose.join(sofar, pair.1)))
        };
        let (run_keys, results): (Vec<_>, Vec<_>) = runs.map(compose).unzip();
        let count = run_keys.len();

        let keys = exec.view_from_slice("keys", &keys)?;
        let values =
            exec.view_from_slice("values", &Vec::from_iter(pairs.iter().map(|pair| pair.1)))?;
        let mut to_keys = exec.new_view("to_keys", count)?;
        let mut to_values = exec.new_view("to_values", count)?;
        let reduce = |to_keys: &mut _, to_values: &mut View<_, 1, E::Memory>| {
            algorithms::reduce_by_key(exec, to_keys, to_values, &keys, &values, Compose)
        };
        assert_eq!(reduce(&mut to_keys, &mut to_values)?, count);
        assert!(to_keys.to_vec()? == run_keys && to_values.to_vec()? == results);
        let mut distinct = exec.new_view("distinct", count)?;
        assert_eq!(algorithms::unique(exec, &mut distinct, &keys)?, count);
        assert!(distinct.to_vec()? == run_keys);

        if count > 3 {
            let refusal = |label| format!("{label:?}: its length is 3, but there are {count} runs");
            let error = reduce(&mut to_keys, &mut to_values.subview(..3)?).unwrap_err();
            assert_eq!(error.to_string(), refusal("to_values"));
            let error = algorithms::unique(exec, &mut distinct.subview(..3)?, &keys).unwrap_err();
            assert_eq!(error.to_string(), refusal("distinct"));
        }
    }
    Ok(())
}

fn bounds_enclose_the_equal_keys<E: ExecutionSpace>(exec: &E) -> Result<()> {
    let sorted = exec.view_from_slice("sorted", &[-2.0, 1.0, 1.0, 1.0, 5.0, f64::NAN])?;
    let queries =
        exec.view_from_slice("queries", &[1.0, -3.0, 5.0, 2.0, f64::INFINITY, f64::NAN])?;
    let mut places = exec.new_view("places", 6)?;
    algorithms::lower_bounds(exec, &mut places, &sorted, &queries)?;
    assert_eq!(places.to_vec()?, [1, 0, 4, 4, 5, 5]);
    algorithms::upper_bounds(exec, &mut places, &sorted, &queries)?;
    assert_eq!(places.to_vec()?, [4, 0, 5, 4, 5, 6]);
    let empty = sorted.subview(..0)?;
    algorithms::upper_bounds(exec, &mut places, &empty, &queries)?;
    assert_eq!(places.to_vec()?, [0; 6]);
    Ok(())
}
