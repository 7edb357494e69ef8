//! Why a stage stopped, in a form that survives DataFusion and a cluster, which pass errors on as text.

use arrow_schema::ArrowError;
use datafusion_common::DataFusionError;
use serde::{Deserialize, Serialize};
use towada_ir::{Diagnostic, NodeId, Span};

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Failure {
    Fault(Diagnostic),
    /// A reader of this scan guessed wrongly where a row starts, so the scan must read its files whole.
    BadSplit(NodeId),
}

const MARK: &str = "towada failure: ";

impl Failure {
    /// For what cannot be split and does not fit.
    pub(crate) fn memory(what: &str) -> Self {
        let help = "raise --memory, or lower --threads so that each thread has more of it";
        Diagnostic::error(format!("{what} does not fit in the job's memory, and cannot be split")).help(help).into()
    }

    pub(crate) fn at(self, span: Span) -> Self {
        match self {
            Failure::Fault(diagnostic) => diagnostic.at(span).into(),
            other => other,
        }
    }

    fn decode(text: &str) -> Option<Self> {
        serde_json::Deserializer::from_str(text.split_once(MARK)?.1).into_iter().next()?.ok()
    }
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Failure::Fault(diagnostic)
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        if matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)) {
            return Failure::memory("a row that is being sorted");
        }
        let text = error.to_string();
        Failure::decode(&text).unwrap_or_else(|| Diagnostic::error(format!("the engine failed: {text}")).into())
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{MARK}{}", serde_json::to_string(self).expect("a failure is plain data"))
    }
}

impl From<Failure> for DataFusionError {
    fn from(failure: Failure) -> Self {
        DataFusionError::Execution(failure.to_string())
    }
}
