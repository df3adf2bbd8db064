//! Checks that the printed structure, the packed bytes and the size bounds agree. The tests read
//! the printed C++ and lay it out as a compiler would, so they do not rely on the visitors.

use std::collections::BTreeMap;
use std::ptr::without_provenance_mut;

use granum_ir::{
    Aliasing, Captured, Kernel, Mode, ScalarType, Traversal, Variant, ViewFacts, ViewId,
    ViewParameter,
};
use granum_passes::{Input, Known, Number, Versions};

use super::{Header, RangeValues, ViewValues, reciprocal};
use crate::printer::Printer;
use crate::{Arguments, Dialect, Geometry, Schedule, Tiling};

const SCALAR: u64 = 77;
const FIRSTS: [u64; 6] = [21, 22, 23, 0, 0, 0];
const EXTENTS: [usize; 6] = [310, 320, 330, 1, 1, 1];
const STEP: u64 = 9;
const POLICY_RADICES: [usize; 12] = [41, 42, 43, 44, 45, 46, 1, 1, 1, 1, 1, 1];

const HEADER: Header = Header {
    count: 1001,
    control: without_provenance_mut(1002),
    report: without_provenance_mut(1003),
    site: 1004,
    phase: 1005,
    record: 1006,
    stamp: 1007,
    result: without_provenance_mut(1008),
    sequence: 1009,
    workspace: without_provenance_mut(1010),
    second_part: 1011,
    local_bytes: 1012,
    scratch_lines: 1013,
};

/// An offset View, a View with private copies, and a View of rank 0.
const VIEWS: [ViewValues<'_>; 3] = [
    ViewValues { start: 100, extents: &[1, 2], strides: &[3, 4], origins: &[-5, 6], copy: None },
    ViewValues { start: 200, extents: &[7], strides: &[8], origins: &[], copy: Some(64) },
    ViewValues { start: 300, extents: &[], strides: &[], origins: &[], copy: None },
];

/// The values of all the fields above, by their names in C++.
const FIXED_FIELDS: &str = "count=1001 control=1002 report=1003 site=1004 phase=1005 record=1006 \
    stamp=1007 result=1008 sequence=1009 workspace=1010 second_part=1011 local_bytes=1012 \
    scratch_lines=1013 t_0=77 \
    t_view0=100 t_view0_extent0=1 t_view0_extent1=2 t_view0_stride0=3 t_view0_stride1=4 \
    t_view0_origin0=-5 t_view0_origin1=6 \
    t_view1=200 t_view1_extent0=7 t_view1_stride0=8 t_view1_copy=64 t_view2=300";

struct Gpu;

impl Dialect for Gpu {
    fn prelude(&self) -> &str {
        ""
    }
}

/// A kernel that captures one scalar and `VIEWS`.
struct Case {
    kernel: Kernel,
    variant: Variant,
    geometry: Geometry,
    extents: [usize; 6],
}

