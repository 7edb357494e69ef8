//! Views, functions, procedures, packages and table types in the catalog. Code is stored as its statement's text.

use std::sync::Arc;

use foldhash::HashSet;
use towada_ir::catalog::{self, Code, CodeKind, Id, Name};
use towada_ir::{Column, Diagnostic, NodeId, Result, Span, excerpt};

use super::{Home, VIEW_SCHEMA, code_noun, wrong_kind};
use crate::script::Compiler;
use crate::syntax::ast::{Action, Creation, Definition, Parameter, Path, Statement, StatementKind};

const LANGUAGE: &str = "usql";

/// A definition, and where the names in it are found.
#[derive(Clone)]
pub(in crate::script) struct Body {
    pub(in crate::script) definition: Arc<Definition>,
    pub(in crate::script) home: Home,
    /// A body in the catalog sees nothing that its caller has declared.
    pub(in crate::script) in_catalog: bool,
}

impl Compiler<'_> {
    pub(super) fn create_definition(&mut self, name: Name, definition: &Arc<Definition>, span: Span) -> Result<()> {
        let kind = match &**definition {
            Definition::TableType(columns) => {
                return self.create(&name, catalog::Definition::TableType(self.columns(columns)?)).map(drop);
            }
            Definition::View(_) => CodeKind::View,
            Definition::Function(_) => CodeKind::Function,
            Definition::Procedure(_) => CodeKind::Procedure,
            Definition::Package(_) => CodeKind::Package,
        };
        check_body(definition)?;
        let code = Code { kind, language: LANGUAGE.to_owned(), text: self.report.sources.text(span) };
        let id = self.create(&name, catalog::Definition::Code(code))?;
        self.catalog.parsed.get_mut().insert(id, definition.clone());
        Ok(())
    }

    pub(in crate::script) fn stored_body(&self, path: &Path, kind: CodeKind) -> Result<Body> {
        let (name, object) = self.require(path, code_noun(kind))?;
        match &object.definition {
            catalog::Definition::Code(code) if code.kind == kind => self.parsed(&name, object.id, code),
            _ => Err(wrong_kind(&name, &object, code_noun(kind), path.span)),
        }
    }

    fn parsed(&self, name: &Name, id: Id, code: &Code) -> Result<Body> {
        let home = Home { database: name.database.clone(), schema: name.schema.clone() };
        let body = |definition: &Arc<Definition>| Body { definition: definition.clone(), home, in_catalog: true };
        if let Some(definition) = self.catalog.parsed.borrow().get(&id) {
            return Ok(body(definition));
        }
        let noun = code_noun(code.kind);
        if code.language != LANGUAGE {
            return Err(Diagnostic::unsupported(format!("using a {} {noun} from U-SQL", excerpt(&code.language))));
        }
        // Its warnings were given when it was created.
        let (statements, _) = self.report.sources.parse(format!("the {noun} `{name}`"), &code.text);
        if let [Statement { kind: StatementKind::Catalog(statement), .. }] = &statements[..]
            && let Action::Create(Creation::Definition(definition)) = &statement.action
        {
            self.catalog.parsed.borrow_mut().insert(id, definition.clone());
            return Ok(body(definition));
        }
        let error = Diagnostic::error(format!("the stored text of the {noun} `{name}` does not parse"));
        Err(error.help("drop it, and create it again"))
    }

    /// The rows of a table, a view or a catalog view.
    pub(in crate::script) fn stored_rowset(&mut self, path: &Path) -> Result<NodeId> {
        let name = self.full_name(path)?;
        if &*name.schema == VIEW_SCHEMA {
            return self.catalog_view(&name, path.span);
        }
        let (name, object) = self.require(path, "table")?;
        match &object.definition {
            catalog::Definition::Table(table) => self.read_table(&name, object.id, table, path.span),
            catalog::Definition::Code(code) if code.kind == CodeKind::View => {
                self.view(&self.parsed(&name, object.id, code)?, path)
            }
            catalog::Definition::Code(code) if code.kind == CodeKind::Function => {
                Err(wrong_kind(&name, &object, "table or a view", path.span).help(format!("call it: `{path}(...)`")))
            }
            _ => Err(wrong_kind(&name, &object, "table or a view", path.span)),
        }
    }

    pub(in crate::script) fn is_stored_type(&self, path: &Path) -> Result<bool> {
        let found = self.full_name(path).ok().map(|name| self.find(&name)).transpose()?.flatten();
        Ok(found.is_some_and(|object| !matches!(object.definition, catalog::Definition::Code(_))))
    }

    /// The columns of a table type, or of a table that is used as one.
    pub(in crate::script) fn stored_type(&self, path: &Path) -> Result<Vec<Column>> {
        let (name, object) = self.require(path, "table type")?;
        super::table::columns_of(&object).ok_or_else(|| wrong_kind(&name, &object, "table type", path.span))
    }
}

/// Checks that a body has only the statements that its kind allows, in every branch.
pub(in crate::script) fn check_body(definition: &Definition) -> Result<()> {
    let (Definition::Function(routine) | Definition::Procedure(routine) | Definition::Package(routine)) = definition
    else {
        return Ok(());
    };
    let mut seen = HashSet::default();
    if let Some(Parameter { name, .. }) = routine.parameters.iter().find(|given| !seen.insert(&given.name.text)) {
        return Err(Diagnostic::error(format!("two parameters are named {name}")).at(name.span));
    }
    check_statements(&routine.body, definition)
}

fn check_statements(statements: &[Statement], owner: &Definition) -> Result<()> {
    for statement in statements {
        let writes =
            matches!(statement.kind, StatementKind::Output(_) | StatementKind::Catalog(_) | StatementKind::Call(_));
        let error = match (&statement.kind, owner) {
            (StatementKind::If(arms, otherwise), _) => {
                arms.iter().map(|arm| &arm.1).chain([otherwise]).try_for_each(|body| check_statements(body, owner))?;
                continue;
            }
            (_, Definition::Function(_)) if writes => {
                Diagnostic::error("a function cannot write, or change the catalog").help("make it a procedure")
            }
            (kind, Definition::Package(_)) if writes || matches!(kind, StatementKind::Assign(..)) => {
                Diagnostic::error("a package holds only declarations, imports and exports")
            }
            (StatementKind::Catalog(inner), _) if matches!(inner.object, "FUNCTION" | "PROCEDURE") => {
                Diagnostic::error(format!("a procedure cannot have a {}", inner.keywords()))
            }
            _ => continue,
        };
        return Err(error.at(statement.span));
    }
    Ok(())
}
