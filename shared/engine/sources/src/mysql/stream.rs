//! Runs a query, and reads its rows on a task of their own.

use std::sync::Arc;

use bytes::Bytes;
use datafusion::common::runtime::SpawnedTask;
use futures::{StreamExt, TryStreamExt, stream};
use mysql_async::{Column, Error, Statement, Value, prelude::Queryable};
use reportq_table::Result;
use tokio::sync::{OwnedMutexGuard, mpsc, oneshot};

use super::{session::Session, value};
use crate::database::{
    self, Turn,
    block::{BlockWriter, Blocks},
};

const BLOCKS_AHEAD: usize = 2;

/// The blocks end in an error if the server has warned of a value.
pub(super) async fn run(
    mut session: OwnedMutexGuard<Session>,
    statement: Statement,
    values: Vec<Value>,
    turn: Turn,
) -> Result<(Arc<[Column]>, Blocks)> {
    let ((tell_columns, columns), (blocks, mut received)) = (oneshot::channel(), mpsc::channel(BLOCKS_AHEAD));
    let task = SpawnedTask::spawn(async move {
        let sent = send_rows(&mut session, statement, values, tell_columns, blocks).await;
        sent.map_err(|error| session.failure(&error))?;
        session.refuse_warnings().await?;
        session.finish_after(turn);
        Ok(())
    });
    let outcome =
        stream::once(task.join()).filter_map(async |ended| ended.unwrap_or_else(|panic| Err(panic.into())).err());
    let mut blocks =
        stream::poll_fn(move |context| received.poll_recv(context)).map(Ok).chain(outcome.map(Err)).boxed();
    match columns.await {
        Ok(Some(columns)) => Ok((columns, blocks)),
        _ => Err(blocks.try_next().await.err().unwrap_or_else(database::returns_no_rows)),
    }
}

async fn send_rows(
    session: &mut Session,
    statement: Statement,
    values: Vec<Value>,
    columns: oneshot::Sender<Option<Arc<[Column]>>>,
    blocks: mpsc::Sender<Bytes>,
) -> Result<(), Error> {
    let mut result = session.conn.exec_iter(statement, values).await?;
    let _ = columns.send(result.columns());
    let (mut block, gone) = (BlockWriter::new(), |_| Error::Other("the rows are no longer wanted".into()));
    while let Some(row) = result.next().await? {
        row.unwrap_raw().iter().flatten().for_each(|cell| value::pack(cell, &mut block));
        block.end_row();
        if block.is_full() {
            blocks.send(std::mem::replace(&mut block, BlockWriter::new()).finish()).await.map_err(gone)?;
        }
    }
    result.drop_result().await?;
    blocks.send(block.finish()).await.map_err(gone)
}
