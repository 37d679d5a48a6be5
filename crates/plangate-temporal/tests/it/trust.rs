//! What a worker does not take on a client's word.

use std::path::{Path, PathBuf};
use std::process::Command;

use plangate::driver::Driver;
use plangate::{ApprovalRequest, Approver, Decision, Error, Options, RunStatus, SigningKey, Start, Submit};
use plangate_temporal::{Cluster, task_queue};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::eventually;
use crate::site::*;

fn key(folder: &Path, name: &str) -> PathBuf {
    let path = folder.join(name);
    let made = Command::new("ssh-keygen")
        .args(["-q", "-t", "ed25519", "-N", "", "-C", "", "-f"])
        .arg(&path)
        .status();
    assert!(made.unwrap().success());
    path
}

/// A site where only the key that comes with it counts.
fn signed_site(folder: &Path) -> (Site, SigningKey) {
    let (key, signers) = (key(folder, "signer"), folder.join("allowed_signers"));
    let public = std::fs::read_to_string(key.with_extension("pub")).unwrap();
    std::fs::write(&signers, format!("signer {public}")).unwrap();
    (Site::cluster(&json!({"approval": {"signers": signers}})), SigningKey::read(&key).unwrap())
}

fn approval_by(by: Approver) -> Decision {
    Decision::Approve { by, digest: None }
}

/// Starts a workflow with the Temporal CLI, from a good input that `change` has been at.
fn start_by_hand(site: &Site, change: impl FnOnce(&mut Value)) -> String {
    let machine =
        std::sync::Arc::new(site.propose(&json!([append("a", json!({}))]))).machine(&Submit::default());
    let submission = machine.unwrap().state().submission.clone();
    let mut input = json!({"policy_digest": site.gate.policy_digest(), "submission": submission});
    change(&mut input);
    let (id, queue, input) = (&submission.run_id, task_queue(site.gate.policy_digest()), input.to_string());
    let words = ["workflow", "start", "--type", "plangate-run", "-w", id, "-t", &queue, "--input", &input];
    assert!(site.server().command(&words).status.success());
    id.clone()
}

#[test]
#[ignore = "needs temporal"]
fn a_workflow_started_by_hand_calls_nothing_without_its_signature() {
    let folder = TempDir::new().unwrap();
    let (site, signer) = signed_site(folder.path());
    let id = start_by_hand(&site, |_| {});
    let other = site.submit(&json!([append("a", json!({}))]), Options::default()).unwrap();
    let stranger = SigningKey::read(&key(folder.path(), "stranger")).unwrap();
    let misplaced = signer.sign(&ApprovalRequest::to_approve(other.state()).text()).unwrap();

    assert_eq!(error_of(site.driver.drive(&id, Start::default())), "the run is not approved");
    assert!(error_of(site.driver.decide(&id, approval())).contains("asks for signatures"));
    for by in [Approver::Key(stranger), Approver::Signature(misplaced)] {
        assert!(matches!(site.driver.decide(&id, approval_by(by)), Err(Error::Signature(_))));
    }
    assert!(site.called().is_empty());

    let run = site.decide(&site.driver.history(&id).unwrap(), approval_by(Approver::Key(signer)));
    assert_eq!(run.status(), RunStatus::Completed);
    assert_eq!(site.called(), ["a"]);
}

#[test]
#[ignore = "needs temporal"]
fn a_worker_checks_the_plan_the_policy_and_the_id_itself() {
    let site = Site::cluster(&json!({"approval": {"auto": "clean"}, "max_transaction_amount": 100}));
    let payment = json!([{"tool": "send_payment", "parameters": {"recipient": "shop", "amount": 101}}]);
    for (place, value, reason) in [
        ("/submission/plan", payment, "the plan is invalid: excessive_transaction_amount"),
        ("/submission/plan", json!([{"tool": "fs.list", "parameters": {"path": "."}}]), "share no disk"),
        ("/submission/run_id", json!("0".repeat(32)), "id is not the run's"),
        ("/policy_digest", json!("0".repeat(64)), "another policy"),
    ] {
        let id = start_by_hand(&site, |input| *input.pointer_mut(place).unwrap() = value);
        let error = error_of(site.driver.drive(&id, Start::default()));
        assert!(error.contains(reason), "{error}");
    }
    assert!(site.called().is_empty());
}

