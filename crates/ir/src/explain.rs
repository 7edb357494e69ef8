//! A job in words: what `explain` shows. Each node is described once, however many read it.

use std::fmt::{self, Write};

use serde::Serialize;

use crate::catalog::Change;
use crate::{
    Arithmetic, Column, Comparison, Destination, Expr, Job, Kind, Node, Op, Operator, Output, PathPart, PathPattern,
    Predicate, ScanSource, SortKey, Span, Value, excerpt,
};

/// One node or output of a job.
#[derive(Debug, Serialize)]
pub struct Step {
    pub id: usize,
    pub operator: &'static str,
    pub inputs: Vec<usize>,
    pub detail: String,
    pub columns: Vec<StepColumn>,
    #[serde(skip)]
    pub span: Option<Span>,
}

#[derive(Debug, Serialize)]
pub struct StepColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: String,
}

/// Spells a constant whose text form the IR does not know, such as a date or a decimal.
pub type Spell<'a> = &'a dyn Fn(&Value, &Kind) -> String;

/// The nodes, each after its inputs; then the outputs; then the changes to the catalog.
pub fn describe(job: &Job, spell: Spell<'_>) -> Vec<Step> {
    let nodes = job.nodes.iter().map(|node| describe_node(job, node, spell));
    let outputs = job.outputs.iter().map(|output| describe_output(job, output));
    nodes
        .chain(outputs)
        .chain(job.changes.iter().filter_map(describe_change))
        .enumerate()
        .map(|(id, step)| Step { id, ..step })
        .collect()
}

fn step_column(name: &str, column: &Column) -> StepColumn {
    StepColumn { name: name.to_owned(), ty: column.ty.to_string() }
}

fn list(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// A clause after the text before it, or nothing when it has no items.
fn clause(word: &str, items: String) -> String {
    if items.is_empty() { items } else { format!(" {word} {items}") }
}

fn ordering(keys: &[SortKey], columns: &[Column]) -> String {
    let key =
        |key: &SortKey| format!("{}{}", columns[key.column].name, if key.descending { " descending" } else { "" });
    clause("ordered by", list(keys.iter().map(key)))
}

fn path(pattern: &PathPattern, columns: &[Column]) -> String {
    let part = |part: &PathPart| match part {
        PathPart::Text(text) => text.clone(),
        PathPart::Any => "{*}".to_owned(),
        PathPart::Column(column, None) => format!("{{{}}}", columns[*column].name),
        PathPart::Column(column, Some(part)) => format!("{{{}:{}}}", columns[*column].name, part.format()),
    };
    pattern.parts.iter().map(part).collect()
}

fn describe_node(job: &Job, node: &Node, spell: Spell<'_>) -> Step {
    let input = node.inputs.first().map_or(&[][..], |&input| &job[input].columns);
    let names = |columns: &[usize]| list(columns.iter().map(|&column| &input[column].name));
    let shown = |expr| Shown { expr, columns: input, spell }.to_string();
    let (operator, detail) = match &node.operator {
        Operator::Scan(scan) => {
            let columns: Vec<Column> = scan.virtuals.iter().map(|column| column.column.clone()).collect();
            let filter = list(scan.file_filter.iter().map(|expr| Shown { expr, columns: &columns, spell }));
            let source = match &scan.source {
                ScanSource::Paths(paths) => list(paths.iter().map(|pattern| path(pattern, &columns))),
                ScanSource::Table { name, .. } => format!("table {name}"),
            };
            let tested = list(scan.predicate.iter().flat_map(Predicate::fields).map(|field| &scan.fields[field].name));
            ("scan", source + &clause("only files where", filter) + &clause("skipping by the statistics of", tested))
        }
        Operator::Values(rows) => ("values", format!("{} row{}", rows.len(), if rows.len() == 1 { "" } else { "s" })),
        Operator::Project(exprs) => {
            let item = |(expr, column): (_, &Column)| match shown(expr) {
                text if *text == *column.name => text,
                text => format!("{} = {text}", column.name),
            };
            ("project", list(exprs.iter().zip(&node.columns).map(item)))
        }
        Operator::Filter(predicate) => ("filter", shown(predicate)),
        Operator::Explode(explode) => {
            (if explode.outer { "outer explode" } else { "explode" }, names(&[explode.column]))
        }
        Operator::Join(join) => {
            let right = &job[node.inputs[1]].columns;
            let keys = list(join.keys.iter().map(|&(l, r)| format!("{} == {}", input[l].name, right[r].name)));
            ("join", format!("{:?}", join.kind).to_lowercase() + &clause("on", keys))
        }
        Operator::Aggregate { keys, calls } => {
            let calls = list(calls.iter().map(|call| format!("{:?}({})", call.function, names(&call.args))));
            ("aggregate", calls + &clause("by", names(keys)))
        }
        Operator::Window(window) => {
            let calls = list(window.calls.iter().map(|call| format!("{}({})", call.function, names(&call.args))));
            let top = clause("keeping ranks up to", list(window.max_rank));
            ("window", calls + &clause("by", names(&window.partition)) + &ordering(&window.order, input) + &top)
        }
        Operator::Union => ("union", String::new()),
        Operator::Limit(limit) => {
            let skip = clause("skip", list((limit.offset > 0).then_some(limit.offset)));
            ("limit", skip + &clause("fetch", list(limit.fetch)) + &ordering(&limit.order, input))
        }
    };
    Step {
        id: 0,
        operator,
        inputs: node.inputs.iter().map(|input| input.0).collect(),
        detail: detail.trim_start().to_owned(),
        columns: node.columns.iter().map(|column| step_column(&column.name, column)).collect(),
        span: Some(node.span),
    }
}

fn describe_output(job: &Job, output: &Output) -> Step {
    let input = &job[output.input].columns;
    let destination = match &output.destination {
        Destination::Files(pattern) => path(pattern, input),
        Destination::Table(write) => format!("table {}", write.name),
    };
    Step {
        id: 0,
        operator: "output",
        inputs: vec![output.input.0],
        detail: destination + &ordering(&output.order, input),
        columns: output.columns.iter().map(|(column, name)| step_column(name, &input[*column])).collect(),
        span: Some(output.span),
    }
}

/// An insert is already there, as an output.
fn describe_change(change: &Change) -> Option<Step> {
    let (operator, detail) = match change {
        Change::CreateDatabase { database, .. } => ("create", format!("database {database}")),
        Change::DropDatabase { database } => ("drop", format!("database {database}")),
        Change::CreateSchema { database, schema, .. } => ("create", format!("schema {database}.{schema}")),
        Change::DropSchema { database, schema } => ("drop", format!("schema {database}.{schema}")),
        Change::Create { name, .. } => ("create", name.to_string()),
        Change::Drop { name } => ("drop", name.to_string()),
        Change::Alter { name, .. } => ("alter", name.to_string()),
        Change::Truncate { name, .. } => {
            ("truncate", format!("{name}, of the rows that it has at that point of the script"))
        }
        Change::Insert { .. } => return None,
    };
    Some(Step { id: 0, operator, inputs: Vec::new(), detail, columns: Vec::new(), span: None })
}

/// An expression in something like C#.
#[derive(Clone, Copy)]
struct Shown<'a> {
    expr: &'a Expr,
    columns: &'a [Column],
    spell: Spell<'a>,
}

