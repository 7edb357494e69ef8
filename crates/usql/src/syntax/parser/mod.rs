//! A recursive-descent parser. It reports every bad statement, and its depth is bounded by the nesting limit.
//!
//! This file has the cursor and recovery; the grammar is in the modules beside it.

mod catalog;
mod code;
mod expr;
mod primary;
mod query;
mod source;
mod statement;
mod types;
mod words;

use towada_ir::catalog::DEFAULT_SCHEMA;
use towada_ir::{Diagnostic, Result, Span, excerpt, limits};

use super::ast::{Expr, Name, Path, Statement};
use super::lexer::{Token, TokenKind, quoted_name_length, span, token_at};

/// Past this many errors, the rest of a script is not worth reading.
const MAX_ERRORS: usize = 100;

/// The statements that parse, and a diagnostic for each that does not.
pub fn parse(source: &str) -> (Vec<Statement>, Vec<Diagnostic>) {
    parse_from(source, 0)
}

/// The same for the text from `start` on, with spans that count from the beginning of `source`.
pub(crate) fn parse_from(source: &str, start: usize) -> (Vec<Statement>, Vec<Diagnostic>) {
    if source.len() - start > limits::SCRIPT_SIZE.max {
        return (Vec::new(), vec![limits::SCRIPT_SIZE.exceeded("this script is too long").at(Span::default())]);
    }
    let mut parser = Parser { token: token_at(source, start), ..Parser::new(source) };
    let statements = parser.statements(&[]);
    (statements, parser.diagnostics)
}

/// Parses text that is one scalar expression.
pub fn parse_expression(source: &str) -> Result<Expr> {
    let mut parser = Parser::new(source);
    let expr = parser.expression()?;
    if parser.token.kind == TokenKind::End { Ok(expr) } else { Err(parser.expected("the end of the expression")) }
}

struct Parser<'s> {
    source: &'s str,
    token: Token,
    /// The last token consumed.
    previous: Span,
    /// The last `as` with its type. If it ends a select item, it was meant as `AS`.
    last_as: Span,
    depth: usize,
    /// How many lambdas enclose the cursor. Outside them, `=` is a mistaken `==`.
    lambdas: usize,
    /// Set while reading ahead to see whether the text is a type or a parameter list: the depth to give up at.
    guess_depth: Option<usize>,
    /// Set once a limit is passed, after which nothing more is read.
    stopped: bool,
    diagnostics: Vec<Diagnostic>,
}

impl<'s> Parser<'s> {
    fn new(source: &'s str) -> Self {
        let (token, previous) = (token_at(source, 0), Span::default());
        Self {
            source,
            token,
            previous,
            last_as: previous,
            depth: 0,
            lambdas: 0,
            guess_depth: None,
            stopped: false,
            diagnostics: vec![],
        }
    }

