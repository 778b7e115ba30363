//! Reading the search folders of a campaign, and finding which are of one star.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;

use super::cadence::{Cadence, distrust_a_fixed_position};
use super::sort::{Group, LeftOut};
use crate::narrowband::{Digest, is_one_source};
use crate::sky::Site;
use crate::survey::Folder;

/// The search folders in `folder`, in order of their names. `latest` are those that have just been sorted.
pub fn read(
    folder: &Path,
    latest: &[Group],
    site: Option<Site>,
    left_out: &mut Vec<LeftOut>,
) -> Vec<Cadence> {
    let paths = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let digest = |path| {
        let folder = Folder::new(path);
        (!folder.search_name().is_empty()).then(|| (Digest::of(&folder, site), folder.path))
    };
    let digests: Vec<_> = BTreeSet::from_iter(paths).into_par_iter().filter_map(digest).collect();
    let mut cadences = Vec::new();
    for (digest, path) in digests {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        match digest {
            Ok(digest) => cadences.push(Cadence { name, digest, star: 0 }),
            Err(error) => left_out.push(LeftOut::new(&path, error)),
        }
    }
    count_each_scan_once(&mut cadences, latest, folder, left_out);

    // The folders keep the headers as they were, so the sorter's doubt is raised again here.
    let scans = cadences.iter_mut().flat_map(|cadence| &mut cadence.digest.scans);
    if distrust_a_fixed_position(scans.map(|scan| &mut scan.observation).collect()) {
        let leads = cadences.iter_mut().flat_map(|cadence| &mut cadence.digest.leads);
        leads.for_each(|lead| lead.event.barycentric = Default::default());
    }
    for number in 0..cadences.len() {
        let is_same =
            |&first: &usize| is_one_source(cadences[first].target(), cadences[number].target());
        cadences[number].star =
            (0..number).find(is_same).map_or(number, |first| cadences[first].star);
    }
    for cadence in cadences.iter_mut().filter(|cadence| cadence.may_be_reversed()) {
        let doubt = "two positions alternate, and the target may be the other one if its first scan is lost: \
            `search --cadence --target` judges that";
        cadence.digest.caveats.push(doubt.into());
    }
    cadences
}

/// Of the folders that share a scan, one of the `latest` counts, or else the largest.
fn count_each_scan_once(
    cadences: &mut Vec<Cadence>,
    latest: &[Group],
    folder: &Path,
    left_out: &mut Vec<LeftOut>,
) {
    let latest = BTreeSet::from_iter(latest.iter().map(|group| &group.name));
    cadences.sort_by_key(|cadence| {
        std::cmp::Reverse((latest.contains(&cadence.name), cadence.digest.scans.len()))
    });
    let mut holders = BTreeMap::<_, (String, usize)>::new();
    cadences.retain(|cadence| {
        let scans = cadence
            .digest
            .scans
            .iter()
            .map(|scan| (scan.checksum, scan.observation.start_time.value));
        let scans = Vec::from_iter(scans);
        let Some((holder, size)) = scans.iter().find_map(|scan| holders.get(scan)) else {
            holders.extend(scans.iter().map(|&scan| (scan, (cadence.name.clone(), scans.len()))));
            return true;
        };
        // Nothing is lost if a cadence has only grown.
        if *size <= scans.len() {
            let why = format!(
                "it shares scans with {holder}, which counts in its place: remove one of the two"
            );
            left_out.push(LeftOut::new(&folder.join(&cadence.name), why));
        }
        false
    });
    cadences.sort_by(|a, b| a.name.cmp(&b.name));
}
