//! Tells whether a claim that was written by hand cannot count repeated states.
//!
//! Deciding that takes a complementation (Peled, Wilke and Wolper, TCS 1998). This is a sufficient
//! test, which the usual translations of formulas without `X` pass: up to simulation, each step on
//! a letter can be made in two, and each two steps on one letter in one.

use heddle_model::{Expr, Location, LocationId, Node, Operator, Process, Statement};

const MOST_ATOMS: usize = 8;
/// A set of locations is a word.
const MOST_LOCATIONS: usize = 64;
/// The claim ends when it is violated, so this stands for a location that accepts every run.
const VIOLATED: usize = LocationId::ABSENT.0 as usize;

fn members(set: u64) -> impl Iterator<Item = usize> + Clone {
    (0..MOST_LOCATIONS).filter(move |member| set >> member & 1 == 1)
}

pub fn ignores_repetition(claim: &Process) -> bool {
    let Some(steps) = steps(claim) else { return false };
    let all = 0..claim.locations.len();
    let set = |holds: &dyn Fn(usize) -> bool| {
        all.clone().filter(|&at| holds(at)).fold(0u64, |set, at| set | 1 << at)
    };
    let mut doomed = 1 << VIOLATED;
    for _ in all.clone() {
        doomed = set(&|at| steps.iter().all(|step| step[at] & doomed != 0));
    }
    let accepting = doomed | set(&|at| claim.locations[at].marks.accepting);
    // For each location, those that can match its every step, and accept whenever it does.
    let mut above: Vec<u64> =
        all.clone().map(|at| if accepting >> at & 1 == 1 { accepting } else { set(&|_| true) }).collect();
    loop {
        let matches = |at: usize, other: usize| {
            steps.iter().all(|step| members(step[at]).all(|next| step[other] & above[next] != 0))
        };
        let fewer: Vec<u64> = all.clone().map(|at| above[at] & set(&|other| matches(at, other))).collect();
        if std::mem::replace(&mut above, fewer) == above {
            break;
        }
    }
    let is_closed = |step: &[u64], at: usize, next: usize| {
        let in_two = members(step[at]).fold(0, |set, middle| set | step[middle]);
        let must_accept = accepting >> next & 1 == 1 && accepting >> at & 1 == 0;
        let in_one = step[at] & if must_accept { accepting } else { u64::MAX };
        in_two & above[next] != 0 && members(step[next]).all(|last| in_one & above[last] != 0)
    };
    steps.iter().all(|step| all.clone().all(|at| members(step[at]).all(|next| is_closed(step, at, next))))
}

/// For each letter and location, where one turn of the claim can end. A letter gives a truth value
/// to each atom. Missing if the claim is too large, or does more than test and assert.
fn steps(claim: &Process) -> Option<Vec<Vec<u64>>> {
    let (mut atoms, mut only_reads) =
        (Vec::new(), !claim.is_gated() && claim.locations.len() <= MOST_LOCATIONS);
    for transition in claim.transitions() {
        transition.visit(&mut |node| match node {
            Node::Statement(Statement::If(condition, ..)) => collect(condition, &mut atoms),
            Node::Statement(Statement::Report(_)) => {}
            Node::Statement(_) | Node::Expr(Expr::Checked { .. } | Expr::After(..) | Expr::Enabled(..)) => {
                only_reads = false
            }
            Node::Expr(_) => {}
        });
        collect(&transition.guard, &mut atoms);
    }
    let letters = (0..1 << atoms.len().min(MOST_ATOMS)).map(|values| {
        let letter = Letter { atoms: &atoms, values };
        let from = |at| if at == VIOLATED { Some(1 << VIOLATED) } else { letter.turn(claim, at) };
        (0..claim.locations.len()).map(from).collect()
    });
    (only_reads && atoms.len() <= MOST_ATOMS).then(|| letters.collect())?
}

/// A condition, as a choice between others or as an atom that must be true or false.
enum Shape<'a> {
    Constant(bool),
    Choice(&'a [Expr; 3]),
    Same(&'a Expr, bool),
    Atom(Expr, bool),
}

fn shape(condition: &Expr) -> Shape<'_> {
    use Operator::{Equal, Greater, GreaterOrEqual, NotEqual};
    match condition {
        Expr::Constant(value) => Shape::Constant(*value != 0),
        Expr::Choose(parts) => Shape::Choice(parts),
        Expr::Binary(operator @ (Equal | NotEqual), value, zero) if **zero == Expr::FALSE => {
            Shape::Same(value, *operator == NotEqual)
        }
        Expr::Binary(NotEqual | Greater | GreaterOrEqual, ..) => Shape::Atom(!condition.clone(), false),
        _ => Shape::Atom(condition.clone(), true),
    }
}

fn collect(condition: &Expr, atoms: &mut Vec<Expr>) {
    match shape(condition) {
        Shape::Choice(parts) => parts.iter().for_each(|part| collect(part, atoms)),
        Shape::Same(inner, _) => collect(inner, atoms),
        Shape::Atom(atom, _) if atoms.len() <= MOST_ATOMS && !atoms.contains(&atom) => atoms.push(atom),
        Shape::Constant(_) | Shape::Atom(..) => {}
    }
}

struct Letter<'a> {
    atoms: &'a [Expr],
    values: u32,
}

impl Letter<'_> {
    fn holds(&self, condition: &Expr) -> bool {
        match shape(condition) {
            Shape::Constant(value) => value,
            Shape::Choice(parts) => self.holds(&parts[if self.holds(&parts[0]) { 1 } else { 2 }]),
            Shape::Same(inner, wanted) => self.holds(inner) == wanted,
            Shape::Atom(atom, wanted) => {
                let position =
                    self.atoms.iter().position(|known| *known == atom).expect("every atom was collected");
                (self.values >> position & 1 == 1) == wanted
            }
        }
    }

    fn reports(&self, statements: &[Statement]) -> bool {
        statements.iter().any(|statement| match statement {
            Statement::If(condition, then, otherwise) => {
                self.reports(if self.holds(condition) { then } else { otherwise })
            }
            _ => true,
        })
    }

    /// Missing if the turn involves an `unless`, or a loop inside `atomic`.
    fn turn(&self, claim: &Process, start: usize) -> Option<u64> {
        let (mut ends, mut inside) = (0, 1u64 << start);
        while inside != 0 {
            let at = inside.trailing_zeros() as usize;
            inside &= inside - 1;
            let (Location { transitions, .. }, mut latest) = (&claim.locations[at], None);
            for (position, transition) in transitions.iter().enumerate() {
                let target = transition.target.index();
                if transition.rank != transitions[0].rank || transition.exclusive && target <= at {
                    return None;
                }
                if transition.yields_from.is_some_and(|first| latest >= Some(first))
                    || !self.holds(&transition.guard)
                {
                    continue;
                }
                latest = Some(position);
                match self.reports(&transition.effect) {
                    true => ends |= 1 << VIOLATED,
                    false if transition.exclusive => inside |= 1 << target,
                    false => ends |= 1 << target,
                }
            }
            ends |= u64::from(latest.is_none() && at != start) << at;
        }
        Some(ends)
    }
}
