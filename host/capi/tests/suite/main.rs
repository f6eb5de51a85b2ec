//! C and C++ programs that use the built library.

mod header;
