//! What a release has stored must open in every later one. The samples in `tests/stored/` are never edited.

use reportq_catalog::{Catalog, Manifest};
use reportq_outbox::State;
use reportq_reports::{Files, Message, Status};

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn rows_and_events_of_format_1_open_and_go_on() {
    let rig = rig().await;
    for put in include_str!("../stored/format-1/items.jsonl").lines() {
        assert_eq!(rig.table.database.answer("PutItem", put.as_bytes()).status, 200);
    }
    let statuses = async || {
        let reports = rig.lifecycle.list(&me(), &Default::default(), None, 10).await.unwrap().items;
        Vec::from_iter(reports.iter().rev().map(|report| (report.status(), report.is_dead_letter())))
    };
    let finished =
        [(Status::Succeeded, false), (Status::Failed, false), (Status::Failed, true), (Status::Cancelled, false)];
    assert_eq!(statuses().await, [&finished[..], &[(Status::Running, false), (Status::Queued, false)]].concat());
    for (state, count) in [(State::Pending, 1), (State::History, 2)] {
        assert_eq!(rig.lifecycle.outbox.list(state, None, 10).await.unwrap().items.len(), count);
    }

    pass(600).await;
    rig.lifecycle.sweep().await;
    pass(60).await;
    assert_eq!(statuses().await, [&finished[..], &[(Status::Succeeded, false); 2]].concat());
}

#[tokio::test(start_paused = true)]
async fn a_row_of_format_2_opens_with_its_parameters() {
    let (rig, params) = (rig().await, include_str!("../stored/format-2/params.json"));
    assert_eq!(rig.table.database.answer("PutItem", include_bytes!("../stored/format-2/items.jsonl")).status, 200);
    let [report] = &rig.lifecycle.list(&me(), &Default::default(), None, 10).await.unwrap().items[..] else { panic!() };
    rig.bucket.put(&report.order.params_file.as_ref().unwrap().key, params.into()).await.unwrap();
    assert_eq!(report.status(), Status::Succeeded);
    assert_eq!(rig.lifecycle.params_json(report).await.unwrap().unwrap(), params);
}

#[test]
fn a_message_and_a_catalog_of_format_1_open() {
    let message = Message::parse(include_str!("../stored/format-1/message.json")).unwrap();
    assert_eq!(message.sent_at.timestamp_millis(), 1_800_000_000_123);
    let manifest = Manifest::from_json(include_bytes!("../stored/format-1/manifest.json")).unwrap();
    assert_eq!(manifest.files["data/a.csv"].bytes, 2);
    assert_eq!(Catalog::new(String::new(), String::new(), &manifest).definitions().count(), 1);
}
