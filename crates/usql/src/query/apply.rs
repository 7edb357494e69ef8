//! `CROSS APPLY` and `OUTER APPLY`. Both `EXPLODE` and `VALUES` unfold an array that is computed from the left row.

use std::sync::Arc;

use towada_ir::{Column, Diagnostic, Explode, Expr, Kind, NodeId, Op, Result, Span, Type};
use towada_kernels::csharp::Intrinsic;

use super::join::Relation;
use super::staging::Staging;
use super::{Item, Scope, check_names};
use crate::csharp::{Ty, Typed, cast, converted, field, intrinsic, needs_dotnet};
use crate::script::{Compiler, already_reported};
use crate::syntax::ast::{self, Alias, Applied, Apply, ColumnAlias};

/// An array to unfold, and the types of the columns that each of its items gives.
struct Unfolding {
    array: Expr,
    columns: Vec<Ty>,
}

impl Compiler<'_> {
    pub(super) fn apply(&mut self, left: Result<Relation>, apply: &Apply, span: Span) -> Result<Relation> {
        let unfolding = match &left {
            Ok(left) => self.unfolding(&left.scope, apply, span),
            Err(_) => return Err(self.report.guess(|| self.unfolding(&Scope::unknown(), apply, span), span)),
        };
        // When the alias states every type, what follows can be checked whatever went wrong here.
        let unfolding = self.report.note(unfolding, span).or_else(|_| -> Result<Unfolding> {
            let stated =
                |column: &ColumnAlias| self.imports().resolve(column.ty.as_ref().ok_or_else(already_reported)?);
            let columns = apply.alias.columns.iter().map(stated).collect::<Result<Vec<_>>>()?;
            (!columns.is_empty()).then_some(()).ok_or_else(already_reported)?;
            Ok(Unfolding { array: array_of_rows(&columns, Vec::new(), span)?, columns })
        })?;
        let Relation { node, mut scope } = left?;
        let (node, values) = self.unfold(node, unfolding.array, &unfolding.columns, apply.outer)?;
        let added = match (&apply.alias.columns[..], values.len()) {
            ([], 1) => ["value".into()].into_iter().zip(values).collect(),
            ([], 2) => ["key".into(), "value".into()].into_iter().zip(values).collect(),
            _ => self.named_by(&apply.alias, values)?,
        };
        let kept =
            (0..scope.columns().len()).map(|index| (scope.columns()[index].name.clone(), scope.column(index, span)));
        let node = self.project(node, kept.chain(added).collect(), span)?;
        scope.append(Scope::new(&self.job[node].columns[scope.columns().len()..], vec![apply.alias.name.clone()]));
        Ok(Relation { node, scope })
    }

    fn unfolding(&self, scope: &Scope, apply: &Apply, span: Span) -> Result<Unfolding> {
        match &apply.applied {
            Applied::Explode(list) => self.exploded(scope, list),
            Applied::Values(rows) => {
                let (columns, rows) = self.names(Some(scope)).rows(rows, &apply.alias.columns)?;
                Ok(Unfolding { array: array_of_rows(&columns, rows, span)?, columns })
            }
            Applied::Operator { using, .. } => Err(needs_dotnet("a user-defined applier").at(using.span)),
        }
    }

    fn exploded(&self, scope: &Scope, list: &ast::Expr) -> Result<Unfolding> {
        let Typed { mut expr, ty, .. } = self.names(Some(scope)).binder().bind(list)?;
        let item = ty.item().ok_or_else(|| {
            Diagnostic::error(format!("EXPLODE needs an array, a map or a sequence, not `{ty}`")).at(list.span)
        })?;
        if expr.ty.element().is_none() {
            expr =
                intrinsic(Intrinsic::Items, vec![expr], Type::optional(Kind::Array(Arc::new(item.ir()?))), list.span);
        }
        let columns = item.fields().unwrap_or_else(|| vec![item]);
        columns.iter().try_for_each(|column| column.column().map(drop)).map_err(|error| error.at(list.span))?;
        Ok(Unfolding { array: expr, columns })
    }

    /// A row for each item of `array`, and the item's columns as expressions over it.
    pub(super) fn unfold(
        &mut self,
        input: NodeId,
        array: Expr,
        columns: &[Ty],
        outer: bool,
    ) -> Result<(NodeId, Vec<Expr>)> {
        let (mut staging, span) = (Staging::over(&self.job[input]), array.span);
        let column = staging.place(array);
        let node = self.stage(input, staging, span)?;
        let node = self.job.explode(node, Explode { column, outer }, span);
        let item = self.job.column(node, self.job[node].columns.len() - 1, span);
        if !matches!(item.ty.kind, Kind::Struct(_)) {
            return Ok((node, vec![item]));
        }
        let value = |(index, ty): (usize, &Ty)| {
            Ok(field(item.clone(), index, &if outer { ty.or_null() } else { ty.clone() })?.expr)
        };
        Ok((node, columns.iter().enumerate().map(value).collect::<Result<_>>()?))
    }

    /// Gives values the names, and any types, that an alias lists.
    pub(super) fn named_by(&self, alias: &Alias, values: Vec<Expr>) -> Result<Vec<Item>> {
        if alias.columns.len() != values.len() {
            let message =
                format!("`{}` names {} columns, but there are {}", alias.name, alias.columns.len(), values.len());
            return Err(Diagnostic::error(message).at(alias.name.span));
        }
        check_names(alias.columns.iter().map(|column| (&column.name.text, column.name.span)))?;
        let item = |(ColumnAlias { name, ty }, value): (&ColumnAlias, Expr)| {
            let Some(ty) = ty else { return Ok((name.text.clone(), value)) };
            // The padding of an outer apply keeps a column nullable, whatever its stated type.
            let stated = self.column(name, ty)?.ty;
            let stated = Ty::of(&Type { nullable: stated.nullable || value.ty.nullable, ..stated });
            Ok((name.text.clone(), converted(Typed::of(Expr { span: ty.span, ..value }), &stated)?.expr))
        };
        alias.columns.iter().zip(values).map(item).collect()
    }
}

/// An array with a struct for each row.
pub(super) fn array_of_rows(columns: &[Ty], rows: Vec<Vec<Expr>>, span: Span) -> Result<Expr> {
    let fields = columns.iter().enumerate().map(|(index, ty)| Ok(Column::new(format!("Item{}", index + 1), ty.ir()?)));
    let fields: Arc<[Column]> = fields.collect::<Result<_>>()?;
    let row = Type::required(Kind::Struct(fields.clone()));
    let item = |cells: Vec<Expr>| {
        let cells = cells.into_iter().zip(&*fields).map(|(cell, field)| cast(cell, &field.ty));
        Expr::new(Op::MakeStruct, cells.collect(), row.clone(), span)
    };
    Ok(Expr::new(Op::MakeArray, rows.into_iter().map(item).collect(), Type::optional(Kind::Array(Arc::new(row))), span))
}
