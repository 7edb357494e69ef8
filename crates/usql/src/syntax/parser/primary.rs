//! Operands: literals, names, `new`, `CASE`, interpolated strings, aggregates and windows.

use towada_ir::{Diagnostic, Overflow, Result};

use super::{Parser, words};
use crate::syntax::ast::{
    Aggregate, Argument, Bound, Case, Expr, ExprKind, Literal, New, Over, Piece, TypeKind, TypeName,
};
use crate::syntax::lexer::{TokenKind, span, token_at};
use crate::syntax::literal;

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        let (start, text) = (self.token.span, self.text());
        let kind = match self.token.kind {
            TokenKind::Number => self.literal(literal::number(text))?,
            TokenKind::String => self.literal(literal::string(text).map(|text| Literal::String(text.into())))?,
            TokenKind::Char => self.literal(literal::character(text).map(Literal::Char))?,
            TokenKind::Interpolation => ExprKind::Interpolated(self.nested(Self::interpolated)?),
            TokenKind::Variable => ExprKind::Variable(self.token_as_name()),
            TokenKind::SystemVariable => ExprKind::SystemVariable(self.token_as_name()),
            _ => self.word_or_bracket()?,
        };
        Ok(self.node(kind, start))
    }

    fn literal(&mut self, literal: Result<Literal>) -> Result<ExprKind> {
        let span = self.bump();
        literal.map(ExprKind::Literal).map_err(|error| error.at(span))
    }

    fn word_or_bracket(&mut self) -> Result<ExprKind> {
        let text = self.text();
        Ok(match text {
            "null" | "NULL" => self.literal(Ok(Literal::Null))?,
            "true" | "false" => self.literal(Ok(Literal::Bool(text == "true")))?,
            "(" => match <[Argument; 1]>::try_from(self.tuple(Self::argument)?) {
                Ok([only]) => ExprKind::Parenthesised(Box::new(only.value)),
                Err(items) => ExprKind::Tuple(items),
            },
            "CASE" => ExprKind::Case(Box::new(self.nested(Self::case)?)),
            "new" => self.creation()?,
            "checked" | "unchecked" => {
                self.bump();
                let overflow = if text == "checked" { Overflow::Throw } else { Overflow::Wrap };
                ExprKind::Checked(overflow, Box::new(self.parenthesised(Self::expression)?))
            }
            "default" if self.next_text() == "(" => {
                self.bump();
                ExprKind::Default(Box::new(self.parenthesised(Self::type_name)?))
            }
            "default" => {
                self.bump();
                ExprKind::Foreign("`default` without a type")
            }
            "typeof" | "sizeof" => {
                self.bump();
                self.parenthesised(Self::type_name)?;
                ExprKind::Foreign("`typeof` or `sizeof`")
            }
            "throw" => {
                self.bump();
                self.nested(Self::expression)?;
                ExprKind::Foreign("`throw`")
            }
            "CSHARP" if self.next_text() == "(" => {
                self.bump();
                ExprKind::Parenthesised(Box::new(self.parenthesised(Self::expression)?))
            }
            "global" if self.eat_all(&["global", "::"]) => ExprKind::Global(self.member_name()?),
            _ if words::is_aggregate(text) && matches!(self.next_text(), "(" | "<") => {
                ExprKind::Aggregate(Box::new(self.aggregate()?))
            }
            _ if (text == "PARTITION" || words::is_type_keyword(text)) && self.next_text() == "." => {
                let name = self.token_as_name();
                if text == "PARTITION" { self.partition_test()? } else { ExprKind::Name(name, Vec::new()) }
            }
            _ if self.at_name() => ExprKind::Name(self.name()?, self.guess_type_arguments()),
            _ if words::is_reserved(text) && !words::is_keyword(text) && text != "case" => {
                return Err(self
                    .expected("an expression")
                    .help(format!("`{text}` is reserved; as a name, write `[{text}]`")));
            }
            _ => return Err(self.expected("an expression")),
        })
    }

    fn partition_test(&mut self) -> Result<ExprKind> {
        self.expect_all(&[".", "EXISTS"])?;
        self.parenthesised(|p| {
            let table = p.path()?;
            Ok(ExprKind::PartitionExists(table, p.clause(",", |p| p.list(Self::expression))?.unwrap_or_default()))
        })
    }

    fn case(&mut self) -> Result<Case> {
        self.bump();
        let subject = if self.at("WHEN") { None } else { Some(self.expression()?) };
        let mut arms = Vec::new();
        while arms.is_empty() || self.at("WHEN") {
            self.expect("WHEN")?;
            let condition = self.expression()?;
            self.expect("THEN")?;
            arms.push((condition, self.expression()?));
        }
        let otherwise = self.clause("ELSE", Self::expression)?;
        self.expect("END")?;
        Ok(Case { subject, arms, otherwise })
    }

    fn creation(&mut self) -> Result<ExprKind> {
        self.bump();
        if self.at("{") {
            return self
                .braced(|p| Ok(Argument { name: p.label("="), value: p.expression()? }))
                .map(ExprKind::Anonymous);
        }
        let mut new = New { ty: None, arguments: Vec::new(), length: None, items: None };
        if self.rank()?.is_none() {
            let mut ty = self.type_name()?;
            if self.at("[") {
                let mut lengths = self.enclosed(["[", "]"], |p| p.list(Self::expression))?;
                let mut dimensions = lengths.len();
                while let Some(inner) = self.rank()? {
                    dimensions += inner;
                }
                ty = TypeName { span: self.since(ty.span), kind: TypeKind::Array(Box::new(ty), dimensions) };
                new.length = lengths.pop();
            } else if !self.at("{") {
                new.arguments = self.optional_tuple(Self::argument)?;
            }
            new.ty = Some(ty);
        }
        if self.at("{") || new.ty.is_none() {
            new.items = Some(self.braced(Self::initialiser)?);
        }
        Ok(ExprKind::New(Box::new(new)))
    }

    /// An item in the braces after `new`, or the value of a local.
    pub(super) fn initialiser(&mut self) -> Result<Expr> {
        let start = self.token.span;
        let kind = if self.at("{") {
            ExprKind::List(self.braced(Self::initialiser)?)
        } else if self.label("=").is_some() {
            self.nested(Self::initialiser)?;
            ExprKind::Foreign("an object initialiser")
        } else {
            return self.expression();
        };
        Ok(self.node(kind, start))
    }

    fn braced<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.enclosed(["{", "}"], |p| {
            let mut items = Vec::new();
            while !p.at("}") {
                items.push(item(p)?);
                if !p.eat(",") {
                    break;
                }
            }
            Ok(items)
        })
    }

    fn interpolated(&mut self) -> Result<Vec<Piece>> {
        let (opening, verbatim) = (self.token.span, self.text().contains('@'));
        let unclosed = || Diagnostic::error("this string never closes").at(opening);
        let decode = |raw: &str| if verbatim { Ok(raw.replace("\"\"", "\"")) } else { literal::unescaped(raw) };
        let mut pieces = Vec::new();
        let (mut start, mut at) = (opening.end as usize, opening.end as usize);
        loop {
            match &self.source.as_bytes()[at..] {
                [b'{', b'{', ..] | [b'}', b'}', ..] => at += 2,
                [b'"', b'"', ..] if verbatim => at += 2,
                [b'\\', _, ..] if !verbatim => at += 2,
                [] => return Err(unclosed()),
                [b'\n' | b'\r', ..] if !verbatim => return Err(unclosed()),
                [b'}', ..] => return Err(Diagnostic::error("write `}}` for a brace here").at(span(at, at + 1))),
                [stop @ (b'"' | b'{'), ..] => {
                    let text = decode(&self.source[start..at].replace("{{", "{").replace("}}", "}"));
                    pieces.push(Piece::Text(text.map_err(|error| error.at(span(start, at)))?));
                    (self.previous, self.token) = (span(at, at + 1), token_at(self.source, at + 1));
                    if *stop == b'"' {
                        return Ok(pieces);
                    }
                    let value = Box::new(self.expression()?);
                    let alignment = self.clause(",", Self::expression)?.map(Box::new);
                    let (rest, hole) = (self.rest(), self.token.span);
                    if !rest.starts_with([':', '}']) {
                        return Err(self.expected("`}`"));
                    }
                    let length = rest.find('}').ok_or_else(unclosed)?;
                    let format = rest.get(1..length).map(decode).transpose().map_err(|error| error.at(hole))?;
                    pieces.push(Piece::Hole { value, alignment, format });
                    at = hole.start as usize + length + 1;
                    start = at;
                }
                _ => at += 1,
            }
        }
    }

    fn aggregate(&mut self) -> Result<Aggregate> {
        let name = self.token_as_name();
        let type_arguments = if self.at("<") { self.type_arguments()? } else { Vec::new() };
        let (distinct, arguments) = self.parenthesised(|p| {
            let distinct = p.eat("DISTINCT");
            let empty = (&*name.text == "COUNT" && p.eat("*")) || p.at(")");
            Ok((distinct, if empty { Vec::new() } else { p.list(Self::expression)? }))
        })?;
        let within_group = self.clause("WITHIN", |p| {
            p.expect("GROUP")?;
            p.parenthesised(|p| p.expect_all(&["ORDER", "BY"]).and_then(|()| p.sort_item()))
        })?;
        let over = self.clause("OVER", |p| p.parenthesised(Self::over))?;
        Ok(Aggregate { name, type_arguments, distinct, arguments, within_group, over })
    }

    fn over(&mut self) -> Result<Over> {
        let start = self.token.span;
        let partition = self.by_list("PARTITION", Self::expression)?;
        let order = self.by_list("ORDER", Self::sort_item)?;
        let frame = self.clause("ROWS", |p| {
            if !p.eat("BETWEEN") {
                return Ok([p.bound()?, Bound::CurrentRow]);
            }
            let first = p.bound()?;
            p.expect("AND")?;
            Ok([first, p.bound()?])
        })?;
        Ok(Over { partition, order, frame, span: self.since(start) })
    }

    /// `keyword BY item, ...`, or no items.
    pub(super) fn by_list<T>(&mut self, keyword: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.clause(keyword, |p| p.expect("BY").and_then(|()| p.list(item))).map(Option::unwrap_or_default)
    }

    fn bound(&mut self) -> Result<Bound> {
        if self.eat("CURRENT") {
            return self.expect("ROW").map(|()| Bound::CurrentRow);
        }
        let rows = if self.eat("UNBOUNDED") { None } else { Some(self.comparand()?) };
        if self.eat("FOLLOWING") {
            Ok(Bound::Following(rows))
        } else {
            self.expect("PRECEDING").map(|()| Bound::Preceding(rows))
        }
    }
}
