//! A `[[log]]` table, checked and compiled.

use std::collections::BTreeSet;
use std::ops::Range;

use globset::{Glob, GlobMatcher};
use jiff::SignedDuration;
use jiff::tz::TimeZone;
use regex::Regex;
use toml::Spanned;

use super::fields::{FILE, Field, Fields, LINE};
use super::settings::{self, Setting};
use super::template::Template;
use crate::import::time::TimeFormat;
use crate::import::{lines, pattern};
use crate::{Error, Kind};

#[derive(Debug)]
pub struct Mapping {
    pub files: Vec<GlobMatcher>,
    pub fields: Fields,
    /// Without one, each line is JSON.
    pub pattern: Option<Pattern>,
    pub time: Option<Template>,
    pub time_format: TimeFormat,
    pub time_zone: TimeZone,
    pub skew: Option<u64>,
    pub duplicates: bool,
    /// Fields whose paths it has as plain text, where the braces were probably forgotten.
    pub unbraced: Vec<Field>,
    /// The first that fits a line decides. The last one fits all.
    pub rules: Vec<Rule>,
}

#[derive(Debug)]
pub struct Pattern {
    pub regex: Regex,
    /// The number of each named group, and the field that it sets.
    pub groups: Vec<(usize, Field)>,
}

#[derive(Debug)]
pub struct Rule {
    pub when: Vec<(Field, Pattern)>,
    pub skip: bool,
    pub process: Option<Template>,
    pub kind: Option<Template>,
    pub site: Option<Template>,
    pub message_type: Option<Template>,
    pub text: Option<Template>,
    pub at: Option<Template>,
    pub peer: Option<Template>,
    pub channel: Option<Template>,
    pub receivers: Option<Template>,
    pub key: Vec<Template>,
    pub data: Data,
}

#[derive(Debug)]
pub enum Data {
    /// All of a JSON line, and these named groups.
    Line(Vec<Field>),
    Whole(Template),
    Members(Vec<(String, Template)>),
}

/// Where in the file, and what is wrong there.
type Mistake = (Range<usize>, String);

/// The mappings in the text of a `heddle.toml`.
pub fn parse(file: &str, text: &str) -> Result<Vec<Mapping>, Error> {
    let mappings = || -> Result<_, Mistake> {
        let file: settings::File = toml::from_str(text).map_err(|error| {
            let is_one_table = error.message().ends_with("map, expected a sequence");
            let hint =
                if is_one_table { "; write [[log]] and [[log.rule]] with double brackets" } else { "" };
            (error.span().unwrap_or_default(), format!("{}{hint}", error.message()))
        })?;
        file.log.iter().map(Mapping::new).collect()
    };
    mappings().map_err(|(place, message)| lines::place_at(file, text, place.start).malformed(message))
}

