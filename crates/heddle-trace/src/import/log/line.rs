//! What a mapping makes of one line.

use std::borrow::Cow;

use super::fields::{FILE, LINE, ROOT, Value, Values};
use super::mapping::{Data, Mapping, Pattern, Rule};
use super::template::Template;
use crate::import::Extras;
use crate::import::json::{Object, unquoted};
use crate::{Kind, Record};

pub struct Line<'a> {
    mapping: &'a Mapping,
    text: &'a str,
    values: Vec<Option<Value<'a>>>,
    rule: &'a Rule,
    process: Cow<'a, str>,
}

pub enum Reading<'a> {
    Event(Line<'a>),
    /// A rule says so.
    Skipped,
    /// It does not fit the pattern, is no JSON object, or names no process.
    Unknown,
}

impl Pattern {
    /// Sets the fields of its groups, if it matches.
    fn apply<'a>(&self, text: Cow<'a, str>, mapping: &Mapping, values: &mut Values<'a>) -> bool {
        if self.groups.is_empty() {
            return self.regex.is_match(&text);
        }
        let Some(groups) = self.regex.captures(&text) else { return false };
        for &(number, field) in &self.groups {
            let Some(group) = groups.get(number) else { continue };
            let captured = match text {
                Cow::Borrowed(text) => text[group.range()].into(),
                Cow::Owned(_) => group.as_str().to_owned().into(),
            };
            mapping.fields.capture(field, captured, values);
        }
        true
    }
}

impl Mapping {
    /// `text` is not blank, and has no line end. `stem` is the value of `$file`.
    /// Sets `seen` for each field that the line has.
    pub(super) fn read<'a>(
        &'a self,
        text: &'a str,
        stem: &'a str,
        seen: &mut [bool],
    ) -> serde_json::Result<Reading<'a>> {
        let mut values = vec![None; self.fields.len()];
        match &self.pattern {
            Some(pattern) if pattern.apply(text.into(), self, &mut values) => {}
            None if text.trim_start().starts_with('{') => self.fields.pick(ROOT, text, &mut values)?,
            _ => return Ok(Reading::Unknown),
        }
        values[LINE] = Some(Value::Text(text.into()));
        values[FILE] = Some(Value::Text(stem.into()));
        let rule = self.rules.iter().find(|rule| {
            let text_of = |values: &Values<'a>, field: usize| values[field].as_ref().map(Value::text);
            if rule.when.iter().all(|(_, pattern)| pattern.groups.is_empty()) {
                return (rule.when.iter()).all(|(field, pattern)| {
                    text_of(&values, *field).is_some_and(|text| pattern.regex.is_match(&text))
                });
            }
            // A rule that fails must leave none of its groups behind.
            let mut with_groups = values.clone();
            let fits = rule.when.iter().all(|(field, pattern)| {
                text_of(&with_groups, *field).is_some_and(|text| pattern.apply(text, self, &mut with_groups))
            });
            if fits {
                values = with_groups;
            }
            fits
        });
        seen.iter_mut().zip(&values).for_each(|(seen, value)| *seen |= value.is_some());
        let rule = rule.expect("the last rule has no condition");
        Ok(match fill(&rule.process, &values) {
            _ if rule.skip => Reading::Skipped,
            Some(process) => Reading::Event(Line { mapping: self, text, values, rule, process }),
            None => Reading::Unknown,
        })
    }
}

fn fill<'a>(template: &'a Option<Template>, values: &Values<'a>) -> Option<Cow<'a, str>> {
    template.as_ref()?.fill(values).filter(|text| !text.is_empty())
}

impl<'a> Line<'a> {
    pub fn time(&self) -> Result<Option<u64>, String> {
        let Mapping { time, time_format, time_zone, .. } = self.mapping;
        let Some(text) = fill(time, &self.values) else { return Ok(None) };
        let time = time_format.parse(&text, time_zone);
        time.map(Some).map_err(|cause| format!("cannot read the time `{text}`: {cause}; check `time_format`"))
    }

    /// Everything but `data`. The fields that a record holds as JSON go to `extras`.
    pub fn record(&self, extras: &mut Extras) -> Result<Record<'a>, String> {
        let Self { rule, values, .. } = self;
        let kind = fill(&rule.kind, values).unwrap_or(Kind::Step.name().into());
        let known = Kind::KNOWN.iter().copied().find(|known| known.name().eq_ignore_ascii_case(&kind));
        let (kind, known) = known.map_or((kind, Kind::Other), |known| (known.name().into(), known));
        let is_paired = matches!(known, Kind::Send | Kind::Receive) || known.is_call_step();
        let id = self.key();
        if is_paired && id.is_none() {
            return Err(format!(
                "this {kind} has none of the fields of a `key`, so nothing can pair with it"
            ));
        }
        if let Some(text) = fill(&rule.text, values) {
            extras.add("text", &text);
        }
        if let Some(receivers) = fill(&rule.receivers, values).filter(|_| known == Kind::Send) {
            match serde_json::from_str::<Vec<&serde_json::value::RawValue>>(&receivers) {
                Ok(list) => {
                    extras.add("receivers", &Vec::from_iter(list.iter().map(|name| unquoted(name.get()))))
                }
                Err(_) => {
                    let names = receivers.split([',', ' ', '[', ']']).filter(|name| !name.is_empty());
                    extras.add("receivers", &Vec::from_iter(names));
                }
            }
        }
        Ok(Record {
            process: self.process.clone(),
            kind,
            id,
            peer: fill(&rule.peer, values),
            channel: fill(&rule.channel, values),
            message_type: fill(&rule.message_type, values),
            time: self.time()?,
            site: fill(&rule.site, values),
            at: fill(&rule.at, values),
            ..Record::default()
        })
    }

    /// The parts, joined so that different keys give different ids. A missing part is empty, since
    /// many encoders leave out a zero.
    fn key(&self) -> Option<Cow<'a, str>> {
        let key = &self.rule.key;
        key.iter().flat_map(Template::fields).find(|&field| self.values[field].is_some())?;
        let mut id = String::with_capacity(64);
        for part in key {
            for letter in part.fill(&self.values).unwrap_or_default().chars() {
                id.extend(matches!(letter, '/' | '\\').then_some('\\'));
                id.push(letter);
            }
            id.push('/');
        }
        id.pop();
        Some(id.into())
    }

    /// As JSON, which is kept in `object` or `whole`.
    pub fn data<'b>(&self, object: &'b mut Object, whole: &'b mut String) -> Option<&'b str> {
        let values = &self.values;
        match &self.rule.data {
            Data::Line(groups) => {
                object.reset(if self.mapping.pattern.is_none() { self.text.trim_start() } else { "" });
                for (value, &group) in
                    groups.iter().filter_map(|group| Some((values[*group].as_ref()?, group)))
                {
                    object.add(self.mapping.fields.path(group), |json| value.write(json));
                }
            }
            Data::Members(members) => {
                object.reset("");
                for (name, template) in members.iter().filter(|(_, template)| template.fill(values).is_some())
                {
                    object.add(name, |json| template.write(values, json));
                }
            }
            Data::Whole(template) => {
                let text = template.fill(values)?;
                whole.clear();
                // What a pattern captured may be JSON, too.
                if text.starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok() {
                    *whole += &text;
                } else {
                    template.write(values, whole);
                }
                return Some(whole);
            }
        }
        object.json()
    }
}
