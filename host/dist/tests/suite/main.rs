//! Engines that are built from the unpacked archive, outside the repository.
#![cfg(target_os = "linux")]

mod engines;
mod example;
mod unpacked;
