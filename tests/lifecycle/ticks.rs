//! When schedules fire. `ticks/table.py` worked out the table with Python's `zoneinfo`.

use chrono::{DateTime, TimeDelta, Utc};
use reportq_catalog::schedule::Schedule;
use reportq_reports::{Caller, Run};
use reportq_tests::{PARAMS, Rig, schedule};
use reportq_world::World;
use serde_json::json;

use crate::support::*;

const DAY: u64 = 24 * 3600;

fn table() -> impl Iterator<Item = (Schedule, Vec<DateTime<Utc>>)> {
    include_str!("ticks/table.txt").lines().map(|line| {
        let [zone, cron, first, gaps] = Vec::from_iter(line.split(" | "))[..] else { panic!("{line}") };
        let mut ticks: Vec<DateTime<Utc>> = vec![first.parse().unwrap()];
        for (pattern, count) in gaps.split(' ').map(|word| word.split_once('x').unwrap()) {
            for minutes in (0..count.parse::<u32>().unwrap()).flat_map(|_| pattern.split(',')) {
                ticks.push(ticks[ticks.len() - 1] + TimeDelta::minutes(minutes.parse().unwrap()));
            }
        }
        let (starts_at, ends_at) = ("2027-02-01T00:01:00Z", "2028-01-31T23:59:00Z");
        (schedule(&json!({ "report": "plain", "cron": cron, "timezone": zone, "starts_at": starts_at, "ends_at": ends_at })), ticks)
    })
}

async fn create(rig: &Rig, schedule: Schedule) -> String {
    rig.lifecycle.book.create(&rig.lifecycle.requester, &me(), schedule).await.unwrap().id
}

/// Oldest first.
async fn runs(rig: &Rig, id: &str) -> Vec<Run> {
    let operator = Caller { operator: true, ..me() };
    rig.lifecycle.book.runs(&operator, id, None, 1000).await.unwrap().items.into_iter().rev().collect()
}

/// Each run's time of day, with a star if it was missed.
async fn history(rig: &Rig, id: &str) -> String {
    let word = |run: Run| format!("{}{}", run.tick.format("%H:%M"), if run.hashcode.is_none() { "*" } else { "" });
    Vec::from_iter(runs(rig, id).await.into_iter().map(word)).join(" ")
}

