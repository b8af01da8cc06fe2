//! Paths and files: `open`, `os.path`, `pathlib` and `glob`.

use std::rc::Rc;

use crate::script::files::{Opened, file_name, resolved};
use crate::script::flow::Going;
use crate::script::local::WriteMode;
use crate::script::python::Interpreter;
use crate::script::python::heap::{List, ObjectKind, text_in};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, identity, nothing, path_of};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};
use crate::script::text::{BYTE_ORDER_MARK, Char, Location, Text, is_unknown};

pub const TABLE: &[Row] = &[
    ("open io.open Path.open", "file mode? buffering? encoding? **", |python, given| open(python, given, 3)),
    ("codecs.open", "filename mode? encoding? **", |python, given| open(python, given, 2)),
    ("tempfile.NamedTemporaryFile", "* **", |python, given| {
        let path = Text::at(&format!("/tmp/tmp.{}", given.location), given.location);
        Ok(python.open_to_write(&path, WriteMode::Truncate, given.location))
    }),
    ("file.name=", "self", |python, given| Ok(python.field(given.id(0)?, "path"))),
    ("file.read", "self", |python, given| Ok(python.take_text(given.id(0)?))),
    ("file.readlines file.__iter__", "self", |python, given| {
        let text = python.take_text(given.id(0)?);
        Ok(python.by_variant(&text, &mut |python, text| {
            Ok(python.pieces(lines_of(&text_in(text.clone())), given.location))
        })?)
    }),
    ("file.readline", "self", read_line),
    ("file.write", "self text~", |python, given| python.write(&given[0], &given[1], "", given.location)),
    ("file.writelines", "self lines~", |python, given| {
        let text = python.call_method(&Value::of(""), "join", Arguments::of([given[1].clone()], given.location))?;
        python.write(&given[0], &text, "", given.location)
    }),
    ("file.close file.flush", "self", nothing),
    ("file.*", "self * **", |python, given| {
        python.forget_open_file(given.id(0)?);
        Ok(Value::Unknown)
    }),
    ("print", "* file? sep? end? flush?", print),
    ("Path.read_text", "self encoding? errors?", |python, given| {
        Ok(python.read_text(&path_of(python, &given[0])?, &given[1]))
    }),
    ("Path.write_text", "self data~ **", |python, given| {
        let file = python.open_to_write(&path_of(python, &given[0])?, WriteMode::Truncate, given.location);
        python.write(&file, &given[1], "", given.location)
    }),
    ("shutil.copy shutil.copyfile shutil.copy2 shutil.move os.rename os.replace", "src dst", |python, given| {
        let path = path_of(python, &given[1])?;
        let folder = python.folder();
        python.reader.forget_file(&path, &folder);
        Err(Stop::NotModelled)
    }),
    (
        "pathlib.Path pathlib.PurePath pathlib.PosixPath Path.joinpath Path.__truediv__ os.path.join",
        "first? second? third? fourth? fifth?",
        join,
    ),
    ("Path.__rtruediv__", "self other", |python, given| {
        Ok(python.call(
            &Value::unmodelled("pathlib.Path"),
            Arguments::of([given[1].clone(), given[0].clone()], given.location),
        )?)
    }),
    ("os.path.abspath os.path.realpath Path.resolve Path.absolute", "path **", |python, given| {
        let path = resolved(&python.folder(), &path_of(python, &given[0])?.to_string());
        Ok(python.like_first(given, Text::at(&format!("/{path}"), given.location)))
    }),
    ("os.path.dirname Path.parent=", "path", |python, given| {
        let folder = parent(&path_of(python, &given[0])?).modelled()?;
        Ok(python.like_first(given, folder))
    }),
    ("Path.parents=", "self", |python, given| {
        let folders = std::iter::successors(parent(&path_of(python, &given[0])?), parent).take(6).collect::<Vec<_>>();
        Ok(Value::tuple(folders.into_iter().map(|folder| python.like_first(given, folder)).collect::<Vec<_>>()))
    }),
    ("os.path.basename Path.name=", "path", |python, given| {
        path_of(python, &given[0])?.split_by(&Text::from("/")).pop().map(Value::Text).modelled()
    }),
    ("os.path.splitext Path.stem= Path.suffix=", "path", split_extension),
    ("Path.with_name", "self name", |python, given| {
        let folder = parent(&path_of(python, &given[0])?).modelled()?;
        Ok(python.like_first(given, folder.and("/").plus(given.text(1)?)))
    }),
    ("os.fspath Path.as_posix", "path", |python, given| path_of(python, &given[0]).map(Value::Text)),
    ("os.path.normpath os.path.expanduser Path.expanduser", "path~", identity),
    ("os.path.exists os.path.isfile Path.exists Path.is_file", "path", |python, given| {
        let path = resolved(&python.folder(), &path_of(python, &given[0])?.to_string());
        Ok(python.truth_value(&python.reader.files.has(&path).then_some(true).into()))
    }),
    ("os.sep= os.path.sep=", "", |_, _| Ok(Value::of("/"))),
    ("os.pardir=", "", |_, _| Ok(Value::of(".."))),
    ("os.linesep=", "", |_, _| Ok(Value::of("\n"))),
    ("os.getcwd pathlib.Path.cwd", "", |python, given| {
        Ok(python.like_first(given, Text::from("/").and(&python.folder())))
    }),
    ("os.chdir", "path", |python, given| {
        let path = path_of(python, &given[0]).unwrap_or(Text::unknown(0));
        python.set_field(python.process, "folder", Value::of(&resolved(&python.folder(), &path.to_string())));
        Ok(Value::None)
    }),
    ("glob.glob glob.iglob", "pathname", |python, given| {
        listed(python, given, &given.known(0).or(given.text(0).map(Text::to_string))?)
    }),
    ("Path.glob", "self pattern", |python, given| {
        listed(python, given, &format!("{}/{}", path_of(python, &given[0])?, given.known(1)?))
    }),
    ("os.listdir Path.iterdir", "path", |python, given| {
        listed(python, given, &format!("{}/*", path_of(python, &given[0])?))
    }),
];

