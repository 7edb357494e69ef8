//! Runs U-SQL scripts unchanged, from one binary.
