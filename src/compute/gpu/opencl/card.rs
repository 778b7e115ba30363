//! The devices that OpenCL's platforms have, each listed once.

use std::cmp::Reverse;
use std::fmt;
use std::sync::Mutex;

use opencl3::device::{self as cl, get_device_data, get_device_ids};
use opencl3::error_codes::{CL_PLATFORM_NOT_FOUND_KHR, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::platform::{CL_PLATFORM_NAME, get_platform_data, get_platform_ids};
use opencl3::types::{cl_device_id, cl_platform_id};
use serde::Serialize;

use super::driver::{reported, text};
use crate::compute::gpu::{Card, PciAddress};
use crate::error::{ErrorKind, Result};

/// What the portable kernels need of a device.
const OLDEST_VERSION: (u32, u32) = (1, 2);
const LEAST_LOCAL_KIB: usize = 32;
const LEAST_THREADS: usize = 256;
/// Of NVIDIA's `cl_nv_device_attribute_query`.
const CL_DEVICE_PCI_DOMAIN_ID_NV: u32 = 0x400a;

/// Who made a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Apple,
    Other,
}

impl Vendor {
    /// From `CL_DEVICE_VENDOR`, or from BOINC's `gpu_type`.
    pub fn named(name: &str) -> Self {
        let name = name.to_lowercase();
        let has = |word| name.split(|c: char| !c.is_alphanumeric()).any(|part| part == word);
        match () {
            () if has("nvidia") => Self::Nvidia,
            () if has("amd") || has("ati") || name.contains("advanced micro devices") => Self::Amd,
            () if has("intel") => Self::Intel,
            () if has("apple") => Self::Apple,
            () => Self::Other,
        }
    }
}

/// A device, as an OpenCL platform describes it.
#[derive(Clone, Debug, Serialize)]
pub struct OpenclCard {
    /// A card that CUDA has too keeps CUDA's number. The other GPUs follow, and then the rest.
    pub number: usize,
    /// The model.
    pub name: String,
    /// Its maker.
    pub vendor: Vendor,
    /// The platform's name.
    pub platform: String,
    /// The driver's version.
    pub driver: String,
    /// False for a processor, or anything else that OpenCL offers.
    pub is_gpu: bool,
    /// The size of its memory.
    pub memory_bytes: usize,
    /// Why the kernels do not run on it.
    pub unsupported: Option<String>,
    #[serde(skip)]
    pub(super) ids: Ids,
    #[serde(skip)]
    identity: Identity,
}

/// The driver's own names for a platform and one of its devices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Ids {
    pub platform: cl_platform_id,
    pub device: cl_device_id,
}

// SAFETY: they last as long as the process, and any thread may use them.
unsafe impl Send for Ids {}
// SAFETY: as above.
unsafe impl Sync for Ids {}

/// What tells whether two drivers speak of one GPU.
#[derive(Clone, Copy, Debug)]
struct Identity {
    vendor: Vendor,
    address: Option<PciAddress>,
    /// Its place among its driver's GPUs of that vendor.
    rank: usize,
}

impl Identity {
    fn matches(self, other: Self) -> bool {
        let addresses = self.address.zip(other.address);
        self.vendor == other.vendor
            && addresses.map_or(self.rank == other.rank, |(a, b)| a.matches(b))
    }
}

impl OpenclCard {
    /// The machine's devices in the order of their numbers, or why there is none.
    pub fn all() -> Result<Vec<Self>> {
        let mut cards = numbered(as_seen()?, &Card::all().unwrap_or_default());
        cards.dedup_by_key(|card| card.number);
        Ok(cards)
    }

    /// The device with this number. Since 0 is the default, it also stands for the first there is.
    pub fn numbered(number: usize) -> Result<Self> {
        let cards = Self::all()?;
        let found = cards.iter().find(|card| card.number == number || number == 0);
        found.cloned().ok_or_else(|| {
            let cards: Vec<_> = cards.iter().map(Self::to_string).collect();
            let cards = cards.join("; ");
            ErrorKind::Unavailable
                .because(format_args!("OpenCL has no device {number}, only: {cards}"))
        })
    }

