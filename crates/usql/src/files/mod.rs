//! `EXTRACT` and `OUTPUT`: paths, file sets, and the built-in extractors and outputters.

mod columnar;
mod format;
mod path;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
pub(crate) use path::decode_path;
use towada_ir::{
    Column, Diagnostic, InputFormat, Kind, NodeId, OutputFormat, PathPart, PathPattern, Result, Scan, ScanColumn, Span,
    Type, VirtualColumn, VirtualSource, excerpt,
};

use crate::query::{Scope, check_names};
use crate::script::Compiler;
use crate::syntax::ast::{self, ExprKind, Extract, ExtractColumn, Suffix, SuffixKind};

/// A column of an `EXTRACT`, with its source if that is not the file's text.
type Declared = (Column, Option<VirtualSource>, Span);

impl Compiler<'_> {
    /// Once its columns are known, an `EXTRACT` gives a rowset whatever else is wrong, so that its uses are checked.
    pub(crate) fn extract(&mut self, extract: &Extract, span: Span) -> Result<NodeId> {
        let format = self.report.note(self.extractor(&extract.using), extract.using.span);
        let declared =
            self.report.all(extract.columns.iter().map(|column| self.extract_column(column)), span)?.concat();
        check_names(declared.iter().map(|(column, _, span)| (&column.name, *span)))?;
        let columns: Vec<Column> = declared.iter().map(|declared| declared.0.clone()).collect();
        let paths = self.report.all(extract.paths.iter().map(|path| self.input_path(path, &columns)), span);
        let scan = paths.and_then(|paths| scan(&declared, paths, format?));
        Ok(match self.report.note(scan, span) {
            Ok(scan) => self.job.scan(scan, span),
            Err(_) => self.job.values(columns, Vec::new(), span),
        })
    }

    fn extract_column(&self, column: &ExtractColumn) -> Result<Vec<Declared>> {
        Ok(match column {
            ExtractColumn::Typed(typed) => vec![(self.column(&typed.name, &typed.ty)?, None, typed.name.span)],
            ExtractColumn::AllOf(ty) => {
                self.named_table_type(ty)?.into_iter().map(|column| (column, None, ty.span)).collect()
            }
            ExtractColumn::Computed(name, value) => {
                let (source, kind) = match built_in_call(value) {
                    Some(("FILE", "URI", [])) => (VirtualSource::Uri, Kind::String),
                    Some(("FILE", "LENGTH", [])) => (VirtualSource::Length, Kind::I64),
                    Some(("FILE", "CREATED", [])) => (VirtualSource::Created, Kind::DateTime),
                    Some(("FILE", "MODIFIED", [])) => (VirtualSource::Modified, Kind::DateTime),
                    _ => {
                        let error = Diagnostic::error("EXTRACT cannot compute this").at(value.span);
                        return Err(error.help("it computes FILE.URI(), FILE.LENGTH(), FILE.CREATED() and FILE.MODIFIED(); use SELECT for the rest"));
                    }
                };
                vec![(Column::new(name.text.clone(), Type::optional(kind)), Some(source), name.span)]
            }
        })
    }

    fn input_path(&self, path: &ast::Expr, columns: &[Column]) -> Result<PathPattern> {
        let pattern = self.pattern(&self.text(path)?, columns, path.span)?;
        if let Some(plain) = pattern.plain() {
            self.require_file(&plain, path.span).unwrap_or_else(|error| self.report.add(error));
        }
        Ok(pattern)
    }

    fn pattern(&self, text: &str, columns: &[Column], span: Span) -> Result<PathPattern> {
        path::removed_spellings(text).for_each(|warning| self.report.add(warning.at(span)));
        path::pattern(text, columns, span)
    }

    pub(crate) fn require_file(&self, path: &str, span: Span) -> Result<()> {
        if self.host.file(path).map_err(|error| error.at(span))?.is_some() {
            return Ok(());
        }
        let error = Diagnostic::needs("an input file", format!("there is no file {}", excerpt(path))).at(span);
        Err(error.help(if path.contains('*') {
            "`*` alone is not a wildcard; write `{*}`"
        } else {
            "paths are case-sensitive and lie under the root, which --root sets; to read a folder, end the path with `/{*}`"
        }))
    }

    pub(crate) fn output(&mut self, output: &ast::Output, span: Span) -> Result<()> {
        let source = self.query(&output.source);
        let source = self.report.note(source, span);
        if let Some(time) = &output.expiration {
            self.report.add(Diagnostic::unsupported("file expiration").at(time.span));
        }
        let target = self.text(&output.path).and_then(|text| {
            let input = source?;
            Ok((input, self.pattern(&text, &self.job[input].columns, output.path.span)?, text))
        });
        let target = self.report.note(target, span);
        let written: Option<(Vec<usize>, Vec<Column>)> = target.as_ref().ok().map(|(input, path, _)| {
            let in_path: HashSet<usize> = captures(path).collect();
            self.job[*input].columns.iter().cloned().enumerate().filter(|(index, _)| !in_path.contains(index)).unzip()
        });
        let format = self.outputter(&output.using, written.as_ref().map(|written| &written.1[..]));
        let format = self.report.note(format, output.using.span);
        let ((mut input, path, text), (positions, columns)) = (target?, written.unwrap_or_default());
        let columns: Vec<(usize, Arc<str>)> =
            positions.into_iter().zip(columns.into_iter().map(|column| column.name)).collect();
        let scope = Scope::new(&self.job[input].columns, crate::query::rowset_names(&output.source, None));
        let mut order = Vec::new();
        if let Some(clause) = &output.order {
            (input, order) = self.ordered(input, &scope, clause)?;
        }
        let format = format?;
        if columns.is_empty() {
            return Err(Diagnostic::error("every column is in the path, so the files would hold none").at(path.span));
        }
        if let OutputFormat::Text(_) = format {
            scope.columns().iter().try_for_each(|column| check_flat(column, output.using.span))?;
        }
        if !self.written.insert(path::identity(&path, scope.columns())) {
            return Err(Diagnostic::error(format!("the script already writes {}", excerpt(&text))).at(path.span));
        }
        self.job.outputs.push(towada_ir::Output {
            input,
            columns,
            order,
            destination: towada_ir::Destination::Files(path),
            format,
            span,
        });
        Ok(())
    }
}

