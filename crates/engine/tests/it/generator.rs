//! Seeded jobs whose results do not depend on the order of rows.

use std::collections::HashMap;

use fastrand::Rng;
use towada_ir::*;

use crate::reference::{Row, evaluate};

const NOWHERE: Span = Span { start: 0, end: 0 };

pub(crate) fn table_columns() -> Vec<Column> {
    let types = [
        Type::optional(Kind::I32),
        Type::STRING,
        Type::required(Kind::I64),
        Type::optional(Kind::F64),
        Type::optional(Kind::I64),
        Type::BOOL,
    ];
    types.into_iter().enumerate().map(|(index, ty)| Column::new(format!("t{index}"), ty)).collect()
}

pub(crate) fn dialect() -> TextDialect {
    TextDialect { null_text: Some("~".to_owned()), ..TextDialect::new(',') }
}

pub(crate) struct Generator {
    random: Rng,
    rows: usize,
    job: Job,
    tables: HashMap<String, Vec<Row>>,
    /// The nodes that later ones may read.
    rowsets: Vec<NodeId>,
}

impl Generator {
    pub(crate) fn new(seed: u64, rows: usize) -> Self {
        Self { random: Rng::with_seed(seed), rows, job: Job::default(), tables: HashMap::new(), rowsets: Vec::new() }
    }

    pub(crate) fn job(mut self, operators: usize) -> (Job, HashMap<String, Vec<Row>>) {
        for _ in 0..2 {
            self.scan();
        }
        while self.rowsets.len() < 2 + operators {
            let node = self.operator();
            self.rowsets.extend(node);
        }
        for (index, input) in [*self.rowsets.last().unwrap(), self.rowset()].into_iter().enumerate() {
            let columns = self.some_columns(input, 1..=6);
            let order = if self.random.bool() { self.order(&columns) } else { Vec::new() };
            self.job.outputs.push(Output {
                input,
                columns: columns.into_iter().map(|column| (column, "c".into())).collect(),
                order,
                destination: Destination::Files(PathPattern {
                    parts: vec![PathPart::Text(format!("out{index}.csv"))],
                    span: NOWHERE,
                }),
                format: OutputFormat::Text(TextOutput::new(dialect())),
                span: NOWHERE,
            });
        }
        (self.job, self.tables)
    }

    fn value(&mut self, ty: &Type, variety: usize) -> Value {
        let number = self.random.usize(..variety) as i64 - 2;
        match ty.kind {
            _ if ty.nullable && self.random.u8(..8) == 0 => Value::Null,
            Kind::Bool => Value::Bool(number % 2 == 0),
            Kind::F64 => Value::real(number as f64 / 4.0),
            // Lengths on both sides of each limit for inline strings, with long common starts.
            Kind::String => Value::string(format!(
                "{}{number}",
                &"a,\"b\nc long common start of é"[..(number * 7).rem_euclid(27) as usize]
            )),
            _ => Value::Int(if number % 5 == 4 { number * 40_009 } else { number }),
        }
    }

    fn scan(&mut self) {
        let (columns, name) = (table_columns(), format!("in{}.csv", self.tables.len()));
        let varieties = [0; 6].map(|_| [1, 5, self.rows / 3, 2 * self.rows][self.random.usize(..4)]);
        let rows = if self.random.u8(..12) == 0 { 0 } else { self.random.usize(self.rows / 4..self.rows) };
        let row = |_| columns.iter().zip(varieties).map(|(column, variety)| self.value(&column.ty, variety)).collect();
        let rows = (0..rows).map(row).collect();
        self.tables.insert(name.clone(), rows);
        let scan = Scan {
            source: ScanSource::Paths(vec![PathPattern { parts: vec![PathPart::Text(name)], span: NOWHERE }]),
            predicate: None,
            format: InputFormat::Text(TextInput::new(dialect())),
            columns: (0..columns.len()).map(ScanColumn::Field).collect(),
            fields: columns,
            virtuals: Vec::new(),
            file_filter: None,
        };
        self.rowsets.push(self.job.scan(scan, NOWHERE));
    }

    fn rowset(&mut self) -> NodeId {
        if self.random.bool() {
            *self.rowsets.last().unwrap()
        } else {
            self.rowsets[self.random.usize(..self.rowsets.len())]
        }
    }

    fn ty(&self, node: NodeId, column: usize) -> Type {
        self.job[node].columns[column].ty.clone()
    }

