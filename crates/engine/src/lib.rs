//! Runs a job as DataFusion plans with towada's own operators.