#[test]
fn a_year_of_ticks_is_that_of_the_table() {
    assert_eq!(table().count(), 40);
    for (schedule, expected) in table() {
        let ticks = Vec::from_iter(schedule.ticks_after(DateTime::UNIX_EPOCH));
        let differing = ticks.iter().zip(&expected).find(|(ours, theirs)| ours != theirs);
        assert_eq!((differing, ticks.len()), (None, expected.len()), "{schedule:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_year_of_sweeps_makes_one_report_for_each_weekly_and_monthly_tick() {
    let (rig, mut made) = (rig().await, Vec::new());
    for (schedule, ticks) in table().filter(|(_, ticks)| ticks.len() <= 53) {
        made.push((create(&rig, schedule).await, ticks));
    }
    while rig.faults.now() < "2028-02-06T00:00:00Z".parse::<DateTime<Utc>>().unwrap() {
        pass(5 * DAY).await;
        assert_eq!(rig.scheduler.sweep().await.errors, 0);
    }
    assert_eq!(made.len(), 20);
    for (id, ticks) in made {
        let tick_of_its_report = |run: Run| rig.row(run.hashcode.unwrap()).spec.scheduled.unwrap().tick;
        assert_eq!(Vec::from_iter(runs(&rig, &id).await.into_iter().map(tick_of_its_report)), ticks);
    }
}

#[tokio::test(start_paused = true)]
async fn after_downtime_a_week_or_a_hundred_ticks_are_run_and_the_rest_are_missed() {
    for (cron, catch_up, ticks, made) in
        [("0 9 * * *", "all", 10, 7), ("0 9 * * *", "latest", 10, 1), ("* * * * *", "all", 14_400, 100)]
    {
        let rig = rig().await;
        let ends_at = "2027-01-25T08:00:00Z";
        let id = create(
            &rig,
            schedule(&json!({ "report": "plain", "cron": cron, "catch_up": catch_up, "ends_at": ends_at })),
        )
        .await;
        pass(10 * DAY).await;
        for _ in 0..3 {
            rig.scheduler.sweep().await;
            pass(60).await;
        }
        let runs = runs(&rig, &id).await;
        assert_eq!(runs.iter().map(|run| run.span().0).sum::<u64>(), ticks);
        assert_eq!(runs.iter().rev().take_while(|run| run.hashcode.is_some()).count(), made);
        assert_eq!(runs.iter().filter(|run| run.hashcode.is_some()).count(), made);
    }
}

#[tokio::test(start_paused = true)]
async fn a_publish_neither_repeats_nor_drops_a_tick_and_a_pause_is_not_made_up() {
    let rig = rig().await;
    for keys in
        ["cron = '*/2 * * * *'", "cron = '* * * * *'", "cron = '* * * * *'\npaused = true", "cron = '*/2 * * * *'"]
    {
        rig.catalogs.publish_with(PARAMS, &[("often", format!("report = 'plain'\n{keys}"))]);
        rig.scheduler.sweep().await;
        pass(190).await;
    }
    rig.scheduler.sweep().await;
    assert_eq!(history(&rig, "often").await, "08:02 08:04 08:05 08:06 08:10 08:12");
}

#[tokio::test(start_paused = true)]
async fn a_sweep_reads_no_schedule_that_is_not_due() {
    let (rig, mut calls) = (rig().await, Vec::new());
    for _ in 0..2 {
        for _ in 0..20 {
            create(&rig, schedule(&json!({ "report": "plain", "cron": "0 0 1 1 *" }))).await;
        }
        rig.scheduler.sweep().await;
        rig.faults.take_calls();
        rig.scheduler.sweep().await;
        calls.push(rig.faults.take_calls());
    }
    assert_eq!(calls, [["GetItem", "Query", "Query", "Query", "Query"]; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_was_saved_with_a_token_lapses_and_says_so() {
    let (rig, person) = (rig().await, reportq_tests::caller("jwt:issuer#jo"));
    let monthly = schedule(&json!({ "report": "plain", "cron": "0 0 1 * *" }));
    let id = rig.lifecycle.book.create(&rig.lifecycle.requester, &person, monthly).await.unwrap().id;
    for _ in 0..40 {
        pass(5 * DAY).await;
        rig.scheduler.sweep().await;
    }
    let runs = rig.lifecycle.book.runs(&person, &id, None, 10).await.unwrap().items;
    assert_eq!(
        Vec::from_iter(runs.iter().map(|run| run.status().name())),
        ["failed", "succeeded", "succeeded", "succeeded"]
    );
    assert!(runs[0].error.as_ref().unwrap().detail.contains("lapsed"));
}

#[tokio::test(start_paused = true)]
async fn a_change_that_is_made_while_nothing_sweeps_counts_from_when_it_was_made() {
    for (keys, expected) in [("cron = '* * * * *'\npaused = true", "08:01"), ("cron = '10 8 * * *'", "08:01 08:10")] {
        let rig = rig().await;
        rig.catalogs.publish_with(PARAMS, &[("often", "report = 'plain'\ncron = '* * * * *'".into())]);
        rig.scheduler.sweep().await;
        pass(90).await;
        rig.catalogs.publish_with(PARAMS, &[("often", format!("report = 'plain'\n{keys}"))]);
        pass(3600).await;
        rig.scheduler.sweep().await;
        assert_eq!(history(&rig, "often").await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn of_the_ticks_that_are_caught_up_the_last_is_left_at_a_path_that_they_share() {
    let rig = rig().await;
    let keys = "report = 'plain'\ncron = '* * * * *'\nfilename = 'now'\ndeliver = [{ destination = 'latest' }]";
    rig.catalogs.publish_with(PARAMS, &[("often", keys.into())]);
    rig.scheduler.sweep().await;
    pass(20 * 60).await;
    rig.scheduler.sweep().await;
    for _ in 0..20 {
        pass(10).await;
        rig.lifecycle.sweeper.sweep().await;
    }
    let reports = Vec::from_iter(runs(&rig, "often").await.into_iter().map(|run| rig.row(run.hashcode.unwrap())));
    assert!(!reports.iter().any(|report| report.has_pending_deliveries()));
    let tick_of = |id: &String| reports.iter().position(|report| report.delivery_id(0).as_ref() == Some(id)).unwrap();
    let arrived = Vec::from_iter(rig.post.arrivals.lock().unwrap().iter().map(|arrival| tick_of(&arrival.id)));
    assert!(arrived.is_sorted() && arrived.last() == Some(&19), "{arrived:?}");
}
