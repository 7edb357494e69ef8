//! The .NET library that runs natively. One definition of each member feeds the binder, the evaluator and the manual.
//!
//! The binder finds overloads with [`members`], picks one, and emits `Op::Call(member.function())` with the result's
//! IR type. The arguments are:
//!
//! - The receiver, unless the member is static, then each parameter in order, already converted to its type.
//!   A kernel throws what .NET does for a null receiver or argument.
//! - For an `IEnumerable<T>`, anything enumerable, as it is: an array, a map, an `IGrouping`, a `string` or a `byte[]`.
//!   Arrays, lists and sequences are all `Kind::Array`, except that `byte[]` is `Kind::Bytes`.
//! - For an `object`, the value with its own IR type, through [`LibraryType::boxed`]. A bare `null` is a null string.
//!   Every type has the members of `object`, and so does `T?`.
//! - For a `Func`, an `Op::Lambda`. A method group is a lambda that calls it.
//!
//! LINQ's extension methods are instance members of `IEnumerable<T>`. Casts, the operators of numbers, comparisons,
//! `Nullable<T>`, tuples, anonymous types and initialisers are IR operators, and so the binder's work.

mod binary;
mod chars;
mod collections;
mod convert;
mod editing;
mod fuse;
mod intrinsics;
mod linq;
mod manual;
mod math;
mod ordering;
mod print;
mod reductions;
mod regex;
mod searching;
mod signature;
mod split;
mod time;
mod types;

use std::sync::OnceLock;

use foldhash::HashMap;
pub(crate) use fuse::plan;
pub use manual::manual;
pub use signature::{CONSTRUCTOR, Form, INDEXER, Mode, Parameter, Signature, TypeRef};
use towada_ir::Function;
pub use types::{LibraryType, Shape, library_type, library_types};

use crate::eval::Kernel;
use crate::fault::Fault;

/// One overload of a member.
pub struct Member {
    /// The signature as C# text, which is also the id of its [`Function`].
    pub text: &'static str,
    pub signature: Signature,
    definition: &'static Definition,
}

impl Member {
    pub fn function(&self) -> Function {
        self.definition.function(self.text)
    }

    pub fn help(&self) -> &'static str {
        self.definition.help
    }

    pub(crate) fn is_lazy(&self) -> bool {
        self.definition.lazy
    }

    pub(crate) fn is_volatile(&self) -> bool {
        self.definition.volatile
    }

    /// How many arguments come before the parameters: one for a receiver.
    fn receivers(&self) -> usize {
        usize::from(!self.signature.is_static)
    }

    pub(crate) fn position(&self, parameter: &str) -> Option<usize> {
        Some(self.receivers() + self.signature.parameters.iter().position(|each| each.name == parameter)?)
    }

    /// What .NET throws when this argument is null.
    #[cold]
    pub(crate) fn null_argument(&self, index: usize) -> Fault {
        let Signature { owner, name, parameters, .. } = &self.signature;
        let parameter = match index.checked_sub(self.receivers()) {
            Some(index) => parameters.get(index).map_or("value", |parameter| parameter.name),
            None if owner.name().ends_with("Enumerable") => "source",
            None => {
                let member = if *name == INDEXER { "[...]".to_owned() } else { format!(".{name}") };
                return Fault::thrown(
                    "NullReferenceException",
                    "Object reference not set to an instance of an object.",
                )
                .help(format!("the value before `{member}` is null; test it first, or write `?{member}`"));
            }
        };
        Fault::thrown("ArgumentNullException", format!("Value cannot be null. Parameter name: {parameter}"))
    }
}

/// The overloads of `name` that the type itself declares, static or not. `owner` is a [`TypeRef::name`].
pub fn members(owner: &str, name: &str) -> Vec<&'static Member> {
    named(name).iter().filter(|member| member.signature.owner.name() == owner).collect()
}

/// The names of a type's native members and enum constants, for "did you mean".
pub fn member_names(owner: &str) -> Vec<&'static str> {
    let mut names: Vec<_> = index().keys().copied().filter(|name| !members(owner, name).is_empty()).collect();
    if let Some(Shape::Enum { constants, .. }) = library_type(owner).map(|ty| &ty.shape) {
        names.extend(constants.iter().map(|constant| constant.0));
    }
    names.sort_unstable();
    names
}

/// Whether .NET Framework declares the member on this type, natively here or not. `None` when we cannot tell.
pub fn exists_in_dotnet(owner: &str, name: &str) -> Option<bool> {
    if !members(owner, name).is_empty() {
        return Some(true);
    }
    Some(library_type(owner)?.others?.split(' ').any(|other| other == name))
}

/// The functions that C# and U-SQL spell with syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intrinsic {
    /// `(object...) -> string`: a chain of `+`. Null reads as empty.
    Concat,
    /// `(string value, string pattern[, char escape]) -> bool`. False when the value or the pattern is null.
    Like,
    /// `(IEnumerable<KeyValuePair<K, V>>) -> map`. A null or repeated key throws.
    MakeMap,
    /// `(anything enumerable) -> array`: the chars of a string, the bytes of a `byte[]`. Null gives null.
    Items,
    /// `() -> double`, uniform in [0, 1).
    Random,
    /// `(object...) -> double` in [0, 1), the same for equal values in every run.
    UnitHash,
}

