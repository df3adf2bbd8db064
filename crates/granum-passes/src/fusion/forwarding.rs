//! Store-to-load forwarding and redundant load elimination: a load of an element that the item has
//! already stored or loaded reuses that value.
//!
//! One forward walk keeps a map from elements to the values that they hold. A store removes the
//! entries that it may overwrite and adds its own. The pass applies only to Views whose elements
//! cannot be changed by another item or through another View.

use granum_ir::{
    Aliasing, Element, Expression, Function, Kernel, Mode, Statement, ValueId, Variant, ViewId,
};
use rustc_hash::FxHashMap;

/// The scalars of View elements whose contents are known, each with the value that it holds.
type Known = FxHashMap<Element, ValueId>;

pub(super) fn apply(kernel: &Kernel, function: &mut Function, variant: &Variant) {
    Forwarding { kernel, variant }.block(&mut function.body, Known::default());
}

/// Whether the elements of `view` that an item sees can be changed only by that item, and only
/// through this View.
pub(super) fn is_exclusive(kernel: &Kernel, variant: &Variant, view: ViewId) -> bool {
    matches!(kernel.views[view.0].mode, Mode::Read | Mode::Own)
        && variant.views[view.0].aliasing == Aliasing::None
}

struct Forwarding<'a> {
    kernel: &'a Kernel,
    variant: &'a Variant,
}

impl Forwarding<'_> {
    fn block(&self, block: &mut [Statement], mut known: Known) {
        for statement in block {
            match statement {
                Statement::Define(value, expression) => self.define(*value, expression, &mut known),
                Statement::Store(element, value) => {
                    self.forget(element, *value, &mut known);
                    self.learn(element, *value, &mut known);
                }
                // A later iteration of a loop sees the stores of an earlier iteration.
                repeated if repeated.is_loop() => {
                    self.forget_stored(repeated, &mut known);
                    repeated.blocks_mut().for_each(|inner| self.block(inner, known.clone()));
                }
                other => {
                    other.blocks_mut().for_each(|inner| self.block(inner, known.clone()));
                    self.forget_stored(other, &mut known);
                }
            }
        }
    }

    fn define(&self, value: ValueId, expression: &mut Expression, known: &mut Known) {
        let Expression::Load(element) = expression else { return };
        match known.get(element) {
            // Value numbering removes a cast to the same type.
            Some(held) if self.kernel.type_of(*held) == self.kernel.type_of(value) => {
                *expression = Expression::Cast(*held)
            }
            _ => self.learn(element, value, known),
        }
    }

    fn learn(&self, element: &Element, value: ValueId, known: &mut Known) {
        if is_exclusive(self.kernel, self.variant, element.view) {
            known.insert(element.clone(), value);
        }
    }

    /// Forgets the entries that a store may overwrite. Any two indices may be equal at run time, so
    /// in the same View only the entries for other fields of the element type are kept.
    fn forget(&self, stored: &Element, value: ValueId, known: &mut Known) {
        let end = |element: &Element, value| element.offset + self.kernel.type_of(value).size();
        known.retain(|element, held| {
            let are_fixed = element.dynamic.is_none() && stored.dynamic.is_none();
            let are_apart =
                end(element, *held) <= stored.offset || end(stored, value) <= element.offset;
            element.view != stored.view || are_fixed && are_apart
        });
    }

    fn forget_stored(&self, statement: &Statement, known: &mut Known) {
        statement.visit(&mut |inner| {
            if let Statement::Store(element, value) = inner {
                self.forget(element, *value, known);
            }
        });
    }
}
