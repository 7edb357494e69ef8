//! An expression made ready to run.

use std::cell::OnceCell;

use arrow_array::ArrayRef;
use foldhash::HashMap;
use towada_ir::{Diagnostic, Expr, Kind, LocalId, Op, Span, Type};

use super::call::{Pending, Site};
use super::control;
use super::frame::{Frame, Name};
use crate::column::booleans;
use crate::csharp;
use crate::datum::Datum;
use crate::fault::Result;
use crate::key::key;
use crate::layout::{array_of, struct_array};
use crate::operators::{self, Members};

pub(super) struct Node {
    pub(super) step: Step,
    pub(super) args: Vec<Node>,
    /// The type that it computes.
    pub(super) ty: Type,
    /// The type that its parent sees, after casts that change no bit.
    pub(super) seen: Type,
    pub(super) span: Span,
    /// Whether it cannot fail, and costs less to run on every row than to pick some.
    pub(super) cheap: bool,
    /// The outermost binding that it reads: 0 is the input, and `n` the nth enclosing local. A constant has none.
    reads: Option<usize>,
    constant: OnceCell<Datum>,
    shared: Option<Name>,
}

pub(super) enum Step {
    Operator(Op),
    In(OnceCell<Members>, std::sync::Arc<[towada_ir::Value]>),
    Call(Site),
}

/// Only so large a subtree is looked for twice, which keeps compiling linear.
const SHARED_NODES: usize = 64;

#[derive(Default)]
struct Compiler<'e> {
    /// The depths at which each local is bound, innermost last.
    scopes: HashMap<LocalId, Vec<usize>>,
    depth: usize,
    /// The calls that read only the input, each with a number and how often it is written.
    calls: HashMap<&'e Expr, (usize, usize)>,
}

impl<'e> Compiler<'e> {
    /// Counts the calls that could be shared. Gives the size of a subtree that could be part of one.
    fn survey(&mut self, expr: &'e Expr) -> Option<usize> {
        let below: usize = expr.args.iter().map(|arg| self.survey(arg).unwrap_or(SHARED_NODES)).sum();
        let size = Some(below + 1).filter(|&size| size <= SHARED_NODES)?;
        match &expr.op {
            Op::Local(_) | Op::Lambda(_) => return None,
            Op::Call(function) if function.volatile => return None,
            Op::Call(_) => {
                let number = self.calls.len();
                self.calls.entry(expr).or_insert((number, 0)).1 += 1;
            }
            _ => {}
        }
        Some(size)
    }

    fn shared(&self, expr: &Expr) -> Option<Name> {
        let mut nodes = 0;
        let mut too_large = |_: &Expr| {
            nodes += 1;
            nodes > SHARED_NODES
        };
        if !matches!(expr.op, Op::Call(_)) || expr.any(&mut too_large) {
            return None;
        }
        self.calls.get(expr).filter(|call| call.1 > 1).map(|call| Name::Shared(call.0))
    }

    fn bind(&mut self, local: LocalId) {
        self.depth += 1;
        self.scopes.entry(local).or_default().push(self.depth);
    }

    fn node(&mut self, expr: &Expr) -> Result<Node> {
        let outside = self.depth;
        let (mut step, mut args, mut reads) = (Step::Operator(expr.op.clone()), Vec::new(), None);
        let mut cheap = true;
        match &expr.op {
            Op::Column(_) => reads = Some(0),
            Op::Local(local) => reads = self.scopes.get(local).and_then(|depths| depths.last().copied()).or(Some(0)),
            Op::Let(locals) | Op::Lambda(locals) => {
                let (body, values) = expr.args.split_last().expect("a binding has a body");
                for (index, &local) in locals.iter().enumerate() {
                    args.extend(values.get(index).map(|value| self.node(value)).transpose()?);
                    self.bind(local);
                }
                args.push(self.node(body)?);
                locals.iter().for_each(|local| _ = self.scopes.entry(*local).or_default().pop());
                self.depth = outside;
            }
            Op::Cast(_) if operators::cast_is_free(&expr.args[0].ty, &expr.ty) => {
                return Ok(Node { seen: expr.ty.clone(), ..self.node(&expr.args[0])? });
            }
            Op::Call(function) => {
                let plan = csharp::plan(expr).map_err(|fault| fault.at(expr.span))?;
                args = plan.args.iter().map(|arg| self.node(arg)).collect::<Result<_>>()?;
                (step, cheap) = (Step::Call(Site::new(plan.member, plan.kernel)), false);
                reads = function.volatile.then_some(0);
            }
            op => {
                args = expr.args.iter().map(|arg| self.node(arg)).collect::<Result<_>>()?;
                cheap = args.iter().all(|arg| arg.cheap) && operators::is_cheap(expr);
                if let Op::In(values) = op {
                    step = Step::In(OnceCell::new(), values.clone());
                }
            }
        }
        let reads = args.iter().filter_map(|arg| arg.reads).filter(|&depth| depth <= outside).chain(reads).min();
        let cheap = cheap && args.iter().all(|arg| arg.cheap);
        let (ty, span, shared) = (expr.ty.clone(), expr.span, self.shared(expr));
        Ok(Node { step, args, seen: ty.clone(), ty, span, cheap, reads, constant: OnceCell::new(), shared })
    }
}

