//! Small message-passing programs: random ones, an executor that can follow every schedule, and
//! their runs as traces. They are the brute-force oracle for the analyses of traces.
//!
//! ```
//! use heddle_testing::programs::{Features, Program, State, Style};
//!
//! let program = Program::random(7, Features::ALL);
//! let run = State::new(&program).run(7, usize::MAX);
//! let written = run.write(Style::default());
//! assert!(run.enabled().is_empty() && written.text.starts_with(r#"{"complete":true"#));
//! ```

mod generate;
mod state;
mod write;

pub use generate::Features;
pub use state::{Executed, Move, State};
pub use write::{Style, Waits, Written};

/// Processes of straight-line code, and the channels that they share.
#[derive(Clone, Debug)]
pub struct Program {
    /// Each process's operations. A process that a `Spawn` names starts then, and the others at once.
    pub processes: Vec<Vec<Operation>>,
    /// Each channel's capacity: `None` for no limit, and 0 for a rendezvous.
    pub capacities: Vec<Option<usize>>,
}

/// One statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operation {
    /// A send or a receive; with several offers, a select.
    Communicate(Vec<Offer>),
    /// A mark of this type.
    Mark(&'static str),
    /// Starts that process.
    Spawn(usize),
    /// Waits for that process's `Exit`.
    Join(usize),
    /// The last operation of a process.
    Exit,
}

/// One way to complete a `Communicate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    /// Sends a message.
    Send {
        /// Where to.
        place: Place,
        /// The message's type.
        message_type: &'static str,
    },
    /// Receives a message.
    Receive {
        /// Where from. A process reads no mailbox but its own.
        place: Place,
        /// Only a message of this type.
        message_type: Option<&'static str>,
        /// Only a message of this process.
        peer: Option<usize>,
    },
}

/// What holds messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Place {
    /// That process's mailbox, which has no limit.
    Mailbox(usize),
    /// That channel.
    Channel(usize),
}

/// Names an operation. The code has no loops, so each runs at most once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct OperationId {
    /// Its process.
    pub process: usize,
    /// Its place in that process, from 0.
    pub index: usize,
}

impl Program {
    /// The operation of that name.
    pub fn operation(&self, id: OperationId) -> &Operation {
        &self.processes[id.process][id.index]
    }

    /// How many messages fit there, if there is a limit.
    pub fn capacity(&self, place: Place) -> Option<usize> {
        match place {
            Place::Mailbox(_) => None,
            Place::Channel(channel) => self.capacities[channel],
        }
    }

    /// The processes that have an offer of this sort anywhere in their code.
    pub fn users(&self, wanted: impl Fn(&Offer) -> bool) -> Vec<usize> {
        let uses = |process: &usize| self.processes[*process].iter().flat_map(Operation::offers).any(&wanted);
        (0..self.processes.len()).filter(uses).collect()
    }
}

impl Operation {
    /// Its offers; none unless it communicates.
    pub fn offers(&self) -> &[Offer] {
        match self {
            Operation::Communicate(offers) => offers,
            _ => &[],
        }
    }
}

impl Offer {
    /// Where it sends or receives.
    pub fn place(&self) -> Place {
        let (Offer::Send { place, .. } | Offer::Receive { place, .. }) = self;
        *place
    }

    /// Whether it sends.
    pub fn is_send(&self) -> bool {
        matches!(self, Offer::Send { .. })
    }

    /// Whether this is a receive that matches the message of `send`, an offer of `sender`.
    pub fn accepts(&self, sender: usize, send: &Offer) -> bool {
        match (*self, *send) {
            (Offer::Receive { place, message_type, peer }, Offer::Send { place: to, message_type: sent }) => {
                place == to
                    && message_type.is_none_or(|only| only == sent)
                    && peer.is_none_or(|only| only == sender)
            }
            _ => false,
        }
    }
}

/// A process's name in a trace: `p0`, `p1` and so on.
pub fn process_name(process: usize) -> String {
    format!("p{process}")
}

/// A channel's name in a trace: `c0`, `c1` and so on.
pub fn channel_name(channel: usize) -> String {
    format!("c{channel}")
}
