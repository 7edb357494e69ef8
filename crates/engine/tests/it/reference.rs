//! The meaning of a job, written as plainly as can be: rows of values, and no optimisation.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use towada_ir::*;

pub(crate) type Row = Vec<Value>;

pub(crate) fn csv(columns: &[Column], rows: &[Row]) -> String {
    let format = OutputFormat::Text(TextOutput::new(crate::generator::dialect()));
    let array = |(index, column): (usize, &Column)| {
        towada_kernels::array_of(&rows.iter().map(|row| row[index].clone()).collect::<Vec<_>>(), &column.ty)
    };
    let (arrays, mut bytes): (Vec<_>, _) = (columns.iter().enumerate().map(array).collect(), Vec::new());
    towada_formats::Encoder::new(&format, columns, "a.csv", &Settings::default())
        .unwrap()
        .encode(&arrays, rows.len(), &mut bytes)
        .unwrap();
    String::from_utf8(bytes).unwrap()
}

pub(crate) fn outputs(job: &Job, tables: &HashMap<String, Vec<Row>>) -> Vec<String> {
    let results = evaluate(job, tables);
    let text = |output: &Output| {
        let mut rows = results[output.input.0].clone();
        rows.sort_by(|a, b| compare_rows(a, b, &output.order));
        let columns: Vec<usize> = output.columns.iter().map(|column| column.0).collect();
        let types: Vec<Column> = columns.iter().map(|&column| job[output.input].columns[column].clone()).collect();
        csv(&types, &rows.iter().map(|row| pick(row, &columns)).collect::<Vec<_>>())
    };
    job.outputs.iter().map(text).collect()
}

pub(crate) fn evaluate(job: &Job, tables: &HashMap<String, Vec<Row>>) -> Vec<Vec<Row>> {
    let mut results: Vec<Vec<Row>> = Vec::new();
    for node in &job.nodes {
        let input = node.inputs.first().map_or(&[][..], |input| &results[input.0]);
        let rows = match &node.operator {
            Operator::Scan(_) => tables[&format!("in{}.csv", results.len())].clone(),
            Operator::Values(rows) => rows.clone(),
            Operator::Project(exprs) => {
                input.iter().map(|row| exprs.iter().map(|expr| scalar(expr, row)).collect()).collect()
            }
            Operator::Filter(predicate) => {
                input.iter().filter(|row| scalar(predicate, row) == Value::Bool(true)).cloned().collect()
            }
            Operator::Union => node.inputs.iter().flat_map(|input| results[input.0].clone()).collect(),
            Operator::Explode(explode) => input.iter().flat_map(|row| exploded(row, explode)).collect(),
            Operator::Join(join) => {
                let widths = [0, 1].map(|side| job[node.inputs[side]].columns.len());
                joined(join, input, &results[node.inputs[1].0], widths)
            }
            Operator::Aggregate { keys, calls } => {
                let mut groups = grouped(input, keys);
                if keys.is_empty() {
                    groups.entry(Vec::new()).or_default();
                }
                groups
                    .into_iter()
                    .map(|(key, rows)| {
                        key.into_iter().chain(calls.iter().map(|call| aggregated(call, &rows))).collect()
                    })
                    .collect()
            }
            Operator::Window(window) => {
                grouped(input, &window.partition).into_values().flat_map(|rows| windowed(window, rows)).collect()
            }
            Operator::Limit(limit) => {
                let mut rows = input.to_vec();
                rows.sort_by(|a, b| compare_rows(a, b, &limit.order));
                rows.into_iter().skip(limit.offset as usize).take(limit.fetch.unwrap_or(u64::MAX) as usize).collect()
            }
        };
        results.push(rows);
    }
    results
}

fn pick(row: &Row, columns: &[usize]) -> Row {
    columns.iter().map(|&column| row[column].clone()).collect()
}

fn compare(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Bool(a), Value::Bool(b)) => a.cmp(b),
        (Value::Real(a), Value::Real(b)) => a.get().total_cmp(&b.get()),
        (Value::String(a), Value::String(b)) => a.cmp(b),
        _ => panic!("{a:?} and {b:?} have no order"),
    }
}

