//! Load and store vectorisation: finds the accesses that together cover an aligned 4, 8 or 16
//! bytes, and so can be printed as one wide access. This is an analysis for the printer, and does
//! not change the IR.
//!
//! 1. The accesses to each View are collected into runs. A run ends at any statement that may end
//!    the item, jump, loop or wait for the team.
//! 2. Each address is written as a [polynomial](super::polynomials), from which its alignment
//!    follows.
//! 3. Accesses that fill an aligned chunk are combined, widest chunks first, unless that would
//!    reorder two accesses that conflict.
//!
//! A wide load is made at the position of its first load, and a wide store at that of its last
//! store.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ptr;

use granum_ir::{
    Aliasing, Element, Expression, Function, Kernel, Mode, ScalarType, Statement, ValueId, Variant,
    ViewId,
};
use rustc_hash::FxHashMap;

use super::known::{Known, Number, WIDEST};
use super::polynomials::{Polynomial, Polynomials};
use crate::{Definitions, Input};

/// The wide accesses of a kernel.
#[derive(Debug, Default)]
pub struct WideAccesses<'a> {
    /// The parts, keyed by the address of their statement, since a store defines no value that
    /// could identify it.
    parts: FxHashMap<*const Statement, WidePart>,
    kernel: PhantomData<&'a Kernel>,
}

/// The role of one load or store in a wide access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WidePart {
    /// The values that the wide access defines or stores, in the order of their addresses.
    pub values: Vec<ValueId>,
    /// The position of this statement's value in `values`.
    pub lane: usize,
    /// Whether the wide access is made at this statement.
    pub is_made_here: bool,
}

impl<'a> WideAccesses<'a> {
    /// Finds the wide accesses of a kernel that is specialised for `known`. In the
    /// [coarsened](Kernel::coarsened) function, each component of the item's index must be a
    /// multiple of the corresponding entry of `multiples`.
    pub fn of(kernel: &'a Kernel, variant: &Variant, known: &Known, multiples: [usize; 6]) -> Self {
        let mut wide = Self::default();
        let mut search = |function: &Function, multiples: [usize; 6]| {
            let mut polynomials = Polynomials::default();
            for (index, multiple) in kernel.index.iter().zip(multiples) {
                polynomials.set(*index, Polynomial::multiple(multiple as i128, *index));
            }
            Search {
                kernel,
                variant,
                known,
                multiples,
                definitions: Definitions::of(function),
                polynomials,
                parts: &mut wide.parts,
            }
            .block(&function.body)
        };
        match &kernel.coarsened {
            Some(coarsened) => search(coarsened, multiples),
            None => [&kernel.item].into_iter().chain(&kernel.emit).for_each(|f| search(f, [1; 6])),
        }
        wide
    }

    /// Returns the role of a statement in a wide access, if it has one. `statement` must refer into
    /// the kernel itself, not into a copy.
    pub fn part(&self, statement: &Statement) -> Option<&WidePart> {
        self.parts.get(&ptr::from_ref(statement))
    }
}

struct Search<'a> {
    kernel: &'a Kernel,
    variant: &'a Variant,
    known: &'a Known,
    multiples: [usize; 6],
    definitions: Definitions,
    polynomials: Polynomials,
    parts: &'a mut FxHashMap<*const Statement, WidePart>,
}

struct Access<'a> {
    statement: &'a Statement,
    /// The value that the access loads or stores.
    value: ValueId,
    ty: ScalarType,
    is_store: bool,
    /// The variable part of the address and its constant offset in bytes, or `None` if a stride, an
    /// origin or the View's alignment is unknown.
    address: Option<(Polynomial, i128)>,
}

/// The accesses to each View since the last statement that they cannot be moved across.
type Run<'a> = BTreeMap<ViewId, Vec<Access<'a>>>;