impl Case {
    fn new(traversal: Traversal, has_tiling: bool) -> Self {
        let rank = usize::from(traversal.rank);
        let mut kernel = Kernel::default();
        kernel.captures = vec![Captured::Scalar(kernel.new_value(ScalarType::U16))];
        kernel.index = (0..rank).map(|_| kernel.new_value(ScalarType::I64)).collect();
        let parameter = |view: &ViewValues<'_>| ViewParameter {
            name: None,
            scalar: ScalarType::F64,
            size: 8,
            alignment: 8,
            rank: view.extents.len(),
            mode: Mode::Scatter,
            only_at_item: false,
            offset: !view.origins.is_empty(),
        };
        kernel.views = VIEWS.iter().map(parameter).collect();
        let facts = |view: &ViewValues<'_>| ViewFacts {
            unit_stride: None,
            covered: false,
            aliasing: Aliasing::None,
            scratch: None,
            private: view.copy.is_some(),
        };
        let views = VIEWS.iter().map(facts).collect();
        let variant = Variant { narrow: true, traversal, views, ..Variant::default() };
        let versions = Versions { are_alike: true, length: 0, order: traversal.order };
        let first = Geometry::new(&kernel, &variant, versions, &Gpu);
        let mut tiling = Tiling::flat(traversal);
        tiling.shape[rank - 1] = 32;
        tiling.items[rank - 1] = 2;
        let schedule = Schedule { tiling: has_tiling.then_some(tiling), ..first.schedule };
        let geometry = first.with(&variant, schedule);
        let extents = std::array::from_fn(|d| if d < rank { EXTENTS[d] } else { 1 });
        Self { kernel, variant, geometry, extents }
    }

    /// Every combination of a rank, a step and tiles that a launch can have.
    fn all() -> Vec<Self> {
        let mut cases = Vec::new();
        for rank in 1..=3u8 {
            let order = std::array::from_fn(|digit| rank.saturating_sub(digit as u8 + 1));
            let plain = Traversal { rank, order, ..Traversal::default() };
            cases.push(Self::new(plain, false));
            cases.push(Self::new(plain, true));
            cases.push(Self::new(Traversal { tiled: true, ..plain }, false));
            if rank == 1 {
                cases.push(Self::new(Traversal { stepped: true, ..plain }, false));
            }
        }
        cases
    }

    fn captures() -> Arguments {
        let mut arguments = Arguments::new();
        arguments.set_header(&HEADER);
        arguments.push_captures(&[SCALAR], VIEWS.into_iter());
        arguments
    }

    fn packed(&self) -> Vec<u8> {
        let mut arguments = Self::captures();
        let range = RangeValues {
            count: 1,
            firsts: &FIRSTS,
            extents: &self.extents,
            step: STEP,
            radices: &POLICY_RADICES,
        };
        arguments.push_items(range, &self.geometry, true);
        arguments.words().iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    fn printed(&self, known: &Known) -> Vec<Declared> {
        let mut printer = Printer::new(&self.kernel, &self.variant, &self.geometry, known);
        printer.structures(true);
        lay_out(&printer.finish())
    }

    /// The value that each field must have, by its name.
    fn expected(&self) -> BTreeMap<String, u64> {
        let pairs = FIXED_FIELDS.split(' ').map(|pair| pair.split_once('=').unwrap());
        let fixed = pairs.map(|(name, value)| (name.into(), value.parse::<i64>().unwrap() as u64));
        let mut fields: BTreeMap<String, u64> = fixed.collect();
        let traversal = self.geometry.traversal;
        let dimensions = 0..usize::from(traversal.rank);
        fields.extend(dimensions.clone().map(|d| (format!("first{d}"), FIRSTS[d])));
        fields.extend(traversal.stepped.then(|| ("step".into(), STEP)));
        if traversal.stepped || traversal.is_simple() {
            return fields;
        }
        fields.extend(dimensions.map(|d| (format!("extent{d}"), EXTENTS[d] as u64)));
        let tiles = self.geometry.tiling().map(|tiling| tiling.cover(&FIRSTS, &self.extents, true));
        for (digit, d) in traversal.digits().enumerate() {
            let untiled = if traversal.tiled { POLICY_RADICES[digit] } else { EXTENTS[d] };
            let radix = tiles.map_or(untiled, |tiles| tiles.radices[digit]);
            fields.insert(format!("radix{digit}"), radix as u64);
            fields.insert(format!("reciprocal{digit}"), reciprocal(radix));
        }
        if let Some(tiles) = tiles {
            fields.insert("lead".into(), tiles.lead as u64);
            fields.insert("spacing".into(), tiles.spacing as u64);
        }
        fields
    }

    /// Every number of the launch that a kernel can be specialised for.
    fn known(&self) -> Known {
        let mut known = Known::new();
        for d in 0..self.kernel.index.len() {
            let first = i128::from(FIRSTS[d]);
            known.insert(Number::Input(Input::First(d)), first);
            known.insert(Number::Input(Input::Last(d)), first + EXTENTS[d] as i128 - 1);
        }
        for (id, view) in (0..).map(ViewId).zip(VIEWS) {
            for d in 0..view.extents.len() {
                known.insert(Number::Input(Input::Extent(id, d)), view.extents[d] as i128);
                known.insert(Number::Stride(id, d), view.strides[d] as i128);
            }
            for (d, origin) in view.origins.iter().enumerate() {
                known.insert(Number::Input(Input::Origin(id, d)), *origin as i128);
            }
        }
        known
    }
}

