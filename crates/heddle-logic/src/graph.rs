//! The automaton while it is being built: generalized Büchi acceptance, on transitions.

use std::collections::BTreeMap;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::TooLarge;
use crate::letters::{Alphabet, ENTRY_COST, Letters};
use crate::numbering::Numbering;

/// Something that a run may put off, but not for ever.
pub(crate) type Promise = usize;

/// All transitions between two states.
///
/// Keeping promises as sets of letters, not as separate transitions, keeps `n` fairness assumptions
/// linear in place of exponential. It loses nothing: a run that has a choice of parallel transitions
/// infinitely often can take them in turn.
#[derive(Clone)]
pub(crate) struct Label {
    pub letters: Letters,
    /// The letters on which each promise is put off. Outside `letters` these sets mean nothing.
    pub postponed: BTreeMap<Promise, Letters>,
}

impl Label {
    pub fn new(letters: Letters, postponed: Option<Promise>) -> Self {
        Self { letters, postponed: postponed.map(|promise| (promise, Letters::ALL)).into_iter().collect() }
    }

    /// A label in a state-based automaton, where only accepting states keep the one promise.
    pub fn leaving(accepting: bool, letters: Letters) -> Self {
        Self::new(letters, (!accepting).then_some(0))
    }

    pub fn postpones(&self, promise: Promise) -> Letters {
        self.postponed.get(&promise).copied().unwrap_or(Letters::NONE)
    }

    pub fn keeps(&self, promise: Promise, alphabet: &mut Alphabet) -> Result<Letters, TooLarge> {
        alphabet.without(self.letters, self.postpones(promise))
    }

    /// Taking both transitions at once, if any letter allows it.
    pub fn both(&self, other: &Self, alphabet: &mut Alphabet) -> Result<Option<Self>, TooLarge> {
        let letters = alphabet.and(self.letters, other.letters)?;
        if letters == Letters::NONE {
            return Ok(None);
        }
        alphabet.spend(self.postponed.len() + other.postponed.len())?;
        let mut postponed = self.postponed.clone();
        for (&promise, &letters) in &other.postponed {
            postponed.insert(promise, alphabet.or(self.postpones(promise), letters)?);
        }
        Ok(Some(Self { letters, postponed }))
    }

    /// Taking either transition.
    fn either(&self, other: &Self, alphabet: &mut Alphabet) -> Result<Self, TooLarge> {
        let letters = alphabet.or(self.letters, other.letters)?;
        let mut postponed = BTreeMap::new();
        for &promise in self.postponed.keys().chain(other.postponed.keys()) {
            let (here, there) = (self.keeps(promise, alphabet)?, other.keeps(promise, alphabet)?);
            let kept = alphabet.or(here, there)?;
            if kept != letters {
                postponed.insert(promise, alphabet.without(Letters::ALL, kept)?);
            }
        }
        Ok(Self { letters, postponed })
    }

    /// The letters on which this label is open and keeps every promise that `other` keeps.
    pub fn as_good_as(&self, other: &Self, alphabet: &mut Alphabet) -> Result<Letters, TooLarge> {
        alphabet.spend(self.postponed.len())?;
        let mut letters = self.letters;
        for (&promise, &postponed) in &self.postponed {
            let worse = alphabet.without(postponed, other.postpones(promise))?;
            letters = alphabet.without(letters, worse)?;
        }
        Ok(letters)
    }
}

/// The transitions out of one state, by target.
#[derive(Clone)]
pub(crate) struct Moves<Target>(pub BTreeMap<Target, Label>);

impl<Target: Ord> Moves<Target> {
    pub fn none() -> Self {
        Self(BTreeMap::new())
    }

    pub fn only(target: Target, label: Label) -> Self {
        Self((label.letters != Letters::NONE).then_some((target, label)).into_iter().collect())
    }

    pub fn add(&mut self, target: Target, label: Label, alphabet: &mut Alphabet) -> Result<(), TooLarge> {
        alphabet.spend(ENTRY_COST)?;
        if let Some(present) = self.0.get_mut(&target) {
            *present = present.either(&label, alphabet)?;
        } else if label.letters != Letters::NONE {
            self.0.insert(target, label);
        }
        Ok(())
    }

