use plangate_machine::Event;

/// Temporal's histories hold events and their outcomes like these. Add to them, and change none.
#[test]
fn every_kind_of_event_is_written_as_it_is_read() {
    for sample in include_str!("../samples/events.jsonl").lines() {
        let event: Event = serde_json::from_str(sample).unwrap();
        assert_eq!(serde_json::to_string(&event).unwrap(), sample);
    }
}
