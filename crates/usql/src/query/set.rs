//! `UNION`, `INTERSECT` and `EXCEPT`. A run of unions over the same columns is one node, however long it is.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use towada_ir::{Column, Diagnostic, Duplicates, Expr, NodeId, Result, SetOperation, Span, Type};

use super::{check_comparable, check_width};
use crate::csharp::{Ty, cast, common_type};
use crate::script::Compiler;
use crate::syntax::ast::{Pairing, Query, SetKind, SetOperator};

/// Inputs that are yet to be united.
struct Run {
    columns: Vec<Column>,
    /// Each input, with its value for each column.
    parts: Vec<(NodeId, Vec<Expr>)>,
    /// How many of the first parts lose their duplicates. A later `UNION` makes an earlier one needless.
    distinct: usize,
}

/// For a column of the result, its place in the left and the right input.
type Pair = [Option<usize>; 2];

impl Compiler<'_> {
    pub(super) fn set_chain(&mut self, first: &Query, rest: &[(SetOperator, Query)], span: Span) -> Result<NodeId> {
        let operands: Vec<_> =
            [first].into_iter().chain(rest.iter().map(|step| &step.1)).map(|query| self.query(query)).collect();
        let operands = self.report.all(operands, span)?;
        let mut run = self.run_of(operands[0], span);
        for ((operator, _), &right) in rest.iter().zip(&operands[1..]) {
            run = self.combine(run, operator, right).map_err(|error| error.at(operator.span))?;
        }
        self.unite(run, span)
    }

    fn run_of(&self, node: NodeId, span: Span) -> Run {
        let columns = self.job[node].columns.clone();
        let values = (0..columns.len()).map(|index| self.job.column(node, index, span)).collect();
        Run { columns, parts: vec![(node, values)], distinct: 0 }
    }

    fn combine(&mut self, mut run: Run, operator: &SetOperator, right: NodeId) -> Result<Run> {
        let span = operator.span;
        let pairs = pairs(&run.columns, &self.job[right].columns, operator)?;
        check_width(pairs.len(), span)?;
        let mut columns = Vec::new();
        for &[first, second] in &pairs {
            let (first, second) =
                (first.map(|place| &run.columns[place]), second.map(|place| &self.job[right].columns[place]));
            let named = first.or(second).expect("a column comes from one side at least");
            let (own, other) = (Ty::of(&named.ty), Ty::of(&second.unwrap_or(named).ty));
            let unlike = || {
                Diagnostic::error(format!(
                    "the column `{}` is `{own}` on the left, but `{other}` on the right",
                    named.name
                ))
            };
            columns.push(Column::new(named.name.clone(), common_type(&own, &other).ok_or_else(unlike)?.ir()?));
        }
        let unites = matches!(operator.kind, SetKind::Union | SetKind::OuterUnion);
        let keeps_all = operator.all || operator.kind == SetKind::OuterUnion;
        if !(unites && keeps_all) {
            check_comparable(&columns, "this operation", span)?;
        }
        let keeps_shape = pairs.len() == run.columns.len() && pairs.iter().all(|pair| pair[0].is_some());
        if !unites || !keeps_shape {
            let left = self.unite(run, span)?;
            run = Run {
                columns: Vec::new(),
                parts: vec![(left, self.side(left, &pairs, 0, &columns, span)?)],
                distinct: 0,
            };
        }
        run.parts.push((right, self.side(right, &pairs, 1, &columns, span)?));
        run.columns = columns;
        let operation = match operator.kind {
            SetKind::Intersect => SetOperation::Intersect,
            SetKind::Except => SetOperation::Except,
            _ => return Ok(Run { distinct: if keeps_all { run.distinct } else { run.parts.len() }, ..run }),
        };
        let inputs = self.aligned(run.parts, &run.columns, span)?;
        let duplicates = if keeps_all { Duplicates::Keep } else { Duplicates::Remove };
        let node = self.job.set_operation(operation, duplicates, [inputs[0], inputs[1]], span);
        Ok(self.run_of(node, span))
    }

    /// One input's value for each column. A column that it lacks is null, or zero if it cannot be.
    fn side(&self, node: NodeId, pairs: &[Pair], side: usize, columns: &[Column], span: Span) -> Result<Vec<Expr>> {
        let value = |(pair, column): (&Pair, &Column)| match pair[side] {
            Some(place) => Ok(self.job.column(node, place, span)),
            None => Ok(Ty::of(&column.ty).default_value(span)?.expr),
        };
        pairs.iter().zip(columns).map(value).collect()
    }

    fn aligned(&mut self, parts: Vec<(NodeId, Vec<Expr>)>, columns: &[Column], span: Span) -> Result<Vec<NodeId>> {
        let align = |(node, values): (NodeId, Vec<Expr>)| {
            let values: Vec<Expr> = values
                .into_iter()
                .zip(columns)
                .map(|(value, column)| {
                    let ty = Type { nullable: value.ty.nullable, ..column.ty.clone() };
                    cast(value, &ty)
                })
                .collect();
            let own = &self.job[node].columns;
            let is_same =
                |index: usize| values[index].as_column() == Some(index) && own[index].name == columns[index].name;
            if own.len() == columns.len() && (0..own.len()).all(is_same) {
                return Ok(node);
            }
            self.project(node, columns.iter().map(|column| column.name.clone()).zip(values).collect(), span)
        };
        parts.into_iter().map(align).collect()
    }

    fn unite(&mut self, run: Run, span: Span) -> Result<NodeId> {
        let mut inputs = self.aligned(run.parts, &run.columns, span)?;
        if run.distinct > 0 {
            let union = self.job.union(inputs.drain(..run.distinct).collect(), span);
            inputs.insert(0, self.job.distinct(union, span));
        }
        Ok(if let [only] = inputs[..] { only } else { self.job.union(inputs, span) })
    }
}

