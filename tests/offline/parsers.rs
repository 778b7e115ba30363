//! Seeded damage to each kind of file: it is refused, or all that follows from it works.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::strategy::Union;
use proptest::test_runner::{Config, RngSeed};
use waterhole::{WorkUnit, fuzzing};

use crate::work_folder::small_unit;

const NUMBERS: &[&str] = &[
    "",
    "0",
    "1",
    "2",
    "3",
    "5",
    "-1",
    "16",
    "64",
    "0.5",
    "1e-9",
    "1e-300",
    "1000",
    "4096",
    "65536",
    "4294967295",
    "1e12",
    "1e308",
    "-1e308",
    "18446744073709551615",
    "nan",
    "1,5",
];

#[derive(Clone, Debug)]
enum Damage {
    Number(Index, &'static str),
    Byte(Index, u8),
    DropLine(Index),
    RepeatLine(Index, Index),
    CutOff(Index),
}

impl Damage {
    fn apply(&self, mut file: Vec<u8>) -> Vec<u8> {
        let mut lines: Vec<_> = file.split_inclusive(|&byte| byte == b'\n').collect();
        match self {
            _ if file.is_empty() => {}
            Self::Number(which, number) => {
                let starts_value =
                    |&at: &usize| b">: [".contains(&file[at - 1]) && file[at].is_ascii_digit();
                let end = memchr::memmem::find(&file, b"<data ").unwrap_or(file.len());
                let starts: Vec<_> = (1..end).filter(starts_value).collect();
                let Some(&start) = starts.get(which.index(starts.len().max(1))) else {
                    return file;
                };
                let len =
                    file[start..].iter().take_while(|byte| b"0123456789.e-".contains(byte)).count();
                file.splice(start..start + len, number.bytes());
            }
            Self::Byte(at, byte) => *at.get_mut(&mut file) = *byte,
            Self::DropLine(line) => {
                lines.remove(line.index(lines.len()));
                return lines.concat();
            }
            Self::RepeatLine(line, at) => {
                lines.insert(at.index(lines.len()), *line.get(&lines));
                return lines.concat();
            }
            Self::CutOff(at) => file.truncate(at.index(file.len())),
        }
        file
    }
}

fn damaged(file: &str) -> impl Strategy<Value = String> + use<> {
    let (file, index) = (Vec::from(file), any::<Index>);
    let damage = prop_oneof![
        16 => (index(), select(NUMBERS)).prop_map(|(which, number)| Damage::Number(which, number)),
        2 => (index(), any::<u8>()).prop_map(|(at, byte)| Damage::Byte(at, byte)),
        2 => index().prop_map(Damage::DropLine),
        2 => (index(), index()).prop_map(|(line, at)| Damage::RepeatLine(line, at)),
        1 => index().prop_map(Damage::CutOff),
    ];
    prop::collection::vec(damage, 1..4).prop_map(move |damages| {
        let file = damages.iter().fold(file.clone(), |file, damage| damage.apply(file));
        String::from_utf8_lossy(&file).into_owned()
    })
}

fn one_damaged(files: Vec<String>) -> impl Strategy<Value = String> {
    Union::new(files.iter().map(|file| damaged(file)))
}

/// Without this, the tests below could pass by refusing everything.
#[test]
fn the_undamaged_files_are_accepted() {
    assert!(fuzzing::work_unit(small_unit().as_bytes()));
    assert!(fuzzing::result(fuzzing::small_result().as_bytes()));
    assert!(fuzzing::recipe(fuzzing::SMALL_RECIPE.as_bytes()));
    assert!(fuzzing::checkpoint(&fuzzing::small_checkpoint()));
    assert!(fuzzing::init_data(fuzzing::INIT_DATA.as_bytes()));
    assert!(fuzzing::LISTS.iter().all(|list| fuzzing::list(list.as_bytes())));
    assert!(fuzzing::small_labels().iter().all(|label| fuzzing::piece(label.as_bytes())));
    assert!(fuzzing::small_hits().iter().all(|hits| fuzzing::hits(hits.as_bytes())));
}

#[test]
fn a_multibeam_piece_whose_length_is_no_power_of_two_is_refused() {
    let labels = fuzzing::small_labels();
    let label = labels.iter().find(|label| label.contains("multibeam")).unwrap();
    assert!(!fuzzing::piece(label.replace("\"end\":32768", "\"end\":32767").as_bytes()));
}

// The functions of `fuzzing` hold the assertions.
proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1420),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_damaged_unit_is_refused_or_searched(file in damaged(&small_unit())) {
        fuzzing::work_unit(file.as_bytes());
    }

    #[test]
    fn a_damaged_result_is_refused_or_matches_itself(file in damaged(&fuzzing::small_result())) {
        fuzzing::result(file.as_bytes());
    }

    #[test]
    fn a_damaged_recipe_is_refused_or_gives_a_unit(file in damaged(fuzzing::SMALL_RECIPE)) {
        fuzzing::recipe(file.as_bytes());
    }

    #[test]
    fn a_damaged_checkpoint_is_refused_or_resumed(
        file in damaged(std::str::from_utf8(&fuzzing::small_checkpoint()).unwrap())
    ) {
        fuzzing::checkpoint(file.as_bytes());
    }

    #[test]
    fn damaged_init_data_gives_usable_values(file in damaged(fuzzing::INIT_DATA)) {
        fuzzing::init_data(file.as_bytes());
    }

    #[test]
    fn a_damaged_piece_is_refused_or_searched(label in one_damaged(fuzzing::small_labels())) {
        fuzzing::piece(label.as_bytes());
    }

    #[test]
    fn damaged_hits_are_refused_or_merged(hits in one_damaged(fuzzing::small_hits())) {
        fuzzing::hits(hits.as_bytes());
    }

    #[test]
    fn any_name_is_read_as_it_was_written(name in prop::collection::vec(any::<char>(), 0..20)) {
        let escaped: String = name.iter().map(|&character| format!("&#{};", character as u32)).collect();
        let file = crate::work_folder::with_field(&small_unit(), "name", &escaped);
        prop_assert_eq!(WorkUnit::parse(file.as_bytes())?.name().to_owned(), String::from_iter(name));
    }
}
