//! The mail server and the bucket that deliveries go to.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use reportq_catalog::{MailDestination, PathDestination};
use reportq_outbox::SendError;
use reportq_reports::{Courier, Letter, Parcel, Placed};

use crate::{Faults, lock};

/// The one address that the mail server refuses.
pub const REFUSED: &str = "nobody@ok.example";

pub struct Post {
    pub faults: Arc<Faults>,
    pub arrivals: Mutex<Vec<Arrival>>,
}

#[derive(Clone, Debug)]
pub struct Arrival {
    pub id: String,
    /// `None` for a path.
    pub to: Option<String>,
    pub content: Bytes,
}

impl Post {
    async fn take(&self, arrival: Arrival) -> Result<(), SendError> {
        self.faults.around("Deliver", || lock(&self.arrivals).push(arrival)).await.map_err(SendError::transient)
    }
}

#[async_trait]
impl Courier for Post {
    async fn mail(&self, _: &MailDestination, letter: Letter) -> Result<(), SendError> {
        if letter.to.address == REFUSED {
            return Err(SendError::Final("550 no such user".into()));
        }
        let (_, content) = letter.attachment.expect("the file is small");
        self.take(Arrival { id: letter.id, to: Some(letter.to.address), content }).await
    }

    /// In two steps, as for a large file.
    async fn place(&self, _: &PathDestination, parcel: &Parcel, progress: Option<&str>) -> Result<Placed, SendError> {
        if progress.is_none() {
            return Ok(Placed::Partly("begun".into()));
        }
        let content = parcel.read(0..parcel.file.bytes).await?;
        self.take(Arrival { id: parcel.id.clone(), to: None, content }).await.map(|()| Placed::Whole)
    }

    async fn abandon(&self, _: &PathDestination, _: &Parcel, _: &str) {}
}
