//! Kernel packs: files that carry an application's compiled kernels and tuning records to other
//! machines. A run reads the pack that `GRANUM_PACK` names, and saves to the pack that
//! `GRANUM_SAVE_PACK` names.

mod format;
mod saving;

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use self::format::{Pack, Refusal, quoted};
use self::saving::Saving;
use super::Key;
use crate::RuntimeError;
use crate::environment::path_variable;

const VARIABLE: &str = "GRANUM_PACK";

/// The packs of the process, which all its devices share.
pub(super) struct Packs {
    read: Option<(PathBuf, Pack)>,
    saving: Option<Saving>,
}

/// Checks that a backend's compiler is installed, unless the user has named a kernel pack. `find`
/// looks for the compiler.
///
/// A backend calls this function in [`devices`](crate::Driver::devices), so that it is reported as
/// unavailable only if it could not run any kernel.
///
/// # Errors
///
/// `GRANUM_PACK` is not set, and `find` fails. The error is that of `find`, with the advice to use
/// a pack.
pub fn require_compiler<T>(
    find: impl FnOnce() -> Result<T, RuntimeError>,
) -> Result<(), RuntimeError> {
    if path_variable(VARIABLE).is_some() {
        return Ok(());
    }
    let advice = format_args!("a kernel pack in {VARIABLE} needs no compiler");
    find().map(drop).map_err(|error| error.with_advice(advice))
}

/// Returns the image of a source that a backend needs before it has opened a device. The image
/// comes from the pack, or else from `compile`, and is saved with the run's kernels.
///
/// # Errors
///
/// A pack cannot be read or written, or the pack lacks the image and `compile` fails.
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
            // SAFETY: `atexit` only stores the pointer. The handler takes no arguments, uses only
            // statics, and cannot unwind into C, because a panic in an `extern "C"` function aborts.
            unsafe { libc::atexit(save_at_exit) };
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

    /// If this run reads a pack, extends the error of a failed compilation to say that the pack
    /// lacks `what`.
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
