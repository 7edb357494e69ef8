//! C# type names, and the guesses that tell them from expressions.

use towada_ir::Result;

use super::{Parser, words};
use crate::syntax::ast::{Path, TypeKind, TypeName};
use crate::syntax::lexer::{TokenKind, starts_name};

/// `(Name)[...]` is a cast of a quoted column, and not an indexer, when the name is one of these or a space
/// stands before the bracket.
#[rustfmt::skip]
const COLUMN_TYPES: [&str; 16] = [
    "Boolean", "Byte", "Char", "DateTime", "Decimal", "Double", "Guid", "Int16", "Int32", "Int64", "SByte", "Single",
    "String", "UInt16", "UInt32", "UInt64",
];

impl Parser<'_> {
    pub(super) fn at_type(&self) -> bool {
        self.at_name() || self.at("(") || words::is_type_keyword(self.text())
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        self.type_name_where(|_| true)
    }

    /// After `is` or `as`, a `?` that an operand follows belongs to a conditional.
    pub(super) fn type_in_expression(&mut self) -> Result<TypeName> {
        self.type_name_where(|p| !p.at_operand() && !p.at_any(&["-", "+", "["]))
    }

    fn type_name_where(&mut self, may_follow_mark: fn(&Self) -> bool) -> Result<TypeName> {
        let depth = self.depth;
        let result = self.simple_type().and_then(|ty| self.type_suffixes(ty, may_follow_mark));
        self.depth = depth;
        result
    }

    fn type_suffixes(&mut self, mut ty: TypeName, may_follow_mark: fn(&Self) -> bool) -> Result<TypeName> {
        loop {
            let start = ty.span;
            let nullable = self.at("?")
                && !matches!(ty.kind, TypeKind::Nullable(_))
                && self.guess(|p| Ok((p.eat("?") && may_follow_mark(p)).then_some(()))).is_some();
            let kind = if nullable {
                TypeKind::Nullable(Box::new(ty))
            } else if let Some(dimensions) = self.rank()? {
                self.deepen()?;
                TypeKind::Array(Box::new(ty), dimensions)
            } else {
                return Ok(ty);
            };
            ty = TypeName { kind, span: self.since(start) };
        }
    }

    /// `[]` or `[,]`, as a number of dimensions.
    pub(super) fn rank(&mut self) -> Result<Option<usize>> {
        if !self.at("[") || !matches!(self.next_text(), "]" | ",") {
            return Ok(None);
        }
        self.bump();
        let dimensions = 1 + std::iter::from_fn(|| self.eat(",").then_some(())).count();
        self.expect("]").map(|()| Some(dimensions))
    }

    fn simple_type(&mut self) -> Result<TypeName> {
        let start = self.token.span;
        let kind = if self.at("(") {
            let fields = self.tuple(|p| Ok((p.type_name()?, if p.at_name() { Some(p.name()?) } else { None })))?;
            if fields.len() < 2 {
                return Err(self.expected("a tuple type of two or more items"));
            }
            TypeKind::Tuple(fields)
        } else if words::is_type_keyword(self.text()) {
            TypeKind::Named(self.token_as_name().into(), Vec::new())
        } else if self.at_name() || self.token.kind == TokenKind::Variable {
            self.eat_all(&["global", "::"]);
            let mut path = self.path()?;
            let arguments = if self.at("<") { self.type_arguments()? } else { Vec::new() };
            while self.at(".") && !arguments.is_empty() {
                self.bump();
                path.parts.push(self.member_name()?);
            }
            TypeKind::Named(path, arguments)
        } else {
            return Err(self.expected("a type"));
        };
        Ok(TypeName { kind, span: self.since(start) })
    }

    pub(super) fn type_arguments(&mut self) -> Result<Vec<TypeName>> {
        self.enclosed(["<", ">"], |p| p.list(Self::type_name))
    }

    /// After a name in an expression, `<` opens type arguments only if what follows their `>` cannot be an operand.
    pub(super) fn guess_type_arguments(&mut self) -> Vec<TypeName> {
        if !self.at("<") {
            return Vec::new();
        }
        self.guess(|p| Ok(Some(p.type_arguments()?).filter(|_| p.at_any(&["(", ".", ")", ","])))).unwrap_or_default()
    }

    /// Consumes `(type)` if it is a cast.
    pub(super) fn guess_cast(&mut self) -> Option<TypeName> {
        self.guess(|p| {
            p.bump();
            if !p.at_type() {
                return Ok(None);
            }
            let ty = p.type_name()?;
            p.expect(")")?;
            let is_cast = match &ty.kind {
                TypeKind::Named(path, arguments) if arguments.is_empty() => p.follows_cast(path),
                TypeKind::Tuple(_) => p.at_operand(),
                _ => true,
            };
            Ok(is_cast.then_some(ty))
        })
    }

    fn follows_cast(&self, path: &Path) -> bool {
        let name = &*path.last().text;
        if self.at("[") {
            let is_apart = self.previous.end < self.token.span.start && self.rest()[1..].starts_with(starts_name);
            return is_apart || words::is_type_keyword(name) || COLUMN_TYPES.contains(&name);
        }
        (words::is_type_keyword(name) && !self.source[path.span.range()].starts_with('[')) || self.at_operand()
    }

    /// Whether the next token can begin an operand and cannot continue an expression.
    pub(super) fn at_operand(&self) -> bool {
        match self.token.kind {
            TokenKind::Word => !words::is_reserved(self.text()) || words::starts_operand(self.text()),
            TokenKind::Symbol => self.at_any(&["(", "!", "~"]),
            TokenKind::End | TokenKind::Invalid(_) => false,
            _ => true,
        }
    }

    /// Whether the next `?` is that of `a?[i]`, and not that of `a ? [column] : b`.
    pub(super) fn at_conditional_index(&self) -> bool {
        let Some(inside) = self.rest().strip_prefix("?[") else { return false };
        let bracketed = crate::syntax::lexer::quoted_name_length(&self.rest()[1..]);
        let then_colon = bracketed.is_some_and(|length| self.rest()[1 + length..].trim_start().starts_with(':'));
        let attached = self.previous.end == self.token.span.start;
        !inside.starts_with(starts_name) || (attached && !then_colon)
    }
}