impl Intrinsic {
    pub fn function(self) -> Function {
        let name = format!("{self:?}");
        members("Intrinsic", &name).first().expect("each intrinsic is in the table").function()
    }
}

/// Overloads that share a kernel and a line of help.
struct Definition {
    /// Signatures, separated by `;`. A `#` stands for each of [`Definition::each`] in turn.
    signatures: &'static str,
    each: &'static [&'static str],
    help: &'static str,
    throws: bool,
    volatile: bool,
    /// Whether the kernel sees to the faults that wait at the end of its first argument's sequences.
    lazy: bool,
    kernel: Kernel,
}

const fn def(signatures: &'static str, help: &'static str, kernel: Kernel) -> Definition {
    Definition { signatures, each: &[], help, throws: true, volatile: false, lazy: false, kernel }
}

impl Definition {
    const fn each(mut self, types: &'static [&'static str]) -> Self {
        self.each = types;
        self
    }

    /// No arguments make it fail, not even null.
    const fn total(mut self) -> Self {
        self.throws = false;
        self
    }

    const fn volatile(mut self) -> Self {
        self.volatile = true;
        self
    }

    const fn lazy(mut self) -> Self {
        self.lazy = true;
        self
    }

    fn function(&self, id: &str) -> Function {
        Function { id: id.into(), throws: self.throws, volatile: self.volatile }
    }

    fn signatures(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.signatures.split(';').map(str::trim)
    }
}

const INTEGERS: &[&str] = &["sbyte", "byte", "short", "ushort", "int", "uint", "long", "ulong"];
const NUMBERS: &[&str] =
    &["sbyte", "byte", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "decimal"];

/// The sections of the manual.
static SECTIONS: &[(&str, &[&[Definition]])] = &[
    ("Strings", &[editing::TABLE, searching::TABLE, split::TABLE]),
    ("Characters", &[chars::TABLE]),
    ("Formatting", &[print::TABLE]),
    ("Parsing and conversion", &[convert::TABLE]),
    ("Numbers", &[math::TABLE]),
    ("Dates and times", &[time::TABLE]),
    ("Arrays and maps", &[collections::TABLE]),
    ("LINQ", &[linq::TABLE, ordering::TABLE, reductions::TABLE]),
    ("Regular expressions", &[regex::TABLE]),
    ("Bytes, GUIDs, URIs and paths", &[binary::TABLE]),
];

fn definitions() -> impl Iterator<Item = &'static Definition> {
    SECTIONS.iter().flat_map(|section| section.1).copied().flatten().chain(intrinsics::TABLE)
}

/// The overloads of one name, on all types. They are parsed when first asked for, to keep start-up short.
#[derive(Default)]
struct Overloads {
    written: Vec<(&'static str, &'static Definition)>,
    parsed: OnceLock<Vec<Member>>,
}

fn index() -> &'static HashMap<&'static str, Overloads> {
    static INDEX: OnceLock<HashMap<&'static str, Overloads>> = OnceLock::new();
    INDEX.get_or_init(|| {
        let mut index = HashMap::<_, Overloads>::default();
        for definition in definitions() {
            for text in definition.signatures() {
                index.entry(Signature::name_in(text)).or_default().written.push((text, definition));
            }
        }
        index
    })
}

fn named(name: &str) -> &'static [Member] {
    let Some(overloads) = index().get(name) else { return &[] };
    overloads.parsed.get_or_init(|| {
        let mut members = Vec::new();
        for &(text, definition) in &overloads.written {
            let mut add = |text| members.push(Member { text, signature: Signature::parse(text), definition });
            if text.contains('#') {
                definition.each.iter().for_each(|ty| add(text.replace('#', ty).leak()));
            } else {
                add(text);
            }
        }
        members
    })
}

/// The overload that a [`Function::id`] names.
fn member_by_id(id: &str) -> Option<&'static Member> {
    named(Signature::name_in(id)).iter().find(|member| member.text == id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_known(ty: &TypeRef, member: &Member) {
        match ty {
            TypeRef::Named(name, arguments) => {
                assert!(*name == "Intrinsic" || library_type(name).is_some(), "{name} in {}", member.text);
                arguments.iter().for_each(|argument| assert_known(argument, member));
            }
            TypeRef::Generic(_) => {}
            TypeRef::Array(inner) | TypeRef::Nullable(inner) => assert_known(inner, member),
            TypeRef::Func(types, result) => types.iter().chain([&**result]).for_each(|ty| assert_known(ty, member)),
        }
    }

    #[test]
    fn every_signature_parses_names_known_types_and_is_found_by_its_id() {
        for (name, member) in index().keys().flat_map(|name| named(name).iter().map(move |member| (name, member))) {
            let Signature { owner, result, parameters, .. } = &member.signature;
            assert_eq!(member.signature.name, *name);
            assert!(member_by_id(member.text).is_some_and(|found| std::ptr::eq(found, member)), "{}", member.text);
            let types = parameters.iter().map(|parameter| &parameter.ty).chain([owner, result]);
            types.for_each(|ty| assert_known(ty, member));
        }
    }
}
