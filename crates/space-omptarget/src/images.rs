//! Takes images from memory to the loader, which wants files, and leaves none of those behind.

use std::fs;
use std::io::{self, Write};

use space_device::{Library, RuntimeError, blame_temporary_folder};

/// Opens a shared library, which registers its device image with libomptarget.
///
/// # Safety
///
/// Opening a library runs its code. No other thread may be in libomptarget.
pub(crate) unsafe fn open(image: &[u8]) -> Result<Library, RuntimeError> {
    let write = || -> io::Result<_> {
        // The loader would take a name that it has seen for the library that it had then.
        let mut file = tempfile::Builder::new().prefix("granum-").rand_bytes(24).tempfile()?;
        file.write_all(image).map(|()| file)
    };
    let file = write().map_err(|error| {
        let message = format!("cannot write a kernel to a temporary file: {error}");
        blame_temporary_folder(RuntimeError::new(message))
    })?;
    // SAFETY: the caller's promise is passed on.
    unsafe { Library::open(file.path()) }.map_err(|error| {
        // These are the loader's words for a file system that is mounted with `noexec`.
        match error.to_string().contains("failed to map segment") {
            true => error.with_advice("set TMPDIR to a folder that allows execution"),
            false => error,
        }
    })
}

/// Removes the copies of images that the x86-64 plugin has written for this process, and never
/// removes itself. They stay mapped.
pub(crate) fn remove_plugin_files() {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    plugin_files(&String::from_utf8_lossy(&maps)).for_each(|file| drop(fs::remove_file(file)));
}

/// The plugin's files among the mappings of a process, but for those that are gone already.
fn plugin_files(maps: &str) -> impl Iterator<Item = &str> {
    maps.lines().filter_map(|line| {
        let file = &line[line.find('/')?..];
        (file.strip_prefix("/tmp/tmpfile_")?.len() == "XXXXXX".len()).then_some(file)
    })
}

#[cfg(test)]
mod tests {
    use super::plugin_files;

    #[test]
    fn only_live_files_with_the_plugins_pattern_are_chosen() {
        let maps = "7f00-7f01 r--p 00000000 08:01 11  /tmp/tmpfile_a1B2c3\n\
            7f01-7f02 r--p 00000000 08:01 12  /tmp/tmpfile_d4E5f6 (deleted)\n\
            7f02-7f03 r--p 00000000 08:01 13  /home/tmp/tmpfile_a1B2c3\n\
            7f03-7f04 r--p 00000000 08:01 14  /tmp/tmpfile_results.bin\n\
            7f04-7f05 rw-p 00000000 00:00 0\n";
        assert_eq!(plugin_files(maps).collect::<Vec<_>>(), ["/tmp/tmpfile_a1B2c3"]);
    }
}
