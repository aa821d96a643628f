//! Promise 7: each tick makes exactly one run, or is recorded as missed.

use std::{collections::BTreeMap, time::Duration};

use reportq_catalog::schedule::Schedule;
use reportq_reports::{Caller, Report, Run, RunStatus, Status};
use reportq_world::World;
use serde_json::json;
use tokio::time::sleep;

use crate::{Rig, caller, catalogs::PARAMS, generator::LIST, lock, process::Process, schedule};

/// The clock starts at 08:00 on this day.
const FIRST_MINUTE: i64 = 1_800_000_000 / 60;
const STATEMENTS: &str = "statements";

fn operator() -> Caller {
    Caller { operator: true, ..caller("operator") }
}

/// Two ticks, both in the storm. Every version differs, and has the same timing.
pub fn publish(rig: &Rig) {
    let statements = format!(
        r#"report = "brief"
        cron = "* * * * *"
        ends_at = "2027-01-15T08:02:00Z"
        for_each.report = "list"
        filename = "{{q}}"
        deliver = [{{ destination = "mail", subject = "{}" }}, {{ destination = "drop" }}]"#,
        rig.faults.random()
    );
    rig.catalogs.publish_with(PARAMS, &[(STATEMENTS, statements)]);
}

/// Five ticks. The last three pass while nothing sweeps.
fn callers_schedule(rig: &Rig) -> Schedule {
    schedule(&json!({
        "report": "plain",
        "params": { "how": if rig.faults.below(4) == 0 { "wrong" } else { "quick" } },
        "cron": "* * * * *",
        "ends_at": "2027-01-15T08:05:00Z",
        "catch_up": "latest",
        "deliver": [{ "destination": "mail", "to": "jo@ok.example" }],
    }))
}

/// Gives the id of the caller's schedule, a few seconds before the first tick.
pub async fn set_up(rig: &Rig) -> String {
    publish(rig);
    rig.scheduler.sweep().await;
    let created = rig.lifecycle.book.create(&rig.lifecycle.requester, &caller("acme"), callers_schedule(rig)).await;
    sleep(Duration::from_secs(55)).await;
    created.expect("no fault strikes yet").id
}

/// Two sweepers at once, and now and then the schedule's owner.
pub async fn act(rig: &Rig, id: &str) {
    let (book, requester, owner) = (&rig.lifecycle.book, &rig.lifecycle.requester, caller("acme"));
    let sweep = async || {
        sleep(rig.faults.up_to(Duration::from_millis(50))).await;
        Process::run(rig.scheduler.sweep()).await
    };
    let change = async {
        match rig.faults.below(12) {
            0 | 1 => _ = Process::run(book.replace(requester, &owner, id, callers_schedule(rig))).await,
            2 => _ = Process::run(book.run_now(requester, &owner, id)).await,
            _ => {}
        }
    };
    tokio::join!(biased; sweep(), sweep(), change);
}

pub async fn check(rig: &Rig, callers: &str, tally: &mut BTreeMap<String, usize>) -> Result<(), String> {
    let mut accounted_for = 0;
    for (who, id, ticks) in [(operator(), STATEMENTS, 2), (caller("acme"), callers, 5)] {
        let runs = rig.lifecycle.book.runs(&who, id, None, 100).await.map_err(|error| error.to_string())?.items;
        let minutes =
            runs.iter().rev().filter(|run| !run.is_by_hand).map(|run| run.tick.timestamp() / 60 - FIRST_MINUTE);
        if !minutes.eq(1..=ticks) {
            return Err(format!("{id} has other runs than its {ticks} ticks: {runs:?}"));
        }
        for run in &runs {
            accounted_for += check_run(rig, run).map_err(|why| format!("{why}: {run:?}"))?;
            let kind = if run.counts.is_some() { "for_each" } else { "run" };
            *tally.entry(format!("{kind} {}", run.status().name())).or_default() += 1;
        }
    }
    let made = lock(&rig.table.ledger.seen).last.values().filter(|report| report.spec.scheduled.is_some()).count();
    if made == accounted_for {
        Ok(())
    } else {
        Err(format!("schedules made {made} reports, and runs have {accounted_for}"))
    }
}

/// Gives how many reports it made.
fn check_run(rig: &Rig, run: &Run) -> Result<usize, &'static str> {
    let seen = lock(&rig.table.ledger.seen);
    let row_of = |report: &Report| {
        let scheduled = report.spec.scheduled.as_ref()?;
        ((&scheduled.schedule, &scheduled.run) == (&run.schedule, &run.name)).then_some(scheduled.row.unwrap_or(0))
    };
    let mut reports = Vec::from_iter(seen.last.values().filter_map(|report| Some((row_of(report)?, report.status()))));
    reports.sort_by_key(|(row, _)| *row);
    let expected = match (run.status(), reports.first()) {
        (RunStatus::Missed, _) => 0,
        (_, Some((_, Status::Succeeded))) if run.counts.is_some() => 1 + LIST.lines().count() as u64,
        _ => 1,
    };
    if !reports.iter().map(|(row, _)| *row).eq(0..expected) {
        return Err("a run did not make each of its reports exactly once");
    }
    let count = |wanted| reports.iter().skip(1).filter(|(_, status)| *status == wanted).count() as u64;
    if run.counts.is_some_and(|counts| {
        (counts.succeeded, counts.failed, counts.active()) != (count(Status::Succeeded), count(Status::Failed), 0)
    }) {
        return Err("a run's counts are not those of its reports");
    }
    let has_failed = reports.iter().any(|(_, status)| *status == Status::Failed);
    let (status, notice) = match reports[..] {
        [] => (RunStatus::Missed, Some("schedule.missed")),
        _ if has_failed => (RunStatus::Of(Status::Failed), Some("schedule.failed")),
        _ => (RunStatus::Of(Status::Succeeded), None),
    };
    let is_told = |kind: &str| {
        let about = (json!(run.schedule), json!(run.tick));
        lock(&rig.receiver.notices).values().any(|body| {
            body["type"] == kind && (&body["data"]["schedule"], &body["data"]["tick"]) == (&about.0, &about.1)
        })
    };
    (run.status() == status && notice.is_none_or(is_told))
        .then_some(reports.len())
        .ok_or("a run's status is wrong, or no webhook told of it")
}
