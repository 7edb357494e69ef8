//! `SAMPLE`, as a filter on a random number or on a hash of the keys.

use towada_ir::{Comparison, Expr, Kind, NodeId, Op, Result, Span, Type, Value, Window, WindowCall, WindowFunction};
use towada_kernels::csharp::Intrinsic;

use super::{check_comparable, check_names};
use crate::csharp::{intrinsic, test};
use crate::script::Compiler;
use crate::syntax::ast::{Path, Sample, Sampler};

const REAL: Type = Type::required(Kind::F64);

/// True on about this share of the rows.
pub(super) fn chance(share: f64, span: Span) -> Expr {
    below(intrinsic(Intrinsic::Random, Vec::new(), REAL, span), share)
}

fn below(draw: Expr, share: f64) -> Expr {
    let span = draw.span;
    test(Op::Compare(Comparison::Less), vec![draw, Expr::literal(Value::real(share), REAL, span)], span)
}

impl Compiler<'_> {
    pub(super) fn sample(&mut self, sample: &Sample, span: Span) -> Result<NodeId> {
        let source = self.source(&sample.source)?;
        let (scope, mut node) = (&source.scope, source.node);
        let share = self.fraction(&sample.fraction)?;
        let keys = |keys: &[Path]| {
            let places = keys.iter().map(|key| scope.require(key)).collect::<Result<Vec<_>>>()?;
            check_comparable(places.iter().map(|&place| &scope.columns()[place]), "SAMPLE", span).map(|()| places)
        };
        let mut weight = Expr::literal(Value::real(1.0 / share), REAL, span);
        let wanted = match &sample.sampler {
            Sampler::Uniform => chance(share, span),
            Sampler::Universe(on) => {
                let values = keys(on)?.into_iter().map(|place| scope.column(place, span));
                below(intrinsic(Intrinsic::UnitHash, values.collect(), REAL, span), share)
            }
            Sampler::Distinct(on, least) => {
                let (long, least) = (Type::required(Kind::I64), self.count(least)?.max(1).cast_signed());
                let calls =
                    vec![WindowCall { function: WindowFunction::RowNumber, args: Vec::new(), ty: long.clone(), span }];
                node = self.job.window(
                    node,
                    Window { partition: keys(on)?, order: Vec::new(), calls, max_rank: None },
                    span,
                );
                let operands = vec![
                    self.job.column(node, scope.columns().len(), span),
                    Expr::literal(Value::Int(least), long, span),
                ];
                let is_sure = test(Op::Compare(Comparison::LessOrEqual), operands, span);
                weight = Expr::new(
                    Op::Case,
                    vec![is_sure.clone(), Expr::literal(Value::real(1.0), REAL, span), weight],
                    REAL,
                    span,
                );
                test(Op::Or, vec![is_sure, chance(share, span)], span)
            }
        };
        node = self.filter(node, wanted)?;
        let own =
            scope.columns().iter().enumerate().map(|(index, column)| (column.name.clone(), scope.column(index, span)));
        let items: Vec<_> = own.chain(sample.weight.as_ref().map(|name| (name.text.clone(), weight))).collect();
        check_names(items.iter().map(|item| (&item.0, span)))?;
        self.project(node, items, span)
    }
}
