//! Random partial orders, with every schedule that they allow.

use fastrand::Rng;
use serde_json::json;

#[derive(Clone, Debug)]
pub struct Event {
    pub process: usize,
    /// One of `a` to `d`, as its `type`.
    pub letter: char,
    pub key: usize,
    pub number: i64,
    /// A `reject`, which refuses the `accept` of its letter.
    pub is_reject: bool,
    /// Its line, from 0.
    pub line: usize,
}

/// One event or a rendezvous, and the steps that must come before it.
pub struct Step {
    pub events: Vec<Event>,
    pub causes: Vec<usize>,
}

pub struct Run {
    pub steps: Vec<Step>,
    pub lines: String,
}

impl Run {
    pub fn random(random: &mut Rng, length: usize, processes: usize, keys: usize) -> Self {
        let mut run = Self { steps: Vec::new(), lines: String::new() };
        let mut latest: Vec<Option<usize>> = vec![None; processes];
        let (mut positions, mut addresses) = (vec![0; processes], Vec::<String>::new());
        let (density, letters, mut line) = (random.f64(), random.u8(2..=4), 0);
        for step in 0..length {
            let first = random.usize(..processes);
            let partner =
                Some(random.usize(..processes)).filter(|other| *other != first && random.u8(..5) == 0);
            let links = (0..3).filter(|_| step > 0 && random.f64() < density).count();
            let stated: Vec<usize> = (0..links).map(|_| random.usize(step.saturating_sub(6)..step)).collect();
            let (mut causes, mut events) = (stated.clone(), Vec::new());
            for (half, process) in [first].into_iter().chain(partner).enumerate() {
                causes.extend(latest[process].replace(step));
                let event = Event {
                    process,
                    letter: char::from(b'a' + random.u8(..letters)),
                    key: random.usize(..keys),
                    number: random.i64(-3..4),
                    is_reject: partner.is_none() && random.u8(..10) == 0,
                    line,
                };
                let mut object = json!({
                    "process": format!("p{process}"),
                    "kind": if event.is_reject { "reject" } else { "mark" },
                    "type": event.letter.to_string(),
                    "data": {"key": event.key, "n": event.number},
                });
                if partner.is_some() {
                    object["kind"] = ["send", "receive"][half].into();
                    (object["id"], object["channel"], object["capacity"]) =
                        (step.into(), step.into(), 0.into());
                }
                if half == 0 {
                    object["after"] = stated.iter().map(|&cause| addresses[cause].clone()).collect();
                }
                run.lines += &format!("{object}\n");
                positions[process] += 1;
                line += 1;
                events.push(event);
            }
            addresses.push(format!("p{first}:{}", positions[first]));
            run.steps.push(Step { events, causes });
        }
        run
    }

    pub fn schedules(&self) -> Vec<Vec<usize>> {
        let mut schedules = vec![Vec::new()];
        for _ in &self.steps {
            let longer = schedules.iter().flat_map(|done: &Vec<usize>| {
                let is_next = |step: &usize| {
                    !done.contains(step) && self.steps[*step].causes.iter().all(|cause| done.contains(cause))
                };
                (0..self.steps.len()).filter(is_next).map(|step| [&done[..], &[step]].concat())
            });
            schedules = longer.collect();
        }
        schedules
    }
}
