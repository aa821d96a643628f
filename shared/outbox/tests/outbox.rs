use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use reportq_dynamo::{self as dynamo, Expect, text};
use reportq_embedded::Database;
use reportq_outbox::{Event, Handler, InvalidEvent, Outbox, Policy, SendError, State, Tables, World, Written};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

const HOUR: Duration = Duration::from_secs(3600);

struct PausedWorld(Instant, AtomicU64);

impl World for PausedWorld {
    fn now(&self) -> DateTime<Utc> {
        DateTime::from_timestamp_millis(1_800_000_000_000 + self.0.elapsed().as_millis() as i64).unwrap()
    }

    fn random(&self) -> u64 {
        self.1.fetch_add(7919, SeqCst)
    }
}

#[derive(Default)]
struct Receiver {
    down: AtomicBool,
    tries: Mutex<Vec<Instant>>,
    in_flight: AtomicUsize,
    most_in_flight: AtomicUsize,
}

#[async_trait]
impl Handler for Receiver {
    fn supports(&self, kind: &str) -> bool {
        kind == "known"
    }

    async fn send(&self, _: &Event) -> Result<(), SendError> {
        self.tries.lock().unwrap().push(Instant::now());
        self.most_in_flight.fetch_max(self.in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep(Duration::from_millis(50)).await;
        self.in_flight.fetch_sub(1, SeqCst);
        if self.down.load(SeqCst) { Err(SendError::transient("down")) } else { Ok(()) }
    }
}

async fn outbox() -> (Outbox, Arc<Receiver>, Tables) {
    let tables =
        Tables { client: Database::memory().unwrap().client(), pending: "pending".into(), history: "history".into() };
    tables.create().await.unwrap();
    let receiver = Arc::new(Receiver::default());
    let world = Arc::new(PausedWorld(Instant::now(), AtomicU64::new(1)));
    (Outbox::new(tables.clone(), Policy::default(), world).with_handler(receiver.clone()), receiver, tables)
}

async fn commit(outbox: &Outbox, kind: &str) -> String {
    let event = outbox.event(kind, json!({ "n": 1 })).unwrap();
    assert_eq!(outbox.commit(vec![], vec![event.clone()]).await.unwrap(), Written::Applied);
    event.id
}

#[tokio::test(start_paused = true)]
async fn an_event_needs_a_type_and_a_payload() {
    let (outbox, ..) = outbox().await;
    assert_eq!(outbox.event(" ", json!(1)), Err(InvalidEvent::NoType));
    assert_eq!(outbox.event("known", Value::Null), Err(InvalidEvent::NoPayload));
    assert_eq!(outbox.event("known", json!("x".repeat(300_000))), Err(InvalidEvent::PayloadTooLarge));
}

#[tokio::test(start_paused = true)]
async fn a_rolled_back_change_sends_nothing() {
    let (outbox, receiver, _) = outbox().await;
    let event = outbox.event("known", json!(1)).unwrap();
    let impossible = dynamo::put("history", [("id".into(), text("x"))].into(), Expect::Equal("id", text("y")));
    assert_eq!(outbox.commit(vec![impossible], vec![event.clone()]).await.unwrap(), Written::Refused);
    sleep(HOUR).await;
    outbox.sweep().await.unwrap();
    assert_eq!(outbox.find(&event.id).await.unwrap(), None);
    assert!(receiver.tries.lock().unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn five_are_sent_at_a_time_and_history_pages_through_all() {
    let (outbox, receiver, tables) = outbox().await;
    let events: Vec<_> = (0..23).map(|n| outbox.event("known", json!(n)).unwrap()).collect();
    assert_eq!(outbox.commit(vec![], events).await.unwrap(), Written::Applied);
    assert_eq!(receiver.most_in_flight.load(SeqCst), 5);
    assert!(outbox.list(State::Pending, None, 10).await.unwrap().items.is_empty());

    let (mut seen, mut cursor) = (Vec::new(), None);
    loop {
        let page = outbox.list(State::History, cursor.as_deref(), 5).await.unwrap();
        seen.extend(page.items.iter().map(|event| event.payload.as_i64().unwrap()));
        cursor = page.next;
        if cursor.is_none() {
            break;
        }
    }
    seen.sort();
    assert_eq!(seen, Vec::from_iter(0..23));
    let stored = tables.client.scan().table_name("history").send().await.unwrap();
    assert!(stored.items().iter().all(|item| item["ttl"] == dynamo::number(1_800_000_000 + 7 * 86_400)));
}

#[tokio::test(start_paused = true)]
async fn pauses_double_up_to_six_hours_and_after_three_days_the_event_is_dead() {
    let (outbox, receiver, _) = outbox().await;
    receiver.down.store(true, SeqCst);
    let id = commit(&outbox, "known").await;
    let dead = loop {
        let event = outbox.find(&id).await.unwrap().unwrap();
        if event.state == State::Dead {
            break event;
        }
        let pause = (event.due_at - event.last_retry_at.unwrap()).to_std().unwrap();
        let full = (Duration::from_secs(5) * 2u32.pow((event.retry_count - 1).min(20))).min(6 * HOUR);
        assert!(full / 2 <= pause && pause <= full, "pause {pause:?} after {} failures", event.retry_count);
        assert_eq!(outbox.sweep().await.unwrap().failed, 0, "it is not due yet");
        sleep(pause).await;
        outbox.sweep().await.unwrap();
    };
    assert!((72..=78).contains(&(dead.ended_at.unwrap() - dead.started_at).num_hours()));
    assert_eq!(outbox.list(State::Dead, None, 10).await.unwrap().items, std::slice::from_ref(&dead));
    assert_eq!(outbox.health().await.unwrap().newly_dead, 1);
    sleep(25 * HOUR).await;
    assert_eq!(outbox.health().await.unwrap().newly_dead, 0);

    receiver.down.store(false, SeqCst);
    let resent = outbox.resend(&id).await.unwrap().unwrap();
    assert_eq!((resent.state, resent.retry_count), (State::History, dead.retry_count));
}

#[tokio::test(start_paused = true)]
async fn an_event_that_no_handler_supports_is_dead() {
    let (outbox, ..) = outbox().await;
    let event = outbox.find(&commit(&outbox, "strange").await).await.unwrap().unwrap();
    assert_eq!(event.state, State::Dead);
    assert_eq!(event.last_error.unwrap(), "no handler supports the type `strange`");
}

#[tokio::test(start_paused = true)]
async fn two_sweepers_send_an_undispatched_event_once() {
    let (outbox, receiver, tables) = outbox().await;
    let event = outbox.event("known", json!(1)).unwrap();
    tables.client.transact_write_items().transact_items(outbox.stage(&event)).send().await.unwrap();
    sleep(Duration::from_secs(60)).await;
    assert_eq!(outbox.health().await.unwrap().oldest_pending, Duration::from_secs(60));
    let (first, second) = tokio::join!(outbox.sweep(), outbox.sweep());
    assert_eq!(first.unwrap().sent + second.unwrap().sent, 1);
    assert_eq!(receiver.tries.lock().unwrap().len(), 1);
}
