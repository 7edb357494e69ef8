//! Thrift's compact protocol, in which Parquet keeps its metadata. Reading borrows, and allocates nothing.

use super::{Flaw, Result, ensure};

const TRUE: u8 = 1;
const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
pub(super) const I32: u8 = 5;
pub(super) const I64: u8 = 6;
const DOUBLE: u8 = 7;
pub(super) const BINARY: u8 = 8;
const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
pub(super) const STRUCT: u8 = 12;
const UUID: u8 = 13;
/// In a list a boolean takes a byte, whereas a field's header holds its value.
pub(super) const BOOL_ITEM: u8 = TRUE;
const PENDING_BOOL: u8 = 16;

const WRONG_TYPE: Flaw = Flaw::Corrupt("metadata has a value of the wrong type");

pub(super) struct Input<'a> {
    pub rest: &'a [u8],
    /// The type of the next value.
    wire: u8,
    depth: u32,
}

#[inline]
pub(super) fn read_varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let Some(&byte) = bytes.split_off_first() else { return Err(Flaw::EndsEarly) };
        value |= u64::from(byte & 127) << shift;
        if byte < 128 {
            return Ok(value);
        }
    }
    Err(Flaw::Corrupt("a number is too long"))
}

pub(super) fn read_zigzag(bytes: &mut &[u8]) -> Result<i64> {
    read_varint(bytes).map(|value| (value >> 1) as i64 ^ -(value as i64 & 1))
}

pub(super) fn write_varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 128 {
        out.push(value as u8 | 128);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(super) fn write_zigzag(value: i64, out: &mut Vec<u8>) {
    write_varint(((value << 1) ^ (value >> 63)) as u64, out);
}

impl<'a> Input<'a> {
    /// The bytes start with a struct.
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, wire: STRUCT, depth: 0 }
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or(Flaw::EndsEarly)
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.depth += 1;
        ensure(self.depth < 32, "metadata is nested too deeply")?;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Reads a struct. `field` must read or skip each value, whose id it is given.
    pub(super) fn fields(&mut self, mut field: impl FnMut(&mut Self, i64) -> Result<()>) -> Result<()> {
        if self.wire != STRUCT {
            return Err(WRONG_TYPE);
        }
        let mut id = 0i64;
        self.nested(|input| {
            while let header @ 1.. = input.take(1)?[0] {
                id = if header < 16 { read_zigzag(&mut input.rest)? } else { id.wrapping_add((header >> 4).into()) };
                input.wire = header & 15;
                field(input, id)?;
            }
            Ok(())
        })
    }

    pub(super) fn items(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if !matches!(self.wire, LIST | SET) {
            return Err(WRONG_TYPE);
        }
        let header = self.take(1)?[0];
        let count = if header >> 4 == 15 { read_varint(&mut self.rest)? } else { (header >> 4).into() };
        self.nested(|input| (0..count).try_for_each(|_| item(input.expect_item(header & 15))))
    }

    fn expect_item(&mut self, wire: u8) -> &mut Self {
        self.wire = if matches!(wire, TRUE | FALSE) { PENDING_BOOL } else { wire };
        self
    }

    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        self.items(|input| item(input).map(|item| items.push(item)))?;
        Ok(items)
    }

    pub(super) fn int(&mut self) -> Result<i64> {
        match self.wire {
            BYTE => Ok((self.take(1)?[0] as i8).into()),
            I16 | I32 | I64 => read_zigzag(&mut self.rest),
            _ => Err(WRONG_TYPE),
        }
    }

    /// A count, a size or an offset. It is small enough that a few can be added.
    pub(super) fn size(&mut self) -> Result<u64> {
        u64::try_from(self.int()?).ok().filter(|&size| size < 1 << 60).ok_or(Flaw::Corrupt("a size is out of range"))
    }

    pub(super) fn bool(&mut self) -> Result<bool> {
        match self.wire {
            TRUE | FALSE => Ok(self.wire == TRUE),
            PENDING_BOOL => Ok(self.take(1)?[0] == TRUE),
            _ => Err(WRONG_TYPE),
        }
    }

    pub(super) fn binary(&mut self) -> Result<&'a [u8]> {
        if self.wire != BINARY {
            return Err(WRONG_TYPE);
        }
        let length = read_varint(&mut self.rest)?;
        self.take(length as usize)
    }

    pub(super) fn string(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.binary()?).into_owned())
    }

    /// The id of the field that a union has. Its value is skipped.
    pub(super) fn variant(&mut self) -> Result<i64> {
        let mut variant = 0;
        self.fields(|input, id| input.skip().map(|()| variant = id))?;
        Ok(variant)
    }

    pub(super) fn skip(&mut self) -> Result<()> {
        match self.wire {
            TRUE | FALSE | PENDING_BOOL => self.bool().map(drop),
            DOUBLE => self.take(8).map(drop),
            UUID => self.take(16).map(drop),
            BINARY => self.binary().map(drop),
            LIST | SET => self.items(Self::skip),
            STRUCT => self.fields(|input, _| input.skip()),
            MAP => {
                let count = read_varint(&mut self.rest)?;
                let wires = if count > 0 { self.take(1)?[0] } else { 0 };
                let entry = |input: &mut Self| {
                    [wires >> 4, wires & 15].iter().try_for_each(|&wire| input.expect_item(wire).skip())
                };
                self.nested(|input| (0..count).try_for_each(|_| entry(input)))
            }
            _ => self.int().map(drop),
        }
    }
}

/// Writes the fields of a struct, whose ids must ascend.
pub(super) struct Output<'a> {
    out: &'a mut Vec<u8>,
    last_id: u8,
}

pub(super) fn write_struct(out: &mut Vec<u8>, fields: impl FnOnce(&mut Output)) {
    fields(&mut Output { out, last_id: 0 });
    out.push(0);
}

pub(super) fn write_binary(bytes: &[u8], out: &mut Vec<u8>) {
    write_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

impl Output<'_> {
    fn header(&mut self, id: u8, wire: u8) -> &mut Vec<u8> {
        match id - std::mem::replace(&mut self.last_id, id) {
            step @ 1..16 => self.out.push(step << 4 | wire),
            _ => self.out.extend([wire, 2 * id]),
        }
        self.out
    }

    pub(super) fn bool(&mut self, id: u8, value: bool) {
        self.header(id, if value { TRUE } else { FALSE });
    }

    pub(super) fn byte(&mut self, id: u8, value: u8) {
        self.header(id, BYTE).push(value);
    }

    pub(super) fn i32(&mut self, id: u8, value: i32) {
        write_zigzag(value.into(), self.header(id, I32));
    }

    pub(super) fn i64(&mut self, id: u8, value: u64) {
        write_zigzag(value as i64, self.header(id, I64));
    }

    pub(super) fn binary(&mut self, id: u8, bytes: &[u8]) {
        write_binary(bytes, self.header(id, BINARY));
    }

    pub(super) fn nested(&mut self, id: u8, fields: impl FnOnce(&mut Output)) {
        write_struct(self.header(id, STRUCT), fields);
    }

    /// A union whose variant has no fields.
    pub(super) fn variant(&mut self, id: u8, variant: u8) {
        self.nested(id, |union| union.nested(variant, |_| {}));
    }

    pub(super) fn list<T>(&mut self, id: u8, wire: u8, items: &[T], write: impl Fn(&T, &mut Vec<u8>)) {
        let out = self.header(id, LIST);
        out.push((items.len().min(15) as u8) << 4 | wire);
        if items.len() >= 15 {
            write_varint(items.len() as u64, out);
        }
        items.iter().for_each(|item| write(item, out));
    }
}
