//! Leases, retries, the DLQ and redrive.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use reportq_reports::{Caller, Disposition, Hashcode, Message, Receipt, Report, Request, Status, StoredParams};
use reportq_tests::{LEASE, Rig, request};
use reportq_world::World;

use crate::support::*;

fn code(report: &Report) -> &str {
    &report.last_failure.as_ref().unwrap().code
}

/// Takes the source down until a report and its message are dead.
async fn dead_letter(rig: &Rig, q: &str) -> Hashcode {
    rig.source.is_down.store(true, Relaxed);
    let report = ended(rig, ask(rig, &request("plain", "quick", q)).await).await;
    assert!(report.is_dead_letter());
    pass(20).await;
    rig.source.is_down.store(false, Relaxed);
    report.hashcode
}

#[tokio::test(start_paused = true)]
async fn heartbeats_keep_a_long_job_from_duplicates_and_the_sweeper() {
    let rig = rig().await;
    let hashcode = ask(&rig, &request("plain", "slow", "")).await;
    for _ in 0..8 {
        rig.queue.enqueue(Message::new(hashcode, rig.faults.now()).body());
        rig.lifecycle.sweeper.sweep().await;
        pass(1).await;
    }
    assert_eq!(
        (ended(&rig, hashcode).await.status(), attempts_made(&rig), rig.file_keys().len()),
        (Status::Succeeded, 1, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_permanent_error_fails_at_once_and_is_no_dead_letter() {
    let rig = rig().await;
    let report = ended(&rig, ask(&rig, &request("plain", "wrong", "")).await).await;
    pass(60).await;
    assert_eq!(
        (report.status(), report.attempts, code(&report), report.is_dead_letter()),
        (Status::Failed, 1, "bad_data", false)
    );
    assert!(rig.queue.dead_bodies().is_empty() && rig.file_keys().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_source_that_stops_mid_body_publishes_nothing_and_ends_in_the_dlq_for_two_weeks() {
    let rig = rig().await;
    let report = rig.row(dead_letter(&rig, "").await);
    assert_eq!((report.attempts, code(&report)), (3, "source_unavailable"));
    assert_eq!((report.expires_at().unwrap() - report.finished_at().unwrap()).num_days(), 14);
    assert_eq!(
        (rig.queue.dead_bodies().len(), rig.file_keys().len(), rig.bucket.unfinished.lock().unwrap().len()),
        (1, 0, 0)
    );
    assert_eq!(rig.lifecycle.redriver.dead_letters(None, 10).await.unwrap().items, [report]);
}

#[tokio::test(start_paused = true)]
async fn a_sources_retry_after_is_honoured() {
    let rig = rig().await;
    let report = ended(&rig, ask(&rig, &request("plain", "busy", "")).await).await;
    assert_eq!((report.finished_at().unwrap() - report.created_at).num_seconds(), 80);
}

#[tokio::test(start_paused = true)]
async fn a_job_that_hangs_is_stopped_before_the_deadline_and_holds_up_no_other() {
    let rig = rig().await;
    let hung = ask(&rig, &request("plain", "hang", "")).await;
    assert_eq!(ended(&rig, ask(&rig, &request("plain", "quick", "")).await).await.status(), Status::Succeeded);
    let report = ended(&rig, hung).await;
    assert_eq!((report.attempts, code(&report), rig.bucket.unfinished.lock().unwrap().len()), (3, "timeout", 0));
}

#[tokio::test(start_paused = true)]
async fn a_job_that_kills_its_worker_runs_again_and_then_fails_with_advice() {
    let rig = rig().await;
    let report = ended(&rig, ask(&rig, &request("plain", "killer", "")).await).await;
    assert_eq!((attempts_made(&rig), code(&report), report.is_dead_letter()), (3, "worker_lost", true));
    let advice = report.last_failure.unwrap().detail;
    assert!(advice.contains("WorkerMemory") && advice.contains("3,008 MB"), "{advice}");
    pass(20).await;
    assert!(!rig.queue.dead_bodies().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_lost_message_is_sent_again_at_no_cost_in_attempts() {
    let rig = rig().await;
    rig.queue.loses_everything.store(true, Relaxed);
    let hashcode = ask(&rig, &request("plain", "quick", "")).await;
    let mut resent_at = Vec::new();
    for minute in 1..=40 {
        pass(60).await;
        resent_at.extend((rig.lifecycle.sweeper.sweep().await.rescued == 1).then_some(minute));
    }
    assert_eq!(resent_at, [5, 15, 35]);
    rig.queue.loses_everything.store(false, Relaxed);
    let report = ended(&rig, hashcode).await;
    assert_eq!((report.status(), report.attempts), (Status::Succeeded, 1));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_puts_the_report_back_at_no_cost_in_attempts() {
    let rig = rig().await;
    let hashcode = ask(&rig, &request("plain", "hang", "")).await;
    pass(2).await;
    rig.lifecycle.worker.shutdown.cancel();
    pass(2).await;
    assert_eq!((rig.row(hashcode).status(), rig.row(hashcode).attempts), (Status::Queued, 0));
}

#[tokio::test(start_paused = true)]
async fn our_redrive_reopens_the_chosen_and_clears_only_their_copies() {
    let rig = rig().await;
    let (chosen, other) = (dead_letter(&rig, "a").await, dead_letter(&rig, "b").await);
    rig.queue.enqueue("not a message".into());
    pass(20).await;
    assert_eq!(rig.queue.dead_bodies().len(), 3);
    let first = rig.lifecycle.redriver.dead_letters(None, 1).await.unwrap();
    let second = rig.lifecycle.redriver.dead_letters(first.next.as_deref(), 1).await.unwrap();
    assert_eq!((first.items[0].hashcode, second.items[0].hashcode, second.next), (other, chosen, None));

    assert_eq!(rig.lifecycle.redriver.redrive(Some(vec![chosen])).await.unwrap().hashcodes, [chosen]);
    assert_eq!((ended(&rig, chosen).await.status(), rig.queue.dead_bodies().len()), (Status::Succeeded, 2));
    assert_eq!(rig.lifecycle.redriver.redrive(None).await.unwrap().hashcodes, [other]);
    assert_eq!(ended(&rig, other).await.status(), Status::Succeeded);
    assert_eq!(rig.queue.dead_bodies(), ["not a message"]);
}

#[tokio::test(start_paused = true)]
async fn a_redrive_keeps_the_passed_claims_and_the_day_that_was_meant() {
    let rig = rig().await;
    rig.catalogs.publish(
        "filename = '{day} {date}'
        params.how.type = 'text'
        params.q.type = 'text'
        params.tenant = { type = 'text', claim = 'tenant' }
        params.day = { type = 'date', default = 'yesterday' }",
    );
    let claims = |tenant: &str| [("tenant".to_owned(), vec![tenant.to_owned()])].into();
    let backend = Caller { claims: claims("own"), trusted: true, ..me() };
    let asked = Request { claims: Some(claims("passed")), ..request("plain", "quick", "") };
    rig.source.is_down.store(true, Relaxed);
    let dead = ended(&rig, rig.lifecycle.requester.request(&backend, &asked).await.unwrap().hashcode).await;
    assert!(matches!(&dead.spec.params, StoredParams::InRow(json) if json.contains("passed")));

    pass(2 * 24 * 3600).await;
    rig.source.is_down.store(false, Relaxed);
    assert_eq!(rig.lifecycle.redriver.redrive(None).await.unwrap().hashcodes, [dead.hashcode]);
    let made = ended(&rig, dead.hashcode).await;
    assert_eq!((made.status(), made.spec), (Status::Succeeded, dead.spec));
}

#[tokio::test(start_paused = true)]
async fn sqs_redrive_reopens_a_report_and_a_late_message_of_ours_does_not() {
    let rig = rig().await;
    let hashcode = dead_letter(&rig, "").await;
    rig.queue.enqueue(Message::new(hashcode, rig.faults.now()).body());
    pass(20).await;
    assert_eq!((rig.row(hashcode).is_dead_letter(), rig.queue.dead_bodies().len()), (true, 2));
    let stale = Message::new(hashcode, rig.row(hashcode).created_at);
    let (enqueued_at, first_received_at) = (stale.sent_at, rig.faults.now());
    let duplicate = Receipt { body: stale.body(), enqueued_at, first_received_at };
    assert_eq!(rig.lifecycle.worker.work(&duplicate, LEASE).await, Disposition::DeadLetter);
    rig.queue.move_back_from_dlq();
    pass(5).await;
    assert_eq!((rig.row(hashcode).status(), attempts_made(&rig)), (Status::Succeeded, 4));
}

#[tokio::test(start_paused = true)]
async fn a_redrive_of_either_kind_runs_under_the_current_catalog_or_not_at_all() {
    for is_native in [false, true] {
        let rig = rig().await;
        let (fits, refused) = (dead_letter(&rig, "a").await, dead_letter(&rig, "b").await);
        rig.catalogs.publish(
            "params = { how.type = 'text', q = { type = 'text', choices = ['a'] }, n = { type = 'integer', default = 1 } }",
        );
        if is_native {
            rig.queue.move_back_from_dlq();
        } else {
            let [(skipped, why)] = &rig.lifecycle.redriver.redrive(None).await.unwrap().skipped[..] else {
                panic!("not one")
            };
            assert!(*skipped == refused && why.contains("params.q"), "{why}");
        }
        pass(20).await;
        let spec = rig.row(fits).spec;
        assert_eq!(
            (spec.catalog.as_str(), spec.params),
            ("2", StoredParams::InRow(r#"{"how":"quick","q":"a","n":1}"#.into()))
        );
        assert_eq!((rig.row(fits).status(), attempts_made(&rig)), (Status::Succeeded, 7));
        assert_eq!((rig.row(refused).is_dead_letter(), rig.queue.dead_bodies().len()), (true, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_message_that_sqs_stamps_a_moment_after_our_clock_is_no_redrive() {
    let rig = rig().await;
    let hashcode = dead_letter(&rig, "").await;
    let ended_at = rig.row(hashcode).finished_at().unwrap();
    let stamped = ended_at + Duration::from_millis(1500);
    let late =
        Receipt { body: Message::new(hashcode, ended_at).body(), enqueued_at: stamped, first_received_at: stamped };
    assert_eq!(rig.lifecycle.worker.work(&late, LEASE).await, Disposition::DeadLetter);
}

#[tokio::test(start_paused = true)]
async fn a_redrive_of_many_named_reports_stops_in_time_and_says_that_there_is_more() {
    let rig = rig().await;
    let hashcode = dead_letter(&rig, "").await;
    let start = tokio::time::Instant::now();
    let redriven = rig.lifecycle.redriver.redrive(Some(vec![hashcode; 20_000])).await.unwrap();
    assert!(redriven.more && start.elapsed() < Duration::from_secs(25), "{:?}", start.elapsed());
}

#[tokio::test(start_paused = true)]
async fn the_sweeper_measures_the_longest_wait_for_a_worker() {
    let rig = rig().await;
    assert_eq!(rig.lifecycle.sweeper.longest_wait().await.unwrap(), Duration::ZERO);
    rig.queue.loses_everything.store(true, Relaxed);
    for q in ["a", "b"] {
        ask(&rig, &request("plain", "quick", q)).await;
        pass(1000).await;
        rig.lifecycle.sweeper.sweep().await;
    }
    assert_eq!(rig.lifecycle.sweeper.longest_wait().await.unwrap().as_secs(), 2000);
}

#[tokio::test(start_paused = true)]
async fn a_redriven_report_does_not_displace_a_newer_equal_run() {
    let rig = rig().await;
    let old = dead_letter(&rig, "").await;
    rig.queue.loses_everything.store(true, Relaxed);
    let newer = ask(&rig, &request("plain", "quick", "")).await;
    assert_eq!(rig.lifecycle.redriver.redrive(None).await.unwrap().hashcodes, [old]);
    assert_ne!(newer, old);
    assert_eq!(ask(&rig, &request("plain", "quick", "")).await, newer);
}

#[tokio::test(start_paused = true)]
async fn after_a_rollback_no_request_joins_a_run_that_was_redriven_under_the_newer_catalog() {
    let rig = rig().await;
    let old = dead_letter(&rig, "").await;
    rig.queue.loses_everything.store(true, Relaxed);
    rig.catalogs.publish("params = { how.type = 'text', q.type = 'text' }");
    rig.lifecycle.redriver.redrive(None).await.unwrap();
    rig.catalogs.versions.lock().unwrap().pop();
    assert_ne!(ask(&rig, &request("plain", "quick", "")).await, old);
}
