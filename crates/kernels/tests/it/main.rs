//! The evaluator and the library, through the crate's public API. The C# itself is tested end to end, in
//! `crates/towada/tests/cases/csharp` and `tests/dotnet`.

mod evaluator;
mod text;

use towada_ir::{Expr, Op, Settings, Span, Type, Value};
use towada_kernels::{Evaluator, array_of, csharp, value_at};

fn node(op: Op, args: Vec<Expr>, ty: Type) -> Expr {
    Expr::new(op, args, ty, Span::default())
}

fn literal(value: Value, ty: Type) -> Expr {
    node(Op::Literal(value), Vec::new(), ty)
}

fn column(index: usize, ty: Type) -> Expr {
    node(Op::Column(index), Vec::new(), ty)
}

/// A call of the first overload whose signature holds `part`.
fn call(owner: &str, name: &str, part: &str, args: Vec<Expr>, ty: Type) -> Expr {
    let member = csharp::members(owner, name).into_iter().find(|member| member.text.contains(part)).unwrap();
    node(Op::Call(member.function()), args, ty)
}

fn run(expr: &Expr, columns: &[(&[Value], Type)]) -> towada_ir::Result<Vec<Value>> {
    let rows = columns[0].0.len();
    let arrays: Vec<_> = columns.iter().map(|(values, ty)| array_of(values, ty)).collect();
    let result = Evaluator::new(std::slice::from_ref(expr), &Settings::default())?.evaluate(&arrays, rows)?.remove(0);
    result.to_data().validate_full().unwrap();
    Ok((0..rows).map(|row| value_at(&result, row, &expr.ty)).collect())
}

#[test]
fn the_manual_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/functions.md");
    if std::env::var_os("TOWADA_BLESS").is_some() {
        std::fs::write(path, csharp::manual()).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == csharp::manual(), "rewrite it with TOWADA_BLESS=1");
}
