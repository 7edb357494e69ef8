//! Readers and writers of delimited text and JSON Lines.
