//! The IR's operators, where no script reaches them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int32Type};
use arrow_array::{Array, ArrayRef, Int32Array};
use towada_ir::{Arithmetic, Column, Kind, LocalId, Op, Overflow, Settings, Type, Value};
use towada_kernels::{Evaluator, array_of, arrow_type, key, repeat, value_at};

use crate::{call, column, literal, node, run};

const INT: Type = Type::required(Kind::I32);

#[test]
fn constants_come_back_from_their_arrays() {
    let list = |values: &[Value]| Value::List(values.into());
    let map = Type::optional(Kind::Map(Type::STRING.into(), Type::optional(Kind::F32).into()));
    let ty = Type::optional(Kind::Struct([Column::new("a", map), Column::new("b", Type::optional(Kind::Guid))].into()));
    let entry = list(&[Value::string("a key of more than twelve bytes"), Value::real(0.5)]);
    let values = [list(&[list(&[entry]), Value::Null]), Value::Null, list(&[Value::Null, Value::Fixed([7; 16])])];
    let array = array_of(&values, &ty);
    assert_eq!(*array.data_type(), arrow_type(&ty));
    for (row, value) in values.iter().enumerate() {
        assert_eq!(
            [value_at(&array, row, &ty), value_at(&repeat(value, &ty, 3), 2, &ty)],
            [value.clone(), value.clone()]
        );
    }
}

#[test]
fn and_and_or_are_three_valued() {
    let (ty, truths) = (Type::optional(Kind::Bool), [Value::Bool(false), Value::Null, Value::Bool(true)]);
    let left: Vec<_> = (0..9).map(|row| truths[row / 3].clone()).collect();
    let right: Vec<_> = (0..9).map(|row| truths[row % 3].clone()).collect();
    for (op, pick) in [(Op::And, usize::min as fn(_, _) -> _), (Op::Or, usize::max)] {
        // A `Coalesce` is not cheap, so it runs on the picked rows only.
        for second in [column(1, ty.clone()), node(Op::Coalesce, vec![column(1, ty.clone())], ty.clone())] {
            let expr = node(op.clone(), vec![column(0, ty.clone()), second], ty.clone());
            let expected: Vec<_> = (0..9).map(|row| truths[pick(row / 3, row % 3)].clone()).collect();
            assert_eq!(run(&expr, &[(&left, ty.clone()), (&right, ty.clone())]).unwrap(), expected);
        }
    }
}

#[test]
fn the_value_under_a_null_never_fails() {
    let ty = INT.or_null();
    let divisors: ArrayRef = Arc::new(Int32Array::new(vec![9, 0, 2].into(), Some(vec![true, false, true].into())));
    let args = vec![literal(Value::Int(10), INT), column(0, ty.clone())];
    let expr = node(Op::Arithmetic(Arithmetic::Divide, Overflow::Throw), args, ty);
    let results = Evaluator::new(&[expr], &Settings::default()).unwrap().evaluate(&[divisors.slice(1, 2)], 2).unwrap();
    assert_eq!(results[0].as_primitive::<Int32Type>(), &Int32Array::from(vec![None, Some(5)]));
}

#[test]
fn an_inner_local_hides_an_outer_one_only_inside() {
    let local = || node(Op::Local(LocalId(0)), Vec::new(), INT);
    let bind = |value, body| node(Op::Let(vec![LocalId(0)]), vec![value, body], INT);
    let minus = |a, b| node(Op::Arithmetic(Arithmetic::Subtract, Overflow::Wrap), vec![a, b], INT);
    let expr = bind(column(0, INT), minus(bind(minus(literal(Value::Int(100), INT), local()), local()), local()));
    assert_eq!(run(&expr, &[(&[Value::Int(1), Value::Int(7)], INT)]).unwrap(), [Value::Int(98), Value::Int(86)]);
}

#[test]
fn the_limit_on_items_counts_only_those_that_are_made() {
    let list = Type::optional(Kind::Array(INT.into()));
    let range = call("Enumerable", "Range", "", vec![literal(Value::Int(0), INT), column(0, INT)], list.clone());
    let constant = literal(Value::List(vec![Value::Int(1); 1000].into()), list);
    let too_many = run(&call("IEnumerable", "Count", "()", vec![range], INT), &[(&[Value::Int(100_000_001)], INT)]);
    assert!(too_many.unwrap_err().message.contains("value-size"));

    // A constant list is not copied for each row.
    let item = call("[]", towada_kernels::csharp::INDEXER, "", vec![constant, column(0, INT)], INT);
    let indices = vec![Value::Int(999); 200_000];
    assert_eq!(run(&item, &[(&indices, INT)]).unwrap(), vec![Value::Int(1); 200_000]);
}

#[test]
fn keys_give_equal_reals_equal_bits() {
    let ty = Type::required(Kind::F64);
    let keys = key(&array_of(&[f64::NAN, -f64::NAN, f64::NEG_INFINITY, -0.0, 0.0].map(Value::real), &ty), &ty);
    let keys = keys.as_primitive::<Float64Type>().values();
    let orders: Vec<_> = keys.windows(2).map(|pair| pair[0].total_cmp(&pair[1]) as i8).collect();
    assert_eq!(orders, [0, -1, -1, 0]);

    let plain = array_of(&[Value::real(1.0)], &ty);
    assert!(Arc::ptr_eq(&key(&plain, &ty), &plain));
}
