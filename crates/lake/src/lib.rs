//! Paths under the root, file sets, and all-or-nothing commits of output files.
