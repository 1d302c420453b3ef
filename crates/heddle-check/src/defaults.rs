//! The settings that a front end starts from.

use sysinfo::{MemoryRefreshKind, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::Settings;

impl Settings {
    /// Every core, and most of the memory that the machine or this process's control group has
    /// free. The rest is for the model, its code, the counterexamples and other programs.
    pub fn for_this_machine() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let memory = free_memory().map_or(u64::MAX, |free| free / 100 * 85);
        Self { threads, memory, ..Self::default() }
    }
}

fn free_memory() -> Option<u64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let nothing = ProcessRefreshKind::nothing().without_tasks();
    let _ = system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, nothing);
    // A group's own figure for free memory counts cached files as used, though they give way.
    let group = system.process(own).and_then(Process::cgroup_limits);
    let in_group = group.map_or(u64::MAX, |group| group.total_memory.saturating_sub(group.rss));
    Some(system.available_memory().min(in_group))
}
