//! Finds the shared libraries that the dynamic loader would find in this process's own environment.

use std::path::PathBuf;
use std::process::Command;

use crate::environment::Environment;

/// The variable that lists the folders which the loader searches before the system's folders.
pub(crate) const SEARCH_PATH: &str = "LD_LIBRARY_PATH";

/// Returns the file that the loader would open for the library `name`.
pub(crate) fn find(name: &str) -> Option<PathBuf> {
    Environment::default()
        .search_path(SEARCH_PATH)
        .into_iter()
        .map(|folder| folder.join(name))
        .chain(cached_paths(&cache_listing(), name))
        .find(|file| file.is_file())
}

/// Returns the output of `ldconfig -p`, which lists the loader's cache. It is empty on a system
/// without `ldconfig`.
fn cache_listing() -> String {
    // An ordinary user's PATH often lacks /sbin.
    ["ldconfig", "/sbin/ldconfig"]
        .iter()
        .find_map(|program| Command::new(program).arg("-p").output().ok())
        .map(|output| String::from_utf8_lossy(&output.stdout).into_owned())
        .unwrap_or_default()
}

/// Returns the paths of the 64-bit libraries called `name` in a listing whose lines are
/// `NAME (ABI) => PATH`.
fn cached_paths(listing: &str, name: &str) -> impl Iterator<Item = PathBuf> {
    listing.lines().filter_map(move |line| {
        let (entry, path) = line.trim().split_once(" => ")?;
        let (library, abi) = entry.split_once(' ')?;
        (library == name && abi.contains("64")).then(|| path.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_matches_by_whole_name_and_word_size() {
        let listing = "3 libs found in cache `/etc/ld.so.cache'\n\
            \tlibcuda.so.1 (libc6) => /lib/i386-linux-gnu/libcuda.so.1\n\
            \tlibcuda.so.1 (libc6,x86-64) => /lib/x86_64-linux-gnu/libcuda.so.1\n\
            \tlibnvrtc.so.13.0 (libc6,x86-64) => /lib/x86_64-linux-gnu/libnvrtc.so.13.0\n";
        assert_eq!(
            cached_paths(listing, "libcuda.so.1").collect::<Vec<_>>(),
            [PathBuf::from("/lib/x86_64-linux-gnu/libcuda.so.1")]
        );
        assert_eq!(cached_paths(listing, "libnvrtc.so.13").count(), 0);
    }
}
