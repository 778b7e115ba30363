//! Files of kernels, as the program embeds them.

use std::ffi::CString;
use std::io::Read;

/// One file of kernels.
pub struct Program {
    /// Its name, which no other program has.
    pub name: &'static str,
    /// What OpenCL builds. Tuned kernels have none.
    pub source: &'static str,
    /// The path under `kernels/` and the text of each header that the source includes.
    pub headers: &'static [(&'static str, &'static str)],
    /// What CUDA loads, gzipped.
    pub ptx: &'static [u8],
}

/// The [`Program`] of `kernels/NAME.cl`. Since OpenCL has no files to include, the headers that it
/// needs besides `portable.h` follow its name.
macro_rules! portable {
    ($name:literal $(, $header:literal)*) => {
        $crate::compute::gpu::Program {
            name: $name,
            source: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $name, ".cl")),
            headers: &[
                ("portable.h", include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/portable.h"))),
                $(($header, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $header))),)*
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
        Self { name, source: "", headers: &[], ptx: gzipped_ptx }
    }

    pub(super) fn ptx_text(&self) -> CString {
        let mut text = Vec::new();
        flate2::read::GzDecoder::new(self.ptx).read_to_end(&mut text).expect("the PTX is gzipped");
        CString::new(text).expect("the PTX is text")
    }

    /// The source, with each header in the place of the first line that includes it.
    pub(super) fn opencl_text(&self) -> String {
        let mut text = String::new();
        expand(self.source, &mut self.headers.to_vec(), &mut text);
        text
    }
}

fn expand(source: &str, headers_left: &mut Vec<(&str, &str)>, text: &mut String) {
    for line in source.lines().filter(|line| *line != "#pragma once") {
        let Some(included) = line.strip_prefix("#include ") else {
            text.extend([line, "\n"]);
            continue;
        };
        let path = included.trim_matches('"');
        if let Some(place) = headers_left.iter().position(|header| header.0 == path) {
            let (_, header) = headers_left.remove(place);
            expand(header, headers_left, text);
        }
    }
}
