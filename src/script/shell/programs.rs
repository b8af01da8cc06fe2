//! The programs that a script starts: tools, engines, other scripts, and those of which nothing is known.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::Shell;
use super::fields::UnmatchedGlob;
use super::process::options_of_first_line;
use super::simple::Site;
use super::tools::{self, Run};
use super::word::{Field, arguments_of, texts_of};
use crate::script::files::{Opened, file_name, resolved};
use crate::script::flow::Going;
use crate::script::reader::Start;
use crate::script::start::spark_settings;
use crate::script::text::{FAILURE, Location, SEPARATOR, Text, is_hole};
use crate::script::words::{after_options, is_among, is_option, operands, option};
use crate::script::{ProgramFindingKind, transfer};

/// These programs touch no table, and leave the files that they are given as they are.
const ONLY_LOOK: &str = "awk basename bc cat chgrp chmod chown clear cmp command cut date df diff dirname du echo egrep expr \
    file find getopt grep head hostname id jq kdestroy kill kinit klist logger ls mail mailx md5sum mkdir mktemp \
    nproc paste ping printenv printf ps pwd readlink realpath redis-cli rev rmdir sendmail seq sleep stat tac tail touch tput tr \
    type uname uniq uuidgen wc which whoami zip";
/// These programs touch no table, but may change a file that they are given.
const CHANGE_FILES: &str = "cp curl dos2unix envsubst gunzip gzip iconv ln mongo mongoexport mongoimport mv rm rsync scp sed sort \
    split tar tee unzip wget";
/// These programs may do a job's work all the same, in another database, in files or by sending something.
const ACT_ELSEWHERE: &str = "clickhouse-client curl hadoop hdfs mail mailx mongo mongoexport mongoimport mysql mysqldump \
    mysqlimport psql redis-cli rm rsync scp sendmail sqlplus tar wget zip";
/// These programs read standard input if they are given no file.
const FILTERS: &str = "awk bc cat cut egrep grep head iconv jq paste rev sed sort tac tail tee tr uniq wc";
/// What an unknown program is taken for, by a word in the name of the variable that holds it.
const HINTS: [(&str, &str); 9] = [
    ("beeline", "beeline"),
    ("submit", "spark-submit"),
    ("sqoop", "sqoop"),
    ("mysql", "mysql"),
    ("spark", "spark-sql"),
    ("hive", "hive"),
    ("hadoop", "hadoop"),
    ("hdfs", "hdfs"),
    ("python", "python"),
];
const SPARK_OPTIONS: &str = "--master --deploy-mode --class --name --jars --packages --py-files --files --archives --conf -c \
    --queue --keytab --principal --driver-memory --executor-memory --executor-cores --num-executors --driver-cores \
    --total-executor-cores --driver-java-options --driver-class-path --driver-library-path --properties-file --proxy-user \
    --repositories --exclude-packages";

static AWK_STARTS_A_PROGRAM: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"system *\(|[^|"]\| *(getline|"\w+[^"]*" *[;}])"#).expect("it is constant"));

