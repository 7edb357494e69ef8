//! Scalar functions over Arrow and the masked expression evaluator.
