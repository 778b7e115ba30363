//! Files of kernels, as the program embeds them.

use std::ffi::CString;
use std::io::Read;

/// One file of kernels.
pub struct Program {
    /// Its name, which no other program has.
    pub name: &'static str,
    /// What OpenCL builds: the headers, and then the file. Tuned kernels have none.
    pub sources: &'static [&'static str],
    /// What CUDA loads, gzipped.
    pub ptx: &'static [u8],
}

/// The [`Program`] of `kernels/NAME.cl`. Since OpenCL has no files to include, the headers that it
/// needs besides `portable.h` follow its name, in order.
macro_rules! portable {
    ($name:literal $(, $header:literal)*) => {
        $crate::compute::gpu::Program {
            name: $name,
            sources: &[
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/portable.h")),
                $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $header)),)*
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name, ".cl")),
            ],
            ptx: include_bytes!(concat!(
                env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/portable/", $name, ".ptx.gz"
            )),
        }
    };
}
pub(crate) use portable;

impl Program {
    /// Tuned kernels, which only CUDA runs.
    pub const fn cuda(name: &'static str, gzipped_ptx: &'static [u8]) -> Self {
        Self { name, sources: &[], ptx: gzipped_ptx }
    }

    pub(super) fn ptx_text(&self) -> CString {
        let mut text = Vec::new();
        flate2::read::GzDecoder::new(self.ptx).read_to_end(&mut text).expect("the PTX is gzipped");
        CString::new(text).expect("the PTX is text")
    }

    /// The sources as one text, without the lines that include each other.
    pub(super) fn opencl_text(&self) -> String {
        let lines = self.sources.iter().flat_map(|source| source.lines());
        let is_code = |line: &&str| !line.starts_with("#include") && *line != "#pragma once";
        lines.filter(is_code).flat_map(|line| [line, "\n"]).collect()
    }
}
