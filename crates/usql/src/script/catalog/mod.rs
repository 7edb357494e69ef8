//! The catalog as a script sees it: names, look-ups, and the copy to which its changes are applied as it goes.
//!
//! What is absent is reported once, as something that the script needs, and then the rest of the script is checked.

mod definition;
mod insert;
mod rows;
mod statement;
mod table;
mod type_view;
mod views;

use std::cell::{OnceCell, RefCell};
use std::sync::Arc;

pub(super) use definition::{Body, check_body};
use foldhash::{HashMap, HashSet};
use towada_ir::catalog::{Catalog, Change, CodeKind, DEFAULT_DATABASE, DEFAULT_SCHEMA, Definition, Id, Name, Object};
use towada_ir::{Diagnostic, Result, Span, closest, excerpt};

use super::{Compiler, already_reported};
use crate::syntax::ast::{self, Path};

/// The schema of the catalog views.
const VIEW_SCHEMA: &str = "usql";

#[derive(Default)]
pub(super) struct State {
    before: OnceCell<Arc<Catalog>>,
    /// The catalog at this point of the script, once that differs.
    changed: Option<Catalog>,
    /// Objects that are absent or could not be made, for a reason that has been reported.
    reported: RefCell<HashSet<Name>>,
    /// Absent databases and schemas, put in the copy only so that the rest of the script can be checked.
    assumed: HashSet<(Arc<str>, Option<Arc<str>>)>,
    /// The syntax of each code object that has been used or created.
    parsed: RefCell<HashMap<Id, Arc<ast::Definition>>>,
    histories: HashMap<Id, rows::History>,
}

/// The database and schema in which short names are found.
#[derive(Clone)]
pub(super) struct Home {
    database: Arc<str>,
    schema: Arc<str>,
}

impl Home {
    pub(super) fn new(database: Option<&str>) -> Self {
        Self { database: database.unwrap_or(DEFAULT_DATABASE).into(), schema: DEFAULT_SCHEMA.into() }
    }
}

/// The error for an object that is not there. `kind` is a noun such as `"table"`.
pub(crate) fn absent_object(kind: &str, name: impl ToString, span: Span) -> Diagnostic {
    let article = if kind.starts_with('a') { "an" } else { "a" };
    let message = format!("there is no {kind} `{}`", excerpt(&name.to_string()));
    Diagnostic::needs(format!("{article} {kind}"), message).at(span)
}

fn noun(definition: &Definition) -> &'static str {
    match definition {
        Definition::Table(_) => "table",
        Definition::TableType(_) => "table type",
        Definition::Code(code) => code_noun(code.kind),
    }
}

pub(super) fn code_noun(kind: CodeKind) -> &'static str {
    match kind {
        CodeKind::View => "view",
        CodeKind::Function => "function",
        CodeKind::Procedure => "procedure",
        CodeKind::Package => "package",
    }
}

fn wrong_kind(name: &Name, object: &Object, wanted: &str, span: Span) -> Diagnostic {
    Diagnostic::error(format!("`{name}` is a {}, not a {wanted}", noun(&object.definition))).at(span)
}

fn near_miss<'a>(name: &str, present: impl IntoIterator<Item = &'a Arc<str>>) -> Option<String> {
    closest(name, present.into_iter().map(|name| &**name)).map(|near| match near.eq_ignore_ascii_case(name) {
        true => format!("names are case-sensitive; did you mean `{near}`?"),
        false => format!("did you mean `{near}`?"),
    })
}

