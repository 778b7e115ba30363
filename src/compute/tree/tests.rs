use super::*;
use crate::compute::simd::Tier;
use crate::math::random::Random;

fn coordinates(rows: usize) -> [Vec<f64>; 2] {
    let times = (0..rows).map(|row| row as f64);
    [times.clone().collect(), times.map(|row| (400.0 - 2.0 * row).powi(-2)).collect()]
}

#[test]
fn a_line_ends_at_its_total_and_never_strays_far() {
    for u in coordinates(90) {
        for total in -300..300 {
            let shifts = shifts(&u, total, Anchor::First);
            assert_eq!([shifts[0], shifts[89]], [0, total]);
            for (shift, at) in shifts.into_iter().zip(&u) {
                let ideal = f64::from(total) * (at - u[0]) / (u[89] - u[0]);
                assert!((f64::from(shift) - ideal).abs() < 2.0, "total {total}");
            }
        }
    }
}

#[test]
fn every_tier_sums_along_the_shifts_of_each_line() {
    const WIDTH: i32 = 211;
    let mut random = Random::new(1);
    for (rows, anchor) in
        [1, 2, 3, 7, 16, 45].into_iter().zip([Anchor::First, Anchor::Middle].repeat(3))
    {
        let matrix =
            Vec::from_iter((0..rows * WIDTH as usize).map(|_| random.bits() as u16 % 2800));
        let at =
            |row: usize, cell: i32| matrix[row * WIDTH as usize + cell.rem_euclid(WIDTH) as usize];
        for u in coordinates(rows) {
            let tree = Tree::new(&u, -70..=50, anchor);
            let plain = |total| {
                let shifts = shifts(&u, total, anchor);
                let cells = |cell| shifts.iter().enumerate().map(move |(row, s)| at(row, cell + s));
                Vec::from_iter((0..100).map(|cell| cells(cell).fold(0, u16::saturating_add)))
            };
            let expected = Vec::from_iter((-70..=50).map(plain));
            for schedule in [tree.in_turn(100), tree.row_by_row(100)] {
                for tier in Tier::available() {
                    let mut found = vec![Vec::new(); expected.len()];
                    Sums::new(tier).tile(
                        &schedule,
                        |row, first, cells| {
                            cells.iter_mut().zip(first..).for_each(|(to, cell)| *to = at(row, cell))
                        },
                        |line, sums| found[line] = sums.to_vec(),
                    );
                    assert!(found == expected, "{rows} rows on {tier}");
                }
            }
        }
    }
}
