//! One contract for each port, run against LocalStack and against local mode.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use reportq_aws::{S3Files, SqsQueue, s3_client};
use reportq_local::{DirFiles, Links, LocalQueue};
use reportq_reports::{Download, Files, Message, Queue};
use reportq_world::{RealWorld, World};
use tokio::time::{Instant, timeout};

use crate::support::*;

async fn files_contract(files: &dyn Files, fetch: impl AsyncFn(String) -> Vec<u8>) {
    let mut dice = fastrand::Rng::with_seed(1);
    let block = Bytes::from_iter(std::iter::repeat_with(|| dice.u8(..)).take(1_000_003));
    for (key, blocks) in [("reports/a/empty", 0), ("reports/a/small", 1), ("reports/ab/multipart", 18)] {
        let mut upload = files.create(key);
        for _ in 0..blocks {
            upload.write(block.clone()).await.unwrap();
        }
        assert_eq!(files.read(key).await.unwrap(), None, "{key} is not readable before its end");
        upload.finish().await.unwrap();
        assert!(files.read(key).await.unwrap().unwrap() == block.repeat(blocks), "{key}");
    }

    for (blocks, finishes) in [(1, false), (1, true), (10, false), (10, true)] {
        let mut upload = files.create("reports/a/discarded");
        upload.write(block.repeat(blocks).into()).await.unwrap();
        if finishes {
            upload.finish().await.unwrap();
        }
        upload.discard().await.unwrap();
        assert_eq!(files.read("reports/a/discarded").await.unwrap(), None);
    }

    let valid_for = Duration::from_secs(60);
    let download = Download {
        key: "reports/a/small".into(),
        name: "销售报表.csv".into(),
        content_type: "text/csv".into(),
        valid_for,
    };
    assert!(fetch(files.link(&download).await.unwrap()).await == block);

    for _ in 0..2 {
        files.delete_folder("reports/a/").await.unwrap();
    }
    assert_eq!(files.read("reports/a/small").await.unwrap(), None);
    assert!(files.read("reports/ab/multipart").await.unwrap().is_some());
}

#[tokio::test]
async fn files_in_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let read = async |link: String| std::fs::read(reqwest::Url::parse(&link).unwrap().to_file_path().unwrap()).unwrap();
    files_contract(&DirFiles { root: folder.path().into(), links: Links::Paths, twin: Default::default() }, read).await;
}

#[tokio::test]
async fn files_in_s3() {
    let files = S3Files { client: s3_client(&localstack().await), bucket: unique_name() };
    files.client.create_bucket().bucket(&files.bucket).send().await.unwrap();
    let fetch = async |link: String| {
        let response = reqwest::get(link).await.unwrap();
        assert_eq!(
            response.headers()["content-disposition"],
            "attachment; filename=\"____.csv\"; filename*=UTF-8''%E9%94%80%E5%94%AE%E6%8A%A5%E8%A1%A8.csv"
        );
        response.bytes().await.unwrap().to_vec()
    };
    files_contract(&files, fetch).await;
    let unfinished = files.client.list_multipart_uploads().bucket(&files.bucket).send().await.unwrap();
    assert_eq!(unfinished.uploads(), []);
}

/// The side of a queue that its poller sees.
trait Polled {
    /// Receives a message and its group. It is then deleted, or shown again after `retry`.
    async fn poll(&self, retry: Option<Duration>) -> Option<(Message, String)>;
}

impl Polled for Arc<LocalQueue> {
    async fn poll(&self, retry: Option<Duration>) -> Option<(Message, String)> {
        let (message, group) = timeout(Duration::from_secs(1), self.receive()).await.ok()?;
        match retry {
            Some(pause) => self.show_again(message.clone(), group.clone(), pause),
            None => self.delete(&message),
        }
        Some((message, group))
    }
}

impl Polled for SqsQueue {
    async fn poll(&self, retry: Option<Duration>) -> Option<(Message, String)> {
        let received = receive(self).await?;
        let receipt = received.receipt_handle().unwrap();
        match retry {
            Some(pause) => self.show_again(receipt, pause).await.unwrap(),
            None => _ = self.client.delete_message().queue_url(&self.url).receipt_handle(receipt).send().await.unwrap(),
        }
        let group = received.attributes().unwrap()[&"MessageGroupId".into()].clone();
        Some((Message::parse(received.body().unwrap()).unwrap(), group))
    }
}

fn message(number: u32) -> Message {
    Message::new(format!("{number:056x}").parse().unwrap(), RealWorld.now())
}

async fn queue_contract(queue: &dyn Queue, poller: &impl Polled) {
    let sent = Some((message(1), "acme".to_owned()));
    queue.send(&sent.as_ref().unwrap().0, "acme").await.unwrap();
    let (start, pause) = (Instant::now(), Duration::from_millis(1500));
    assert_eq!(poller.poll(Some(pause)).await, sent);
    let again = loop {
        assert!(start.elapsed() < Duration::from_secs(20), "it never came again");
        if let Some(received) = poller.poll(None).await {
            break Some(received);
        }
    };
    assert!(again == sent && start.elapsed() >= pause);
    assert_eq!(poller.poll(None).await, None);
    assert!(queue.receive_dead().await.unwrap().is_empty());
}

#[tokio::test]
async fn queue_in_memory() {
    let queue = Arc::new(LocalQueue::default());
    queue_contract(&*queue, &queue).await;
}

#[tokio::test]
async fn queue_in_sqs() {
    let (queue, _) = sqs_queue(5).await;
    queue_contract(&queue, &queue).await;
}

#[tokio::test]
async fn the_local_queue_takes_from_each_caller_in_turn() {
    let queue = Arc::new(LocalQueue::default());
    for (number, group) in (0..).zip(["flood", "flood", "flood", "flood", "quiet"]) {
        queue.send(&message(number), group).await.unwrap();
    }
    assert_eq!([queue.receive().await.1, queue.receive().await.1], ["flood", "quiet"]);
}
