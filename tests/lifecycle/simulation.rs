use reportq_tests::simulation::run;

#[test]
fn no_seed_breaks_a_promise() {
    let tally = run(0..80);
    assert_eq!(tally.failures, [], "`cargo run --bin simulate 1 SEED` replays a seed");
    assert_eq!(tally.faults.len(), 14, "every kind of fault struck: {:?}", tally.faults);
    assert_eq!(Vec::from_iter(tally.endings.keys()), ["cancelled", "failed", "succeeded"]);
    for outcome in [
        "delivery sent",
        "delivery skipped",
        "delivery failed",
        "run succeeded",
        "run missed",
        "run failed",
        "for_each failed",
    ] {
        assert!(tally.outcomes.contains_key(outcome), "{outcome}: {:?}", tally.outcomes);
    }
}

#[test]
fn a_seed_replays_exactly() {
    assert_eq!(run(7..10), run(7..10));
}
