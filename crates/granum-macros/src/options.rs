//! Parses the options of `#[device(…)]`, and those that the derives take from `#[granum(…)]`.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::{Attribute, Ident, Path, Result, parse_quote};

pub(crate) struct Options {
    /// The path of the crate that the generated code refers to.
    pub(crate) krate: Path,
    /// Set by the internal option `__twins`, for an `impl` on a type from another crate, whose
    /// native methods already exist. The macro then emits only the twins (the tracing versions of
    /// the methods). Unless the `impl` is that of an operator, they go into a new trait of this
    /// name.
    pub(crate) twins: Option<Ident>,
    /// Set by the internal option `__inherent`, for a trait that lists inherent methods of the
    /// standard library. Method lookup finds their twins before those of any other trait.
    pub(crate) is_inherent: bool,
}

impl Options {
    pub(crate) fn of_attribute(arguments: TokenStream) -> Result<Self> {
        let mut options = Self::default();
        syn::meta::parser(|option| options.set(&option)).parse2(arguments)?;
        Ok(options)
    }

    pub(crate) fn of_derive(attributes: &[Attribute]) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("granum")) {
            attribute.parse_nested_meta(|option| options.set(&option))?;
        }
        Ok(options)
    }

    fn set(&mut self, option: &ParseNestedMeta<'_>) -> Result<()> {
        if option.path.is_ident("crate") {
            self.krate = option.value()?.parse()?;
        } else if option.path.is_ident("__twins") {
            self.twins = Some(option.value()?.parse()?);
        } else if option.path.is_ident("__inherent") {
            self.is_inherent = true;
        } else {
            return Err(option.error("the one option is `crate = path`"));
        }
        Ok(())
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { krate: parse_quote!(::granum), twins: None, is_inherent: false }
    }
}
