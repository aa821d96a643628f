//! `reportq run --watch`.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
    pin::pin,
    time::Duration,
};

use anyhow::{Context, Result};
use notify::{Event, RecursiveMode, Watcher};
use tokio::{
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
    time::timeout,
};

use crate::{
    args::Run,
    output::{self, Interrupted},
};

/// An editor saves a file in several steps.
const QUIET_FOR: Duration = Duration::from_millis(150);

/// The paths whose changes call for a new file.
struct Inputs {
    catalog: PathBuf,
    data: Option<PathBuf>,
    /// The state folder and the files made so far, which may be inside the catalog.
    ours: HashSet<PathBuf>,
}

/// `run` gives the file that it wrote. A failure is told, and the next change is waited for.
pub async fn watch(args: &Run, run: impl AsyncFn() -> Result<Option<PathBuf>>) -> Result<()> {
    let folders = &args.target.folders;
    let data = args.data.as_ref().and_then(|file| file.canonicalize().ok());
    let mut inputs = Inputs { catalog: folders.catalog().canonicalize()?, data, ours: HashSet::new() };
    let (sender, mut changes) = unbounded_channel();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
        let paths = event.into_iter().filter(|event| !event.kind.is_access()).flat_map(|event| event.paths);
        paths.for_each(|path| _ = sender.send(path));
    })?;
    // An editor replaces a file, so it is the folder that must be watched.
    if let Some(folder) = inputs.data.as_deref().and_then(Path::parent) {
        watcher.watch(folder, RecursiveMode::NonRecursive).context("cannot watch --data")?;
    }
    watcher.watch(&inputs.catalog, RecursiveMode::Recursive).context("cannot watch the catalog")?;
    let mut stop = pin!(reportq_server::stop_signal());
    loop {
        let written = match run().await {
            Err(error) if error.is::<Interrupted>() => return Err(error),
            outcome => outcome.map_err(|error| output::tell(format!("error: {error:#}"))).unwrap_or_default(),
        };
        inputs.ours.extend(written.into_iter().chain([folders.state()]).filter_map(|path| path.canonicalize().ok()));
        tokio::select! {
            biased;
            () = &mut stop => return Ok(()),
            () = inputs.until_changed(&mut changes) => {}
        }
    }
}

impl Inputs {
    async fn until_changed(&self, changes: &mut UnboundedReceiver<PathBuf>) {
        output::tell("Watching for changes. Ctrl-C stops.");
        let mut next = async || while changes.recv().await.is_some_and(|path| !self.includes(&path)) {};
        next().await;
        while timeout(QUIET_FOR, next()).await.is_ok() {}
    }

    fn includes(&self, path: &Path) -> bool {
        let is_passed_over = |part: &std::ffi::OsStr| {
            let name = part.to_string_lossy();
            // The output has no name while it is written, and Linux then calls it by `#` and its inode.
            let is_unnamed = name.strip_prefix('#').is_some_and(|inode| inode.parse::<u64>().is_ok());
            is_unnamed || name.starts_with('.') || name.ends_with('~') || name.ends_with(".log")
        };
        let in_catalog = path.strip_prefix(&self.catalog).is_ok_and(|inside| !inside.iter().any(is_passed_over));
        (in_catalog && !path.is_dir() && !path.ancestors().any(|path| self.ours.contains(path)))
            || self.data.as_deref() == Some(path)
    }
}
