//! Reads a .NET pattern and writes it in the syntax that both engines share.
//!
//! Nothing is left to the engines' own reading: options are applied here, classes are written out as ranges, and no
//! group has a name. The pattern is read as UTF-16 units, [widened](super::subject) as its subjects are.

use std::fmt::Write;

use regex_syntax::hir::ClassUnicode;

use super::classes::{complement, property, range, unicode, union, units};
use super::subject::widen;
use crate::fault::{Fault, Result};

const IGNORE_CASE: i32 = 1;
const MULTILINE: i32 = 2;
const EXPLICIT_CAPTURE: i32 = 4;
const SINGLELINE: i32 = 16;
const IGNORE_WHITE_SPACE: i32 = 32;
const RIGHT_TO_LEFT: i32 = 64;
const ECMA_SCRIPT: i32 = 256;
const ALL_OPTIONS: i32 = 0x37f;

pub(super) struct Translation {
    pub(super) source: String,
    pub(super) groups: Vec<Group>,
    pub(super) backtracks: bool,
}

pub(super) struct Group {
    pub(super) number: i32,
    /// Its number, if it has no other name.
    pub(super) name: String,
    /// The engine's numbers for it: more than one if the name is used again.
    pub(super) places: Vec<usize>,
}

/// The first reading finds the groups. The second finds the engine, and is done again if that is not the linear one.
pub(super) fn translate(pattern: &str, options: i32) -> Result<Translation> {
    if options & !ALL_OPTIONS != 0 {
        return Err(Fault::out_of_range("These are not valid RegexOptions."));
    } else if options & (RIGHT_TO_LEFT | ECMA_SCRIPT) != 0 {
        return Err(Fault::unsupported("RegexOptions.RightToLeft and ECMAScript"));
    }
    let text: String = pattern.encode_utf16().map(widen).collect();
    let read = |groups, backtracks| {
        let mut reader = Reader { rest: &text, options, groups, backtracks, ..Reader::default() };
        reader.read().map(|()| reader)
    };
    let groups = number_groups(&read(None, false)?.names);
    let reader = read(Some(&groups), false)?;
    // The linear engine has one line terminator, so it cannot have both kinds of `$`.
    let backtracks = reader.backtracks || reader.anchors == [true; 2];
    let source = if backtracks { read(Some(&groups), true)?.out } else { reader.out };
    Ok(Translation { source, groups, backtracks })
}

/// Groups without a name are numbered first, and named ones take the lowest numbers that are left.
fn number_groups(names: &[Option<String>]) -> Vec<Group> {
    let mut numbers = std::collections::BTreeMap::from([(0, ("0".to_owned(), vec![0]))]);
    let (mut unnamed, mut named) = (0, Vec::<(&String, Vec<usize>)>::new());
    for (name, place) in names.iter().zip(1..) {
        unnamed += i32::from(name.is_none());
        match name.as_ref().map_or(Ok(unnamed), |name| name.parse().map_err(|_| name)) {
            Ok(number) => numbers.entry(number).or_insert_with(|| (number.to_string(), Vec::new())).1.push(place),
            Err(name) => match named.iter_mut().find(|known| known.0 == name) {
                Some(known) => known.1.push(place),
                None => named.push((name, vec![place])),
            },
        }
    }
    for (name, places) in named {
        while numbers.contains_key(&unnamed) {
            unnamed += 1;
        }
        numbers.insert(unnamed, (name.clone(), places));
    }
    numbers.into_iter().map(|(number, (name, places))| Group { number, name, places }).collect()
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    options: i32,
    out: String,
    /// The options outside each open group.
    open: Vec<i32>,
    names: Vec<Option<String>>,
    groups: Option<&'a [Group]>,
    backtracks: bool,
    /// Whether it has a plain `$`, and a multiline anchor.
    anchors: [bool; 2],
}

