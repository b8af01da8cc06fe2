//! Reads string literals, and turns values into text as `str`, `repr`, `%` and `format` do.

use std::rc::Rc;

use super::Interpreter;
use super::heap::{List, Object, ObjectKind, text_in};
use super::parameters::Arguments;
use super::syntax::SyntaxNode;
use super::value::Value;
use crate::script::flow::Going;
use crate::script::format::{Specification, percent_format};
use crate::script::text::{Char, Location, Text, UNKNOWN, repeat_of_loop};

/// Returns a float literal as Python would print it.
pub fn float(raw: &str, location: Location) -> Value {
    let number = raw.parse::<f64>().ok().filter(|number| *number == 0.0 || (1e-4..1e15).contains(&number.abs()));
    number.map_or(Value::Unknown, |number| Value::Number(Text::at(&format!("{number:?}"), location)))
}

impl Interpreter<'_, '_> {
    pub(super) fn string(&mut self, node: &SyntaxNode) -> Going<Text> {
        let code = Rc::clone(&self.frame.code);
        let prefix = node
            .all
            .first()
            .filter(|start| start.kind == "string_start")
            .map(|start| code.spelled(start).to_lowercase());
        let mut text = Text::default();
        for part in node.children() {
            let piece = match part.kind {
                "string" => self.string(part)?,
                "string_content" => content(&code.text(part), prefix.as_deref().unwrap_or_default()),
                "interpolation" => self.interpolation(part)?,
                _ => continue,
            };
            text = if text.is_empty() { piece } else { text.plus(&piece) };
        }
        Ok(self.reader.bounded(text))
    }

    fn interpolation(&mut self, node: &SyntaxNode) -> Going<Text> {
        let value = self.field_value(node, "expression")?;
        let location = self.location(node);
        let code = Rc::clone(&self.frame.code);
        let mut specification = node.field("format_specifier").map_or("", |raw| &code.spelled(raw)[1..]).to_owned();
        for inner in node.field("format_specifier").iter().flat_map(|raw| raw.children()) {
            specification = specification.replacen(code.spelled(inner), &self.interpolation(inner)?.to_string(), 1);
        }
        if node.of_kind("=").next().is_some() {
            self.lose_texts(&value);
            return Ok(Text::unknown(location));
        }
        let conversion = node.field("type_conversion").map_or("", |raw| &code.spelled(raw)[1..]);
        self.formatted(&value, conversion, &specification, location)
    }

    /// Returns the text that `str` gives for a value.
    pub(super) fn text_of(&mut self, value: &Value, location: Location) -> Going<Text> {
        self.formatted(value, "", "", location)
    }

    /// Formats one value between braces, with what follows its `!` and its `:`.
    pub(super) fn formatted(
        &mut self,
        value: &Value,
        conversion: &str,
        specification: &str,
        location: Location,
    ) -> Going<Text> {
        let spell = &mut |python: &mut Self, value: &Value| {
            let converted = match conversion {
                "" => value.clone(),
                "s" => Value::Text(python.spelled(value, location)?),
                _ => Value::Text(python.represented(value, location, 0)?),
            };
            Ok(Value::Text(match (&converted, Specification::of_braces(specification)) {
                _ if specification.is_empty() => python.spelled(&converted, location)?,
                (Value::Time { time, .. }, _) => python.reader.holes.format(*time, specification, location),
                (_, Some(specification)) => python.as_specified(&converted, &specification, location)?,
                _ => Text::unknown(location),
            }))
        };
        self.by_case(value, spell).map(text_in)
    }