    /// The GPU that a BOINC client means. Its index counts the GPUs of a platform that it does not
    /// name, so this takes the first platform that has one of this vendor there.
    pub fn of_vendor(vendor: Vendor, index: usize) -> Result<Self> {
        let seen = as_seen()?;
        let platforms = seen.chunk_by(|a, b| a.ids.platform == b.ids.platform);
        let meant = platforms
            .filter_map(|cards| cards.iter().filter(|card| card.is_gpu).nth(index))
            .find(|card| card.vendor == vendor)
            .map(|card| card.ids);
        let cards = numbered(seen, &Card::all().unwrap_or_default());
        cards.into_iter().find(|card| Some(card.ids) == meant).ok_or_else(|| {
            ErrorKind::Unavailable.because(format_args!(
                "no OpenCL platform has a GPU of vendor {vendor:?} at index {index}"
            ))
        })
    }

    fn describe(ids: Ids, before: &[Self]) -> Self {
        let vendor = Vendor::named(&ids.text(cl::CL_DEVICE_VENDOR));
        let kind = ids.number(cl::CL_DEVICE_TYPE).unwrap_or(0) as u64;
        let is_sibling = |card: &&Self| {
            card.ids.platform == ids.platform && card.is_gpu && card.vendor == vendor
        };
        // AMD's own name for a device is that of its chip, such as gfx1030.
        let board = Some(ids.text(cl::CL_DEVICE_BOARD_NAME_AMD)).filter(|name| !name.is_empty());
        Self {
            number: 0,
            name: board.unwrap_or_else(|| ids.text(cl::CL_DEVICE_NAME)),
            vendor,
            platform: text(get_platform_data(ids.platform, CL_PLATFORM_NAME)),
            driver: ids.text(cl::CL_DRIVER_VERSION),
            is_gpu: kind & cl::CL_DEVICE_TYPE_GPU != 0 && kind & cl::CL_DEVICE_TYPE_CPU == 0,
            memory_bytes: ids.number(cl::CL_DEVICE_GLOBAL_MEM_SIZE).unwrap_or(0),
            unsupported: ids.shortcoming(),
            ids,
            identity: Identity {
                vendor,
                address: ids.pci_address(vendor),
                rank: before.iter().filter(is_sibling).count(),
            },
        }
    }

    /// Usable GPUs come first, and those with memory of their own before those built into the
    /// processor. A maker's own platform comes before one that is layered on a graphics driver.
    fn precedence(&self) -> impl Ord + use<> {
        let is_built_in = self.ids.number(cl::CL_DEVICE_HOST_UNIFIED_MEMORY) == Some(1);
        let is_layered = ["rusticl", "Clover", "OpenCLOn12"].contains(&self.platform.as_str());
        (Reverse(self.is_gpu), self.unsupported.is_some(), is_layered, is_built_in)
    }
}

impl fmt::Display for OpenclCard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}, {}", if self.is_gpu { "GPU" } else { "device" }, self.number, self.name)
    }
}

/// Every device of every platform, in the drivers' order. A broken platform counts as empty.
fn as_seen() -> Result<Vec<OpenclCard>> {
    // PoCL crashes if a thread asks for its devices while another is still starting them.
    static ASKING: Mutex<()> = Mutex::new(());
    let _alone = ASKING.lock().expect("no holder of the lock panics");
    let platforms = get_platform_ids().or_else(|code| match code {
        DLOPEN_RUNTIME_LOAD_FAILED | CL_PLATFORM_NOT_FOUND_KHR => Ok(Vec::new()),
        code => Err(ErrorKind::Unavailable.because(reported(code))),
    })?;
    let mut cards = Vec::new();
    for &platform in &platforms {
        for device in get_device_ids(platform, cl::CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            cards.push(OpenclCard::describe(Ids { platform, device }, &cards));
        }
    }
    if platforms.is_empty() {
        Err(ErrorKind::Unavailable.because("no OpenCL driver is installed"))
    } else if cards.is_empty() {
        Err(ErrorKind::Unavailable.because("the OpenCL driver has no device"))
    } else {
        Ok(cards)
    }
}

