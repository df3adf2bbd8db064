//! Where compiled kernels and the tuner's records outlive a run: in the cache, and in packs.
//!
//! An entry's key does not depend on the compiler, so a pack can be read where none is installed.
//! The cache adds the compiler's identity to the key, and for a record also the device's name.

mod disk;
mod key;
mod lock;
mod pack;

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use self::disk::DiskCache;
pub(crate) use self::key::Key;
use self::pack::Packs;
pub use self::pack::{compile_or_unpack, require_compiler};
use crate::{DeviceInfo, Driver, RuntimeError};

/// What the compiler has made of a source.
#[derive(Clone)]
pub(crate) struct Image {
    key: Key,
    pub(crate) bytes: Arc<[u8]>,
}

/// The entries of one device.
pub(crate) struct Store {
    /// What an image must have been compiled for to run on the device.
    target: String,
    /// The compiler's identity, or why there is no compiler.
    compiler: Result<String, RuntimeError>,
    /// The device's name.
    device: String,
    disk: Option<DiskCache>,
    packs: &'static Packs,
}

impl Store {
    /// It fails if a pack is refused, or if there is neither a pack nor a compiler.
    pub(crate) fn open<D: Driver>(driver: &D, info: &DeviceInfo) -> Result<Self, RuntimeError> {
        let packs = Packs::get()?;
        let compiler = driver.compiler_identity();
        require_compiler(|| compiler.clone())?;
        let target = driver.image_target().map_or_else(|| compiler.clone(), Ok)?;
        let folder = path_variable("GRANUM_CACHE_DIR")
            .or_else(|| Some(dirs::cache_dir()?.join("granum")))
            .filter(|_| compiler.is_ok());
        let disk = folder.map(DiskCache::new);
        Ok(Self { target, compiler, device: info.to_string(), disk, packs })
    }

    pub(crate) fn has_compiler(&self) -> bool {
        self.compiler.is_ok()
    }

    /// The key of a source's image.
    pub(crate) fn key(&self, source: &str) -> Key {
        Key::new(&self.target, source)
    }

    /// The image, if the pack has it, or else if the cache has it whole and from this compiler.
    pub(crate) fn image(&self, key: &Key) -> Option<Image> {
        self.packed_image(key).or_else(|| self.cached_image(key))
    }

    pub(crate) fn packed_image(&self, key: &Key) -> Option<Image> {
        Some(Image { key: key.clone(), bytes: self.packs.entry(key)? })
    }

    pub(crate) fn cached_image(&self, key: &Key) -> Option<Image> {
        let bytes = self.disk.as_ref()?.read(&self.in_cache(key, ""))?;
        Some(Image { key: key.clone(), bytes: bytes.into() })
    }

    /// Calls `compile` and caches its image, unless another thread or process is compiling the same
    /// source. Then it waits for that image. It gives `None` if `compile` does.
    pub(crate) fn compile_once(
        &self,
        key: &Key,
        compile: impl FnOnce() -> Option<Result<Vec<u8>, RuntimeError>>,
    ) -> Option<Result<Image, RuntimeError>> {
        let _lock = self.disk.as_ref().and_then(|disk| disk.lock(&self.in_cache(key, "")));
        match self.cached_image(key) {
            Some(image) => Some(Ok(image)),
            None => self.compile(key, compile),
        }
    }

    /// Calls `compile`, and puts its image in the place of any that the cache has.
    pub(crate) fn compile(
        &self,
        key: &Key,
        compile: impl FnOnce() -> Option<Result<Vec<u8>, RuntimeError>>,
    ) -> Option<Result<Image, RuntimeError>> {
        if let Err(missing) = &self.compiler {
            return Some(Err(missing.clone()));
        }
        Some(compile()?.map(|bytes| {
            self.disk.iter().for_each(|disk| disk.write(&self.in_cache(key, ""), &bytes));
            Image { key: key.clone(), bytes: bytes.into() }
        }))
    }

    /// Adds to the failure to compile a kernel that the pack lacks it, if there is a pack.
    pub(crate) fn not_packed(&self, label: &str, failure: RuntimeError) -> RuntimeError {
        let which = match self.packs.entry(&self.label_key(label)) {
            Some(_) => "this variant of ",
            None => "",
        };
        self.packs.lacking(format_args!("{which}kernel {label:?}"), &self.target, failure)
    }

    /// Notes in this run's pack that it has a kernel with this label, for the sake of that error.
    pub(crate) fn save_label(&self, label: &str) {
        self.packs.save(&self.target, &self.label_key(label), Arc::default);
    }

    fn label_key(&self, label: &str) -> Key {
        Key::new(&format!("labels of {}", self.target), label)
    }

    /// Whether this run reads a pack.
    pub(crate) fn is_reading(&self) -> bool {
        self.packs.is_reading()
    }

    /// Whether this run saves a pack.
    pub(crate) fn is_saving(&self) -> bool {
        self.packs.is_saving()
    }

    /// Has an image saved in this run's pack, if it saves one.
    pub(crate) fn save_image(&self, image: &Image) {
        self.packs.save(&self.target, &image.key, || Arc::clone(&image.bytes));
    }

    /// The same for one of the tuner's records.
    pub(crate) fn save_record(&self, key: &Key, record: impl FnOnce() -> String) {
        self.packs.save(&self.target, key, || record().as_bytes().into());
    }

    pub(crate) fn packed_record(&self, key: &Key) -> Option<String> {
        String::from_utf8(self.packs.entry(key)?.to_vec()).ok()
    }

    pub(crate) fn cached_record(&self, key: &Key) -> Option<String> {
        String::from_utf8(self.disk.as_ref()?.read(&self.in_cache(key, &self.device))?).ok()
    }

    pub(crate) fn cache_record(&self, key: &Key, record: &str) {
        let key = self.in_cache(key, &self.device);
        self.disk.iter().for_each(|disk| disk.write(&key, record.as_bytes()));
    }

    fn in_cache(&self, key: &Key, device: &str) -> Key {
        let compiler = self.compiler.as_deref().unwrap_or_default();
        Key::new(compiler, &format!("{} {device}", key.name()))
    }
}

/// The path that a variable names, unless it is unset or empty.
pub(crate) fn path_variable(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