fn compare_rows(a: &Row, b: &Row, order: &[SortKey]) -> Ordering {
    let by_key = |key: &SortKey| match (&a[key.column], &b[key.column]) {
        (a, b) if a.is_null() || b.is_null() => (a.is_null() != key.nulls_first).cmp(&(b.is_null() != key.nulls_first)),
        (a, b) if key.descending => compare(b, a),
        (a, b) => compare(a, b),
    };
    order.iter().map(by_key).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

fn scalar(expr: &Expr, row: &Row) -> Value {
    let args: Vec<Value> = expr.args.iter().map(|arg| scalar(arg, row)).collect();
    let ordered = |test: fn(Ordering) -> bool| !args.contains(&Value::Null) && test(compare(&args[0], &args[1]));
    Value::Bool(match &expr.op {
        Op::Column(column) => return row[*column].clone(),
        Op::Literal(value) => return value.clone(),
        Op::And => args.iter().all(|arg| *arg == Value::Bool(true)),
        Op::Compare(Comparison::Equal) => args[0] == args[1],
        Op::Compare(Comparison::NotEqual) => args[0] != args[1],
        Op::Compare(Comparison::LessOrEqual) => ordered(Ordering::is_le),
        Op::Compare(Comparison::Greater) => ordered(Ordering::is_gt),
        other => panic!("{other:?} is not generated"),
    })
}

fn exploded(row: &Row, explode: &Explode) -> Vec<Row> {
    let items = match &row[explode.column] {
        Value::List(items) if !items.is_empty() => items.to_vec(),
        _ => vec![Value::Null; usize::from(explode.outer)],
    };
    items
        .into_iter()
        .map(|item| {
            row.iter()
                .map(|value| if let Value::List(_) = value { Value::Null } else { value.clone() })
                .chain([item])
                .collect()
        })
        .collect()
}

fn grouped<'a>(rows: &'a [Row], keys: &[usize]) -> HashMap<Row, Vec<&'a Row>> {
    let mut groups: HashMap<Row, Vec<&Row>> = HashMap::new();
    rows.iter().for_each(|row| groups.entry(pick(row, keys)).or_default().push(row));
    groups
}