impl Search<'_> {
    fn block(&mut self, block: &[Statement]) {
        let mut run = Run::new();
        for statement in block {
            self.note(statement);
            if let Some(element) = statement.element() {
                run.entry(element.view).or_default().extend(self.access(statement, element));
                continue;
            }
            let mut ends_all = false;
            statement.visit(&mut |inner| {
                ends_all |= inner.can_fault() || inner.target().is_some() || inner.is_loop();
                ends_all |= inner.is_collective();
                let accesses = inner.element().and_then(|element| run.remove(&element.view));
                accesses.iter().for_each(|accesses| self.combine(accesses));
            });
            if ends_all {
                std::mem::take(&mut run).values().for_each(|accesses| self.combine(accesses));
            }
            statement.blocks().for_each(|inner| self.block(inner));
        }
        run.values().for_each(|accesses| self.combine(accesses));
    }

    /// Records the polynomial of the value that a statement defines. A value that is known to be a
    /// multiple of `n` is recorded as `n` times an unknown.
    fn note(&mut self, statement: &Statement) {
        match *statement {
            Statement::Define(value, Expression::Cast(source)) => {
                let component = self.kernel.index.iter().position(|index| *index == source);
                if let Some(multiple) = component.map(|component| self.multiples[component])
                    && self.kernel.type_of(value) == ScalarType::I32
                {
                    self.polynomials.set(value, Polynomial::multiple(multiple as i128, value));
                }
            }
            Statement::Define(value, ref expression) => self.polynomials.define(value, expression),
            Statement::For(head, _) => {
                if let Some(step) = self.definitions.integer(head.step) {
                    let start = self.polynomials.get(head.start);
                    self.polynomials
                        .set(head.counter, start.plus(step, &Polynomial::of(head.counter)));
                }
            }
            _ => {}
        }
    }

    /// Describes an access. Returns `None` if other items or Views may write the same memory, since
    /// the View's accesses must then stay as they are.
    fn access<'s>(&self, statement: &'s Statement, element: &Element) -> Option<Access<'s>> {
        let is_exclusive = matches!(self.kernel.views[element.view.0].mode, Mode::Read | Mode::Own)
            && self.variant.views[element.view.0].aliasing == Aliasing::None;
        let (value, is_store) = match *statement {
            Statement::Store(_, value) if is_exclusive => (value, true),
            Statement::Define(value, _) if is_exclusive => (value, false),
            _ => return None,
        };
        let ty = self.kernel.type_of(value);
        Some(Access { statement, value, ty, is_store, address: self.address(element) })
    }

    fn address(&self, element: &Element) -> Option<(Polynomial, i128)> {
        let view = element.view;
        let parameter = &self.kernel.views[view.0];
        let known = |number| self.known.get(&number).copied();
        let start = known(Number::Misalignment(view))? + element.offset as i128;
        let mut address = Polynomial::constant(start);
        if let Some(dynamic) = element.dynamic {
            address = address.plus(1, &self.polynomials.get(dynamic));
        }
        for (dimension, index) in element.indices.iter().enumerate() {
            let is_unit = self.variant.views[view.0].unit_stride == Some(dimension as u8);
            let stride = if is_unit { 1 } else { known(Number::Stride(view, dimension))? };
            let origin = match parameter.offset {
                true => known(Number::Input(Input::Origin(view, dimension)))?,
                false => 0,
            };
            let position = self.polynomials.get(*index).plus(-1, &Polynomial::constant(origin));
            let bytes = u32::try_from(stride * parameter.size as i128).ok()?;
            address = address.plus(bytes.into(), &position);
        }
        let bytes = address.take_constant();
        Some((address, bytes))
    }

    /// Combines a run of accesses to one View into the widest accesses that they fill completely.
    fn combine(&mut self, accesses: &[Access<'_>]) {
        let mut places: Vec<_> = (0..accesses.len()).collect();
        for width in [WIDEST, WIDEST / 2, WIDEST / 4].map(|width| width as i128) {
            let mut chunks: FxHashMap<_, Vec<Option<usize>>> = FxHashMap::default();
            for (position, access) in accesses.iter().enumerate() {
                let Some((varying, bytes)) = &access.address else { continue };
                let size = access.ty.size() as i128;
                if size >= width
                    || bytes % size != 0
                    || varying.0.values().any(|coefficient| coefficient % width != 0)
                    || self.parts.contains_key(&ptr::from_ref(access.statement))
                {
                    continue;
                }
                let chunk = (access.is_store, access.ty, varying, bytes.div_euclid(width));
                let lanes = chunks.entry(chunk).or_insert(vec![None; (width / size) as usize]);
                lanes[(bytes.rem_euclid(width) / size) as usize] = Some(position);
                if let Some(members) = lanes.iter().copied().collect::<Option<Vec<_>>>() {
                    lanes.fill(None);
                    self.add(accesses, &members, &mut places);
                }
            }
        }
    }

    /// Combines the `members` of a run into one access, unless a member would have to move past an
    /// access that it conflicts with. `places` has the position at which each access of the run is
    /// made.
    fn add(&mut self, accesses: &[Access<'_>], members: &[usize], places: &mut [usize]) {
        let positions = members.iter().copied();
        let place = if accesses[members[0]].is_store { positions.max() } else { positions.min() };
        let place = place.expect("it has lanes");
        let is_blocked = members.iter().any(|&member| {
            let is_passed = |other: &usize| (*other < member) != (places[*other] < place);
            let mut passed = (0..accesses.len()).filter(|other| *other != member).filter(is_passed);
            passed.any(|other| conflict(&accesses[member], &accesses[other]))
        });
        if is_blocked {
            return;
        }
        let values: Vec<_> = members.iter().map(|member| accesses[*member].value).collect();
        for (lane, &member) in members.iter().enumerate() {
            places[member] = place;
            let part = WidePart { values: values.clone(), lane, is_made_here: member == place };
            self.parts.insert(accesses[member].statement, part);
        }
    }
}

/// Whether the order of two accesses to one View may matter.
fn conflict(one: &Access<'_>, other: &Access<'_>) -> bool {
    let are_apart = match (&one.address, &other.address) {
        (Some((varying, start)), Some((other_varying, other_start))) => {
            let ends_first = |start, ty: ScalarType, next| start + ty.size() as i128 <= next;
            varying == other_varying
                && (ends_first(*start, one.ty, *other_start)
                    || ends_first(*other_start, other.ty, *start))
        }
        _ => false,
    };
    (one.is_store || other.is_store) && !are_apart
}
