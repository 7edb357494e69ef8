//! Statements that change the catalog or its tables.

use std::sync::Arc;

use towada_ir::Result;

use super::Parser;
use crate::syntax::ast::{
    Action, Alteration, AssemblyFile, Catalog, Creation, Distribution, Insert, Layout, Placement, Row, Setting,
    SettingValue, Table,
};
use crate::syntax::lexer::TokenKind;

#[rustfmt::skip]
const OBJECTS: [&str; 15] = [
    "ASSEMBLY", "CLUSTERED INDEX", "CREDENTIAL", "DATA SOURCE", "DATABASE", "EXTERNAL TABLE", "FUNCTION", "INDEX",
    "PACKAGE", "PROCEDURE", "SCHEMA", "STATISTICS", "TABLE", "TYPE", "VIEW",
];

impl Parser<'_> {
    pub(super) fn catalog(&mut self) -> Result<Catalog> {
        let (verb, start) = (self.text(), self.bump());
        if verb == "INSERT" {
            self.eat("INTO");
            let name = self.path()?;
            return Ok(Catalog {
                object: "TABLE",
                name,
                conditional: false,
                action: Action::Insert(Box::new(self.insert()?)),
            });
        }
        let object = OBJECTS.into_iter().find(|object| self.eat_all(&object.split(' ').collect::<Vec<_>>()));
        let object = object.ok_or_else(|| self.expected("a kind of object, such as `TABLE`"))?;
        if object == "CREDENTIAL" {
            self.removed_spelling(self.since(start), "a credential that is managed outside the script");
        }
        let mut conditional = self.existence_test()?;
        let name = self.path()?;
        let action = match (verb, object) {
            ("CREATE" | "DECLARE", _) => Action::Create(self.created_object(object)?),
            ("RENAME", _) => {
                self.expect("TO")?;
                Action::Rename { if_free: self.existence_test()?, to: self.path()? }
            }
            ("DROP", _) => Action::Drop(self.clause("ON", Self::path)?),
            ("TRUNCATE", "TABLE") => {
                Action::Truncate(if self.at("PARTITION") { self.list(Self::partition)? } else { Vec::new() })
            }
            ("ALTER", "TABLE") => Action::Alter(self.table_alteration(&mut conditional)?),
            ("ALTER", "DATA SOURCE" | "CREDENTIAL") => {
                self.eat_any(&["SET", "WITH"]);
                Action::Alter(Alteration::Settings(self.settings()?))
            }
            ("UPDATE", _) => {
                self.expect("ON")?;
                let table = self.path()?;
                self.expect_all(&["WITH", "INCREMENTAL", "="])?;
                if !self.eat("ON") {
                    self.expect("OFF")?;
                }
                Action::UpdateStatistics(table)
            }
            _ => return Err(towada_ir::Diagnostic::error(format!("U-SQL has no {verb} {object}")).at(start)),
        };
        Ok(Catalog { object, name, conditional, action })
    }

    fn existence_test(&mut self) -> Result<bool> {
        let test = self.clause("IF", |p| {
            p.eat("NOT");
            p.expect("EXISTS")
        });
        Ok(test?.is_some())
    }

    fn created_object(&mut self, object: &str) -> Result<Creation> {
        Ok(match object {
            "DATABASE" | "SCHEMA" => Creation::Container,
            "TABLE" => Creation::Table(Box::new(self.table()?)),
            "EXTERNAL TABLE" => {
                let columns = self.tuple(Self::column_definition)?;
                self.expect("FROM")?;
                let source = self.path()?;
                self.expect("LOCATION")?;
                Creation::ExternalTable { columns, source, location: self.expression()? }
            }
            "CLUSTERED INDEX" | "INDEX" => {
                self.expect("ON")?;
                let (table, keys, mut layout) = (self.path()?, self.tuple(Self::sort_item)?, Layout::default());
                self.layout(&mut layout)?;
                Creation::Index { table, keys, layout }
            }
            "STATISTICS" => {
                self.expect("ON")?;
                let (table, columns) = (self.path()?, self.tuple(Self::name)?);
                self.expect_all(&["WITH", "FULLSCAN"])?;
                Creation::Statistics { table, columns }
            }
            "ASSEMBLY" => {
                self.expect("FROM")?;
                let file = self.assembly_file()?;
                let additional = self.clause("WITH", |p| {
                    if !p.eat_all(&["ADDITIONAL", "FILES"]) {
                        p.expect("ADDITIONAL_FILES")?;
                    }
                    p.expect("=")?;
                    p.tuple(|p| Ok((p.assembly_file()?, p.clause("AS", Self::expression)?)))
                })?;
                Creation::Assembly { file, additional: additional.unwrap_or_default() }
            }
            "DATA SOURCE" => {
                self.expect("FROM")?;
                let kind = self.name()?;
                self.expect("WITH")?;
                Creation::DataSource { kind, settings: self.settings()? }
            }
            "CREDENTIAL" => self.expect("WITH").and_then(|()| self.settings()).map(Creation::Credential)?,
            _ => Creation::Definition(Arc::new(self.definition(object)?)),
        })
    }

    fn assembly_file(&mut self) -> Result<AssemblyFile> {
        match self.text().strip_prefix("0x").filter(|_| self.token.kind == TokenKind::Number) {
            Some(digits) => {
                self.bump();
                Ok(AssemblyFile::Hexadecimal(digits.to_owned()))
            }
            None => self.expression().map(AssemblyFile::Path),
        }
    }

    fn settings(&mut self) -> Result<Vec<Setting>> {
        let setting = |p: &mut Self| {
            let name = p.name()?;
            p.expect("=")?;
            let values = if p.at("(") {
                p.optional_tuple(|p| p.type_name().map(SettingValue::Type))?
            } else {
                vec![SettingValue::Expr(p.expression()?)]
            };
            Ok(Setting { name, values })
        };
        if self.at("(") { self.tuple(setting) } else { self.list(setting) }
    }

    fn table(&mut self) -> Result<Table> {
        let mut table = Table::default();
        self.parenthesised(|p| {
            loop {
                if p.eat("INDEX") {
                    let name = p.name()?;
                    p.expect("CLUSTERED")?;
                    table.index = Some((name, p.tuple(Self::sort_item)?));
                    p.layout(&mut table.layout)?;
                } else {
                    table.columns.push(p.column_definition()?);
                }
                if !(p.eat(",") || p.at("INDEX")) || p.at(")") {
                    return Ok(());
                }
            }
        })?;
        self.layout(&mut table.layout)?;
        table.query = self.clause("AS", Self::query)?;
        Ok(table)
    }

    fn layout(&mut self, layout: &mut Layout) -> Result<()> {
        loop {
            let (keyword, start) = (self.text(), self.token.span);
            let keyword = if keyword == "PARTITION" { "PARTITIONED" } else { keyword };
            if !self.eat_any(&["PARTITIONED", "PARTITION", "DISTRIBUTED", "DISTRIBUTE", "CLUSTERED", "CLUSTER"]) {
                return Ok(());
            }
            self.eat("BY");
            let mut distributes = true;
            if keyword == "PARTITIONED" && self.eat_any(&["BUCKETS", "BUCKET"]) {
                self.removed_spelling(self.since(start), "PARTITIONED BY (...) DISTRIBUTED BY");
                layout.partitions = self.tuple(Self::name)?;
                distributes = self.at_any(&["HASH", "DIRECT", "RANGE", "ROUND"]);
            } else if keyword == "PARTITIONED" && self.at("(") {
                layout.partitions = self.tuple(Self::name)?;
                distributes = self.at_any(&["HASH", "DIRECT", "RANGE", "ROUND"]);
            } else if keyword != "DISTRIBUTED" {
                self.removed_spelling(self.since(start), "DISTRIBUTED BY");
            }
            if distributes {
                self.distribution(layout)?;
            }
        }
    }

    fn distribution(&mut self, layout: &mut Layout) -> Result<()> {
        layout.distribution = Some(if self.eat_all(&["ROUND", "ROBIN"]) {
            (Distribution::RoundRobin, Vec::new())
        } else if self.eat_all(&["DIRECT", "HASH"]) {
            (Distribution::DirectHash, self.tuple(Self::sort_item)?)
        } else if self.eat("HASH") {
            (Distribution::Hash, self.tuple(Self::sort_item)?)
        } else if self.eat("RANGE") {
            (Distribution::Range, self.tuple(Self::sort_item)?)
        } else {
            return Err(self.expected("`HASH`, `DIRECT HASH`, `RANGE` or `ROUND ROBIN`"));
        });
        layout.buckets = self.clause("INTO", Self::expression)?;
        Ok(())
    }

    fn table_alteration(&mut self, conditional: &mut bool) -> Result<Alteration> {
        if self.eat("REBUILD") {
            return Ok(Alteration::Rebuild);
        }
        let adds = self.at("ADD");
        if !self.eat_any(&["ADD", "DROP"]) {
            return Err(self.expected("`ADD`, `DROP` or `REBUILD`"));
        }
        *conditional = self.existence_test()?;
        if !self.at_any(&["COLUMN", "PARTITION"]) && self.at_name() {
            self.removed_spelling(self.previous, if adds { "ADD COLUMN" } else { "DROP COLUMN" });
        }
        match (adds, self.eat("COLUMN") || !self.at("PARTITION")) {
            (true, true) => self.list(Self::column_definition).map(Alteration::AddColumns),
            (false, true) => self.list(Self::name).map(Alteration::DropColumns),
            (true, false) => self.list(Self::partition).map(Alteration::AddPartitions),
            (false, false) => self.list(Self::partition).map(Alteration::DropPartitions),
        }
    }

    fn partition(&mut self) -> Result<Row> {
        self.expect("PARTITION").and_then(|()| self.row())
    }

    fn insert(&mut self) -> Result<Insert> {
        let columns = self.guess(|p| p.tuple(Self::name).map(Some)).unwrap_or_default();
        let placement = if self.at("PARTITION") {
            Placement::Partition(self.partition()?)
        } else if self.eat("ON") {
            self.expect_all(&["INTEGRITY", "VIOLATION"])?;
            if self.eat("IGNORE") {
                Placement::IgnoreStrays
            } else {
                self.expect_all(&["MOVE", "TO"])?;
                Placement::MoveStrays(self.partition()?)
            }
        } else {
            Placement::Unstated
        };
        Ok(Insert { columns, placement, source: self.query()? })
    }
}