fn pairs(left: &[Column], right: &[Column], operator: &SetOperator) -> Result<Vec<Pair>> {
    let is_outer = operator.kind == SetKind::OuterUnion;
    if let Pairing::Position = operator.pairing {
        if is_outer {
            return Err(Diagnostic::error("OUTER UNION pairs columns by name").help("add `BY NAME ON (*)`"));
        }
        if left.len() != right.len() {
            return Err(Diagnostic::error(format!(
                "the left side has {} columns, but the right has {}",
                left.len(),
                right.len()
            )));
        }
        return Ok((0..left.len()).map(|place| [Some(place); 2]).collect());
    }
    let mut unpaired: HashMap<&Arc<str>, usize> =
        right.iter().enumerate().map(|(place, column)| (&column.name, place)).collect();
    let mut pairs: Vec<Pair> =
        left.iter().enumerate().map(|(place, column)| [Some(place), unpaired.remove(&column.name)]).collect();
    pairs.extend(
        (0..right.len()).filter(|&place| unpaired.contains_key(&right[place].name)).map(|place| [None, Some(place)]),
    );
    let name =
        |pair: &Pair| pair[0].map_or_else(|| &right[pair[1].unwrap_or_default()].name, |place| &left[place].name);
    let is_shared = |pair: &Pair| pair.iter().all(Option::is_some);
    match &operator.pairing {
        Pairing::Shared { names, open } => {
            let shared: HashSet<&Arc<str>> = pairs.iter().filter(|pair| is_shared(pair)).map(name).collect();
            if let Some(stray) = names.iter().find(|listed| !shared.contains(&listed.text)) {
                return Err(Diagnostic::error(format!("`{stray}` is not a column of both sides")).at(stray.span));
            }
            let listed: HashSet<&Arc<str>> = names.iter().map(|listed| &listed.text).collect();
            if let Some(missed) =
                pairs.iter().map(name).find(|name| !open && shared.contains(name) && !listed.contains(name))
            {
                return Err(Diagnostic::error(format!("both sides have `{missed}`, but ON does not list it"))
                    .help("add it, or `*`"));
            }
        }
        _ => {
            if let Some(lone) = pairs.iter().find(|pair| !is_outer && !is_shared(pair)) {
                let error = Diagnostic::error(format!("only one side has the column `{}`", name(lone)));
                return Err(error.help("add `ON (*)` to keep the shared columns, or use OUTER UNION to keep all"));
            }
        }
    }
    pairs.retain(|pair| is_outer || is_shared(pair));
    if pairs.is_empty() { Err(Diagnostic::error("the two sides share no column name")) } else { Ok(pairs) }
}