#[test]
#[ignore = "needs temporal"]
fn one_approval_used_from_two_clients_starts_one_run() {
    let folder = TempDir::new().unwrap();
    let (site, signer) = signed_site(folder.path());
    let run = site.submit(&json!([append("a", json!({"failures": 1}))]), Options::default()).unwrap();
    let signature = signer.sign(&ApprovalRequest::to_approve(run.state()).text()).unwrap();
    let use_it = || {
        let client = Cluster::connect(&site.server().address, &site.gate).unwrap();
        client.decide(run.id(), approval_by(Approver::Signature(signature.clone())))?;
        client.drive(run.id(), Start::default())
    };
    let ends =
        std::thread::scope(|scope| [scope.spawn(use_it), scope.spawn(use_it)].map(|end| end.join().unwrap()));
    assert_eq!(ends.iter().flatten().map(standing).collect::<Vec<_>>(), ["failed: failed"]);
    assert_eq!(site.called(), ["a"]);
}

#[test]
#[ignore = "needs temporal"]
fn two_clients_that_hand_in_one_job_get_one_run() {
    let site = Site::cluster(&json!({}));
    let submit = || {
        site.driver
            .submit(site.propose(&json!([append("shared", json!({"job": "shared"}))])), Submit::default())
    };
    let [one, two] =
        std::thread::scope(|scope| [scope.spawn(submit), scope.spawn(submit)].map(|end| end.join().unwrap()));
    assert_eq!(one.unwrap().id(), two.unwrap().id());
}

#[test]
#[ignore = "needs temporal"]
fn a_run_that_never_began_under_a_policy_with_no_worker_left_holds_up_nothing() {
    let (call, other) = (append("a", json!({"job": "left"})), append("b", json!({"job": "left too"})));
    let (before, after) = (Site::cluster(&json!({})), Site::cluster(&json!({})));
    let left = before.submit(&json!([call]), Options::default()).unwrap();
    drop(before);
    let run = after.driver.submit(after.propose(&json!([call, other])), Submit::default()).unwrap();
    assert_ne!(run.id(), left.id());
}

#[test]
#[ignore = "needs temporal"]
fn temporals_own_cancel_lets_the_call_end_and_keeps_the_run() {
    let site = Site::cluster(&json!({}));
    let plan = json!([append("a", json!({"hold": true})), append("b", json!({}))]);
    let run = site.submit(&plan, Options::default()).unwrap();
    site.driver.decide(run.id(), approval()).unwrap();
    eventually(|| site.called() == ["a"]);
    assert!(site.server().command(&["workflow", "cancel", "-w", run.id()]).status.success());
    site.release();
    assert_eq!(standing(&site.resume(&run)), "cancelled: completed pending");
    assert_eq!(standing(&site.decide(&run, rollback(None))), "rolled_back: rolled_back skipped");
}

#[test]
#[ignore = "needs temporal"]
fn a_secret_that_the_workers_lack_stops_the_start() {
    let site = Site::cluster(&json!({"secrets": ["PLANGATE_UNSET"]}));
    let plan = json!([append("a", json!({"token": "{{secrets.PLANGATE_UNSET}}"}))]);
    let run = site.submit(&plan, Options::default()).unwrap();
    assert!(error_of(site.driver.decide(run.id(), approval())).contains("`PLANGATE_UNSET` is not set"));
    assert_eq!(standing(&site.driver.history(run.id()).unwrap()), "approved: pending");
}

#[test]
#[ignore = "needs temporal"]
fn nobody_waits_for_a_workflow_that_was_terminated() {
    let site = Site::cluster(&json!({}));
    let run = site.submit(&json!([append("a", json!({"hold": true}))]), Options::default()).unwrap();
    site.driver.decide(run.id(), approval()).unwrap();
    assert!(site.server().command(&["workflow", "terminate", "-w", run.id()]).status.success());
    assert!(error_of(site.driver.drive(run.id(), Start::default())).contains("is closed"));
}