fn captures(path: &PathPattern) -> impl Iterator<Item = usize> {
    path.parts.iter().filter_map(|part| if let PathPart::Column(index, _) = part { Some(*index) } else { None })
}

/// The paths' captures index the declared columns, and are renumbered here to index the virtual ones.
fn scan(declared: &[Declared], mut paths: Vec<PathPattern>, format: InputFormat) -> Result<Scan> {
    let captured: HashSet<usize> = paths.iter().flat_map(captures).collect();
    if let Some(path) = paths.iter().find(|path| captures(path).collect::<HashSet<_>>() != captured) {
        return Err(Diagnostic::error("every path of an EXTRACT must capture the same columns").at(path.span));
    }
    let (mut fields, mut virtuals, mut columns) = (Vec::new(), Vec::new(), Vec::new());
    let mut renumbered = HashMap::default();
    for (index, (column, source, span)) in declared.iter().enumerate() {
        if source.is_some() && captured.contains(&index) {
            return Err(
                Diagnostic::error(format!("`{}` is computed, so a path cannot capture it", column.name)).at(*span)
            );
        }
        if let Some(source) = source.or(captured.contains(&index).then_some(VirtualSource::Path)) {
            renumbered.insert(index, virtuals.len());
            columns.push(ScanColumn::Virtual(virtuals.len()));
            virtuals.push(VirtualColumn { column: column.clone(), source });
        } else {
            if let InputFormat::Text(_) = format {
                check_flat(column, *span)?;
            }
            columns.push(ScanColumn::Field(fields.len()));
            fields.push(column.clone());
        }
    }
    if fields.is_empty() {
        return Err(Diagnostic::error("an EXTRACT needs at least one column that is read from its files"));
    }
    for part in paths.iter_mut().flat_map(|path| &mut path.parts) {
        if let PathPart::Column(index, _) = part {
            *index = renumbered[index];
        }
    }
    Ok(Scan {
        source: towada_ir::ScanSource::Paths(paths),
        format,
        fields,
        virtuals,
        columns,
        file_filter: None,
        predicate: None,
    })
}

fn check_flat(column: &Column, span: Span) -> Result<()> {
    if !column.ty.kind.is_nested() {
        return Ok(());
    }
    let error = Diagnostic::error(format!(
        "delimited text cannot hold the column `{}`, which is a `{}`",
        column.name, column.ty
    ));
    Err(error
        .at(span)
        .help("use the Parquet or Json extractor or outputter, or a string with `string.Join` and `Split`"))
}

/// The class, method and arguments of `[namespace.]Class.Method(arguments)`.
fn built_in_call(expr: &ast::Expr) -> Option<(&str, &str, &[ast::Argument])> {
    let ExprKind::Postfix(head, suffixes) = &expr.without_parentheses().kind else { return None };
    let (Suffix { kind: SuffixKind::Call(arguments), .. }, members) = suffixes.split_last()? else { return None };
    let mut names = head.dotted()?;
    for member in members {
        let SuffixKind::Member(name, _) = &member.kind else { return None };
        names.push(name);
    }
    match names[..] {
        [class, method] => Some((&class.text, &method.text, arguments)),
        [root, .., class, method] if &*root.text == "Microsoft" => Some((&class.text, &method.text, arguments)),
        _ => None,
    }
}
