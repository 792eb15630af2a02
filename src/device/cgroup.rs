//! The memory limit of this process's control group, which Slurm's `--mem` and containers set.

use std::{fs, path::Path};

/// The least limit of the group and its ancestors, since Slurm limits the job and runs tasks in
/// groups below it. `root` is the file system's root.
pub fn memory_limit(root: &Path) -> Option<u64> {
    let groups = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(":/")?;
        let (mount, file) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max"),
            "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group| fs::read_to_string(root.join(mount).join(group).join(file)).ok();
        Path::new(group).ancestors().filter_map(|group| read(group)?.trim().parse().ok()).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        let files = files.iter().map(|(path, text)| (format!("sys/fs/cgroup/{path}"), *text));
        for (path, text) in files.chain([("proc/self/cgroup".into(), groups)]) {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        }
        memory_limit(root.path())
    }

    #[test]
    fn the_least_limit_above_the_process_counts() {
        let second_version = [
            ("slurm/memory.max", "9000"),
            ("slurm/job_7/memory.max", "4096"),
            ("slurm/job_7/task_0/memory.max", "max"),
            ("slurm/job_8/memory.max", "1"),
        ];
        assert_eq!(limit("0::/slurm/job_7/task_0", &second_version), Some(4096));
        assert_eq!(limit("0::/other", &second_version), None);
        let first_version = [
            ("memory/memory.limit_in_bytes", "9223372036854771712"),
            ("memory/job_7/memory.limit_in_bytes", "2048"),
        ];
        assert_eq!(limit("5:cpu:/\n4:memory:/job_7/step_0\n0::/", &first_version), Some(2048));
        // A container may see its own group as the root, under the host's name for it.
        assert_eq!(limit("0::/docker/a1", &[("memory.max", "512")]), Some(512));
    }
}