    fn as_specified(&mut self, value: &Value, specification: &Specification, location: Location) -> Going<Text> {
        let holes = &mut self.reader.holes;
        let text = match (value, specification.kind) {
            (Value::Int(number), _) => specification.of_number(*number).map(|text| text.placed(location)),
            (Value::Number(text), 's' | 'd' | 'i') if text.known().is_none() => {
                match (holes.field(text), specification.zero_padded_width()) {
                    (Some((field, _)), Some(2)) if field.date.format.contains('-') => {
                        Some(holes.padded(field, location))
                    }
                    (Some((field, _)), Some(4)) if field.date.format == "%Y" => Some(text.clone()),
                    _ => specification.is_plain().then(|| text.clone()),
                }
            }
            (_, 's') => {
                let text = self.spelled(value, location)?;
                Some(self.reader.holes.map(&text, &mut |holes, text| {
                    specification.of_text(holes, text).unwrap_or_else(|| holes.lost(text))
                }))
            }
            _ => None,
        };
        Ok(text.unwrap_or(Text::unknown(location)))
    }

    /// Returns the text of a value that holds no choice.
    fn spelled(&mut self, value: &Value, location: Location) -> Going<Text> {
        Ok(match value {
            Value::Text(text) | Value::Number(text) => text.clone(),
            Value::None => Text::at("None", location),
            Value::Bool(truth) => Text::at(if *truth { "True" } else { "False" }, location),
            Value::Int(number) => Text::at(&number.to_string(), location),
            Value::Time { time, is_date: true } => self.reader.holes.format(*time, "%F", location),
            Value::Time { time, .. } => {
                self.reader.holes.format(*time, "%F %T", location).plus(&self.rest_of_time(*time, location))
            }
            Value::Undefined(name) if name.is_empty() => Text::default(),
            Value::Undefined(name) => {
                self.note_undefined(*name, location);
                Text::unknown(location)
            }
            _ if let Some(path) = self.as_kind(value, ObjectKind::Library("Path")) => text_in(self.field(path, "text")),
            _ if self.special_method(value, "__format__").is_some() => Text::unknown(location),
            _ if let Some(method) =
                self.special_method(value, "__str__").or_else(|| self.special_method(value, "__repr__")) =>
            {
                let text = self.call(&method, Arguments::of([], location))?;
                self.by_case(&text, &mut |_, text| Ok(Value::Text(text_in(text.clone())))).map(text_in)?
            }
            _ => self.represented(value, location, 0)?,
        })
    }

    /// Returns the text that `repr` gives for a value.
    pub(super) fn represented(&mut self, value: &Value, location: Location, depth: usize) -> Going<Text> {
        let represent = &mut |python: &mut Self, value: &Value| {
            let is_list = matches!(python.object(value).as_deref(), Some(Object::List(_)));
            Ok(Value::Text(match value {
                Value::Text(text)
                    if !python.reader.holes.may_hold(text, &|it| it == '\'' || it == '\\' || it.is_control()) =>
                {
                    Text::at("'", location).plus(text).and("'")
                }
                Value::None | Value::Bool(_) | Value::Int(_) | Value::Number(_) => python.spelled(value, location)?,
                _ if depth < 3 && (is_list || matches!(value, Value::Tuple(_))) => {
                    let list = python.sequence(value, location)?;
                    let inside = python.joined(&list, &Text::at(", ", location), &mut |python, item| {
                        python.represented(item, location, depth + 1)
                    })?;
                    if is_list {
                        Text::at("[", location).plus(&inside).and("]")
                    } else {
                        Text::at("(", location)
                            .plus(&inside)
                            .and(if list.items.len() == 1 && list.items[0].is_one_item() { ",)" } else { ")" })
                    }
                }
                _ => {
                    python.lose_texts(value);
                    Text::unknown(location)
                }
            }))
        };
        self.by_case(value, represent).map(text_in)
    }