impl Shell<'_, '_> {
    pub(super) fn program(&mut self, path: &Text, fields: &[Field], site: Site<'_>) -> Going {
        let whole = path.to_string();
        let raw = site.raw.to_lowercase();
        let hint = HINTS.iter().find(|(word, _)| file_name(&whole).chars().all(is_hole) && raw.contains(word));
        let name = hint.map_or(file_name(&whole), |(_, name)| name);
        if is_among(name, "echo printf tee") {
            let words = texts_of(&self.globbed(fields, UnmatchedGlob::Kept));
            self.tool(name, &words, site.location);
            return Ok(());
        }
        if tools::named(name).is_none() {
            self.reader.note_command(&[&[Text::from(name)], &texts_of(fields)[..]].concat());
        }
        if is_among(name, ACT_ELSEWHERE) {
            self.reader.other_work.push((site.location, self.reader.branch));
        }
        if let Some(going) = self.wrapper(name, fields, site) {
            return going;
        }
        let near = resolved(&self.folder(), &whole);
        let is_ours = self.reader.files.has(&near) || self.reader.disk.contains_key(near.as_str());
        let is_script = name.ends_with(".sh") || whole.contains('/') && is_ours;
        if is_script && !name.ends_with(".py") {
            let start = self.start(&arguments_of(fields));
            return self.script_file(path, start, None, site.location);
        }
        let fields = if is_among(name, "cat ls sed dos2unix grep") {
            self.globbed(fields, UnmatchedGlob::Unknown)
        } else {
            fields.to_vec()
        };
        if fields.iter().any(|field| field.is_many) && tools::named(name).is_some() {
            self.unmodelled(name, &texts_of(&fields), site);
            return Ok(());
        }
        let is_python =
            name.ends_with(".py") || name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') == "python";
        let is_submit = is_among(name, "spark-submit spark2-submit spark3-submit pyspark");
        let words = if is_python || is_submit { with_open_end(&fields) } else { texts_of(&fields) };
        if let Some(client) = super::clients::client_named(name) {
            return self.client(name, client, &words, site.location);
        }
        if is_among(name, ONLY_LOOK) && tools::named(name).is_none() {
            self.unmodelled(name, &words, site);
            return Ok(());
        }
        self.with_plain_words(&words, &mut |shell, words| {
            match name {
                _ if name.ends_with(".py") => {
                    shell.python(&[std::slice::from_ref(path), words].concat(), &[], site.location);
                }
                _ if is_python => shell.python(words, &[], site.location),
                _ if is_submit => {
                    let own = after_options(words, SPARK_OPTIONS);
                    shell.python(own, &spark_settings(&words[..words.len() - own.len()]), site.location);
                    shell.end_of_engine_call(site.location);
                }
                _ if tools::named(name).is_some() => shell.tool(name, words, site.location),
                _ => shell.transfer_or_other(name, words, site),
            }
            Ok(())
        })
    }

    /// Runs `inside` once for each way in which the choices in some words can be made.
    pub(super) fn with_plain_words(
        &mut self,
        words: &[Text],
        inside: &mut dyn FnMut(&mut Self, &[Text]) -> Going,
    ) -> Going {
        if words.iter().all(|word| self.reader.holes.first_choice(word).is_none()) {
            return inside(self, words);
        }
        let separator = Text::hole(SEPARATOR, 0);
        let together = Text::joined(words, &separator);
        if self.reader.holes.variants(&together).is_none() {
            let holes = &mut self.reader.holes;
            let words: Vec<Text> = words
                .iter()
                .map(|word| if holes.first_choice(word).is_some() { holes.lost(word) } else { word.clone() })
                .collect();
            return inside(self, &words);
        }
        self.by_variant(&together, &mut |shell, together| inside(shell, &together.split_by(&separator)))
    }

    fn tool(&mut self, name: &str, words: &[Text], location: Location) {
        self.set_status(true);
        match tools::named(name).and_then(|tool| tool(&mut Run { shell: self, words, location })) {
            Some(output) => self.print(output),
            None => self.unmodelled(name, words, Site { location, raw: name }),
        }
    }

    fn transfer_or_other(&mut self, name: &str, words: &[Text], site: Site<'_>) {
        let first = words.first().map(Text::to_string).unwrap_or_default();
        let folder = self.folder();
        let location = site.location;
        match name {
            "hadoop" | "hdfs" if first == "fs" || first == "dfs" => {
                transfer::hdfs(self.reader, &words[1..], &folder, location);
            }
            "hadoop" if first == "distcp" => {
                transfer::hdfs(self.reader, &[&[Text::from("-distcp")], &words[1..]].concat(), &folder, location);
            }
            "sqoop" | "sqoop-import" | "sqoop-export" | "sqoop-eval" => {
                let tool = Vec::from_iter(name.strip_prefix("sqoop-").map(Text::from));
                transfer::sqoop(self.reader, &[&tool, words].concat(), &folder, location);
                return self.end_of_engine_call(location);
            }
            "curl" | "wget" => {
                let reads_input = words.iter().any(|word| word.is("@-"));
                let input = reads_input.then(|| self.take_input(location));
                transfer::request(self.reader, name, &[words, input.as_slice()].concat(), location);
                return self.unmodelled(name, words, site);
            }
            _ => return self.unmodelled(name, words, site),
        }
        self.end_of_program(location);
    }

