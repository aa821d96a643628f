//! Callers and operators use a stack while faults strike. Then the faults stop, and every promise is checked.

mod deliveries;
mod schedules;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
    time::Duration,
};

use reportq_reports::{Expiry, FILES_PREFIX, Found, Hashcode, Request};
use reportq_world::World;
use serde_json::{json, value::to_raw_value};
use tokio::time::sleep;

use crate::{Rig, caller, lock, process::Process, request};

const REQUESTS: usize = 8;
const STORM: Duration = Duration::from_secs(90);
const DAY: Duration = Duration::from_secs(24 * 3600);

/// What a set of seeds went through, to show that the checks had something to check.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub faults: BTreeMap<&'static str, u64>,
    pub endings: BTreeMap<String, usize>,
    /// Of runs and deliveries.
    pub outcomes: BTreeMap<String, usize>,
    pub failures: Vec<(u64, String)>,
}

/// Runs the seeds on all cores.
pub fn run(seeds: Range<u64>) -> Tally {
    let (seeds, tally) = (Mutex::new(seeds), Mutex::<Tally>::default());
    let next = || lock(&seeds).next();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| std::iter::from_fn(next).for_each(|seed| run_seed(seed, &tally)));
        }
    });
    tally.into_inner().expect("no thread has panicked")
}

fn run_seed(seed: u64, tally: &Mutex<Tally>) {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().expect("it starts");
    runtime.block_on(async {
        let rig = Rig::start(seed, if seed.is_multiple_of(4) { Expiry::Sweeper } else { Expiry::Ttl }).await;
        let mut outcomes = BTreeMap::new();
        let verdict = simulate(&rig, &mut outcomes).await;
        let mut tally = lock(tally);
        outcomes.into_iter().for_each(|(kind, count)| *tally.outcomes.entry(kind).or_default() += count);
        rig.faults.struck().into_iter().for_each(|(kind, count)| *tally.faults.entry(kind).or_default() += count);
        for ((_, status), count) in &lock(&rig.table.ledger.seen).endings {
            *tally.endings.entry(status.clone()).or_default() += count;
        }
        tally.failures.extend(rig.broken_promises().into_iter().next().or(verdict.err()).map(|why| (seed, why)));
    });
}

async fn simulate(rig: &Arc<Rig>, outcomes: &mut BTreeMap<String, usize>) -> Result<(), String> {
    let schedule = schedules::set_up(rig).await;
    let accepted = storm(rig, &schedule).await;
    settle(rig).await?;
    let seen_ended = |hashcode: &&Hashcode| {
        lock(&rig.table.ledger.seen).last.get(hashcode).is_some_and(|row| row.status().has_ended())
    };
    if let Some(lost) = lock(&accepted).iter().find(|hashcode| !seen_ended(hashcode)) {
        return Err(format!("{lost} was accepted and never ended"));
    }
    schedules::check(rig, &schedule, outcomes).await?;
    deliveries::check(rig, outcomes)?;
    sleep(31 * DAY).await;
    settle(rig).await?;
    check_webhooks(rig)?;
    check_leftovers(rig)
}

/// Gives the hashcodes that callers were told.
async fn storm(rig: &Arc<Rig>, schedule: &str) -> Arc<Mutex<BTreeSet<Hashcode>>> {
    let (faults, accepted) = (&rig.faults, Arc::<Mutex<BTreeSet<_>>>::default());
    faults.set_rate([0.005, 0.02, 0.04, 0.08][faults.below(4) as usize]);
    for _ in 0..REQUESTS {
        let (request, delay) = (random_request(rig), faults.up_to(STORM / 2));
        // Now and then a double click.
        for _ in 0..1 + faults.below(5) / 3 {
            let (caller_rig, accepted, request) = (rig.clone(), accepted.clone(), request.clone());
            rig.spawn(async move {
                sleep(delay).await;
                act_as_caller(&caller_rig, request, &accepted).await;
            });
        }
    }
    for _ in 0..6 {
        sleep(STORM / 6).await;
        let (sweeper_rig, operator_rig) = (rig.clone(), rig.clone());
        rig.spawn(async move { _ = Process::run(sweeper_rig.lifecycle.sweeper.sweep()).await });
        let (ticking_rig, schedule) = (rig.clone(), schedule.to_owned());
        rig.spawn(async move { schedules::act(&ticking_rig, &schedule).await });
        rig.spawn(async move { act_as_operator(&operator_rig).await });
    }
    faults.set_rate(0.0);
    rig.source.is_down.store(false, Relaxed);
    accepted
}

