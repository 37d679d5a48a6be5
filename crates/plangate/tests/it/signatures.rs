use std::path::Path;

use plangate::{
    ApprovalRequest, Approver, Decision, Error, Gate, Refusal, Resolution, Run, RunStatus, SigningKey, Submit,
};
use serde_json::json;
use ssh_key::private::Ed25519Keypair;
use ssh_key::{LineEnding, PrivateKey};

use crate::support::*;

/// A key, and its line for `allowed_signers`.
fn key(bench: &Bench, seed: u8, options: &str) -> (SigningKey, String) {
    let (key, path) = (PrivateKey::from(Ed25519Keypair::from_seed(&[seed; 32])), bench.path("key"));
    std::fs::write(&path, key.to_openssh(LineEnding::LF).unwrap()).unwrap();
    (
        SigningKey::read(&path).unwrap(),
        format!("signer{seed} {options} {}\n", key.public_key().to_openssh().unwrap()),
    )
}

fn gate(bench: &Bench, lines: &[&str], quorum: usize) -> Gate {
    std::fs::write(bench.path("signers"), lines.concat()).unwrap();
    bench.gate(json!({"approval": {"signers": Path::new("signers"), "quorum": quorum}}))
}

fn approve(run: &mut Run, by: Approver) -> plangate::Result<RunStatus> {
    run.decide(Decision::Approve { by, digest: None }).map(|()| run.status())
}

#[test]
fn only_a_quorum_of_allowed_keys_counts() {
    let bench = Bench::new();
    let [(one, line_one), (two, line_two), (stranger, _)] = [1, 2, 3].map(|seed| key(&bench, seed, ""));
    let gate = gate(&bench, &["# approvers\n", &line_one, &line_two], 2);
    let mut run = submit(&gate, &appends(&["a"]));
    assert!(matches!(error_of(run.approve("ada")), Error::Refused(Refusal::SignatureNeeded)));
    assert!(matches!(error_of(approve(&mut run, Approver::Key(stranger))), Error::Signature(_)));
    for _ in 0..2 {
        assert_eq!(approve(&mut run, Approver::Key(one.clone())).unwrap(), RunStatus::Pending);
    }
    let text = ApprovalRequest::to_approve(gate.open("last").unwrap().state()).text();
    assert_eq!(ApprovalRequest::parse(&text).unwrap().sheet, run.sheet());
    assert_eq!(
        approve(&mut run, Approver::Signature(two.sign(&text).unwrap())).unwrap(),
        RunStatus::Approved
    );
    assert_eq!(resume(&gate).unwrap().status, RunStatus::Completed);
}

#[test]
fn a_signature_is_for_one_run() {
    let bench = Bench::new();
    let (key, line) = key(&bench, 1, "");
    let gate = gate(&bench, &[&line], 1);
    let signature =
        key.sign(&ApprovalRequest::to_approve(submit(&gate, &appends(&["a"])).state()).text()).unwrap();
    let mut other = try_submit(&gate, &appends(&["a"]), Submit { again: true, ..Submit::default() }).unwrap();
    assert!(matches!(error_of(approve(&mut other, Approver::Signature(signature))), Error::Signature(_)));
}

#[test]
fn the_options_of_a_signer_hold() {
    let cases = [
        (r#"namespaces="git,plan*",valid-after="20200101Z""#, true),
        (r#"namespaces="git""#, false),
        (r#"namespaces="*,!plangate""#, false),
        (r#"valid-before="202001011200Z""#, false),
        ("cert-authority", false),
        ("no-such-option", false),
    ];
    for (options, counts) in cases {
        let bench = Bench::new();
        let (key, line) = key(&bench, 1, options);
        let mut run = submit(&gate(&bench, &[&line], 1), &appends(&["a"]));
        assert_eq!(approve(&mut run, Approver::Key(key)).is_ok(), counts, "{options}");
    }
}

#[test]
fn a_key_that_was_withdrawn_starts_nothing() {
    let bench = Bench::new();
    let (key, line) = key(&bench, 1, "");
    approve(&mut submit(&gate(&bench, &[&line], 1), &appends(&["a"])), Approver::Key(key)).unwrap();
    assert!(matches!(error_of(resume(&gate(&bench, &[], 1))), Error::Refused(Refusal::NotApproved)));
    assert!(bench.called().is_empty());
}

#[test]
fn resolving_takes_a_signature_too() {
    let bench = Bench::new();
    let (key, line) = key(&bench, 1, "");
    let gate = gate(&bench, &[&line], 1);
    let mut run = submit(&gate, &appends(&["a"]));
    approve(&mut run, Approver::Key(key.clone())).unwrap();
    crash_after(run, 0);

    let resolve = |by, resolution| Decision::Resolve { by, step: "a".into(), resolution, result: None };
    let (mut run, unsigned) =
        (gate.open("last").unwrap(), resolve(Approver::Name("ada".into()), Resolution::Done));
    let signature = key.sign(&unsigned.text_to_sign(run.state(), &gate.secrets()).unwrap().unwrap()).unwrap();
    assert!(matches!(error_of(run.decide(unsigned)), Error::Refused(Refusal::SignatureNeeded)));
    assert!(run.decide(resolve(Approver::Signature(signature.clone()), Resolution::Retry)).is_err());
    run.decide(resolve(Approver::Signature(signature), Resolution::Done)).unwrap();
    assert_eq!(resume(&gate).unwrap().status, RunStatus::Completed);
}
