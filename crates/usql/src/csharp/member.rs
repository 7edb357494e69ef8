//! Member access, calls, indexers and `?.`.

use towada_ir::{Diagnostic, Expr, Kind, Op, Result, Span, Value, closest};
use towada_kernels::csharp::{Form, INDEXER, exists_in_dotnet, member_names, members};

use super::name::{Method, Operand};
use super::operator::null_if;
use super::overload::{Argument, owners};
use super::{Binder, Record, Ty, Typed, cast, is_null, needs_dotnet, not};
use crate::script::suggesting;
use crate::syntax::ast::{self, ExprKind, Name, Suffix, SuffixKind, TypeName};

/// A member with its call, a call or an indexer.
type Link<'s> = &'s [Suffix];

impl Binder<'_> {
    pub(super) fn postfix(&mut self, head: &ast::Expr, suffixes: &[Suffix]) -> Result<Operand> {
        let (mut operand, taken) = self.head(head, suffixes)?;
        let mut links = links(&suffixes[taken..]);
        let mut start = 0;
        while !matches!(operand, Operand::Value(_)) && start < links.len() {
            operand = self.link(operand, links[start], head.span)?;
            start += 1;
        }
        let Operand::Value(value) = operand else { return Ok(operand) };
        // The last link may name a method without calling it.
        let is_guard = |link: &Link<'_>| matches!(link[0].kind, SuffixKind::IfNotNull);
        let last = if links.len() > start && !links.iter().any(is_guard) { links.pop() } else { None };
        let mut segments = links[start..].split(is_guard);
        let value = self.follow(value, segments.next().unwrap_or_default(), head.span)?;
        let value = self.fold_steps(value, &segments.collect::<Vec<_>>(), |binder, value, segment| {
            binder.with_bindings(|binder, bindings| {
                let receiver = binder.share(bindings, value.expr);
                let present = Typed::new(cast(receiver.clone(), &value.ty.plain().ir()?), value.ty.plain().clone());
                null_if(is_null(receiver), binder.follow(present, segment, head.span)?)
            })
        })?;
        match last {
            Some(link) => self.link(Operand::Value(value), link, head.span),
            None => Ok(Operand::Value(value)),
        }
    }

    fn follow(&mut self, value: Typed, links: &[Link<'_>], start: Span) -> Result<Typed> {
        self.fold_steps(value, links, |binder, value, link| {
            let operand = binder.link(Operand::Value(value), link, start)?;
            binder.value_of(operand, link[0].span)
        })
    }

    /// What the expression starts with, and how many suffixes are part of that.
    fn head(&mut self, head: &ast::Expr, suffixes: &[Suffix]) -> Result<(Operand, usize)> {
        let (ExprKind::Name(name, _) | ExprKind::Variable(name)) = &head.kind else {
            return Ok((self.operand(head)?, 0));
        };
        let value = |expr: Expr, taken: usize| Ok((Operand::Value(Typed::of(expr)), taken));
        match (&*name.text, &suffixes[0].kind, suffixes.get(1)) {
            _ if self.local(&name.text).is_some() => {}
            (_, SuffixKind::Member(export, _), _) if export.text.starts_with('@') => {
                let qualified = Name { text: format!("{name}.{export}").into(), span: name.span.to(export.span) };
                return Ok((Operand::Value(self.environment.variable(&qualified)?), 1));
            }
            (rowset, SuffixKind::Member(column, _), _) if self.environment.is_rowset(rowset) => {
                if let Some(found) = self.environment.column(Some(name), column)? {
                    return value(Expr { span: name.span.to(column.span), ..found }, 1);
                }
                if self.environment.column(None, name)?.is_none() {
                    return Err(self.environment.unknown_column(Some(name), column));
                }
            }
            ("FILE", SuffixKind::Member(function, _), Some(Suffix { kind: SuffixKind::Call(arguments), span })) => {
                let [path] = &arguments[..] else {
                    return Err(Diagnostic::error(format!("FILE.{function} takes one path here")).at(*span));
                };
                let text = self.value_as(&path.value, &Ty::STRING)?;
                let property = self.environment.file_property(function, text.as_str().unwrap_or_default());
                return value(property.map_err(|error| error.at(path.value.span))?, 2);
            }
            ("nameof", SuffixKind::Call(arguments), _) => {
                if let [argument] = &arguments[..]
                    && let Some(named) = argument.value.implied_name()
                {
                    return Ok((Operand::Value(Typed::string(&named.text, named.span)), 1));
                }
            }
            (_, SuffixKind::Member(..), Some(Suffix { kind: SuffixKind::Member(..), .. })) => {
                if let Some((found, taken)) = self.qualified_column(name, suffixes)? {
                    return value(found, taken);
                }
            }
            _ => {}
        }
        Ok((self.operand(head)?, 0))
    }

    /// The column of `schema.table.column` or `database.schema.table.column`, and how many suffixes name it.
    fn qualified_column(&self, first: &Name, suffixes: &[Suffix]) -> Result<Option<(Expr, usize)>> {
        let members = suffixes.iter().take(3).map_while(|suffix| match &suffix.kind {
            SuffixKind::Member(name, _) => Some(name),
            _ => None,
        });
        let names: Vec<Name> = std::iter::once(first).chain(members).cloned().collect();
        for (taken, column) in names.iter().enumerate().skip(2) {
            let table = Name::joined(&names[..taken]);
            if self.environment.is_rowset(&table.text) {
                let found = self.environment.column(Some(&table), column)?;
                let found = found.ok_or_else(|| self.environment.unknown_column(Some(&table), column))?;
                return Ok(Some((Expr { span: first.span.to(column.span), ..found }, taken)));
            }
        }
        Ok(None)
    }

    fn link(&mut self, operand: Operand, link: Link<'_>, start: Span) -> Result<Operand> {
        let span = start.to(link[link.len() - 1].span);
        let result = match (&link[0].kind, link.get(1).map(|suffix| &suffix.kind)) {
            (SuffixKind::Member(name, types), Some(SuffixKind::Call(arguments))) => {
                let method = self.method(operand, name, types)?;
                self.call(method, arguments, span)
            }
            (SuffixKind::Member(name, types), _) => return self.member(operand, name, types, span),
            (SuffixKind::Call(arguments), _) => match operand {
                // Expressions ran inside a class, so the static members of `object` were in scope.
                Operand::Unknown(names) if matches!(&names[..], [name] if matches!(&*name.text, "Equals" | "ReferenceEquals")) =>
                {
                    let method = self.method(Operand::Type(Ty::named("object", Vec::new())), &names[0], &[])?;
                    self.call(method, arguments, span)
                }
                Operand::Unknown(names) if names.len() == 1 => Err(self.unknown_function(&names[0])),
                operand => self.value_of(operand, start).and_then(|callee| self.invoke(callee, arguments, span)),
            },
            (SuffixKind::Index(arguments), _) => {
                let receiver = self.value_of(operand, start)?;
                let name = Name { text: INDEXER.into(), span: link[0].span };
                let method =
                    Method { owner: receiver.ty.clone(), receiver: Some(receiver), name, type_arguments: Vec::new() };
                self.call(method, arguments, span)
            }
            (SuffixKind::IfNotNull, _) => self.value_of(operand, start),
        };
        result.map(Operand::Value).map_err(|error| error.at(span))
    }

    fn method(&self, operand: Operand, name: &Name, types: &[TypeName]) -> Result<Method> {
        let (owner, receiver) = match operand {
            Operand::Type(ty) => (ty, None),
            Operand::Unknown(mut names) => {
                names.push(name.clone());
                return Err(self.unknown_name(&names));
            }
            operand => self.value_of(operand, name.span).map(|value| (value.ty.clone(), Some(value)))?,
        };
        Ok(Method { owner, receiver, name: name.clone(), type_arguments: self.types_of(types)? })
    }

    /// A member that is not being called.
    fn member(&mut self, operand: Operand, name: &Name, types: &[TypeName], span: Span) -> Result<Operand> {
        if let Operand::Unknown(mut names) = operand {
            names.push(name.clone());
            return self.dotted_name(names, types);
        }
        let method = self.method(operand, name, types)?;
        if let Some(value) = language_property(&method, span)? {
            return Ok(Operand::Value(value));
        }
        let forms = |form: Form| {
            owners(&method.owner)
                .iter()
                .flat_map(|owner| members(owner.name(), &name.text))
                .any(|member| member.signature.form == form)
        };
        let is_constant = forms(Form::Constant);
        if is_constant || forms(Form::Property) {
            let value = self.resolve(method, &[Form::Property, Form::Constant], Vec::new(), span)?;
            return self.constant_if(is_constant, value).map(Operand::Value);
        }
        if forms(Form::Method) {
            Ok(Operand::Method(Box::new(method)))
        } else {
            Err(self.unknown_member(&method, false))
        }
    }

    fn call(&mut self, mut method: Method, arguments: &[ast::Argument], span: Span) -> Result<Typed> {
        match (&*method.name.text, &method.owner, method.receiver.take()) {
            ("Invoke", Ty::Func(..), Some(callee)) => self.invoke(callee, arguments, span),
            ("GetValueOrDefault", Ty::Nullable(plain), Some(value)) if arguments.len() <= 1 => {
                let default = arguments
                    .first()
                    .map_or_else(|| plain.default_value(span), |given| self.bind_as(&given.value, plain))?;
                Typed::operation(Op::Coalesce, vec![value.expr, default.expr], default.ty, span)
            }
            ("Create", Ty::Record(record @ (Record::Tuple | Record::ValueTuple), _), None) => {
                match method.type_arguments.len() {
                    0 => self.tuple_of(*record, arguments, span),
                    _ => {
                        let items = method.type_arguments.into_iter().map(|ty| (None, ty)).collect();
                        self.filled(super::name::tuple(*record, items), arguments, span)
                    }
                }
            }
            (.., receiver) => {
                let mut arguments = self.arguments(arguments)?;
                method.receiver = receiver;
                // An extension method may be called as the static method that it is.
                if method.owner.name() == "Enumerable"
                    && members("Enumerable", &method.name.text).is_empty()
                    && let Some(source) = arguments.first().and_then(Argument::value).cloned()
                {
                    arguments.remove(0);
                    method.owner =
                        source.ty.item().map_or(source.ty.clone(), |item| Ty::named("IEnumerable", vec![item]));
                    method.receiver = Some(source);
                }
                self.resolve(method, &[Form::Method, Form::Indexer], arguments, span)
            }
        }
    }

    /// Tells a misspelt or misused member from one that only .NET has.
    pub(super) fn unknown_member(&self, method: &Method, called: bool) -> Diagnostic {
        let Method { owner, name, .. } = method;
        let classes: Vec<&str> = owners(owner).iter().map(Ty::name).filter(|class| !class.is_empty()).collect();
        let verdicts: Vec<_> = classes.iter().map(|class| exists_in_dotnet(class, &name.text)).collect();
        let mut known: Vec<&str> = classes.iter().flat_map(|class| member_names(class)).collect();
        match owner {
            Ty::Record(_, fields) => known.extend(fields.iter().map(|field| &*field.0)),
            Ty::Nullable(_) => known.extend(["HasValue", "Value", "GetValueOrDefault"]),
            _ => {}
        }
        let near = closest(&name.text, known.iter().copied());
        let is_open = verdicts.contains(&None) && (called || !matches!(owner.name(), "SqlArray" | "SqlMap"));
        let is_slip = near.is_some_and(|near| near.eq_ignore_ascii_case(&name.text) || owner.name() == "[]");
        let is_extension = called && method.receiver.is_some() && self.environment.imports().user_code;
        let error = Diagnostic::error(format!("`{owner}` has no member `{name}`")).at(name.span);
        if &*name.text == INDEXER {
            let error = Diagnostic::error(format!("`{owner}` cannot be indexed")).at(name.span);
            return if owner.item().is_some() { error.help("call `.ElementAt(index)`") } else { error };
        }
        if near == Some(&name.text) {
            let (what, cure) = if called { ("a property", "remove the parentheses") } else { ("a method", "call it") };
            return Diagnostic::error(format!("`{name}` is {what} of `{owner}`")).at(name.span).help(cure);
        }
        if owner.is_lifted() && exists_in_dotnet(owner.plain().name(), &name.text) == Some(true) {
            return error.help(format!("it may be null: write `?.{name}` or `.Value.{name}`"));
        }
        if verdicts.contains(&Some(true)) || ((is_open || is_extension) && !is_slip) {
            return needs_dotnet(format!("`{owner}.{name}`")).at(name.span);
        }
        suggesting(error, near)
    }

    fn unknown_function(&self, name: &Name) -> Diagnostic {
        let upper = name.text.to_ascii_uppercase();
        let cure = match upper.as_str() {
            "COUNT" | "SUM" | "AVG" | "MIN" | "MAX" | "RANK" | "ROW_NUMBER" => {
                format!("keywords are upper case: write `{upper}`")
            }
            "COALESCE" | "ISNULL" => "write `value ?? fallback`".to_owned(),
            "CAST" | "CONVERT" => "write a C# cast, such as `(int) value`".to_owned(),
            _ => "a scalar function is a C# method, such as `text.ToUpper()` or `Math.Abs(n)`".to_owned(),
        };
        Diagnostic::error(format!("there is no function `{name}`")).at(name.span).help(cure)
    }
}

