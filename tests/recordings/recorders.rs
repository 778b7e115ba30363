//! Writing samples in each container, as recording programs do.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::sky::{CENTER_HZ, Complex32, Sky};

/// One of the tiny files that are kept with the tests. The fuzzers start from them too.
pub fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recordings/samples").join(name)
}

/// SDRangel's format, with 16 or 24 bits.
pub fn sdriq(rate_hz: u32, center_hz: u64, start: u64, bits: u32, samples: &[u8]) -> Vec<u8> {
    let fields = [center_hz, start, bits.into()].map(u64::to_le_bytes).concat();
    let header = [&rate_hz.to_le_bytes(), &fields[..]].concat();
    [&header[..], &crc32fast::hash(&header).to_le_bytes(), samples].concat()
}

/// A DADA frame of complex bytes at 10 kHz, unless the `lines` say otherwise.
pub fn dada(lines: &str, samples: &[u8]) -> Vec<u8> {
    let usual = "HEADER DADA # a comment\nHDR_SIZE 4096\nNBIT 8\nNDIM 2\nFREQ 1420\nTSAMP 100";
    let mut frame = format!("{usual}\n{lines}\n").into_bytes();
    frame.resize(4096, 0);
    [&frame, samples].concat()
}

/// A GUPPI scan. It starts at 2026-01-01 12:00:00 UTC.
#[derive(Clone)]
pub struct Guppi {
    pub bits: usize,
    pub block_samples: usize,
    pub overlap: usize,
    pub direct_io: bool,
    pub negative_bandwidth: bool,
    pub time_outermost: bool,
    pub low_bits_first: bool,
    /// Cards that come last, and so replace any of the same keyword.
    pub cards: Vec<(&'static str, String)>,
}

impl Guppi {
    pub fn of_bits(bits: usize) -> Self {
        Self {
            bits,
            block_samples: 8192,
            overlap: 0,
            direct_io: false,
            negative_bandwidth: false,
            time_outermost: false,
            low_bits_first: false,
            cards: Vec::new(),
        }
    }

    /// The blocks, with their headers, for the polarisations of each channel from the lowest up.
    pub fn blocks(&self, channels: &[Vec<Sky>]) -> Vec<Vec<u8>> {
        let mut channels = channels.to_vec();
        if self.negative_bandwidth {
            channels.reverse();
            channels.iter_mut().flatten().for_each(|sky| *sky = sky.clone().mirrored());
        }
        let last_start = channels[0][0].samples.len() - self.block_samples;
        let starts = (0..=last_start).step_by(self.block_samples - self.overlap);
        let block = |(index, start): (usize, usize)| {
            let mut places = Vec::from_iter((0..channels.len()).flat_map(|channel| {
                (start..start + self.block_samples).map(move |time| (channel, time))
            }));
            if self.time_outermost {
                places.sort_by_key(|&(_, time)| time);
            }
            let samples = places.iter().flat_map(|&(channel, time)| {
                channels[channel].iter().map(move |sky| sky.samples[time])
            });
            let body = self.pack(samples);
            [self.header(&channels, index, body.len()), body].concat()
        };
        starts.enumerate().map(block).collect()
    }

    fn header(&self, channels: &[Vec<Sky>], block: usize, bytes: usize) -> Vec<u8> {
        let rate_hz = channels[0][0].rate_hz;
        let channel_mhz = rate_hz / if self.negative_bandwidth { -1e6 } else { 1e6 };
        let cards = [
            ("TELESCOP", "'Dish    '".into()),
            ("PKTFMT", if self.time_outermost { "'SIMPLE  '" } else { "'1SFA    '" }.into()),
            ("OBSFREQ", (CENTER_HZ / 1e6).to_string()),
            ("OBSBW", (channel_mhz * channels.len() as f64).to_string()),
            ("CHAN_BW", channel_mhz.to_string()),
            ("TBIN", format!("{:E}", rate_hz.recip())),
            ("OBSNCHAN", channels.len().to_string()),
            ("NPOL", if channels[0].len() == 2 { "4" } else { "1" }.into()),
            ("NBITS", self.bits.to_string()),
            ("BLOCSIZE", bytes.to_string()),
            ("OVERLAP", self.overlap.to_string()),
            ("DIRECTIO", format!("'{}       '", u8::from(self.direct_io))),
            ("PKTIDX", (16 * block).to_string()),
            ("STT_IMJD", "61041".into()),
            ("STT_SMJD", "43200".into()),
            ("RA", "187.5".into()),
            ("DEC", "-12.5".into()),
        ];
        let card = |(keyword, value): &(&str, String)| format!("{keyword:8}= {value:70}");
        let text = String::from_iter(cards.iter().chain(&self.cards).map(card));
        let mut header = format!("{text}{:80}", "END").into_bytes();
        header.resize(header.len().next_multiple_of(if self.direct_io { 512 } else { 1 }), 0);
        header
    }

