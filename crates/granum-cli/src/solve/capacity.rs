//! Finds how much memory this program can use before Linux kills it. The limit comes from the
//! machine's free memory and from the program's control groups (cgroups).

use std::fs;
use std::path::Path;

/// The names of the files and statistics of the memory controller, which differ between cgroup
/// versions 1 and 2.
struct Hierarchy {
    /// The controller's name in `/proc/self/cgroup`. It is empty in version 2.
    controller: &'static str,
    /// Where the hierarchy is mounted, relative to the root.
    folder: &'static str,
    /// The file that holds a group's memory limit.
    limit: &'static str,
    /// The entries of `memory.stat` that count memory which Linux cannot discard. The page cache is
    /// left out, because Linux can drop it.
    held: [&'static str; 2],
}

const HIERARCHIES: [Hierarchy; 2] = [
    Hierarchy {
        controller: "",
        folder: "sys/fs/cgroup",
        limit: "memory.max",
        held: ["anon", "shmem"],
    },
    Hierarchy {
        controller: "memory",
        folder: "sys/fs/cgroup/memory",
        limit: "memory.limit_in_bytes",
        held: ["total_rss", "total_shmem"],
    },
];

/// Returns the bytes that are free on the machine, or those that are free in a control group of the
/// program if they are fewer. Containers and batch systems set their limits through control groups.
/// Returns `None` if the amount is unknown, as it is on systems other than Linux.
pub(super) fn of_host() -> Option<u64> {
    cfg!(target_os = "linux").then(|| under(Path::new("/"))).flatten()
}

/// Does the work of [`of_host`] with `root` as the root of the file system, so that tests can
/// supply the files.
fn under(root: &Path) -> Option<u64> {
    let groups = HIERARCHIES.iter().filter_map(|hierarchy| hierarchy.free(root));
    groups.chain(free_on_machine(root)).min()
}

fn free_on_machine(root: &Path) -> Option<u64> {
    let text = fs::read_to_string(root.join("proc/meminfo")).ok()?;
    Some((field(&text, "MemAvailable:")? + field(&text, "SwapFree:").unwrap_or(0)) * 1024)
}

impl Hierarchy {
    /// Returns the smallest number of free bytes among the program's group and its ancestors.
    fn free(&self, root: &Path) -> Option<u64> {
        let groups = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
        let own = groups.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
            controllers.split(',').any(|name| name == self.controller).then_some(path)
        })?;
        let top = root.join(self.folder);
        Path::new(own).ancestors().filter_map(|group| self.free_in(&top.join(group))).min()
    }

    fn free_in(&self, group: &Path) -> Option<u64> {
        let limit: u64 = fs::read_to_string(group.join(self.limit)).ok()?.trim().parse().ok()?;
        let statistics = fs::read_to_string(group.join("memory.stat")).unwrap_or_default();
        let held = self.held.iter().filter_map(|name| field(&statistics, name)).sum();
        Some(limit.saturating_sub(held))
    }
}

/// Returns the number that follows `name` on a line that starts with that name.
fn field(text: &str, name: &str) -> Option<u64> {
    let mut lines = text.lines().map(str::split_whitespace);
    lines.find_map(|mut words| (words.next()? == name).then(|| words.next()?.parse().ok())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn capacity_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        under(root.path())
    }

    const MACHINE: (&str, &str) =
        ("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:   3 kB\nSwapFree:   4 kB\n");

    #[test]
    fn the_machine_has_its_available_memory_and_its_free_swap() {
        assert_eq!(capacity_with(&[MACHINE]), Some(7 * 1024));
        assert_eq!(capacity_with(&[("proc/meminfo", "MemTotal:  9000 kB\n")]), None);
    }

    #[test]
    fn the_limit_of_a_batch_job_holds_for_the_groups_below_it() {
        let files = [
            MACHINE,
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "5000\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon_thp 7\nanon 1000\nfile 3000\nshmem 200\n"),
        ];
        assert_eq!(capacity_with(&files), Some(3800));
    }

    #[test]
    fn a_container_may_see_its_own_group_of_version_1_at_the_top() {
        let files = [
            MACHINE,
            ("proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/a1\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "6000\n"),
            ("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_cache 900\ntotal_rss 500\n"),
        ];
        assert_eq!(capacity_with(&files), Some(5500));
    }
}