fn links(mut suffixes: &[Suffix]) -> Vec<Link<'_>> {
    let next = || {
        let length = match suffixes {
            [Suffix { kind: SuffixKind::Member(..), .. }, Suffix { kind: SuffixKind::Call(_), .. }, ..] => 2,
            _ => 1,
        };
        suffixes.split_off(..length)
    };
    std::iter::from_fn(next).collect()
}

/// The members that are IR operators: those of `T?`, of tuples and anonymous types, and the constants of enums.
fn language_property(method: &Method, span: Span) -> Result<Option<Typed>> {
    let name = &*method.name.text;
    Ok(match (&method.owner, &method.receiver) {
        (Ty::Library(class, _), None) => class.0.constant(name).map(|number| Typed {
            ty: method.owner.clone(),
            ..Typed::constant(Value::Int(number.into()), Kind::I32, span)
        }),
        (Ty::Nullable(_), Some(value)) if name == "HasValue" => Some(Typed::of(not(is_null(value.expr.clone())))),
        (Ty::Nullable(plain), Some(value)) if name == "Value" => {
            Some(Typed::new(cast(Expr { span, ..value.expr.clone() }, &plain.ir()?), Ty::clone(plain)))
        }
        (Ty::Record(record, fields), Some(value)) => {
            let numbered = name.strip_prefix("Item").and_then(|number| number.parse::<usize>().ok()?.checked_sub(1));
            let numbered = numbered.filter(|&index| *record != Record::Anonymous && index < fields.len());
            match fields.iter().position(|field| &*field.0 == name).or(numbered) {
                Some(index) => Some(field(value.expr.clone(), index, &fields[index].1)?),
                None => None,
            }
        }
        _ => None,
    })
}

/// A field of a struct, which throws for a null struct if the field's type has no null.
pub(crate) fn field(record: Expr, index: usize, ty: &Ty) -> Result<Typed> {
    let (declared, span) = (ty.ir()?, record.span);
    let read = if record.ty.nullable { declared.or_null() } else { declared.clone() };
    Ok(Typed::new(cast(Expr::new(Op::Field(index), vec![record], read, span), &declared), ty.clone()))
}
