//! Rowset expressions.

use towada_ir::{Diagnostic, Result};

use super::Parser;
use crate::syntax::ast::{
    Call, ColumnAlias, ColumnDefinition, Dependencies, Extract, ExtractColumn, OrderBy, Pairing, Path, Pick, Query,
    QueryKind, Row, Sample, Sampler, Select, SelectItem, SetKind, SetOperator, SortItem, UserOperator,
};
use crate::syntax::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn query(&mut self) -> Result<Query> {
        let mut first = self.query_operand()?;
        let mut rest: Vec<(SetOperator, Query)> = Vec::new();
        loop {
            let picks = self.picks()?;
            let Some(operator) = self.set_operator()? else { return Ok(self.picked(set_chain(first, rest), picks)) };
            // Before another operator, ORDER BY belongs to its operand alone; at the end, to the whole chain.
            match rest.pop() {
                Some((before, last)) => rest.push((before, self.picked(last, picks))),
                None => first = self.picked(first, picks),
            }
            rest.push((operator, self.query_operand()?));
        }
    }

    fn picked(&self, query: Query, picks: Vec<Pick>) -> Query {
        if picks.is_empty() {
            return query;
        }
        Query { span: self.since(query.span), kind: QueryKind::Picked(Box::new(query), picks) }
    }

    fn picks(&mut self) -> Result<Vec<Pick>> {
        let mut picks = Vec::new();
        loop {
            picks.push(if let Some(order) = self.order_by()? {
                Pick::Ordered(Box::new(order))
            } else if self.eat_all(&["SAMPLE", "ANY"]) {
                Pick::Any(self.parenthesised(Self::expression)?)
            } else if self.eat("SAMPLE") {
                self.expect("UNIFORM")?;
                Pick::Uniform(self.parenthesised(Self::expression)?)
            } else {
                return Ok(picks);
            });
        }
    }

    pub(super) fn order_by(&mut self) -> Result<Option<OrderBy>> {
        let start = self.token.span;
        let items = self.by_list("ORDER", Self::sort_item)?;
        let count = |p: &mut Self| {
            p.eat_any(&["FIRST", "NEXT"]);
            let count = p.expression()?;
            p.eat_any(&["ROWS", "ROW"]);
            p.eat("ONLY");
            Ok(count)
        };
        if items.is_empty() {
            return Ok(None);
        }
        let (offset, fetch) = (self.clause("OFFSET", count)?, self.clause("FETCH", count)?);
        Ok(Some(OrderBy { items, offset, fetch, span: self.since(start) }))
    }

    pub(super) fn sort_item(&mut self) -> Result<SortItem> {
        Ok(SortItem { key: self.expression()?, descending: !self.eat("ASC") && self.eat("DESC") })
    }

    fn set_operator(&mut self) -> Result<Option<SetOperator>> {
        let start = self.token.span;
        let kind = match self.text() {
            "UNION" => SetKind::Union,
            "INTERSECT" => SetKind::Intersect,
            "EXCEPT" => SetKind::Except,
            "OUTER" if self.next_text() == "UNION" => SetKind::OuterUnion,
            _ => return Ok(None),
        };
        self.eat("OUTER");
        self.bump();
        let all = !self.eat("DISTINCT") && self.eat("ALL");
        let pairing = self.clause("BY", Self::pairing)?.unwrap_or(Pairing::Position);
        if self.eat_all(&["WITH", "DISJOINT"]) {
            self.tuple(Self::name)?;
        }
        Ok(Some(SetOperator { kind, all, pairing, span: self.since(start) }))
    }

    fn pairing(&mut self) -> Result<Pairing> {
        self.expect("NAME")?;
        if !self.eat("ON") {
            return Ok(Pairing::Name);
        }
        let items = self.tuple(|p| if p.eat("*") { Ok(None) } else { p.name().map(Some) })?;
        Ok(Pairing::Shared { open: items.iter().any(Option::is_none), names: items.into_iter().flatten().collect() })
    }

    fn query_operand(&mut self) -> Result<Query> {
        let start = self.token.span;
        let kind = match self.text() {
            "SELECT" => QueryKind::Select(Box::new(self.select()?)),
            "EXTRACT" => QueryKind::Extract(Box::new(self.extract()?)),
            "VALUES" => QueryKind::Values(self.values()?),
            "SAMPLE" => QueryKind::Sample(Box::new(self.sample()?)),
            "PROCESS" | "REDUCE" | "COMBINE" => QueryKind::Operator(Box::new(self.user_operator()?)),
            _ => return self.rowset(),
        };
        Ok(Query { kind, span: self.since(start) })
    }

    /// What can stand as an input without parentheses around it.
    pub(super) fn rowset(&mut self) -> Result<Query> {
        let start = self.token.span;
        let kind = if self.at("(") {
            self.parenthesised(|p| {
                let query = p.query()?;
                if p.at(")") { Ok(query.kind) } else { Ok(QueryKind::Joined(Box::new(p.source_from(query)?))) }
            })?
        } else if self.eat("EXTERNAL") {
            let source = self.path()?;
            let execute = self.eat("EXECUTE");
            if !execute {
                self.expect("LOCATION")?;
            }
            QueryKind::External { source, execute, text: Box::new(self.comparand()?) }
        } else if self.at_name() || self.token.kind == TokenKind::Variable {
            let name = self.path()?;
            if self.at("(") { QueryKind::Call(self.call(name)?) } else { QueryKind::Named(name) }
        } else {
            return Err(self.expected("a rowset"));
        };
        Ok(Query { kind, span: self.since(start) })
    }

    pub(super) fn call(&mut self, name: Path) -> Result<Call> {
        let arguments = self.optional_tuple(Self::argument)?;
        Ok(Call { span: self.since(name.span), name, arguments })
    }

    pub(super) fn values(&mut self) -> Result<Vec<Row>> {
        self.expect("VALUES")?;
        self.list(Self::row)
    }

    pub(super) fn row(&mut self) -> Result<Row> {
        let start = self.token.span;
        Ok(Row { cells: self.tuple(Self::expression)?, span: self.since(start) })
    }

    fn select(&mut self) -> Result<Select> {
        self.bump();
        let distinct = !self.eat("ALL") && self.eat("DISTINCT");
        let items = self.list(Self::select_item)?;
        if !self.eat("FROM") {
            let mut error = self.expected("`,` or `FROM`");
            if self.at_name() {
                error.help.get_or_insert_with(|| "to name a column, write `AS` before the name".to_owned());
            }
            return Err(error);
        }
        let from = self.source()?;
        if self.at(",") {
            return Err(self.error("a comma does not join rowsets").help("write `CROSS JOIN`, or `JOIN ... ON`"));
        }
        let filter = self.clause("WHERE", Self::expression)?;
        let group_by = self.by_list("GROUP", Self::expression)?;
        Ok(Select { distinct, items, from, filter, group_by, having: self.clause("HAVING", Self::expression)? })
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        let start = self.token.span;
        if self.eat("*") {
            return Ok(SelectItem::All(None, start));
        }
        if let Some(rowset) = self.guess(Self::starred) {
            return Ok(SelectItem::All(Some(rowset.last().clone()), self.since(start)));
        }
        let value = self.expression()?;
        let alias = self.clause("AS", Self::name)?;
        if alias.is_none() && self.last_as.end == value.span.end {
            let error = Diagnostic::error("lower-case `as` is C#'s cast, and does not name a column");
            return Err(error.at(self.last_as).help("keywords are upper case: write `AS`"));
        }
        Ok(SelectItem::Expr(value, alias))
    }

    /// The path of `path.*`.
    fn starred(&mut self) -> Result<Option<Path>> {
        Ok(Some(self.path()?).filter(|_| self.eat_all(&[".", "*"])))
    }

    fn extract(&mut self) -> Result<Extract> {
        self.bump();
        let columns = self.list(|p| {
            if let Some(table_type) = p.guess(Self::starred) {
                Ok(ExtractColumn::AllOf(table_type))
            } else if let Some(name) = p.label("=") {
                Ok(ExtractColumn::Computed(name, p.expression()?))
            } else {
                p.column_definition().map(ExtractColumn::Typed)
            }
        })?;
        self.expect("FROM")?;
        let paths = self.list(Self::expression)?;
        let sorted_by = self.by_list("SORTED", Self::sort_item)?;
        let required = self.clause("REQUIRED", Self::dependencies)?;
        self.expect("USING")?;
        Ok(Extract { columns, paths, sorted_by, required, using: self.comparand()? })
    }

    pub(super) fn column_definition(&mut self) -> Result<ColumnDefinition> {
        Ok(ColumnDefinition { name: self.name()?, ty: self.type_name()? })
    }

    pub(super) fn column_alias(&mut self) -> Result<ColumnAlias> {
        let name = self.path()?.last().clone();
        Ok(ColumnAlias { name, ty: if self.at_type() { Some(self.type_name()?) } else { None } })
    }

    fn sample(&mut self) -> Result<Sample> {
        self.bump();
        let source = self.source()?;
        let keys = self.clause("ON", |p| p.list(Self::path))?;
        let (sampler, fraction) = match keys {
            None => {
                self.expect("UNIFORM").and_then(|()| Ok((Sampler::Uniform, self.parenthesised(Self::expression)?)))?
            }
            Some(keys) if self.eat("UNIVERSE") => (Sampler::Universe(keys), self.parenthesised(Self::expression)?),
            Some(keys) if self.eat("DISTINCT") => self.parenthesised(|p| {
                let fraction = p.expression()?;
                p.expect(",")?;
                Ok((Sampler::Distinct(keys, p.expression()?), fraction))
            })?,
            Some(_) => return Err(self.expected("`UNIVERSE` or `DISTINCT`")),
        };
        let weight = self.clause("WITH", |p| p.expect_all(&["WEIGHT", "AS"]).and_then(|()| p.name()))?;
        Ok(Sample { source, sampler, fraction, weight })
    }

    fn user_operator(&mut self) -> Result<UserOperator> {
        let keyword = self.token_as_name();
        let input = |p: &mut Self| -> Result<_> {
            let source = p.aliased_rowset()?;
            Ok((source, p.clause("PRESORT", |p| p.list(Self::sort_item))?.unwrap_or_default()))
        };
        let mut inputs: Vec<(_, Vec<SortItem>)> = vec![input(self)?];
        if &*keyword.text == "COMBINE" {
            self.expect("WITH")?;
            inputs.push(input(self)?);
        }
        let mut on = Vec::new();
        if &*keyword.text != "PROCESS" && !self.eat("ALL") {
            self.expect("ON")?;
            on = self.list(Self::expression)?;
        }
        if let Some(keys) = self.clause("PRESORT", |p| p.list(Self::sort_item))? {
            inputs[0].1 = keys;
        }
        self.expect("PRODUCE")?;
        let produce = self.list(Self::column_alias)?;
        let [read_only, required] = self.dependency_clauses()?;
        self.expect("USING")?;
        Ok(UserOperator { keyword, inputs, on, produce, read_only, required, using: self.comparand()? })
    }

    /// `READONLY` and `REQUIRED`, written in either order.
    pub(super) fn dependency_clauses(&mut self) -> Result<[Option<Dependencies>; 2]> {
        let early = self.clause("READONLY", Self::dependencies)?;
        let required = self.clause("REQUIRED", Self::dependencies)?;
        Ok([if early.is_some() { early } else { self.clause("READONLY", Self::dependencies)? }, required])
    }

    fn dependencies(&mut self) -> Result<Dependencies> {
        if self.eat("*") {
            return Ok(Dependencies::All);
        }
        if self.eat("NONE") {
            return Ok(Dependencies::Listed(Vec::new()));
        }
        self.list(|p| Ok((p.path()?, if p.at("(") { p.tuple(Self::name)? } else { Vec::new() })))
            .map(Dependencies::Listed)
    }
}

/// Builds a chain in which `INTERSECT` binds tighter than the other operators.
fn set_chain(first: Query, rest: Vec<(SetOperator, Query)>) -> Query {
    let chain = |first: Query, rest: Vec<(SetOperator, Query)>| match rest.last() {
        Some((_, last)) => Query { span: first.span.to(last.span), kind: QueryKind::Set(Box::new(first), rest) },
        None => first,
    };
    let mut rest = rest.into_iter().peekable();
    let term = |first: Query, rest: &mut std::iter::Peekable<std::vec::IntoIter<(SetOperator, Query)>>| {
        chain(first, std::iter::from_fn(|| rest.next_if(|(operator, _)| operator.kind == SetKind::Intersect)).collect())
    };
    let first = term(first, &mut rest);
    let mut terms = Vec::new();
    while let Some((operator, operand)) = rest.next() {
        terms.push((operator, term(operand, &mut rest)));
    }
    chain(first, terms)
}
