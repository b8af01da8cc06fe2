//! Tools that name, list, show and copy files.

use super::{Run, as_lines};
use crate::script::Form;
use crate::script::files::{file_name, resolved};
use crate::script::shell::pattern::regex_of_glob;
use crate::script::text::{BYTE_ORDER_MARK, Text};
use crate::script::words::{is_option, operands};

impl Run<'_, '_, '_> {
    /// Returns the tool's words without some flags that change nothing here, or `None` if it has another flag.
    fn operands_with(&self, flags: &str) -> Option<Vec<Text>> {
        let is_known = |word: &Text| flags.split(' ').any(|flag| word.is(flag));
        self.words.iter().all(|word| !is_option(word) || is_known(word)).then(|| operands(self.words, ""))
    }

    fn write(&mut self, path: &Text, text: Text) {
        let folder = self.shell.folder();
        self.shell.reader.write_file(path, &folder, text);
    }

    /// The project's files below a folder, down to some depth. Returns `None` for one that is not the project's.
    fn paths_below(&mut self, folder: &Text, depths: std::ops::RangeInclusive<usize>) -> Option<Vec<String>> {
        let raw = folder.to_string();
        let here = self.shell.folder();
        let pattern = |depth: usize| format!("{}{}", raw.trim_end_matches('/'), "/*".repeat(depth));
        let is_shown = |name: &str, _: &str| !name.starts_with('.');
        let paths: Vec<String> =
            depths.flat_map(|depth| self.shell.reader.matching_paths(&pattern(depth), &here, &is_shown)).collect();
        (!paths.is_empty() && !here.contains(crate::script::text::is_unknown)).then_some(paths)
    }
}

pub fn cat(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let files = run.operands_with("--")?;
    Some(run.input(&files))
}

pub fn tee(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let files = run.operands_with("-a --append -i")?;
    let input = run.input(&[]);
    let appends = run.words.iter().any(|word| word.is("-a") || word.is("--append"));
    for path in &files {
        if let Some(stream) = run.shell.open_to_write(path, appends) {
            run.shell.reader.append(&stream, input.clone());
        }
    }
    Some(input)
}

/// Models `cp` and `mv`.
pub fn copy(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let [from, to] = &run.operands_with("-f -p -v")?[..] else { return None };
    let name = file_name(&from.to_string()).to_owned();
    let folder = run.shell.folder();
    let is_folder = to.last().is_some_and(|last| last.value == '/') || to.is(".");
    let to = if is_folder { to.clone().and("/").and(&name) } else { to.clone() };
    // Reading a file makes it a part of the task, which a log or a file of data is not.
    let is_own = run.shell.reader.disk.contains_key(&run.shell.reader.file_key(from, &folder));
    let is_script = [from, &to].iter().any(|path| Form::of(&path.to_string()).is_some());
    let text = (is_own || is_script).then(|| run.shell.file(from).ok()).flatten();
    if text.is_none() {
        run.shell.set_unknown_status();
    }
    run.write(&to, text.unwrap_or(Text::unknown(run.location)));
    Some(Text::default())
}

pub fn dos2unix(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let plain = |text: &Text| text.trim_start(|character| character == BYTE_ORDER_MARK).with_plain_line_ends();
    let files = run.operands_with("-q")?;
    for path in &files {
        if let Ok(text) = run.shell.file(path) {
            run.write(path, plain(&text));
        }
    }
    Some(if files.is_empty() { run.filter(&[], |_, text| Some(plain(text))) } else { Text::default() })
}

pub fn mktemp(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    // One in a loop of unknown length must have the same name in each round, or the loop would never settle.
    let folder = run.shell.folder();
    let is_free = |path: &Text| !run.shell.reader.disk.contains_key(&run.shell.reader.file_key(path, &folder));
    let mut names = (0..4).map(|number| Text::at(&format!("/tmp/tmp.{}.{number}", run.location), run.location));
    let path = names.clone().find(is_free).or(names.next_back())?;
    run.write(&path, Text::default());
    Some(path.and("\n"))
}

pub fn real_path(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let [path] = &run.operands_with("-f -m -e -s")?[..] else { return None };
    Some(Text::at(&format!("/{}\n", resolved(&run.shell.folder(), &path.to_string())), run.location))
}

pub fn dirname(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let [path] = &run.operands_with("--")?[..] else { return None };
    let path = path.trim_end(|character| character == '/');
    let folder = match path.iter().rposition(|character| character.value == '/') {
        Some(at) if Text::from(&path[at..]).has_unknown() => return None,
        Some(0) => Text::from("/"),
        Some(at) => path[..at].into(),
        None if path.has_unknown() => return None,
        None => Text::from("."),
    };
    Some(folder.placed(run.location).and("\n"))
}

pub fn basename(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let operands = run.operands_with("--")?;
    let name = operands.first()?.trim_end(|character| character == '/').split_by(&Text::from("/")).pop()?;
    let suffix = operands.get(1).cloned().unwrap_or_default();
    let has_suffix = run.shell.reader.holes.ends_with(&name, &suffix)? && name != suffix;
    Some(Text::from(&name[..name.len() - if has_suffix { suffix.len() } else { 0 }]).and("\n"))
}

/// Models `ls`, whose patterns have been matched already.
pub fn list(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let mut operands = run.operands_with("-1")?;
    if operands.len() <= 1
        && let Some(paths) = run.paths_below(operands.first().unwrap_or(&Text::from(".")), 1..=1)
    {
        return Some(as_lines(paths.iter().map(|path| Text::at(file_name(path), run.location))));
    }
    let folder = run.shell.folder();
    let is_ours = |path: &Text| crate::script::find_file(run.shell.reader.project, &path.to_string(), &folder).is_ok();
    operands.sort_by_key(Text::to_string);
    (!operands.is_empty() && operands.iter().all(is_ours)).then(|| as_lines(operands))
}

/// Models `find`, as far as it searches the project's files by name.
pub fn find(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let (folder, tests) = run.words.split_first()?;
    let mut name = None;
    let mut depth = 8;
    for test in tests.chunks(2) {
        match (test[0].known()?.as_str(), test.get(1)?.known()?) {
            ("-name", glob) => name = regex_of_glob(&glob).filter(|_| glob.contains('.')),
            ("-maxdepth", levels) => depth = levels.parse::<usize>().ok()?.min(depth),
            ("-type", kind) if kind == "f" => {}
            _ => return None,
        }
    }
    let name = name?;
    let mut paths = run.paths_below(folder, 1..=depth)?;
    paths.retain(|path| name.is_match(file_name(path)));
    (!paths.is_empty()).then(|| as_lines(paths.iter().map(|path| Text::at(path, run.location))))
}
