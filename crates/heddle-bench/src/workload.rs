//! Seeded traces of any size, as a real system might write them.

use std::collections::VecDeque;
use std::io::{self, Write};

use clap::ValueEnum;
use fastrand::Rng;

const PARTICIPANTS: usize = 3;
/// The servers that short-lived clients talk to, and how many of those live at once.
const SERVERS: usize = 8;
const LIVING: usize = 16;
const CAPACITY: usize = 8;

#[derive(Clone, Copy, ValueEnum)]
pub enum Shape {
    /// Overlapping two-phase commits among random processes
    Commit,
    /// Messages between random processes, with a deep backlog
    Gossip,
    /// Clients that are spawned, talk to a few servers, and exit
    ShortLived,
    /// Half of the processes send on one bounded channel, and the others receive from it
    Queue,
}

#[derive(Clone, Copy)]
struct Message {
    id: u64,
    from: usize,
    kind: &'static str,
    transaction: u64,
}

struct System<W> {
    output: W,
    random: Rng,
    mailboxes: Vec<VecDeque<Message>>,
    /// One entry for each message on its way, so that a random one names a mailbox that is not empty.
    pending: Vec<usize>,
    events: u64,
    messages: u64,
}

/// Writes about `events` events. Every message is received.
pub fn write(
    shape: Shape,
    events: u64,
    processes: usize,
    seed: u64,
    mut output: impl Write,
) -> io::Result<()> {
    writeln!(output, r#"{{"heddle":1,"complete":true}}"#)?;
    let mailboxes = vec![VecDeque::new(); processes + SERVERS];
    let mut system = System {
        output,
        random: Rng::with_seed(seed),
        mailboxes,
        pending: Vec::new(),
        events: 0,
        messages: 0,
    };
    match shape {
        Shape::Commit => system.commit(events, processes),
        Shape::Gossip => system.gossip(events, processes),
        Shape::ShortLived => system.short_lived(events, processes),
        Shape::Queue => system.queue(events, processes),
    }?;
    system.output.flush()
}

impl<W: Write> System<W> {
    fn commit(&mut self, events: u64, processes: usize) -> io::Result<()> {
        let mut open = std::collections::HashMap::new();
        let mut transactions = 0;
        while self.events < events || !self.pending.is_empty() {
            if self.events < events && open.len() < processes {
                let mut members = vec![self.random.usize(..processes)];
                while members.len() <= PARTICIPANTS.min(processes - 1) {
                    let member = self.random.usize(..processes);
                    members.extend(Some(member).filter(|member| !members.contains(member)));
                }
                transactions += 1;
                members[1..].iter().try_for_each(|to| self.send(members[0], *to, "prepare", transactions))?;
                open.insert(transactions, (members, 0));
            }
            let (at, message) = self.receive()?;
            let (members, answers) =
                open.get_mut(&message.transaction).expect("it is open until its last ack");
            *answers += usize::from(at == members[0]);
            match message.kind {
                "prepare" => self.send(at, message.from, "vote", message.transaction)?,
                "commit" => self.send(at, message.from, "ack", message.transaction)?,
                _ if *answers == members.len() - 1 => {
                    members[1..]
                        .iter()
                        .try_for_each(|to| self.send(at, *to, "commit", message.transaction))?;
                }
                _ if *answers == 2 * (members.len() - 1) => drop(open.remove(&message.transaction)),
                _ => {}
            }
        }
        Ok(())
    }

    fn gossip(&mut self, events: u64, processes: usize) -> io::Result<()> {
        while self.messages * 2 < events || !self.pending.is_empty() {
            if self.messages * 2 < events && self.random.usize(..processes * 40) >= self.pending.len() {
                let (from, to) = (self.random.usize(..processes), self.random.usize(..processes));
                let kind = ["prepare", "vote", "commit", "ack"][self.messages as usize % 4];
                self.send(from, to, kind, self.messages / 4)?;
            } else {
                self.receive()?;
            }
        }
        Ok(())
    }

    fn short_lived(&mut self, events: u64, clients: usize) -> io::Result<()> {
        let requests = (events / clients as u64 / 4).max(1);
        let (mut left, mut started, mut living) = (vec![requests; clients], 0, 0);
        while started < clients || living > 0 {
            let client = if started < clients && living < LIVING {
                self.line(0, format_args!(r#""spawn","peer":"n{}""#, SERVERS + started))?;
                (started, living) = (started + 1, living + 1);
                SERVERS + started - 1
            } else {
                let (at, message) = self.receive()?;
                if at < SERVERS {
                    self.send(at, message.from, "vote", message.transaction)?;
                    continue;
                }
                at
            };
            if left[client - SERVERS] == 0 {
                living -= 1;
                self.line(client, format_args!(r#""exit""#))?;
            } else {
                left[client - SERVERS] -= 1;
                let server = self.random.usize(..SERVERS);
                self.send(client, server, "prepare", self.messages)?;
            }
        }
        Ok(())
    }

    fn queue(&mut self, events: u64, processes: usize) -> io::Result<()> {
        self.line(0, format_args!(r#""channel","channel":"jobs","capacity":{CAPACITY}"#))?;
        let (mut sent, mut received) = (0, 0);
        while received * 2 < events {
            let is_send = sent * 2 < events && self.random.usize(..CAPACITY) >= (sent - received) as usize;
            let (kind, processes, number) = if is_send {
                ("send", 0..processes / 2, &mut sent)
            } else {
                ("receive", processes / 2..processes, &mut received)
            };
            *number += 1;
            let process = self.random.usize(processes);
            self.line(process, format_args!(r#""{kind}","id":"m{number}","channel":"jobs","sequence":{number},"data":{{"tx":{number}}}"#))?;
        }
        Ok(())
    }

    fn send(&mut self, from: usize, to: usize, kind: &'static str, transaction: u64) -> io::Result<()> {
        self.messages += 1;
        let id = self.messages;
        self.mailboxes[to].push_back(Message { id, from, kind, transaction });
        self.pending.push(to);
        self.line(
            from,
            format_args!(
                r#""send","id":"m{id}","peer":"n{to}","type":"{kind}","data":{{"tx":{transaction}}}"#
            ),
        )
    }

    fn receive(&mut self) -> io::Result<(usize, Message)> {
        let at = self.pending.swap_remove(self.random.usize(..self.pending.len()));
        let message = self.mailboxes[at].pop_front().expect("it was pending");
        self.line(at, format_args!(r#""receive","id":"m{}""#, message.id))?;
        Ok((at, message))
    }

    fn line(&mut self, process: usize, rest: std::fmt::Arguments) -> io::Result<()> {
        self.events += 1;
        writeln!(self.output, r#"{{"process":"n{process}","kind":{rest},"time":{}}}"#, self.events * 1000)
    }
}
