//! Prints the addresses of Views and variables, and the loads, stores and atomics on them.

use granum_ir::{
    Aliasing, AtomicOperator, Contents, Element, Indices, Mode, Scalar, ScalarType, Slot, ValueId,
    Variable, ViewId,
};

use crate::expression::{type_name, unsigned};
use crate::printer::Printer;

impl Printer<'_> {
    pub(crate) fn pointer_type(&self, view: ViewId) -> String {
        let view = &self.kernel.views[view.0];
        let element = if view.size == view.scalar.size() {
            type_name(view.scalar).to_owned()
        } else {
            format!("Bytes<{}, {}>", view.size.max(1), view.alignment)
        };
        format!("{}{element}*", if view.mode == Mode::Read { "const " } else { "" })
    }

    /// Returns the expression for a View's data pointer. For scratch memory and for a private copy,
    /// it points to this group's memory.
    pub(crate) fn pointer(&self, view: ViewId) -> String {
        let name = self.view(view);
        let ty = self.pointer_type(view);
        let facts = self.variant.views[view.0];
        match facts.scratch {
            Some(0) => match self.shape(view) {
                Some((offset, _)) => format!("({ty})(group.memory->bytes + {offset})"),
                None => format!("({ty})(group.memory->bytes + arguments.{name})"),
            },
            Some(_) => format!("({ty})(granum_scratch(arguments, group) + arguments.{name})"),
            None if facts.private => format!("({ty})(group.memory->bytes + arguments.{name}_copy)"),
            None => format!("arguments.{name}"),
        }
    }

    /// Prints the code that adds a group's private copy of a scatter View to the View, if it has
    /// such a copy.
    pub(crate) fn flush(&mut self, view: ViewId) {
        let parameter = &self.kernel.views[view.0];
        if self.variant.views[view.0].private {
            let extents: String =
                (0..parameter.rank).map(|d| format!(" * {}", self.extent(view, d))).collect();
            let ty = carrier(parameter.scalar);
            let scalars = parameter.size / parameter.scalar.size();
            self.line(format!(
                "granum_flush(({ty}*)arguments.{}, ({ty}*){}, {scalars}{extents});",
                self.view(view),
                self.pointer(view)
            ));
        }
    }

    /// Whether an element that an item accesses through this View can be written only by the same
    /// item through the same View. The pointer can then be `__restrict__`.
    pub(crate) fn is_exclusive(&self, view: ViewId) -> bool {
        !self.is_racing(view) && self.variant.views[view.0].aliasing == Aliasing::None
    }

    /// Whether other items may write this View's elements concurrently.
    pub(crate) fn is_racing(&self, view: ViewId) -> bool {
        !matches!(self.kernel.views[view.0].mode, Mode::Read | Mode::Own)
            || self.variant.views[view.0].aliasing == Aliasing::Racing
    }

    /// Whether the View is stored in the memory that a group shares.
    fn is_local(&self, view: ViewId) -> bool {
        self.variant.views[view.0].private || self.variant.views[view.0].scratch == Some(0)
    }

    pub(crate) fn extent(&self, view: ViewId, dimension: usize) -> String {
        match self.shape(view) {
            Some((_, extents)) => format!("{}u", extents[dimension]),
            None => format!("arguments.{}_extent{dimension}", self.view(view)),
        }
    }

    fn stride(&self, view: ViewId, dimension: usize) -> String {
        match self.shape(view) {
            Some((_, extents)) => {
                format!("{}u", extents[dimension + 1..].iter().product::<usize>())
            }
            None => format!("arguments.{}_stride{dimension}", self.view(view)),
        }
    }

    /// The offset and the extents of a scratch View of level 0, if they are compiled in.
    fn shape(&self, view: ViewId) -> Option<&(usize, Vec<usize>)> {
        self.variant.shapes.get(view.0)?.as_ref()
    }

    /// Returns the expression for the first index of a dimension, or `None` if that is always zero.
    pub(crate) fn origin(&self, view: ViewId, dimension: usize) -> Option<String> {
        self.kernel.views[view.0]
            .offset
            .then(|| format!("arguments.{}_origin{dimension}", self.view(view)))
    }

    /// Returns the expression for the number of valid indices.
    pub(crate) fn count(&self, indices: Indices) -> String {
        match indices {
            Indices::View(view, dimension) => self.extent(view, dimension),
            Indices::Below(length) => self.value(length),
        }
    }

    /// Returns the bounds check of `index`. The comparison is unsigned, so an index below the first
    /// wraps around to a value above every extent, in 32 bits as in 64.
    pub(crate) fn within(&self, index: ValueId, indices: Indices) -> String {
        let ty = self.kernel.type_of(index);
        let index = self.value(index);
        let count = self.count(indices);
        let (origin, is_short) = match indices {
            Indices::View(view, dimension) => (self.origin(view, dimension), self.variant.narrow),
            Indices::Below(length) => {
                let constant = self.definitions.integer(length);
                (None, constant.map_or(self.variant.narrow, |length| i32::try_from(length).is_ok()))
            }
        };
        match origin {
            Some(origin) if ty == ScalarType::U64 => {
                format!("(i64){index} >= 0 && {index} - {origin} < {count}")
            }
            Some(origin) => format!("(u64){index} - {origin} < {count}"),
            None if is_short && ty.size() <= 4 => format!("(u32){index} < (u32){count}"),
            None => format!("(u64){index} < {count}"),
        }
    }

    /// The type in which a constant table is stored. C++ has no literal for an infinity or a NaN,
    /// so a table of floats that contains one is stored as the floats' bits.
    pub(crate) fn table_type(&self, table: &Variable) -> ScalarType {
        let Contents::Table(words) = &table.contents else { return table.ty };
        match table.ty {
            ScalarType::F32 if words.iter().any(|word| !f32::from_word(*word).is_finite()) => {
                ScalarType::U32
            }
            ScalarType::F64 if words.iter().any(|word| !f64::from_word(*word).is_finite()) => {
                ScalarType::U64
            }
            other => other,
        }
    }

    /// Returns the expression that reads one scalar of a variable.
    pub(crate) fn content(&self, slot: Slot) -> String {
        let variable = &self.kernel.variables[slot.variable.0];
        match self.table_type(variable) {
            stored if stored == variable.ty => self.slot(slot),
            stored => format!(
                "granum_from_bits<{}, {}>({})",
                type_name(variable.ty),
                type_name(stored),
                self.slot(slot)
            ),
        }
    }

    pub(crate) fn slot(&self, Slot { variable, position, dynamic }: Slot) -> String {
        let name = self.variable(variable);
        let index = match dynamic {
            Some(dynamic) if position == 0 => self.value(dynamic),
            Some(dynamic) => format!("{position} + {}", self.value(dynamic)),
            None => position.to_string(),
        };
        match self.kernel.variables[variable.0] {
            Variable { contents: Contents::Captured, .. } => {
                format!("arguments.{name}[{index}].value")
            }
            Variable { contents: Contents::Zeros, length: 1, .. } => name,
            _ => format!("{name}[{index}]"),
        }
    }

    /// Returns the expression for the address of a scalar of type `ty` within an element of a View.
    pub(crate) fn address(&self, element: &Element, ty: ScalarType) -> String {
        let view = self.view(element.view);
        let parameter = &self.kernel.views[element.view.0];
        let unit = self.variant.views[element.view.0].unit_stride.map(usize::from);
        let terms = element.indices.iter().enumerate().map(|(dimension, index)| {
            let position = match self.origin(element.view, dimension) {
                Some(origin) => {
                    format!("(Position)((Offset){} - (Offset){origin})", self.value(*index))
                }
                // Here the offset is a single computed 64-bit index, and narrowing it to 32 bits
                // would only add work.
                None if parameter.rank == 1
                    && unit.is_some()
                    && self.kernel.type_of(*index).size() == 8
                    && !self.kernel.index.contains(index) =>
                {
                    self.value(*index)
                }
                None => format!("(Position){}", self.value(*index)),
            };
            if unit == Some(dimension) {
                position
            } else {
                format!("{position} * (Position){}", self.stride(element.view, dimension))
            }
        });
        let address = format!(
            "&{view}[{}]",
            terms.reduce(|sum, term| sum + " + " + &term).unwrap_or("0".to_owned())
        );
        if parameter.size == parameter.scalar.size() {
            return address;
        }
        let dynamic =
            element.dynamic.map_or(String::new(), |dynamic| format!(" + {}", self.value(dynamic)));
        format!("({}*)((u8*){address} + {}{dynamic})", type_name(ty), element.offset)
    }

    /// Returns a non-volatile load of scratch memory, which the compiler may merge with other
    /// loads.
    ///
    /// This is allowed only if no address or branch depends on the value, so that a data race can
    /// change nothing but data. Otherwise this returns `None` and the load is volatile, so that the
    /// value that was checked is also the value that is used.
    pub(crate) fn plain_load(&self, value: ValueId, element: &Element) -> Option<String> {
        let is_plain = self.variant.views[element.view.0].scratch == Some(0)
            && self.kernel.views[element.view.0].mode == Mode::Shared
            && !self.steering.contains(&value);
        let ty = self.kernel.type_of(value);
        is_plain.then(|| {
            format!("*(GRANUM_LOCAL_SPACE {}*){}", type_name(ty), self.address(element, ty))
        })
    }

    pub(crate) fn load(&self, element: &Element, ty: ScalarType) -> String {
        let view = element.view;
        let address = self.address(element, ty);
        if self.is_local(view) {
            format!("*(VolatileLocal<{}>*){address}", type_name(ty))
        } else if self.is_racing(view) {
            format!("granum_load_relaxed({address})")
        } else if self.is_exclusive(view) && self.kernel.views[view.0].mode == Mode::Read {
            let unit = self.variant.views[view.0].unit_stride;
            let walks =
                unit.is_some_and(|d| self.walking.contains(&element.indices[usize::from(d)]));
            format!("granum_load_{}({address})", if walks { "ahead" } else { "constant" })
        } else {
            dereferenced(&address)
        }
    }

    pub(crate) fn store(&self, element: &Element, value: ValueId) -> String {
        let address = self.address(element, self.kernel.type_of(value));
        let ty = self.type_of(value);
        let value = self.value(value);
        if self.is_local(element.view) {
            format!("*(VolatileLocal<{ty}>*){address} = {value};")
        } else if self.is_racing(element.view) {
            format!("granum_store_relaxed({address}, {value});")
        } else {
            format!("{} = {value};", dereferenced(&address))
        }
    }

    pub(crate) fn atomic(
        &self,
        operator: AtomicOperator,
        element: &Element,
        operands: &[ValueId],
        ty: ScalarType,
    ) -> String {
        let address = self.address(element, ty);
        let local = self.is_local(element.view);
        let value = self.value(operands[0]);
        let name = type_name(ty);
        let word = unsigned(ty);
        let carrier = carrier(ty);
        match operator {
            AtomicOperator::Accumulate if !local => {
                format!("(granum_add(({carrier}*){address}, ({carrier}){value}), ({name})0)")
            }
            AtomicOperator::Accumulate | AtomicOperator::Add => format!(
                "({name})granum_{}fetch_add(({carrier}*){address}, ({carrier}){value})",
                if local { "local_" } else { "" }
            ),
            AtomicOperator::CompareExchange => format!(
                "granum_replace<{local}, {word}>({address}, {value}, {})",
                self.value(operands[1])
            ),
            _ => {
                format!("granum_update<Update::{operator:?}, {local}, {word}>({address}, {value})")
            }
        }
    }
}

/// The type in which a device adds values of `ty` atomically. Integers are added as unsigned.
fn carrier(ty: ScalarType) -> &'static str {
    if ty.is_float() { type_name(ty) } else { unsigned(ty) }
}

fn dereferenced(address: &str) -> String {
    address.strip_prefix('&').map_or_else(|| format!("*{address}"), str::to_owned)
}
