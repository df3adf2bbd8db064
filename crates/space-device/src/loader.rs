//! Turns a kernel's source into a function on the device. The image comes from a kernel pack if
//! possible, then from the disk cache, and otherwise from the compiler.

use std::fs;
use std::path::PathBuf;

use granum_codegen::ENTRY_POINT;
use granum_ir::Kernel;
use granum_passes::to_text;

use crate::environment::path_variable;
use crate::faults::Outcomes;
use crate::store::{Image, Key, Store};
use crate::{Driver, RuntimeError};

pub(crate) struct Loader {
    pub(crate) store: Store,
    /// The folder that `GRANUM_DUMP_KERNELS` names.
    dump: Option<PathBuf>,
}

/// A translation unit, with the name of its entry point, its key in the store, and the tables that
/// decode its faults and messages.
pub(crate) struct Source {
    pub(crate) text: String,
    pub(crate) entry_point: String,
    pub(crate) key: Key,
    pub(crate) outcomes: Option<Outcomes>,
}

impl Loader {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, dump: path_variable("GRANUM_DUMP_KERNELS") }
    }

    /// Makes a [`Source`] from the printed `text` of a kernel. If `GRANUM_DUMP_KERNELS` is set,
    /// this also writes the text and the IR to files.
    pub(crate) fn source<D: Driver>(
        &self,
        label: &str,
        kernel: &Kernel,
        mut text: String,
    ) -> Result<Source, RuntimeError> {
        let mut entry_point = ENTRY_POINT.to_owned();
        if D::NAMES_KERNELS {
            entry_point = format!("{}_kernel", identifier(label));
            text.insert_str(0, &format!("#define {ENTRY_POINT} {entry_point}\n"));
        }
        let key = self.store.key(&text);
        self.dump(label, &key, "cpp", || text.clone())?;
        self.dump(label, &key, "ir", || to_text(kernel))?;
        Ok(Source { text, entry_point, key, outcomes: Outcomes::of(kernel) })
    }

    /// Writes a file about a kernel, if `GRANUM_DUMP_KERNELS` is set.
    pub(crate) fn dump(
        &self,
        label: &str,
        key: &Key,
        extension: &str,
        text: impl FnOnce() -> String,
    ) -> Result<(), RuntimeError> {
        let Some(folder) = &self.dump else { return Ok(()) };
        let path = folder.join(format!("{}-{:.12}.{extension}", identifier(label), key.name()));
        fs::create_dir_all(folder).and_then(|()| fs::write(&path, text())).map_err(|error| {
            RuntimeError::new(format_args!(
                "cannot write {path:?} for GRANUM_DUMP_KERNELS: {error}"
            ))
        })
    }

    /// Loads the first program of a version. If the driver rejects a stored image, the source is
    /// compiled again.
    pub(crate) fn load<D: Driver>(
        &self,
        driver: &D,
        label: &str,
        source: &Source,
    ) -> Result<D::Function, RuntimeError> {
        let store = &self.store;
        let key = &source.key;
        let load = |image: Image| -> Result<_, RuntimeError> {
            // SAFETY: the image comes from `Driver::compile`, in this run or in one that stored it.
            // Its key includes the image target or the compiler's identity, and stored images are
            // checksummed.
            let function = unsafe { driver.load(&image.bytes, &source.entry_point) }?;
            store.save_image(&image);
            store.save_label(label);
            Ok(function)
        };
        let refusal = match store.packed_image(key).map(load) {
            Some(Ok(function)) => return Ok(function),
            packed => packed.and_then(Result::err),
        };
        let compile = || driver.compile(&source.text);
        let compiled = match store.cached_image(key).map(load) {
            Some(Ok(function)) => return Ok(function),
            Some(Err(_)) => store.compile(key, compile),
            None => store.compile_once(key, compile),
        };
        load(compiled.map_err(|failure| match refusal {
            Some(refusal) => RuntimeError::new(format_args!(
                "the driver refuses the pack's code for kernel {label:?} ({refusal}), and it \
                 cannot be compiled: {failure}"
            )),
            None => store.not_packed(label, failure),
        })?)
    }
}

/// Turns the start of a label into a string that is valid both as a C identifier and as a file
/// name.
fn identifier(label: &str) -> String {
    let harmless = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let first = if label.starts_with(|letter: char| letter.is_ascii_digit()) { "_" } else { "" };
    first.chars().chain(label.chars().take(64).map(harmless)).collect()
}
