//! Confirms and explains a run that ends in a fault, or in a state with no move.

use heddle_model::stepper::Move;
use heddle_model::{FaultId, FaultKind, ProcessId, PropertyKind, StepId};

use super::cursor::{Strike, mover};
use super::peek::Peek;
use super::walk::Walk;
use super::{Binding, Conclusion, Failure, Offer, ReplayError, Waiting};

impl Walk<'_> {
    /// A wanted fault that struck in the last move, or that strikes in the state after it.
    pub fn failure(&mut self, wanted: impl Fn(FaultId) -> bool) -> Option<Conclusion> {
        if let Some(&strike) = self.strikes.iter().find(|(fault, _)| wanted(*fault)) {
            let last = self.choices.last().map(|choice| choice.partner.into_iter().chain([choice.step]));
            return Some(self.explain(strike, last.into_iter().flatten().collect(), &self.before));
        }
        for claim in [false, true] {
            let moves = if claim { self.cursor.claim_moves() } else { self.cursor.moves() };
            let in_moves =
                moves.iter().flat_map(|each| each.faults.iter().map(move |strike| (*strike, Some(each))));
            let stray = self.cursor.stray_faults().map(|strike| (strike, None));
            if let Some((strike, attempt)) = stray.chain(in_moves).find(|((fault, _), _)| wanted(*fault)) {
                return Some(self.explain(
                    strike,
                    attempt.into_iter().flat_map(Move::steps).collect(),
                    self.state(),
                ));
            }
        }
        None
    }

    /// The fault struck while `steps` were tried in `state`.
    fn explain(&self, (id, value): Strike, steps: Vec<StepId>, state: &[u64]) -> Conclusion {
        let (narrator, model) = (self.narrator, self.narrator.model);
        let fault = &model.faults[id];
        let step =
            steps.iter().find(|step| model.steps[**step].site == fault.site).or(steps.first()).copied();
        let process = step.map(|step| mover(model, step));
        let mut peek = narrator.peek(state);
        if let Some((step, process)) = step.zip(process) {
            let transitions = &narrator.location(state, process).transitions;
            for transition in transitions.iter().filter(|transition| transition.steps[0] == step) {
                peek.value(&transition.guard);
                peek.skim(&transition.effect);
            }
        }
        let watched = match fault.kind {
            FaultKind::Watch(property) => model.properties.get(property),
            _ => None,
        };
        match watched.map(|property| &property.kind) {
            Some(PropertyKind::Formula { atoms, .. }) => atoms.iter().for_each(|atom| _ = peek.value(atom)),
            Some(PropertyKind::Reachable(goal) | PropertyKind::AlwaysReachable(goal)) => _ = peek.value(goal),
            Some(PropertyKind::Claim { .. }) | None => {}
        }
        let in_property = match process {
            _ if matches!(fault.kind, FaultKind::Watch(_) | FaultKind::Claim) => true,
            Some(process) => model.processes[process].is_claim,
            None => !model.watch.is_empty() && !self.strikes.contains(&(id, value)),
        };
        let last_of_claim = self.choices.iter().rev().find(|choice| self.is_claims(**choice));
        let claim =
            last_of_claim.filter(|_| in_property).map(|choice| (**narrator.site(choice.step)).clone());
        let shown = value.map_or_else(String::new, |value| format!("{value} "));
        Conclusion::Fault(Box::new(Failure {
            kind: fault.kind,
            message: fault.message.replacen("{} ", &shown, usize::from(fault.kind == FaultKind::Runtime)),
            site: model.sites[fault.site].clone(),
            process: process.filter(|_| !in_property).map(|process| narrator.actor(state, process)),
            in_property,
            claim: claim.filter(|site| !site.text.is_empty()),
            values: self.read_by(&peek, state),
        }))
    }

    pub(super) fn deadlock(&mut self) -> Result<Conclusion, ReplayError> {
        let stuck = self.cursor.moves().is_empty() && !self.cursor.abandoned;
        match self.halt() {
            deadlock @ Conclusion::Deadlock(_) if stuck => Ok(deadlock),
            _ => Err(ReplayError::NoDeadlock),
        }
    }

    /// What it means that nothing can move.
    pub fn halt(&self) -> Conclusion {
        let waiting = self.all_waiting();
        if waiting.iter().all(|each| each.at_valid_end) {
            Conclusion::Finished
        } else {
            Conclusion::Deadlock(waiting)
        }
    }

    pub(super) fn all_waiting(&self) -> Vec<Waiting> {
        self.narrator.living(self.state()).into_iter().map(|process| self.waiting(process)).collect()
    }

    pub(super) fn waiting(&self, id: ProcessId) -> Waiting {
        let (narrator, state) = (self.narrator, self.state());
        let location = narrator.location(state, id);
        let mut offers: Vec<Offer> = Vec::new();
        for transition in &location.transitions {
            let site = &**narrator.site(transition.steps[0]);
            if site.text.is_empty() || offers.iter().any(|offer| offer.site == *site) {
                continue;
            }
            let mut peek = narrator.peek(state);
            peek.value(&transition.guard);
            let values = self.read_by(&peek, state);
            peek.skim(&transition.effect);
            offers.push(Offer {
                site: site.clone(),
                values,
                channel: peek.channel.and_then(|index| self.queue(index)),
            });
        }
        let mut gate = narrator.peek(state);
        let closed = gate.value(&narrator.model.processes[id].provided) == Some(0);
        Waiting {
            process: narrator.actor(state, id),
            site: narrator.whereabouts(state, id),
            at_valid_end: location.marks.valid_end,
            gate: closed.then(|| self.read_by(&gate, state)),
            offers,
        }
    }

    fn read_by(&self, peek: &Peek, state: &[u64]) -> Vec<Binding> {
        peek.declared().map(|element| self.narrator.binding(state, element)).collect()
    }
}