    fn some_columns(&mut self, node: NodeId, count: std::ops::RangeInclusive<usize>) -> Vec<usize> {
        let mut columns: Vec<usize> = (0..self.job[node].columns.len()).collect();
        self.random.shuffle(&mut columns);
        columns.truncate(self.random.usize(count));
        columns
    }

    fn column_of(&mut self, node: NodeId, kinds: &[Kind]) -> Option<usize> {
        self.some_columns(node, 99..=99).into_iter().find(|&column| kinds.contains(&self.ty(node, column).kind))
    }

    fn order(&mut self, columns: &[usize]) -> Vec<SortKey> {
        columns
            .iter()
            .map(|&column| SortKey { column, descending: self.random.bool(), nulls_first: self.random.bool() })
            .collect()
    }

    fn predicate(&mut self, node: NodeId) -> Expr {
        let column = self.some_columns(node, 1..=1)[0];
        let ty = self.ty(node, column);
        let other = match self.column_of(node, std::slice::from_ref(&ty.kind)) {
            Some(other) if other != column && self.random.bool() => self.job.column(node, other, NOWHERE),
            _ => Expr::literal(self.value(&ty, 6), ty.clone(), NOWHERE),
        };
        let ordered = [
            Comparison::Equal,
            Comparison::NotEqual,
            Comparison::NotEqual,
            Comparison::LessOrEqual,
            Comparison::Greater,
        ];
        let comparison = ordered[self.random.usize(..if ty.kind.is_number() { 5 } else { 3 })];
        Expr::new(Op::Compare(comparison), vec![self.job.column(node, column, NOWHERE), other], Type::BOOL, NOWHERE)
    }

    fn operator(&mut self) -> Option<NodeId> {
        let (input, other) = (self.rowset(), self.rowset());
        match self.random.u8(..12) {
            0 | 1 => {
                let predicates = (0..self.random.u8(1..3)).map(|_| self.predicate(input)).collect();
                Some(self.job.filter(input, Expr::junction(Op::And, predicates)?, NOWHERE))
            }
            2 => {
                let columns = self.some_columns(input, 1..=4);
                let picks: Vec<usize> = columns
                    .iter()
                    .map(|&column| self.column_of(other, &[self.ty(input, column).kind]))
                    .collect::<Option<_>>()?;
                let sides = [self.job.select(input, columns, NOWHERE), self.job.select(other, picks, NOWHERE)];
                let duplicates = if self.random.bool() { Duplicates::Keep } else { Duplicates::Remove };
                Some(match self.random.u8(..4) {
                    0 => self.job.set_operation(SetOperation::Except, duplicates, sides, NOWHERE),
                    1 => self.job.set_operation(SetOperation::Intersect, duplicates, sides, NOWHERE),
                    _ => self.job.union(sides.into(), NOWHERE),
                })
            }
            3..=5 => self.join(input, other),
            6 | 7 => self.aggregate(input),
            8 | 9 => self.window(input),
            10 => self.explode(input),
            _ => {
                let columns = self.some_columns(input, 99..=99);
                let (offset, fetch) = (self.random.u64(..3), self.random.u64(..self.rows as u64 / 2));
                let limit = Limit { order: self.order(&columns), offset, fetch: (fetch % 7 != 6).then_some(fetch) };
                Some(self.job.limit(input, limit, NOWHERE))
            }
        }
    }

    fn join(&mut self, left: NodeId, right: NodeId) -> Option<NodeId> {
        use JoinKind::*;
        let columns = self.some_columns(left, 0..=2);
        let keys =
            columns.into_iter().map(|column| Some((column, self.column_of(right, &[self.ty(left, column).kind])?)));
        let keys = keys.collect::<Option<_>>()?;
        let join = Join {
            kind: [Inner, Left, Right, Full, Semi, Anti][self.random.usize(..6)],
            keys,
            nulls_match: self.random.bool(),
        };
        let results = evaluate(&self.job, &self.tables);
        let matches = crate::reference::match_count(&join, &results[left.0], &results[right.0]);
        (matches <= 4 * self.rows || !join.kind.keeps_right()).then(|| self.job.join(left, right, join, NOWHERE))
    }

