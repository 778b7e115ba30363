//! `init_data.xml`: what the client tells a task.
//!
//! The file also holds the volunteer's passwords, so none of its text may reach a message.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use super::slot;
use crate::boinc::GpuClass;
use crate::files;
use crate::sah::tags::Element;

const MAX_BYTES: u64 = 4 << 20;

/// Blocks that others wrote, whose elements may have the names of ours.
const NESTED: [&str; 4] = ["project_preferences", "global_preferences", "host_info", "proxy_info"];

/// The fields that the app uses. The default is a run with no client.
#[derive(Clone, Debug, PartialEq)]
pub struct InitData {
    /// The System V key of the shared memory, or -1 for `boinc_mmap_file`.
    pub shm_key: Option<i32>,
    /// The name of the shared memory on Windows.
    pub comm_obj_name: Option<String>,
    /// The client's process.
    pub client_pid: Option<i32>,
    /// The processor that the task was given, if the file says.
    pub assignment: Option<Assignment>,
    /// The whole processors in the task's budget.
    pub cpus: usize,
    /// The least time between checkpoints.
    pub checkpoint_period: Duration,
    /// The processor time of earlier episodes, up to their last checkpoint.
    pub earlier_cpu_s: f64,
    /// The part of the client's progress bar that this task fills.
    pub fractions: Range<f64>,
    /// The project's folder, which outlives the slot.
    pub project_dir: Option<PathBuf>,
}

/// The processor that the client has set aside for a task.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Assignment {
    /// No GPU.
    Cpu,
    /// A GPU.
    Gpu {
        /// Its maker.
        class: GpuClass,
        /// Its number among its maker's, which for NVIDIA is CUDA's. An old client gives a flag.
        number: Option<usize>,
        /// Its index among the GPUs of its OpenCL platform.
        opencl_index: Option<usize>,
    },
    /// A GPU of a maker that there is no class for.
    OtherGpu,
}

impl Default for InitData {
    fn default() -> Self {
        Self::from_fields(Fields(""))
    }
}

impl InitData {
    /// Reads the slot's file. One that is missing or unusable means that there is no client.
    pub fn read() -> Self {
        let path = Path::new(slot::INIT_DATA);
        if !path.exists() {
            return Self::default();
        }
        let read = files::read(path, MAX_BYTES).ok().and_then(|bytes| Self::parse(&bytes));
        read.unwrap_or_else(|| {
            tracing::warn!("ignoring {}: it is unreadable or has no app_init_data", path.display());
            Self::default()
        })
    }

    /// The fields in a file's bytes, or `None` if it has no `<app_init_data>`.
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes);
        let root = Element::root(&text).find("app_init_data")?;
        let top_level = NESTED.into_iter().fold(root.inner.to_owned(), without_block);
        Some(Self::from_fields(Fields(&top_level)))
    }

    fn from_fields(fields: Fields) -> Self {
        const USUAL_PERIOD: Duration = Duration::from_secs(300);
        let real = |name| fields.number(name).filter(|x: &f64| x.is_finite() && *x >= 0.0);
        let filled = |name| fields.text(name).filter(|text| !text.is_empty());
        let index = |name| fields.number::<i32>(name).and_then(|n| usize::try_from(n).ok());
        let number = index("gpu_device_num");
        let gpu =
            |class| Assignment::Gpu { class, number, opencl_index: index("gpu_opencl_dev_index") };
        Self {
            shm_key: fields.number("shm_key"),
            comm_obj_name: filled("comm_obj_name"),
            client_pid: fields.number("client_pid").filter(|&pid| pid > 0),
            assignment: match (fields.text("gpu_type").as_deref(), number) {
                (None, None) => None,
                (Some(""), None) => Some(Assignment::Cpu),
                (None | Some(""), _) => Some(gpu(GpuClass::Nvidia)),
                (Some(name), _) => Some(GpuClass::of_type(name).map_or(Assignment::OtherGpu, gpu)),
            },
            cpus: real("ncpus").unwrap_or(0.0) as usize,
            checkpoint_period: real("checkpoint_period")
                .filter(|&seconds| seconds > 0.0)
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                .unwrap_or(USUAL_PERIOD),
            earlier_cpu_s: real("wu_cpu_time").unwrap_or(0.0),
            fractions: real("fraction_done_start").unwrap_or(0.0)
                ..real("fraction_done_end").filter(|&end| end > 0.0).unwrap_or(1.0),
            project_dir: filled("project_dir").map(PathBuf::from),
        }
    }
}

