//! The C API. `include/moonwire.h` is generated from these files, whose comments are its reference.
//!
//! Each function only turns pointers into references and errors into codes. It is sound if its caller keeps to the header.
#![allow(non_camel_case_types, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

mod config;
mod errors;
mod handles;
mod logging;
mod lua;
mod runtimes;
mod sites;
mod unity;
mod values;
