mod faults;
mod files;
mod json;
mod parquet;
mod properties;
mod rowsets;
mod support;
mod values;
