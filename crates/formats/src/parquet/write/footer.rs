//! The notes that row groups leave, and the page indexes and footer that are made of them.

use towada_ir::Bounds;

use super::chunk::WrittenChunk;
use super::{ParquetEncoder, Written};
use crate::Note;
use crate::parquet::metadata::{Group, PageLocation, read_offset_index, write_offset_index};
use crate::parquet::read::Gauge;
use crate::parquet::schema::{Element, Leaf, Schema, Shape};
use crate::parquet::thrift::{self, Input, write_binary, write_struct};
use crate::parquet::{MAGIC, Result, table};

/// A row group, with offsets from its own start. The lists have an entry for each leaf.
#[derive(Default)]
pub(super) struct GroupNote {
    group: Group,
    bytes: u64,
    pages: Vec<Vec<PageLocation>>,
    column_indexes: Vec<Vec<u8>>,
    /// The bytes of an extra column that is all zeros. They reach the file only if another group needs the column.
    withheld: Vec<Vec<u8>>,
}

impl GroupNote {
    pub(super) fn new(rows: u64) -> Self {
        Self { group: Group { rows, chunks: Vec::new() }, ..Self::default() }
    }

    pub(super) fn add(&mut self, written: WrittenChunk, offset: u64, withheld: Option<Vec<u8>>) {
        self.group.chunks.push(written.chunk);
        self.pages.push(written.pages);
        self.column_indexes.push(written.column_index);
        self.shift(self.pages.len() - 1, if withheld.is_some() { 0 } else { offset });
        self.withheld.push(withheld.unwrap_or_default());
    }

    fn shift(&mut self, leaf: usize, distance: u64) {
        let chunk = &mut self.group.chunks[leaf];
        let others =
            chunk.dictionary_offset.iter_mut().chain(chunk.bloom_filter.iter_mut().map(|filter| &mut filter.0));
        let pages = self.pages[leaf].iter_mut().map(|page| &mut page.offset);
        others.chain(pages).chain([&mut chunk.data_offset]).for_each(|offset| *offset += distance);
    }

    pub(super) fn encode(&self, leaves: &[Leaf], bytes: u64) -> Note {
        let mut note = Vec::new();
        write_struct(&mut note, |out| {
            out.nested(1, |out| self.group.write(leaves, out));
            out.i64(2, bytes);
            out.list(3, thrift::BINARY, &self.pages, |pages, out| {
                let mut index = Vec::new();
                write_offset_index(pages, &mut index);
                write_binary(&index, out);
            });
            out.list(4, thrift::BINARY, &self.column_indexes, |bytes, out| write_binary(bytes, out));
            out.list(5, thrift::BINARY, &self.withheld, |bytes, out| write_binary(bytes, out));
        });
        note
    }

    fn decode(encoded: &Note) -> Result<Self> {
        let (mut note, bytes) = (Self::default(), |input: &mut Input| input.binary().map(<[u8]>::to_vec));
        Input::new(encoded).fields(|input, id| match id {
            1 => Group::read(input, &|_| true).map(|group| note.group = group),
            2 => input.size().map(|bytes| note.bytes = bytes),
            3 => input.list(|input| read_offset_index(input.binary()?)).map(|all| note.pages = all),
            4 => input.list(bytes).map(|all| note.column_indexes = all),
            _ => input.list(bytes).map(|all| note.withheld = all),
        })?;
        Ok(note)
    }
}

