//! The `FROM` clause: aliases, joins, applies and pivots.

use towada_ir::{JoinKind, Result};

use super::Parser;
use crate::syntax::ast::{
    Alias, Applied, Apply, Join, Pivot, Query, QueryKind, Source, SourceStep, SourceStepKind, Unpivot,
};

const PARALLELISM_HINTS: [&str; 5] = ["SERIAL", "PAIR", "BROADCASTLEFT", "BROADCASTRIGHT", "FULLCROSS"];
const ALGORITHM_HINTS: [&str; 4] = ["MERGE", "HASH", "LOOP", "INDEXLOOKUP"];

impl Parser<'_> {
    pub(super) fn source(&mut self) -> Result<Source> {
        let first = self.aliased_rowset()?;
        self.source_steps(first)
    }

    /// The rest of a source whose first rowset has been read.
    pub(super) fn source_from(&mut self, query: Query) -> Result<Source> {
        let alias = self.clause("AS", Self::alias)?;
        self.source_steps(Source { query, alias, steps: Vec::new() })
    }

    pub(super) fn aliased_rowset(&mut self) -> Result<Source> {
        let start = self.token.span;
        let query = if self.at("VALUES") {
            Query { kind: QueryKind::Values(self.values()?), span: self.since(start) }
        } else {
            self.rowset()?
        };
        Ok(Source { query, alias: self.clause("AS", Self::alias)?, steps: Vec::new() })
    }

    fn alias(&mut self) -> Result<Alias> {
        let name = self.name()?;
        Ok(Alias { name, columns: if self.at("(") { self.tuple(Self::column_alias)? } else { Vec::new() } })
    }

    fn source_steps(&mut self, mut source: Source) -> Result<Source> {
        loop {
            let start = self.token.span;
            let kind = if self.at_any(&["CROSS", "OUTER"]) && self.next_text() == "APPLY" {
                SourceStepKind::Apply(Box::new(self.apply()?))
            } else if self.at_join() {
                SourceStepKind::Join(Box::new(self.join()?))
            } else if self.eat("PIVOT") {
                SourceStepKind::Pivot(Box::new(self.pivot()?))
            } else if self.eat("UNPIVOT") {
                SourceStepKind::Unpivot(Box::new(self.unpivot()?))
            } else {
                return Ok(source);
            };
            source.steps.push(SourceStep { kind, span: self.since(start) });
        }
    }

    fn at_join(&self) -> bool {
        self.at_any(&["JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS", "SEMIJOIN", "ANTISEMIJOIN"])
            || (self.at("OUTER") && self.next_text() != "UNION")
            || self.at_any(&PARALLELISM_HINTS)
            || self.at_any(&ALGORITHM_HINTS)
    }

    fn join(&mut self) -> Result<Join> {
        let side = ["CROSS", "INNER", "LEFT", "RIGHT", "FULL"].into_iter().find(|side| self.eat(side));
        let outer = !matches!(side, Some("CROSS" | "INNER")) && self.eat("OUTER");
        self.eat_any(&PARALLELISM_HINTS);
        self.eat_any(&ALGORITHM_HINTS);
        let filters = !outer && matches!(side, None | Some("LEFT" | "RIGHT"));
        let kind = if filters && self.eat("SEMIJOIN") {
            JoinKind::Semi
        } else if filters && self.eat("ANTISEMIJOIN") {
            JoinKind::Anti
        } else {
            self.expect("JOIN")?;
            match side {
                Some("RIGHT") => JoinKind::Right,
                Some("FULL") => JoinKind::Full,
                _ if outer || side == Some("LEFT") => JoinKind::Left,
                _ => JoinKind::Inner,
            }
        };
        let mirrored = side == Some("RIGHT") && !kind.keeps_right();
        let mut right = self.aliased_rowset()?;
        if side == Some("CROSS") {
            return Ok(Join { kind, mirrored, right, on: None });
        }
        if !self.at("ON") {
            right = self.nested(|p| p.source_steps(right))?;
        }
        self.expect("ON")?;
        Ok(Join { kind, mirrored, right, on: Some(self.expression()?) })
    }

    fn apply(&mut self) -> Result<Apply> {
        let outer = self.at("OUTER");
        self.bump();
        self.bump();
        let mut applied = if self.eat("EXPLODE") {
            Applied::Explode(self.parenthesised(Self::expression)?)
        } else if self.at("VALUES") {
            Applied::Values(self.values()?)
        } else if self.at("(") && self.next_text() == "VALUES" {
            Applied::Values(self.parenthesised(Self::values)?)
        } else {
            self.eat("USING");
            Applied::Operator { using: self.expression()?, read_only: None, required: None }
        };
        self.expect("AS")?;
        let alias = self.alias()?;
        if let Applied::Operator { read_only, required, .. } = &mut applied {
            [*read_only, *required] = self.dependency_clauses()?;
        }
        Ok(Apply { outer, applied, alias })
    }

    fn pivot(&mut self) -> Result<Pivot> {
        let pivot = self.parenthesised(|p| {
            let aggregate = p.expression()?;
            p.expect("FOR")?;
            let column = p.comparand()?;
            p.expect("IN")?;
            let values = p.tuple(|p| Ok((p.expression()?, p.expect("AS").and_then(|()| p.name())?)))?;
            Ok(Pivot { aggregate, column, values, alias: None })
        })?;
        Ok(Pivot { alias: self.clause("AS", Self::name)?, ..pivot })
    }

    fn unpivot(&mut self) -> Result<Unpivot> {
        let include_nulls = !self.eat_all(&["EXCLUDE", "NULLS"]) && self.eat_all(&["INCLUDE", "NULLS"]);
        let unpivot = self.parenthesised(|p| {
            let value = p.name()?;
            p.expect("FOR")?;
            let label = p.name()?;
            p.expect("IN")?;
            Ok(Unpivot { include_nulls, value, label, columns: p.tuple(Self::path)?, alias: None })
        })?;
        Ok(Unpivot { alias: self.clause("AS", Self::name)?, ..unpivot })
    }
}
