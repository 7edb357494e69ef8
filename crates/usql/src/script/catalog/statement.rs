//! Dispatches the catalog's statements, and creates and drops its databases, schemas and objects.

use towada_ir::catalog::{Change, Definition, Id, Name};
use towada_ir::{Diagnostic, Result, Span};

use super::{VIEW_SCHEMA, noun, reserved_schema, wrong_kind};
use crate::script::Compiler;
use crate::syntax::ast::{Action, Catalog, Creation};

impl Compiler<'_> {
    pub(in crate::script) fn catalog_statement(&mut self, statement: &Catalog, span: Span) -> Result<()> {
        // Faults are shown at the statement's head, since the rest may be pages long.
        let head = Span { end: statement.name.span.end, ..span };
        self.carry_out(statement, span).map_err(|error| error.at(head))
    }

    fn carry_out(&mut self, statement: &Catalog, span: Span) -> Result<()> {
        let (path, conditional) = (&statement.name, statement.conditional);
        match (&statement.action, statement.object) {
            (Action::Rename { to, .. }, _) => {
                self.spoil_object(to);
                Err(Diagnostic::unsupported("RENAME"))
            }
            (action, "ASSEMBLY") => self.refuse_assembly(path, matches!(action, Action::Create(_))),
            (_, "CREDENTIAL") => Err(Diagnostic::unsupported("credentials")),
            (_, "DATA SOURCE") => Err(Diagnostic::unsupported("data sources")),
            (_, "EXTERNAL TABLE") => Err(Diagnostic::unsupported("external tables")),
            (_, "DATABASE" | "SCHEMA") => self.container_statement(statement),
            (Action::Create(Creation::Table(table)), _) => {
                self.free_name(statement)?.map_or(Ok(()), |name| self.create_table(name, table, span))
            }
            (Action::Create(Creation::Definition(definition)), _) => {
                self.free_name(statement)?.map_or(Ok(()), |name| self.create_definition(name, definition, span))
            }
            (Action::Create(Creation::Index { table, keys, layout }), _) => {
                self.create_index(statement, table, keys, layout, span)
            }
            (Action::Create(Creation::Statistics { table, columns }), _) => {
                self.create_statistics(statement, table, columns)
            }
            (Action::Drop(Some(table)) | Action::UpdateStatistics(table), "STATISTICS") => {
                self.drop_or_update_statistics(statement, table)
            }
            (Action::Drop(_), "STATISTICS") => {
                Err(Diagnostic::error("statistics belong to a table").help("add `ON` and the table's name"))
            }
            (Action::Drop(_), "INDEX" | "CLUSTERED INDEX") => {
                Err(Diagnostic::error("an index cannot be dropped").help("drop its table"))
            }
            (Action::Drop(None), _) => self.drop_object(statement),
            (Action::Alter(alteration), _) => self.alter_table(path, alteration, conditional, span),
            (Action::Truncate(labels), _) => self.truncate(path, labels, conditional),
            (Action::Insert(insert), _) => self.insert(path, insert, span),
            _ => Err(Diagnostic::error(format!("U-SQL has no such form of {}", statement.keywords()))),
        }
    }

    fn container_statement(&mut self, statement: &Catalog) -> Result<()> {
        let span = statement.name.span;
        let (database, schema) = match statement.object {
            "DATABASE" => self.parts(&statement.name).map(|[database]| (database, None))?,
            _ => self.parts(&statement.name).map(|[database, schema]| (database, Some(schema)))?,
        };
        if schema.as_deref() == Some(VIEW_SCHEMA) {
            return Err(reserved_schema(span));
        }
        let found = self.catalog_now()?.databases.get(&database);
        let exists = found.is_some_and(|found| schema.as_ref().is_none_or(|schema| found.schemas.contains_key(schema)));
        let creates = matches!(statement.action, Action::Create(_));
        let was_assumed = self.catalog.assumed.remove(&(database.clone(), schema.clone()));
        if (statement.conditional && exists == creates) || (creates && was_assumed && exists) {
            return Ok(());
        }
        if !creates || schema.is_some() {
            self.require_container(&database, schema.as_ref().filter(|_| !creates), span)?;
        }
        self.change(match (creates, schema) {
            (true, None) => Change::CreateDatabase { database, id: Id::random() },
            (true, Some(schema)) => Change::CreateSchema { database, schema, id: Id::random() },
            (false, None) => Change::DropDatabase { database },
            (false, Some(schema)) => Change::DropSchema { database, schema },
        })
    }

    /// The name of the object to create, unless `IF NOT EXISTS` finds it there.
    fn free_name(&mut self, statement: &Catalog) -> Result<Option<Name>> {
        let (name, span) = (self.full_name(&statement.name)?, statement.name.span);
        self.require_container(&name.database, Some(&name.schema), span)?;
        let Some(object) = self.find(&name)? else { return Ok(Some(name)) };
        let found = noun(&object.definition);
        let error = Diagnostic::error(format!("the {found} `{name}` already exists")).at(span);
        match (found == statement_noun(statement), statement.conditional) {
            (true, true) => Ok(None),
            (true, false) => Err(error.help("drop it first, or write IF NOT EXISTS")),
            (false, _) => Err(error.help("objects of all kinds in a schema need different names")),
        }
    }

    pub(super) fn create(&mut self, name: &Name, definition: Definition) -> Result<Id> {
        let id = Id::random();
        self.change(Change::Create { name: name.clone(), id, definition })?;
        self.catalog.reported.get_mut().remove(name);
        Ok(id)
    }

    fn drop_object(&mut self, statement: &Catalog) -> Result<()> {
        let wanted = statement_noun(statement);
        if statement.conditional {
            let found = self.find(&self.full_name(&statement.name)?)?;
            if found.is_none_or(|object| noun(&object.definition) != wanted) {
                return Ok(());
            }
        }
        match self.require(&statement.name, &wanted)? {
            (name, object) if noun(&object.definition) == wanted => self.change(Change::Drop { name }),
            (name, object) => Err(wrong_kind(&name, &object, &wanted, statement.name.span)),
        }
    }
}

fn statement_noun(statement: &Catalog) -> String {
    if statement.object == "TYPE" { "table type".to_owned() } else { statement.object.to_lowercase() }
}
