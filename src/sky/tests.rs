//! The timing against PINT's, and `.par` files as users have them.

use serde_json::Value;

use super::earth::{Day, LIGHT_M_PER_S, dot};
use super::*;
use crate::math::wrap;

const B0329: &str = include_str!("../../wu-samples/B0329+54.par");

#[test]
fn delays_and_phases_agree_with_the_reference_rows() {
    let reference: Value =
        serde_json::from_str(include_str!("../../tests/pulses/data/timing.json")).unwrap();
    let rows = reference["rows"].as_array().unwrap();
    assert_eq!(rows.len(), 12);
    for row in rows {
        let word = |name: &str| row[name].as_str().unwrap();
        let number = |name: &str| row[name].as_f64().unwrap();
        let par = reference["sources"][word("source")].as_str().unwrap();
        let pulsar = Pulsar::parse(if par.ends_with(".par") { B0329 } else { par }).unwrap();
        let place = ["latitude_deg", "longitude_deg", "height_m"]
            .map(|name| reference["sites"][word("site")][name].to_string());
        let start = format!("{}Z", word("utc")).parse().unwrap();
        let observer = Observer::new(place.join(",").parse().unwrap(), start, 20.0).unwrap();

        let state = observer.at(0.0);
        let toward = pulsar.direction(state.day);
        let turns = |time_s| pulsar.turns(&observer, time_s, 1e6 * number("frequency_mhz"));
        let differences = [
            (
                "barycentric_delay_s",
                dot(state.position_m, toward) / LIGHT_M_PER_S - number("barycentric_delay_s"),
            ),
            (
                "velocity_toward_m_s",
                LIGHT_M_PER_S * observer.approach(0.0, number("ra_deg"), number("dec_deg"))
                    - number("velocity_toward_m_s"),
            ),
            (
                "phase_as_seconds",
                (turns(0.0) - number("turns") - number("phase")) * pulsar.period_s(),
            ),
        ];
        for (name, difference) in differences {
            let most = reference["tolerances"][name].as_f64().unwrap();
            assert!(difference.abs() < most, "{name} is off by {difference} in {row}");
        }
        let named = Site::of_telescope(&word("site").replace('_', " ")).unwrap();
        let there = pulsar.turns(&Observer::new(named, start, 0.0).unwrap(), 0.0, 1e9);
        assert!(
            wrap(there - pulsar.turns(&observer, 0.0, 1e9), 1.0).abs() * pulsar.period_s() < 5e-6
        );
    }
}

/// Every 23rd day from 1990 to 2098. A system whose sines changed one bit would give another sum.
#[test]
fn the_rounded_orbit_is_the_same_on_every_system() {
    let mut checksum = crc32fast::Hasher::new();
    for day in (47_892..87_700).step_by(23).map(|mjd| Day::at(mjd.into())) {
        let values =
            day.position_m.into_iter().chain(day.velocity_m_per_s).chain([day.tdb_less_tt_s]);
        values.for_each(|value| checksum.update(&(value + 0.0).to_le_bytes()));
    }
    assert_eq!(checksum.finalize(), 2_510_828_163);
}

#[test]
fn periods_comments_and_tcb_give_the_same_pulsar() {
    let rest = "psr B1\r\nRA 03:00:00\r\nDECJ -00:30:00 1 0.1\r\nC F0 3\r\n#BINARY BT\r\nDM 5\r\nTZRSITE @\r\n";
    let parse = |lines: &str| Pulsar::parse(&format!("{rest}{lines}")).unwrap();
    let tdb = parse("P0 0.5\nP1 1D-15\nPEPOCH 53144.0003725");
    assert_eq!((tdb.ra_degrees, tdb.dec_degrees, tdb.spin), (45.0, -0.5, [2.0, -4e-15, 0.0]));
    let tcb = parse("F0 1.9999999689896047\nF1 -4E-15\nPEPOCH 53144.000527552\nEPHVER 5");
    let [a, b] = [tdb, tcb].map(|pulsar| pulsar.turns_at_barycentre([61_000.0, 0.0]));
    assert!((a - b).abs() < 1e-4, "{a} and {b}");
}

#[test]
fn what_cannot_be_followed_is_refused_by_name() {
    for (line, words) in [
        ("BINARY ELL1", "in a binary"),
        ("GLEP_1 55000", "GLEP_1"),
        ("ELONG 12", "ecliptic"),
        ("F0 2", "two values of F0"),
        ("F2 1,5e-27", "F2 is no number"),
        ("F2 nan", "no pulsar has its F2"),
    ] {
        let cause = Pulsar::parse(&format!("{B0329}{line}\n")).unwrap_err();
        assert!(cause.contains(words), "{cause}");
    }
    assert!(Pulsar::parse(&B0329.replace("PEPOCH", "#")).unwrap_err().contains("no PEPOCH"));
    assert!(
        ["91,0", "1", "1,2,3,4", "52,8,6,4", "nan,0"]
            .iter()
            .all(|text| text.parse::<Site>().is_err())
    );
}
