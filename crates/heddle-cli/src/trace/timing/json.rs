//! The report on one run, as JSON.

use heddle_trace::timing::{Between, Contrast, CriticalPath};
use serde_json::{Value, json};

use super::{Analysis, Operation, Path, heaviest};

/// JSON numbers here are of 64 bits, which only a clock that is centuries out exceeds.
pub fn number(nanoseconds: i128) -> Value {
    i64::try_from(nanoseconds).map_or((nanoseconds as f64).into(), Value::from)
}

impl Analysis<'_> {
    fn first<'a, T>(&self, items: &'a [T]) -> &'a [T] {
        &items[..items.len().min(self.most)]
    }

    pub fn object(&self) -> Value {
        let (trace, clocks, profile) = (self.trace, &self.clocks, &self.profile);
        let corrections = self.first(&clocks.corrections).iter().map(|correction| {
            let evidence = correction.evidence.map(
                |[cause, effect]| json!({"cause": trace.address(cause), "effect": trace.address(effect)}),
            );
            json!({
                "site": trace.name(correction.site), "offset": number(correction.offset),
                "limit": correction.limit.map(number), "evidence": evidence,
            })
        });
        let mut object = json!({
            "has_times": clocks.has_times(),
            "duration": clocks.has_times().then(|| clocks.duration()),
            "clocks": {
                "correction_count": clocks.corrections.len(),
                "corrections": corrections.collect::<Value>(),
                "drift": clocks.drifts,
                "moved": clocks.moved,
                "furthest_moved": clocks.furthest_moved.map(|(event, by)| json!({"event": trace.address(event), "by": by})),
            },
            "between": self.between.as_ref().map(|between| self.between_json(between)),
            "breakdown_count": profile.breakdowns.len(),
            "breakdown": self.first(&profile.breakdowns),
            "latency_count": profile.latencies.len(),
            "latencies": self.first(&profile.latencies),
        });
        match &self.path {
            Path::Events(path) => object["critical_path"] = self.path_json(path),
            Path::Requests { groups, shares } => {
                object["critical_path"] =
                    json!({"unit": self.unit(), "share_count": shares.len(), "shares": self.first(shares)});
                object["operation_count"] = groups.len().into();
                object["operations"] =
                    self.first(groups).iter().map(|group| self.operation_json(group)).collect();
            }
        }
        object
    }

    fn between_json(&self, between: &Between) -> Value {
        let trace = self.trace;
        let barrier = between.barrier.as_ref().map(|barrier| {
            let latecomers = self.first(&barrier.latecomers).iter().map(|(process, rounds)| (trace.process_name(*process), *rounds));
            json!({"processes": barrier.processes, "spread": barrier.spread, "last_to_arrive": latecomers.collect::<Value>()})
        });
        json!({
            "from": between.first.map(|first| trace.address(first)), "to": trace.address(between.last),
            "time": number(between.whole), "pairs": between.pairs, "barrier": barrier,
        })
    }

    fn path_json(&self, path: &CriticalPath) -> Value {
        let legs = heaviest(&path.legs, self.most, |leg| leg.length).into_iter().map(|leg| {
            let [from, to] = [leg.from, leg.to].map(|event| self.trace.address(event));
            json!({"from": from, "to": to, "reason": leg.reason.map(|reason| reason.name()), "length": leg.length})
        });
        json!({
            "unit": self.unit(), "length": path.length,
            "share_count": path.shares.len(), "shares": self.first(&path.shares),
            "leg_count": path.legs.len(), "legs": legs.collect::<Value>(),
        })
    }

    fn operation_json(&self, group: &Operation) -> Value {
        let contrast = group.contrast.as_ref().map(|Contrast { slow, fast, operations, attributes }| {
            json!({
                "slow": slow, "fast": fast,
                "operation_count": operations.len(), "operations": self.first(operations),
                "attribute_count": attributes.len(), "attributes": self.first(attributes),
            })
        });
        json!({
            "owner": group.label.owner, "name": group.label.name, "times": group.times, "with_errors": group.with_errors,
            "branch_count": group.tree.len(), "critical_path": heaviest(&group.tree, self.most, |branch| branch.total),
            "slow_against_fast": contrast,
        })
    }
}