fn lines_of(text: &Text) -> Vec<Text> {
    text.split_inclusive(|character| character.value == '\n').map(Text::from).collect()
}

impl Interpreter<'_, '_> {
    /// A `Path` for a function of `pathlib`, and else a text.
    fn like_first(&mut self, given: &Given, path: Text) -> Value {
        let is_path = given.path.starts_with("Path.") || given.path.starts_with("pathlib.");
        if is_path { self.new_handle("Path", [("text", Value::Text(path))], given.location) } else { Value::Text(path) }
    }

    pub(super) fn read_text(&mut self, path: &Text, encoding: &Value) -> Value {
        // Python keeps a byte order mark, unless its encoding is told of one.
        let with_mark = |file: &Opened| {
            if file.file.has_byte_order_mark {
                Text::from(&[Char { value: BYTE_ORDER_MARK, location: file.start }][..]).plus(&file.text())
            } else {
                file.text()
            }
        };
        let drops_mark =
            encoding.known().is_some_and(|name| name.to_lowercase().ends_with("sig") || name.contains("16"));
        let text = self.reader.read_file(path, &self.folder(), if drops_mark { Opened::text } else { with_mark });
        if text.is_err() {
            self.may_raise();
        }
        text.map_or(Value::Unknown, Value::Text)
    }

    fn open_to_write(&mut self, path: &Text, mode: WriteMode, location: Location) -> Value {
        let key = self.reader.open_to_write(path, &self.folder(), mode);
        self.new_handle(
            "file",
            [("path", Value::Text(path.clone())), ("key", Value::of(&key)), ("text", Value::Unknown)],
            location,
        )
    }

    /// All that is left to read of an open file.
    pub(super) fn take_text(&mut self, file: Id) -> Value {
        let text = self.field(file, "text");
        if matches!(text, Value::Text(_)) {
            self.set_field(file, "text", Value::of(""));
        }
        text
    }

    fn key_of_file(&self, file: Id) -> Option<Rc<str>> {
        if let Value::Text(key) = self.field(file, "key") { Some(key.to_string().into()) } else { None }
    }

    fn write(&mut self, file: &Value, text: &Value, end: &str, location: Location) -> Answer {
        let key = self.as_kind(file, ObjectKind::Library("file")).and_then(|file| self.key_of_file(file)).modelled()?;
        let text = self.text_of(text, location)?;
        self.reader.append(&key, text.and(end));
        Ok(Value::Unknown)
    }

    pub(in crate::script::python) fn forget_open_file(&mut self, file: Id) {
        self.set_field(file, "text", Value::Unknown);
        if let Some(key) = self.key_of_file(file) {
            self.reader.append(&key, Text::unknown(file.site));
        }
    }

