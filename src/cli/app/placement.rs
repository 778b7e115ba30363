//! Where a task computes: the client's word counts first, then the flags.

use std::fs;
use std::num::NonZeroUsize;

use super::flags::Flags;
use crate::boinc::app::{Assignment, InitData};
use crate::error::{ErrorKind, Result};
use crate::multibeam::analyser::{BackendKind, Options};

pub fn choose(flags: &Flags, init: &InitData, has_client: bool) -> Result<Options> {
    use BackendKind::{Auto, Cpu, Cuda, Reference};
    // A client that names no processor gives a GPU only by `--device`.
    let unnamed = flags.device.map_or(Assignment::Cpu, |_| Assignment::Nvidia(None));
    let (backend, device) = match init.assignment.or(has_client.then_some(unnamed)) {
        None => (flags.backend.unwrap_or(flags.device.map_or(Cpu, |_| Cuda)), None),
        Some(Assignment::Cpu) if flags.backend == Some(Reference) => (Reference, None),
        Some(Assignment::Cpu) => (Cpu, None),
        Some(Assignment::Nvidia(device)) => (Cuda, device),
        Some(Assignment::OtherGpu) => {
            let cause = "the task was given another maker's GPU; run `waterhole boinc install`";
            return Err(ErrorKind::Unavailable.because(cause));
        }
    };
    if flags.backend.is_some_and(|asked| asked != backend && asked != Auto) {
        tracing::warn!("ignoring --backend: the client has chosen this task's processor");
    }
    Ok(Options {
        backend,
        threads: flags.threads.or(NonZeroUsize::new(init.cpus.max(1))),
        device: device.or(flags.device).unwrap_or(0),
        ..Options::default()
    })
}

/// Keeps the driver's compiled kernels in the project's folder, since the home folder may be hidden.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn cache_kernels(options: &Options, init: &InitData) {
    let on_gpu = matches!(options.backend, BackendKind::Auto | BackendKind::Cuda);
    let Some(project) = init.project_dir.as_ref().filter(|_| on_gpu) else { return };
    let cache = project.join("waterhole_kernel_cache");
    if fs::create_dir(&cache).is_ok() || cache.is_dir() {
        // SAFETY: the caller's promise.
        unsafe { std::env::set_var("CUDA_CACHE_PATH", cache) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use BackendKind::{Auto, Cpu, Cuda, Reference};

    fn place(line: &str, init: InitData, has_client: bool) -> Options {
        choose(&Flags::parse(line.split_whitespace()).unwrap(), &init, has_client).unwrap()
    }

    #[test]
    fn no_flag_moves_a_task_off_the_processor_that_it_was_given() {
        for (assignment, line, expected) in [
            (Some(Assignment::Cpu), "--backend cuda --device 1", (Cpu, 1)),
            (Some(Assignment::Cpu), "--backend auto", (Cpu, 0)),
            (Some(Assignment::Cpu), "--backend reference", (Reference, 0)),
            (Some(Assignment::Nvidia(Some(2))), "--backend cpu --device 1", (Cuda, 2)),
            (Some(Assignment::Nvidia(None)), "--backend auto --device 1", (Cuda, 1)),
            (None, "--backend auto", (Cpu, 0)),
            (None, "--device 1", (Cuda, 1)),
        ] {
            let options = place(line, InitData { assignment, ..InitData::default() }, true);
            assert_eq!((options.backend, options.device), expected, "{assignment:?} {line}");
        }
    }

    #[test]
    fn with_no_client_the_flags_decide() {
        for (line, backend) in [("", Cpu), ("-device 0", Cuda), ("--backend auto", Auto)] {
            assert_eq!(place(line, InitData::default(), false).backend, backend, "{line}");
        }
    }

    #[test]
    fn threads_come_from_the_flag_then_from_the_budget() {
        for (line, cpus, threads) in [("", 0, 1), ("", 4, 4), ("--nthreads 2", 4, 2)] {
            let options = place(line, InitData { cpus, ..InitData::default() }, true);
            assert_eq!(options.threads, NonZeroUsize::new(threads));
        }
    }
}
