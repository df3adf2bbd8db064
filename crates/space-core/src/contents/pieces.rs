//! Splits a View into pieces, so that the host can traverse all its elements with little memory. A
//! piece is a multidimensional range of indices.

use std::ops::Range;

/// The largest size of a piece, in bytes. From this size on, CUDA and HIP copy pageable memory in
/// parallel.
const PIECE_BYTES: usize = 8 << 20;

/// Returns pieces that together list the elements of a View in row-major order. There are no pieces
/// if the View has no bytes.
pub fn pieces<const R: usize>(
    extents: [usize; R],
    element_size: usize,
) -> impl Iterator<Item = [Range<usize>; R]> {
    let most = (PIECE_BYTES / element_size.max(1)).max(1);
    boxes(extents, most).take_while(move |_| element_size > 0)
}

/// Returns pieces of at most `most` elements each, which list the elements in row-major order.
fn boxes<const R: usize>(
    extents: [usize; R],
    most: usize,
) -> impl Iterator<Item = [Range<usize>; R]> {
    let mut sides = [1; R];
    let mut room = most;
    for dimension in (0..R).rev() {
        sides[dimension] = extents[dimension].clamp(1, room);
        room /= sides[dimension];
    }
    let counts: [usize; R] = std::array::from_fn(|d| extents[d].div_ceil(sides[d]));
    (0..counts.iter().product()).map(move |number| {
        let place = index_of(number, counts);
        std::array::from_fn(|d| place[d] * sides[d]..extents[d].min((place[d] + 1) * sides[d]))
    })
}

/// Converts the linear index `number` to a multidimensional index, in row-major order.
pub(super) fn index_of<const R: usize>(mut number: usize, extents: [usize; R]) -> [usize; R] {
    let mut index = [0; R];
    for dimension in (0..R).rev() {
        index[dimension] = number % extents[dimension];
        number /= extents[dimension];
    }
    index
}

#[cfg(test)]
mod tests {
    use super::boxes;

    #[test]
    fn boxes_of_any_size_list_each_element_once_and_in_order() {
        for extents in [[3, 4, 5], [7, 1, 2], [1, 1, 9], [2, 0, 3]] {
            let len = extents.iter().product();
            for most in 1..=len + 1 {
                let mut numbers = Vec::new();
                for [planes, rows, columns] in boxes(extents, most) {
                    assert!((1..=most).contains(&(planes.len() * rows.len() * columns.len())));
                    for row in planes.flat_map(|i| rows.clone().map(move |j| i * extents[1] + j)) {
                        numbers.extend(columns.clone().map(|k| row * extents[2] + k));
                    }
                }
                assert!(numbers.into_iter().eq(0..len), "{extents:?} in boxes of {most}");
            }
        }
    }
}
