//! What a name stands for: a local, a column, a type or the start of a longer name.

use std::sync::Arc;

use foldhash::HashMap;
use towada_ir::{Cause, Diagnostic, Result, Span, closest};
use towada_kernels::csharp::{exists_in_dotnet, library_type, library_types};

use super::{Binder, Record, Ty, Typed, needs_dotnet};
use crate::syntax::ast::{Name, TypeKind, TypeName};

/// The meaning of an expression, which need not be a value.
#[derive(Clone)]
pub(super) enum Operand {
    Value(Typed),
    Type(Ty),
    /// A namespace, or something that only .NET knows.
    Unknown(Vec<Name>),
    /// A method that has not been called yet.
    Method(Box<Method>),
}

#[derive(Clone)]
pub(super) struct Method {
    pub(super) owner: Ty,
    /// Absent for a static method.
    pub(super) receiver: Option<Typed>,
    pub(super) name: Name,
    pub(super) type_arguments: Vec<Ty>,
}

/// What `USING`, `REFERENCE` and code-behind have brought into scope. Every library namespace is there unasked.
#[derive(Clone, Default)]
pub(crate) struct Imports {
    pub(crate) aliases: HashMap<Arc<str>, TypeName>,
    /// Whether there is an assembly or code-behind, which may define any type or extension method.
    pub(crate) user_code: bool,
}

/// Whether a name is a library type or starts a library namespace.
pub(crate) fn is_known_root(name: &str) -> bool {
    matches!(name, "System" | "Microsoft" | "SQL") || library_type(name).is_some()
}

/// No library type has more parts to its name.
const LONGEST_NAME: usize = 8;

impl Imports {
    pub(crate) fn resolve(&self, name: &TypeName) -> Result<Ty> {
        self.resolve_within(name, true).map_err(|error| error.at(name.span))
    }

    /// As in C#, an alias does not see other aliases, so none can be circular.
    fn resolve_within(&self, name: &TypeName, aliased: bool) -> Result<Ty> {
        let inner = |name: &TypeName| self.resolve_within(name, aliased).map_err(|error| error.at(name.span));
        match &name.kind {
            TypeKind::Nullable(plain) => Ok(inner(plain)?.or_null()),
            TypeKind::Array(item, 1) => Ok(Ty::Array(Box::new(inner(item)?))),
            TypeKind::Array(..) => Err(needs_dotnet("an array of several dimensions")),
            TypeKind::Tuple(items) => {
                let items =
                    items.iter().map(|(ty, name)| Ok((name.as_ref().map(|name| name.text.clone()), inner(ty)?)));
                Ok(tuple(Record::ValueTuple, items.collect::<Result<_>>()?))
            }
            TypeKind::Named(path, arguments) => {
                let arguments = arguments.iter().map(inner).collect::<Result<_>>()?;
                match self.find(&path.parts, arguments, aliased)? {
                    Some(Ty::Library(class, arguments)) if arguments.len() != class.0.generics.len() => {
                        Err(Diagnostic::error(format!("`{path}` takes {} type arguments", class.0.generics.len())))
                    }
                    Some(ty) => Ok(ty),
                    None => Err(self.unknown_type(&path.to_string())),
                }
            }
        }
    }

    fn find(&self, names: &[Name], mut arguments: Vec<Ty>, aliased: bool) -> Result<Option<Ty>> {
        if names.len() > LONGEST_NAME {
            return Ok(None);
        }
        if let Some(target) = self.aliases.get(&names[0].text).filter(|_| aliased) {
            return match &target.kind {
                TypeKind::Named(path, given) if given.is_empty() => {
                    self.find(&[&path.parts, &names[1..]].concat(), arguments, false)
                }
                _ if names.len() == 1 => self.resolve_within(target, false).map(Some),
                _ => Ok(None),
            };
        }
        let texts: Vec<&str> = names.iter().map(|name| &*name.text).collect();
        let (namespace, name) = match texts[..] {
            ["SQL", "ARRAY"] => (String::new(), "SqlArray"),
            ["SQL", "MAP"] => (String::new(), "SqlMap"),
            _ => (texts[..texts.len() - 1].join("."), texts[texts.len() - 1]),
        };
        let is_in = |home: &str| namespace.is_empty() || namespace == home;
        let unnamed = |items: Vec<Ty>| items.into_iter().map(|ty| (None, ty)).collect();
        Ok(match name {
            "Func" if is_in("System") => arguments.pop().map(|result| Ty::Func(arguments, Box::new(result))),
            "Nullable" if is_in("System") => arguments.pop().map(|plain| plain.or_null()),
            "Tuple" if is_in("System") => Some(tuple(Record::Tuple, unnamed(arguments))),
            "ValueTuple" if is_in("System") => Some(tuple(Record::ValueTuple, unnamed(arguments))),
            "SqlMap" if arguments.get(1).is_some_and(|value| !value.is_nullable()) => {
                let error = Diagnostic::error("a map's value type must be nullable, since a missing key gives null");
                return Err(error.help(format!("write `{}?`", arguments[1])));
            }
            _ => library_type(name).filter(|ty| is_in(ty.namespace)).map(|ty| Ty::named(ty.name, arguments)),
        })
    }