    /// The text of an open file, or the text itself.
    pub(super) fn text_or_file(&mut self, value: &Value) -> Going<Value> {
        Ok(self.as_kind(value, ObjectKind::Library("file")).map_or(value.clone(), |file| self.take_text(file)))
    }
}

fn open(python: &mut Interpreter<'_, '_>, given: &Given, encoding_at: usize) -> Answer {
    let path = path_of(python, &given[0])?;
    let mode = given.or(1, Value::of("r")).known().unwrap_or("w".into());
    if mode.contains(['w', 'a', 'x', '+']) {
        let write_mode = if mode.contains(['w', 'x']) { WriteMode::Truncate } else { WriteMode::Append };
        return Ok(python.open_to_write(&path, write_mode, given.location));
    }
    let text = python.read_text(&path, &given[encoding_at]);
    Ok(python.new_handle("file", [("path", Value::Text(path)), ("text", text)], given.location))
}

fn read_line(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let file = given.id(0)?;
    let text = text_in(python.field(file, "text"));
    if text.has_unknown() || python.reader.holes.first_choice(&text).is_some() {
        python.forget_open_file(file);
        return Ok(Value::Unknown);
    }
    let (line, rest) =
        text.split_at(text.iter().position(|character| character.value == '\n').map_or(text.len(), |at| at + 1));
    python.reader.budget.copy(rest.len());
    python.set_field(file, "text", Value::Text(rest.into()));
    Ok(Value::Text(line.into()))
}

fn print(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    if python.kind_of(&given[0]) == Some(ObjectKind::Library("file")) {
        let list = List { items: given.rest.positional.clone(), is_ordered: true };
        let separator = text_in(given.or(1, Value::of(" ")));
        let text = python.joined(&list, &separator, &mut |python, value| python.text_of(value, given.location))?;
        python.write(&given[0], &Value::Text(text.plus(&text_in(given.or(2, Value::of("\n"))))), "", given.location)?;
    }
    Ok(Value::None)
}

fn join(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut path = Text::default();
    for at in (0..5).filter(|at| given.has(*at)) {
        let part = path_of(python, &given[at])?;
        let has_slash = path.last().is_none_or(|last| last.value == '/');
        path = if part.after("/").is_some() { part } else { path.and(if has_slash { "" } else { "/" }).plus(&part) };
    }
    Ok(python.like_first(given, path))
}

/// Returns a path's folder. Above the project's folder that is `/` again, since all paths that start there are looked
/// up by their tails.
fn parent(path: &Text) -> Option<Text> {
    let at = path.iter().rposition(|character| character.value == '/');
    let is_known = !path[at.unwrap_or(0)..].iter().any(|character| is_unknown(character.value));
    is_known.then(|| at.map_or(Text::default(), |at| path[..at.max(1)].into()))
}

fn split_extension(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let path = path_of(python, &given[0])?;
    let start = path.iter().rposition(|character| character.value == '/').map_or(0, |at| at + 1);
    let dot = path.iter().rposition(|character| character.value == '.').filter(|at| *at > start).unwrap_or(path.len());
    if Text::from(&path[start..]).has_unknown() {
        return Err(Stop::NotModelled);
    }
    Ok(match given.name() {
        "stem" => Value::Text(path[start..dot].into()),
        "suffix" => Value::Text(path[dot..].into()),
        _ => Value::tuple([&path[..dot], &path[dot..]].map(|part| Value::Text(part.into()))),
    })
}

/// The project's files that a pattern matches, in no known order.
fn listed(python: &mut Interpreter<'_, '_>, given: &Given, pattern: &str) -> Answer {
    let is_match =
        |name: &str, part: &str| globset::Glob::new(part).is_ok_and(|glob| glob.compile_matcher().is_match(name));
    let paths = python.reader.matching_paths(pattern, &python.folder(), &is_match);
    if paths.is_empty() || pattern.contains("**") {
        return Err(Stop::NotModelled);
    }
    let item = |path: &String| {
        python
            .like_first(given, Text::at(if given.name() == "listdir" { file_name(path) } else { path }, given.location))
    };
    let items: Vec<Value> = paths.iter().map(item).collect();
    Ok(python.new_sequence(List { is_ordered: items.len() == 1, items }, given.location))
}