    fn text_of(&self, token: Token) -> &'s str {
        &self.source[token.span.range()]
    }

    fn text(&self) -> &'s str {
        self.text_of(self.token)
    }

    /// The script from the current token on.
    fn rest(&self) -> &'s str {
        &self.source[self.token.span.start as usize..]
    }

    fn after(&self, token: Token) -> Token {
        token_at(self.source, token.span.end as usize)
    }

    fn next_text(&self) -> &'s str {
        self.text_of(self.after(self.token))
    }

    fn bump(&mut self) -> Span {
        self.take(self.text().len())
    }

    /// Consumes `length` bytes from the current token's start, whatever tokens they make.
    fn take(&mut self, length: usize) -> Span {
        let start = self.token.span.start as usize;
        self.previous = span(start, start + length);
        self.token = token_at(self.source, start + length);
        self.previous
    }

    fn at(&self, text: &str) -> bool {
        self.text() == text
    }

    fn at_any(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text())
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.at(text);
        if found {
            self.bump();
        }
        found
    }

    fn eat_any(&mut self, texts: &[&str]) -> bool {
        texts.iter().any(|text| self.eat(text))
    }

    /// Consumes all the words, or none.
    fn eat_all(&mut self, words: &[&str]) -> bool {
        let saved = (self.token, self.previous);
        let found = words.iter().all(|word| self.eat(word));
        if !found {
            (self.token, self.previous) = saved;
        }
        found
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expect_all(&mut self, words: &[&str]) -> Result<()> {
        words.iter().try_for_each(|word| self.expect(word))
    }

    /// The span from `start` to the last token consumed.
    fn since(&self, start: Span) -> Span {
        start.to(self.previous)
    }

    /// Parses what follows `keyword`, if that is next.
    fn clause<T>(&mut self, keyword: &str, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat(keyword) { parse(self).map(Some) } else { Ok(None) }
    }

    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn enclosed<T>(&mut self, [open, close]: [&str; 2], parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(open)?;
        let inner = self.nested(parse)?;
        self.expect(close)?;
        Ok(inner)
    }

    fn parenthesised<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.enclosed(["(", ")"], parse)
    }

    /// One or more items in parentheses.
    fn tuple<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesised(|p| p.list(item))
    }

    /// Any number of items in parentheses.
    fn optional_tuple<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.parenthesised(|p| if p.at(")") { Ok(Vec::new()) } else { p.list(item) })
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        let result = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        result
    }

    /// Goes one level down, until the enclosing [`Self::nested`] ends.
    fn deepen(&mut self) -> Result<()> {
        if self.depth >= self.guess_depth.unwrap_or(limits::NESTING.max) {
            self.stopped |= self.guess_depth.is_none();
            return Err(limits::NESTING.exceeded("this is nested too deeply").at(self.previous));
        }
        self.depth += 1;
        Ok(())
    }

    /// Tries `parse`, and consumes nothing unless it gives a value. A guess goes only a few levels deep, which keeps
    /// parsing linear however the script nests.
    fn guess<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<Option<T>>) -> Option<T> {
        let (token, previous, outer) = (self.token, self.previous, self.guess_depth);
        self.guess_depth.get_or_insert(self.depth + 16);
        let result = parse(self).ok().flatten();
        self.guess_depth = outer;
        if result.is_none() {
            (self.token, self.previous) = (token, previous);
        }
        result
    }

    fn at_name(&self) -> bool {
        self.at("[") || (self.token.kind == TokenKind::Word && !words::is_reserved(self.text()))
    }

    fn name(&mut self) -> Result<Name> {
        if self.at_name() {
            return self.member_name();
        }
        let error = self.expected("a name");
        let (word, reserved) = (self.text(), self.token.kind == TokenKind::Word && self.guess_depth.is_none());
        Err(if reserved { error.help(format!("`{word}` is reserved; as a name, write `[{word}]`")) } else { error })
    }

    /// A name where no keyword can stand, so that reserved words are names too.
    fn member_name(&mut self) -> Result<Name> {
        if self.token.kind == TokenKind::Word {
            return Ok(self.token_as_name());
        }
        if !self.at("[") {
            return Err(self.expected("a name"));
        }
        let rest = self.rest();
        match quoted_name_length(rest) {
            Some(length @ 3..) => {
                Ok(Name { text: rest[1..length - 1].replace("]]", "]").into(), span: self.take(length) })
            }
            Some(_) => Err(self.error("a name in brackets cannot be empty")),
            None => Err(self.error("this name's bracket never closes")),
        }
    }

    fn token_as_name(&mut self) -> Name {
        Name { text: self.text().into(), span: self.bump() }
    }

    fn variable(&mut self) -> Result<Name> {
        if self.token.kind == TokenKind::Variable { Ok(self.token_as_name()) } else { Err(self.expected("a `@name`")) }
    }

    fn name_or_variable(&mut self) -> Result<Name> {
        if self.token.kind == TokenKind::Variable { self.variable() } else { self.name() }
    }

    /// A dotted name, up to any `.*`.
    fn path(&mut self) -> Result<Path> {
        let mut path = Path::from(self.name_or_variable()?);
        while self.at(".") && self.next_text() != "*" {
            self.bump();
            if self.at(".") {
                path.parts.push(Name { text: DEFAULT_SCHEMA.into(), span: self.bump() });
            }
            path.parts.push(self.member_name()?);
        }
        path.span = self.since(path.span);
        Ok(path)
    }

    fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.token.span)
    }

    fn expected(&self, what: &str) -> Diagnostic {
        if self.guess_depth.is_some() {
            return self.error(String::new());
        }
        let error = match self.token.kind {
            TokenKind::Invalid(fault) => self.error(fault),
            TokenKind::End => Diagnostic::error(format!("expected {what}, but the script ends")).at(self.previous),
            _ => self.error(format!("expected {what}, found `{}`", excerpt(self.text()))),
        };
        Diagnostic { help: words::hint(&self.source[self.previous.range()], self.text(), self.rest()), ..error }
    }

    fn removed_spelling(&mut self, span: Span, modern: &str) {
        let message = format!("`{}` is a spelling that U-SQL later removed", excerpt(&self.source[span.range()]));
        self.diagnostics.push(Diagnostic::warning(message).at(span).help(format!("it means `{modern}`")));
    }

    /// Statements up to one of the `closers`, or the end of the script.
    fn statements(&mut self, closers: &[&str]) -> Vec<Statement> {
        let mut statements = Vec::new();
        while !self.stopped && self.token.kind != TokenKind::End && !self.at_any(closers) {
            if self.eat(";") {
                continue;
            }
            let start = self.token;
            match self.statement().and_then(|statement| self.terminator(closers).map(|()| statement)) {
                Ok(statement) => statements.push(statement),
                Err(error) => self.recover(start, error),
            }
        }
        statements
    }

    /// The `;` may be left out where the meaning is plain: after an `END`, or at the end of a block or the script.
    fn terminator(&mut self, closers: &[&str]) -> Result<()> {
        let closes = self.token.kind == TokenKind::End || self.at_any(closers);
        let after_end = &self.source[self.previous.range()] == "END" && self.at_statement();
        if self.eat(";") || closes || after_end { Ok(()) } else { Err(self.expected("`;`")) }
    }

    /// Reports `error`, and skips the statement that began at `start`, with any blocks inside it.
    fn recover(&mut self, start: Token, error: Diagnostic) {
        // Once parsing has stopped, each enclosing block fails in turn. The first error says all there is to say.
        if self.stopped && self.token.kind == TokenKind::End {
            return;
        }
        self.diagnostics.push(error);
        self.stopped |= self.diagnostics.iter().filter(|found| found.is_error()).count() >= MAX_ERRORS;
        if self.stopped {
            self.token = token_at(self.source, self.source.len());
            return;
        }
        let failed_at = self.token.span.start;
        let (mut blocks, mut cases) = (0usize, 0usize);
        self.token = start;
        while self.token.kind != TokenKind::End {
            let (text, unclosed) = (self.text(), matches!(self.token.kind, TokenKind::Invalid(_)));
            let past_fault = self.bump().start >= failed_at;
            match text {
                "IF" if self.at("EXISTS") || (self.at("NOT") && self.next_text() == "EXISTS") => {}
                "{" | "BEGIN" | "IF" => blocks += 1,
                "CASE" => cases += 1,
                "END" if cases > 0 => cases -= 1,
                "}" | "END" => blocks = blocks.saturating_sub(1),
                ";" if blocks == 0 && past_fault => return,
                ";" => cases = 0,
                // A string that never closes takes its line's `;` with it.
                _ if unclosed && blocks == 0 && past_fault && text.trim_end().ends_with(';') => return,
                _ => {}
            }
        }
    }
}
