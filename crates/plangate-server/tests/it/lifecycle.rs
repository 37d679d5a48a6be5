//! Which runs a server takes up, and how it leaves them.

use std::net::TcpStream;

use plangate::{Gate, Plan, Run, Submit};
use serde_json::{Value, json};

use crate::support::*;

fn submit_directly(gate: &Gate, step: Value) -> Run {
    let proposal = gate.propose(Plan::from_value(json!([step])).unwrap(), Default::default()).unwrap();
    gate.submit(proposal, Submit::default()).unwrap()
}

#[test]
fn it_starts_its_own_runs_whoever_approves_and_leaves_the_rest_to_their_owners() {
    let site = Site::new();
    let mut foreign = submit_directly(&site.gate, note(1));
    foreign.approve("eve").unwrap();
    let own = site.submit(json!([note(2)]));
    site.gate.open(&own).unwrap().approve("eve").unwrap();
    site.reaches(&own, "completed");

    let adopted = submit_directly(&site.gate, note(3));
    site.decide(adopted.id(), "approve", site.digest(adopted.id())).json(200);
    site.reaches(adopted.id(), "completed");
    assert_eq!((site.notes(), &site.run(foreign.id())["status"]), (json!([2, 3]), &json!("approved")));
}

#[test]
fn a_run_under_another_policy_is_approved_and_not_started() {
    let site = Site::new();
    let gate = Gate::builder().cwd(site.folder.path()).default_store().build().unwrap();
    let run = submit_directly(&gate, json!({"tool": "fs.list", "parameters": {"path": "."}}));
    let standing = site.decide(run.id(), "approve", site.digest(run.id())).json(200);
    assert!(standing["stalled"].as_str().unwrap().contains("plangate resume"));
    site.reaches(&site.approved(json!([note(1)])), "completed");
    assert_eq!(site.run(run.id())["status"], "approved");
}

#[test]
fn a_changed_policy_asks_again_and_the_old_digest_is_stale() {
    let mut site = Site::new();
    let run = site.submit(json!([note(1)]));
    site.ask_to_stop();
    site.join();
    std::fs::write(site.folder.path().join("plangate.yaml"), "max_steps: 9").unwrap();
    site.start();

    let old = site.digest(&run);
    site.decide(&run, "approve", old.clone()).json(200);
    assert_eq!(site.reaches(&run, "pending")["reason"], "the policy has changed");
    site.decide(&run, "approve", old).refused(409, "stale_digest");
    assert_eq!(site.notes(), json!([]));
    site.decide(&run, "approve", site.digest(&run)).json(200);
    site.reaches(&run, "completed");
}

#[test]
fn a_drain_finishes_the_runs_under_way_and_leaves_the_queue_for_the_next_start() {
    let mut site = Site::with("{}", |settings| settings.limits.running = 1);
    let first = site.approved(json!([{"tool": "hold"}, note(1)]));
    site.holds_at(&first, 0);
    let queued = site.approved(json!([note(2)]));
    site.ask_to_stop();
    eventually(|| TcpStream::connect(&site.address).is_err());
    site.tools.release.add_permits(1);
    site.join();
    assert_eq!(site.notes(), json!([1]));

    site.start();
    site.reaches(&queued, "completed");
    assert_eq!(site.notes(), json!([1, 2]));
}

#[test]
fn a_suspended_run_has_no_call_in_doubt_and_the_next_server_goes_on_with_it() {
    let mut site = Site::new();
    site.ask_to_stop();
    site.join();
    let plan = Plan::from_value(json!([{"tool": "hold"}, note(1)])).unwrap();
    let mut run =
        site.gate.submit(site.gate.propose(plan, Default::default()).unwrap(), Submit::default()).unwrap();
    run.approve("ada").unwrap();
    let start = plangate::Start { driver: Some("serve".to_owned()), ..Default::default() };
    let (canceller, id) = (start.canceller.clone(), run.id().to_owned());
    run.start(start).unwrap();
    let driving = std::thread::spawn(move || run.wait().unwrap());
    eventually(|| site.gate.open(&id).unwrap().summary().steps[0].attempts == 1);
    canceller.suspend();
    site.tools.release.add_permits(1);
    driving.join().unwrap();
    assert_eq!(site.notes(), json!([]));

    site.start();
    assert_eq!(site.reaches(&id, "completed")["steps"][0]["attempts"], 1);
    assert_eq!(site.notes(), json!([1]));
}

#[test]
fn a_run_that_failed_elsewhere_is_not_started_from_an_old_reading() {
    let site = Site::new();
    let mut first = submit_directly(
        &site.gate,
        json!({"tool": "fs.read", "parameters": {"path": "none"}, "max_retries": 0}),
    );
    first.approve("ada").unwrap();
    let mut second = site.gate.open(first.id()).unwrap();
    assert_eq!(first.execute(Default::default()).unwrap().status, plangate::RunStatus::Failed);
    assert!(matches!(second.start_unchanged(Default::default()), Err(plangate::Error::Conflict(_))));
}