    /// Takes from each transition the letters on which another does as well and leads somewhere better.
    /// This is what makes automata deterministic. `is_better` must order distinct targets strictly.
    pub fn prune(
        &mut self,
        is_better: impl Fn(&Target, &Target) -> bool,
        alphabet: &mut Alphabet,
    ) -> Result<(), TooLarge> {
        alphabet.spend(2 * self.0.len() * self.0.len())?;
        let mut moves: Vec<_> = self.0.iter_mut().collect();
        for worse in 0..moves.len() {
            for better in 0..moves.len() {
                if better != worse && is_better(moves[better].0, moves[worse].0) {
                    let needless = moves[better].1.as_good_as(moves[worse].1, alphabet)?;
                    moves[worse].1.letters = alphabet.without(moves[worse].1.letters, needless)?;
                }
            }
        }
        self.0.retain(|_, label| label.letters != Letters::NONE);
        Ok(())
    }
}

/// State 0 is initial. A run is accepted if it keeps every promise infinitely often.
pub(crate) struct Graph {
    pub states: Vec<Moves<usize>>,
}

/// The strongly connected components, each after all that it can reach.
pub(crate) struct Components {
    pub members: Vec<Vec<usize>>,
    pub of_state: Vec<usize>,
}

impl Graph {
    /// The graph of everything that `moves` reaches from `start`.
    pub fn explore<Key: Clone + Ord + std::hash::Hash>(
        start: Key,
        mut moves: impl FnMut(&Key) -> Result<Moves<Key>, TooLarge>,
    ) -> Result<Self, TooLarge> {
        let mut keys = Numbering::starting_with([start]);
        let mut states = Vec::new();
        while let Some(key) = keys.values().get(states.len()) {
            let found = moves(key)?.0.into_iter();
            states.push(Moves(found.map(|(target, label)| (keys.number(target), label)).collect()));
        }
        Ok(Self { states })
    }

    /// The numbers of states and of edges.
    pub fn size(&self) -> (usize, usize) {
        (self.states.len(), self.states.iter().map(|moves| moves.0.len()).sum())
    }

    pub fn components(&self) -> Components {
        self.components_through(|_| true)
    }

    fn components_through(&self, is_passable: impl Fn(usize) -> bool) -> Components {
        let mut plain = DiGraph::<(), ()>::new();
        let nodes: Vec<_> = self.states.iter().map(|_| plain.add_node(())).collect();
        for (source, moves) in self.states.iter().enumerate().filter(|&(source, _)| is_passable(source)) {
            plain.extend_with_edges(moves.0.keys().map(|&target| (nodes[source], nodes[target])));
        }
        let members: Vec<Vec<usize>> = kosaraju_scc(&plain)
            .into_iter()
            .map(|nodes| nodes.into_iter().map(NodeIndex::index).collect())
            .collect();
        let mut of_state = vec![0; self.states.len()];
        for (component, states) in members.iter().enumerate() {
            for &state in states {
                of_state[state] = component;
            }
        }
        Components { members, of_state }
    }

    fn labels_on_cycles(&self, state: usize, components: &Components) -> impl Iterator<Item = &Label> {
        let stays = move |target: usize| components.of_state[target] == components.of_state[state];
        self.states[state].0.iter().filter(move |&(&target, _)| stays(target)).map(|(_, label)| label)
    }

    fn is_on_cycle(&self, state: usize, components: &Components) -> bool {
        self.labels_on_cycles(state, components).next().is_some()
    }

    /// For each component, `None` if no accepted run stays in it, or else the promises that a run has to
    /// keep there. One that is kept whenever another is kept is left out.
    pub fn promises_to_keep(
        &self,
        components: &Components,
        alphabet: &mut Alphabet,
    ) -> Result<Vec<Option<Vec<Promise>>>, TooLarge> {
        let of_component = |members: &Vec<usize>| {
            let labels: Vec<_> =
                members.iter().flat_map(|&state| self.labels_on_cycles(state, components)).collect();
            essential_promises(&labels, alphabet)
        };
        components.members.iter().map(of_component).collect()
    }

    /// Removes the states that no accepted run visits.
    pub fn trim(&mut self, alphabet: &mut Alphabet) -> Result<(), TooLarge> {
        let components = self.components();
        let promises = self.promises_to_keep(&components, alphabet)?;
        let mut useful = vec![false; promises.len()];
        for (component, members) in components.members.iter().enumerate() {
            let mut targets = members.iter().flat_map(|&state| self.states[state].0.keys());
            useful[component] =
                promises[component].is_some() || targets.any(|&target| useful[components.of_state[target]]);
        }
        for moves in &mut self.states {
            moves.0.retain(|&target, _| useful[components.of_state[target]]);
        }
        self.redirect(|state| state, |_, _| Ok(()), alphabet)
    }