/// Cuts out all from a block's first opening tag to its last closing tag, whatever lies between.
fn without_block(text: String, name: &str) -> String {
    let Some((before, rest)) = text.split_once(&format!("<{name}>")) else { return text };
    let after = rest.rsplit_once(&format!("</{name}>")).map_or("", |(_, after)| after);
    format!("{before}{after}")
}

#[derive(Clone, Copy)]
struct Fields<'a>(&'a str);

impl Fields<'_> {
    /// A field ends at the next tag, so that one left open cannot swallow a password.
    fn text(self, name: &str) -> Option<String> {
        let inner = Element::root(self.0).find(name)?.inner;
        Some(Element::root(inner.split('<').next()?).text())
    }

    fn number<T: FromStr>(self, name: &str) -> Option<T> {
        let number = self.text(name).filter(|text| !text.is_empty())?.parse();
        number
            .inspect_err(|_| tracing::warn!("ignoring {name} in init_data.xml: not a number"))
            .ok()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(fields: &str) -> InitData {
        InitData::parse(format!("<app_init_data>\n{fields}\n</app_init_data>").as_bytes()).unwrap()
    }

    fn gpu(
        class: GpuClass,
        number: Option<usize>,
        opencl_index: Option<usize>,
    ) -> Option<Assignment> {
        Some(Assignment::Gpu { class, number, opencl_index })
    }

    #[test]
    fn a_gpu_task_is_read_as_the_client_writes_it() {
        let read = parse(
            "<project_dir>/var/lib/boinc/projects/a&amp;b</project_dir>
            <client_pid>4242</client_pid> <shm_key>-1</shm_key>
            <wu_cpu_time>12.500000</wu_cpu_time> <checkpoint_period>60.000000</checkpoint_period>
            <fraction_done_start>0.250000</fraction_done_start>
            <gpu_type>NVIDIA</gpu_type> <gpu_device_num>1</gpu_device_num> <ncpus>0.100000</ncpus>",
        );
        let expected = InitData {
            shm_key: Some(-1),
            comm_obj_name: None,
            client_pid: Some(4242),
            assignment: gpu(GpuClass::Nvidia, Some(1), None),
            cpus: 0,
            checkpoint_period: Duration::from_secs(60),
            earlier_cpu_s: 12.5,
            fractions: 0.25..1.0,
            project_dir: Some("/var/lib/boinc/projects/a&b".into()),
        };
        assert_eq!(read, expected);
    }

    #[test]
    fn the_assignment_follows_the_type_and_the_number() {
        for (fields, assignment) in [
            ("", None),
            ("<gpu_type></gpu_type><gpu_device_num>-1</gpu_device_num>", Some(Assignment::Cpu)),
            ("<gpu_type>NVIDIA</gpu_type>", gpu(GpuClass::Nvidia, None, None)),
            ("<gpu_device_num>2</gpu_device_num>", gpu(GpuClass::Nvidia, Some(2), None)),
            (
                "<gpu_type>ATI</gpu_type><gpu_device_num>0</gpu_device_num>
                <gpu_opencl_dev_index>1</gpu_opencl_dev_index>",
                gpu(GpuClass::Amd, Some(0), Some(1)),
            ),
            ("<gpu_type>Mali-G76</gpu_type>", Some(Assignment::OtherGpu)),
        ] {
            assert_eq!(parse(fields).assignment, assignment, "{fields}");
        }
    }

    #[test]
    fn fields_inside_nested_blocks_are_not_taken() {
        let read = parse(
            "<project_preferences><project_preferences></project_preferences>
            <ncpus>64</ncpus> R&D <b><shm_key>7</shm_key></project_preferences>
            <host_info><gpu_device_num>3</gpu_device_num></host_info> <ncpus>2.9</ncpus>",
        );
        assert_eq!(read, InitData { cpus: 2, ..InitData::default() });
    }

    #[test]
    fn unusable_numbers_count_as_absent() {
        let read = parse(
            "<checkpoint_period>1e300</checkpoint_period> <wu_cpu_time>nan</wu_cpu_time>
            <client_pid>-1</client_pid> <shm_key>x</shm_key> <ncpus>-3</ncpus>",
        );
        assert_eq!(read, InitData::default());
        assert_eq!(parse("<checkpoint_period>0</checkpoint_period>"), InitData::default());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..Default::default() })]

        #[test]
        fn no_jumble_of_tags_puts_the_authenticator_in_a_field(
            jumble in "(</?(project_dir|comm_obj_name|gpu_type|ncpus|host_info)/?>|[-0-9e<>&; é]){0,30}"
        ) {
            let read = parse(&format!("{jumble}<authenticator>secret</authenticator>{jumble}"));
            let shown = format!("{read:?}");
            prop_assert!(!shown.contains("secret"));
        }
    }
}
