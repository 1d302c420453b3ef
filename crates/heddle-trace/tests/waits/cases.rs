//! What the random programs do not have: valid ends, timers, crashes, calls, locks and offers on data.

use heddle_trace::Trace;
use heddle_trace::deadlocks::{Deadlocks, Verdict};

use crate::{events, trace};

/// Each line is a process, a kind and further fields, with `'` for `"`.
fn text(lines: &[&str]) -> String {
    let line = |line: &&str| {
        let mut words = line.splitn(3, ' ');
        let (process, kind) = (words.next().unwrap(), words.next().unwrap());
        let more = words.next().map_or(String::new(), |more| format!(",{more}"));
        format!("{{'process':'{process}','kind':'{kind}'{more}}}\n").replace('\'', "\"")
    };
    "{\"heddle\":1}\n".to_owned() + &lines.iter().map(line).collect::<String>()
}

/// Each knot as `core < behind`, with `?` after a process that is only suspected.
fn knots(trace: &Trace) -> String {
    let found = Deadlocks::new(trace);
    let name = |waiter: &usize| {
        let waiter = &found.waiters[*waiter];
        trace.process_name(waiter.process).to_owned()
            + if waiter.verdict == Verdict::Suspected { "?" } else { "" }
    };
    let names = |waiters: &[usize]| Vec::from_iter(waiters.iter().map(name)).join(" ");
    let knots = found.knots.iter().map(|knot| format!("{} < {}", names(&knot.core), names(&knot.behind)));
    Vec::from_iter(knots.map(|knot| knot.trim_end_matches(" < ").to_owned())).join("; ")
}

fn at_rest(lines: &[&str]) -> String {
    knots(&trace(&text(lines)))
}

fn growing(lines: &[&str]) -> String {
    knots(&Trace::growing(events(&text(lines))).unwrap())
}

#[test]
fn a_cycle_is_found_while_others_run() {
    let lines =
        ["c wait 'peer':'a'", "a wait 'peer':'b'", "b wait 'peer':'a'", "d step", "e wait 'peer':'d'"];
    assert_eq!(at_rest(&lines), "a b < c");
    assert_eq!(growing(&lines), "a b < c");
}

#[test]
fn a_timer_is_a_way_out_for_all_who_wait_on_it() {
    assert_eq!(
        at_rest(&["a wait 'peer':'b'", "b wait 'offers':[{'kind':'receive','peer':'a'},{'kind':'timer'}]"]),
        ""
    );
}

#[test]
fn an_idle_server_answers_only_if_somebody_can_wake_it() {
    let (client, server) = ("client wait 'peer':'server'", "server wait 'valid_end':true");
    assert_eq!(at_rest(&[server]), "");
    assert_eq!(at_rest(&[client, server]), "client");
    assert_eq!(at_rest(&["client send 'id':1,'peer':'server'", client, server]), "");
    assert_eq!(at_rest(&[client, server, "other step"]), "client?");
}

#[test]
fn an_open_offer_is_suspected_only_while_the_trace_cannot_tell() {
    let lines = ["a wait 'channel':'x'", "b wait 'channel':'y'"];
    assert_eq!(at_rest(&lines), "a b");
    assert_eq!(growing(&lines), "a?; b?");
    assert_eq!(at_rest(&[lines[0], "b step"]), "a?");
    assert_eq!(at_rest(&[lines[0], "b spawn 'peer':'c'", "b exit"]), "a?");
    let used = ["b send 'id':1,'channel':'x'", "a receive 'id':1", lines[0]];
    assert_eq!(at_rest(&used), "");
    assert_eq!(at_rest(&[&used[..], &["b exit", "c step"]].concat()), "a?");
}

#[test]
fn a_process_that_ended_or_crashed_answers_nobody() {
    assert_eq!(growing(&["a wait 'peer':'b'", "b exit"]), "a");
    assert_eq!(at_rest(&["a wait 'peer':'b'", "b crash"]), "a");
    assert_eq!(growing(&["a wait 'peer':'b'", "b crash"]), "a?");
    assert_eq!(at_rest(&["a wait 'peer':'b'", "b crash", "b recover"]), "");
    assert_eq!(at_rest(&["a wait 'peer':'b'"]), "a?");
}

#[test]
fn locks_wait_for_their_holders() {
    let lines =
        ["a wait 'offers':[{'kind':'lock','peer':'b'}]", "b wait 'offers':[{'kind':'lock','peer':'a'}]"];
    assert_eq!(at_rest(&lines), "a b");
    // `b` may have let go and blocked again before `a` could say that it has the lock.
    assert_eq!(growing(&lines), "a? b?");
    assert_eq!(at_rest(&["a wait 'offers':[{'kind':'lock','peer':'a'}]", "b step"]), "a");
    assert_eq!(at_rest(&["a wait 'offers':[{'kind':'keyboard'}]"]), "a?");
}

