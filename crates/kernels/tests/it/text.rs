//! The vector kernels against the standard library, on seeded text of every length around a view's and a window's.

use towada_ir::{Comparison, Expr, Kind, LocalId, Op, Type, Value};
use towada_kernels::csharp::{INDEXER, Intrinsic};

use crate::{call, column, literal, node, run};

const INT: Type = Type::required(Kind::I32);

fn text(random: &mut fastrand::Rng, longest: usize) -> String {
    let alphabet: Vec<char> = ["ab", "aab,", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab,", "aB,é東😀"]
        [random.usize(..4)]
    .chars()
    .collect();
    (0..random.usize(..=longest)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
}

/// Checks an expression over a column of text and a constant needle, which may be empty.
fn check(expr: impl Fn(Expr, Expr) -> Expr, expected: impl Fn(&str, &str) -> Value) {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..60 {
        let texts: Vec<_> = (0..40).map(|_| text(&mut random, [12, 70, 200][round % 3])).collect();
        let needle = text(&mut random, [2, 2, 4, 20, 40][round % 5]);
        let values: Vec<_> = texts.iter().map(|text| Value::string(text.as_str())).collect();
        let expr = expr(column(0, Type::STRING), literal(Value::string(needle.as_str()), Type::STRING));
        for (text, ours) in texts.iter().zip(run(&expr, &[(&values, Type::STRING)]).unwrap()) {
            assert_eq!(ours, expected(text, &needle), "{text:?} and {needle:?}");
        }
    }
}

fn units(text: &str) -> Value {
    Value::Int(text.encode_utf16().count() as i64)
}

fn strings() -> Type {
    Type::optional(Kind::Array(Type::STRING.into()))
}

fn list<'a>(pieces: impl Iterator<Item = &'a str>) -> Value {
    Value::List(pieces.map(Value::string).collect())
}

fn split(text: Expr) -> Expr {
    let commas = Type::optional(Kind::Array(Type::required(Kind::Char).into()));
    call("string", "Split", "params", vec![text, literal(Value::List([Value::UInt(44)].into()), commas)], strings())
}

#[test]
fn searches() {
    let test = |name| move |text, needle| call("string", name, "(string value)", vec![text, needle], Type::BOOL);
    check(test("Contains"), |text, needle| Value::Bool(text.contains(needle)));
    check(test("StartsWith"), |text, needle| Value::Bool(text.starts_with(needle)));
    check(test("EndsWith"), |text, needle| Value::Bool(text.ends_with(needle)));
    check(
        |text, needle| call("string", "IndexOf", "(string value)", vec![text, needle], INT),
        |text, needle| text.find(needle).map_or(Value::Int(-1), |at| units(&text[..at])),
    );
    check(|text, _| call("string", "Length", "", vec![text], INT), |text, _| units(text));
}

#[test]
fn comparisons() {
    let compare = |how| move |text, needle| node(Op::Compare(how), vec![text, needle], Type::BOOL);
    check(compare(Comparison::Equal), |text, needle| Value::Bool(text == needle));
    check(compare(Comparison::Less), |text, needle| Value::Bool(text < needle));
    check(compare(Comparison::GreaterOrEqual), |text, needle| Value::Bool(text >= needle));
}

#[test]
fn edits() {
    let constant = |text: &str| literal(Value::string(text), Type::STRING);
    let concat = |parts| node(Op::Call(Intrinsic::Concat.function()), parts, Type::STRING);
    check(
        |text, _| call("string", "ToUpper", "()", vec![text], Type::STRING),
        |text, _| Value::string(text.to_uppercase()),
    );
    check(
        |text, needle| {
            let args = vec![text, concat(vec![needle, constant("a")]), constant("<>")];
            call("string", "Replace", "oldValue", args, Type::STRING)
        },
        |text, needle| Value::string(text.replace(&format!("{needle}a"), "<>")),
    );
}

#[test]
fn splits_and_their_fusions() {
    check(|text, _| split(text), |text, _| list(text.split(',')));
    check(
        |text, _| call("[]", "Length", "", vec![split(text)], INT),
        |text, _| Value::Int(text.split(',').count() as i64),
    );
    check(
        |text, _| call("[]", INDEXER, "", vec![split(text), literal(Value::Int(0), INT)], Type::STRING),
        |text, _| Value::string(text.split(',').next().unwrap()),
    );
    check(
        |text, _| call("IEnumerable", "Last", "()", vec![split(text)], Type::STRING),
        |text, _| Value::string(text.rsplit(',').next().unwrap()),
    );
    check(
        |text, needle| {
            let piece = node(Op::Local(LocalId(0)), Vec::new(), Type::STRING);
            let test = call("string", "EndsWith", "(string value)", vec![piece, needle], Type::BOOL);
            let args = vec![split(text), node(Op::Lambda(vec![LocalId(0)]), vec![test], Type::BOOL)];
            call("IEnumerable", "Where", "Func<T, bool>", args, strings())
        },
        |text, needle| list(text.split(',').filter(|piece| piece.ends_with(needle))),
    );
}

#[test]
fn like() {
    fn matches(text: &[char], pattern: &[char]) -> bool {
        match (text, pattern) {
            (_, []) => text.is_empty(),
            (_, ['%', rest @ ..]) => (0..=text.len()).any(|skip| matches(&text[skip..], rest)),
            ([next, text @ ..], [wanted, rest @ ..]) => (wanted == next || *wanted == '_') && matches(text, rest),
            ([], _) => false,
        }
    }
    let mut random = fastrand::Rng::with_seed(3);
    let texts: Vec<_> = (0..2000).map(|_| text(&mut random, 6)).collect();
    let mut pattern = || (0..random.usize(..6)).map(|_| ['a', 'b', '%', '%', '_', 'é'][random.usize(..6)]).collect();
    let patterns: Vec<String> = (0..texts.len()).map(|_| pattern()).collect();
    let values = |texts: &[String]| texts.iter().map(|text| Value::string(text.as_str())).collect::<Vec<_>>();
    let expr =
        node(Op::Call(Intrinsic::Like.function()), vec![column(0, Type::STRING), column(1, Type::STRING)], Type::BOOL);
    let ours = run(&expr, &[(&values(&texts), Type::STRING), (&values(&patterns), Type::STRING)]).unwrap();
    for ((text, pattern), ours) in texts.iter().zip(&patterns).zip(ours) {
        let expected = matches(&Vec::from_iter(text.chars()), &Vec::from_iter(pattern.chars()));
        assert_eq!(ours, Value::Bool(expected), "{text:?} LIKE {pattern:?}");
    }
}