    /// Joins the items of a sequence with a separator. `spell` gives the text of one item.
    pub(super) fn joined(
        &mut self,
        list: &List,
        separator: &Text,
        spell: &mut dyn FnMut(&mut Self, &Value) -> Going<Text>,
    ) -> Going<Text> {
        // Parts of a name in an unknown order give an unknown name. The order of a list in SQL changes no table.
        let is_list =
            separator.iter().any(|character| character.value.is_whitespace() || ",;".contains(character.value));
        let mut text = Text::default();
        for item in &list.items {
            let piece = &mut |python: &mut Self, item: &Value| {
                Ok(Value::Text(match item {
                    Value::Absent => Text::default(),
                    Value::Many(sample) => {
                        let sample = python.any_item(std::slice::from_ref(sample));
                        let sample = spell(python, &sample)?;
                        let stands_apart = is_list
                            || sample
                                .first()
                                .into_iter()
                                .chain(sample.last())
                                .any(|end| end.value.is_whitespace() || end.value == ',');
                        let some = if stands_apart {
                            Text::hole(repeat_of_loop(0), sample.location()).plus(&sample)
                        } else {
                            python.reader.holes.lost(&sample)
                        };
                        let fork = python.reader.holes.forks.add_with_tentative(2, 0b10);
                        python.reader.holes.one_of(fork, &[separator.clone().plus(&some), Text::default()])
                    }
                    one => separator.clone().plus(&spell(python, one)?),
                }))
            };
            text.push(&text_in(if item.is_one_item() { piece(self, item)? } else { self.by_case(item, piece)? }));
        }
        let text = self.reader.holes.without_start(&text, separator);
        Ok(if list.is_ordered || is_list { self.reader.bounded(text) } else { self.reader.holes.lost(&text) })
    }

    /// Works out `format % values`.
    pub(super) fn percent_formatted(&mut self, format: &Text, values: &Value, location: Location) -> Going<Text> {
        let fill = &mut |python: &mut Self, format: &Value| {
            let format = text_in(format.clone());
            let tuple = python.as_tuple(values).filter(|_| python.style_of(values).as_deref() == Some("tuple"));
            let items = if let Value::Tuple(items) = tuple.as_ref().unwrap_or(values) {
                items.to_vec()
            } else {
                vec![values.clone()]
            };
            let mut items = items.iter().take_while(|item| item.is_one_item());
            let mut going = Ok(());
            let text = percent_format(&format, &mut |name, specification| {
                let text = python.percent_field(name.map(|name| (values, name)), items.next(), specification, location);
                text.map_err(|ended| going = Err(ended)).ok()
            });
            going.map(|()| Value::Text(text.unwrap_or_else(|| python.reader.holes.lost(&format))))
        };
        self.by_variant(&Value::Text(format.clone()), fill).map(text_in)
    }

    fn percent_field(
        &mut self,
        named: Option<(&Value, &str)>,
        next: Option<&Value>,
        specification: &Specification,
        location: Location,
    ) -> Going<Text> {
        let value = match named {
            Some((values, name)) => {
                self.item(values, &Value::of(name), location).and_then(|item| self.present(item))?
            }
            None => next.cloned().unwrap_or_default(),
        };
        let spell = &mut |python: &mut Self, value: &Value| {
            Ok(Value::Text(match specification.kind {
                'r' if specification.is_plain() => python.represented(value, location, 0)?,
                's' => python
                    .spelled(value, location)
                    .and_then(|text| python.as_specified(&Value::Text(text), specification, location))?,
                _ => python.as_specified(value, specification, location)?,
            }))
        };
        self.by_case(&value, spell).map(text_in)
    }