impl ParquetEncoder {
    pub(super) fn write_footer(&self, notes: &[Note], out: &mut Vec<u8>) -> Result<Vec<Bounds>> {
        let mut notes = notes.iter().map(GroupNote::decode).collect::<Result<Vec<_>>>()?;
        // Each extra column is one leaf, and they come last.
        let (all_leaves, extras) = (self.schema.leaves.len(), self.fields.len() - self.columns.len());
        let is_needed =
            |leaf: &usize| *leaf < all_leaves - extras || notes.iter().any(|note| note.withheld[*leaf].is_empty());
        let kept: Vec<usize> = (0..all_leaves).filter(is_needed).collect();
        let kept_extras =
            kept[all_leaves - extras..].iter().map(|leaf| &self.fields[self.fields.len() - (all_leaves - leaf)]);
        let fields: Vec<_> = self.fields[..self.columns.len()].iter().chain(kept_extras).cloned().collect();
        let elements = Element::list(&fields);
        let schema = Schema::new(&elements)?;

        let groups_end = MAGIC.len() as u64 + notes.iter().map(|note| note.bytes).sum::<u64>();
        let (start, mut group_start) = (out.len(), MAGIC.len() as u64);
        let position = |out: &Vec<u8>| groups_end + (out.len() - start) as u64;
        for note in &mut notes {
            for &leaf in &kept {
                note.shift(leaf, if note.withheld[leaf].is_empty() { group_start } else { position(out) });
                out.extend_from_slice(&note.withheld[leaf]);
            }
            group_start += note.bytes;
        }
        for note in &mut notes {
            for &leaf in kept.iter().filter(|&&leaf| !note.column_indexes[leaf].is_empty()) {
                note.group.chunks[leaf].column_index = Some((position(out), note.column_indexes[leaf].len() as u64));
                out.extend_from_slice(&note.column_indexes[leaf]);
            }
        }
        let mut groups = Vec::new();
        for GroupNote { mut group, pages, .. } in notes {
            let chunk = |&leaf: &usize| {
                let (mut chunk, at) = (std::mem::take(&mut group.chunks[leaf]), position(out));
                write_offset_index(&pages[leaf], out);
                chunk.offset_index = Some((at, position(out) - at));
                chunk
            };
            groups.push(Group { chunks: kept.iter().map(chunk).collect(), rows: group.rows });
        }

        let metadata_start = out.len();
        write_struct(out, |out| {
            out.i32(1, 2);
            let elements: Vec<_> = elements.iter().enumerate().collect();
            out.list(2, thrift::STRUCT, &elements, |(index, element), out| {
                write_struct(out, |out| element.write(*index == 0, out))
            });
            out.i64(3, groups.iter().map(|group| group.rows).sum());
            out.list(4, thrift::STRUCT, &groups, |group, out| {
                write_struct(out, |out| group.write(&schema.leaves, out))
            });
            if self.is_table {
                out.list(5, thrift::STRUCT, &[table::VERSION], |version, out| {
                    write_struct(out, |out| {
                        out.binary(1, table::VERSION_KEY.as_bytes());
                        out.binary(2, version.to_string().as_bytes());
                    });
                });
            }
            out.binary(6, concat!("towada version ", env!("CARGO_PKG_VERSION")).as_bytes());
            // Each column's bounds are in the order of its type.
            out.list(7, thrift::STRUCT, &kept, |_, out| write_struct(out, |out| out.nested(1, |_| {})));
        });
        let length = u32::try_from(out.len() - metadata_start).map_err(|_| {
            crate::parquet::Flaw::refused(
                towada_ir::Diagnostic::error("the footer would be over 4 GiB").help("make row groups larger"),
            )
        })?;
        out.extend_from_slice(&length.to_le_bytes());
        out.extend_from_slice(MAGIC);

        let kept_names: std::collections::HashSet<&str> = fields.iter().map(|field| field.name().as_str()).collect();
        let bounds = |(Written { column, extras, .. }, node): (&Written, &crate::parquet::schema::Node)| {
            let Shape::Leaf(index) = node.shape else { return Bounds::UNKNOWN };
            let losses = extras.iter().filter(|extra| kept_names.contains(extra.name.as_str())).map(|extra| extra.loss);
            let (leaf, kind) = (schema.leaves[index].clone(), column.ty.kind.clone());
            Gauge { index, leaf, kind, is_ordered: true, losses: Some(losses.collect()) }.file_bounds(&groups)
        };
        Ok(self.columns.iter().zip(&schema.columns).filter(|_| self.is_table).map(bounds).collect())
    }
}
