//! What a search computes on, and the one rule for choosing it.

use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;

use rayon::ThreadPool;
use tracing::{Dispatch, dispatcher};

use super::gpu::{Card, Gpu, OpenclCard};
use super::simd::Tier;
use super::{stop, trial};
use crate::error::{Error, ErrorKind, Result};
use crate::text;

/// What screens. Every backend gives the same result, byte for byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum BackendKind {
    /// CUDA, or else the faster of an OpenCL GPU and the CPU. A GPU must pass its self-test.
    #[default]
    Auto,
    /// An NVIDIA GPU.
    Cuda,
    /// The processor, with its best vector instructions.
    Cpu,
    /// Slow and plain: the yardstick for the others.
    Reference,
    /// Any OpenCL device, such as an AMD, Intel or Apple GPU.
    Opencl,
}

impl BackendKind {
    pub(crate) fn may_use_gpu(self) -> bool {
        matches!(self, Self::Auto | Self::Cuda | Self::Opencl)
    }
}

/// How to set up an [`Analyser`](crate::Analyser) or a [`Search`](crate::Search).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The backend.
    pub backend: BackendKind,
    /// The most threads that compute on the host. `None` means one for each core.
    pub threads: Option<NonZeroUsize>,
    /// The GPU, as `waterhole devices` numbers them. NVIDIA's keep their CUDA numbers.
    pub device: usize,
    /// Whether a GPU times each stage, which makes it slower.
    pub(crate) time_stages: bool,
    /// Where to keep what OpenCL has built, if not in the user's cache folder.
    pub(crate) kernel_cache: Option<PathBuf>,
    /// The request to stop that the threads follow.
    pub(crate) stop: Arc<AtomicBool>,
}

impl Options {
    /// The host threads that these options allow.
    pub(crate) fn thread_count(&self) -> usize {
        self.threads.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }

    /// A pool of those threads, which log as this one does.
    pub(crate) fn pool(&self) -> Result<Arc<ThreadPool>> {
        let (request, log) = (Arc::clone(&self.stop), dispatcher::get_default(Dispatch::clone));
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.thread_count())
            .start_handler(move |_| {
                crate::os::lower_thread_priority();
                stop::follow(&request);
                // For as long as the thread lives, since searches side by side may each have a log.
                std::mem::forget(dispatcher::set_default(&log));
            })
            .build();
        let refused =
            |cause| ErrorKind::Unavailable.because(format_args!("cannot start threads: {cause}"));
        pool.map(Arc::new).map_err(refused)
    }

    fn cuda(&self) -> Result<Arc<dyn Gpu>> {
        Card::numbered(self.device)?.open(self.time_stages)
    }

    fn opencl(&self, card: &OpenclCard) -> Result<Arc<dyn Gpu>> {
        card.open(self.time_stages, self.kernel_cache.as_deref())
    }
}

/// What screens.
#[derive(Clone)]
pub enum Device {
    /// The plain yardstick.
    Reference,
    /// The processor, with one tier of vector instructions.
    Cpu(Tier),
    /// An open GPU.
    Gpu(Arc<dyn Gpu>),
}

/// A device, and the host's threads beside it. It displays as its backend and hardware.
#[derive(Clone)]
pub struct Compute {
    /// What screens.
    pub device: Device,
    /// The threads that confirm, and that screen if no GPU does.
    pub pool: Arc<ThreadPool>,
}

/// Who goes on with the work after a device has failed.
#[derive(Debug, PartialEq)]
pub enum Recovery {
    /// No one: the error stands.
    None,
    /// The other GPUs.
    Others,
    /// The processor.
    Cpu,
}

impl Compute {
    /// The one rule for a device that fails during a search. A GPU that is lost, runs out of memory or
    /// fails its audit twice is dropped. The others go on, and under `auto` the CPU follows the last.
    pub fn recovery(&self, backend: BackendKind, error: &Error, has_others: bool) -> Recovery {
        let is_devices_fault = matches!(
            error.kind(),
            ErrorKind::DeviceLost | ErrorKind::Unavailable | ErrorKind::Fault
        );
        match self.device {
            Device::Gpu(_) if is_devices_fault && has_others => Recovery::Others,
            Device::Gpu(_) if is_devices_fault && backend == BackendKind::Auto => Recovery::Cpu,
            _ => Recovery::None,
        }
    }

    /// The processor, with the same threads.
    pub fn on_cpu(&self) -> Result<Self> {
        Ok(Self { device: Device::Cpu(Tier::chosen()?), pool: Arc::clone(&self.pool) })
    }

