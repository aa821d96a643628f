//! Long work on a thread of its own, which stops when the report is dropped.

use std::{io, sync::Arc};

use bytes::Bytes;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::{
    Assets,
    error::{Result, WriteError},
    pipeline::joined,
};

/// What blocking work has of the async world: the catalog's files, and word that nobody waits for it any more.
#[derive(Clone)]
pub struct Context {
    assets: Arc<dyn Assets>,
    runtime: Handle,
    dropped: CancellationToken,
}

pub async fn run<T: Send + 'static>(
    assets: Arc<dyn Assets>,
    work: impl FnOnce(Context) -> Result<T> + Send + 'static,
) -> Result<T> {
    let context = Context { assets, runtime: Handle::current(), dropped: CancellationToken::new() };
    let _guard = context.dropped.clone().drop_guard();
    joined(tokio::task::spawn_blocking(move || work(context)).await)
}

impl Context {
    pub fn go_on(&self) -> Result<()> {
        if self.dropped.is_cancelled() { Err(WriteError::closed()) } else { Ok(()) }
    }

    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        self.wait(self.assets.list(folder))
    }

    pub fn read(&self, path: &str) -> Result<Bytes> {
        self.wait(self.assets.read(path))
    }

    pub fn read_if_there(&self, path: &str) -> Result<Option<Bytes>> {
        self.wait(async {
            match self.assets.read(path).await {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
                read => read.map(Some),
            }
        })
    }

    fn wait<T>(&self, call: impl Future<Output = io::Result<T>>) -> Result<T> {
        self.runtime
            .block_on(self.dropped.run_until_cancelled(call))
            .ok_or(WriteError::closed())?
            .map_err(WriteError::unreadable_asset)
    }
}