    /// Prints an unknown text, and forgets what the program could have changed.
    pub(super) fn unmodelled(&mut self, name: &str, words: &[Text], site: Site<'_>) {
        let starts_others = words.windows(2).any(|pair| pair[0].to_string().starts_with("-exec") && !pair[1].is("rm"))
            || name == "awk" && words.iter().any(|word| AWK_STARTS_A_PROGRAM.is_match(&word.to_string()));
        if starts_others || !is_among(name, ONLY_LOOK) && !is_among(name, CHANGE_FILES) {
            self.reader.unknown_call(site.location, if name.contains(is_hole) { site.raw } else { name });
        }
        if name == "find" && words.iter().any(|word| word.is("-delete") || word.is("-exec")) {
            self.reader.other_work.push((site.location, self.reader.branch));
        }
        let is_filter = is_among(name, FILTERS);
        let only_reads = is_among(name, "sed sort iconv")
            && !words.iter().any(|word| is_option(word) && (word.has('i') || word.has('o')));
        if !is_among(name, ONLY_LOOK) && !only_reads && name != "rm" {
            let folder = self.folder();
            let operands = operands(words, "");
            let changed = if is_among(name, "cp mv ln scp rsync") {
                &operands[operands.len().saturating_sub(1)..]
            } else {
                &operands
            };
            for path in changed {
                self.reader.forget_file(path, &folder);
            }
        }
        // Whatever text a filter or `printf` gets may come out again.
        if is_filter || name == "printf" {
            let input = self.peek(0, site.location);
            for text in words.iter().chain([&input]) {
                _ = self.reader.holes.lost(text);
            }
        }
        if is_filter && operands(words, "").len() <= usize::from(is_among(name, "awk grep egrep sed jq tr")) {
            self.leave_unread(0, Text::unknown(site.location));
        }
        self.end_of_program(site.location);
    }

    pub(super) fn end_of_program(&mut self, location: Location) {
        self.print(Text::unknown(location));
        self.set_status(self.reader.assumes_success.then_some(true));
    }

    pub(super) fn end_of_engine_call(&mut self, location: Location) {
        self.print(Text::unknown(location));
        self.set_status((self.failing.is_some() || self.reader.assumes_success).then_some(true));
        if self.failing == Some(self.calls.len()) {
            self.state.has_failed = true;
            self.state.status = Text::hole(FAILURE, 0);
        }
        self.calls.push(location);
    }

    /// With no `options`, the file is started as a program, so its first line counts.
    pub(super) fn script_file(
        &mut self,
        path: &Text,
        start: Start,
        options: Option<&[&str]>,
        location: Location,
    ) -> Going {
        self.by_variant(path, &mut |shell, path| {
            match shell.file(path) {
                Ok(text) if options.is_none() && text.lines().first().is_some_and(is_python_line) => {
                    shell.python(&[std::slice::from_ref(path), &start.arguments].concat(), &[], location);
                }
                Ok(text) => {
                    let found = shell.reader.files.place(text.location(), None).path().to_owned();
                    let text = shell.commands_of(&text);
                    shell.run_script(&found, &text, start.clone(), options.unwrap_or(&options_of_first_line(&text)));
                }
                Err(why) => shell.missing_script(path, &why, location),
            }
            Ok(())
        })
    }