    fn pack(&self, samples: impl Iterator<Item = Complex32>) -> Vec<u8> {
        let parts = samples.flat_map(|sample| [sample.re, sample.im]);
        let code = |part: f32| match self.bits {
            2 => [0.69, 0.0, -0.69].iter().filter(|&&step| part < step).count() as u8,
            4 => (part * 3.5).round().clamp(-8.0, 7.0) as i8 as u8 & 15,
            _ => (part * 20.0).round() as i8 as u8,
        };
        if self.bits == 16 {
            return parts.flat_map(|part| ((part * 300.0) as i16).to_le_bytes()).collect();
        }
        let byte = |codes: &[u8]| {
            let place = |n: usize| if self.low_bits_first { n } else { codes.len() - 1 - n };
            codes.iter().enumerate().map(|(n, code)| code << (self.bits * place(n))).sum()
        };
        Vec::from_iter(parts.map(code)).chunks(8 / self.bits).map(byte).collect()
    }
}

/// SigMF metadata with one capture.
pub fn sigmf(datatype: &str, rate_hz: f64) -> Value {
    json!({
        "global": {"core:datatype": datatype, "core:sample_rate": rate_hz, "core:version": "1.2.0"},
        "captures": [{
            "core:sample_start": 0,
            "core:frequency": CENTER_HZ,
            "core:datetime": "2026-01-01T12:00:00Z",
        }],
        "annotations": [],
    })
}

pub fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for &(name, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

/// A SIGPROC file from 2026-01-01 12:00:00. Later keys replace earlier ones.
pub fn sigproc(counts: &[(&str, i32)], reals: &[(&str, f64)], spectra: &[u8]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat();
    let mut file = [text("HEADER_START"), text("source_name"), text("Vega")].concat();
    for (key, count) in counts {
        file.extend(text(key).into_iter().chain(count.to_le_bytes()));
    }
    let usual = [("fch1", 1420.0), ("foff", -1e-6), ("tsamp", 1.0), ("tstart", 61_041.5)];
    for (key, real) in usual.iter().chain(reals) {
        file.extend(text(key).into_iter().chain(real.to_le_bytes()));
    }
    [&file, &text("HEADER_END"), spectra].concat()
}

/// The chunks of WAV files.
pub mod wav {
    use super::CENTER_HZ;

    pub const INTEGERS: u16 = 1;
    pub const FLOATS: u16 = 3;

    pub fn chunk(id: &str, body: &[u8]) -> Vec<u8> {
        [&sized(id, body.len() as u32, body)[..], &[0][..body.len() % 2]].concat()
    }

    /// A chunk that states a size of its own choice.
    pub fn sized(id: &str, size: u32, body: &[u8]) -> Vec<u8> {
        [id.as_bytes(), &size.to_le_bytes(), body].concat()
    }

    pub fn riff(chunks: &[Vec<u8>]) -> Vec<u8> {
        chunk("RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
    }

    pub fn rf64(format: Vec<u8>, samples: &[u8]) -> Vec<u8> {
        let sizes = [0, samples.len() as u64, 0].map(u64::to_le_bytes).concat();
        let chunks = [chunk("ds64", &sizes), format, sized("data", u32::MAX, samples)];
        sized("RF64", u32::MAX, &[b"WAVE", &chunks.concat()[..]].concat())
    }

    fn words(words: &[u16]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn format(tag: u16, channels: u16, bits: u16, rate_hz: f64) -> Vec<u8> {
        let (rate, frame) = (rate_hz as u32, channels * bits / 8);
        let rates = [rate, rate * u32::from(frame)].map(u32::to_le_bytes).concat();
        chunk("fmt ", &[words(&[tag, channels]), rates, words(&[frame, bits])].concat())
    }

    /// Two channels, with the type of the samples at the start of a GUID.
    pub fn extensible_format(tag: u16, bits: u16, rate_hz: f64) -> Vec<u8> {
        let extension = words(&[22, bits, 3, 0, tag, 0, 0, 0x10, 0x80, 0xaa00, 0x3800, 0x719b]);
        chunk("fmt ", &[&format(0xfffe, 2, bits, rate_hz)[8..], &extension].concat())
    }

    /// From 2026-01-01 12:00:00.
    pub fn auxi() -> Vec<u8> {
        auxi_of(12, CENTER_HZ as u32)
    }

    pub fn auxi_of(hour: u16, center_hz: u32) -> Vec<u8> {
        let time = words(&[2026, 1, 4, 1, hour, 0, 0, 0]);
        chunk("auxi", &[&time, &time, &center_hz.to_le_bytes()[..], &[0; 32]].concat())
    }

    /// A KiwiSDR's packet, with its time in the GPS week.
    pub fn stamped(time_s: f64, samples: &[u8]) -> Vec<u8> {
        let time = [time_s as u32, (time_s.fract() * 1e9) as u32].map(u32::to_le_bytes);
        [chunk("kiwi", &[&[0, 0], &time.concat()[..]].concat()), chunk("data", samples)].concat()
    }

    /// 16-bit samples in short chunks, each after a time stamp. The header's rate is not quite true.
    pub fn kiwi(samples: &[u8], rate_hz: f64) -> Vec<u8> {
        let time_s = |index| 5000.0 + f64::from(index) * 512.0 / rate_hz;
        let packets = samples.chunks(2048).zip(0..).map(|(piece, n)| stamped(time_s(n), piece));
        riff(&Vec::from_iter([format(INTEGERS, 2, 16, rate_hz - 9.0)].into_iter().chain(packets)))
    }
}
