//! From a kernel's source to its function on the device: from a pack, else from the cache, else
//! from the compiler.

use std::fs;
use std::path::PathBuf;

use granum_codegen::ENTRY_POINT;
use granum_ir::Kernel;
use granum_passes::to_text;

use crate::faults::Outcomes;
use crate::store::{Image, Key, Store, path_variable};
use crate::{Driver, RuntimeError};

pub(crate) struct Loader {
    pub(crate) store: Store,
    dump: Option<PathBuf>,
}

/// A translation unit with its names, and what the numbers that it reports mean.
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

    /// Names the text that was printed of a kernel, and dumps both if the user has asked for that.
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

    /// Writes a file about a kernel, if the user has asked for those.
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

    /// Loads the first program of a kernel. A stored image that the driver refuses is compiled again.
    pub(crate) fn load<D: Driver>(
        &self,
        driver: &D,
        label: &str,
        source: &Source,
    ) -> Result<D::Function, RuntimeError> {
        let store = &self.store;
        let key = &source.key;
        let load = |image: Image| -> Result<_, RuntimeError> {
            // SAFETY: the driver has compiled the image for this target, now or when it was stored.
            let function = unsafe { driver.load(&image.bytes, &source.entry_point) }?;
            store.save_image(&image);
            store.save_label(label);
            Ok(function)
        };
        let refusal = match store.packed_image(key).map(load) {
            Some(Ok(function)) => return Ok(function),
            packed => packed.and_then(Result::err),
        };
        let compile = || Some(driver.compile(&source.text));
        let compiled = match store.cached_image(key).map(load) {
            Some(Ok(function)) => return Ok(function),
            Some(Err(_)) => store.compile(key, compile),
            None => store.compile_once(key, compile),
        };
        let compiled = compiled.expect("the driver's compiler always answers");
        load(compiled.map_err(|failure| match refusal {
            Some(refusal) => RuntimeError::new(format_args!(
                "the driver refuses the pack's code for kernel {label:?} ({refusal}), and it \
                 cannot be compiled: {failure}"
            )),
            None => store.not_packed(label, failure),
        })?)
    }
}

/// The start of a label, spelled so that it is a name in C and that of a file.
fn identifier(label: &str) -> String {
    let harmless = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let first = if label.starts_with(|letter: char| letter.is_ascii_digit()) { "_" } else { "" };
    first.chars().chain(label.chars().take(64).map(harmless)).collect()
}
