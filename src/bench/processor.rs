//! The processor's name, without which a timing says little.

/// The name that the maker gives the processor, or else its architecture.
pub fn processor_name() -> String {
    brand().filter(|name| !name.is_empty()).unwrap_or_else(|| std::env::consts::ARCH.into())
}

#[cfg(target_arch = "x86_64")]
fn brand() -> Option<String> {
    use std::arch::x86_64::__cpuid;

    let leaves = (0x8000_0002..=0x8000_0004).map(__cpuid);
    let words = leaves.flat_map(|leaf| [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]);
    let bytes = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0);
    Some(String::from_utf8(bytes.collect()).ok()?.trim().into())
}

#[cfg(not(target_arch = "x86_64"))]
fn brand() -> Option<String> {
    let facts = std::fs::read_to_string("/proc/cpuinfo").ok()?;
    let line = facts.lines().find(|line| line.starts_with("model name"))?;
    Some(line.split_once(':')?.1.trim().into())
}
