//! The columns that a `FROM` clause brings into scope, and the names that qualify them.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use towada_ir::{Column, Diagnostic, Expr, Result, Span, closest};

use crate::script::suggesting;
use crate::syntax::ast::{Name, Path};

#[derive(Default)]
pub(crate) struct Scope {
    /// Those of the source's node, in its order.
    columns: Vec<Column>,
    /// Each name's places, in ascending order.
    places: HashMap<Arc<str>, Vec<usize>>,
    /// Each qualifier's columns. A rowset that is joined to itself has several ranges.
    rowsets: HashMap<Arc<str>, Vec<Range<usize>>>,
    /// The first columns of the ranges that a name reaches only behind an alias, and so only if nothing else has it.
    behind_alias: HashSet<(Arc<str>, usize)>,
    /// How messages name the source, if it is one rowset.
    title: Option<Arc<str>>,
    unknown: bool,
}

impl Scope {
    pub(crate) fn new(columns: &[Column], names: Vec<Name>) -> Self {
        let mut scope = Self { title: names.last().map(|name| name.text.clone()), ..Self::default() };
        scope.add_columns(columns.to_vec());
        scope.rowsets.extend(names.into_iter().map(|name| (name.text, std::iter::once(0..columns.len()).collect())));
        scope
    }

    pub(super) fn with_alias(mut self, alias: Option<&Name>) -> Self {
        if let Some(alias) = alias {
            self.behind_alias
                .extend(self.rowsets.keys().filter(|name| **name != alias.text).map(|name| (name.clone(), 0)));
        }
        self
    }

    /// The scope of a source that failed, in which any name may be a column.
    pub(super) fn unknown() -> Self {
        Self { unknown: true, ..Self::default() }
    }

    pub(crate) fn is_unknown(&self) -> bool {
        self.unknown
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub(crate) fn column(&self, index: usize, span: Span) -> Expr {
        Expr::column(index, self.columns[index].ty.clone(), span)
    }

    pub(crate) fn has_rowset(&self, name: &str) -> bool {
        self.rowsets.contains_key(name)
    }

    fn add_columns(&mut self, columns: Vec<Column>) {
        for column in columns {
            self.places.entry(column.name.clone()).or_default().push(self.columns.len());
            self.columns.push(column);
        }
    }

    /// Puts another scope's columns after this one's.
    pub(super) fn append(&mut self, other: Scope) {
        let offset = self.columns.len();
        self.title = None;
        self.add_columns(other.columns);
        self.behind_alias.extend(other.behind_alias.into_iter().map(|(name, start)| (name, start + offset)));
        for (name, ranges) in other.rowsets {
            self.rowsets
                .entry(name)
                .or_default()
                .extend(ranges.into_iter().map(|range| range.start + offset..range.end + offset));
        }
    }

    /// Keeps one side of a semijoin.
    pub(super) fn keep(self, kept: Range<usize>) -> Self {
        let mut scope = Self::new(&self.columns[kept.clone()], Vec::new());
        let behind_alias = self.behind_alias.into_iter().filter(|(_, start)| kept.contains(start));
        scope.behind_alias.extend(behind_alias.map(|(name, start)| (name, start - kept.start)));
        for (name, ranges) in self.rowsets {
            let inside = ranges.into_iter().filter(|range| kept.contains(&range.start));
            let ranges: Vec<_> = inside.map(|range| range.start - kept.start..range.end - kept.start).collect();
            scope.rowsets.extend((!ranges.is_empty()).then_some((name, ranges)));
        }
        scope
    }

    /// Takes the types of the node that an outer join has padded.
    pub(super) fn retype(&mut self, columns: &[Column]) {
        self.columns.iter_mut().zip(columns).for_each(|(own, column)| own.ty.nullable = column.ty.nullable);
    }

    /// The columns of one rowset.
    pub(super) fn range(&self, rowset: &Name) -> Result<Range<usize>> {
        let error = match self.rowsets.get(&rowset.text).map(Vec::as_slice) {
            Some([range]) => return Ok(range.clone()),
            Some(ranges) => {
                let mut own =
                    ranges.iter().filter(|range| !self.behind_alias.contains(&(rowset.text.clone(), range.start)));
                if let (Some(range), None) = (own.next(), own.next()) {
                    return Ok(range.clone());
                }
                Diagnostic::error(format!("FROM has more than one `{rowset}`")).help("give each its own name with `AS`")
            }
            None => {
                let near = closest(&rowset.text, self.rowsets.keys().map(|name| &**name));
                suggesting(Diagnostic::error(format!("FROM has no `{rowset}`")), near)
            }
        };
        Err(error.at(rowset.span))
    }

    pub(crate) fn find(&self, rowset: Option<&Name>, name: &Name) -> Result<Option<usize>> {
        let range = rowset.map_or(Ok(0..self.columns.len()), |rowset| self.range(rowset))?;
        let places = self.places.get(&name.text).map_or(&[][..], Vec::as_slice);
        let mut within = places[places.partition_point(|&place| place < range.start)..]
            .iter()
            .take_while(|&&place| place < range.end);
        match (within.next(), within.next()) {
            (Some(_), Some(_)) => Err(Diagnostic::error(format!("more than one rowset has a column `{name}`"))
                .at(name.span)
                .help(format!("put its rowset or alias before it, as in `a.{name}`"))),
            (place, _) => Ok(place.copied()),
        }
    }

    /// The column that `name` or `rowset.name` stands for.
    pub(super) fn require(&self, path: &Path) -> Result<usize> {
        let rowset = path.parts.iter().rev().nth(1);
        self.find(rowset, path.last())?.ok_or_else(|| self.unknown_column(rowset, path.last()))
    }

    pub(crate) fn unknown_column(&self, rowset: Option<&Name>, name: &Name) -> Diagnostic {
        let range = rowset.and_then(|rowset| self.range(rowset).ok()).unwrap_or(0..self.columns.len());
        let message = match rowset.map(|rowset| &rowset.text).or(self.title.as_ref()) {
            Some(title) => format!("rowset {title} has no column `{name}`"),
            None => format!("there is no column `{name}`"),
        };
        let aliases = self.rowsets.keys().filter(|alias| rowset.is_none() && **alias != name.text);
        let near = closest(
            &name.text,
            self.columns[range].iter().map(|column| &column.name).chain(aliases).map(|name| &**name),
        );
        let help = near.map(|near| match near.to_lowercase() == name.text.to_lowercase() {
            true => format!("names are case-sensitive; did you mean `{near}`?"),
            false => format!("did you mean `{near}`?"),
        });
        Diagnostic { help, ..Diagnostic::error(message).at(name.span) }
    }
}