    fn unknown_type(&self, name: &str) -> Diagnostic {
        let habit = match name.to_ascii_lowercase().as_str() {
            "varchar" | "nvarchar" | "text" => Some("string"),
            "integer" => Some("int"),
            "bigint" => Some("long"),
            "bit" | "boolean" => Some("bool"),
            "date" | "timestamp" => Some("DateTime"),
            _ => None,
        };
        let is_lower = name.starts_with(char::is_lowercase) && !name.contains('.') && name != "dynamic";
        let near = closest(name, library_types().iter().map(|ty| ty.name));
        match habit.filter(|_| !self.user_code).or(near.filter(|near| is_lower || near.eq_ignore_ascii_case(name))) {
            Some(meant) => {
                Diagnostic::error(format!("there is no type `{name}`")).help(format!("did you mean `{meant}`?"))
            }
            None if is_lower && !self.user_code => Diagnostic::error(format!("there is no type `{name}`")),
            None => needs_dotnet(format!("the type `{name}`")),
        }
    }
}

/// A tuple whose unnamed items take C#'s names.
pub(super) fn tuple(record: Record, items: Vec<(Option<Arc<str>>, Ty)>) -> Ty {
    let named = |(index, (name, ty)): (usize, (Option<Arc<str>>, Ty))| {
        (name.unwrap_or_else(|| format!("Item{}", index + 1).into()), ty)
    };
    Ty::Record(record, items.into_iter().enumerate().map(named).collect())
}

impl Binder<'_> {
    pub(super) fn local(&self, name: &str) -> Option<usize> {
        self.locals.iter().rposition(|local| &*local.0.text == name)
    }

    pub(super) fn simple_name(&mut self, name: &Name, type_arguments: &[TypeName]) -> Result<Operand> {
        if let Some(index) = self.local(&name.text) {
            return Ok(Operand::Value(self.locals[index].1.clone()));
        }
        match self.environment.column(None, name)? {
            Some(column) => Ok(Operand::Value(Typed::of(column))),
            None => self.dotted_name(vec![name.clone()], type_arguments),
        }
    }

    pub(super) fn dotted_name(&self, names: Vec<Name>, type_arguments: &[TypeName]) -> Result<Operand> {
        let found = self.environment.imports().find(&names, self.types_of(type_arguments)?, true);
        Ok(found.map_err(|error| error.at(names[0].span))?.map_or(Operand::Unknown(names), Operand::Type))
    }

    pub(super) fn types_of(&self, names: &[TypeName]) -> Result<Vec<Ty>> {
        names.iter().map(|name| self.type_of(name)).collect()
    }

    pub(super) fn value_of(&self, operand: Operand, span: Span) -> Result<Typed> {
        let error = match operand {
            Operand::Value(value) => return Ok(value),
            Operand::Unknown(names) => self.unknown_name(&names),
            Operand::Type(ty) => Diagnostic::error(format!("`{ty}` is a type, not a value")),
            Operand::Method(method) => Diagnostic::error(format!("`{}` is a method", method.name))
                .help(format!("call it: `{}()`", method.name)),
        };
        Err(error.at(span))
    }

    /// Tells a misspelt column or type from a name that .NET or the user's code may define.
    pub(super) fn unknown_name(&self, names: &[Name]) -> Diagnostic {
        let (first, imports) = (&names[0], self.environment.imports());
        let mut column = self.environment.unknown_column(None, first);
        let is_imported = is_known_root(&first.text) || imports.aliases.contains_key(&first.text);
        // `Region.ToUpper()` beside a column `region` is a slip, but `Directory.GetFiles()` beside `directory` is not.
        let is_of_value = |member: &Name| {
            ["string", "DateTime", "object", "IEnumerable"]
                .iter()
                .any(|ty| exists_in_dotnet(ty, &member.text) == Some(true))
        };
        let is_slip = column.help.is_some() && names.get(1).is_some_and(is_of_value);
        let could_be_type = !is_slip && (imports.user_code || first.text.starts_with(char::is_uppercase));
        if names.len() == 1 || !(is_imported || could_be_type) {
            if names.len() > 1 {
                column.help.get_or_insert_with(|| format!("no rowset in scope has the alias `{first}`, either"));
            }
            let as_type =
                library_types().iter().find(|ty| names.len() > 1 && ty.name.eq_ignore_ascii_case(&first.text));
            return as_type.map_or(column, |_| imports.unknown_type(&first.text).at(first.span));
        }
        let as_type = imports.unknown_type(&first.text);
        if !is_imported && !imports.user_code && as_type.cause == Cause::Fault {
            return as_type.at(first.span);
        }
        let shown: Vec<&str> = names.iter().take(LONGEST_NAME).map(|name| &*name.text).collect();
        needs_dotnet(format!("`{}`", shown.join("."))).at(first.span.to(names[names.len() - 1].span))
    }
}
