//! A wrapper for run-time compilers with NVRTC's C interface, which hipRTC shares. The compiler's
//! library is opened on first use.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use crate::{CompilerProcess, Library, RuntimeError, Search};

/// The differences between the compilers that share NVRTC's interface.
pub trait CompilerVendor {
    /// The compiler's name.
    const NAME: &'static str;
    /// The prefix of the library's function names, such as `nvrtc`.
    const PREFIX: &'static str;
    /// The file name that the compiler's log uses for the source.
    const FILE: &'static CStr;

    /// Returns the means to run the compiler in another process, and a *recipe*: a string from
    /// which that process constructs the same compiler.
    fn process(&self) -> Option<(&'static CompilerProcess, String)> {
        None
    }

    /// Prepares the library for its first compilation, and may adapt `options` to the library's
    /// build. Returns the word for an image in the library's function names, such as `CUBIN` in
    /// `nvrtcGetCUBIN`.
    ///
    /// # Safety
    ///
    /// `library` must be the vendor's compiler, and `version` must be its major and minor version.
    ///
    /// # Errors
    ///
    /// The vendor cannot use this build of the library.
    unsafe fn prepare(
        &self,
        library: &Library,
        version: (i32, i32),
        options: &mut Vec<String>,
    ) -> Result<&'static str, RuntimeError>;
}

/// A vendor's run-time compiler with one set of options.
#[derive(Debug)]
pub struct Compiler<V> {
    vendor: V,
    search: Search<'static>,
    options: Vec<String>,
    api: OnceLock<Result<Api, RuntimeError>>,
}

impl<V: CompilerVendor> Compiler<V> {
    /// Describes a compiler, without opening its library.
    ///
    /// # Safety
    ///
    /// Any file that `search` can find must be the vendor's compiler.
    pub unsafe fn new(vendor: V, search: Search<'static>, options: Vec<String>) -> Self {
        Self { vendor, search, options, api: OnceLock::new() }
    }

    /// Returns a string that identifies the compiler's build and its options. The library is opened
    /// only if its file cannot be located otherwise.
    ///
    /// # Errors
    ///
    /// The library had to be opened, and is missing or unusable. The error says what to install.
    pub fn identity(&self) -> Result<String, RuntimeError> {
        let build = match self.search.fingerprint() {
            Some(fingerprint) => fingerprint,
            None => format!("{:?}", self.api()?.version),
        };
        Ok(format!("{} {build} {:?}", V::NAME, self.options))
    }

