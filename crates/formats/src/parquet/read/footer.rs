//! A file's footer. Its row groups stay encoded until one is needed.

use bytes::Bytes;
use towada_ir::Diagnostic;

use super::fetch::Fetcher;
use crate::parquet::bits::padded;
use crate::parquet::metadata::Group;
use crate::parquet::schema::{Element, Schema};
use crate::parquet::thrift::Input;
use crate::parquet::{Flaw, MAGIC, Result, ensure};

pub(super) struct Footer {
    pub schema: Schema,
    pub groups: Vec<GroupEntry>,
    pub properties: Vec<(String, String)>,
    pub writer: String,
    /// For each leaf, whether its bounds are in the order of its type. A file from before that rule has none of these.
    pub is_ordered: Vec<bool>,
}

pub(super) struct GroupEntry {
    /// The offset that decides which range of the file has the group. These ascend, and lie inside the file.
    pub start: u64,
    pub rows_before: u64,
    pub rows: u64,
    encoded: Bytes,
}

impl Footer {
    pub(super) fn read(fetcher: &mut Fetcher) -> Result<Self> {
        let (length, bytes) = (fetcher.file.listed.status.length, Self::fetch(fetcher)?);
        let (mut elements, mut groups, mut properties, mut writer, mut is_ordered) = Default::default();
        let (mut start, mut rows_before) = (0, 0u64);
        let mut group = |input: &mut Input| {
            let encoded = input.rest;
            let group = Group::read(input, &|leaf| leaf == 0)?;
            ensure(
                group.chunks.first().is_none_or(|chunk| chunk.values >= group.rows),
                "a row group has more rows than values",
            )?;
            start = group.chunks.first().map_or(0, |chunk| chunk.range().start).clamp(start, length - 1);
            let entry = GroupEntry { start, rows_before, rows: group.rows, encoded: bytes.slice_ref(encoded) };
            rows_before += group.rows;
            ensure(rows_before < 1 << 60, "it has too many rows").map(|()| entry)
        };
        let property = |input: &mut Input| {
            let mut pair = <(String, String)>::default();
            input.fields(|input, id| match id {
                1 => input.string().map(|key| pair.0 = key),
                2 => input.string().map(|value| pair.1 = value),
                _ => input.skip(),
            })?;
            Ok(pair)
        };
        Input::new(&bytes).fields(|input, id| match id {
            2 => input.list(Element::read).map(|all| elements = all),
            4 => input.list(&mut group).map(|all| groups = all),
            5 => input.list(property).map(|all| properties = all),
            6 => input.string().map(|name| writer = name),
            7 => input.list(|input| Ok(input.variant()? == 1)).map(|all| is_ordered = all),
            _ => input.skip(),
        })?;
        Ok(Self { schema: Schema::new(Vec::as_slice(&elements))?, groups, properties, writer, is_ordered })
    }

    fn fetch(fetcher: &mut Fetcher) -> Result<Bytes> {
        let length = fetcher.file.listed.status.length;
        let guess = length.min(if fetcher.is_remote() { 256 << 10 } else { 8 });
        let tail = fetcher.one(length - guess..length)?;
        if tail.ends_with(b"PARE") {
            return Err(Flaw::refused(Diagnostic::unsupported("encrypted Parquet")));
        }
        if length < 12 || !tail.ends_with(MAGIC) {
            let start = fetcher.one(0..length.min(4))?;
            let name = &fetcher.file.listed.name;
            return Err(Flaw::from(match MAGIC.starts_with(&start) {
                _ if length == 0 => Diagnostic::error(format!("{name} is empty: it is truncated, or is not Parquet"))
                    .help("to leave markers such as _SUCCESS out of a file set, end its path with `{*}.parquet`"),
                true => Diagnostic::error(format!("{name} is truncated: it ends before its Parquet footer"))
                    .help("copy or write it again"),
                false => Diagnostic::error(format!("{name} is not a Parquet file"))
                    .help("`towada preview` shows what a file holds"),
            }));
        }
        let size = u64::from(u32::from_le_bytes(padded(&tail[tail.len() - 8..])));
        ensure(size + 12 <= length, "its footer is longer than the file")?;
        match (guess - 8).checked_sub(size) {
            Some(start) => Ok(tail.slice(start as usize..tail.len() - 8)),
            None => fetcher.one(length - 8 - size..length - 8),
        }
    }

    /// The group, with the chunks of the leaves that `wanted` picks.
    pub(super) fn group(&self, index: usize, wanted: &dyn Fn(usize) -> bool) -> Result<Group> {
        let group = Group::read(&mut Input::new(&self.groups[index].encoded), wanted)?;
        ensure(group.chunks.len() == self.schema.leaves.len(), "a row group does not match the schema")?;
        Ok(group)
    }

    /// Whether a leaf's bounds mean what its type's order says.
    pub(super) fn trusts_order(&self, leaf: usize) -> bool {
        // Before Arrow 4.0, its C++ writer compared decimals of bytes wrongly (PARQUET-1655).
        let is_decimal = self.schema.leaves[leaf].data_type.is_numeric();
        self.is_ordered.get(leaf) == Some(&true) && !(is_decimal && self.writer.starts_with("parquet-cpp version"))
    }
}
