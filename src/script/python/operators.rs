//! Arithmetic, comparisons and truth.

use std::cmp::Ordering;

use super::Interpreter;
use super::heap::{DictKind, List, Object, ObjectKind};
use super::objects::MAX_ITEMS;
use super::parameters::Arguments;
use super::value::Value;
use crate::model::DateStep;
use crate::script::flow::Going;
use crate::script::fork::Outcome;
use crate::script::reader::MAX_TEXT;
use crate::script::text::{Location, Text, UNSET};
use crate::script::time::seconds_between;

/// Each operator with the name that its methods have, as in `__add__` and `__radd__`.
const METHODS: [(&str, &str); 12] = [
    ("+", "add"),
    ("-", "sub"),
    ("*", "mul"),
    ("/", "truediv"),
    ("//", "floordiv"),
    ("%", "mod"),
    ("**", "pow"),
    ("|", "or"),
    ("&", "and"),
    ("^", "xor"),
    (">>", "rshift"),
    ("<<", "lshift"),
];

fn method_name(operator: &str, prefix: &str) -> String {
    format!("__{prefix}{}__", METHODS.iter().find(|(known, _)| *known == operator).map_or("matmul", |(_, name)| name))
}

fn whole_number(value: &Value) -> Option<i64> {
    match value {
        Value::Int(number) => Some(*number),
        Value::Bool(truth) => Some((*truth).into()),
        _ => None,
    }
}

impl Interpreter<'_, '_> {
    pub(super) fn binary(&mut self, operator: &str, left: &Value, right: &Value, location: Location) -> Going<Value> {
        if left.case_count() * right.case_count() > 4096 {
            for value in [left, right] {
                self.forget(value);
            }
            return Ok(Value::Unknown);
        }
        let result = self.by_case(left, &mut |python, left| {
            python.by_case(right, &mut |python, right| python.binary_of_cases(operator, left, right, location))
        })?;
        self.present(result)
    }

    /// Applies an operator as `+=` does, which changes a list or a set for every name that refers to it.
    pub(super) fn in_place(&mut self, operator: &str, left: &Value, right: &Value, location: Location) -> Going<Value> {
        self.by_case(left, &mut |python, left| {
            let method = match (operator, python.object(left).as_deref()) {
                ("+", Some(Object::List(_))) => "extend",
                ("|", Some(Object::Dict(_))) => "update",
                (_, Some(Object::List(_) | Object::Dict(_))) => "__in_place__",
                _ => match python.special_method(left, &method_name(operator, "i")) {
                    Some(method) => return python.call(&method, Arguments::of([right.clone()], location)),
                    None => return python.binary(operator, left, right, location),
                },
            };
            python.call_method(left, method, Arguments::of([right.clone()], location)).map(|_| left.clone())
        })
    }

    fn binary_of_cases(&mut self, operator: &str, left: &Value, right: &Value, location: Location) -> Going<Value> {
        if let Some((a, b)) = whole_number(left).zip(whole_number(right)) {
            return Ok(arithmetic(operator, a, b));
        }
        let is_column = |value: &Value| matches!(value, Value::Unmodelled(path) if path.starts_with("pyspark"));
        let text = match (operator, left, right) {
            ("%", Value::Text(format), _) => self.percent_formatted(format, right, location)?,
            ("+", Value::Text(a), Value::Text(b)) => a.clone().plus(b),
            ("+", Value::Text(text), other) if other.is_unknown() && !is_column(other) => {
                text.clone().plus(&Text::unknown(location))
            }
            ("+", other, Value::Text(text)) if other.is_unknown() && !is_column(other) => {
                Text::unknown(location).plus(text)
            }
            ("*", Value::Text(text), Value::Int(times)) | ("*", Value::Int(times), Value::Text(text)) => {
                let times = usize::try_from(*times).unwrap_or(0);
                if times.saturating_mul(text.len()) > MAX_TEXT {
                    self.reader.holes.lost(text)
                } else {
                    text.repeat(times).into_iter().collect()
                }
            }
            ("+", Value::Text(_), Value::None | Value::Int(_)) | ("+", Value::None | Value::Int(_), Value::Text(_)) => {
                return Ok(Value::Absent);
            }
            _ => return self.other_binary(operator, left, right, location),
        };
        Ok(Value::Text(self.reader.bounded(text)))
    }

