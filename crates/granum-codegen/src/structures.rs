//! Prints a kernel's structures: its results, and its arguments in the layout that `layout` defines.
//!
//! If a kernel is specialised for the value of a field, the field's name becomes a compile-time
//! constant and an unused word takes its place, so the host packs the same bytes either way.

use granum_ir::{Captured, ValueId, Variable, ViewId};
use granum_passes::{Input, Number};

use crate::Tiles;
use crate::expression::type_name;
use crate::layout::{
    Constant, Header, ItemLayout, ItemValues, Name, RangeValues, Type, ViewLayout, Visitor,
};
use crate::printer::Printer;

impl Printer<'_> {
    /// Prints the structures, and the reporting functions that depend on `Header`. If `narrow` is
    /// set, offsets have 32 bits.
    pub(crate) fn structures(&mut self, narrow: bool) {
        let kernel = self.kernel;
        self.nested("struct Header {", "};\n", |this| {
            Header::FIELDS.iter().for_each(|(ty, name)| this.line(format!("{ty} {name};")));
        });
        self.line(include_str!("source/reporting.hpp"));
        self.line(format!("typedef {} Offset;", if narrow { "u32" } else { "u64" }));
        self.line("// The position of an element. The 32-bit type is signed, so that the compiler may assume that it never wraps.");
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

    /// Declares one word of the arguments, or a constant and an unused word if its value is known.
    fn field(&mut self, ty: &str, name: &str, constant: Option<u64>) {
        self.line(match constant {
            Some(word) => {
                format!("u64 unused_{name}; static constexpr {ty} {name} = ({ty}){word}ull;")
            }
            None => format!("alignas(8) {ty} {name};"),
        });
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
        let parameter = &self.kernel.views[view.0];
        let layout = ViewLayout {
            rank: parameter.rank,
            has_origins: parameter.offset,
            has_copy: self.variant.views[view.0].private,
        };
        layout.visit(view, &mut Declarer { printer: self, view: Some(view), values: None });
    }

    /// Declares the fields from which a thread computes the indices of its items.
    fn item_fields(&mut self) {
        let known = self.known_box();
        let values = known.as_ref().map(|(firsts, extents)| {
            // No constant depends on the count, the step or the policy's radices.
            let range = RangeValues { firsts, extents, count: 0, step: 1, radices: &[1; 12] };
            ItemValues::new(range, self.geometry, self.variant.narrow)
        });
        ItemLayout::of(self.geometry).visit(&mut Declarer { printer: self, view: None, values });
    }

    /// Returns the first index and the extent of each dimension, if the kernel is specialised for
    /// the whole range.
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

    /// Returns the schedule's tiles, if it has a tiling and the kernel is specialised for the whole
    /// range.
    pub(crate) fn known_tiles(&self) -> Option<Tiles> {
        let (firsts, extents) = self.known_box()?;
        Some(self.geometry.tiling()?.cover(&firsts, &extents, self.variant.narrow))
    }
}

/// Prints the declaration of each field that it visits.
struct Declarer<'p, 'k, V> {
    printer: &'p mut Printer<'k>,
    /// The View that the fields belong to, if any.
    view: Option<ViewId>,
    /// The values that follow from the range, if the kernel is specialised for the whole range.
    values: Option<V>,
}

impl<V> Visitor<V> for Declarer<'_, '_, V> {
    fn field(&mut self, ty: Type, name: Name, constant: Constant, value: impl FnOnce(&V) -> u64) {
        let printer = &mut *self.printer;
        let is_in_device_memory = |view: &ViewId| printer.variant.views[view.0].scratch.is_none();
        let ty = match (ty, self.view.filter(is_in_device_memory)) {
            (Type::Start, Some(view)) => &printer.pointer_type(view),
            (Type::Start | Type::U64, _) => "u64",
            (Type::Offset, _) => "Offset",
            (Type::I64, _) => "i64",
        };
        let view = self.view.map(|view| printer.view(view)).unwrap_or_default();
        let name = match name {
            Name::Plain(name) => format!("{view}{name}"),
            Name::Numbered(stem, number) => format!("{view}{stem}{number}"),
        };
        let constant = match constant {
            Constant::Never => None,
            Constant::IfKnown(number) => printer.known.get(&number).map(|known| *known as u64),
            Constant::IfRangeIsKnown => self.values.as_ref().map(value),
        };
        printer.field(ty, &name, constant);
    }
}
