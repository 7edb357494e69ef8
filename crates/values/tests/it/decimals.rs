use proptest::prelude::*;
use towada_values::{Culture, Decimal, NumberStyles, Rounding, parse_decimal};

use crate::{outcome, seeded};

fn decimal(text: &str) -> Decimal {
    parse_decimal(text.as_bytes(), NumberStyles::NUMBER, Culture::EnUs).unwrap()
}

#[test]
fn arithmetic_keeps_scales() {
    for line in [
        "1.10 + 2.2 = 3.30",
        "-2.500 * 0.5 = -1.2500",
        "-2.500 / 0.5 = -5.00",
        "10 / 4 = 2.5",
        "2 / 3 = 0.6666666666666666666666666667",
        "1000000000000.01 / 0.0000001 = 10000000000000100000",
        "1000000000000.01 % 0.0000001 = 0.0000000",
        "1.10 % 2.2 = 1.10",
        "1 / 0 = DivideByZeroException",
        "79228162514264337593543950335 + 0.4 = 79228162514264337593543950335",
        "79228162514264337593543950335 + 0.5 = OverflowException",
        "0.0000000000000000000000000005 * 0.5 = 0.0000000000000000000000000002",
    ] {
        let [a, operator, b, _, expected] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let operation = match operator {
            "+" => Decimal::checked_add,
            "*" => Decimal::checked_mul,
            "/" => Decimal::checked_div,
            _ => Decimal::checked_rem,
        };
        assert_eq!(outcome(operation(decimal(a), decimal(b))), expected, "{line}");
    }
}

#[test]
fn rounding_and_conversion() {
    let modes = [Rounding::ToEven, Rounding::AwayFromZero, Rounding::Truncate, Rounding::Floor, Rounding::Ceiling];
    assert_eq!(
        modes.map(|mode| decimal("-2.345").round(2, mode).to_string()),
        ["-2.34", "-2.35", "-2.34", "-2.35", "-2.34"]
    );
    assert_eq!(decimal("7").round(2, Rounding::ToEven).to_string(), "7");
    assert_eq!(
        [0.1 + 0.2, 1e20, 1e-30, 1e29].map(|value| outcome(Decimal::from_f64(value))),
        ["0.3", "100000000000000000000", "0", "OverflowException"]
    );
    assert_eq!(decimal("1.0").key(), decimal("1.00").key());
}

prop_compose! {
    fn any_decimal()(negative: bool, bits: u128, shift in 32..128u32, scale in 0..=28u32) -> Decimal {
        Decimal::new(negative, bits >> shift, scale).unwrap()
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn keys_sort_as_differences_do(a in any_decimal(), b in any_decimal()) {
        let expected = a.checked_sub(b).map_or(a.signum(), Decimal::signum).cmp(&0);
        prop_assert_eq!((a.cmp(&b), a.key().cmp(&b.key())), (expected, expected));
    }

    #[test]
    fn text_and_bytes_keep_the_scale(value in any_decimal()) {
        for read in [decimal(&value.to_string()), Decimal::from_bytes(value.to_bytes())] {
            prop_assert_eq!((read, read.scale()), (value, value.scale()));
        }
    }

    #[test]
    fn division_undoes_an_exact_product(a: i32, b in 1..i64::MAX, scales in (0..14u32, 0..14u32)) {
        let a = Decimal::new(a < 0, a.unsigned_abs().into(), scales.0).unwrap();
        let b = Decimal::new(false, b as u128, scales.1).unwrap();
        prop_assert_eq!(a.checked_mul(b).unwrap().checked_div(b).unwrap(), a);
    }
}
