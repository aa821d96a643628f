//! Which requests share a run, and what a request and a get cost.

use std::{collections::BTreeSet, sync::atomic::Ordering::Relaxed, time::Duration};

use futures::future::join_all;
use reportq_catalog::Format;
use reportq_reports::{Found, Message, Options, Receipt, Refusal, Request, Status};
use reportq_tests::{LEASE, caller, request};
use reportq_world::World;
use serde_json::value::RawValue;
use tokio::time::Instant;

use crate::support::*;

fn with_rows(json: &str) -> Request {
    Request {
        data: [("lines".into(), RawValue::from_string(json.into()).unwrap())].into(),
        ..request("inline", "slow", "")
    }
}

#[tokio::test(start_paused = true)]
async fn fifty_equal_requests_at_once_make_one_run_with_visible_progress() {
    let (rig, request) = (rig().await, request("plain", "slow", ""));
    let hashcodes = BTreeSet::from_iter(join_all((0..50).map(|_| ask(&rig, &request))).await);
    assert_eq!(hashcodes.len(), 1);
    pass(2).await;
    let joined = rig.lifecycle.requester.request(&me(), &request).await.unwrap();
    assert_eq!(
        (hashcodes.first(), joined.status(), joined.progress.rows),
        (Some(&joined.hashcode), Status::Running, 1)
    );
    assert_eq!(ended(&rig, joined.hashcode).await.status(), Status::Succeeded);
    assert_eq!(attempts_made(&rig), 1);
}