#[test]
fn a_call_waits_for_whoever_has_it_now() {
    let (call, accept) = ("a call 'id':1,'peer':'b','type':'get'", "b accept 'id':1");
    assert_eq!(at_rest(&[call, accept, "b call 'id':2,'peer':'a'", "c step"]), "a b");
    assert_eq!(at_rest(&[call, accept, "b call 'id':2,'peer':'a','async':true"]), "");
    assert_eq!(at_rest(&[call, accept, "b return 'id':1", "b exit"]), "");
    assert_eq!(at_rest(&[call, accept, "b crash"]), "a");
    assert_eq!(at_rest(&[call, "b wait 'offers':[{'kind':'accept','type':'get'}]"]), "");
    assert_eq!(at_rest(&[call, "b wait 'offers':[{'kind':'accept','type':'put'}],'valid_end':true"]), "a");
    assert_eq!(
        at_rest(&[call, "b queue 'id':1", "b dispatch 'id':1,'peer':'c'", "c wait 'peer':'a'"]),
        "a c"
    );
    assert_eq!(at_rest(&[call, "b relay 'id':1,'peer':'c'", "c exit"]), "a");
    assert_eq!(at_rest(&[call, "a wait 'offers':[{'kind':'result'}]", "b exit"]), "a");
    // This trace shows no returns at all.
    assert_eq!(at_rest(&[call, accept, "b exit"]), "");
}

#[test]
fn only_a_message_that_matches_ends_a_wait() {
    let verdict = |offer: &str| {
        let wait = format!("a wait 'offers':[{{'kind':'receive','channel':'x',{offer}}}]");
        let first = "b send 'id':1,'channel':'x','type':'no','data':{'tx':4,'to':[1,2]}";
        at_rest(&[first, "b send 'id':2,'channel':'x','type':'yes'", "b exit", &wait])
    };
    for offer in ["'type':'yes'", "'data':{'to':[null,2],'tx':4.0}", "'type':'no','first':true", "'data':{}"]
    {
        assert_eq!(verdict(offer), "", "{offer}");
    }
    for offer in
        ["'type':'maybe'", "'data':{'to':[2]}", "'type':'yes','first':true", "'type':'yes','data':{'tx':4}"]
    {
        assert_eq!(verdict(offer), "a", "{offer}");
    }
}

#[test]
fn a_message_for_another_process_ends_no_wait() {
    let (wait, exit) = ("a wait 'channel':'x'", "b exit");
    assert_eq!(at_rest(&["b send 'id':1,'channel':'x','peer':'c'", exit, wait, "c exit"]), "a");
    let multicast = "b send 'id':1,'channel':'x','receivers':['a','c']";
    assert_eq!(at_rest(&[multicast, exit, wait, "c exit"]), "");
    assert_eq!(at_rest(&[multicast, exit, "a receive 'id':1", wait, "c exit"]), "a");
}

#[test]
fn what_the_trace_cannot_place_is_a_doubt() {
    assert_eq!(at_rest(&["b send 'id':1", "b exit", "a wait"]), "a?");
    assert_eq!(at_rest(&["b send 'peer':'a'", "b exit", "a wait"]), "a?");
    let sends =
        ["a wait 'offers':[{'kind':'send','peer':'b'}]", "b wait 'offers':[{'kind':'send','peer':'a'}]"];
    assert_eq!(at_rest(&sends), "a? b?");
    let mut over = trace(&text(&sends));
    over.declare_complete();
    assert_eq!(knots(&over), "a b");
}

#[test]
fn an_offer_to_send_that_gives_no_type_may_have_any() {
    let (channel, receive) = ("a channel 'channel':'x','capacity':0", "a wait 'channel':'x','type':'yes'");
    assert_eq!(at_rest(&[channel, receive, "b wait 'offers':[{'kind':'send','channel':'x'}]"]), "");
    assert_eq!(
        at_rest(&[channel, receive, "b wait 'offers':[{'kind':'send','channel':'x','type':'no'}]"]),
        "a b"
    );
}

/// Each would take minutes if waiters were compared with each other, or with each message.
#[test]
fn many_processes_make_one_ring_or_one_crowd() {
    const COUNT: usize = 50_000;
    let many = |lines: &dyn Fn(usize) -> Vec<String>| {
        let lines: Vec<String> = (0..COUNT).flat_map(lines).collect();
        let trace = trace(&text(&Vec::from_iter(lines.iter().map(String::as_str))));
        let knots = Deadlocks::new(&trace).knots;
        (knots.len(), knots[0].core.len(), knots[0].cycle.len())
    };
    assert_eq!(many(&|n| vec![format!("p{n} wait 'peer':'p{}'", (n + 1) % COUNT)]), (1, COUNT, COUNT));
    let crowd = |n| {
        let wait = format!("p{n} wait 'offers':[{{'kind':'receive','channel':'x','data':[0,{n}]}}]");
        vec![format!("p{n} send 'id':{n},'channel':'x','data':[{n},-1]"), wait]
    };
    assert_eq!(many(&crowd), (1, COUNT, 2));
}
