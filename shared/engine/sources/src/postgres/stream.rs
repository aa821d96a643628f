//! Rows in PostgreSQL's binary form.

use std::{error::Error, sync::Arc};

use futures::{StreamExt, TryStreamExt, stream};
use reportq_table::{Result, SourceError};
use tokio_postgres::{
    Row, Statement,
    types::{FromSql, Type},
};

use super::{bind::Bound, session::Session};
use crate::database::{
    Turn,
    block::{BlockWriter, Blocks},
};

pub(super) async fn blocks(session: Arc<Session>, statement: &Statement, bound: &Bound, turn: Turn) -> Result<Blocks> {
    let rows = session.client.query_raw(statement, &bound.values).await.map_err(|error| session.ended_by(&error))?;
    let blocks = stream::try_unfold(Some((session, Box::pin(rows))), move |state| async move {
        let Some((session, mut rows)) = state else { return Ok(None) };
        let mut block = BlockWriter::new();
        while !block.is_full() {
            let Some(row) = rows.try_next().await.map_err(|error| session.ended_by(&error))? else {
                session.finish_after(turn).await?;
                return Ok(Some((block.finish(), None)));
            };
            pack(&row, &mut block).map_err(|error| session.failure(&error))?;
        }
        Ok::<_, SourceError>(Some((block.finish(), Some((session, rows)))))
    });
    Ok(blocks.boxed())
}

fn pack(row: &Row, block: &mut BlockWriter) -> Result<(), tokio_postgres::Error> {
    for column in 0..row.len() {
        block.push(row.try_get::<_, Option<Raw>>(column)?.map(|cell| cell.0));
    }
    block.end_row();
    Ok(())
}

struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}
