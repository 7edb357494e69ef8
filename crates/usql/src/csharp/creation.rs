//! Expressions that build values: `new`, initialisers, tuples, anonymous types and interpolated strings.

use std::fmt::Write;

use towada_ir::{Diagnostic, Expr, Op, Result, Span, Type};
use towada_kernels::csharp::{CONSTRUCTOR, Form, Intrinsic, Shape};

use super::choice::best_type;
use super::name::{Method, tuple};
use super::overload::Argument;
use super::{Binder, Record, Ty, Typed, converted, field, needs_dotnet, not};
use crate::syntax::ast::{self, ExprKind, Name, New, Piece};

pub(super) fn array_of(items: Vec<Expr>, ty: &Ty, span: Span) -> Result<Typed> {
    Typed::operation(Op::MakeArray, items, ty.clone().within_limit()?, span)
}

impl Binder<'_> {
    pub(super) fn creation(&mut self, new: &New, span: Span) -> Result<Typed> {
        let Some(ty) = &new.ty else {
            let items = new.items.iter().flatten().map(|item| self.bind(item)).collect::<Result<Vec<_>>>()?;
            let ty = best_type("an array", &items)?;
            let items = items.into_iter().map(|item| Ok(converted(item, &ty)?.expr)).collect::<Result<_>>()?;
            return array_of(items, &Ty::Array(Box::new(ty)), span);
        };
        let ty = self.type_of(ty)?;
        match (&ty, &new.items, &new.arguments[..]) {
            (Ty::Array(item), Some(items), _) => {
                let stated = new.length.as_ref().map(|length| self.value_as(length, &Ty::LONG)).transpose()?;
                if stated.is_some_and(|stated| stated.as_i64() != i64::try_from(items.len()).ok()) {
                    return Err(Diagnostic::error(format!(
                        "this array's length is not that of its {} items",
                        items.len()
                    )));
                }
                self.array(items, item, &ty, span)
            }
            (Ty::Array(item), None, _) => {
                let length =
                    new.length.as_ref().ok_or_else(|| Diagnostic::error("an array needs a length or its items"))?;
                let arguments = vec![item.default_value(span)?, self.bind(length)?];
                let repeated = self.call_static(&Ty::named("Enumerable", Vec::new()), "Repeat", arguments, span)?;
                let is_list = repeated.expr.ty == ty.ir()?;
                is_list
                    .then(|| Typed::new(repeated.expr, ty.clone()))
                    .ok_or_else(|| needs_dotnet("a `byte[]` of a given length"))
            }
            (_, Some(items), []) => self.collection(items, &ty, span),
            (_, Some(items), arguments) => {
                let (first, added) =
                    (self.constructed(ty.clone(), arguments, span)?, self.collection(items, &ty, span)?);
                self.extended(first, added, span)
            }
            (Ty::Func(..) | Ty::Nullable(_), None, [argument]) => self.bind_as(&argument.value, &ty),
            (_, None, []) if !ty.is_nullable() || ty.is_lifted() => ty.default_value(span),
            (_, None, []) if matches!(ty.shape(), Some(Shape::Sequence | Shape::Map)) => {
                self.collection(&[], &ty, span)
            }
            (Ty::Record(..), None, arguments) => self.filled(ty, arguments, span),
            (_, None, arguments) => self.constructed(ty, arguments, span),
        }
    }

    fn constructed(&mut self, owner: Ty, arguments: &[ast::Argument], span: Span) -> Result<Typed> {
        let (name, arguments) = (Name { text: CONSTRUCTOR.into(), span }, self.arguments(arguments)?);
        self.resolve(
            Method { owner, receiver: None, name, type_arguments: Vec::new() },
            &[Form::Constructor],
            arguments,
            span,
        )
    }

    /// A collection with an initialiser's items added. In a `SQL.MAP`, they replace the entries that have their keys.
    fn extended(&mut self, mut first: Typed, added: Typed, span: Span) -> Result<Typed> {
        self.with_bindings(|binder, bindings| {
            let ty = first.ty.clone();
            let added = Typed::new(binder.share(bindings, added.expr), added.ty);
            if let (Some([key, _]), Some(entry)) = (ty.arguments_for("SqlMap").as_deref(), ty.item()) {
                let (id, local) = binder.fresh_local(entry.ir()?, span);
                let is_replaced = binder.call_on(added.clone(), "ContainsKey", field(local, 0, key)?)?;
                let is_kept = Expr::new(Op::Lambda(vec![id]), vec![not(is_replaced.expr)], Type::BOOL, span);
                first =
                    binder.call_on(first, "Where", Typed::new(is_kept, Ty::Func(vec![entry], Box::new(Ty::BOOL))))?;
            }
            let all = binder.call_on(first, "Concat", added)?.expr;
            match ty.shape() {
                Some(Shape::Map) => Typed::operation(Op::Call(Intrinsic::MakeMap.function()), vec![all], ty, span),
                _ => Ok(Typed::new(all, ty)),
            }
        })
    }

    fn call_on(&mut self, receiver: Typed, name: &str, argument: Typed) -> Result<Typed> {
        let span = receiver.span();
        let name = Name { text: name.into(), span };
        let method = Method { owner: receiver.ty.clone(), receiver: Some(receiver), name, type_arguments: Vec::new() };
        self.resolve(method, &[Form::Method], vec![Argument::of(argument)], span)
    }

    pub(super) fn array(&mut self, items: &[ast::Expr], item: &Ty, ty: &Ty, span: Span) -> Result<Typed> {
        array_of(items.iter().map(|value| Ok(self.bind_as(value, item)?.expr)).collect::<Result<_>>()?, ty, span)
    }

    fn collection(&mut self, items: &[ast::Expr], ty: &Ty, span: Span) -> Result<Typed> {
        let entry = match (ty.shape(), ty.item()) {
            (Some(Shape::Sequence), Some(item)) => return self.array(items, &item, ty, span),
            (Some(Shape::Map), Some(entry)) => entry,
            _ => return Err(needs_dotnet(format!("an initialiser of `{ty}`"))),
        };
        let entries = items.iter().map(|item| match &item.kind {
            ExprKind::List(pair) if pair.len() == 2 => {
                self.struct_of(entry.clone(), pair.iter(), item.span).map(|entry| entry.expr)
            }
            _ => self.bind_as(item, &entry).map(|entry| entry.expr),
        });
        let entries = array_of(entries.collect::<Result<_>>()?, &Ty::Array(Box::new(entry)), span)?;
        Typed::operation(Op::Call(Intrinsic::MakeMap.function()), vec![entries.expr], ty.clone(), span)
    }

    /// A tuple of a stated type.
    pub(super) fn filled(&mut self, ty: Ty, arguments: &[ast::Argument], span: Span) -> Result<Typed> {
        if ty.fields().is_none_or(|fields| fields.len() != arguments.len()) {
            return Err(Diagnostic::error(format!("a `{ty}` cannot be made of {} values", arguments.len())));
        }
        self.struct_of(ty, arguments.iter().map(|argument| &argument.value), span)
    }

    fn struct_of<'v>(&mut self, ty: Ty, values: impl Iterator<Item = &'v ast::Expr>, span: Span) -> Result<Typed> {
        let fields = values.zip(ty.fields().unwrap_or_default()).map(|(value, ty)| Ok(self.bind_as(value, &ty)?.expr));
        Typed::operation(Op::MakeStruct, fields.collect::<Result<_>>()?, ty, span)
    }

    /// An anonymous type or a tuple in parentheses.
    pub(super) fn record(&mut self, record: Record, fields: &[ast::Argument], span: Span) -> Result<Typed> {
        let name = |field: &ast::Argument| match field.name.as_ref().or(field.value.implied_name()) {
            None if record == Record::Anonymous => {
                Err(Diagnostic::error("this member needs a name").at(field.value.span).help("write `Name = value`"))
            }
            name => Ok(name.cloned()),
        };
        let names = fields.iter().map(name).collect::<Result<_>>()?;
        self.named_tuple(record, names, fields, span)
    }

    /// `Tuple.Create(...)`.
    pub(super) fn tuple_of(&mut self, record: Record, items: &[ast::Argument], span: Span) -> Result<Typed> {
        self.named_tuple(record, vec![None; items.len()], items, span)
    }

    fn named_tuple(
        &mut self,
        record: Record,
        names: Vec<Option<Name>>,
        items: &[ast::Argument],
        span: Span,
    ) -> Result<Typed> {
        if items.is_empty() {
            return Err(needs_dotnet("a tuple or an anonymous type with no members"));
        }
        let values = items.iter().map(|item| self.bind(&item.value)).collect::<Result<Vec<_>>>()?;
        let fields = names.into_iter().zip(&values).map(|(name, value)| (name.map(|name| name.text), value.ty.clone()));
        let ty = tuple(record, fields.collect()).within_limit()?;
        Typed::operation(Op::MakeStruct, values.into_iter().map(|value| value.expr).collect(), ty, span)
    }

    pub(super) fn interpolated(&mut self, pieces: &[Piece], span: Span) -> Result<Typed> {
        let (mut template, mut values) = (String::new(), Vec::new());
        for piece in pieces {
            match piece {
                Piece::Text(text) => template.push_str(&text.replace('{', "{{").replace('}', "}}")),
                Piece::Hole { value, alignment, format } => {
                    let width = alignment.as_ref().map(|width| self.value_as(width, &Ty::INT)).transpose()?;
                    let width =
                        width.and_then(|width| width.as_i64()).map(|width| format!(",{width}")).unwrap_or_default();
                    let format = format.as_ref().map(|format| format!(":{format}")).unwrap_or_default();
                    write!(template, "{{{}{width}{format}}}", values.len()).expect("a string takes any text");
                    values.push(self.bind_as(value, &Ty::named("object", Vec::new()))?);
                }
            }
        }
        values.insert(0, Typed::string(&template, span));
        self.call_static(&Ty::STRING, "Format", values, span)
    }
}
