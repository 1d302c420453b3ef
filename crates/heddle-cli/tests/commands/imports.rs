//! `heddle trace` on the examples of other formats.

use serde_json::json;

use super::{Folder, Run};

fn trace(arguments: &str) -> Run {
    let mut command = Folder::new("").command(&format!("trace {arguments}"));
    command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/logs")).output().unwrap().into()
}

#[test]
fn the_figures_of_spans_outlast_a_conversion() {
    let mut summary = trace("summary checkout.otlp.jsonl --json").exits(0).json();
    let figures =
        ["spans", "traces", "services", "roots", "messaging_spans", "ends_after_parent", "not_waited_for"];
    assert_eq!(figures.map(|key| summary[key].as_u64().unwrap()), [5, 1, 3, 1, 2, 2, 1]);
    let converted = trace("convert checkout.otlp.jsonl --to heddle").exits(0).output;
    let mut again = Folder::new("").answering("trace summary - --json", &converted).exits(0).json();
    // Processes are listed as they were read, and a conversion writes them in causal order.
    for summary in [&mut summary, &mut again] {
        summary["by_process"].as_array_mut().unwrap().sort_by_key(ToString::to_string);
    }
    assert_eq!(again, summary);
}

#[test]
fn a_span_without_its_parent_is_a_finding() {
    let last = include_str!("../../../../examples/logs/checkout.otlp.jsonl").lines().last().unwrap();
    let summary = |flags| Folder::new("").answering(&format!("trace summary - {flags}"), last).exits(0);
    summary("").says("1 finding missing parent a0c0de0000000004: mailer.1:1");
    assert_eq!(summary("--json").json()["findings"][0]["kind"], "missing-parent");
}

#[test]
fn summary_reports_each_run_and_other_commands_ask_for_one() {
    trace("summary cache.log").exits(0).says("Run 2 of 2: miss 3 processes, 6 events, 4 messages");
    let summary = trace("summary cache.log --json").exits(0).json();
    assert_eq!(
        [&summary["events"], &summary["runs"][1]["events"], &summary["runs"][1]["run"]],
        [&json!(4), &json!(6), &json!("miss")]
    );
    trace("order cache.log store:1 client:1").exits(2).complains("--run: 1 (hit), 2 (miss)");
    trace("order cache.log --run miss store:1 client:1 --expect concurrent").exits(0);
    trace("summary cache.log --delimiter ''").exits(2).complains("is there already");
}

/// The logs for these are other projects' files, so these few lines only have their shape.
#[test]
fn the_mappings_of_the_real_logs_pair_and_order_their_lines() {
    let reading = |log: &str, arguments: &str| {
        let folder = Folder::new("");
        folder.write("heddle.toml", include_str!("../../../../examples/logs/heddle.toml"));
        folder.write("raft.rules", include_str!("../../../../examples/logs/raft.rules"));
        folder.write("openstack.rules", include_str!("../../../../examples/logs/openstack.rules"));
        folder.answering(&format!("trace {arguments}"), log)
    };
    let raft = [("SendVote", 1), ("ReceiveVote", 2)].map(|(name, node)| {
        format!("{}\n", json!({"event": {"name": name, "nid": node, "msg": {"from": 1, "to": 2}}}))
    });
    reading(&raft.concat(), "order - n1:SendVote n2:ReceiveVote --expect before").exits(0);
    let cloud = "api.log 2020-01-01 00:00:01.000 7 INFO web [-] peer \"DELETE /v2/servers/i1 HTTP/1.1\" ok\n\
        compute.log 2020-01-01 00:00:01.200 8 INFO driver [-] [instance: i1] Instance destroyed at last\n";
    reading(cloud, "order - delete_requested destroyed --expect before").exits(0);
    reading(&cloud.replace("01.200", "01.100"), "order - delete_requested destroyed --expect before")
        .exits(1);
    reading(cloud, "check - --rules openstack.rules").exits(1).says("created_first");
    let leader = json!({"event": {"name": "BecomeLeader", "nid": 1, "state": {"term": 2}}}).to_string();
    reading(&leader, "check - --rules raft.rules").exits(1).says("candidate_first");
}

#[test]
fn logs_find_their_mappings_in_the_current_folder() {
    trace("summary jobs.ndjson")
        .exits(0)
        .says("7 events, 2 messages")
        .says("1 line skipped")
        .complains("line 5");
    assert_eq!(trace("summary bank --json").exits(0).json()["skipped_lines"], 1);
    // The ledger's clock is behind, which changes nothing.
    trace("order bank teller:prepare ledger:commit --expect before").exits(0);
    trace("summary jobs.ndjson --format shiviz").exits(2).complains("--pattern");
}
