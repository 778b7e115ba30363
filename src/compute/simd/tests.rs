//! Each type's instructions against their definitions.

use super::{Routine, Tier, Vector, Words, transpose};

struct Check;

fn vector<V: Vector>(value: impl Fn(usize) -> f32) -> V {
    let mut vector = V::zero();
    vector.lanes_mut().iter_mut().enumerate().for_each(|(lane, place)| *place = value(lane));
    vector
}

impl Routine for Check {
    type Output = ();

    /// The values are whole numbers, so a fused product rounds as a plain one does.
    fn run<V: Vector>(self) {
        let a = |lane: usize| (9000 + 3500 * lane) as f32;
        let b = |lane: usize| (lane * 40_503 % 65_536) as f32;
        let (x, y, two) = (vector::<V>(a), vector::<V>(b), V::splat(2.0));
        let [words, swapped] = [[x, y], [y, x]].map(V::pack);
        let check = |name: &str, found: V, expected: &dyn Fn(usize) -> f32| {
            assert_eq!(found.lanes(), vector::<V>(expected).lanes(), "{name}, {} lanes", V::LANES);
        };
        check("arithmetic", (x + y) * two - y / x, &|i| (a(i) + b(i)) * 2.0 - b(i) / a(i));
        check("add_product", x.add_product(y, two), &|i| a(i) + 2.0 * b(i));
        check("sub_product", x.sub_product(y, two), &|i| a(i) - 2.0 * b(i));
        check("min", x.min(y), &|i| a(i).min(b(i)));
        check("max", x.max(y), &|i| a(i).max(b(i)));
        check("sqrt", x.sqrt(), &|i| a(i).sqrt());
        check("reverse", x.reverse(), &|i| a(V::LANES - 1 - i));
        check("unzip", x.unzip(y)[1], &|i| [a, b][i / 2 % 2](i / 4 * 4 + i % 2 * 2 + 1));
        check("pack", V::unpack(V::pack([x, y + V::splat(0.75)]))[1], &b);
        check("plus", V::unpack(words.plus(swapped))[0], &|i| (a(i) + b(i)) % 65_536.0);
        check("average", V::unpack(words.average(swapped))[1], &|i| ((a(i) + b(i)) / 2.0).ceil());
        check("max of words", V::unpack(words.max(swapped))[0], &|i| a(i).max(b(i)));

        let pair = |low: i16, high: i16| {
            f32::from_bits(u32::from(low as u16) | u32::from(high as u16) << 16)
        };
        let pairs = [vector::<V>(|i| pair(-(i as i16), -1)); 6];
        let products = V::sum_of_pair_products(&pairs, &[V::splat(pair(300, -7)); 6]);
        check("products of pairs", products, &|i| 6.0 * (7.0 - 300.0 * i as f32));
        assert!(x.reaches(y).eq((0..V::LANES).filter(|&i| a(i) >= b(i))));
        assert_eq!([x, V::splat(f32::NAN)].map(|z| z.reaches(x).count()), [V::LANES; 2]);
        transpose(
            |row| vector::<V>(|column| a(row) + b(column)),
            |column, found| assert_eq!(found.lanes(), (x + V::splat(b(column))).lanes()),
        );
    }
}

#[test]
fn every_vector_type_does_what_the_trait_says() {
    Tier::available().into_iter().for_each(|tier| tier.run(Check));
    Check.run::<super::arrays::F32x4>();
}
