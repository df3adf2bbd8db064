//! Kernel packs: the one that a run reads its kernels from, and the one that it saves them to.

mod format;
mod saving;

use std::ffi::c_int;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use self::format::{Pack, Refusal, quoted};
use self::saving::Saving;
use super::{Key, path_variable};
use crate::RuntimeError;

const VARIABLE: &str = "GRANUM_PACK";

/// The packs of the process, which all its devices share.
pub(super) struct Packs {
    read: Option<(PathBuf, Pack)>,
    saving: Option<Saving>,
}

/// Gives the error of `find`, which looks for a backend's compiler, unless the user has named a
/// kernel pack. A backend calls this in [`devices`](crate::Driver::devices), so that it is
/// unavailable only if it could run no kernel at all.
///
/// # Errors
///
/// `find` fails, and `GRANUM_PACK` is not set.
pub fn require_compiler<T>(
    find: impl FnOnce() -> Result<T, RuntimeError>,
) -> Result<(), RuntimeError> {
    if path_variable(VARIABLE).is_some() {
        return Ok(());
    }
    let advice = format_args!("a kernel pack in {VARIABLE} needs no compiler");
    find().map(drop).map_err(|error| error.with_advice(advice))
}

/// The image of a source that a backend needs before it has a device: from the pack, or else from
/// `compile`. It is saved with the run's kernels.
#[doc(hidden)]
pub fn compile_or_unpack(
    target: &str,
    source: &str,
    compile: impl FnOnce() -> Result<Vec<u8>, RuntimeError>,
) -> Result<Arc<[u8]>, RuntimeError> {
    let packs = Packs::get()?;
    let key = Key::new(target, source);
    let image = match packs.entry(&key) {
        Some(image) => image,
        None => {
            compile().map_err(|error| packs.lacking("the start-up code", target, error))?.into()
        }
    };
    packs.save(target, &key, || Arc::clone(&image));
    Ok(image)
}

impl Packs {
    pub(super) fn get() -> Result<&'static Self, RuntimeError> {
        static PACKS: OnceLock<Result<Packs, RuntimeError>> = OnceLock::new();
        PACKS.get_or_init(Self::from_environment).as_ref().map_err(Clone::clone)
    }

    fn from_environment() -> Result<Self, RuntimeError> {
        unsafe extern "C" {
            safe fn atexit(handler: extern "C" fn()) -> c_int;
        }

        extern "C" fn save_at_exit() {
            if let Ok(Packs { saving: Some(saving), .. }) = Packs::get()
                && let Err(error) = saving.finish()
            {
                drop(writeln!(io::stderr(), "granum: {error}"));
            }
        }

        let read = path_variable(VARIABLE).map(read).transpose()?;
        let saving = path_variable(saving::VARIABLE).map(|path| Saving::to(&path)).transpose()?;
        if saving.is_some() {
            atexit(save_at_exit);
        }
        Ok(Self { read, saving })
    }

    pub(super) fn entry(&self, key: &Key) -> Option<Arc<[u8]>> {
        self.read.as_ref()?.1.entries.get(key).cloned()
    }

    pub(super) fn is_reading(&self) -> bool {
        self.read.is_some()
    }

    pub(super) fn is_saving(&self) -> bool {
        self.saving.is_some()
    }

    pub(super) fn save(&self, target: &str, key: &Key, content: impl FnOnce() -> Arc<[u8]>) {
        let Some(saving) = &self.saving else { return };
        let mut used = saving.used.lock();
        used.targets.insert(quoted(target));
        used.entries.insert(key.clone(), content());
    }

    /// Adds to the failure to compile something that the pack lacks it, if there is a pack.
    pub(super) fn lacking(
        &self,
        what: impl Display,
        target: &str,
        failure: RuntimeError,
    ) -> RuntimeError {
        let Some((path, pack)) = &self.read else { return failure };
        let target = quoted(target);
        let mut lack = format!("{what} is not in the pack {path:?}");
        if !pack.targets.contains(&target) {
            let targets: Vec<_> = pack.targets.iter().map(String::as_str).collect();
            lack += &format!(", which has code for [{}] and none for {target}", targets.join(", "));
        }
        RuntimeError::new(format_args!("{lack}, and it cannot be compiled: {failure}"))
            .with_advice(format_args!("{} adds a run's kernels to a pack", saving::VARIABLE))
    }
}

fn read(path: PathBuf) -> Result<(PathBuf, Pack), RuntimeError> {
    match Pack::read(&path) {
        Ok(pack) => Ok((path, pack)),
        Err(refusal) => {
            let error = RuntimeError::new(format_args!("{VARIABLE} is {path:?}, which {refusal}"));
            Err(match refusal {
                Refusal::Unreadable(_) | Refusal::Foreign => error,
                _ => error.with_advice(format_args!("save it again with {}", saving::VARIABLE)),
            })
        }
    }
}
