//! Estimates what code could get at and do, from its words and the values of its names. The estimate replaces following
//! code that takes too much work, and tells which callbacks are worth following at all.

use super::Interpreter;
use super::heap::{Object, ObjectKind};
use super::library::may_touch_tables;
use super::syntax::SyntaxNode;
use super::trust::{Trust, trust_in};
use super::value::{Id, Value};
use crate::model::{HashSet, Name};
use crate::script::flow::Flow;
use crate::script::text::Location;
use crate::script::words::is_among;

/// The methods that hand something to an engine for certain.
const ENGINE_CALLS: &str = "sql table saveAsTable insertInto writeTo system check_call check_output Popen run_cli";

#[derive(Default)]
pub struct Reach {
    pub touches_tables: bool,
    pub changes_something: bool,
    /// The lists, dictionaries and instances that the code can get at.
    objects: Vec<Id>,
    /// The outer variables that the code may assign to.
    variables: Vec<(Id, Name)>,
}

pub fn names_an_engine_call(code: &SyntaxNode) -> bool {
    let mentions = code.mentions();
    mentions.attributes.iter().any(|name| is_among(name, ENGINE_CALLS)) || mentions.names.contains(&"subprocess".into())
}

/// Returns whether a call of something from outside the project hands work to an engine.
pub fn is_engine_call(path: &str) -> bool {
    is_among(path.rsplit('.').next().unwrap_or_default(), ENGINE_CALLS) || path.starts_with("subprocess")
}

impl Object {
    pub fn values(&self) -> Vec<&Value> {
        match self {
            Self::List(list) => list.items.iter().collect(),
            Self::Dict(dict) => dict.entries.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Record(record) => record.fields.values().collect(),
            Self::Lost => Vec::new(),
        }
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn reach_of(&mut self, values: &[Value]) -> Reach {
        self.reach_from(Reach::default(), values.to_vec())
    }

    fn reach_from(&mut self, mut reach: Reach, mut open: Vec<Value>) -> Reach {
        let mut seen = HashSet::default();
        while let Some(value) = open.pop() {
            self.reader.budget.copy(20);
            match &value {
                Value::Unmodelled(path) => {
                    reach.touches_tables |=
                        is_engine_call(path) || trust_in(path) == Trust::None && !path.starts_with('?');
                }
                Value::Tuple(values) | Value::Either(_, values) => open.extend(values.iter().cloned()),
                Value::Many(sample) => open.push(Value::clone(sample)),
                Value::Method(pair) => {
                    reach.changes_something |=
                        matches!(&pair.1, Value::Unmodelled(path) if trust_in(path) != Trust::OnlyReads);
                    open.extend([pair.0.clone(), pair.1.clone()]);
                }
                Value::Object(id) if seen.insert(*id) => match (self.functions.get(id).cloned(), self.object(&value)) {
                    (Some(function), _) => {
                        open.extend(function.parameters.iter().map(|parameter| parameter.default.clone()));
                        match function.body() {
                            Some(body) => self.add_mentions(body, &function.scopes, &mut reach, &mut open),
                            None => reach.changes_something = true,
                        }
                    }
                    (_, Some(object)) => match &*object {
                        // Their functions are reached by name. These are called without being named.
                        Object::Record(record) if matches!(record.kind, ObjectKind::Module | ObjectKind::Class) => open
                            .extend(
                                record
                                    .fields
                                    .iter()
                                    .filter(|(name, _)| name.starts_with("__"))
                                    .map(|(_, it)| it.clone()),
                            ),
                        _ => {
                            reach.objects.push(*id);
                            open.extend(object.values().into_iter().cloned());
                        }
                    },
                    _ => {}
                },
                _ => {}
            }
        }
        reach
    }

    fn add_mentions(&mut self, code: &SyntaxNode, scopes: &[Id], reach: &mut Reach, open: &mut Vec<Value>) {
        let mentions = code.mentions();
        let may_call_engine = |name: &Name| {
            // `json.load` is far more common than Spark's, which follows a `read`.
            may_touch_tables(name) && (*name != "load" || mentions.attributes.contains(&"read".into()))
        };
        reach.touches_tables |= names_an_engine_call(code)
            || mentions.attributes.iter().any(may_call_engine)
            || mentions.names.contains(&"exec".into());
        reach.changes_something |= mentions.changes_something;
        for name in &mentions.names {
            let Some(scope) = scopes.iter().rfind(|scope| self.field(**scope, name) != Value::Absent) else { continue };
            let value = self.field(*scope, name);
            if let Some(owner) = self.as_kind(&value, ObjectKind::Module).or(self.as_kind(&value, ObjectKind::Class)) {
                open.extend(mentions.attributes.iter().map(|attribute| self.field(owner, attribute)));
            }
            open.push(value);
        }
        for name in &mentions.declared {
            reach.variables.extend(scopes.iter().map(|scope| (*scope, *name)));
        }
        for name in &mentions.attributes {
            open.extend(self.definitions.get(name).into_iter().flatten().copied().map(Value::Object));
        }
    }

    /// Returns the reach of code that stands in the present frame.
    pub(super) fn reach_of_code(&mut self, code: &SyntaxNode) -> Reach {
        let mut reach = Reach::default();
        let mut open = Vec::new();
        let scopes = self.frame.scopes.clone();
        self.add_mentions(code, &scopes, &mut reach, &mut open);
        self.reach_from(reach, open)
    }

    /// Skips a loop or an expression. It forgets what the code could change, and reports it if it could touch a table.
    pub(super) fn skip(&mut self, code: &SyntaxNode) {
        let reach = self.reach_of_code(code);
        self.forget_reach(&reach, self.location(code));
        for name in &code.mentions().bound {
            self.bind(*name, Value::Unknown);
        }
        if let Some(consumer) = self.frame.consumer.clone().filter(|_| code.mentions().yields) {
            let start = self.here();
            if self.feed(&consumer, vec![Value::many(Value::Unknown)]).is_err() {
                self.resume(start);
            }
        }
        if let Some(end) = self.frame.end.filter(|_| code.mentions().returns) {
            self.state.result = Value::Unknown;
            self.may_jump(end);
        }
    }

    /// Skips a call of a function with its arguments, as `skip` does.
    pub(super) fn skip_call(&mut self, call: &[Value], location: Location) {
        let reach = self.reach_of(call);
        self.forget_reach(&reach, location);
    }

    fn forget_reach(&mut self, reach: &Reach, location: Location) {
        if reach.touches_tables {
            self.reader.give_up(location);
        }
        for id in reach.objects.iter().filter(|_| reach.changes_something) {
            self.forget(&Value::Object(*id));
        }
        for (scope, name) in &reach.variables {
            self.set_field(*scope, name, Value::Unknown);
        }
        self.may_raise();
    }
}