/// One printed field, at the place where a C++ compiler puts it.
struct Declared {
    name: String,
    bytes: std::ops::Range<usize>,
    /// The value that a specialised kernel uses instead of reading the field.
    constant: Option<u64>,
}

impl Declared {
    fn read(&self, packed: &[u8]) -> u64 {
        packed[self.bytes.clone()].iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte))
    }
}

/// Returns the fields of `Header` and then of `Arguments`, in a narrow kernel.
fn lay_out(source: &str) -> Vec<Declared> {
    let members = |head: &'static str| {
        let lines = source.lines().skip_while(move |line| *line != head).skip(1);
        lines.take_while(|line| *line != "};").map(str::trim)
    };
    let mut end = 0usize;
    let declare = |line: &str| {
        let (field, rest) = line.split_once(';').unwrap();
        let (ty, name) = field.rsplit_once(' ').unwrap();
        let unaligned = ty.strip_prefix("alignas(8) ");
        let size = match unaligned.unwrap_or(ty) {
            "u16" => 2,
            "u32" | "Offset" => 4,
            "u64" | "i64" => 8,
            pointer if pointer.ends_with('*') => 8,
            other => panic!("the test does not know the size of {other}"),
        };
        let start = end.next_multiple_of(if unaligned.is_some() { 8 } else { size });
        end = start + size;
        let literal = rest.strip_suffix("ull;").and_then(|rest| rest.rsplit_once(')'));
        Declared {
            name: name.trim_start_matches("unused_").to_owned(),
            bytes: start..end,
            constant: literal.map(|(_, digits)| digits.parse().unwrap()),
        }
    };
    members("struct Header {").chain(members("struct Arguments : Header {")).map(declare).collect()
}

#[test]
fn each_printed_field_reads_the_value_that_was_packed_for_it() {
    for case in Case::all() {
        let packed = case.packed();
        for known in [Known::new(), case.known()] {
            let fields = case.printed(&known);
            assert_eq!(fields.last().unwrap().bytes.end.next_multiple_of(8), packed.len());
            let read = fields.iter().map(|field| (field.name.clone(), field.read(&packed)));
            assert_eq!(BTreeMap::from_iter(read), case.expected(), "{:?}", case.geometry);
        }
    }
}

#[test]
fn the_constants_of_a_specialised_kernel_equal_the_packed_values() {
    for case in Case::all() {
        let packed = case.packed();
        for field in case.printed(&case.known()) {
            let has_stem = |stems: &[&str]| stems.iter().any(|stem| field.name.contains(stem));
            let is_constant = has_stem(&["extent", "stride", "origin", "first", "lead", "spacing"])
                || has_stem(&["radix", "reciprocal"]) && !case.variant.traversal.tiled;
            assert_eq!(field.constant, is_constant.then(|| field.read(&packed)), "{}", field.name);
        }
    }
}

#[test]
fn the_size_bounds_cover_what_is_packed() {
    for case in Case::all() {
        let traversal = case.variant.traversal;
        let first = Case::captures().bytes_with_first_schedule(traversal);
        let any = Case::captures().bytes_with_any_schedule(traversal);
        let packed = case.packed().len();
        match (traversal.rank, case.geometry.tiling()) {
            (1, None) => assert!(packed == first && first <= any, "{traversal:?}"),
            (1, Some(_)) => assert_eq!(packed, any),
            (_, None) => assert!(packed < first && first == any, "{traversal:?}"),
            (_, Some(_)) => assert_eq!([first, any], [packed; 2]),
        }
    }
}

#[test]
fn reciprocals_divide_exactly() {
    for radix in (1..300).chain([510, 65_535, 65_537, (1 << 30) + 1, (1 << 31) - 1]) {
        let reciprocal = reciprocal(radix as usize);
        let highest = (1u64 << 31) - 1;
        let last_multiple = highest / radix * radix;
        for number in [0, radix - 1, radix, last_multiple - 1, last_multiple, highest] {
            assert_eq!(
                (number * (reciprocal & 0xffff_ffff)) >> (reciprocal >> 32),
                number / radix,
                "{number} / {radix}"
            );
        }
    }
}
