use std::{io, path::Path};

use aws_sdk_dynamodb::Client;
use dynoxide::{DynoxideError, actions::transact_write_items::TransactWriteItemsRequest};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Backend, Reply, ReplyFuture};

/// DynamoDB on SQLite. Several processes may open one file at once.
#[derive(Clone)]
pub struct Database {
    engine: dynoxide::Database,
    on_disk: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot open the embedded database: {0}")]
pub struct OpenError(#[from] DynoxideError);

impl Database {
    pub fn open(file: &Path) -> Result<Self, OpenError> {
        Ok(Self { engine: dynoxide::Database::new(&file.to_string_lossy())?, on_disk: true })
    }

    pub fn memory() -> Result<Self, OpenError> {
        Ok(Self { engine: dynoxide::Database::memory()?, on_disk: false })
    }

    pub fn client(&self) -> Client {
        crate::client(self.clone())
    }

    /// Answers one call, blocking until it is done.
    pub fn answer(&self, operation: &str, body: &[u8]) -> Reply {
        let engine = &self.engine;
        let answer = match operation {
            "CreateTable" => run(body, |request| engine.create_table(request)),
            "DescribeTable" => run(body, |request| engine.describe_table(request)),
            "UpdateTable" => run(body, |request| engine.update_table(request)),
            "GetItem" => run(body, |request| engine.get_item(request)),
            "PutItem" => run(body, |request| engine.put_item(request)),
            "UpdateItem" => run(body, |request| engine.update_item(request)),
            "DeleteItem" => run(body, |request| engine.delete_item(request)),
            "Query" => run(body, |request| engine.query(request)),
            "Scan" => run(body, |request| engine.scan(request)),
            "TransactWriteItems" => run(body, |mut request: TransactWriteItemsRequest| {
                // The engine goes through ten minutes of tokens at every transaction. They guard against a lost
                // answer, which only the simulation, in memory, can give.
                request.client_request_token.take_if(|_| self.on_disk);
                engine.transact_write_items(request)
            }),
            "UpdateTimeToLive" => run(body, |request| engine.update_time_to_live(request)),
            other => Err(DynoxideError::ValidationException(format!("the embedded database does not serve {other}"))),
        };
        match answer {
            Ok(body) => Reply { status: 200, body },
            Err(error) => Reply { status: error.status_code(), body: error.to_json() },
        }
    }

    /// Deletes the items whose TTL has passed, as DynamoDB does by itself. It reads every table that has a TTL.
    pub fn sweep_ttl(&self) -> io::Result<usize> {
        self.engine.sweep_ttl().map_err(io::Error::other)
    }
}

fn run<Request: DeserializeOwned, Response: Serialize>(
    body: &[u8],
    action: impl FnOnce(Request) -> Result<Response, DynoxideError>,
) -> Result<String, DynoxideError> {
    let malformed = |cause: serde_json::Error| DynoxideError::ValidationException(cause.to_string());
    serde_json::to_string(&action(serde_json::from_slice(body).map_err(malformed)?)?).map_err(malformed)
}

impl Backend for Database {
    fn call(&self, operation: &str, body: &[u8]) -> ReplyFuture {
        if !self.on_disk {
            return Box::pin(std::future::ready(Ok(self.answer(operation, body))));
        }
        let (database, operation, body) = (self.clone(), operation.to_owned(), body.to_owned());
        Box::pin(async move { Ok(tokio::task::spawn_blocking(move || database.answer(&operation, &body)).await?) })
    }
}