/// Finds the rows of `side` that match a row of the other.
fn matcher<'a>(join: &Join, rows: &'a [Row], side: usize) -> impl Fn(&Row) -> std::rc::Rc<[&'a Row]> + use<'a> {
    let (left, right): (Vec<usize>, Vec<usize>) = join.keys.iter().copied().unzip();
    let (own, other) = if side == 0 { (left, right) } else { (right, left) };
    let groups = grouped(rows, &own).into_iter().filter(|(key, _)| join.nulls_match || !key.contains(&Value::Null));
    let groups: HashMap<Row, std::rc::Rc<[&Row]>> = groups.map(|(key, rows)| (key, rows.into())).collect();
    move |row| groups.get(&pick(row, &other)).cloned().unwrap_or_default()
}

pub(crate) fn match_count(join: &Join, left: &[Row], right: &[Row]) -> usize {
    let in_right = matcher(join, right, 1);
    left.iter().map(|row| in_right(row).len()).sum()
}

fn joined(join: &Join, left: &[Row], right: &[Row], widths: [usize; 2]) -> Vec<Row> {
    let (in_left, in_right) = (matcher(join, left, 0), matcher(join, right, 1));
    if !join.kind.keeps_right() {
        return left.iter().filter(|row| in_right(row).is_empty() == (join.kind == JoinKind::Anti)).cloned().collect();
    }
    let mut rows = Vec::new();
    for row in left {
        rows.extend(in_right(row).iter().map(|other| [&row[..], other].concat()));
        if in_right(row).is_empty() && matches!(join.kind, JoinKind::Left | JoinKind::Full) {
            rows.push([row.clone(), vec![Value::Null; widths[1]]].concat());
        }
    }
    let unmatched =
        right.iter().filter(|row| matches!(join.kind, JoinKind::Right | JoinKind::Full) && in_left(row).is_empty());
    rows.extend(unmatched.map(|row| [vec![Value::Null; widths[0]], row.clone()].concat()));
    rows
}

fn aggregated(call: &AggregateCall, rows: &[&Row]) -> Value {
    let rows = rows.iter().filter(|row| call.filter.is_none_or(|filter| row[filter] == Value::Bool(true)));
    let mut values: Vec<Value> =
        rows.map(|row| call.args.first().map_or(Value::Int(1), |&arg| row[arg].clone())).collect();
    let mut seen = HashSet::new();
    values.retain(|value| {
        (call.function == AggregateFunction::Array || !value.is_null())
            && (!call.distinct || seen.insert(value.clone()))
    });
    let add = |a: Value, b: Value| match (a, b) {
        (Value::Real(a), Value::Real(b)) => Value::real(a.get() + b.get()),
        (a, b) => Value::Int(a.as_i64().unwrap() + b.as_i64().unwrap()),
    };
    let count = values.len() as i64;
    let result = match call.function {
        AggregateFunction::Count => Some(Value::Int(count)),
        AggregateFunction::Sum => values.into_iter().reduce(add),
        AggregateFunction::Average => {
            values.into_iter().reduce(add).map(|sum| Value::Int(sum.as_i64().unwrap() / count))
        }
        AggregateFunction::Min => values.into_iter().min_by(compare),
        AggregateFunction::Max => values.into_iter().max_by(compare),
        AggregateFunction::Array => (count > 0).then(|| Value::List(values.into())),
        other => panic!("{other:?} is not generated"),
    };
    result.unwrap_or(Value::Null)
}

fn windowed(window: &Window, mut rows: Vec<&Row>) -> Vec<Row> {
    rows.sort_by(|a, b| compare_rows(a, b, &window.order));
    let (call, count) = (&window.calls[0], rows.len());
    let arg = |row: usize, index: usize| call.args.get(index).map_or(Value::Null, |&column| rows[row][column].clone());
    let framed = |frame: Frame, row: usize| {
        let end = frame.end.map_or(count, |offset| (row as i64 + offset + 1).clamp(0, count as i64) as usize);
        frame.start.map_or(0, |offset| (row as i64 + offset).clamp(0, end as i64) as usize)..end
    };
    let fold = |function, rows: &[&Row]| {
        aggregated(&AggregateCall::new(function, call.args.clone(), call.ty.clone(), call.span), rows)
    };
    let present: Vec<Value> = (0..count).map(|row| arg(row, 0)).filter(|value| !value.is_null()).collect();
    let mut tiles = match call.function {
        WindowFunction::Tile(tiles) => (0..count).map(|row| row % tiles as usize + 1).collect(),
        _ => Vec::new(),
    };
    tiles.sort_unstable();
    // Frames that only grow are folded from the last result, or large partitions would take too long.
    let (mut rank, mut dense, mut last) = (0, 0, (0..0, Value::Null, Value::Null));
    let mut value = |row: usize| {
        if row == 0 || compare_rows(rows[row - 1], rows[row], &window.order).is_ne() {
            (rank, dense) = (row as i64 + 1, dense + 1);
        }
        match call.function {
            WindowFunction::RowNumber => Value::Int(row as i64 + 1),
            WindowFunction::Rank => Value::Int(rank),
            WindowFunction::DenseRank => Value::Int(dense),
            WindowFunction::Tile(_) => Value::Int(tiles[row] as i64),
            WindowFunction::PercentileDiscrete(share) => present
                .get(((share.get() * present.len() as f64).ceil() as usize).max(1) - 1)
                .cloned()
                .unwrap_or(Value::Null),
            WindowFunction::Offset(offset) => {
                row.checked_add_signed(offset as isize).filter(|&at| at < count).map_or(arg(row, 1), |at| arg(at, 0))
            }
            WindowFunction::FirstValue(frame) => framed(frame, row).next().map_or(Value::Null, |at| arg(at, 0)),
            WindowFunction::LastValue(frame) => framed(frame, row).next_back().map_or(Value::Null, |at| arg(at, 0)),
            WindowFunction::Aggregate(function, frame) if frame.start.is_some() => {
                fold(function, &rows[framed(frame, row)])
            }
            WindowFunction::Aggregate(function, frame) => {
                let (added, average) =
                    (&rows[last.0.end..framed(frame, row).end], function == AggregateFunction::Average);
                let own = if average { AggregateFunction::Sum } else { function };
                let merge = |function, values: [Value; 2]| {
                    let function = if function == AggregateFunction::Count { AggregateFunction::Sum } else { function };
                    aggregated(
                        &AggregateCall::new(function, vec![0], call.ty.clone(), call.span),
                        &[&vec![values[0].clone()], &vec![values[1].clone()]],
                    )
                };
                let total = merge(own, [last.1.clone(), fold(own, added)]);
                last = (
                    framed(frame, row),
                    total,
                    merge(AggregateFunction::Count, [last.2.clone(), fold(AggregateFunction::Count, added)]),
                );
                match (&last.1, &last.2) {
                    (Value::Int(sum), Value::Int(count)) if average => Value::Int(sum / count),
                    (total, _) => total.clone(),
                }
            }
            other => panic!("{other:?} is not generated"),
        }
    };
    (0..count).map(|row| rows[row].iter().cloned().chain([value(row)]).collect()).collect()
}
