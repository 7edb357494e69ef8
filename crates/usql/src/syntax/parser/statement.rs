//! Statements, and the bodies of functions, procedures and packages.

use std::sync::Arc;

use towada_ir::{Result, Severity};

use super::{Parser, words};
use crate::syntax::ast::{
    Call, Declare, DeclaredType, Definition, Name, Output, Parameter, Routine, Statement, StatementKind,
};
use crate::syntax::lexer::TokenKind;

impl Parser<'_> {
    pub(super) fn at_statement(&self) -> bool {
        self.at_any(&words::STATEMENTS) || self.token.kind == TokenKind::Variable || self.at_name()
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        let start = self.token.span;
        let kind = match self.text() {
            "CREATE" | "DROP" | "ALTER" | "TRUNCATE" | "INSERT" | "RENAME" => {
                StatementKind::Catalog(Box::new(self.catalog()?))
            }
            "DECLARE" if self.next_text() == "ASSEMBLY" => StatementKind::Catalog(Box::new(self.catalog()?)),
            "UPDATE" if self.next_text() == "STATISTICS" => StatementKind::Catalog(Box::new(self.catalog()?)),
            "UPDATE" | "DELETE" | "MERGE" => {
                let error = self.error(format!("U-SQL has no {}", self.text()));
                return Err(error.help("read the table, TRUNCATE it, and INSERT the rows that you want"));
            }
            "SELECT" | "EXTRACT" => {
                let error = self.error("a query cannot stand alone");
                return Err(error.help("name it, as in `@rows = SELECT ...;`, and write it out with OUTPUT"));
            }
            keyword if words::STATEMENTS.contains(&keyword) => {
                self.bump();
                self.keyword_statement(keyword)?
            }
            "(" => {
                let targets = self.tuple(Self::variable)?;
                self.assignment_to(targets)?
            }
            _ if self.token.kind == TokenKind::Variable && self.next_text() != "(" => {
                let target = self.variable()?;
                self.assignment_to(vec![target])?
            }
            _ => match self.guess(|p| Ok(Some(p.path()?).filter(|_| p.at("(")))) {
                Some(name) => StatementKind::Call(self.call(name)?),
                None => return Err(self.expected("a statement")),
            },
        };
        if self.eat("OPTION") {
            self.tuple(Self::hint)?;
        }
        Ok(Statement { kind, span: self.since(start) })
    }

    /// An optimiser hint changes no result, so it is checked and dropped.
    fn hint(&mut self) -> Result<()> {
        self.member_name()?;
        if self.at("(") {
            self.tuple(Self::expression)?;
        }
        self.clause("=", Self::expression).map(drop)
    }

    fn assignment_to(&mut self, targets: Vec<Name>) -> Result<StatementKind> {
        self.expect("=")?;
        if !self.at("(") && !self.at("[") && !matches!(self.token.kind, TokenKind::Word | TokenKind::Variable) {
            return Err(self.expected("a rowset").help("give a scalar its value with `DECLARE @name = value;`"));
        }
        Ok(StatementKind::Assign(targets, self.query()?))
    }

    fn keyword_statement(&mut self, keyword: &str) -> Result<StatementKind> {
        Ok(match keyword {
            "DECLARE" if self.at_any(&["FUNCTION", "PROCEDURE", "VIEW", "TYPE"]) => {
                let object = self.text();
                self.bump();
                StatementKind::Define(self.variable()?, Arc::new(self.definition(object)?))
            }
            "REFERENCE" | "EXPORT" if keyword == "REFERENCE" || self.at_any(&["SYSTEM", "ASSEMBLY"]) => {
                let system = self.eat("SYSTEM");
                self.expect("ASSEMBLY")?;
                StatementKind::Reference { system, export: keyword == "EXPORT", assembly: self.path()? }
            }
            "DECLARE" | "EXPORT" => {
                let (external, constant) = (self.eat("EXTERNAL"), self.eat("CONST"));
                let name = self.declared_variable()?;
                let ty = if self.at("=") { None } else { Some(self.type_name()?) };
                self.expect("=")?;
                let value = self.initialiser()?;
                StatementKind::Declare(Box::new(Declare {
                    external,
                    constant,
                    export: keyword == "EXPORT",
                    name,
                    ty,
                    value,
                }))
            }
            "IF" => self.nested(Self::branches)?,
            "RAISE" if self.eat("WARNING") => StatementKind::Raise(Severity::Warning, self.expression()?),
            "RAISE" => {
                self.expect("ERROR").and_then(|()| Ok(StatementKind::Raise(Severity::Error, self.expression()?)))?
            }
            "SET" if self.token.kind == TokenKind::SystemVariable => {
                let name = self.token_as_name();
                self.expect("=")?;
                StatementKind::Set(name, self.expression()?)
            }
            "SET" => return Err(self.expected("a `@@name`").help("a variable takes its one value from DECLARE")),
            "USE" if self.eat("SCHEMA") => StatementKind::UseSchema(self.path()?),
            "USE" => {
                self.eat("DATABASE");
                StatementKind::UseDatabase(self.path()?)
            }
            "USING" => StatementKind::Using { alias: self.label("="), target: self.type_name()? },
            "OUTPUT" => StatementKind::Output(Box::new(self.output()?)),
            "DEPLOY" => {
                self.expect("RESOURCE").and_then(|()| self.list(Self::expression)).map(StatementKind::Deploy)?
            }
            "IMPORT" => {
                self.expect("PACKAGE")?;
                let name = self.path()?;
                let call =
                    if self.at("(") { self.call(name)? } else { Call { span: name.span, name, arguments: Vec::new() } };
                StatementKind::Import(call, self.clause("AS", Self::name)?)
            }
            _ => StatementKind::Return,
        })
    }

    fn declared_variable(&mut self) -> Result<Name> {
        if self.token.kind != TokenKind::SystemVariable {
            return self.variable();
        }
        self.removed_spelling(self.token.span, &self.text()[1..]);
        Ok(self.token_as_name())
    }

    fn branches(&mut self) -> Result<StatementKind> {
        let mut arms = Vec::new();
        while arms.is_empty() || self.eat("ELSEIF") {
            let condition = self.expression()?;
            self.expect("THEN")?;
            arms.push((condition, self.statements(&["ELSEIF", "ELSE", "END"])));
        }
        let otherwise = if self.eat("ELSE") { self.statements(&["END"]) } else { Vec::new() };
        self.expect("END")?;
        Ok(StatementKind::If(arms, otherwise))
    }

    fn output(&mut self) -> Result<Output> {
        let source = self.aliased_rowset()?.query;
        self.expect("TO")?;
        let path = self.expression()?;
        let expiration = self.clause("EXPIRATION", Self::expression)?;
        let order = self.order_by()?;
        self.expect("USING")?;
        Ok(Output { source, path, expiration, order, using: self.expression()? })
    }

    /// What follows the name of a function, procedure, package, view or type.
    pub(super) fn definition(&mut self, object: &str) -> Result<Definition> {
        match object {
            "VIEW" => self.expect("AS").and_then(|()| self.query()).map(Definition::View),
            "TYPE" => self
                .expect_all(&["AS", "TABLE"])
                .and_then(|()| self.tuple(Self::column_definition))
                .map(Definition::TableType),
            "FUNCTION" => self.routine(true).map(Definition::Function),
            "PROCEDURE" => self.routine(false).map(Definition::Procedure),
            _ => self.routine(false).map(Definition::Package),
        }
    }

    fn routine(&mut self, returns: bool) -> Result<Routine> {
        let start = self.token.span;
        let parameter = |p: &mut Self| {
            Ok(Parameter { name: p.variable()?, ty: p.parameter_type()?, default: p.clause("=", Self::expression)? })
        };
        let parameters = if self.at("(") { self.optional_tuple(parameter)? } else { Vec::new() };
        let result = |p: &mut Self| {
            let name = p.variable()?;
            Ok((name, if p.at_any(&["AS", "BEGIN", ",", ")"]) { None } else { Some(p.parameter_type()?) }))
        };
        let mut results = Vec::new();
        if returns {
            self.expect("RETURNS")?;
            results = if self.at("(") { self.tuple(result)? } else { vec![result(self)?] };
        }
        self.eat("AS");
        let body = self.enclosed(["BEGIN", "END"], |p| Ok(p.statements(&["END"])))?;
        Ok(Routine { parameters, results, body, span: self.since(start) })
    }

    fn parameter_type(&mut self) -> Result<DeclaredType> {
        if self.eat("TABLE") {
            self.tuple(Self::column_definition).map(DeclaredType::Table)
        } else {
            self.type_name().map(DeclaredType::Named)
        }
    }
}
