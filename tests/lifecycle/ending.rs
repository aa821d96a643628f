//! Cancel, delete, expiry and links.

use std::time::Duration;

use reportq_reports::{Expiry, Found, Hashcode, Request, Status};
use reportq_tests::{Rig, caller, request};
use reportq_world::World;
use serde_json::{json, value::to_raw_value};

use crate::support::*;

async fn get(rig: &Rig, hashcode: Hashcode) -> Found {
    rig.lifecycle.reader.get(&me(), hashcode, Some(Duration::ZERO)).await.unwrap()
}

#[tokio::test(start_paused = true)]
async fn cancel_stops_a_running_job_within_one_heartbeat() {
    let rig = rig().await;
    let hashcode = ask(&rig, &request("plain", "hang", "")).await;
    pass(2).await;
    assert!(matches!(rig.lifecycle.canceller.cancel(&caller("other"), hashcode).await.unwrap(), Found::Nothing));
    assert_eq!(rig.bucket.unfinished.lock().unwrap().len(), 1);
    rig.lifecycle.canceller.cancel(&me(), hashcode).await.unwrap();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    assert_eq!((rig.row(hashcode).status(), rig.bucket.unfinished.lock().unwrap().len()), (Status::Cancelled, 0));
    assert_eq!(told(&rig), ["cancelled"]);
}

#[tokio::test(start_paused = true)]
async fn delete_removes_the_row_the_file_and_the_inline_rows_and_the_hashcode_is_never_given_again() {
    let rig = rig().await;
    let rows = json!([{ "text": "x".repeat(500_000) }]);
    let large =
        Request { data: [("lines".into(), to_raw_value(&rows).unwrap())].into(), ..request("inline", "quick", "") };
    let report = ended(&rig, ask(&rig, &large).await).await;
    assert!(report.file().unwrap().bytes > 500_000);
    assert_eq!(rig.file_keys().len(), 2);
    rig.lifecycle.canceller.delete(&me(), report.hashcode).await.unwrap();
    assert!(rig.file_keys().is_empty() && rig.table.scan("reports").is_empty());
    assert_ne!(ask(&rig, &large).await, report.hashcode);
    assert!(matches!(get(&rig, report.hashcode).await, Found::Nothing));
}

#[tokio::test(start_paused = true)]
async fn an_expired_report_is_never_served_before_or_after_its_row_goes() {
    for expiry in [Expiry::Ttl, Expiry::Sweeper] {
        let rig = Rig::start(1, expiry).await;
        let remove_expired =
            async || if expiry == Expiry::Ttl { rig.run_ttl() } else { _ = rig.lifecycle.sweeper.sweep().await };
        let brief = Request { max_age: Some(Duration::from_secs(3600)), ..request("brief", "quick", "") };
        let hashcode = ended(&rig, ask(&rig, &brief).await).await.hashcode;
        pass(21).await;
        assert!(matches!(get(&rig, hashcode).await, Found::Expired));
        assert!(rig.lifecycle.reader.list(&me(), &Default::default(), None, 10).await.unwrap().items.is_empty());
        assert_eq!(rig.file_keys().len(), 1);

        remove_expired().await;
        pass(1).await;
        assert!(rig.file_keys().is_empty() && matches!(get(&rig, hashcode).await, Found::Expired));
        assert!(matches!(rig.lifecycle.reader.get(&caller("other"), hashcode, None).await.unwrap(), Found::Nothing));
        assert_eq!(told(&rig), ["expired", "succeeded"]);

        pass(8 * 86_400).await;
        remove_expired().await;
        assert!(rig.table.scan("reports").is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn each_link_is_signed_afresh_and_never_outlives_the_report() {
    let rig = rig().await;
    let lasts_until = async |report| {
        let link = rig.lifecycle.reader.link(report).await.unwrap().unwrap();
        link.split_once("until=").unwrap().1.parse::<i64>().unwrap()
    };
    let brief = ended(&rig, ask(&rig, &request("brief", "quick", "")).await).await;
    assert!(lasts_until(&brief).await <= brief.expires_at().unwrap().timestamp_millis());
    let plain = ended(&rig, ask(&rig, &request("plain", "quick", "")).await).await;
    for _ in 0..2 {
        assert_eq!(lasts_until(&plain).await, rig.faults.now().timestamp_millis() + 600_000);
        pass(3600).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_error_is_never_a_missing_report() {
    let rig = rig().await;
    let hashcode = ended(&rig, ask(&rig, &request("plain", "quick", "")).await).await.hashcode;
    let mut elsewhere = rig.lifecycle.writer.store.clone();
    elsewhere.table = "gone".into();
    assert!(elsewhere.get(hashcode).await.is_err());

    let mut row = rig.table.scan("reports").remove(0);
    row["format_version"] = json!({ "N": "999" });
    rig.table.database.answer("PutItem", json!({ "TableName": "reports", "Item": row }).to_string().as_bytes());
    let error = rig.lifecycle.reader.get(&me(), hashcode, None).await.unwrap_err();
    assert!(error.to_string().contains("newer release"), "{error}");
}
