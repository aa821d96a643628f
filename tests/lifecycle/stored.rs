//! What a release has stored must open in every later one. The samples in `tests/stored/` are never edited.

use std::sync::atomic::Ordering::Relaxed;

use reportq_catalog::{Catalog, Format, Manifest};
use reportq_outbox::State;
use reportq_reports::{Caller, Files, Message, Status, StoredParams, open_catalog};
use reportq_tests::{PARAMS, request};
use serde_json::json;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn rows_and_events_of_format_1_open_and_go_on() {
    let rig = rig().await;
    for put in include_str!("../stored/format-1/items.jsonl").lines() {
        assert_eq!(rig.table.database.answer("PutItem", put.as_bytes()).status, 200);
    }
    let statuses = async || {
        let reports = rig.lifecycle.reader.list(&me(), &Default::default(), None, 10).await.unwrap().items;
        Vec::from_iter(reports.iter().rev().map(|report| (report.status(), report.is_dead_letter())))
    };
    let finished =
        [(Status::Succeeded, false), (Status::Failed, false), (Status::Failed, true), (Status::Cancelled, false)];
    assert_eq!(statuses().await, [&finished[..], &[(Status::Running, false), (Status::Queued, false)]].concat());
    for (state, count) in [(State::Pending, 1), (State::History, 2)] {
        assert_eq!(rig.lifecycle.writer.outbox.list(state, None, 10).await.unwrap().items.len(), count);
    }

    pass(600).await;
    rig.lifecycle.sweeper.sweep().await;
    pass(60).await;
    assert_eq!(statuses().await, [&finished[..], &[(Status::Succeeded, false); 2]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_row_of_format_2_opens_with_its_parameters() {
    let (rig, params) = (rig().await, include_str!("../stored/format-2/params.json"));
    assert_eq!(rig.table.database.answer("PutItem", include_bytes!("../stored/format-2/items.jsonl")).status, 200);
    let [report] = &rig.lifecycle.reader.list(&me(), &Default::default(), None, 10).await.unwrap().items[..] else {
        panic!()
    };
    let StoredParams::InFile { digest, .. } = &report.spec.params else { panic!("they are in the row") };
    rig.bucket.put(&format!("{}params-{digest}.json", report.hashcode.folder()), params.into()).await.unwrap();
    assert_eq!(report.status(), Status::Succeeded);
    assert_eq!(rig.lifecycle.reader.params_json(report).await.unwrap().unwrap(), params);
}

#[tokio::test(start_paused = true)]
async fn schedules_runs_and_deliveries_of_format_3_open_and_go_on() {
    let (rig, operator) = (rig().await, Caller { operator: true, ..me() });
    rig.catalogs.publish_with(PARAMS, &[("statements", include_str!("../stored/format-3/statements.toml").into())]);
    for put in include_str!("../stored/format-3/items.jsonl").lines() {
        assert_eq!(rig.table.database.answer("PutItem", put.as_bytes()).status, 200);
    }
    pass(150).await;
    let own = rig.lifecycle.book.list(&me(), None, 10).await.unwrap().items.remove(0);
    assert_eq!(own.schedule.deliver[0].subject.as_deref(), Some("Für {q}"));
    let statuses = async |id: &str| {
        let runs = rig.lifecycle.book.runs(&operator, id, None, 3).await.unwrap().items;
        Vec::from_iter(runs.iter().map(|run| (run.status().name(), run.counts.map(|counts| counts.succeeded))))
    };
    assert_eq!(statuses(&own.id).await, [("queued", None), ("succeeded", None), ("missed", None)]);
    assert_eq!(statuses("statements").await, [("queued", Some(0)), ("running", Some(0))]);
    let reports = rig.lifecycle.reader.list(&me(), &Default::default(), None, 10).await.unwrap().items;
    let deliveries = reports.iter().flat_map(|report| &report.deliveries).map(|delivery| delivery.status.name());
    assert_eq!(Vec::from_iter(deliveries), ["pending", "pending", "sent", "failed"]);

    for _ in 0..4 {
        pass(600).await;
        rig.lifecycle.sweeper.sweep().await;
        assert_eq!(rig.scheduler.sweep().await.errors, 0);
    }
    assert_eq!(statuses(&own.id).await, [("succeeded", None), ("missed", None), ("missed", None)]);
    assert_eq!(statuses("statements").await, [("failed", Some(2)); 2]);
    assert_eq!(rig.post.arrivals.lock().unwrap().len(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_word_report_and_its_schedule_of_format_4_open() {
    let (rig, owner) = (rig().await, Caller { id: "local".into(), ..me() });
    for put in include_str!("../stored/format-4/items.jsonl").lines() {
        assert_eq!(rig.table.database.answer("PutItem", put.as_bytes()).status, 200);
    }
    let report = rig.lifecycle.reader.list(&owner, &Default::default(), None, 10).await.unwrap().items.remove(0);
    assert_eq!((report.spec.options.format, report.file().unwrap().name.as_str()), (Format::Docx, "reminder.docx"));
    let saved = rig.lifecycle.book.list(&owner, None, 10).await.unwrap().items.remove(0);
    assert_eq!(saved.schedule.format, Format::Docx);
}

#[test]
fn a_message_and_a_catalog_of_format_1_open() {
    let message = Message::parse(include_str!("../stored/format-1/message.json")).unwrap();
    assert_eq!(message.sent_at.timestamp_millis(), 1_800_000_000_123);
    let manifest = Manifest::from_json(include_bytes!("../stored/format-1/manifest.json")).unwrap();
    assert_eq!(manifest.files["data/a.csv"].bytes, 2);
    assert_eq!(Catalog::new(String::new(), String::new(), &manifest).definitions().count(), 1);
}

#[test]
fn a_catalog_of_format_5_opens_with_its_access_rules() {
    let manifest = Manifest::from_json(include_bytes!("../stored/format-5/manifest.json")).unwrap();
    let catalog = open_catalog(String::new(), String::new(), &manifest);
    let orders = catalog.definitions().next().unwrap();
    let rules: Vec<_> = orders.rules().map(ToString::to_string).collect();
    assert_eq!(rules, [r#"{ where = "tenant = $tenant_id" }"#]);
    assert_eq!(orders.missing_claims(&Default::default()), ["tenant_id"]);
}

#[tokio::test(start_paused = true)]
async fn what_a_newer_release_added_to_a_row_is_kept_and_its_request_is_left_to_it() {
    for is_in_request in [false, true] {
        let rig = rig().await;
        rig.queue.loses_everything.store(true, Relaxed);
        let hashcode = ask(&rig, &request("plain", "slow", "")).await;
        let (mut row, added) = (rig.table.scan("reports").remove(0), json!({ "M": { "a": { "N": "1" } } }));
        let places = ["", "/progress/M", "/order/M"].into_iter().take(2 + usize::from(is_in_request));
        places.clone().for_each(|place| row.pointer_mut(place).unwrap()["newer"] = added.clone());
        row["state"]["M"]["queued"]["M"]["newer"] = added.clone();
        rig.table.database.answer("PutItem", json!({ "TableName": "reports", "Item": row }).to_string().as_bytes());

        rig.queue.loses_everything.store(false, Relaxed);
        rig.queue.enqueue(Message::new(hashcode, rig.row(hashcode).created_at).body());
        pass(60).await;
        rig.lifecycle.canceller.cancel(&me(), hashcode).await.unwrap();

        let expected = if is_in_request { (Status::Cancelled, 0) } else { (Status::Succeeded, 1) };
        assert_eq!((rig.row(hashcode).status(), attempts_made(&rig)), expected);
        let row = rig.table.scan("reports").remove(0);
        places.for_each(|place| assert_eq!(row.pointer(place).unwrap()["newer"], added, "{place}"));
        assert!(!row["state"].to_string().contains("newer"));
    }
}
