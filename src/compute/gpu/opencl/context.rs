//! A device's context, which builds programs and keeps what it built for the next run.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::path::{Path, PathBuf};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};
use std::{env, fs};

use opencl3::device::{CL_DEVICE_NAME, CL_DEVICE_VERSION};
use opencl3::error_codes::{CL_INVALID_WORK_GROUP_SIZE, CL_OUT_OF_RESOURCES};
use opencl3::kernel::{
    CL_KERNEL_WORK_GROUP_SIZE, create_kernel, get_kernel_work_group_info, release_kernel,
};
use opencl3::program as cl;
use opencl3::types::cl_kernel;
use sha2::{Digest, Sha256};

use super::card::OpenclCard;
use super::driver::{Handle, reported, text};
use super::pinned::Pinned;
use crate::compute::gpu::spares::Spares;
use crate::compute::gpu::staging::Staging;
use crate::compute::gpu::{Launch, Program};
use crate::error::{Error, ErrorKind, Result};
use crate::files;

/// No option relaxes the arithmetic, for infinities and NaN must behave.
const OPTIONS: &CStr = c"-cl-std=CL1.2";
const MOST_BINARY_BYTES: u64 = 256 << 20;

/// The programs that a device has built.
pub struct Programs {
    built: Mutex<HashMap<&'static str, Handle>>,
    folder: Option<PathBuf>,
}

impl Programs {
    pub fn new(cache: Option<&Path>) -> Self {
        Self { built: Mutex::default(), folder: cache.map(Path::to_owned).or_else(users_cache) }
    }
}

fn users_cache() -> Option<PathBuf> {
    let named = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let system = if cfg!(windows) {
        named("LOCALAPPDATA")
    } else if cfg!(target_os = "macos") {
        named("HOME").map(|home| home.join("Library/Caches"))
    } else {
        named("XDG_CACHE_HOME").or_else(|| Some(named("HOME")?.join(".cache")))
    };
    named("WATERHOLE_CACHE").or_else(|| Some(system?.join("waterhole")))
}

/// What a device's queues share.
pub struct Context {
    pub card: OpenclCard,
    pub programs: Programs,
    pub spares: Spares<Handle>,
    pub staging: Staging<Pinned>,
    /// The driver's queue that takes the work of all ours, if it must not run two kernels at once.
    pub only_queue: Option<Arc<Handle>>,
    pub handle: Handle,
}

impl Context {
    /// A new object for the kernel of a launch, whose arguments only its owner sets.
    pub fn kernel(&self, &Launch { program, kernel, .. }: &Launch) -> Result<Handle> {
        let mut built = self.programs.built.lock().expect("building does not panic");
        if !built.contains_key(program.name) {
            built.insert(program.name, self.load_or_build(program)?);
        }
        let name = CString::new(kernel).expect("a kernel's name is text");
        Handle::new(create_kernel(built[program.name].raw, &name), release_kernel)
            .map_err(|cause| self.cannot_build(program, cause))
    }

    /// Why the driver refused a launch. It is asked for a kernel's largest group only now, since
    /// rusticl 22.3 answers 32 and yet runs 256.
    pub fn refusal(&self, launch: &Launch, kernel: cl_kernel, code: i32) -> Error {
        let threads = launch.block[0] * launch.block[1];
        let device = self.card.ids.device;
        let most = get_kernel_work_group_info(kernel, device, CL_KERNEL_WORK_GROUP_SIZE);
        let may_be_size = matches!(code, CL_INVALID_WORK_GROUP_SIZE | CL_OUT_OF_RESOURCES);
        match most.map(|most| most.to_size()) {
            Ok(most) if may_be_size && most < threads => {
                let name = launch.kernel;
                let cause =
                    format_args!("{name} may have {most} threads in a group, not {threads}");
                self.cannot_build(launch.program, cause)
            }
            _ => reported(code),
        }
    }

    fn load_or_build(&self, program: &Program) -> Result<Handle> {
        let source = program.opencl_text();
        let path = self.programs.folder.as_ref().map(|folder| folder.join(self.file_name(&source)));
        if let Some(handle) = path.as_deref().and_then(|path| self.load(path)) {
            tracing::debug!("loaded {} from the cache", program.name);
            return Ok(handle);
        }
        let made = cl::create_program_with_source(self.handle.raw, &[&source]);
        let handle = Handle::new(made, cl::release_program)?;
        if let Err(cause) = self.build(&handle) {
            let device = self.card.ids.device;
            let log =
                text(cl::get_program_build_data(handle.raw, device, cl::CL_PROGRAM_BUILD_LOG));
            tracing::debug!("the build log of {}:\n{log}", program.name);
            return Err(self.cannot_build(program, cause));
        }
        tracing::debug!("built {}", program.name);
        if let Some(Err(cause)) = path.map(|path| save(&handle, &path)) {
            tracing::debug!("{} is not cached: {cause}", program.name);
        }
        Ok(handle)
    }

    fn build(&self, program: &Handle) -> Result<()> {
        let devices = [self.card.ids.device];
        cl::build_program(program.raw, &devices, OPTIONS, None, null_mut()).map_err(reported)
    }

    /// A name that changes with the source, the options, the device and the driver.
    fn file_name(&self, source: &str) -> String {
        let card = &self.card;
        let chip = card.ids.text(CL_DEVICE_NAME);
        let version = card.ids.text(CL_DEVICE_VERSION);
        let key =
            [source, &OPTIONS.to_string_lossy(), &chip, &version, &card.platform, &card.driver];
        let digest = Sha256::digest(key.join("\0"));
        let name: String = digest[..16].iter().map(|byte| format!("{byte:02x}")).collect();
        name + ".opencl"
    }

    /// A cached program, unless it is missing, damaged or refused.
    fn load(&self, path: &Path) -> Option<Handle> {
        let file = files::read(path, MOST_BINARY_BYTES).ok()?;
        let (stored, binary) = file.split_first_chunk()?;
        if *stored != checksum(path, binary) {
            return None;
        }
        let devices = [self.card.ids.device];
        // SAFETY: the device is the context's, and its driver wrote these very bytes.
        let made = unsafe { cl::create_program_with_binary(self.handle.raw, &devices, &[binary]) };
        Handle::new(made, cl::release_program).ok().filter(|handle| self.build(handle).is_ok())
    }

    fn cannot_build(&self, program: &Program, cause: impl std::fmt::Display) -> Error {
        ErrorKind::Unavailable.because(format_args!(
            "the driver of {} (version {}) cannot build the kernels {}: {cause}. Update the driver, \
             or use `--backend cpu`; WATERHOLE_LOG=debug shows the build log",
            self.card, self.card.driver, program.name
        ))
    }
}

/// Writes a program's binary after its checksum, for a driver may crash on a damaged one.
fn save(program: &Handle, path: &Path) -> Result<()> {
    let binaries = cl::get_program_info(program.raw, cl::CL_PROGRAM_BINARIES).map_err(reported)?;
    let binary = binaries.to_vec_vec_uchar().concat();
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(|cause| ErrorKind::Write.because(cause))?;
    }
    files::write(path, &[&checksum(path, &binary)[..], &binary].concat())
}

/// It covers the file's name too, so that one program is never taken for another.
fn checksum(path: &Path, binary: &[u8]) -> [u8; 4] {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    crc32fast::hash(&[name, binary].concat()).to_le_bytes()
}