    fn fold(&mut self, input: NodeId) -> Option<(AggregateFunction, Vec<usize>, Type)> {
        use AggregateFunction::*;
        let function = [Count, Sum, Average, Min, Max][self.random.usize(..5)];
        let column = match function {
            Sum => self.column_of(input, &[Kind::I64, Kind::F64])?,
            Average => self.column_of(input, &[Kind::I64])?,
            _ => self.some_columns(input, 1..=1)[0],
        };
        let args = if function == Count && self.random.bool() { Vec::new() } else { vec![column] };
        Some((
            function,
            args,
            if function == Count { Type::optional(Kind::I64) } else { self.ty(input, column).or_null() },
        ))
    }

    fn aggregate(&mut self, input: NodeId) -> Option<NodeId> {
        let keys = self.some_columns(input, 0..=3);
        let mut calls = Vec::new();
        for _ in 0..self.random.usize(usize::from(keys.is_empty())..4) {
            let (function, args, ty) = self.fold(input)?;
            let distinct = !args.is_empty() && self.random.u8(..3) == 0;
            let filter = self.column_of(input, &[Kind::Bool]).filter(|_| self.random.u8(..4) == 0);
            calls.push(AggregateCall { distinct, filter, ..AggregateCall::new(function, args, ty, NOWHERE) });
        }
        Some(self.job.aggregate(input, keys, calls, NOWHERE))
    }

    /// Folds a column into arrays and unfolds them again.
    fn explode(&mut self, input: NodeId) -> Option<NodeId> {
        let (keys, column) = (self.some_columns(input, 0..=2), self.some_columns(input, 1..=1)[0]);
        let (width, ty) = (keys.len(), Type::optional(Kind::Array(self.ty(input, column).into())));
        let call = AggregateCall {
            filter: self.column_of(input, &[Kind::Bool]),
            ..AggregateCall::new(AggregateFunction::Array, vec![column], ty, NOWHERE)
        };
        let arrays = self.job.aggregate(input, keys, vec![call], NOWHERE);
        let items = self.job.explode(arrays, Explode { column: width, outer: self.random.bool() }, NOWHERE);
        Some(self.job.select(items, (0..width).chain([width + 1]), NOWHERE))
    }

    fn window(&mut self, input: NodeId) -> Option<NodeId> {
        use WindowFunction::*;
        let partition = self.some_columns(input, 0..=1);
        let mut ends = [0; 2].map(|_| Some(self.random.i64(-3..4)).filter(|&offset| offset != 3));
        ends.sort_by_key(|end| *end);
        let frame = if self.random.u8(..4) == 0 {
            Frame::PARTITION
        } else {
            Frame { start: ends[0], end: ends[1].or(Some(0)) }
        };
        let mut order_by = self.some_columns(input, 99..=99);
        let (first, long) = (order_by[0], Type::optional(Kind::I64));
        let own = self.ty(input, first).or_null();
        let choice = self.random.u8(..11);
        let (function, args, ty) = match choice {
            0 => (Rank, vec![], long.clone()),
            1 => (DenseRank, vec![], long.clone()),
            2 => (
                PercentileDiscrete(match Value::real(self.random.u8(..=4) as f64 / 4.0) {
                    Value::Real(share) => share,
                    _ => unreachable!(),
                }),
                vec![first],
                own,
            ),
            3 | 4 => (RowNumber, vec![], long.clone()),
            5 => (Tile(self.random.u64(1..9)), vec![], long.clone()),
            6 => (Offset(self.random.i64(-2..3)), vec![first; self.random.usize(1..3)], own),
            7 => (if self.random.bool() { FirstValue(frame) } else { LastValue(frame) }, vec![first], own),
            _ => self.fold(input).map(|(function, args, ty)| (Aggregate(function, frame), args, ty))?,
        };
        // The other functions tell tied rows apart, so only rows that are wholly alike may tie.
        if choice <= 2 {
            order_by.truncate(1);
        }
        let calls = vec![WindowCall { function, args, ty, span: NOWHERE }];
        let window = Window { partition, order: self.order(&order_by), calls, max_rank: None };
        let node = self.job.window(input, window, NOWHERE);
        if !matches!(choice, 0 | 1 | 3) {
            return Some(node);
        }
        let rank = self.job.column(node, self.job[input].columns.len(), NOWHERE);
        let operands = vec![rank, Expr::literal(Value::Int(self.random.i64(0..9)), long, NOWHERE)];
        Some(self.job.filter(
            node,
            Expr::new(Op::Compare(Comparison::LessOrEqual), operands, Type::BOOL, NOWHERE),
            NOWHERE,
        ))
    }
}