/// Gives each GPU one number through all drivers, and sorts by it. A card's best platform is first.
fn numbered(mut seen: Vec<OpenclCard>, cuda: &[Card]) -> Vec<OpenclCard> {
    seen.sort_by_cached_key(OpenclCard::precedence);
    let of_cuda = |card: &Card| {
        Some(Identity { vendor: Vendor::Nvidia, address: card.pci_address(), rank: card.number })
    };
    // The GPU that has each number, or `None` for a device that is no GPU.
    let mut owners: Vec<Option<Identity>> = cuda.iter().map(of_cuda).collect();
    let mut cards: Vec<OpenclCard> = Vec::new();
    for mut card in seen {
        let identity = card.is_gpu.then_some(card.identity);
        let is_this_card = |&number: &usize| {
            // No platform lists a card twice, though two parts of a card may share an address.
            let is_taken = |other: &OpenclCard| {
                other.number == number && other.ids.platform == card.ids.platform
            };
            owners[number].zip(identity).is_some_and(|(a, b)| a.matches(b))
                && !cards.iter().any(is_taken)
        };
        card.number = (0..owners.len()).find(is_this_card).unwrap_or(owners.len());
        if card.number == owners.len() {
            owners.push(identity);
        }
        cards.push(card);
    }
    cards.sort_by_key(|card| card.number);
    cards
}

impl Ids {
    pub fn text(self, name: u32) -> String {
        text(get_device_data(self.device, name))
    }

    /// A property that is one integer, of whatever width.
    pub fn number(self, name: u32) -> Option<usize> {
        let bytes = get_device_data(self.device, name).ok()?;
        let narrow = bytes[..].try_into().map(|bytes| u32::from_ne_bytes(bytes) as usize);
        narrow
            .or_else(|_| bytes[..].try_into().map(|bytes| u64::from_ne_bytes(bytes) as usize))
            .ok()
    }

    fn shortcoming(self) -> Option<String> {
        // "OpenCL major.minor", and then the vendor's own words.
        let version = self.text(cl::CL_DEVICE_VERSION);
        let mut numbers = version.split([' ', '.']).skip(1).map(|part| part.parse().unwrap_or(0));
        let local_kib = self.number(cl::CL_DEVICE_LOCAL_MEM_SIZE).unwrap_or(0) >> 10;
        let threads = self.number(cl::CL_DEVICE_MAX_WORK_GROUP_SIZE).unwrap_or(0);
        if numbers.next().zip(numbers.next()) < Some(OLDEST_VERSION) {
            let (major, minor) = OLDEST_VERSION;
            Some(format!("it has {version:?}, and OpenCL {major}.{minor} or later is needed"))
        } else if local_kib < LEAST_LOCAL_KIB {
            Some(format!(
                "it has {local_kib} KiB of local memory, and {LEAST_LOCAL_KIB} are needed"
            ))
        } else if threads < LEAST_THREADS {
            Some(format!("it runs {threads} threads in a group, and {LEAST_THREADS} are needed"))
        } else {
            None
        }
    }

    fn pci_address(self, vendor: Vendor) -> Option<PciAddress> {
        let data = |name| get_device_data(self.device, name).unwrap_or_default();
        let number = |name| self.number(name).map(|value| value as u32);
        // Of cl_khr_pci_bus_info: the domain, the bus, the device and the function.
        if let &[domain, bus, device, _] = data(cl::CL_DEVICE_PCI_BUS_INFO_KHR).as_chunks().0 {
            let [domain, bus, device] = [domain, bus, device].map(u32::from_ne_bytes);
            return Some(PciAddress { domain: Some(domain), bus, device });
        }
        match (vendor, &data(cl::CL_DEVICE_TOPOLOGY_AMD)[..]) {
            (Vendor::Amd, &[.., bus, device, _function]) => {
                Some(PciAddress { domain: None, bus: bus.into(), device: device.into() })
            }
            (Vendor::Nvidia, _) => Some(PciAddress {
                domain: number(CL_DEVICE_PCI_DOMAIN_ID_NV),
                bus: number(cl::CL_DEVICE_PCI_BUS_ID_NV)?,
                // The slot's three low bits are the function.
                device: number(cl::CL_DEVICE_PCI_SLOT_ID_NV)? >> 3,
            }),
            _ => None,
        }
    }
}
