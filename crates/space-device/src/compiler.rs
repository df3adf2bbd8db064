//! A run-time compiler with NVRTC's interface, which hipRTC has too. It is opened on first use.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use crate::{CompilerProcess, Library, RuntimeError, Search};

/// What differs between the compilers that share NVRTC's interface.
pub trait CompilerVendor {
    /// The compiler's name.
    const NAME: &'static str;
    /// What its functions' names start with, such as `nvrtc`.
    const PREFIX: &'static str;
    /// What its log calls the source.
    const FILE: &'static CStr;

    /// What runs it in another process, and the recipe of which that process makes this compiler.
    fn process(&self) -> Option<(&'static CompilerProcess, String)> {
        None
    }

    /// Makes the library ready for its first compilation, or refuses it. It may fit the options to
    /// the library's build. It gives what the functions' names then call an image, such as `CUBIN`.
    ///
    /// # Safety
    ///
    /// `library` is the vendor's compiler, and has this major and minor version.
    unsafe fn prepare(
        &self,
        library: &Library,
        version: (i32, i32),
        options: &mut Vec<String>,
    ) -> Result<&'static str, RuntimeError>;
}

/// Compiles source with one set of options.
#[derive(Debug)]
pub struct Compiler<V> {
    vendor: V,
    search: Search<'static>,
    options: Vec<String>,
    api: OnceLock<Result<Api, RuntimeError>>,
}

impl<V: CompilerVendor> Compiler<V> {
    /// A compiler that is not open yet.
    ///
    /// # Safety
    ///
    /// Any file that `search` can find must be the vendor's compiler.
    pub unsafe fn new(vendor: V, search: Search<'static>, options: Vec<String>) -> Self {
        Self { vendor, search, options, api: OnceLock::new() }
    }

    /// The build of the compiler and its options, or what to install. It opens the library only
    /// if its file cannot be found otherwise.
    pub fn identity(&self) -> Result<String, RuntimeError> {
        let build = match self.search.fingerprint() {
            Some(fingerprint) => fingerprint,
            None => format!("{:?}", self.api()?.version),
        };
        Ok(format!("{} {build} {:?}", V::NAME, self.options))
    }

    /// Compiles a translation unit to an image. An error holds the compiler's log.
    pub fn compile(&self, source: &str) -> Result<Vec<u8>, RuntimeError> {
        let terminated = |text: &str| CString::new(text).map_err(RuntimeError::new);
        let api = self.api()?;
        let options = api.options.iter().map(|option| terminated(option));
        let options = options.collect::<Result<Vec<_>, _>>()?;
        let source = terminated(source)?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let name = V::FILE.as_ptr();
        let mut program = ptr::null_mut();
        // SAFETY: the strings outlive the calls, and the program is used only between its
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

    /// The same in another process, if one can be started.
    pub fn compile_apart(&self, source: &str) -> Option<Result<Vec<u8>, RuntimeError>> {
        let (process, recipe) = self.vendor.process()?;
        // Without a file to tell it by, the identity would need the library in this process.
        self.search.locate()?;
        process.compile::<V>(&self.identity().ok()?, &recipe, source)
    }

    fn api(&self) -> Result<&Api, RuntimeError> {
        // SAFETY: `new` was promised that the search finds the vendor's compiler.
        let open = || unsafe { Api::new(&self.search.open()?, &self.vendor, self.options.clone()) };
        self.api.get_or_init(open).as_ref().map_err(Clone::clone)
    }
}

type Program = *mut c_void;
type Strings = *const *const c_char;
/// The calls that give the size of an output, and the output.
type Output = (
    unsafe extern "C" fn(Program, *mut usize) -> c_int,
    unsafe extern "C" fn(Program, *mut u8) -> c_int,
);

#[derive(Debug)]
struct Api {
    prefix: &'static str,
    version: (c_int, c_int),
    /// The options, as the vendor has fitted them to the library.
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
    /// # Safety
    ///
    /// The library is the vendor's compiler, whose functions have the types of nvrtc.h.
    unsafe fn new<V: CompilerVendor>(
        library: &Library,
        vendor: &V,
        mut options: Vec<String>,
    ) -> Result<Self, RuntimeError> {
        type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;

        let prefix = V::PREFIX;
        let name = |rest: &str| format!("{prefix}{rest}");
        // SAFETY: the types are the caller's promise.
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
        // SAFETY: the compiler gives a static string for any code.
        let text = unsafe { CStr::from_ptr((self.error_text)(code)) };
        let call = format!("{}{call}", self.prefix);
        Err(RuntimeError::from_call(&call, code.into(), text.to_string_lossy()))
    }

    /// # Safety
    ///
    /// The program is alive.
    unsafe fn output(
        &self,
        name: &str,
        program: Program,
        (size, get): Output,
    ) -> Result<Vec<u8>, RuntimeError> {
        let call = &format!("Get{name}");
        let mut bytes = 0;
        // SAFETY: the program is the caller's promise.
        self.check(call, unsafe { size(program, &mut bytes) })?;
        // The spare byte is for a terminator that the size leaves out.
        let mut output = vec![0; bytes + 1];
        // SAFETY: the buffer has the size that the compiler asked for.
        self.check(call, unsafe { get(program, output.as_mut_ptr()) })?;
        output.truncate(bytes);
        Ok(output)
    }
}
