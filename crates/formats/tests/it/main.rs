mod faults;
mod files;
mod json;
mod properties;
mod support;
mod values;