    /// Opens the device that the options ask for, and gives what `start_up` makes of it.
    ///
    /// `start_up` is called for each device that is tried, and fails if a GPU cannot be trusted.
    /// Under `auto` a `tracing` event then says why, and the next device is tried.
    pub fn choose<T>(options: &Options, start_up: impl Fn(&Self) -> Result<T>) -> Result<T> {
        Self::choose_on(options, &options.pool()?, start_up)
    }

    /// Like [`choose`](Self::choose), on a pool that may already have other work.
    pub fn choose_on<T>(
        options: &Options,
        pool: &Arc<ThreadPool>,
        start_up: impl Fn(&Self) -> Result<T>,
    ) -> Result<T> {
        let start = |device| start_up(&Self { device, pool: Arc::clone(pool) });
        match options.backend {
            BackendKind::Auto => match automatic_gpu(options, pool, start) {
                Err(cause) if cause.kind() != ErrorKind::Input => {
                    tracing::info!("using the CPU: {cause}");
                    start(Device::Cpu(Tier::chosen()?))
                }
                gpu => gpu,
            },
            BackendKind::Cuda => start(Device::Gpu(options.cuda()?)),
            BackendKind::Opencl => {
                start(Device::Gpu(options.opencl(&OpenclCard::numbered(options.device)?)?))
            }
            BackendKind::Cpu => start(Device::Cpu(Tier::chosen()?)),
            BackendKind::Reference => start(Device::Reference),
        }
    }

    /// Opens a device for each worker, side by side. `auto` does without the GPUs that fail, and
    /// takes the CPU only if all do: beside a GPU it would hold up the last unit for minutes.
    pub fn choose_several<T: Send>(
        workers: &[Options],
        pool: &Arc<ThreadPool>,
        start_up: impl Fn(&Self) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if let [options] = workers {
            return Ok(vec![Self::choose_on(options, pool, start_up)?]);
        }
        let start = |device| start_up(&Self { device, pool: Arc::clone(pool) });
        let open = |options: &Options| match options.backend {
            BackendKind::Auto => automatic_gpu(options, pool, start),
            _ => Self::choose_on(options, pool, &start_up),
        };
        let opened: Vec<_> = thread::scope(|scope| {
            let opening: Vec<_> = workers.iter().map(|each| scope.spawn(|| open(each))).collect();
            opening.into_iter().map(|gpu| gpu.join().expect("opening does not panic")).collect()
        });
        let mut chosen = Vec::new();
        for (opened, Options { backend, device, .. }) in opened.into_iter().zip(workers) {
            match opened {
                Err(cause) if *backend == BackendKind::Auto && cause.kind() != ErrorKind::Input => {
                    tracing::info!("not using GPU {device}: {cause}");
                }
                opened => chosen.push(opened?),
            }
        }
        if chosen.is_empty() {
            chosen.push(start(Device::Cpu(Tier::chosen()?))?);
        }
        Ok(chosen)
    }
}

/// The GPU of this number through CUDA or, failing that, through OpenCL if it is faster than the
/// CPU. The error has both causes.
fn automatic_gpu<T>(
    options: &Options,
    pool: &ThreadPool,
    start: impl Fn(Device) -> Result<T>,
) -> Result<T> {
    let not_cuda = match options.cuda().map(Device::Gpu).and_then(&start) {
        Err(cause) if cause.kind() != ErrorKind::Input => cause,
        outcome => return outcome,
    };
    let through_opencl = || {
        let number = options.device;
        let card = OpenclCard::all()?.into_iter().find(|card| card.number == number && card.is_gpu);
        let none = || ErrorKind::Unavailable.because(format_args!("OpenCL has no GPU {number}"));
        let gpu = options.opencl(&card.ok_or_else(none)?)?;
        trial::require_faster(&*gpu, Tier::chosen()?, pool)?;
        start(Device::Gpu(gpu))
    };
    tracing::debug!("trying OpenCL: {not_cuda}");
    through_opencl().map_err(|cause| match cause.kind() {
        ErrorKind::Input => cause,
        kind => kind.because(format_args!("{not_cuda}; {cause}")),
    })
}

/// The first device of each driver that this machine has. One that fails to open fails the test.
#[cfg(test)]
pub fn gpus_to_test() -> Vec<Arc<dyn Gpu>> {
    let options = Options::default();
    let cuda = Card::numbered(0).map(|card| card.open(false));
    let opencl = OpenclCard::numbered(0).map(|card| options.opencl(&card));
    cuda.into_iter().chain(opencl).map(|gpu| gpu.expect("a GPU that is there opens")).collect()
}

impl fmt::Display for Compute {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let threads = text::counted(self.pool.current_num_threads(), "thread");
        match &self.device {
            Device::Reference => f.write_str("reference"),
            Device::Cpu(tier) => write!(f, "cpu ({tier}, {threads})"),
            Device::Gpu(gpu) => gpu.fmt(f),
        }
    }
}
