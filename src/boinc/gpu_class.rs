//! The kinds of GPU that BOINC tells apart, and its several names for each.

use std::fmt;

use super::Platform;
use crate::compute::gpu::{Card, OpenclCard, Vendor};

/// The GPUs of one maker. NVIDIA's run on CUDA, and the others on OpenCL.
#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum GpuClass {
    Nvidia,
    Amd,
    Intel,
    Apple,
}

impl GpuClass {
    /// The class of a client's `gpu_type`, or of a `<coproc>`'s type.
    pub fn of_type(name: &str) -> Option<Self> {
        let vendor = if name == "CUDA" { Vendor::Nvidia } else { Vendor::named(name) };
        Self::all().find(|class| class.vendor() == vendor)
    }

    /// The classes that computers of a platform have.
    pub fn of_platform(platform: Platform) -> &'static [Self] {
        match (platform.os, platform.arch) {
            ("macos", "aarch64") => &[Self::Apple],
            ("macos", _) => &[Self::Amd, Self::Intel],
            (_, "aarch64") => &[Self::Nvidia],
            _ => &[Self::Nvidia, Self::Amd, Self::Intel],
        }
    }

    /// The classes of which this machine has a GPU that the kernels run on.
    pub fn usable() -> Vec<Self> {
        let opencl = OpenclCard::all().unwrap_or_default();
        let is_usable = |class: &Self| match class {
            Self::Nvidia => Card::all().unwrap_or_default().iter().any(Card::is_supported),
            _ => opencl.iter().any(|card| {
                card.vendor == class.vendor() && card.is_gpu && card.unsupported.is_none()
            }),
        };
        Self::all().filter(is_usable).collect()
    }

    /// The client reads this name too. With `ati` and no `opencl` it would demand AMD's old CAL.
    pub fn plan_class(self) -> &'static str {
        match self {
            Self::Nvidia => "cuda",
            Self::Amd => "opencl_ati",
            Self::Intel => "opencl_intel_gpu",
            Self::Apple => "opencl_apple_gpu",
        }
    }

    /// The client's name, in `init_data.xml` and `app_info.xml`.
    pub fn client_type(self) -> &'static str {
        match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "ATI",
            Self::Intel => "intel_gpu",
            Self::Apple => "apple_gpu",
        }
    }

    /// The elements of a server's plan class that say which hosts may have it.
    pub fn demands(self) -> String {
        let opencl = |gpu_type| {
            format!(
                "<gpu_type>{gpu_type}</gpu_type>\n<opencl/>\n\
                 <min_opencl_version>102</min_opencl_version>"
            )
        };
        match self {
            Self::Nvidia => {
                let (major, minor) = Card::OLDEST;
                format!(
                    "<gpu_type>nvidia</gpu_type>\n<cuda/>\n\
                     <min_nvidia_compcap>{major}{minor:02}</min_nvidia_compcap>\n\
                     <min_cuda_version>12000</min_cuda_version>"
                )
            }
            Self::Amd => opencl("amd"),
            Self::Intel => opencl("intel"),
            Self::Apple => opencl("apple_gpu"),
        }
    }

    /// Every class.
    pub fn all() -> impl Iterator<Item = Self> {
        <Self as clap::ValueEnum>::value_variants().iter().copied()
    }

    /// The maker, as OpenCL's devices are told apart.
    pub fn vendor(self) -> Vendor {
        match self {
            Self::Nvidia => Vendor::Nvidia,
            Self::Amd => Vendor::Amd,
            Self::Intel => Vendor::Intel,
            Self::Apple => Vendor::Apple,
        }
    }
}

impl fmt::Display for GpuClass {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
            Self::Intel => "Intel",
            Self::Apple => "Apple",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_is_known_by_the_clients_name_for_it() {
        for class in GpuClass::all() {
            assert_eq!(GpuClass::of_type(class.client_type()), Some(class));
        }
        assert_eq!(GpuClass::of_type("Mali-G76"), None);
    }
}