impl Node {
    pub(super) fn compile(exprs: &[Expr]) -> Result<Vec<Node>> {
        let mut compiler = Compiler::default();
        exprs.iter().for_each(|expr| _ = compiler.survey(expr));
        exprs.iter().map(|expr| compiler.node(expr)).collect()
    }

    /// Whether it reads nothing bound outside it.
    pub(super) fn is_closed(&self) -> bool {
        self.reads.is_none()
    }

    pub(super) fn lambda_parameters(&self) -> Option<&[LocalId]> {
        if let Step::Operator(Op::Lambda(locals)) = &self.step { Some(locals) } else { None }
    }

    /// The frame has at least one row.
    pub(super) fn eval(&self, frame: &Frame) -> Result<Datum> {
        let mut pending = Pending::new();
        let value = self.eval_lazily(frame, &mut pending)?;
        pending.into_values().next().map_or(Ok(value), Err)
    }

    /// Leaves in `pending` the faults that lie at the end of a row's sequence, for a consumer that may stop sooner.
    pub(super) fn eval_lazily(&self, frame: &Frame, pending: &mut Pending) -> Result<Datum> {
        if let Some(value) = self.constant.get() {
            return Ok(value.clone());
        }
        if self.is_closed() {
            let value = Datum::scalar(self.compute(&frame.detached(1), pending)?.column(1)?);
            match pending.pop_first() {
                Some((_, fault)) => pending.extend((0..frame.rows).map(|row| (row, fault.clone()))),
                None => _ = self.constant.set(value.clone()),
            }
            return Ok(value);
        }
        let Some(name) = self.shared else { return self.compute(frame, pending) };
        if let Some(value) = frame.get(name)? {
            return Ok(value);
        }
        self.compute(frame, pending).inspect(|value| frame.bind(name, value.clone()))
    }

    fn compute(&self, frame: &Frame, pending: &mut Pending) -> Result<Datum> {
        let named = |name| frame.get(name)?.ok_or_else(|| Diagnostic::error("this value is not a constant").into());
        let value = match &self.step {
            Step::Call(site) => site.run(self, frame, pending),
            Step::Operator(Op::Column(index)) => named(Name::Column(*index)),
            Step::Operator(Op::Local(local)) => named(Name::Local(*local)),
            Step::Operator(Op::Let(locals)) => control::bind(locals, &self.args, frame, pending),
            Step::Operator(Op::And) => control::junction(&self.args, false, frame),
            Step::Operator(Op::Or) => control::junction(&self.args, true, frame),
            Step::Operator(Op::Case) => control::case(&self.args, frame),
            Step::Operator(Op::Coalesce) => control::coalesce(&self.args, frame),
            _ => self.args.iter().map(|arg| arg.eval(frame)).collect::<Result<Vec<_>>>().and_then(|args| {
                if args.iter().all(Datum::is_scalar) {
                    return self.operate(&args, 1).map(Datum::scalar);
                }
                self.operate(&args, frame.rows).map(Datum::from)
            }),
        };
        value.map_err(|fault| fault.at(self.span))
    }

    /// The operators that evaluate all of their operands.
    fn operate(&self, args: &[Datum], rows: usize) -> Result<ArrayRef> {
        let operand = || &self.args[0].seen;
        let op = match &self.step {
            Step::In(members, values) => {
                return members.get_or_init(|| Members::new(values, operand())).test(&args[0], operand(), rows);
            }
            Step::Operator(op) => op,
            Step::Call(_) => unreachable!("a call is run by its site"),
        };
        match op {
            Op::Literal(value) => Ok(array_of(std::slice::from_ref(value), &self.ty)),
            Op::Not => Ok(booleans(!&args[0].bits(rows), args[0].nulls(rows))),
            Op::IsNull => Ok(booleans(!&args[0].validity(rows), None)),
            Op::Compare(how) => Ok(booleans(operators::compare(*how, &args[0], &args[1], operand(), rows)?, None)),
            Op::Arithmetic(op, overflow) => {
                operators::arithmetic(*op, *overflow, &args[0], &args[1], &self.ty.kind, rows)
            }
            Op::Negate(overflow) => operators::negate(*overflow, &args[0].array, &self.ty.kind),
            Op::BitNot => operators::bit_not(&args[0].array, &self.ty.kind),
            Op::Cast(overflow) => operators::cast(&args[0].column(rows)?, operand(), &self.ty, *overflow),
            Op::MakeArray if self.ty.kind == Kind::Bytes => {
                operators::make_array(args, &Type::required(Kind::U8), rows)?.into_bytes()
            }
            Op::MakeArray => {
                operators::make_array(args, &self.ty.element().expect("the result is an array"), rows)?.into_array()
            }
            Op::MakeStruct => {
                Ok(struct_array(args.iter().map(|arg| arg.column(rows)).collect::<Result<_>>()?, rows, None))
            }
            Op::Field(index) => operators::field(&args[0].array, *index),
            Op::Key => Ok(key(&args[0].column(rows)?, operand())),
            _ => Err(Diagnostic::error("a lambda can only be the argument of a function").into()),
        }
    }
}
