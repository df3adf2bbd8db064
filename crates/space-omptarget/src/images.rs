//! Loads compiled images from memory. The dynamic loader needs files, so this module writes
//! temporary ones, and removes them after loading.

use std::fs;
use std::io::{self, Write};

use space_device::{Library, RuntimeError, blame_temporary_folder};

/// Opens the shared library whose bytes are `image`. A compiled kernel registers its device code
/// with libomptarget as it is opened.
///
/// # Safety
///
/// Opening a library runs its initialisers, so `image` must be a library that is safe to load. No
/// other thread may be inside libomptarget during the call.
pub(crate) unsafe fn open(image: &[u8]) -> Result<Library, RuntimeError> {
    let write = || -> io::Result<_> {
        // The name is long and random because the loader, given a path that it has seen before,
        // returns the library that it loaded then.
        let mut file = tempfile::Builder::new().prefix("granum-").rand_bytes(24).tempfile()?;
        file.write_all(image).map(|()| file)
    };
    let file = write().map_err(|error| {
        let message = format!("cannot write a kernel to a temporary file: {error}");
        blame_temporary_folder(RuntimeError::new(message))
    })?;
    // SAFETY: the file holds `image`. The caller guarantees that it is safe to load, and that no
    // other thread is inside libomptarget.
    unsafe { Library::open(file.path()) }.map_err(|error| {
        // The loader reports this message for a file system that is mounted with `noexec`.
        match error.to_string().contains("failed to map segment") {
            true => error.with_advice("set TMPDIR to a folder that allows execution"),
            false => error,
        }
    })
}

/// Removes the temporary copies of images that libomptarget's x86-64 plugin has written for this
/// process, because the plugin never removes them. The images stay mapped in memory.
pub(crate) fn remove_plugin_files() {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    plugin_files(&String::from_utf8_lossy(&maps)).for_each(|file| drop(fs::remove_file(file)));
}

/// Returns the plugin's files in the text of `/proc/self/maps`, except those that are already
/// deleted.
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