impl Shown<'_> {
    fn arg(&self, index: usize) -> Self {
        Shown { expr: &self.expr.args[index], ..*self }
    }

    fn call(&self, f: &mut fmt::Formatter<'_>, name: &str) -> fmt::Result {
        write!(f, "{name}({})", list((0..self.expr.args.len()).map(|index| self.arg(index))))
    }

    fn operand(&self, index: usize) -> String {
        let infix =
            matches!(self.expr.args[index].op, Op::And | Op::Or | Op::Coalesce | Op::Compare(_) | Op::Arithmetic(..));
        if infix { format!("({})", self.arg(index)) } else { self.arg(index).to_string() }
    }

    fn infix(&self, f: &mut fmt::Formatter<'_>, sign: &str) -> fmt::Result {
        let operands: Vec<String> = (0..self.expr.args.len()).map(|index| self.operand(index)).collect();
        f.write_str(&operands.join(&format!(" {sign} ")))
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.expr.op {
            Op::Column(column) => f.write_str(&self.columns[*column].name),
            Op::Literal(Value::Null) => f.write_str("null"),
            Op::Literal(Value::String(text)) => write!(f, "{:?}", excerpt(text)),
            Op::Literal(value) => f.write_str(&excerpt(&(self.spell)(value, &self.expr.ty.kind))),
            Op::Local(local) => write!(f, "_{}", local.0),
            Op::Let(locals) => {
                f.write_char('(')?;
                locals.iter().enumerate().try_for_each(|(i, local)| write!(f, "_{} = {}; ", local.0, self.arg(i)))?;
                write!(f, "{})", self.arg(locals.len()))
            }
            Op::Lambda(locals) => {
                write!(f, "({}) => {}", list(locals.iter().map(|l| format!("_{}", l.0))), self.arg(0))
            }
            Op::Call(function) => self.call(f, function.name()),
            Op::And => self.infix(f, "&&"),
            Op::Or => self.infix(f, "||"),
            Op::Coalesce => self.infix(f, "??"),
            Op::Compare(comparison) => self.infix(f, comparison.sign()),
            Op::Arithmetic(operator, _) => self.infix(f, operator.sign()),
            Op::Not => write!(f, "!{}", self.operand(0)),
            Op::Negate(_) => write!(f, "-{}", self.operand(0)),
            Op::BitNot => write!(f, "~{}", self.operand(0)),
            Op::Cast(_) => write!(f, "({}) {}", self.expr.ty, self.operand(0)),
            Op::In(values) => write!(f, "{} in ({} values)", self.operand(0), values.len()),
            Op::Field(index) => match &self.expr.args[0].ty.kind {
                Kind::Struct(fields) => write!(f, "{}.{}", self.operand(0), fields[*index].name),
                _ => self.call(f, "field"),
            },
            Op::Case => self.call(f, "case"),
            Op::IsNull => self.call(f, "is_null"),
            Op::MakeArray => self.call(f, "array"),
            Op::MakeStruct => self.call(f, ""),
            Op::Key => self.call(f, "key"),
        }
    }
}

impl Comparison {
    pub fn sign(self) -> &'static str {
        match self {
            Comparison::Equal => "==",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        }
    }
}

impl Arithmetic {
    pub fn sign(self) -> &'static str {
        match self {
            Arithmetic::Add => "+",
            Arithmetic::Subtract => "-",
            Arithmetic::Multiply => "*",
            Arithmetic::Divide => "/",
            Arithmetic::Remainder => "%",
            Arithmetic::BitAnd => "&",
            Arithmetic::BitOr => "|",
            Arithmetic::BitXor => "^",
            Arithmetic::ShiftLeft => "<<",
            Arithmetic::ShiftRight => ">>",
        }
    }
}
