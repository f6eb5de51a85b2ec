//! Turns saves of Lua files into batches of edits.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use moonwire_diff::Source;
use rustc_hash::FxHashMap;

use super::protocol::Job;
use crate::scripts::edit::{self, Baseline, Edit};

/// Files that are saved within this time of each other are one batch (rule 11).
const TOGETHER: Duration = Duration::from_millis(2);
/// How long a file must be quiet if it is broken or has lost its end, as a half-written one has (rule 12).
const SUSPECT: Duration = Duration::from_millis(200);
/// A batch goes out after this long even if saves keep coming, unless one of them is suspect.
const LONGEST_BATCH: Duration = Duration::from_secs(1);

type Content = Result<Source, String>;

#[derive(Default)]
struct File {
    /// The modules that run from it.
    modules: Vec<Baseline>,
    /// What it held when it was last loaded or queued, if it could be read.
    held: Option<Source>,
    /// Whether to queue it even if it still holds that.
    is_forced: bool,
    /// The files of its last batch, if that was refused.
    companions: Arc<[PathBuf]>,
}

struct Save {
    content: Content,
    edits: Vec<Edit>,
    /// When it may be queued.
    ripe: Instant,
    is_suspect: bool,
}

#[derive(Default)]
pub struct Saves {
    files: FxHashMap<PathBuf, File>,
    batch: BTreeMap<PathBuf, Save>,
    started: Option<Instant>,
}

impl Saves {
    pub fn want(&mut self, path: PathBuf, held: Option<Source>) {
        let file = self.files.entry(path).or_default();
        if file.modules.is_empty() {
            file.held = held;
        }
    }

    /// Returns whether the module is new to the file, which must then be read again.
    pub fn run(&mut self, path: PathBuf, baseline: Baseline) -> bool {
        let file = self.files.entry(path.clone()).or_default();
        if let Some(known) = file.modules.iter_mut().find(|module| module.module == baseline.module) {
            *known = baseline;
            return false;
        }
        // A save that was read while the module was being compiled has not been compared with it.
        file.is_forced |= file.held.as_ref() != Some(baseline.version.source());
        file.modules.push(baseline);
        self.retract(&path);
        true
    }

    pub fn forget_modules(&mut self) {
        self.files.values_mut().for_each(|file| file.modules.clear());
    }

    pub fn force(&mut self, path: &Path) {
        self.files.entry(path.to_owned()).or_default().is_forced = true;
    }

    pub fn keep_together(&mut self, paths: &Arc<[PathBuf]>) {
        for path in paths.iter().filter(|_| paths.len() > 1) {
            self.files.entry(path.clone()).or_default().companions = paths.clone();
        }
    }

    /// The file is being written again, so what was read of it is void.
    pub fn retract(&mut self, path: &Path) {
        self.batch.remove(path);
        self.started = self.started.filter(|_| !self.batch.is_empty());
    }

    /// Reads a file that may have changed, and compares it with what is running.
    pub fn read(&mut self, path: &Path) {
        let now = Instant::now();
        let Some(file) = self.files.get_mut(path) else { return };
        let content = edit::read(path);
        if self.batch.get(path).is_some_and(|save| save.content == content) && !file.is_forced {
            return;
        }
        // A file that is gone is being replaced, or was deleted: either way its module goes on.
        if !path.exists() || (content.as_ref().ok() == file.held.as_ref() && !file.is_forced) {
            return self.retract(path);
        }
        let edits: Vec<_> = file.modules.iter().map(|baseline| Edit::new(baseline.clone(), content.clone())).collect();
        let is_suspect =
            edits.is_empty() || edits.iter().any(|edit| edit.plan.as_ref().map_or(true, |plan| plan.may_be_partial));
        let companions = std::mem::take(&mut file.companions);
        self.started.get_or_insert(now);
        self.batch.insert(
            path.to_owned(),
            Save { content, edits, ripe: now + if is_suspect { SUSPECT } else { TOGETHER }, is_suspect },
        );
        // All of them first, so that reading one does not go through the list again.
        let companions: Vec<_> = companions.iter().filter(|companion| *companion != path).collect();
        for companion in &companions {
            let file = self.files.entry(PathBuf::clone(companion)).or_default();
            (file.is_forced, file.companions) = (true, Arc::default());
        }
        companions.iter().for_each(|companion| self.read(companion));
    }

    /// When the batch is due, if there is one.
    pub fn due(&self) -> Option<Instant> {
        let latest = self.started? + LONGEST_BATCH;
        self.batch.values().map(|save| if save.is_suspect { save.ripe } else { save.ripe.min(latest) }).max()
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        self.started.is_some_and(|started| started + LONGEST_BATCH <= now) && self.due().is_some_and(|due| due <= now)
    }

    pub fn take_batch(&mut self) -> Job {
        let (mut files, mut edits) = (Vec::new(), Vec::new());
        for (path, save) in std::mem::take(&mut self.batch) {
            let file = self.files.entry(path.clone()).or_default();
            (file.held, file.is_forced) = (save.content.ok(), false);
            files.push(path);
            edits.extend(save.edits);
        }
        Job::Scripts { files, edits, started: self.started.take().unwrap_or_else(Instant::now) }
    }
}

#[cfg(test)]
mod tests {
    use moonwire_diff::Version;
    use moonwire_testkit::Folder;

    use super::*;

    #[test]
    fn a_save_that_is_read_while_its_module_compiles_reaches_it() {
        for is_queued_first in [false, true] {
            let (folder, mut saves, first) = (Folder::new(), Saves::default(), Source::new(b"return 1").unwrap());
            let path = folder.write("m.lua", "return 2");
            saves.want(path.clone(), Some(first.clone()));
            saves.read(&path);
            if is_queued_first {
                saves.take_batch();
            }
            let version = Arc::new(Version::first(first).unwrap());
            assert!(saves.run(path.clone(), Baseline { module: "m".into(), file: "m.lua".into(), version }));
            saves.read(&path);
            let Job::Scripts { edits, .. } = saves.take_batch() else { panic!("it is no batch of scripts") };
            assert_eq!(edits.iter().map(Edit::is_unchanged).collect::<Vec<_>>(), [false]);
        }
    }
}