impl Compiler<'_> {
    fn catalog_before(&self) -> Result<&Catalog> {
        if let Some(catalog) = self.catalog.before.get() {
            return Ok(catalog);
        }
        // Every later statement would fail in the same way.
        let catalog = self.host.catalog().map_err(|error| self.report.fatal(error))?;
        Ok(self.catalog.before.get_or_init(|| catalog))
    }

    fn catalog_now(&self) -> Result<&Catalog> {
        self.catalog.changed.as_ref().map_or_else(|| self.catalog_before(), Ok)
    }

    fn change(&mut self, change: Change) -> Result<()> {
        if self.catalog.changed.is_none() {
            self.catalog.changed = Some(self.catalog_before()?.clone());
        }
        self.catalog.changed.get_or_insert_default().apply(&change, self.options.settings.start_micros)?;
        self.job.changes.push(change);
        Ok(())
    }

    /// The last `N` parts of a name, with the current database and schema for those that are left out.
    fn parts<const N: usize>(&self, path: &Path) -> Result<[Arc<str>; N]> {
        if let Some(variable) = path.parts.first().filter(|part| part.text.starts_with('@')) {
            let error = Diagnostic::error(format!("{variable} cannot stand for a name in the catalog"));
            return Err(error.at(variable.span).help("write the name itself; IF can choose among several"));
        }
        let extra = path.parts.len().saturating_sub(N);
        match &path.parts[..extra] {
            [] => {}
            [account] => {
                let warning = Diagnostic::warning(format!("the account `{account}` is ignored")).at(account.span);
                self.report.add(warning.help("the name is looked for in this lake's catalog"));
            }
            _ => return Err(Diagnostic::error("this name has too many parts").at(path.span)),
        }
        let (given, Home { database, schema }) = (&path.parts[extra..], &self.frame.home);
        Ok(std::array::from_fn(|index| match (index + given.len()).checked_sub(N) {
            Some(part) => given[part].text.clone(),
            None => [database, schema][index].clone(),
        }))
    }

    fn full_name(&self, path: &Path) -> Result<Name> {
        self.parts(path).map(|[database, schema, object]| Name { database, schema, object })
    }

    fn find(&self, name: &Name) -> Result<Option<Arc<Object>>> {
        Ok(self.catalog_now()?.object(name).cloned())
    }

    /// The object of this name, of whatever kind. `kind` is what the script takes it for.
    fn require(&self, path: &Path, kind: &str) -> Result<(Name, Arc<Object>)> {
        let name = self.full_name(path)?;
        if let Some(object) = self.find(&name)? {
            return Ok((name, object));
        }
        if self.catalog.reported.borrow_mut().insert(name.clone()) {
            self.report.add(Diagnostic { help: self.whereabouts(&name)?, ..absent_object(kind, &name, path.span) });
        }
        Err(already_reported())
    }

    /// What may have been meant by the name of an absent object.
    fn whereabouts(&self, name: &Name) -> Result<Option<String>> {
        let (catalog, variable) = (self.catalog_now()?, format!("@{}", name.object));
        if self.frame.variables.contains_key(variable.as_str()) {
            return Ok(Some(format!("did you mean `{variable}`?")));
        }
        if let Some((other, _)) = catalog.objects().find(|(other, _)| other.object == name.object) {
            return Ok(Some(format!("did you mean `{other}`?")));
        }
        let Some(database) = catalog.databases.get(&name.database) else {
            return Ok(Some(format!("there is no database `{}`, either", name.database)));
        };
        Ok(match database.schemas.get(&name.schema) {
            Some(schema) => near_miss(&name.object, schema.objects.keys()),
            None => Some(format!("there is no schema `{}`, either", name.schema)),
        })
    }

    /// Keeps the uses of an object that a failed statement would have made from reporting anything more.
    pub(super) fn spoil_object(&self, path: &Path) {
        self.catalog.reported.borrow_mut().extend(self.full_name(path));
    }

    /// Reports a database or schema that is absent, and goes on as if it were empty.
    fn require_container(&mut self, database: &Arc<str>, schema: Option<&Arc<str>>, span: Span) -> Result<()> {
        let databases = &self.catalog_now()?.databases;
        if !databases.contains_key(database) {
            let help = near_miss(database, databases.keys());
            self.report.add(Diagnostic { help, ..absent_object("database", database, span) });
            self.catalog.assumed.insert((database.clone(), None));
            self.change(Change::CreateDatabase { database: database.clone(), id: Id::random() })?;
        }
        let schemas = &self.catalog_now()?.databases[database].schemas;
        let Some(schema) = schema.filter(|schema| !schemas.contains_key(*schema)) else { return Ok(()) };
        if &**schema == VIEW_SCHEMA {
            return Err(reserved_schema(span));
        }
        if !self.catalog.assumed.contains(&(database.clone(), None)) {
            let help = near_miss(schema, schemas.keys());
            self.report.add(Diagnostic { help, ..absent_object("schema", format_args!("{database}.{schema}"), span) });
        }
        self.catalog.assumed.insert((database.clone(), Some(schema.clone())));
        self.change(Change::CreateSchema { database: database.clone(), schema: schema.clone(), id: Id::random() })
    }

    pub(super) fn use_database(&mut self, path: &Path) -> Result<()> {
        let [database] = self.parts(path)?;
        self.frame.home = Home::new(Some(&database));
        if &*database == DEFAULT_DATABASE { Ok(()) } else { self.require_container(&database, None, path.span) }
    }

    pub(super) fn use_schema(&mut self, path: &Path) -> Result<()> {
        let [database, schema] = self.parts(path)?;
        if &*schema != VIEW_SCHEMA {
            self.require_container(&database, Some(&schema), path.span)?;
        }
        self.frame.home = Home { database, schema };
        Ok(())
    }
}

fn reserved_schema(span: Span) -> Diagnostic {
    Diagnostic::error(format!("the schema `{VIEW_SCHEMA}` is reserved for the catalog views")).at(span)
}
