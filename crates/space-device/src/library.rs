//! Finds and opens a vendor's shared library at run time.

use std::env;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use crate::RuntimeError;
use crate::environment::path_variable;

/// The places in which to look for a shared library. They are tried in this order:
///
/// 1. The file that [`variable`](Self::variable) names. If that variable is set, no other place is
///    tried.
/// 2. The toolkits that [`root_variables`](Self::root_variables) name.
/// 3. The folders of `LD_LIBRARY_PATH`.
/// 4. The toolkits in [`roots`](Self::roots).
/// 5. The default search path of the system's dynamic loader.
///
/// ```
/// let search = space_device::Search {
///     variable: "ACME_RUNTIME_LIBRARY",
///     names: &["libacme_runtime.so.2"],
///     root_variables: &["ACME_HOME"],
///     roots: &["/opt/acme"],
///     folders: &["lib64", "lib"],
///     advice: "install the Acme toolkit",
/// };
/// assert_eq!(search.locate(), None);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Search<'a> {
    /// The environment variable with which the user can name the library's file.
    pub variable: &'a str,
    /// The file names to try in each folder, in order of preference. There must be at least one.
    pub names: &'a [&'a str],
    /// The environment variables that may name a toolkit's folder.
    pub root_variables: &'a [&'a str],
    /// The folders in which the toolkit is usually installed.
    pub roots: &'a [&'a str],
    /// The subfolders of a toolkit's folder that contain libraries.
    pub folders: &'a [&'a str],
    /// Advice on what to install, which is appended to the error if the library cannot be opened.
    pub advice: &'a str,
}

impl Search<'_> {
    /// Returns the path of the library without opening it. Returns `None` if the library is
    /// missing, or if only the dynamic loader's default search could find it.
    pub fn locate(&self) -> Option<PathBuf> {
        self.candidates()
            .into_iter()
            .find(|candidate| candidate.is_absolute() && candidate.is_file())
    }

    /// Returns a string that distinguishes builds of the library by the file's path, size and
    /// modification time, without opening it. Returns `None` if the file cannot be
    /// [located](Self::locate) or examined.
    pub fn fingerprint(&self) -> Option<String> {
        let path = self.locate()?.canonicalize().ok()?;
        let metadata = path.metadata().ok()?;
        let modified = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
        Some(format!("{path:?}, {} bytes, modified {}", metadata.len(), modified.as_secs()))
    }

    /// Opens the library for the rest of the process.
    ///
    /// # Safety
    ///
    /// Opening a library runs its initialisation code. Any file that this search can find must be
    /// the intended library, and that code must be sound to run.
    ///
    /// # Errors
    ///
    /// No place has the library, in which case the error lists the places that were tried, or the
    /// first file that is found cannot be loaded.
    pub unsafe fn open(&self) -> Result<Library, RuntimeError> {
        let mut tried = Vec::new();
        for candidate in self.candidates() {
            if candidate.is_absolute() && !candidate.is_file() {
                tried.push(candidate.display().to_string());
                continue;
            }
            // SAFETY: the candidate is a file that this search finds, and the caller guarantees
            // that any such file is the intended library and is sound to initialise.
            match unsafe { Library::open(&candidate) } {
                Ok(library) => return Ok(library),
                // A file that exists but is broken is reported, so that another version is never
                // used silently.
                Err(error) if candidate.is_absolute() => return Err(error.with_advice(self.advice)),
                Err(error) => tried.push(error.to_string()),
            }
        }
        let message = format!("{} was not found (tried {})", self.names[0], tried.join(", "));
        let advice = format!("{}, or set {} to the library's file", self.advice, self.variable);
        Err(RuntimeError::new(message).with_advice(advice))
    }

    fn candidates(&self) -> Vec<PathBuf> {
        let absolute = |path: PathBuf| std::path::absolute(&path).unwrap_or(path);
        if let Some(file) = path_variable(self.variable) {
            return vec![absolute(file)];
        }
        let within = |root: PathBuf| self.folders.iter().map(move |folder| root.join(folder));
        let named = self.root_variables.iter().filter_map(|name| path_variable(name));
        let loader_path = path_variable("LD_LIBRARY_PATH").unwrap_or_default();
        let folders: Vec<_> = (named.flat_map(within))
            .chain(env::split_paths(&loader_path).filter(|folder| folder.is_absolute()))
            .chain(self.roots.iter().map(PathBuf::from).flat_map(within))
            .map(absolute)
            .chain([PathBuf::new()])
            .collect();
        folders.iter().flat_map(|folder| self.names.iter().map(|name| folder.join(name))).collect()
    }
}

/// An open shared library. It is never closed, because vendors' runtimes leave threads and exit
/// handlers behind.
///
/// ```
/// # #[cfg(all(target_os = "linux", target_env = "gnu"))] {
/// use space_device::Library;
///
/// // SAFETY: the C math library is sound to initialise.
/// let math = unsafe { Library::open("libm.so.6".as_ref()) }?;
/// // SAFETY: this is the type of C's `sqrt`.
/// let sqrt: extern "C" fn(f64) -> f64 = unsafe { math.function("sqrt") }?;
/// assert_eq!(sqrt(9.0), 3.0);
/// # }
/// # Ok::<(), space_device::RuntimeError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Library {
    handle: &'static libloading::Library,
    path: PathBuf,
}

impl Library {
    /// Opens a library by its path, or by a name that the dynamic loader can resolve.
    ///
    /// # Safety
    ///
    /// Opening a library runs its initialisation code, which must be sound to run in this process.
    ///
    /// # Errors
    ///
    /// The dynamic loader cannot find or load the library. The error has the loader's message.
    pub unsafe fn open(path: &Path) -> Result<Self, RuntimeError> {
        // SAFETY: the caller guarantees that the library's initialisation code is sound to run. The
        // handle is leaked, so the library is never unloaded.
        let handle = unsafe { libloading::Library::new(path) }.map_err(loader_error)?;
        Ok(Self { handle: Box::leak(Box::new(handle)), path: path.to_owned() })
    }

    /// Returns the path or name with which the library was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns a pointer to the library's function `name`.
    ///
    /// # Safety
    ///
    /// `F` must be the function's exact pointer type, including its ABI.
    ///
    /// # Errors
    ///
    /// The library has no symbol with that name.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, RuntimeError> {
        // SAFETY: the caller guarantees that `F` is the symbol's type. The pointer may outlive the
        // `Symbol`, because the library is never closed.
        unsafe { self.handle.get::<F>(name) }.map(|symbol| *symbol).map_err(loader_error)
    }
}

/// Extracts the dynamic loader's own message, which names the file. `libloading` keeps it as the
/// source of its error.
fn loader_error(error: libloading::Error) -> RuntimeError {
    RuntimeError::new(std::error::Error::source(&error).unwrap_or(&error))
}
