//! From a kernel's source to its function on the device: from disk, else from the compiler.

use std::path::PathBuf;
use std::{env, fs};

use granum_codegen::ENTRY_POINT;
use granum_ir::Kernel;
use granum_passes::to_text;

use crate::disk::{DiskCache, Key};
use crate::{Driver, RuntimeError};

pub(crate) struct Loader {
    compiler: String,
    pub(crate) disk: Option<DiskCache>,
    dump: Option<PathBuf>,
}

/// A translation unit with its names.
pub(crate) struct Source {
    text: String,
    entry_point: String,
    pub(crate) key: Key,
}

impl Loader {
    pub(crate) fn new(compiler: String) -> Self {
        let folder =
            |variable| env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from);
        let disk = folder("GRANUM_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("granum")));
        Self { compiler, disk: disk.map(DiskCache::new), dump: folder("GRANUM_DUMP_KERNELS") }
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
        let key = Key::new(&self.compiler, &text);
        if let Some(folder) = &self.dump {
            let path = folder.join(format!("{}-{:.12}.cpp", identifier(label), key.name()));
            let written = fs::create_dir_all(folder)
                .and_then(|()| fs::write(&path, &text))
                .and_then(|()| fs::write(path.with_extension("ir"), to_text(kernel)));
            written.map_err(|error| {
                RuntimeError::new(format_args!(
                    "cannot write {path:?} for GRANUM_DUMP_KERNELS: {error}"
                ))
            })?;
        }
        Ok(Source { text, entry_point, key })
    }

    /// The function, if the disk has it.
    pub(crate) fn stored<D: Driver>(&self, driver: &D, source: &Source) -> Option<D::Function> {
        let image = self.disk.as_ref()?.read(&source.key)?;
        // SAFETY: the entry is whole, and was stored under this compiler's identity.
        unsafe { driver.load(&image, &source.entry_point) }.ok()
    }

    pub(crate) fn load<D: Driver>(
        &self,
        driver: &D,
        source: &Source,
    ) -> Result<D::Function, RuntimeError> {
        if let Some(function) = self.stored(driver, source) {
            return Ok(function);
        }
        let image = driver.compile(&source.text)?;
        self.disk.iter().for_each(|disk| disk.write(&source.key, &image));
        // SAFETY: the driver has just compiled it.
        unsafe { driver.load(&image, &source.entry_point) }
    }
}

/// The start of a label, spelled so that it is a name in C and that of a file.
fn identifier(label: &str) -> String {
    let harmless = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    let first = if label.starts_with(|letter: char| letter.is_ascii_digit()) { "_" } else { "" };
    first.chars().chain(label.chars().take(64).map(harmless)).collect()
}