fn checked<T>(setting: &Setting, read: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Mistake> {
    read(setting.get_ref()).map_err(|message| (setting.span(), message))
}

fn optional<T>(
    setting: Option<&Setting>,
    read: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, Mistake> {
    setting.map(|setting| checked(setting, read)).transpose()
}

impl Mapping {
    /// The fields that its patterns set.
    pub fn groups(&self) -> impl Iterator<Item = Field> {
        let conditions = self.rules.iter().flat_map(|rule| &rule.when).map(|(_, pattern)| pattern);
        self.pattern.iter().chain(conditions).flat_map(Pattern::fields)
    }

    fn new(table: &Spanned<settings::Log>) -> Result<Self, Mistake> {
        let log = table.get_ref();
        let mut fields = Fields::new();
        let pattern = optional(log.pattern.as_ref(), pattern::compile)?;
        let pattern = pattern.map(|regex| Pattern::new(regex, &mut fields));
        let mut compiler = Compiler { groups: None, fields };
        compiler.groups = pattern.as_ref().map(|pattern| pattern.fields().collect());
        let time = optional(log.time.as_ref(), |text| compiler.varying(text))?;
        if let (Some(setting), None) = (log.skew.as_ref().or(log.time_format.as_ref()), &time) {
            return Err((setting.span(), "this needs a `time`, such as time = \"{timestamp}\"".to_owned()));
        }
        // A log's own templates may use a group that any one of its rules sets.
        let conditions = log.rule.iter().map(|rule| compiler.conditions(&rule.when));
        let conditions = conditions.collect::<Result<Vec<_>, _>>()?;
        let otherwise = (&settings::Rule::default(), Vec::new());
        let mut rules = Vec::new();
        for (rule, when) in log.rule.iter().zip(conditions).chain([otherwise]) {
            let mut rule = compiler.rule(rule, log, when)?;
            if let Data::Line(groups) = &mut rule.data {
                let is_shown =
                    |field| [&time, &rule.text].into_iter().flatten().any(|t| t.sole_field() == Some(field));
                let patterns = pattern.iter().chain(rule.when.iter().map(|(_, pattern)| pattern));
                groups.extend(patterns.flat_map(Pattern::fields).filter(|&field| !is_shown(field)));
            }
            rules.push(rule);
        }
        if rules.iter().all(|rule| rule.process.is_none()) {
            let message =
                "this log needs a `process` that says who wrote a line, such as process = \"{node}\"";
            return Err((table.span(), message.to_owned()));
        }
        let names = rules.iter().flat_map(|rule| {
            [&rule.process, &rule.site, &rule.peer, &rule.text].into_iter().flatten().chain(&rule.key)
        });
        let constants =
            BTreeSet::from_iter(names.filter_map(Template::constant).filter(|text| !text.is_empty()));
        let unbraced = constants.into_iter().map(|path| compiler.fields.want(path)).collect();
        let files =
            log.files.iter().flat_map(|list| list.get_ref().items().iter().map(move |glob| (list, glob)));
        let files = files.map(|(list, glob)| {
            Glob::new(glob)
                .map(|glob| glob.compile_matcher())
                .map_err(|error| (list.span(), error.to_string()))
        });
        Ok(Self {
            files: files.collect::<Result<_, _>>()?,
            fields: compiler.fields,
            pattern,
            time,
            time_format: optional(log.time_format.as_ref(), time_format)?.unwrap_or(TimeFormat::Evident),
            time_zone: optional(log.time_zone.as_ref(), time_zone)?.unwrap_or(TimeZone::UTC),
            skew: optional(log.skew.as_ref(), skew)?,
            duplicates: log.duplicates,
            unbraced,
            rules,
        })
    }
}

/// A misspelt kind would silently order nothing, so a word of the user's own belongs in `type`.
fn check_kind(name: &str, has_key: bool) -> Result<(), String> {
    match Kind::named(name) {
        Kind::Other if !name.contains('{') => {
            let kinds = Vec::from_iter(Kind::KNOWN.iter().map(|kind| kind.name())).join(", ");
            Err(format!("`{name}` is no kind: put a name of your own in `type`, or use one of {kinds}"))
        }
        Kind::Send | Kind::Receive if !has_key => {
            Err("a message needs a `key`: the fields that its send and its receive have in common".to_owned())
        }
        _ => Ok(()),
    }
}

fn time_format(name: &str) -> Result<TimeFormat, String> {
    TimeFormat::named(name).ok_or_else(|| {
        format!(
            "`{name}` is no time format: use rfc3339, s, ms, us, ns, or one such as \"%Y-%m-%d %H:%M:%S%.f\""
        )
    })
}

fn time_zone(name: &str) -> Result<TimeZone, String> {
    let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(name);
    zone.map_err(|error| format!("`{name}` is no time zone, such as Europe/Oslo or +02:00: {error}"))
}

fn skew(text: &str) -> Result<u64, String> {
    let duration = text.parse::<SignedDuration>().ok();
    let nanoseconds = duration.and_then(|duration| duration.as_nanos().try_into().ok());
    nanoseconds.ok_or_else(|| format!("`{text}` is no duration, such as \"50ms\" or \"2s\""))
}

impl Pattern {
    fn new(regex: Regex, fields: &mut Fields) -> Self {
        let groups = regex.capture_names().enumerate();
        let groups = groups.filter_map(|(number, name)| Some((number, fields.want(name?)))).collect();
        Self { regex, groups }
    }

    fn fields(&self) -> impl Iterator<Item = Field> {
        self.groups.iter().map(|&(_, field)| field)
    }
}

struct Compiler {
    fields: Fields,
    /// The fields of a text log. Those of a JSON log are not known beforehand.
    groups: Option<Vec<Field>>,
}

impl Compiler {
    fn check(&self, field: Field) -> Result<(), String> {
        let Some(groups) = &self.groups else { return Ok(()) };
        let path = self.fields.path(field);
        let names = Vec::from_iter(groups.iter().chain(&[LINE, FILE]).map(|&group| self.fields.path(group)));
        if names.iter().any(|name| path.split('.').next() == Some(name) || path == *name) {
            return Ok(());
        }
        Err(format!("no pattern has a group named `{path}`; the fields are {}", names.join(", ")))
    }

    fn template(&mut self, text: &str) -> Result<Template, String> {
        let template = Template::new(text, &mut self.fields)?;
        template.fields().try_for_each(|field| self.check(field))?;
        Ok(template)
    }

    /// A template for which plain text can only be a mistake.
    fn varying(&mut self, text: &str) -> Result<Template, String> {
        let template = self.template(text)?;
        match template.constant() {
            Some(_) => {
                Err(format!("`{text}` is the same for every line; for the field, write \"{{{text}}}\""))
            }
            None => Ok(template),
        }
    }

    fn conditions(&mut self, when: &settings::Conditions) -> Result<Vec<(Field, Pattern)>, Mistake> {
        let mut conditions = Vec::new();
        for (path, value) in when {
            self.condition(path, value.get_ref(), &mut conditions)
                .map_err(|message| (value.span(), message))?;
        }
        Ok(conditions)
    }

    fn condition(
        &mut self,
        path: &str,
        value: &toml::Value,
        all: &mut Vec<(Field, Pattern)>,
    ) -> Result<(), String> {
        let expression = match value {
            toml::Value::String(expression) => expression.clone(),
            toml::Value::Integer(number) => number.to_string(),
            toml::Value::Boolean(truth) => truth.to_string(),
            // TOML reads a dotted key as a table.
            toml::Value::Table(members) => {
                return members
                    .iter()
                    .try_for_each(|(key, value)| self.condition(&format!("{path}.{key}"), value, all));
            }
            _ => return Err(format!("`{path}` needs a pattern in quotes, such as \"Send.*|Reply\"")),
        };
        let field = self.fields.want(path);
        self.check(field)?;
        let pattern = Pattern::new(pattern::compile_whole(&expression)?, &mut self.fields);
        self.groups.iter_mut().for_each(|groups| groups.extend(pattern.fields()));
        all.push((field, pattern));
        Ok(())
    }

    fn rule(
        &mut self,
        rule: &settings::Rule,
        log: &settings::Log,
        when: Vec<(Field, Pattern)>,
    ) -> Result<Rule, Mistake> {
        let shape = rule.shape(log);
        let mut key = Vec::new();
        if let Some(list) = shape.key {
            // Plain text beside a field keeps two kinds of message apart.
            for part in list.get_ref().items() {
                key.push(self.template(part).map_err(|message| (list.span(), message))?);
            }
            if key.iter().all(|part| part.constant().is_some()) {
                let message = "a key needs a field in braces, such as key = [\"{from}\", \"{number}\"]";
                return Err((list.span(), message.to_owned()));
            }
        }
        optional(shape.kind, |kind| check_kind(kind, !key.is_empty()))?;
        let data = match shape.data {
            Some(data) => self.data(data.get_ref()).map_err(|message| (data.span(), message))?,
            None => Data::Line(Vec::new()),
        };
        let is_text = self.groups.is_some();
        let whole_line = is_text.then(|| self.template("{$line}").ok()).flatten();
        let mut template = |setting| optional(setting, |text| self.template(text));
        Ok(Rule {
            when,
            skip: rule.skip,
            process: template(shape.process)?,
            kind: template(shape.kind)?,
            site: template(shape.site)?,
            message_type: template(shape.message_type)?,
            text: template(shape.text)?.or(whole_line),
            at: template(shape.at)?,
            peer: template(shape.peer)?,
            channel: template(shape.channel)?,
            receivers: template(shape.receivers)?,
            key,
            data,
        })
    }

    fn data(&mut self, data: &settings::Data) -> Result<Data, String> {
        match data {
            settings::Data::Whole(text) => self.varying(text).map(Data::Whole),
            settings::Data::Members(members) => {
                let members = members.iter().map(|(name, text)| Ok((name.clone(), self.template(text)?)));
                members.collect::<Result<_, _>>().map(Data::Members)
            }
        }
    }
}