fn invalid(why: &str) -> Fault {
    Fault::argument(format!("The pattern is not valid: {why}."))
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|next| !test(next)).unwrap_or(self.rest.len()));
        taken
    }

    fn has(&self, option: i32) -> bool {
        self.options & option != 0
    }

    fn skip_comments(&mut self) -> Result<()> {
        loop {
            if self.eat("(?#") {
                self.rest = self.rest.split_once(')').ok_or_else(|| invalid("a comment is not closed"))?.1;
            } else if self.has(IGNORE_WHITE_SPACE) && self.eat("#") {
                self.take_while(|next| next != '\n');
            } else if !self.has(IGNORE_WHITE_SPACE) || self.take_while(|next| next.is_ascii_whitespace()).is_empty() {
                return Ok(());
            }
        }
    }

    fn read(&mut self) -> Result<()> {
        let mut repeatable = false;
        loop {
            self.skip_comments()?;
            if let Some(quantifier) = self.quantifier()? {
                if !std::mem::take(&mut repeatable) {
                    return Err(invalid("a quantifier follows nothing, or another quantifier"));
                }
                self.skip_comments()?;
                let lazy = if self.eat("?") { "?" } else { "" };
                _ = write!(self.out, "{quantifier}{lazy}");
                continue;
            }
            let Some(next) = self.next() else {
                return if self.open.is_empty() { Ok(()) } else { Err(invalid("a `(` is not closed")) };
            };
            repeatable = !matches!(next, '(' | '|');
            match next {
                '|' => self.out.push('|'),
                '(' => self.open_group()?,
                ')' => {
                    self.options = self.open.pop().ok_or_else(|| invalid("a `)` closes nothing"))?;
                    self.out.push(')');
                }
                '^' | '$' if self.has(MULTILINE) => {
                    self.anchors[1] = true;
                    _ = write!(self.out, "(?m:{next})");
                }
                '^' => self.out += r"(?:\A)",
                '$' => self.dollar(),
                '.' if self.has(SINGLELINE) => self.write_class(&complement(ClassUnicode::empty())),
                '.' => self.write_class(&complement(range('\n', '\n'))),
                '[' => self.class(0).map(|class| self.write_class(&class))?,
                '\\' => self.escape()?,
                literal => self.write_class(&self.cased(range(literal, literal))),
            }
        }
    }

    fn dollar(&mut self) {
        self.anchors[0] = true;
        self.out += if self.backtracks { r"(?:(?=\n?\z))" } else { "(?Rm:$)" };
    }

    fn quantifier(&mut self) -> Result<Option<&'a str>> {
        let start = self.rest;
        if self.eat("{") {
            let number = |reader: &mut Self| reader.take_while(|next| next.is_ascii_digit());
            let (least, most) = (number(self), if self.eat(",") { number(self) } else { "" });
            if least.is_empty() || !self.eat("}") {
                self.rest = start;
                return Ok(None);
            }
            let count = |digits: &str| digits.parse::<i32>().map_err(|_| invalid("a count is too large"));
            if count(least)? > if most.is_empty() { i32::MAX } else { count(most)? } {
                return Err(invalid("in {x,y}, x is more than y"));
            }
        } else if !(self.eat("*") || self.eat("+") || self.eat("?")) {
            return Ok(None);
        }
        Ok(Some(&start[..start.len() - self.rest.len()]))
    }

    fn open_group(&mut self) -> Result<()> {
        self.open.push(self.options);
        if !self.eat("?") {
            self.out += if self.has(EXPLICIT_CAPTURE) { "(?:" } else { "(" };
            self.names.extend((!self.has(EXPLICIT_CAPTURE)).then_some(None));
        } else if let Some(kind) = ["=", "!", "<=", "<!", ">"].into_iter().find(|kind| self.eat(kind)) {
            self.backtracks = true;
            _ = write!(self.out, "(?{kind}");
        } else if let Some((_, close)) = [("<", ">"), ("'", "'")].into_iter().find(|(open, _)| self.eat(open)) {
            let name = self.take_while(is_word);
            if self.eat("-") {
                return Err(Fault::unsupported("balancing groups in a regular expression"));
            }
            let numeric = name.starts_with(|first: char| first.is_ascii_digit());
            if name.is_empty() || (numeric && !matches!(name.parse::<i32>(), Ok(1..))) || !self.eat(close) {
                return Err(invalid("a group's name is not a word"));
            }
            self.names.push(Some(name.to_owned()));
            self.out.push('(');
        } else if self.eat("(") {
            let name = self.take_while(is_word);
            let place = self.reference(name)?.filter(|_| self.eat(")"));
            let place = place.ok_or_else(|| Fault::unsupported("a condition in a pattern that is not a group"))?;
            _ = write!(self.out, "(?({place})");
        } else {
            self.inline_options()?;
        }
        Ok(())
    }

    fn inline_options(&mut self) -> Result<()> {
        let mut on = true;
        loop {
            let option = match self.next().map(|letter| letter.to_ascii_lowercase()) {
                Some('i') => IGNORE_CASE,
                Some('m') => MULTILINE,
                Some('n') => EXPLICIT_CAPTURE,
                Some('s') => SINGLELINE,
                Some('x') => IGNORE_WHITE_SPACE,
                Some(sign @ ('-' | '+')) => {
                    on = sign == '+';
                    continue;
                }
                Some(':') => {
                    self.out += "(?:";
                    return Ok(());
                }
                Some(')') => {
                    self.open.pop();
                    return Ok(());
                }
                _ => return Err(invalid("a `(?` begins no known construct")),
            };
            self.options = if on { self.options | option } else { self.options & !option };
        }
    }

    /// The engine's number for the group with this name or number. The first reading takes any.
    fn reference(&mut self, name: &str) -> Result<Option<usize>> {
        let Some(groups) = self.groups else { return Ok(Some(1)) };
        let group = groups.iter().find(|group| group.name == name || name.parse() == Ok(group.number));
        self.backtracks |= group.is_some();
        match group.map(|group| group.places.as_slice()) {
            Some([_, _, ..]) => Err(Fault::unsupported("a back-reference to a name that several groups have")),
            places => Ok(places.map(|places| places[0])),
        }
    }

    fn escape(&mut self) -> Result<()> {
        let start = self.rest;
        let name = match self.next() {
            Some(anchor @ ('b' | 'B' | 'A' | 'z' | 'G')) => {
                self.backtracks |= anchor == 'G';
                _ = write!(self.out, r"(?:\{anchor})");
                return Ok(());
            }
            Some('Z') => {
                self.dollar();
                return Ok(());
            }
            Some('k') => {
                let close = if self.eat("'") { "'" } else { ">" };
                let name = (close == "'" || self.eat("<")).then(|| self.take_while(is_word));
                name.filter(|_| self.eat(close)).ok_or_else(|| invalid(r"a \k has no <name>"))?
            }
            Some('1'..='9') => &start[..1 + self.take_while(|next| next.is_ascii_digit()).len()],
            _ => "",
        };
        match if name.is_empty() { None } else { self.reference(name)? } {
            Some(place) => _ = write!(self.out, r"(?{}:\k<{place}>)", if self.has(IGNORE_CASE) { "i" } else { "" }),
            // Two digits or more that number no group are octal.
            None if name.len() == 1 || start.starts_with('k') => return Err(invalid("a reference names no group")),
            None => {
                self.rest = start;
                let class = match self.named_class()? {
                    Some(class) => class,
                    None => self.escaped().map(|literal| self.cased(range(literal, literal)))?,
                };
                self.write_class(&class);
            }
        }
        Ok(())
    }

    /// `\d`, `\p{L}` and their kin, after the backslash.
    fn named_class(&mut self) -> Result<Option<ClassUnicode>> {
        let Some(letter) = self.rest.chars().next().filter(|&letter| "dDsSwWpP".contains(letter)) else {
            return Ok(None);
        };
        self.next();
        let class = match letter.to_ascii_lowercase() {
            'd' => unicode(r"\p{Nd}"),
            's' => unicode(r"\s"),
            'w' => unicode(r"[\p{L}\p{Mn}\p{Nd}\p{Pc}]"),
            _ => {
                let name = self.eat("{").then(|| self.take_while(|next| is_word(next) || next == '-'));
                property(name.filter(|_| self.eat("}")).unwrap_or_default(), self.has(IGNORE_CASE))?
            }
        };
        let class = class.ok_or_else(|| invalid(r"a \p{...} names no category"))?;
        Ok(Some(if letter.is_ascii_uppercase() { complement(class) } else { class }))
    }

    /// One character, after its backslash.
    fn escaped(&mut self) -> Result<char> {
        let octal = self.rest.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
        let (digits, radix) = match octal {
            1.. => (octal, 8),
            _ if self.eat("x") => (2, 16),
            _ if self.eat("u") => (4, 16),
            _ => (0, 0),
        };
        if digits > 0 {
            let code = self.rest.get(..digits).filter(|code| code.bytes().all(|digit| digit.is_ascii_hexdigit()));
            let code = code.and_then(|code| u16::from_str_radix(code, radix).ok());
            let code = code.ok_or_else(|| invalid("a code lacks digits"))?;
            self.rest = &self.rest[digits..];
            return Ok(widen(if radix == 8 { code & 0xff } else { code }));
        }
        Ok(match self.next().ok_or_else(|| invalid(r"it ends with \"))? {
            'a' => '\x07',
            'b' => '\x08',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'c' => match self.next().map(|letter| letter.to_ascii_uppercase()) {
                Some(letter @ '@'..='_') => char::from(letter as u8 - b'@'),
                _ => return Err(invalid(r"a \c names no control character")),
            },
            other if is_word(other) => return Err(invalid(&format!(r"\{other} is not an escape"))),
            other => other,
        })
    }

    /// A class, after its `[`.
    fn class(&mut self, depth: usize) -> Result<ClassUnicode> {
        let unclosed = || invalid("a `[` is not closed");
        let negated = self.eat("^");
        let [mut listed, mut named, mut without] = std::array::from_fn(|_| ClassUnicode::empty());
        let mut first = true;
        while first || !self.eat("]") {
            if !std::mem::take(&mut first) && self.eat("-[") {
                if depth == 100 {
                    return Err(Fault::unsupported("a regular expression this large or deep"));
                }
                without = self.class(depth + 1)?;
                self.eat("]").then_some(()).ok_or_else(|| invalid("a subtraction must end its class"))?;
                break;
            }
            let mut low = self.next().ok_or_else(unclosed)?;
            // An escaped hyphen never begins a range.
            let may_range = !(low == '\\' && self.rest.starts_with('-'));
            if low == '\\' {
                if let Some(class) = self.named_class()? {
                    named.union(&class);
                    continue;
                }
                low = self.escaped()?;
            }
            let mut high = low;
            if may_range && !self.rest.starts_with("-]") && !self.rest.starts_with("-[") && self.eat("-") {
                high = if self.eat("\\") { self.escaped()? } else { self.next().ok_or_else(unclosed)? };
            }
            listed.union(&units(low, high).ok_or_else(|| invalid("a range is in reverse order"))?);
        }
        let mut class = union(self.cased(listed), &named);
        if negated {
            class = complement(class);
        }
        class.difference(&without);
        Ok(class)
    }

    fn cased(&self, mut class: ClassUnicode) -> ClassUnicode {
        if self.has(IGNORE_CASE) {
            class.case_fold_simple();
        }
        class
    }

    fn write_class(&mut self, class: &ClassUnicode) {
        let code = |character: char| format!(r"\x{{{:x}}}", u32::from(character));
        match class.ranges() {
            _ if self.groups.is_none() => {}
            [] => self.out += r"[^\s\S]",
            [one] if one.start() == one.end() => self.out += &code(one.start()),
            ranges => {
                let ranges: String =
                    ranges.iter().map(|one| format!("{}-{}", code(one.start()), code(one.end()))).collect();
                _ = write!(self.out, "[{ranges}]");
            }
        }
    }
}
