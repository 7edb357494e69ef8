//! Types aggregate calls, and collects them and window calls while a query's clauses are bound.

use std::cell::RefCell;

use foldhash::HashMap;
use towada_ir::{AggregateFunction, Diagnostic, Expr, Kind, Result, Span, Type};

use super::window::WindowUse;
use crate::csharp::{Ty, cast, needs_dotnet};
use crate::script::Names;
use crate::syntax::ast;

#[derive(Clone)]
pub(super) struct Aggregate {
    pub(super) function: AggregateFunction,
    pub(super) args: Vec<Expr>,
    pub(super) distinct: bool,
    pub(super) ty: Type,
    pub(super) span: Span,
}

/// A function, whether it says `DISTINCT`, and its arguments. Calls that agree in these are computed once.
type Identity = (AggregateFunction, bool, Vec<Expr>);

/// The calls of one `SELECT`.
pub(crate) struct Calls {
    has_keys: bool,
    aggregates: RefCell<Vec<Aggregate>>,
    places: RefCell<HashMap<Identity, usize>>,
    windows: RefCell<Vec<WindowUse>>,
}

/// Until a call has a column, an index beyond any real column stands in for it.
pub(super) enum StandIn {
    Column(usize),
    Aggregate(usize),
    Window(usize),
}

const AGGREGATES: usize = usize::MAX / 4;
const WINDOWS: usize = usize::MAX / 2;

impl StandIn {
    pub(super) fn of(index: usize) -> Self {
        match index {
            WINDOWS.. => Self::Window(index - WINDOWS),
            AGGREGATES.. => Self::Aggregate(index - AGGREGATES),
            _ => Self::Column(index),
        }
    }
}

impl Calls {
    pub(super) fn new(has_keys: bool) -> Self {
        Self { has_keys, aggregates: RefCell::default(), places: RefCell::default(), windows: RefCell::default() }
    }

    pub(super) fn into_parts(self) -> (Vec<Aggregate>, Vec<WindowUse>) {
        (self.aggregates.into_inner(), self.windows.into_inner())
    }

    pub(crate) fn bind(&self, names: &Names<'_>, call: &ast::Aggregate, span: Span) -> Result<Expr> {
        if let Some(over) = &call.over {
            let window = names.window(call, over, span)?;
            let (ty, mut windows) = (window.ty.clone(), self.windows.borrow_mut());
            windows.push(window);
            return Ok(Expr::column(WINDOWS + windows.len() - 1, ty, span));
        }
        let mut aggregate = Names { calls: None, items: None, ..*names }.aggregate_call(call, span)?;
        // With no keys there is a row even for no input, and it has no value to pick.
        aggregate.ty.nullable |= !self.has_keys;
        let (ty, mut aggregates) = (aggregate.ty.clone(), self.aggregates.borrow_mut());
        let identity = (aggregate.function, aggregate.distinct, aggregate.args.clone());
        let place = *self.places.borrow_mut().entry(identity).or_insert_with(|| {
            aggregates.push(aggregate);
            aggregates.len() - 1
        });
        Ok(Expr::column(AGGREGATES + place, ty, span))
    }
}

impl Names<'_> {
    pub(super) fn aggregate_call(&self, call: &ast::Aggregate, span: Span) -> Result<Aggregate> {
        use AggregateFunction as F;
        let name = &*call.name.text;
        let function = match name {
            "COUNT" => F::Count,
            "SUM" => F::Sum,
            "AVG" => F::Average,
            "MIN" => F::Min,
            "MAX" => F::Max,
            "VAR" => F::SampleVariance,
            "VARP" => F::PopulationVariance,
            "STDEV" => F::SampleDeviation,
            "STDEVP" => F::PopulationDeviation,
            "ANY_VALUE" => F::AnyValue,
            "ARRAY_AGG" => F::Array,
            "MAP_AGG" => F::Map,
            "AGG" => return Err(needs_dotnet("a user-defined aggregate")),
            _ => return Err(Diagnostic::error(format!("{name} is a window function")).help("add `OVER (...)`")),
        };
        if call.within_group.is_some() {
            return Err(Diagnostic::error(format!("{name} takes no WITHIN GROUP")));
        }
        let most = if function == F::Map { 2 } else { 1 };
        check_arity(call, if function == F::Count && !call.distinct { 0 } else { most }, most)?;
        let argument = |(index, expr): (usize, &ast::Expr)| match call.type_arguments.get(index) {
            Some(ty) => self.binder().bind_as(expr, &self.compiler.imports().resolve(ty)?)?.into_column(),
            None if function == F::Count => Ok(self.binder().bind(expr)?.expr),
            None => self.column_value(expr),
        };
        let mut args = call.arguments.iter().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
        let Some(input) = args.first().map(|arg| arg.ty.clone()) else {
            return Ok(Aggregate { function, args, distinct: false, ty: Type::optional(Kind::I64), span });
        };
        let refusal =
            || Diagnostic::error(format!("{name} does not apply to `{}`", Ty::of(&input))).at(call.arguments[0].span);
        if input.kind.is_nested() && (call.distinct || matches!(function, F::Min | F::Max | F::Map)) {
            return Err(refusal());
        }
        let ty = match function {
            F::Count => Type::optional(Kind::I64),
            F::Min | F::Max => input.or_null(),
            F::AnyValue => input.clone(),
            F::Array => Type::optional(Kind::Array(input.clone().into())),
            F::Map => {
                let value = args.remove(1);
                let held = value.ty.or_null();
                args.push(cast(value, &held));
                Type::optional(Kind::Map(input.clone().into(), held.into()))
            }
            _ if !input.kind.is_number() => return Err(refusal()),
            _ => {
                let kind = match (function, &input.kind) {
                    (F::Sum | F::Average, Kind::Decimal) => Kind::Decimal,
                    (F::Sum | F::Average, kind) if kind.is_integer() && *kind != Kind::U64 => Kind::I64,
                    _ => Kind::F64,
                };
                let value = args.remove(0);
                args.push(cast(value, &Type { kind: kind.clone(), nullable: input.nullable }));
                Type::optional(kind)
            }
        };
        // Repeats cannot change these results.
        let distinct = call.distinct && !matches!(function, F::Min | F::Max | F::AnyValue | F::Map);
        Ok(Aggregate { function, args, distinct, ty, span })
    }
}

pub(super) fn check_arity(call: &ast::Aggregate, least: usize, most: usize) -> Result<()> {
    if (least..=most).contains(&call.arguments.len()) {
        return Ok(());
    }
    let wanted = match (least, most) {
        (0, 0) => "no arguments".to_owned(),
        (_, 1) => "one argument".to_owned(),
        _ if least == most => format!("{most} arguments"),
        _ => format!("{least} to {most} arguments"),
    };
    Err(Diagnostic::error(format!("{} takes {wanted}", call.name)))
}
