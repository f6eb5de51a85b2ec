//! Collects files, and writes them as an archive that depends on nothing but them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use flate2::write::GzEncoder;
use walkdir::WalkDir;
use zip::write::SimpleFileOptions;

/// 1 January 2020. Some tools take a file from 1970 for a missing one.
const MODIFIED: u64 = 1_577_836_800;

/// Files by their paths in the archive.
#[derive(Default)]
pub struct Contents(BTreeMap<String, Vec<u8>>);

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

impl Contents {
    pub fn add(&mut self, path: impl Into<String>, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), content.into());
    }

    /// Adds a file, or all that is under a folder but the output of builds, to `folder`.
    pub fn copy(&mut self, source: &Path, folder: &str) -> Result<()> {
        let base = if source.is_dir() { source } else { source.parent().context("a file has a folder")? };
        for entry in WalkDir::new(source).into_iter().filter_entry(|entry| entry.file_name() != "build") {
            let path = entry?.into_path();
            if path.is_file() {
                let relative = path.strip_prefix(base)?.to_string_lossy().replace('\\', "/");
                self.add(format!("{folder}/{relative}").trim_start_matches('/'), read(&path)?);
            }
        }
        Ok(())
    }

    /// Writes `name.zip` or `name.tar.gz`, with everything in one folder `name`.
    pub fn write(&self, folder: &Path, name: &str, is_zip: bool) -> Result<PathBuf> {
        let path = folder.join(format!("{name}.{}", if is_zip { "zip" } else { "tar.gz" }));
        let file = fs::create_dir_all(folder).and_then(|()| File::create(&path));
        let file = file.with_context(|| format!("cannot write {}", path.display()))?;
        if is_zip {
            let mut zip = zip::ZipWriter::new(file);
            for (path, content) in &self.0 {
                zip.start_file(format!("{name}/{path}"), SimpleFileOptions::default())?;
                zip.write_all(content)?;
            }
            zip.finish()?;
        } else {
            let mut tar = tar::Builder::new(GzEncoder::new(file, Default::default()));
            for (path, content) in &self.0 {
                let mut header = tar::Header::new_gnu();
                header.set_size(content.len() as u64);
                header.set_mode(if path.starts_with("bin/") { 0o755 } else { 0o644 });
                header.set_mtime(MODIFIED);
                tar.append_data(&mut header, format!("{name}/{path}"), &**content)?;
            }
            tar.into_inner()?.finish()?;
        }
        Ok(path)
    }
}
