//! Keeps compiled kernels and tuning records between runs, in the disk cache and in kernel packs.
//!
//! An entry's key depends on the driver's image target and not on its compiler, so a pack can be
//! read on a machine without a compiler. If the driver has no image target, the compiler's identity
//! takes its place. The disk cache always adds the compiler's identity to the key, and for a tuning
//! record also the device's name.

mod disk;
mod key;
mod lock;
mod pack;

use std::sync::Arc;

use self::disk::DiskCache;
pub(crate) use self::key::Key;
use self::pack::Packs;
pub use self::pack::{compile_or_unpack, require_compiler};
use crate::environment::path_variable;
use crate::{DeviceInfo, Driver, RuntimeError};

/// The compiler's output for one source.
#[derive(Clone)]
pub(crate) struct Image {
    key: Key,
    pub(crate) bytes: Arc<[u8]>,
}

/// One device's access to the disk cache and the kernel packs.
pub(crate) struct Store {
    /// The target that an image must be compiled for to run on the device.
    target: String,
    /// The compiler's identity, or the error that explains why there is no compiler.
    compiler: Result<String, RuntimeError>,
    /// The device's name.
    device: String,
    disk: Option<DiskCache>,
    packs: &'static Packs,
}

impl Store {
    /// Fails if a pack cannot be read or written, or if there is no compiler and no pack can
    /// replace it.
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

    /// Returns the key of the image of `source`.
    pub(crate) fn key(&self, source: &str) -> Key {
        Key::new(&self.target, source)
    }

    /// Returns the image from the pack, or else from the disk cache if that has an intact image
    /// from the same compiler.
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

    /// Calls `compile` and caches the image. If another thread or process is already compiling the
    /// same source, this waits for that image instead.
    pub(crate) fn compile_once<E: From<RuntimeError>>(
        &self,
        key: &Key,
        compile: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Image, E> {
        let _lock = self.disk.as_ref().and_then(|disk| disk.lock(&self.in_cache(key, "")));
        self.cached_image(key).map_or_else(|| self.compile(key, compile), Ok)
    }

    /// Calls `compile` and caches the image, replacing any image that the disk cache already has.
    pub(crate) fn compile<E: From<RuntimeError>>(
        &self,
        key: &Key,
        compile: impl FnOnce() -> Result<Vec<u8>, E>,
    ) -> Result<Image, E> {
        if let Err(missing) = &self.compiler {
            return Err(missing.clone().into());
        }
        let bytes = compile()?;
        self.disk.iter().for_each(|disk| disk.write(&self.in_cache(key, ""), &bytes));
        Ok(Image { key: key.clone(), bytes: bytes.into() })
    }

    /// If this run reads a pack, extends the error of a failed compilation to say that the pack
    /// lacks the kernel.
    pub(crate) fn not_packed(&self, label: &str, failure: RuntimeError) -> RuntimeError {
        let which = match self.packs.entry(&self.label_key(label)) {
            Some(_) => "this variant of ",
            None => "",
        };
        self.packs.lacking(format_args!("{which}kernel {label:?}"), &self.target, failure)
    }

    /// Notes in the pack being saved that it has a kernel with this label. `not_packed` uses the
    /// note to distinguish a missing variant from a missing kernel.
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

    /// Adds an image to the pack that this run saves, if there is one.
    pub(crate) fn save_image(&self, image: &Image) {
        self.packs.save(&self.target, &image.key, || Arc::clone(&image.bytes));
    }

    /// Adds a tuning record to the pack that this run saves, if there is one.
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

    /// Returns the key under which the disk cache stores an entry. `device` is empty for an image.
    fn in_cache(&self, key: &Key, device: &str) -> Key {
        let compiler = self.compiler.as_deref().unwrap_or_default();
        Key::new(compiler, &format!("{} {device}", key.name()))
    }
}