    fn other_binary(&mut self, operator: &str, left: &Value, right: &Value, location: Location) -> Going<Value> {
        for (owner, other, prefix) in [(left, right, ""), (right, left, "r")] {
            let name = method_name(operator, prefix);
            let kind = match self.object(owner).as_deref() {
                Some(Object::Record(record)) if let ObjectKind::Library(kind) = record.kind => kind,
                Some(Object::Dict(dict)) => {
                    if dict.kind == DictKind::Set {
                        "set"
                    } else {
                        "dict"
                    }
                }
                _ => "",
            };
            if self.special_method(owner, &name).is_some()
                || !kind.is_empty() && super::library::has(&format!("{kind}.{name}"))
            {
                return self.call_method(owner, &name, Arguments::of([other.clone()], location));
            }
        }
        if let Some(result) = self.airflow_operation(operator, left, right) {
            return Ok(result);
        }
        let is_sequence = |python: &Self, value: &Value| {
            matches!(value, Value::Tuple(_)) || matches!(python.object(value).as_deref(), Some(Object::List(_)))
        };
        let (sequence, other) = if is_sequence(self, left) { (left, right) } else { (right, left) };
        if is_sequence(self, sequence) && matches!(operator, "+" | "*") {
            let lists = match (operator, other) {
                ("+", _) => vec![self.sequence(left, location)?, self.sequence(right, location)?],
                (_, Value::Int(times @ ..=1000)) => {
                    vec![self.sequence(sequence, location)?; usize::try_from(*times).unwrap_or(0)]
                }
                _ => {
                    let items = self.sequence(sequence, location)?.items;
                    vec![List { items: vec![Value::many(self.any_item(&items))], is_ordered: true }]
                }
            };
            let is_ordered = lists.iter().all(|list| list.is_ordered);
            let items: Vec<Value> = lists.into_iter().flat_map(|list| list.items).take(2 * MAX_ITEMS + 1).collect();
            return Ok(if matches!(sequence, Value::Tuple(_)) {
                self.new_tuple(items)
            } else {
                self.new_sequence(List { items, is_ordered }, location)
            });
        }
        if let Some(value) = time_arithmetic(operator, left, right) {
            return Ok(value);
        }
        self.may_raise();
        for value in [left, right] {
            self.lose_texts(value);
        }
        Ok(match (left, right) {
            (Value::Unmodelled(path), _) | (_, Value::Unmodelled(path)) => super::unmodelled::result_of(*path),
            _ => Value::Unknown,
        })
    }

    pub(super) fn truth(&mut self, value: &Value) -> Outcome {
        self.test_cases(value, &mut |python, case| match (case, python.object(case).as_deref()) {
            (Value::None | Value::Absent, _) => false.into(),
            (Value::Bool(truth), _) => (*truth).into(),
            (Value::Int(number), _) => (*number != 0).into(),
            (Value::Text(text), _) if text.is_only(UNSET) => python.is_given(),
            (Value::Text(text), _) => python.reader.holes.is_empty(text).negated(),
            (Value::Delta { months, seconds }, _) => (*months != 0 || *seconds != 0).into(),
            (Value::Tuple(items), _) => python.has_any(items.iter()),
            (_, Some(Object::List(list))) => python.has_any(list.items.iter()),
            (_, Some(Object::Dict(dict))) if dict.has_open_keys && !dict.entries.is_empty() => Outcome::Unknown,
            (_, Some(Object::Dict(dict))) => python.has_any(dict.entries.values()),
            (_, Some(Object::Record(record))) => {
                let decides = ["__bool__", "__len__", "__nonzero__"]
                    .iter()
                    .any(|name| python.special_method(case, name).is_some());
                let has_unmodelled_base =
                    python.classes_of(case).iter().any(Value::is_unknown) && record.kind == ObjectKind::Instance;
                (!decides && !has_unmodelled_base && record.kind != ObjectKind::Library("section"))
                    .then_some(true)
                    .into()
            }
            (Value::Time { .. }, _) => true.into(),
            (Value::Method(pair), _) if !pair.1.is_unknown() => true.into(),
            _ => Outcome::Unknown,
        })
    }

