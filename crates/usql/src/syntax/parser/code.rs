//! Lambdas, the C# statements in their bodies, and query expressions, which stand for calls with lambdas.

use std::sync::Arc;

use towada_ir::{Result, Span};

use super::Parser;
use crate::syntax::ast::{
    Argument, Code, CodeKind, Expr, ExprKind, Lambda, LambdaBody, Name, Suffix, SuffixKind, TypeKind, TypeName,
};
use crate::syntax::lexer::TokenKind;

type Parameters = Vec<(Option<TypeName>, Name)>;

impl Parser<'_> {
    pub(super) fn lambda(&mut self) -> Result<Option<ExprKind>> {
        let parameters = if self.eat("delegate") {
            if self.at("(") { self.lambda_parameters()? } else { Vec::new() }
        } else if self.at("(") {
            let Some(parameters) = self.guess(|p| Ok(Some(p.lambda_parameters()?).filter(|_| p.eat("=>")))) else {
                return Ok(None);
            };
            parameters
        } else if let Some(name) = self.label("=>") {
            vec![(None, name)]
        } else {
            return Ok(None);
        };
        self.lambdas += 1;
        let body = if self.at("{") {
            self.block().map(LambdaBody::Block)
        } else {
            self.nested(Self::expression).map(LambdaBody::Expr)
        };
        self.lambdas -= 1;
        Ok(Some(ExprKind::Lambda(Arc::new(Lambda { parameters, body: body? }))))
    }

    fn lambda_parameters(&mut self) -> Result<Parameters> {
        self.optional_tuple(|p| {
            p.eat_any(&["ref", "out", "params"]);
            Ok((p.declared_type(), p.name()?))
        })
    }

    /// Consumes a type, if a name follows it.
    fn declared_type(&mut self) -> Option<TypeName> {
        self.guess(|p| {
            let ty = if p.at_type() { p.type_name()? } else { return Ok(None) };
            let named = p.token.kind == TokenKind::Word && p.at_name();
            Ok((named && matches!(p.next_text(), "=" | ";" | "," | ")" | "(" | "in")).then_some(ty))
        })
    }

    fn block(&mut self) -> Result<Vec<Code>> {
        self.enclosed(["{", "}"], |p| {
            let mut body = Vec::new();
            while !p.at("}") {
                body.push(p.code()?);
            }
            Ok(body)
        })
    }

    fn code(&mut self) -> Result<Code> {
        let start = self.token.span;
        let kind = match self.text() {
            "{" => CodeKind::Block(self.block()?),
            "if" => self.if_chain()?,
            _ if self.eat(";") => CodeKind::Block(Vec::new()),
            _ if self.eat("return") => CodeKind::Return(self.optional_expression(";")?),
            _ => match self.nested(Self::foreign_code)? {
                Some(construct) => CodeKind::Foreign(construct),
                None => self.simple_code(";")?,
            },
        };
        Ok(Code { kind, span: self.since(start) })
    }

    fn optional_expression(&mut self, closer: &str) -> Result<Option<Expr>> {
        let value = if self.at(closer) { None } else { Some(self.expression()?) };
        self.expect(closer).map(|()| value)
    }

    /// A declaration or expressions, and the `closer` after them.
    fn simple_code(&mut self, closer: &str) -> Result<CodeKind> {
        self.eat("const");
        let kind = match self.declared_type() {
            Some(_) if self.next_text() == "(" => {
                self.name()?;
                self.lambda_parameters()?;
                if self.eat("=>") {
                    self.optional_expression(";").map(drop)?
                } else {
                    self.block().map(drop)?
                }
                return Ok(CodeKind::Foreign("a local function"));
            }
            Some(ty) => {
                let inferred = matches!(&ty.kind, TypeKind::Named(path, _) if &*path.last().text == "var");
                let locals = self.list(|p| Ok((p.name()?, p.clause("=", Self::initialiser)?)))?;
                CodeKind::Declare((!inferred).then_some(ty), locals)
            }
            None => match <[Expr; 1]>::try_from(self.list(Self::expression)?) {
                Ok([only]) => CodeKind::Expr(only),
                Err(_) => CodeKind::Foreign("a list of expressions"),
            },
        };
        self.expect(closer).map(|()| kind)
    }

    fn if_chain(&mut self) -> Result<CodeKind> {
        let mut arms = Vec::new();
        let body = |p: &mut Self| if p.at("{") { p.code() } else { p.nested(Self::code) };
        while self.eat("if") {
            arms.push((self.parenthesised(Self::expression)?, body(self)?));
            if !self.eat("else") {
                return Ok(CodeKind::If(arms, None));
            }
        }
        Ok(CodeKind::If(arms, Some(Box::new(body(self)?))))
    }

    /// Checks a statement that only .NET can run, if one is next, and says what it is.
    fn foreign_code(&mut self) -> Result<Option<&'static str>> {
        let construct = if self.eat_any(&["while", "lock"]) {
            self.parenthesised(Self::expression)?;
            self.code().map(|_| "a `while` or `lock` statement")?
        } else if self.eat("do") {
            self.code()?;
            self.expect("while")?;
            self.optional_expression(";").map(|_| "a `do` loop")?
        } else if self.eat_all(&["for", "("]) {
            for closer in [";", ";", ")"] {
                if !self.eat(closer) {
                    self.simple_code(closer)?;
                }
            }
            self.code().map(|_| "a `for` loop")?
        } else if self.eat_all(&["foreach", "("]) {
            self.type_name()?;
            self.name()?;
            self.expect("in")?;
            self.optional_expression(")")?;
            self.code().map(|_| "a `foreach` loop")?
        } else if self.eat_all(&["using", "("]) {
            self.simple_code(")")?;
            self.code().map(|_| "a `using` statement")?
        } else if self.eat("switch") {
            self.parenthesised(Self::expression)?;
            self.enclosed(["{", "}"], Self::switch_sections).map(|()| "a `switch` statement")?
        } else if self.eat("try") {
            self.try_blocks().map(|()| "a `try` statement")?
        } else if self.at_any(&["checked", "unchecked"]) && self.next_text() == "{" {
            self.bump();
            self.block().map(|_| "a `checked` or `unchecked` block")?
        } else if self.eat("throw") {
            self.optional_expression(";").map(|_| "`throw`")?
        } else if self.eat_any(&["break", "continue", "goto"]) || self.eat_all(&["yield", "break"]) {
            self.eat("case");
            self.optional_expression(";").map(|_| "a jump")?
        } else if self.eat_all(&["yield", "return"]) {
            self.optional_expression(";").map(|_| "`yield`")?
        } else {
            return Ok(self.label(":").map(|_| "a label"));
        };
        Ok(Some(construct))
    }

    fn switch_sections(&mut self) -> Result<()> {
        while !self.at("}") {
            if self.eat("case") {
                self.pattern()?;
                self.clause("when", Self::expression)?;
                self.expect(":")?;
            } else if !self.eat_all(&["default", ":"]) {
                self.code()?;
            }
        }
        Ok(())
    }

    fn try_blocks(&mut self) -> Result<()> {
        self.block()?;
        while self.eat("catch") {
            if self.at("(") {
                self.parenthesised(Self::pattern)?;
            }
            self.clause("when", |p| p.parenthesised(Self::expression))?;
            self.block()?;
        }
        self.clause("finally", Self::block).map(drop)
    }

    /// `from x in xs ...`. With one range variable it becomes the calls that C# defines it as.
    pub(super) fn query_expression(&mut self) -> Result<Option<ExprKind>> {
        if !self.at("from") {
            return Ok(None);
        }
        let Some((ty, item)) = self.guess(|p| {
            p.bump();
            p.range_variable().map(Some)
        }) else {
            return Ok(None);
        };
        self.nested(|p| {
            let source = p.expression()?;
            let mut calls = Vec::new();
            let simple = p.query_clauses(&item, &mut calls)? && ty.is_none();
            let foreign = ExprKind::Foreign("a query expression with several range variables");
            Ok(Some(if simple { ExprKind::Postfix(Box::new(source), calls) } else { foreign }))
        })
    }

    fn range_variable(&mut self) -> Result<(Option<TypeName>, Name)> {
        let variable = (self.declared_type(), self.name()?);
        self.expect("in").map(|()| variable)
    }

    /// Whether `calls` say all that the clauses do.
    fn query_clauses(&mut self, item: &Name, calls: &mut Vec<Suffix>) -> Result<bool> {
        let mut simple = true;
        loop {
            let (keyword, start) = (self.text(), self.token.span);
            if !self.eat_any(&["where", "orderby", "select", "group", "from", "join", "let"]) {
                return Err(self.expected("`select`"));
            }
            match keyword {
                "where" => calls.extend(call_with_lambda("Where", item, self.expression()?, start)),
                "select" => calls.extend(call_with_lambda("Select", item, self.expression()?, start)),
                "orderby" => {
                    let keys = self.list(|p| Ok((p.expression()?, !p.eat("ascending") && p.eat("descending"))))?;
                    for (index, (key, descending)) in keys.into_iter().enumerate() {
                        let method = [["OrderBy", "OrderByDescending"], ["ThenBy", "ThenByDescending"]];
                        calls.extend(call_with_lambda(method[index.min(1)][usize::from(descending)], item, key, start));
                    }
                }
                _ => {
                    simple = false;
                    self.ranging_clause(keyword)?;
                }
            }
            let continues = self.clause("into", Self::name)?.is_some();
            if !continues && matches!(keyword, "select" | "group") {
                return Ok(simple);
            }
            simple &= !continues;
        }
    }

    fn ranging_clause(&mut self, keyword: &str) -> Result<()> {
        let separators: &[&str] = match keyword {
            "group" => &["by"],
            "let" => self.name().and_then(|_| self.expect("=")).map(|()| &[])?,
            "from" => self.range_variable().map(|_| &[])?,
            _ => self.range_variable().map(|_| &["on", "equals"])?,
        };
        self.expression()?;
        separators.iter().try_for_each(|word| self.expect(word).and_then(|()| self.expression().map(drop)))
    }
}

fn call_with_lambda(method: &str, parameter: &Name, body: Expr, keyword: Span) -> [Suffix; 2] {
    let span = body.span;
    let lambda = Lambda { parameters: vec![(None, parameter.clone())], body: LambdaBody::Expr(body) };
    let argument = Argument { name: None, value: Expr { kind: ExprKind::Lambda(Arc::new(lambda)), span } };
    [
        Suffix { kind: SuffixKind::Member(Name { text: method.into(), span: keyword }, Vec::new()), span: keyword },
        Suffix { kind: SuffixKind::Call(vec![argument]), span },
    ]
}