fn random_request(rig: &Rig) -> Request {
    let pick = |options: &[&'static str]| options[rig.faults.below(options.len() as u64) as usize];
    let how = pick(&[
        "quick", "quick", "quick", "quick", "quick", "quick", "quick", "slow", "slow", "wrong", "killer", "busy",
    ]);
    let how = if rig.faults.below(200) == 0 { "hang" } else { how };
    // A long parameter is kept in a file.
    let q = pick(&["a", "b"]).repeat(if rig.faults.below(6) == 0 { 5000 } else { 1 });
    let mut request = request(pick(&["plain", "plain", "reused", "brief", "inline"]), how, &q);
    request.max_age = (rig.faults.below(8) == 0).then_some(Duration::ZERO);
    request.options.deliver = deliveries::random_deliver(rig);
    if request.report == "inline" {
        let rows = json!([{ "text": "x".repeat([10, 17_000][rig.faults.below(2) as usize]) }]);
        request.data.insert("lines".into(), to_raw_value(&rows).expect("it is JSON"));
    }
    request
}

async fn act_as_caller(rig: &Rig, request: Request, accepted: &Mutex<BTreeSet<Hashcode>>) {
    let (lifecycle, me) = (&rig.lifecycle, caller(if rig.faults.below(4) == 0 { "acme" } else { "globex" }));
    let Some(Ok(report)) = Process::run(lifecycle.requester.request(&me, &request)).await else { return };
    let hashcode = report.hashcode;
    assert_eq!(report.spec.owner, me.id, "a caller was given another's report");
    lock(accepted).insert(hashcode);
    sleep(rig.faults.up_to(Duration::from_secs(4))).await;
    let found = match rig.faults.below(8) {
        0 => Process::run(lifecycle.canceller.cancel(&me, hashcode)).await,
        1 => Process::run(lifecycle.canceller.delete(&me, hashcode)).await,
        _ => Process::run(lifecycle.reader.get(&me, hashcode, Some(Duration::from_millis(200)))).await,
    };
    if let Some(Ok(Found::Nothing)) = found {
        let has_row = lock(&rig.table.ledger.seen).rows.values().any(|row| row.hashcode == hashcode);
        assert!(!has_row, "{hashcode} has a row, and was said not to exist");
    }
}

async fn act_as_operator(rig: &Rig) {
    sleep(rig.faults.up_to(Duration::from_secs(5))).await;
    match rig.faults.below(8) {
        0 => _ = Process::run(rig.lifecycle.redriver.redrive(None)).await,
        1 => rig.queue.move_back_from_dlq(),
        2 | 5 => schedules::publish(rig),
        3 => _ = rig.source.is_down.fetch_not(Relaxed),
        4 => rig.queue.enqueue("not a message".into()),
        _ => rig.run_ttl(),
    }
}

/// Sweeps, ever more rarely, until nothing is left to do.
async fn settle(rig: &Rig) -> Result<(), String> {
    let mut left = String::new();
    for round in 0..16 {
        if rig.lifecycle.writer.store.expiry == Expiry::Ttl {
            rig.run_ttl();
        }
        rig.lifecycle.sweeper.sweep().await;
        rig.scheduler.sweep().await;
        // Longer than any late message or frozen process, so none is still to come when all looks done.
        sleep(Duration::from_secs(900 << round.min(5))).await;
        let active = lock(&rig.table.ledger.seen).rows.values().find(|row| !row.status().has_ended()).cloned();
        let pending = rig.table.scan("pending").into_iter().find(|event| event["state"]["S"] != "dead");
        let due = rig.table.scan("schedules").into_iter().find(|record| !record["due_at"].is_null());
        left = match (active, pending, due) {
            (None, None, None) => return Ok(()),
            (Some(report), ..) => format!("a report never ended: {report:?}"),
            (_, Some(event), _) => format!("an event is neither in history nor dead: {event}"),
            (.., Some(record)) => format!("a schedule's work was never done: {record}"),
        };
    }
    Err(left)
}

/// Each ending is told once, by event id, and nothing is told that did not happen.
fn check_webhooks(rig: &Rig) -> Result<(), String> {
    let seen = lock(&rig.table.ledger.seen);
    let mut told = BTreeMap::<_, usize>::new();
    lock(&rig.receiver.told).values().for_each(|what| *told.entry(what.clone()).or_default() += 1);
    if let Some(((hashcode, _), count)) = told.iter().find(|((_, status), count)| status == "expired" && **count > 1) {
        return Err(format!("{hashcode} was said to expire {count} times"));
    }
    told.retain(|(hashcode, status), _| status != "expired" || !seen.last[hashcode].has_expired(rig.faults.now()));
    if told == seen.endings {
        Ok(())
    } else {
        Err(format!("webhooks told {told:?}, but the endings were {:?}", seen.endings))
    }
}

/// Only what a process that a fault struck never published may be left, and only where the bucket's lifecycle rule finds it.
fn check_leftovers(rig: &Rig) -> Result<(), String> {
    let (seen, unfinished) = (lock(&rig.table.ledger.seen), lock(&rig.bucket.unfinished));
    if let Some(row) = seen.rows.values().next() {
        return Err(format!("a row outlived its expiry: {row:?}"));
    }
    let mut left = seen.files.iter().map(|(key, (_, writer))| (key, writer)).chain(unfinished.iter());
    let is_excused = |key: &String, writer: &Process| {
        key.starts_with(FILES_PREFIX) && !seen.published.contains(key) && writer.was_struck.load(Relaxed)
    };
    left.find(|(key, writer)| !is_excused(key, writer))
        .map_or(Ok(()), |(key, _)| Err(format!("{key} outlived its row")))
}
