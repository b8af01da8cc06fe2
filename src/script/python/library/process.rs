//! The process itself, and the commands that it starts.

use crate::script::files::resolved;
use crate::script::python::Interpreter;
use crate::script::python::heap::{ObjectKind, text_in};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, path_of};
use crate::script::python::value::Value;
use crate::script::reader::Start;
use crate::script::text::{ABSENT, Text, WORDS};

pub const TABLE: &[Row] = &[
    ("sys.argv= os.environ=", "", |python, given| Ok(python.field(python.process, given.name()))),
    ("sys.executable=", "", |_, _| Ok(Value::of("python"))),
    ("os.getenv", "key default~?", |python, given| {
        python.get(&python.field(python.process, "environ"), &given[0], &given[1], given.location)
    }),
    ("os.putenv", "key value~", |python, given| {
        Ok(python
            .set_item(&python.field(python.process, "environ"), &given[0], given[1].clone(), given.location)
            .map(|()| Value::None)?)
    }),
    ("dotenv.load_dotenv", "* **", |python, _| {
        python.set_field(python.process, HAS_LOADED_MORE, Value::Bool(true));
        Ok(Value::Unknown)
    }),
    ("os.path.expandvars", "path", |_, given| (!given.text(0)?.has('$')).then(|| given[0].clone()).modelled()),
    ("sys.exit exit quit os._exit", "status~?", |python, given| {
        python.may_succeed |= !matches!(given[0], Value::Int(1..=255 | -255..=-1));
        Ok(python.exit()?)
    }),
    (
        "os.system os.popen commands.getoutput commands.getstatusoutput subprocess.getoutput subprocess.getstatusoutput",
        "command~ mode?",
        start,
    ),
    (
        "subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen",
        "args~ * shell? cwd? env? input~? stdin? stdout? **",
        start,
    ),
    ("shlex.split", "s", |python, given| {
        let line = given.text(0)?;
        let mut at = 0;
        let mut located = |word: &String| {
            let text = line.locate(word, at);
            at += text.len();
            Value::Text(text)
        };
        let words = shlex::split(&line.to_string()).modelled()?.iter().map(&mut located).collect();
        Ok(python.new_list(words, given.location))
    }),
    ("shlex.quote pipes.quote", "s", |_, given| {
        let text = given.text(0)?;
        let is_safe = |it: char| it.is_ascii_alphanumeric() || "_@%+=:,./-".contains(it);
        let is_plain = !text.is_empty()
            && !text.has_unknown()
            && text.iter().all(|it| is_safe(it.value) || crate::script::text::is_hole(it.value));
        Ok(Value::Text(if is_plain {
            text.clone()
        } else {
            Text::from("'").plus(&text.replaced(&Text::from("'"), &Text::from(r#"'"'"'"#))).and("'")
        }))
    }),
];

/// This field of the process says that `dotenv` has been called. Its file holds secrets, and is not read.
pub const HAS_LOADED_MORE: &str = "has loaded more";

fn start(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let is_subprocess = given.path.starts_with("subprocess") && !given.name().starts_with("get");
    let setting = |at: usize| if is_subprocess { given[at].clone() } else { Value::Absent };
    let mut start = Start { folder: python.folder(), ..Start::default() };
    if let Some(path) = is_subprocess.then(|| given.has(2).then(|| path_of(python, &given[2]))).flatten() {
        start.folder = resolved(&start.folder, &path.unwrap_or(Text::unknown(0)).to_string());
    }
    let environment =
        if is_subprocess && given.has(3) { given[3].clone() } else { python.field(python.process, "environ") };
    match python.dict(&environment) {
        Ok(dict) if !dict.has_open_keys => {
            for (name, value) in &dict.entries {
                let value = value.or_else(&mut python.reader.holes, &Value::of(""));
                start.environment.insert(name.known().unwrap_or_default(), python.text_of(&value, given.location)?);
            }
        }
        _ => python.reader.unknown_call(given.location, "env"),
    }
    let input = match (setting(4), setting(5)) {
        (Value::Absent | Value::None, Value::Absent | Value::None) => None,
        (Value::Absent | Value::None, file) => Some(text_in(python.text_or_file(&file)?)),
        (text, _) => Some(python.text_of(&text, given.location)?),
    };
    let uses_shell = !is_subprocess || given.flag(1).unwrap_or(true);
    let output = python.by_case(&given[0], &mut |python, command| {
        let (line, arguments) = match command {
            Value::Text(line) if uses_shell => (line.clone().placed(given.location), Vec::new()),
            Value::Text(program) => (Text::at("\"$@\"", given.location), vec![program.clone()]),
            _ if command.is_unknown() => {
                python.reader.unknown_call(given.location, given.path);
                return Ok(Value::Unknown);
            }
            _ => {
                let words = words_of(python, command, given)?;
                // With a shell, the first of a list is the whole command line.
                match words.first().filter(|_| uses_shell) {
                    Some(line) => (line.clone(), Vec::new()),
                    None => (Text::at("\"$@\"", given.location), words),
                }
            }
        };
        let output =
            (python.reader.languages.shell)(python.reader, &line, Start { arguments, ..start.clone() }, input.clone());
        Ok(if output.has_unknown() { Value::Unknown } else { Value::Text(output) })
    })?;
    if let Some(file) = python.as_kind(&setting(6), ObjectKind::Library("file")) {
        python.forget_open_file(file);
    }
    python.may_raise();
    Ok(match given.name() {
        "check_output" => output,
        "popen" => python.new_handle("file", [("text", output)], given.location),
        _ => Value::Unknown,
    })
}

/// A word that only some paths have is a choice with `ABSENT`, as in a shell's own arrays.
fn words_of(python: &mut Interpreter<'_, '_>, command: &Value, given: &Given) -> crate::script::flow::Going<Vec<Text>> {
    let mut words = Vec::new();
    for item in python.sequence(command, given.location)?.items {
        let word = python.by_case(&item, &mut |python, case| {
            Ok(Value::Text(match case {
                Value::Absent => Text::hole(ABSENT, 0),
                Value::Many(_) => Text::hole(WORDS, given.location),
                one => python.text_of(one, given.location)?,
            }))
        })?;
        words.push(text_in(word));
    }
    Ok(words)
}
