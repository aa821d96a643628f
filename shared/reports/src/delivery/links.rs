//! The links in a mail. They need no credentials, so each has a random token, of which only a hash is stored.

use std::{sync::Arc, time::Duration};

use reportq_dynamo::StoreError;
use reportq_failure::Unavailable;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Files, Hashcode, Writer,
    read::link,
    schedule_table::{Guard, Key, Record},
};

pub const FILE_LINKS: &str = "/mail/files/";
pub const UNSUBSCRIBE_LINKS: &str = "/mail/unsubscribe/";
/// Longer than any report is kept, and than a yearly schedule's pause.
const LINKS_LAST: Duration = Duration::from_secs(400 * 24 * 3600);

#[derive(Clone)]
pub struct MailLinks {
    pub writer: Writer,
    pub files: Arc<dyn Files>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unsubscription {
    pub schedule: String,
    /// In lower case.
    pub address: String,
    /// The page's two phrases, in the mail's language.
    pub action: String,
    pub done: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Target {
    File(Hashcode),
    Unsubscribe(Unsubscription),
}

impl Unsubscription {
    fn key(&self) -> Key {
        Key::new("unsubscribed", &self.schedule, &self.address)
    }
}

fn key_of(token: &str) -> Key {
    Key::new("link", &hex::encode(Sha256::digest(token)), "-")
}

impl MailLinks {
    /// The link's path.
    pub(super) async fn to_file(&self, hashcode: Hashcode) -> Result<String, StoreError> {
        Ok(format!("{FILE_LINKS}{}", self.token_for(Target::File(hashcode)).await?))
    }

    pub(super) async fn to_unsubscribe(&self, who: Unsubscription) -> Result<String, StoreError> {
        Ok(format!("{UNSUBSCRIBE_LINKS}{}", self.token_for(Target::Unsubscribe(who)).await?))
    }

    pub(super) async fn has_left(&self, who: &Unsubscription) -> Result<bool, StoreError> {
        Ok(self.writer.schedules.get::<()>(who.key()).await?.is_some())
    }

    /// A freshly signed link to the file. `None` if the token is wrong, or the report has gone.
    pub async fn file(&self, token: &str) -> Result<Option<String>, Unavailable> {
        let Some(Target::File(hashcode)) = self.target(token).await? else { return Ok(None) };
        let (report, now) = (self.writer.store.get(hashcode).await?, self.writer.world.now());
        match report.filter(|report| report.is_served(now)) {
            Some(report) => link(&*self.files, &report, now).await,
            None => Ok(None),
        }
    }

    /// Changes nothing.
    pub async fn unsubscription(&self, token: &str) -> Result<Option<Unsubscription>, StoreError> {
        Ok(if let Some(Target::Unsubscribe(who)) = self.target(token).await? { Some(who) } else { None })
    }

    pub async fn unsubscribe(&self, who: &Unsubscription) -> Result<(), StoreError> {
        self.store(Record::new(who.key(), &())).await
    }

    async fn token_for(&self, target: Target) -> Result<String, StoreError> {
        let world = &self.writer.world;
        let token = format!("{:016x}{:016x}", world.random(), world.random());
        self.store(Record::new(key_of(&token), &target).until(Some(world.now() + LINKS_LAST))).await.map(|()| token)
    }

    async fn target(&self, token: &str) -> Result<Option<Target>, StoreError> {
        Ok(self.writer.schedules.get(key_of(token)).await?.map(|stored| stored.value))
    }

    async fn store(&self, record: Record) -> Result<(), StoreError> {
        let write = self.writer.schedules.put(record, Guard::None, &*self.writer.world);
        self.writer.outbox.commit(vec![write], Vec::new()).await.map(drop)
    }
}
