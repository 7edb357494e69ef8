//! C# signatures, which the library's table writes as C# text.
//!
//! ```text
//! string string.Substring(int startIndex, int length)        a method
//! static bool int.TryParse(string s, out int result)         a static method
//! int string.Length                                          a property; also `static` and `const`
//! new DateTime(long ticks)                                   a constructor
//! char string.this[int index]                                an indexer
//! static TimeSpan DateTime.operator -(DateTime d1, DateTime d2)
//! IEnumerable<U> IEnumerable<T>.Select<U>(Func<T, U> selector)
//! ```

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub form: Form,
    /// True of constructors, operators and constants too. Any other member takes its receiver as the first argument.
    pub is_static: bool,
    /// The declaring type. For an instance member it is a pattern that the receiver must match, and that binds type
    /// parameters: `IEnumerable<T>`, `IEnumerable<int?>`, `T[]`.
    pub owner: TypeRef,
    /// [`CONSTRUCTOR`], [`INDEXER`], an operator's symbol, or the member's name.
    pub name: &'static str,
    /// The member's own type parameters, in the order in which a script may give them.
    pub generics: Vec<&'static str>,
    /// None is optional: as in .NET Framework, each overload is spelt out.
    pub parameters: Vec<Parameter>,
    pub result: TypeRef,
}

/// The [`Signature::name`] of constructors.
pub const CONSTRUCTOR: &str = "new";
/// The [`Signature::name`] of indexers.
pub const INDEXER: &str = "this";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Method,
    Property,
    /// A property that C# counts as a constant expression, such as `int.MaxValue`.
    Constant,
    Constructor,
    Indexer,
    /// Its operands are never null: the binder lifts it.
    Operator,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub name: &'static str,
    pub ty: TypeRef,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Value,
    /// `params T[]` is passed as one array, but `params object[]` as an argument for each value.
    Params,
    /// The `out T` of a `TryParse`. It is not passed. The IR call gives a `T?`, which is null where C# returns false.
    Out,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TypeRef {
    /// A [`LibraryType`](super::LibraryType) by its name (`int`, `DateTime`, `SqlMap`), with its type arguments.
    Named(&'static str, Vec<TypeRef>),
    /// A type parameter. Each is one capital letter.
    Generic(&'static str),
    Array(Box<TypeRef>),
    Nullable(Box<TypeRef>),
    /// A delegate's parameters and result. It is passed as an `Op::Lambda`.
    Func(Vec<TypeRef>, Box<TypeRef>),
}

impl TypeRef {
    /// The name under which [`members`](super::members) finds this type's members: `[]` for any array.
    pub fn name(&self) -> &'static str {
        match self {
            TypeRef::Named(name, _) | TypeRef::Generic(name) => name,
            TypeRef::Array(_) => "[]",
            TypeRef::Nullable(_) => "Nullable",
            TypeRef::Func(..) => "Func",
        }
    }

    pub(super) fn parse(text: &'static str) -> Self {
        Parser(text).ty()
    }
}

impl Signature {
    /// Reads one of our own signatures. A test reads them all, so a fault here never meets a user.
    pub(super) fn parse(text: &'static str) -> Self {
        let mut parser = Parser(text);
        if parser.eat("new ") {
            let (owner, parameters) = (parser.ty(), parser.parameters("(", ")").unwrap_or_default());
            let (form, result) = (Form::Constructor, owner.clone());
            return Self { form, is_static: true, owner, name: CONSTRUCTOR, generics: Vec::new(), parameters, result };
        }
        let constant = parser.eat("const ");
        let is_static = constant || parser.eat("static ");
        let (result, owner) = (parser.ty(), parser.ty());
        parser.expect(".");
        let operator = parser.eat("operator ");
        let name = if operator { parser.take_while(|c| c != '(') } else { parser.word() };
        let generics = parser.list("<", ">", Parser::word).unwrap_or_default();
        let (form, parameters) = match parser.parameters("(", ")") {
            Some(parameters) => (if operator { Form::Operator } else { Form::Method }, parameters),
            None => match parser.parameters("[", "]") {
                Some(parameters) => (Form::Indexer, parameters),
                None => (if constant { Form::Constant } else { Form::Property }, Vec::new()),
            },
        };
        assert!(parser.0.is_empty(), "the signature `{text}` is well formed");
        Self { form, is_static, owner, name, generics, parameters, result }
    }

    /// The [`Signature::name`] in a signature's text, found without parsing it.
    pub(super) fn name_in(text: &str) -> &str {
        let Some((_, rest)) = text.split_once('.') else { return CONSTRUCTOR };
        match rest.strip_prefix("operator ") {
            Some(rest) => rest.split('(').next().unwrap_or(rest),
            None => rest.split(['(', '<', '[']).next().unwrap_or(rest),
        }
    }
}

struct Parser(&'static str);

impl Parser {
    fn eat(&mut self, token: &str) -> bool {
        self.0.trim_start().strip_prefix(token).inspect(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, token: &str) {
        assert!(self.eat(token), "a signature has `{token}` before `{}`", self.0);
    }

    fn take_while(&mut self, test: fn(char) -> bool) -> &'static str {
        let text = self.0.trim_start();
        let taken;
        (taken, self.0) = text.split_at(text.find(|c| !test(c)).unwrap_or(text.len()));
        taken
    }

    fn word(&mut self) -> &'static str {
        self.take_while(|c| c.is_ascii_alphanumeric())
    }

    fn list<T>(&mut self, open: &str, close: &str, item: fn(&mut Self) -> T) -> Option<Vec<T>> {
        self.eat(open).then(|| {
            let mut items = Vec::new();
            while !self.eat(close) {
                if !items.is_empty() {
                    self.expect(",");
                }
                items.push(item(self));
            }
            items
        })
    }

    fn ty(&mut self) -> TypeRef {
        let name = self.word();
        let mut arguments = self.list("<", ">", Self::ty).unwrap_or_default();
        let mut ty = match arguments.pop_if(|_| name == "Func") {
            Some(result) => TypeRef::Func(arguments, result.into()),
            None if name.len() == 1 => TypeRef::Generic(name),
            None => TypeRef::Named(name, arguments),
        };
        if self.eat("?") {
            ty = TypeRef::Nullable(ty.into());
        }
        if self.eat("[]") {
            ty = TypeRef::Array(ty.into());
        }
        ty
    }

    fn parameters(&mut self, open: &str, close: &str) -> Option<Vec<Parameter>> {
        self.list(open, close, |parser| {
            let modes = [("params ", Mode::Params), ("out ", Mode::Out)];
            let mode = modes.into_iter().find(|(word, _)| parser.eat(word)).map_or(Mode::Value, |(_, mode)| mode);
            Parameter { mode, ty: parser.ty(), name: parser.word() }
        })
    }
}

impl fmt::Display for TypeRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let joined =
            |types: &mut dyn Iterator<Item = &TypeRef>| types.map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            TypeRef::Named(name, arguments) if !arguments.is_empty() => {
                write!(f, "{name}<{}>", joined(&mut arguments.iter()))
            }
            TypeRef::Named(name, _) | TypeRef::Generic(name) => f.write_str(name),
            TypeRef::Array(item) => write!(f, "{item}[]"),
            TypeRef::Nullable(inner) => write!(f, "{inner}?"),
            TypeRef::Func(parameters, result) => {
                write!(f, "Func<{}>", joined(&mut parameters.iter().chain([&**result])))
            }
        }
    }
}