    /// Works out `str.format` for a format that holds no choice. `spell` makes the text of a field that has no
    /// specification.
    pub(super) fn brace_formatted(
        &mut self,
        format: &Text,
        arguments: &Arguments,
        spell: &mut dyn FnMut(&mut Self, &Value) -> Going<Text>,
    ) -> Going<Text> {
        let mut text = Text::default();
        let mut at = 0;
        let mut count = 0;
        while let Some(character) = format.get(at) {
            let is_doubled = "{}".contains(character.value) && format.get(at + 1) == Some(character);
            let end = (character.value == '{' && !is_doubled).then(|| format.find(&Text::from("}"), at)).flatten();
            let Some(end) = end else {
                text.push(&[*character]);
                at += 1 + usize::from(is_doubled);
                continue;
            };
            let field = Text::from(&format[at + 1..end]).to_string();
            let location = character.location;
            if field.contains('{') {
                return Ok(self.reader.holes.lost(format));
            }
            let (name, specification) = field.split_once(':').unwrap_or((&field, ""));
            let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
            let value = self.brace_field(name, &mut count, arguments)?;
            text.push(
                &if name.len() == field.len() {
                    spell(self, &value)?
                } else {
                    self.formatted(&value, conversion, specification, location)?
                }
                .placed(location),
            );
            at = end + 1;
        }
        Ok(self.reader.bounded(text))
    }

    /// The value that `0`, `name`, `job.table` or `row[key]` stands for. `count` is that of the fields with no name.
    fn brace_field(&mut self, path: &str, count: &mut usize, arguments: &Arguments) -> Going<Value> {
        let (name, mut rest) = path.split_at(path.find(['.', '[']).unwrap_or(path.len()));
        let index = if name.is_empty() { Some(*count) } else { name.parse().ok() };
        *count += usize::from(name.is_empty());
        let found = match index {
            Some(index) => arguments.positional.iter().take_while(|item| item.is_one_item()).nth(index),
            None => arguments.by_name(name),
        };
        let mut value = self.present(found.cloned().unwrap_or_default())?;
        while !rest.is_empty() {
            let (step, after) = rest.split_at(rest[1..].find(['.', '[']).map_or(rest.len(), |at| at + 1));
            let found = match step.strip_prefix('[').map(|key| key.trim_end_matches(']')) {
                Some(key) => self.item(&value, &key.parse().map_or(Value::of(key), Value::Int), arguments.location)?,
                None => self.attribute(&value, step[1..].into(), arguments.location)?,
            };
            value = self.present(found)?;
            rest = after;
        }
        Ok(value)
    }
}

/// What stands between the quotes of a literal, with its escapes worked out.
fn content(raw: &Text, prefix: &str) -> Text {
    let is_raw = prefix.contains('r');
    let has_fields = prefix.contains('f');
    if !raw.iter().any(|it| it.value == '\\' && !is_raw || has_fields && "{}".contains(it.value)) {
        return raw.clone();
    }
    let mut rest = &raw[..];
    let mut text = Vec::new();
    while let Some(first) = rest.split_off_first().copied() {
        let next = rest.first().copied();
        if has_fields && "{}".contains(first.value) && next == Some(first) {
            rest = &rest[1..];
        }
        let Some(next) = next.filter(|_| first.value == '\\' && !is_raw) else {
            text.push(first);
            continue;
        };
        let code = |from: usize, to: usize, radix: u32| {
            let number =
                rest.get(from..to).and_then(|digits| u32::from_str_radix(&Text::from(digits).to_string(), radix).ok());
            (
                number.and_then(char::from_u32).filter(|it| !crate::script::text::is_hole(*it)).unwrap_or(UNKNOWN),
                to.min(rest.len()),
            )
        };
        let (value, length) = match next.value {
            'n' => ('\n', 1),
            't' => ('\t', 1),
            'r' => ('\r', 1),
            '\n' | '\\' | '\'' | '"' => (next.value, 1),
            'x' => code(1, 3, 16),
            // In Python 2 this is an escape only in a `u` text. Either way it is a letter of a string in the SQL.
            'u' => code(1, 5, 16),
            '0'..='7' => code(0, rest.iter().take(3).take_while(|digit| digit.value.is_digit(8)).count(), 8),
            'a' | 'b' | 'f' | 'v' | 'N' | 'U' => (UNKNOWN, 1),
            _ => ('\\', 0),
        };
        if next.value != '\n' {
            text.push(Char { value, location: if length == 0 { first.location } else { next.location } });
        }
        rest = &rest[length..];
    }
    text.into_iter().collect()
}