    /// Sends every edge to the stand-in of its target, lets `polish` edit each state's new moves, and
    /// drops the states that are then out of reach.
    pub fn redirect(
        &mut self,
        stand_in: impl Fn(usize) -> usize,
        polish: impl Fn(&mut Moves<usize>, &mut Alphabet) -> Result<(), TooLarge>,
        alphabet: &mut Alphabet,
    ) -> Result<(), TooLarge> {
        *self = Self::explore(stand_in(0), |&state| {
            let mut moves = Moves::none();
            for (target, label) in std::mem::take(&mut self.states[state].0) {
                moves.add(stand_in(target), label, alphabet)?;
            }
            polish(&mut moves, alphabet)?;
            Ok(moves)
        })?;
        Ok(())
    }

    /// A state on no cycle is visited at most once, so any state with the same edges can replace it,
    /// whatever promises the two keep.
    pub fn merge_transient_twins(&mut self, alphabet: &mut Alphabet) -> Result<(), TooLarge> {
        let components = self.components();
        let (recurrent, transient): (Vec<_>, Vec<_>) =
            (0..self.states.len()).partition(|&state| self.is_on_cycle(state, &components));
        let edges = |state: usize| -> Vec<_> {
            self.states[state].0.iter().map(|(&target, label)| (target, label.letters)).collect()
        };
        let mut by_edges: FxHashMap<_, _> =
            recurrent.into_iter().map(|state| (edges(state), state)).collect();
        let mut stand_ins: Vec<_> = (0..self.states.len()).collect();
        for state in transient {
            stand_ins[state] = *by_edges.entry(edges(state)).or_insert(state);
        }
        self.redirect(|state| stand_ins[state], |_, _| Ok(()), alphabet)
    }

    /// For a state-based graph, in which all labels out of a state agree.
    pub fn is_accepting(&self, state: usize) -> bool {
        self.states[state].0.values().next().is_some_and(|label| label.postponed.is_empty())
    }

    /// In a state-based graph, makes a state accepting if every cycle through it is accepting anyway.
    pub fn accept_generously(&mut self) {
        let rejecting = self.components_through(|state| !self.is_accepting(state));
        self.set_accepting(|graph, state| graph.is_accepting(state) || !graph.is_on_cycle(state, &rejecting));
    }

    /// In a state-based graph, leaves only states on cycles accepting.
    pub fn accept_sparingly(&mut self) {
        let components = self.components();
        self.set_accepting(|graph, state| graph.is_accepting(state) && graph.is_on_cycle(state, &components));
    }

    fn set_accepting(&mut self, is_accepting: impl Fn(&Self, usize) -> bool) {
        for state in 0..self.states.len() {
            let accepting = is_accepting(self, state);
            for label in self.states[state].0.values_mut() {
                *label = Label::leaving(accepting, label.letters);
            }
        }
    }
}

/// See [`Graph::promises_to_keep`]; `labels` are those inside one component.
fn essential_promises(labels: &[&Label], alphabet: &mut Alphabet) -> Result<Option<Vec<Promise>>, TooLarge> {
    let mut candidates: Vec<Promise> =
        labels.iter().flat_map(|label| label.postponed.keys().copied()).collect();
    candidates.sort_unstable();
    candidates.dedup();
    let everywhere: Vec<_> = labels.iter().map(|label| label.letters).collect();
    let mut essential: Vec<(Promise, Vec<Letters>)> = Vec::new();
    'candidates: for promise in candidates {
        alphabet.spend(labels.len())?;
        let kept =
            labels.iter().map(|label| label.keeps(promise, alphabet)).collect::<Result<Vec<_>, _>>()?;
        if kept.iter().all(|&letters| letters == Letters::NONE) {
            return Ok(None);
        }
        if kept == everywhere {
            continue;
        }
        for index in (0..essential.len()).rev() {
            if are_subsets(&essential[index].1, &kept, alphabet)? {
                continue 'candidates;
            }
            if are_subsets(&kept, &essential[index].1, alphabet)? {
                essential.remove(index);
            }
        }
        essential.push((promise, kept));
    }
    Ok((!labels.is_empty()).then(|| essential.into_iter().map(|(promise, _)| promise).collect()))
}

fn are_subsets(parts: &[Letters], wholes: &[Letters], alphabet: &mut Alphabet) -> Result<bool, TooLarge> {
    for (&part, &whole) in parts.iter().zip(wholes) {
        if !alphabet.is_subset(part, whole)? {
            return Ok(false);
        }
    }
    Ok(true)
}
