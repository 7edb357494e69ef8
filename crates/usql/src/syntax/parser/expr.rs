//! Operators, from the loosest to the tightest.

use towada_ir::catalog::DEFAULT_SCHEMA;
use towada_ir::{Arithmetic, Comparison, Result, Span};

use super::Parser;
use crate::syntax::ast::{Argument, Expr, ExprKind, Name, Prefix, Step, StepKind, Suffix, SuffixKind};
use crate::syntax::lexer::TokenKind;

#[derive(Clone, Copy)]
enum Binary {
    Arithmetic(Arithmetic),
    Compare(Comparison),
    /// An operator that is a word.
    Test,
}

const RELATIONAL: u8 = 5;

impl Parser<'_> {
    pub(super) fn node(&self, kind: ExprKind, start: Span) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        let start = self.token.span;
        if let Some(kind) = self.lambda()? {
            return Ok(self.node(kind, start));
        }
        if let Some(kind) = self.query_expression()? {
            return Ok(self.node(kind, start));
        }
        let target = self.conditional()?;
        let Some((operator, length)) = self.assignment() else { return Ok(target) };
        if self.lambdas == 0 {
            return Err(self
                .error(format!("`{}` assigns, which a query cannot do", &self.rest()[..length]))
                .help("to compare, write `==`; to name a column, write `value AS name`"));
        }
        self.take(length);
        let value = self.nested(Self::expression)?;
        Ok(self.node(ExprKind::Assign(Box::new(target), operator, Box::new(value)), start))
    }

    fn assignment(&self) -> Option<(Option<Arithmetic>, usize)> {
        let text = if self.rest().starts_with(">>=") { ">>=" } else { self.text() };
        match text.strip_suffix('=')? {
            "" => Some((None, 1)),
            symbol => arithmetic(symbol).map(|(operator, _)| (Some(operator), text.len())),
        }
    }

    fn conditional(&mut self) -> Result<Expr> {
        let start = self.token.span;
        let mut arms = Vec::new();
        let mut last = self.coalescing()?;
        while self.eat("?") {
            arms.push((last, self.nested(Self::expression)?));
            self.expect(":")?;
            last = self.coalescing()?;
        }
        Ok(if arms.is_empty() { last } else { self.node(ExprKind::Conditional(arms, Box::new(last)), start) })
    }

    fn coalescing(&mut self) -> Result<Expr> {
        self.flat(&["??"], ExprKind::Coalesce, |p| {
            p.flat(&["OR", "||"], ExprKind::Or, |p| p.flat(&["AND", "&&"], ExprKind::And, Self::negation))
        })
    }

    fn negation(&mut self) -> Result<Expr> {
        let start = self.token.span;
        if self.eat("NOT") {
            let operand = self.nested(Self::negation)?;
            return Ok(self.node(ExprKind::Prefix(Prefix::Not, Box::new(operand)), start));
        }
        self.binary(0)
    }

    fn flat(
        &mut self,
        operators: &[&str],
        build: fn(Vec<Expr>) -> ExprKind,
        operand: fn(&mut Self) -> Result<Expr>,
    ) -> Result<Expr> {
        let first = operand(self)?;
        if !self.at_any(operators) {
            return Ok(first);
        }
        let start = first.span;
        let mut operands = vec![first];
        while self.eat_any(operators) {
            operands.push(operand(self)?);
        }
        Ok(self.node(build(operands), start))
    }

    /// An operand of `FOR ... IN` or `BETWEEN`, which stops before any comparison.
    pub(super) fn comparand(&mut self) -> Result<Expr> {
        self.binary(RELATIONAL)
    }

    /// The operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Result<Expr> {
        let first = self.unary()?;
        let mut steps = Vec::new();
        while let Some((operator, precedence, length)) = self.binary_operator().filter(|found| found.1 > floor) {
            let start = self.token.span;
            let right = |p: &mut Self| {
                p.take(length);
                p.binary(precedence)
            };
            let (kind, negated) = match operator {
                Binary::Arithmetic(operator) => (StepKind::Arithmetic(operator, right(self)?), false),
                Binary::Compare(operator) => (StepKind::Compare(operator, right(self)?), false),
                Binary::Test => self.test()?,
            };
            steps.push(Step { kind, negated, span: self.since(start) });
        }
        let start = first.span;
        Ok(if steps.is_empty() { first } else { self.node(ExprKind::Chain(Box::new(first), steps), start) })
    }

    /// The next operator, its precedence and its length.
    fn binary_operator(&self) -> Option<(Binary, u8, usize)> {
        let mut text = self.text();
        if text == ">" {
            text = [">>=", ">>", ">="].into_iter().find(|long| self.rest().starts_with(long)).unwrap_or(text);
        }
        let (operator, precedence) = match text {
            "==" => (Binary::Compare(Comparison::Equal), 4),
            "!=" => (Binary::Compare(Comparison::NotEqual), 4),
            "<" => (Binary::Compare(Comparison::Less), RELATIONAL),
            "<=" => (Binary::Compare(Comparison::LessOrEqual), RELATIONAL),
            ">" => (Binary::Compare(Comparison::Greater), RELATIONAL),
            ">=" => (Binary::Compare(Comparison::GreaterOrEqual), RELATIONAL),
            "is" | "as" | "IS" | "IN" | "BETWEEN" | "LIKE" | "NOT" => (Binary::Test, RELATIONAL),
            _ => arithmetic(text).map(|(operator, precedence)| (Binary::Arithmetic(operator), precedence))?,
        };
        Some((operator, precedence, text.len()))
    }

    fn test(&mut self) -> Result<(StepKind, bool)> {
        if self.eat("as") {
            let (keyword, ty) = (self.previous, self.type_in_expression()?);
            self.last_as = self.since(keyword);
            return Ok((StepKind::As(ty), false));
        }
        if self.eat("is") {
            return Ok((
                if self.eat("null") { StepKind::IsNull } else { self.pattern().map(|()| StepKind::Is)? },
                false,
            ));
        }
        let is = self.eat("IS");
        let negated = self.eat("NOT");
        let kind = if is {
            if !self.eat("null") {
                self.expect("NULL")?;
            }
            StepKind::IsNull
        } else if self.eat("IN") {
            StepKind::In(self.tuple(Self::expression)?)
        } else if self.eat("BETWEEN") {
            let low = self.comparand()?;
            self.expect("AND")?;
            StepKind::Between(Box::new([low, self.comparand()?]))
        } else if self.eat("LIKE") {
            StepKind::Like(self.comparand()?, self.clause("ESCAPE", Self::comparand)?.map(Box::new))
        } else {
            return Err(self.expected("`IN`, `BETWEEN` or `LIKE`"));
        };
        Ok((kind, negated))
    }

    /// What follows `is` or `case`: a type and perhaps a new name, or a constant.
    pub(super) fn pattern(&mut self) -> Result<()> {
        if !self.at_type() || self.at("(") {
            return self.comparand().map(drop);
        }
        self.type_in_expression()?;
        if self.at_name() && !self.at("when") { self.name().map(drop) } else { Ok(()) }
    }

    fn unary(&mut self) -> Result<Expr> {
        let start = self.token.span;
        let prefix = match self.text() {
            "+" => Prefix::Plus,
            "-" => Prefix::Minus,
            "!" => Prefix::Not,
            "~" => Prefix::Complement,
            "NOT" => return self.negation(),
            "++" | "--" if self.lambdas > 0 => {
                self.bump();
                self.nested(Self::unary)?;
                return Ok(self.node(ExprKind::Foreign("`++` or `--`"), start));
            }
            "(" => {
                let Some(ty) = self.guess_cast() else { return self.postfix() };
                let operand = self.nested(Self::unary)?;
                return Ok(self.node(ExprKind::Cast(Box::new(ty), Box::new(operand)), start));
            }
            _ => return self.postfix(),
        };
        self.bump();
        let operand = self.nested(Self::unary)?;
        Ok(self.node(ExprKind::Prefix(prefix, Box::new(operand)), start))
    }

    fn postfix(&mut self) -> Result<Expr> {
        let head = self.primary()?;
        let whole = head.span;
        let mut suffixes = Vec::new();
        loop {
            let start = self.token.span;
            let kind = match self.text() {
                "." if self.next_text() == "." => {
                    SuffixKind::Member(Name { text: DEFAULT_SCHEMA.into(), span: self.bump() }, Vec::new())
                }
                "." => {
                    self.bump();
                    let is_export = self.token.kind == TokenKind::Variable;
                    let name = if is_export { self.variable()? } else { self.member_name()? };
                    SuffixKind::Member(name, self.guess_type_arguments())
                }
                "(" => SuffixKind::Call(self.optional_tuple(Self::argument)?),
                "[" => SuffixKind::Index(self.enclosed(["[", "]"], |p| p.list(Self::argument))?),
                "?." | "?" if self.at("?.") || self.at_conditional_index() => {
                    self.take(1);
                    SuffixKind::IfNotNull
                }
                "++" | "--" if self.lambdas > 0 => {
                    self.bump();
                    return Ok(self.node(ExprKind::Foreign("`++` or `--`"), whole));
                }
                _ => break,
            };
            suffixes.push(Suffix { kind, span: self.since(start) });
        }
        Ok(if suffixes.is_empty() { head } else { self.node(ExprKind::Postfix(Box::new(head), suffixes), whole) })
    }

    pub(super) fn argument(&mut self) -> Result<Argument> {
        let name = self.label(":");
        let start = self.token.span;
        let value = if self.eat("out") {
            let ty = self.guess(|p| Ok(Some(p.type_name()?).filter(|_| p.at_name())));
            let kind = match <[_; 1]>::try_from(self.path()?.parts) {
                Ok([name]) => ExprKind::Out(ty.map(Box::new), name),
                Err(_) => ExprKind::Foreign("an `out` argument that is a field"),
            };
            self.node(kind, start)
        } else if self.eat("DEFAULT") {
            self.node(ExprKind::DefaultArgument, start)
        } else if self.eat_any(&["ref", "in"]) {
            self.expression()?;
            self.node(ExprKind::Foreign("a `ref` argument"), start)
        } else {
            self.expression()?
        };
        Ok(Argument { name, value })
    }

    /// Consumes a name and the `symbol` after it, if both are next.
    pub(super) fn label(&mut self, symbol: &str) -> Option<Name> {
        if !self.at_name() {
            return None;
        }
        self.guess(|p| Ok(Some(p.name()?).filter(|_| p.eat(symbol))))
    }
}

fn arithmetic(symbol: &str) -> Option<(Arithmetic, u8)> {
    Some(match symbol {
        "|" => (Arithmetic::BitOr, 1),
        "^" => (Arithmetic::BitXor, 2),
        "&" => (Arithmetic::BitAnd, 3),
        "<<" => (Arithmetic::ShiftLeft, 6),
        ">>" => (Arithmetic::ShiftRight, 6),
        "+" => (Arithmetic::Add, 7),
        "-" => (Arithmetic::Subtract, 7),
        "*" => (Arithmetic::Multiply, 8),
        "/" => (Arithmetic::Divide, 8),
        "%" => (Arithmetic::Remainder, 8),
        _ => return None,
    })
}