    /// Compiles a translation unit to an image.
    ///
    /// # Errors
    ///
    /// The library is missing or unusable, the source or an option contains a NUL byte, or the
    /// compiler rejects the source. In the last case, the error contains the compiler's log.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>, RuntimeError> {
        let terminated = |text: &str| CString::new(text).map_err(RuntimeError::new);
        let api = self.api()?;
        let options = api.options.iter().map(|option| terminated(option));
        let options = options.collect::<Result<Vec<_>, _>>()?;
        let source = terminated(source)?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let name = V::FILE.as_ptr();
        let mut program = ptr::null_mut();
        // SAFETY: `Api::new` loaded the functions with their C types. The strings are
        // NUL-terminated and outlive the calls, and `program` is used only between its successful
        // creation and its destruction.
        unsafe {
            let created =
                (api.create)(&mut program, source.as_ptr(), name, 0, ptr::null(), ptr::null());
            api.check("CreateProgram", created)?;
            let compiled = (api.compile)(program, options.len() as c_int, options.as_ptr());
            let image = match api.check("CompileProgram", compiled) {
                Ok(()) => api.output(api.image_name, program, api.image),
                Err(error) => api.output("ProgramLog", program, api.log).and_then(|log| {
                    Err(error
                        .with_advice(String::from_utf8_lossy(&log).trim_end_matches(['\0', '\n'])))
                }),
            };
            (api.destroy)(&mut program);
            image
        }
    }

    /// Compiles like [`compile`](Self::compile), but in another process. Returns `None` if no such
    /// process can be started.
    pub fn compile_apart(&self, source: &str) -> Option<Result<Vec<u8>, RuntimeError>> {
        let (process, recipe) = self.vendor.process()?;
        // If the library's file cannot be located, `identity` would open the library in this
        // process.
        self.search.locate()?;
        process.compile::<V>(&self.identity().ok()?, &recipe, source)
    }

    fn api(&self) -> Result<&Api, RuntimeError> {
        // SAFETY: the caller of `new` guaranteed that any file which the search finds is the
        // vendor's compiler, which is what both `Search::open` and `Api::new` require.
        let open = || unsafe { Api::new(&self.search.open()?, &self.vendor, self.options.clone()) };
        self.api.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

type Program = *mut c_void;
type Strings = *const *const c_char;
/// The pair of functions that return the size of an output and copy that output.
type Output = (
    unsafe extern "C" fn(Program, *mut usize) -> c_int,
    unsafe extern "C" fn(Program, *mut u8) -> c_int,
);

/// The functions of an open compiler library.
#[derive(Debug)]
struct Api {
    prefix: &'static str,
    version: (c_int, c_int),
    /// The options, after the vendor has adapted them to the library.
    options: Vec<String>,
    error_text: unsafe extern "C" fn(c_int) -> *const c_char,
    create: unsafe extern "C" fn(
        *mut Program,
        *const c_char,
        *const c_char,
        c_int,
        Strings,
        Strings,
    ) -> c_int,
    compile: unsafe extern "C" fn(Program, c_int, Strings) -> c_int,
    destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    image_name: &'static str,
    image: Output,
    log: Output,
}

impl Api {
    /// Looks up the library's functions.
    ///
    /// # Safety
    ///
    /// `library` must be the vendor's compiler, so that its functions have the types in `nvrtc.h`.
    unsafe fn new<V: CompilerVendor>(
        library: &Library,
        vendor: &V,
        mut options: Vec<String>,
    ) -> Result<Self, RuntimeError> {
        type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;

        let prefix = V::PREFIX;
        let name = |rest: &str| format!("{prefix}{rest}");
        // SAFETY: the caller guarantees that the library is the vendor's compiler. Each function is
        // requested with its type from `nvrtc.h`, and `prepare` receives the version that the
        // library reports.
        unsafe {
            let output = |output: &str| -> Result<Output, RuntimeError> {
                let get = format!("{prefix}Get{output}");
                Ok((library.function(&format!("{get}Size"))?, library.function(&get)?))
            };
            let mut version = (0, 0);
            // The call fails only for a null pointer.
            library.function::<Version>(&name("Version"))?(&mut version.0, &mut version.1);
            let image_name = vendor.prepare(library, version, &mut options)?;
            Ok(Self {
                prefix,
                version,
                options,
                image_name,
                error_text: library.function(&name("GetErrorString"))?,
                create: library.function(&name("CreateProgram"))?,
                compile: library.function(&name("CompileProgram"))?,
                destroy: library.function(&name("DestroyProgram"))?,
                image: output(image_name)?,
                log: output("ProgramLog")?,
            })
        }
    }

    fn check(&self, call: &str, code: c_int) -> Result<(), RuntimeError> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: `GetErrorString` accepts any code, and returns a static NUL-terminated string.
        let text = unsafe { CStr::from_ptr((self.error_text)(code)) };
        let call = format!("{}{call}", self.prefix);
        Err(RuntimeError::from_call(&call, code.into(), text.to_string_lossy()))
    }

    /// Returns one output of a compilation, which is its image or its log.
    ///
    /// # Safety
    ///
    /// `program` must have been created by this library, and must not have been destroyed.
    unsafe fn output(
        &self,
        name: &str,
        program: Program,
        (size, get): Output,
    ) -> Result<Vec<u8>, RuntimeError> {
        let call = &format!("Get{name}");
        let mut bytes = 0;
        // SAFETY: the caller guarantees that `program` is alive, and `bytes` is a valid place for
        // the size.
        self.check(call, unsafe { size(program, &mut bytes) })?;
        // The extra byte is for a NUL terminator that the reported size may leave out.
        let mut output = vec![0; bytes + 1];
        // SAFETY: the caller guarantees that `program` is alive, and the buffer has at least the
        // size that the compiler reported.
        self.check(call, unsafe { get(program, output.as_mut_ptr()) })?;
        output.truncate(bytes);
        Ok(output)
    }
}
