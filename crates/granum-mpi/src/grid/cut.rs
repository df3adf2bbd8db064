//! Divides ranges and grids evenly among ranks.

use std::ops::Range;

/// Splits `0..count` into `parts` consecutive ranges, and returns range number `part`.
///
/// If the split is not exact, the earlier ranges are one element longer than the later ones.
///
/// # Panics
///
/// If `parts` is zero.
pub fn even_share(count: usize, part: usize, parts: usize) -> Range<usize> {
    let start = |part: usize| count / parts * part + part.min(count % parts);
    start(part)..start(part + 1)
}

/// Returns the number of parts along each dimension that cuts the grid into `ranks` subdomains with
/// the smallest total cut area, or `None` if the grid cannot be cut into that many.
pub(super) fn best<const R: usize>(extents: [usize; R], ranks: usize) -> Option<[usize; R]> {
    cheapest(&extents, ranks).and_then(|(_, parts)| parts.try_into().ok())
}

/// Searches recursively for the best cut. Returns its area, relative to the size of the whole grid,
/// and the parts along each dimension. In a tie, earlier dimensions get more parts.
fn cheapest(extents: &[usize], ranks: usize) -> Option<(f64, Vec<usize>)> {
    let Some((&extent, later)) = extents.split_first() else {
        return (ranks == 1).then(|| (0.0, Vec::new()));
    };
    let divisors = (1..=ranks.min(extent)).rev().filter(|parts| ranks.is_multiple_of(*parts));
    let choices = divisors.filter_map(|parts| {
        let (area, rest) = cheapest(later, ranks / parts)?;
        Some((area + (parts - 1) as f64 / extent as f64, [vec![parts], rest].concat()))
    });
    choices.min_by(|a, b| a.0.total_cmp(&b.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_differ_by_at_most_one() {
        let shares = |count| (0..4).map(|part| even_share(count, part, 4)).collect::<Vec<_>>();
        assert_eq!(shares(10), [0..3, 3..6, 6..8, 8..10]);
        assert_eq!(shares(3), [0..1, 1..2, 2..3, 3..3]);
    }

    #[test]
    fn the_cut_follows_the_shape_of_the_grid() {
        assert_eq!(best([64, 64, 64], 8), Some([2, 2, 2]));
        assert_eq!(best([64, 64, 64], 2), Some([2, 1, 1]));
        assert_eq!(best([8, 1000], 6), Some([1, 6]));
        assert_eq!(best([4, 4], 5), None);
        assert_eq!(best([0, 4], 1), None);
    }
}
