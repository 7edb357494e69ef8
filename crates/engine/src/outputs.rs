//! The driver's side of output files: it joins the tasks' parts in order, and commits them all at the end.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::path::PathBuf;

use towada_ir::{Diagnostic, Job, Settings, Value, limits};
use towada_lake::{Lake, StagedFile, Staging};

use crate::failure::Result;
use crate::pipeline::Written;
use crate::sink::{SinkPlan, append};

pub(crate) struct Outputs<'a> {
    lake: &'a Lake,
    staging: Staging<'a>,
    pub plans: Vec<SinkPlan>,
    headers: Vec<Vec<u8>>,
    files: BTreeMap<PathBuf, OutputFile>,
    /// The target of each output's paths.
    targets: Vec<BTreeMap<String, PathBuf>>,
}

struct OutputFile {
    output: usize,
    name: String,
    staged: Option<PathBuf>,
}

impl<'a> Outputs<'a> {
    /// Checks every path that does not depend on data, so that a job fails before it does any work.
    pub(crate) fn new(job: &Job, lake: &'a Lake, settings: &Settings) -> Result<Self> {
        let (plans, headers, files, targets) = Default::default();
        let mut outputs = Self { lake, staging: lake.stage()?, plans, headers, files, targets };
        for (index, output) in job.outputs.iter().enumerate() {
            outputs.add(job, index, settings).map_err(|failure| failure.at(output.span))?;
        }
        Ok(outputs)
    }

    fn add(&mut self, job: &Job, index: usize, settings: &Settings) -> Result<()> {
        let output = job.outputs[index].clone();
        let towada_ir::Destination::Files(path) = output.destination.clone() else {
            return Err(Diagnostic::unsupported("tables").into());
        };
        let folder = self.staging.folder_for(&self.lake.output_folder(&path)?)?;
        let plan = SinkPlan { index, input: job[output.input].columns.clone(), output, path, folder };
        self.headers.push(plan.encoder(settings)?.1);
        let is_one_file = plan.path_columns().next().is_none();
        let path = is_one_file.then(|| towada_lake::spell_path(&plan.path, &[], &|_| Value::Null)).transpose()?;
        self.plans.push(plan);
        self.targets.push(BTreeMap::new());
        path.map_or(Ok(()), |path| self.claim(index, &path).map(drop))
    }

    fn claim(&mut self, output: usize, path: &str) -> Result<&mut OutputFile> {
        if !self.targets[output].contains_key(path) {
            if self.files.len() >= limits::FILES_WRITTEN.max {
                return Err(limits::FILES_WRITTEN.exceeded("this job writes too many files").into());
            }
            self.targets[output].insert(path.to_owned(), self.lake.output_file(&self.plans[output].path, path)?);
        }
        let new = || OutputFile { output, name: path.to_owned(), staged: None };
        let file = self.files.entry(self.targets[output][path].clone()).or_insert_with(new);
        if file.output != output {
            return Err(Diagnostic::error(format!("two outputs write {path}"))
                .help("unite the rowsets, or give each a path of its own")
                .into());
        }
        Ok(file)
    }

    /// Adds a part to the end of its file.
    pub(crate) fn accept(&mut self, written: Written, tail: &[u8]) -> Result<()> {
        let span = self.plans[written.output].path.span;
        self.join_part(written, tail).map_err(|failure| failure.at(span))
    }

    fn join_part(&mut self, Written { output, path, mut file, .. }: Written, tail: &[u8]) -> Result<()> {
        let fresh = self.plans[output].new_file();
        let staged = &mut self.claim(output, &path)?.staged;
        let needs_header = staged.is_none() && file.is_none();
        let staged = staged.get_or_insert_with(|| file.take().unwrap_or(fresh)).clone();
        let header = &self.headers[output];
        append(&staged, &path, |staged| {
            staged.write_all(if needs_header { header } else { &[] })?;
            if let Some(path) = file {
                let mut part = File::open(&path)?;
                part.seek(SeekFrom::Start(header.len() as u64))?;
                std::io::copy(&mut part, staged)?;
                std::fs::remove_file(path)?;
            }
            staged.write_all(tail)
        })
    }

    pub(crate) fn commit(self) -> Result<()> {
        let mut files = Vec::with_capacity(self.files.len());
        for (target, OutputFile { output, name, staged }) in self.files {
            let staged = match staged {
                Some(staged) => staged,
                None => {
                    let empty = self.plans[output].new_file();
                    append(&empty, &name, |file| file.write_all(&self.headers[output]))?;
                    empty
                }
            };
            files.push(StagedFile { staged, target, name });
        }
        Ok(self.staging.commit(&files)?)
    }
}
