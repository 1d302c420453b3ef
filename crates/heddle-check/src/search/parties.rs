//! Numbers the groups of processes that move together between two stored states. Fairness needs
//! them, since a chain of handshakes inside atomic sequences can involve any number.

use heddle_model::ProcessId;
use heddle_model::machine::{Header, Records};

pub struct Parties {
    processes: usize,
    /// The process that began, then the others in order of number.
    members: Vec<Vec<ProcessId>>,
    /// For each party and process, the party with that process in it; `NOBODY` until first needed.
    joined: Vec<u32>,
}

impl Parties {
    pub const NOBODY: u32 = 0;

    pub fn new(processes: usize) -> Self {
        Self { processes, members: vec![Vec::new()], joined: vec![Self::NOBODY; processes] }
    }

    pub fn members(&self, party: u32) -> &[ProcessId] {
        &self.members[party as usize]
    }

    /// Labels each record from word `start` on with `party` and its own movers.
    pub fn label(&mut self, records: &mut Records, start: usize, party: u32) {
        let stride = records.stride();
        for word in records.words[start..records.used].iter_mut().step_by(stride) {
            if let Header::Finished(movers) | Header::Pending { movers, .. } = Header::decode(*word) {
                let party = movers.sender.map_or(party, |sender| self.join(party, sender));
                *word = Header::with_label(*word, self.join(party, movers.process));
            }
        }
    }

    #[inline]
    fn join(&mut self, party: u32, process: ProcessId) -> u32 {
        let entry = party as usize * self.processes + process.index();
        if self.joined[entry] == Self::NOBODY {
            self.joined[entry] = self.form(party, process);
        }
        self.joined[entry]
    }

    #[cold]
    fn form(&mut self, party: u32, process: ProcessId) -> u32 {
        let mut members = self.members(party).to_vec();
        if !members.contains(&process) {
            members.push(process);
            members[1..].sort_unstable();
        }
        self.members.iter().position(|known| *known == members).unwrap_or_else(|| {
            self.members.push(members);
            self.joined.resize(self.members.len() * self.processes, Self::NOBODY);
            self.members.len() - 1
        }) as u32
    }
}