    /// Returns whether the environment has a variable that the task does not set. It may well never have it.
    fn is_given(&mut self) -> Outcome {
        Outcome::by_branch(self.reader.holes.forks.add_with_tentative(2, 0b01), vec![true.into(), false.into()])
    }

    fn has_any<'v>(&mut self, items: impl Iterator<Item = &'v Value> + Clone) -> Outcome {
        if items.clone().any(Value::is_one_item) {
            return true.into();
        }
        items.fold(false.into(), |any: Outcome, item| {
            any.or(&self.test_cases(item, &mut |_, case| match case {
                Value::Many(_) => Outcome::Unknown,
                other => (*other != Value::Absent).into(),
            }))
        })
    }

    fn test_pair(
        &mut self,
        left: &Value,
        right: &Value,
        test: &mut dyn FnMut(&mut Self, &Value, &Value) -> Outcome,
    ) -> Outcome {
        if left.case_count() * right.case_count() > 256 {
            return Outcome::Unknown;
        }
        self.test_cases(left, &mut |python, left| {
            python.test_cases(right, &mut |python, right| test(python, left, right))
        })
    }

    pub(super) fn are_equal(&mut self, left: &Value, right: &Value) -> Outcome {
        self.reader.budget.copy(20);
        self.test_pair(left, right, &mut |python, left, right| match (left, right) {
            (Value::Text(a), Value::Text(b)) => {
                python.reader.holes.test_pair(a, b, &|holes, a, b| holes.are_equal(a, b))
            }
            (Value::Text(text), Value::None) | (Value::None, Value::Text(text)) if text.is_only(UNSET) => {
                python.is_given().negated()
            }
            _ if left.is_unknown() || right.is_unknown() => Outcome::Unknown,
            (Value::Object(_), _) | (_, Value::Object(_)) | (Value::Tuple(_), Value::Tuple(_)) => {
                python.are_objects_equal(left, right)
            }
            // A text with an unknown part may have been a value of any kind.
            (Value::Text(text), _) | (_, Value::Text(text)) => {
                (!text.is_only(crate::script::text::UNKNOWN)).then_some(false).into()
            }
            (Value::None, _) | (_, Value::None) => (left == right).into(),
            _ => python.order(left, right).map(Ordering::is_eq).into(),
        })
    }

    fn are_objects_equal(&mut self, left: &Value, right: &Value) -> Outcome {
        let items = |python: &Self, value: &Value| match (value, python.object(value).as_deref()) {
            (Value::Tuple(items), _) => Some((items.to_vec(), true)),
            (_, Some(Object::List(list))) if list.is_ordered => Some((list.items.clone(), false)),
            _ => None,
        };
        if let Some(((a, is_tuple), (b, is_other_tuple))) = items(self, left).zip(items(self, right)) {
            let are_flat = a
                .iter()
                .chain(&b)
                .all(|item| item.is_one_item() && !item.may_be(&|case| matches!(case, Value::Object(_))));
            return if is_tuple != is_other_tuple {
                false.into()
            } else if a.is_empty() || b.is_empty() {
                self.has_any(a.iter().chain(&b)).negated()
            } else if !are_flat {
                Outcome::Unknown
            } else {
                a.iter()
                    .zip(&b)
                    .fold((a.len() == b.len()).into(), |all: Outcome, (a, b)| all.and(&self.are_equal(a, b)))
            };
        }
        let by_identity = |python: &mut Self, value: &Value| match python.kind_of(value) {
            Some(ObjectKind::Instance) => {
                let is_plain = |class: &Value| !class.is_unknown() || *class == Value::unmodelled("enum.Enum");
                python.special_method(value, "__eq__").is_none()
                    && python.field_names(value).is_none()
                    && python.classes_of(value).iter().all(is_plain)
            }
            kind => matches!(kind, Some(ObjectKind::Class | ObjectKind::Function | ObjectKind::Module)),
        };
        let is_scalar = |value: &Value| !matches!(value, Value::Object(_) | Value::Tuple(_));
        let is_container = |python: &Self, value: &Value| {
            matches!(python.object(value).as_deref(), Some(Object::List(_) | Object::Dict(_)))
        };
        let decides = |python: &mut Self, a: &Value, b: &Value| {
            by_identity(python, a) && (is_scalar(b) || by_identity(python, b))
                || is_container(python, a) && is_scalar(b)
                || *b == Value::None
        };
        (decides(self, left, right) || decides(self, right, left)).then(|| left == right).into()
    }

    /// Compares two values that hold no choice.
    pub(super) fn order(&mut self, left: &Value, right: &Value) -> Option<Ordering> {
        match (left, right) {
            (Value::Text(a), Value::Text(b)) => self.reader.holes.order(a, b),
            (Value::Time { time: a, is_date }, Value::Time { time: b, is_date: other }) if is_date == other => {
                Some(seconds_between(*b, *a)?.cmp(&0))
            }
            (Value::Delta { months: 0, seconds: a }, Value::Delta { months: 0, seconds: b }) => Some(a.cmp(b)),
            (Value::Tuple(a), Value::Tuple(b)) if a.iter().chain(b.iter()).all(Value::is_one_item) => {
                let first =
                    a.iter().zip(b.iter()).map(|(a, b)| self.order(a, b)).find(|order| *order != Some(Ordering::Equal));
                first.unwrap_or(Some(a.len().cmp(&b.len())))
            }
            (Value::Number(_) | Value::Int(_), Value::Number(_)) | (Value::Number(_), Value::Int(_)) => {
                let float = |value: &Value| {
                    if let Value::Number(text) = value {
                        text.known()?.parse::<f64>().ok()
                    } else {
                        Some(whole_number(value)? as f64)
                    }
                };
                float(left)?.partial_cmp(&float(right)?)
            }
            _ => Some(whole_number(left)?.cmp(&whole_number(right)?)),
        }
    }

    pub(super) fn compare(
        &mut self,
        operator: &str,
        left: &Value,
        right: &Value,
        location: Location,
    ) -> Going<Outcome> {
        let holds: fn(Ordering) -> bool = match operator {
            "==" => return Ok(self.are_equal(left, right)),
            "!=" | "<>" => return Ok(self.are_equal(left, right).negated()),
            "is" => return Ok(self.are_the_same(left, right)),
            "is not" => return Ok(self.are_the_same(left, right).negated()),
            "in" => return self.contains(right, left, location),
            "not in" => return Ok(self.contains(right, left, location)?.negated()),
            "<" => Ordering::is_lt,
            "<=" => Ordering::is_le,
            ">" => Ordering::is_gt,
            _ => Ordering::is_ge,
        };
        Ok(self.test_pair(left, right, &mut |python, left, right| match (left, right) {
            (Value::Text(a), Value::Text(b)) => {
                python.reader.holes.test_pair(a, b, &|holes, a, b| holes.order(a, b).map(holds))
            }
            _ => python.order(left, right).map(holds).into(),
        }))
    }

    fn are_the_same(&mut self, left: &Value, right: &Value) -> Outcome {
        self.test_pair(left, right, &mut |python, left, right| match (left, right) {
            (Value::None, _) | (_, Value::None) => python.are_equal(left, right),
            _ if left.is_unknown() || right.is_unknown() => Outcome::Unknown,
            (Value::Object(_) | Value::Bool(_), _) | (_, Value::Object(_) | Value::Bool(_)) => (left == right).into(),
            // Equal texts and numbers may or may not be one object.
            _ => python.are_equal(left, right).and(&Outcome::Unknown),
        })
    }

    fn contains(&mut self, owner: &Value, wanted: &Value, location: Location) -> Going<Outcome> {
        let found = self.by_case(owner, &mut |python, owner| {
            let outcome = match (owner, python.object(owner).as_deref()) {
                (Value::Text(text), _) => python.test_cases(wanted, &mut |python, wanted| match wanted {
                    Value::Text(part) => {
                        python.reader.holes.test_pair(text, part, &|holes, text, part| holes.contains(text, part))
                    }
                    _ => Outcome::Unknown,
                }),
                (_, Some(Object::Dict(dict))) => {
                    let entry = python.by_variant(wanted, &mut |python, key| Ok(python.entry(dict, key)))?;
                    python.test_cases(&entry, &mut |python, entry| match entry {
                        Value::Absent if dict.kind == DictKind::Environment => python.is_given(),
                        entry => (*entry != Value::Absent).into(),
                    })
                }
                _ if let Some(method) = python.special_method(owner, "__contains__") => {
                    return python.call(&method, Arguments::of([wanted.clone()], location));
                }
                _ => {
                    let mut any = Outcome::from(false);
                    for item in python.sequence(owner, location)?.items {
                        any = any.or(&python.test_cases(&item, &mut |python, item| match item {
                            Value::Absent => false.into(),
                            Value::Many(sample) => python.are_equal(sample, wanted).certainly_not(),
                            item => python.are_equal(item, wanted),
                        }));
                    }
                    any
                }
            };
            Ok(Value::of_outcome(&outcome))
        })?;
        Ok(self.truth(&found))
    }
}

