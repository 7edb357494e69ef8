//! `towada explain`.

use std::fmt::Write;

use clap::Args;
use towada_ir::explain::{Step, describe};

use super::report::escape;
use super::{Format, ScriptArgs, SessionArgs, Stop, compile, print};

#[derive(Args)]
pub(crate) struct Explain {
    #[command(flatten)]
    script: ScriptArgs,
    #[command(flatten)]
    session: SessionArgs,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(serde::Serialize)]
struct Placed {
    line: Option<usize>,
    #[serde(flatten)]
    step: Step,
}

impl Explain {
    pub(super) fn execute(self) -> Result<(), Stop> {
        let (session, script) = (self.session.open(None)?, self.script.read()?);
        let steps = describe(&compile(&session, &script)?, &towada_lake::spell_value);
        let steps: Vec<Placed> = steps
            .into_iter()
            .map(|step| Placed { line: step.span.map(|span| script.line(span.start as usize)), step })
            .collect();
        match self.format {
            Format::Text => print(&steps.iter().map(text).collect::<String>()),
            Format::Json => print(&format!("{:#}\n", serde_json::json!({ "steps": steps }))),
        }
    }
}

fn text(Placed { line, step }: &Placed) -> String {
    let mut text = format!("#{} {}", step.id, step.operator);
    step.inputs.iter().for_each(|input| write!(text, " #{input}").expect("a string takes any text"));
    text.extend(line.map(|line| format!(" (line {line})")));
    if !step.detail.is_empty() {
        text += &format!(": {}", escape(&step.detail));
    }
    if ["scan", "values", "output"].contains(&step.operator) {
        let columns: Vec<String> = step.columns.iter().map(|column| format!("{} {}", column.name, column.ty)).collect();
        text += &format!(
            "\n    columns: {}",
            if columns.is_empty() { "none".to_owned() } else { escape(&columns.join(", ")) }
        );
    }
    text + "\n"
}
