//! Tests random chains of subviews and copies between layouts and memory spaces. `ndarray` computes
//! the expected results.

use granum::prelude::*;
use ndarray::{Array3, Slice};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::harness::Case;
use crate::support::for_all;

pub(super) fn cases<E: ExecutionSpace>() -> Vec<Case<E>> {
    cases![[E]: chains_of_subviews_and_copies_agree_with_ndarray]
}

/// The element has three bytes, so that a copy cannot assume a size that is a multiple of a machine
/// word.
type Value = [u8; 3];

/// One step of a chain. It takes a subview of the current View, and copies that subview into a part
/// of a new View.
#[derive(Clone, Debug)]
struct Link {
    /// The start, the length and the step of the subview in each dimension.
    cut: [(Index, Index, usize); 3],
    /// The margin around the copied part and the step, in each dimension of the new View.
    place: [(usize, usize); 3],
    /// The dimensions of the new View in order of increasing stride, and the padding that is added
    /// to the strides.
    order: (Vec<usize>, usize),
    on_host: bool,
    blocking: bool,
}

fn links() -> impl Strategy<Value = Vec<Link>> {
    let cut = prop::array::uniform3((any::<Index>(), any::<Index>(), 1..3usize));
    let place = prop::array::uniform3(prop_oneof![Just((0, 1)), (0..3usize, 1..3usize)]);
    let order = (Just(vec![0, 1, 2]).prop_shuffle(), 0..2usize);
    let link = (cut, place, order, any::<[bool; 2]>());
    prop::collection::vec(
        link.prop_map(|(cut, place, order, [on_host, blocking])| Link {
            cut,
            place,
            order,
            on_host,
            blocking,
        }),
        1..6,
    )
}

fn chains_of_subviews_and_copies_agree_with_ndarray<E: ExecutionSpace>(exec: &E) -> Result<()> {
    for_all(200, links(), |links| {
        let model = Array3::from_shape_fn([7, 6, 5], |(i, j, k)| [i as u8, j as u8, k as u8 + 1]);
        let first = View::<Value, 3, E::Memory>::builder("first", [7, 6, 5]).on(exec);
        follow(exec, &first.copied_from(model.as_slice().expect("it is dense"))?, model, &links)
    })
}

fn follow<E: ExecutionSpace>(
    exec: &E,
    view: &View<Value, 3, impl MemorySpace>,
    mut model: Array3<Value>,
    links: &[Link],
) -> Result<()> {
    assert_eq!(
        (&view.extents()[..], view.to_vec()?),
        (model.shape(), model.iter().copied().collect())
    );
    let [link, rest @ ..] = links else { return Ok(()) };
    let cuts: [_; 3] = std::array::from_fn(|d| {
        let (start, length, step) = link.cut[d];
        let extent = view.extent(d);
        let start = start.index(extent / 3 + 1);
        (start..extent - length.index((extent - start) / 3 + 1), step)
    });
    let [a, b, c] = cuts.clone().map(|(range, step)| range.step_by(step));
    let source = view.subview((a, b, c))?;
    model.slice_each_axis_inplace(|axis| {
        Slice::from(cuts[axis.axis.0].0.clone()).step_by(cuts[axis.axis.0].1 as isize)
    });
    if link.on_host {
        let (next, model) = place::<HostSpace>(exec, &source, &model, link)?;
        follow(exec, &next, model, rest)
    } else {
        let (next, model) = place::<E::Memory>(exec, &source, &model, link)?;
        follow(exec, &next, model, rest)
    }
}

fn place<M: MemorySpace>(
    exec: &impl ExecutionSpace,
    source: &View<Value, 3, impl MemorySpace>,
    model: &Array3<Value>,
    link: &Link,
) -> Result<(View<Value, 3, M>, Array3<Value>)> {
    let ranges: [_; 3] = std::array::from_fn(|d| {
        link.place[d].0..link.place[d].0 + source.extent(d) * link.place[d].1
    });
    let extents: [_; 3] = std::array::from_fn(|d| ranges[d].end + link.place[d].0);
    let mut strides = [0; 3];
    let mut stride = 1;
    for &dimension in &link.order.0 {
        strides[dimension] = stride;
        stride = stride * extents[dimension] + link.order.1;
    }
    let mut next =
        View::<Value, 3, M>::builder("next", extents).strides(strides).on(exec).zeroed()?;
    exec.fill(&mut next, [9, 8, 7])?;
    let [a, b, c] = std::array::from_fn(|d| ranges[d].clone().step_by(link.place[d].1));
    let mut part = next.subview((a, b, c))?;
    if link.blocking {
        deep_copy(&mut part, source)?
    } else {
        exec.deep_copy(&mut part, source)?
    }

    let mut expected = Array3::from_elem(extents, [9, 8, 7]);
    expected
        .slice_each_axis_mut(|axis| {
            Slice::from(ranges[axis.axis.0].clone()).step_by(link.place[axis.axis.0].1 as isize)
        })
        .assign(model);
    Ok((next, expected))
}
