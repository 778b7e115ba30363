//! Writing `app_info.xml`.

use std::fmt;

use crate::boinc::build::{API_VERSION, CPUS_BESIDE_GPU};
use crate::boinc::{GpuClass, Version};
use crate::error::{ErrorKind, Result};
use crate::sah::tags::Element;
use crate::text::{escape_xml, printable};

/// One way to run the app. The client ties each task to a number, a platform and a class.
pub struct AppVersion {
    number: Version,
    /// Empty for the platform of this build.
    platform: String,
    plan_class: String,
    gpu: Option<GpuClass>,
}

impl AppVersion {
    pub(super) fn new(number: Version, gpu: Option<GpuClass>) -> Self {
        let plan_class = gpu.map_or("", GpuClass::plan_class).into();
        Self { number, platform: String::new(), plan_class, gpu }
    }

    /// Takes over an `<app_version>`: on its GPU if that is among `gpus`, and else on the CPU.
    pub(super) fn standing_in_for(
        old: Element,
        own_platform: &str,
        gpus: &[GpuClass],
    ) -> Result<Self> {
        let number = old.child("version_num").count();
        let number =
            number.map_err(|cause| ErrorKind::Input.because(cause).about("app_info.xml"))?;
        let gpu_type = old.child("coproc").child("type").text();
        Ok(Self {
            number: Version(number as u32),
            platform: Some(old.child("platform").text())
                .filter(|platform| platform != own_platform)
                .unwrap_or_default(),
            plan_class: old.child("plan_class").text(),
            gpu: GpuClass::of_type(&gpu_type).filter(|class| gpus.contains(class)),
        })
    }

    pub(super) fn takes_tasks_of(&self, other: &Self) -> bool {
        (self.number, &self.platform, &self.plan_class)
            == (other.number, &other.platform, &other.plan_class)
    }
}

impl fmt::Display for AppVersion {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.number)?;
        for label in [&self.plan_class, &self.platform].into_iter().filter(|l| !l.is_empty()) {
            write!(f, " ({})", printable(label))?;
        }
        f.write_str(if self.gpu.is_some() { " on the GPU" } else { " on the CPU" })
    }
}

/// The whole file.
pub struct AppInfo<'a> {
    pub app: &'a str,
    pub program: &'a str,
    pub versions: &'a [AppVersion],
    /// The elements of other apps.
    pub others: &'a str,
}

impl fmt::Display for AppInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { app, program, versions, others } = *self;
        writeln!(f, "<app_info>")?;
        writeln!(f, "  <app><name>{app}</name></app>")?;
        writeln!(f, "  <file_info><name>{program}</name><executable/></file_info>")?;
        for AppVersion { number, platform, plan_class, gpu } in versions {
            writeln!(f, "  <app_version>")?;
            writeln!(f, "    <app_name>{app}</app_name>")?;
            writeln!(f, "    <version_num>{}</version_num>", number.0)?;
            for (tag, text) in [("platform", platform), ("plan_class", plan_class)] {
                if !text.is_empty() {
                    writeln!(f, "    <{tag}>{}</{tag}>", escape_xml(text))?;
                }
            }
            writeln!(f, "    <api_version>{API_VERSION}</api_version>")?;
            if let Some(gpu_type) = gpu.map(GpuClass::client_type) {
                writeln!(f, "    <avg_ncpus>{CPUS_BESIDE_GPU}</avg_ncpus>")?;
                writeln!(f, "    <coproc><type>{gpu_type}</type><count>1</count></coproc>")?;
            }
            writeln!(
                f,
                "    <file_ref><file_name>{program}</file_name><main_program/></file_ref>"
            )?;
            writeln!(f, "  </app_version>")?;
        }
        writeln!(f, "{others}</app_info>")
    }
}
