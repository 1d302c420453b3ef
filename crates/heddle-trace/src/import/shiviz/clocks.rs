//! Checks vector clocks, and recovers the messages that made them.

use std::ops::Range;

/// A host, and how many of its events are known. The number is never 0.
pub type Entry = (u32, u32);

/// The events of one run, which are named by their place in `stamps`.
#[derive(Default)]
pub struct Clocks {
    pub stamps: Vec<Stamp>,
    /// Each clock's entries are sorted by host.
    pub entries: Vec<Entry>,
}

pub struct Stamp {
    pub host: u32,
    /// The host's own entry, which numbers its events from 1.
    pub number: u32,
    pub clock: Range<usize>,
}

/// What is wrong with the clock of an event.
#[derive(Debug)]
pub enum Inconsistency {
    Repeats {
        other: usize,
    },
    Skips {
        expected: u32,
    },
    GoesDown {
        host: u32,
        from: u32,
        to: u32,
    },
    NoSuchEvent {
        entry: Entry,
        last: u32,
    },
    /// It knows of `cause`, but not of the event `entry`, which `cause` knew of.
    Forgets {
        cause: usize,
        entry: Entry,
    },
    /// It knows of `cause`, which knew of it.
    Circular {
        cause: usize,
    },
}

/// What to make of a clock that names an event which the log lacks.
#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    IsError,
    /// The last line is torn, so one host's last event may be lost. The one before stands in for it.
    OneMayBeLost,
    /// The log is still growing. Whatever depends on such an event is left out for now.
    IsToCome,
}

pub struct History {
    /// The events of each host, in order.
    pub by_host: Vec<Vec<usize>>,
    /// Pairs of a receive and its source, sorted.
    pub messages: Vec<(usize, usize)>,
}

type Checked<T> = Result<T, (usize, Inconsistency)>;

impl Clocks {
    fn clock(&self, event: usize) -> &[Entry] {
        &self.entries[self.stamps[event].clock.clone()]
    }

    pub fn history(&mut self, hosts: usize, missing: Missing) -> Checked<History> {
        let mut by_host = self.in_own_order(hosts, missing)?;
        let counts = Vec::from_iter(by_host.iter().map(|events| events.len() as u32));
        let is_absent = |&(host, number): &Entry| number > counts[host as usize];
        match missing {
            Missing::IsError => {}
            Missing::OneMayBeLost => {
                let lost = self.entries.iter().copied().find(is_absent);
                let lost = lost.map(|(host, _)| (host, counts[host as usize] + 1));
                self.entries.iter_mut().filter(|entry| Some(**entry) == lost).for_each(|entry| entry.1 -= 1);
            }
            Missing::IsToCome => {
                // A clock covers those of its causes, so one pass leaves a causally closed prefix.
                for events in &mut by_host {
                    let early = events.iter().position(|&event| self.clock(event).iter().any(is_absent));
                    events.truncate(early.unwrap_or(events.len()));
                }
            }
        }
        let messages = self.messages(&by_host)?;
        Ok(History { by_host, messages })
    }

    fn in_own_order(&self, hosts: usize, missing: Missing) -> Checked<Vec<Vec<usize>>> {
        let mut by_host = vec![Vec::new(); hosts];
        for (event, stamp) in self.stamps.iter().enumerate() {
            by_host[stamp.host as usize].push(event);
        }
        for events in &mut by_host {
            events.sort_by_key(|&event| self.stamps[event].number);
            let number = |place: usize| self.stamps[events[place]].number as usize;
            let Some(place) = (0..events.len()).find(|&place| number(place) != place + 1) else { continue };
            if number(place) == place {
                return Err((events[place], Inconsistency::Repeats { other: events[place - 1] }));
            } else if missing != Missing::IsToCome {
                return Err((events[place], Inconsistency::Skips { expected: place as u32 + 1 }));
            }
            events.truncate(place);
        }
        Ok(by_host)
    }

    /// An event's sources are those that its clock newly names, less any that another of them knew of.
    fn messages(&self, by_host: &[Vec<usize>]) -> Checked<Vec<(usize, usize)>> {
        let size = |event| self.clock(event).iter().map(|&(_, number)| u64::from(number)).sum();
        let sizes: Vec<u64> = (0..self.stamps.len()).map(size).collect();
        // By host, for the event in hand: what its clock says, and what its causes so far account for.
        let (mut stated, mut joined) = (vec![0; by_host.len()], vec![0; by_host.len()]);
        let (mut messages, mut named) = (Vec::new(), Vec::new());
        for (event, &Stamp { host: own, number, .. }) in self.stamps.iter().enumerate() {
            let siblings = &by_host[own as usize];
            if siblings.get(number as usize - 1) != Some(&event) {
                continue;
            }
            self.clock(event).iter().for_each(|&(host, known)| stated[host as usize] = known);
            let previous =
                (number as usize).checked_sub(2).map_or(&[][..], |place| self.clock(siblings[place]));
            for &(host, from) in previous {
                let to = stated[host as usize];
                if to < from {
                    return Err((event, Inconsistency::GoesDown { host, from, to }));
                }
                joined[host as usize] = from;
            }
            for &entry @ (host, known) in self.clock(event) {
                if host != own && known > joined[host as usize] {
                    let events = &by_host[host as usize];
                    let absent = (event, Inconsistency::NoSuchEvent { entry, last: events.len() as u32 });
                    named.push(*events.get(known as usize - 1).ok_or(absent)?);
                }
            }
            // An event's clock is larger than that of any event which it knows of.
            named.sort_unstable_by_key(|&cause| (std::cmp::Reverse(sizes[cause]), cause));
            for cause in named.drain(..) {
                if joined[self.stamps[cause].host as usize] >= self.stamps[cause].number {
                    continue;
                }
                for &entry @ (host, known) in self.clock(cause) {
                    if host == own && known >= number {
                        return Err((event, Inconsistency::Circular { cause }));
                    } else if known > stated[host as usize] {
                        return Err((event, Inconsistency::Forgets { cause, entry }));
                    }
                    joined[host as usize] = known.max(joined[host as usize]);
                }
                messages.push((event, cause));
            }
            for &(host, _) in self.clock(event) {
                (stated[host as usize], joined[host as usize]) = (0, 0);
            }
        }
        Ok(messages)
    }
}
