mod limits;
mod random;
mod reference;

use std::time::Duration;

use heddle_model::analysis::Ranges;
use heddle_model::{Layout, Model, ModelSource, PropertyKind, transform};
use heddle_promela::{Options, Program};

use super::*;
use crate::story::{Story, replay};

struct Subject {
    written: Model,
    model: Model,
    layout: Layout,
}

#[derive(Clone, Default)]
struct Way {
    settings: Settings,
    shape: Option<Shape>,
    eager: bool,
    native: bool,
    interrupted: bool,
}

impl Subject {
    /// The first claim of the text, if it has one, is put in force.
    fn of(program: &Program) -> Self {
        let mut written = program.model().clone();
        if let Some(PropertyKind::Claim { process, start }) =
            written.properties.first().map(|first| first.kind.clone())
        {
            written.claim = Some(process);
            written.setup.extend(start);
        }
        let mut model = written.clone();
        transform::prepare(&mut model);
        let layout = Layout::new(&model, &Ranges::inferred(&model));
        Self { written, model, layout }
    }

    fn new(text: &str) -> Self {
        Self::of(&read(text))
    }

    /// With a shape, faults and deadlocks are passed over.
    fn search(&self, way: &Way) -> Outcome {
        let (control, wanted) = (Control::default(), way.shape.is_none());
        control.interrupted.store(way.interrupted, Ordering::Relaxed);
        let job = Job {
            model: &self.model,
            layout: &self.layout,
            faults: vec![wanted; self.model.faults.len()],
            deadlocks: wanted,
            reduction: None,
            endless_atomics: true,
            shape: way.shape,
            settings: &way.settings,
            control: &control,
            compiler: if way.native { Some(&heddle_jit::Cranelift) } else { None },
        };
        let context = Context::new(&job, if way.eager { Thresholds::EAGER } else { Thresholds::USUAL });
        if way.eager {
            context.wait_for_compiler();
        }
        assert!(!(way.eager && way.native) || context.native().is_some());
        search_in(&context)
    }

    fn stories(&self, outcome: &Outcome) -> Vec<Story> {
        let tell = |run: &Run| replay(&self.written, run).unwrap_or_else(|error| panic!("{error}: {run:?}"));
        outcome.finds.iter().map(tell).collect()
    }
}

fn read(text: &str) -> Program {
    Program::from_text("test.pml", text.as_bytes(), &Options::default())
        .unwrap_or_else(|refusal| panic!("{refusal}\n{text}"))
}

impl Way {
    fn with(change: impl FnOnce(&mut Settings)) -> Self {
        let mut way = Self::default();
        change(&mut way.settings);
        way
    }

    /// Native code, three threads, dives and early looks at the graph.
    fn fast(&self) -> Self {
        let settings = Settings { threads: 3, ..self.settings.clone() };
        Self { settings, eager: true, native: true, ..self.clone() }
    }
}