/// Applies an operator to two whole numbers. A division by zero gives `Absent`.
fn arithmetic(operator: &str, a: i64, b: i64) -> Value {
    let floor_quotient = || Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
    let result = match operator {
        "/" | "//" | "%" if b == 0 => return Value::Absent,
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "//" => floor_quotient(),
        "%" => floor_quotient().and_then(|quotient| a.checked_sub(quotient.checked_mul(b)?)),
        "**" => u32::try_from(b).ok().and_then(|power| a.checked_pow(power)),
        "|" => Some(a | b),
        // Python 2 and 3 divide differently.
        _ => None,
    };
    result.map_or(Value::Unknown, Value::Int)
}

fn time_arithmetic(operator: &str, left: &Value, right: &Value) -> Option<Value> {
    let sign = if operator == "-" { -1 } else { 1 };
    Some(match (operator, left, right) {
        ("+" | "-", Value::Time { time, is_date }, Value::Delta { months, seconds })
        | ("+", Value::Delta { months, seconds }, Value::Time { time, is_date }) => {
            let seconds = if *is_date { seconds.div_euclid(86_400) * 86_400 } else { *seconds };
            let time = time.then(DateStep::Months((sign * months).try_into().ok()?)).plus_seconds(sign * seconds)?;
            Value::Time { time, is_date: *is_date }
        }
        ("-", Value::Time { time: to, .. }, Value::Time { time: from, .. }) => {
            Value::Delta { months: 0, seconds: seconds_between(*from, *to)? }
        }
        ("+" | "-", Value::Delta { months, seconds }, Value::Delta { months: more_months, seconds: more }) => {
            Value::Delta { months: months.checked_add(sign * more_months)?, seconds: seconds.checked_add(sign * more)? }
        }
        ("*", Value::Delta { months, seconds }, Value::Int(times))
        | ("*", Value::Int(times), Value::Delta { months, seconds }) => {
            let product = |amount: &i64| amount.checked_mul(*times).filter(|product| product.unsigned_abs() < 1 << 50);
            Value::Delta { months: product(months)?, seconds: product(seconds)? }
        }
        _ => return None,
    })
}