#[tokio::test(start_paused = true)]
async fn all_that_decides_the_result_decides_the_run() {
    let (rig, base) = (rig().await, request("plain", "slow", "test"));
    let different = [
        base.clone(),
        request("plain", "slow", "TEST"),
        request("plain", "slow", "te st"),
        request("brief", "slow", "test"),
        Request { options: Options { format: Format::Xlsx, ..Options::default() }, ..base.clone() },
        Request {
            options: Options { timezone: "Asia/Bangkok".parse().unwrap(), ..Options::default() },
            ..base.clone()
        },
        Request { options: Options { user: Some("u1".into()), ..Options::default() }, ..base.clone() },
        Request { options: Options { user: Some("u2".into()), ..Options::default() }, ..base.clone() },
        with_rows(r#"[{"a": 1}]"#),
        with_rows(r#"[{"a": "1"}]"#),
        with_rows(r#"[{"a": 0.10000000000000000001}]"#),
        with_rows(r#"[{"a": 0.10000000000000000002}]"#),
    ];
    let mut hashcodes = BTreeSet::from_iter(join_all(different.iter().map(|request| ask(&rig, request))).await);
    hashcodes.insert(rig.lifecycle.requester.request(&caller("other"), &base).await.unwrap().hashcode);
    assert_eq!(hashcodes.len(), different.len() + 1);
}

#[tokio::test(start_paused = true)]
async fn key_order_and_a_spelled_out_default_change_nothing() {
    let (rig, spelled) = (rig().await, request("plain", "slow", ""));
    let mut implied = spelled.clone();
    implied.params.remove("q");
    assert_eq!(ask(&rig, &spelled).await, ask(&rig, &implied).await);
    let (one, other) =
        (with_rows(r#"[{"a":1,"b":{"c":"é","d":2}}]"#), with_rows(r#"[ {"b": {"d":2, "c":"\u00e9"}, "a":1} ]"#));
    assert_eq!(ask(&rig, &one).await, ask(&rig, &other).await);
}

#[tokio::test(start_paused = true)]
async fn a_later_request_runs_again_unless_reuse_is_asked_for() {
    let (rig, plain, reused) = (rig().await, request("plain", "quick", ""), request("reused", "quick", ""));
    let within =
        |seconds, request: &Request| Request { max_age: Some(Duration::from_secs(seconds)), ..request.clone() };
    let first = ended(&rig, ask(&rig, &plain).await).await;
    let second = ended(&rig, ask(&rig, &plain).await).await;
    assert_ne!(first.hashcode, second.hashcode);
    assert_ne!(first.file().unwrap().sha256, second.file().unwrap().sha256);
    pass(30).await;
    assert_eq!(ask(&rig, &within(60, &plain)).await, second.hashcode);
    assert_ne!(ask(&rig, &within(20, &plain)).await, second.hashcode);

    let kept = ended(&rig, ask(&rig, &reused).await).await.hashcode;
    pass(590).await;
    assert_eq!(ask(&rig, &reused).await, kept);
    pass(20).await;
    let fresh = ended(&rig, ask(&rig, &reused).await).await.hashcode;
    assert_ne!(fresh, kept);
    assert_ne!(ask(&rig, &within(0, &reused)).await, fresh);
}

#[tokio::test(start_paused = true)]
async fn max_age_zero_joins_a_queued_run_and_not_a_started_one() {
    let (rig, slow) = (rig().await, Request { max_age: Some(Duration::ZERO), ..request("plain", "slow", "") });
    let started = ask(&rig, &slow).await;
    pass(1).await;
    rig.queue.loses_everything.store(true, Relaxed);
    let queued = ask(&rig, &slow).await;
    assert_ne!(queued, started);
    assert_eq!(ask(&rig, &slow).await, queued);
}

#[tokio::test(start_paused = true)]
async fn a_report_keeps_the_catalog_that_it_was_asked_under() {
    let (rig, busy) = (rig().await, request("plain", "busy", ""));
    let hashcode = ask(&rig, &busy).await;
    rig.catalogs.publish("");
    ended(&rig, hashcode).await;
    assert_eq!(*rig.source.attempts.lock().unwrap(), ["1", "1", "1"]);
}

#[tokio::test(start_paused = true)]
async fn the_limit_on_active_reports_refuses_only_a_new_run_of_that_caller() {
    let rig = rig().await;
    rig.queue.loses_everything.store(true, Relaxed);
    for n in 0..60 {
        ask(&rig, &request("plain", "quick", &n.to_string())).await;
    }
    let another = request("plain", "quick", "one too many");
    assert!(matches!(rig.lifecycle.requester.request(&me(), &another).await, Err(Refusal::TooManyActive(60))));
    assert!(rig.lifecycle.requester.request(&me(), &request("plain", "quick", "0")).await.is_ok());
    assert!(rig.lifecycle.requester.request(&caller("other"), &another).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_new_request_costs_five_calls_and_a_repeat_or_a_get_one() {
    let (rig, reused) = (rig().await, request("reused", "quick", ""));
    let finished = ended(&rig, ask(&rig, &reused).await).await.hashcode;
    pass(1).await;
    rig.queue.loses_everything.store(true, Relaxed);

    rig.faults.take_calls();
    let Found::Report(report) = rig.lifecycle.reader.get(&me(), finished, None).await.unwrap() else { panic!() };
    rig.lifecycle.reader.link(&report).await.unwrap().unwrap();
    assert_eq!(rig.faults.take_calls(), ["GetItem"]);
    ask(&rig, &reused).await;
    assert_eq!(rig.faults.take_calls(), ["Query"]);
    ask(&rig, &Request { max_age: Some(Duration::ZERO), ..reused }).await;
    assert_eq!(rig.faults.take_calls(), ["Query", "Query", "TransactWriteItems", "SendMessage", "TransactWriteItems"]);
}

#[tokio::test(start_paused = true)]
async fn a_get_is_bounded_and_answers_as_soon_as_the_report_ends() {
    let rig = rig().await;
    let slow = ask(&rig, &request("plain", "slow", "")).await;
    let start = Instant::now();
    rig.lifecycle.reader.get(&me(), slow, Some(Duration::from_secs(20))).await.unwrap();
    assert_eq!(rig.row(slow).status(), Status::Succeeded);
    assert!(start.elapsed() < Duration::from_millis(6300), "{:?}", start.elapsed());

    rig.queue.loses_everything.store(true, Relaxed);
    let stuck = ask(&rig, &request("plain", "quick", "")).await;
    pass(1).await;
    for (wait, reads, seconds) in [(None, 5..=5, 1), (Some(0), 1..=1, 0), (Some(3), 6..=7, 3), (Some(999), 27..=30, 25)]
    {
        rig.faults.take_calls();
        let start = Instant::now();
        let found = rig.lifecycle.reader.get(&me(), stuck, wait.map(Duration::from_secs)).await.unwrap();
        assert!(matches!(found, Found::Report(report) if report.status() == Status::Queued));
        assert!(reads.contains(&rig.faults.take_calls().len()), "wait {wait:?}");
        assert_eq!(start.elapsed().as_secs(), seconds);
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_pages_through_the_callers_own_newest_first() {
    let (rig, mut asked) = (rig().await, Vec::new());
    for n in 0..7 {
        asked.insert(0, ask(&rig, &request("plain", "quick", &n.to_string())).await);
        rig.lifecycle.requester.request(&caller("other"), &request("plain", "quick", &n.to_string())).await.unwrap();
    }
    let first = rig.lifecycle.reader.list(&me(), &Default::default(), None, 4).await.unwrap();
    let second = rig.lifecycle.reader.list(&me(), &Default::default(), first.next.as_deref(), 4).await.unwrap();
    assert_eq!(Vec::from_iter(first.items.iter().chain(&second.items).map(|report| report.hashcode)), asked);
    assert_eq!(second.next, None);
}

#[tokio::test(start_paused = true)]
async fn a_page_of_large_reports_is_cut_short_and_loses_none() {
    let rig = rig().await;
    rig.queue.loses_everything.store(true, Relaxed);
    for n in 0..30 {
        ask(&rig, &request("plain", &n.to_string(), &"\u{1}".repeat(10_000))).await;
    }
    let first = rig.lifecycle.reader.list(&me(), &Default::default(), None, 100).await.unwrap();
    let second = rig.lifecycle.reader.list(&me(), &Default::default(), first.next.as_deref(), 100).await.unwrap();
    assert_eq!((first.items.len(), second.items.len(), second.next), (18, 12, None));
}

#[tokio::test(start_paused = true)]
async fn an_inline_row_with_a_key_twice_is_refused() {
    let refusal = rig()
        .await
        .lifecycle
        .requester
        .request(&me(), &with_rows(r#"[{"a": 1}, {"a": 8, "a": 9}]"#))
        .await
        .unwrap_err();
    assert!(refusal.to_string().starts_with("data.lines: row 2: the key `a` comes twice"), "{refusal}");
}

#[tokio::test(start_paused = true)]
async fn a_quick_report_costs_its_worker_one_read_and_two_writes() {
    let rig = rig().await;
    rig.queue.loses_everything.store(true, Relaxed);
    let message = Message::new(ask(&rig, &request("plain", "quick", "")).await, rig.faults.now());
    rig.faults.take_calls();
    let delivery = Receipt { body: message.body(), enqueued_at: message.sent_at, first_received_at: message.sent_at };
    rig.lifecycle.worker.work(&delivery, LEASE).await;
    let mut calls = rig.faults.take_calls();
    calls.retain(|call| !call.contains("Upload"));
    // The last write is a transaction, and has a send after it, only because this catalog has a webhook.
    // The calls after that send are the relay's.
    assert_eq!(calls[..4], ["GetItem", "PutItem", "TransactWriteItems", "SendMessage"]);
}

#[tokio::test(start_paused = true)]
async fn large_parameters_stay_out_of_the_row_that_each_heartbeat_writes() {
    let (rig, long) = (rig().await, "x".repeat(10_000));
    let report = ended(&rig, ask(&rig, &request("plain", "slow", &long)).await).await;
    assert!(report.file().is_some() && rig.table.scan("reports")[0].to_string().len() < 4000);
    let params = rig.lifecycle.reader.params_json(&report).await.unwrap().unwrap();
    assert_eq!(params, format!(r#"{{"how":"slow","q":"{long}"}}"#));
    rig.lifecycle.canceller.delete(&me(), report.hashcode).await.unwrap();
    assert_eq!(rig.file_keys(), [""; 0]);
}
