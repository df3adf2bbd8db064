//! Prints a kernel's structures. `work.rs` in `space-device` packs the same arguments in the same order.
//!
//! A number that the code is built for keeps its word in `Arguments`, and its name is a constant.

use granum_ir::{Captured, ValueId, Variable, ViewId};
use granum_passes::{Input, Number};

use crate::Tiles;
use crate::arguments::reciprocal;
use crate::expression::type_name;
use crate::printer::Printer;

impl Printer<'_> {
    pub(crate) fn structures(&mut self, narrow: bool) {
        let kernel = self.kernel;
        self.line(format!("typedef {} Offset;", if narrow { "u32" } else { "u64" }));
        self.line("// The position of an element. It has a sign so that the compiler knows that it never wraps.");
        self.line(format!("typedef {} Position;\n", if narrow { "i32" } else { "u64" }));
        match &kernel.reduction {
            Some(reduction) => {
                self.record("alignas(8) Result", &kernel.item.results);
                self.record("Output", &reduction.finish.results);
            }
            None => self.line("typedef void Result;\n"),
        }
        self.nested("struct Arguments : Header {", "};\n", |this| {
            kernel.captures.iter().for_each(|captured| this.capture_field(*captured));
            this.views().for_each(|view| this.view_fields(view));
            this.item_fields();
        });
    }

    fn record(&mut self, name: &str, values: &[ValueId]) {
        self.line(format!("struct {name} {{{} }};\n", self.fields(values)));
    }

    fn field(&mut self, ty: &str, name: &str, word: Option<u64>) {
        self.line(match word {
            Some(word) => {
                format!("u64 unused_{name}; static constexpr {ty} {name} = ({ty}){word}ull;")
            }
            None => format!("alignas(8) {ty} {name};"),
        });
    }

    fn word(&self, number: Number) -> Option<u64> {
        self.known.get(&number).map(|number| *number as u64)
    }

    fn capture_field(&mut self, captured: Captured) {
        match captured {
            Captured::Scalar(scalar) => self.field(self.type_of(scalar), &self.value(scalar), None),
            Captured::Array(array) => {
                let Variable { ty, length, .. } = self.kernel.variables[array.0];
                let name = self.variable(array);
                self.line(format!("PaddedScalar<{}> {name}[{length}];", type_name(ty)));
            }
        }
    }

    fn view_fields(&mut self, view: ViewId) {
        let name = self.view(view);
        let parameter = &self.kernel.views[view.0];
        let facts = self.variant.views[view.0];
        let start =
            if facts.scratch.is_some() { "u64".to_owned() } else { self.pointer_type(view) };
        self.field(&start, &name, None);
        let mut each = |ty, field, number: &dyn Fn(usize) -> Number| {
            for d in 0..parameter.rank {
                self.field(ty, &format!("{name}_{field}{d}"), self.word(number(d)));
            }
        };
        each("Offset", "extent", &|d| Number::Input(Input::Extent(view, d)));
        each("Offset", "stride", &|d| Number::Stride(view, d));
        if parameter.offset {
            each("i64", "origin", &|d| Number::Input(Input::Origin(view, d)));
        }
        if facts.private {
            self.field("u64", &format!("{name}_copy"), None);
        }
    }

    /// What leads from a thread's number to its items.
    fn item_fields(&mut self) {
        let traversal = self.geometry.traversal;
        let rank = usize::from(traversal.rank);
        for d in 0..rank {
            self.field("u64", &format!("first{d}"), self.word(Number::Input(Input::First(d))));
        }
        if traversal.stepped {
            return self.field("u64", "step", None);
        } else if traversal.is_simple() {
            return;
        }
        let extents = self.known_box().map(|(_, extents)| extents);
        for d in 0..rank {
            self.field("Offset", &format!("extent{d}"), extents.map(|extents| extents[d] as u64));
        }
        let tiles = self.known_tiles();
        for (digit, d) in traversal.digits().enumerate() {
            let radix = match traversal.tiled {
                true => tiles.map(|tiles| tiles.radices[digit]),
                false => extents.map(|extents| extents[d]),
            };
            self.field("Offset", &format!("radix{digit}"), radix.map(|radix| radix as u64));
            self.field("u64", &format!("reciprocal{digit}"), radix.map(reciprocal));
        }
        if self.geometry.tiling().is_some() {
            self.field("Offset", "lead", tiles.map(|tiles| tiles.lead as u64));
            self.field("Offset", "spacing", tiles.map(|tiles| tiles.spacing as u64));
        }
    }

    /// The first indices and the extents of the launch, if the code is built for them all.
    pub(crate) fn known_box(&self) -> Option<([u64; 6], [usize; 6])> {
        let mut firsts = [0; 6];
        let mut extents = [1; 6];
        for d in 0..self.kernel.index.len() {
            let first = self.known.get(&Number::Input(Input::First(d)))?;
            let last = self.known.get(&Number::Input(Input::Last(d)))?;
            firsts[d] = *first as u64;
            extents[d] = (last - first + 1) as usize;
        }
        Some((firsts, extents))
    }

    /// The tiles of that launch.
    pub(crate) fn known_tiles(&self) -> Option<Tiles> {
        let (firsts, extents) = self.known_box()?;
        Some(self.geometry.tiling()?.cover(&firsts, &extents, self.variant.narrow))
    }
}
