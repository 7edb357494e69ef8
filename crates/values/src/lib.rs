//! Scalar values with .NET's rules: decimals, dates, spans, GUIDs, and their text forms.
