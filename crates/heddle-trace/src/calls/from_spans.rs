//! Calls between services: a client span with its server span, or a producer with a consumer.

use std::borrow::Cow;

use serde::Deserialize;

use super::{Call, Calls, Fault, Future, Outcome, Problem};
use crate::spans::{Parent, Role, Span, Spans};
use crate::{Kind, Trace};

impl Calls<'_> {
    pub(super) fn fold_spans(&mut self, future: &Future, spans: &Spans) {
        let trace = future.trace;
        let failed: Vec<bool> = spans.all.iter().map(|span| has_failed(trace, span)).collect();
        let mut servers = vec![0u32; spans.all.len()];
        let served =
            spans.all.iter().filter(|span| span.role == Role::Server).filter_map(|span| span.parent.span());
        served.for_each(|client| servers[client] += 1);
        for (number, span) in spans.all.iter().enumerate() {
            let parent = span.parent.span();
            let is_local = parent.is_some_and(|parent| spans.all[parent].service == span.service);
            let pair = match span.role {
                // A client whose server is not traced, such as a database, is a call by itself.
                Role::Client if servers[number] == 0 => Some((Some(number), None)),
                // A client span with several servers covers several calls, and times none of them.
                Role::Server if parent.is_some_and(|parent| spans.all[parent].role == Role::Client) => {
                    Some((parent.filter(|parent| servers[*parent] == 1), Some(number)))
                }
                // Frameworks put a server span of their own inside that of the HTTP library.
                Role::Server if !is_local => Some((None, Some(number))),
                Role::Consumer => Some((parent, Some(number))),
                _ => None,
            };
            let mut report = |fault, events, is_certain| {
                self.problems.push(Problem { fault, call: None, events, is_certain })
            };
            if failed[number] {
                report(Fault::ErrorStatus, vec![span.begin], true);
            }
            if span.parent == Parent::Missing {
                report(Fault::MissingParent, vec![span.begin], future.is_complete);
            }
            if span.end.is_none() {
                let by = Some(trace.process_symbol(span.process));
                report(Fault::Missing { step: Kind::End, by }, vec![span.begin], future.is_complete);
            }
            let Some((client, server)) = pair else { continue };
            let is_async = span.role == Role::Consumer;
            let has_failed = client.filter(|_| !is_async).into_iter().chain(server).any(|span| failed[span]);
            let [client, server, parent] = [client, server, parent].map(|span| Some(&spans.all[span?]));
            self.all.push(Call {
                caller: client.or(parent).and_then(|span| span.service),
                target: server.and_then(|span| span.service),
                entry: server.unwrap_or(span).name,
                member: server.and_then(|span| span.service),
                outcome: match client.filter(|_| !is_async).unwrap_or(span).end {
                    _ if has_failed => Outcome::Failed,
                    Some(_) => Outcome::Completed,
                    None => Outcome::Unfinished,
                },
                is_async,
                call: client.map(|span| span.begin),
                queue: client.filter(|_| is_async).map(|span| span.begin),
                accept: server.map(|span| span.begin),
                reply: server.and_then(|span| span.end),
                result: client.filter(|_| !is_async).and_then(|span| span.end),
                ..Call::default()
            });
        }
    }
}

/// Whether the `data` of either end says `"otel.status_code": "ERROR"`.
pub(crate) fn has_failed(trace: &Trace, span: &Span) -> bool {
    #[derive(Deserialize)]
    struct Status<'a> {
        #[serde(borrow, rename = "otel.status_code")]
        code: Cow<'a, str>,
    }
    let mut data = [Some(span.begin), span.end].into_iter().filter_map(|event| trace.data(event?));
    data.any(|data| {
        data.contains("ERROR")
            && serde_json::from_str::<Status>(data).is_ok_and(|status| status.code == "ERROR")
    })
}