    fn missing_script(&mut self, path: &Text, why: &str, location: Location) {
        self.reader.note(
            ProgramFindingKind::Unknown,
            location,
            format!("the script {} {why}", self.reader.shown(path)),
        );
        self.end_of_program(location);
    }

    /// `words` are those after `python`.
    fn python(&mut self, words: &[Text], settings: &[(String, Text)], location: Location) {
        let run = |shell: &mut Self, code: &Text, file: Option<&Opened>, arguments: &[Text]| {
            let mut start = shell.start(arguments);
            start.environment.extend(settings.iter().cloned());
            shell.python_code(code, file, &start, location);
        };
        let rest = after_options(words, "-W -X -c -m");
        let own = &words[..words.len() - rest.len()];
        let module = option(own, &["-m"]).map(|name| name.mapped(|it| if it == '.' { '/' } else { it }).and(".py"));
        let (path, arguments) = match (option(own, &["-c"]), module, rest) {
            (Some(code), ..) => return run(self, &code, None, rest),
            (_, Some(path), _) => (path, rest),
            (_, _, [path, arguments @ ..]) if !path.is("-") => (path.clone(), arguments),
            _ => {
                let code = self.take_input(location);
                return run(self, &code, None, rest.get(1..).unwrap_or_default());
            }
        };
        let raw = path.to_string();
        let folder = self.folder();
        if raw.ends_with("datax.py") {
            return self.datax(arguments, location);
        }
        if let Some(written) = self.reader.disk.get(&self.reader.file_key(&path, &folder)) {
            let code = written.text();
            return run(self, &code, None, arguments);
        }
        if raw.ends_with(".jar") || file_name(&raw).contains(is_hole) {
            self.reader.unknown_call(location, file_name(&raw));
            return self.end_of_program(location);
        }
        match self.reader.files.find(&raw, &folder) {
            Ok(file) => run(self, &file.text(), Some(&file), arguments),
            Err(why) => self.missing_script(&path, &why, location),
        }
    }

    fn python_code(&mut self, code: &Text, file: Option<&Opened>, start: &Start, location: Location) {
        // A pass that tries a failure asks only how the script ends.
        if self.failing.is_some() {
            return self.end_of_program(location);
        }
        _ = self.by_variant(code, &mut |shell, code| {
            (shell.reader.languages.python)(shell.reader, &code.clone().placed(location), file, start.clone());
            Ok(())
        });
        self.end_of_program(location);
    }

    fn datax(&mut self, arguments: &[Text], location: Location) {
        let values = option(arguments, &["-p", "--params"]).unwrap_or_default();
        let job = operands(arguments, "-p --params -j --jvm --loglevel -m --mode --jobid").pop().unwrap_or_default();
        match self.file(&job) {
            Ok(text) => {
                for text in self.reader.holes.each(&text) {
                    transfer::datax(self.reader, &text, &values.words());
                }
            }
            Err(why) => {
                self.reader.note(
                    ProgramFindingKind::Unknown,
                    location,
                    format!("the DataX job {} {why}", self.reader.shown(&job)),
                );
            }
        }
        self.end_of_program(location);
    }
}

fn is_python_line(line: &Text) -> bool {
    line.after("#!").is_some_and(|program| program.to_string().contains("python"))
}

/// An unknown list among a launcher's own options is taken to be options. Past the script's name it hides the rest.
fn with_open_end(fields: &[Field]) -> Vec<Text> {
    match fields.iter().position(|field| field.text.to_string().ends_with(".py")) {
        Some(at) => {
            let is_value = |index: usize| index > 0 && is_option(&fields[index - 1].text);
            let own = (0..=at).filter(|index| *index == at || !fields[*index].is_many || is_value(*index));
            own.map(|index| fields[index].text.clone()).chain(arguments_of(&fields[at + 1..])).collect()
        }
        None => texts_of(fields),
    }
}
