//! Which scans of a cadence point at its target.

use crate::error::{ErrorKind, Result};
use crate::recording::{Observation, Origin};

/// Two scans within this point at one source. An off position lies several beams away, and the
/// narrowest beam of a single dish at these frequencies is about this wide.
const SAME_DEGREES: f64 = 0.02;
/// How observatories end the name of an off position: Green Bank, and Parkes.
const OFF_ENDINGS: [&str; 2] = ["_OFF", "_R"];

/// Whether its source's name says that it is an off position.
pub fn is_marked_off(scan: &Observation) -> bool {
    OFF_ENDINGS.iter().any(|end| scan.target.to_uppercase().ends_with(end))
}

/// "HIP 1234" and "hip_1234" are one star.
pub fn plain_name(name: &str) -> String {
    name.replace([' ', '_', '\u{a0}'], "").to_uppercase()
}

/// Whether two scans lie within some degrees, or else have one name, if either is known.
pub fn are_within(a: &Observation, b: &Observation, degrees: f64) -> Option<bool> {
    let are_named = !a.target.is_empty() && !b.target.is_empty();
    let by_name = || are_named.then(|| plain_name(&a.target) == plain_name(&b.target));
    a.degrees_from(b).map(|apart| apart <= degrees).or_else(by_name)
}

/// Whether two scans are known to point at one source.
pub fn is_one_source(a: &Observation, b: &Observation) -> bool {
    are_within(a, b, SAME_DEGREES) == Some(true)
}

/// For each scan, whether it points at the target.
///
/// The target is the one that is `named`, or else the position that recurs most, or else the name that
/// does. If the headers tell nothing, it is the first, third and so on.
pub fn on_target(scans: &[&Observation], named: Option<&str>) -> Result<Vec<bool>> {
    if let Some(name) = named {
        return by_name(scans, name);
    }
    let unmarked = Vec::from_iter(scans.iter().map(|scan| !is_marked_off(scan)));
    let have_positions = scans.iter().all(|scan| scan.position.origin != Origin::Assumed);
    let have_names = scans.iter().all(|scan| !scan.target.is_empty());
    let told = [
        Some(unmarked).filter(|on| on.contains(&true) && on.contains(&false)),
        recurring(scans, is_one_source).filter(|_| have_positions),
        recurring(scans, |a, b| plain_name(&a.target) == plain_name(&b.target))
            .filter(|_| have_names),
    ];
    let odd = || (0..scans.len()).map(|index| index % 2 == 0).collect();
    Ok(told.into_iter().flatten().next().unwrap_or_else(odd))
}

/// Marks the largest group of scans that are alike, or the earliest of the largest. `None` if no two are
/// alike, or all are.
fn recurring(
    scans: &[&Observation],
    are_alike: impl Fn(&Observation, &Observation) -> bool,
) -> Option<Vec<bool>> {
    let groups = scans
        .iter()
        .rev()
        .map(|one| Vec::from_iter(scans.iter().map(|other| are_alike(one, other))));
    let size = |group: &Vec<bool>| group.iter().filter(|&&is_in| is_in).count();
    groups.max_by_key(size).filter(|group| (2..scans.len()).contains(&size(group)))
}

fn by_name(scans: &[&Observation], name: &str) -> Result<Vec<bool>> {
    let name = name.trim();
    let on = Vec::from_iter(scans.iter().map(|scan| {
        [&scan.target, &scan.name].iter().any(|own| plain_name(own) == plain_name(name))
    }));
    let names = Vec::from_iter(scans.iter().map(|scan| scan.target_or_name()));
    let fault = match (on.contains(&true), on.contains(&false)) {
        (true, true) => return Ok(on),
        (true, false) => "every scan",
        (false, _) => "no scan",
    };
    Err(ErrorKind::Input
        .because(format_args!("--target {name} names {fault}: they are of {}", names.join(", "))))
}
