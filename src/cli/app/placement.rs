//! Where a task computes: the client's word counts first, then the flags.

use std::fs;
use std::num::NonZeroUsize;

use super::flags::Flags;
use crate::boinc::GpuClass;
use crate::boinc::app::{Assignment, InitData, Placement};
use crate::compute::device::{BackendKind, Options};
use crate::error::{ErrorKind, Result};

/// The folder for built kernels, in the project's, since the client's service hides the home folder.
const KERNEL_CACHE: &str = "waterhole_kernel_cache";

pub fn choose(flags: &Flags, init: &InitData, has_client: bool) -> Result<Placement> {
    use BackendKind::{Auto, Cpu, Cuda, Opencl, Reference};
    // A client that names no processor gives a GPU only by `--device`.
    let nvidia = Assignment::Gpu { class: GpuClass::Nvidia, number: None, opencl_index: None };
    let unnamed = flags.device.map_or(Assignment::Cpu, |_| nvidia);
    let assignment = init.assignment.or(has_client.then_some(unnamed));
    let backend = match assignment {
        None => flags.backend.unwrap_or(flags.device.map_or(Cpu, |_| Cuda)),
        Some(Assignment::Cpu) if flags.backend == Some(Reference) => Reference,
        Some(Assignment::Cpu) => Cpu,
        Some(Assignment::Gpu { class: GpuClass::Nvidia, .. }) if flags.backend != Some(Opencl) => {
            Cuda
        }
        Some(Assignment::Gpu { .. }) => Opencl,
        Some(Assignment::OtherGpu) => {
            let cause = "the task was given a GPU that is not NVIDIA's, AMD's, Intel's or Apple's; \
                         run `waterhole boinc install`";
            return Err(ErrorKind::Unavailable.because(cause));
        }
    };
    if flags.backend.is_some_and(|asked| asked != backend && asked != Auto) {
        tracing::warn!("ignoring --backend: the client has chosen this task's processor");
    }

    let mut placement = Placement {
        options: Options {
            backend,
            threads: flags.threads.or(NonZeroUsize::new(init.cpus.max(1))),
            device: flags.device.unwrap_or(0),
            kernel_cache: init.project_dir.as_ref().map(|project| project.join(KERNEL_CACHE)),
            ..Options::default()
        },
        gpu: (backend == Cuda).then_some(GpuClass::Nvidia),
        opencl_index: None,
    };
    if let Some(Assignment::Gpu { class, number, opencl_index }) = assignment {
        placement.options.device = number.unwrap_or(placement.options.device);
        placement.gpu = Some(class);
        // A client from before OpenCL's index has only the maker's number to go by.
        let index = opencl_index.unwrap_or(placement.options.device);
        placement.opencl_index = (backend == Opencl).then_some(index);
    }
    Ok(placement)
}

/// Has NVIDIA's driver keep the kernels that it compiles where ours are kept.
///
/// # Safety
///
/// No other thread may be running.
pub unsafe fn cache_kernels(options: &Options) {
    let cache = options.kernel_cache.as_ref().filter(|_| options.backend.may_use_gpu());
    if let Some(cache) = cache.filter(|cache| fs::create_dir(cache).is_ok() || cache.is_dir()) {
        // SAFETY: the caller's promise.
        unsafe { std::env::set_var("CUDA_CACHE_PATH", cache) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use BackendKind::{Auto, Cpu, Cuda, Opencl, Reference};
    use GpuClass::{Amd, Intel, Nvidia};

    fn place(line: &str, init: InitData, has_client: bool) -> Placement {
        choose(&Flags::parse(line.split_whitespace()).unwrap(), &init, has_client).unwrap()
    }

    fn gpu(
        class: GpuClass,
        number: Option<usize>,
        opencl_index: Option<usize>,
    ) -> Option<Assignment> {
        Some(Assignment::Gpu { class, number, opencl_index })
    }

    #[test]
    fn no_flag_moves_a_task_off_the_processor_that_it_was_given() {
        for (assignment, line, expected) in [
            (Some(Assignment::Cpu), "--backend cuda --device 1", (Cpu, 1)),
            (Some(Assignment::Cpu), "--backend auto", (Cpu, 0)),
            (Some(Assignment::Cpu), "--backend reference", (Reference, 0)),
            (gpu(Nvidia, Some(2), Some(0)), "--backend cpu --device 1", (Cuda, 2)),
            (gpu(Nvidia, None, None), "--backend auto --device 1", (Cuda, 1)),
            (gpu(Nvidia, Some(2), Some(1)), "--backend opencl", (Opencl, 1)),
            (gpu(Amd, Some(0), Some(1)), "--backend cuda --device 3", (Opencl, 1)),
            (gpu(Intel, Some(2), None), "", (Opencl, 2)),
            (None, "--backend auto", (Cpu, 0)),
            (None, "--device 1", (Cuda, 1)),
        ] {
            let Placement { options, opencl_index, .. } =
                place(line, InitData { assignment, ..InitData::default() }, true);
            let device = opencl_index.unwrap_or(options.device);
            assert_eq!((options.backend, device), expected, "{assignment:?} {line}");
        }
    }

    #[test]
    fn with_no_client_the_flags_decide() {
        for (line, backend) in [("", Cpu), ("-device 0", Cuda), ("--backend auto", Auto)] {
            assert_eq!(place(line, InitData::default(), false).options.backend, backend, "{line}");
        }
    }

    #[test]
    fn threads_come_from_the_flag_then_from_the_budget() {
        for (line, cpus, threads) in [("", 0, 1), ("", 4, 4), ("--nthreads 2", 4, 2)] {
            let options = place(line, InitData { cpus, ..InitData::default() }, true).options;
            assert_eq!(options.threads, NonZeroUsize::new(threads));
        }
    }
}
