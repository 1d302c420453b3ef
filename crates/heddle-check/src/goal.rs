//! What a check is asked.

use heddle_model::Model;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    /// No failed assertion, deadlock or run-time error.
    Safety,
    /// One of the model's properties.
    Stated(usize),
    /// No cycle passes an accepting location.
    Acceptance,
    /// Every cycle passes a progress location.
    Progress,
}

/// Everything that the model states.
pub fn goals(model: &Model) -> Vec<Goal> {
    let marks = model.marks();
    let mut goals = vec![Goal::Safety];
    goals.extend((0..model.properties.len()).map(Goal::Stated));
    goals.extend(marks.accepting.then_some(Goal::Acceptance));
    goals.extend(marks.progress.then_some(Goal::Progress));
    goals
}

impl Goal {
    pub fn name(self, model: &Model) -> String {
        match self {
            Self::Safety => "safety",
            Self::Stated(index) => &model.properties[index].name,
            Self::Acceptance => "accept",
            Self::Progress => "progress",
        }
        .to_owned()
    }
}
